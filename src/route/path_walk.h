/* The installed tables, arranged for following many packets quickly. path.c is its one user. */
#pragma once

#include "fabric/snapshot.h"

enum { WALK_NO_LIMIT = UINT8_MAX, WALK_MAX_SWITCHES = 64 };

struct walker;

/* Borrows the snapshot. Any number of threads may walk at once. */
struct walker *walker_new(const struct snapshot *snapshot);
void walker_free(struct walker *walker);

struct walk {
	port_id from, to; /* end ports */
	uint32_t lid;	  /* one of the second's */
	/* What the walk finds. */
	bool arrived;
	uint8_t mtu, rate; /* codes: the least on the way */
	uint8_t switches;  /* only if they are to be counted */
};

/* The second is the way back of the first. */
void walker_walk(const struct walker *walker, struct walk walks[2], bool count_switches);

/* Starts loading what a walk from or to this port will need. */
void walker_expect(const struct walker *walker, port_id end);
