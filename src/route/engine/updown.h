/* Up/down routing: safe on one lane on any graph, and the best there is on trees. */
#pragma once

#include "route/engine/sketch.h"

/* Takes over `tier` (see tiers.h). With NULL, all switches count as leaves. */
struct sketch *updown_route(const struct job *job, uint32_t *tier);
