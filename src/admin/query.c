#include "admin/query.h"

static const struct record_type *type_of(const struct query *query, unsigned attribute)
{
	const struct record_type *const *type =
		query->view->fabric->dialect == DIALECT_IB ? ib_record_types
		: query->format == DIALECT_OPA		   ? opa_record_types
							   : opa_ib_format_record_types;

	while (*type && (*type)->attribute != attribute)
		type++;
	return *type;
}

static const struct sa_layout *question_layout(const struct record_type *type)
{
	return type->question ?: type->layout;
}

static bool is_well_known(uint64_t key)
{
	return !key || key == default_options.sa_key ||
	       key == GUINT64_SWAP_LE_BE(default_options.sa_key);
}

/* False if the request is to be dropped. On Omni-Path the management P_Key stands for trust. */
static bool judge_key(struct query *query, uint64_t key)
{
	const struct view *view = query->view;

	if (view->fabric->dialect == DIALECT_OPA) {
		query->trusted =
			policy_view_membership(view_policy(view), query->requester, PKEY_DEFAULT) &
			PARTITION_FULL;
		query->sees_keys = key == view->options->sm_key && !is_well_known(key);
		return true;
	}
	query->trusted = key;
	query->sees_keys = !is_well_known(key);
	return !key || key == view->options->sa_key;
}

bool query_begin(struct query *query, struct view *view, const struct mad_packet *request)
{
	const uint8_t *mad = request->data;

	if (!view->snapshot || request->length < SA_HEADER_SIZE || mad_is_response(mad))
		return false;

	query->view = view;
	query->request = request;
	query->format = mad_dialect(mad);
	query->method = wire_get(mad, MAD_METHOD);
	query->mask = wire_get(mad, SA_COMPONENT_MASK);
	query->requester = request->address.lid ? fabric_port_at(view->fabric, request->address.lid)
						: view->fabric->home;
	if (query->requester == NO_PORT || !judge_key(query, wire_get(mad, SA_KEY)))
		return false;
	query->type = type_of(query, wire_get(mad, MAD_ATTRIBUTE));
	return true;
}

static void reserve(struct reply *reply, size_t more)
{
	if (reply->length + more <= reply->room)
		return;
	reply->room = MAX(2 * reply->room, reply->length + more);
	reply->data = g_realloc(reply->data, reply->room);
}

uint8_t *query_candidate(struct query *query)
{
	struct reply *reply = query->reply;

	reserve(reply, query->stride);
	return memset(reply->data + reply->length, 0, query->stride);
}

static bool is_table(const struct query *query)
{
	return query->method >= METHOD_GET_TABLE && query->method <= METHOD_GET_MULTI;
}

void query_keep(struct query *query)
{
	if (query->done)
		return;
	if (query->count && !is_table(query))
		query->status = SA_TOO_MANY_RECORDS;
	else if (query->reply->length + query->stride > QUERY_REPLY_MAX)
		query->status = SA_NO_RESOURCES;
	query->done = query->status;
	query->count++;
	query->reply->length += query->stride;
}

static bool same_field(const uint8_t *a, const uint8_t *b, wire_field field)
{
	if (wire_bit_count(field) <= 64)
		return wire_get(a, field) == wire_get(b, field);
	return memcmp(a + wire_offset(field), b + wire_offset(field), wire_size(field)) == 0;
}

void query_offer(struct query *query)
{
	const wire_field *fields = query->type->layout->components;
	const uint8_t *record = query->reply->data + query->reply->length;

	if (!query_spend(query, 1))
		return;
	for (uint64_t left = query->compared; left; left &= left - 1)
		if (!same_field(record, query->wanted, fields[__builtin_ctzll(left)]))
			return;
	query_keep(query);
}

bool query_selects(const struct query *query, wire_field field)
{
	const wire_field *fields = query->type->layout->components;

	for (uint64_t left = field ? query->compared : 0; left; left &= left - 1)
		if (fields[__builtin_ctzll(left)] == field)
			return true;
	return false;
}

struct bound query_bound(const struct query *query, enum bound_scale scale, uint64_t selector)
{
	uint64_t both = selector | selector << 1;

	if ((query->mask & both) != both)
		return (struct bound){ 0 };

	const wire_field *fields =
		question_layout(query->type)->components + __builtin_ctzll(selector);

	return (struct bound){ scale, wire_get(query->wanted, fields[0]),
			       wire_get(query->wanted, fields[1]) };
}

bool query_bound_is_valid(const struct query *query, struct bound bound)
{
	unsigned largest = query->view->fabric->dialect == DIALECT_OPA ? MTU_10240 : MTU_4096;

	if (bound.selector == SELECT_BEST)
		return true;
	if (bound.scale == BOUND_MTU)
		return bound.code >= MTU_256 && bound.code <= largest;
	return bound.scale != BOUND_RATE || rate_code_mbps(bound.code);
}

static query_fn *handler_of(const struct record_type *type, unsigned method)
{
	if (type->only_method)
		return method == type->only_method ? type->list : NULL;
	switch (method) {
	case METHOD_GET_TABLE:
		return type->flags & RECORD_NO_TABLE ? NULL : type->list;
	case METHOD_GET:
		return type->list;
	case METHOD_SET:
		return type->set;
	case METHOD_DELETE:
		return type->delete;
	default:
		return NULL;
	}
}

static bool version_is_served(const struct query *query)
{
	const uint8_t *mad = query->request->data;

	if (query->format == DIALECT_OPA)
		return query->view->fabric->dialect == DIALECT_OPA &&
		       wire_get(mad, MAD_CLASS_VERSION) == OPA_CLASS_VERSION;
	return wire_get(mad, MAD_BASE_VERSION) == IB_BASE_VERSION &&
	       wire_get(mad, MAD_CLASS_VERSION) == IB_SA_CLASS_VERSION;
}

static unsigned dispatch(struct query *query)
{
	const struct record_type *type = query->type;
	query_fn *handler = type ? handler_of(type, query->method) : NULL;

	if (!version_is_served(query))
		return STATUS_BAD_VERSION;
	if (!handler)
		return STATUS_BAD_ATTRIBUTE;
	if (!query->trusted &&
	    (type->flags & RECORD_NEEDS_TRUST ||
	     (query->view->fabric->dialect == DIALECT_OPA && !(type->flags & RECORD_FOR_ANY_HOST))))
		return SA_INVALID;

	const struct sa_layout *layout = question_layout(type);
	size_t given = MIN(query->request->length - SA_HEADER_SIZE, layout->size);

	memset(query->wanted, 0, layout->size);
	memcpy(query->wanted, query->request->data + SA_HEADER_SIZE, given);
	query->compared = query->mask & (SA_COMPONENT(type->layout->component_count) - 1);
	query->stride = sa_stride((type->answer ?: type)->layout->size);

	unsigned status = handler(query);

	status = status ?: query->status;
	return status || query->count || is_table(query) ? status : SA_NO_RECORDS;
}

/* A refusal carries the request's own record, as clients that look at it expect. */
static void finish_reply(const struct query *query, unsigned status)
{
	const struct mad_packet *request = query->request;
	struct reply *reply = query->reply;
	bool segmented = !status && is_table(query);
	uint8_t *mad = reply->data;

	if (status)
		reply->length = MIN(request->length, IB_MAD_SIZE);
	memcpy(mad, request->data, status ? reply->length : SA_HEADER_SIZE);
	if (!segmented && query->format == DIALECT_IB) {
		memset(mad + reply->length, 0, IB_MAD_SIZE - reply->length);
		reply->length = IB_MAD_SIZE;
	}
	memset(mad + MAD_HEADER_SIZE, 0, wire_offset(SA_COMPONENT_MASK) - MAD_HEADER_SIZE);
	wire_set(mad, MAD_METHOD, sa_response_method(query->method));
	wire_set(mad, MAD_STATUS, status);
	if (query->type && query->type->answer)
		wire_set(mad, MAD_ATTRIBUTE, query->type->answer->attribute);
	if (!status && query->count)
		wire_set(mad, SA_RECORD_WORDS, query->stride / 8);
	if (segmented) {
		wire_set(mad, RMPP_VERSION, RMPP_CURRENT_VERSION);
		wire_set(mad, RMPP_TYPE, RMPP_DATA);
		wire_set(mad, RMPP_FLAGS, RMPP_ACTIVE);
	}
}

void query_refuse(const struct query *query, unsigned status)
{
	finish_reply(query, status);
}

bool query_run(struct query *query, size_t budget, struct reply *reply)
{
	query->budget = budget;
	query->over_budget = query->done = false;
	query->status = SA_OK;
	query->count = 0;
	query->reply = reply;
	reply->length = SA_HEADER_SIZE;
	reserve(reply, IB_MAD_SIZE);

	unsigned status = dispatch(query);

	if (query->over_budget)
		return false;
	finish_reply(query, status);
	return true;
}
