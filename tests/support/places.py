"""Where the tests find the build, the unpacked peers and the outside files."""
import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()
WEFT = BUILD / "bin/weft"
WEFTD = BUILD / "bin/weftd"
SETTINGS = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
SANITIZERS = SETTINGS["WEFT_SANITIZE"]
# Peers that ship a daemon are unpacked here by scripts/unpack-peers, never installed.
PEERS = ROOT / "build/peers"
# Tests marked `outside` run only when this folder of site files and tools is given.
SHARED = Path(os.environ.get("WEFT_SHARED", "/nonexistent")).resolve()


def peer_environment() -> dict[str, str]:
    """PATH and LD_LIBRARY_PATH under which the unpacked peers run."""
    programs = [PEERS / folder for folder in ("usr/sbin", "usr/bin", "usr/lib/opa-fm/runtime")]
    return {"PATH": ":".join([str(BUILD / "bin"), *map(str, programs), os.environ["PATH"], "/usr/sbin"]),
            "LD_LIBRARY_PATH": ":".join(map(str, PEERS.glob("usr/lib/*-linux-gnu")))}
