/* Multicast groups and port groups. The scenarios check delivery and loops of every tree. */
#include "support/unit.h"

#include "route/forest.h"
#include "route/port_groups.h"
#include "scenario.h"

static struct scenario *running(const char *shape, uint32_t seed)
{
	struct shape_options options = { .cut = seed ? 0.05 : 0, .shuffle = seed, .seed = seed };
	struct scenario *scenario = scenario_new(shape, &options, seed % 2, seed);

	scenario_update(scenario, UPDATE_REPAIR);
	return scenario;
}

static uint32_t size_of(const struct multicast_tree *tree)
{
	return tree ? tree->port_count : 0;
}

TEST(a_join_only_adds_one_path)
{
	struct scenario *scenario = running("ft3 6", 0);
	const GArray *members = scenario->members[0];
	struct multicast_tree *before = NULL;

	for (uint32_t count = 1; count <= members->len; count++) {
		struct multicast_tree *after = multicast_route(scenario->forest, scenario->fabric,
							       (void *)members->data, count);
		struct multicast_tree *common = multicast_common(before, after);

		assert_int_equal(size_of(common), size_of(before));
		assert_in_range(size_of(after) - size_of(before), 1, count == 1 ? 1 : 1 + 2 * 4);
		multicast_tree_unref(common);
		multicast_tree_unref(before);
		before = after;
	}
	multicast_tree_unref(before);
	scenario_free(scenario);
}

TEST(senders_alone_need_no_tree)
{
	struct scenario *scenario = running("ft2 3 2 2", 0);
	struct multicast_member senders[] = { { scenario_host(scenario) },
					      { scenario_host(scenario) } };

	assert_null(multicast_route(scenario->forest, scenario->fabric, senders, 2));
	scenario_free(scenario);
}

TEST(a_lost_cable_changes_one_cable_of_the_broadcast_tree)
{
	struct scenario *scenario = running("ft2 8 4 2", 0);
	struct multicast_tree *before = multicast_tree_ref(scenario->trees->pdata[0]);
	uint32_t last = before->port_count - 1;

	while (!joins_switches(scenario->fabric, before->ports[last]))
		last--;
	fabric_disconnect(scenario->fabric, before->ports[last]);
	assert_int_equal(scenario_update(scenario, UPDATE_REPAIR)->method, UPDATE_REPAIRED);
	struct multicast_tree *common = multicast_common(before, scenario->trees->pdata[0]);

	assert_int_equal(size_of(common), size_of(before) - 2);
	multicast_tree_unref(common);
	multicast_tree_unref(before);
	scenario_free(scenario);
}

static unsigned count_members(const struct port_mask *mask)
{
	unsigned count = 0;

	port_mask_each(port, mask)
		count++;
	return count;
}

TEST(a_leaf_of_a_fat_tree_may_use_every_uplink)
{
	struct scenario *scenario = running("ft2 6 4 4", 0);
	const struct fabric *fabric = scenario->fabric;
	struct port_groups *groups =
		port_groups_new(fabric, scenario->tables, scenario->forest, MOST_PORT_GROUPS);
	const struct multicast_member *hosts = (void *)scenario->members[0]->data;

	for (unsigned i = 0; i < scenario->members[0]->len; i++)
		for (unsigned k = 0; k < scenario->members[0]->len; k++) {
			const struct node *from =
				port_node(fabric, port_last_hop(fabric, hosts[i].end));
			const struct port_mask *group = port_groups_find(
				groups, from->switch_index, fabric->ports[hosts[k].end].lid);

			if (from == port_node(fabric, port_last_hop(fabric, hosts[k].end)))
				assert_null(group);
			else
				assert_int_equal(count_members(group), 4);
		}
	port_groups_free(groups);
	scenario_free(scenario);
}

/* Tables that take a random member of every group. Returns how many entries had a choice. */
static unsigned choose_members(struct tables *tables, const struct port_groups *groups,
			       GRand *random)
{
	unsigned choices = 0;

	for (uint32_t row = 0; row < tables->switch_count; row++)
		for (uint32_t lid = 1; lid <= tables->top_lid; lid++) {
			const struct port_mask *group = port_groups_find(groups, row, lid);

			if (!group)
				continue;
			int pick = g_rand_int_range(random, 0, count_members(group));

			assert_true(port_mask_has(group, tables_row(tables, row)[lid]));
			port_mask_each(port, group)
				if (!pick--)
					tables_row(tables, row)[lid] = port;
			choices++;
		}
	return choices;
}

TEST(any_choice_of_members_is_safe)
{
	static const char *const shapes[] = { "ft3 6 3", "dfp 3 3 2", "torus 4 3 2 1",
					      "random 20 6 1" };

	for (uint32_t seed = 0; seed < 16; seed++) {
		struct scenario *scenario = running(shapes[seed % 4], seed);
		const struct tables *made = scenario->tables;
		unsigned most = seed % 3 ? MOST_PORT_GROUPS : 2;
		struct port_groups *groups =
			port_groups_new(scenario->fabric, made, scenario->forest, most);
		struct tables *tables = tables_resized(made, made->switch_count, made->top_lid);
		g_autoptr(GPtrArray) trees = forest_as_trees(scenario->forest);

		assert_non_null(groups);
		for (uint32_t row = 0; row < made->switch_count; row++)
			assert_true(groups->switches[row].count <= most);
		assert_true(choose_members(tables, groups, scenario->random) > 0);
		struct naive_verdict verdict = naive_verify(scenario->fabric, tables, trees);

		assert_false(verdict.cyclic);
		assert_int_equal(verdict.dead + verdict.dead_sw,
				 scenario->update->verdict->severed);
		tables_unref(tables);
		port_groups_free(groups);
		scenario_free(scenario);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_join_only_adds_one_path),
		cmocka_unit_test(senders_alone_need_no_tree),
		cmocka_unit_test(a_lost_cable_changes_one_cable_of_the_broadcast_tree),
		cmocka_unit_test(a_leaf_of_a_fat_tree_may_use_every_uplink),
		cmocka_unit_test(any_choice_of_members_is_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
