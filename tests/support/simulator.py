"""Weft's simulator for end-to-end tests and benchmarks.

    with Simulator("ft2 4 2 4") as sim:         # a shape of `weft gen`, or the Path of a topology
        manager = sim.weftd()                   # or sim.opensm(); both wait for SUBNET UP
        assert "SMINFO_MASTER" in sim.run("sminfo", node=sim.hosts()[1])
        sim.fault("unplug", sim.switches()[0] + ":1")
        manager.wait_up(2)

Leaving the block fails if weftd broke a rule of the hardware, or crashed.
"""
import json
import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from places import WEFT, WEFTD
from testbed import Manager, Testbed, Words, generate

# This machine's own options file is about another fabric.
NO_OPTIONS_FILE = ["-F", os.devnull]


class Simulator(Testbed):
    """`options` are those of `weft sim run`, such as "--omni-path", "--hosts" or "--loss=0.05"."""

    node_variable = "WEFT_SIM_NODE"

    def __init__(self, topology: Path | str, *options: str | Path, patience: float = 120):
        super().__init__("simulator", patience)
        self.topology = topology.resolve() if isinstance(topology, Path) else generate(self.folder / "topo", topology)
        self.options = options
        self.weftds: dict[str, list[Manager]] = {}  # by node GUID

    def launch(self) -> None:
        with (self.folder / "simulator.err").open("w") as errors:
            self.process = self.start([WEFT, "sim", "run", "--json", "--no-manager", *self.options, self.topology],
                                      stdout=subprocess.PIPE, stderr=errors)
        assert self.process.stdout
        greeting = b""
        while not greeting.endswith(b"\n}\n"):
            ready, _, _ = select.select([self.process.stdout], [], [], self.patience)
            if not ready or not (more := os.read(self.process.stdout.fileno(), 4096)):
                raise RuntimeError(f"the simulator did not start:\n{self.errors()}")
            greeting += more
        details = json.loads(greeting)
        self.first_host: str = details["node"]["guid"]
        self.preload: str = details["preload"]
        self.environment |= {"WEFT_SIM": details["socket"], "LD_PRELOAD": self.preload,
                             self.node_variable: self.first_host}

    def errors(self) -> str:
        return (self.folder / "simulator.err").read_text(errors="replace")

    def __exit__(self, *failure: object) -> None:
        try:
            if not any(failure):
                self.check()
        finally:
            for process in reversed(self.processes[1:]):
                process.kill()
            self.process.terminate()  # it has a folder of its own to remove
            self.process.send_signal(signal.SIGCONT)
            status, errors = self.process.wait(self.patience), self.errors()
            super().__exit__()
        assert status == 0, f"the simulator exited with {status}:\n{errors}"

    def check(self) -> None:
        """A weftd that the test killed has not crashed, and one that refused to start has not either."""
        for manager in sum(self.weftds.values(), []):
            output = manager.output_path.read_text(errors="replace")
            crashed = manager.process.poll() in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE)
            assert not crashed and not re.search("Sanitizer|runtime error:", output), output + manager.log()[-2000:]
        if self.weftds:
            ours = [breach["text"] for breach in self.breaches() if breach["sender"]["guid"] in self.weftds]
            assert not ours, "weftd broke rules of the hardware:\n" + "\n".join(ours[:20])

    def guid(self, node: str) -> str:
        return self.run(WEFT, "sim", "on", node, "--", "printenv", self.node_variable).strip()

    def start(self, command: Words, node: str = "", extra: Mapping[str, str] | None = None,
              **streams: Any) -> subprocess.Popen[str]:
        """`node` is a GUID, a LID or a description; the default is the first host."""
        return super().start(command, node if not node or node.startswith("0x") else self.guid(node), extra, **streams)

    def nodes(self, kinds: str) -> list[str]:
        text = self.topology.read_text(errors="replace")
        return [f"0x{guid}" for guid in re.findall(rf'^(?:{kinds})\s*\d+\s*"\w-(\w{{16}})"', text, re.M)]

    def hosts(self) -> list[str]:
        """Node GUIDs, in the order of an ibnetdiscover file."""
        return self.nodes("Ca|Hca")

    def switches(self) -> list[str]:
        return self.nodes("Switch")

    def own_state(self, node: str) -> dict[str, str]:
        """Managers away from the first host each get a cache and a control socket, as on machines of their own."""
        if not node or self.guid(node) == self.first_host:
            return {}
        folder = self.folder / self.guid(node)
        folder.mkdir(exist_ok=True)
        return {"OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder), "WEFT_SOCKET": str(folder / "socket")}

    def start_manager(self, command: Words, node: str, wait: bool, extra: Mapping[str, str] | None) -> Manager:
        options = [] if {"-F", "--config"} & set(command) else NO_OPTIONS_FILE
        manager = self.manager([*command, *options], node, self.own_state(node) | dict(extra or {}))
        if command[0] == WEFTD:
            self.weftds.setdefault(self.guid(node) if node else self.first_host, []).append(manager)
        if wait:
            manager.wait_up()
        return manager

    def weftd(self, *options: str | Path, node: str = "", wait: bool = True,
              extra: Mapping[str, str] | None = None) -> Manager:
        """All breaches from its node count as its own: misbehave from another."""
        return self.start_manager([WEFTD, *options], node, wait, extra)

    def opensm(self, *options: str | Path, node: str = "", wait: bool = True,
               extra: Mapping[str, str] | None = None) -> Manager:
        return self.start_manager(["opensm", "-d2", *options], node, wait, extra)

    def write(self, text: str) -> Path:
        """A new file with this text, such as a manager's options."""
        descriptor, path = tempfile.mkstemp(dir=self.folder)
        with open(descriptor, "w") as file:
            file.write(text)
        return Path(path)

    def fault(self, *words: str) -> None:
        self.run(WEFT, "sim", *words)

    def status(self) -> Any:
        return json.loads(self.run(WEFT, "sim", "status", "--json"))

    def breaches(self) -> Any:
        process = self.start([WEFT, "sim", "breaches", "--json"], stdout=subprocess.PIPE)
        return json.loads(process.communicate(timeout=self.patience)[0])["breaches"]
