"""Restart, saved state and election, with stock managers as the other party."""
import re
import signal
import stat

import pytest
from omni_path import OmniPath
from simulator import Simulator

SHAPE = "ft2 4 2 3"
OTHER = "node00010"
PATIENCE = 25
QUICK = "sminfo_polling_timeout 100\npolling_retry_number 3\n"


def routes(sim):
    return sim.run("dump_fts", "-n")


def members(sim):
    return sorted(re.findall(r"(?:MGID|PortGid)\.+(\S+)", sim.run("saquery", "--smkey", "1", "MCMR")))


def wait_for_hosts(sim):
    sim.wait(lambda: (hosts := sim.status()["hosts"])["joined"] == hosts["active"], "the hosts to join")


def wait_for_master(sim, node):
    """By what a third host's port has been told."""
    def lid(of):
        return re.search(r"^Lid:\.+(\d+)", sim.run("smpquery", "-D", "portinfo", "0", node=of), re.M)[1]
    sim.wait(lambda: re.search(r"^SMLid:\.+(\d+)", sim.run("smpquery", "-D", "portinfo", "0", node="node00004"),
                               re.M)[1] == lid(node), f"{node or 'the first host'} to rule")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_restart_keeps_routes_and_memberships_without_the_hosts_noticing(ending):
    with Simulator(SHAPE, "--hosts", patience=PATIENCE) as sim:
        manager = sim.weftd()
        wait_for_hosts(sim)
        sim.wait(lambda: [path.name for path in sim.folder.glob("weft-registrations*")] == ["weft-registrations"],
                 "the registrations to be saved")
        before = routes(sim), members(sim), sim.status()["hosts"]
        manager.process.send_signal(ending)
        manager.process.wait()
        sim.weftd()
        assert (routes(sim), members(sim), sim.status()["hosts"]) == before


def test_registrations_that_a_crash_left_stale_are_made_again():
    with Simulator(SHAPE, "--hosts", patience=PATIENCE) as sim:
        manager = sim.weftd()
        wait_for_hosts(sim)
        manager.stop()
        (sim.folder / "weft-registrations.unsaved").touch()
        before = sim.status()["hosts"]
        sim.weftd()
        sim.wait(lambda: sim.status()["hosts"] != before, "the hosts to register again")
        wait_for_hosts(sim)


def test_a_full_disk_loses_no_saved_state_and_stops_no_repair():
    with Simulator(SHAPE, patience=PATIENCE) as sim:
        sim.fault("unplug", OTHER)
        sim.weftd().stop()
        saved = (sim.folder / "guid2lid").read_text()
        sim.fault("plug", OTHER)
        manager = sim.weftd(wait=False, extra={"OSM_CACHE_DIR": "/dev/null/full"})
        assert manager.process.wait(sim.patience) == 1 and "/dev/null/full" in manager.output_path.read_text()
        manager = sim.manager(["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec weftd -F /dev/null -f /dev/null', "sh"])
        sim.wait(lambda: not sim.status()["ports"]["init"] + sim.status()["ports"]["armed"], "the port to come up")
        assert manager.stop() == 0
        assert len(saved) > 512 and (sim.folder / "guid2lid").read_text() == saved


def test_opensm_takes_over_the_lids_and_keys_that_weftd_saved():
    with Simulator(SHAPE, patience=PATIENCE) as sim:
        options = "m_key_protection_level 2\nm_key_lease_period 0\nm_key 0x5ec2e7ab\n"
        manager = sim.weftd("-F", sim.write(options + "m_key_per_port TRUE\n"))
        manager.stop()
        lids = sorted((sim.folder / "guid2lid").read_text().split("\n\n"))
        keys = re.findall(r" 0x0*(\w+)", (sim.folder / "guid2mkey").read_text())
        assert len(set(keys)) == 18 and stat.S_IMODE((sim.folder / "guid2mkey").stat().st_mode) == 0o600
        readable = [path for path in sim.folder.iterdir() if path.is_file() and path.stat().st_mode & stat.S_IROTH]
        assert not [path for path in readable for key in [*keys, "5ec2e7ab"] if key.encode() in path.read_bytes()]
        sim.weftds.clear()  # OpenSM tries keys that it knows may be wrong
        sim.opensm("-F", sim.write(options)).stop()
        assert sorted((sim.folder / "guid2lid").read_text().split("\n\n")) == lids
        assert re.findall(r" 0x0*(\w+)", (sim.folder / "guid2mkey").read_text()) == ["5ec2e7ab"] * 18


def test_weftd_takes_a_subnet_from_opensm_and_leaves_it_again():
    with Simulator(SHAPE, patience=PATIENCE) as sim:
        opensm = sim.opensm("-F", sim.write(QUICK), "-p", "1", "-R", "updn", node=OTHER)
        ours = sim.weftd("-F", sim.write(QUICK), "-p", "9")
        wait_for_master(sim, "")
        opensm.wait_for("Entering STANDBY")
        ours.stop()
        wait_for_master(sim, OTHER)


def test_weftd_hands_a_subnet_to_opensm_and_takes_it_back():
    with Simulator(SHAPE, patience=PATIENCE) as sim:
        ours = sim.weftd("-F", sim.write(QUICK + "sweep_interval 1\n"), "-p", "1")
        opensm = sim.opensm("-F", sim.write(QUICK), "-p", "9", node=OTHER)
        wait_for_master(sim, OTHER)
        ours.wait_for("handing over to")
        assert "ERR 2F" not in opensm.log()
        opensm.process.kill()
        wait_for_master(sim, "")


def test_a_weftd_standby_inherits_the_memberships():
    with Simulator(SHAPE, "--hosts", patience=PATIENCE) as sim:
        master = sim.weftd("-p", "9")
        wait_for_hosts(sim)
        before = members(sim)
        standby = sim.weftd(node=OTHER, wait=False)
        standby.wait_for("keeping a copy")
        master.process.kill()
        standby.wait_up()
        assert "has gone" in standby.log() and members(sim) == before


def omni_path_roles(sim):
    return sorted(re.findall(r"State: *(\w+)", sim.run("opasaquery", "-o", "sminfo")))


def test_weftd_takes_a_subnet_from_opa_fm():
    with OmniPath(SHAPE, patience=PATIENCE) as sim:
        sim.opa_fm(node=OTHER)
        sim.weftd("-p", "9", "-F", sim.write("sweep_interval 1\n"))
        sim.wait(lambda: omni_path_roles(sim) == ["Master", "Standby"], "opa-fm to stand by")


def test_weftd_hands_a_subnet_to_opa_fm_and_takes_it_back():
    with OmniPath(SHAPE, patience=PATIENCE) as sim:
        ours = sim.weftd("-F", sim.write(QUICK.replace("100", "1000") + "sweep_interval 1\n"))
        theirs = sim.opa_fm({"Common/Shared/Priority": "9"}, node=OTHER)
        ours.wait_for("handing over to")
        ups = ours.times_up()
        theirs.process.kill()
        ours.wait_up(ups + 1)
