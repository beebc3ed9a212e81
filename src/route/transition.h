/* Orders changes to tables into waves of writes, within each of which any mixture is safe. */
#pragma once

#include "route/draft.h"
#include "route/update.h"

struct transition {
	struct dependencies *dependencies; /* of the tables as the waves so far leave them */
	GArray *waves;			   /* struct wave */
	GPtrArray *storage;		   /* what they point into; frees with g_free() */
	bool disruptive;
};

enum transition_licence {
	DISCARD_DEAD,	  /* only routes that end nowhere may be discarded on the way */
	DISCARD_ANYTHING, /* any that stand in the way */
};

/*
 * Adds waves that lead toward the goals (struct block_goal), whose bytes must outlast them, and
 * tells whether they get there. The tables must be ranked, and the goals free of cycles together
 * with whatever else is counted. `goal_ranks` order the goals' channels, and may be NULL.
 * DISCARD_ANYTHING needs them, always gets there, and can start from tables that have cycles.
 */
bool transition_plan(struct transition *transition, GArray *goals, enum transition_licence licence,
		     const uint64_t *goal_ranks);

/*
 * Adds one wave that writes the goals, for a caller that knows this to be safe; or, if
 * `discard_first`, one before it that discards all that changes. Leaves the dependencies alone.
 */
void transition_leap(struct transition *transition, const GArray *goals, bool discard_first);

/* The blocks in which other tables of the same size differ. */
GArray *transition_goals(const struct dependencies *dependencies, const struct tables *wanted);
