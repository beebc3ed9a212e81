#include "fabric/tables.h"

struct tables *tables_new(uint32_t switch_count, uint32_t top_lid)
{
	struct tables *tables = g_atomic_rc_box_new0(struct tables);

	tables->switch_count = switch_count;
	tables->top_lid = top_lid;
	tables->stride = (top_lid / LFT_BLOCK_LIDS + 1) * (size_t)LFT_BLOCK_LIDS;
	tables->ports = g_malloc(switch_count * tables->stride + 1);
	memset(tables->ports, LFT_DISCARD, switch_count * tables->stride);
	return tables;
}

struct tables *tables_resized(const struct tables *tables, uint32_t switch_count, uint32_t top_lid)
{
	struct tables *copy = tables_new(switch_count, top_lid);

	for (uint32_t row = 0; row < MIN(switch_count, tables->switch_count); row++)
		memcpy(tables_row(copy, row), tables_row(tables, row),
		       MIN(top_lid, tables->top_lid) + 1);
	if (tables->lanes)
		copy->lanes = g_atomic_rc_box_acquire(tables->lanes);
	if (tables->rootward) {
		tables_add_rootward(copy);
		memcpy(copy->rootward, tables->rootward, MIN(switch_count, tables->switch_count));
	}
	return copy;
}

struct tables *tables_ref(const struct tables *tables)
{
	return g_atomic_rc_box_acquire((struct tables *)tables);
}

static void release_lanes(void *box)
{
	struct lanes *lanes = box;

	g_free(lanes->path_sl);
	g_free(lanes->port_kind);
	g_free(lanes->lid_sls);
	g_free(lanes->map_start);
	g_free(lanes->port_maps);
}

static void release(void *box)
{
	struct tables *tables = box;

	g_free(tables->ports);
	g_free(tables->rootward);
	if (tables->lanes)
		g_atomic_rc_box_release_full(tables->lanes, release_lanes);
}

void tables_unref(const struct tables *tables)
{
	if (tables)
		g_atomic_rc_box_release_full((struct tables *)tables, release);
}

void tables_add_rootward(struct tables *tables)
{
	g_assert(!tables->rootward);
	tables->rootward = g_malloc(tables->switch_count + 1);
	memset(tables->rootward, LFT_DISCARD, tables->switch_count);
}

struct lanes *tables_add_lanes(struct tables *tables, const struct fabric *fabric, unsigned count)
{
	struct lanes *lanes = g_atomic_rc_box_new0(struct lanes);

	g_assert(!tables->lanes && count > 0);
	lanes->count = count;
	lanes->switch_count = fabric->switch_count;
	lanes->port_count = fabric->port_count;
	lanes->path_sl = g_malloc0_n(fabric->switch_count, fabric->switch_count);
	lanes->port_kind = g_malloc0(fabric->port_count);
	for (unsigned in = 0; in < LANE_PORT_KINDS; in++)
		for (unsigned out = 0; out < LANE_PORT_KINDS; out++)
			for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
				lanes->map[in][out][sl] = sl % count;
	tables->lanes = lanes;
	return lanes;
}

unsigned tables_path_sl(const struct tables *tables, const struct fabric *fabric, port_id from,
			port_id to)
{
	port_id first = port_last_hop(fabric, from), last = port_last_hop(fabric, to);

	if (first == NO_PORT || last == NO_PORT)
		return 0;
	return __builtin_ctz(tables_route_sls(tables, port_node(fabric, first)->switch_index,
					      port_node(fabric, last)->switch_index,
					      fabric->ports[to].lid));
}
