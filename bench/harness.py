"""What a topic of `make bench` is given, and what it gives back.

A topic is a module in this folder with a docstring and `def rows(bench: Bench) -> Iterator[Row]`.
It may import from tests/support. Its C programs go in a folder here that has a CMakeLists.txt.
"""
import subprocess
from dataclasses import dataclass
from pathlib import Path

from places import WEFT


@dataclass(frozen=True)
class Row:
    """With a peer, `target` is the least ratio in Weft's favour; without one, a bound on Weft's own figure."""

    what: str
    weft: float
    unit: str = ""
    peer: float | None = None
    peer_name: str = "OpenSM"
    target: float | None = None
    more_is_better: bool = False

    @property
    def ratio(self) -> float | None:
        if self.peer is None:
            return None
        good, bad = (self.weft, self.peer) if self.more_is_better else (self.peer, self.weft)
        return good / bad if bad else None

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        if self.peer is None:
            return self.weft >= self.target if self.more_is_better else self.weft <= self.target
        return self.weft >= self.peer * self.target if self.more_is_better else self.weft * self.target <= self.peer


@dataclass(frozen=True)
class Bench:
    scratch: Path
    fabrics: list[Path]  # real topologies, from the command line
    quick: bool  # small inputs only, to see that the topic runs

    def generate(self, shape: str) -> Path:
        """The file that `weft gen SHAPE` writes."""
        path = self.scratch / ("_".join(shape.split()) + ".topo")
        if not path.exists():
            path.write_bytes(subprocess.run([WEFT, "gen", *shape.split()], stdout=subprocess.PIPE, check=True).stdout)
        return path
