/*
 * Dimension-order routing on a mesh or torus, with a dateline on each ring.
 *
 * A path's SL says which datelines it would cross if nothing were broken, so faults do not change
 * it. In each dimension that bit of the SL picks one of two lanes. A broken ring is taken the long
 * way round, and can no longer close a cycle. A missing switch is passed by turning early into a
 * later dimension; the hop after turning back takes another pair of lanes.
 */
#pragma once

#include "route/engine/grid.h"

/* With a single lane, routes keep off the datelines. Frees the grid. */
struct tables *torus_route(const struct job *job, struct grid *grid, unsigned lanes);
