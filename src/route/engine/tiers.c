#include "route/engine/tiers.h"

#include "route/engine/distance.h"

/* A leaf has a fair share of hosts, or else lies further out than all its neighbours. */
uint32_t *tiers_detect(const struct job *job)
{
	const struct graph *graph = job->graph;
	g_autofree bool *leaf = g_new0(bool, graph->vertex_count + 1);
	g_autofree uint32_t *counted = g_new(uint32_t, graph->vertex_count + 1);
	g_autofree uint64_t *remote = NULL;
	uint64_t squares = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		squares += graph->vertices[vertex].hosts * graph->vertices[vertex].hosts;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		counted[vertex] =
			2 * (uint64_t)graph->vertices[vertex].hosts * job->host_count > squares;
	remote = distance_sums(graph, counted);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		bool outermost = true;

		graph_each_channel(id, graph, vertex)
			outermost &= remote[graph->channels[id].to] < remote[vertex];
		leaf[vertex] = counted[vertex] || outermost;
	}
	return distance_from(graph, leaf);
}

static bool *mark_listed(const struct job *job, const GArray *guids)
{
	bool *marked = g_new0(bool, job->graph->vertex_count + 1);

	for (unsigned i = 0; guids && i < guids->len; i++) {
		uint32_t vertex = job_find_vertex(job, g_array_index(guids, uint64_t, i));

		if (vertex != NO_VERTEX)
			marked[vertex] = true;
	}
	return marked;
}

uint32_t *tiers_above_hosts(const struct job *job, const GArray *guids)
{
	g_autofree bool *marked = mark_listed(job, guids);

	for (uint32_t vertex = 0; !guids && vertex < job->graph->vertex_count; vertex++)
		marked[vertex] = job->graph->vertices[vertex].hosts;
	return distance_from(job->graph, marked);
}

uint32_t *tiers_below_roots(const struct job *job, const GArray *guids)
{
	g_autofree bool *marked = mark_listed(job, guids);
	uint32_t *tier = distance_from(job->graph, marked);
	uint32_t deepest = 0;

	for (uint32_t vertex = 0; tier && vertex < job->graph->vertex_count; vertex++)
		deepest = MAX(deepest, tier[vertex]);
	for (uint32_t vertex = 0; tier && vertex < job->graph->vertex_count; vertex++)
		tier[vertex] = deepest - tier[vertex];
	return tier;
}

/* How many ways lead from each vertex to the top, each counted more for ending higher. */
static double *count_ways_up(const struct graph *graph, const uint32_t *tier, uint32_t top)
{
	double *ways = g_new(double, graph->vertex_count);

	for (uint32_t level = top + 1; level-- > 0;)
		for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
			if (tier[vertex] != level)
				continue;
			ways[vertex] = 1;
			graph_each_channel(id, graph, vertex)
				if (tier[graph->channels[id].to] > level)
					ways[vertex] += ways[graph->channels[id].to];
		}
	return ways;
}

struct ordering {
	const struct graph *graph;
	const uint32_t *tier;
	uint32_t *order, count;
	bool *placed, *met;
	GQueue *waiting; /* by tier: the neighbours of placed vertices, as they were met */
};

/* Places a vertex and then, breadth first, all that can be reached from it by climbing. */
static void place_cone(struct ordering *ordering, uint32_t first)
{
	const struct graph *graph = ordering->graph;
	uint32_t head = ordering->count;

	ordering->placed[first] = true;
	ordering->order[ordering->count++] = first;
	for (; head < ordering->count; head++)
		graph_each_channel(id, graph, ordering->order[head]) {
			uint32_t next = graph->channels[id].to;

			if (ordering->placed[next])
				continue;
			if (ordering->tier[next] > ordering->tier[ordering->order[head]]) {
				ordering->placed[next] = true;
				ordering->order[ordering->count++] = next;
			} else if (!ordering->met[next]) {
				ordering->met[next] = true;
				g_queue_push_tail(&ordering->waiting[ordering->tier[next]],
						  GUINT_TO_POINTER(next));
			}
		}
}

static uint32_t highest_waiting(struct ordering *ordering, uint32_t top)
{
	for (uint32_t level = top + 1; level-- > 0;)
		while (!g_queue_is_empty(&ordering->waiting[level])) {
			uint32_t vertex =
				GPOINTER_TO_UINT(g_queue_pop_head(&ordering->waiting[level]));

			if (!ordering->placed[vertex])
				return vertex;
		}
	return NO_VERTEX;
}

/*
 * Sorting by tier would leave the top switches with no way to each other. So the best-cabled leaf
 * goes first, with all that is above it, and is where routes between top switches turn. The rest
 * follow from the top down. A switch that the first leaf cannot climb to is placed right after its
 * first neighbour: with only one neighbour ahead of it, it loses no turn.
 */
static uint32_t *put_in_order(const struct graph *graph, const uint32_t *tier)
{
	struct ordering ordering = {
		.graph = graph,
		.tier = tier,
		.order = g_new(uint32_t, graph->vertex_count + 1),
		.placed = g_new0(bool, graph->vertex_count + 1),
		.met = g_new0(bool, graph->vertex_count + 1),
	};
	g_autofree uint32_t *first = g_new0(uint32_t, graph->part_count + 1);
	g_autofree double *ways = NULL;
	uint32_t top = 0;

	for (uint32_t vertex = graph->vertex_count; vertex-- > 0;) {
		top = MAX(top, tier[vertex]);
		first[graph->vertices[vertex].part] = vertex;
	}
	ways = count_ways_up(graph, tier, top);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t *best = &first[graph->vertices[vertex].part];
		bool hosts = graph->vertices[vertex].hosts,
		     best_hosts = graph->vertices[*best].hosts;

		if (hosts != best_hosts ? hosts : ways[vertex] > ways[*best])
			*best = vertex;
	}
	ordering.waiting = g_new0(GQueue, top + 1);
	for (uint32_t part = 0; part < graph->part_count; part++)
		for (uint32_t next = first[part]; next != NO_VERTEX;
		     next = highest_waiting(&ordering, top))
			place_cone(&ordering, next);
	g_free(ordering.waiting);
	g_free(ordering.placed);
	g_free(ordering.met);
	return ordering.order;
}

uint32_t *tiers_spanning_tree(const struct graph *graph, const uint32_t *tier, uint32_t *place)
{
	g_autofree uint32_t *flat = g_new0(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *order = put_in_order(graph, tier ? tier : flat);
	uint32_t *parent = g_new(uint32_t, graph->vertex_count + 1);

	for (uint32_t i = 0; i < graph->vertex_count; i++)
		place[order[i]] = i;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t earliest = place[vertex];

		parent[vertex] = NO_CHANNEL;
		graph_each_channel(id, graph, vertex)
			if (place[graph->channels[id].to] < earliest) {
				earliest = place[graph->channels[id].to];
				parent[vertex] = id;
			}
	}
	return parent;
}

static bool tree_has(const struct graph *graph, const uint32_t *parent, uint32_t id)
{
	const struct channel *channel = &graph->channels[id];

	return parent[channel->from] == id || parent[channel->to] == channel->reverse;
}

bool tiers_tree_has_turn(const struct graph *graph, const uint32_t *parent, uint32_t in,
			 uint32_t out)
{
	return out != graph->channels[in].reverse && tree_has(graph, parent, in) &&
	       tree_has(graph, parent, out);
}
