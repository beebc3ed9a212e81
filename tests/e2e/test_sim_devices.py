"""The simulated devices, judged by stock OpenSM, infiniband-diags and tshark."""
import re
import subprocess

import pytest

from simulator import Simulator
from testbed import generate

SHAPE = "ft2 4 2 2"
HOSTS = 8


def fields(output):
    return dict(re.findall(r"^(\w+):\.+(.*)$", output, re.M))


def lid_of(sim, description, *options):
    return re.search(rf"^\w+ +(\d+) .*\( '{description}", sim.run("ibnetdiscover", "-p", *options), re.M)[1]


def all_active(sim):
    ports = sim.status()["ports"]
    return ports["active"] and not ports["init"] and not ports["armed"]


def test_opensm_with_keys_lanes_partitions_and_congestion_control():
    with Simulator(SHAPE, "--hosts") as sim:
        partitions = sim.write("Default=0x7fff,ipoib: ALL, SELF=full;\nblue=0x5: ALL=full;\n")
        sim.opensm("-F", sim.write(
            f"partition_config_file {partitions}\nqos TRUE\nqos_sl2vl 3,2,1,0,0,0,0,0,0,0,0,0,0,0,0,15\n"
            "qos_vlarb_low 0:11,1:22\nlmc 1\nm_key 0x1234\nm_key_protection_level 2\n"
            "congestion_control TRUE\ncc_sw_cong_setting_control_map 0x1f\ncc_sw_cong_setting_threshold 0x7\n"
            "cc_ca_cong_setting_control_map 0xffff\ncc_ca_cong_setting_ccti_timer 0 150\ncc_cct 0:0,0:1,1:5\n"))
        sim.wait(lambda: sim.status()["hosts"]["resolved"] == HOSTS, "the hosts to join and find paths")
        key = ("-y", "0x1234")
        host, leaf = lid_of(sim, "node00003", *key), lid_of(sim, "leaf001", *key)
        sim.run("smpquery", "-t", "20", "nodeinfo", host, exits=255)
        port = fields(sim.run("smpquery", *key, "portinfo", host))
        assert (port["LMC"], port["ProtectBits"]) == ("1", "2") and int(port["MkeyViolations"]) > 0
        assert "0x7fff 0x8005" in sim.run("smpquery", *key, "pkeys", host)
        assert "0x7fff 0x8005" in sim.run("smpquery", *key, "pkeys", leaf, "2")
        assert fields(sim.run("smpquery", *key, "portinfo", leaf, "2"))["PartEnforceInb"] == "1"
        assert "in  1, out  3: | 3| 2| 1| 0|" in sim.run("smpquery", *key, "sl2vl", leaf, "3")
        assert "WEIGHT: |0xB |0x16|" in sim.run("smpquery", *key, "vlarb", host)
        assert fields(sim.run("ibccquery", *key, "SS", leaf))["Threshold"] == "0x07"
        assert "150" in re.findall(r"CCTI_Timer:\.+(\d+)", sim.run("ibccquery", *key, "CS", host))
        assert fields(sim.run("ibccquery", *key, "CT", host))["CCTI_Limit"] == "2"
        assert "0xc000" in sim.run("ibroute", *key, "-M", leaf)
        assert sim.breaches() == []


def test_stock_tools_read_every_speed(tmp_path):
    modes = {f"{number:05}": mode for number, mode in enumerate(
        ["1xSDR", "4xDDR", "12xQDR", "4xFDR10", "8xFDR", "4xEDR", "2xHDR", "4xNDR"])}
    topology = generate(tmp_path / "mixed.topo", SHAPE)
    topology.write_text(re.sub(r'("node(\d+) mlx5_0"(?: lid 0 |\n.*))4xEDR', lambda match: match[1] + modes[match[2]],
                               topology.read_text()))
    with Simulator(topology) as sim:
        sim.opensm()
        assert dict(re.findall(r'"node(\d+) mlx5_0" lid \d+ (\w+)', sim.run("ibnetdiscover"))) == modes
        leaf = lid_of(sim, "leaf002")
        assert "25.78125 Gbps" in sim.run("saquery", "PIR", f"{leaf}/2")
        assert sim.breaches() == []


def test_counters_as_perfquery_and_ibqueryerrors_see_them():
    with Simulator(SHAPE) as sim:
        sim.opensm()
        leaf = lid_of(sim, "leaf000")
        assert "0 ports have errors" in sim.run("ibqueryerrors")
        # libibmad reads PortCounters' QP1Dropped from the place of VL15Dropped, so it cannot judge that one.
        names = {"symbol-errors": "SymbolErrorCounter", "link-recoveries": "LinkErrorRecoveryCounter",
                 "link-downed": "LinkDownedCounter", "receive-errors": "PortRcvErrors",
                 "remote-physical-errors": "PortRcvRemotePhysicalErrors", "relay-errors": "PortRcvSwitchRelayErrors",
                 "transmit-discards": "PortXmitDiscards", "transmit-constraint-errors": "PortXmitConstraintErrors",
                 "receive-constraint-errors": "PortRcvConstraintErrors",
                 "link-integrity-errors": "LocalLinkIntegrityErrors", "buffer-overruns": "ExcessiveBufferOverrunErrors",
                 "vl15-dropped": "VL15Dropped", "transmit-wait": "PortXmitWait",
                 "transmit-data": "PortXmitData", "receive-data": "PortRcvData", "transmit-packets": "PortXmitPkts",
                 "receive-packets": "PortRcvPkts"}
        for value, name in enumerate(names, 1):
            sim.fault("counter", "leaf000:3", name, f"={value}")
        for width in ((), ("-x",)):
            read = fields(sim.run("perfquery", *width, "-r", leaf, "3"))
            assert [int(read[name]) for name in names.values()] == list(range(1, len(names) + 1))
            read = fields(sim.run("perfquery", *width, leaf, "3"))
            assert {read[name] for name in names.values()} == {"0"}
        sim.fault("symbol-errors", "leaf000:4", "=70000")
        assert fields(sim.run("perfquery", "-a", leaf))["SymbolErrorCounter"] == "65535"
        assert "port 4: [SymbolErrorCounter == 70000" in sim.run("ibqueryerrors", "-k", exits=1)
        assert "0 ports have errors" in sim.run("ibqueryerrors")
        sim.fault("traffic")
        assert int(fields(sim.run("perfquery", "-x"))["PortXmitData"]) > 0


def test_ibportstate_disables_and_slows_a_link():
    with Simulator(SHAPE) as sim:
        manager = sim.opensm()
        leaf = lid_of(sim, "leaf001")
        sim.run("ibportstate", leaf, "4", "disable")
        manager.wait_up(2)
        assert fields(sim.run("smpquery", "portinfo", leaf, "4"))["PhysLinkState"] == "Disabled"
        sim.run("ibportstate", leaf, "4", "espeed", "1")
        sim.run("ibportstate", leaf, "4", "enable")
        sim.wait(lambda: all_active(sim), "the link to come back")
        assert fields(sim.run("smpquery", "-x", "portinfo", leaf, "4"))["LinkSpeedExtActive"] == "14.0625 Gbps"


@pytest.mark.parametrize("fault, judge, expected", [
    ("reboot spine001 10ms", "saquery", "spine001"), ("degrade leaf002:1", "ibnetdiscover", "1xEDR"),
    ("describe node00007 renamed", "saquery", "renamed")])
def test_traps_alone_tell_opensm_of_a_fault(fault, judge, expected):
    with Simulator(SHAPE) as sim:
        sim.opensm("--sweep", "0")
        sim.fault(*fault.split())

        def seen():
            return sim.status()["ports"]["active"] == 32 and expected in sim.run(judge)
        sim.wait(seen, expected)
        assert sim.breaches() == []


def test_tshark_decodes_a_capture(tmp_path):
    capture = tmp_path / "fabric.pcap"
    with Simulator(SHAPE, "--hosts", f"--capture={capture}") as sim:
        sim.opensm()
        sim.wait(lambda: sim.status()["hosts"]["resolved"] == HOSTS, "the hosts to join")
        sent = sim.status()["packets"]["sent"]
    rows = subprocess.run(["tshark", "-n", "-r", capture, "-T", "fields", "-e", "_ws.col.Info", "-e", "_ws.malformed",
                           "-e", "infiniband.nodedescription.nodestring"],
                          capture_output=True, text=True, check=True).stdout
    assert len(rows.splitlines()) >= sent and "Malformed" not in rows
    for words in ("SubnSet(LinearForwardingTable)", "SubnAdmGetResp(MCMemberRecord)", "SubnAdmGet(PathRecord)",
                  "node00007 mlx5_0"):
        assert words in rows
