#include "route/quality.h"
#include "route/verify.h"
#include "samples.h"

enum { PATTERNS = 20 };

static struct quality quality_of(const char *shape, struct shape_options options)
{
	struct fabric *fabric = sample_shape(shape, options, 0);
	struct tables *tables = sample_route(fabric, NULL, ENGINE_AUTO);
	struct quality quality = quality_measure(fabric, tables, PATTERNS, 1);

	tables_unref(tables);
	fabric_unref(fabric);
	return quality;
}

TEST(whole_trees_carry_shifts_at_line_rate)
{
	const char *shapes[] = { "ft2 8 4 4", "ft2 6 3 6 2", "ft2 2 1 5 5", "ft3 4",   "ft3 8",
				 "ft3 8 2",   "ft3 8 4",     "ft3 10 7",    "ft3 12 4" };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		for (uint32_t seed = 0; seed < 4; seed++) {
			struct shape_options options = { .seed = seed,
							 .shuffle = seed,
							 .aggregation = seed % 2 };
			double shift = quality_of(shapes[i], options).shift;

			if (shift < 0.999)
				fail_msg("%s, seed %u: shift is %.3f", shapes[i], seed, shift);
		}
}

/* The bounds are those that the project holds itself to: see bench/routing.py. */
TEST(other_shapes_keep_their_bandwidth)
{
	struct shape_options damage = { .cut = 0.03, .absent = 0.03, .shuffle = true, .seed = 1 };
	struct quality tree = quality_of("ft3 16", damage);

	assert_true(tree.ebb > 0.460 && tree.shift > 1.25 * 0.547);
	assert_true(quality_of("torus 6 6 6 4", (struct shape_options){ 0 }).ebb > 1.3 * 0.130);
	assert_true(quality_of("random 256 12 8", (struct shape_options){ .seed = 1 }).ebb > 0.305);
}

TEST(damage_and_aggregation_nodes_cost_no_detours)
{
	for (uint32_t seed = 0; seed < 8; seed++) {
		struct shape_options options = { .cut = 0.02,
						 .absent = 0.2,
						 .shuffle = true,
						 .seed = seed,
						 .aggregation = true };
		struct fabric *fabric = sample_shape(seed % 2 ? "ft3 8" : "ft2 9 6 6", options, 0);
		struct tables *tables = sample_route(fabric, NULL, ENGINE_AUTO);

		assert_true(sample_routes_are_shortest(fabric, tables));
		tables_unref(tables);
		fabric_unref(fabric);
	}
}

TEST(every_tangle_is_routed_safely)
{
	for (uint32_t seed = 0; seed < 1500; seed++) {
		struct fabric *fabric = sample_tangle(seed);

		tables_unref(sample_route(fabric, NULL, ENGINE_AUTO));
		fabric_unref(fabric);
	}
}

TEST(a_fabric_needs_no_switch)
{
	struct fabric *fabric = fabric_new(DIALECT_IB);
	node_id a = sample_add(fabric, NODE_ADAPTER, 1, "a");

	sample_cable(fabric, a, 1, sample_add(fabric, NODE_ADAPTER, 1, "b"), 1);
	sample_finish(fabric, 0);
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		tables_unref(sample_route(fabric, NULL, engine));
	fabric_unref(fabric);
}

TEST(overlapping_lids_do_not_upset_it)
{
	struct fabric *fabric = sample_shape("ft2 3 8 4", (struct shape_options){ 0 }, 0);
	struct routing *routing;

	fabric_each_port(id, fabric)
		fabric->ports[id].lmc = sample_is_host(fabric, id) ? 3 : 0;
	fabric_index_lids(fabric);
	routing = route_fabric(fabric, NULL, NULL);
	assert_false(routing->verdict->cyclic);
	routing_free(routing);
	fabric_unref(fabric);
}

static void assert_loads_between(const struct fabric *fabric, node_id node, unsigned first,
				 unsigned last, uint64_t least, uint64_t most)
{
	struct tables *tables = sample_route(fabric, NULL, ENGINE_AUTO);
	g_autofree uint64_t *loads = quality_loads(fabric, tables, 1);

	for (unsigned port = first; port <= last; port++)
		assert_in_range(loads[fabric->nodes[node].port0 + port], least, most);
	tables_unref(tables);
}

TEST(all_254_ports_are_used)
{
	struct fabric *fabric = fabric_new(DIALECT_IB);
	node_id hub = sample_add(fabric, NODE_SWITCH, 254, "hub");

	for (unsigned side = 0; side < 2; side++) {
		node_id leaf = sample_add(fabric, NODE_SWITCH, 254, "leaf");

		for (unsigned port = 1; port <= 127; port++) {
			sample_cable(fabric, leaf, port,
				     sample_add(fabric, NODE_ADAPTER, 1, side ? "b" : "a"), 1);
			sample_cable(fabric, leaf, 127 + port, hub, 127 * side + port);
		}
	}
	sample_finish(fabric, 0);
	assert_loads_between(fabric, hub, 1, 254, 127, 127);
	fabric_unref(fabric);
}

TEST(a_long_chain_does_not_overflow_its_costs)
{
	struct fabric *fabric = fabric_new(DIALECT_IB);
	node_id last = NO_NODE;

	for (unsigned i = 0; i < 600; i++) {
		node_id next = sample_add(fabric, NODE_SWITCH, 3, "link");

		sample_cable(fabric, next, 3, sample_add(fabric, NODE_ADAPTER, 1, "host"), 1);
		if (last != NO_NODE)
			sample_cable(fabric, last, 1, next, 2);
		last = next;
	}
	sample_finish(fabric, 0);
	tables_unref(sample_route(fabric, NULL, ENGINE_UPDN));
	fabric_unref(fabric);
}

TEST(load_follows_capacity)
{
	struct fabric *fabric = sample_shape("ft2 6 3 25", (struct shape_options){ 0 }, 0);

	node_each_port(id, &fabric->nodes[sample_named(fabric, "spine002")])
		fabric->ports[id].link.width = fabric->ports[fabric->ports[id].peer].link.width = 2;
	/* 25 hosts send to 125 each, two fifths of it by each fast spine and one by the slow. */
	assert_loads_between(fabric, sample_named(fabric, "leaf003"), 26, 27, 1200, 1300);
	assert_loads_between(fabric, sample_named(fabric, "leaf003"), 28, 28, 575, 675);
	fabric_unref(fabric);
}

/* The share of routes from other switches whose first two cables differ for two LIDs of a port. */
static double share_that_differs(const char *shape, unsigned lmc, unsigned offset)
{
	struct fabric *fabric = sample_shape(shape, (struct shape_options){ .shuffle = true }, lmc);
	struct tables *tables = sample_route(fabric, NULL, ENGINE_AUTO);
	port_id one[SAMPLE_MOST_HOPS], other[SAMPLE_MOST_HOPS];
	unsigned routes = 0, different = 0;

	fabric_each_port(to, fabric)
		fabric_each_port(from, fabric) {
			uint32_t lid = fabric->ports[to].lid;
			unsigned count;

			if (!sample_is_host(fabric, to) || !sample_is_host(fabric, from))
				continue;
			count = sample_trace(fabric, tables, sample_switch_of(fabric, from), lid,
					     one);
			sample_trace(fabric, tables, sample_switch_of(fabric, from), lid + offset,
				     other);
			routes += count > 1;
			different += count > 1 && memcmp(one, other, 2 * sizeof *one) != 0;
		}
	tables_unref(tables);
	fabric_unref(fabric);
	return (double)different / routes;
}

TEST(the_lids_of_one_port_take_different_paths)
{
	for (unsigned offset = 1; offset < 4; offset++) {
		assert_true(share_that_differs("ft3 8", 2, offset) == 1);
		assert_true(share_that_differs("ft2 6 4 1", 2, offset) == 1);
	}
	assert_true(share_that_differs("torus 4 4 4 1", 1, 1) > 0.5);
	assert_true(share_that_differs("torus 4 4 4 2", 1, 1) > 0.5);
}

TEST(a_drained_switch_carries_only_its_own_traffic)
{
	const char *cases[][2] = { { "ft3 6", "spine01-001" }, { "torus 4 4 1 1", "sw-1-1-0" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct fabric *fabric = sample_shape(cases[i][0], (struct shape_options){ 0 }, 0);
		node_id drained = sample_named(fabric, cases[i][1]);
		port_id hops[SAMPLE_MOST_HOPS];
		struct tables *tables;

		sample_drain(fabric, drained);
		tables = sample_route(fabric, NULL, ENGINE_AUTO);
		for (uint32_t row = 0; row < fabric->switch_count; row++)
			for (uint32_t lid = 1; lid <= fabric_top_lid(fabric); lid++)
				for (unsigned hop = sample_trace(fabric, tables,
								 fabric->switches[row], lid, hops);
				     hop > 1; hop--)
					assert_int_not_equal(fabric->ports[hops[hop - 1]].node,
							     drained);
		tables_unref(tables);
		fabric_unref(fabric);
	}
}

static void assert_repeatable(struct fabric *fabric, enum engine engine)
{
	struct fabric *other = sample_renumbered(fabric, 7);
	struct tables *one = sample_route(fabric, &(struct route_policy){ .threads = 1 }, engine);
	struct tables *many = sample_route(other, &(struct route_policy){ .threads = 5 }, engine);

	for (uint32_t row = 0; row < fabric->switch_count; row++) {
		node_id twin = fabric_find_node(other, fabric->nodes[fabric->switches[row]].guid);

		assert_memory_equal(tables_row(one, row),
				    tables_row(many, other->nodes[twin].switch_index), one->stride);
	}
	tables_unref(one);
	tables_unref(many);
	fabric_unref(other);
	fabric_unref(fabric);
}

TEST(neither_threads_nor_discovery_order_matter)
{
	struct shape_options damage = { .cut = 0.05, .absent = 0.05, .shuffle = true, .slow = 0.1 };

	assert_repeatable(sample_shape("ft3 16", damage, 1), ENGINE_AUTO);
	assert_repeatable(sample_shape("random 40 6 8", damage, 0), ENGINE_AUTO);
	assert_repeatable(sample_shape("random 40 6 2", damage, 0), ENGINE_DFSSSP);
	for (uint32_t seed = 0; seed < 100; seed++)
		assert_repeatable(sample_tangle(seed), seed % 2 ? ENGINE_AUTO : ENGINE_DNUP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_trees_carry_shifts_at_line_rate),
		cmocka_unit_test(other_shapes_keep_their_bandwidth),
		cmocka_unit_test(damage_and_aggregation_nodes_cost_no_detours),
		cmocka_unit_test(every_tangle_is_routed_safely),
		cmocka_unit_test(a_fabric_needs_no_switch),
		cmocka_unit_test(overlapping_lids_do_not_upset_it),
		cmocka_unit_test(all_254_ports_are_used),
		cmocka_unit_test(a_long_chain_does_not_overflow_its_costs),
		cmocka_unit_test(load_follows_capacity),
		cmocka_unit_test(the_lids_of_one_port_take_different_paths),
		cmocka_unit_test(a_drained_switch_carries_only_its_own_traffic),
		cmocka_unit_test(neither_threads_nor_discovery_order_matter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
