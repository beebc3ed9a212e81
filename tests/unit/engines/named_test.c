#include "route/graph.h"
#include "route/quality.h"
#include "route/verify.h"
#include "samples.h"

static const struct shape_options whole;

static struct routing *route_by(const struct fabric *fabric, struct route_policy *policy,
				const char *engines)
{
	assert_true(route_policy_set_engines(policy, engines, NULL));
	return route_fabric(fabric, policy, NULL);
}

static bool has_note(const struct routing *routing, const char *words)
{
	for (unsigned i = 0; i < routing->notes->len; i++)
		if (strstr(routing->notes->pdata[i], words))
			return true;
	return false;
}

static uint64_t guid_of(const struct fabric *fabric, const char *name)
{
	return fabric->nodes[sample_named(fabric, name)].guid;
}

static uint64_t load_leaving(const struct fabric *fabric, const struct tables *tables,
			     const char *name)
{
	g_autofree uint64_t *loads = quality_loads(fabric, tables, 1);
	uint64_t sum = 0;

	node_each_port(id, &fabric->nodes[sample_named(fabric, name)])
		sum += loads[id];
	return sum;
}

static bool promises_shortest(enum engine engine)
{
	static const uint8_t list[] = { ENGINE_MINHOP,	       ENGINE_DOR,     ENGINE_SSSP,
					ENGINE_DFSSSP,	       ENGINE_LASH,    ENGINE_SHORTESTPATH,
					ENGINE_DGSHORTESTPATH, ENGINE_OPA_DOR, ENGINE_HYPERCUBE };

	return memchr(list, engine, sizeof list);
}

static bool never_fails(enum engine engine)
{
	static const uint8_t list[] = { ENGINE_AUTO,   ENGINE_UPDN, ENGINE_DNUP,
					ENGINE_DFSSSP, ENGINE_LASH, ENGINE_NUE };

	return memchr(list, engine, sizeof list);
}

TEST(every_engine_keeps_its_promise_or_gives_way)
{
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		for (uint32_t seed = 0; seed < 100; seed++) {
			struct fabric *fabric = sample_tangle(100 * engine + seed);
			struct route_policy policy = { .threads = 1 };
			struct routing *routing = route_by(fabric, &policy, engine_name(engine));
			struct verdict *verdict = verify_tables(fabric, routing->tables, NULL);

			assert_true(verdict->safe);
			assert_int_equal(routing->engine,
					 routing->fell_back ? ENGINE_AUTO : engine);
			assert_int_equal(routing->fell_back, has_note(routing, "auto takes over"));
			assert_false(routing->fell_back && never_fails(engine));
			if (promises_shortest(routing->engine))
				assert_true(sample_routes_are_shortest(fabric, routing->tables));
			verdict_free(verdict);
			routing_free(routing);
			fabric_unref(fabric);
		}
}

TEST(there_is_room_for_the_multicast_tree_that_is_offered)
{
	const char *shapes[] = { "torus 5 4 3 2", "random 40 4 2", "ft3 6", "dfp 4 3 3" };
	const enum engine engines[] = { ENGINE_AUTO, ENGINE_DNUP, ENGINE_DFSSSP };

	for (uint32_t seed = 0; seed < 48; seed++) {
		struct shape_options damage = { .cut = 0.15, .shuffle = true, .seed = seed };
		struct fabric *fabric = sample_shape(shapes[seed % 4], damage, 0);
		struct tables *tables = sample_route(fabric, NULL, engines[seed % 3]);
		g_autofree port_id *ports = g_new(port_id, 2 * fabric->switch_count);
		g_autoptr(GPtrArray) trees = g_ptr_array_new();
		struct graph *graph = graph_new(fabric);
		struct verdict *verdict;
		uint32_t count = 0;

		for (uint32_t row = 0; row < fabric->switch_count; row++)
			if (tables->rootward[row] != LFT_DISCARD) {
				port_id up = fabric->nodes[fabric->switches[row]].port0 +
					     tables->rootward[row];

				ports[count++] = up;
				ports[count++] = fabric->ports[up].peer;
			}
		assert_int_equal(count / 2, graph->vertex_count - graph->part_count);
		g_ptr_array_add(trees, multicast_tree_new(ports, count));
		verdict = verify_tables(fabric, tables, &(struct verify_options){ .trees = trees });
		assert_false(verdict->cyclic);
		verdict_free(verdict);
		multicast_tree_unref(trees->pdata[0]);
		graph_free(graph);
		tables_unref(tables);
		fabric_unref(fabric);
	}
}

TEST(lists_are_tried_in_order)
{
	struct fabric *ring = sample_shape("torus 7 1 1 1", whole, 0);
	struct route_policy policy = { 0 };
	struct routing *routing = route_by(ring, &policy, "ftree, MinHop,updn,dnup");

	assert_int_equal(routing->engine, ENGINE_UPDN);
	assert_false(routing->fell_back);
	assert_true(has_note(routing, "ftree cannot route"));
	assert_true(has_note(routing, "minhop are refused"));
	routing_free(routing);

	routing = route_by(ring, &policy, "minhop,no_fallback");
	assert_null(routing->tables);
	assert_true(routing->verdict->loop);
	routing_free(routing);
	fabric_unref(ring);
}

TEST(a_wrong_name_is_refused_and_changes_nothing)
{
	struct route_policy policy = { 0 };
	g_autoptr(GError) error = NULL;

	assert_true(route_policy_set_engines(&policy, "updn,updn", NULL));
	assert_false(route_policy_set_engines(&policy, "ftree,fatree", &error));
	assert_non_null(strstr(error->message, "'fatree'"));
	assert_int_equal(policy.engine_count, 1);
	assert_int_equal(policy.engines[0], ENGINE_UPDN);
}

TEST(hosts_use_only_the_given_roots)
{
	const enum engine engines[] = { ENGINE_UPDN, ENGINE_FTREE, ENGINE_FATTREE };
	struct fabric *fabric = sample_shape("ft2 5 4 4", whole, 0);
	struct route_policy policy = { 0 };
	struct routing *routing;

	sample_append(policy.roots, uint64_t, 0x1234);
	routing = route_by(fabric, &policy, "updn");
	assert_true(routing->fell_back && has_note(routing, "none of its 1 roots"));
	routing_free(routing);

	sample_append(policy.roots, uint64_t, guid_of(fabric, "spine001"));
	sample_append(policy.roots, uint64_t, guid_of(fabric, "spine003"));
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		struct tables *tables = sample_route(fabric, &policy, engines[i]);

		assert_int_equal(load_leaving(fabric, tables, "spine001"), 20 * 16 / 2);
		assert_int_equal(load_leaving(fabric, tables, "spine003"), 20 * 16 / 2);
		tables_unref(tables);
	}
	route_policy_clear(&policy);
	fabric_unref(fabric);
}

/* By name, hosts 0, 2, 4 and 6 of a leaf with two uplinks would all come down the same one. */
static void assert_spreads_even_hosts(enum engine engine, size_t list)
{
	struct fabric *fabric = sample_shape("ft2 2 2 8", whole, 0);
	uint32_t far = fabric->nodes[sample_named(fabric, "leaf001")].switch_index;
	struct route_policy policy = { 0 };
	GArray **guids = G_STRUCT_MEMBER_P(&policy, list);
	unsigned ports[4];
	struct tables *tables;

	for (unsigned i = 0; i < 4; i++) {
		g_autofree char *name = g_strdup_printf("node%05u mlx5_0", 2 * i);

		sample_append(*guids, uint64_t, guid_of(fabric, name));
	}
	tables = sample_route(fabric, &policy, engine);
	for (unsigned i = 0; i < 4; i++) {
		node_id host = fabric_find_node(fabric, g_array_index(*guids, uint64_t, i));

		ports[i] =
			tables_port(tables, far, fabric->ports[fabric->nodes[host].port0 + 1].lid);
		assert_true(i == 0 || ports[i] != ports[i - 1]);
	}
	tables_unref(tables);
	route_policy_clear(&policy);
	fabric_unref(fabric);
}

TEST(listed_hosts_are_balanced_among_themselves)
{
	assert_spreads_even_hosts(ENGINE_MINHOP, offsetof(struct route_policy, order));
	assert_spreads_even_hosts(ENGINE_DGSHORTESTPATH, offsetof(struct route_policy, order));
	assert_spreads_even_hosts(ENGINE_FTREE, offsetof(struct route_policy, compute_nodes));
	assert_spreads_even_hosts(ENGINE_DFSSSP, offsetof(struct route_policy, io_nodes));
}

TEST(a_heavy_hop_is_avoided)
{
	struct fabric *fabric = sample_shape("ft2 4 3 3", whole, 0);
	struct route_policy policy = { 0 };
	struct tables *tables;

	for (uint8_t port = 1; port <= 4; port++)
		sample_append(policy.hop_weights, struct hop_weight, guid_of(fabric, "spine001"),
			      port, 3);
	tables = sample_route(fabric, &policy, ENGINE_MINHOP);
	assert_int_equal(load_leaving(fabric, tables, "spine001"), 0);
	assert_in_range(load_leaving(fabric, tables, "spine000"), 45, 63);
	tables_unref(tables);
	route_policy_clear(&policy);
	fabric_unref(fabric);
}

static void assert_ports_go_in_order(const struct fabric *fabric, struct route_policy *policy,
				     enum engine engine, bool rising)
{
	struct tables *tables = sample_route(fabric, policy, engine);
	port_id hops[SAMPLE_MOST_HOPS];

	for (uint32_t row = 0; row < fabric->switch_count; row++)
		for (uint32_t lid = 1; lid <= fabric_top_lid(fabric); lid++)
			for (unsigned i =
				     sample_trace(fabric, tables, fabric->switches[row], lid, hops);
			     i > 1; i--)
				assert_int_equal(fabric->ports[hops[i - 1]].number >
							 fabric->ports[hops[i - 2]].number,
						 rising);
	assert_true(sample_routes_are_shortest(fabric, tables));
	tables_unref(tables);
}

TEST(dimensions_go_in_the_order_of_the_ports)
{
	struct fabric *cube = sample_shape("torus 2 2 2 1", whole, 0);
	struct route_policy policy = { 0 };

	assert_ports_go_in_order(cube, &policy, ENGINE_DOR, true);
	sample_append(policy.port_orders, struct port_order, 0, 2, { 4, 3 });
	assert_ports_go_in_order(cube, &policy, ENGINE_HYPERCUBE, false);
	route_policy_clear(&policy);
	fabric_unref(cube);
}

TEST(lanes_make_shortest_paths_safe)
{
	const char *shapes[] = { "torus 5 5 3 2", "random 48 4 2", "torus 9 1 1 3" };
	const enum engine engines[] = { ENGINE_DFSSSP, ENGINE_LASH, ENGINE_NUE };

	for (size_t i = 0; i < 9; i++) {
		struct fabric *fabric = sample_shape(shapes[i / 3], whole, i % 2);
		struct tables *tables = sample_route(
			fabric, &(struct route_policy){ .most_lanes = 6 }, engines[i % 3]);

		assert_in_range(tables->lanes->count, 2, 6);
		assert_true(sample_routes_are_shortest(fabric, tables));
		for (uint32_t a = 0; a < fabric->switch_count; a++)
			for (uint32_t b = 0; b < a; b++)
				assert_int_equal(tables_switch_sl(tables, a, b),
						 tables_switch_sl(tables, b, a));
		tables_unref(tables);
		fabric_unref(fabric);
	}
}

TEST(lanes_that_a_cable_lacks_are_not_used)
{
	struct fabric *ring = sample_shape("torus 7 1 1 1", whole, 0);
	struct route_policy policy = { .most_lanes = 8 };
	struct routing *routing;

	ring->ports[ring->nodes[ring->switches[3]].port0 + 2].lanes = 1;
	routing = route_by(ring, &policy, "lash,nue");
	assert_true(has_note(routing, "more lanes than the 1"));
	assert_int_equal(routing->engine, ENGINE_NUE);
	assert_null(routing->tables->lanes);
	routing_free(routing);
	fabric_unref(ring);
}

static struct tables *on_file;

static struct tables *read_tables(G_GNUC_UNUSED const char *path,
				  G_GNUC_UNUSED const struct fabric *fabric,
				  G_GNUC_UNUSED GError **error)
{
	return tables_ref(on_file);
}

TEST(tables_from_a_file_are_kept_and_completed)
{
	struct fabric *fabric = sample_shape("ft3 6", whole, 0);
	struct route_policy policy = { .tables_path = "lfts", .read_tables = read_tables };
	struct routing *routing;

	/* Unbalanced, so that no engine would make them by chance, and with no routes to switches.
	 */
	on_file = sample_route(fabric, NULL, ENGINE_HYPERCUBE);
	for (uint32_t row = 0; row < fabric->switch_count; row++)
		for (uint32_t to = 0; to < fabric->switch_count; to++)
			tables_row(
				on_file,
				row)[fabric->ports[fabric->nodes[fabric->switches[to]].port0].lid] =
				LFT_DISCARD;
	routing = route_by(fabric, &policy, "file,no_fallback");
	assert_true(routing->verdict->safe && has_note(routing, "filled in"));
	for (size_t i = 0; i < fabric->switch_count * on_file->stride; i++)
		assert_true(on_file->ports[i] == LFT_DISCARD ||
			    on_file->ports[i] == routing->tables->ports[i]);
	tables_unref(on_file);
	routing_free(routing);
	fabric_unref(fabric);
}

TEST(a_file_with_a_credit_loop_is_refused)
{
	struct fabric *ring = sample_shape("torus 7 1 1 1", whole, 0);
	struct route_policy policy = { .tables_path = "lfts", .read_tables = read_tables };
	struct tables *with_lanes = sample_route(ring, NULL, ENGINE_LASH);
	struct routing *routing;

	on_file = tables_new(ring->switch_count, with_lanes->top_lid);
	memcpy(on_file->ports, with_lanes->ports, ring->switch_count * on_file->stride);
	routing = route_by(ring, &policy, "file");
	assert_true(routing->fell_back && has_note(routing, "credit loop"));
	tables_unref(on_file);
	tables_unref(with_lanes);
	routing_free(routing);
	fabric_unref(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_engine_keeps_its_promise_or_gives_way),
		cmocka_unit_test(there_is_room_for_the_multicast_tree_that_is_offered),
		cmocka_unit_test(lists_are_tried_in_order),
		cmocka_unit_test(a_wrong_name_is_refused_and_changes_nothing),
		cmocka_unit_test(hosts_use_only_the_given_roots),
		cmocka_unit_test(listed_hosts_are_balanced_among_themselves),
		cmocka_unit_test(a_heavy_hop_is_avoided),
		cmocka_unit_test(dimensions_go_in_the_order_of_the_ports),
		cmocka_unit_test(lanes_make_shortest_paths_safe),
		cmocka_unit_test(lanes_that_a_cable_lacks_are_not_used),
		cmocka_unit_test(tables_from_a_file_are_kept_and_completed),
		cmocka_unit_test(a_file_with_a_credit_loop_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
