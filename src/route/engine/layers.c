#include "route/engine/layers.h"

#include "route/engine/tiers.h"
#include "route/engine/turns.h"

enum { KIND_END, KIND_TRUNK };

struct layers {
	const struct sketch *sketch;
	struct turns *turns[LAYERS_MOST];
	unsigned count, most;
	GArray *taken;	   /* struct turn, of the pair in hand */
	uint32_t *left_by; /* by channel: the last turn out of it that was listed */
	uint8_t *layer;	   /* by pair of vertices, the lower first */
};

static void leave_room_for_multicast(struct sketch *sketch, struct turns *turns)
{
	const struct graph *graph = turns->graph;
	g_autofree uint32_t *place = g_new(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *parent = tiers_spanning_tree(graph, NULL, place);

	sketch_offer_tree(sketch, parent);
	for (uint32_t in = 0; in < graph->channel_count; in++)
		graph_each_channel(out, graph, graph->channels[in].to)
			if (tiers_tree_has_turn(graph, parent, in, out))
				turns_admit(turns, in, out);
}

static void list_turns(struct layers *layers, uint32_t from, uint32_t to)
{
	const struct job *job = layers->sketch->job;

	job_each_column(column, job, to) {
		struct turn turn = { .in = sketch_channel(layers->sketch, from, column) };

		for (; turn.in != NO_CHANNEL; turn.in = turn.out) {
			turn.out = sketch_channel(layers->sketch, job->graph->channels[turn.in].to,
						  column);
			if (turn.out != NO_CHANNEL && turn.out != layers->left_by[turn.in]) {
				layers->left_by[turn.in] = turn.out;
				g_array_append_val(layers->taken, turn);
			}
		}
	}
}

static bool keep_to_order(const struct sketch *sketch, const struct turn *taken, size_t count)
{
	const struct channel *channels = sketch->job->graph->channels;

	for (size_t i = 0; i < count; i++)
		if (sketch->place[channels[taken[i].in].to] >
		    MAX(sketch->place[channels[taken[i].in].from],
			sketch->place[channels[taken[i].out].to]))
			return false;
	return true;
}

/* Both directions go in the first layer that takes them, because they share an SL. */
static bool place_pair(struct layers *layers, uint32_t low, uint32_t high)
{
	const struct graph *graph = layers->sketch->job->graph;
	struct turn *taken;

	g_array_set_size(layers->taken, 0);
	list_turns(layers, low, high);
	list_turns(layers, high, low);
	taken = (struct turn *)(void *)layers->taken->data;
	for (unsigned i = 0; i < layers->taken->len; i++)
		layers->left_by[taken[i].in] = NO_CHANNEL;
	if (layers->sketch->place && keep_to_order(layers->sketch, taken, layers->taken->len))
		return true;
	for (unsigned layer = !layers->turns[0]; layer < layers->most; layer++) {
		if (layer == layers->count)
			layers->turns[layers->count++] = turns_new(graph);
		if (turns_admit_all(layers->turns[layer], taken, layers->taken->len)) {
			layers->layer[(size_t)low * graph->vertex_count + high] = layer;
			return true;
		}
	}
	return false;
}

static bool place_pairs(struct layers *layers)
{
	const struct job *job = layers->sketch->job;
	uint32_t vertices = job->graph->vertex_count;

	for (uint32_t low = 0; low < vertices; low++) {
		job_report(job, "assigning lanes", low, vertices);
		for (uint32_t high = low + 1; high < vertices; high++)
			if (!place_pair(layers, low, high))
				return false;
	}
	return true;
}

/* A cable to an adapter can close no cycle, and may have one lane only. */
static void write_lanes(const struct layers *layers, struct tables *tables)
{
	const struct graph *graph = layers->sketch->job->graph;
	struct lanes *lanes = tables_add_lanes(tables, graph->fabric, layers->count);

	lanes->free_sl = LAYERS_MOST;
	memset(lanes->map, 0, sizeof lanes->map);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		lanes->map[KIND_END][KIND_TRUNK][sl] = lanes->map[KIND_TRUNK][KIND_TRUNK][sl] =
			sl % LAYERS_MOST % layers->count;
	for (uint32_t id = 0; id < graph->channel_count; id++)
		lanes->port_kind[graph_channel_port(graph, id)] = KIND_TRUNK;
	for (uint32_t a = 0; a < graph->vertex_count; a++)
		for (uint32_t b = 0; b < graph->vertex_count; b++)
			lanes->path_sl[(size_t)graph->vertices[a].row * lanes->switch_count +
				       graph->vertices[b].row] =
				layers->layer[(size_t)MIN(a, b) * graph->vertex_count + MAX(a, b)];
}

struct tables *layers_finish(struct sketch *sketch, unsigned most)
{
	const struct graph *graph = sketch->job->graph;
	struct layers layers = {
		.sketch = sketch,
		.turns = { sketch->place ? NULL : turns_new(graph) },
		.count = 1,
		.most = most,
		.taken = g_array_new(false, false, sizeof(struct turn)),
		.left_by = g_new(uint32_t, graph->channel_count + 1),
		.layer = g_malloc0_n(graph->vertex_count, graph->vertex_count),
	};
	bool fits;

	memset(layers.left_by, 0xff, graph->channel_count * sizeof *layers.left_by);
	if (layers.turns[0])
		leave_room_for_multicast(sketch, layers.turns[0]);
	fits = place_pairs(&layers);
	if (fits && layers.count > 1)
		write_lanes(&layers, sketch->tables);
	for (unsigned layer = 0; layer < layers.count; layer++)
		turns_free(layers.turns[layer]);
	g_array_unref(layers.taken);
	g_free(layers.left_by);
	g_free(layers.layer);
	if (fits)
		return sketch_finish(sketch);
	sketch_free(sketch);
	return NULL;
}
