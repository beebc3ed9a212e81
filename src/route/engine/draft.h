/*
 * Routes in the making: for each vertex and column, which of the vertex's channels to take. They
 * lie in the memory of the tables that they will become, so a large fabric needs it only once.
 */
#pragma once

#include "route/engine/job.h"

/* At a column's own vertex, and at those that cannot reach it. */
enum { NO_CHOICE = 0xff };

struct draft {
	const struct job *job;
	struct tables *tables;
	int32_t *load; /* by channel: the pairs of hosts whose route takes it */
};

struct draft *draft_new(const struct job *job);
void draft_free(struct draft *draft);

/* The hops of all routes between hosts. */
uint64_t draft_hops(const struct draft *draft);

/* How much those routes get in each other's way: the sum of squared loads, each over its speed. */
double draft_crowding(const struct draft *draft);

/* The load, over its speed, on the channel that the average hop takes. At least 1. */
double draft_typical_load(const struct draft *draft);

/* Turns the draft into tables, and frees it. */
struct tables *draft_finish(struct draft *draft);

/* By column, and writable up to a whole number of batches. */
static inline uint8_t *draft_choices(const struct draft *draft, uint32_t vertex)
{
	return tables_row(draft->tables, draft->job->graph->vertices[vertex].row);
}

static inline uint32_t draft_channel(const struct draft *draft, uint32_t vertex, uint32_t column)
{
	uint8_t choice = draft_choices(draft, vertex)[column];

	return choice == NO_CHOICE ? NO_CHANNEL
				   : draft->job->graph->vertices[vertex].channels + choice;
}

static inline void draft_set(struct draft *draft, uint32_t vertex, uint32_t column,
			     uint32_t channel)
{
	draft_choices(draft, vertex)[column] =
		channel == NO_CHANNEL ? NO_CHOICE
				      : channel - draft->job->graph->vertices[vertex].channels;
}
