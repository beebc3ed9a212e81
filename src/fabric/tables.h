/* The unicast forwarding tables of every switch. Read-only once shared. */
#pragma once

#include "fabric/fabric.h"

enum { SERVICE_LEVELS = 16, LANE_PORT_KINDS = 9 };

/*
 * How routes that need several virtual lanes are spread over them. A path's SL depends on the
 * switches at its two ends and is the same both ways, because a connection uses one SL for both.
 * Each switch maps SL to lane by the kinds of the ports in and out.
 */
struct lanes {
	unsigned count;	 /* the maps name lanes 0 to count - 1 */
	uint8_t free_sl; /* bits of the SL that QoS may set as well, without harm */
	uint32_t switch_count, port_count;
	uint8_t *path_sl;   /* [source switch_index * switch_count + destination switch_index] */
	uint8_t *port_kind; /* by port_id; 0 on end ports and the switch ports that face them */
	uint8_t map[LANE_PORT_KINDS][LANE_PORT_KINDS][SERVICE_LEVELS]; /* [in][out][SL] */

	/* Only in tables read from a file, which need follow no such pattern. Either may be NULL.
	 */
	uint32_t lid_count;
	uint16_t *lid_sls; /* for `path_sl`: [source switch_index * lid_count + LID], a bit an SL */
	uint32_t *map_start; /* for `port_kind`: by the port out, modulo 2^32; add the port in */
	uint8_t (*port_maps)[SERVICE_LEVELS];
};

struct tables {
	uint32_t switch_count; /* rows, by switch_index */
	uint32_t top_lid;
	size_t stride;	     /* bytes in a row: whole blocks of 64 LIDs */
	uint8_t *ports;	     /* the port out, or LFT_DISCARD */
	struct lanes *lanes; /* NULL if the routes are safe on one lane, whatever their SL */
	/*
	 * By row, the port towards the root of a spanning tree that the engine left room for, or
	 * LFT_DISCARD at a root. NULL if it left none. After a repair it is only a hint.
	 */
	uint8_t *rootward;
};

/* Every entry starts as LFT_DISCARD. */
struct tables *tables_new(uint32_t switch_count, uint32_t top_lid);

/* A copy that is cut or padded with LFT_DISCARD to a new size. It shares the lanes. */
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

/* Gives the tables a `rootward`, in which every switch is a root. */
void tables_add_rootward(struct tables *tables);

/* Gives the tables lanes to fill in: every SL and kind is 0, and SL n maps to lane n % count. */
struct lanes *tables_add_lanes(struct tables *tables, const struct fabric *fabric, unsigned count);

/* The SL of paths between two switches, or the end ports on them. Safe for any numbers. */
static inline unsigned tables_switch_sl(const struct tables *tables, uint32_t from, uint32_t to)
{
	const struct lanes *lanes = tables->lanes;

	return lanes && from < lanes->switch_count && to < lanes->switch_count
		       ? lanes->path_sl[(size_t)from * lanes->switch_count + to]
		       : 0;
}

/* A bit for each SL on which packets go from a switch to a LID that is at the switch `to`. */
static inline unsigned tables_route_sls(const struct tables *tables, uint32_t from, uint32_t to,
					uint32_t lid)
{
	const struct lanes *lanes = tables->lanes;

	if (lanes && lanes->lid_sls && from < lanes->switch_count && lid < lanes->lid_count)
		return lanes->lid_sls[(size_t)from * lanes->lid_count + lid];
	return 1U << tables_switch_sl(tables, from, to);
}

/* The SL of paths between two end ports. */
unsigned tables_path_sl(const struct tables *tables, const struct fabric *fabric, port_id from,
			port_id to);

/*
 * The lane on which a packet leaves by `out`, having come in by `in` of the same switch. For a
 * packet that starts here, `in` is the end port itself. Safe for any ports.
 */
static inline unsigned tables_lane(const struct tables *tables, port_id in, port_id out,
				   unsigned sl)
{
	const struct lanes *lanes = tables->lanes;

	if (!lanes)
		return 0;
	if (lanes->port_maps && out < lanes->port_count)
		return lanes->port_maps[(uint32_t)(lanes->map_start[out] + in)][sl];
	return lanes->map[in < lanes->port_count ? lanes->port_kind[in] : 0]
			 [out < lanes->port_count ? lanes->port_kind[out] : 0][sl];
}
