"""Stock opa-fm runs the simulated Omni-Path devices, and the stock tools find them as they expect."""
import re

import pytest
from omni_path import OmniPath, private

EVERYTHING_ON = {"Common/Sm/AdaptiveRouting/Enable": "1", "Common/Sm/CongestionControl/Enable": "1",
                 "Common/Sm/Lmc": "1"}


@pytest.fixture(scope="module", name="fabric")
def fabric_under_opa_fm():
    with OmniPath("ft2 4 2 4") as sim:
        manager = sim.opa_fm(EVERYTHING_ON)
        yield sim, manager


def lid_of(sim, description):
    return re.findall(r"0x[0-9a-f]+", sim.run("opasaquery", "-d", description, "-o", "lid"))[0]


def test_the_first_sweep_is_clean(fabric):
    sim, manager = fabric
    assert re.search(r"6 SWs, 16 HFIs.* 0 retries", manager.log())
    assert not re.findall(r".*(?:WARN|ERROR).*", manager.log())
    assert sim.breaches() == []
    assert re.search(r"Capability: .* SM", sim.run("opaportinfo"))
    summary = sim.run(*private("opafabricinfo"))
    assert "State: Master" in summary and "Number of Links: 24" in summary and "Degraded Links: 0" in summary


def test_a_host_sees_its_port_and_cable(fabric):
    sim, _ = fabric
    info = sim.run("opainfo", node=sim.hosts()[5])
    assert re.search(r"PortState: +Active", info) and "Act: 25Gb" in info and "QSFP Copper" in info
    assert "Link Quality: 5" in info
    info = sim.run("opaportinfo", node=sim.hosts()[5])
    assert "IsSMConfigurationStarted: True   NeighborNormal: True" in info and "00:10240" in info


@pytest.mark.parametrize("node, query, expected", [
    ("leaf002", "nodedesc", "leaf002"),
    ("leaf002", "nodeinfo", "Type: SW Ports: 6"),
    ("leaf002", "swinfo", "AdaptiveRouting: Enable: 1 Pause: 0"),
    ("leaf002", "pstateinfo -m 5", "Port 5: PortState: Active"),
    ("leaf002", "pkey -m 1", "0x8001  0x0000  0xffff"),
    ("leaf002", "scvlt -m 1", "VLT: 00 01 02 03 04 05 06 07 00"),
    ("leaf002", "scvlr -m 1", "VLR: 00 15"),
    ("leaf002", "scsc -m 1,2", "SC':00 01 02"),
    ("leaf002", "vlarb -m 1", "0  0 160"),
    ("leaf002", "bfrctrl -m 1", "VL 0 : D:      224"),
    ("leaf002", "swcongset", "Threshold: 8"),
    ("leaf002", "swportcong", "Valid: Yes, Control Type: Congestion Control, Threshold: 8"),
    ("leaf002", "swconglog", "LogType: Switch"),
    ("leaf002", "cableinfo -m 1", "SIMULATED-2M"),
    ("node00009 mlx5_0", "slsc", "SC: 00 15"),
    ("node00009 mlx5_0", "hficongcon", "127"),
    ("node00009 mlx5_0", "conginfo", "Control Table Capacity: 8"),
])
def test_the_agent_shows_what_it_was_told(fabric, node, query, expected):
    sim, _ = fabric
    assert expected in sim.run("opasmaquery", "-l", lid_of(sim, node), "-o", *query.split())


def test_counters_are_read_and_cleared(fabric):
    sim, _ = fabric
    agent = ["opapmaquery", "-l", lid_of(sim, "spine001"), "-o"]
    sim.fault("counter", "spine001:2", "receive-errors", "77")
    assert re.search(r"Rcv Errors +77", sim.run(*agent, "getportstatus", "-m", "2"))
    assert re.findall(r"Rcv Errors +(\d+)", sim.run(*agent, "geterrorcounters", "-n", "0x6")) == ["0", "77"]
    assert re.search(r"Summary +77", sim.run(*agent, "getdatacounters", "-n", "0x4"))
    sim.run(*agent, "clearportstatus", "-n", "0x4")
    assert re.search(r"Rcv Errors +0", sim.run(*agent, "getportstatus", "-m", "2"))


def test_the_tables_in_the_switches_are_sound(fabric):
    sim, _ = fabric
    report = sim.run("opareport", "-q", "-m", "-o", "validateroutes", "-o", "validatepgs", "-o", "validatecreditloops")
    assert "0 Incomplete Route(s)" in report and "Routes are deadlock free" in report


def test_a_trap_makes_it_sweep_again(fabric):
    sim, manager = fabric
    for verb, hosts in (("unplug", 15), ("plug", 16)):
        sweeps = manager.log().count(f"6 SWs, {hosts} HFIs")
        sim.fault(verb, sim.hosts()[7])
        manager.wait_for(f"6 SWs, {hosts} HFIs", sweeps + 1)
    assert re.search(r"PortState: +Active", sim.run("opainfo", node=sim.hosts()[7]))
    assert sim.breaches() == []
