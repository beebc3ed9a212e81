"""Programs that are written to opamgt, under Weft's library or Debian's."""
import contextlib
import gzip
import re
import socket
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

from places import BUILD, SANITIZERS
from simulator import Simulator
from testbed import Manager, Testbed

LIBRARY = BUILD / "lib/weft/libopamgt.so.0"
PROGRAMS = BUILD / "tests/opamgt"
STOCK_EXAMPLES = Path("/usr/share/doc/libopamgt-dev/opamgt")
# These go before a command. The stock library leaks.
OURS = ["env", f"LD_LIBRARY_PATH={LIBRARY.parent}"]
STOCK = ["env", "LSAN_OPTIONS=detect_leaks=0"]
# Bytes of a record: a manager's activity count and age, a service's lease, and the memory that a PA uses.
CHANGING = {"sminfo": (24, 32), "service": (28, 32), "get_pm_config": (72, 80)}


def compile_unchanged(source: Path, folder: Path) -> Path:
    """Builds someone else's program against the stock library, which shows that ours can take its place."""
    text = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
    program = folder / source.name.split(".")[0]
    subprocess.run(["gcc", "-w", "-DIB_STACK_OPENIB", "-I/usr/include/opamgt", "-xc", "-", "-o", program, "-lopamgt",
                    *([f"-fsanitize={SANITIZERS}"] if SANITIZERS else [])], input=text, check=True)
    return program


class Answer(NamedTuple):
    status: int
    mad_status: int
    records: list[bytes]


def ask_everything(sim: Testbed, library: list[str], *words: str | Path) -> dict[tuple[str, str], Answer]:
    """By call and selector."""
    output = sim.run(*library, PROGRAMS / "ask_everything", *words)
    return {(call, selector): Answer(int(status), int(mad_status, 16), [bytes.fromhex(each) for each in records])
            for call, selector, status, mad_status, *records in map(str.split, output.splitlines())}


def differences(sim: Testbed, *words: str | Path, image: str = "0") -> dict[tuple[str, str], tuple[Answer, Answer]]:
    """Where the two libraries disagree. What changes from moment to moment is blanked."""
    def steady(call: str, answer: Answer) -> Answer:
        start, end = CHANGING.get(call, (0, 0))
        return answer._replace(records=[each[:start] + each[end:] for each in answer.records])

    ours, stock = (ask_everything(sim, [*library, f"PA_IMAGE={image}"], *words) for library in (OURS, STOCK))
    assert ours.keys() == stock.keys() and any(answer.records for answer in ours.values())
    return {key: (ours[key], stock[key]) for key in ours if steady(key[0], ours[key]) != steady(key[0], stock[key])}


def serve_out_of_band(sim: Simulator, options: str = "", listen: str = "0") -> tuple[Manager, str]:
    """weftd, and the TCP port that it was given."""
    manager = sim.weftd("-F", sim.write(f"oob_listen {listen}\n{options}"))
    return manager, re.findall(r"serving out of band at \S+:(\d+)", manager.log())[0]


def frame(mad: bytes, length: int | None = None, magic: int = 0x31E0CC01) -> bytes:
    return struct.pack(">IIII8x", magic, 24 + len(mad) if length is None else length, 0x80, len(mad)) + mad


def sa_header(method: int, attribute: int, stride: int = 0, mad_class: int = 3) -> bytes:
    return struct.pack(">BBBB12xH26xH10x", 0x80, mad_class, 0x80, method, attribute, stride // 8)


def read_frame(connection: socket.socket) -> bytes:
    """The MAD; empty if the other end has closed."""
    with contextlib.suppress(ConnectionResetError):
        if len(header := connection.recv(24, socket.MSG_WAITALL)) == 24:
            _, whole, _, length = struct.unpack(">IIII8x", header)
            return connection.recv(whole - 24, socket.MSG_WAITALL)[:length]
    return b""
