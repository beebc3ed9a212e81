/* The one pass over all entries that new dependencies start from. */
#pragma once

#include "route/dependencies.h"

/* Fills in the uses of every turn, and what is doubted. */
void census_take(struct dependencies *dependencies, unsigned threads);
