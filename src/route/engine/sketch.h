/*
 * Routes in the making: for each vertex and column, which of the vertex's channels to take. They
 * lie in the memory of the tables that they will become, so a large fabric needs it only once.
 */
#pragma once

#include "route/engine/job.h"

/* At a column's own vertex, and at those that cannot reach it. */
enum { NO_CHOICE = 0xff };

struct sketch {
	const struct job *job;
	struct tables *tables;
	/* By channel: the pairs of hosts whose route takes it, or for sketch_steer() the columns.
	 */
	int32_t *load;
	uint32_t *place; /* by vertex, in the up/down order that it began from; else NULL */
};

struct sketch *sketch_new(const struct job *job);
void sketch_free(struct sketch *sketch);

/*
 * Sends each column of one switch from each vertex to the neighbour that `next` leads to, taking
 * turns among parallel cables.
 */
void sketch_steer(struct sketch *sketch, uint32_t root, const uint32_t *next);

/* Records the spanning tree, as each vertex's channel to its parent, that multicast may take. */
void sketch_offer_tree(struct sketch *sketch, const uint32_t *parent);

/* The hops of all routes between hosts. */
uint64_t sketch_hops(const struct sketch *sketch);

/* How much those routes get in each other's way: the sum of squared loads, each over its speed. */
double sketch_crowding(const struct sketch *sketch);

/* The load, over its speed, on the channel that the average hop takes. At least 1. */
double sketch_typical_load(const struct sketch *sketch);

/* Turns the sketch into tables, and frees it. */
struct tables *sketch_finish(struct sketch *sketch);

/* By column, and writable up to a whole number of batches. */
static inline uint8_t *sketch_choices(const struct sketch *sketch, uint32_t vertex)
{
	return tables_row(sketch->tables, sketch->job->graph->vertices[vertex].row);
}

static inline uint32_t sketch_channel(const struct sketch *sketch, uint32_t vertex, uint32_t column)
{
	uint8_t choice = sketch_choices(sketch, vertex)[column];

	return choice == NO_CHOICE ? NO_CHANNEL
				   : sketch->job->graph->vertices[vertex].channels + choice;
}

static inline void sketch_set(struct sketch *sketch, uint32_t vertex, uint32_t column,
			      uint32_t channel)
{
	sketch_choices(sketch, vertex)[column] =
		channel == NO_CHANNEL ? NO_CHOICE
				      : channel - sketch->job->graph->vertices[vertex].channels;
}
