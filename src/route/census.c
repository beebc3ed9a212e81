#include "route/census.h"

#include "route/parallel.h"

enum { TILE_LIDS = 16384, TILE_VERTICES = 32, FEW_ENTRIES = 1 << 18 };

struct census {
	struct dependencies *dependencies;
	unsigned most_ports;
};

struct tally {
	const uint8_t *next_row[256];
	uint16_t turns[256][256 + 32]; /* [port out][next port out], padded for the cache's sake */
};

static void check_end(struct dependencies *dependencies, uint32_t vertex, uint32_t lid,
		      unsigned port)
{
	const struct target *target = dependencies_target(dependencies, lid);
	const struct vertex *vertices = dependencies->graph->vertices;

	if (!target || vertices[target->vertex].part != vertices[vertex].part
		    ? port == LFT_DISCARD
		    : target->vertex == vertex && target->port == port)
		return;
	__atomic_store_n(&dependencies->doubted_lids[lid], true, __ATOMIC_RELAXED);
	dependencies->doubted_vertices[vertex]++;
}

static void count_row(const struct census *census, struct tally *tally, uint32_t vertex,
		      size_t first, size_t end)
{
	struct dependencies *dependencies = census->dependencies;
	const struct graph *graph = dependencies->graph;
	const uint8_t *row = dependencies_row(dependencies, vertex);

	graph_each_channel(in, graph, vertex) {
		const struct channel *channel = &graph->channels[in];

		tally->next_row[channel->port] = dependencies_row(dependencies, channel->to);
		memset(tally->turns[channel->port], 0, (census->most_ports + 1) * sizeof(uint16_t));
	}
#pragma GCC unroll 8
	for (size_t lid = first; lid < end; lid++) {
		size_t port = row[lid];
		const uint8_t *next = tally->next_row[port];

		if (G_LIKELY(next))
			tally->turns[port][next[lid]]++;
		else
			check_end(dependencies, vertex, lid, port);
	}
	graph_each_channel(in, graph, vertex) {
		const uint16_t *turns = tally->turns[graph->channels[in].port];

		tally->next_row[graph->channels[in].port] = NULL;
		if (dependencies->tables->lanes)
			continue;
		graph_each_channel(out, graph, graph->channels[in].to) {
			uint32_t *uses = dependencies_uses(dependencies, in, out);

			*uses = (first > 1 ? *uses : 0) + turns[graph->channels[out].port];
		}
	}
}

static void count_rows(void *context, uint32_t item, unsigned thread G_GNUC_UNUSED)
{
	const struct census *census = context;
	uint32_t lids = census->dependencies->tables->top_lid + 1;
	uint32_t end = MIN((item + 1) * TILE_VERTICES, census->dependencies->graph->vertex_count);
	g_autofree struct tally *tally = g_new(struct tally, 1);

	memset(tally->next_row, 0, sizeof tally->next_row);
	for (uint32_t lid = 1; lid < lids; lid += TILE_LIDS)
		for (uint32_t vertex = item * TILE_VERTICES; vertex < end; vertex++)
			count_row(census, tally, vertex, lid, MIN(lid + TILE_LIDS, lids));
}

/* Hops on other lanes are passed over, so the turns on either side of them are not joined. */
static void count_lane_zero(struct dependencies *dependencies, uint32_t vertex, uint32_t lid)
{
	const struct graph *graph = dependencies->graph;
	const struct target *target = dependencies_target(dependencies, lid);
	port_id in = graph->fabric->nodes[graph->vertices[vertex].node].port0;
	unsigned sl = tables_switch_sl(dependencies->tables, graph->vertices[vertex].row,
				       graph->vertices[target->vertex].row);

	for (uint32_t hops = 0, before = NO_CHANNEL; hops < graph->vertex_count; hops++) {
		uint32_t out = dependencies_out(dependencies, vertex, lid);

		if (out == NO_CHANNEL)
			return;
		port_id port = graph_channel_port(graph, out);
		bool on_zero = tables_lane(dependencies->tables, in, port, sl) == 0;

		if (on_zero && before != NO_CHANNEL)
			*dependencies_uses(dependencies, before, out) = 1;
		before = on_zero ? out : NO_CHANNEL;
		in = graph->fabric->ports[port].peer;
		vertex = graph->channels[out].to;
	}
}

void census_take(struct dependencies *dependencies, unsigned threads)
{
	const struct graph *graph = dependencies->graph;
	const struct tables *tables = dependencies->tables;
	struct census census = { dependencies };

	for (uint32_t id = 0; id < graph->channel_count; id++)
		census.most_ports = MAX(census.most_ports, graph->channels[id].port);
	parallel_each(
		graph->vertex_count * tables->stride < FEW_ENTRIES ? 1 : parallel_threads(threads),
		graph->vertex_count / TILE_VERTICES + 1, count_rows, &census);
	for (uint32_t lid = 1; tables->lanes && lid <= tables->top_lid; lid++)
		for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
			if (dependencies->owner[lid] != NO_TARGET)
				count_lane_zero(dependencies, vertex, lid);
}

static uint32_t degree_of(const struct graph *graph, uint32_t vertex)
{
	return graph->vertices[vertex].channels_end - graph->vertices[vertex].channels;
}

/* Turns only move down, so they can stay in the same array. */
static void close_up_uses(struct dependencies *dependencies, struct dependencies *old,
			  const uint32_t *was)
{
	const struct graph *graph = dependencies->graph;

	dependencies->uses = old->uses;
	for (uint32_t in = 0; in < graph->channel_count; in++) {
		uint32_t next = graph->channels[in].to, first = graph->vertices[next].channels;

		if (degree_of(graph, next) ==
		    degree_of(old->graph, old->graph->channels[was[in]].to))
			memmove(dependencies_uses(dependencies, in, first),
				dependencies_uses(old, was[in], was[first]),
				degree_of(graph, next) * sizeof *old->uses);
		else
			graph_each_channel(out, graph, next)
				*dependencies_uses(dependencies, in, out) =
					*dependencies_uses(old, was[in], was[out]);
	}
	old->uses = NULL;
}

void census_carry(struct dependencies *dependencies, struct dependencies *old, const uint32_t *was,
		  const GArray *moved)
{
	const struct graph *graph = dependencies->graph;

	close_up_uses(dependencies, old, was);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t before = old->graph->vertex_of[graph->vertices[vertex].row];
		const uint8_t *row = dependencies_row(dependencies, vertex);
		bool all = old->doubted_vertices[before] ||
			   degree_of(graph, vertex) != degree_of(old->graph, before);

		for (uint32_t i = 0; i < (all ? dependencies->tables->top_lid : moved->len); i++) {
			uint32_t lid = all ? i + 1 : g_array_index(moved, uint32_t, i);

			if (dependencies->ways[vertex][row[lid]] == NO_WAY)
				check_end(dependencies, vertex, lid, row[lid]);
		}
	}
}
