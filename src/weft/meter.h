/* Shows long work on one line of standard error, if that is a terminal. */
#pragma once

#include "route/route.h"

/* For route_fabric(). Work that is over in a moment shows nothing. */
extern const struct route_progress meter_routing;

void meter_show(const char *stage, uint32_t done, uint32_t total);

/* Call it before printing anything else. */
void meter_clear(void);
