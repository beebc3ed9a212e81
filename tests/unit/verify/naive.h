/* A second opinion on tables: every pair followed by itself, and a matrix of turns. */
#pragma once

#include "fabric/shapes.h"
#include "route/verify.h"

struct naive_verdict {
	uint64_t dead, dead_sw;
	bool loop, loop_sw, cyclic;
};

/* `trees` may be NULL. */
struct naive_verdict naive_verify(const struct fabric *fabric, const struct tables *tables,
				  const GPtrArray *trees);

bool naive_arrives(const struct fabric *fabric, const struct tables *tables, node_id from,
		   port_id to, uint32_t lid);

/* A shape with LIDs. `options` may be NULL. */
struct fabric *fabric_of(const char *shape, const struct shape_options *options, unsigned lmc);

/* Shortest paths with ties broken at random, which can deadlock wherever there is a ring. */
struct tables *shortest_paths(const struct fabric *fabric, GRand *random);

bool joins_switches(const struct fabric *fabric, port_id port);

#define each_switch(id, fabric)      \
	fabric_each_node(id, fabric) \
		if ((fabric)->nodes[id].type == NODE_SWITCH)
