/* Whether tables that have been mended are worth changing for the sake of bandwidth, and how. */
#pragma once

#include "route/repair.h"

/* A cable that no entry names in some direction, as after it has come back. */
bool balance_has_unnamed_cable(const struct dependencies *dependencies);

/* Whether `after` has more bandwidth than `before`, by a margin that is worth the writes. */
bool balance_improves(const struct graph *graph, const struct tables *before,
		      const struct tables *after, unsigned threads);

/* Whether every cable carries as much traffic between hosts under both. */
bool balance_is_same(const struct graph *graph, const struct tables *a, const struct tables *b,
		     unsigned threads);

/* Whether routes cross shunned cables more often than they did before. */
bool balance_undoes_drain(const struct dependencies *after, const struct tables *before);

/* Whether a fresh routing is clearly better, or is near and uses a cable that no host does now. */
bool balance_calls_for(const struct dependencies *dependencies, const struct tables *fresh,
		       unsigned threads);

/* Moves routes onto idle cables, one by one, for as long as that evens out the load. */
struct repair_result balance_spread(struct draft *draft);
