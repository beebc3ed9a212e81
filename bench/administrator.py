"""The subnet administrator: paths in process, every host joining IPoIB, and news of a lost Omni-Path node."""
import statistics
import subprocess
from collections.abc import Iterator

from harness import Bench, Row
from places import BUILD

ANSWER_PATHS = BUILD / "bench/admin/answer_paths"


def path_rate(shape: str, count: int, target: float | None) -> Row:
    runs = [subprocess.run([ANSWER_PATHS, shape, str(count)], stdout=subprocess.PIPE, check=True).stdout.split()
            for _ in range(3)]
    return Row(f"{int(runs[0][0]):,} hosts: paths a second, in process on one core",
               statistics.median(float(rate) for _, rate in runs), target=target, more_is_better=True)


def rows(bench: Bench) -> Iterator[Row]:
    yield path_rate("ft2 8 4 4", 10_000, None) if bench.quick else path_rate("ft3 36", 4_000_000, 2e6)
