#include "route/engine/torus.h"

#include "route/engine/sketch.h"

enum { LANE_DATELINE = 1, LANE_TURNED_BACK = 2, LANE_QOS = 4, SL_QOS = 8 };

struct torus {
	const struct graph *graph;
	const struct grid *grid;
	unsigned ways;
	uint8_t sl_bit[MAX_DIMENSIONS]; /* 0 where a dimension has no dateline */
	bool wraps[MAX_DIMENSIONS];	/* routes may go round the end */
	uint32_t *link;			/* by vertex and way: a channel, or NO_CHANNEL */
	uint32_t *run;			/* by vertex and way: how many steps lie unbroken ahead */
	uint32_t *stalk;		/* by vertex: the channel to its only neighbour, if so */
};

/* A switch with one neighbour left, as when it is drained, is a spur off the grid. */
static void find_stalks(struct torus *torus)
{
	const struct graph *graph = torus->graph;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t first = graph->vertices[vertex].channels;

		torus->stalk[vertex] = graph->vertex_count > 2 ? first : NO_CHANNEL;
		graph_each_channel(id, graph, vertex)
			if (graph->channels[id].to != graph->channels[first].to)
				torus->stalk[vertex] = NO_CHANNEL;
	}
}

static void find_links(struct torus *torus)
{
	const struct graph *graph = torus->graph;
	const struct grid *grid = torus->grid;

	memset(torus->link, 0xff, (size_t)graph->vertex_count * torus->ways * sizeof *torus->link);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		uint32_t from = graph->channels[id].from, to = graph->channels[id].to;

		for (unsigned way = 0; way < torus->ways; way++)
			if (grid_step(grid, grid->cell[from], way) == grid->cell[to] &&
			    torus->stalk[from] == NO_CHANNEL && torus->stalk[to] == NO_CHANNEL)
				torus->link[from * torus->ways + way] = id;
	}
	for (uint32_t start = 0; start < graph->vertex_count * torus->ways; start++) {
		unsigned way = start % torus->ways;

		for (uint32_t id = torus->link[start];
		     id != NO_CHANNEL && torus->run[start] < grid->size[way / 2];
		     id = torus->link[graph->channels[id].to * torus->ways + way])
			torus->run[start]++;
	}
}

/* Whether the route between two coordinates goes round the end. It is the same both ways. */
static bool crosses(const struct torus *torus, unsigned dimension, uint32_t from, uint32_t to)
{
	return torus->wraps[dimension] &&
	       2 * (MAX(from, to) - MIN(from, to)) > torus->grid->size[dimension];
}

/* The channel that starts along one dimension, to stop `short_by` steps before the coordinate. */
static uint32_t head_for(const struct torus *torus, uint32_t vertex, unsigned dimension,
			 uint32_t to, uint32_t short_by, bool *arrived)
{
	const struct grid *grid = torus->grid;
	uint32_t size = grid->size[dimension];
	uint32_t from = grid_coordinate(grid, grid->cell[vertex], dimension);
	unsigned usual = (to < from) != crosses(torus, dimension, from, to);

	for (unsigned other = 0; other < 2 && !*arrived; other++) {
		unsigned back = usual ^ other, index = vertex * torus->ways + 2 * dimension + back;
		uint32_t steps = (size + (back ? from - to : to - from)) % size - short_by;

		*arrived = steps == 0;
		if (steps && steps <= torus->run[index])
			return torus->link[index];
	}
	return NO_CHANNEL;
}

static uint32_t next_hop(const struct torus *torus, uint32_t vertex, uint32_t root)
{
	const struct grid *grid = torus->grid;

	for (unsigned dimension = 0; dimension < grid->dimensions; dimension++) {
		uint32_t to = grid_coordinate(grid, grid->cell[root], dimension);
		bool arrived = false;

		/* If the switch where the route should turn is out of reach, it turns one before.
		 */
		for (uint32_t short_by = 0; short_by < 2 && !arrived; short_by++) {
			uint32_t channel =
				head_for(torus, vertex, dimension, to, short_by, &arrived);

			if (channel != NO_CHANNEL)
				return channel;
		}
	}
	return NO_CHANNEL;
}

static void route_to(const struct torus *torus, struct sketch *sketch, uint32_t root,
		     uint32_t *next)
{
	const struct graph *graph = torus->graph;
	uint32_t stalk = torus->stalk[root];
	uint32_t goal = stalk == NO_CHANNEL ? root : graph->channels[stalk].to;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		next[vertex] = torus->stalk[vertex] != NO_CHANNEL ? torus->stalk[vertex]
								  : next_hop(torus, vertex, goal);
	if (stalk != NO_CHANNEL)
		next[goal] = graph->channels[stalk].reverse;
	next[root] = NO_CHANNEL;
	sketch_steer(sketch, root, next);
}

static void write_path_sls(const struct torus *torus, struct lanes *lanes)
{
	const struct graph *graph = torus->graph;
	const struct grid *grid = torus->grid;

	for (uint32_t a = 0; a < graph->vertex_count; a++) {
		uint8_t *sls =
			&lanes->path_sl[(size_t)graph->vertices[a].row * lanes->switch_count];

		for (uint32_t b = 0; b < graph->vertex_count; b++)
			for (unsigned i = 0; i < grid->dimensions; i++)
				if (crosses(torus, i, grid_coordinate(grid, grid->cell[a], i),
					    grid_coordinate(grid, grid->cell[b], i)))
					sls[graph->vertices[b].row] |= torus->sl_bit[i];
	}
}

static bool adapters_have_two_lanes(const struct graph *graph)
{
	for (uint32_t id = 0; id < graph->target_count; id++)
		if (graph->targets[id].port &&
		    graph->fabric->ports[graph->targets[id].end].lanes < 2)
			return false;
	return true;
}

/* A port's kind is 1 more than its dimension. `count` is 2, 4 or 8, and masks the lane bits. */
static void write_lanes(const struct torus *torus, struct tables *tables, unsigned count)
{
	const struct graph *graph = torus->graph;
	const struct grid *grid = torus->grid;
	struct lanes *lanes = tables_add_lanes(tables, graph->fabric, count);
	bool adapter_qos = adapters_have_two_lanes(graph);

	lanes->free_sl = SL_QOS;
	for (unsigned in = 0; in <= grid->dimensions; in++)
		for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
			lanes->map[in][0][sl] = adapter_qos && sl & SL_QOS;
			for (unsigned out = 1; out <= grid->dimensions; out++)
				lanes->map[in][out][sl] =
					((sl & torus->sl_bit[out - 1] ? LANE_DATELINE : 0) |
					 (in > out ? LANE_TURNED_BACK : 0) |
					 (sl & SL_QOS ? LANE_QOS : 0)) %
					count;
		}
	for (uint32_t id = 0; id < graph->channel_count; id++)
		lanes->port_kind[graph_channel_port(graph, id)] =
			1 + grid_way(grid, grid->cell[graph->channels[id].from],
				     grid->cell[graph->channels[id].to]) /
				    2;
	write_path_sls(torus, lanes);
}

struct tables *torus_route(const struct job *job, struct grid *grid, unsigned lanes)
{
	const struct graph *graph = job->graph;
	size_t links = (size_t)graph->vertex_count * 2 * grid->dimensions;
	struct torus torus = {
		.graph = graph,
		.grid = grid,
		.ways = 2 * grid->dimensions,
		.link = g_new(uint32_t, links),
		.run = g_new0(uint32_t, links),
		.stalk = g_new(uint32_t, graph->vertex_count),
	};
	g_autofree uint32_t *next = g_new(uint32_t, graph->vertex_count);
	struct sketch *sketch = sketch_new(job);

	/* Up to four switches, a ring is crossed by single hops only and needs no dateline. */
	for (unsigned i = 0, bit = 1; i < grid->dimensions; i++) {
		if (!grid->open[i] && grid->size[i] > 4 && lanes > 1 && bit < SL_QOS) {
			torus.sl_bit[i] = bit;
			bit *= 2;
		}
		torus.wraps[i] = torus.sl_bit[i] || (!grid->open[i] && grid->size[i] <= 4);
	}
	find_stalks(&torus);
	find_links(&torus);
	for (uint32_t root = 0; root < graph->vertex_count; root++) {
		job_report(job, "routing", root, graph->vertex_count);
		route_to(&torus, sketch, root, next);
	}
	if (lanes > 1)
		write_lanes(&torus, sketch->tables, lanes >= 8 ? 8 : lanes >= 4 ? 4 : 2);
	g_free(torus.link);
	g_free(torus.run);
	g_free(torus.stalk);
	grid_free(grid);
	return sketch_finish(sketch);
}
