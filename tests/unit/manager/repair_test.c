#include "rig.h"

#include "route/quality.h"

static struct rig *running(const char *shape, bool hosts)
{
	struct rig *rig = rig_of_shape(
		shape, &(struct sim_options){ .hosts = hosts, .service_ns = 20 * MICROSECONDS });

	rig_bring_up(rig, NULL);
	station_settle(&rig->first);
	rig_check_each_write(rig);
	sim_reset_counts(rig->sim);
	return rig;
}

static double bandwidth(const struct rig *rig)
{
	const struct snapshot *snapshot = manager_current(rig->first.manager);
	struct quality quality = quality_bandwidth(snapshot->fabric, snapshot->tables, 50, 1);

	return quality.ebb + quality.shift;
}

/* Whichever cable it is: on the manager's own paths, or the one that its trap would take. */
static void try_every_cable(const char *shape)
{
	struct rig *rig = running(shape, true);
	const struct fabric *fabric = sim_fabric(rig->sim);
	double whole = bandwidth(rig);

	for (port_id port = 0; port < fabric->port_count; port++) {
		port_id peer = fabric->ports[port].peer;
		uint64_t began = loop_now(rig->loop);

		if (peer == NO_PORT || peer < port || !port_is_on_switch(fabric, port) ||
		    !port_is_on_switch(fabric, peer))
			continue;
		sim_unplug(rig->sim, port);
		station_await_up(&rig->first);
		assert_true(loop_now(rig->loop) - began < 50 * MILLISECONDS);
		rig_assert_sound(rig);
		sim_plug(rig->sim, port);
		station_settle(&rig->first);
		rig_assert_sound(rig);

		assert_float_equal(bandwidth(rig), whole, 1e-6);
	}
	assert_true(rig->checked_writes > 0);
	rig_free(rig);
}

TEST(any_cable_is_routed_round_at_once_and_used_again_later)
{
	try_every_cable("ft2 4 3 3");
	try_every_cable("ft3 4");
}

TEST(a_trap_leads_to_reading_only_the_switches_concerned)
{
	struct rig *rig = running("ft3 8", false);

	rig_fault(rig, "unplug leaf05-001:6");
	station_await_up(&rig->first);
	/* Two switches of eight ports, each of which may be read for its trap and for its
	 * neighbour's. */
	assert_in_range(sim_counts(rig->sim).gets, 9, 4 * 9);
	assert_int_equal(sim_set_count(rig->sim, ATTR_PORT_INFO), 0);
	rig_free(rig);
}

TEST(a_host_that_comes_or_goes_moves_no_other_route)
{
	struct rig *rig = running("ft3 6", false);
	port_id host = rig_port(rig, "node00020");
	uint32_t lid = sim_fabric(rig->sim)->ports[host].lid;
	struct tables *before = sim_read_tables(rig->sim);

	for (int plugged = 0; plugged < 2; plugged++) {
		rig_fault(rig, plugged ? "plug node00020" : "unplug node00020");
		station_settle(&rig->first);
		rig_assert_sound(rig);

		struct tables *now = sim_read_tables(rig->sim);

		for (uint32_t row = 0; row < before->switch_count; row++)
			for (uint32_t each = 1; each <= before->top_lid; each++)
				if (each != lid)
					assert_int_equal(tables_port(now, row, each),
							 tables_port(before, row, each));
		tables_unref(now);
	}
	assert_int_equal(sim_fabric(rig->sim)->ports[host].lid, lid);
	tables_unref(before);
	rig_free(rig);
}

TEST(the_poll_catches_what_no_trap_tells)
{
	struct rig *rig = running("ft2 4 2 2", false);
	struct policy *deaf = policy_new();

	deaf->options.sweep_on_trap = false;
	manager_set_policy(rig->first.manager, deaf);
	station_settle(&rig->first);
	rig_fault(rig, "unplug leaf002:3");
	station_settle(&rig->first);
	rig_assert_sound(rig);
	policy_unref(deaf);
	rig_free(rig);
}

TEST(a_rebooted_or_replugged_node_is_brought_back)
{
	static const char *const faults[] = { "reboot spine000 1ms", "reboot leaf002 3s",
					      "reboot leaf000 1ms", "reboot node00005 1ms",
					      "flap node00000 1 10ms" };

	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		struct rig *rig = running("ft2 4 2 2", true);

		rig_fault(rig, faults[i]);
		station_settle(&rig->first);
		rig_assert_sound(rig);
		assert_int_equal(sim_host_counts(rig->sim).joined,
				 sim_host_counts(rig->sim).active);
		rig_free(rig);
	}
}

TEST(a_burst_is_taken_in_few_rounds)
{
	struct rig *rig = running("ft2 8 4 8", false);
	const struct fabric *fabric = sim_fabric(rig->sim);

	for (int plugged = 0; plugged < 2; plugged++) {
		uint64_t ups = manager_report(rig->first.manager).ups;

		for (node_id node = 1; node < fabric->node_count; node++)
			if (fabric->nodes[node].type == NODE_ADAPTER)
				(plugged ? sim_plug : sim_unplug)(rig->sim,
								  fabric->nodes[node].port0 + 1);
		station_settle(&rig->first);
		rig_assert_sound(rig);
		assert_in_range(manager_report(rig->first.manager).ups - ups, 1, 3);
	}
	rig_free(rig);
}

TEST(a_switch_that_goes_mute_does_not_block_repairs)
{
	struct rig *rig = running("ft2 4 3 2", false);

	rig_fault(rig, "mute spine000");
	rig_fault(rig, "unplug leaf002:4");
	station_settle(&rig->first);
	assert_true(manager_report(rig->first.manager).up);
	rig_fault(rig, "unmute spine000");
	station_settle(&rig->first);
	rig_assert_sound(rig);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_cable_is_routed_round_at_once_and_used_again_later),
		cmocka_unit_test(a_trap_leads_to_reading_only_the_switches_concerned),
		cmocka_unit_test(a_host_that_comes_or_goes_moves_no_other_route),
		cmocka_unit_test(the_poll_catches_what_no_trap_tells),
		cmocka_unit_test(a_rebooted_or_replugged_node_is_brought_back),
		cmocka_unit_test(a_burst_is_taken_in_few_rounds),
		cmocka_unit_test(a_switch_that_goes_mute_does_not_block_repairs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
