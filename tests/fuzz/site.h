/* All that weftd runs on its loop, on a small simulated fabric. */
#pragma once

#include "counters/pa.h"
#include "unit/manager/rig.h"

#define SITE_SHAPE "ft2 2 2 2"

struct site {
	struct rig *rig;
	struct counters *counters;
	struct pa *pa;
};

/* The manager has not run yet. */
struct site site_new(enum dialect dialect);

/* A manager that has been lied to may break the hardware's rules, so that is no failure here. */
void site_free(struct site *site);

/* Lets virtual time pass. A manager that takes endless steps in it is a failure. */
void site_run(const struct site *site, uint64_t duration);

/* One of a few faults, or for most numbers none. */
void site_disturb(const struct site *site, unsigned number);
