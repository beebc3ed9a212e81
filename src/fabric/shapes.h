/* Fabrics of well-known shapes, whole or damaged, for tests and for `weft gen`. */
#pragma once

#include "fabric/fabric.h"

struct shape_options {
	double cut;    /* the share of cables between switches that is left out */
	double absent; /* the share of hosts that is left out */
	bool shuffle;  /* permute GUIDs and port numbers, as careless cabling does */
	uint32_t seed;
	struct link_mode link; /* 4x EDR if zero */
	enum dialect dialect;
	double slow;	      /* the share of cables between switches that runs at half width */
	unsigned upper_hosts; /* hosts on each switch that would have none */
	bool aggregation;     /* an Aggregation Node on every switch */
};

/*
 * `shape` is a name and its sizes, as in "ft2 36 18 18"; `options` may be NULL. The first node is a
 * host and is `home`. Cabled ports are Active and have no LIDs: see fabric_fill_lids().
 */
struct fabric *shape_build(const char *shape, const struct shape_options *options, GError **error);

/* One line for each shape, with its sizes. */
char *shape_list(void);
