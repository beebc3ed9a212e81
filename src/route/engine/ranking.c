/*
 * Starting from up/down, a channel jumps to a random rank unless that bars more demand than it
 * frees. Jumps that change nothing are taken too, which is what gets it out of local optima.
 */
#include "route/engine/ranking.h"

#include "route/engine/tiers.h"

#define RANK_SPAN (UINT32_C(1) << 31)

enum { LEAST_SWEEPS = 100, MOST_SWEEPS_PER_VERTEX = 8 };

/* A channel's neighbour in a turn that is in demand. */
struct tie {
	uint32_t other;
	float gain; /* of ranking below it: negative if it comes first */
};

struct climber {
	struct ranking *ranking;
	GArray *ties;
	uint32_t *first_tie; /* by channel */
	uint32_t *firm_end;  /* by channel: the ties up to here belong to the spanning tree */
	uint64_t random;
};

struct ranking *ranking_new(const struct graph *graph)
{
	struct ranking *ranking = g_new(struct ranking, 1);
	g_autofree uint32_t *place = g_new(uint32_t, graph->vertex_count + 1);
	uint32_t vertices = graph->vertex_count, step = RANK_SPAN / (2 * vertices + 1);
	ptrdiff_t turns = 0;

	ranking->graph = graph;
	ranking->rank = g_new(uint32_t, graph->channel_count + 1);
	ranking->descending = g_new(uint32_t, graph->channel_count + 1);
	ranking->offset = g_new(ptrdiff_t, graph->channel_count + 1);
	ranking->parent = tiers_spanning_tree(graph, NULL, place);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct vertex *next = &graph->vertices[graph->channels[id].to];
		uint32_t from = place[graph->channels[id].from], to = place[graph->channels[id].to];

		ranking->rank[id] = step * (to < from ? vertices - from : vertices + to);
		ranking->offset[id] = turns - next->channels;
		turns += next->channels_end - next->channels;
	}
	ranking->demand = g_new0(float, turns + 1);
	return ranking;
}

void ranking_free(struct ranking *ranking)
{
	if (!ranking)
		return;
	g_free(ranking->rank);
	g_free(ranking->descending);
	g_free(ranking->parent);
	g_free(ranking->offset);
	g_free(ranking->demand);
	g_free(ranking);
}

static void add_tie(struct climber *climber, uint32_t id, uint32_t in, uint32_t out, bool firm)
{
	const struct ranking *ranking = climber->ranking;
	float demand = firm ? 1 : *ranking_demand(ranking, in, out);
	struct tie tie = { id == in ? out : in, id == in ? demand : -demand };

	if (firm != tiers_tree_has_turn(ranking->graph, ranking->parent, in, out) || demand == 0)
		return;
	g_array_append_val(climber->ties, tie);
}

static void add_ties(struct climber *climber, uint32_t id, bool firm)
{
	const struct graph *graph = climber->ranking->graph;

	graph_each_channel(out, graph, graph->channels[id].to)
		add_tie(climber, id, id, out, firm);
	graph_each_channel(back, graph, graph->channels[id].from)
		add_tie(climber, id, graph->channels[back].reverse, id, firm);
}

static void try_jump(struct climber *climber, uint32_t id)
{
	const struct tie *ties = (const struct tie *)(void *)climber->ties->data;
	uint32_t *rank = climber->ranking->rank, old = rank[id], tried;
	int64_t least = 1, most = RANK_SPAN;
	uint32_t i = climber->first_tie[id];
	float gain = 0;

	for (; i < climber->firm_end[id]; i++)
		if (ties[i].gain > 0)
			most = MIN(most, rank[ties[i].other] - INT64_C(1));
		else
			least = MAX(least, rank[ties[i].other] + INT64_C(1));
	climber->random = climber->random * UINT64_C(6364136223846793005) + 1;
	tried = least + ((most - least + 1) * (climber->random >> 32) >> 32);
	for (; i < climber->first_tie[id + 1]; i++)
		gain += ties[i].gain *
			((tried < rank[ties[i].other]) - (old < rank[ties[i].other]));
	if (gain >= 0)
		rank[id] = tried;
}

static int by_rank_descending(const void *a, const void *b, void *ranks)
{
	uint32_t x = ((uint32_t *)ranks)[*(const uint32_t *)a],
		 y = ((uint32_t *)ranks)[*(const uint32_t *)b];

	return (x < y) - (x > y);
}

void ranking_improve(struct ranking *ranking, double effort)
{
	uint32_t channels = ranking->graph->channel_count;
	struct climber climber = {
		.ranking = ranking,
		.ties = g_array_new(false, false, sizeof(struct tie)),
		.first_tie = g_new0(uint32_t, channels + 1),
		.firm_end = g_new(uint32_t, channels + 1),
	};
	unsigned sweeps;

	for (uint32_t id = 0; id < channels; id++) {
		add_ties(&climber, id, true);
		climber.firm_end[id] = climber.ties->len;
		add_ties(&climber, id, false);
		climber.first_tie[id + 1] = climber.ties->len;
	}
	sweeps = MIN(MAX(effort / (climber.ties->len + 1), LEAST_SWEEPS),
		     MOST_SWEEPS_PER_VERTEX * ranking->graph->vertex_count);
	while (sweeps--)
		for (uint32_t id = 0; id < channels; id++)
			try_jump(&climber, id);
	for (uint32_t id = 0; id < channels; id++)
		ranking->descending[id] = id;
	qsort_r(ranking->descending, channels, sizeof(uint32_t), by_rank_descending, ranking->rank);
	g_array_unref(climber.ties);
	g_free(climber.first_tie);
	g_free(climber.firm_end);
}
