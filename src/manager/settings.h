/* Makes a port hold a table, reading and writing only the blocks that it must. */
#pragma once

#include "fabric/held.h"
#include "manager/ask.h"

enum { SETTING_MAX_SIZE = 16384 };

struct setting {
	const char *name; /* for the log: "P_Key table" */
	enum held_kind kind;
	unsigned attribute;
	size_t block_size; /* what one packet carries; the last may be shorter */
	uint32_t (*modifier)(const struct manager *manager, port_id port, unsigned block);
	/*
	 * How much to read first if the table is unknown; 0, or NULL here, to write it unread. That
	 * suits a port that is not Active, unless what it holds matters to what is wanted.
	 */
	size_t (*read_size)(const struct manager *manager, port_id port);
	/*
	 * Fills in `wanted`, which is zeroed, and returns its size; 0 leaves the port alone. `held`
	 * is NULL if unknown. Blocks past the end of either are left as they are.
	 */
	size_t (*want)(struct manager *manager, port_id port, const uint8_t *held, size_t held_size,
		       uint8_t *wanted);
	/* A device may lack it: a refusal is logged once and fails nothing. */
	bool optional;
	/* For a table with gaps, which are neither read nor written; NULL if it has none. */
	bool (*has_block)(const struct manager *manager, port_id port, unsigned block);
	/* If not NULL, it logs a refusal and decides what follows, in place of `optional`. */
	bool (*survives_refusal)(struct manager *manager, const struct answer *answer);
};

/* Call it from a plan_fn. The setting must be static. */
void setting_apply(struct manager *manager, port_id port, const struct setting *setting);
