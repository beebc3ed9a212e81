#include "route/engine/first_port.h"

#include "route/engine/tree.h"

static void apply_order(const struct graph *graph, uint32_t vertex, const struct port_order *order,
			uint16_t *precedence)
{
	graph_each_channel(id, graph, vertex) {
		uint8_t port = graph->channels[id].port;
		const uint8_t *listed = order ? memchr(order->ports, port, order->count) : NULL;

		precedence[id] = listed ? listed - order->ports : UINT8_MAX + port;
	}
}

/* By channel; the lowest goes first. */
static uint16_t *list_precedence(const struct job *job)
{
	const struct graph *graph = job->graph;
	const GArray *orders = job->policy->port_orders;
	uint16_t *precedence = g_new0(uint16_t, graph->channel_count + 1);
	const struct port_order *usual = NULL;

	for (unsigned i = 0; orders && i < orders->len; i++)
		if (!g_array_index(orders, struct port_order, i).guid)
			usual = &g_array_index(orders, struct port_order, i);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		apply_order(graph, vertex, usual, precedence);
	for (unsigned i = 0; orders && i < orders->len; i++) {
		const struct port_order *order = &g_array_index(orders, struct port_order, i);
		uint32_t vertex = job_find_switch(job, order->guid);

		if (vertex != NO_VERTEX)
			apply_order(graph, vertex, order, precedence);
	}
	return precedence;
}

struct sketch *first_port_route(const struct job *job, const uint8_t *weights)
{
	const struct graph *graph = job->graph;
	g_autofree uint16_t *precedence = list_precedence(job);
	struct sketch *sketch = sketch_new(job);
	struct tree tree;

	tree_init(&tree, graph);
	tree.least_price = 1;
	for (uint32_t id = 0; id < graph->channel_count; id++)
		tree.price[graph->channels[id].reverse] = weights ? weights[id] : 1;
	for (uint32_t root = 0; root < graph->vertex_count; root++) {
		job_report(job, "routing", root, graph->vertex_count);
		tree_grow(&tree, root);
		for (uint32_t id = 0; id < graph->channel_count; id++) {
			const struct channel *it = &graph->channels[id];
			uint32_t *next = &tree.next[it->from];

			if (*next != NO_CHANNEL && precedence[id] < precedence[*next] &&
			    tree.cost[it->to] + tree.price[it->reverse] == tree.cost[it->from])
				*next = id;
		}
		sketch_steer(sketch, root, tree.next);
	}
	tree_clear(&tree);
	return sketch;
}
