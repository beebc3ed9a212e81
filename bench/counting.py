"""A sweep of every port's counters beside OpenSM's perfmgr, and a scrape beside ibqueryerrors, on stock ibsim.

Each manager sweeps only when it is asked to. Its first sweep, which also asks what each device can do, is left out.
"""
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from harness import Bench, Row
from ibsim import Ibsim, Manager
from places import WEFTD
from weft_api import Api

ONLY_WHEN_ASKED = ["-s", "0", "--perfmgr", "--perfmgr_sweep_time_s", "3600"]


def sweep_cpu(manager: Manager, sweep: Callable[[], object]) -> float:
    manager.wait_up()
    manager.wait_idle(1)
    sweep()
    before = manager.wait_idle(1)
    sweep()
    return manager.wait_idle(1) - before


def scrape(sim: Ibsim) -> tuple[float, bytes]:
    began = time.monotonic()
    with Api.local(sim).open("GET", "/metrics") as response:
        metrics = response.read()
    return time.monotonic() - began, metrics


def query_errors(sim: Ibsim) -> float:
    began = time.monotonic()
    process = sim.start(["ibqueryerrors"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert "ports checked" in process.communicate(timeout=sim.patience)[0]
    return time.monotonic() - began


def opensm_sweep_cpu(sim: Ibsim) -> float:
    # With its usual 500 queries in flight, OpenSM and ibsim block on each other's sockets for good.
    (sim.folder / "options").write_text("perfmgr_max_outstanding_queries 8\n")
    os.mkfifo(sim.folder / "console")
    with open(sim.folder / "console", "r+b", buffering=0) as console:
        manager = sim.manager(["sh", "-c", 'exec opensm "$@" <console', "-", "-d2", "-R", "minhop", "-F", "options",
                               "--console", "local", *ONLY_WHEN_ASKED])
        return sweep_cpu(manager, lambda: console.write(b"perfmgr sweep\n"))


def rows(bench: Bench) -> Iterator[Row]:
    shape = "ft3 16" if bench.quick else "ft3 36"
    with Ibsim(bench.generate(shape), patience=600) as sim:
        manager = sim.manager([WEFTD, *ONLY_WHEN_ASKED])
        ours = sweep_cpu(manager, lambda: Api.local(sim).json("/api/v1/counters/top?count=0"))
        ports = int(manager.log().split("read the counters of ")[1].split()[0])
        assert "; 0 did not answer" in manager.log()
        scrape_s, metrics = scrape(sim)
        assert metrics.count(b"\nweft_port_transmit_bytes_total{") == ports
        yield Row(f"{shape}: all counters, by a scrape", scrape_s, "s", query_errors(sim), "ibqueryerrors", target=20)
        manager.stop()
        theirs = opensm_sweep_cpu(sim)
        assert min(ours, theirs) > ports * 1e-6, "a manager did not sweep"
        yield Row(f"{shape}: CPU for a sweep of {ports:,} ports' counters", ours, "s", theirs, target=2)
