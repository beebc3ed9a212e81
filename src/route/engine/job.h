/*
 * What every engine starts from.
 *
 * Engines do not route LIDs but columns: one tree of next hops towards one switch. Each host has a
 * column of its own. Every other LID borrows one that leads to its switch, which costs nothing to
 * compute and can add no dependency between channels.
 */
#pragma once

#include "route/graph.h"
#include "route/route.h"

/* How many columns the vector code handles at once. */
enum { BATCH = 16 };

#define NO_COLUMN UINT32_MAX

struct job {
	struct graph *graph; /* without the shunned cables that it can spare */
	const struct route_policy *policy;
	const struct route_progress *progress;
	GPtrArray *notes;
	unsigned threads;
	float *slowness; /* by channel, padded to a batch: the fastest one's rate over its own */

	/* The hosts' columns come first, shuffled so that those of a batch lie far apart. */
	uint32_t column_count, host_count;
	uint32_t *column_vertex;
	uint32_t *sequence;    /* every column, in the order of routing */
	uint32_t *sibling;     /* the column before it on the same switch, in a ring */
	uint32_t *last_column; /* by vertex; NO_COLUMN if it has no LID */
	uint32_t *lid_column;  /* column_count for a LID that has none */
};

#define job_each_column(id, job, vertex)                                         \
	for (uint32_t id = (job)->last_column[vertex]; (id) != NO_COLUMN;        \
	     (id) = (job)->sibling[id] == (job)->last_column[vertex] ? NO_COLUMN \
								     : (job)->sibling[id])

void job_init(struct job *job, const struct fabric *fabric, const struct route_policy *policy,
	      const struct route_progress *progress, GPtrArray *notes);
void job_clear(struct job *job);

void job_note(const struct job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
void job_report(const struct job *job, const char *stage, uint32_t done, uint32_t total);

/* What it takes to route every column by itself, in looks at a channel. At least 1. */
static inline double job_pass_work(const struct job *job)
{
	return 1 + (double)job->column_count * job->graph->channel_count;
}

/* How many lanes every cable between switches has and the policy allows, up to `most`. */
unsigned job_lanes(const struct job *job, unsigned most);

/* The switch that has this GUID, or is next to the adapter or port that has; else NO_VERTEX. */
uint32_t job_find_vertex(const struct job *job, uint64_t guid);

/* The same, for switches only. */
uint32_t job_find_switch(const struct job *job, uint64_t guid);

/* By port_id, where in a list of GUIDs each end port is first named, from 1; 0 if it is not. */
uint32_t *job_places_in(const struct job *job, const GArray *guids);
