"""Routing time and route quality beside OpenSM's engines. WEFT_BENCH_SLOW=1 adds the cases that take it minutes."""
import json
import os
import subprocess
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from bringup import routing_seconds
from harness import Bench, Row
from ibsim import Ibsim
from places import WEFT

Figures = dict[str, Any]
Targets = dict[str, float]

# Shape, OpenSM's best engines on it, and the least ratio that is wanted of each figure.
Case = tuple[str, list[str], Targets]
QUICK: list[Case] = [("ft3 8 --cut 0.03 --absent 0.03 --shuffle", ["sssp"], {"ebb": 1})]
USUAL: list[Case] = [
    ("ft3 16", ["ftree"], {"ebb": 0.995, "shift": 1, "seconds": 2}),
    ("ft2 36 18 18 --cut 0.05 --absent 0.05 --shuffle", ["sssp", "nue"], {"ebb": 1, "seconds": 2}),
    ("ft3 16 --cut 0.03 --absent 0.03 --shuffle", ["sssp"], {"ebb": 1, "shift": 1.25, "seconds": 2}),
    ("rail 4 8 16 8 --cut 0.02", ["sssp"], {"ebb": 1}),
    ("tapered 16 6 3 --cut 0.02 --shuffle", ["sssp"], {"ebb": 1}),
    ("dfp 9 16 16", ["minhop"], {"ebb": 1, "shift": 1, "seconds": 2}),
    ("torus 6 6 6 4", ["nue"], {"ebb": 1.3, "seconds": 2}),
    ("random 256 12 8", ["nue"], {"ebb": 1, "seconds": 10})]
SLOW: list[Case] = [
    ("ft3 24 --cut 0.02 --absent 0.03 --shuffle", ["sssp"], {"ebb": 1, "shift": 1.25, "seconds": 2}),
    ("ft3 36", ["ftree"], {"ebb": 0.995, "shift": 1, "seconds": 100}),
    ("ft3 36 --cut 0.02 --absent 0.03 --shuffle", ["ftree"], {"ebb": 1, "seconds": 50})]
# Shape, and the most seconds that routing and verifying may take.
ALONE = [("ft3 36", None), ("ft3 36 --cut 0.02 --absent 0.03 --shuffle", None), ("ft3 56", 2)]


def weft(*words: str | Path) -> Figures:
    report: Figures = json.loads(subprocess.run([WEFT, *words, "--json"], stdout=subprocess.PIPE).stdout)
    return report


def by_weft(topology: Path, *options: str) -> Figures:
    """The best time of three."""
    runs = [weft("route", topology, *options) for _ in range(3)]
    assert not any(runs[0][key] for key in ("dead", "loop", "dead_sw", "loop_sw")), runs[0]
    return runs[0] | {"seconds": min(run["route_s"] + run["verify_s"] for run in runs)}


def by_opensm(topology: Path, engine: str) -> Figures:
    with Ibsim(topology, patience=1800) as sim:
        manager = sim.manager(["opensm", "-d2", "-R", engine])
        manager.wait_up()
        wiring, tables = sim.folder / "wiring", sim.folder / "tables"
        wiring.write_text(sim.run("ibnetdiscover"))
        tables.write_text(sim.run("dump_fts", "-n"))
        routes: Figures = weft("check", wiring, "--tables", tables)["routes"]
        name = engine if f"{engine} tables configured" in manager.log() else f"minhop for {engine}"
        return routes | {"seconds": routing_seconds(manager.log()),
                         "name": f"OpenSM {name}" + (", can deadlock" if routes["loop"] else "")}


def compare(name: str, topology: Path, engines: list[str], targets: Targets) -> Iterator[Row]:
    ours, peers = by_weft(topology), [by_opensm(topology, engine) for engine in engines]
    for key in ("ebb", "shift"):
        best = max(peers, key=itemgetter(key))
        yield Row(f"{name}: {key}", round(ours[key], 4), "", round(best[key], 4), best["name"], targets.get(key),
                  more_is_better=True)
    best = min(peers, key=itemgetter("seconds"))
    yield Row(f"{name}: routing and verifying", ours["seconds"], "s", best["seconds"], best["name"],
              targets.get("seconds"))


def rows(bench: Bench) -> Iterator[Row]:
    for shape, engines, targets in QUICK if bench.quick else USUAL + SLOW * bool(os.environ.get("WEFT_BENCH_SLOW")):
        yield from compare(shape, bench.generate(shape), engines, targets)
    for topology in bench.fabrics:
        yield from compare(topology.stem, topology, ["sssp"], {"ebb": 1})
    for shape, most in [] if bench.quick else ALONE:
        seconds = by_weft(bench.generate(shape), "--patterns=1")["seconds"]
        yield Row(f"{shape}: routing and verifying", seconds, "s", target=most)
