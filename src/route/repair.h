/* Finds new ways for the routes that are broken or on shunned cables, and leaves the rest alone. */
#pragma once

#include "route/draft.h"

struct repair_result {
	bool whole;		/* every pair that cables join has a route */
	uint32_t rerouted_lids; /* that lost a cable or a switch on their way, or left a shunned one
				 */
	uint32_t new_hosts;	/* LIDs of hosts that had to be routed from nothing */
};

/* Routes round what is gone, and to what is new. */
struct repair_result repair_broken(struct draft *draft);

/* Takes routes off shunned cables, where they have another way. The tables must be whole. */
struct repair_result repair_shunned(struct draft *draft);

/*
 * Adds no turn, and so suits any engine and any lanes: a new LID goes the way of another on its
 * switch. Not `whole` if anything else is wrong.
 */
struct repair_result repair_by_example(struct draft *draft);

bool repair_has_shunned(const struct graph *graph);

/*
 * Entries that name a shunned cable, though other cables join their switch to the LID. Sets
 * `for_hosts`, unless it is NULL, if traffic between hosts takes any of them.
 */
uint64_t repair_count_stranded(const struct dependencies *dependencies, bool *for_hosts);

/*
 * Replaces the entries that are missing or dead, in place, with no credit loop on one lane. False
 * if it cannot: some may then have changed. The tables must cover the fabric's switches and LIDs.
 */
bool repair_fill(const struct graph *graph, struct tables *tables, unsigned threads,
		 uint64_t *filled);
