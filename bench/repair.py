"""The routing side of a repair, offline: verifying, a pulled cable, its return, and a drain."""
import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from places import BUILD

CUT_CABLES = BUILD / "bench/updates/cut_cables"


def measure(name: str, topology: Path, cables: int) -> Iterator[Row]:
    output = subprocess.run([CUT_CABLES, topology, str(cables)], stdout=subprocess.PIPE, check=True, text=True).stdout
    updates = [json.loads(line) for line in output.splitlines()]

    def figures(event: str, key: str) -> list[float]:
        return [update[key] for update in updates if update["event"] == event]

    yield Row(f"{name}: verifying", statistics.median(figures("cut", "verify_s")), "s")
    yield Row(f"{name}: table writes after a restart", figures("restart", "writes")[0], target=0)
    yield Row(f"{name}: planning a cable's repair, median", statistics.median(figures("cut", "s")), "s")
    yield Row(f"{name}: its table writes, most", max(figures("cut", "writes")))
    yield Row(f"{name}: its ebb over a fresh routing's, least", min(figures("cut", "ebb_share")),
              target=0.99, more_is_better=True)
    yield Row(f"{name}: updates that interrupt a working route", sum(u["disruptive"] for u in updates), target=0)


def rows(bench: Bench) -> Iterator[Row]:
    for shape, cables in [("ft3 8", 2)] if bench.quick else [("ft3 36", 5), ("ft3 56", 1), ("torus 6 6 6 4", 5)]:
        yield from measure(shape, bench.generate(shape), cables)
    for fabric in bench.fabrics:
        yield from measure(fabric.stem, fabric, 5)
