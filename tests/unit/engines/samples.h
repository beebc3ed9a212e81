/* Fabrics to route, and plain ways to look at routes. */
#pragma once

#include "fabric/shapes.h"
#include "route/route.h"
#include "support/unit.h"

/* A shape from fabric/shapes.h, with LIDs. */
struct fabric *sample_shape(const char *shape, struct shape_options options, unsigned lmc);

/*
 * Up to 14 switches cabled at random, often in several parts, with parallel, loopback and shunned
 * cables, mixed speeds, absent nodes, two-port adapters, routers, LMC and holes among the LIDs.
 */
struct fabric *sample_tangle(uint32_t seed);

/* The same fabric with its nodes found in another order. */
struct fabric *sample_renumbered(const struct fabric *fabric, uint32_t seed);

node_id sample_add(struct fabric *fabric, enum node_type type, unsigned ports, const char *name);
void sample_cable(struct fabric *fabric, node_id a, unsigned a_port, node_id b, unsigned b_port);
void sample_finish(struct fabric *fabric, unsigned lmc);
node_id sample_named(const struct fabric *fabric, const char *name);

/* Shuns all of a switch's cables to other switches. */
void sample_drain(struct fabric *fabric, node_id node);

/* Routes by this engine and no other, and insists that it works. */
struct tables *sample_route(const struct fabric *fabric, struct route_policy *policy,
			    enum engine engine);

enum { SAMPLE_MOST_HOPS = 64 };

/* The ports by which a packet leaves each switch for another. Returns how many. */
unsigned sample_trace(const struct fabric *fabric, const struct tables *tables, node_id from,
		      uint32_t lid, port_id *hops);

/* Whether every route between hosts is as short as the cables that are not shunned allow. */
bool sample_routes_are_shortest(const struct fabric *fabric, const struct tables *tables);

static inline bool sample_is_host(const struct fabric *fabric, port_id port)
{
	return port_is_live_end(fabric, port) && node_is_host(port_node(fabric, port)) &&
	       port_last_hop(fabric, port) != NO_PORT;
}

static inline node_id sample_switch_of(const struct fabric *fabric, port_id end)
{
	return fabric->ports[port_last_hop(fabric, end)].node;
}

/* Adds to an array that may not exist yet. */
#define sample_append(array, type, ...)                                                           \
	((array) =                                                                                \
		 g_array_append_vals((array) ? (array) : g_array_new(false, false, sizeof(type)), \
				     &(type){ __VA_ARGS__ }, 1))
