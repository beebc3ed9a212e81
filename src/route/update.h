/*
 * From the tables that the switches hold to the tables that they should hold, and a safe order in
 * which to write the difference. A pure function, like routing itself. See docs/repair.md.
 *
 * The caller carries an update out in this order, with a barrier after each step:
 *   1. if `clear_trees_first`, empty every multicast tree, or else take `prune_first` out of each;
 *      and if there are writes, stop using port groups;
 *   2. each wave in turn;
 *   3. prune, then graft, each multicast tree to what `forest` gives (route/multicast.h).
 * It may stop anywhere and ask for a new update, given what the switches then hold.
 */
#pragma once

#include "route/route.h"

struct forest;
struct groundwork;
struct multicast_tree;

enum update_goal {
	UPDATE_REPAIR, /* change only what is broken, missing or on a shunned cable */
	UPDATE_ADOPT,  /* the same, for tables that were read from the fabric and not made here */
	UPDATE_REBALANCE, /* repair, then move to a fresh routing if that is worth its writes */
	UPDATE_REROUTE,	  /* the policy has changed: move to a fresh routing */
};

struct update_request {
	const struct fabric *fabric;	   /* with its LIDs indexed */
	const struct route_policy *policy; /* may be NULL */
	/*
	 * NULL on a cold fabric. Of any size: what lies beyond it counts as LFT_DISCARD, and so the
	 * caller must see to it that blocks which a higher top uncovers hold nothing else.
	 */
	const struct tables *in_force;
	const GPtrArray *trees; /* struct multicast_tree in force, or NULL in it; may be NULL */
	const struct forest *forest; /* of the last update, to be kept if it can be; may be NULL */
	enum update_goal goal;
	const struct route_progress *progress; /* may be NULL */
	/* Without a `forest`: ports of another manager's trees, to be kept if they can be; or NULL.
	 */
	const struct multicast_tree *found;
	const struct multicast_tree *blind; /* ports that may lead to a mute switch; or NULL */
	/* Saves time and changes nothing (route/groundwork.h); may be NULL. The update frees it. */
	struct groundwork *groundwork;
};

struct table_write {
	uint32_t switch_index, block;
	const uint8_t *ports; /* LFT_BLOCK_LIDS of them, which last as long as the update */
};

/* Its writes may go in any order, and name no block twice. Those that matter most come first. */
struct wave {
	struct table_write *writes;
	uint32_t count;
};

enum update_method { UPDATE_KEPT, UPDATE_REPAIRED, UPDATE_ROUTED };

struct update {
	/*
	 * Verified. NULL if no_fallback left nothing to install: there are then no waves and no
	 * forest. If nothing changes it is `in_force` itself. Its top does not fall when LIDs
	 * leave.
	 */
	struct tables *tables;
	struct verdict *verdict; /* on those tables; else on the engine's that failed, or NULL */
	struct forest *forest;	 /* for the multicast trees that go with them */
	GPtrArray *notes;	 /* sentences for the log */

	bool cold;	    /* there are no waves: write every block, in any order */
	struct wave *waves; /* none of them empty */
	uint32_t wave_count;
	uint32_t write_count; /* in all waves */
	bool clear_trees_first;
	struct multicast_tree *prune_first; /* ports, of which a tree may have any; mostly NULL */
	bool disruptive; /* some pair that works now goes without a route along the way */

	enum update_method method;
	enum engine engine;  /* if routed afresh */
	bool fell_back;	     /* as in struct routing */
	bool balance_owed;   /* ask for UPDATE_REBALANCE, once, when the fabric is quiet */
	uint64_t stranded;   /* entries for which repair found no way off a shunned cable */
	bool stranded_hosts; /* traffic between hosts takes some of those; or else only management
			      */
	double route_s, plan_s, verify_s;

	/* What the writes point into. */
	GPtrArray *storage;
	struct tables *goal_tables;
};

/* Never returns NULL. */
struct update *update_routes(const struct update_request *request);

/* To keep the tables or the forest, take a reference first. */
void update_free(struct update *update);
