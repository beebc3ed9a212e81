/*
 * The lanes of routes that need several, in the two files that ibdiagnet writes and ibdmchk reads:
 *
 *	path SLs (.psl)		SOURCE_NODE_GUID DLID SL
 *	SL to VL (.slvl)	SWITCH_GUID IN OUT 0x01 0x23 ... (two SLs to a byte)
 */
#pragma once

#include "fabric/tables.h"

/* Writes BASE.psl and BASE.slvl, or removes them if the tables need one lane only. */
bool lanes_write(const char *base, const struct fabric *fabric, const struct tables *tables,
		 GError **error);

/*
 * Gives the tables their lanes. Either path may be NULL: then every path has SL 0, or SL n is lane
 * n. `maps_path` may also be OpenSM's opensm-sl2vl.dump.
 */
bool lanes_read(const char *sls_path, const char *maps_path, const struct fabric *fabric,
		struct tables *tables, GError **error);
