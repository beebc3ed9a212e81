/* Random faults on random fabrics. WEFT_SEEDS and WEFT_FIRST_SEED ask for more, or for one again.
 */
#include "support/unit.h"

#include <stdlib.h>

#include "scenario.h"

enum { STEPS = 10 };

static const char *const shapes[] = { "ft2 6 3 3",     "ft2 4 2 3 2",	"ft3 4",
				      "dfp 3 3 2",     "torus 3 3 2 1", "random 14 4 2",
				      "torus 7 1 1 2", "random 20 6 1" };

static const char *const engines[] = { "updn", "ftree", "minhop", "dor", "nue", "sssp", "dnup" };

struct cable {
	port_id a, b;
};

struct chaos {
	struct scenario *scenario;
	GArray *pulled; /* struct cable */
};

static struct {
	unsigned updates, routed, disruptive, stranded, waves, cleared;
} totals;

static void pull(struct chaos *chaos, port_id port)
{
	struct fabric *fabric = chaos->scenario->fabric;

	if (port == NO_PORT || fabric->ports[port].peer == NO_PORT)
		return;
	struct cable cable = { port, fabric->ports[port].peer };

	scenario_shun(chaos->scenario, port, false);
	g_array_append_val(chaos->pulled, cable);
	fabric_disconnect(fabric, port);
}

static const struct node *random_switch(const struct scenario *scenario)
{
	const struct fabric *fabric = scenario->fabric;

	return &fabric->nodes[fabric->switches[g_rand_int_range(scenario->random, 0,
								fabric->switch_count)]];
}

static void reboot(struct scenario *scenario, const struct node *node)
{
	struct tables *old = scenario->tables;

	scenario->tables = tables_resized(old, old->switch_count, old->top_lid);
	memset(tables_row(scenario->tables, node->switch_index), LFT_DISCARD, old->stride);
	tables_unref(old);
}

static void cut_cable(struct chaos *chaos)
{
	pull(chaos, scenario_cable(chaos->scenario));
}

static void lose_host(struct chaos *chaos)
{
	pull(chaos, scenario_host(chaos->scenario));
}

static void lose_switch(struct chaos *chaos)
{
	struct node *node = (struct node *)random_switch(chaos->scenario);

	node_each_port(port, node)
		pull(chaos, port);
	node->present = false;
	reboot(chaos->scenario, node);
}

static void reboot_switch(struct chaos *chaos)
{
	reboot(chaos->scenario, random_switch(chaos->scenario));
}

static void plug_back(struct chaos *chaos)
{
	struct fabric *fabric = chaos->scenario->fabric;

	for (int count = g_rand_int_range(chaos->scenario->random, 1, 9);
	     count && chaos->pulled->len; count--) {
		struct cable cable =
			g_array_index(chaos->pulled, struct cable, chaos->pulled->len - 1);

		g_array_set_size(chaos->pulled, chaos->pulled->len - 1);
		port_node(fabric, cable.a)->present = port_node(fabric, cable.b)->present = true;
		fabric_connect(fabric, cable.a, cable.b);
	}
}

static void change_lid(struct chaos *chaos)
{
	struct scenario *scenario = chaos->scenario;
	port_id host = scenario_host(scenario);

	if (host != NO_PORT)
		scenario->fabric->ports[host].lid = 0;
	fabric_each_port(port, scenario->fabric)
		if (host != NO_PORT && port != host)
			scenario->fabric->ports[host].lid =
				MAX(scenario->fabric->ports[host].lid,
				    (scenario->fabric->ports[port].lid | 7) + 1);
}

static void swap_hosts(struct chaos *chaos)
{
	struct port *ports = chaos->scenario->fabric->ports;
	port_id a = scenario_host(chaos->scenario), b = scenario_host(chaos->scenario);

	if (a == NO_PORT || b == NO_PORT)
		return;
	uint32_t lid = ports[a].lid;

	ports[a].lid = ports[b].lid;
	ports[b].lid = lid;
}

static void drain_cable(struct chaos *chaos)
{
	port_id port = scenario_cable(chaos->scenario);

	if (port != NO_PORT)
		scenario_shun(chaos->scenario, port, true);
}

static void drain_switch(struct chaos *chaos)
{
	const struct node *node = random_switch(chaos->scenario);

	node_each_port(port, node)
		scenario_shun(chaos->scenario, port, joins_switches(chaos->scenario->fabric, port));
}

static void undrain(struct chaos *chaos)
{
	for (port_id port = 0; port < chaos->scenario->fabric->port_count; port++)
		scenario_shun(chaos->scenario, port, false);
}

static void foreign_tables(struct chaos *chaos)
{
	struct scenario *scenario = chaos->scenario;

	tables_unref(scenario->tables);
	scenario->tables = shortest_paths(scenario->fabric, scenario->random);
}

static const struct {
	void (*happen)(struct chaos *chaos);
	bool harmless; /* no route may be interrupted over it */
} events[] = {
	{ cut_cable },		{ cut_cable },	       { lose_host, true }, { lose_switch },
	{ reboot_switch },	{ plug_back },	       { plug_back },	    { change_lid },
	{ swap_hosts },		{ drain_cable, true }, { undrain, true },   { foreign_tables },
	{ drain_switch, true },
};

static const struct update *count_update(struct scenario *scenario, enum update_goal goal)
{
	const struct update *update = scenario_update(scenario, goal);

	assert_non_null(update->tables);
	totals.updates++;
	totals.routed += update->method == UPDATE_ROUTED;
	totals.disruptive += update->disruptive;
	totals.stranded += update->stranded > 0;
	totals.cleared += update->clear_trees_first;
	totals.waves += update->wave_count;
	return update;
}

/* Rebalancing comes to an end, and after it a restart has nothing to write. */
static void settle(struct scenario *scenario)
{
	bool rebalanced = scenario->update->balance_owed;

	for (int rounds = 0; scenario->update->balance_owed; rounds++) {
		assert_true(rounds < 8);
		assert_false(count_update(scenario, UPDATE_REBALANCE)->disruptive);
	}
	assert_int_equal(scenario_update(scenario, UPDATE_ADOPT)->write_count, 0);
	if (rebalanced && scenario->update->balance_owed)
		assert_int_equal(scenario_update(scenario, UPDATE_REBALANCE)->write_count, 0);
}

static void run_seed(uint32_t seed)
{
	struct shape_options options = { .shuffle = true,
					 .seed = seed,
					 .aggregation = seed % 7 == 0 };
	struct scenario *scenario =
		scenario_new(shapes[seed % G_N_ELEMENTS(shapes)], &options, seed % 5 == 0, seed);
	struct chaos chaos = { scenario, g_array_new(false, false, sizeof(struct cable)) };

	if (seed % 3 == 0)
		route_policy_set_engines(&scenario->policy,
					 engines[seed / 3 % G_N_ELEMENTS(engines)], NULL);
	count_update(scenario, UPDATE_REPAIR);
	for (int step = 0; step < STEPS; step++) {
		bool harmless = true;

		do {
			int event = g_rand_int_range(scenario->random, 0, G_N_ELEMENTS(events));

			events[event].happen(&chaos);
			fabric_index_lids(scenario->fabric);
			harmless = harmless && events[event].harmless;
		} while (!g_rand_int_range(scenario->random, 0, 4));
		assert_false(count_update(scenario, UPDATE_REPAIR)->disruptive && harmless);
		if (g_rand_boolean(scenario->random))
			settle(scenario);
	}
	assert_false(naive_verify(scenario->fabric, scenario->tables, scenario->trees).cyclic);
	g_array_unref(chaos.pulled);
	scenario_free(scenario);
}

static uint32_t current_seed;

static int name_seed(void **state G_GNUC_UNUSED)
{
	print_message("ended at seed %u: %u updates, %u routed afresh, %u disruptive, %u left "
		      "stranded, %u cleared the trees, %u waves\n",
		      current_seed, totals.updates, totals.routed, totals.disruptive,
		      totals.stranded, totals.cleared, totals.waves);
	return 0;
}

static uint32_t setting(const char *name, uint32_t usual)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 10) : usual;
}

TEST(no_write_ever_makes_a_loop_or_breaks_a_route)
{
	uint32_t first = setting("WEFT_FIRST_SEED", 0);

	for (current_seed = first; current_seed < first + setting("WEFT_SEEDS", 120);
	     current_seed++)
		run_seed(current_seed);
}

/* In this one, a switch that has made way for a drain is itself among those to be drained. */
TEST(making_way_for_a_drain_never_leads_straight_back)
{
	run_seed(6717);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(no_write_ever_makes_a_loop_or_breaks_a_route, name_seed),
		cmocka_unit_test(making_way_for_a_drain_never_leads_straight_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
