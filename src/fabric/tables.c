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
	return copy;
}

struct tables *tables_ref(const struct tables *tables)
{
	return g_atomic_rc_box_acquire((struct tables *)tables);
}

static void release(void *tables)
{
	g_free(((struct tables *)tables)->ports);
}

void tables_unref(const struct tables *tables)
{
	if (tables)
		g_atomic_rc_box_release_full((struct tables *)tables, release);
}
