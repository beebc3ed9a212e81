/*
 * One port's counters. A client's clear touches no device and no total: it only moves the mark from
 * which the "user" counters count, and that mark is shared by all clients.
 */
#include "counters/pa/private.h"

static unsigned find_port(const struct pa_query *query, unsigned number, port_id *port)
{
	const struct fabric *fabric = query->image->snapshot->fabric;
	const struct pa_scope all = { query->image, fabric, ~0U };
	uint32_t lid = wire_get(query->data, PA_PORT_LID);
	port_id end = fabric_port_at(fabric, lid);

	if (!lid)
		return PA_INVALID_PARAMETER;
	if (end == NO_PORT || number > port_node(fabric, end)->port_count)
		return PA_NO_PORT;
	*port = port_node(fabric, end)->port0 + number;
	if (port_end(fabric, *port) != end || !pa_scope_has(&all, *port))
		return PA_NO_PORT;
	return query->row->name && !pa_scope_has(&query->scope, *port) ? PA_NO_VF : 0;
}

static uint64_t in_plane(const struct pa_query *query, port_id port, unsigned plane,
			 enum counter counter)
{
	unsigned flags = wire_get(query->data, PA_PORT_FLAGS);
	uint64_t total = sheet_get(&query->image->private->totals, port, plane, counter);
	uint64_t mark = sheet_get(&query->pa->cleared, port, plane, counter);

	if (flags & PA_FLAG_DELTA)
		return image_rise(query->image, port, plane, counter);
	return flags & PA_FLAG_USER_COUNTERS && mark <= total ? total - mark : total;
}

static void put_counter(const struct pa_query *query, port_id port, enum opa_counter counter,
			uint8_t *record, wire_field field)
{
	uint32_t lanes = query->scope.lanes;
	uint64_t sum = lanes ? 0 : in_plane(query, port, PLANE_PORT, (enum counter)counter);

	for (; lanes; lanes &= lanes - 1)
		sum += in_plane(query, port, plane_of_lane(__builtin_ctz(lanes)),
				(enum counter)counter);
	wire_set(record, field, MIN(sum, wire_mask(field)));
}

static unsigned begin_counters(struct pa_query *query, port_id *port, uint8_t **record)
{
	unsigned flags =
		wire_get(query->data, PA_PORT_FLAGS) & (PA_FLAG_DELTA | PA_FLAG_USER_COUNTERS);
	unsigned number = wire_get(query->data, PA_PORT_NUMBER);

	if (flags & PA_FLAG_USER_COUNTERS) {
		if (flags & PA_FLAG_DELTA ||
		    wire_get(query->data + wire_offset(query->row->image), PA_IMAGE_OFFSET))
			return PA_INVALID_PARAMETER;
		counter_image_unref(query->image);
		query->image = counter_image_ref(query->pa->images[0]);
		query->image_number = query->image->unix_us;
		if (query->row->name && pa_find_scope(query))
			return PA_NO_VF;
	}

	unsigned status = find_port(query, number, port);

	if (status)
		return status;

	enum pa_port_status state = pa_status_of(query->image, *port);

	if (state == PA_PORT_IGNORED || state == PA_PORT_SILENT)
		return state == PA_PORT_IGNORED ? PA_NO_DATA : PA_BAD_DATA;
	*record = pa_add_record(query);
	wire_set(*record, PA_PORT_LID, wire_get(query->data, PA_PORT_LID));
	wire_set(*record, PA_PORT_NUMBER, number);
	wire_set(*record, PA_PORT_FLAGS,
		 flags | (state == PA_PORT_CLEARED ? PA_FLAG_UNEXPECTED_CLEAR : 0) |
			 (query->scope.shared ? PA_FLAG_SHARED_LANE : 0));
	pa_put_image_id(query, *record, query->row->image);
	return 0;
}

unsigned pa_port_counters(struct pa_query *query)
{
	uint8_t *record;
	port_id port;
	unsigned status = begin_counters(query, &port, &record);

	if (status)
		return status;
	for (enum opa_counter counter = 0; counter < OPA_COUNTERS; counter++)
		put_counter(query, port, counter, record, pa_port_counter(counter));
	wire_set(record, PA_PORT_LANES_DOWN, pa_lanes_down(query->image->snapshot->fabric, port));
	wire_set(record, PA_PORT_LINK_QUALITY, query->image->private->notes[port].quality);
	return 0;
}

unsigned pa_fabric_port_counters(struct pa_query *query)
{
	uint8_t *record;
	port_id port;
	unsigned status = begin_counters(query, &port, &record);

	if (status)
		return status;
	memcpy(record + wire_offset(PA_VF_PORT_NAME), query->data + wire_offset(PA_VF_PORT_NAME),
	       PA_NAME_SIZE - 1);
	for (unsigned i = 0; i < PA_VF_COUNTERS; i++)
		put_counter(query, port, pa_vf_counter(i), record,
			    wire_item(PA_VF_PORT_COUNTER, i));
	return 0;
}

static struct sheet *marks_for(const struct pa_query *query)
{
	struct sheet *marks = &query->pa->cleared, grown;

	if (marks->page_count != query->image->private->totals.page_count) {
		sheet_copy(&grown, marks, query->image->snapshot->fabric->port_count);
		sheet_clear(marks);
		*marks = grown;
	}
	return marks;
}

static void mark(const struct pa_query *query, port_id port, uint32_t select)
{
	uint32_t planes = query->scope.lanes ? 0 : 1U << PLANE_PORT;

	for (uint32_t lanes = query->scope.lanes; lanes; lanes &= lanes - 1)
		planes |= 1U << plane_of_lane(__builtin_ctz(lanes));
	sheet_each_column(plane, counter)
		if (planes >> plane & 1 && counter < OPA_COUNTERS &&
		    select & opa_counter_clear_bit(counter))
			sheet_set(marks_for(query), port, plane, counter,
				  sheet_get(&query->image->private->totals, port, plane, counter));
}

/* The reply to a clear is its request. */
static unsigned echo(struct pa_query *query, uint32_t select)
{
	memcpy(pa_add_record(query), query->data, query->row->record_size);
	return select ? 0 : PA_INVALID_PARAMETER;
}

static unsigned clear_ports(struct pa_query *query, uint32_t select)
{
	unsigned number = wire_get(query->data, PA_PORT_NUMBER);
	port_id first;
	unsigned status = find_port(query, number == PA_ALL_PORTS ? 0 : number, &first);

	if (status)
		return status;

	port_id last = first;

	if (number == PA_ALL_PORTS)
		last += port_node(query->image->snapshot->fabric, first)->port_count;
	for (port_id port = first; port <= last; port++)
		mark(query, port, select);
	return echo(query, select);
}

unsigned pa_clear_port(struct pa_query *query)
{
	return clear_ports(query, wire_get(query->data, PA_CLEAR_PORT_SELECT));
}

unsigned pa_clear_fabric_port(struct pa_query *query)
{
	uint32_t select = 0;

	for (unsigned i = 0; i < PA_VF_COUNTERS; i++)
		if (wire_get(query->data, PA_VF_CLEAR_SELECT) & 0x80000000U >> i)
			select |= opa_counter_clear_bit(pa_vf_counter(i));
	return clear_ports(query, select);
}

unsigned pa_clear_all(struct pa_query *query)
{
	uint32_t select = wire_get(query->data, PA_CLEAR_ALL_SELECT);

	for (unsigned counter = 0; counter < OPA_COUNTERS; counter++)
		if (select & opa_counter_clear_bit(counter))
			sheet_share_column(marks_for(query), &query->image->private->totals,
					   PLANE_PORT, counter);
	return echo(query, select);
}
