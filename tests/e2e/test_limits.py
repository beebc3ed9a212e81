"""Input past each limit of docs/limits.md is refused by name, in little time and memory."""
import os
import resource
import subprocess

import pytest
from places import ROOT, SANITIZERS, WEFT

MIB = 1 << 20
SAMPLE = ROOT / "tests/fuzz/samples/topology/fat-tree.topo"
CONFIG = "config -- -F /dev/null"
OPAFM = "config --omni-path -- -F /dev/null --opafm"


def numbered(line, count):
    return "".join(line.format(number) for number in range(1, count + 1))


def definitions(section, line, count):
    return f"<Config><Common><{section}>\n{numbered(line, count)}</{section}></Common><Fm/></Config>"


CASES = {
    "topology size": ("check", 513 * MIB, "larger than the limit"),
    "configuration size": ("config -- -F", 65 * MIB, "larger than the limit"),
    "line": ("check", lambda: "a" * 5 * MIB, "limit of 4 MiB"),
    "nodes": ("check", lambda: numbered('Hca 1 "{}"\n', 1000001), "limit of 1000000 nodes"),
    "ports": ("check", lambda: numbered('Switch 254 "{}"\n', 40000), "8000000 ports"),
    "listed ports": ("check", lambda: numbered("SW 4 254 0x{:x} 4x SDR 's'\n", 40000), "8000000 ports"),
    "ports of a node": ("check", lambda: 'Switch 255 "s"\n', "254"),
    "snapshot nesting": ("check", lambda: "<Snapshot>" + "<a>\n" * MIB, "limit of 32"),
    "opafm nesting": (OPAFM, lambda: "<Config>" + "<a>\n" * MIB, "more than 16 deep"),
    "opafm elements": (OPAFM, lambda: "<Config>" + "<a/>\n" * 2 * MIB, "over a million"),
    "entities": (OPAFM, lambda: '<!DOCTYPE a [<!ENTITY b "c">]><Config/>', "DOCTYPE"),
    "partitions": (f"{CONFIG} -P", lambda: numbered("p{} : ALL;\n", 40000), "every P_Key is taken"),
    "groups of a partition": (f"{CONFIG} -P", lambda: "p=1 :\n" + numbered("mgid=ff12::{:x}\n", 5000) + "ALL;", "4096"),
    "port groups": (f"{CONFIG} -Q -Y", lambda: "port-groups\n" +
                    numbered("port-group\nname: {}\nend-port-group\n", 5000), "4096 port groups"),
    "QoS rules": (f"{CONFIG} -Q -Y", lambda: "qos-ulps\n" + numbered("any, service-id {} : 1\n", 5000), "4096 rules"),
    "device groups": (OPAFM, lambda: definitions("DeviceGroups", "<DeviceGroup><Name>{}</Name></DeviceGroup>\n", 5000),
                      "limit is 4096"),
    "scenario steps": (f"sim run --no-manager {SAMPLE} --scenario", lambda: "+1s loss 0%\n" * 30000, "20000"),
    "line of a dump": (f"check {SAMPLE} --tables", lambda: "a" * 2 * MIB, "limit of 1 MiB"),
    "settings": ("config -- -F", lambda: numbered("log_prefix {}\n", 30000), "limit of 20000 settings"),
    "unknown options": ("config -- -F", lambda: "junk\n" * 6 * MIB, "limit of 10000 lines"),
    "senseless names": (f"{CONFIG} --node-name-map", lambda: "junk\n" * 6 * MIB, "limit of 10000 lines"),
    "senseless GUIDs": (f"{CONFIG} -a", lambda: "junk\n" * 6 * MIB, "limit of 10000 lines"),
}


def cap():
    """Processor time, since a busy machine stretches the other kind. Past either cap the program is killed."""
    if not SANITIZERS:
        resource.setrlimit(resource.RLIMIT_AS, (1536 * MIB, 1536 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


def assert_refused(command, path, cause, **streams):
    done = subprocess.run([WEFT, *command.split(), path], preexec_fn=cap, text=True, capture_output=True, **streams)
    assert done.returncode == 2 and str(path) in done.stderr and cause in done.stderr, done.stderr[:2000]


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(name, tmp_path, monkeypatch):
    command, content, cause = CASES[name]
    if name == "settings":  # GLib abandons its table of interned strings each time that it outgrows it
        monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    path = tmp_path / "input"
    path.write_text(content() if callable(content) else "")
    if not callable(content):
        os.truncate(path, content)
    assert_refused(command, path, cause)
    path.unlink()


@pytest.mark.parametrize("command", ["check", "config -- -F"])
def test_endless_input(command):
    assert_refused(command, "/dev/zero", "not text")
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        assert_refused(command, "/dev/stdin", "larger than the limit", stdin=endless.stdout)
