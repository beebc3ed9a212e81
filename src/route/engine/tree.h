/*
 * One tree of next hops towards a switch, grown outwards from it along the cheapest paths.
 * Arrays are by vertex unless they say otherwise.
 */
#pragma once

#include "route/engine/ranking.h"

struct tree {
	const struct graph *graph;

	/* What the caller sets. */
	const struct ranking *ranking; /* NULL if any turn will do */
	float *price;		       /* by channel, of its reverse */
	float least_price;

	uint32_t *next; /* the result: the channel out, or NO_CHANNEL */

	uint32_t *flow; /* see tree_flows() */
	uint32_t *pending, *frontier, frontier_size, settled_count;
	uint8_t *stage;
	uint32_t *floor;   /* the least rank that it may leave by */
	uint32_t *ceiling; /* the highest rank by which it has any way to the root */
	double *cost;
};

void tree_init(struct tree *tree, const struct graph *graph);
void tree_clear(struct tree *tree);

/* Reaches every vertex of the root's part. */
void tree_grow(struct tree *tree, uint32_t root);

/* Sets `flow` to the number of hosts whose traffic leaves each vertex, along any tree. */
void tree_flows(struct tree *tree, const uint32_t *next);
