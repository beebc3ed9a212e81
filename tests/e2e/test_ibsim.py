"""weftd on stock ibsim, judged by stock tools: nothing but the manager is ours."""
import json
import re
import subprocess

import pytest
from ibsim import Ibsim, generate
from places import SHARED, WEFTD
from simulator import NO_OPTIONS_FILE


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    with Ibsim(generate(tmp_path_factory.mktemp("ibsim") / "topo", "ft3 4")) as running:
        running.weftd = running.manager([WEFTD, *NO_OPTIONS_FILE])
        running.weftd.wait_up()
        yield running


def lids(sim):
    """Each node's LID, by description."""
    found = re.findall(r"^(?:CA|SW) +(\d+) .*\( '([^']+)'", sim.run("ibnetdiscover", "-p"), re.M)
    return {name: int(lid) for lid, name in found}


def test_ibnetdiscover_finds_every_node_with_a_lid_of_its_own(sim):
    assert sorted(lids(sim).values()) == list(range(1, 16 + 20 + 1))


def test_iblinkinfo_shows_every_link_active(sim):
    assert re.findall(r"(\w+)/ +\w+\)==>", sim.run("iblinkinfo")) == ["Active"] * (16 + 20 * 4)


def test_ibroute_shows_a_route_to_every_lid(sim):
    known = lids(sim)
    table = sim.run("ibroute", str(known["core01-001"]))
    assert {name: int(lid, 16) for lid, name in re.findall(r"^0x(\w+) \d+ : .*: '(.+)'", table, re.M)} == known


def test_ibtracert_goes_up_the_tree_and_down(sim):
    known = lids(sim)
    trace = sim.run("ibtracert", str(known["node00001 mlx5_0"]), str(known["node00014 mlx5_0"]))
    assert re.findall(r'-> .* "([a-z]+)', trace) == ["leaf", "spine", "core", "spine", "leaf", "node"]
    assert trace.rstrip().endswith('"node00014 mlx5_0"')


def test_sminfo_names_a_master_that_is_at_work(sim):
    answers = [sim.run("sminfo") for _ in range(2)]
    assert all("sm lid 1 sm guid 0x2c90300000011" in answer and "SMINFO_MASTER" in answer for answer in answers)
    first, second = (int(re.search(r"activity count (\d+)", answer)[1]) for answer in answers)
    assert second > first


def test_once_exits_when_the_subnet_is_up_and_keeps_the_lids_of_guid2lid(tmp_path):
    with Ibsim(generate(tmp_path / "topo", "ft2 2 2 2")) as sim:
        (sim.folder / "guid2lid").write_text("0x0002c90300000011 0x0123 0x0123\n\nnonsense\n")
        manager = sim.manager([WEFTD, "-o", *NO_OPTIONS_FILE])
        assert manager.process.wait(sim.patience) == 0 and manager.times_up() == 1
        assert "guid2lid:3" in manager.log()
        assert lids(sim)["node00000 mlx5_0"] == 0x123
        assert len((sim.folder / "guid2lid").read_text().split()) == 3 * 8


def duel(topology, *options):
    command = [SHARED / "tools/duel", topology, "--limit", "300", *options, "--", WEFTD, *NO_OPTIONS_FILE]
    with Ibsim(topology) as unused:
        environment = {name: value for name, value in unused.environment.items() if name != "LD_PRELOAD"}
        return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def assert_safe(figures):
    assert [figures[key] for key in ("inactive", "dead", "loop", "dead_sw", "loop_sw")] == [0] * 5


# The bandwidth of OpenSM's best engine, which does not vary from run to run.
BEST_OF_OPENSM = {"selene-compute": .465, "hdr-terminal-log": .549, "ndr-dgx": .604, "kalcher": .4149, "ufm-small": 0}


@pytest.mark.outside
@pytest.mark.parametrize("site", BEST_OF_OPENSM)
def test_a_real_site_comes_up_safely_with_full_bandwidth(site):
    figures = duel(SHARED / f"files/topologies/{site}.topo")["up"]
    assert_safe(figures)
    assert figures["ebb"] >= BEST_OF_OPENSM[site]


@pytest.mark.outside
@pytest.mark.parametrize("damage", ["", "--cut 0.05 --absent 0.05 --shuffle"], ids=["whole", "damaged"])
@pytest.mark.parametrize("shape", ["ft2 8 4 6", "ft3 8", "dfp 4 4 4", "torus 4 3 3 2", "random 32 6 2"])
def test_each_shape_is_safe_before_and_after_a_cut(shape, damage, tmp_path):
    with (tmp_path / "topo").open("w") as file:
        subprocess.run([SHARED / "tools/topogen", *shape.split(), *damage.split()], stdout=file, check=True)
    figures = duel(tmp_path / "topo", "--cut")
    assert_safe(figures["up"])
    assert_safe(figures["cut"])
