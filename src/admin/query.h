/*
 * The query engine. A record type says how to produce candidate records; the engine compares each
 * with the request, in the components that the mask names, and builds the reply. A type narrows
 * the candidates by an index where it can, and withdraws from the comparison the components that
 * it judges by other rules.
 */
#pragma once

#include "admin/view.h"
#include "mad/port.h"
#include "wire/sa_records.h"

/* Room for the largest record of either dialect, and for a MultiPathRecord full of GIDs. */
enum { QUERY_RECORD_MAX = 520, QUERY_REQUEST_MAX = 8240, QUERY_REPLY_MAX = 128 << 20 };

struct query;

/* Returns an enum sa_status. */
typedef unsigned query_fn(struct query *query);

enum record_flag {
	RECORD_REGISTERED = 1 << 0, /* made from what hosts registered, so only on the loop */
	RECORD_NEEDS_TRUST = 1 << 1,
	RECORD_FOR_ANY_HOST = 1 << 2, /* on Omni-Path, even without the full management key */
	RECORD_NO_TABLE = 1 << 3,
};

struct record_type {
	uint16_t attribute;
	uint8_t flags;	     /* enum record_flag */
	uint8_t only_method; /* that `list` serves, in place of Get and GetTable */
	const struct sa_layout *layout;
	query_fn *list, *set, *delete;
	const struct port_records *ports; /* for port_records_list() */
	const struct record_type *answer; /* if the reply's records are of another type */
	const struct sa_layout *question; /* if the request's record has another layout */
};

/* Each ends with NULL. */
extern const struct record_type *const ib_record_types[],
	*const opa_record_types[], *const opa_ib_format_record_types[];

struct reply {
	uint8_t *data;
	size_t length, room;
};

struct query {
	struct admin *admin; /* NULL off the loop */
	struct view *view;
	const struct record_type *type;
	const struct mad_packet *request;
	enum dialect format;
	unsigned method;
	uint64_t mask, compared; /* the second is what the engine is still to compare */
	port_id requester;
	bool trusted;
	bool sees_keys; /* it knows a key that is not the well-known one */

	size_t budget; /* candidates that may still be tried */
	bool over_budget, done;
	unsigned status;
	size_t count, stride;
	struct reply *reply;
	uint8_t wanted[QUERY_RECORD_MAX]; /* the request's record, padded with zeros */
};

/* Sets up everything but `admin`. False if the request is to be dropped without a reply. */
bool query_begin(struct query *query, struct view *view, const struct mad_packet *request);

/* Builds the reply. False, having changed nothing, if it would take more than `budget`. */
bool query_run(struct query *query, size_t budget, struct reply *reply);

/* Replaces whatever reply has been built. */
void query_refuse(const struct query *query, unsigned status);

/* Zeroed room for the next record. It is kept by one of the two calls after this. */
uint8_t *query_candidate(struct query *query);
void query_offer(struct query *query); /* if it matches */
void query_keep(struct query *query);

/* Charges for work that is about to be done. False if the query is to stop. */
static inline bool query_spend(struct query *query, size_t candidates)
{
	if (candidates > query->budget)
		query->over_budget = query->done = true;
	else
		query->budget -= candidates;
	return !query->done;
}

/* Whether the mask names this field. */
bool query_selects(const struct query *query, wire_field field);

/* The bound whose selector is this component; its value is the next. */
struct bound query_bound(const struct query *query, enum bound_scale scale, uint64_t selector);

/* Whether its code is one that the fabric's dialect has. */
bool query_bound_is_valid(const struct query *query, struct bound bound);

static inline bool query_sees(const struct query *query, port_id end)
{
	return view_sees(query->view, query->requester, end);
}

/* Whether the requester may register something in this end port's name. */
static inline bool query_speaks_for(const struct query *query, port_id end)
{
	return end == query->requester || (query->trusted && query_sees(query, end));
}
