"""A subnet does not lose its partitions because their file is no longer there, or no longer named."""
import signal

import pytest
from omni_path import OmniPath
from simulator import Simulator

SHAPE = "ft2 2 1 2"
TENANTS = "Default=0x7fff : ALL=limited; tenant=0x21 : ALL=full;"
COMPLAINT = "partitions came from a file, and now there is none"


def keys(sim):
    return sim.run("smpquery", "-D", "pkeys", "0", node="node00002")


@pytest.mark.parametrize("omni_path", [False, True])
def test_at_a_restart(omni_path):
    with (OmniPath if omni_path else Simulator)(SHAPE) as sim:
        sim.weftd(*(["--opafm", sim.config()] if omni_path else ["-P", sim.write(TENANTS)])).stop()
        manager = sim.weftd(wait=False)
        assert manager.process.wait(sim.patience) == 2 and COMPLAINT in manager.log()
        assert omni_path or "0x8021" in keys(sim)

        state = sim.folder / "weft-state"
        state.write_text(state.read_text().replace("partitioned\n", ""))
        sim.weftd()
        assert omni_path or "0x8021" not in keys(sim)


def test_at_a_reload_and_a_takeover():
    with Simulator(SHAPE) as sim:
        options = sim.write(f"partition_config_file {sim.write(TENANTS)}\n")
        master = sim.weftd("-p", "9", "-F", options)
        options.write_text("sm_priority 9\n")
        master.process.send_signal(signal.SIGHUP)
        master.wait_for(COMPLAINT)

        standby = sim.weftd(node="node00003", wait=False)
        standby.wait_for("keeping a copy")
        master.process.kill()
        assert standby.process.wait(sim.patience) == 2 and COMPLAINT in standby.log()
        assert "0x8021" in keys(sim)
