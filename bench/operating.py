"""The operator's commands on a large fabric, and a repair under a flood of requests."""
import contextlib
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

COMMANDS = ["status", "check", "plan", "nodes", "links", "links --json", "links -w degraded=true", "events",
            "why node00000 node00100", "export slurm", "export ibnetdiscover"]
REPAIRS = 5
UNSLOWED = 0.8  # one repair differs from the next by about a fifth
# Each address is new, so that none is answered from the cache.
FLOOD = """
import itertools, os, socket, sys
for number in itertools.count():
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(sys.argv[1])
        client.sendall(b"GET /api/v1/links?match=x%d-%d HTTP/1.0\\r\\n\\r\\n" % (os.getpid(), number))
        assert client.recv(12).endswith(b"200")
    if not number:
        print(flush=True)
"""


def milliseconds(sim: Simulator, *command: str) -> float:
    """With its output thrown away, as a terminal's own time is not the command's."""
    began = time.monotonic()
    status = sim.start([WEFT, *command], extra={"LD_PRELOAD": ""}, stdout=subprocess.DEVNULL).wait()
    assert status == 0, command
    return 1000 * (time.monotonic() - began)


@contextlib.contextmanager
def flood(sim: Simulator) -> Iterator[None]:
    api = Api.local(sim)
    with contextlib.ExitStack() as clients:
        for _ in range(100):
            clients.enter_context(api.connect()).sendall(b"GET /api/v1/li")
        flooders = [sim.start([sys.executable, "-c", FLOOD, str(api.place)], extra={"LD_PRELOAD": ""},
                              stdout=subprocess.PIPE) for _ in range(4)]
        for flooder in flooders:
            clients.enter_context(flooder)
            clients.callback(flooder.kill)
            assert flooder.stdout and flooder.stdout.read(1)
        yield
        assert all(flooder.poll() is None for flooder in flooders)


def repair(sim: Simulator, manager: Manager, port: str) -> float:
    """The manager's own time, in milliseconds, once it has had a moment to prepare for the next fault."""
    sim.wait(lambda: not Api.local(sim).json("/api/v1/progress")["busy"], "rest")
    time.sleep(0.5)
    ups = manager.times_up()
    sim.fault("unplug", port)
    manager.wait_up(ups + 1)
    return 1000 * float(re.findall(r"SUBNET UP \(([\d.]+) s", manager.log())[ups])


def rows(bench: Bench) -> Iterator[Row]:
    radix = 8 if bench.quick else 36
    shape = f"ft3 {radix}"
    with Simulator(bench.generate(shape)) as sim:
        manager = sim.weftd()
        api = Api.local(sim)
        api.json("/api/v1/status/full")
        # The routes have been measured, and nothing else is cached.
        for command in COMMANDS:
            yield Row(f"{shape}: weft {command}", milliseconds(sim, *command.split()), "ms", target=200)
        leaves = [leaf["guid"] for leaf in api.json("/api/v1/nodes?name=leaf*")["nodes"]][1::radix // 2 + 1]
        quiet, flooded = [], []
        for one, other in zip(leaves[0:2 * REPAIRS:2], leaves[1:2 * REPAIRS:2]):
            quiet.append(repair(sim, manager, f"{one}:{radix}"))
            with flood(sim):
                flooded.append(repair(sim, manager, f"{other}:{radix}"))
        yield Row(f"{shape}: a repair while four clients flood the API and 100 stall", statistics.median(flooded), "ms",
                  statistics.median(quiet), "no clients", UNSLOWED)
