#include "support/unit.h"

#include "route/forest.h"
#include "route/groundwork.h"
#include "scenario.h"

struct scenario *scenario_new(const char *shape, const struct shape_options *options, unsigned lmc,
			      uint32_t seed)
{
	struct scenario *scenario = g_new0(struct scenario, 1);

	scenario->fabric = fabric_of(shape, options, lmc);
	scenario->random = g_rand_new_with_seed(seed);
	scenario->policy.threads = 1;
	scenario->trees = g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);
	g_ptr_array_set_size(scenario->trees, SCENARIO_GROUPS);
	for (int group = 0; group < SCENARIO_GROUPS; group++) {
		scenario->members[group] =
			g_array_new(false, false, sizeof(struct multicast_member));
		fabric_each_port(port, scenario->fabric) {
			struct multicast_member member = { port, !group || port % 4 };

			if (port_is_live_end(scenario->fabric, port) &&
			    (group ? !g_rand_int_range(scenario->random, 0, 4 * group)
				   : !port_is_on_switch(scenario->fabric, port)))
				g_array_append_val(scenario->members[group], member);
		}
	}
	return scenario;
}

void scenario_free(struct scenario *scenario)
{
	for (int group = 0; group < SCENARIO_GROUPS; group++)
		g_array_unref(scenario->members[group]);
	update_free(scenario->update);
	g_ptr_array_unref(scenario->trees);
	forest_unref(scenario->forest);
	tables_unref(scenario->tables);
	g_rand_free(scenario->random);
	fabric_unref(scenario->fabric);
	fabric_unref(scenario->then);
	g_free(scenario);
}

static bool is_cyclic(const struct scenario *scenario)
{
	struct verify_options options = { scenario->trees, .ignore_dead_ends = true };
	struct verdict *verdict = verify_tables(scenario->fabric, scenario->tables, &options);
	bool cyclic = verdict->cyclic;

	verdict_free(verdict);
	return cyclic;
}

/* Of the routes for one block of LIDs, those that have been noted as working must still work. */
static void check_routes(const struct scenario *scenario, uint32_t block, bool *worked, bool note)
{
	const struct fabric *fabric = scenario->fabric;

	for (uint32_t lid = block * LFT_BLOCK_LIDS; lid / LFT_BLOCK_LIDS == block; lid++) {
		port_id to = fabric_port_at(fabric, lid);

		if (to == NO_PORT || port_last_hop(fabric, to) == NO_PORT)
			continue;
		each_switch(from, fabric) {
			bool *flag = &worked[fabric->nodes[from].switch_index *
						     scenario->tables->stride +
					     lid];

			if (*flag)
				assert_true(naive_arrives(fabric, scenario->tables, from, to, lid));
			else if (note)
				*flag = naive_arrives(fabric, scenario->tables, from, to, lid);
		}
	}
}

static uint32_t *shuffled(GRand *random, uint32_t count)
{
	uint32_t *order = g_new0(uint32_t, count + 1);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = g_rand_int_range(random, 0, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

/* Tables that start with a loop may keep it through the first wave. */
static void write_waves(struct scenario *scenario)
{
	const struct update *update = scenario->update;
	struct tables *tables = scenario->tables;
	g_autofree bool *worked = g_malloc0(tables->switch_count * tables->stride + 1);
	bool cyclic = is_cyclic(scenario), lanes = tables->lanes || update->tables->lanes;

	for (uint32_t number = 0; number < update->wave_count; number++) {
		const struct wave *wave = &update->waves[number];
		g_autofree uint32_t *order = shuffled(scenario->random, wave->count);

		assert_true(wave->count > 0);
		for (size_t block = 0; block < tables->stride / LFT_BLOCK_LIDS; block++)
			if (!update->disruptive)
				check_routes(scenario, block, worked, true);
		for (uint32_t i = 0; i < wave->count; i++) {
			const struct table_write *write = &wave->writes[order[i]];
			struct tables view = *tables;

			memcpy(tables_row(tables, write->switch_index) +
				       write->block * LFT_BLOCK_LIDS,
			       write->ports, LFT_BLOCK_LIDS);
			if (lanes && wave == update->waves + update->wave_count - 1)
				tables->lanes = update->tables->lanes;
			assert_true((cyclic && wave == update->waves) || !is_cyclic(scenario));
			tables->lanes = view.lanes;
			if (!update->disruptive)
				check_routes(scenario, write->block, worked, false);
		}
	}
}

static void set_tree(struct scenario *scenario, int group, struct multicast_tree *tree)
{
	multicast_tree_unref(scenario->trees->pdata[group]);
	scenario->trees->pdata[group] = tree;
}

/* Counts the copies that each end port gets. */
static void flood(const struct fabric *fabric, const struct multicast_tree *tree, port_id in,
		  uint8_t *copies)
{
	const struct node *node = port_node(fabric, in);
	struct port_mask mask = multicast_tree_mask(tree, node);

	port_mask_each(number, &mask) {
		port_id out = node->port0 + number;

		if (out != in && joins_switches(fabric, out))
			flood(fabric, tree, fabric->ports[out].peer, copies);
		else if (out != in)
			copies[number ? fabric->ports[out].peer : out]++;
	}
}

static void check_delivery(const struct scenario *scenario, int group)
{
	const struct fabric *fabric = scenario->fabric;
	const GArray *list = scenario->members[group];
	const struct multicast_member *members = (const struct multicast_member *)list->data;

	for (unsigned i = 0; i < list->len; i += 1 + list->len / 4) {
		g_autofree uint8_t *copies = g_malloc0(fabric->port_count);

		if (!port_is_live_end(fabric, members[i].end))
			continue;
		port_id in = port_last_hop(fabric, members[i].end);

		if (in == NO_PORT)
			continue;
		flood(fabric, scenario->trees->pdata[group], in, copies);
		for (unsigned k = 0; k < list->len; k++) {
			port_id end = members[k].end;
			bool due = k != i && members[k].receives && port_is_live_end(fabric, end) &&
				   port_last_hop(fabric, end) != NO_PORT &&
				   naive_arrives(fabric, scenario->tables, fabric->ports[in].node,
						 end, fabric->ports[end].lid);

			assert_int_equal(copies[end], due);
		}
	}
}

static void write_trees(struct scenario *scenario)
{
	struct multicast_tree *wanted[SCENARIO_GROUPS];

	for (int group = 0; group < SCENARIO_GROUPS; group++) {
		wanted[group] = multicast_route(scenario->forest, scenario->fabric,
						(void *)scenario->members[group]->data,
						scenario->members[group]->len);
		assert_false(is_cyclic(scenario));
		set_tree(scenario, group,
			 multicast_common(scenario->trees->pdata[group], wanted[group]));
	}
	for (int group = 0; group < SCENARIO_GROUPS; group++) {
		set_tree(scenario, group, wanted[group]);
		assert_false(is_cyclic(scenario));
		check_delivery(scenario, group);
	}
}

/* Groundwork must make no difference to a single write. */
static void compare_prepared(struct scenario *scenario, struct update_request request)
{
	const struct update *plain = scenario->update;

	request.groundwork = groundwork_new(scenario->then, request.in_force, NULL);
	struct update *prepared = update_routes(&request);

	assert_true(forest_equal(prepared->forest, plain->forest));
	assert_int_equal(prepared->balance_owed, plain->balance_owed);
	assert_int_equal(prepared->wave_count, plain->wave_count);
	for (uint32_t wave = 0; wave < plain->wave_count; wave++) {
		const struct table_write *a = plain->waves[wave].writes;
		const struct table_write *b = prepared->waves[wave].writes;

		assert_int_equal(prepared->waves[wave].count, plain->waves[wave].count);
		for (uint32_t i = 0; i < plain->waves[wave].count; i++) {
			assert_true(a[i].switch_index == b[i].switch_index &&
				    a[i].block == b[i].block);
			assert_memory_equal(a[i].ports, b[i].ports, LFT_BLOCK_LIDS);
		}
	}
	update_free(prepared);
}

const struct update *scenario_update(struct scenario *scenario, enum update_goal goal)
{
	struct tables *before = scenario->tables;
	struct update_request request = { scenario->fabric, &scenario->policy, before,
					  scenario->trees,  scenario->forest,  goal };

	fabric_index_lids(scenario->fabric);
	bool verified = scenario->update && before && scenario->update->tables == before;

	update_free(scenario->update);
	const struct update *update = scenario->update = update_routes(&request);

	if (verified)
		compare_prepared(scenario, request);
	fabric_unref(scenario->then);
	scenario->then = fabric_copy(scenario->fabric);
	if (!update->tables)
		return update;
	assert_int_equal(update->cold, !before);
	for (int group = 0; update->clear_trees_first && group < SCENARIO_GROUPS; group++)
		set_tree(scenario, group, NULL);
	for (int group = 0; update->prune_first && group < SCENARIO_GROUPS; group++)
		set_tree(scenario, group,
			 multicast_without(scenario->trees->pdata[group], update->prune_first));
	if (before) {
		scenario->tables = tables_resized(before, update->tables->switch_count,
						  update->tables->top_lid);
		write_waves(scenario);
		assert_int_equal(
			count_changes(scenario->fabric, scenario->tables, update->tables, 0), 0);
		tables_unref(scenario->tables);
		tables_unref(before);
	}
	scenario->tables = tables_ref(update->tables);
	forest_unref(scenario->forest);
	scenario->forest = forest_ref(update->forest);
	assert_true(update->verdict->safe);
	assert_int_equal(update->forest->apart, 0);
	write_trees(scenario);
	return update;
}

static port_id random_port(struct scenario *scenario, bool cable)
{
	const struct fabric *fabric = scenario->fabric;

	for (unsigned tries = 0; tries < 100000; tries++) {
		port_id port = g_rand_int_range(scenario->random, 0, fabric->port_count);

		if (cable ? joins_switches(fabric, port)
			  : fabric->ports[port].peer != NO_PORT && !port_is_on_switch(fabric, port))
			return port;
	}
	return NO_PORT;
}

port_id scenario_cable(struct scenario *scenario)
{
	return random_port(scenario, true);
}

port_id scenario_host(struct scenario *scenario)
{
	return random_port(scenario, false);
}

void scenario_shun(struct scenario *scenario, port_id port, bool shunned)
{
	struct port *ports = scenario->fabric->ports;

	ports[port].shunned = shunned ? SHUN_DRAINED : 0;
	if (ports[port].peer != NO_PORT)
		ports[ports[port].peer].shunned = ports[port].shunned;
}

unsigned count_changes(const struct fabric *fabric, const struct tables *a, const struct tables *b,
		       uint32_t except_lid)
{
	unsigned count = 0;

	each_switch(id, fabric)
		for (uint32_t lid = 1; lid <= MAX(a->top_lid, b->top_lid); lid++)
			count += lid != except_lid &&
				 tables_port(a, fabric->nodes[id].switch_index, lid) !=
					 tables_port(b, fabric->nodes[id].switch_index, lid);
	return count;
}
