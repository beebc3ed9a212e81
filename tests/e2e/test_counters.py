"""weftd's counters, held against the simulator's truth, stock perfquery, and Omni-Path's tools and manager."""
import contextlib
import json
import re
import subprocess
import time

import pytest
from ibsim import Ibsim, generate
from omni_path import OmniPath
from places import WEFT, WEFTD
from simulator import Simulator

SHAPE = "ft2 2 1 2"
# In weft top, and in perfquery.
NAMES = {"symbol_errors": "SymbolErrorCounter", "receive_errors": "PortRcvErrors",
         "link_recoveries": "LinkErrorRecoveryCounter", "relay_errors": "PortRcvSwitchRelayErrors",
         "transmit_discards": "PortXmitDiscards", "buffer_overruns": "ExcessiveBufferOverrunErrors",
         "link_integrity_errors": "LocalLinkIntegrityErrors", "vl15_dropped": "VL15Dropped",
         "remote_physical_errors": "PortRcvRemotePhysicalErrors", "transmit_wait": "PortXmitWait",
         "transmit_constraint_errors": "PortXmitConstraintErrors", "transmit_packets": "PortXmitPkts",
         "receive_constraint_errors": "PortRcvConstraintErrors", "receive_packets": "PortRcvPkts"}


def top(sim, *words):
    return json.loads(sim.run(WEFT, "top", "--json", *words))


def perfquery(sim, report, *options):
    text = sim.run("perfquery", *options, str(report["a"]["lid"]), str(report["a"]["port"]))
    return {name: int(value) for name, value in re.findall(r"^(\w+):\.+(\d+)$", text, re.M)}


def test_totals_agree_with_perfquery_and_outlast_its_reset_and_a_kill():
    with Simulator(SHAPE) as sim:
        manager = sim.weftd()
        for place, name in enumerate(NAMES):
            sim.fault("counter", "leaf001:1", name.replace("_", "-"), str(1000 + place))
        sim.fault("counter", "leaf001:1", "transmit-data", str(1 << 40))
        report = top(sim, "leaf001:1")
        shown = perfquery(sim, report, "-x")
        assert [report["totals"][name] for name in NAMES] == [shown[name] for name in NAMES.values()]
        assert [report["totals"][name] for name in NAMES] == [1000 + place for place in range(len(NAMES))]
        assert report["totals"]["transmit_bytes"] == 4 * shown["PortXmitData"] == 4 << 40

        perfquery(sim, report, "-x", "-R")
        assert perfquery(sim, report, "-x")["PortXmitData"] == 0
        top(sim, "leaf001:1")
        top(sim, "leaf001:1")  # by now the sweep that saw the reset is on disk, or the one before it
        manager.process.kill()
        manager.process.wait()
        sim.fault("counter", "leaf001:1", "transmit-data", "5")
        sim.weftd()
        assert top(sim, "leaf001:1")["totals"]["transmit_bytes"] == (4 << 40) + 20


def test_top_names_the_busy_and_the_sick():
    with Simulator(SHAPE) as sim:
        manager = sim.weftd()
        sim.fault("flow", "node00000", "node00003", "60%")
        sim.fault("symbol-errors", "leaf000:2", "100/s")
        report = top(sim)
        assert {port["a"]["name"] for port in report["busiest"]} == {
            "node00000 mlx5_0:1", "leaf000:3", "spine000:2", "leaf001:2"}
        assert all(port["load"] == pytest.approx(0.6, rel=0.5) for port in report["busiest"])
        assert [port["a"]["name"] for port in report["sickest"]] == ["leaf000:2"]
        finding, = report["findings"]
        assert "leaf000" in finding["text"] and "node00001" in finding["text"] and finding["text"] in manager.log()
        assert "symbol errors" in sim.run(WEFT, "top")


@pytest.mark.parametrize("words, figure", [([], "Busiest"), (["leaf000:2"], "symbol_errors")])
def test_top_on_a_terminal_shows_no_rate_until_it_has_one(words, figure):
    with Simulator(SHAPE) as sim:
        sim.weftd()
        first, *_, last = sim.watch([WEFT, "top", *words], until=figure).split("\033[J")[1:]
        assert "first time" in first and figure not in first and " s ago" in last
        assert "first time" not in sim.watch([WEFT, "top", *words], until=figure)


def test_top_says_when_collection_is_off():
    with Simulator(SHAPE) as sim:
        sim.weftd("-F", sim.write("perfmgr FALSE\n"))
        process = sim.start([WEFT, "top"], stderr=subprocess.PIPE)
        assert "perfmgr FALSE" in process.communicate(timeout=sim.patience)[1] and process.returncode == 2


def test_stock_ibsim_is_read_as_perfquery_reads_it(tmp_path):
    with Ibsim(generate(tmp_path / "topo", SHAPE)) as sim:
        sim.manager([WEFTD]).wait_up()
        trunk = sim.trunks()[0]
        guid, number = re.findall(r'"S-(\w+)"\[(\d+)\]', trunk)[0]
        before = top(sim, f"0x{guid}:{number}")
        assert before["sweep"]["ports_silent"] == 0 and before["totals"]["symbol_errors"] == 0
        sim.console(f"PerformanceSet {trunk} PortCounters.SymbolErrorCounter=321")
        sim.wait(lambda: perfquery(sim, before)["SymbolErrorCounter"] == 321, "ibsim to take the value")
        assert top(sim, f"0x{guid}:{number}")["totals"]["symbol_errors"] == 321


def paquery(sim, words):
    process = sim.start(["opapaquery", "-o", *words.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return "".join(process.communicate(timeout=sim.patience))


def figure(text, label):
    return int(re.findall(rf"{label} +(\d+)", text)[0])


def add_faults(sim):
    for port, name, amount in [("node00000", "receive-errors", 700), ("node00000", "transmit-packets", 5 << 32),
                               ("node00000", "transmit-data", 2468), ("node00000", "relay-errors", 9),
                               ("leaf001:3", "link-recoveries", 11), ("leaf001:3", "symbol-errors", 150)]:
        sim.fault("counter", port, name, str(amount))


def test_omni_path_tools_show_the_truth():
    with OmniPath("ft2 6 3 6") as sim:
        sim.weftd()
        add_faults(sim)
        counters = paquery(sim, "portCounters -l 1 -P 1")
        assert [figure(counters, label) for label in ("Rcv Errors", "Xmit Pkts", "Rcv Sw Relay Err")] == [
            700, 5 << 32, 9]
        assert "(1234 Flits)" in counters
        # Several segments, each with its part of the header.
        listed = paquery(sim, "groupConfig -g All")
        ports = re.findall(r"LID:0x(\w+) Port:(\d+) +GUID:0x0002c90\w+ +NodeDesc: \w+", listed)
        assert len(set(ports)) == 36 + 6 * 10 + 3 * 7

        limits = sim.write("RcvErrors 100\nUncorrectableErrors 100\nLinkErrorRecovery 100\n")
        errors = sim.run("opareport", "-o", "errors", "-c", limits)
        assert "RcvErrors: 700 Exceeds" in errors and "UncorrectableErrors: 150 Exceeds" in errors
        assert "54 of 54 Links Checked, 2 Errors found" in errors
        sim.run("opareport", "-o", "none", "--clearall")
        assert "0 Errors found" in sim.run("opareport", "-o", "errors", "-c", limits)

        number = re.findall(r"ImageNumber: (\w+)", paquery(sim, "freezeImage -n 0"))[0]
        assert "completed: OK" in paquery(sim, f"renewImage -n {number}")
        number = re.findall(r"ImageNumber: (\w+)", paquery(sim, f"moveFreeze -n {number} -m 0"))[-1]
        assert "completed: OK" in paquery(sim, f"releaseImage -n {number}")
        assert "Image Not Found" in paquery(sim, f"releaseImage -n {number}")


def test_opatop_shows_the_traffic():
    with OmniPath(SHAPE) as sim:
        sim.weftd()
        sim.fault("flow", "node00000", "node00003", "50%")
        top(sim)
        screen = sim.folder / "screen"
        with screen.open("w") as file:
            process = sim.start(["script", "-qfc", "opatop", "/dev/null"], stdin=subprocess.PIPE, stdout=file)
        sim.wait(lambda: "Master-SM" in screen.read_text() and "SWs" in screen.read_text(), "opatop's summary")
        process.communicate("q\n", timeout=sim.patience)
        text = screen.read_text()
        assert re.search(r"SW: +3 Ports: +SW: +11 +HFI: +4 +Link: +6", text), text
        assert int(re.findall(r"All +Int +\d+ +\d+ +(\d+)", text)[0]) == pytest.approx(6250, rel=0.5)


COMPARED = [
    "classPortInfo", "groupList", "vfList", "imageInfo", "groupInfo -g All", "groupInfo -g HFIs", "groupInfo -g SWs",
    "groupInfo -g Absent", "groupConfig -g AllFIs", "groupInfo -g AllFIs",
    "groupConfig -g All", "groupConfig -g HFIs", "groupNodeInfo -g SWs",
    "groupNodeInfo -g All -l 1", "groupLinkInfo -g All", "groupLinkInfo -g HFIs", "groupLinkInfo -g All -l 2 -P 255",
    "portCounters -l 1 -P 1", "portCounters -l 1 -P 1 -d 1", "portCounters -l 2 -P 0", "portCounters -l 99 -P 1",
    "focusPorts -g All -f utilhigh -S 0 -r 20", "focusPorts -g HFIs -f integrity -S 1 -r 2",
    "focusPorts -g All -f norespport -S 0 -r 20",
    "focusPorts -g All -S 0 -r 20 -Z AND -Q integrity:ge:0 -Q bubbles:lt:10", "vfInfo -V Default", "vfConfig -V Admin",
    "vfPortCounters -V Default -l 1 -P 1", "vfPortCounters -V Admin -l 1 -P 1",
    "vfFocusPorts -V Default -f vfutilhigh -S 0 -r 20", "clrPortCounters -l 1 -P 1 -s 0xffffffff",
    "clrVfPortCounters -l 1 -P 1 -s 0xC0000000 -V Default", "portCounters -l 1 -P 1 -U"]

ADMIN = "Common/VirtualFabrics/VirtualFabric[Name='Admin']"
# Two lanes, a group of the site's own, and other weights.
UNUSUAL = {f"{ADMIN}/QOS": "1", f"{ADMIN}/Bandwidth": "10%",
           "Common/PmPortGroups/PmPortGroup[Name='AllFIs']/Enable": "1",
           "Common/Pm/Thresholds/Integrity": "7", "Common/Pm/Thresholds/Routing": "0",
           "Common/Pm/IntegrityWeights/LinkWidthDowngrade": "3", "Common/Pm/IntegrityWeights/RcvErrors": "9",
           "Common/Pm/CongestionWeights/XmitWaitPct": "11"}


def answers(sim):
    sim.wait(lambda: time.sleep(0.1) or "completed: OK" in paquery(sim, "imageInfo -n 0 -O -1"), "two images")
    said = {words: paquery(sim, words) for words in COMPARED}
    assert not [words for words, text in said.items() if "Usage" in text]
    said["scoring"] = re.findall(r"(?s)Thresholds:.*?(?=PM Memory)", paquery(sim, "pmConfig"))[0]
    return {words: re.sub(r".*Image(Number|Time|SweepStart| Interval).*\n", "", text) for words, text in said.items()}


def test_the_administrator_answers_as_opa_fm_does():
    """Both settings at once, since opa-fm idles for seconds before its first sweep."""
    usual = {"Common/Pm/Start": "1", "Common/Pm/SweepInterval": "1"}
    with contextlib.ExitStack() as fabrics:
        pairs = []
        for settings in usual, usual | UNUSUAL:
            stock, ours = (fabrics.enter_context(OmniPath(SHAPE)) for _ in range(2))
            add_faults(stock)
            add_faults(ours)
            stock.opa_fm(settings, wait=False)
            ours.weftd("--opafm", ours.config(settings))
            pairs.append((stock, ours))
        for stock, ours in pairs:
            assert answers(ours) == answers(stock)
