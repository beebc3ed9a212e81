"""weft check, plan and why, on Weft's tables and on stock OpenSM's, with ibdmchk as a second opinion."""
import json
import re
import shutil
import subprocess

import pytest
from ibsim import Ibsim, generate
from omni_path import OmniPath
from places import SHARED, WEFT, WEFTD
from simulator import Simulator


def weft(*words, exits=0):
    done = subprocess.run([WEFT, *map(str, words)], capture_output=True, text=True, timeout=120)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stderr if exits == 2 else done.stdout


def report(*words, exits=0):
    return json.loads(weft(*words, "--json", exits=exits))


def routes(*words):
    done = subprocess.run([WEFT, "check", "--json", *words], capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["routes"]


def ibdmchk(folder, *more):
    """Whether it finds a credit loop, and how many pairs of adapters it misses. It exits as it pleases."""
    (folder / "opensm.mcfdbs").touch()
    said = subprocess.run(["ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs", *more],
                          cwd=folder, capture_output=True, text=True, errors="replace", timeout=120).stdout
    missing = re.search(r"Found (\d+) missing paths", said)
    if missing:
        return None, int(missing[1])
    assert ("-I- no credit loops found" in said) != ("-E- credit loops in routing" in said), said[-2000:]
    return "-E- credit loops in routing" in said, 0


def opensm_dumps(topology, folder, *flags):
    with Ibsim(topology, patience=300) as sim:
        sim.run("opensm", "-o", "-D", "0x43", "-f", sim.folder / "log", *flags)
        for name in ("opensm-subnet.lst", "opensm.fdbs", "opensm-lfts.dump"):
            shutil.move(sim.folder / name, folder / name)


@pytest.fixture
def tree(tmp_path):
    return generate(tmp_path / "tree.topo", "ft2 4 2 3")


@pytest.mark.parametrize("shape, engine, unsafe", [
    ("ft2 4 2 3", "ftree", False), ("torus 5 5 1 1", "minhop", True), ("torus 5 5 1 1", "nue", False),
    ("random 16 4 1", "sssp", True)])
def test_ibdmchk_agrees_on_opensm_tables(tmp_path, shape, engine, unsafe):
    topology = generate(tmp_path / "fabric.topo", shape)
    opensm_dumps(topology, tmp_path, "-R", engine)
    found = routes(topology, "--tables", tmp_path)
    assert (found["loop"], found["dead"]) == ibdmchk(tmp_path) == (unsafe, 0)
    again = routes(tmp_path / "opensm-subnet.lst", "--tables", tmp_path / "opensm.fdbs")
    assert (again["loop"], again["max_load"]) == (unsafe, found["max_load"])
    steps = found["credit_loop"]
    assert steps or not unsafe
    assert [step["to"]["guid"] for step in steps] == [step["from"]["guid"] for step in steps[1:] + steps[:1]]


def test_ibdmchk_agrees_on_dead_pairs(tmp_path, tree):
    opensm_dumps(tree, tmp_path, "-R", "minhop")
    subnet, tables = tmp_path / "opensm-subnet.lst", tmp_path / "opensm.fdbs"
    lid = re.search(r"\{node00011 mlx5_0\} LID:(\w+)", subnet.read_text())[1]
    leaf = re.search(r"NodeGUID:(\w+)[^{]*\{leaf000\}", subnet.read_text())[1]
    tables.write_text(re.sub(f"({leaf}.*?)0x{lid} : [^\n]*\n", r"\1", tables.read_text(), count=1, flags=re.S))
    found = routes(subnet, "--tables", tables)
    assert found["dead"] == ibdmchk(tmp_path)[1] == 3
    assert re.search(r"to node00011 mlx5_0:1 \(LID \d+\): leaf000", weft("check", subnet, "--tables", tables, exits=1))
    assert "leaf000" in report("why", "-t", subnet, "--tables", tables, "node00000", "node00011", exits=1)["reason"]


@pytest.mark.parametrize("shape, engine", [("torus 5 5 1 1", "lash"), ("random 16 4 1", "dfsssp")])
def test_ibdmchk_agrees_on_several_lanes(tmp_path, shape, engine):
    topology = generate(tmp_path / "fabric.topo", shape)
    assert report("route", topology, "-R", engine + ",no_fallback", "--dumps", tmp_path)["lanes"] > 1
    sls, maps = tmp_path / "opensm-lfts.dump.psl", tmp_path / "opensm-lfts.dump.slvl"
    assert not routes(topology, "--tables", tmp_path)["cyclic"]
    assert ibdmchk(tmp_path, "-a", "-c", sls, "-d", maps) == (False, 0)
    sls.write_text(re.sub(r"\d+$", "0", sls.read_text(), flags=re.M))
    assert routes(topology, "--tables", tmp_path)["loop"]
    assert ibdmchk(tmp_path, "-c", sls, "-d", maps) == (True, 0)
    maps.write_text(re.sub(r" 2 3 0x0", " 2 3 0xf", maps.read_text()))
    assert routes(topology, "--tables", tmp_path)["discarded"]["at"]["port"] == 3


def test_the_stock_tools_output_is_read_in_every_form(tmp_path, tree):
    with Ibsim(tree) as sim:
        sim.manager(["opensm", "-d2", "-R", "minhop"]).wait_up()
        (tmp_path / "tables").write_text(sim.run("dump_fts"))
        for flags in ([], ["-p"], ["-g"], ["-f"]):
            (tmp_path / "seen").write_text(sim.run("ibnetdiscover", *flags))
            found = routes(tmp_path / "seen", "--tables", tmp_path / "tables")
            assert (found["dead"], found["dead_sw"], found["loop"]) == (0, 0, False)
        path = report("why", "-t", tmp_path / "seen", "--tables", tmp_path / "tables", "node00001", "node00010")
        traced = sim.run("ibtracert", str(path["from"]["lid"]), str(path["to"]["lid"]))
    assert [(str(hop["from"]["port"]), hop["to"]["node"]) for hop in path["hops"]] == re.findall(
        r'^\[(\d+)\] -> .*"(.*)"', traced, re.M)


def test_a_live_fabric_reads_as_its_saved_files_do(tmp_path):
    topology = generate(tmp_path / "torus.topo", "torus 5 5 1 1")
    with Ibsim(topology) as sim:
        sim.manager(["opensm", "-d2"]).wait_up()
        live = json.loads(sim.run(WEFT, "check", "--json", exits=1))
        (tmp_path / "tables").write_text(sim.run("dump_fts"))
    saved = routes(topology, "--tables", tmp_path / "tables")
    assert live["routes"]["loop"] and (live["switches"], live["notes"]) == (25, [])
    assert all(live["routes"][key] == saved[key] for key in ("dead", "dead_sw", "max_load", "ebb"))


def test_a_live_check_leaves_an_unmanaged_fabric_alone():
    with Simulator("ft2 2 1 2 --slow 1", "--no-manager") as sim:
        before = sim.run("ibnetdiscover", "-p"), sim.run("iblinkinfo")
        live = json.loads(sim.run(WEFT, "check", "--json", exits=1))
        assert before == (sim.run("ibnetdiscover", "-p"), sim.run("iblinkinfo"))
        assert sum(finding["kind"] == "inactive" for finding in live["wiring"]) == 6
        sim.opensm()
        assert "every pair is reachable" in sim.run(WEFT, "check", node="node00003")


def test_a_live_check_ends_despite_keys_and_silent_nodes():
    with Simulator("ft2 2 2 2", "--no-manager") as sim:
        keys = sim.write("m_key 0x1234\nm_key_protection_level 2\n")
        sim.opensm("-F", keys)
        sim.run(WEFT, "check", exits=2)
        assert "every pair is reachable" in sim.run(WEFT, "check", "-F", keys)
        sim.fault("mute", "spine001")
        assert re.search("silent +leaf000:4", sim.run(WEFT, "check", "-F", keys, exits=1))


def test_ibdmchk_reads_the_daemons_dumps(tree):
    with Ibsim(tree) as sim:
        sim.run(WEFTD, "-o", "-D", "0x43", "-f", sim.folder / "log")
        assert ibdmchk(sim.folder, "-a", "-M") == (False, 0)


def test_omni_path_is_read_live_and_from_a_stock_snapshot(tmp_path):
    with OmniPath("ft2 3 2 2") as sim:
        sim.opa_fm({})
        assert "every pair is reachable" in sim.run(WEFT, "check")
        (tmp_path / "snapshot.xml").write_text(sim.run("opareport", "-q", "-r", "-V", "-o", "snapshot"))
    seen = report("check", tmp_path / "snapshot.xml")
    assert (seen["switches"], seen["adapters"], seen["cables"], seen["wiring"]) == (5, 6, 12, [])
    path = report("why", "-t", tmp_path / "snapshot.xml", "node00000", "node00005")
    assert [hop["link"] for hop in path["hops"]] == ["4x25Gb"] * 4 and path["from"]["lid"] == 1


def test_slow_links_are_faults_only_if_strict(tmp_path):
    topology = generate(tmp_path / "slow.topo", "ft2 8 4 4 --slow 0.2")
    assert weft("check", topology, "--all").count("runs at 2xEDR, where 4xEDR") == topology.read_text().count("2xE") / 2
    weft("check", topology, "--strict", exits=1)


def test_plan_for_a_cable_and_a_switch(tree):
    pulled = report("plan", tree, "--pull", "leaf000:4")
    assert (pulled["pairs"], pulled["pairs_lost"], pulled["tables"]["method"]) == (132, 0, "repaired")
    assert pulled["pairs_interrupted"] and pulled["tables"]["entries"]
    assert pulled["after"]["ebb"] < pulled["before"]["ebb"]
    for change in (["--lose", "leaf001"], ["--pull", "leaf001:4", "--pull", "leaf001:5"]):
        lost = report("plan", tree, *change, exits=1)
        assert [host["node"] for host in lost["cut_off"]] == [f"node0000{i} mlx5_0" for i in (3, 4, 5)]
        assert (lost["pairs_lost"], lost["pairs_interrupted"]) == (60 if "--lose" in change else 54, 0)
    assert "60 of 132 lost" in weft("plan", tree, "--lose", "leaf001", exits=1)
    assert re.search(r"Switch\n +60 +60 +leaf", weft("plan", tree))
    assert "name the cable" in weft("plan", tree, "--pull", "leaf000", exits=2)


def test_plan_and_why_for_partitions(tmp_path, tree):
    partitions = tmp_path / "partitions.conf"
    partitions.write_text("Default=0x7fff: ALL=limited, SELF=full;\n"
                          "Pair=0x10, ipoib, rate=21: 0x0002c90300000031=full, 0x0002c90300000041=full;\n")
    keys = report("plan", tree, "--load-partitions", partitions, exits=1)["keys"]
    assert (keys["pairs_denied"], keys["pairs_admitted"]) == (11 * 10 - 2, 0)
    why = ["why", "-t", tree, "-P", partitions]
    assert f"Pair, P_Key 0x8010, from {partitions}:2" in weft(*why, "node00001", "node00002")
    assert "partition" in report(*why, "node00001", "node00003", exits=1)["reason"]
    assert f"set by {partitions}:2" in weft(*why, "node00003", "--join", "--pkey", "0x10", exits=1)
    assert f"400 Gb/s, set by {partitions}:2" in weft(*why, "node00001", "--join", "--pkey", "0x10", exits=1)
    assert "May join" in weft("why", "-t", tree, "node00001", "--join")
    partitions.write_text("Default=0x7fff; ALL=full;\n")
    assert f"{partitions}:1" in weft("plan", tree, "--load-partitions", partitions, exits=2)


def test_plan_for_a_configuration(tmp_path, tree):
    (tmp_path / "opensm.conf").write_text("sweep_interval 5\n")
    assert report("plan", tree, "--load", tmp_path / "opensm.conf")["tables"]["entries"] == 0
    (tmp_path / "opensm.conf").write_text("lmc 2\n")
    assert report("plan", tree, "--load", tmp_path / "opensm.conf")["tables"]["ports_renumbered"]


def test_why_gives_the_slowest_hop_and_mapped_names(tmp_path):
    topology = generate(tmp_path / "slow.topo", "ft2 2 1 1 --slow 1")
    (tmp_path / "names").write_text('0x0002c90300000010 "login <1>"\n')
    path = report("why", "-t", topology, "--node-name-map", tmp_path / "names", "login <1>", "node00001")
    assert [hop["link"] for hop in path["hops"]] == ["4xEDR", "2xEDR", "2xEDR", "4xEDR"]
    assert (path["path"]["gbps"], path["path"]["mtu"], path["from"]["node"]) == (50, 4096, "login <1>")
    assert "Active, 2xEDR to spine000:1" in weft("why", "-t", topology, "leaf000:2")


@pytest.mark.outside
@pytest.mark.parametrize("name, switches", [
    ("selene-compute.topo", 666), ("hdr-terminal-log.topo", 400), ("ndr-dgx.topo", 40), ("kalcher.topo", 8),
    ("ufm-small.topo", 2), ("avakas.ports", 25)])
def test_real_topologies_are_read(name, switches):
    assert report("check", SHARED / "files/topologies" / name)["switches"] == switches


@pytest.mark.outside
def test_production_ibroute_tables_are_read():
    found = routes(SHARED / "files/topologies/avakas.ports", "--tables", SHARED / "files/tables/avakas")
    assert found["dead"] == 0 and found["ebb"] > 0


@pytest.mark.outside
def test_opensm_leaves_a_credit_loop_on_selene(tmp_path):
    selene = SHARED / "files/topologies/selene-compute.topo"
    opensm_dumps(selene, tmp_path)
    said = weft("check", tmp_path / "opensm-subnet.lst", "--tables", tmp_path, exits=1)
    assert "Credit loop, in routes between adapters" in said and "no route" not in said
