/*
 * A column's home is one path from its switch up to the top tier, which traffic to it should come
 * down. Only one flow at a time runs to a host, so a cable that is home to one host alone never
 * congests. Homes are dealt in rotation, so that neighbouring hosts differ at every tier and shift
 * patterns do not collide on the way up either.
 */
#pragma once

#include "route/engine/job.h"

/* Homes stop at this height. */
enum { HOME_STEPS = 6 };

struct home {
	uint32_t channel[HOME_STEPS]; /* upwards */
	uint32_t length;
	uint32_t turn; /* the column's place in the order of routing */
};

/* Which of several parallel cables a channel is. */
struct strand {
	uint8_t index, count;
};

/* By channel. Both directions of a cable have the same index. */
struct strand *homes_number_strands(const struct graph *graph);

/* By column. */
struct home *homes_deal(const struct job *job, const uint32_t *tier, const struct strand *strands);
