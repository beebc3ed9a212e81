"""A sweep of every port's counters beside OpenSM's perfmgr, and a scrape beside ibqueryerrors, on stock ibsim."""
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator

from harness import Bench, Row
from ibsim import Ibsim, Manager, Words
from places import WEFTD

STILL_S, STILL_CPU_S = 0.5, 0.005


def next_burst(manager: Manager) -> float:
    """The CPU time of the manager's next spell of work. Neither manager logs each sweep unless it logs far more."""
    def step() -> float:
        before = manager.cpu_seconds()
        time.sleep(STILL_S)
        return manager.cpu_seconds() - before

    deadline = time.monotonic() + manager.sim.patience
    while (spent := step()) < STILL_CPU_S:
        assert time.monotonic() < deadline, "no sweep came"
    while (more := step()) >= STILL_CPU_S:
        spent += more
        assert time.monotonic() < deadline, "one sweep runs into the next"
    return spent + more


def sweep_cpu(sim: Ibsim, command: Words, interval: int) -> tuple[Manager, float]:
    """The first sweep also asks what each device can do, and is left out. So is the polling of the subnet."""
    manager = sim.manager([*command, "-s", "0", "--perfmgr", "--perfmgr_sweep_time_s", str(interval)])
    manager.wait_up()
    next_burst(manager)
    next_burst(manager)
    return manager, statistics.mean(next_burst(manager) for _ in range(2))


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
    shape, interval = ("ft3 12", 2) if bench.quick else ("ft3 36", 8)
    with Ibsim(bench.generate(shape), patience=600) as sim:
        manager, ours = sweep_cpu(sim, [WEFTD], interval)
        ports = int(manager.log().split("read the counters of ")[1].split()[0])
        assert "; 0 did not answer" in manager.log()
        scrape_s, metrics = scrape(sim)
        assert metrics.count(b"\nweft_port_transmit_bytes_total{") == ports
        query_s = query_errors(sim)
    with Ibsim(bench.generate(shape), patience=600) as sim:
        _, theirs = sweep_cpu(sim, ["opensm", "-d2", "-R", "ftree"], interval)
    yield Row(f"{shape}: CPU for a sweep of {ports:,} ports' counters", ours, "s", theirs, target=2)
    yield Row(f"{shape}: all counters, by a scrape", scrape_s, "s", query_s, "ibqueryerrors", target=20)
