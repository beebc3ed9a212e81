#include "route/engine/prune.h"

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

void prune_to_host_routes(const struct job *job, struct tables *tables)
{
	struct pruning pruning = { job->graph, tables };

	parallel_each(job->threads, tables->stride / LFT_BLOCK_LIDS, prune_block, &pruning);
}
