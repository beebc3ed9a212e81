"""The operator's commands on a large fabric, a scrape beside ibqueryerrors, and a repair under a flood of requests."""
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from harness import Bench, Row
from places import WEFT
from simulator import Simulator
from testbed import Manager
from weft_api import Api

COMMANDS = ["status", "check", "plan", "nodes", "links", "links --json", "links -w degraded=true", "events", "why node00000 node00100",
            "export slurm", "export ibnetdiscover"]
# Each address is new, so that none is answered from the cache.
FLOOD = """
import itertools, socket, sys
for number in itertools.count():
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(sys.argv[1])
        client.sendall(b"GET /api/v1/links?match=x%d HTTP/1.0\\r\\n\\r\\n" % number)
        client.recv(1)
"""


def milliseconds(sim: Simulator, *command: str) -> float:
    """With its output thrown away, as a terminal's own time is not the command's."""
    began = time.monotonic()
    status = sim.start([WEFT, *command], extra={"LD_PRELOAD": ""}, stdout=subprocess.DEVNULL).wait()
    assert status == 0, command
    return 1000 * (time.monotonic() - began)


def scrape(api: Api) -> float:
    began = time.monotonic()
    with api.open("GET", "/metrics") as response:
        assert b"weft_port_transmit_bytes_total{" in response.read()
    return time.monotonic() - began


def repair(sim: Simulator, manager: Manager, leaves: list[str], port: int) -> float:
    """The median of the manager's own times, in milliseconds."""
    times = []
    for leaf in leaves:
        sim.wait(lambda: not Api.local(sim).json("/api/v1/progress")["busy"], "rest")
        ups = manager.times_up()
        sim.fault("unplug", f"{leaf}:{port}")
        manager.wait_up(ups + 1)
        times.append(1000 * float(re.findall(r"SUBNET UP \(([\d.]+) s", manager.log())[ups]))
    return statistics.median(times)


def rows(bench: Bench) -> Iterator[Row]:
    radix = 8 if bench.quick else 36
    shape = f"ft3 {radix}"
    with Simulator(bench.generate(shape)) as sim:
        manager = sim.weftd("--option", "perfmgr=TRUE", "--option", "perfmgr_sweep_time_s=3600")
        api = Api.local(sim)
        sim.wait(lambda: "weft_port_" in api.text("/metrics"), "the first sweep")
        api.json("/api/v1/status/full")
        # The routes have been measured, and nothing else is cached.
        for command in COMMANDS:
            yield Row(f"{shape}: weft {command}", milliseconds(sim, *command.split()), "ms", target=200)
        ours = statistics.median(scrape(api) for _ in range(5))
        began = time.monotonic()
        output, _ = sim.start(["ibqueryerrors", "--data"], stdout=subprocess.PIPE).communicate()
        assert "ports checked" in output, output[-1000:]
        yield Row(f"{shape}: a scrape", ours, "s", time.monotonic() - began, "ibqueryerrors", target=20)
        leaves = [leaf["guid"] for leaf in api.json("/api/v1/nodes?name=leaf0?-001")["nodes"]]
        quiet = repair(sim, manager, leaves[:3], radix)
        for _ in range(4):
            sim.start([sys.executable, "-c", FLOOD, str(api.place)], extra={"LD_PRELOAD": ""}, stderr=subprocess.DEVNULL)
        yield Row(f"{shape}: a repair while four clients flood the API", repair(sim, manager, leaves[3:6], radix), "ms",
                  quiet, "none")
