"""A simulated Omni-Path fabric under stock opa-fm or under weftd, for tests that compare the two.

    with OmniPath("ft2 4 2 4") as sim:
        manager = sim.opa_fm({"Common/Sm/Lmc": "1"})    # or sim.weftd()
        assert "Active" in sim.run("opaportinfo")
"""
import re
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from pathlib import Path

from places import PEERS
from simulator import Simulator
from testbed import Manager

STOCK_CONFIG = PEERS / "etc/opa-fm/opafm.xml"
SWEEP_END = "DISCOVERY CYCLE END"
# opa-fm keeps a socket in /var/lib/opa-fm, and scripts such as opafabricinfo name their tools by full path.
PRIVATE_MOUNTS = ('mount -t tmpfs tmpfs /var/lib && mkdir /var/lib/opa-fm && mount --bind "$0" /usr/sbin '
                  '&& exec "$@"')
QUIET = {"Common/Shared/SubnetSize": "64", "Common/Shared/CoreDumpLimit": "0", "Common/Shared/SslSecurityEnable": "0",
         "Common/Pm/Start": "0", "Common/Pm/ShortTermHistory/Enable": "0", "Common/Sm/TrapHoldDown": "0",
         # The PA may register before its engine runs, and is then not found until it renews.
         "Common/Pm/ServiceLease": "5"}


def private(*command: str | Path) -> list[str | Path]:
    """The command with mounts of its own, and no network. It keeps its process number."""
    return ["unshare", "--map-root-user", "--mount", "--net", "sh", "-c", PRIVATE_MOUNTS, PEERS / "usr/sbin", *command]


class OpaFm(Manager):
    def times_up(self) -> int:
        return self.log().count(SWEEP_END)

    def wait_up(self, times: int = 1) -> None:
        self.wait_for(SWEEP_END, times)

    def first_sweep(self) -> tuple[float, int]:
        """Its seconds and packets, as opa-fm counts them."""
        packets, seconds = re.findall(rf"{SWEEP_END}.* (\d+) packets, \d+ retries, ([\d.]+) sec", self.log())[0]
        return float(seconds), int(packets)


class OmniPath(Simulator):
    def __init__(self, topology: Path | str, *options: str | Path, patience: float = 120):
        super().__init__(topology, "--omni-path", *options, patience=patience)

    def config(self, settings: Mapping[str, str] | None = None) -> Path:
        """The file that opa-fm ships, with the text of some elements changed. Keys are ElementTree paths."""
        tree = ET.parse(STOCK_CONFIG)
        for path, text in (QUIET | dict(settings or {})).items():
            element = tree.find(path)
            if element is None:
                parent, _, name = path.rpartition("/")
                element = ET.SubElement(tree.findall(parent)[0], name)
            element.text = text
        return self.write(ET.tostring(tree.getroot(), encoding="unicode", short_empty_elements=False))

    def opa_fm(self, settings: Mapping[str, str] | None = None, node: str = "", wait: bool = True) -> OpaFm:
        """Its performance manager is off unless "Common/Pm/Start" is "1"."""
        log, output = (self.folder / f"opafm{len(self.processes)}.{kind}" for kind in ("log", "out"))
        config = self.config({"Common/Shared/LogFile": str(log)} | dict(settings or {}))
        with output.open("w") as file:
            process = self.start(private("sm", "-n", "-e", "sm_0", "-X", config), node, stdout=file, stderr=file)
        manager = OpaFm(self, process, log, output)
        if wait:
            manager.wait_up()
        return manager
