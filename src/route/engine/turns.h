/*
 * The turns that routes may take on one lane: dependencies between channels, kept free of cycles as
 * they are admitted one by one. Each channel has a bit for every channel that it depends on, by any
 * number of turns, so asking costs one look-up. That takes 50 MB at the limit.
 */
#pragma once

#include "route/graph.h"

enum { TURNS_MOST_CHANNELS = 20480 };

/* `out` leaves the vertex that `in` enters. */
struct turn {
	uint32_t in, out;
};

struct turns {
	const struct graph *graph; /* borrowed */
	size_t words;		   /* in a row */
	uint64_t *rows;		   /* by channel: itself and all that it leads to */
	uint32_t *stack;
};

struct turns *turns_new(const struct graph *graph);
void turns_free(struct turns *turns);

static inline bool turns_lead(const struct turns *turns, uint32_t from, uint32_t to)
{
	return turns->rows[from * turns->words + to / 64] >> to % 64 & 1;
}

static inline bool turns_allow(const struct turns *turns, uint32_t in, uint32_t out)
{
	return !turns_lead(turns, out, in);
}

/* False if the turn would close a cycle. */
bool turns_admit(struct turns *turns, uint32_t in, uint32_t out);

/* Admits all of the turns or none. It reorders the list. */
bool turns_admit_all(struct turns *turns, struct turn *list, size_t count);
