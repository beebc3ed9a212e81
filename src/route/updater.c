/* The steps of an update that every way to new tables takes. */
#include "route/updater.h"

#include "route/blind.h"

void updater_note(const struct updater *updater, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(updater->update->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

double updater_clock(void)
{
	return g_get_monotonic_time() / (double)G_USEC_PER_SEC;
}

struct tables *updater_fit(const struct fabric *fabric, const struct tables *tables, uint32_t top)
{
	fabric_each_node(id, fabric)
		if (fabric->nodes[id].type == NODE_SWITCH && fabric->nodes[id].unicast_capacity)
			top = MIN(top, fabric->nodes[id].unicast_capacity - 1);
	top = MAX(top, fabric_top_lid(fabric));
	if (tables->switch_count == fabric->switch_count && tables->top_lid == top)
		return tables_ref(tables);
	return tables_resized(tables, fabric->switch_count, top);
}

struct verdict *updater_judge(const struct updater *updater, const struct tables *tables,
			      struct verify_options options)
{
	double start = updater_clock();

	options.threads = updater->threads;
	struct verdict *verdict = verify_tables(updater->request->fabric, tables, &options);

	updater->update->verify_s += updater_clock() - start;
	return verdict;
}

static void forget_plan(struct updater *updater)
{
	dependencies_free(updater->transition.dependencies);
	updater->transition.dependencies = NULL;
	updater->transition.disruptive = false;
	updater->update->clear_trees_first = false;
	multicast_tree_unref(g_steal_pointer(&updater->update->prune_first));
	g_ptr_array_set_size(updater->pruned, 0);
	updater->trees = NULL;
	g_array_set_size(updater->transition.waves, 0);
	g_ptr_array_set_size(updater->transition.storage, 0);
}

void updater_count_trees(struct updater *updater, const GPtrArray *trees)
{
	dependencies_count_trees(updater->transition.dependencies, updater->trees, -1);
	dependencies_count_trees(updater->transition.dependencies, trees, +1);
	updater->trees = trees;
}

bool updater_start_plan(struct updater *updater, bool whole_forest)
{
	forget_plan(updater);
	struct dependencies *inherited =
		updater->groundwork
			? groundwork_inherit(updater->groundwork, updater->graph, updater->in_force)
			: NULL;

	updater->transition.dependencies =
		inherited ?: dependencies_new(updater->graph, updater->in_force, updater->threads);
	blind_seal(&updater->transition, updater->request->blind);
	if (whole_forest) {
		updater_count_trees(updater, updater->reserved);
		if (dependencies_rank(updater->transition.dependencies))
			return true;
	}
	updater_count_trees(updater, updater->request->trees);
	if (dependencies_rank(updater->transition.dependencies) || updater->in_force->lanes)
		return true;
	updater_count_trees(updater, NULL);
	updater->update->clear_trees_first = updater->request->trees;
	updater->cyclic = !dependencies_rank(updater->transition.dependencies);
	return !updater->cyclic;
}

void updater_land_on(struct updater *updater, struct dependencies *dependencies)
{
	dependencies_free(updater->transition.dependencies);
	updater->transition.dependencies = dependencies;
	updater->trees = NULL;
}

bool updater_carry_out(struct updater *updater, struct repair_result (*repair)(struct draft *draft),
		       uint64_t effort, struct repair_result *result)
{
	struct transition *transition = &updater->transition;
	struct draft *draft = draft_new(transition->dependencies, updater->threads);
	double start = updater_clock();

	transition->dependencies->most_effort = transition->dependencies->effort + effort;
	*result = repair(draft);
	transition->dependencies->most_effort = UINT64_MAX;
	updater->update->route_s += updater_clock() - start;
	GArray *goals = draft_take_back(draft, transition->storage);
	bool whole = result->whole && transition_plan(transition, goals, DISCARD_DEAD, NULL);

	draft_free(draft);
	return whole;
}

/* Takes the forest, and the verdict on the plan's last tables with it. */
static bool judge_with(struct updater *updater, struct forest *forest)
{
	struct update *update = updater->update;
	g_autoptr(GPtrArray) trees = forest_as_trees(forest);

	forest_unref(update->forest);
	verdict_free(update->verdict);
	update->forest = forest;
	update->verdict = updater_judge(
		updater, updater->transition.dependencies->tables,
		(struct verify_options){
			trees, .memo = updater->groundwork ? updater->groundwork->memo : NULL });
	return update->verdict->safe;
}

bool updater_conclude(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct dependencies *dependencies = updater->transition.dependencies;
	const struct tables *tables = dependencies->tables;
	struct update *update = updater->update;

	updater_count_trees(updater, NULL);
	/* Ranks that had room for the last forest let it be kept without a search. */
	judge_with(updater, dependencies->ranked || dependencies_rank(dependencies)
				    ? forest_new(dependencies, request->trees, updater->previous)
				    : forest_new_reserved(dependencies));
	/* A forest is grown as if its packets kept to lane 0, which they need not do. */
	if (tables->lanes && (!update->verdict->safe || update->forest->apart) &&
	    !judge_with(updater, forest_new_reserved(dependencies)))
		judge_with(updater, forest_new_bare(updater->graph));
	tables_unref(update->tables);
	update->tables = update->verdict->safe ? tables_ref(tables) : NULL;
	return update->verdict->safe;
}

bool updater_forest_is_torn(const struct updater *updater)
{
	const struct forest *before = updater->request->forest;

	return updater->update->forest->apart > (before ? before->apart : 0);
}
