"""The subnet administrator on Omni-Path, judged by the stock tools, by libopamgt and by opa-fm in its place."""
import os
import re
import signal
import subprocess

import pytest
from omni_path import OmniPath, private
from places import SHARED, WEFT, peer_environment
from subscribers import APPEARED, GONE, next_notice, subscribe, wait_for_subscriptions
from testbed import generate

SETTINGS = {"Common/Sm/AdaptiveRouting/Enable": "1", "Common/Sm/CongestionControl/Enable": "1"}
BY_LID = """node portinfo swinfo link scsc slsc scsl scvlt scvlnt scvlr vlarb pkey linfdb conginfo swcongset swportcong
    hficongset hficongcon bfrctrl cableinfo portgroup portgroupfdb dgmember dtree swcost inform path trace""".split()
PLAIN = """classportinfo systemguid nodeguid portguid lid desc sminfo mcmember vfinfo vfinfocsv vfinfocsv2 fabricinfo
    quarantine dglist""".split()
SELECTORS = """node -t sw; node -d leaf001; node -n {guid}; node -p {guid}; node -s {guid}; node -l 999; node --IB -l 3
    path -p {guid}; path -u {gid}; path -k 0x8001; path -L 0; path -S 0x1100d03c34845555; path -S 5; trace -p {guid}
    mcmember -m 0xff12401b80010000:0xffffffff; mcmember -k 0x8001; mcmember -L 1; mcmember -u {gid}; service -S 7
    vfinfo -k 0x7fff; vfinfo -i 0; vfinfo -d Admin; vfinfo -L 0; vfinfo -S 0x1100d03c34845555; vfinfo -S 5
    vfinfo -m 0xff12401b80010000:0xffffffff; dgmember -D AllFIs; dgmember -p {guid}; inform --IB"""
# What docs/administrator.md lists as different, and the port by which a manager happened to reach a switch.
DIFFERENT = [r"Capability2?: .*", r"ActCount: \w+", r"Elapsed Time.*", r"LimtRsp/Subnet:.*", r"SmaVersion: \d\b",
             r"PortGroupTop: .*", r"(?<=MLID: )\w+", r"(?<=25g PktLifeTime:).*",
             r"PortNum: \d+ (?=PartitionCap: 32)", r"LocalPort: +\d+"]


def ask(sim, words, node=""):
    process = sim.start(["opasaquery", "-o", *words], node, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    text = re.sub("|".join(DIFFERENT), "", process.communicate()[0])
    records = re.split(r"^(?:-{20,}|(?=LID: |Device Group|NodeLID|0x|node0|leaf|spine))", text, flags=re.M)
    return sorted(filter(None, map(str.strip, records)))


def comparable(sim, words):
    records = ask(sim, words)
    if words[0] == "dgmember":  # device groups hold end ports only
        return [record for record in records if "Description: node" in record
                or (" Port: 0 " in record and "AllMgmtAllowed" not in record)]
    if words[0] == "pkey":  # what a switch's other ports enforce is the manager's choice
        switches = [record.split()[1] for record in records if "PortNum:  0" in record]
        return [record for record in records if "PortNum:  0" in record or record.split()[1] not in switches]
    if words[0] == "portgroup":  # only hosts' LIDs are routed adaptively, so spines have no groups
        return [record for record in records if "LID: 0x00000002" in record]
    if words[0] == "portgroupfdb":
        return [re.sub(r"\n.*LID 0x0000000[2456] .*", "", record) for record in records]
    return records


def test_opasaquery_gives_what_it_gives_under_opa_fm():
    with OmniPath("ft2 2 2 2") as sim:
        opa_fm = sim.opa_fm(SETTINGS)
        guid = sim.hosts()[2]
        selectors = SELECTORS.format(guid=guid, gid=f"0xfe80000000000000:{guid}")
        questions = ([[kind] for kind in PLAIN + BY_LID] + [[kind, "-l", lid] for kind in BY_LID for lid in "23"]
                     + [words.split() for words in re.split("[;\n]", selectors)])
        expected = [comparable(sim, words) for words in questions]
        summary = re.sub("|".join(DIFFERENT), "", sim.run(*private("opafabricinfo")))
        assert sum(map(len, expected)) > 600
        opa_fm.process.kill()
        opa_fm.process.wait()

        sim.weftd("--opafm", sim.config(SETTINGS))
        answers = [comparable(sim, words) for words in questions]
        assert {" ".join(words): records for words, records, theirs in zip(questions, answers, expected)
                if records != theirs} == {}
        assert re.sub("|".join(DIFFERENT), "", sim.run(*private("opafabricinfo"))) == summary


def test_opareport_finds_nothing_wrong_through_the_administrator():
    with OmniPath("ft2 4 2 3", "--hosts") as sim:
        sim.weftd("--opafm", sim.config(SETTINGS))
        sim.wait(lambda: sim.status()["hosts"]["resolved"] == len(sim.hosts()), "every host to join")
        sim.wait(lambda: len(re.findall(r"PortMask 0x\w+e$", sim.run("opasaquery", "-o", "mcfdb"), re.M)) >= 4 * 3,
                 "three groups to reach all hosts of four leaves")

        def report(*kinds):
            return sim.run("opareport", "-q", *(word for kind in kinds for word in ("-o", kind)))

        assert re.search(r"\n[1-9]\d* Analyzed Routes\n0 Incomplete", report("validateroutes"))
        groups = report("validatepgs")
        assert re.search(r"Alternate Routes Tested: [1-9]", groups) and not re.search("ERROR|Unable", groups)
        assert "Routes are deadlock free" in report("validatecreditloops")
        assert "Routes are deadlock free" in report("validatevlcreditloops")
        assert re.search(r" 3 Multicast groups\n.* to HFI: [1-9]\d*\n MC Bad Paths 0", report("validatemcroutes"))
        route = sim.run("opareport", "-q", "-o", "route", "-S", "node:node00000 mlx5_0", "-D", "node:node00011 mlx5_0")
        assert "4 Links Traversed" in route


def test_a_thousand_subscribers_hear_past_the_dead():
    with OmniPath("ft2 2 2 4") as sim:
        sim.weftd()
        hosts = sim.hosts()
        dead = subscribe(sim, hosts[1], 100, GONE)
        wait_for_subscriptions(sim, 100)
        dead.send_signal(signal.SIGSTOP)
        alive = [subscribe(sim, host, 250, GONE) for host in hosts[2:6]]
        wait_for_subscriptions(sim, 1100)
        sim.fault("unplug", hosts[7])
        for subscriber in alive:
            assert {next_notice(subscriber)[:2] for _ in range(250)} == {(GONE, hosts[7])}


def test_a_subscriber_hears_of_a_node_leaving_and_coming_back():
    with OmniPath("ft2 2 2 2") as sim:
        sim.weftd()
        subscriber, node = subscribe(sim, sim.hosts()[1], 1, GONE, APPEARED), sim.hosts()[3]
        wait_for_subscriptions(sim, 2)
        for verb, trap in ("unplug", GONE), ("plug", APPEARED):
            sim.fault(verb, node)
            assert next_notice(subscriber)[:2] == (trap, node)
        assert subscriber.wait() == 0 and ask(sim, ["inform"]) == ["No Records Returned"]


def build_sample(name, folder):
    subprocess.run(["gcc", "-DIB_STACK_OPENIB", "-I/usr/include/opamgt", SHARED / f"samples/{name}.c", "-lopamgt",
                    "-o", folder / name], check=True)
    return folder / name


@pytest.mark.outside
def test_the_portinfo_sample_runs_unchanged(tmp_path):
    command = [WEFT, "sim", "run", generate(tmp_path / "topo", "ft2 2 2 2"), "--omni-path", "--",
               build_sample("portinfo", tmp_path)]
    assert re.fullmatch(r"PortNum: +1 PortLID: 0x00000001\n", subprocess.check_output(command, text=True, timeout=100))


@pytest.mark.outside
@pytest.mark.parametrize("before, verb, words", [
    ("", "unplug", "Node Disappears"),
    ("weft sim unplug node00003; while opasaquery -o desc | grep -q node00003; do sleep 0.01; done",
     "plug", "New Node"),
], ids=["unplug", "plug"])
def test_the_notice_sample_runs_unchanged(tmp_path, before, verb, words):
    script = f"""{before}
        {build_sample("notice", tmp_path)} 2>&1 &
        until [ "$(opasaquery -o inform | grep -c SubLID)" = 2 ]; do sleep 0.01; done
        weft sim {verb} node00003; wait $!"""
    command = [WEFT, "sim", "run", generate(tmp_path / "topo", "ft2 2 2 2"), "--omni-path", "--", "sh", "-ec", script]
    output = subprocess.check_output(command, text=True, timeout=100, env=os.environ | peer_environment())
    assert f"{words}: fe80::2:c903:0:60\n" in output
