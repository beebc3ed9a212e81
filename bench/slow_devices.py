"""weftd beside OpenSM where each device takes 0.5 ms a packet and drops any that finds two waiting."""
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from places import WEFTD
from simulation import OPENSM, bring_up_seconds
from simulator import Simulator
from testbed import Words

SLOW_DEVICES = ["--service-ms=0.5", "--queue-depth=2"]
WINDOWS = [128, 64, 32, 16, 8, 3, 2]  # the kernel lets no more than 128 out


def compare(name: str, topology: Path, windows: list[int], speedup: float) -> Iterator[Row]:
    def seconds(command: Words, patience: float = 1800) -> float:
        try:
            return bring_up_seconds(Simulator(topology, *SLOW_DEVICES, patience=patience), command)
        except TimeoutError:
            return patience

    ours, default = seconds([WEFTD, "-F", "/dev/null"]), seconds(OPENSM)
    best, best_window = default, 4
    for window in windows:  # a run is given up once it has lost
        if (taken := seconds([*OPENSM, f"--maxsmps={window}"], best)) < best:
            best, best_window = taken, window
    what = f"{name}, 0.5 ms a packet, queue depth 2: bring-up"
    yield Row(what, ours, "s", default, target=speedup)
    yield Row(what, ours, "s", best, f"OpenSM --maxsmps {best_window}", 2)


def rows(bench: Bench) -> Iterator[Row]:
    shape = "ft2 8 4 4" if bench.quick else "ft2 36 18 18"
    yield from compare(shape, bench.generate(shape), WINDOWS[:2] if bench.quick else WINDOWS, 2)
    for topology in bench.fabrics:
        yield from compare(topology.stem, topology, WINDOWS, 10)
