/* Which unicast LIDs are taken. A port needs an aligned run of 1 << lmc. */
#pragma once

#include "wire/mad.h"

struct lid_space;

/* The highest unicast LID that a dialect can address. */
uint32_t lid_ceiling(enum dialect dialect);

struct lid_space *lid_space_new(uint32_t highest);
void lid_space_free(struct lid_space *space);

/* Takes this run; false if it is misaligned, out of range or not wholly free. */
bool lid_space_claim(struct lid_space *space, uint32_t lid, unsigned lmc);

/* Takes the lowest free run and returns its first LID, or 0 if there is none. */
uint32_t lid_space_take(struct lid_space *space, unsigned lmc);
