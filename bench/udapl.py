"""Weft's uDAPL provider beside fi_pingpong on the same libfabric provider, which is the limit.

Both play ping-pong between two processes on loopback, each pinned to a core. Weft's probe waits in
dat_evd_wait. The two take turns, since on a virtual machine both vary with where its cores are put.
The pair of runs whose ratio is the median is shown.
"""
import os
from collections.abc import Iterator

from dat_programs import Island, island
from harness import Bench, Row
from places import BUILD

PROBE = BUILD / "bench/dat/dat_pingpong"
PORT = 20000
MIB = 1 << 20
# The name in dat.conf, fi_pingpong's options, rounds of 8 bytes, and how many times its latency Weft may take.
PROVIDERS = [("weft-tcp", "-p tcp -e msg", 10_000, 1.15), ("weft-shm", "-p shm -e rdm", 200_000, 1.3)]


def play(place: Island, server: list[str], client: list[str]) -> list[str]:
    """The words of the last line that the client printed."""
    cores = sorted(os.sched_getaffinity(0))
    serving = place.serve(PORT, "taskset", "-c", str(cores[0]), *server)
    asking = place.start("taskset", "-c", str(cores[-1]), *client)
    for program in asking, serving:
        output = program.finish()
        if program.process.returncode:
            raise RuntimeError(f"{program.process.args!r} failed:\n{output}")
    return asking.output().splitlines()[-1].split()


def weft(place: Island, name: str, size: int, rounds: int, connections: int = 1) -> tuple[float, float]:
    """The seconds to connect, and for one message."""
    words = [name, *map(str, (PORT, size, rounds, connections))]
    connecting, each = play(place, [str(PROBE), "server", *words], [str(PROBE), "client", *words])
    return float(connecting), float(each)


def libfabric(place: Island, options: str, size: int, rounds: int) -> float:
    command = ["fi_pingpong", *options.split(), "-S", str(size), "-I", str(rounds)]
    figures = play(place, [*command, "-B", str(PORT)], [*command, "-P", str(PORT), "127.0.0.1"])
    return float(figures[-2]) / 1e6


def side_by_side(place: Island, name: str, options: str, size: int, rounds: int, runs: int) -> tuple[float, float]:
    pairs = [(weft(place, name, size, rounds)[1], libfabric(place, options, size, rounds)) for _ in range(runs)]
    return sorted(pairs, key=lambda pair: pair[0] / pair[1])[runs // 2]


def rows(bench: Bench) -> Iterator[Row]:
    runs, connections = (1, 100) if bench.quick else (5, 1000)
    with island(bench.scratch / "udapl") as place:
        for name, options, rounds, slack in PROVIDERS:
            ours, theirs = side_by_side(place, name, options, 8, rounds, runs)
            yield Row(f"{name}, 8 bytes one way", ours * 1e6, "us", theirs * 1e6, "fi_pingpong", 1 / slack)
            ours, theirs = side_by_side(place, name, options, MIB, 300, runs)
            yield Row(f"{name}, 1 MiB messages", MIB / ours / 1e6, "MB/s", MIB / theirs / 1e6, "fi_pingpong", 0.9,
                      more_is_better=True)
            connecting, each = weft(place, name, 8, 2000, connections)
            yield Row(f"{name}, making {connections} connections", connecting, "s")
            yield Row(f"{name}, 8 bytes on one of them", each * 1e6, "us")
