#include "route/engine/sketch.h"

#include "route/parallel.h"

G_STATIC_ASSERT((int)NO_CHOICE == (int)LFT_DISCARD && LFT_BLOCK_LIDS % BATCH == 0);

struct sketch *sketch_new(const struct job *job)
{
	const struct fabric *fabric = job->graph->fabric;
	struct sketch *sketch = g_new0(struct sketch, 1);

	sketch->job = job;
	sketch->tables = tables_new(fabric->switch_count, fabric_top_lid(fabric));
	sketch->load = g_new0(int32_t, job->graph->channel_count + BATCH);
	g_assert(job->column_count <= sketch->tables->top_lid);
	return sketch;
}

void sketch_free(struct sketch *sketch)
{
	if (!sketch)
		return;
	tables_unref(sketch->tables);
	g_free(sketch->load);
	g_free(sketch->place);
	g_free(sketch);
}

static uint32_t idlest(const struct sketch *sketch, const uint32_t *cables, unsigned count)
{
	const float *slowness = sketch->job->slowness;
	uint32_t best = cables[0];

	for (unsigned i = 1; i < count; i++)
		if ((sketch->load[cables[i]] + 1) * slowness[cables[i]] <
		    (sketch->load[best] + 1) * slowness[best])
			best = cables[i];
	return best;
}

void sketch_steer(struct sketch *sketch, uint32_t root, const uint32_t *next)
{
	const struct job *job = sketch->job;
	const struct graph *graph = job->graph;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t cables[NO_CHOICE];
		unsigned count = 0;

		if (next[vertex] == NO_CHANNEL)
			continue;
		graph_each_channel(id, graph, vertex)
			if (graph->channels[id].to == graph->channels[next[vertex]].to)
				cables[count++] = id;
		job_each_column(column, job, root) {
			uint32_t cable = count > 1 ? idlest(sketch, cables, count) : next[vertex];

			sketch->load[cable] +=
				column < job->host_count || job->sibling[column] != column;
			sketch_set(sketch, vertex, column, cable);
		}
	}
}

void sketch_offer_tree(struct sketch *sketch, const uint32_t *parent)
{
	const struct graph *graph = sketch->job->graph;

	tables_add_rootward(sketch->tables);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (parent[vertex] != NO_CHANNEL)
			sketch->tables->rootward[graph->vertices[vertex].row] =
				graph->channels[parent[vertex]].port;
}

uint64_t sketch_hops(const struct sketch *sketch)
{
	uint64_t sum = 0;

	for (uint32_t id = 0; id < sketch->job->graph->channel_count; id++)
		sum += sketch->load[id];
	return sum;
}

double sketch_crowding(const struct sketch *sketch)
{
	double sum = 0;

	for (uint32_t id = 0; id < sketch->job->graph->channel_count; id++)
		sum += (double)sketch->load[id] * sketch->load[id] * sketch->job->slowness[id];
	return sum;
}

double sketch_typical_load(const struct sketch *sketch)
{
	uint64_t hops = sketch_hops(sketch);

	return hops ? sketch_crowding(sketch) / hops : 1;
}

static void finish_row(void *context, uint32_t vertex, G_GNUC_UNUSED unsigned thread)
{
	const struct sketch *sketch = context;
	const struct graph *graph = sketch->job->graph;
	const uint32_t *lid_column = sketch->job->lid_column;
	uint32_t columns = sketch->job->column_count, top_lid = sketch->tables->top_lid;
	uint8_t *row = sketch_choices(sketch, vertex);
	g_autofree uint8_t *choices = g_memdup2(row, columns + 1);
	uint8_t port[NO_CHOICE + 1];

	memset(port, LFT_DISCARD, sizeof port);
	graph_each_channel(id, graph, vertex)
		port[id - graph->vertices[vertex].channels] = graph->channels[id].port;
	choices[columns] = NO_CHOICE;
#pragma GCC unroll 8
	for (size_t lid = 0; lid <= top_lid; lid++)
		row[lid] = port[choices[lid_column[lid]]];
	memset(row + top_lid + 1, LFT_DISCARD, sketch->tables->stride - top_lid - 1);
	graph_each_target(id, graph, vertex)
		memset(row + graph->targets[id].lid, graph->targets[id].port,
		       graph->targets[id].lid_count);
}

struct tables *sketch_finish(struct sketch *sketch)
{
	struct tables *tables = tables_ref(sketch->tables);

	parallel_each(sketch->job->threads, sketch->job->graph->vertex_count, finish_row, sketch);
	sketch_free(sketch);
	return tables;
}
