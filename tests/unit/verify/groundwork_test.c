/* The shortcuts that groundwork allows, each against the result that is worked out in full. */
#include "support/unit.h"

#include "route/dependencies.h"
#include "route/groundwork.h"
#include "scenario.h"

enum { SEEDS = 400 };

static const char *const shapes[] = { "ft2 6 3 3", "ft2 4 2 3 2",   "ft3 4",	     "ft3 6",
				      "dfp 3 3 2", "torus 3 3 2 1", "random 14 4 2", "ft2 3 2 70" };

static struct scenario *routed(uint32_t seed)
{
	struct shape_options options = { .shuffle = true,
					 .seed = seed,
					 .aggregation = seed % 7 == 0 };
	struct scenario *scenario =
		scenario_new(shapes[seed % G_N_ELEMENTS(shapes)], &options, seed % 5 == 0, seed);
	struct update_request request = { scenario->fabric, &scenario->policy };
	struct update *update = update_routes(&request);

	scenario->tables = tables_ref(update->tables);
	update_free(update);
	return scenario;
}

static void harm(struct scenario *scenario)
{
	struct fabric *fabric = scenario->fabric;
	port_id cable = scenario_cable(scenario), host = scenario_host(scenario);
	port_id other = scenario_host(scenario);

	if (cable == NO_PORT || host == NO_PORT)
		return;
	uint32_t lid = fabric->ports[host].lid;

	switch (g_rand_int_range(scenario->random, 0, 8)) {
	case 0:
		fabric_disconnect(fabric, host);
		break;
	case 1:
		node_each_port(port, port_node(fabric, cable))
			fabric_disconnect(fabric, port);
		port_node(fabric, cable)->present = false;
		break;
	case 2:
		fabric->ports[host].lid = fabric->ports[other].lid;
		fabric->ports[other].lid = lid;
		break;
	case 3:
		fabric->ports[host].lid = 0;
		break;
	default:
		fabric_disconnect(fabric, cable);
	}
	fabric_index_lids(fabric);
}

static void harm_some(struct scenario *scenario)
{
	while (g_rand_int_range(scenario->random, 0, 3))
		harm(scenario);
}

TEST(inherited_counts_and_loads_are_those_of_a_census)
{
	unsigned inherited = 0, weighed = 0;

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct scenario *scenario = routed(seed);
		struct fabric *before = fabric_copy(scenario->fabric);
		struct groundwork *groundwork = groundwork_new(before, scenario->tables, NULL);

		harm_some(scenario);
		struct graph *graph = graph_new(scenario->fabric);
		struct dependencies *full = dependencies_new(graph, scenario->tables, 1);
		struct dependencies *quick =
			groundwork ? groundwork_inherit(groundwork, graph, scenario->tables) : NULL;
		g_autofree uint64_t *loads = dependencies_weigh(full, 1);

		if (quick) {
			inherited++;
			assert_memory_equal(quick->uses, full->uses,
					    full->turn_count * sizeof *full->uses);
			assert_memory_equal(quick->doubted_lids, full->doubted_lids,
					    full->tables->stride);
			assert_memory_equal(quick->doubted_vertices, full->doubted_vertices,
					    graph->vertex_count * sizeof *full->doubted_vertices);
		}
		if (quick && quick->loads) {
			weighed++;
			assert_memory_equal(quick->loads, loads,
					    graph->channel_count * sizeof *loads);
		}
		dependencies_free(quick);
		dependencies_free(full);
		graph_free(graph);
		groundwork_free(groundwork);
		fabric_unref(before);
		scenario_free(scenario);
	}
	assert_true(inherited > SEEDS * 3 / 4 && weighed > SEEDS / 3);
}

static struct tables *spoiled(const struct scenario *scenario, const struct tables *good)
{
	struct tables *tables = tables_resized(good, good->switch_count, good->top_lid);
	GRand *random = scenario->random;

	/* Several entries of one LID, so that neighbours change together. */
	for (uint32_t lid = 1; g_rand_int_range(random, 0, 4);) {
		uint32_t row = g_rand_int_range(random, 0, tables->switch_count);
		const struct node *node = &scenario->fabric->nodes[scenario->fabric->switches[row]];

		if (!g_rand_int_range(random, 0, 3))
			lid = g_rand_int_range(random, 1, tables->top_lid + 1);
		tables_row(tables, row)[lid] = g_rand_int_range(random, -1, node->port_count + 2);
	}
	return tables;
}

TEST(a_memo_never_changes_a_verdict)
{
	unsigned recalled = 0, cyclic = 0, dead = 0, safe = 0;

	for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
		struct scenario *scenario = routed(seed);
		struct fabric *before = fabric_copy(scenario->fabric);
		struct tables *seen = seed % 3 ? tables_ref(scenario->tables)
					       : spoiled(scenario, scenario->tables);
		struct tables *tables = spoiled(scenario, seed % 2 ? seen : scenario->tables);

		if (seed % 11 == 0)
			fabric_disconnect(before, seed % 22 ? scenario_host(scenario)
							    : scenario_cable(scenario));
		struct verify_options options = { .memo = verify_memo_new(before, seen) };

		harm_some(scenario);
		struct verdict *full = verify_tables(scenario->fabric, tables, NULL);
		struct verdict *quick = verify_tables(scenario->fabric, tables, &options);
		g_autofree char *expected = verdict_summary(full), *got = verdict_summary(quick);

		assert_string_equal(got, expected);
		assert_int_equal(quick->safe, full->safe);
		assert_int_equal(quick->step_count, full->step_count);
		recalled += quick->recalled;
		cyclic += quick->recalled && full->cyclic;
		dead += quick->recalled && full->dead;
		safe += quick->recalled && full->safe;
		verdict_free(quick);
		verdict_free(full);
		verify_memo_free(options.memo);
		tables_unref(tables);
		tables_unref(seen);
		fabric_unref(before);
		scenario_free(scenario);
	}
	assert_true(recalled > 4 * SEEDS && cyclic > 100 && dead > 100 && safe > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inherited_counts_and_loads_are_those_of_a_census),
		cmocka_unit_test(a_memo_never_changes_a_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
