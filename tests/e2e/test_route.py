"""weft route as an operator runs it, and its figures on real fabrics."""
import json
import os
import pty
import subprocess

import pytest
from ibsim import Ibsim, generate
from places import SHARED, WEFT

SAFETY = ("inactive", "dead", "loop", "dead_sw", "loop_sw")


def route(*words, exits=0):
    done = subprocess.run([WEFT, "route", *words], capture_output=True, text=True)
    assert done.returncode == exits, done.stderr
    return done


def report(*words, exits=0):
    return json.loads(route(*words, "--json", exits=exits).stdout)


def assert_safe(figures):
    assert [figures[key] for key in SAFETY] == [0] * len(SAFETY)


def test_the_report_has_times_verdict_and_quality(tmp_path):
    tree = generate(tmp_path / "tree", "ft2 6 4 4")
    figures = report(tree)
    assert_safe(figures)
    assert (figures["engine"], figures["lanes"], figures["switches"], figures["hosts"]) == ("auto", 1, 10, 24)
    assert figures["route_s"] > 0 and figures["verify_s"] > 0
    assert figures["max_load"] == 20 and figures["shift"] == pytest.approx(1)
    assert "every pair is reachable" in route(tree).stdout


def test_an_unsafe_engine_gives_way_loudly(tmp_path):
    ring = generate(tmp_path / "ring", "torus 7 1 1 1")
    done = route(ring, "-R", "minhop")
    assert "credit loop" in done.stderr and "auto takes over" in done.stderr
    assert report(ring, "-R", "minhop,no_fallback", "--tables", tmp_path / "out", exits=1)["loop"] == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("words, says", [(["-R", "fatree"], "fatree"), (["--lmc=8"], "0 to 7"),
                                         (["--patterns=0"], "1 or more"), (["--tables=/nonexistent/x"], "nonexistent")])
def test_bad_options_are_explained(tmp_path, words, says):
    assert says in route(generate(tmp_path / "star", "star 2"), *words, exits=2).stderr


def test_progress_shows_only_on_a_terminal(tmp_path):
    large = generate(tmp_path / "large", "random 700 12 8")
    screen, terminal = pty.openpty()
    with subprocess.Popen([WEFT, "route", large], stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        assert os.read(screen, 100).startswith(b"\r\033[K")
        process.terminate()
    os.close(screen)
    assert route(generate(tmp_path / "torus", "torus 6 6 6 4")).stderr == ""


def test_opensm_installs_the_tables_that_were_written(tmp_path):
    topology, tables = generate(tmp_path / "tree", "ft3 4 --lids --cut 0.05"), tmp_path / "tables"
    ours = report(topology, "--tables", tables)
    with Ibsim(topology) as sim:
        manager = sim.manager(["opensm", "-d2", "-R", "file", "-U", tables])
        manager.wait_up()
        assert "file tables configured" in manager.log()
        tables.write_text(sim.run("dump_fts"))
    theirs = json.loads(subprocess.check_output([WEFT, "check", topology, "--tables", tables, "--json"]))["routes"]
    assert not theirs["cyclic"] and (theirs["hops"], theirs["max_load"]) == (ours["hops"], ours["max_load"])


@pytest.mark.parametrize("engine, shape", [("ftree", "ft3 6"), ("updn", "ft3 6"), ("nue", "random 30 4 2"),
                                           ("minhop", "ft3 10 --cut 0.03 --shuffle"),
                                           ("sssp", "dfp 5 4 4 --cut 0.02 --shuffle")])
def test_opensm_tables_are_loaded_and_made_safe(tmp_path, engine, shape):
    topology, tables = generate(tmp_path / "tree", shape + " --lids"), tmp_path / "tables"
    with Ibsim(topology) as sim:
        sim.manager(["opensm", "-d2", "-R", engine]).wait_up()
        tables.write_text(sim.run("dump_fts"))
    (tmp_path / "conf").write_text(f"routing_engine file,no_fallback\nlfts_file {tables}\n")
    figures = report(topology, "-F", tmp_path / "conf")
    assert_safe(figures)
    assert "filled in safely" in figures["notes"][-1]


# The bandwidth that OpenSM 3.3.23's best engine gets there, whether or not it is safe.
@pytest.mark.outside
@pytest.mark.parametrize("name, ebb", [("selene-compute", .465), ("hdr-terminal-log", .549), ("ndr-dgx", .604),
                                       ("kalcher", .415)])
def test_real_fabrics_are_safe_and_as_fast(name, ebb):
    figures = report(SHARED / f"files/topologies/{name}.topo")
    assert_safe(figures)
    assert figures["ebb"] >= ebb
