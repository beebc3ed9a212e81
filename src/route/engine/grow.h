/*
 * Routes for any graph, one tree at a time, where a channel costs more for the load that the other
 * columns have put on it.
 */
#pragma once

#include "route/engine/sketch.h"

/* Shortest paths, which may deadlock, with one tree a switch. `weights` is by channel, or NULL. */
struct sketch *grow_shortest(const struct job *job, const uint8_t *weights);

/* Gives each column of such a sketch a tree of its own, just as short. */
void grow_apart(struct sketch *sketch, const uint8_t *weights);

/* Straightens the routes between hosts that are longer than need be, and leaves all else alone. */
void grow_straight(struct sketch *sketch);

/* Paths that are safe on one lane, under a ranking of the channels that is made to suit them. */
struct sketch *grow_safely(const struct job *job);
