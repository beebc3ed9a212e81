/* The record types that have a file of their own, or that both dialects serve. */
#pragma once

#include "admin/query.h"

extern const struct record_type path_record, multipath_record, member_record, service_record,
	guid_record, ib_node_record, ib_inform, ib_inform_record, opa_inform, opa_inform_record;

/* A PortInfoRecord in InfiniBand's format: the list, and the last step of filling one in. */
unsigned ib_port_records_list(struct query *query);
bool ib_port_record_finish(const struct query *query, uint8_t *record);

/* As a power of two, in units of 4.096 microseconds. */
unsigned class_info_response_time(const struct options *options);

/* Gives `emit` the paths that the request's PathRecord asks for, until the query is done. */
typedef void path_emit_fn(struct query *query, const struct path_question *question,
			  const struct path *path);

unsigned paths_search(struct query *query, path_emit_fn *emit);
