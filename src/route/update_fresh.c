/* The way from the tables in force to a fresh routing. */
#include "route/balance.h"
#include "route/updater.h"

/* If more than one block in so many changes, it pays to ask whether they can all go at once. */
enum { MANY_SHARE = 16 };

bool updater_route_afresh(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct update *update = updater->update;

	if (updater->routing)
		return updater->fresh;
	/* Routing needs the memory. */
	groundwork_free(g_steal_pointer(&updater->groundwork));
	if (updater->transition.dependencies)
		tables_unref(g_steal_pointer(&updater->transition.dependencies->spare));
	struct routing *routing = route_fabric(request->fabric, request->policy, request->progress);

	updater->routing = routing;
	update->engine = routing->engine;
	update->fell_back = routing->fell_back;
	update->route_s += routing->route_s;
	update->verify_s += routing->verify_s;
	for (unsigned i = 0; i < routing->notes->len; i++)
		updater_note(updater, "%s", (const char *)routing->notes->pdata[i]);
	if (routing->tables)
		updater->fresh = updater_fit(request->fabric, routing->tables,
					     updater->in_force ? updater->in_force->top_lid : 0);
	return updater->fresh;
}

/* Then no route that works can be led into one that does not. */
static bool each_lid_is_whole_or_blank(const struct dependencies *dependencies)
{
	for (uint32_t vertex = 0; vertex < dependencies->graph->vertex_count; vertex++)
		for (uint32_t lid = 1; lid <= dependencies->tables->top_lid; lid++)
			if (dependencies->doubted_lids[lid] &&
			    dependencies_target(dependencies, lid) &&
			    dependencies_out(dependencies, vertex, lid) != NO_CHANNEL)
				return false;
	return true;
}

static bool mixes_safely(const struct updater *updater, const struct tables *a,
			 const struct tables *b)
{
	struct verdict *verdict =
		updater_judge(updater, a,
			      (struct verify_options){ updater->trees, .mixed_with = b,
						       .ignore_dead_ends = true });
	bool safe = verdict->safe;

	verdict_free(verdict);
	return safe;
}

/* Ranks the goal's dependencies, with no more of the trees than they leave room for. */
static void prune_to_fit(struct updater *updater, struct dependencies *goal)
{
	const GPtrArray *trees = updater->trees;

	dependencies_count_trees(goal, trees, +1);
	bool fit = dependencies_rank(goal);

	dependencies_count_trees(goal, trees, -1);
	if (fit)
		return;
	dependencies_rank(goal);
	struct forest *forest = forest_new(goal, trees, updater->previous);

	updater->update->prune_first = forest_other_ports(forest, updater->graph);
	forest_unref(forest);
	for (unsigned group = 0; group < trees->len; group++)
		g_ptr_array_add(updater->pruned, multicast_without(trees->pdata[group],
								   updater->update->prune_first));
	updater_count_trees(updater, updater->pruned);
}

/* Takes the plan on to the fresh routing, or as near as it can. Returns whether it got there. */
static bool move_to_fresh(struct updater *updater, enum transition_licence licence)
{
	struct transition *transition = &updater->transition;
	const struct tables *now = transition->dependencies->tables, *fresh = updater->fresh;
	struct dependencies *goal = dependencies_new(updater->graph, fresh, updater->threads);
	g_autoptr(GArray) goals = transition_goals(transition->dependencies, fresh);
	bool lanes = now->lanes || fresh->lanes, forced = licence == DISCARD_ANYTHING, there = true;
	bool many = goals->len >
		    updater->graph->vertex_count * (fresh->stride / LFT_BLOCK_LIDS) / MANY_SHARE;

	if (lanes) {
		updater_count_trees(updater, updater->request->trees);
		updater->update->clear_trees_first = false;
	}
	if ((!goals->len && !lanes) ||
	    ((lanes || (many && each_lid_is_whole_or_blank(transition->dependencies))) &&
	     mixes_safely(updater, fresh, now) &&
	     (!now->lanes || mixes_safely(updater, now, fresh)))) {
		transition_leap(transition, goals, false);
	} else if (lanes) {
		if ((there = forced))
			transition_leap(transition, goals, true);
		updater->update->clear_trees_first |= forced && updater->trees;
	} else {
		prune_to_fit(updater, goal);
		there = transition_plan(transition, goals, licence, goal->ranks);
	}
	updater->update->method = UPDATE_ROUTED;
	if (there)
		updater_land_on(updater, goal);
	else
		dependencies_free(goal);
	return there;
}

/* Routes to and from switches may have to stay behind, and do no harm there. */
static bool is_worth_going_halfway(const struct updater *updater)
{
	const struct tables *reached = updater->transition.dependencies->tables;

	return updater->transition.waves->len &&
	       (balance_is_same(updater->graph, reached, updater->fresh, updater->threads) ||
		balance_improves(updater->graph, updater->in_force, reached, updater->threads));
}

bool updater_try_fresh(struct updater *updater, bool rigid)
{
	struct update *update = updater->update;

	updater_count_trees(updater, update->clear_trees_first ? NULL : updater->request->trees);
	bool there = move_to_fresh(updater, DISCARD_DEAD);

	if ((there || (!rigid && is_worth_going_halfway(updater))) &&
	    !balance_undoes_drain(updater->transition.dependencies, updater->in_force) &&
	    updater_conclude(updater) && !updater_forest_is_torn(updater)) {
		update->balance_owed = !there;
		return true;
	}
	updater_note(updater,
		     "a fresh routing is not taken: the way to it would interrupt traffic");
	update->method = UPDATE_KEPT;
	updater_start_plan(updater, true);
	return false;
}

bool updater_replace(struct updater *updater)
{
	struct update *update = updater->update;

	update->balance_owed = false;
	update->method = UPDATE_ROUTED;
	if (!updater_route_afresh(updater)) {
		tables_unref(g_steal_pointer(&update->tables));
		verdict_free(update->verdict);
		update->verdict = g_steal_pointer(&updater->routing->verdict);
		return false;
	}
	if (updater->in_force) {
		updater_start_plan(updater, false);
		move_to_fresh(updater, DISCARD_ANYTHING);
	} else {
		updater_land_on(updater,
				dependencies_new(updater->graph, updater->fresh, updater->threads));
	}
	return updater_conclude(updater);
}
