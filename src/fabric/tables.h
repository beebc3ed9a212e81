/* The unicast forwarding tables of every switch. Read-only once shared. */
#pragma once

#include "fabric/fabric.h"

struct tables {
	uint32_t switch_count; /* rows, by switch_index */
	uint32_t top_lid;
	size_t stride;	/* bytes in a row: whole blocks of 64 LIDs */
	uint8_t *ports; /* the port out, or LFT_DISCARD */
};

/* Every entry starts as LFT_DISCARD. */
struct tables *tables_new(uint32_t switch_count, uint32_t top_lid);

/* A copy that is cut or padded with LFT_DISCARD to a new size. */
struct tables *tables_resized(const struct tables *tables, uint32_t switch_count, uint32_t top_lid);

struct tables *tables_ref(const struct tables *tables);
void tables_unref(const struct tables *tables);

static inline uint8_t *tables_row(const struct tables *tables, uint32_t switch_index)
{
	return tables->ports + switch_index * tables->stride;
}

/* Safe for any switch and LID. */
static inline unsigned tables_port(const struct tables *tables, uint32_t switch_index, uint32_t lid)
{
	return switch_index < tables->switch_count && lid <= tables->top_lid
		       ? tables_row(tables, switch_index)[lid]
		       : LFT_DISCARD;
}
