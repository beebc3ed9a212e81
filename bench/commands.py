"""Every command, API call and SA record type against a running weftd, on fabrics of four sizes.

A figure is the CPU time of both sides: the client's and the manager's. An API call counts the manager's alone.
"""
import resource
import subprocess
import time
from collections.abc import Iterator

from harness import Bench, Row
from places import WEFT
from simulator import Simulator
from testbed import Manager
from weft_api import Api

# Each with the seconds within which a command at a terminal must answer.
SHAPES = {"torus 5 5 1 4": None, "dfp 16 18 16": None, "ft3 36": 0.2, "ft3 56": None}
CALLS = ["/api/v1/status/full", "/api/v1/progress", "/api/v1/findings", "/api/v1/counters/load",
         "/api/v1/openapi.json", "/metrics", "/readyz", "/ufmRest/resources/pkeys"]
WHOLE_TABLES = ["NR", "PIR", "LR", "SWIR", "GIR", "MCMR", "SR", "SMIR", "IIR"]
ONE_NODE = ["NR", "PIR", "SL2VL", "PKTR", "VLAR", "LFTR"]


def commands(sim: Simulator) -> Iterator[tuple[str, list[str], bool]]:
    """Each with its name in the table, and whether someone waits for it at a terminal."""
    hosts, switch = sim.hosts(), sim.switches()[len(sim.switches()) // 2]
    for words in ["status", "nodes", "links", "partitions", "events", "check", "plan"]:
        yield words, [words], True
    yield "why A", ["why", hosts[-1]], True
    yield "why A B", ["why", hosts[1], hosts[-1]], True
    yield "plan --pull", ["plan", "--pull", f"{switch}:5"], True
    yield "plan --lose", ["plan", "--lose", switch], True
    yield "diff", ["diff", str(sim.topology)], True
    yield "export slurm", ["export", "slurm"], True
    yield "links --json", ["links", "--json"], False


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_program(sim: Simulator, manager: Manager, command: list[str]) -> tuple[float, float]:
    """CPU and wall time. Exit status 1 is an answer too: a finding, or a difference."""
    cpu, began = children_seconds() + manager.cpu_seconds(), time.monotonic()
    process = sim.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.communicate(timeout=sim.patience)[1]
    if process.returncode > 1 or errors:
        raise RuntimeError(f"{command} exited with {process.returncode}: {errors}")
    return children_seconds() + manager.cpu_seconds() - cpu, time.monotonic() - began


def measure(sim: Simulator, target: float | None) -> Iterator[Row]:
    manager, api, size = sim.weftd(), Api.local(sim), f"{len(sim.hosts()):,} hosts"
    manager.wait_idle()
    for name, words, interactive in commands(sim):
        cpu, wall = time_program(sim, manager, [str(WEFT), *words])
        yield Row(f"{size}: weft {name}, CPU", cpu, "s")
        if target and interactive:
            yield Row("  until it has answered", wall, "s", target=target)
    cpu, wall = time_program(sim, manager, [str(WEFT), "top", "--once"])
    yield Row(f"{size}: weft top --once, CPU", cpu, "s")
    yield Row("  until it has answered, after two sweeps", wall, "s")
    began = time.monotonic()
    sim.watch([WEFT, "top"], until="Findings")
    yield Row(f"{size}: weft top on a terminal, until its first screen", time.monotonic() - began, "s", target=target)
    manager.wait_idle()
    for path in CALLS:
        before = manager.cpu_seconds()
        api.text(path)
        yield Row(f"{size}: GET {path}, CPU", manager.cpu_seconds() - before, "s")
    lid = sim.run("saquery", "SWIR").partition("LID")[2].strip(". ").split()[0]
    for query in [[record] for record in WHOLE_TABLES] + [[record, lid] for record in ONE_NODE]:
        before = manager.cpu_seconds()
        sim.run("saquery", "--smkey", "1", "-t", "20000", *query)
        yield Row(f"{size}: SA {query[0]}, {'one switch' if query[1:] else 'all'}, the manager's CPU",
                  manager.cpu_seconds() - before, "s")


def rows(bench: Bench) -> Iterator[Row]:
    for shape in list(SHAPES)[:1] if bench.quick else SHAPES:
        with Simulator(bench.generate(shape), patience=300) as sim:
            yield from measure(sim, SHAPES[shape])
