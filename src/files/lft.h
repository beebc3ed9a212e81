/*
 * Unicast forwarding tables in files: the output of ibroute, dump_fts and dump_lfts, OpenSM's
 * opensm-lfts.dump and opensm.fdbs, or a folder of these. Entries that are not there are
 * LFT_DISCARD.
 *
 * Tables that need several lanes have two companions, PATH.psl and PATH.slvl: see files/lanes.h.
 */
#pragma once

#include <stdio.h>

#include "fabric/tables.h"

/* Where the file names a destination's GUID, its entry goes to the LID that port has now. */
struct tables *lft_read(const char *path, const struct fabric *fabric, GError **error);

/*
 * The other way round, to judge the tables as they were: the fabric's ports get the LIDs that the
 * file gives them. `notes` gets a sentence for each way in which the two do not match.
 */
struct tables *lft_read_with_lids(const char *path, struct fabric *fabric, GPtrArray *notes,
				  GError **error);

/* In the form of opensm-lfts.dump, with the companions if it needs them. "-" is standard output. */
bool lft_write(const char *path, const struct fabric *fabric, const struct tables *tables,
	       GError **error);

enum lft_form { LFT_FORM_LFTS, LFT_FORM_FDBS };
void lft_print(const struct fabric *fabric, const struct tables *tables, enum lft_form form,
	       FILE *stream);
