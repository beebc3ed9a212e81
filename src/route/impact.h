/* What a change would do, found by making it on a copy and asking for the manager's own repair. */
#pragma once

#include "fabric/snapshot.h"
#include "route/quality.h"
#include "route/update.h"

/* Any member may be NULL. */
struct change {
	GArray *pulled;		     /* port_id: an end of each cable */
	GArray *lost;		     /* node_id */
	const struct policy *policy; /* in place of the snapshot's */
};

/* A P_Key, with its membership bit, that an end port gains or loses. */
struct key_change {
	port_id port;
	uint16_t pkey;
	bool gained;
};

/* Pairs are ordered pairs of host ports. */
struct impact {
	GArray *cut_off;	    /* port_id: hosts that leave the largest part of the fabric */
	uint64_t pairs;		    /* that cables join now */
	uint64_t pairs_lost;	    /* for good */
	uint64_t pairs_interrupted; /* of adapters, until the repair is written */

	struct update *update;
	uint64_t entries_changed;
	uint32_t blocks_changed, switches_changed;
	struct quality before, after; /* as quality_bandwidth() gives */

	GArray *keys; /* struct key_change, in the order of the ports */
	uint32_t ports_rekeyed, ports_renumbered;
	uint64_t pairs_denied, pairs_admitted; /* that stop or start sharing a partition */
};

/* The snapshot must have tables. NULL if a new LMC needs more LIDs than there are. */
struct impact *impact_of(const struct snapshot *now, const struct change *change, GError **error);
void impact_free(struct impact *impact);
