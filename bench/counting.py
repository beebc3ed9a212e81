"""A sweep of every port's counters beside OpenSM's perfmgr, and a scrape beside ibqueryerrors, on stock ibsim."""
import socket
import subprocess
import time
from collections.abc import Iterator

from harness import Bench, Row
from ibsim import Ibsim, Manager, Words
from places import WEFTD


def sweep_cpu(sim: Ibsim, command: Words, interval: int, sweeps: int) -> tuple[Manager, float]:
    """Whole intervals hold as many sweeps. The first, which also asks what each device can do, is left out."""
    manager = sim.manager([*command, "-s", "0", "--perfmgr", "--perfmgr_sweep_time_s", str(interval)])
    manager.wait_up()
    time.sleep(1.6 * interval)
    before = manager.cpu_seconds()
    time.sleep(sweeps * interval)
    return manager, (manager.cpu_seconds() - before) / sweeps


def scrape(sim: Ibsim) -> tuple[float, bytes]:
    began = time.monotonic()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sim.environment["WEFT_SOCKET"])
        connection.sendall(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n")
        metrics = connection.makefile("rb").read()
    return time.monotonic() - began, metrics


def query_errors(sim: Ibsim) -> float:
    began = time.monotonic()
    process = sim.start(["ibqueryerrors"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert "ports checked" in process.communicate(timeout=sim.patience)[0]
    return time.monotonic() - began


def rows(bench: Bench) -> Iterator[Row]:
    shape, interval, sweeps = ("ft3 16", 1, 3) if bench.quick else ("ft3 36", 8, 1)
    with Ibsim(bench.generate(shape), patience=600) as sim:
        manager, ours = sweep_cpu(sim, [WEFTD], interval, sweeps)
        ports = int(manager.log().split("read the counters of ")[1].split()[0])
        assert "; 0 did not answer" in manager.log()
        scrape_s, metrics = scrape(sim)
        assert metrics.count(b"\nweft_port_transmit_bytes_total{") == ports
        query_s = query_errors(sim)
    with Ibsim(bench.generate(shape), patience=600) as sim:
        # With its usual 500 queries in flight, OpenSM and ibsim block on each other's sockets for good.
        (sim.folder / "options").write_text("perfmgr_max_outstanding_queries 8\n")
        manager, theirs = sweep_cpu(sim, ["opensm", "-d2", "-R", "ftree", "-F", sim.folder / "options"],
                                    interval, sweeps)
        assert theirs > ports * 1e-7, "OpenSM did not sweep"
    yield Row(f"{shape}: CPU for a sweep of {ports:,} ports' counters", ours, "s", theirs, target=2)
    yield Row(f"{shape}: all counters, by a scrape", scrape_s, "s", query_s, "ibqueryerrors", target=20)
