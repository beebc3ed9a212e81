"""Every program of infiniband-diags, on a fabric that stock OpenSM has brought up."""
import re
import subprocess
from pathlib import Path

import pytest
from simulator import Simulator

HOST, FAR_HOST = "0x0002c90300000011", "0x0002c90300000141"  # port GUIDs
LEAF, TO_LEAF = "0x0002c90200000020", "0,1"

# A shell command, a pattern, and how often the output must have it.
CASES = [
    ("dump_fts", r"22 valid lids dumped", 6),
    ("dump_lfts", r"22 valid lids dumped", 6),
    ("dump_mfts", r"^0xc000 .* x", 5),
    (f"ibaddr -G {HOST}", r"GID fe80::2:c903:0:11 LID start 0x1 end 0x1", 1),
    (f"ibnetdiscover --cache a >/dev/null; ibcacheedit --switchguid {LEAF}:0x999 a b; ibnetdiscover --load-cache b -S",
     r'0x0+999 .*"leaf000"', 1),
    ("ibnetdiscover --cache c >/dev/null; dump_lfts >lfts; check_lft_balance -v -l lfts -i c",
     r"Switch Port Usage", 6),
    (f"ibccquery -G CongestionInfo {HOST}", r"ControlTableCap\S*[1-9]", 1),
    (f"ibccconfig -G CongestionKeyInfo {FAR_HOST} 0 0 77 0; ibccquery -G CongestionKeyInfo {FAR_HOST}",
     r"CC_KeyLeasePeriod\S*77", 1),
    (f"ibfindnodesusing {LEAF} 5", r"node000\d\d mlx5_0", 10),
    ("ibhosts", r'^Ca\s.*"node000\d\d mlx5_0"', 16),
    ("ibidsverify && echo clean", r"\Aclean\n\Z", 1),
    ("iblinkinfo", r"4X +25\.78125 Gbps Active/ +LinkUp", 48),
    ("ibnetdiscover", r"^\[\d\].*4xEDR", 48),
    ("ibnodes", r"^(Ca|Switch)\s", 22),
    (f"ibportstate -D {TO_LEAF} 5", r"^LinkSpeedExtActive:\.+25", 2),
    ("weft sim symbol-errors leaf002:3 41; ibqueryerrors", r"port 3: \[SymbolErrorCounter == 41 ", 1),
    (f"ibroute -G {LEAF}", r"^0x00\w\w 00\d : \((Channel Adapter|Switch)", 22),
    ("ibstat", r"State: Active|Rate: 100|Base lid: 1$|SM lid: 1$", 4),
    ("ibstatus", r"4: ACTIVE|5: LinkUp|100 Gb/sec \(4X EDR\)|fe80:0000:0000:0000:0002:c903:0000:0011", 4),
    ("ibswitches", r'^Switch\s.*"(leaf|spine)00\d"', 6),
    (f"ibtracert -G {HOST} {FAR_HOST}", r'"(leaf000|spine00\d|leaf003)"', 3),
    (f"weft sim counter leaf000:2 link-downed =3; perfquery -G {LEAF} 2", r"LinkDownedCounter:\.+3$", 1),
    ("saquery", r"NodeRecord dump", 22),
    ("saquery -p", r"PathRecord dump", 22 * 22),
    ("sminfo", r"sm lid 1 sm guid 0x2c90300000011,.* SMINFO_MASTER", 1),
    (f"smpdump -D {TO_LEAF} 0x10", r"^6c65 6166 3030 3000", 1),
    (f"smpquery -G nodedesc {FAR_HOST}", r"node00015 mlx5_0", 1),
    (f"vendstat -N -G {LEAF}", r"fw_psid: +'WEFT_SIMULATOR'", 1),
]


@pytest.fixture(scope="module")
def sim():
    with Simulator("ft2 4 2 4", "--hosts") as simulator:
        simulator.opensm()
        simulator.wait(lambda: simulator.status()["hosts"]["joined"] == 16, "the hosts to join")
        simulator.wait(lambda: len(re.findall("^0xc000 ", simulator.run("dump_mfts"), re.M)) >= 5, "the tree")
        yield simulator


def output_of(sim, command):
    process = sim.start(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return process.communicate(timeout=sim.patience)[0]


@pytest.mark.parametrize("command, pattern, count", CASES, ids=[case[0][:40] for case in CASES])
def test_output(sim, command, pattern, count):
    output = output_of(sim, command)
    assert len(re.findall(pattern, output, re.M)) == count, output


@pytest.mark.parametrize("program, question, answer", [("ibping", "-c 1", "Pong from"),
                                                       ("ibsysstat", "ping", "sysstat ping succeeded")])
def test_a_server_on_another_node_answers(sim, program, question, answer):
    server = sim.start([program, "-S"], node=FAR_HOST)
    sim.wait(lambda: answer in output_of(sim, f"{program} -G {FAR_HOST} {question}"), "the server")
    server.kill()


def test_ibrouters_lists_a_router(tmp_path):
    topology = tmp_path / "topo"
    topology.write_text('Ca 1 "H-0000000000000010" # "host"\n[1](11) "R-0000000000000020"[1](21)\n\n'
                        'Rt 1 "R-0000000000000020" # "gateway"\n[1](21) "H-0000000000000010"[1](11)\n')
    with Simulator(topology) as routed:
        assert re.fullmatch(r'Rt\s.*0x0+20 .*"gateway"\n', routed.run("ibrouters"))


def test_no_program_is_left_out():
    files = subprocess.check_output(["dpkg", "-L", "infiniband-diags"], text=True).split()
    tested = set(re.findall(r"\w+", Path(__file__).read_text()))
    assert {Path(name).name for name in files if "bin/" in name} <= tested
