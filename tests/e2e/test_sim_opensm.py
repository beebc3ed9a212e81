"""Stock OpenSM and its own test suite judge the simulator."""
import json
import re
import subprocess
import sys

import pytest
from ibsim import Ibsim
from places import SHARED, WEFT
from simulator import Simulator

SITES = SHARED / "files/topologies"


def expect_all_up(sim):
    status = sim.status()
    assert status["ports"]["active"] and not status["ports"]["init"] and not status["ports"]["armed"]
    assert sim.run("saquery", "-t", "60000").count("NodeRecord dump") >= status["nodes"]
    assert sim.breaches() == []


@pytest.mark.parametrize("options", [[], ["--loss=0.02", "--duplication=0.02", "--jitter-ms=0.1"],
                                     ["--service-ms=0.05", "--queue-depth=4"]], ids=["perfect", "lossy", "slow"])
def test_opensm_brings_up_a_fat_tree(options):
    with Simulator("ft2 4 2 4", *options) as sim:
        sim.opensm("--retries=20", "--timeout=30" if options else "--timeout=200")
        sim.fault("loss", "0")
        expect_all_up(sim)


def test_opensm_runs_on_a_switch_and_repairs_a_pulled_cable():
    with Simulator("ft2 4 2 4") as sim:
        manager = sim.opensm(node="spine000")
        sim.fault("unplug", "leaf001:6")
        manager.wait_up(2)
        assert "'node00004 mlx5_0'" in sim.run("dump_fts") and sim.status()["ports"]["down"] == 2
        expect_all_up(sim)


@pytest.mark.outside
@pytest.mark.parametrize("topology", sorted(SITES.glob("*")), ids=lambda path: path.name)
def test_opensm_brings_up_a_real_site_and_saquery_lists_it(topology):
    with Simulator(topology, patience=600) as sim:
        sim.opensm()
        expect_all_up(sim)


@pytest.fixture(scope="module")
def routecheck(tmp_path_factory):
    program = tmp_path_factory.mktemp("tools") / "routecheck"
    subprocess.run(["cc", "-O2", "-o", program, SHARED / "tools/routecheck.c", "-libnetdisc", "-libmad"], check=True)
    return program


@pytest.mark.outside
@pytest.mark.parametrize("shape, engine", [("ft2 8 4 4", "ftree"), ("ft3 6 --cut 0.05 --shuffle", "minhop"),
                                           ("dfp 3 3 2", "minhop"), ("torus 3 3 2 2", "dor"),
                                           ("random 12 4 2", "minhop")])
def test_routes_are_those_on_ibsim(shape, engine, routecheck, tmp_path):
    def figures(testbed):
        return testbed.start([routecheck], stdout=subprocess.PIPE).communicate(timeout=testbed.patience)[0]

    topology = tmp_path / "topo"
    topology.write_bytes(subprocess.check_output([sys.executable, SHARED / "tools/topogen", *shape.split()]))
    with Ibsim(topology) as peer, Simulator(topology) as sim:
        peer.manager(["opensm", "-d2", "-R", engine]).wait_up()
        sim.opensm("-R", engine)
        assert "inactive=0 dead=0" in figures(sim)
        assert figures(sim) == figures(peer)


@pytest.mark.outside
@pytest.mark.parametrize("shape, engine", [("ft3 6 --cut 0.1 --absent 0.1 --shuffle", "updn"),
                                           ("random 12 4 2", "minhop")])
def test_weft_check_gives_routechecks_figures(shape, engine, routecheck, tmp_path):
    topology = tmp_path / "topo"
    topology.write_bytes(subprocess.check_output([sys.executable, SHARED / "tools/topogen", *shape.split()]))
    with Ibsim(topology) as sim:
        sim.manager(["opensm", "-d2", "-R", engine]).wait_up()
        theirs, ours = (sim.start(command, stdout=subprocess.PIPE).communicate(timeout=sim.patience)[0]
                        for command in ([routecheck], [WEFT, "check", "--json"]))
    figures = dict(pair.split("=") for pair in theirs.split())
    for key in ("dead", "loop", "dead_sw", "loop_sw", "hops", "max_load", "ebb", "shift"):
        assert round(json.loads(ours)["routes"][key], 3 if key == "hops" else 4) == float(figures[key]), key


def test_osmtest_passes_against_opensm():
    with Simulator("ft2 2 2 2", patience=300) as sim:
        sim.opensm()
        for flow, name in ("c", "Create Inventory"), ("a", "All Validations"):
            output = sim.run("osmtest", "-f", flow, "-i", "inventory", "-l", "osmtest.log", node=sim.hosts()[3])
            assert f'TEST "{name}" PASS' in output
        assert (sim.folder / "inventory").read_text().count("DEFINE_NODE") == 8


def test_two_opensms_elect_a_master_and_fail_over():
    def master_seen_from(node):
        return re.findall(r"sm guid (\w+),.* SMINFO_MASTER", sim.run("sminfo", node=node))

    def port_guid(node):
        return hex(int(sim.run("ibstat", "-p", node=node), 16))

    with Simulator("ft2 2 2 2") as sim:
        low, high, bystander = sim.hosts()[:3]
        options = sim.write("sminfo_polling_timeout 300\npolling_retry_number 3\n")
        standby = sim.opensm("-F", options, "-p", "1", node=low)
        master = sim.opensm("-F", options, "-p", "9", node=high)
        standby.wait_for("Entering STANDBY state")
        assert master_seen_from(bystander) == [port_guid(high)]
        ups = standby.times_up()
        master.process.kill()
        standby.wait_up(ups + 1)
        assert master_seen_from(bystander) == [port_guid(low)]
