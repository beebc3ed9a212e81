/* The record types that have a file of their own, or that both dialects serve. */
#pragma once

#include "admin/query.h"

extern const struct record_type path_record, multipath_record, member_record, service_record,
	guid_record, ib_node_record, ib_inform, ib_inform_record, opa_inform, opa_inform_record;

/* Gives `emit` the paths that the request's PathRecord asks for, until the query is done. */
typedef void path_emit_fn(struct query *query, const struct path_question *question,
			  const struct path *path);

unsigned paths_search(struct query *query, path_emit_fn *emit);
