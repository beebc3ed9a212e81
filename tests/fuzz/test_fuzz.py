"""A short run of each fuzz target, in the build that has them. FUZZ_SECONDS makes it a long one: see `make fuzz`."""
import os
import re
import subprocess

import pytest
from places import BUILD, ROOT

FUZZ = BUILD / "fuzz"
TARGETS = subprocess.check_output([FUZZ], text=True).split() if FUZZ.is_file() else []
SECONDS = int(os.environ.get("FUZZ_SECONDS", 0))
XML_READERS = {"opafm": "opafm*.c", "snapshot": "topology_snapshot.c"}


def dictionary(target, path):
    """The elements that a reader names. No mutation would change both of an element's tags alike."""
    sources = "".join(file.read_text() for file in sorted(ROOT.glob(f"src/files/{XML_READERS[target]}")))
    names = sorted(set(re.findall(r"\b[A-Z]\w{1,24}\b", " ".join(re.findall(r'"(.*?)"', sources)))))
    path.write_text("".join(f'"<{name}>{value}</{name}>"\n' for name in names for value in ("", "1")))
    return f"-dict={path}"


def runs(target):
    """Seeds count, and always run. Some targets start a manager for each input."""
    return 20 if "replies" in target or target in ("guid2lid", "guid2mkey", "neighbors", "weft-state") else 300


@pytest.mark.parametrize("target", TARGETS)
def test_fuzz(target, tmp_path):
    corpus = BUILD / "corpus" / target if SECONDS else tmp_path / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    length = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={runs(target)}"]
    words = [dictionary(target, tmp_path / "words")] if target in XML_READERS else []
    done = subprocess.run([FUZZ, f"--target={target}", corpus, *length, *words, "-max_len=4096", "-timeout=120",
                           "-print_funcs=0", "-entropic=0",  # each takes longer than it is worth
                           "-detect_leaks=0",  # leaks are still sought at exit, but not after each input
                           f"-artifact_prefix={BUILD}/{target}-"], text=True, errors="replace", capture_output=True)
    assert done.returncode == 0 and "DONE" in done.stderr, done.stderr[-8000:]
