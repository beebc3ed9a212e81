#include "route/engine/homes.h"

/* A path that stops a tier short is as bad as this many more hosts on a cable. */
#define SHORT_COST 1e6F

/* The best way up from a vertex, for the column in hand. */
struct climb {
	float cost;
	uint32_t top_used; /* when its last cable was last dealt */
	uint32_t channel;
	uint32_t turn; /* for which this holds */
};

/* A channel that climbs. */
struct rung {
	uint32_t channel, to;
	uint32_t clock;	  /* shared by all the cables into `to` that have this strand index */
	float cost, step; /* of carrying one more host, and what that then adds */
};

struct dealer {
	const uint32_t *tier;
	uint32_t *first_rung; /* by vertex */
	struct rung *rungs;
	struct climb *climbs;
	uint32_t *used; /* by clock */
	uint32_t turn;	/* from 1 */
};

struct strand *homes_number_strands(const struct graph *graph)
{
	struct strand *strands = g_new(struct strand, graph->channel_count + 1);
	g_autofree uint8_t *count = g_new0(uint8_t, graph->vertex_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		graph_each_channel(id, graph, vertex)
			strands[id].index = count[graph->channels[id].to]++;
		graph_each_channel(id, graph, vertex) {
			const struct channel *channel = &graph->channels[id];

			strands[id].count = count[channel->to];
			if (channel->to < vertex)
				strands[id].index = strands[channel->reverse].index;
		}
		graph_each_channel(id, graph, vertex)
			count[graph->channels[id].to] = 0;
	}
	return strands;
}

static void list_rungs(struct dealer *dealer, const struct job *job, const struct strand *strands)
{
	const struct graph *graph = job->graph;
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		graph_each_channel(id, graph, vertex) {
			const struct channel *channel = &graph->channels[id];
			float step = job->slowness[id];

			if (dealer->tier[channel->to] > dealer->tier[vertex])
				dealer->rungs[count++] = (struct rung){
					.channel = id,
					.to = channel->to,
					.clock = graph->vertices[channel->to].channels +
						 strands[id].index,
					.cost = step,
					.step = step,
				};
		}
		dealer->first_rung[vertex + 1] = count;
	}
}

/* Least loaded first; then the top, and then the next cable, that has waited longest. */
static const struct climb *climb_from(struct dealer *dealer, uint32_t vertex, unsigned steps_left)
{
	struct climb best = { steps_left * SHORT_COST, 0, NO_CHANNEL, dealer->turn };
	uint32_t best_used = 0;

	if (dealer->climbs[vertex].turn == dealer->turn)
		return &dealer->climbs[vertex];
	for (uint32_t id = dealer->first_rung[vertex];
	     steps_left && id < dealer->first_rung[vertex + 1]; id++) {
		const struct rung *rung = &dealer->rungs[id];
		uint32_t used = dealer->used[rung->clock], top_used = used;
		float cost = rung->cost;

		if (steps_left > 1) {
			const struct climb *rest = climb_from(dealer, rung->to, steps_left - 1);

			cost += rest->cost;
			top_used = rest->channel == NO_CHANNEL ? used : rest->top_used;
		}
		if (cost != best.cost		? cost < best.cost
		    : top_used != best.top_used ? top_used < best.top_used
						: used < best_used) {
			best = (struct climb){ cost, top_used, id, dealer->turn };
			best_used = used;
		}
	}
	dealer->climbs[vertex] = best;
	return &dealer->climbs[vertex];
}

struct home *homes_deal(const struct job *job, const uint32_t *tier, const struct strand *strands)
{
	const struct graph *graph = job->graph;
	struct home *homes = g_new0(struct home, job->column_count + 1);
	struct dealer dealer = {
		.tier = tier,
		.first_rung = g_new0(uint32_t, graph->vertex_count + 1),
		.rungs = g_new0(struct rung, graph->channel_count + 1),
		.climbs = g_new0(struct climb, graph->vertex_count + 1),
		.used = g_new0(uint32_t, graph->channel_count + 1),
	};
	uint32_t top = 0;

	list_rungs(&dealer, job, strands);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		top = MAX(top, tier[vertex]);
	for (uint32_t turn = 0; turn < job->column_count; turn++) {
		struct home *home = &homes[job->sequence[turn]];
		uint32_t vertex = job->column_vertex[job->sequence[turn]];
		unsigned steps = MIN(top - tier[vertex], HOME_STEPS);

		home->turn = turn;
		dealer.turn = turn + 1;
		climb_from(&dealer, vertex, steps);
		while (home->length < steps && dealer.climbs[vertex].channel != NO_CHANNEL) {
			struct rung *rung = &dealer.rungs[dealer.climbs[vertex].channel];

			home->channel[home->length++] = rung->channel;
			rung->cost += rung->step;
			dealer.used[rung->clock] = dealer.turn;
			vertex = rung->to;
		}
	}
	g_free(dealer.first_rung);
	g_free(dealer.rungs);
	g_free(dealer.climbs);
	g_free(dealer.used);
	return homes;
}
