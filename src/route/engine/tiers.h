/*
 * Tiers say how a fabric stands: leaves are tier 0, and traffic between hosts should climb and then
 * descend. An order says which turns are allowed: none that goes up after going down, where "up"
 * is towards its front. Any order in which each vertex but a part's first has a neighbour ahead of
 * it joins all pairs and cannot deadlock.
 */
#pragma once

#include "route/engine/job.h"

/* Each returns the tier of every vertex, or NULL if it has nothing to count from. */

/* From the wiring. Hosts on upper tiers and leaves without hosts do not mislead it. */
uint32_t *tiers_detect(const struct job *job);

/* The distance from the switches of these hosts, or with NULL of any host. */
uint32_t *tiers_above_hosts(const struct job *job, const GArray *guids);

/* These switches are on top, and the rest by their distance from them. */
uint32_t *tiers_below_roots(const struct job *job, const GArray *guids);

/*
 * Sets each vertex's `place` in an order that allows the routes that climb the tiers and then
 * descend. Returns its channel to the neighbour that is nearest the front: a spanning tree of each
 * part, whose turns the order allows. With no tiers it is a breadth-first tree.
 */
uint32_t *tiers_spanning_tree(const struct graph *graph, const uint32_t *tier, uint32_t *place);

/* Whether a route within that tree could take one channel and then the other. */
bool tiers_tree_has_turn(const struct graph *graph, const uint32_t *parent, uint32_t in,
			 uint32_t out);
