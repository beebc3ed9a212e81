/* The fabric at one moment, with what is installed in it. Immutable, so any thread may read it. */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"

struct policy;

/* A subnet manager on the fabric, this one included. */
struct known_manager {
	uint64_t guid;
	uint32_t activity;
	uint8_t priority;
	uint8_t state; /* enum sm_state */
};

/* A node that was found and kept out of the subnet. */
struct quarantined {
	port_id beyond; /* the port of the subnet that it is cabled to */
	uint64_t guid;
	uint32_t reasons;      /* the dialect's code, where it has one */
	uint8_t node_info[64]; /* as the node gave it */
	char description[NODE_DESCRIPTION_SIZE + 1];
	char why[256];
};

/* Parts that have not changed are shared with the previous snapshot: compare the pointers. */
struct snapshot {
	uint64_t serial;
	const struct fabric *fabric; /* with its LIDs indexed */
	const struct tables *tables; /* NULL until there are routes */
	const struct policy *policy;
	GPtrArray *trees;	  /* struct multicast_tree by group; NULL where there is none */
	GArray *managers;	  /* struct known_manager */
	GArray *quarantined;	  /* struct quarantined */
	struct policy_view *view; /* made by the first snapshot_view() */
};

/* Takes references to its arguments. The three arrays start empty. */
struct snapshot *snapshot_new(const struct fabric *fabric, const struct tables *tables,
			      const struct policy *policy);
struct snapshot *snapshot_ref(const struct snapshot *snapshot);
void snapshot_unref(const struct snapshot *snapshot);

/* The policy laid over the fabric: see fabric/policy_view.h. */
const struct policy_view *snapshot_view(const struct snapshot *snapshot);

/* Before `snapshot` is shared: takes over the view of an earlier one (or NULL), if it still fits.
 */
void snapshot_inherit_view(struct snapshot *snapshot, const struct snapshot *earlier);
