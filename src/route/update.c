/*
 * Chooses the cheapest way to good tables: keep them, mend them, or route afresh. Each way may
 * decline, and whatever comes out passes the verifier together with its multicast forest.
 */
#include "route/update.h"

#include <inttypes.h>

#include "route/balance.h"
#include "route/blind.h"
#include "route/updater.h"

enum { MOST_DRAIN_ROUNDS = 6 };

/* Turns to look at in searches for cycles: about a second's worth, and a tenth of that. */
enum { EFFORT_FOR_NEED = 1 << 28, EFFORT_FOR_CHOICE = 1 << 25 };

/* Hosts that come one by one are routed well enough. A crowd calls for a fresh routing. */
enum { CROWD_HOSTS = 16, CROWD_SHARE = 8, MOST_MENDED = 1 << 21 };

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

/* For the rest, what counts is bandwidth, and mended routes may stay if they have as much. */
static bool prescribes_routes(const struct route_policy *policy)
{
	enum engine engine = engine_asked_for(policy);

	if (engine == ENGINE_AUTO)
		return false;
	return is_rigid(policy) || engine == ENGINE_UPDN || engine == ENGINE_DNUP ||
	       policy->roots || policy->compute_nodes || policy->io_nodes || policy->order ||
	       policy->hop_weights || policy->port_orders;
}

static void drain(struct updater *updater)
{
	const GArray *waves = updater->transition.waves;
	struct repair_result result;

	for (unsigned round = 0, before = UINT_MAX;
	     round < MOST_DRAIN_ROUNDS && waves->len != before; round++) {
		before = waves->len;
		updater_carry_out(updater, repair_shunned, EFFORT_FOR_CHOICE, &result);
	}
}

/* Mending an entry costs far more than routing it afresh, and needs routes to lean on. */
static bool is_mostly_missing(const struct dependencies *dependencies)
{
	uint64_t missing = dependencies_doubted(dependencies), all = 0;

	for (uint32_t id = 0; id < dependencies->graph->target_count; id++)
		all += (uint64_t)dependencies->graph->targets[id].lid_count *
		       dependencies->graph->vertex_count;
	return missing > all - all / CROWD_SHARE ||
	       (missing > MOST_MENDED && missing > all / CROWD_SHARE);
}

static bool mend(struct updater *updater)
{
	struct repair_result result;

	if (!updater_start_plan(updater, true) ||
	    is_mostly_missing(updater->transition.dependencies))
		return false;
	if (!updater_carry_out(updater, repair_broken, EFFORT_FOR_NEED, &result)) {
		updater_note(updater,
			     "no local repair is free of credit loops, so all is routed afresh");
		return false;
	}
	updater->update->balance_owed =
		result.rerouted_lids ||
		result.new_hosts > MAX(CROWD_HOSTS, updater->graph->target_count / CROWD_SHARE);
	/* A repair does not wait for a drain, which the rebalance after it will see to. */
	if (!updater->transition.waves->len)
		drain(updater);
	return true;
}

/* A new LID takes only turns that another takes, so its entries can be written in any order. */
static bool mend_by_example(struct updater *updater)
{
	struct transition *transition = &updater->transition;

	if (!updater_start_plan(updater, true))
		return false;
	struct draft *draft = draft_new(transition->dependencies, updater->threads);
	struct repair_result result = repair_by_example(draft);
	struct tables *tables = transition->dependencies->tables;

	tables = draft->goals->len ? tables_resized(tables, tables->switch_count, tables->top_lid)
				   : NULL;
	GArray *goals = draft_take_back(draft, transition->storage);

	if (result.whole && tables) {
		struct verify_options mixed = { updater->trees, .mixed_with = updater->in_force };
		struct verdict *verdict = updater_judge(updater, tables, mixed);

		transition_leap(transition, goals, !verdict->safe);
		verdict_free(verdict);
		updater_land_on(updater,
				dependencies_new(updater->graph, tables, updater->threads));
	}
	tables_unref(tables);
	draft_free(draft);
	updater->update->balance_owed = result.new_hosts > CROWD_HOSTS;
	return result.whole;
}

/* A fresh routing is left as it is, so that a restart finds nothing to improve. */
static void spread(struct updater *updater)
{
	struct transition *transition = &updater->transition;
	struct repair_result result;

	if (updater->fresh &&
	    !balance_is_same(updater->graph, updater->in_force, updater->fresh, updater->threads))
		updater_carry_out(updater, balance_spread, EFFORT_FOR_CHOICE, &result);
	if (transition->waves->len &&
	    balance_improves(updater->graph, transition->dependencies->tables, updater->in_force,
			     updater->threads))
		updater_start_plan(updater, true);
	updater->update->balance_owed = transition->waves->len;
}

static bool wants_fresh(struct updater *updater, bool rigid)
{
	const struct dependencies *dependencies = updater->transition.dependencies;

	if (updater->request->goal != UPDATE_REBALANCE)
		return rigid && repair_count_stranded(dependencies, NULL) &&
		       updater_route_afresh(updater);
	return updater_route_afresh(updater) &&
	       (prescribes_routes(updater->request->policy) ||
		balance_calls_for(dependencies, updater->fresh, updater->threads));
}

static bool keep_or_mend(struct updater *updater)
{
	const struct update_request *request = updater->request;
	struct update *update = updater->update;
	bool rigid = is_rigid(request->policy) || updater->in_force->lanes;
	bool prescribed = prescribes_routes(request->policy);

	if (!(rigid ? mend_by_example(updater) : mend(updater)))
		return false;
	bool untouched = !updater->transition.waves->len;

	if (request->goal == UPDATE_REBALANCE)
		update->balance_owed = !untouched;
	else
		update->balance_owed |=
			balance_has_unnamed_cable(updater->transition.dependencies) ||
			(request->goal == UPDATE_ADOPT && prescribed);
	if (untouched && wants_fresh(updater, rigid) && updater_try_fresh(updater, rigid))
		return true;
	if (untouched && !prescribed && !rigid && request->goal == UPDATE_REBALANCE)
		spread(updater);
	if (!updater_conclude(updater)) {
		g_autofree char *summary = verdict_summary(update->verdict);

		updater_note(updater, "the tables in force cannot be kept: %s", summary);
		return false;
	}
	if (rigid || !updater_forest_is_torn(updater))
		return true;
	updater_note(updater, "the routes leave no room for multicast, so all is routed afresh");
	return false;
}

static void sum_up(struct updater *updater)
{
	struct update *update = updater->update;
	GArray *waves = updater->transition.waves;

	blind_prune(update, updater->request->blind, updater->request->trees);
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
	update->stranded =
		repair_count_stranded(updater->transition.dependencies, &update->stranded_hosts);
	/* Trees that move, and routes that have, may be all that stood in the way of a drain. */
	if (repair_has_shunned(updater->graph) &&
	    (update->cold || update->write_count ||
	     !forest_equal(update->forest, updater->request->forest)))
		update->balance_owed = true;
	if (update->stranded && !update->balance_owed)
		updater_note(updater,
			     "%" PRIu64
			     " entries stay on shunned cables, for want of a safe way off; %s",
			     update->stranded,
			     update->stranded_hosts ? "traffic between hosts takes some"
						    : "no traffic between hosts takes them");
	if (updater->cyclic && update->write_count)
		updater_note(updater, "the tables in force hold a loop, and are replaced");
	if (update->disruptive)
		updater_note(updater,
			     "no safe order keeps every route, so some are discarded for a moment");
	if (update->forest->apart)
		updater_note(updater, "multicast cannot reach %u switches without a credit loop",
			     update->forest->apart);
}

struct update *update_routes(const struct update_request *request)
{
	double start = updater_clock();
	struct update *update = g_new0(struct update, 1);
	struct updater updater = { request, update, graph_new(request->fabric),
				   request->policy ? request->policy->threads : 0 };

	updater.groundwork = request->groundwork;
	update->notes = g_ptr_array_new_with_free_func(g_free);
	update->storage = g_ptr_array_new_with_free_func(g_free);
	updater.transition.waves = g_array_new(false, false, sizeof(struct wave));
	updater.transition.storage = update->storage;
	updater.pruned = g_ptr_array_new_with_free_func((GDestroyNotify)multicast_tree_unref);
	updater.previous = request->forest ? request->forest->whole : request->found;
	updater.reserved = forest_as_trees(request->forest);
	if (request->trees)
		g_ptr_array_extend(updater.reserved, (GPtrArray *)request->trees, NULL, NULL);
	if (request->in_force)
		updater.in_force =
			updater_fit(request->fabric, request->in_force, request->in_force->top_lid);

	if ((request->in_force && request->goal != UPDATE_REROUTE && keep_or_mend(&updater)) ||
	    updater_replace(&updater))
		sum_up(&updater);
	else
		forest_unref(g_steal_pointer(&update->forest));

	groundwork_free(updater.groundwork);
	dependencies_free(updater.transition.dependencies);
	g_array_unref(updater.transition.waves);
	g_ptr_array_unref(updater.reserved);
	g_ptr_array_unref(updater.pruned);
	routing_free(updater.routing);
	tables_unref(updater.fresh);
	tables_unref(updater.in_force);
	graph_free(updater.graph);
	update->plan_s = updater_clock() - start - update->route_s - update->verify_s;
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
