/*
 * The switches of a fabric as a flat graph, for whatever makes routes. The verifier stays off it.
 *
 * Vertices are the present switches in the order of their GUIDs, and each one's channels and
 * targets are in the order of its ports, so nothing here depends on the order of discovery.
 */
#pragma once

#include "fabric/fabric.h"

#define NO_VERTEX UINT32_MAX
#define NO_CHANNEL UINT32_MAX

/* One direction of a cable between two different switches. */
struct channel {
	uint32_t from, to; /* vertices */
	uint32_t reverse;  /* the channel that runs the other way */
	uint32_t mbps;	   /* never 0 */
	uint8_t port;	   /* at `from` */
	bool shunned;
};

/* An end port that has a LID, and is on or next to a switch. */
struct target {
	port_id end;
	uint32_t vertex;
	uint32_t lid, lid_count;
	uint32_t mbps; /* of its cable; 0 for a switch's own port */
	uint8_t port;  /* at `vertex` */
	bool host;     /* neither a switch nor an Aggregation Node */
};

struct vertex {
	node_id node;
	uint32_t row;			 /* its switch_index */
	uint32_t channels, channels_end; /* those that leave it */
	uint32_t targets, targets_end;
	uint32_t hosts; /* how many of its targets */
	uint32_t part;	/* the connected part that it is in, counted from 0 */
};

struct graph {
	const struct fabric *fabric; /* borrowed */
	uint32_t vertex_count, channel_count, target_count, part_count;
	struct vertex *vertices;
	struct channel *channels;
	struct target *targets;
	uint32_t *vertex_of; /* by switch_index; NO_VERTEX if absent */
};

struct graph *graph_new(const struct fabric *fabric);
void graph_free(struct graph *graph);

/* Removes the shunned cables, but for the fewest that keep each part connected. */
void graph_drop_shunned(struct graph *graph);

/* The channel that leaves by a port; NO_CHANNEL if the port does not lead to another switch. */
uint32_t graph_channel_at(const struct graph *graph, uint32_t vertex, unsigned port);

/* The fabric's name for the port by which a channel leaves. */
static inline port_id graph_channel_port(const struct graph *graph, uint32_t channel)
{
	const struct channel *it = &graph->channels[channel];

	return graph->fabric->nodes[graph->vertices[it->from].node].port0 + it->port;
}

#define graph_each_channel(id, graph, vertex)                  \
	for (uint32_t id = (graph)->vertices[vertex].channels; \
	     (id) < (graph)->vertices[vertex].channels_end; (id)++)

#define graph_each_target(id, graph, vertex)                  \
	for (uint32_t id = (graph)->vertices[vertex].targets; \
	     (id) < (graph)->vertices[vertex].targets_end; (id)++)
