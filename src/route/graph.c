#include "route/graph.h"

/* A file need not state speeds. Such a cable counts as 4x SDR. */
enum { UNKNOWN_MBPS = 8000 };

static int by_guid(const void *a, const void *b, void *fabric)
{
	const struct node *nodes = ((const struct fabric *)fabric)->nodes;
	uint64_t x = nodes[((const struct vertex *)a)->node].guid;
	uint64_t y = nodes[((const struct vertex *)b)->node].guid;

	return (x > y) - (x < y);
}

/* Returns how many ports the switches have. */
static size_t list_vertices(struct graph *graph)
{
	const struct fabric *fabric = graph->fabric;
	size_t ports = 0;

	graph->vertices = g_new0(struct vertex, fabric->switch_count + 1);
	graph->vertex_of = g_new(uint32_t, fabric->switch_count + 1);
	for (uint32_t row = 0; row < fabric->switch_count; row++) {
		node_id node = fabric->switches[row];

		graph->vertex_of[row] = NO_VERTEX;
		if (!fabric->nodes[node].present)
			continue;
		graph->vertices[graph->vertex_count++] =
			(struct vertex){ .node = node, .row = row, .part = NO_VERTEX };
		ports += fabric->nodes[node].port_count + 1;
	}
	qsort_r(graph->vertices, graph->vertex_count, sizeof(struct vertex), by_guid,
		(void *)fabric);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		graph->vertex_of[graph->vertices[vertex].row] = vertex;
	return ports;
}

static uint32_t cable_mbps(const struct port *port)
{
	uint32_t mbps = link_data_mbps(port->link);

	return mbps ? mbps : UNKNOWN_MBPS;
}

static void add_target(struct graph *graph, uint32_t vertex, const struct port *last, port_id end)
{
	const struct fabric *fabric = graph->fabric;
	const struct port *port = &fabric->ports[end];
	bool host = node_is_host(port_node(fabric, end));
	uint32_t lids = 0;

	/* Where ranges overlap, a LID belongs to the port that the index names. */
	while (port->lid && lids < 1U << port->lmc &&
	       fabric_port_at(fabric, port->lid + lids) == end)
		lids++;
	if (!lids)
		return;
	graph->vertices[vertex].hosts += host;
	graph->targets[graph->target_count++] = (struct target){
		.end = end,
		.vertex = vertex,
		.lid = port->lid,
		.lid_count = lids,
		.mbps = last->number ? cable_mbps(last) : 0,
		.port = last->number,
		.host = host,
	};
}

static void list_ports(struct graph *graph, uint32_t vertex)
{
	const struct fabric *fabric = graph->fabric;
	struct vertex *it = &graph->vertices[vertex];
	const struct node *node = &fabric->nodes[it->node];

	it->channels = graph->channel_count;
	it->targets = graph->target_count;
	add_target(graph, vertex, &fabric->ports[node->port0], node->port0);
	node_each_port(id, node) {
		const struct port *port = &fabric->ports[id];
		const struct node *peer =
			port->peer == NO_PORT ? NULL : port_node(fabric, port->peer);

		if (!peer || !peer->present || peer == node)
			continue;
		if (peer->type != NODE_SWITCH)
			add_target(graph, vertex, port, port->peer);
		else
			graph->channels[graph->channel_count++] = (struct channel){
				.from = vertex,
				.to = graph->vertex_of[peer->switch_index],
				.reverse =
					fabric->ports[port->peer].number, /* until all are listed */
				.mbps = cable_mbps(port),
				.port = port->number,
				.shunned = port->shunned || fabric->ports[port->peer].shunned,
			};
	}
	it->channels_end = graph->channel_count;
	it->targets_end = graph->target_count;
}

static void number_parts(struct graph *graph)
{
	g_autofree uint32_t *stack = g_new(uint32_t, graph->vertex_count + 1);

	for (uint32_t first = 0; first < graph->vertex_count; first++) {
		uint32_t depth = 0;

		if (graph->vertices[first].part != NO_VERTEX)
			continue;
		graph->vertices[first].part = graph->part_count;
		stack[depth++] = first;
		while (depth) {
			uint32_t vertex = stack[--depth];

			graph_each_channel(channel, graph, vertex) {
				uint32_t next = graph->channels[channel].to;

				if (graph->vertices[next].part == NO_VERTEX) {
					graph->vertices[next].part = graph->part_count;
					stack[depth++] = next;
				}
			}
		}
		graph->part_count++;
	}
}

struct graph *graph_new(const struct fabric *fabric)
{
	struct graph *graph = g_new0(struct graph, 1);
	size_t ports;

	graph->fabric = fabric;
	ports = list_vertices(graph);
	graph->channels = g_new(struct channel, ports + 1);
	graph->targets = g_new(struct target, ports + 1);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		list_ports(graph, vertex);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		struct channel *channel = &graph->channels[id];

		channel->reverse = graph_channel_at(graph, channel->to, channel->reverse);
		g_assert(channel->reverse != NO_CHANNEL);
	}
	number_parts(graph);
	return graph;
}

void graph_free(struct graph *graph)
{
	if (!graph)
		return;
	g_free(graph->vertices);
	g_free(graph->channels);
	g_free(graph->targets);
	g_free(graph->vertex_of);
	g_free(graph);
}

static uint32_t find_leader(uint32_t *leader, uint32_t vertex)
{
	while (leader[vertex] != vertex)
		vertex = leader[vertex] = leader[leader[vertex]];
	return vertex;
}

/* A switch with all its cables shunned is joined last, so that it carries only what it must. */
static bool *choose_kept(const struct graph *graph)
{
	g_autofree uint32_t *leader = g_new(uint32_t, graph->vertex_count + 1);
	g_autofree bool *in_use = g_new0(bool, graph->vertex_count + 1);
	bool *kept = g_new0(bool, graph->channel_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		leader[vertex] = vertex;
		graph_each_channel(id, graph, vertex)
			in_use[vertex] |= !graph->channels[id].shunned;
	}
	for (int round = 0; round < 4; round++)
		for (uint32_t id = 0; id < graph->channel_count; id++) {
			const struct channel *it = &graph->channels[id];
			uint32_t a, b;

			if (round != (it->shunned ? 3 - in_use[it->from] - in_use[it->to] : 0))
				continue;
			a = find_leader(leader, it->from);
			b = find_leader(leader, it->to);
			if (a != b || !it->shunned)
				kept[id] = kept[it->reverse] = true;
			leader[a] = b;
		}
	return kept;
}

void graph_drop_shunned(struct graph *graph)
{
	g_autofree bool *kept = choose_kept(graph);
	g_autofree uint32_t *moved_to = g_new0(uint32_t, graph->channel_count + 1);
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t first = count;

		graph_each_channel(id, graph, vertex) {
			moved_to[id] = count;
			if (kept[id])
				graph->channels[count++] = graph->channels[id];
		}
		graph->vertices[vertex].channels = first;
		graph->vertices[vertex].channels_end = count;
	}
	graph->channel_count = count;
	for (uint32_t id = 0; id < count; id++)
		graph->channels[id].reverse = moved_to[graph->channels[id].reverse];
}

uint32_t graph_channel_at(const struct graph *graph, uint32_t vertex, unsigned port)
{
	uint32_t low = graph->vertices[vertex].channels, end = graph->vertices[vertex].channels_end;

	for (uint32_t high = end; low < high;) {
		uint32_t middle = (low + high) / 2;

		if (graph->channels[middle].port < port)
			low = middle + 1;
		else
			high = middle;
	}
	return low < end && graph->channels[low].port == port ? low : NO_CHANNEL;
}
