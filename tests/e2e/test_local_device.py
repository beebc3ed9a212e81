"""weftd on adapters that are unusual, unfit or gone, and on fabrics that pass only directed routes."""
import os
import subprocess

import pytest
from places import WEFTD
from simulator import NO_OPTIONS_FILE, Simulator


def refusal(sim, *options, extra=None):
    process = sim.start([WEFTD, *NO_OPTIONS_FILE, "-f", os.devnull, *options], extra=extra, stderr=subprocess.PIPE)
    message = process.communicate(timeout=sim.patience)[1]
    assert process.returncode == 1, message
    return message


@pytest.mark.parametrize("device, options, cause, remedy", [
    ("--ethernet", [], "is an Ethernet port", "change its link type"),
    ("--virtual-function", [], "may not send subnet management packets", "use a physical function"),
    ("--no-hosts", ["-g", "0x1234"], "is not the port that was asked for", "name this one"),
])
def test_an_unfit_port_is_refused_by_name(device, options, cause, remedy):
    with Simulator("pair", device, "--device-name=mlx5_7") as sim:
        message = refusal(sim, *options)
        assert "mlx5_7 port 1" in message and cause in message and remedy in message


def test_a_host_with_no_device_is_told_what_to_load():
    with Simulator("pair") as sim:
        message = refusal(sim, extra={"WEFT_SIM": str(sim.folder / "absent")})
        assert "no RDMA device" in message and "Load the adapter's driver" in message


def test_weftd_exits_when_its_device_goes():
    """So that its service is restarted, and takes the port again after a driver reload or a firmware reset."""
    with Simulator("pair") as sim:
        manager = sim.weftd()
        sim.check()
        sim.weftds.clear()
        sim.process.terminate()
        assert manager.process.wait(sim.patience) == 1
        assert "mlx5_0 port 1 has gone" in manager.log()


@pytest.mark.parametrize("oddity", [["--fault=directed-only"], ["--fault=directed-only", "--omni-path"],
                                    ["--split-devices"], ["--split-devices", "--fault=directed-only"]], ids=" ".join)
def test_bring_up_repair_and_takeover(oddity):
    with Simulator("ft2 2 2 2", "--hosts", *oddity) as sim:
        master = sim.weftd("-p", "5")
        sim.wait(lambda: sim.status()["hosts"]["resolved"] == 4, "the administrator to answer every host")
        sim.fault("unplug", "leaf000:3")
        master.wait_up(2)
        standby = sim.weftd(node=sim.hosts()[3], wait=False)
        standby.wait_for("the master is Weft too")
        master.process.kill()
        standby.wait_up()
