/* The plan of levels, SCs and lanes, and the shares that follow from it. */
#include "support/unit.h"

#include "fabric/shapes.h"
#include "manager/opa/lanes.h"
#include "route/route.h"

static void add_fabric(struct policy *policy, unsigned sl, unsigned bandwidth, bool high_priority)
{
	struct virtual_fabric *fabric = virtual_fabric_new("more", (struct origin){ 0 });

	fabric->pkey = 0x10 + sl;
	fabric->level.sl = fabric->response_sl = fabric->multicast_sl = sl;
	fabric->bandwidth = bandwidth;
	fabric->high_priority = high_priority;
	fabric->preempt_rank = high_priority;
	policy_add_virtual_fabric(policy, fabric, port_group_new("full"),
				  port_group_new("limited"));
}

static struct opa_cable cable_of_three_fabrics(struct opa_lane_plan *plan, unsigned lanes)
{
	struct policy *policy = policy_new_omni_path();

	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++)
		((struct virtual_fabric *)policy->virtual_fabrics->pdata[i])->bandwidth = 25;
	add_fabric(policy, 8, 75, false);
	add_fabric(policy, 2, 0, true);
	assert_true(opa_lane_plan_make(plan, policy, NULL));
	policy_unref(policy);
	return opa_cable_of(plan, lanes, MTU_10240);
}

TEST(each_level_has_a_lane_and_its_share_of_the_cable)
{
	struct opa_lane_plan plan;
	struct opa_cable cable = cable_of_three_fabrics(&plan, OPA_DATA_LANES);
	uint8_t info[OPA_PORT_INFO_SIZE] = { 0 }, table[OPA_ARBITRATION_SECTION_SIZE];
	unsigned entries[OPA_LANES] = { 0 };

	assert_int_equal(plan.sc_of_sl[0], 0);
	assert_int_equal(plan.sc_of_sl[2], 2);
	assert_int_equal(plan.sc_of_sl[8], 1);
	assert_int_equal(plan.sc_of_sl[1], OPA_MANAGEMENT_LANE);
	wire_set(info, OPA_PORT_ARBITRATION_LOW_CAP, 16);
	wire_set(info, OPA_PORT_ARBITRATION_HIGH_CAP, 16);
	opa_arbitration(&cable, info, OPA_ARBITRATION_LOW, table);
	for (size_t i = 0; i < OPA_ARBITRATION_ENTRIES; i++)
		entries[table[2 * i]] += table[2 * i + 1] != 0;
	assert_int_equal(entries[0], 4);
	assert_int_equal(entries[1], 12);
	opa_arbitration(&cable, info, OPA_ARBITRATION_HIGH, table);
	assert_int_equal(wire_get(table, OPA_ARBITRATION_ENTRY), 2 << 8 | 10240 / 64);
	opa_arbitration(&cable, info, OPA_ARBITRATION_MATRIX, table);
	assert_int_equal(wire_get(table, wire_item(OPA_ARBITRATION_MATRIX_ENTRY, 2)), 3);
}

TEST(credits_fit_any_buffer_and_starve_no_lane)
{
	uint8_t info[OPA_PORT_INFO_SIZE] = { 0 }, table[OPA_BUFFER_CONTROL_SIZE];
	struct opa_lane_plan plan;

	wire_set(info, OPA_PORT_ALLOCATION_UNIT, 3);
	for (unsigned round = 0; round < 4000; round++) {
		struct opa_cable cable =
			cable_of_three_fabrics(&plan, 1 + round / 2 % OPA_DATA_LANES);
		unsigned space = 100 + round, total;

		wire_set(info, OPA_PORT_BUFFER_SPACE, space);
		assert_true(opa_buffers(&cable, info, info, round & 1, table) || space < 600);
		total = wire_get(table, OPA_BUFFER_SHARED_TOTAL);
		for (unsigned lane = 0; lane < OPA_LANES; lane++) {
			bool used = lane == OPA_MANAGEMENT_LANE ||
				    (lane < cable.lane_count && cable.lanes[lane].mtu);

			total += wire_get(table, opa_buffer_dedicated(lane));
			assert_int_equal(used, wire_get(table, opa_buffer_dedicated(lane)) ||
						       wire_get(table, opa_buffer_shared(lane)));
		}
		assert_in_range(total, space - OPA_DATA_LANES, space);
	}
}

/* Follows a packet's SC, which must name the lane that was verified and arrive as its own level. */
static void follow(const struct opa_lane_plan *plan, const struct fabric *fabric,
		   const struct tables *tables, port_id from, port_id to)
{
	unsigned sl = tables_path_sl(tables, fabric, from, to), sc = plan->sc_of_sl[sl];
	uint8_t map[OPA_MAP_SIZE], lane_of[OPA_MAP_SIZE];

	opa_lane_map(OPA_DATA_LANES, lane_of);
	for (port_id in = fabric->ports[from].peer; in != to;) {
		const struct node *node = port_node(fabric, in);
		port_id out = node->port0 +
			      tables_port(tables, node->switch_index, fabric->ports[to].lid);

		opa_turn_map(plan, fabric, in, out, map);
		sc = map[sc];
		assert_true(plan->used_scs >> sc & 1 &&
			    plan->lanes[lane_of[sc] % OPA_DATA_LANES].mtu);
		assert_int_not_equal(sc, OPA_MANAGEMENT_LANE);
		if (fabric->ports[out].peer != to)
			assert_int_equal(lane_of[sc], tables_lane(tables, in, out, sl));
		in = fabric->ports[out].peer;
	}
	assert_int_equal(sc, plan->sc_of_sl[sl]);
}

/* The switches of a generated torus are in the order of their coordinates. */
static void seed_cube(struct route_policy *wish, const struct fabric *fabric)
{
	struct torus_seed seed = { fabric->nodes[fabric->switches[0]].guid };

	for (unsigned axis = 0, step = 25; axis < TORUS_DIMENSIONS; axis++, step /= 5) {
		wish->dimension_size[axis] = 5;
		seed.plus[axis] = fabric->nodes[fabric->switches[step]].guid;
	}
	wish->torus_seeds = g_array_new(false, false, sizeof seed);
	g_array_append_val(wish->torus_seeds, seed);
}

static void follow_all(enum engine engine, bool turns)
{
	struct fabric *fabric = shape_build(
		"torus 5 5 5 1", &(struct shape_options){ .dialect = DIALECT_OPA }, NULL);
	struct route_policy wish = { .engines = { engine },
				     .engine_count = 1,
				     .no_fallback = true };
	struct policy *policy = policy_new_omni_path();
	struct opa_lane_plan plan;
	struct routing *routing;

	seed_cube(&wish, fabric);
	fabric_fill_lids(fabric, 0);
	fabric_index_lids(fabric);
	routing = route_fabric(fabric, &wish, NULL);
	if (!routing->tables)
		fail_msg("%s", (char *)routing->notes->pdata[0]);
	assert_non_null(routing->tables->lanes);
	assert_true(opa_lane_plan_make(&plan, policy, routing->tables));
	assert_int_equal(plan.recodes, turns);
	fabric_each_port(from, fabric)
		fabric_each_port(to, fabric)
			if (from != to && !port_is_on_switch(fabric, from) &&
			    !port_is_on_switch(fabric, to) && port_is_live_end(fabric, from) &&
			    port_is_live_end(fabric, to))
				follow(&plan, fabric, routing->tables, from, to);
	routing_free(routing);
	route_policy_clear(&wish);
	policy_unref(policy);
	fabric_unref(fabric);
}

TEST(packets_keep_to_the_lanes_of_their_routes)
{
	follow_all(ENGINE_TORUS_2QOS, true);
	follow_all(ENGINE_DFSSSP, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_level_has_a_lane_and_its_share_of_the_cable),
		cmocka_unit_test(credits_fit_any_buffer_and_starve_no_lane),
		cmocka_unit_test(packets_keep_to_the_lanes_of_their_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
