/* Routes one LID anew from some switches, by turns that the dependencies admit. */
#pragma once

#include "route/draft.h"

struct rerouter;

struct rerouter *rerouter_new(struct draft *draft);
void rerouter_free(struct rerouter *rerouter);

/*
 * `seeds` are vertices (uint32_t). They and all that send the LID through them are rerouted, and
 * added to the array. The LID's own switch must deliver it. Returns how many are left discarding.
 */
uint32_t reroute_broken(struct rerouter *rerouter, uint32_t lid, GArray *seeds);

/*
 * For a LID that is no host's: mends what it can at the seeds and next to them, with no search and
 * no look at the switches further back, which in a fat tree may be nearly all.
 */
void reroute_patch(struct rerouter *rerouter, uint32_t lid, const GArray *seeds);

/* As reroute_broken(), for routes that work. False, with nothing changed, unless shunned cables get
 * less.
 */
bool reroute_shunned(struct rerouter *rerouter, uint32_t lid, GArray *seeds);

/* Finds a way for a vertex that has none or a shunned one, by changing a neighbour's entry too. */
bool reroute_make_way(struct rerouter *rerouter, uint32_t lid, uint32_t vertex);
