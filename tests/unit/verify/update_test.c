#include "support/unit.h"

#include "route/quality.h"
#include "scenario.h"

static struct scenario *running(const char *shape, const char *engines)
{
	struct scenario *scenario = scenario_new(shape, NULL, 0, 1);

	if (engines)
		assert_true(route_policy_set_engines(&scenario->policy, engines, NULL));
	assert_true(scenario_update(scenario, UPDATE_REPAIR)->cold);
	return scenario;
}

static double ebb(const struct scenario *scenario, const struct tables *tables)
{
	return quality_measure(scenario->fabric, tables, QUALITY_PATTERNS, 1).ebb;
}

static void assert_as_good_as_fresh(const struct scenario *scenario)
{
	struct routing *fresh = route_fabric(scenario->fabric, NULL, NULL);

	assert_true(ebb(scenario, scenario->tables) >= 0.99 * ebb(scenario, fresh->tables));
	routing_free(fresh);
}

static unsigned count_users(const struct scenario *scenario, port_id port)
{
	unsigned count = 0;

	for (uint32_t lid = 1; lid <= scenario->tables->top_lid; lid++)
		count += tables_port(scenario->tables,
				     port_node(scenario->fabric, port)->switch_index,
				     lid) == scenario->fabric->ports[port].number;
	return count;
}

static void assert_working_entries_stay(const struct scenario *scenario,
					const struct tables *before)
{
	const struct fabric *fabric = scenario->fabric;

	each_switch(id, fabric)
		for (uint32_t lid = 1; lid <= before->top_lid; lid++)
			if (naive_arrives(fabric, before, id, fabric_port_at(fabric, lid), lid))
				assert_int_equal(
					tables_port(before, fabric->nodes[id].switch_index, lid),
					tables_port(scenario->tables,
						    fabric->nodes[id].switch_index, lid));
}

TEST(any_cable_of_a_fat_tree_is_mended_locally_and_taken_back_in_full)
{
	struct scenario *scenario = running("ft3 6 3", NULL);
	struct fabric *fabric = scenario->fabric;
	struct tables *whole = tables_ref(scenario->tables);

	for (port_id port = 0; port < fabric->port_count; port++) {
		port_id peer = fabric->ports[port].peer;

		if (!joins_switches(fabric, port) || peer < port)
			continue;
		fabric_disconnect(fabric, port);
		const struct update *update = scenario_update(scenario, UPDATE_REPAIR);

		assert_int_equal(update->method, UPDATE_REPAIRED);
		assert_true(update->balance_owed && !update->disruptive &&
			    !update->clear_trees_first);
		assert_working_entries_stay(scenario, whole);

		fabric_connect(fabric, port, peer);
		update = scenario_update(scenario, UPDATE_REPAIR);
		assert_true(update->balance_owed && !update->write_count);
		assert_false(scenario_update(scenario, UPDATE_REBALANCE)->disruptive);
		assert_int_equal(count_changes(fabric, whole, scenario->tables, 0), 0);
	}
	tables_unref(whole);
	scenario_free(scenario);
}

TEST(any_cable_of_a_fat_tree_can_be_drained)
{
	struct scenario *scenario = running("ft3 6 3", NULL);

	for (port_id port = 0; port < scenario->fabric->port_count; port++) {
		port_id peer = scenario->fabric->ports[port].peer;

		if (!joins_switches(scenario->fabric, port) || peer < port)
			continue;
		scenario_shun(scenario, port, true);
		assert_false(scenario_update(scenario, UPDATE_REPAIR)->disruptive);
		while (scenario->update->stranded && scenario->update->balance_owed)
			assert_false(scenario_update(scenario, UPDATE_REBALANCE)->disruptive);
		assert_int_equal(count_users(scenario, port) + count_users(scenario, peer), 0);
		scenario_shun(scenario, port, false);
		assert_false(scenario_update(scenario, UPDATE_REBALANCE)->disruptive);
		assert_true(count_users(scenario, port) && count_users(scenario, peer));
	}
	scenario_free(scenario);
}

TEST(bandwidth_stays_near_that_of_a_fresh_routing)
{
	struct scenario *scenario = running("ft2 12 6 6", NULL);

	for (int cuts = 0; cuts < 6; cuts++) {
		fabric_disconnect(scenario->fabric, scenario_cable(scenario));
		scenario_update(scenario, UPDATE_REPAIR);
		if (cuts)
			scenario_update(scenario, UPDATE_REBALANCE);
		assert_as_good_as_fresh(scenario);
	}
	scenario_free(scenario);
}

TEST(a_cable_that_was_never_there_is_put_to_use)
{
	static const char *const shapes[] = { "random 24 6 2", "torus 4 4 2 2", "dfp 3 4 3" };

	for (uint32_t seed = 0; seed < 9; seed++) {
		struct scenario *scenario = scenario_new(shapes[seed % 3], NULL, 0, seed);
		port_id port = scenario_cable(scenario), peer = scenario->fabric->ports[port].peer;

		fabric_disconnect(scenario->fabric, port);
		scenario_update(scenario, UPDATE_REPAIR);
		fabric_connect(scenario->fabric, port, peer);
		assert_true(scenario_update(scenario, UPDATE_REPAIR)->balance_owed);
		assert_false(scenario_update(scenario, UPDATE_REBALANCE)->disruptive);
		assert_true(count_users(scenario, port) + count_users(scenario, peer) > 0);
		scenario_free(scenario);
	}
}

static const struct {
	const char *shape, *engines;
} sites[] = { { "ft3 4" },
	      { "random 12 4 2" },
	      { "ft2 4 2 3", "ftree,no_fallback" },
	      { "torus 5 4 1 2", "dfsssp" },
	      { "torus 5 4 1 2", "lash" } };

TEST(a_host_that_comes_or_goes_moves_nobody_else)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
		struct scenario *scenario = running(sites[i].shape, sites[i].engines);
		struct fabric *fabric = scenario->fabric;
		struct tables *before = tables_ref(scenario->tables);
		port_id host = scenario_host(scenario), peer = fabric->ports[host].peer;

		fabric_disconnect(fabric, host);
		assert_int_equal(scenario_update(scenario, UPDATE_REPAIR)->write_count, 1);
		fabric_connect(fabric, host, peer);
		assert_int_equal(scenario_update(scenario, UPDATE_REPAIR)->write_count, 1);
		assert_int_equal(count_changes(fabric, before, scenario->tables, 0), 0);

		fabric->ports[host].lid = 200;
		assert_int_equal(scenario_update(scenario, UPDATE_REPAIR)->wave_count, 1);
		assert_int_equal(count_changes(fabric, before, scenario->tables, 200), 1);
		tables_unref(before);
		scenario_free(scenario);
	}
}

TEST(a_restart_writes_nothing)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sites); i++) {
		struct scenario *scenario = running(sites[i].shape, sites[i].engines);
		struct tables *made = scenario->tables;
		struct multicast_tree *tree = multicast_tree_ref(scenario->trees->pdata[0]);
		struct update_request request = { scenario->fabric, &scenario->policy,
						  .trees = scenario->trees, .goal = UPDATE_ADOPT };
		/* Switches do not say which lanes their routes were made for. */
		struct tables *read = tables_new(made->switch_count, made->top_lid);

		memcpy(read->ports, made->ports, made->switch_count * made->stride);
		request.in_force = read;
		struct update *update = update_routes(&request);
		struct multicast_tree *again = multicast_route(update->forest, scenario->fabric,
							       (void *)scenario->members[0]->data,
							       scenario->members[0]->len);

		assert_int_equal(update->write_count, 0);
		assert_false(update->clear_trees_first);
		assert_int_equal(!update->tables->lanes, !made->lanes);
		assert_int_equal(again->port_count, tree->port_count);
		assert_memory_equal(again->ports, tree->ports, tree->port_count * sizeof(port_id));
		assert_int_equal(scenario_update(scenario, UPDATE_REBALANCE)->write_count, 0);
		multicast_tree_unref(again);
		multicast_tree_unref(tree);
		update_free(update);
		tables_unref(read);
		scenario_free(scenario);
	}
}

TEST(foreign_tables_are_adopted_only_if_they_verify)
{
	for (int safe = 0; safe < 2; safe++) {
		struct scenario *scenario =
			scenario_new(safe ? "ft2 5 1 2 3" : "ft2 8 4 2", NULL, 0, 1);

		scenario->tables = shortest_paths(scenario->fabric, scenario->random);
		assert_int_equal(naive_verify(scenario->fabric, scenario->tables, NULL).cyclic,
				 !safe);
		assert_int_equal(scenario_update(scenario, UPDATE_ADOPT)->method,
				 safe ? UPDATE_KEPT : UPDATE_ROUTED);
		scenario_free(scenario);
	}
}

TEST(blank_tables_are_routed_afresh)
{
	struct scenario *scenario = scenario_new("ft3 6", NULL, 0, 1);

	scenario->tables = tables_new(3, 5);
	assert_int_equal(scenario_update(scenario, UPDATE_ADOPT)->method, UPDATE_ROUTED);
	assert_false(scenario->update->disruptive);
	assert_as_good_as_fresh(scenario);
	scenario_free(scenario);
}

TEST(any_switch_of_a_fat_tree_can_be_emptied_of_the_traffic_of_hosts)
{
	struct scenario *scenario = running("ft3 6 3", NULL);
	const struct fabric *fabric = scenario->fabric;
	struct tables *whole = tables_ref(scenario->tables);

	each_switch(id, fabric) {
		for (int shunned = 1; shunned >= 0; shunned--) {
			node_each_port(port, &fabric->nodes[id])
				scenario_shun(scenario, port,
					      shunned && joins_switches(fabric, port));
			assert_false(scenario_update(scenario, UPDATE_REPAIR)->disruptive);
			do
				assert_false(
					scenario_update(scenario, UPDATE_REBALANCE)->disruptive);
			while (scenario->update->balance_owed);
			assert_false(scenario->update->stranded_hosts);
		}
		assert_true(ebb(scenario, scenario->tables) >= 0.995 * ebb(scenario, whole));
	}
	tables_unref(whole);
	scenario_free(scenario);
}

TEST(a_plan_may_be_left_anywhere)
{
	for (uint32_t seed = 0; seed < 12; seed++) {
		struct scenario *scenario = scenario_new("random 16 4 2", NULL, 0, seed);

		scenario_update(scenario, UPDATE_REPAIR);
		fabric_disconnect(scenario->fabric, scenario_cable(scenario));
		struct tables *old = scenario->tables;
		struct update *update = update_routes(&(struct update_request){
			scenario->fabric, NULL, old, scenario->trees, scenario->forest });

		scenario->tables = tables_resized(old, old->switch_count, old->top_lid);
		for (uint32_t i = 0; i < update->waves[0].count; i += 2) {
			const struct table_write *write = &update->waves[0].writes[i];

			memcpy(tables_row(scenario->tables, write->switch_index) +
				       write->block * LFT_BLOCK_LIDS,
			       write->ports, LFT_BLOCK_LIDS);
		}
		assert_non_null(scenario_update(scenario, UPDATE_ADOPT)->tables);
		update_free(update);
		tables_unref(old);
		scenario_free(scenario);
	}
}

TEST(routes_on_several_lanes_are_replaced_safely)
{
	struct scenario *scenario = running("torus 5 4 1 1", "dfsssp");

	assert_non_null(scenario->tables->lanes);
	for (int cuts = 0; cuts < 3; cuts++) {
		fabric_disconnect(scenario->fabric, scenario_cable(scenario));
		assert_int_equal(scenario_update(scenario, UPDATE_REPAIR)->engine, ENGINE_DFSSSP);
	}
	scenario_free(scenario);
}

TEST(no_fallback_leaves_the_tables_in_force)
{
	struct scenario *scenario = running("torus 4 4 1 1", NULL);

	assert_true(route_policy_set_engines(&scenario->policy, "file,no_fallback", NULL));
	fabric_disconnect(scenario->fabric, scenario_cable(scenario));
	const struct update *update = scenario_update(scenario, UPDATE_REPAIR);

	assert_null(update->tables);
	assert_int_equal(update->wave_count, 0);
	assert_true(update->notes->len > 0);
	scenario_free(scenario);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_cable_of_a_fat_tree_is_mended_locally_and_taken_back_in_full),
		cmocka_unit_test(any_cable_of_a_fat_tree_can_be_drained),
		cmocka_unit_test(bandwidth_stays_near_that_of_a_fresh_routing),
		cmocka_unit_test(a_cable_that_was_never_there_is_put_to_use),
		cmocka_unit_test(a_host_that_comes_or_goes_moves_nobody_else),
		cmocka_unit_test(a_restart_writes_nothing),
		cmocka_unit_test(foreign_tables_are_adopted_only_if_they_verify),
		cmocka_unit_test(blank_tables_are_routed_afresh),
		cmocka_unit_test(any_switch_of_a_fat_tree_can_be_emptied_of_the_traffic_of_hosts),
		cmocka_unit_test(a_plan_may_be_left_anywhere),
		cmocka_unit_test(routes_on_several_lanes_are_replaced_safely),
		cmocka_unit_test(no_fallback_leaves_the_tables_in_force),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
