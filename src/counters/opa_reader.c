/*
 * A visit to an Omni-Path agent: DataCounters for as many ports as a packet holds, and then
 * ErrorCounters for those among them whose sum of errors is not the one that is known.
 */
#include "counters/sweep.h"
#include "wire/opa_pma.h"
#include "wire/opa_port.h"

enum step { STEP_DATA, STEP_ERRORS };

G_STATIC_ASSERT((int)OPA_FIRST_ERROR_COUNTER == FIRST_ERROR_COUNTER);
G_STATIC_ASSERT((int)OPA_COUNTER_UNCORRECTABLE_ERRORS == COUNTER_UNCORRECTABLE_ERRORS);
G_STATIC_ASSERT((OPA_PMA_DATA_SIZE - OPA_PMA_HEAD_SIZE) / OPA_DATA_PORT_SIZE <= BATCH_PORTS);

static const struct port *port_of(const struct visit *visit, port_id port)
{
	return &visit->image->snapshot->fabric->ports[port];
}

static uint32_t lanes_of(const struct visit *visit, port_id port)
{
	unsigned count = CLAMP(port_of(visit, port)->lane_cap, 1, PLANE_MANAGEMENT - 1);

	return visit->image->private->lanes & (((1U << count) - 1) | 1U << OPA_MANAGEMENT_LANE);
}

static size_t part_size(unsigned step, uint32_t lanes)
{
	size_t count = __builtin_popcount(lanes);

	return step == STEP_DATA ? OPA_DATA_PORT_SIZE + count * OPA_DATA_LANE_SIZE
				 : OPA_ERROR_PORT_SIZE + count * OPA_ERROR_LANE_SIZE;
}

static void gather_batch(struct visit *visit)
{
	uint32_t lanes = lanes_of(visit, visit->port);
	size_t most = (OPA_PMA_DATA_SIZE - OPA_PMA_HEAD_SIZE) / part_size(STEP_DATA, lanes);

	visit->step = STEP_DATA;
	visit->has_cleared = false;
	while (visit->batch_size < most && visit_find_port(visit) &&
	       lanes_of(visit, visit->port) == lanes)
		visit->batch[visit->batch_size++] = visit->port++;
}

/* A clear is for the first port of the batch alone, since the others may have no need of it. */
static bool ask(struct visit *visit, struct mad_draft *draft)
{
	uint8_t *data = draft->data + OPA_PMA_DATA;

	if (!visit->batch_size && visit_find_port(visit))
		gather_batch(visit);
	if (!visit->batch_size)
		return false;

	unsigned count = visit->to_clear || visit->has_cleared ? 1 : visit->batch_size;

	draft->length = OPA_PMA_DATA + OPA_PMA_HEAD_SIZE;
	draft->tag = count;
	wire_set(draft->data, MAD_METHOD, visit->to_clear ? METHOD_SET : METHOD_GET);
	wire_set(draft->data, MAD_ATTRIBUTE,
		 visit->to_clear	    ? ATTR_OPA_CLEAR_PORT_STATUS
		 : visit->step == STEP_DATA ? ATTR_OPA_DATA_COUNTERS
					    : ATTR_OPA_ERROR_COUNTERS);
	wire_set(draft->data, MAD_MODIFIER, opa_mod_ports(0, count));
	for (unsigned i = 0; i < count; i++)
		wire_set(
			data,
			opa_port_set_member(OPA_PMA_PORTS, port_of(visit, visit->batch[i])->number),
			1);
	wire_set(data, OPA_PMA_SELECT,
		 visit->to_clear ? visit->to_clear : lanes_of(visit, visit->batch[0]));
	return true;
}

static void take_lanes(struct visit *visit, port_id port, const uint8_t *part)
{
	for (uint32_t lanes = lanes_of(visit, port); lanes; lanes &= lanes - 1) {
		unsigned plane = plane_of_lane(__builtin_ctz(lanes));

		if (visit->step == STEP_ERRORS) {
			image_fold(visit->image, port, plane, COUNTER_TRANSMIT_DISCARDS,
				   wire_get(part, OPA_ERROR_LANE_DISCARDS));
			part += OPA_ERROR_LANE_SIZE;
			continue;
		}
		for (unsigned counter = 0; counter < FIRST_ERROR_COUNTER; counter++)
			if (counter != COUNTER_MULTICAST_TRANSMIT_PACKETS &&
			    counter != COUNTER_MULTICAST_RECEIVE_PACKETS)
				image_fold(visit->image, port, plane, counter,
					   wire_get(part, opa_lane_counter(counter)));
		part += OPA_DATA_LANE_SIZE;
	}
}

/* Returns whether the port's errors must be read. */
static bool take_data(struct visit *visit, port_id port, const uint8_t *part)
{
	uint64_t known = 0;

	for (unsigned counter = 0; counter < FIRST_ERROR_COUNTER; counter++)
		visit_fold(visit, port, PLANE_PORT, counter,
			   wire_get(part, opa_status_counter(counter)),
			   opa_status_counter(counter));
	take_lanes(visit, port, part + OPA_DATA_PORT_SIZE);
	visit_note(visit, port)->quality = wire_get(part, OPA_DATA_LINK_QUALITY);
	for (unsigned counter = FIRST_ERROR_COUNTER; counter < OPA_COUNTERS; counter++)
		known += image_shown(visit->image, port, counter);
	return wire_get(part, OPA_DATA_ERROR_SUMMARY) != known ||
	       (known && (visit_is_thorough(visit) || visit->image->private->lanes_are_new));
}

/* Returns the counters to clear. */
static uint32_t take_errors(struct visit *visit, port_id port, const uint8_t *part)
{
	uint32_t full = 0;

	for (unsigned counter = FIRST_ERROR_COUNTER; counter < OPA_COUNTERS; counter++)
		if (visit_fold(visit, port, PLANE_PORT, counter,
			       wire_get(part, opa_error_counter(counter)),
			       opa_error_counter(counter)))
			full |= opa_counter_clear_bit(counter);
	take_lanes(visit, port, part + OPA_ERROR_PORT_SIZE);
	return full;
}

/* The batch shrinks to the ports that need another request. */
static void take(struct visit *visit, const struct mad_draft *draft, const struct mad_packet *reply)
{
	size_t size = part_size(visit->step, lanes_of(visit, visit->batch[0]));
	size_t head = OPA_PMA_DATA + OPA_PMA_HEAD_SIZE;
	unsigned asked = draft->tag, kept = 0;

	if (visit->to_clear) {
		visit->to_clear = 0;
		visit->has_cleared = true;
		return;
	}
	for (unsigned i = 0;
	     i < asked && !mad_status(reply->data) && head + (i + 1) * size <= reply->length; i++) {
		const uint8_t *part = reply->data + head + i * size;
		port_id port = visit->batch[i];

		if (wire_get(part, OPA_STATUS_PORT) != port_of(visit, port)->number)
			break;

		uint32_t more = visit->step == STEP_DATA ? take_data(visit, port, part)
							 : take_errors(visit, port, part);

		if (more && !kept && visit->step == STEP_ERRORS)
			visit->to_clear = more;
		if (more)
			visit->batch[kept++] = port;
		else
			image_mark_read(visit->image, port, visit->now);
	}
	for (unsigned i = asked; i < visit->batch_size; i++)
		visit->batch[kept++] = visit->batch[i];
	visit->batch_size = kept;
	visit->step = STEP_ERRORS;
	visit->has_cleared = false;
}

const struct pma_dialect opa_pma_dialect = { OPA_BASE_VERSION, OPA_CLASS_VERSION, ask, take };
