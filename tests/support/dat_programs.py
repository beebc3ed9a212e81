"""Runs DAT programs over Weft's provider, in a network namespace that has only loopback.

The stock programs listen on every interface, at fixed ports.
"""
import contextlib
import platform
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from places import BUILD, SANITIZERS, SETTINGS

NAMES = ["weft-tcp", "weft-shm"]
LIBRARY = BUILD / "lib/libweft-dapl.so"
PATIENCE = 120


def sanitizer_preload() -> dict[str, str]:
    """A sanitized library loads only into a program that started with the sanitizer."""
    if "address" not in SANITIZERS:
        return {}
    compiler = SETTINGS["CMAKE_C_COMPILER"]
    runtime = f"libclang_rt.asan-{platform.machine()}.so" if "clang" in compiler else "libasan.so"
    path = subprocess.run([compiler, f"-print-file-name={runtime}"], text=True, stdout=subprocess.PIPE, check=True)
    # The stock programs leak. The conformance suite looks for the provider's own leaks.
    return {"LD_PRELOAD": path.stdout.strip(), "ASAN_OPTIONS": "detect_leaks=0"}


class Program:
    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def finish(self) -> str:
        """All that it printed. The exit status of a stock program says only whether it crashed."""
        try:
            status = self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"{self.process.args!r} hangs:\n{self.output()[-3000:]}") from None
        if status < 0:
            raise RuntimeError(f"{self.process.args!r} died of signal {-status}:\n{self.output()[-3000:]}")
        return self.output()


class Island:
    """The namespace, and the programs in it."""

    def __init__(self, holder: int, folder: Path, settings: dict[str, str]) -> None:
        self.holder, self.folder = holder, folder
        self.programs: list[Program] = []
        settings = {"DAT_OVERRIDE": f"{BUILD}/dat.conf"} | settings
        self.settings = [f"{name}={value}" for name, value in settings.items()]

    def start(self, *command: str | Path) -> Program:
        enter = ["nsenter", f"--target={self.holder}", "--user", "--net", "--mount", "--preserve-credentials",
                 f"--wd={self.folder}"]
        log = self.folder / f"{len(self.programs)}.log"
        self.programs.append(Program([*enter, "env", *self.settings, *command], log))
        return self.programs[-1]

    def listeners(self) -> list[str]:
        """Their addresses and ports, in the kernel's hexadecimal."""
        rows = [line.split() for line in Path(f"/proc/{self.holder}/net/tcp").read_text().splitlines()[1:]]
        return [row[1] for row in rows if row[3] == "0A"]

    def serve(self, port: int, *command: str | Path) -> Program:
        """Starts a program, and returns once it listens on the port."""
        program, deadline = self.start(*command), time.monotonic() + PATIENCE
        while not any(listener.endswith(f":{port:04X}") for listener in self.listeners()):
            if program.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} does not listen:\n{program.output()}")
            time.sleep(0.05)
        return program


@contextlib.contextmanager
def island(folder: Path, **settings: str) -> Iterator[Island]:
    """The settings go into the environment of its programs, and their logs into the folder."""
    folder.mkdir(exist_ok=True)
    # libfabric reads all of the kernel's symbols twice as it starts, to look for drivers of GPUs.
    hold = ["unshare", "-rnm", "sh", "-c", "mount --bind /dev/null /proc/kallsyms;"
            "PATH=$PATH:/usr/sbin ip link set lo up && echo up && exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout or holder.stdout.readline() != b"up\n":
            raise RuntimeError("cannot make a network namespace with `unshare -rnm`")
        made = Island(holder.pid, folder, settings)
        try:
            yield made
        finally:
            for program in made.programs:
                program.process.kill()
                program.process.wait()
