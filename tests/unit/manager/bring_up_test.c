#include "rig.h"

#include "files/saved_state.h"

static const struct port *port_called(const struct rig *rig, const char *name)
{
	return &sim_fabric(rig->sim)->ports[rig_port(rig, name)];
}

static void come_up(struct rig *rig)
{
	rig_bring_up(rig, NULL);
	rig_free(rig);
}

TEST(every_shape_comes_up)
{
	static const char *const shapes[] = { "ft2 4 2 4", "ft2 3 2 2 3",   "ft3 6",
					      "dfp 3 2 2", "torus 3 3 3 1", "random 20 4 2" };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		for (uint32_t seed = 0; seed < 3; seed++) {
			struct shape_options how = { .cut = 0.05 * seed,
						     .absent = 0.1 * seed,
						     .shuffle = seed,
						     .seed = seed,
						     .aggregation = seed == 2 };

			come_up(rig_new(shape_build(shapes[i], &how, NULL), NULL));
		}
}

TEST(every_speed_is_read_as_the_link_runs)
{
	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++) {
		struct shape_options how = { .link = { speed, speed == SPEED_HDR ? 2 : 4 } };
		struct rig *rig = rig_new(shape_build("ft2 2 1 1", &how, NULL), NULL);

		rig_bring_up(rig, NULL);
		const struct fabric *seen = manager_current(rig->first.manager)->fabric;

		fabric_each_port(port, seen)
			if (seen->ports[port].peer != NO_PORT)
				assert_int_equal(link_mbps(seen->ports[port].link),
						 link_mbps(how.link));
		rig_free(rig);
	}
}

TEST(adapters_back_to_back)
{
	come_up(rig_of_text("Ca 1 \"a\"\n[1] \"b\"[1]\n\nCa 1 \"b\"\n[1] \"a\"[1]\n", NULL));
}

/* Two-port adapters, the manager's among them; parallel and loopback cables; a router. */
static const char odd_wiring[] =
	"Ca 2 \"home\"\n[1] \"s\"[1]\n[2] \"t\"[1]\n\n"
	"Switch 8 \"s\"\n[1] \"home\"[1]\n[2] \"t\"[2]\n[3] \"t\"[3]\n[4] \"s\"[5]\n[5] \"s\"[4]\n[6] \"dual\"[2]\n\n"
	"Switch 8 \"t\"\n[1] \"home\"[2]\n[2] \"s\"[2]\n[3] \"s\"[3]\n[6] \"dual\"[1]\n[7] \"router\"[1]\n\n"
	"Ca 2 \"dual\"\n[1] \"t\"[6]\n[2] \"s\"[6]\n\n"
	"Rt 1 \"router\"\n[1] \"t\"[7]\n";

TEST(odd_wiring_comes_up)
{
	come_up(rig_of_text(odd_wiring, NULL));
}

TEST(the_manager_may_sit_on_a_switch)
{
	struct rig *rig = rig_of_text(odd_wiring, NULL);

	rig->first.at = rig_port(rig, "t");
	come_up(rig);
}

TEST(found_and_saved_lids_are_kept)
{
	struct fabric *topology = shape_build("ft2 2 2 3", NULL, NULL);
	port_id found = topology->nodes[1].port0 + (topology->nodes[1].type != NODE_SWITCH);
	struct rig *rig;

	topology->ports[found].lid = 700;
	rig = rig_new(topology, NULL);
	saved_state_put_lid(rig->first.saved, port_called(rig, "node00004")->guid, 900, 0);
	saved_state_put_lid(rig->first.saved, 0xabc, 2, 0);
	rig_bring_up(rig, NULL);
	assert_int_equal(sim_fabric(rig->sim)->ports[found].lid, 700);
	assert_int_equal(port_called(rig, "node00004")->lid, 900);
	assert_int_equal(port_called(rig, "node00000")->lid, 1);
	/* That of an absent port waits for it. */
	assert_int_equal(fabric_port_at(manager_current(rig->first.manager)->fabric, 2), NO_PORT);
	rig_free(rig);
}

TEST(lmc_gives_adapters_aligned_runs)
{
	struct rig *rig = rig_of_shape("ft2 3 4 3", NULL);
	struct policy *policy = policy_new();

	policy->options.lmc = 2;
	rig_bring_up(rig, policy);
	assert_int_equal(port_called(rig, "node00005")->lmc, 2);
	assert_int_equal(port_called(rig, "node00005")->lid % 4, 0);
	assert_int_equal(port_called(rig, "leaf000")->lmc, 0);
	policy_unref(policy);
	rig_free(rig);
}

TEST(both_ends_agree_on_mtu_and_lanes)
{
	struct fabric *topology = shape_build("ft2 2 1 2", NULL, NULL);
	port_id near = topology->home, far = topology->ports[near].peer;

	topology->ports[near].mtu_cap = MTU_1024;
	topology->ports[far].lane_cap = 2;
	struct rig *rig = rig_new(topology, NULL);

	rig_bring_up(rig, NULL);
	const struct port *ports = sim_fabric(rig->sim)->ports;

	assert_true(ports[near].mtu == MTU_1024 && ports[far].mtu == MTU_1024);
	assert_true(ports[near].lanes == 2 && ports[far].lanes == 2);
	rig_free(rig);
}

TEST(a_silent_node_delays_nobody_and_joins_when_it_speaks)
{
	static const char *const silent[] = { "node00007", "spine001" };

	for (size_t i = 0; i < G_N_ELEMENTS(silent); i++) {
		struct rig *rig = rig_of_shape("ft2 4 2 4", NULL);
		node_id node = port_called(rig, silent[i])->node;
		uint64_t began = loop_now(rig->loop);

		sim_mute(rig->sim, node, true);
		station_start(&rig->first, NULL);
		station_await_up(&rig->first);
		assert_true(loop_now(rig->loop) - began < 50 * MILLISECONDS);
		assert_int_equal(port_called(rig, "node00015")->state, PORT_ACTIVE);
		station_settle(&rig->first);
		assert_logged(&rig->first, "nothing answers beyond it");
		sim_mute(rig->sim, node, false);
		station_settle(&rig->first);
		rig_assert_sound(rig);
		rig_free(rig);
	}
}

TEST(a_duplicate_guid_is_isolated_and_named_with_both_paths)
{
	static const char *const twins[] = { "node00009 node00002", "spine001 spine000",
					     "leaf003 leaf001", "node00005 node00000",
					     "leaf002 leaf000" };

	for (size_t i = 0; i < G_N_ELEMENTS(twins); i++) {
		struct rig *rig = rig_of_shape("ft2 5 2 4", NULL);
		g_autofree char *fault = g_strconcat("duplicate-guid ", twins[i], NULL);

		rig_fault(rig, fault);
		station_start(&rig->first, NULL);
		station_await_up(&rig->first);
		assert_true(g_regex_match_simple(
			"duplicate GUID at directed route 0,1[0-9,]*; .* has it at 0",
			rig->first.log->str, 0, 0));
		assert_true(manager_current(rig->first.manager)->quarantined->len > 0);
		assert_int_equal(port_called(rig, "node00019")->state, PORT_ACTIVE);
		station_settle(&rig->first);
		assert_int_equal(manager_report(rig->first.manager).ups, 1);
		rig_free(rig);
	}
}

TEST(nothing_is_written_while_another_master_rules)
{
	struct rig *rig = rig_of_shape("ft2 3 2 3", NULL);
	struct station second;

	rig_bring_up(rig, NULL);
	station_init(&second, rig, rig_port(rig, "node00007"));
	sim_reset_counts(rig->sim);
	station_start(&second, NULL);
	station_settle(&second);
	assert_int_equal(manager_state(second.manager), SM_STANDBY);
	assert_int_equal(manager_state(rig->first.manager), SM_MASTER);
	assert_int_equal(sim_counts(rig->sim).sets, 0);
	station_stop(&rig->first);
	station_await_up(&second);
	rig_assert_sound(rig);
	station_clear(&second);
	rig_free(rig);
}

TEST(a_restart_writes_no_table_and_changes_no_state)
{
	struct rig *rig = rig_of_shape("ft3 4", NULL);

	rig_bring_up(rig, NULL);
	station_stop(&rig->first);
	sim_reset_counts(rig->sim);
	rig_bring_up(rig, NULL);
	station_settle(&rig->first);
	assert_int_equal(sim_set_count(rig->sim, ATTR_LINEAR_FORWARDING), 0);
	assert_int_equal(sim_set_count(rig->sim, ATTR_PKEY_TABLE), 0);
	assert_int_equal(sim_counts(rig->sim).state_changes, 0);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_shape_comes_up),
		cmocka_unit_test(every_speed_is_read_as_the_link_runs),
		cmocka_unit_test(adapters_back_to_back),
		cmocka_unit_test(odd_wiring_comes_up),
		cmocka_unit_test(the_manager_may_sit_on_a_switch),
		cmocka_unit_test(found_and_saved_lids_are_kept),
		cmocka_unit_test(lmc_gives_adapters_aligned_runs),
		cmocka_unit_test(both_ends_agree_on_mtu_and_lanes),
		cmocka_unit_test(a_silent_node_delays_nobody_and_joins_when_it_speaks),
		cmocka_unit_test(a_duplicate_guid_is_isolated_and_named_with_both_paths),
		cmocka_unit_test(nothing_is_written_while_another_master_rules),
		cmocka_unit_test(a_restart_writes_no_table_and_changes_no_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
