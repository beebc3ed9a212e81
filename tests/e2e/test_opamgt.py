"""The opamgt library in band: beside Debian's, under other people's programs, and on InfiniBand."""
import contextlib
import re
import struct
import subprocess
from pathlib import Path

import pytest
from omni_path import OmniPath
from opamgt import (LIBRARY, OURS, PROGRAMS, STOCK, STOCK_EXAMPLES, ask_everything, compile_unchanged,
                    differences)
from places import SANITIZERS, SHARED
from simulator import Simulator

SHAPE = "ft2 4 2 4"
ERROR, UNSUPPORTED, BAD_PARAMETER, PROTECTION = 1, 3, 5, 15
FULL_FEATURED = {"Common/Sm/CongestionControl/Enable": "1", "Common/Sm/AdaptiveRouting/Enable": "1",
                 "Common/Pm/Start": "1", "Common/Pm/SweepInterval": "1", "Common/Pm/TotalImages": "100"}
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    samples = sorted((SHARED / "samples").glob("*.c"))
    return {path.name.split(".")[0]: compile_unchanged(path, folder)
            for path in [*STOCK_EXAMPLES.glob("*.c*"), *samples]}


@pytest.fixture(scope="module", params=["weftd", "opa-fm"])
def omni_path(request):
    with OmniPath(SHAPE, patience=40) as sim:
        sim.weftd("--opafm", sim.config(FULL_FEATURED)) if request.param == "weftd" else sim.opa_fm(FULL_FEATURED)
        sim.wait(lambda: sim.start(["sh", "-c", 'sleep 0.2; exec "$@"', "-", *OURS, PROGRAMS / "busiest_ports"],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0, "an image")
        yield sim


@pytest.fixture(scope="module", params=["weftd", "opensm"])
def infiniband(request):
    with Simulator(SHAPE, "--device-name", "hfi1_0") as sim:
        getattr(sim, request.param)()
        yield sim


def subscriptions(sim):
    """To ports coming and going."""
    records = ask_everything(sim, OURS, "inform")["informinfo", "NoInput"].records
    return sum(struct.unpack_from("<H", record, 38)[0] in (64, 65) for record in records)


def check_notices(sim, program):
    """Each run of the stock program reports one notice."""
    victim = sim.hosts()[-1]
    for fault, words in ("unplug", "Node Disappears"), ("plug", "New Node"):
        watcher = sim.start([*OURS, program], sim.hosts()[1], **PIPES)
        sim.wait(lambda: subscriptions(sim) == 2, "both subscriptions")
        sim.fault(fault, victim)
        assert re.fullmatch(rf"{words}: fe80::[0-9a-f:]+\n", watcher.communicate(timeout=60)[0])
        assert watcher.returncode == 0 and subscriptions(sim) == 0
    sim.wait(lambda: len(sim.run(*OURS, PROGRAMS / "list_nodes").splitlines()) == len(sim.hosts() + sim.switches()),
             "the host to be back")


def test_exports_every_public_call_and_no_internals():
    headers = "".join(path.read_text() for path in Path("/usr/include/opamgt").glob("*.h"))
    declared = set(re.findall(r"\b(omgt_\w+)\s*\(", re.sub(r"/\*.*?\*/", "", headers, flags=re.S)))
    exported = set(subprocess.check_output(["nm", "-Dj", "--defined-only", LIBRARY], text=True).split())
    assert len(declared) == 106 and declared <= exported
    assert all(re.match("iba_|Memory|BackTrace|_", name) for name in exported - declared)
    assert "glib" not in subprocess.check_output(["readelf", "-d", LIBRARY], text=True)


@pytest.fixture
def image(omni_path):
    """Frozen, so that two programs can ask about the same sweep."""
    number = re.findall(r"ImageNumber: (\w+)", omni_path.run("opapaquery", "-o", "freezeImage", "-n", "0"))[0]
    yield number
    omni_path.run("opapaquery", "-o", "releaseImage", "-n", number)


@pytest.mark.parametrize("service", ["sa", "pa"])
def test_both_libraries_give_the_same(omni_path, image, service):
    assert differences(omni_path, service, image=image) == {}


def test_the_comparison_has_records_to_compare(omni_path):
    answers = ask_everything(omni_path, OURS, "sa") | ask_everything(omni_path, OURS, "pa")
    calls = {call for call, _ in answers}
    empty = calls - {call for (call, _), answer in answers.items() if answer.records}
    assert len(calls) == 42 + 22
    assert empty <= {"quarantinenode", "informinfo", "mcfdb", "freeze", "renew", "release"}
    assert [answers[call, "-"].status for call in ("freeze", "renew", "release")] == [0] * 3
    assert answers["get_group_info", "Nothing"][:2] == (ERROR, 0x0B00)
    assert answers["sminfo", "HostLid"].status == BAD_PARAMETER
    assert len(b"".join(answers["group_config", "All"].records)) > 2048, "more than one segment"


def test_stock_examples(omni_path, image, stock):
    def run(name, *words):
        return omni_path.run(*OURS, stock[name], *words)

    assert "PortLID: 0x00000001" in run("simple_sa_query")
    assert "Sweep" in run("simple_pa_query")
    for name, words in (("saquery", ["-o", "desc"]), ("saquery", ["-o", "path"]), ("saquery", ["-o", "swinfo"]),
                        ("paquery", ["-o", "groupConfig", "-g", "All", "-n", image])):
        assert run(name, *words) == omni_path.run(*STOCK, stock[name], *words) != ""
    # It counts on malloc() giving zeros, and never frees its link records.
    sanitizer = omni_path.environment.get("ASAN_OPTIONS", "") + ":malloc_fill_byte=0:detect_leaks=0"
    zeros = ["MALLOC_PERTURB_=255", f"ASAN_OPTIONS={sanitizer}"]
    assert omni_path.run(*OURS, *zeros, stock["job_schedule"], "6").count("---Host") == 6


def test_the_stock_cost_matrix_follows_a_cable(omni_path, stock):
    def latest():
        return set(re.findall(r" (\d+)", ["", *file.read_text().split("\n\n\n\n")][-2]))

    file = omni_path.write("")
    with omni_path.start([*OURS, stock["show_switch_cost_matrix"], file], omni_path.hosts()[2],
                         stdout=subprocess.DEVNULL) as watcher, contextlib.ExitStack() as cleanup:
        cleanup.callback(watcher.kill)
        omni_path.wait(lambda: latest() == {"0", "12", "24"}, "the matrix")
        for fault, detour in ("unplug", True), ("plug", False):
            omni_path.fault(fault, "leaf003:6")
            omni_path.wait(lambda: ("36" in latest()) == detour, "a new matrix")


def test_stock_notice_example(omni_path, stock):
    check_notices(omni_path, stock["simple_sa_notice"])


@pytest.mark.outside
def test_samples_on_omni_path(omni_path, stock):
    assert "PortLID: 0x00000001" in omni_path.run(*OURS, stock["portinfo"])
    check_notices(omni_path, stock["notice"])


@pytest.mark.outside
def test_samples_on_infiniband(infiniband, stock):
    assert "PortLID: 0x00000001" in infiniband.run(*OURS, stock["portinfo"])
    check_notices(infiniband, stock["notice"])


def test_stock_examples_on_infiniband(infiniband, stock):
    assert "PortLID: 0x00000001" in infiniband.run(*OURS, stock["simple_sa_query"])
    assert infiniband.run(*OURS, stock["saquery"], "-o", "desc").split()[-1] == str(len(infiniband.nodes("Ca|Switch")))
    check_notices(infiniband, stock["simple_sa_notice"])
    # These need the PA or switch costs, which InfiniBand lacks.
    for name, *words in ["simple_pa_query"], ["paquery"], ["show_switch_cost_matrix", "costs"], ["job_schedule", "6"]:
        process = infiniband.start([*OURS, stock[name], *words], **PIPES)
        assert re.search("(?i)fail|error|not support", process.communicate(timeout=60)[0]) and process.returncode > 0


def test_infiniband_records_agree_with_saquery(infiniband):
    answers = ask_everything(infiniband, OURS, "sa")

    def ours(call, layout, selector="NoInput"):
        return sorted(struct.unpack_from(layout, record) for record in answers[call, selector].records)

    def theirs(record, *fields):
        text = infiniband.run("saquery", record)
        columns = [re.findall(rf"\b{field}[.:]+(\w+)", text) for field in fields]
        return sorted(tuple(int(value, 0) for value in row) for row in zip(*columns))

    assert ours("node", "<I7xB12xQQ") == theirs("NR", "lid", "num_ports", "node_guid", "port_guid") != []
    assert ours("link", "<IBB2xI") == theirs("LR", "FromLID", "FromPort", "ToPort", "ToLID") != []
    assert ours("portinfo", "<IB111xI") == theirs("PIR", "EndPortLid", "PortNum", "SMLid") != []
    assert ours("switchinfo", "<I4xI8xI") == theirs("SWIR", "LID", "LinearFDBCap", "LinearFDBTop") != []
    for selector in "HostLid", "SwitchLid", "PortGuid", "NodeGuid", "NodeDesc":
        assert len(answers["node", selector].records) == 1
    assert len(answers["node", "NodeType"].records) == len(infiniband.switches())
    assert answers["node", "NoSuchLid"] == (0, 0, [])
    assert len(answers["ib_path", "GidPair"].records) == len(answers["sminfo", "NoInput"].records) == 1
    lid, block, ports = ours("lfdb", "<II64s", "SwitchLid")[0]
    routes = re.findall(r"^0x(\w{4}) (\d{3})", infiniband.run("ibroute", str(lid)), re.M)
    assert block == 0 and routes and all(ports[int(to, 16)] == int(port) for to, port in routes)
    assert {section for *_, section in ours("vlarb", "<IBB", "HostLid")} == {0, 1}


def test_what_infiniband_lacks_is_unsupported(infiniband):
    answers = ask_everything(infiniband, OURS, "sa") | ask_everything(infiniband, OURS, "pa")
    for key in ("scsc_table", "NoInput"), ("trace", "Lid"), ("vfinfo", "NoInput"), ("group_list", "-"):
        assert answers[key].status == UNSUPPORTED
    assert answers["group_list", "-"].mad_status == 0x0C


def test_threads_share_a_port(omni_path):
    assert omni_path.run(*OURS, PROGRAMS / "ask_often", "share", "8", "100").split()[0] == "800"


@pytest.mark.parametrize("fabric", [OmniPath, Simulator])
def test_subscriptions_outlast_their_manager(fabric):
    with fabric(SHAPE) as sim:
        hosts, manager = sim.hosts(), sim.weftd()
        watcher = sim.start([*OURS, PROGRAMS / "watch_ports"], hosts[1], stdout=subprocess.PIPE)
        assert watcher.stdout.readline() == "watching\n"
        for node, victim in (hosts[0], hosts[-1]), (hosts[2], hosts[-2]):
            manager.process.kill()
            manager.process.wait()
            for saved in sim.folder.glob("weft-*"):
                saved.unlink()
            manager = sim.weftd(node=node)
            sim.wait(lambda: subscriptions(sim) == 2, "the subscriptions to be made again")
            sim.fault("unplug", victim)
            assert any(line.startswith("down ") for line in watcher.stdout)


@pytest.mark.skipif(bool(SANITIZERS), reason="valgrind cannot run sanitized programs")
def test_valgrind_finds_nothing():
    valgrind = [*OURS, "valgrind", "-q", "--error-exitcode=9", "--leak-check=full"]
    with Simulator(SHAPE) as sim:
        sim.weftd()
        assert ask_everything(sim, valgrind, "sa")
    with OmniPath(SHAPE) as sim:
        sim.weftd()
        assert ask_everything(sim, valgrind, "sa") and ask_everything(sim, valgrind, "pa")
        watcher = sim.start([*valgrind, PROGRAMS / "watch_ports", "1"], **PIPES)
        assert watcher.stdout.readline() == "watching\n"
        sim.wait(lambda: subscriptions(sim) == 2, "both subscriptions")
        sim.fault("unplug", sim.hosts()[-1])
        assert watcher.stdout.read().startswith("down fe80:") and watcher.wait() == 0
