#include "rig.h"

static struct rig *running(const char *shape)
{
	struct rig *rig = rig_of_shape(shape, &(struct sim_options){ .hosts = true });

	rig_bring_up(rig, NULL);
	station_settle(&rig->first);
	return rig;
}

/* How many entries for hosts lead out of this port. */
static unsigned routes_over(const struct rig *rig, const char *name)
{
	struct fabric *fabric = sim_read_fabric(rig->sim);
	struct tables *tables = sim_read_tables(rig->sim);
	port_id port = rig_port(rig, name);
	unsigned count = 0;

	for (uint32_t lid = 1; lid <= tables->top_lid; lid++)
		count += fabric_port_at(fabric, lid) != NO_PORT &&
			 !port_is_on_switch(fabric, fabric_port_at(fabric, lid)) &&
			 tables_port(tables, port_node(fabric, port)->switch_index, lid) ==
				 fabric->ports[port].number;
	tables_unref(tables);
	fabric_unref(fabric);
	return count;
}

static void drain(struct rig *rig, const char *name, bool drained)
{
	const struct fabric *seen = manager_current(rig->first.manager)->fabric,
			    *real = sim_fabric(rig->sim);
	port_id port = rig_port(rig, name);

	manager_drain(rig->first.manager,
		      seen->nodes[fabric_find_node(seen, port_node(real, port)->guid)].port0 +
			      real->ports[port].number,
		      drained);
	station_await_up(&rig->first);
}

static void assert_still_sound(void *rig, node_id node G_GNUC_UNUSED,
			       unsigned attribute G_GNUC_UNUSED, uint32_t modifier G_GNUC_UNUSED)
{
	rig_assert_sound(rig);
}

TEST(a_drain_empties_a_cable_or_switch_with_every_pair_reachable_throughout)
{
	static const char *const cases[][2] = { { "leaf01-001:3", "leaf01-001:3" },
						{ "spine02-000", "leaf02-001:3" },
						{ "core00-000", "spine01-000:3" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct rig *rig = running("ft3 4");
		unsigned whole = routes_over(rig, cases[i][1]);

		assert_true(whole > 0);
		sim_on_write(rig->sim, assert_still_sound, rig);
		drain(rig, cases[i][0], true);
		assert_int_equal(routes_over(rig, cases[i][1]), 0);
		station_stop(&rig->first);
		station_start(&rig->first, NULL);
		station_settle(&rig->first);
		assert_int_equal(routes_over(rig, cases[i][1]), 0);
		drain(rig, cases[i][0], false);
		station_settle(&rig->first);
		assert_int_equal(routes_over(rig, cases[i][1]), whole);
		rig_free(rig);
	}
}

TEST(a_flapping_cable_is_damped_for_longer_each_time)
{
	struct rig *rig = running("ft2 4 2 2");

	rig_check_each_write(rig);
	for (unsigned seconds = 60; seconds <= 120; seconds *= 2) {
		g_autofree char *said = g_strdup_printf(
			"keeps going down, so routes avoid it until it has been quiet for %u s",
			seconds);

		rig_fault(rig, "flap leaf002:3 4 1s");
		loop_run_for(rig->loop, (seconds - 10) * SECONDS);
		assert_logged(&rig->first, said);
		assert_int_equal(routes_over(rig, "leaf002:3"), 0);
		rig_assert_sound(rig);
		loop_run_for(rig->loop, 30 * SECONDS);
		assert_true(routes_over(rig, "leaf002:3") > 0);
	}
	rig_free(rig);
}

TEST(the_last_cable_to_a_host_is_used_however_it_behaves)
{
	struct rig *rig = running("ft2 3 1 2");

	rig_fault(rig, "flap leaf002:3 6 1s");
	station_settle(&rig->first);
	assert_logged(&rig->first, "routes avoid it");
	rig_assert_sound(rig);
	rig_free(rig);
}

static void storm(struct rig *rig, const char *fault, int count)
{
	for (int i = 0; i < count; i++) {
		rig_fault(rig, fault);
		loop_run_for(rig->loop, 5 * MILLISECONDS);
	}
}

TEST(a_trap_storm_is_logged_briefly_and_takes_the_cable_out_of_the_routes)
{
	struct rig *rig = running("ft2 4 2 2");
	size_t logged = rig->first.log->len;

	storm(rig, "trap leaf002:3 129", 400);
	station_settle(&rig->first);
	assert_logged(&rig->first, "keeps reporting errors");
	assert_true(rig->first.log->len - logged < 3000);
	assert_int_equal(routes_over(rig, "leaf002:3"), 0);
	rig_assert_sound(rig);

	sim_reset_counts(rig->sim);
	storm(rig, "trap leaf001:3 128", 2000);
	assert_true(sim_counts(rig->sim).gets < 2000);
	rig_free(rig);
}

TEST(a_babbling_port_is_disabled_only_if_the_site_asks)
{
	struct rig *rig = running("ft2 4 2 2");
	struct policy *policy = policy_new();

	policy->options.babbling_port_policy = true;
	manager_set_policy(rig->first.manager, policy);
	storm(rig, "trap leaf002:3 130", 300);
	station_settle(&rig->first);
	assert_int_equal(sim_fabric(rig->sim)->ports[rig_port(rig, "leaf002:3")].physical_state,
			 PHYS_DISABLED);
	rig_assert_sound(rig);
	policy_unref(policy);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_drain_empties_a_cable_or_switch_with_every_pair_reachable_throughout),
		cmocka_unit_test(a_flapping_cable_is_damped_for_longer_each_time),
		cmocka_unit_test(the_last_cable_to_a_host_is_used_however_it_behaves),
		cmocka_unit_test(
			a_trap_storm_is_logged_briefly_and_takes_the_cable_out_of_the_routes),
		cmocka_unit_test(a_babbling_port_is_disabled_only_if_the_site_asks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
