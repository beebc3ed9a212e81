/* The performance agent. All simulated traffic is counted on lane 0. */
#include "sim/opa/opa.h"
#include "wire/opa_pma.h"

enum { LANES_PRESENT = 0x80ff, RESPONSE_TIME = 18, WORDS_PER_FLIT = 2 };

/* The counters that the core keeps; the others stay 0. */
static const struct {
	enum opa_counter counter;
	enum sim_counter source;
} sources[] = {
	{ OPA_COUNTER_TRANSMIT_DATA, SIM_TRANSMIT_DATA },
	{ OPA_COUNTER_RECEIVE_DATA, SIM_RECEIVE_DATA },
	{ OPA_COUNTER_TRANSMIT_PACKETS, SIM_TRANSMIT_PACKETS },
	{ OPA_COUNTER_RECEIVE_PACKETS, SIM_RECEIVE_PACKETS },
	{ OPA_COUNTER_MULTICAST_TRANSMIT_PACKETS, SIM_MULTICAST_TRANSMIT_PACKETS },
	{ OPA_COUNTER_MULTICAST_RECEIVE_PACKETS, SIM_MULTICAST_RECEIVE_PACKETS },
	{ OPA_COUNTER_TRANSMIT_WAIT, SIM_TRANSMIT_WAIT },
	{ OPA_COUNTER_RECEIVE_CONSTRAINT_ERRORS, SIM_RECEIVE_CONSTRAINT_ERRORS },
	{ OPA_COUNTER_SWITCH_RELAY_ERRORS, SIM_RELAY_ERRORS },
	{ OPA_COUNTER_TRANSMIT_DISCARDS, SIM_TRANSMIT_DISCARDS },
	{ OPA_COUNTER_TRANSMIT_CONSTRAINT_ERRORS, SIM_TRANSMIT_CONSTRAINT_ERRORS },
	{ OPA_COUNTER_REMOTE_PHYSICAL_ERRORS, SIM_REMOTE_PHYSICAL_ERRORS },
	{ OPA_COUNTER_LINK_INTEGRITY_ERRORS, SIM_LINK_INTEGRITY_ERRORS },
	{ OPA_COUNTER_RECEIVE_ERRORS, SIM_RECEIVE_ERRORS },
	{ OPA_COUNTER_BUFFER_OVERRUNS, SIM_BUFFER_OVERRUNS },
	{ OPA_COUNTER_LINK_RECOVERIES, SIM_LINK_RECOVERIES },
	{ OPA_COUNTER_LINK_DOWNED, SIM_LINK_DOWNED },
	{ OPA_COUNTER_UNCORRECTABLE_ERRORS, SIM_SYMBOL_ERRORS },
};

struct reading {
	uint64_t of[OPA_COUNTERS];
	unsigned quality;
};

static struct reading read_counters(struct sim *sim, port_id port)
{
	const struct port *own = &sim->fabric->ports[port];
	struct reading reading = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		enum opa_counter counter = sources[i].counter;
		uint64_t value = sim_counter(sim, port, SIM_WIDE, sources[i].source);

		if (counter <= OPA_COUNTER_RECEIVE_DATA)
			value /= WORDS_PER_FLIT;
		reading.of[counter] = MIN(value, wire_mask(opa_status_counter(counter)));
	}
	if (own->state > PORT_DOWN)
		reading.quality = OPA_LINK_QUALITY_EXCELLENT;
	return reading;
}

static void put_data_counters(uint8_t *data, const struct reading *reading)
{
	for (unsigned counter = 0; counter < OPA_FIRST_ERROR_COUNTER; counter++)
		wire_set(data, opa_status_counter(counter), reading->of[counter]);
}

static void put_first_lane(uint8_t *lane, const struct reading *reading)
{
	for (unsigned counter = 0; counter < OPA_FIRST_ERROR_COUNTER; counter++)
		if (counter != OPA_COUNTER_MULTICAST_TRANSMIT_PACKETS &&
		    counter != OPA_COUNTER_MULTICAST_RECEIVE_PACKETS)
			wire_set(lane, opa_lane_counter(counter), reading->of[counter]);
}

static unsigned get_class_info(struct sim_request *request)
{
	wire_set(request->data, OPA_CLASS_INFO_BASE_VERSION, OPA_BASE_VERSION);
	wire_set(request->data, OPA_CLASS_INFO_CLASS_VERSION, OPA_CLASS_VERSION);
	wire_set(request->data, OPA_CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME);
	request->data_size = OPA_CLASS_INFO_SIZE;
	return request->modifier ? STATUS_BAD_VALUE : 0;
}

/* An adapter speaks only for the port that the request came in by. */
static port_id counted_port(const struct sim_request *request, unsigned number)
{
	port_id port = sim_request_port(request, number);

	return sim_request_node(request)->type == NODE_SWITCH || port == request->arrival ? port
											  : NO_PORT;
}

/* Keeps the request's head, and makes room for an answer of `size` bytes. */
static unsigned begin_answer(struct sim_request *request, size_t head, size_t size)
{
	request->data_size = head;
	if (size > request->data_room)
		return STATUS_OPA_PMA_TOO_LARGE;
	memset(request->data + head, 0, size - head);
	request->data_size = size;
	return 0;
}

static unsigned get_port_status(struct sim_request *request)
{
	uint8_t *data = request->data;
	port_id port = counted_port(request, wire_get(data, OPA_STATUS_PORT));
	uint32_t lanes = wire_get(data, OPA_STATUS_LANES);
	unsigned status =
		begin_answer(request, OPA_STATUS_REQUEST_SIZE,
			     OPA_STATUS_SIZE + __builtin_popcount(lanes) * OPA_STATUS_LANE_SIZE);
	struct reading reading;

	if (status)
		return status;
	if (port == NO_PORT || opa_mod_get(request->modifier, OPA_MOD_COUNT) != 1 ||
	    lanes & ~LANES_PRESENT)
		return STATUS_BAD_VALUE;
	reading = read_counters(request->sim, port);
	wire_set(data, OPA_STATUS_PORT, request->sim->fabric->ports[port].number);
	for (unsigned counter = 0; counter < OPA_COUNTERS; counter++)
		wire_set(data, opa_status_counter(counter), reading.of[counter]);
	wire_set(data, OPA_STATUS_LINK_QUALITY, reading.quality);
	if (lanes & 1) {
		put_first_lane(data + OPA_STATUS_SIZE, &reading);
		wire_set(data + OPA_STATUS_SIZE, opa_lane_counter(OPA_COUNTER_TRANSMIT_DISCARDS),
			 reading.of[OPA_COUNTER_TRANSMIT_DISCARDS]);
	}
	return 0;
}

/* Returns how many the request's set names, or 0 if the node lacks one of them. */
static unsigned selected_ports(const struct sim_request *request, port_id *ports)
{
	unsigned count = 0;

	for (unsigned number = 0; number < 8 * OPA_PORT_SET_SIZE; number++) {
		if (!wire_get(request->data, opa_port_set_member(OPA_PMA_PORTS, number)))
			continue;
		ports[count] = counted_port(request, number);
		if (ports[count++] == NO_PORT)
			return 0;
	}
	return count;
}

static uint64_t scaled(uint64_t value, unsigned resolution, unsigned base)
{
	return resolution ? value >> (resolution + base) : value;
}

static void put_data_port(const uint8_t *head, uint8_t *part, struct reading *reading)
{
	uint64_t *integrity = &reading->of[OPA_COUNTER_LINK_INTEGRITY_ERRORS];
	uint64_t *recoveries = &reading->of[OPA_COUNTER_LINK_RECOVERIES];
	uint64_t sum = 0;

	put_data_counters(part, reading);
	wire_set(part, OPA_DATA_LINK_QUALITY, reading->quality);
	if (wire_get(head, OPA_PMA_SELECT) & 1)
		put_first_lane(part + OPA_DATA_PORT_SIZE, reading);
	*integrity = scaled(*integrity, wire_get(head, OPA_PMA_INTEGRITY_RESOLUTION),
			    OPA_INTEGRITY_SHIFT_BASE);
	*recoveries = scaled(*recoveries, wire_get(head, OPA_PMA_RECOVERY_RESOLUTION),
			     OPA_RECOVERY_SHIFT_BASE);
	for (unsigned counter = OPA_FIRST_ERROR_COUNTER; counter < OPA_COUNTERS; counter++)
		sum += reading->of[counter];
	wire_set(part, OPA_DATA_ERROR_SUMMARY, sum);
}

static void put_error_port(const uint8_t *head, uint8_t *part, struct reading *reading)
{
	for (unsigned counter = OPA_FIRST_ERROR_COUNTER; counter < OPA_COUNTERS; counter++)
		wire_set(part, opa_error_counter(counter), reading->of[counter]);
	if (wire_get(head, OPA_PMA_SELECT) & 1)
		wire_set(part + OPA_ERROR_PORT_SIZE, OPA_ERROR_LANE_DISCARDS,
			 reading->of[OPA_COUNTER_TRANSMIT_DISCARDS]);
}

typedef void put_port_fn(const uint8_t *head, uint8_t *part, struct reading *reading);

static unsigned get_ports(struct sim_request *request, size_t port_size, size_t lane_size,
			  put_port_fn *put)
{
	port_id ports[8 * OPA_PORT_SET_SIZE];
	unsigned count = selected_ports(request, ports);
	uint32_t lanes = lane_size ? wire_get(request->data, OPA_PMA_SELECT) : 0;
	size_t size = port_size + __builtin_popcount(lanes) * lane_size;
	unsigned status =
		begin_answer(request, OPA_PMA_HEAD_SIZE, OPA_PMA_HEAD_SIZE + count * size);

	if (count == 0 || lanes & ~LANES_PRESENT)
		return STATUS_BAD_VALUE;
	if (count != opa_mod_get(request->modifier, OPA_MOD_COUNT))
		return STATUS_OPA_PMA_BAD_COUNT;
	for (unsigned i = 0; i < count && !status; i++) {
		uint8_t *part = request->data + OPA_PMA_HEAD_SIZE + i * size;
		struct reading reading = read_counters(request->sim, ports[i]);

		wire_set(part, OPA_STATUS_PORT, request->sim->fabric->ports[ports[i]].number);
		if (put)
			put(request->data, part, &reading);
	}
	return status;
}

static unsigned get_data_counters(struct sim_request *request)
{
	return get_ports(request, OPA_DATA_PORT_SIZE, OPA_DATA_LANE_SIZE, put_data_port);
}

static unsigned get_error_counters(struct sim_request *request)
{
	return get_ports(request, OPA_ERROR_PORT_SIZE, OPA_ERROR_LANE_SIZE, put_error_port);
}

/* No simulated error leaves a record of the packet that caused it, so there is none to clear. */
static unsigned get_error_info(struct sim_request *request)
{
	request->data_size = OPA_PMA_HEAD_SIZE;
	return request->is_set ? 0 : get_ports(request, OPA_ERROR_INFO_PORT_SIZE, 0, NULL);
}

static unsigned set_error_info(struct sim_request *request)
{
	port_id ports[8 * OPA_PORT_SET_SIZE];

	return selected_ports(request, ports) ? 0 : STATUS_BAD_VALUE;
}

static unsigned get_clear(struct sim_request *request)
{
	request->data_size = opa_padded(OPA_CLEAR_SIZE);
	return request->is_set ? 0 : STATUS_BAD_ATTRIBUTE;
}

static unsigned set_clear(struct sim_request *request)
{
	port_id ports[8 * OPA_PORT_SET_SIZE];
	unsigned count = selected_ports(request, ports);
	uint32_t chosen = wire_get(request->data, OPA_PMA_SELECT);

	for (unsigned i = 0; i < count; i++)
		for (size_t j = 0; j < G_N_ELEMENTS(sources); j++)
			if (chosen & opa_counter_clear_bit(sources[j].counter))
				sim_counter_clear(request->sim, ports[i], SIM_WIDE,
						  sources[j].source);
	return count ? 0 : STATUS_BAD_VALUE;
}

static const struct sim_attribute attributes[] = {
	{ ATTR_CLASS_PORT_INFO, "ClassPortInfo", get_class_info, NULL, SIM_ANY_NODE, false },
	{ ATTR_OPA_PORT_STATUS, "PortStatus", get_port_status, NULL, SIM_ANY_NODE, true },
	{ ATTR_OPA_CLEAR_PORT_STATUS, "ClearPortStatus", get_clear, set_clear, SIM_ANY_NODE, true },
	{ ATTR_OPA_DATA_COUNTERS, "DataPortCounters", get_data_counters, NULL, SIM_ANY_NODE, true },
	{ ATTR_OPA_ERROR_COUNTERS, "ErrorPortCounters", get_error_counters, NULL, SIM_ANY_NODE,
	  true },
	{ ATTR_OPA_ERROR_INFO, "ErrorInfo", get_error_info, set_error_info, SIM_ANY_NODE, true },
	{ 0 },
};

const struct sim_agent sim_opa_performance_agent = { .mad_class = CLASS_PERFORMANCE,
						     .base_version = OPA_BASE_VERSION,
						     .class_version = OPA_CLASS_VERSION,
						     .data_offset = OPA_PMA_DATA,
						     .attributes = attributes,
						     .admit = sim_opa_admit };
