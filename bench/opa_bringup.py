"""weftd beside opa-fm on Weft's simulator: cold bring-up of an Omni-Path fabric.

opa-fm's time is its own figure for its first sweep, which leaves out its start-up and the seconds
that it waits. weftd's runs from the start of the process to SUBNET UP. opa-fm has its performance
manager off and SubnetSize set to the fabric's size, both of which save it memory.
"""
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from omni_path import OmniPath
from testbed import Manager

Figures = dict[str, float]

# Figure, its name in the table, unit, and the least ratio that is wanted.
FIGURES = [("up_s", "bring-up", "s", 2), ("cpu_s", "bring-up CPU", "s", None), ("mib", "peak memory", "MiB", 4),
           ("packets", "bring-up packets", "", None)]


def finished(sim: OmniPath, manager: Manager, seconds: float) -> Figures:
    figures = {"up_s": seconds, "cpu_s": manager.cpu_seconds(), "mib": manager.peak_mib()}
    status = sim.status()
    assert not status["ports"]["init"] and not status["ports"]["armed"], status
    return figures | {"packets": status["packets"]["gets"] + status["packets"]["sets"]}


def under_weftd(topology: Path) -> Figures:
    with OmniPath(topology, patience=1800) as sim:
        began = time.monotonic()
        manager = sim.weftd()
        return finished(sim, manager, time.monotonic() - began)


def under_opa_fm(topology: Path) -> Figures:
    with OmniPath(topology, patience=1800) as sim:
        manager = sim.opa_fm({"Common/Shared/SubnetSize": str(len(sim.hosts()))})
        return finished(sim, manager, manager.first_sweep()[0])


def rows(bench: Bench) -> Iterator[Row]:
    for shape in ["ft2 36 18 18"] if bench.quick else ["ft2 36 18 18", "ft3 36"]:
        topology = bench.generate(shape)
        ours, theirs = under_weftd(topology), under_opa_fm(topology)
        for key, what, unit, target in FIGURES:
            yield Row(f"{shape} on Omni-Path: {what}", ours[key], unit, theirs[key], "opa-fm", target)
