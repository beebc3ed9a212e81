"""What Weft's simulator and stock ibsim share in tests: a folder, programs under a preload, and managers."""
import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from places import WEFT, peer_environment

Words = Sequence[str | Path]


def generate(path: Path, shape: str) -> Path:
    """Writes `weft gen SHAPE` to a file."""
    with path.open("w") as file:
        subprocess.run([WEFT, "gen", *shape.split()], stdout=file, check=True)
    return path


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    return time.clock_gettime((~process.pid << 3) | 2)  # the kernel's number for a process's clock


class Manager:
    """A subnet manager that logs SUBNET UP, flushed, after bring-up and after each repair."""

    def __init__(self, sim: "Testbed", process: subprocess.Popen[str], log: Path, output: Path):
        self.sim, self.process, self.log_path, self.output_path = sim, process, log, output

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def times_up(self) -> int:
        return self.log().count("SUBNET UP")

    def wait_for(self, text: str, times: int = 1) -> None:
        def logged() -> bool:
            ended = self.process.poll() is not None
            if self.log().count(text) >= times:
                return True
            if ended:
                raise RuntimeError(f"the manager exited with {self.process.returncode}:\n"
                                   f"{self.output_path.read_text(errors='replace')}{self.log()[-2000:]}")
            return False
        self.sim.wait(logged, f"{text!r} in the manager's log")

    def wait_up(self, times: int = 1) -> None:
        self.wait_for("SUBNET UP", times)

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process)

    def wait_idle(self, quiet_s: float = 0.3) -> float:
        """Until it has used under a hundredth of a processor for that long. Returns its CPU time."""
        while True:
            before = self.cpu_seconds()
            time.sleep(quiet_s)
            if (after := self.cpu_seconds()) - before < quiet_s / 100:
                return after

    def peak_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 1024

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(self.sim.patience)


class Testbed:
    """`folder` holds the managers' logs, caches and dumps. Leaving the block ends all that it started."""

    __test__ = False
    node_variable: str  # tells the preload which node a program is on
    process: subprocess.Popen[str]

    def __init__(self, name: str, patience: float):
        self.name, self.patience = name, patience
        self.folder = Path(tempfile.mkdtemp(prefix=f"{name}-"))
        self.processes: list[subprocess.Popen[str]] = []
        self.environment = os.environ | peer_environment() | {
            "OSM_CACHE_DIR": str(self.folder), "OSM_TMP_DIR": str(self.folder),
            "WEFT_SOCKET": str(self.folder / "socket")}

    def launch(self) -> None:
        """Sets `process`, and returns once programs can attach."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        try:
            self.launch()
        except BaseException:
            Testbed.__exit__(self)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            with process:
                process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def wait(self, done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + self.patience
        while not done():
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.name} exited with {self.process.returncode}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {self.patience} s for {what}")
            time.sleep(0.005)

    def start(self, command: Words, node: str = "", extra: Mapping[str, str] | None = None,
              **streams: Any) -> subprocess.Popen[str]:
        environment = self.environment | ({self.node_variable: node} if node else {}) | dict(extra or {})
        streams.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([str(word) for word in command], env=environment, cwd=self.folder, text=True,
                                   errors="replace", **streams)
        self.processes.append(process)
        return process

    def watch(self, command: Words, until: str) -> str:
        """What a program draws on a terminal, which is stopped once it has shown `until`."""
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as reader, self.start(command, stdout=terminal) as process:
            os.close(terminal)
            shown, deadline = b"", time.monotonic() + self.patience
            while until.encode() not in shown and time.monotonic() < deadline:
                shown += reader.read(4096) if select.select([reader], [], [], 1)[0] else b""
            process.terminate()
        if until.encode() not in shown:
            raise RuntimeError(f"{command} never showed {until!r}:\n{shown[-2000:]!r}")
        return shown.decode(errors="replace")

    def run(self, *command: str | Path, node: str = "", exits: int = 0) -> str:
        """A program's standard output, once it has exited as expected."""
        process = self.start(command, node, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate(timeout=self.patience)
        if process.returncode != exits:
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{errors}{output[-2000:]}")
        return output

    def manager(self, command: Words, node: str = "", extra: Mapping[str, str] | None = None) -> Manager:
        """Starts weftd or OpenSM (which needs -d2 to flush its log), adding `-f LOG`."""
        log, output = (self.folder / f"manager{len(self.processes)}.{kind}" for kind in ("log", "out"))
        with output.open("w") as file:
            return Manager(self, self.start([*command, "-f", log], node, extra, stdout=file, stderr=file), log, output)
