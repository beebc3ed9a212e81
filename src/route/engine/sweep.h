/*
 * Cheapest up/down routes for a batch of columns at once, one column to each element of a vector.
 *
 * A cost holds a channel's number at its vertex in the lowest byte, so that taking the minimum also
 * tells which channel gave it. Two passes over the order settle every vertex.
 */
#pragma once

#include "route/engine/homes.h"
#include "route/engine/sketch.h"

enum { CHOICE_BITS = 8, COST_BITS = 23, NOISE_ROWS = 256 };

typedef struct {
	_Alignas(64) uint32_t of[BATCH];
} batch_values;

struct arc {
	uint32_t to, channel;
};

/* A vertex at its place in the order. Its arcs lead up. */
struct rank {
	uint32_t vertex, arcs, arcs_end;
	bool stranded; /* some of its cables are parallel */
};

/* Parallel cables of one tier, number and index, which a column likes or dislikes together. */
struct strand_class {
	uint32_t tier;
	struct strand strand;
};

/* What all batches share. */
struct sweep {
	struct sketch *sketch;
	struct rank *ranks;
	uint32_t depth; /* the most steps that a route can go up */
	struct arc *up;
	struct arc *down;  /* the same arcs, with the channel that comes back */
	uint32_t *far_end; /* by channel: twice the vertex that it enters, plus 1 if that is up */
	uint32_t *cost;	   /* by channel, with its number in the lowest byte */

	uint32_t *tier;
	struct strand *strands;
	struct home *homes;
	uint32_t away_cost;  /* of each vertex and parallel cable that is not a column's home */
	uint32_t *class_of;  /* by channel; 0 for a single cable */
	GArray *classes;     /* struct strand_class */
	batch_values *noise; /* NOISE_ROWS rows that spread the choices that would tie */
};

/* One thread's room to work in. */
struct sweeper;

struct sweeper *sweeper_new(const struct sweep *sweep);
void sweeper_free(struct sweeper *sweeper);

/*
 * A sweeper works on its own copy of a batch's choices, since in the sketch each vertex's are on
 * another page. Only the columns that are then routed may be left unread.
 */
void sweeper_read(struct sweeper *sweeper, uint32_t batch);
void sweeper_write(const struct sweeper *sweeper, uint32_t batch);

/* In both, `columns` has a bit for each column of the batch that is meant. */
void sweeper_route(struct sweeper *sweeper, uint32_t batch, unsigned columns);

/* Adds to `load`, times `sign`, the traffic from all hosts to those columns. */
void sweeper_tally(struct sweeper *sweeper, unsigned columns, int32_t *load, int sign);
