#include "route/balance.h"

#include "route/quality.h"
#include "route/transition.h"

/* Enough flows to tell bandwidths apart by a small part of the least gain that counts. */
enum { SAMPLE_FLOWS = 400000 };

/* Tables are near each other if no more blocks than this differ, or than one in so many. */
enum { NEAR_BLOCKS = 4096, NEAR_SHARE = 16 };

static const double LEAST_GAIN = 0.005;

struct spreader {
	struct draft *draft;
	const struct graph *graph;
	uint32_t lid;
	uint32_t *seen; /* by vertex: the LID for which it has been queued */
	uint32_t *queue, *upstream;
};

bool balance_has_unnamed_cable(const struct dependencies *dependencies)
{
	const struct graph *graph = dependencies->graph;

	for (uint32_t id = 0; id < graph->channel_count; id++)
		if (!graph->channels[id].shunned &&
		    !memchr(dependencies_row(dependencies, graph->channels[id].from) + 1,
			    graph->channels[id].port, dependencies->tables->top_lid))
			return true;
	return false;
}

bool balance_improves(const struct graph *graph, const struct tables *before,
		      const struct tables *after, unsigned threads)
{
	unsigned patterns = quality_patterns(SAMPLE_FLOWS, graph->target_count);

	return quality_measure(graph->fabric, after, patterns, threads).ebb >
	       quality_measure(graph->fabric, before, patterns, threads).ebb * (1 + LEAST_GAIN);
}

bool balance_is_same(const struct graph *graph, const struct tables *a, const struct tables *b,
		     unsigned threads)
{
	g_autofree uint64_t *first = quality_loads(graph->fabric, a, threads);
	g_autofree uint64_t *second = quality_loads(graph->fabric, b, threads);

	return memcmp(first, second, graph->fabric->port_count * sizeof *first) == 0;
}

bool balance_undoes_drain(const struct dependencies *after, const struct tables *before)
{
	const struct graph *graph = after->graph;
	int64_t more = 0;

	if (!repair_has_shunned(graph))
		return false;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		for (uint32_t lid = 1; lid <= before->top_lid; lid++)
			if (dependencies_target(after, lid))
				more += (int64_t)dependencies_count_shunned(after, after->tables,
									    vertex, lid) -
					dependencies_count_shunned(after, before, vertex, lid);
	return more > 0;
}

static bool wakes_idle_cable(const struct dependencies *dependencies, const struct tables *fresh,
			     unsigned threads)
{
	const struct graph *graph = dependencies->graph;
	g_autofree uint64_t *before = quality_loads(graph->fabric, dependencies->tables, threads);
	g_autofree uint64_t *after = quality_loads(graph->fabric, fresh, threads);

	for (uint32_t id = 0; id < graph->channel_count; id++) {
		port_id port = graph_channel_port(graph, id);

		if (!graph->channels[id].shunned && !before[port] && after[port])
			return true;
	}
	return false;
}

bool balance_calls_for(const struct dependencies *dependencies, const struct tables *fresh,
		       unsigned threads)
{
	const struct graph *graph = dependencies->graph;
	g_autoptr(GArray) goals = transition_goals(dependencies, fresh);
	size_t blocks = graph->vertex_count * fresh->stride / LFT_BLOCK_LIDS;
	bool near = goals->len <= MAX(NEAR_BLOCKS, blocks / NEAR_SHARE), stranded_hosts = false;

	if (!goals->len)
		return false;
	bool stranded = repair_count_stranded(dependencies, &stranded_hosts);

	return stranded_hosts ||
	       (near && (stranded || wakes_idle_cable(dependencies, fresh, threads))) ||
	       balance_improves(graph, dependencies->tables, fresh, threads);
}

struct way {
	uint32_t hops;
	bool shunned;
	double load; /* summed over its channels, each by its capacity */
};

/* The route that starts with a channel, as it would be with more routes on it. */
static struct way measure(const struct spreader *spreader, uint32_t id, uint64_t more)
{
	const struct channel *channels = spreader->graph->channels;
	struct way way = { 0 };

	for (; id != NO_CHANNEL;
	     id = dependencies_out(spreader->draft->dependencies, channels[id].to, spreader->lid)) {
		way.hops++;
		way.shunned |= channels[id].shunned;
		way.load += (double)(spreader->draft->loads[id] + more) / channels[id].mbps;
	}
	return way;
}

static uint32_t count_senders(const struct spreader *spreader, uint32_t vertex)
{
	const struct graph *graph = spreader->graph;
	uint32_t count = 0, hosts = 0;

	spreader->upstream[count++] = vertex;
	for (uint32_t i = 0; i < count; i++) {
		hosts += graph->vertices[spreader->upstream[i]].hosts;
		graph_each_channel(id, graph, spreader->upstream[i])
			if (dependencies_in(spreader->draft->dependencies, id, spreader->lid) !=
			    NO_CHANNEL)
				spreader->upstream[count++] = graph->channels[id].to;
	}
	return hosts;
}

/* Returns whether the LID now leaves by that channel. */
static bool try_channel(const struct spreader *spreader, uint32_t id)
{
	struct draft *draft = spreader->draft;
	const struct channel *channel = &spreader->graph->channels[id];
	uint32_t lid = spreader->lid,
		 old = dependencies_out(draft->dependencies, channel->from, lid);

	if (old == id)
		return true;
	struct way way = measure(spreader, id, 0);
	uint32_t old_hops = measure(spreader, old, 0).hops;

	if (way.shunned || way.hops > old_hops)
		return false;
	uint32_t senders = count_senders(spreader, channel->from);

	draft_add_load(draft, channel->from, lid, -(int64_t)senders);
	bool moves =
		senders ? measure(spreader, id, senders).load < measure(spreader, old, senders).load
			: way.hops < old_hops;

	if (moves) {
		draft_touch(draft, channel->from, lid);
		moves = dependencies_hold_entry(draft->dependencies, lid, id);
	}
	if (moves) {
		draft_set(draft, channel->from, lid, channel->port);
		dependencies_release(draft->dependencies, 0);
	}
	draft_add_load(draft, channel->from, lid, senders);
	return moves;
}

/* Once a switch takes the channel, those round it may find their best way is through that one. */
static void offer(const struct spreader *spreader, uint32_t idle)
{
	const struct graph *graph = spreader->graph;
	uint32_t count = 0;

	if (!try_channel(spreader, idle))
		return;
	spreader->queue[count++] = graph->channels[idle].from;
	spreader->seen[graph->channels[idle].from] = spreader->lid;
	for (uint32_t i = 0; i < count; i++)
		graph_each_channel(id, graph, spreader->queue[i]) {
			const struct channel *channel = &graph->channels[id];

			if (spreader->seen[channel->to] != spreader->lid &&
			    try_channel(spreader, channel->reverse)) {
				spreader->seen[channel->to] = spreader->lid;
				spreader->queue[count++] = channel->to;
			}
		}
}

struct repair_result balance_spread(struct draft *draft)
{
	const struct dependencies *dependencies = draft->dependencies;
	const struct graph *graph = dependencies->graph;
	g_autoptr(GArray) idle = g_array_new(false, false, sizeof(uint32_t));
	g_autofree uint32_t *seen = g_new0(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *upstream = g_new(uint32_t, graph->vertex_count + 1);
	struct spreader spreader = { draft, graph, 0, seen, queue, upstream };

	for (uint32_t id = 0; id < graph->channel_count; id++)
		if (!graph->channels[id].shunned && !draft_loads(draft)[id])
			g_array_append_val(idle, id);
	for (spreader.lid = 1; idle->len && spreader.lid <= dependencies->tables->top_lid;
	     spreader.lid++) {
		const struct target *target = dependencies_target(dependencies, spreader.lid);

		for (unsigned i = 0; target && target->host && i < idle->len; i++) {
			uint32_t id = g_array_index(idle, uint32_t, i);

			if (graph->vertices[graph->channels[id].from].part ==
			    graph->vertices[target->vertex].part)
				offer(&spreader, id);
		}
	}
	return (struct repair_result){ .whole = true };
}
