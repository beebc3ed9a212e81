#include "route/engine/draft.h"

#include "route/parallel.h"

G_STATIC_ASSERT((int)NO_CHOICE == (int)LFT_DISCARD && LFT_BLOCK_LIDS % BATCH == 0);

struct draft *draft_new(const struct job *job)
{
	const struct fabric *fabric = job->graph->fabric;
	struct draft *draft = g_new(struct draft, 1);

	draft->job = job;
	draft->tables = tables_new(fabric->switch_count, fabric_top_lid(fabric));
	draft->load = g_new0(int32_t, job->graph->channel_count + BATCH);
	g_assert(job->column_count <= draft->tables->top_lid);
	return draft;
}

void draft_free(struct draft *draft)
{
	if (!draft)
		return;
	tables_unref(draft->tables);
	g_free(draft->load);
	g_free(draft);
}

uint64_t draft_hops(const struct draft *draft)
{
	uint64_t sum = 0;

	for (uint32_t id = 0; id < draft->job->graph->channel_count; id++)
		sum += draft->load[id];
	return sum;
}

double draft_crowding(const struct draft *draft)
{
	double sum = 0;

	for (uint32_t id = 0; id < draft->job->graph->channel_count; id++)
		sum += (double)draft->load[id] * draft->load[id] * draft->job->slowness[id];
	return sum;
}

double draft_typical_load(const struct draft *draft)
{
	uint64_t hops = draft_hops(draft);

	return hops ? draft_crowding(draft) / hops : 1;
}

static void finish_row(void *context, uint32_t vertex, G_GNUC_UNUSED unsigned thread)
{
	const struct draft *draft = context;
	const struct graph *graph = draft->job->graph;
	const uint32_t *lid_column = draft->job->lid_column;
	uint32_t columns = draft->job->column_count, top_lid = draft->tables->top_lid;
	uint8_t *row = draft_choices(draft, vertex);
	g_autofree uint8_t *choices = g_memdup2(row, columns + 1);
	uint8_t port[NO_CHOICE + 1];

	memset(port, LFT_DISCARD, sizeof port);
	graph_each_channel(id, graph, vertex)
		port[id - graph->vertices[vertex].channels] = graph->channels[id].port;
	choices[columns] = NO_CHOICE;
#pragma GCC unroll 8
	for (size_t lid = 0; lid <= top_lid; lid++)
		row[lid] = port[choices[lid_column[lid]]];
	memset(row + top_lid + 1, LFT_DISCARD, draft->tables->stride - top_lid - 1);
	graph_each_target(id, graph, vertex)
		memset(row + graph->targets[id].lid, graph->targets[id].port,
		       graph->targets[id].lid_count);
}

struct tables *draft_finish(struct draft *draft)
{
	struct tables *tables = tables_ref(draft->tables);

	parallel_each(draft->job->threads, draft->job->graph->vertex_count, finish_row, draft);
	draft_free(draft);
	return tables;
}
