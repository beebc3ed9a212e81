"""The subnet administrator on InfiniBand, judged by osmtest and by what OpenSM answers in its place."""
import re
import subprocess
import sys

import pytest
from places import ROOT
from simulator import Simulator

SHAPE = "ft2 3 2 3 --slow 0.3 --seed 2"
HOST_PORTS = 0b1110
PARTITIONS = """Default=0x7fff, ipoib : ALL=full ;
Storage=0x10, ipoib, sl=2, mtu=5 : {0}=full, {1}=limited, {2}=limited ;
"""
UNSTEADY = "ActCount|LocalPort|ClientReregister|PortStateChange|MulticastFDBTop"
CLIENT = [sys.executable, ROOT / "tests/support/sa_programs.py"]
KEY = ["--smkey", "1"]
BROADCAST = "ff12:401b:ffff::ffff:ffff"


def modes(guid: str, lid: int, switch: int, name: str) -> list[list[str]]:
    gid = "fe80::" + ":".join(re.findall("....", guid[2:]))
    pair = f"PR --slid 1 --dlid {lid}"
    plain = f"""
        CPI; NR; NR {lid}; NR {switch}; NR 999; -N; -D; -O {lid}; -U {guid}; -s; -c; -S; -I; SR; IIR
        PIR; PIR {lid}; PIR {switch}/2; PIR {switch}/2/128; SWIR; SWIR {switch}; SWIR {lid}; SMIR; SMIR {lid}
        -x; LR {switch}; LR {switch}/1; LR {lid} {switch}; LFTR; LFTR {switch}/0; LFTR {switch}/9; MFTR
        SL2VL; SL2VL {switch}/1/2; SL2VL {lid}; VLAR; VLAR {switch}/1/3; PKTR; GIR; GIR {lid}/0
        -p; PR --slid {lid}; PR --dlid {switch}; --src-to-dst {lid}:{switch}; --sgid-to-dgid {gid}-{gid}
        PR --sgid {gid}; PR --dgid {gid} -n 1; PR --dgid {BROADCAST}; PR --dgid fe80::99; PR --sgid {gid} --pkey 0x8010
        {pair} -M 0x83; {pair} -M 0x44; {pair} -M 0x05; {pair} -R 0x43; {pair} -R 0x83; {pair} -R 0x03
        {pair} --pkt_lifetime 0x4a; {pair} --sl 3; {pair} -r 1; {pair} --pkey 0x77
        -g; -m; MCMR; MCMR --mlid 0xc000; MCMR --mgid {BROADCAST}; MCMR --pkey 0xffff; MCMR -M 0x03; MCMR -R 0x03"""
    trusted = f"PKTR; PKTR {lid}; PKTR {switch}/0/0; -m; -m 0xc000; MCMR; MCMR --gid {gid}; MCMR -J 1"
    return ([words.split() for words in re.split("[;\n]", plain) if words.strip()]
            + [[*KEY, *words.split()] for words in trusted.split(";")] + [[flag, name] for flag in ("-L", "-l", "-G")])


def ask(sim: Simulator, node: str, words: list[str]) -> list[str]:
    """The records in any order, without what depends on when a manager asked or how often."""
    process = sim.start(["saquery", *words], node, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    text = re.sub(rf"({UNSTEADY})[:.]+\w+", r"\1", process.communicate()[0])
    text = re.sub(r"(?i)(mlid\.+)0xc00[2-9]", r"\1", text)  # by the order in which hosts asked
    text = text.replace("Armed", "Active")  # OpenSM can keep a reply that a later one has overtaken
    records = sorted(record.strip() for record in re.split(r"\n(?=\S)", text))
    if words[0] == "MFTR":  # trees are each manager's own, so only the ports towards hosts are compared
        leaves = re.findall(r'"leaf\d+" \w+ port 0 lid (\d+)', sim.run("ibswitches"))
        ports = [(re.findall(r"LID\.+(\d+)", record), re.findall(r"0xc000\t(0x\w+)", record)) for record in records]
        return [f"{lid} {int(mask[0], 16) & HOST_PORTS}" for lid, mask in ports if mask and lid[0] in leaves]
    if words[-2:] == ["-m", "0xc000"]:
        return sorted(text.splitlines())
    if words[-1] == "PKTR":  # ports between switches enforce nothing, and only OpenSM reads their tables
        return [record for record in records if not re.search(r"Port\.+[1-9]", record) or "0x8010" in record]
    return records


def lid_of(sim: Simulator, node: str) -> int:
    return int(re.findall(r"Base lid: (\d+)", sim.run("ibstat", node=node))[0])


def wait_for_joins(sim: Simulator) -> None:
    sim.wait(lambda: sim.status()["hosts"]["resolved"] == len(sim.hosts()), "every host to join")


@pytest.mark.parametrize("lmc", [0, 1])
def test_every_saquery_mode_gives_what_it_gives_under_opensm(lmc):
    with Simulator(SHAPE, "--hosts") as sim:
        ports = [sim.run("ibstat", "-p", node=node).strip() for node in sim.hosts()[1:4]]
        options = ["-l", str(lmc), "-P", sim.write(PARTITIONS.format(*ports)), *["-Q"] * lmc]
        asker, other = sim.hosts()[1:3]
        opensm = sim.opensm(*options)
        wait_for_joins(sim)
        switch = int(re.findall(r'"leaf000" \w+ port 0 lid (\d+)', sim.run("ibswitches"))[0])
        name = re.findall(r"Description:\.*(.*)", sim.run("smpquery", "nd", str(lid_of(sim, other))))[0]
        questions = modes(ports[1], lid_of(sim, other), switch, name)
        expected = [ask(sim, asker, words) for words in questions]
        assert sum(len(records) for records in expected) > 500
        tables = sim.write(sim.run("dump_fts"))
        opensm.stop()

        joins = sim.status()["hosts"]["requests"]
        sim.weftd(*options, "-R", "file", "-U", tables)
        sim.wait(lambda: sim.status()["hosts"]["requests"] > joins, "hosts to register again")
        wait_for_joins(sim)
        answers = [ask(sim, asker, words) for words in questions]
        assert {" ".join(words): records for words, records, theirs in zip(questions, answers, expected)
                if records != theirs} == {}


def test_osmtest_passes_from_another_host():
    """Ten of its seconds are a wait for a lease to end."""
    with Simulator("ft2 3 2 2", "--hosts") as sim:
        sim.weftd()
        wait_for_joins(sim)
        for flow, name in ("c", "Create Inventory"), ("a", "All Validations"):
            assert f'TEST "{name}" PASS' in sim.run("osmtest", "-f", flow, node=sim.hosts()[3])


def test_the_sa_dump_passes_between_the_two_managers():
    with Simulator("ft2 3 2 2", "--hosts") as sim:
        dump = sim.folder / "opensm-sa.dump"
        options = sim.write(f"sa_db_dump TRUE\nsa_db_file {dump}\nno_clients_rereg TRUE\nsweep_interval 1\n")
        opensm = sim.opensm("-F", options)
        wait_for_joins(sim)
        members = ask(sim, "", [*KEY, "MCMR"])
        assert len(members) == 3 * len(sim.hosts())
        sim.wait(lambda: dump.exists() and dump.read_text().count("mcm_port") == len(members), "OpenSM's dump")
        opensm.stop()
        requests = sim.status()["hosts"]["requests"]
        for start in sim.weftd, sim.opensm:
            theirs = dump.read_text()
            manager = start("-F", options)
            assert ask(sim, "", [*KEY, "MCMR"]) == members
            manager.stop()
            assert start == sim.opensm or dump.read_text() != theirs
        assert sim.status()["hosts"]["requests"] == requests


def test_a_refused_join_names_the_line_behind_it():
    with Simulator("ft2 2 1 2", "--hosts") as sim:
        partitions = sim.write("# 200 Gb/s\nDefault=0x7fff, ipoib, rate=17 : ALL=full ;\n")
        sim.weftd("-P", partitions).wait_for(f"rate is 100 Gb/s, and the group's is 200 Gb/s, set by {partitions}:2")


def test_an_alias_reaches_its_port_and_a_subscriber_hears_of_it():
    with Simulator("ft2 2 1 2") as sim:
        sim.weftd()
        listener, owner = sim.hosts()[1:3]
        subscriber = sim.start([*CLIENT, "hear_reports"], listener, stdout=subprocess.PIPE)

        def hear(line: str) -> bool:
            return any(heard.strip() == line for heard in subscriber.stdout)

        assert hear("subscribed")
        alias = sim.run(*CLIENT, "take_alias", node=owner).strip()
        groups = ":".join(re.findall("....", alias))
        sim.wait(lambda: groups in sim.run("cat", "/sys/class/infiniband/mlx5_0/ports/1/gids/1", node=owner), "the GID")
        assert f"dlid....................{lid_of(sim, owner)}\n" in sim.run("saquery", "PR", "--slid", "1", "--dgid",
                                                                            f"fe80::{groups}")
        assert hear(f"64 {alias}")
        sim.fault("unplug", owner)
        assert hear(f"65 {alias}")
