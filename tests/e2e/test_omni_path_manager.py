"""What weftd leaves in Omni-Path devices, read by the stock tools and compared with what opa-fm leaves."""
import re
import xml.etree.ElementTree as ET
from collections import Counter

import pytest
from omni_path import OmniPath

SHAPE = "ft2 4 2 4"
FABRIC = "Common/VirtualFabrics/VirtualFabric[Name='{}']/{}"
RICH = {"Common/Sm/AdaptiveRouting/Enable": "1", "Common/Sm/CongestionControl/Enable": "1",
        FABRIC.format("Networking", "Enable"): "1", FABRIC.format("PSM_Compute_Control", "Enable"): "1",
        FABRIC.format("PSM_Compute_Control", "PKey"): "0x0005", FABRIC.format("Networking", "MaxMTU"): "4096",
        FABRIC.format("Networking", "BaseSL"): "1", FABRIC.format("PSM_Compute_Control", "BaseSL"): "2"}
# Where the two managers may differ, and why.
CHOICES = {
    "LinearFDB", "MulticastFDB", "MulticastFDBSize", "MulticastFDBTop",  # routes, and trees for groups without members
    "PortGroupFDB", "PortGroupElements", "PortGroupTop",  # the numbering of port groups
    "PortMode",  # opa-fm lets switch ports go Active by themselves
    "SubnetTimeout_Int",  # fixed in opa-fm, PacketLifetime in weftd
    "VLArbitrationLow",  # the order of the entries: see the test of shares
}


def snapshot(sim, *options):
    return ET.fromstring(sim.run("opareport", "-q", "-o", "snapshot", "-r", "-V", *options))


def settings(root):
    """Every value of a snapshot, by its node, its port and its place."""
    found = {}

    def walk(element, place):
        seen = Counter()
        for child in element:
            seen[child.tag] += 1
            walk(child, (*place, child.tag, child.findtext("PortNum") or seen[child.tag]))
        if not len(element):
            found[place] = element.text
    for node in root.findall("Nodes/Node"):
        walk(node, (node.findtext("NodeDesc"),))
    return found


def differences(ours, theirs, allowed=()):
    ours, theirs = settings(ours), settings(theirs)
    assert len(ours) > 10000
    return {place: (ours.get(place), theirs.get(place)) for place in ours.keys() | theirs.keys()
            if ours.get(place) != theirs.get(place) and not set(place) & set(allowed)}


def congestion(sim):
    return [sim.run("opasmaquery", "-l", lid, "-o", query)
            for lid, query in (("2", "swcongset"), ("1", "hficongset"), ("1", "hficongcon"))]


@pytest.fixture(scope="module", name="under_opa_fm")
def rich_fabric_under_opa_fm():
    with OmniPath(SHAPE) as sim:
        manager = sim.opa_fm(RICH)
        yield sim, manager, snapshot(sim, "-m"), congestion(sim)


@pytest.fixture(scope="module", name="under_weftd")
def rich_fabric_under_weftd():
    with OmniPath(SHAPE) as sim:
        sim.weftd("-F", sim.config(RICH))
        yield sim


def test_the_devices_hold_what_they_would_under_opa_fm(under_weftd, under_opa_fm):
    found = differences(snapshot(under_weftd, "-m"), under_opa_fm[2], CHOICES)
    for place, values in list(found.items()):
        # A switch port's full key covers the limited one, and a port 0 has no lanes to lose.
        if values == ("0x7fff", "0x0000") or ("LinkWidthDowngradeEnabled_Int" in place and place[2] == "0"):
            del found[place]
    assert found == {}
    assert congestion(under_weftd) == under_opa_fm[3]


def test_lanes_share_a_cable_as_the_virtual_fabrics_say(under_weftd):
    low = under_weftd.run("opasmaquery", "-l", "2", "-m", "5", "-o", "vlarb").split("High Priority")[0]
    weights = Counter()
    for lane, weight in re.findall(r"^ +\d+ +(\d+) +(\d+)$", low, re.M):
        weights[lane] += int(weight)
    assert weights["0"] / weights.total() == pytest.approx(0.10, abs=1 / 32) and set(+weights) == {"0", "1"}


def test_the_administrator_tells_what_the_devices_hold(under_weftd):
    assert differences(snapshot(under_weftd), snapshot(under_weftd, "-m")) == {}


def assert_valid(sim):
    report = sim.run("opareport", "-q", "-m", "-o", "validateroutes", "-o", "validatevlcreditloops")
    assert "\n0 Incomplete Route(s)" in report and "Routes are deadlock free" in report


def test_routes_and_port_groups_are_valid(under_weftd):
    assert_valid(under_weftd)
    report = under_weftd.run("opareport", "-q", "-m", "-o", "validatepgs")
    assert report.endswith("Alternate Routes Tested: 288\n") and "ERROR" not in report.upper()


def test_weftd_takes_over_from_opa_fm_without_touching_a_link(under_opa_fm):
    sim, manager, before, _ = under_opa_fm
    manager.process.kill()
    manager.process.wait()
    sim.weftd("-F", sim.config(RICH))
    changed = {place[3] for place in differences(snapshot(sim, "-m"), before, CHOICES)}
    assert changed <= {"PKeyTable", "LinkWidthDowngradeEnabled_Int"}
    assert re.search(r"Link Downed +0", sim.run("opapmaquery", "-l", "2", "-m", "5", "-o", "getportstatus"))
    assert_valid(sim)


def test_hosts_that_join_get_a_tree():
    with OmniPath(SHAPE, "--hosts") as sim:
        sim.weftd()
        sim.wait(lambda: sim.status()["hosts"]["resolved"] == 16, "the hosts' joins and paths")

        def report():
            return sim.run("opareport", "-q", "-m", "-o", "validatemcroutes")
        sim.wait(lambda: "to HFI: 180\n MC Bad Paths 0" in report(), "three trees that reach every host")


def test_a_torus_is_safe_whatever_level_the_hosts_use():
    with OmniPath("torus 5 5 1 1") as sim:
        sim.weftd()
        assert_valid(sim)


def test_switches_recode_scs_for_routes_that_change_lane():
    with OmniPath("torus 5 5 1 1") as sim:
        guids = sim.switches()
        torus = sim.write(f"torus 5 5 1\nxp_link {guids[0]} {guids[5]}\nyp_link {guids[0]} {guids[1]}\n")
        options = ["-R", "torus-2QoS,no_fallback", "--torus_config", torus]
        first = sim.weftd(*options)
        held = snapshot(sim, "-m")
        first.stop()
        assert len({tuple(sc.text for sc in turn) for turn in held.iter("OutputPort")}) > 2
        sim.weftd(*options)
        assert differences(snapshot(sim), held) == {}
