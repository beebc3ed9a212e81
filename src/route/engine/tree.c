#include "route/engine/tree.h"

enum stage { UNSEEN, ON_FRONTIER, SETTLED };

void tree_init(struct tree *tree, const struct graph *graph)
{
	size_t vertices = graph->vertex_count + 1;

	*tree = (struct tree){
		.graph = graph,
		.floor = g_new(uint32_t, vertices),
		.price = g_new(float, graph->channel_count + 1),
		.next = g_new(uint32_t, vertices),
		.flow = g_new(uint32_t, vertices),
		.pending = g_new(uint32_t, vertices),
		.frontier = g_new(uint32_t, vertices),
		.stage = g_new(uint8_t, vertices),
		.ceiling = g_new(uint32_t, vertices),
		.cost = g_new(double, vertices),
	};
}

void tree_clear(struct tree *tree)
{
	void *arrays[] = { tree->floor,	   tree->price, tree->next,    tree->flow, tree->pending,
			   tree->frontier, tree->stage, tree->ceiling, tree->cost };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_free(arrays[i]);
}

/* Offers the far end of a channel the way back along it, to a settled vertex. */
static inline void offer(struct tree *tree, uint32_t outwards, double cost)
{
	const struct channel *channel = &tree->graph->channels[outwards];
	uint32_t vertex = channel->to, onwards = tree->next[channel->from];

	if (tree->ranking) {
		const uint32_t *rank = tree->ranking->rank;

		if (rank[channel->reverse] < tree->floor[vertex] ||
		    (onwards != NO_CHANNEL && rank[channel->reverse] >= rank[onwards]))
			return;
	}
	tree->cost[vertex] = cost;
	tree->next[vertex] = channel->reverse;
	if (tree->stage[vertex] == UNSEEN) {
		tree->stage[vertex] = ON_FRONTIER;
		tree->frontier[tree->frontier_size++] = vertex;
	}
}

static void settle(struct tree *tree, uint32_t vertex)
{
	const struct channel *channels = tree->graph->channels;
	const struct vertex *it = &tree->graph->vertices[vertex];
	const double *costs = tree->cost, here = costs[vertex];
	const float *price = tree->price;
	uint32_t better[UINT8_MAX], count = 0;

	tree->stage[vertex] = SETTLED;
	tree->settled_count++;
	/* Without a branch, because which neighbours gain cannot be predicted. */
	for (uint32_t id = it->channels; id < it->channels_end; id++) {
		better[count] = id;
		count += here + price[id] < costs[channels[id].to];
	}
	for (uint32_t i = 0; i < count; i++)
		if (here + price[better[i]] < costs[channels[better[i]].to])
			offer(tree, better[i], here + price[better[i]]);
}

/* No vertex within one hop's price of the cheapest can improve another, so they need no sorting. */
static void advance(struct tree *tree)
{
	uint32_t *ripe = tree->pending, ripe_count = 0, kept = 0;
	double limit = G_MAXDOUBLE;

	for (uint32_t i = 0; i < tree->frontier_size; i++)
		limit = MIN(limit, tree->cost[tree->frontier[i]]);
	limit += tree->least_price;
	for (uint32_t i = 0; i < tree->frontier_size; i++) {
		uint32_t vertex = tree->frontier[i];
		bool is_ripe = tree->cost[vertex] < limit;

		ripe[ripe_count] = tree->frontier[kept] = vertex;
		ripe_count += is_ripe;
		kept += !is_ripe;
	}
	tree->frontier_size = kept;
	for (uint32_t i = 0; i < ripe_count; i++)
		settle(tree, ripe[i]);
}

/* Vertices of other parts get 0, which is below every rank. */
static void find_ceilings(struct tree *tree, uint32_t root)
{
	const struct ranking *ranking = tree->ranking;

	memset(tree->ceiling, 0, tree->graph->vertex_count * sizeof *tree->ceiling);
	tree->ceiling[root] = UINT32_MAX;
	for (uint32_t i = 0; i < tree->graph->channel_count; i++) {
		const struct channel *channel = &tree->graph->channels[ranking->descending[i]];
		uint32_t rank = ranking->rank[ranking->descending[i]];

		if (rank < tree->ceiling[channel->to])
			tree->ceiling[channel->from] = MAX(tree->ceiling[channel->from], rank);
	}
}

/* The lowest channel by which a vertex could leave, if the next one left by its highest. */
static uint32_t easiest_way_out(const struct tree *tree, uint32_t vertex)
{
	const uint32_t *rank = tree->ranking->rank;
	uint32_t best = NO_CHANNEL;

	graph_each_channel(id, tree->graph, vertex) {
		uint32_t to = tree->graph->channels[id].to;

		if (rank[id] >= tree->floor[vertex] && rank[id] < tree->ceiling[to] &&
		    tree->stage[to] == SETTLED && (best == NO_CHANNEL || rank[id] < rank[best]))
			best = id;
	}
	return best;
}

/*
 * A vertex is stranded if all its neighbours chose ways that rank too low for it to turn into. One
 * of them is then made to choose a higher one. Floors only rise, and never above the ceilings, at
 * which nothing is stranded.
 */
static bool raise_floors(struct tree *tree)
{
	bool any = false;

	for (uint32_t vertex = 0; vertex < tree->graph->vertex_count; vertex++) {
		uint32_t id =
			tree->stage[vertex] == SETTLED ? NO_CHANNEL : easiest_way_out(tree, vertex);

		if (id != NO_CHANNEL) {
			uint32_t *floor = &tree->floor[tree->graph->channels[id].to];

			*floor = MAX(*floor, tree->ranking->rank[id] + 1);
			any = true;
		}
	}
	return any;
}

/* False if it leaves any vertex out. */
static bool grow_once(struct tree *tree, uint32_t root)
{
	uint32_t vertices = tree->graph->vertex_count;

	memset(tree->stage, UNSEEN, vertices);
	memset(tree->next, 0xff, vertices * sizeof *tree->next);
	for (uint32_t vertex = 0; vertex < vertices; vertex++)
		tree->cost[vertex] = G_MAXDOUBLE;
	tree->cost[root] = 0;
	tree->settled_count = 0;
	for (settle(tree, root); tree->frontier_size;)
		advance(tree);
	return tree->settled_count == vertices;
}

void tree_grow(struct tree *tree, uint32_t root)
{
	memset(tree->floor, 0, tree->graph->vertex_count * sizeof *tree->floor);
	if (grow_once(tree, root) || !tree->ranking)
		return;
	find_ceilings(tree, root);
	while (raise_floors(tree) && !grow_once(tree, root))
		continue;
}

void tree_flows(struct tree *tree, const uint32_t *next)
{
	const struct graph *graph = tree->graph;
	uint32_t *pending = tree->pending, *ready = tree->frontier, count = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		pending[vertex] = next[vertex] == NO_CHANNEL;
		tree->flow[vertex] = graph->vertices[vertex].hosts;
	}
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (next[vertex] != NO_CHANNEL)
			pending[graph->channels[next[vertex]].to]++;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		ready[count] = vertex;
		count += !pending[vertex];
	}
	for (uint32_t head = 0; head < count; head++) {
		uint32_t to = graph->channels[next[ready[head]]].to;

		tree->flow[to] += tree->flow[ready[head]];
		ready[count] = to;
		count += !--pending[to];
	}
}
