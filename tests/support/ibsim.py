"""Stock ibsim on a socket of its own, with managers and stock tools under its preload.

    with Ibsim(topology) as sim:
        manager = sim.manager([WEFTD])          # or ["opensm", "-d2"]
        manager.wait_up()
        assert "SMINFO_MASTER" in sim.run("sminfo")
"""
import os
import re
import subprocess
from pathlib import Path

from testbed import Manager, Testbed, Words, generate

__all__ = ["PRELOAD", "Ibsim", "Manager", "Words", "generate"]

PRELOAD = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"), None)


class Ibsim(Testbed):
    """A node is a name such as H-0002c90300000010; the default is the file's first."""

    node_variable = "SIM_HOST"

    def __init__(self, topology: Path, patience: float = 60):
        if not PRELOAD:
            raise RuntimeError("ibsim's preload is missing, and without it a manager would open a real device")
        super().__init__("ibsim", patience)
        self.topology = Path(topology).resolve()
        # The stock preload's read() copies 320 bytes out of its own buffer of 288.
        suppressions = self.folder / "suppressions"
        suppressions.write_text(f"interceptor_via_lib:{PRELOAD.name}\n")
        sanitizer = f":verify_asan_link_order=0:suppressions={suppressions}"
        self.environment |= {"IBSIM_SOCKNAME": self.folder.name, "LD_PRELOAD": str(PRELOAD),
                             "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + sanitizer}

    def launch(self) -> None:
        text = self.topology.read_text(errors="replace")
        nodes = re.findall(r"^(Switch|Ca|Hca|Rt)\s*(\d+)", text, re.M)
        limits = {"-N": len(nodes), "-S": sum(kind == "Switch" for kind, _ in nodes),
                  "-P": sum(int(ports) + 1 for _, ports in nodes)}
        sizes = [word for flag, size in limits.items() for word in (flag, str(size + 8))]
        self.process = self.start(["ibsim", "-s", *sizes, "-L", "49152", self.topology], extra={"LD_PRELOAD": ""},
                                  stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.wait(lambda: f"@{self.folder.name}:ctl" in Path("/proc/net/unix").read_text(), "ibsim's socket")

    def console(self, line: str) -> None:
        """A command for ibsim, such as `Unlink "S-0002c90200000020"[3]`."""
        print(line, file=self.process.stdin, flush=True)

    def trunks(self) -> list[str]:
        """Both ends of each cable between switches, as the console names them."""
        ends, switch = [], ""
        for line in self.topology.read_text(errors="replace").splitlines():
            if header := re.match(r'(Switch|Ca|Hca|Rt)\s*\d+\s*("[^"]+")', line):
                switch = header[2] if header[1] == "Switch" else ""
            elif switch and (port := re.match(r'(\[\d+\])[^"]*"S', line)):
                ends.append(switch + port[1])
        return ends
