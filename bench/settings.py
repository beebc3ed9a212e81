"""Bring-up with 20 partitions and QoS, beside OpenSM on stock ibsim."""
import re
from collections.abc import Iterator
from pathlib import Path

from bringup import OPENSM, Figures, Trial
from harness import Bench, Row
from ibsim import Ibsim, Words
from places import WEFTD

TENANTS = 20


def measure(topology: Path, command: Words) -> Figures:
    with Ibsim(topology, patience=1800) as sim:
        return Trial(sim, command).bring_up()


def rows(bench: Bench) -> Iterator[Row]:
    for shape in ["ft2 36 18 18"] if bench.quick else ["ft2 36 18 18", "ft3 24"]:
        topology, partitions, options = bench.generate(shape), bench.scratch / "tenants", bench.scratch / "options"
        guids = [f"0x{guid}" for guid in re.findall(r"^\[1\]\((\w+)\)", topology.read_text(), re.M)]
        partitions.write_text("Default=0x7fff, ipoib : ALL, SELF=full;\n" + "".join(
            f"{key + 1}, ipoib, defmember=full :\n" + ",\n".join(guids[key::TENANTS]) + ";\n"
            for key in range(TENANTS)))
        options.write_text(f"qos TRUE\nuse_optimized_slvl TRUE\npartition_config_file {partitions}\n")
        ours, theirs = (measure(topology, [*command, "-F", options]) for command in ([str(WEFTD)], OPENSM))
        for key, what, unit in [("up_s", "bring-up", "s"), ("cpu_s", "CPU", "s"), ("packets", "packets", "")]:
            yield Row(f"{shape}, partitions and QoS: {what}", ours[key], unit, theirs[key], target=2 if unit else None)
