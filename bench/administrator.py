"""The subnet administrator: paths in process, every host joining IPoIB, and news of a lost Omni-Path node."""
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench, Row
from omni_path import OmniPath
from places import BUILD
from simulator import Simulator
from subscribers import GONE, next_notice, subscribe, wait_for_subscriptions
from testbed import Manager, cpu_seconds

ANSWER_PATHS = BUILD / "bench/admin/answer_paths"
QUIET_S = 0.5  # without a table write, after which a manager counts as done


def path_rate(shape: str, count: int, target: float | None) -> Row:
    runs = [subprocess.run([ANSWER_PATHS, shape, str(count)], stdout=subprocess.PIPE, check=True).stdout.split()
            for _ in range(3)]
    return Row(f"{int(runs[0][0]):,} hosts: paths a second, in process on one core",
               statistics.median(float(rate) for _, rate in runs), target=target, more_is_better=True)


def settle(sim: Simulator, manager: Manager) -> None:
    """OpenSM computes for long between its writes, so it must have stopped that too."""
    def progress() -> tuple[int, float]:
        return sim.status()["packets"]["sets"], manager.cpu_seconds()

    while True:
        sets, seconds = progress()
        time.sleep(QUIET_S)
        if (now := progress())[0] == sets and now[1] - seconds < QUIET_S / 20:
            return


def join_storm(sim: Simulator, start: Callable[[Simulator], Manager]) -> tuple[float, float, float]:
    """Seconds until every host has its replies and every switch its tables; then the CPU seconds of each side."""
    with sim:
        manager, hosts = start(sim), len(sim.hosts())
        settle(sim, manager)
        before = manager.cpu_seconds(), cpu_seconds(sim.process)
        sim.fault("ipoib", "solicited")
        while True:
            settle(sim, manager)
            if (counts := sim.status()["hosts"])["resolved"] == hosts:
                return (counts["served_us"] / 1e6, manager.cpu_seconds() - before[0],
                        cpu_seconds(sim.process) - before[1])
            if counts["refusals"]:
                raise RuntimeError(f"joins were refused: {manager.log()[-1000:]}")


def join_rows(bench: Bench) -> Iterator[Row]:
    shape = "ft2 8 4 4" if bench.quick else "ft3 24"
    managers: list[Callable[[Simulator], Manager]] = [lambda sim: sim.weftd(), lambda sim: sim.opensm("-R", "ftree")]
    ours, theirs = (join_storm(Simulator(bench.generate(shape), patience=900), start) for start in managers)
    yield Row(f"{shape}: all hosts join IPoIB", ours[0], "s", theirs[0], target=None if bench.quick else 10)
    yield Row("  the manager's CPU time for it", ours[1], "s", theirs[1])
    yield Row("  the simulator's, which no manager can go below", ours[2], "s")


def time_to_hear(topology: Path, start: Callable[[OmniPath], Manager]) -> float:
    """From before `weft sim unplug` starts, so both figures include that program's few milliseconds."""
    with OmniPath(topology, patience=300) as sim:
        start(sim)
        hosts, seconds = sim.hosts(), []
        subscriber = subscribe(sim, hosts[1], 1, GONE)
        for lost in hosts[-3:]:
            wait_for_subscriptions(sim, 1)
            began = time.monotonic()
            sim.fault("unplug", lost)
            seconds.append(next_notice(subscriber)[2] - began)
            subscriber.wait()
            subscriber = subscribe(sim, hosts[1], 1, GONE)
            time.sleep(QUIET_S)
        return statistics.median(seconds)


def notice_row(bench: Bench) -> Row:
    """opa-fm runs without its hold-down, which by default waits a second after a trap."""
    shape = "ft2 4 2 2" if bench.quick else "ft2 36 18 18"
    return Row(f"Omni-Path, {shape}: a subscriber hears of a lost node",
               time_to_hear(bench.generate(shape), lambda sim: sim.weftd()), "s",
               time_to_hear(bench.generate(shape), lambda sim: sim.opa_fm({"Common/Shared/SubnetSize": "1024"})),
               "opa-fm", 2)


def rows(bench: Bench) -> Iterator[Row]:
    yield path_rate("ft2 8 4 4", 10_000, None) if bench.quick else path_rate("ft3 36", 4_000_000, 2e6)
    yield from join_rows(bench)
    yield notice_row(bench)
