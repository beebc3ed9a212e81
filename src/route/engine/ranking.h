/*
 * A rank for every channel. Routes that only ever turn into a channel of higher rank cannot
 * deadlock. An up/down order is one such ranking, and on most graphs a wasteful one; this looks for
 * the ranking that allows the most of the turns that routes would like to take.
 */
#pragma once

#include "route/graph.h"

struct ranking {
	const struct graph *graph; /* borrowed */
	uint32_t *rank;		   /* by channel; never 0 */
	uint32_t *descending;	   /* the channels, highest first, once it has been improved */

	/*
	 * By vertex, the channel towards the root of a spanning tree whose turns are always
	 * allowed. It keeps every pair connected, and leaves room for multicast.
	 */
	uint32_t *parent;

	ptrdiff_t *offset; /* by channel in: add the channel out for the turn's index */
	float *demand;	   /* by turn */
};

struct ranking *ranking_new(const struct graph *graph);
void ranking_free(struct ranking *ranking);

static inline float *ranking_demand(const struct ranking *ranking, uint32_t in, uint32_t out)
{
	return &ranking->demand[ranking->offset[in] + out];
}

/* Moves the channels to suit the demand, looking at about `effort` turns in all. */
void ranking_improve(struct ranking *ranking, double effort);
