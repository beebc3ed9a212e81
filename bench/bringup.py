"""weftd beside `opensm -R ftree` on stock ibsim: cold bring-up, path queries, and a pulled cable."""
import json
import random
import re
import statistics
import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row
from ibsim import PRELOAD, Ibsim, Manager, Words
from places import BUILD, WEFTD

PROBES = BUILD / "bench/probes"
OPENSM = ["opensm", "-d2", "-R", "ftree"]
Figures = dict[str, float]

# Figure, its name in the table, unit, and the least ratio that is wanted on any fabric.
FIGURES = [
    ("up_s", "bring-up", "s", 2), ("cpu_s", "bring-up CPU", "s", 2), ("mib", "peak memory", "MiB", 2),
    ("packets", "bring-up packets", "", None), ("routing_s", "routing and verifying", "s", 2),
    ("path_us", "CPU for a path query", "us", 2), ("repair_s", "cable repair", "s", 2),
    ("repair_packets", "cable repair packets", "", 2), ("stall_s", "longest SA stall in the repair", "s", None)]
TARGETS = {"ft3 36": {"up_s": 3, "mib": 6, "routing_s": 100}}


def routing_seconds(log: str) -> float:
    if ours := re.search(r"routed with \S+ in ([\d.]+) s, verified in ([\d.]+) s", log):
        return float(ours[1]) + float(ours[2])

    def moment(text: str) -> float:
        hour, minute, second, micro = map(int, re.findall(rf"(\d\d):(\d\d):(\d\d) (\d+) .*{text}", log)[0])
        return 3600 * hour + 60 * minute + second + micro / 1e6
    return (moment("tables configured") - moment("Entering MASTER")) % 86400


class Trial:
    """One manager on one fabric, watched through the preload that counts what it sends."""

    def __init__(self, sim: Ibsim, command: Words):
        self.sim, self.tally = sim, sim.folder / "tally"
        self.tally.write_bytes(bytes(16))
        self.began = time.monotonic()
        self.manager: Manager = sim.manager(command, extra={
            "LD_PRELOAD": f"{PROBES / 'libtally.so'}:{PRELOAD}", "WEFT_TALLY": str(self.tally)})

    def sent(self) -> tuple[int, float]:
        """Subnet management packets so far, and when a forwarding table was last written."""
        packets, last_write_ns = struct.unpack("2q", self.tally.read_bytes())
        return packets, last_write_ns / 1e9

    def bring_up(self) -> Figures:
        self.manager.wait_up()
        return {"up_s": time.monotonic() - self.began, "cpu_s": self.manager.cpu_seconds(),
                "mib": self.manager.peak_mib(), "packets": self.sent()[0],
                "routing_s": routing_seconds(self.manager.log())}

    def ask(self, lids: Path, window: int) -> subprocess.Popen[str]:
        """Path queries, which go on until answers() is called."""
        asker = self.sim.start([PROBES / "ask_paths", lids, str(window)],
                               stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert asker.stdout and asker.stdout.readline() == "asking\n", "the administrator does not answer"
        return asker

    def answers(self, asker: subprocess.Popen[str]) -> Figures:
        asker.terminate()
        figures: Figures = json.loads(asker.communicate(timeout=self.sim.patience)[0])
        assert figures["paths"] and not figures["wrong"], figures
        return figures

    def list_lids(self) -> Path:
        path = self.sim.folder / "lids"
        path.write_text("\n".join(re.findall(r"^CA +(\d+)", self.sim.run("ibnetdiscover", "-p"), re.M)))
        return path

    def path_queries(self, lids: Path, seconds: float) -> Figures:
        before, asker = self.manager.wait_idle(), self.ask(lids, 8)
        time.sleep(seconds)
        paths = self.answers(asker)["paths"]
        return {"path_us": 1e6 * (self.manager.cpu_seconds() - before) / paths}

    def repair(self, lids: Path) -> Figures:
        cable, asker = random.Random(1).choice(self.sim.trunks()), self.ask(lids, 1)
        ups, (before, _), began = self.manager.times_up(), self.sent(), time.monotonic()
        self.sim.console(f"Unlink {cable}")
        self.manager.wait_up(ups + 1)
        after, last_write = self.sent()
        figures = {"repair_packets": after - before, "stall_s": self.answers(asker)["stall_s"]}
        return figures | ({"repair_s": last_write - began} if last_write > began else {})


def measure(topology: Path, command: Words, quick: bool) -> Figures:
    with Ibsim(topology, patience=1800) as sim:
        trial = Trial(sim, command)
        figures = trial.bring_up()
        lids = trial.list_lids()
        figures |= trial.path_queries(lids, 0.3 if quick else 2)
        return figures | (trial.repair(lids) if sim.trunks() else {})


def rows(bench: Bench) -> Iterator[Row]:
    shapes = ["ft2 36 18 18"] if bench.quick else ["ft2 36 18 18", "ft3 36"]
    fabrics = {shape: bench.generate(shape) for shape in shapes} | {path.stem: path for path in bench.fabrics}
    for name, topology in fabrics.items():
        # Some of weftd's figures are a few milliseconds, which one hiccup of the machine doubles.
        runs = [measure(topology, [WEFTD], bench.quick) for _ in range(1 if bench.quick else 3)]
        ours = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        theirs = measure(topology, OPENSM, bench.quick)
        for key, what, unit, target in FIGURES:
            if key in ours and key in theirs:
                wanted = TARGETS.get(name, {}).get(key, target)
                yield Row(f"{name}: {what}", ours[key], unit, theirs[key], target=wanted)
