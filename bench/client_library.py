"""Weft's opamgt library beside Debian's, with one program and the same weftd on simulated Omni-Path.

Each query asks for one node by its LID. Debian's library hands a reply to whichever thread reads
first, so its threads take turns under a lock. Each figure is the best of several runs.
"""
from collections.abc import Iterator

from harness import Bench, Row
from omni_path import OmniPath
from opamgt import OURS, PROGRAMS, STOCK


def seconds_each(sim: OmniPath, library: list[str], mode: str, threads: int, count: int) -> float:
    runs = [sim.run(*library, PROGRAMS / "ask_often", mode, str(threads), str(count)).split() for _ in range(5)]
    return min(float(seconds) / int(answers) for answers, seconds in runs)


def rows(bench: Bench) -> Iterator[Row]:
    scale = 1 if bench.quick else 10
    with OmniPath(bench.generate("ft2 36 18 18")) as sim:
        sim.weftd()
        ours, theirs = (seconds_each(sim, library, "reopen", 1, 20 * scale) for library in (OURS, STOCK))
        yield Row("open, query and close", ours * 1e6, "us", theirs * 1e6, "libopamgt", 2)
        for what, threads, target in ("one thread", 1, None), ("eight threads on one port", 8, 2):
            ours = seconds_each(sim, OURS, "share", threads, 4000 * scale // threads)
            theirs = seconds_each(sim, STOCK, "turns", threads, 4000 * scale // threads)
            yield Row(f"queries, {what}", 1 / ours, "/s", 1 / theirs, "libopamgt", target, more_is_better=True)
