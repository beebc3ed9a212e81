#include "fabric/lid_space.h"

#include <glib.h>

enum { LMC_MAX = 7, OPA_UNICAST_LID_MAX = 0xefffff };

struct lid_space {
	uint32_t highest;
	uint32_t searched[LMC_MAX + 1]; /* no run of that size is free up to here */
	uint8_t taken[];
};

uint32_t lid_ceiling(enum dialect dialect)
{
	return dialect == DIALECT_OPA ? OPA_UNICAST_LID_MAX : IB_UNICAST_LID_MAX;
}

struct lid_space *lid_space_new(uint32_t highest)
{
	struct lid_space *space = g_malloc0(sizeof *space + highest + 1);

	space->highest = highest;
	return space;
}

void lid_space_free(struct lid_space *space)
{
	g_free(space);
}

bool lid_space_claim(struct lid_space *space, uint32_t lid, unsigned lmc)
{
	uint32_t count = 1U << lmc;

	if (!lid || lid % count || (uint64_t)lid + count - 1 > space->highest ||
	    memchr(space->taken + lid, 1, count))
		return false;
	memset(space->taken + lid, 1, count);
	return true;
}

uint32_t lid_space_take(struct lid_space *space, unsigned lmc)
{
	g_assert(lmc <= LMC_MAX);
	while (space->searched[lmc] < space->highest) {
		space->searched[lmc] += 1U << lmc;
		if (lid_space_claim(space, space->searched[lmc], lmc))
			return space->searched[lmc];
	}
	return 0;
}
