/* What the devices really hold and what was done to them, for tests and reports. */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"
#include "sim/sim.h"

/* A copy of sim_fabric() with its LIDs indexed; nodes with no way to `home` are absent. */
struct fabric *sim_read_fabric(const struct sim *sim);

/* As packets meet them: entries above a switch's LinearFDBTop are LFT_DISCARD. */
struct tables *sim_read_tables(const struct sim *sim);

/* NULL if no switch forwards the group. */
struct multicast_tree *sim_read_tree(const struct sim *sim, uint32_t group);

/* Whether a switch's external port filters by P_Key. sim_pkey_at() reads its table. */
bool sim_port_enforces(const struct sim *sim, port_id port);

struct sim_counts {
	uint64_t packets; /* sent by anyone, responses included */
	uint64_t lost;	  /* to `loss` and sim_mishap() */
	uint64_t overflowed, unroutable;
	uint64_t gets, sets; /* SMPs that a device's agent served */
	uint64_t last_set_time;
	uint64_t state_changes;
	uint64_t traps;
	uint64_t reregistrations;
};

struct sim_counts sim_counts(const struct sim *sim);

/* SMP Sets of one attribute. */
uint64_t sim_set_count(const struct sim *sim, unsigned attribute);
void sim_reset_counts(struct sim *sim);

/* Called after each SMP Set has taken effect. NULL removes it. */
typedef void sim_write_fn(void *context, node_id node, unsigned attribute, uint32_t modifier);
void sim_on_write(struct sim *sim, sim_write_fn *hook, void *context);

struct sim_host_counts {
	uint32_t active;     /* host ports that are Active */
	uint32_t joined;     /* those of them that are in all their groups */
	uint32_t resolved;   /* those that also have the path they asked for */
	uint64_t start_time; /* of the last `ipoib` verb, or 0 */
	uint64_t last_join_time;
	uint64_t requests, timeouts, refusals;
};

struct sim_host_counts sim_host_counts(const struct sim *sim);
