"""Partitions, QoS and congestion settings: weftd must leave in the devices what stock OpenSM does."""
import re
import signal

import pytest
from ibsim import Ibsim, generate
from places import WEFTD
from simulator import Simulator

SHAPE = "ft2 2 2 3"
# Directed routes from the first host: itself, its switch, and two of its neighbours.
HOME, LEAF, HOSTS = "0", "0,1", ["0,1,2", "0,1,3"]

QOS = """
qos TRUE
max_op_vls 3
qos_high_limit 4
qos_vlarb_high 0:8,1:0,6:16
qos_vlarb_low 0:0,1:64,2:128,5:192
qos_sl2vl 0,1,2,3,4,5,6,7,15,15,1,1,2,2,3,3
qos_ca_high_limit 9
qos_ca_sl2vl 1,0,1,0,2,3,2,3,0,0,0,0,0,0,0,15
qos_ca_vlarb_low 3:32,2:16
"""

CONGESTION = """
congestion_control TRUE
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x1e
cc_sw_cong_setting_credit_mask 0x6
cc_sw_cong_setting_threshold 0xc
cc_sw_cong_setting_packet_size 3
cc_sw_cong_setting_credit_starvation_threshold 5
cc_sw_cong_setting_credit_starvation_return_delay 1:77
cc_sw_cong_setting_marking_rate 10
cc_ca_cong_setting_port_control 1
cc_ca_cong_setting_control_map 0x9
cc_ca_cong_setting_ccti_timer 3 150
cc_ca_cong_setting_ccti_increase 3 2
cc_ca_cong_setting_trigger_threshold 0 7
cc_ca_cong_setting_ccti_min 0 1
cc_cct """ + ",".join(f"{index % 4}:{index}" for index in range(70)) + "\n"


def field(sim, name, route, *port):
    return re.search(rf"^{name}:\.*(\S+)", sim.run("smpquery", "-D", "portinfo", route, *port), re.M)[1]


def keys(sim, route, *port):
    found = re.findall(r" 0x(\w{4})", sim.run("smpquery", "-D", "pkeys", route, *port))
    return {index: int(key, 16) for index, key in enumerate(found) if int(key, 16) & 0x7fff}


def enforcement(sim, port):
    return field(sim, "PartEnforceInb", LEAF, port) + field(sim, "PartEnforceOutb", LEAF, port)


def port_guids(sim):
    return [re.search(r"PortGuid:\.*(\S+)", sim.run("smpquery", "-D", "nodeinfo", route))[1] for route in HOSTS]


def partition_state(sim):
    return ([keys(sim, route) for route in [HOME, LEAF, *HOSTS]],
            [(sorted(keys(sim, LEAF, port).values()), enforcement(sim, port)) for port in "123"],
            enforcement(sim, "4"))


def lane_state(sim):
    ports = [(HOME,), (HOSTS[0],), (LEAF, "2"), (LEAF, "4")]
    return [(sim.run("smpquery", "-D", "sl2vl", *port).splitlines(), sim.run("smpquery", "-D", "vlarb", *port),
             field(sim, "VLHighLimit", *port)) for port in ports]


def congestion_state(sim):
    def ask(what, route):
        return re.sub(r"Lid \d+", "", sim.run("ibccquery", what, field(sim, "Lid", route)))
    return (ask("SwitchCongestionSetting", LEAF), ask("CACongestionSetting", HOSTS[0]),
            ask("CongestionControlTable", HOSTS[0]))


def under_both(options, read):
    """What `read` finds after OpenSM, once weftd has been seen to leave the same."""
    states = []
    for manager in (Simulator.opensm, Simulator.weftd):
        with Simulator(SHAPE) as sim:
            running = manager(sim, *options(sim))
            if manager is Simulator.opensm:  # its first sweep maps SLs before it has settled how many lanes there are
                running.process.send_signal(signal.SIGHUP)
                running.wait_up(2)
            states.append(read(sim))
    assert states[1] == states[0]
    return states[0]


@pytest.mark.parametrize("flags, everyone, directions", [([], "limited", "11"), (["-W", "-Z", "in"], "full", "10")])
def test_partitions_are_programmed_as_by_opensm(flags, everyone, directions):
    def options(sim):
        first, second = port_guids(sim)
        return [*flags, "-P", sim.write(f"""Default=0x7fff, ipoib : ALL={everyone}, SELF=full;
            a=0x0102 : ALL_CAS=full, {second}=limited;
            b=0x0201 : {first}=both, ALL_SWITCHES;
            c=0x0003, indx0 : {second}=full;""")]

    ends, edges, trunk = under_both(options, partition_state)
    assert ends[3][0] == 0x8003 and edges[1][1] == directions and trunk == "00"


@pytest.mark.parametrize("optimized", ["TRUE", "FALSE"])
def test_lanes_are_programmed_as_by_opensm(optimized):
    state = under_both(lambda sim: ["-F", sim.write(f"{QOS}use_optimized_slvl {optimized}\n")], lane_state)
    assert [limit for _, _, limit in state] == ["9", "9", "4", "4"]


def test_congestion_control_is_programmed_as_by_opensm():
    switch, adapter, table = under_both(lambda sim: ["-F", sim.write(CONGESTION)], congestion_state)
    assert re.search(r"Marking_Rate:\.*10\n", switch) and re.search(r"CCTI_Timer:\.*150\n", adapter)
    assert re.search(r"CCTI_Limit:\.*69\n", table)


def test_a_reload_moves_no_key_and_a_bad_one_changes_nothing():
    with Simulator(SHAPE) as sim:
        partitions = sim.write("a=1 : ALL=full; b=2 : ALL=full; c=3 : ALL=full;")
        manager = sim.weftd("-P", partitions)
        partitions.write_text("d=4 : ALL=full; b=2 : ALL; c=3 : ALL=full;")
        manager.process.send_signal(signal.SIGHUP)
        wanted = {0: 0x7fff, 2: 0x0002, 3: 0x8003, 4: 0x8004}
        sim.wait(lambda: keys(sim, HOSTS[0]) == keys(sim, LEAF, "2") == wanted, "the new keys")
        partitions.write_text("Default=0x7fff : ALL;\nb=2 ; ALL;")
        manager.process.send_signal(signal.SIGHUP)
        manager.wait_for(f"{partitions}:2:")
        assert keys(sim, HOSTS[0]) == wanted and enforcement(sim, "2") == "11"


def test_old_partitions_go_when_a_site_has_none_any_more():
    with Simulator(SHAPE) as sim:
        sim.weftd("-P", sim.write("".join(f"{key} : ALL_CAS=full;" for key in range(1, 41)))).stop()
        assert len(keys(sim, HOSTS[0])) == 41
        (sim.folder / "weft-state").unlink()
        sim.weftd()
        assert keys(sim, HOSTS[0]) == {0: 0xffff}


def test_a_bad_partition_file_stops_the_start():
    with Simulator(SHAPE) as sim:
        sim.run(WEFTD, "-F", "/dev/null", "-P", sim.write("a=1 ; ALL;"), exits=2)
        assert field(sim, "LinkState", HOME) == "Initialize"


def test_stock_ibsim_takes_partitions_and_lanes(tmp_path):
    (tmp_path / "partitions.conf").write_text("a=0x10 : ALL_CAS=full;")
    (tmp_path / "opensm.conf").write_text(QOS)
    with Ibsim(generate(tmp_path / "topo", SHAPE)) as sim:
        manager = sim.manager([WEFTD, "-F", tmp_path / "opensm.conf", "-P", tmp_path / "partitions.conf"])
        manager.wait_up()
        assert keys(sim, HOSTS[0]) == keys(sim, LEAF, "2") == {0: 0x7fff, 1: 0x8010}
        assert "| 1| 0| 1| 0| 2| 3| 2| 3| 0|" in sim.run("smpquery", "-D", "sl2vl", HOSTS[0])
        assert "| 0| 1| 2| 3| 0| 1| 2| 3|15|" in sim.run("smpquery", "-D", "sl2vl", LEAF, "4")
        assert "refused" not in manager.log()
