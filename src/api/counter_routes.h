/* Counters and findings, as routes and as metrics. */
#pragma once

#include "api/route.h"

extern const struct api_route counter_routes[];

/* Appends nothing before the first sweep, or if `counters` is NULL. */
void counter_metrics(void *counters, const struct snapshot *snapshot, GString *out);
