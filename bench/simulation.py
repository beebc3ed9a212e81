"""The simulator beside ibsim, and its cost at a full subnet."""
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from ibsim import Ibsim
from places import BUILD
from simulator import Simulator
from testbed import Testbed, Words

PUMP = BUILD / "bench/probes/pump"
OPENSM = ["opensm", "-d2", "-F", "/dev/null", "-R", "ftree"]
FULL_SUBNET = "random 2137 14 22 --lids"  # 2,137 switches and their hosts take all 49,151 LIDs


def packet_rate(testbed: Testbed, window: int, quick: bool) -> float:
    with testbed:
        return statistics.median(float(testbed.run(PUMP, str(window), "0.05" if quick else "0.4")) for _ in range(3))


def bring_up_seconds(testbed: Testbed, command: Words) -> float:
    with testbed:
        began = time.monotonic()
        testbed.manager(command).wait_up()
        return time.monotonic() - began


def full_subnet(topology: Path) -> Iterator[Row]:
    began = time.monotonic()
    with Simulator(topology) as sim:
        seconds = time.monotonic() - began
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{sim.process.pid}/status").read_text())[0]
        lids = sim.status()["nodes"]
    yield Row(f"simulator, {lids} LIDs: loading", seconds, "s", target=2)
    yield Row(f"simulator, {lids} LIDs: peak memory before any table is written", int(peak) / 1024, "MiB")


def rows(bench: Bench) -> Iterator[Row]:
    small = bench.generate("ft2 8 4 4" if bench.quick else "ft2 36 18 18")
    for window in 1, 4, 64:
        ours, theirs = (packet_rate(kind(small), window, bench.quick) for kind in (Simulator, Ibsim))
        yield Row(f"simulator: queries a second, {window} in flight", ours, "", theirs, "ibsim", 3, more_is_better=True)
    generated = {} if bench.quick else {"ft3 24": bench.generate("ft3 24")}
    real = {path.stem: path for path in bench.fabrics}
    for name, topology in (generated | real or {"ft2 8 4 4": small}).items():
        ours, theirs = (bring_up_seconds(kind(topology, patience=1800), OPENSM) for kind in (Simulator, Ibsim))
        yield Row(f"simulator, {name}: stock OpenSM's bring-up", ours, "s", theirs, "ibsim", 1)
    if not bench.quick:
        yield from full_subnet(bench.generate(FULL_SUBNET))
