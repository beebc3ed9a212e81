/* Whether tables that have been mended are worth changing for the sake of bandwidth. */
#pragma once

#include "route/repair.h"

/* A cable that no entry names in some direction, as after it has come back. */
bool balance_has_idle_cable(const struct dependencies *dependencies);

/* By what share the effective bisection bandwidth of `after` exceeds that of `before`. */
double balance_gain(const struct fabric *fabric, const struct tables *before,
		    const struct tables *after, unsigned threads);

/* Whether a fresh routing is clearly better than the tables, or uses a cable that they do not. */
bool balance_calls_for(const struct dependencies *dependencies, const struct tables *fresh,
		       unsigned threads);
