/*
 * Chooses the cheapest way to good tables: keep them, mend them, or route afresh. Each way may
 * decline, and whatever comes out passes the verifier together with its multicast forest.
 */
#include "route/update.h"

#include <inttypes.h>

#include "route/balance.h"
#include "route/forest.h"
#include "route/repair.h"
#include "route/transition.h"
#include "route/verify.h"

enum { MOST_DRAIN_ROUNDS = 6 };

/* If more than one block in so many changes, it pays to ask whether they can all go at once. */
enum { MANY_SHARE = 16 };

/* Hosts that come one by one are routed well enough. A crowd calls for a fresh routing. */
enum { CROWD_HOSTS = 16, CROWD_SHARE = 8 };

struct updater {
	const struct update_request *request;
	struct update *update;
	struct graph *graph;
	unsigned threads;
	struct tables *in_force; /* at the size that the new tables will have */
	const GPtrArray *trees;	 /* that are counted in the transition's dependencies */
	GPtrArray *reserved;	 /* the trees in force and their whole forest */
	GPtrArray *pruned;	 /* the trees in force, less the update's `prune_first` */
	bool cyclic;		 /* the tables in force are, if taken as one lane */
	struct transition transition;
	struct routing *routing; /* NULL until a fresh one is needed */
	struct tables *fresh;	 /* its tables, at that size */
};

static void note(const struct updater *updater, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void note(const struct updater *updater, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(updater->update->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static double now_s(void)
{
	return g_get_monotonic_time() / (double)G_USEC_PER_SEC;
}

static enum engine engine_asked_for(const struct route_policy *policy)
{
	return policy && policy->engine_count ? policy->engines[0] : ENGINE_AUTO;
}

/* These promise particular turns, which a repair that admits others would break. */
static bool is_rigid(const struct route_policy *policy)
{
	static const bool rigid[ENGINE_COUNT] = {
		[ENGINE_DOR] = true,	 [ENGINE_TORUS_2QOS] = true, [ENGINE_FILE] = true,
		[ENGINE_OPA_DOR] = true, [ENGINE_HYPERCUBE] = true,
	};
	enum engine engine = engine_asked_for(policy);

	return rigid[engine] || (engine != ENGINE_AUTO && policy->no_fallback);
}

/* Lowering the top would cost a write to every switch, so it falls only to fit a small one. */
static struct tables *fit(const struct fabric *fabric, const struct tables *tables, uint32_t top)
{
	fabric_each_node(id, fabric)
		if (fabric->nodes[id].type == NODE_SWITCH && fabric->nodes[id].unicast_capacity)
			top = MIN(top, fabric->nodes[id].unicast_capacity - 1);
	top = MAX(top, fabric_top_lid(fabric));
	if (tables->switch_count == fabric->switch_count && tables->top_lid == top)
		return tables_ref(tables);
	return tables_resized(tables, fabric->switch_count, top);
}

static struct verdict *judge(const struct updater *updater, const struct tables *tables,
			     struct verify_options options)
{
	double start = now_s();

	options.threads = updater->threads;
	struct verdict *verdict = verify_tables(updater->request->fabric, tables, &options);

	updater->update->verify_s += now_s() - start;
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

static void count_trees(struct updater *updater, const GPtrArray *trees)
{
	dependencies_count_trees(updater->transition.dependencies, updater->trees, -1);
	dependencies_count_trees(updater->transition.dependencies, trees, +1);
	updater->trees = trees;
}

/*
 * Starts a plan from the tables in force. False if they have a loop even without their trees. With
 * `whole_forest`, the plan also leaves room for the parts of the forest that no group uses yet.
 */
static bool start_plan(struct updater *updater, bool whole_forest)
{
	forget_plan(updater);
	updater->transition.dependencies =
		dependencies_new(updater->graph, updater->in_force, updater->threads);
	if (whole_forest) {
		count_trees(updater, updater->reserved);
		if (dependencies_rank(updater->transition.dependencies))
			return true;
	}
	count_trees(updater, updater->request->trees);
	if (dependencies_rank(updater->transition.dependencies) || updater->in_force->lanes)
		return true;
	count_trees(updater, NULL);
	updater->update->clear_trees_first = updater->request->trees;
	updater->cyclic = !dependencies_rank(updater->transition.dependencies);
	return !updater->cyclic;
}

/* Takes the dependencies as those of the tables that the plan ends with. */
static void land_on(struct updater *updater, struct dependencies *dependencies)
{
	dependencies_free(updater->transition.dependencies);
	updater->transition.dependencies = dependencies;
	updater->trees = NULL;
}

static bool route_afresh(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct update *update = updater->update;

	if (updater->routing)
		return updater->fresh;
	struct routing *routing = route_fabric(request->fabric, request->policy, request->progress);

	updater->routing = routing;
	update->engine = routing->engine;
	update->fell_back = routing->fell_back;
	update->route_s += routing->route_s;
	update->verify_s += routing->verify_s;
	g_ptr_array_extend(update->notes, routing->notes, (GCopyFunc)(void (*)(void))g_strdup,
			   NULL);
	if (routing->tables)
		updater->fresh = fit(request->fabric, routing->tables,
				     updater->in_force ? updater->in_force->top_lid : 0);
	return updater->fresh;
}

/* One try of a repair, carried into the plan as far as is safe. False if it is not whole. */
static bool carry_out(struct updater *updater, struct repair_result (*repair)(struct draft *draft),
		      struct repair_result *result)
{
	struct transition *transition = &updater->transition;
	struct draft *draft = draft_new(transition->dependencies, updater->threads);
	double start = now_s();

	*result = repair(draft);
	updater->update->route_s += now_s() - start;
	GArray *goals = draft_take_back(draft, transition->storage);
	bool whole = result->whole && transition_plan(transition, goals, DISCARD_DEAD, NULL);

	draft_free(draft);
	return whole;
}

static void drain(struct updater *updater)
{
	const GArray *waves = updater->transition.waves;
	struct repair_result result;

	for (unsigned round = 0, before = UINT_MAX;
	     round < MOST_DRAIN_ROUNDS && waves->len != before; round++) {
		before = waves->len;
		carry_out(updater, repair_shunned, &result);
	}
}

static bool mend(struct updater *updater)
{
	struct repair_result result;

	if (!start_plan(updater, true))
		return false;
	if (!carry_out(updater, repair_broken, &result)) {
		note(updater, "no local repair is free of credit loops, so all is routed afresh");
		return false;
	}
	updater->update->balance_owed =
		result.rerouted_lids ||
		result.new_hosts > MAX(CROWD_HOSTS, updater->graph->target_count / CROWD_SHARE);
	drain(updater);
	return true;
}

/* A new LID takes only turns that another takes, so its entries can be written in any order. */
static bool mend_by_example(struct updater *updater)
{
	struct transition *transition = &updater->transition;

	if (!start_plan(updater, true))
		return false;
	struct draft *draft = draft_new(transition->dependencies, updater->threads);
	struct repair_result result = repair_by_example(draft);
	struct tables *tables = transition->dependencies->tables;

	tables = draft->goals->len ? tables_resized(tables, tables->switch_count, tables->top_lid)
				   : NULL;
	GArray *goals = draft_take_back(draft, transition->storage);

	if (result.whole && tables) {
		struct verify_options mixed = { updater->trees, .mixed_with = updater->in_force };
		struct verdict *verdict = judge(updater, tables, mixed);

		transition_leap(transition, goals, !verdict->safe);
		verdict_free(verdict);
		land_on(updater, dependencies_new(updater->graph, tables, updater->threads));
	}
	tables_unref(tables);
	draft_free(draft);
	updater->update->balance_owed = result.new_hosts > CROWD_HOSTS;
	return result.whole;
}

static bool mixes_safely(const struct updater *updater, const struct tables *a,
			 const struct tables *b)
{
	struct verdict *verdict = judge(updater, a,
					(struct verify_options){ updater->trees, .mixed_with = b,
								 .ignore_dead_ends = true });
	bool safe = verdict->safe;

	verdict_free(verdict);
	return safe;
}

static bool any_doubt(const struct dependencies *dependencies)
{
	return memchr(dependencies->doubted_vertices, true, dependencies->graph->vertex_count);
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
	struct forest *forest = forest_new(goal, trees, updater->request->forest);

	updater->update->prune_first = forest_other_ports(forest, updater->graph);
	forest_unref(forest);
	for (unsigned group = 0; group < trees->len; group++)
		g_ptr_array_add(updater->pruned, multicast_without(trees->pdata[group],
								   updater->update->prune_first));
	count_trees(updater, updater->pruned);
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
		count_trees(updater, updater->request->trees);
		updater->update->clear_trees_first = false;
	}
	if ((!goals->len && !lanes) || ((lanes || (many && !any_doubt(transition->dependencies))) &&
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
		land_on(updater, goal);
	else
		dependencies_free(goal);
	return there;
}

/* Takes the forest, and the verdict on the plan's last tables with it. */
static bool judge_with(struct updater *updater, struct forest *forest)
{
	struct update *update = updater->update;
	g_autoptr(GPtrArray) trees = forest_as_trees(forest);

	forest_unref(update->forest);
	verdict_free(update->verdict);
	update->forest = forest;
	update->verdict = judge(updater, updater->transition.dependencies->tables,
				(struct verify_options){ trees });
	return update->verdict->safe;
}

/* Makes the plan's last tables the update's, if they pass. */
static bool conclude(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct dependencies *dependencies = updater->transition.dependencies;
	const struct tables *tables = dependencies->tables;
	struct update *update = updater->update;

	count_trees(updater, NULL);
	judge_with(updater, dependencies_rank(dependencies)
				    ? forest_new(dependencies, request->trees, request->forest)
				    : forest_new_reserved(dependencies));
	/* A forest is grown as if its packets kept to lane 0, which they need not do. */
	if (tables->lanes && (!update->verdict->safe || update->forest->apart) &&
	    !judge_with(updater, forest_new_reserved(dependencies)))
		judge_with(updater, forest_new_bare(updater->graph));
	tables_unref(update->tables);
	update->tables = update->verdict->safe ? tables_ref(tables) : NULL;
	return update->verdict->safe;
}

/* Whether the forest has lost switches that it could reach before. */
static bool forest_is_torn(const struct updater *updater)
{
	const struct forest *before = updater->request->forest;

	return updater->update->forest->apart > (before ? before->apart : 0);
}

/* Balance is no reason to cut anyone off, nor to end up halfway and worse off. */
static bool try_fresh(struct updater *updater, bool rigid)
{
	struct update *update = updater->update;

	count_trees(updater, update->clear_trees_first ? NULL : updater->request->trees);
	bool there = move_to_fresh(updater, DISCARD_DEAD);
	const struct tables *reached = updater->transition.dependencies->tables;

	if ((there ||
	     (!rigid && updater->transition.waves->len &&
	      balance_improves(updater->graph, updater->in_force, reached, updater->threads))) &&
	    !balance_undoes_drain(updater->transition.dependencies, updater->in_force) &&
	    conclude(updater) && !forest_is_torn(updater)) {
		update->balance_owed = !there;
		return true;
	}
	note(updater, "a fresh routing is not taken: the way to it would interrupt traffic");
	update->method = UPDATE_KEPT;
	start_plan(updater, true);
	return false;
}

/* A fresh routing is left as it is, so that a restart finds nothing to improve. */
static void spread(struct updater *updater)
{
	struct transition *transition = &updater->transition;
	struct repair_result result;

	if (!updater->fresh)
		return;
	g_autoptr(GArray) goals = transition_goals(transition->dependencies, updater->fresh);

	if (goals->len)
		carry_out(updater, balance_spread, &result);
	if (transition->waves->len &&
	    balance_improves(updater->graph, transition->dependencies->tables, updater->in_force,
			     updater->threads))
		start_plan(updater, true);
	updater->update->balance_owed = transition->waves->len;
}

/* A site that names an engine wants that engine's routes, however good the mended ones are. */
static bool wants_fresh(struct updater *updater, bool rigid)
{
	const struct dependencies *dependencies = updater->transition.dependencies;

	if (updater->request->goal != UPDATE_REBALANCE)
		return rigid && repair_count_stranded(dependencies) && route_afresh(updater);
	return route_afresh(updater) &&
	       (engine_asked_for(updater->request->policy) != ENGINE_AUTO ||
		balance_calls_for(dependencies, updater->fresh, updater->threads));
}

static bool keep_or_mend(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct update *update = updater->update;
	bool rigid = is_rigid(request->policy) || updater->in_force->lanes;
	bool named = engine_asked_for(request->policy) != ENGINE_AUTO;

	if (!(rigid ? mend_by_example(updater) : mend(updater)))
		return false;
	bool untouched = !updater->transition.waves->len;

	if (request->goal == UPDATE_REBALANCE)
		update->balance_owed = !untouched;
	else
		update->balance_owed |= balance_has_idle_cable(updater->transition.dependencies) ||
					(request->goal == UPDATE_ADOPT && named);
	if (untouched && wants_fresh(updater, rigid) && try_fresh(updater, rigid))
		return true;
	if (untouched && !named && !rigid && request->goal == UPDATE_REBALANCE)
		spread(updater);
	if (!conclude(updater)) {
		g_autofree char *summary = verdict_summary(update->verdict);

		note(updater, "the tables in force cannot be kept: %s", summary);
		return false;
	}
	if (rigid || !forest_is_torn(updater))
		return true;
	note(updater, "the routes leave no room for multicast, so all is routed afresh");
	return false;
}

static bool replace(struct updater *updater)
{
	struct update *update = updater->update;

	update->balance_owed = false;
	update->method = UPDATE_ROUTED;
	if (!route_afresh(updater)) {
		tables_unref(g_steal_pointer(&update->tables));
		verdict_free(update->verdict);
		update->verdict = g_steal_pointer(&updater->routing->verdict);
		return false;
	}
	if (updater->in_force) {
		start_plan(updater, false);
		move_to_fresh(updater, DISCARD_ANYTHING);
	} else {
		land_on(updater,
			dependencies_new(updater->graph, updater->fresh, updater->threads));
	}
	return conclude(updater);
}

static void sum_up(struct updater *updater)
{
	struct update *update = updater->update;
	GArray *waves = updater->transition.waves;

	update->cold = !updater->in_force;
	update->disruptive = updater->transition.disruptive;
	update->wave_count = waves->len;
	update->waves = g_array_steal(waves, NULL);
	for (uint32_t i = 0; i < update->wave_count; i++)
		update->write_count += update->waves[i].count;
	if (!update->cold && !update->write_count)
		update->method = UPDATE_KEPT;
	else if (update->method == UPDATE_KEPT)
		update->method = UPDATE_REPAIRED;
	update->goal_tables = tables_ref(updater->fresh ? updater->fresh : update->tables);
	update->stranded = repair_count_stranded(updater->transition.dependencies);
	/* Trees that move, and routes that have, may be all that stood in the way of a drain. */
	if (repair_has_shunned(updater->graph) &&
	    (update->cold || update->write_count ||
	     !forest_equal(update->forest, updater->request->forest)))
		update->balance_owed = true;
	if (update->stranded)
		note(updater,
		     "%" PRIu64 " entries stay on shunned cables: no safe way off was found",
		     update->stranded);
	if (updater->cyclic && update->write_count)
		note(updater, "the tables in force hold a loop, and are replaced");
	if (update->disruptive)
		note(updater,
		     "no safe order keeps every route, so some are discarded for a moment");
	if (update->forest->apart)
		note(updater, "multicast cannot reach %u switches without a credit loop",
		     update->forest->apart);
}

struct update *update_routes(const struct update_request *request)
{
	double start = now_s();
	struct update *update = g_new0(struct update, 1);
	struct updater updater = { request, update, graph_new(request->fabric),
				   request->policy ? request->policy->threads : 0 };

	update->notes = g_ptr_array_new_with_free_func(g_free);
	update->storage = g_ptr_array_new_with_free_func(g_free);
	updater.transition.waves = g_array_new(false, false, sizeof(struct wave));
	updater.transition.storage = update->storage;
	updater.pruned = g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);
	updater.reserved = forest_as_trees(request->forest);
	if (request->trees)
		g_ptr_array_extend(updater.reserved, (GPtrArray *)request->trees, NULL, NULL);
	if (request->in_force)
		updater.in_force =
			fit(request->fabric, request->in_force, request->in_force->top_lid);

	if ((request->in_force && request->goal != UPDATE_REROUTE && keep_or_mend(&updater)) ||
	    replace(&updater))
		sum_up(&updater);
	else
		forest_unref(g_steal_pointer(&update->forest));

	dependencies_free(updater.transition.dependencies);
	g_array_unref(updater.transition.waves);
	g_ptr_array_unref(updater.reserved);
	g_ptr_array_unref(updater.pruned);
	routing_free(updater.routing);
	tables_unref(updater.fresh);
	tables_unref(updater.in_force);
	graph_free(updater.graph);
	update->plan_s = now_s() - start - update->route_s - update->verify_s;
	return update;
}

void update_free(struct update *update)
{
	if (!update)
		return;
	tables_unref(update->tables);
	tables_unref(update->goal_tables);
	verdict_free(update->verdict);
	forest_unref(update->forest);
	multicast_tree_unref(update->prune_first);
	g_ptr_array_unref(update->notes);
	g_ptr_array_unref(update->storage);
	g_free(update->waves);
	g_free(update);
}
