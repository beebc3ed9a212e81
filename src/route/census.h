/* The one pass over all entries that new dependencies start from. */
#pragma once

#include "route/dependencies.h"

/* Fills in the uses of every turn, and what is doubted. */
void census_take(struct dependencies *dependencies, unsigned threads);

/*
 * The same from the census of these tables on a connected graph that had all these channels and
 * perhaps more, whose uses it takes. `was` has each channel's number there, in rising order, and
 * `moved` the LIDs (uint32_t) whose targets differ.
 */
void census_carry(struct dependencies *dependencies, struct dependencies *old, const uint32_t *was,
		  const GArray *moved);
