/*
 * Of the shortest paths, always the one by the first port. On a mesh or hypercube whose dimensions
 * are cabled in the order of the ports, that is dimension-order routing.
 */
#pragma once

#include "route/engine/sketch.h"

/* `weights` is by channel, or NULL for 1 each. Ports are in the order that the policy gives. */
struct sketch *first_port_route(const struct job *job, const uint8_t *weights);
