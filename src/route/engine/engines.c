#include "route/engine/engines.h"

#include "fabric/error.h"
#include "route/engine/distance.h"
#include "route/engine/first_port.h"
#include "route/engine/grow.h"
#include "route/engine/layers.h"
#include "route/engine/tiers.h"
#include "route/engine/torus.h"
#include "route/engine/turns.h"
#include "route/engine/updown.h"
#include "route/quality.h"

/* Up/down routes this much longer than need be are wasting cables; on a large fabric, this much. */
#define DETOUR 1.005
#define LONG_DETOUR 1.05
#define LARGE_WORK 3e7

/* Two routings are compared on about this many flows. */
enum { TRIAL_FLOWS = 20000, LEAST_PATTERNS = 4 };

static bool is_given(const GArray *list)
{
	return list && list->len;
}

/* A good share of the cables join one leaf to another, as in a mesh and in no tree. */
static bool is_flat(const struct graph *graph, const uint32_t *tier)
{
	uint32_t level = 0;

	for (uint32_t id = 0; id < graph->channel_count; id++)
		level +=
			!tier || tier[graph->channels[id].from] + tier[graph->channels[id].to] == 0;
	return 4 * level > graph->channel_count;
}

static double merit(const struct job *job, const struct tables *tables)
{
	unsigned patterns =
		CLAMP(TRIAL_FLOWS / (job->host_count + 1), LEAST_PATTERNS, QUALITY_PATTERNS);
	struct quality quality =
		quality_measure(job->graph->fabric, tables, patterns, job->threads);

	return quality.ebb + quality.shift / 8;
}

static struct tables *keep_better(const struct job *job, struct tables *one, struct tables *other)
{
	bool first = merit(job, one) >= merit(job, other);

	tables_unref(first ? other : one);
	return first ? one : other;
}

/* Up/down; but where the fabric is no tree, a free ranking of the channels if that does better. */
static struct tables *run_auto(const struct job *job, G_GNUC_UNUSED GError **error)
{
	uint32_t *tier = tiers_detect(job);
	bool flat = is_flat(job->graph, tier);
	double detour = job_pass_work(job) > LARGE_WORK ? LONG_DETOUR : DETOUR;
	struct sketch *updown = updown_route(job, tier);

	if (!flat && sketch_hops(updown) <= detour * distance_least_hops(job->graph))
		return sketch_finish(updown);
	return keep_better(job, sketch_finish(updown), sketch_finish(grow_safely(job)));
}

/* By channel; NULL if all are 1. */
static uint8_t *list_weights(const struct job *job)
{
	const GArray *given = job->policy->hop_weights;
	uint8_t *weights;

	if (!is_given(given))
		return NULL;
	weights = memset(g_malloc(job->graph->channel_count + 1), 1, job->graph->channel_count);
	for (unsigned i = 0; i < given->len; i++) {
		const struct hop_weight *it = &g_array_index(given, struct hop_weight, i);
		uint32_t vertex = job_find_switch(job, it->guid);
		uint32_t id = vertex == NO_VERTEX ? NO_CHANNEL
						  : graph_channel_at(job->graph, vertex, it->port);

		if (id != NO_CHANNEL)
			weights[id] = MAX(it->weight, 1);
	}
	return weights;
}

static struct sketch *shortest_by_column(const struct job *job, const uint8_t *weights)
{
	struct sketch *sketch = grow_shortest(job, weights);

	grow_apart(sketch, weights);
	return sketch;
}

/*
 * Up/down routes, made shortest between hosts. They are still `safe` if they were that already,
 * as on most trees.
 */
static struct sketch *shortest_from_updown(const struct job *job, bool *flat, bool *safe)
{
	uint32_t *tier = tiers_detect(job);
	struct sketch *sketch;

	*flat = is_flat(job->graph, tier);
	sketch = updown_route(job, tier);
	*safe = sketch_hops(sketch) == distance_least_hops(job->graph);
	if (!*safe)
		grow_straight(sketch);
	return sketch;
}

static struct tables *run_shortest(const struct job *job, G_GNUC_UNUSED GError **error)
{
	g_autofree uint8_t *weights = list_weights(job);
	bool flat, safe;

	return sketch_finish(weights ? shortest_by_column(job, weights)
				     : shortest_from_updown(job, &flat, &safe));
}

static struct tables *run_first_port(const struct job *job, G_GNUC_UNUSED GError **error)
{
	g_autofree uint8_t *weights = list_weights(job);

	return sketch_finish(first_port_route(job, weights));
}

/*
 * A tree needs lanes only for its few routes that are not up/down. On other graphs, the more alike
 * the paths, the fewer lanes they need and the worse they balance.
 */
static struct tables *route_in_layers(const struct job *job, unsigned first_try, GError **error)
{
	static struct sketch *(*const tries[])(const struct job *, const uint8_t *) = {
		shortest_by_column, grow_shortest, first_port_route
	};
	unsigned lanes = job_lanes(job, LAYERS_MOST);
	bool flat, safe;
	struct sketch *sketch = shortest_from_updown(job, &flat, &safe);
	struct tables *tables = NULL;

	if (safe)
		return sketch_finish(sketch);
	if (job->graph->channel_count > TURNS_MOST_CHANNELS) {
		sketch_free(sketch);
		error_fail(error, "it needs lanes, and has more than %d cables between switches",
			   TURNS_MOST_CHANNELS / 2);
		return NULL;
	}
	if (flat)
		sketch_free(sketch);
	else
		tables = layers_finish(sketch, lanes);
	for (unsigned i = first_try; flat && !tables && i < G_N_ELEMENTS(tries); i++)
		tables = layers_finish(tries[i](job, NULL), lanes);
	if (!tables)
		error_fail(error, "its shortest paths need more lanes than the %u that it has",
			   lanes);
	return tables;
}

static struct tables *run_dfsssp(const struct job *job, GError **error)
{
	return route_in_layers(job, 0, error);
}

static struct tables *run_lash(const struct job *job, GError **error)
{
	return route_in_layers(job, 1, error);
}

static struct tables *run_nue(const struct job *job, GError **error)
{
	struct tables *tables = job->policy->most_lanes > 1 ? run_dfsssp(job, NULL) : NULL;

	return tables ? tables : run_auto(job, error);
}

static struct tables *run_updn(const struct job *job, GError **error)
{
	bool rooted = is_given(job->policy->roots);
	uint32_t *tier = rooted ? tiers_below_roots(job, job->policy->roots) : tiers_detect(job);

	if (tier || !rooted)
		return sketch_finish(updown_route(job, tier));
	error_fail(error, "none of its %u roots is in the fabric", job->policy->roots->len);
	return NULL;
}

static struct tables *run_dnup(const struct job *job, G_GNUC_UNUSED GError **error)
{
	return sketch_finish(updown_route(job, tiers_above_hosts(job, NULL)));
}

static struct tables *run_ftree(const struct job *job, GError **error)
{
	const struct route_policy *policy = job->policy;
	uint32_t *tier = NULL;
	bool tiered = job->graph->vertex_count <= 2;

	if (is_given(policy->roots))
		return run_updn(job, error);
	if (is_given(policy->compute_nodes))
		tier = tiers_above_hosts(job, policy->compute_nodes);
	if (!tier)
		tier = tiers_detect(job);
	for (uint32_t vertex = 0; tier && vertex < job->graph->vertex_count; vertex++)
		tiered |= tier[vertex] > 0;
	if (tiered)
		return sketch_finish(updown_route(job, tier));
	g_free(tier);
	error_fail(error, "all its switches are leaves, so it is no tree; name its roots");
	return NULL;
}

static struct tables *run_torus(const struct job *job, GError **error)
{
	unsigned lanes = job_lanes(job, LAYERS_MOST);
	struct grid *grid;

	if (lanes < 2) {
		error_fail(error, "it needs at least 2 lanes on every cable between switches");
		return NULL;
	}
	grid = grid_from_seeds(job, error);
	return grid ? torus_route(job, grid, lanes) : NULL;
}

static struct tables *run_dor(const struct job *job, GError **error)
{
	/* Under opa-fm's dor any SL is safe, so Omni-Path's hosts do not ask which to use. */
	unsigned most = job->graph->fabric->dialect == DIALECT_OPA ? 1 : LAYERS_MOST;
	struct grid *grid;

	if (!is_given(job->policy->dimension_ports))
		return run_first_port(job, error);
	grid = grid_from_ports(job, error);
	return grid ? torus_route(job, grid, job_lanes(job, most)) : NULL;
}

static struct tables *run_file(const struct job *job, GError **error)
{
	const struct route_policy *policy = job->policy;
	const struct fabric *fabric = job->graph->fabric;
	struct tables *read, *tables;

	if (!policy->tables_path || !policy->read_tables) {
		error_fail(error, "it needs tables to load; name them in lfts_file");
		return NULL;
	}
	read = policy->read_tables(policy->tables_path, fabric, error);
	tables = read ? tables_resized(read, fabric->switch_count, fabric_top_lid(fabric)) : NULL;
	tables_unref(read);
	return tables;
}

static struct tables *(*const engines[ENGINE_COUNT])(const struct job *, GError **) = {
	[ENGINE_AUTO] = run_auto,
	[ENGINE_MINHOP] = run_shortest,
	[ENGINE_UPDN] = run_updn,
	[ENGINE_DNUP] = run_dnup,
	[ENGINE_FTREE] = run_ftree,
	[ENGINE_DOR] = run_dor,
	[ENGINE_SSSP] = run_shortest,
	[ENGINE_DFSSSP] = run_dfsssp,
	[ENGINE_LASH] = run_lash,
	[ENGINE_NUE] = run_nue,
	[ENGINE_TORUS_2QOS] = run_torus,
	[ENGINE_FILE] = run_file,
	[ENGINE_SHORTESTPATH] = run_shortest,
	[ENGINE_DGSHORTESTPATH] = run_shortest,
	[ENGINE_FATTREE] = run_ftree,
	[ENGINE_OPA_DOR] = run_dor,
	[ENGINE_HYPERCUBE] = run_first_port,
};

struct tables *engine_run(enum engine engine, const struct job *job, GError **error)
{
	/* With no switch there is nothing to disagree about. */
	if (!job->graph->vertex_count)
		return sketch_finish(sketch_new(job));
	return engines[engine](job, error);
}
