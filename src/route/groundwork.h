/*
 * What an update has to know about the tables in force, worked out while the fabric is quiet. With
 * it, a repair reads only the entries that a fault concerns, and comes to the very same result.
 */
#pragma once

#include <stdatomic.h>

#include "fabric/tables.h"

struct dependencies;
struct graph;
struct verify_memo;

struct groundwork {
	const struct fabric *fabric;
	struct graph *graph;
	struct dependencies *dependencies; /* with loads and a spare copy; NULL once inherited */
	struct verify_memo *memo;
};

/*
 * For tables that have passed the verifier on that fabric. Neither may change afterwards. Takes one
 * thread. NULL if the tables have lanes, or if `unwanted`, which may be NULL, is set meanwhile.
 */
struct groundwork *groundwork_new(const struct fabric *fabric, const struct tables *tables,
				  const atomic_bool *unwanted);
void groundwork_free(struct groundwork *groundwork);

/*
 * What dependencies_new() would return, and perhaps with loads. Works once. NULL if these are other
 * tables, or the fabric has gained a cable between switches or very many LIDs have moved.
 */
struct dependencies *groundwork_inherit(struct groundwork *groundwork, const struct graph *graph,
					const struct tables *tables);
