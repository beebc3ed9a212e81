/* A set of 64-bit numbers, as a GArray of struct range. NULL is the empty set. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t first, last;
};

/* Makes the array if need be. Call ranges_seal() after the last addition. */
void ranges_add(GArray **ranges, uint64_t first, uint64_t last);
void ranges_add_all(GArray **ranges, const GArray *more);

/* Sorts and merges. */
void ranges_seal(GArray *ranges);

bool ranges_contain(const GArray *ranges, uint64_t value);
void ranges_free(GArray *ranges);
