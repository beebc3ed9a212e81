/* Changes to tables that are tried out in place, and then taken back to be planned as writes. */
#pragma once

#include "route/dependencies.h"

/* What a block of a vertex's table is to become. */
struct block_goal {
	uint32_t vertex, block;
	const uint8_t *ports;
};

struct draft {
	struct dependencies *dependencies; /* ranked, and free of cycles */
	unsigned threads;
	uint8_t *touched;   /* [vertex * blocks + block] */
	GArray *goals;	    /* struct block_goal: those touched */
	GByteArray *blocks; /* what they held */
	uint64_t *ranks;    /* as before the first change */
	uint64_t *loads;    /* by channel; NULL until asked for */
};

struct draft *draft_new(struct dependencies *dependencies, unsigned threads);

/* Leaves the changes in the tables, unless they have been taken back. */
void draft_free(struct draft *draft);

/* Comes before any change to the entry, or to counts on its behalf. */
void draft_touch(struct draft *draft, uint32_t vertex, uint32_t lid);

void draft_set(struct draft *draft, uint32_t vertex, uint32_t lid, unsigned port);

/* Routes between hosts on each channel. Whoever changes routes keeps them up to date. */
uint64_t *draft_loads(struct draft *draft);

/* Adds routes to the loads, all along the way from a vertex. */
void draft_add_load(struct draft *draft, uint32_t vertex, uint32_t lid, int64_t routes);

/*
 * Puts the tables and their dependencies back, and returns the changes as goals. Their bytes are
 * handed to `storage`, which frees with g_free(). The goals last as long as the draft.
 */
GArray *draft_take_back(struct draft *draft, GPtrArray *storage);
