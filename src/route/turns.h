/*
 * The turns that routes may take on one lane: dependencies between channels, kept free of cycles as
 * they are admitted one by one. The channels are held in a topological order, which is mended only
 * between the two ends of a turn that contradicts it (Pearce and Kelly's method).
 */
#pragma once

#include "route/graph.h"

struct turns;

/* No turn is admitted yet. The graph is borrowed. */
struct turns *turns_new(const struct graph *graph);
void turns_free(struct turns *turns);

/* In all of these, `out` leaves the vertex that `in` enters. */

/* Numbers the turns, from 0 to turns_count() - 1. */
size_t turns_index(const struct turns *turns, uint32_t in, uint32_t out);
size_t turns_count(const struct turns *turns);

bool turns_has(const struct turns *turns, uint32_t in, uint32_t out);

/* Whether it has been refused already. */
bool turns_refuses(const struct turns *turns, uint32_t in, uint32_t out);

/* False if the turn would close a cycle. Asking again is cheap: a refusal stands for good. */
bool turns_admit(struct turns *turns, uint32_t in, uint32_t out);

/* Admits all of the turns, given as pairs of channels, or else none. */
bool turns_admit_all(struct turns *turns, const uint32_t (*pairs)[2], size_t count);
