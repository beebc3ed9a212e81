/*
 * The verifier: are all pairs reachable, and can the fabric deadlock? It gates every install, so it
 * shares no logic with anything that makes routes. It takes anyone's tables, of any size and
 * however broken, and touches nothing shared, so it may run on any thread.
 */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"

struct port_groups;
struct verify_memo;

struct verify_options {
	const GPtrArray *trees; /* struct multicast_tree, or NULL in it; they travel with SL 0 */
	const struct port_groups *groups; /* any member may be taken in place of the table's port */
	const struct tables *mixed_with;  /* for loops: any entry may come from these instead */
	bool ignore_dead_ends;		  /* count nothing dead, as while tables are written */
	unsigned threads;		  /* 0 for one a processor */
	struct verify_memo *memo; /* saves time, once, and changes no verdict; may be NULL */
};

enum dead_reason {
	DEAD_NO_LID,	   /* the destination has none */
	DEAD_DISCARDED,	   /* the entry says so, or lies beyond the table */
	DEAD_NO_CABLE,	   /* the entry names a port that is down, or that the switch lacks */
	DEAD_MISDELIVERED, /* the entry leads to another end port */
	DEAD_CIRCLES,	   /* a forwarding loop */
};

struct dead_pair {
	port_id from, to; /* end ports */
	uint32_t lid;	  /* of `to` */
	node_id at;	  /* the switch where the route fails */
	uint8_t port;	  /* its entry */
	enum dead_reason reason;
};

struct loop_step {
	port_id port; /* out of a switch, toward the switch of the next step */
	uint8_t lane;
};

enum { VERDICT_EXAMPLES = 16 };

/*
 * Pairs are ordered, and count as dead if any LID of the destination is. Adapters that are not
 * cabled to a switch are left out.
 */
struct verdict {
	bool safe; /* not `cyclic`, no `dead_members`, and every dead pair is `severed` */

	uint64_t dead;	       /* pairs of adapters with no working route */
	uint64_t dead_sw;      /* the same with a switch at either end */
	uint64_t severed;      /* those of both that no tables could serve: no cabling, or no LID */
	uint64_t dead_members; /* of port groups, that lead to no switch */

	bool loop;	      /* the working routes between adapters can deadlock */
	bool loop_sw;	      /* the same with the working routes to and from switches */
	bool forwarding_loop; /* a packet for some LID, in use or not, goes round for ever */
	bool cyclic; /* any of the three, or a deadlock that needs routes which end nowhere, LIDs
			that nobody has, or what the options add */

	bool recalled; /* the memo was of use */

	/* If cyclic: a short loop, of the first of those kinds that there is. */
	struct loop_step *steps;
	uint32_t step_count;

	/* Of different destinations, pairs of adapters first. */
	struct dead_pair examples[VERDICT_EXAMPLES];
	uint32_t example_count;
};

/* The fabric's LIDs need not be indexed. `options` may be NULL. Never returns NULL. */
struct verdict *verify_tables(const struct fabric *fabric, const struct tables *tables,
			      const struct verify_options *options);
void verdict_free(struct verdict *verdict);

/*
 * What the verifier needs to judge tables like these, on this fabric or what is left of it, without
 * following every entry. It holds on to both, and neither may change. NULL if it would be no help.
 */
struct verify_memo *verify_memo_new(const struct fabric *fabric, const struct tables *tables);
void verify_memo_free(struct verify_memo *memo);

/* A few words for the log, such as "12 pairs have no route". Free them with g_free(). */
char *verdict_summary(const struct verdict *verdict);

/* Completes "the switch ...". */
const char *dead_reason_text(enum dead_reason reason);
