"""weftd's out-of-band port under stock clients and bad frames, and our library under a lying server."""
import contextlib
import os
import random
import socket
import subprocess
import threading

import pytest
from omni_path import OmniPath
from opamgt import (OURS, PROGRAMS, STOCK, ask_everything, differences, frame, read_frame, sa_header,
                    serve_out_of_band)
from places import PEERS, SANITIZERS, WEFTD
from simulator import Simulator

SHAPE = "ft2 4 2 4"
HOST = "127.0.0.1"
ALL_NODES = frame(sa_header(0x12, 0x11) + bytes(120))


@pytest.fixture(scope="module")
def served():
    with OmniPath(SHAPE) as sim:
        manager, port = serve_out_of_band(sim, "perfmgr_sweep_time_s 3600\n")
        yield sim, port
        assert manager.stop() == 0


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """An authority with a server and a client; in `stranger`, a client that trusts it but has another."""
    folder = tmp_path_factory.mktemp("tls")

    def make(name, authority=None):
        signed = ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key"] if authority else []
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", f"/CN={name.replace('/', '-')}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                        *signed, *["-addext", f"subjectAltName=IP:{HOST}"] * (name == "server")],
                       cwd=folder, check=True, capture_output=True)

    (folder / "stranger").mkdir()
    for name, authority in ("ca", None), ("server", "ca"), ("client", "ca"), ("stranger/client", None):
        make(name, authority)
    (folder / "stranger/ca.pem").symlink_to(folder / "ca.pem")
    subprocess.run(["openssl", "genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", "group:ffdhe2048",
                    "-out", folder / "dh.pem"], check=True)
    return folder


def connect(port):
    connection = socket.create_connection((HOST, int(port)), 60)
    connection.settimeout(None)
    return connection


def test_off_by_default():
    with OmniPath(SHAPE) as sim:
        assert "out of band" not in sim.weftd("--opafm", sim.config()).log()


@pytest.mark.parametrize("service", ["sa", "pa"])
def test_both_libraries_give_the_same(served, service):
    sim, port = served
    # Out of band, the stock library has no LID of its own to start a trace from.
    assert differences(sim, service, HOST, port).keys() <= {("trace", "Lid")}
    assert ask_everything(sim, OURS, service, HOST, port).keys() == ask_everything(sim, OURS, service).keys()


def test_a_freeze_moves(served):
    for library in OURS, STOCK:
        served[0].run(*library, PROGRAMS / "ask_everything", "move", HOST, served[1])


def test_stock_tools(served):
    sim, port = served
    remote = ["-b", HOST, "-p", port, "-T", PEERS / "etc/opa/opamgt_tls.xml"]
    for tool, kind in ("opasaquery", "portinfo"), ("opasaquery", "link"), ("opapaquery", "groupList"):
        assert sim.run(tool, "-o", kind, *remote) == sim.run(tool, "-o", kind) != ""


@pytest.mark.parametrize("library, fault, trap", [(OURS, "unplug", 65), (STOCK, "plug", 64)])
def test_notices_go_to_silent_connections(served, library, fault, trap):
    sim, port = served
    with connect(port) as asker:
        asker.sendall(ALL_NODES)
        read_frame(asker)
        hearer = sim.start([*library, PROGRAMS / "ask_everything", "notice", HOST, port], stdout=subprocess.PIPE)
        assert hearer.stdout.readline() == "listening\n"
        sim.fault(fault, sim.hosts()[-1])
        assert bytes.fromhex(hearer.communicate(timeout=60)[0].split()[-1])[4] == trap
        asker.sendall(ALL_NODES)
        assert read_frame(asker)[3] == 0x92


@pytest.mark.parametrize("bad", [frame(sa_header(0x12, 0x11), magic=1), frame(sa_header(0x12, 0x11), 0xFFFFFFFF),
                                 frame(sa_header(0x12, 0x11), 30), frame(bytes(24)), frame(sa_header(0x92, 0x11)),
                                 b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"],
                         ids=["magic", "huge", "lengths", "short", "response", "http"])
def test_a_bad_frame_costs_only_its_connection(served, bad):
    with connect(served[1]) as good, connect(served[1]) as slow, connect(served[1]) as other:
        slow.sendall(ALL_NODES[:30])
        other.sendall(bad)
        assert read_frame(other) == b""
        good.sendall(ALL_NODES * 2)
        assert len(read_frame(good)) == len(read_frame(good)) > 2000


def test_slow_callers_cannot_keep_others_out(served):
    with contextlib.ExitStack() as crowd:
        for _ in range(140):
            with contextlib.suppress(ConnectionError):
                crowd.enter_context(connect(served[1])).sendall(b"1")
        served[0].wait(lambda: served[0].start([*OURS, PROGRAMS / "list_nodes", HOST, served[1]],
                                               stdout=subprocess.DEVNULL).wait() == 0, "a turn")


def test_nothing_can_be_registered(served):
    with connect(served[1]) as connection:
        for request, status in ((sa_header(0x02, 0x31) + bytes(176), 0x700), (sa_header(0x15, 0x38), 0x700),
                                (sa_header(0x02, 0x15, mad_class=1), 0x04)):
            connection.sendall(frame(request))
            assert int.from_bytes(read_frame(connection)[4:6]) == status


@contextlib.contextmanager
def as_nobody():
    """A socket belongs to whoever made it."""
    os.seteuid(65534)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
@pytest.mark.parametrize("any_user", [False, True])
def test_other_users_are_admitted_only_if_asked_for(any_user):
    with OmniPath(SHAPE) as sim:
        manager, port = serve_out_of_band(sim, "oob_any_user TRUE\n" * any_user)
        with as_nobody():
            connection = socket.socket()
        with connection:
            connection.connect((HOST, int(port)))
            connection.sendall(ALL_NODES)
            assert bool(read_frame(connection)) == any_user
        assert ("connection from user 65534" in manager.log()) != any_user


def test_tls_from_opafm_xml_admits_only_the_authoritys_clients(certificates):
    with OmniPath(SHAPE) as sim:
        names = {"Enable": "1", "Dir": str(certificates), "FmCertificate": "server.pem", "FmPrivateKey": "server.key",
                 "FmCaCertificate": "ca.pem"}
        config = sim.config({f"Common/Shared/SslSecurity{name}": text for name, text in names.items()} |
                            {"Common/Pm/Start": "1", "Common/Fe/Start": "1", "Fm/Fe/TcpPort": "0"})
        log = sim.weftd("--opafm", config).log()
        port, rest = log.split(f"serving out of band at {HOST}:")[1].split(",", 1)
        assert rest.startswith(" with TLS")
        ask = [PROGRAMS / "ask_everything", "move", HOST, port, certificates]
        sim.run(*STOCK, *ask)
        sim.run(*OURS, *ask)
        sim.run(*OURS, "WEFT_OPAMGT_SERVER_NAME=server", *ask)
        sim.run(*OURS, "WEFT_OPAMGT_SERVER_NAME=client", *ask, exits=2)
        with pytest.raises(RuntimeError, match="hostname mismatch; connect by the name in it"):
            sim.run(*OURS, PROGRAMS / "ask_everything", "move", "localhost", port, certificates)
        assert ask_everything(sim, OURS, "sa", HOST, port, certificates)["node", "NoInput"].records
        sim.run(*OURS, PROGRAMS / "ask_everything", "sa", HOST, port, certificates / "stranger", exits=1)
        sim.run(*OURS, PROGRAMS / "list_nodes", HOST, port, exits=1)


@pytest.mark.parametrize("listen, tls", [("0.0.0.0:0", False), ("0.0.0.0:0", True), ("0", True)])
def test_unsafe_settings_stop_the_start(certificates, listen, tls):
    with OmniPath(SHAPE) as sim:
        options = f"oob_listen {listen}\n" + f"oob_certificate_file {certificates}/server.pem\n" * tls
        manager = sim.manager(["unshare", "--map-root-user", "--net", WEFTD, "-F", sim.write(options)])
        assert manager.process.wait(60) == 2
        assert "needs oob_certificate_file and oob_authority_file" in manager.output_path.read_text()
        assert sim.status()["packets"]["sets"] == 0


def test_infiniband_out_of_band():
    with Simulator(SHAPE) as sim:
        _, port = serve_out_of_band(sim)
        assert sim.run(*OURS, PROGRAMS / "list_nodes", HOST, port) == sim.run(*OURS, PROGRAMS / "list_nodes") != ""


def lie(server, seed):
    """Answers the first request soundly, so that the client goes on, and the rest with any length and stride."""
    dice, first = random.Random(seed), True
    while True:
        try:
            connection, _ = server.accept()
        except OSError:
            return
        with connection, contextlib.suppress(ConnectionError):
            while request := read_frame(connection):
                stride = 120 if first else dice.choice([0, 8, 64, 120, 384, 1024, 0x7FFF8])
                size = 240 if first else dice.choice([0, 1, 7, 100, 385, 3000, 70000])
                method = 0x92 if first else dice.choice([0x81, 0x92])
                mad = sa_header(method, int.from_bytes(request[16:18]), stride, request[1]) + dice.randbytes(size)
                connection.sendall(frame(mad) if first or dice.random() < 0.9 else
                                   dice.choice([frame(mad[:30]), frame(mad, 25), frame(mad, 0xFFFFFFFF)]))
                first = False


@pytest.mark.parametrize("service", ["sa", "pa"])
def test_no_reply_overruns_a_buffer(service):
    checker = [] if SANITIZERS else ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full"]
    with socket.create_server((HOST, 0)) as server:
        threading.Thread(target=lie, args=(server, 1), daemon=True).start()
        done = subprocess.run([*OURS, *checker, PROGRAMS / "ask_everything", service, HOST,
                               str(server.getsockname()[1])], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert {"0", "1"} <= {line.split()[2] for line in done.stdout.splitlines()}
