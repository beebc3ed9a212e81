"""Programs that are written to opamgt, under Weft's library or Debian's."""
import gzip
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from places import BUILD
from testbed import Testbed

LIBRARY = BUILD / "lib/weft/libopamgt.so.0"
PROGRAMS = BUILD / "tests/opamgt"
STOCK_EXAMPLES = Path("/usr/share/doc/libopamgt-dev/opamgt")
# These go before a command. The stock library leaks.
OURS = ["env", f"LD_LIBRARY_PATH={LIBRARY.parent}"]
STOCK = ["env", "LSAN_OPTIONS=detect_leaks=0"]
SANITIZERS = "".join(re.findall(r"^WEFT_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))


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


def ask_everything(sim: Testbed, library: list[str], *words: str | Path,
                   node: str = "") -> dict[tuple[str, str], Answer]:
    """By call and selector."""
    output = sim.run(*library, PROGRAMS / "ask_everything", *words, node=node)
    return {(call, selector): Answer(int(status), int(mad_status, 16), [bytes.fromhex(each) for each in records])
            for call, selector, status, mad_status, *records in map(str.split, output.splitlines())}
