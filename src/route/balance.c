#include "route/balance.h"

#include "route/quality.h"

/* Enough flows to tell bandwidths apart by a small part of the least gain that counts. */
enum { SAMPLE_FLOWS = 400000 };

static const double LEAST_GAIN = 0.005;

static bool is_named(const struct graph *graph, const struct tables *tables, uint32_t id)
{
	const struct channel *channel = &graph->channels[id];

	return memchr(tables_row(tables, graph->vertices[channel->from].row) + 1, channel->port,
		      tables->top_lid);
}

static bool is_idle(const struct dependencies *dependencies, uint32_t id)
{
	const struct graph *graph = dependencies->graph;

	graph_each_channel(out, graph, graph->channels[id].to)
		if (dependencies_state(dependencies, id, out) == TURN_USED)
			return false;
	return !graph->channels[id].shunned && !is_named(graph, dependencies->tables, id);
}

bool balance_has_idle_cable(const struct dependencies *dependencies)
{
	for (uint32_t id = 0; id < dependencies->graph->channel_count; id++)
		if (is_idle(dependencies, id))
			return true;
	return false;
}

double balance_gain(const struct fabric *fabric, const struct tables *before,
		    const struct tables *after, unsigned threads)
{
	unsigned patterns = CLAMP(SAMPLE_FLOWS / (fabric->node_count + 1), 8, QUALITY_PATTERNS);
	double old = quality_measure(fabric, before, patterns, threads).ebb;

	return old > 0 ? quality_measure(fabric, after, patterns, threads).ebb / old - 1 : 0;
}

bool balance_calls_for(const struct dependencies *dependencies, const struct tables *fresh,
		       unsigned threads)
{
	const struct graph *graph = dependencies->graph;

	for (uint32_t id = 0; id < graph->channel_count; id++)
		if (is_idle(dependencies, id) && is_named(graph, fresh, id))
			return true;
	return repair_count_stranded(dependencies) ||
	       balance_gain(graph->fabric, dependencies->tables, fresh, threads) > LEAST_GAIN;
}
