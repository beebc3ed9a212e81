"""The subnet administrator: paths in process, every host joining IPoIB, and news of a lost Omni-Path node."""
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench, Row
from places import BUILD
from simulator import Simulator
from testbed import Manager

ANSWER_PATHS = BUILD / "bench/admin/answer_paths"
QUIET_S = 1.0  # without a table write, after which a manager counts as done


def path_rate(shape: str, count: int, target: float | None) -> Row:
    runs = [subprocess.run([ANSWER_PATHS, shape, str(count)], stdout=subprocess.PIPE, check=True).stdout.split()
            for _ in range(3)]
    return Row(f"{int(runs[0][0]):,} hosts: paths a second, in process on one core",
               statistics.median(float(rate) for _, rate in runs), target=target, more_is_better=True)


def settle(sim: Simulator, manager: Manager) -> None:
    """OpenSM computes for long between its writes, so it must have stopped that too."""
    def progress() -> tuple[int, float]:
        return sim.status()["packets"]["sets"], manager.cpu_seconds()

    while True:
        sets, seconds = progress()
        time.sleep(QUIET_S)
        if (now := progress())[0] == sets and now[1] - seconds < QUIET_S / 20:
            return


def join_storm(topology: Path, start: Callable[[Simulator], Manager], groups: str) -> tuple[float, float]:
    """Seconds until every host has its replies and every switch its tables, and the manager's CPU seconds."""
    with Simulator(topology, patience=900) as sim:
        manager, hosts = start(sim), len(sim.hosts())
        settle(sim, manager)
        before = manager.cpu_seconds()
        sim.fault("ipoib", groups)
        while True:
            settle(sim, manager)
            if (counts := sim.status()["hosts"])["resolved"] == hosts:
                return counts["served_us"] / 1e6, manager.cpu_seconds() - before
            if counts["refusals"]:
                raise RuntimeError(f"joins were refused: {manager.log()[-1000:]}")


def join_rows(bench: Bench) -> Iterator[Row]:
    shape = "ft2 8 4 4" if bench.quick else "ft3 24"
    for groups, what in ("solicited", "IPoIB"), ("shared", "IPoIB without IPv6's group for each host"):
        ours = join_storm(bench.generate(shape), lambda sim: sim.weftd(), groups)
        theirs = join_storm(bench.generate(shape), lambda sim: sim.opensm("-R", "ftree"), groups)
        yield Row(f"{shape}: all hosts join {what}", ours[0], "s", theirs[0], target=None if bench.quick else 10)
        yield Row("  the manager's CPU time for it", ours[1], "s", theirs[1])


def rows(bench: Bench) -> Iterator[Row]:
    yield path_rate("ft2 8 4 4", 10_000, None) if bench.quick else path_rate("ft3 36", 4_000_000, 2e6)
    yield from join_rows(bench)
