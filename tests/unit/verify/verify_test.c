#include "support/unit.h"

#include "naive.h"
#include "route/port_groups.h"
#include "route/quality.h"

static const char *const shapes[] = {
	"ft2 4 2 2",	 "ft2 3 2 2 2",	 "ft3 4",	  "dfp 3 2 1",
	"torus 3 3 1 1", "random 9 4 1", "torus 5 1 1 2", "ft2 3 1 70"
};

static port_id port_toward(const struct fabric *fabric, uint32_t from, uint32_t to)
{
	node_each_port(port, &fabric->nodes[fabric->switches[from]])
		if (joins_switches(fabric, port) &&
		    port_node(fabric, fabric->ports[port].peer)->switch_index == to)
			return port;
	return NO_PORT;
}

/* The switches of a ring, in order. */
static void ring_order(const struct fabric *fabric, uint32_t *ring)
{
	ring[0] = 0;
	for (uint32_t i = 1; i < fabric->switch_count; i++)
		for (uint32_t next = 1; next < fabric->switch_count; next++)
			if (port_toward(fabric, ring[i - 1], next) != NO_PORT &&
			    (i < 2 || next != ring[i - 2]))
				ring[i] = next;
}

struct ring {
	struct fabric *fabric;
	struct tables *tables;
	uint32_t order[5];
};

static port_id ring_port(const struct ring *ring, unsigned from, unsigned to)
{
	return port_toward(ring->fabric, ring->order[from % 5], ring->order[to % 5]);
}

static uint32_t host_lid(const struct ring *ring, unsigned place)
{
	const struct fabric *fabric = ring->fabric;

	node_each_port(port, &fabric->nodes[fabric->switches[ring->order[place % 5]]])
		if (!joins_switches(fabric, port))
			return fabric->ports[fabric->ports[port].peer].lid;
	return 0;
}

static void set_entry(const struct ring *ring, port_id out, uint32_t lid)
{
	tables_row(ring->tables, port_node(ring->fabric, out)->switch_index)[lid] =
		ring->fabric->ports[out].number;
}

/* Five switches with a host each, routed as a line: the cable from the last to the first idles. */
static struct ring ring_new(void)
{
	struct ring ring = { fabric_of("torus 5 1 1 1", NULL, 0) };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	ring_order(ring.fabric, ring.order);
	port_id a = ring_port(&ring, 4, 0), b = ring_port(&ring, 0, 4);

	fabric_disconnect(ring.fabric, a);
	ring.tables = shortest_paths(ring.fabric, random);
	fabric_connect(ring.fabric, a, b);
	return ring;
}

static void ring_free(struct ring ring)
{
	tables_unref(ring.tables);
	fabric_unref(ring.fabric);
}

static bool is_safe(const struct ring *ring, struct verify_options options)
{
	struct verdict *verdict = verify_tables(ring->fabric, ring->tables, &options);
	bool safe = verdict->safe;

	verdict_free(verdict);
	return safe;
}

static void assert_steps_make_a_loop(const struct fabric *fabric, const struct verdict *verdict)
{
	assert_true(verdict->step_count > 0);
	for (uint32_t i = 0; i < verdict->step_count; i++)
		assert_int_equal(
			fabric->ports[fabric->ports[verdict->steps[i].port].peer].node,
			fabric->ports[verdict->steps[(i + 1) % verdict->step_count].port].node);
}

TEST(each_kind_of_dead_end_is_named)
{
	static const struct {
		int port; /* -1 for the host's, -2 for the way back */
		enum dead_reason reason;
	} faults[] = { { LFT_DISCARD, DEAD_DISCARDED },
		       { 77, DEAD_NO_CABLE },
		       { 0, DEAD_MISDELIVERED },
		       { -1, DEAD_MISDELIVERED },
		       { -2, DEAD_CIRCLES } };

	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		struct ring ring = ring_new();
		uint32_t lid = host_lid(&ring, 4);
		port_id own = fabric_port_at(ring.fabric, host_lid(&ring, 1));
		bool circles = faults[i].reason == DEAD_CIRCLES;

		assert_true(is_safe(&ring, (struct verify_options){ 0 }));
		if (faults[i].port >= 0)
			tables_row(ring.tables, ring.order[1])[lid] = faults[i].port;
		else
			set_entry(&ring,
				  circles ? ring_port(&ring, 1, 0) : ring.fabric->ports[own].peer,
				  lid);
		struct verdict *verdict = verify_tables(ring.fabric, ring.tables, NULL);

		assert_false(verdict->safe);
		assert_int_equal(verdict->dead, 2);
		assert_int_equal(verdict->dead_sw, 2);
		assert_int_equal(verdict->forwarding_loop, circles);
		assert_int_equal(verdict->example_count, 1);
		assert_int_equal(verdict->examples[0].lid, lid);
		assert_int_equal(verdict->examples[0].reason, faults[i].reason);
		assert_int_equal(
			is_safe(&ring, (struct verify_options){ .ignore_dead_ends = true }),
			!circles);
		verdict_free(verdict);
		ring_free(ring);
	}
}

static void route_round(const struct ring *ring)
{
	for (unsigned place = 0; place < 5; place++)
		for (unsigned hop = 0; hop < 2; hop++)
			set_entry(ring, ring_port(ring, place + hop, place + hop + 1),
				  host_lid(ring, place + 2));
}

TEST(a_credit_loop_is_listed_and_a_dateline_lane_breaks_it)
{
	struct ring ring = ring_new();

	route_round(&ring);
	struct verdict *verdict = verify_tables(ring.fabric, ring.tables, NULL);

	assert_true(verdict->loop && verdict->loop_sw && !verdict->safe && !verdict->dead);
	assert_int_equal(verdict->step_count, 5);
	assert_steps_make_a_loop(ring.fabric, verdict);
	verdict_free(verdict);

	struct lanes *lanes = tables_add_lanes(ring.tables, ring.fabric, 2);

	assert_false(is_safe(&ring, (struct verify_options){ 0 }));
	lanes->path_sl[ring.order[4] * 5 + ring.order[1]] = 1;
	assert_true(is_safe(&ring, (struct verify_options){ 0 }));
	lanes->free_sl = 1;
	assert_false(is_safe(&ring, (struct verify_options){ 0 }));
	ring_free(ring);
}

TEST(a_tree_can_close_a_loop)
{
	struct ring ring = ring_new();
	port_id ports[] = { ring_port(&ring, 3, 4), ring_port(&ring, 4, 0),
			    ring_port(&ring, 0, 1) };
	g_autoptr(GPtrArray) trees =
		g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);

	g_ptr_array_add(trees, NULL);
	g_ptr_array_add(trees, multicast_tree_new(ports, 2));
	assert_true(is_safe(&ring, (struct verify_options){ .trees = trees }));
	g_ptr_array_add(trees, multicast_tree_new(ports + 1, 2));
	assert_false(is_safe(&ring, (struct verify_options){ .trees = trees }));
	ring_free(ring);
}

TEST(port_groups_and_mixtures_can_close_a_loop)
{
	struct ring ring = ring_new();
	struct port_mask mask = { 0 };
	struct switch_groups switches[5] = { 0 };
	struct port_groups groups = { tables_new(5, ring.tables->top_lid), switches };
	struct tables *other = tables_resized(ring.tables, 5, ring.tables->top_lid);
	unsigned across = ring.fabric->ports[ring_port(&ring, 4, 0)].number;

	port_mask_add(&mask, across);
	switches[ring.order[4]] = (struct switch_groups){ 1, &mask };
	tables_row(groups.of_lid, ring.order[4])[host_lid(&ring, 1)] = 0;
	tables_row(other, ring.order[4])[host_lid(&ring, 1)] = across;
	assert_true(is_safe(&ring, (struct verify_options){ .groups = &groups }));
	assert_true(is_safe(&ring, (struct verify_options){ .mixed_with = other }));

	set_entry(&ring, ring_port(&ring, 4, 0), host_lid(&ring, 0));
	set_entry(&ring, ring_port(&ring, 3, 4), host_lid(&ring, 0));
	assert_true(is_safe(&ring, (struct verify_options){ 0 }));
	assert_false(is_safe(&ring, (struct verify_options){ .groups = &groups }));
	assert_false(is_safe(&ring, (struct verify_options){ .mixed_with = other }));

	mask = (struct port_mask){ { 1 } };
	assert_false(is_safe(&ring, (struct verify_options){ .groups = &groups }));
	tables_unref(groups.of_lid);
	tables_unref(other);
	ring_free(ring);
}

TEST(pairs_that_no_tables_could_serve_are_not_held_against_them)
{
	struct ring ring = ring_new();

	fabric_disconnect(ring.fabric, ring_port(&ring, 4, 0));
	fabric_disconnect(ring.fabric, ring_port(&ring, 4, 3));
	ring.fabric->ports[fabric_port_at(ring.fabric, host_lid(&ring, 0))].lid = 0;
	struct verdict *verdict = verify_tables(ring.fabric, ring.tables, NULL);

	assert_int_equal(verdict->dead, 4 + 4 + 4);
	assert_true(verdict->safe);
	verdict_free(verdict);
	ring_free(ring);
}

static struct tables *damaged_tables(const struct fabric *fabric, GRand *random)
{
	struct tables *whole = shortest_paths(fabric, random);
	int shortfall = g_rand_int_range(random, 0, 8) ? 0 : g_rand_int_range(random, -2, 2);
	struct tables *tables =
		tables_resized(whole, whole->switch_count - shortfall, whole->top_lid - shortfall);

	for (int faults = g_rand_int_range(random, -2, 4); faults > 0; faults--)
		tables_row(tables,
			   g_rand_int_range(random, 0, tables->switch_count))[g_rand_int_range(
			random, 0, tables->top_lid + 1)] = g_rand_int_range(random, -1, 7);
	if (!g_rand_int_range(random, 0, 4)) {
		struct lanes *lanes = tables_add_lanes(tables, fabric, 4);

		for (size_t i = 0; i < (size_t)lanes->switch_count * lanes->switch_count; i++)
			lanes->path_sl[i] = g_rand_int_range(random, 0, 4);
	}
	tables_unref(whole);
	return tables;
}

TEST(agrees_with_following_every_pair)
{
	unsigned safe = 0, loops = 0, only_with_switches = 0, dead = 0;

	for (uint32_t seed = 0; seed < 800; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct shape_options options = { .shuffle = true, .seed = seed };
		struct fabric *fabric =
			fabric_of(shapes[seed % G_N_ELEMENTS(shapes)], &options, seed % 5 == 0);
		struct tables *tables = damaged_tables(fabric, random);

		if (seed % 3 == 0)
			fabric_disconnect(fabric, g_rand_int_range(random, 0, fabric->port_count));
		struct verdict *verdict = verify_tables(fabric, tables, NULL);
		struct naive_verdict naive = naive_verify(fabric, tables, NULL);

		assert_int_equal(verdict->dead, naive.dead);
		assert_int_equal(verdict->dead_sw, naive.dead_sw);
		assert_int_equal(verdict->loop, naive.loop);
		assert_int_equal(verdict->loop_sw, naive.loop_sw);
		if (!tables->lanes)
			assert_int_equal(verdict->cyclic, naive.cyclic);
		if (verdict->cyclic)
			assert_steps_make_a_loop(fabric, verdict);
		safe += verdict->safe;
		loops += verdict->loop;
		only_with_switches += verdict->loop_sw && !verdict->loop;
		dead += verdict->dead > 0;
		verdict_free(verdict);
		tables_unref(tables);
		fabric_unref(fabric);
	}
	assert_true(safe > 20 && loops > 20 && only_with_switches > 20 && dead > 20);
}

/* Large enough for several tiles and threads. A star has no loops, so only the scan can tell. */
TEST(one_wrong_entry_is_found_anywhere_in_large_tables)
{
	struct fabric *fabric = fabric_of("ft2 130 1 33", NULL, 0);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct tables *tables = shortest_paths(fabric, random);
	const uint32_t rows[] = { 0, 63, 64, 130 }, lids[] = { 1, 4095, 4096, tables->top_lid };

	for (unsigned i = 0; i <= 16; i++) {
		uint8_t *entry = tables_row(tables, rows[i % 4]) + lids[i / 4 % 4], kept = *entry;

		*entry = i < 16 ? LFT_DISCARD : kept;
		struct verdict *verdict =
			verify_tables(fabric, tables, &(struct verify_options){ .threads = 3 });

		assert_int_equal(verdict->safe, i == 16);
		verdict_free(verdict);
		*entry = kept;
	}
	tables_unref(tables);
	fabric_unref(fabric);
}

TEST(quality_of_a_line_is_as_counted)
{
	struct ring ring = ring_new();
	struct quality one = quality_measure(ring.fabric, ring.tables, QUALITY_PATTERNS, 1);
	struct quality three = quality_measure(ring.fabric, ring.tables, QUALITY_PATTERNS, 3);

	assert_int_equal(one.hosts, 5);
	assert_int_equal(one.max_load, 6);
	assert_true(one.hops == 2.0);
	assert_true(one.ebb > 0.5 && one.ebb < 1);
	assert_true(one.ebb == three.ebb && one.shift == three.shift);
	ring_free(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_dead_end_is_named),
		cmocka_unit_test(a_credit_loop_is_listed_and_a_dateline_lane_breaks_it),
		cmocka_unit_test(a_tree_can_close_a_loop),
		cmocka_unit_test(port_groups_and_mixtures_can_close_a_loop),
		cmocka_unit_test(pairs_that_no_tables_could_serve_are_not_held_against_them),
		cmocka_unit_test(agrees_with_following_every_pair),
		cmocka_unit_test(one_wrong_entry_is_found_anywhere_in_large_tables),
		cmocka_unit_test(quality_of_a_line_is_as_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
