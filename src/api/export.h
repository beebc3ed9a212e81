/* The fabric in other programs' formats, and how it differs from a saved one. */
#pragma once

#include "api/table.h"
#include "fabric/snapshot.h"

#define EXPORT_FORMATS "slurm, ibnetdiscover, graphviz, csv and csv-nodes"

/* `adapter` is for slurm: a pattern for what follows the host's name, or NULL for any. */
bool export_fabric(const struct snapshot *snapshot, const char *format, const char *adapter,
		   GString *out, GError **error);

bool export_slurm(const struct snapshot *snapshot, const char *adapter, GString *out,
		  GError **error);

extern const struct table_shape difference_list;

/* Returns how many are losses: all but what is new or faster. `policy` may be NULL. */
unsigned list_differences(const struct policy *policy, const struct fabric *saved,
			  const struct fabric *now, struct table *table);
