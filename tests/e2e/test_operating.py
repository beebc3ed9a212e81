"""The operator's commands, against a running weftd."""
import csv
import io
import json
import os
import re
import signal
import socket
import stat
import subprocess

import pytest
from ibsim import Ibsim, generate
from places import BUILD, WEFT, WEFTD
from simulator import Simulator
from weft_api import Api


def report(sim, *words, exits=0):
    return json.loads(sim.run(WEFT, *words, "--json", exits=exits))


@pytest.fixture(scope="module")
def tree():
    with Simulator("ft2 4 2 4") as sim:
        sim.weftd()
        yield sim


def test_status_counts_what_stock_tools_see(tree):
    status, found = report(tree, "status", "--wait"), tree.run("ibnetdiscover")
    assert (status["role"], status["up"], status["engine"]) == ("master", True, "auto")
    assert status["nodes"]["switches"] == found.count("\nSwitch") and status["nodes"]["adapters"] == found.count("\nCa")
    assert status["links"]["total"] == found.count("\n[") // 2
    assert sum(phase["packets"] for phase in status["first"]["phases"]) == status["first"]["packets"] > 0
    assert status["routes"]["dead"] == 0 and status["routes"]["ebb"] > 0.5
    assert "every pair is reachable" in tree.run(WEFT, "status")


def test_nodes_have_the_lids_that_stock_tools_see(tree):
    lids = {name: int(lid) for name, lid in re.findall(r'# "([^"]+)" lid (\d+)', tree.run("ibnetdiscover"))}
    assert {node["name"]: node["lid"] for node in report(tree, "nodes")["nodes"]} == lids


@pytest.mark.parametrize("words, count", [
    (["nodes", "-w", "type=SWITCH"], 6), (["nodes", "spine"], 2), (["nodes", "node", "leaf001"], 4),
    (["nodes", "-w", "name=leaf000", "-w", "name=spine*"], 3), (["nodes", "-w", "name=leaf*", "-w", "lid=2"], 1),
    (["links", "-w", "kind=trunk"], 8), (["links", "--node", "spine001"], 4), (["links", "--limit", "5"], 5),
    (["events", "-w", "kind=subnet-up"], 1), (["events", "--last", "2"], 2), (["partitions", "default"], 1)])
def test_filters_agree_in_every_format(tree, words, count):
    assert len(report(tree, *words)[words[0]]) == count
    assert len(list(csv.DictReader(io.StringIO(tree.run(WEFT, *words, "--csv"))))) == count
    assert tree.run(WEFT, *words).count("\n") == count + 1


@pytest.mark.parametrize("words", [
    ["nodes", "-w", "colour=red"], ["nodes", "-w", "switch"], ["nodes", "--limit", "-1"], ["links", "-n", "nobody"],
    ["events", "-f", "-w", "colour=red"], ["drain", "leaf000:99"], ["export", "png"], ["why", "nobody"],
    ["plan", "--pull", "leaf000"], ["why", "1", "-P", "/dev/null"]])
def test_bad_usage_exits_2_and_prints_nothing(tree, words):
    assert tree.run(WEFT, *words, exits=2) == ""


def test_live_answers_equal_those_of_the_fabric_itself(tree):
    assert report(tree, "check")["routes"] == report(tree, "check", "--survey")["routes"]
    path = report(tree, "why", "node00000", "node00015")
    traced = tree.run("ibtracert", str(path["from"]["lid"]), str(path["to"]["lid"]))
    assert [hop["to"]["node"] for hop in path["hops"]] == re.findall(r'-> .*"(.*)"', traced)
    assert report(tree, "plan", "--lose", "leaf003", exits=1)["hosts_cut_off"] == 4
    split = tree.write("Default=0x7fff: ALL=limited, SELF=full;\n")
    assert report(tree, "plan", "--load-partitions", split, exits=1)["keys"]["pairs_denied"] == 15 * 14
    assert report(tree, "partitions")["partitions"][0]["origin"] == "the built-in defaults"


def test_a_pulled_cable_shows_in_events_links_why_and_diff():
    with Simulator("ft2 4 2 4") as sim:
        manager = sim.weftd()
        saved = sim.write(sim.run("ibnetdiscover"))
        assert report(sim, "diff", saved)["differences"] == []
        follower = sim.start([WEFT, "events", "--follow", "--json", "-w", "kind=*-up", "-w", "kind=link-down"],
                             stdout=subprocess.PIPE)
        assert json.loads(follower.stdout.readline())["kind"] == "subnet-up"
        sim.fault("unplug", "leaf001:5")
        assert "leaf001" in json.loads(follower.stdout.readline())["text"]
        manager.wait_up(2)
        assert report(sim, "links")["matched"] == 23
        assert "no signal" in sim.run(WEFT, "why", "leaf001:5", exits=1)
        [difference] = report(sim, "diff", saved, exits=1)["differences"]
        assert difference["change"] == "missing" and "leaf001:5" in (difference["where"], difference["was"])
        assert manager.stop() == 0 and follower.wait(60) == 2


def test_why_tells_of_a_refused_join():
    with Simulator("ft2 2 1 2", "--hosts") as sim:
        sim.fault("degrade", "node00003:1", "1xSDR")
        manager = sim.weftd()
        sim.wait(lambda: Api.local(sim).json("/api/v1/why?from=node00003")["refusals"], "a refusal")
        assert report(sim, "why", "node00003", "--join", exits=1)["refusals"][0]["text"] in manager.log()
        assert report(sim, "why", "node00002", "--join")["refusals"] == []


def test_drain_waits_until_the_tables_are_clear():
    def ports_to_hosts():
        table = sim.run("ibroute", str(report(sim, "nodes", "-w", "name=leaf001")["nodes"][0]["lid"]))
        return {int(port) for port in re.findall(r"^0x\w+ (\d+) : \(Channel", table, re.M)}

    with Simulator("ft2 4 2 4") as sim:
        sim.weftd()
        assert report(sim, "drain", "leaf001:5")["empty"] and 5 not in ports_to_hosts()
        assert report(sim, "drain", "spine000")["empty"] and report(sim, "links", "-w", "state=drained")["matched"] == 4
        Api.local(sim).json("/api/v1/drains/spine000", "DELETE")
        sim.run(WEFT, "undrain", "leaf001:5")
        assert 5 in ports_to_hosts()
        stranded = report(sim, "drain", "leaf002", exits=1)["stranded"]
        assert sorted(host["node"] for host in stranded) == [f"node{n:05} mlx5_0" for n in range(8, 12)]
        assert "no other way" in sim.run(WEFT, "drain", "node00001", exits=1)


def test_an_isolated_node_is_a_fault_and_a_standby_is_not():
    with Simulator("ft2 2 1 2") as sim:
        sim.fault("duplicate-guid", "node00003", "node00002")
        sim.weftd("-p", "5")
        assert len(report(sim, "status", exits=1)["isolated"]) == 1
        sim.weftd(node="node00001", wait=False).wait_for("STANDBY")
        master = Api.local(sim)
        sim.wait(lambda: len(master.json("/api/v1/status")["managers"]) == 2, "the master to hear of it")
        sim.environment["WEFT_SOCKET"] = sim.own_state("node00001")["WEFT_SOCKET"]
        status = report(sim, "status")
        assert (status["role"], status["master_lid"]) == ("standby", master.json("/api/v1/status")["home"]["lid"])
        assert Api.local(sim).status("GET", "/readyz") == 200
        assert Api.local(sim).status("GET", "/readyz?master=true") == 503
        sim.run(WEFT, "drain", "leaf000:1", exits=2)


def test_a_manager_that_has_handed_over_serves_no_stale_fabric():
    with Simulator("ft2 2 1 2") as sim:
        first = sim.weftd()
        sim.run(WEFT, "nodes")
        sim.weftd("-p", "9", node="node00001")
        first.wait_for("STANDBY")
        assert sim.run(WEFT, "nodes", exits=2) == "" and "weft_links" not in Api.local(sim).text("/metrics")


def test_the_socket_is_private_and_only_a_stale_one_is_replaced():
    with Simulator("ft2 2 1 2") as sim:
        path = sim.folder / "socket"
        with socket.socket(socket.AF_UNIX) as other:
            other.bind(str(path))
            other.listen()
            before, manager = path.stat().st_ino, sim.weftd()
            assert "another program is listening" in manager.log()
            assert manager.stop() == 0 and path.stat().st_ino == before
        sim.run(WEFT, "status", exits=2)
        manager = sim.weftd()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and report(sim, "status")["up"]
        assert manager.stop() == 0 and not path.exists()
        path.write_text("precious")
        assert "not a socket" in sim.weftd().log() and path.read_text() == "precious"


def test_commands_work_under_stock_ibsim(tmp_path):
    with Ibsim(generate(tmp_path / "topo", "ft2 2 1 2")) as sim:
        sim.manager([WEFTD, "-F", os.devnull]).wait_up()
        assert len(Api.local(sim).json("/api/v1/nodes")["nodes"]) == 7


def test_the_demo_summarizes_and_exits_without_a_terminal():
    text = subprocess.run([WEFT, "demo", "ft3", "8"], capture_output=True, text=True, check=True, timeout=60).stdout
    assert "80 switches, 128 adapters" in text and "every pair is reachable" in text and "http" not in text


@pytest.mark.parametrize("dialect", [[], ["--omni-path"]])
def test_a_visitor_to_the_demo_pulls_a_cable(dialect):
    with subprocess.Popen([WEFT, "demo", "--serve", *dialect, "ft2 4 2 4"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            port, token = next(re.findall(r"127.0.0.1:(\d+)/#token=(\w+)", line)[0]
                               for line in demo.stdout if "token" in line)
            api, cable = Api(int(port), {"Authorization": f"Bearer {token}"}), "/api/v1/demo/unplugged/leaf001:5"
            assert Api(int(port)).status("PUT", cable) == 401
            with api.open("GET", "/api/v1/events/stream?kind=subnet-up&last=0") as events:
                assert len(api.json(cable, "PUT")["unplugged"]) == 1
                next(line for line in events if b"SUBNET UP" in line)
            assert api.json("/api/v1/links")["matched"] == 23 and api.json(cable, "DELETE")["unplugged"] == []
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0


def test_the_manuals_format_cleanly_and_name_everything():
    def formatted(page):
        done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", BUILD / "share" / page],
                              capture_output=True, text=True, check=True)
        assert done.stderr == ""
        return done.stdout

    weft, weftd = formatted("weft.1"), formatted("weftd.8")
    for command in re.findall(r"^  (\w+)", subprocess.check_output([WEFT, "--help"], text=True), re.M):
        assert f"weft {command}" in weft
    for flag in re.findall(r"--[\w-]+", subprocess.check_output([WEFTD, "--help"], text=True)):
        assert flag in weftd
    assert "--follow" in weft and "http_listen" in weftd


@pytest.mark.parametrize("line, expected", [
    ("weft st", "status"), ("weft sim unpl", "unplug"), ("weft events -n 3 --fo", "--follow"),
    ("weft export sl", "slurm"), ("weft export slurm sl", ""), ("weftd --pidf", "--pidfile"),
    ("weftd --option http_li", "http_listen")])
def test_bash_completes(line, expected):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); "_$1"; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script, BUILD / "share/weft", *line.split()],
                                   text=True).strip() == expected
