"""The preload's descriptors, sysfs and verbs, and `weft sim` as a command."""
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from places import BUILD, ROOT, WEFT, peer_environment
from simulator import Simulator
from testbed import generate

PROGRAMS = [sys.executable, ROOT / "tests/support/umad_programs.py"]
OPENSM = ["--manager=opensm", "--manager-options=-d2"]


@pytest.fixture(scope="module")
def sim():
    with Simulator("ft2 2 2 2") as simulator:
        simulator.opensm("--once").process.wait()
        yield simulator


@pytest.mark.parametrize("program", ["readiness", "refusals", "issm", "forks_and_copies", "crowd", "long_message",
                                     "threads", "no_other_devices"])
def test_the_device_behaves_as_linuxs(sim, program):
    sim.run(*PROGRAMS, program)


def test_split_devices_share_a_port():
    with Simulator("ft2 2 2 2", "--split-devices") as split:
        split.run(*PROGRAMS, "split_devices")
        masks = [int(mask, 16) for mask in re.findall(r"Capability mask: (\w+)", split.run("ibstat"))]
        assert [mask & 0x400 for mask in masks] == [0x400, 0]


def test_a_client_that_outlives_the_simulator_gets_an_error_and_then_no_device():
    with Simulator("ft2 2 2 2") as doomed:
        client = doomed.start([*PROGRAMS, "outliving_the_simulator"], stdout=subprocess.PIPE)
        assert client.stdout.readline() == "attached\n"
        doomed.process.terminate()
        assert client.wait(doomed.patience) == 0 and doomed.process.wait() == 0
        assert "mlx5" not in doomed.run("ibv_devices")
        assert not Path(doomed.environment["WEFT_SIM"]).parent.exists()


def test_verbs_tools_describe_the_node(sim):
    assert re.search(rf"mlx5_0\s+{sim.hosts()[2][2:]}", sim.run("ibv_devices", node=sim.hosts()[2]))
    details = sim.run("ibv_devinfo", "-v")
    for line in r"PORT_ACTIVE", r"port_lid:\s+1\n", r"active_width:\s+4X", r"25\.0 Gbps", r"GID\[ *0\]:\s+fe80:":
        assert re.search(line, details)


def test_verbs_report_port_events():
    with Simulator("ft2 2 2 2") as fresh:
        host = fresh.hosts()[1]
        watcher = fresh.start(["stdbuf", "-oL", "ibv_asyncwatch"], host, stdout=subprocess.PIPE)
        assert "async event FD" in watcher.stdout.readline()
        fresh.opensm()
        fresh.fault("unplug", host)
        events = []
        while "PORT_ERR" not in events:
            events += [re.search(r"IBV_EVENT_(\w+).*port 1", watcher.stdout.readline())[1]]
        assert {"LID_CHANGE", "PORT_ACTIVE"} < set(events)


@pytest.mark.parametrize("mode", ["--events", "--events --gid-idx=0"])
def test_datagrams_cross_the_fabric(sim, mode):
    """The stock program listens on every address, so it gets a network of its own."""
    if subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("no network namespaces here")
    play = f"ibv_ud_pingpong --iters=50 --size=1000 --chk {mode}"
    output = sim.run("unshare", "-rn", "sh", "-ec", f"""
        ip link set lo up
        {WEFT} sim on {sim.hosts()[3]} -- {play} &
        until ss -ltn | grep -q 18515; do kill -0 $!; sleep 0.01; done
        {play} 127.0.0.1; wait $!""")
    assert output.count("50 iters in") == 2 and "invalid data" not in output


@pytest.fixture
def weft_sim(tmp_path):
    topology = generate(tmp_path / "topo", "ft2 2 2 2")

    def run(*words):
        return subprocess.run([WEFT, "sim", "run", topology, *words], text=True, capture_output=True, timeout=120,
                              env=os.environ | peer_environment(), input="typed\n")
    return run


def test_run_adds_nothing_to_the_commands_output_or_status(weft_sim):
    done = weft_sim(*OPENSM, "--node=node00003", "--device-name=ib7", "--", "sh", "-c",
                    "cat - /sys/class/infiniband/ib7/node_desc /sys/class/infiniband/ib7/ports/1/state; exit 7")
    assert (done.returncode, done.stdout, done.stderr) == (7, "typed\nnode00003 mlx5_0\n4: ACTIVE\n", "")
    assert weft_sim("--no-manager", "--", "sh", "-c", "kill -9 $$").returncode == 128 + signal.SIGKILL
    assert weft_sim("--no-manager", "--", "no-such-program").returncode == 127


def test_run_stops_its_manager_and_keeps_its_log(weft_sim, tmp_path):
    done = weft_sim(*OPENSM, "--log", tmp_path / "log", "--", WEFT, "sim", "status", "--json")
    assert json.loads(done.stdout)["ports"] == {"active": 16, "armed": 0, "init": 0, "down": 0}
    assert re.search("SUBNET UP.*Exiting SM", (tmp_path / "log").read_text(), re.S)


@pytest.mark.parametrize("option", ["--log", "--capture"])
def test_run_replaces_the_files_of_an_earlier_run(weft_sim, tmp_path, option):
    (tmp_path / "kept").write_text("earlier SUBNET UP\n" * 100000)
    done = weft_sim(option, tmp_path / "kept", "--service-ms=1", "--", WEFT, "sim", "status", "--json")
    assert json.loads(done.stdout)["ports"]["active"] == 16 and b"earlier" not in (tmp_path / "kept").read_bytes()


def test_a_manager_run_by_hand_keeps_off_this_machines_state(weft_sim):
    show = "printenv OSM_CACHE_DIR; weft sim on leaf000 -- printenv OSM_CACHE_DIR; dirname $WEFT_SIM"
    here, there, private = map(Path, weft_sim("--no-manager", "--", "sh", "-c", show).stdout.split())
    assert here != there and here.parent == there.parent == private


def test_the_local_driver_answers_inside_write_on_any_fabric():
    with Simulator("ft2 2 2 2", "--omni-path", "--service-ms=60000", "--loss=1") as slow:
        slow.run(*PROGRAMS, "probe")


def test_run_can_fail_on_a_breach(weft_sim):
    premature = ["--", "sh", "-c", "ibportstate -D 0 1 active >/dev/null 2>&1; weft sim breaches; test $? = 1"]
    lenient, strict = weft_sim("--no-manager", *premature), weft_sim("--no-manager", "--fail-on-breach", *premature)
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert "from node00000" in strict.stdout and "weft: breach:" in strict.stderr


@pytest.mark.parametrize("words, status, message", [
    (["--loss=5"], 2, "--loss cannot be 5"), (["--device-name=../x"], 2, "cannot name the device"),
    (["--node=nobody"], 2, "nobody"), (["--fault=explode"], 2, "explode"),
    (["--no-manager", "--log=x"], 2, "--no-manager"), (["--manager=false"], 1, "exited with status 1"),
    (["--manager=sh", "--manager-options=-c 'exec sleep 100' -F", "--timeout=0.05"], 1, "not up after")])
def test_run_says_what_went_wrong(weft_sim, words, status, message):
    done = weft_sim(*words, "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def test_simulators_keep_apart(sim):
    with Simulator("ft2 3 2 2") as other:
        assert (sim.run("ibhosts").count("Ca"), other.run("ibhosts").count("Ca")) == (4, 6)


def test_an_installed_weft_finds_its_preload(tmp_path):
    for part in "src/weft", "src/sim/preload":
        subprocess.run(["cmake", "--install", BUILD / part, "--prefix", tmp_path], check=True, capture_output=True)
    output = subprocess.check_output([tmp_path / "bin/weft", "sim", "run", generate(tmp_path / "topo", "ft2 2 2 2"),
                                      "--no-manager", "--", "sh", "-c", "echo $LD_PRELOAD; ibv_devices"], text=True)
    assert output.startswith(str(tmp_path)) and "mlx5_0" in output


@pytest.mark.parametrize("options", [[], ["--manager-node=spine000"]], ids=str)
def test_run_starts_weftd_unless_told_otherwise(weft_sim, options):
    done = weft_sim("--fail-on-breach", "--node=node00002", *options, "--", "saquery")
    assert (done.returncode, done.stdout.count("NodeRecord dump"), done.stderr) == (0, 8, "")


def test_weftd_manages_through_split_devices():
    with Simulator("ft2 2 2 2", "--split-devices", "--hosts") as split:
        split.weftd()
        assert "6c65 6166" in split.run("smpdump", "-C", "smi0", "-D", "0,1", "0x10")
        split.wait(lambda: split.status()["hosts"]["resolved"] == 4, "the administrator to answer every host")


def test_the_fixture_fails_on_a_breach_from_weftds_node():
    with pytest.raises(AssertionError, match="weftd broke rules"), Simulator("ft2 2 2 2") as fresh:
        fresh.weftd()
        fresh.start(["ibportstate", "-D", "0", "1", "arm"]).wait()
