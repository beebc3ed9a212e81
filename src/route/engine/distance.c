#include "route/engine/distance.h"

enum { WORD = 64 };

struct search {
	const struct graph *graph;
	uint64_t *seen, *front, *next; /* by vertex */
	uint64_t *sums;
};

uint32_t *distance_from(const struct graph *graph, const bool *marked)
{
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);
	uint32_t *distance;
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (marked[vertex])
			queue[count++] = vertex;
	if (!count)
		return NULL;
	distance = g_new0(uint32_t, graph->vertex_count);
	for (uint32_t head = 0; head < count; head++)
		graph_each_channel(id, graph, queue[head]) {
			uint32_t next = graph->channels[id].to;

			if (!marked[next] && !distance[next]) {
				distance[next] = distance[queue[head]] + 1;
				queue[count++] = next;
			}
		}
	return distance;
}

/* Breadth-first search from 64 vertices of one weight at a time, one to each bit of a word. */
static void search_from(struct search *search, const uint32_t *sources, unsigned count,
			uint32_t weight)
{
	const struct graph *graph = search->graph;
	size_t size = graph->vertex_count * sizeof(uint64_t);
	uint64_t all = UINT64_MAX >> (WORD - count);

	memset(search->seen, 0, size);
	for (unsigned bit = 0; bit < count; bit++)
		search->seen[sources[bit]] = UINT64_C(1) << bit;
	memcpy(search->front, search->seen, size);
	for (uint64_t distance = 1, moved = 1; moved; distance++) {
		moved = 0;
		for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
			uint64_t arrived = 0;

			if (search->seen[vertex] != all)
				graph_each_channel(id, graph, vertex)
					arrived |= search->front[graph->channels[id].to];
			arrived &= ~search->seen[vertex];
			search->next[vertex] = arrived;
			search->seen[vertex] |= arrived;
			search->sums[vertex] += distance * weight * __builtin_popcountll(arrived);
			moved |= arrived;
		}
		memcpy(search->front, search->next, size);
	}
}

static int by_weight(const void *a, const void *b, void *weights)
{
	uint32_t x = ((uint32_t *)weights)[*(const uint32_t *)a];
	uint32_t y = ((uint32_t *)weights)[*(const uint32_t *)b];

	return (x > y) - (x < y);
}

uint64_t *distance_sums(const struct graph *graph, const uint32_t *weights)
{
	size_t vertices = graph->vertex_count;
	g_autofree uint64_t *words = g_new(uint64_t, 3 * vertices + 1);
	g_autofree uint32_t *sources = g_new(uint32_t, vertices + 1);
	struct search search = { graph, words, words + vertices, words + 2 * vertices,
				 g_new0(uint64_t, vertices + 1) };
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < vertices; vertex++)
		if (weights[vertex])
			sources[count++] = vertex;
	qsort_r(sources, count, sizeof *sources, by_weight, (void *)weights);
	for (uint32_t first = 0, end = 1; first < count; end++)
		if (end == count || end - first == WORD ||
		    weights[sources[end]] != weights[sources[first]]) {
			search_from(&search, &sources[first], end - first, weights[sources[first]]);
			first = end;
		}
	return search.sums;
}

uint64_t distance_least_hops(const struct graph *graph)
{
	g_autofree uint32_t *hosts = g_new0(uint32_t, graph->vertex_count + 1);
	g_autofree uint64_t *sums = NULL;
	uint64_t hops = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		hosts[vertex] = graph->vertices[vertex].hosts;
	sums = distance_sums(graph, hosts);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		hops += sums[vertex] * hosts[vertex];
	return hops;
}
