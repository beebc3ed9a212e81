"""Programs that wait for Omni-Path's notices through the system's libopamgt."""
import subprocess

from places import BUILD
from simulator import Simulator

SUBSCRIBER = BUILD / "tests/subscriber/subscriber"
APPEARED, GONE = "64", "65"


def subscriptions(sim: Simulator) -> int:
    return sim.run("opasaquery", "-o", "inform").count("SubLID")


def wait_for_subscriptions(sim: Simulator, count: int) -> None:
    """The library returns before the administrator has answered."""
    sim.wait(lambda: subscriptions(sim) >= count, f"{count} subscriptions")


def subscribe(sim: Simulator, node: str, count: int, *traps: str) -> subprocess.Popen[str]:
    return sim.start([SUBSCRIBER, str(count), *traps], node, stdout=subprocess.PIPE)


def next_notice(subscriber: subprocess.Popen[str]) -> tuple[str, str, float]:
    """The trap, the GUID that it is about, and time.monotonic() when it came."""
    assert subscriber.stdout
    trap, guid, seconds = subscriber.stdout.readline().split()
    return trap, guid, float(seconds)
