/* Distances between many switches at once. */
#pragma once

#include "route/graph.h"

/* From the nearest marked vertex; 0 where there is none in reach. NULL if none is marked. */
uint32_t *distance_from(const struct graph *graph, const bool *marked);

/* For each vertex, the sum of its distances from the others in its part, each times its weight. */
uint64_t *distance_sums(const struct graph *graph, const uint32_t *weights);

/* The hops of all routes between hosts, if each were as short as it can be. */
uint64_t distance_least_hops(const struct graph *graph);
