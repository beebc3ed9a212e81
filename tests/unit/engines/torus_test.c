#include "samples.h"

/* Switch n is node n. Ports 2d + 1 and 2d + 2 run forwards and backwards in dimension d. */
struct torus {
	struct fabric *fabric;
	struct route_policy policy;
	unsigned size[3], count;
};

static node_id beside(const struct torus *torus, node_id node, unsigned dimension, int step)
{
	unsigned stride =
		dimension == 0 ? 1 : torus->size[0] * (dimension == 1 ? 1 : torus->size[1]);
	unsigned size = torus->size[dimension], at = node / stride % size;

	return node + ((at + size + step) % size - at) * stride;
}

static void add_seed(struct torus *torus, node_id origin, int dateline)
{
	const struct node *nodes = torus->fabric->nodes;
	struct torus_seed seed = { .origin = nodes[origin].guid };

	for (unsigned i = 0; i < 3; i++) {
		seed.plus[i] = torus->size[i] > 1 ? nodes[beside(torus, origin, i, 1)].guid : 0;
		seed.minus[i] = torus->size[i] == 4 && !torus->policy.dimension_open[i]
					? nodes[beside(torus, origin, i, -1)].guid
					: 0;
		seed.dateline[i] = dateline;
	}
	g_array_append_val(torus->policy.torus_seeds, seed);
}

static struct torus torus_new(const unsigned *size, bool open)
{
	struct torus torus = { fabric_new(DIALECT_IB), .size = { size[0], size[1], size[2] },
			       .count = size[0] * size[1] * size[2] };
	node_id diagonal = 0;

	for (node_id node = 0; node < torus.count; node++)
		sample_add(torus.fabric, NODE_SWITCH, 7, "switch");
	for (node_id node = 0; node < torus.count; node++) {
		sample_cable(torus.fabric, node, 7,
			     sample_add(torus.fabric, NODE_ADAPTER, 1, "host"), 1);
		for (unsigned i = 0; i < 3; i++)
			if (size[i] > 1 && (!open || beside(&torus, node, i, 1) > node))
				sample_cable(torus.fabric, node, 2 * i + 1,
					     beside(&torus, node, i, 1), 2 * i + 2);
	}
	sample_finish(torus.fabric, 0);
	for (uint8_t i = 0; i < 3; i++) {
		torus.policy.dimension_size[i] = size[i];
		torus.policy.dimension_open[i] = open;
		sample_append(torus.policy.dimension_ports, struct dimension_ports, i, 2 * i + 1,
			      2 * i + 2);
		diagonal = beside(&torus, diagonal, i, 1);
	}
	torus.policy.torus_seeds = g_array_new(false, false, sizeof(struct torus_seed));
	add_seed(&torus, 0, 0);
	add_seed(&torus, diagonal, -1);
	return torus;
}

static void torus_clear(struct torus *torus)
{
	route_policy_clear(&torus->policy);
	fabric_unref(torus->fabric);
}

static const unsigned sizes[][3] = {
	{ 6, 5, 1 }, { 5, 6, 5 }, { 4, 4, 4 }, { 7, 3, 2 }, { 1, 8, 5 }
};

static void assert_dimension_order(const struct torus *torus, const struct tables *tables)
{
	const struct fabric *fabric = torus->fabric;
	port_id hops[SAMPLE_MOST_HOPS];

	for (node_id from = 0; from < torus->count; from++)
		for (uint32_t lid = 1; lid <= fabric_top_lid(fabric); lid++)
			for (unsigned i = sample_trace(fabric, tables, from, lid, hops); i > 1; i--)
				assert_true((fabric->ports[hops[i - 1]].number - 1) / 2 >=
					    (fabric->ports[hops[i - 2]].number - 1) / 2);
}

TEST(whole_grids_get_shortest_paths_in_dimension_order)
{
	for (size_t i = 0; i < 4 * G_N_ELEMENTS(sizes); i++) {
		struct torus torus = torus_new(sizes[i / 4], i & 1);
		struct tables *tables;

		if (i & 2)
			memset(torus.policy.dimension_size, 0, sizeof torus.policy.dimension_size);
		tables = sample_route(torus.fabric, &torus.policy,
				      i & 2 ? ENGINE_OPA_DOR : ENGINE_TORUS_2QOS);
		assert_dimension_order(&torus, tables);
		assert_true(sample_routes_are_shortest(torus.fabric, tables));
		tables_unref(tables);
		torus_clear(&torus);
	}
}

static void remove_switch(struct fabric *fabric, node_id node)
{
	node_each_port(id, &fabric->nodes[node])
		fabric_disconnect(fabric, id);
	fabric->nodes[node].present = false;
	fabric_index_lids(fabric);
}

/* At most one cable of each ring. */
static void cut_cables(struct torus *torus, GRand *random)
{
	const unsigned *size = torus->size;

	for (unsigned i = 0; i < 3; i++)
		for (node_id first = 0; first < torus->count; first++)
			if (size[i] > 2 && beside(torus, first, i, -1) > first &&
			    g_rand_int_range(random, 0, 3) == 0) {
				node_id node = beside(torus, first, i,
						      g_rand_int_range(random, 0, size[i]));

				fabric_disconnect(torus->fabric,
						  torus->fabric->nodes[node].port0 + 2 * i + 1);
			}
}

TEST(faults_change_no_sl)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned round = 0; round < 90; round++) {
		struct torus torus = torus_new(sizes[round % G_N_ELEMENTS(sizes)], false);
		struct tables *before =
				      sample_route(torus.fabric, &torus.policy, ENGINE_TORUS_2QOS),
			      *after;
		node_id victim = round < 15 ? 0 : g_rand_int_range(random, 0, torus.count);

		/* Both seeds must not fail at once. */
		if (round % 3 == 0)
			remove_switch(torus.fabric, victim % 2 * (torus.count - 1));
		else if (round % 3 == 1)
			sample_drain(torus.fabric, victim);
		else
			cut_cables(&torus, random);
		after = sample_route(torus.fabric, &torus.policy, ENGINE_TORUS_2QOS);
		for (uint32_t a = 0; a < torus.count; a++)
			for (uint32_t b = 0; b < torus.count; b++)
				if (torus.fabric->nodes[a].present &&
				    torus.fabric->nodes[b].present)
					assert_int_equal(tables_switch_sl(before, a, b),
							 tables_switch_sl(after, b, a));
		tables_unref(before);
		tables_unref(after);
		torus_clear(&torus);
	}
}

TEST(the_second_qos_level_has_lanes_of_its_own)
{
	struct torus torus = torus_new(sizes[1], false);
	struct tables *tables = sample_route(torus.fabric, &torus.policy, ENGINE_TORUS_2QOS);

	assert_int_equal(tables->lanes->free_sl, 8);
	for (port_id in = 1; in <= 7; in++)
		for (port_id out = 1; out <= 6; out++)
			for (unsigned sl = 0; sl < 8; sl++)
				assert_int_equal(tables_lane(tables, in, out, sl + 8),
						 tables_lane(tables, in, out, sl) + 4);
	tables_unref(tables);
	torus_clear(&torus);
}

TEST(on_one_lane_dor_keeps_off_the_datelines)
{
	struct torus torus = torus_new(sizes[0], false);
	struct tables *tables;

	torus.policy.most_lanes = 1;
	tables = sample_route(torus.fabric, &torus.policy, ENGINE_OPA_DOR);
	assert_null(tables->lanes);
	assert_dimension_order(&torus, tables);
	tables_unref(tables);
	torus_clear(&torus);
}

static void assert_refused(struct torus *torus, const char *engine, const char *words)
{
	struct routing *routing;

	assert_true(route_policy_set_engines(&torus->policy, engine, NULL));
	routing = route_fabric(torus->fabric, &torus->policy, NULL);
	assert_true(routing->fell_back);
	assert_non_null(strstr(routing->notes->pdata[0], words));
	routing_free(routing);
}

TEST(a_wrong_description_is_explained)
{
	struct torus torus = torus_new(sizes[0], false);

	torus.policy.dimension_size[0] = 5;
	assert_refused(&torus, "torus-2QoS", "does not fit 5 x 5 x 1");
	assert_refused(&torus, "dor", "do not fit the dimensions");
	torus.policy.dimension_size[0] = 4;
	assert_refused(&torus, "torus-2QoS", "xp_link and xm_link");
	g_array_set_size(torus.policy.dimension_ports, 1);
	assert_refused(&torus, "dor", "is in no PortPair");
	torus.policy.dimension_size[0] = torus.policy.dimension_size[1] = 4096;
	assert_refused(&torus, "torus-2QoS", "more than 1048576");
	g_array_set_size(torus.policy.torus_seeds, 1);
	remove_switch(torus.fabric, 0);
	assert_refused(&torus, "torus-2QoS", "next_seed");
	torus_clear(&torus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_grids_get_shortest_paths_in_dimension_order),
		cmocka_unit_test(faults_change_no_sl),
		cmocka_unit_test(the_second_qos_level_has_lanes_of_its_own),
		cmocka_unit_test(on_one_lane_dor_keeps_off_the_datelines),
		cmocka_unit_test(a_wrong_description_is_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
