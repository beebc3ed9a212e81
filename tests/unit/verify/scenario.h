/* A fabric that is kept up to date as a manager would, with every single write checked. */
#pragma once

#include "naive.h"
#include "route/multicast.h"
#include "route/update.h"

enum { SCENARIO_GROUPS = 3 };

struct scenario {
	struct fabric *fabric;
	struct route_policy policy;
	GRand *random;
	struct tables *tables; /* as the switches hold them; NULL at first */
	struct forest *forest;
	GPtrArray *trees;
	GArray *members[SCENARIO_GROUPS]; /* struct multicast_member */
	struct fabric *then;		  /* as it was at the last update */
	struct update *update;		  /* the last one */
};

struct scenario *scenario_new(const char *shape, const struct shape_options *options, unsigned lmc,
			      uint32_t seed);
void scenario_free(struct scenario *scenario);

/*
 * Asks for an update and carries it out, in a random order within each wave. Asserts that no loop
 * ever forms, that no working route breaks unless the update said so, and that all ends well.
 */
const struct update *scenario_update(struct scenario *scenario, enum update_goal goal);

/* A random port that leads from one switch to another. */
port_id scenario_cable(struct scenario *scenario);
port_id scenario_host(struct scenario *scenario);

void scenario_shun(struct scenario *scenario, port_id port, bool shunned);

/* Entries that differ, of the switches that are present. */
unsigned count_changes(const struct fabric *fabric, const struct tables *a, const struct tables *b,
		       uint32_t except_lid);
