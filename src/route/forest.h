/* The spanning forest that all multicast trees are parts of. Its users have route/multicast.h. */
#pragma once

#include "route/dependencies.h"
#include "route/multicast.h"

struct branch {
	port_id up,
		down; /* the ends of the cable to the parent, here and there; NO_PORT at a root */
	uint32_t parent; /* switch_index */
};

struct forest {
	uint32_t switch_count;
	uint32_t apart;		      /* switches that it fails to join to the rest of their part */
	uint32_t shunned;	      /* cables that it takes for want of others */
	struct multicast_tree *whole; /* both ends of all of its cables */
	struct branch branches[];     /* by switch_index */
};

/*
 * The dependencies must be ranked, with no trees counted, and are left as they were. As much as can
 * be is kept of the trees in force, and then of the previous ports. Either may be NULL.
 */
struct forest *forest_new(struct dependencies *dependencies, const GPtrArray *trees,
			  const struct multicast_tree *previous);

/* What is left of the one that the engine kept room for. Nothing is checked. */
struct forest *forest_new_reserved(const struct dependencies *dependencies);

/* One that has no cables, and so is safe with any tables. */
struct forest *forest_new_bare(const struct graph *graph);

/* The forest as trees for the verifier and the dependencies. */
GPtrArray *forest_as_trees(const struct forest *forest);

/* The ports between switches that the forest lacks. */
struct multicast_tree *forest_other_ports(const struct forest *forest, const struct graph *graph);
