/*
 * A visit to an InfiniBand agent. A port takes one packet if PortCountersExtended has the errors
 * too. Otherwise it takes two, unless its switch's sum over all ports shows that none has changed.
 */
#include "counters/sweep.h"
#include "wire/ib_pma.h"
#include "wire/sa.h"

enum step { STEP_CLASS_INFO, STEP_SUMMARY, STEP_EXTENDED, STEP_NARROW, STEP_TICK, STEP_DONE };

enum ability {
	HAS_ANSWERED = 1,
	HAS_EXTENDED = 2,
	HAS_CASTS = 4,
	HAS_WIDE_ERRORS = 8,
	HAS_WAIT = 16,
	HAS_QP1 = 32,
	HAS_ALL_PORTS = 64,
	HAS_TOLD_TICK = 128,
	SOURCES = HAS_ANSWERED | HAS_EXTENDED | HAS_WIDE_ERRORS,
};

/* A counter of an attribute, at the index of the bit that selects it. */
struct column {
	wire_field field;
	enum counter counter;
	uint8_t needs, unless; /* abilities */
};

enum { SELECT_BITS = 32 };

#define NARROW(name, ...)                                      \
	{                                                      \
		IB_COUNTER_##name, COUNTER_##name, __VA_ARGS__ \
	}
#define TRAFFIC(index, name, needs) \
	[index] = { WIRE_AT(8 * (index), IB_EXTENDED_TRAFFIC), COUNTER_##name, needs }
#define ERROR(index, name, needs)                                                    \
	[16 + (index)] = { WIRE_AT(8 * (index), IB_EXTENDED_ERRORS), COUNTER_##name, \
			   HAS_WIDE_ERRORS | (needs) }

static const struct column narrow[SELECT_BITS] = {
	NARROW(SYMBOL_ERRORS, 0),
	NARROW(LINK_RECOVERIES, 0),
	NARROW(LINK_DOWNED, 0),
	NARROW(RECEIVE_ERRORS, 0),
	NARROW(REMOTE_PHYSICAL_ERRORS, 0),
	NARROW(RELAY_ERRORS, 0),
	NARROW(TRANSMIT_DISCARDS, 0),
	NARROW(TRANSMIT_CONSTRAINT_ERRORS, 0),
	NARROW(RECEIVE_CONSTRAINT_ERRORS, 0),
	NARROW(LINK_INTEGRITY_ERRORS, 0),
	NARROW(BUFFER_OVERRUNS, 0),
	NARROW(VL15_DROPPED, 0),
	{ IB_COUNTER_TRANSMIT_DATA, COUNTER_TRANSMIT_BYTES, 0, HAS_EXTENDED },
	{ IB_COUNTER_RECEIVE_DATA, COUNTER_RECEIVE_BYTES, 0, HAS_EXTENDED },
	NARROW(TRANSMIT_PACKETS, 0, HAS_EXTENDED),
	NARROW(RECEIVE_PACKETS, 0, HAS_EXTENDED),
	NARROW(TRANSMIT_WAIT, HAS_WAIT),
	NARROW(QP1_DROPPED, HAS_QP1),
};

static const struct column extended[SELECT_BITS] = {
	TRAFFIC(0, TRANSMIT_BYTES, 0),
	TRAFFIC(1, RECEIVE_BYTES, 0),
	TRAFFIC(2, TRANSMIT_PACKETS, 0),
	TRAFFIC(3, RECEIVE_PACKETS, 0),
	TRAFFIC(6, MULTICAST_TRANSMIT_PACKETS, HAS_CASTS),
	TRAFFIC(7, MULTICAST_RECEIVE_PACKETS, HAS_CASTS),
	ERROR(0, SYMBOL_ERRORS, 0),
	ERROR(1, LINK_RECOVERIES, 0),
	ERROR(2, LINK_DOWNED, 0),
	ERROR(3, RECEIVE_ERRORS, 0),
	ERROR(4, REMOTE_PHYSICAL_ERRORS, 0),
	ERROR(5, RELAY_ERRORS, 0),
	ERROR(6, TRANSMIT_DISCARDS, 0),
	ERROR(7, TRANSMIT_CONSTRAINT_ERRORS, 0),
	ERROR(8, RECEIVE_CONSTRAINT_ERRORS, 0),
	ERROR(9, LINK_INTEGRITY_ERRORS, 0),
	ERROR(10, BUFFER_OVERRUNS, 0),
	ERROR(11, VL15_DROPPED, 0),
	ERROR(12, TRANSMIT_WAIT, HAS_WAIT),
	ERROR(13, QP1_DROPPED, HAS_QP1),
};

static unsigned abilities_of(const struct visit *visit)
{
	return visit_note(visit, visit->end)->abilities;
}

static bool applies(const struct column *column, unsigned abilities)
{
	return column->field && (abilities & (column->needs | column->unless)) == column->needs;
}

static bool is_needed(const struct visit *visit)
{
	unsigned has = abilities_of(visit);
	const struct port_note *note = visit_note(visit, visit->port);

	switch (visit->step) {
	case STEP_CLASS_INFO:
		return !has;
	case STEP_SUMMARY:
		return visit->last > visit->end && has & HAS_ALL_PORTS && has & HAS_EXTENDED &&
		       !(has & HAS_WIDE_ERRORS);
	case STEP_EXTENDED:
		return has & HAS_EXTENDED;
	case STEP_NARROW:
		return !(has & HAS_WIDE_ERRORS) &&
		       (!visit->errors_unchanged || visit->port == visit->end || !note->read_at);
	default:
		return visit->waits && !(has & HAS_TOLD_TICK);
	}
}

static void leave_port(struct visit *visit)
{
	port_id port = visit->port++;

	visit->step = STEP_EXTENDED;
	if (visit_find_port(visit))
		return;
	visit->port = port;
	visit->step = STEP_TICK;
	visit_note(visit, visit->end)->summary = visit->incomplete ? 0 : visit->summary;
}

static void advance(struct visit *visit)
{
	visit->has_cleared = false;
	if (visit->step != STEP_NARROW) {
		visit->step++;
		return;
	}
	visit_note(visit, visit->port)->source = abilities_of(visit) & SOURCES;
	image_mark_read(visit->image, visit->port, visit->now);
	visit->waits |= image_shown(visit->image, visit->port, COUNTER_TRANSMIT_WAIT) != 0;
	leave_port(visit);
}

static bool ask(struct visit *visit, struct mad_draft *draft)
{
	static const uint16_t attributes[] = { ATTR_CLASS_PORT_INFO, ATTR_PORT_COUNTERS,
					       ATTR_PORT_COUNTERS_EXTENDED, ATTR_PORT_COUNTERS,
					       ATTR_PORT_SAMPLES_CONTROL };
	uint8_t *data = draft->data + IB_PMA_DATA;

	while (visit->step != STEP_DONE && !is_needed(visit))
		advance(visit);
	if (visit->step == STEP_DONE)
		return false;
	draft->length = IB_MAD_SIZE;
	wire_set(draft->data, MAD_METHOD, visit->to_clear ? METHOD_SET : METHOD_GET);
	wire_set(draft->data, MAD_ATTRIBUTE, attributes[visit->step]);
	if (visit->step == STEP_CLASS_INFO)
		return true;
	wire_set(data, IB_PMA_PORT,
		 visit->step == STEP_SUMMARY
			 ? IB_PMA_ALL_PORTS
			 : visit->image->snapshot->fabric->ports[visit->port].number);
	wire_set(data, IB_PMA_SELECT, visit->to_clear);
	if (visit->step == STEP_EXTENDED)
		wire_set(data, IB_EXTENDED_SELECT2, visit->to_clear >> 16);
	else
		wire_set(data, IB_COUNTERS_SELECT2, visit->to_clear >> 16);
	return true;
}

static unsigned abilities_in(const uint8_t *info)
{
	unsigned mask = wire_get(info, IB_CLASS_INFO_CAPABILITIES);
	bool wide = mask & (PMA_CAP_EXTENDED | PMA_CAP_EXTENDED_WITHOUT_CASTS);
	bool wide_errors = wire_get(info, IB_CLASS_INFO_CAPABILITIES2) & PMA_CAP2_EXTENDED_ERRORS;

	return (wide ? HAS_EXTENDED : 0) | (mask & PMA_CAP_EXTENDED ? HAS_CASTS : 0) |
	       (wide && wide_errors ? HAS_WIDE_ERRORS : 0) |
	       (mask & PMA_CAP_TRANSMIT_WAIT ? HAS_WAIT : 0) |
	       (mask & PMA_CAP_QP1_DROPPED ? HAS_QP1 : 0) |
	       (mask & PMA_CAP_ALL_PORTS ? HAS_ALL_PORTS : 0);
}

/* A sum that has saturated says nothing. The hash is forgotten until all ports have been read. */
static void take_summary(struct visit *visit, const uint8_t *data)
{
	struct port_note *agent = visit_note(visit, visit->end);
	uint64_t hash = 1;

	for (const struct column *column = narrow; column < narrow + SELECT_BITS; column++) {
		if (!applies(column, agent->abilities))
			continue;
		hash = (hash ^ wire_get(data, column->field)) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
		visit->incomplete |= wire_get(data, column->field) == wire_mask(column->field);
	}
	visit->summary = hash;
	visit->errors_unchanged =
		agent->summary && agent->summary == visit->summary && !visit_is_thorough(visit);
	agent->summary = 0;
}

static void take_counters(struct visit *visit, const uint8_t *data)
{
	const struct column *columns = visit->step == STEP_EXTENDED ? extended : narrow;
	unsigned abilities = abilities_of(visit), source = visit_note(visit, visit->port)->source;
	bool moved = source && source != (abilities & SOURCES) && !visit->has_cleared;

	for (unsigned bit = 0; bit < SELECT_BITS; bit++) {
		const struct column *column = &columns[bit];

		if (!applies(column, abilities))
			continue;

		uint64_t shown = wire_get(data, column->field);

		if (moved)
			image_rebase(visit->image, visit->port, column->counter, shown);
		if (visit_fold(visit, visit->port, PLANE_PORT, column->counter, shown,
			       column->field))
			visit->to_clear |= 1U << bit;
	}
}

/* An agent that lacks what it has promised is read the old way from then on. */
static void take_refusal(struct visit *visit, unsigned status)
{
	visit->has_cleared = false;
	if (visit->step == STEP_EXTENDED && status == STATUS_BAD_ATTRIBUTE) {
		visit_note(visit, visit->end)->abilities &= ~(HAS_EXTENDED | HAS_WIDE_ERRORS);
		visit->errors_unchanged = false;
	} else {
		visit->incomplete |= visit->port != visit->end;
		leave_port(visit);
	}
}

static void take(struct visit *visit, const struct mad_draft *draft, const struct mad_packet *reply)
{
	struct port_note *agent = visit_note(visit, visit->end);
	const uint8_t *data = reply->data + IB_PMA_DATA;
	unsigned status = reply->length < IB_MAD_SIZE ? STATUS_BAD_VALUE : mad_status(reply->data);

	if (status & STATUS_BUSY) {
		visit->step = STEP_DONE;
		return;
	}
	/* Whether the clear took is told by reading again. */
	if (visit->to_clear) {
		visit->to_clear = 0;
		visit->has_cleared = visit->incomplete = true;
		return;
	}
	if (!status && visit->step != STEP_CLASS_INFO &&
	    wire_get(data, IB_PMA_PORT) != wire_get(draft->data + IB_PMA_DATA, IB_PMA_PORT) &&
	    visit->last > visit->end)
		status = STATUS_BAD_VALUE;
	if (visit->step == STEP_CLASS_INFO) {
		agent->abilities = HAS_ANSWERED | (status ? 0 : abilities_in(data));
	} else if (visit->step == STEP_TICK) {
		agent->abilities |= HAS_TOLD_TICK;
		agent->tick = status ? 0 : wire_get(data, IB_SAMPLES_TICK);
	} else if (visit->step == STEP_SUMMARY) {
		if (status)
			agent->abilities &= ~HAS_ALL_PORTS;
		else
			take_summary(visit, data);
	} else if (status) {
		take_refusal(visit, status);
		return;
	} else {
		take_counters(visit, data);
	}
	if (!visit->to_clear)
		advance(visit);
}

const struct pma_dialect ib_pma_dialect = { IB_BASE_VERSION, IB_PMA_CLASS_VERSION, ask, take };
