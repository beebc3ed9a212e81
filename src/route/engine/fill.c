#include "route/engine/fill.h"

#include <stdatomic.h>

#include "route/engine/tiers.h"
#include "route/engine/updown.h"
#include "route/parallel.h"

struct pruning {
	const struct graph *graph;
	struct tables *tables;
};

/* `used` is by vertex, with a bit for each LID of the block. */
static void mark_routes(const struct pruning *pruning, uint32_t lid, uint64_t *used)
{
	const struct graph *graph = pruning->graph;
	uint64_t bit = UINT64_C(1) << lid % LFT_BLOCK_LIDS;

	for (uint32_t source = 0; source < graph->vertex_count; source++)
		for (uint32_t at = source; graph->vertices[source].hosts && !(used[at] & bit);) {
			unsigned port = tables_port(pruning->tables, graph->vertices[at].row, lid);
			uint32_t channel = graph_channel_at(graph, at, port);

			used[at] |= bit;
			if (channel != NO_CHANNEL)
				at = graph->channels[channel].to;
		}
}

static void prune_block(void *context, uint32_t block, G_GNUC_UNUSED unsigned thread)
{
	const struct pruning *pruning = context;
	const struct graph *graph = pruning->graph;
	g_autofree uint64_t *used = g_new0(uint64_t, graph->vertex_count + 1);
	uint32_t first = block * LFT_BLOCK_LIDS;

	for (uint32_t lid = first; lid < first + LFT_BLOCK_LIDS; lid++) {
		port_id end = fabric_port_at(graph->fabric, lid);

		if (end != NO_PORT && node_is_host(port_node(graph->fabric, end)))
			mark_routes(pruning, lid, used);
	}
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++)
			if (!(used[vertex] >> i & 1))
				tables_row(pruning->tables,
					   graph->vertices[vertex].row)[first + i] = LFT_DISCARD;
}

void fill_prune(const struct job *job, struct tables *tables)
{
	struct pruning pruning = { job->graph, tables };

	parallel_each(job->threads, tables->stride / LFT_BLOCK_LIDS, prune_block, &pruning);
}

struct filling {
	const struct graph *graph;
	struct tables *tables, *donor;
	uint32_t *place, *order;
	atomic_uint_fast64_t count;
};

/*
 * `descends` is by vertex, with a bit for each LID of the block whose route only goes down from
 * there. The donor's step down is safe only into such a vertex; a step up always is.
 */
static unsigned fill_vertex(const struct filling *filling, uint32_t vertex, uint32_t block,
			    uint64_t *descends)
{
	const struct graph *graph = filling->graph;
	uint32_t row = graph->vertices[vertex].row;
	uint8_t *ports = tables_row(filling->tables, row) + (size_t)block * LFT_BLOCK_LIDS;
	const uint8_t *donated = tables_row(filling->donor, row) + (size_t)block * LFT_BLOCK_LIDS;
	uint32_t beyond[UINT8_MAX + 1];
	unsigned count = 0;

	memset(beyond, 0xff, sizeof beyond);
	graph_each_channel(id, graph, vertex)
		beyond[graph->channels[id].port] = graph->channels[id].to;
	for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++) {
		uint64_t bit = UINT64_C(1) << i;
		uint32_t next = beyond[donated[i]];
		uint8_t port = ports[i];

		if (next == NO_VERTEX) {
			port = donated[i];
			descends[vertex] |= bit;
		} else if (beyond[port] == NO_VERTEX) {
			bool safe = filling->place[next] < filling->place[vertex] ||
				    descends[next] & bit;

			port = safe ? donated[i] : filling->donor->rootward[row];
		}
		if (beyond[port] != NO_VERTEX)
			descends[vertex] |= descends[beyond[port]] & bit;
		count += port != ports[i];
		ports[i] = port;
	}
	return count;
}

static void fill_block(void *context, uint32_t block, G_GNUC_UNUSED unsigned thread)
{
	struct filling *filling = context;
	g_autofree uint64_t *descends = g_new0(uint64_t, filling->graph->vertex_count + 1);
	uint64_t count = 0;

	for (uint32_t place = filling->graph->vertex_count; place-- > 0;)
		count += fill_vertex(filling, filling->order[place], block, descends);
	filling->count += count;
}

uint64_t fill_up_and_down(const struct job *job, struct tables *tables)
{
	struct sketch *sketch = updown_route(job, tiers_detect(job));
	g_autofree uint32_t *place = g_steal_pointer(&sketch->place);
	g_autofree uint32_t *order = g_new(uint32_t, job->graph->vertex_count + 1);
	struct filling filling = { job->graph, tables, sketch_finish(sketch), place, order };

	for (uint32_t vertex = 0; vertex < job->graph->vertex_count; vertex++)
		order[place[vertex]] = vertex;
	parallel_each(job->threads, tables->stride / LFT_BLOCK_LIDS, fill_block, &filling);
	g_free(tables->rootward);
	tables->rootward = g_steal_pointer(&filling.donor->rootward);
	tables_unref(filling.donor);
	return filling.count;
}
