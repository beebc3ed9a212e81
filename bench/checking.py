"""weft check beside ibdmchk on the same dump files, and how long the other offline answers take."""
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from places import WEFT


def seconds(*command: str | Path, says: str, folder: str = ".") -> float:
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    took = time.monotonic() - began
    assert says in done.stdout, f"{command} did not say {says!r}:\n{done.stdout[-1000:]}{done.stderr}"
    return took


def rows(bench: Bench) -> Iterator[Row]:
    checked, asked, largest = ("ft3 8",) * 3 if bench.quick else ("ft3 20", "ft3 36", "ft3 56")
    with tempfile.TemporaryDirectory(dir=bench.scratch) as dumps:
        seconds(WEFT, "route", bench.generate(checked), "--dumps", dumps, says="Verdict")
        ours = seconds(WEFT, "check", "opensm-subnet.lst", "--tables", "opensm.fdbs", "--json",
                       says='"fault": false', folder=dumps)
        theirs = seconds("ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs", "-a",
                         says="no credit loops found", folder=dumps)
    yield Row(f"{checked}: check saved tables", ours, "s", theirs, "ibdmchk", target=2)
    took = seconds(WEFT, "check", bench.generate(largest), says="findings: 0")
    yield Row(f"{largest}: read the topology and check its wiring", took, "s", target=1)
    topology = bench.generate(asked)
    yield Row(f"{asked}: route, then plan for a pulled cable",
              seconds(WEFT, "plan", topology, "--pull", "spine00-000:1", says="repaired"), "s")
    yield Row(f"{asked}: route, then rank all cables and switches", seconds(WEFT, "plan", topology, says="leaf"), "s")
    yield Row(f"{asked}: route, then explain a path",
              seconds(WEFT, "why", "-t", topology, "node00000", "node00100", says="Gb/s"), "s")
