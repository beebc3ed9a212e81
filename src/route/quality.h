/* How well tables carry traffic between hosts. Aggregation Nodes and switches send none. */
#pragma once

#include "fabric/tables.h"

struct quality {
	uint32_t switches, hosts; /* with fewer than two hosts the rest is 0 */
	double hops;		  /* mean hops from switch to switch on a route */
	uint64_t max_load;	  /* most routes on one direction of a cable between switches */
	double ebb;   /* mean share of line rate that a flow gets in random permutations */
	double shift; /* the same in cyclic shifts of the hosts, sorted by description */
};

/* A route of this many hops from switch to switch counts as dead. */
enum { QUALITY_MOST_HOPS = 64 };

/* The published figures are means over this many patterns. */
enum { QUALITY_PATTERNS = 200 };

/* How many patterns make about so many flows in all. The more hosts, the less they differ. */
static inline unsigned quality_patterns(uint32_t flows, uint32_t hosts)
{
	return CLAMP(flows / (hosts + 1), 8, QUALITY_PATTERNS);
}

/*
 * Takes any tables; a dead route gets no bandwidth. The patterns are always the same ones.
 * `threads` may be 0, for one a processor.
 */
struct quality quality_measure(const struct fabric *fabric, const struct tables *tables,
			       unsigned patterns, unsigned threads);

/* The same without `hops` and `max_load`, which take a walk along every route. */
struct quality quality_bandwidth(const struct fabric *fabric, const struct tables *tables,
				 unsigned patterns, unsigned threads);

/* How many working routes between hosts leave by each port_id for another switch. Use g_free(). */
uint64_t *quality_loads(const struct fabric *fabric, const struct tables *tables, unsigned threads);
