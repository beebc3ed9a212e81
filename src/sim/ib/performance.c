/* InfiniBand's performance agent: each attribute is a table of the core's counters. */
#include "sim/ib/ib.h"
#include "wire/ib_pma.h"
#include "wire/sa.h"

/* One counter of an attribute, at the index of the bit that selects it. */
struct column {
	wire_field field;
	enum sim_counter counter;
	enum sim_counter_bank bank;
};

enum { SELECT_BITS = 32, SAMPLES_32_BITS = 4 };

struct sheet {
	wire_field select2;
	struct column columns[SELECT_BITS];
};

#define NARROW(name)                                      \
	{                                                 \
		IB_COUNTER_##name, SIM_##name, SIM_NARROW \
	}
#define TRAFFIC(index, name, bank)                                          \
	{                                                                   \
		WIRE_AT(8 * (index), IB_EXTENDED_TRAFFIC), SIM_##name, bank \
	}
#define ERROR(index, name) [16 + (index)] = { WIRE_AT(8 * (index), IB_EXTENDED_ERRORS), SIM_##name }

static const struct sheet port_counters = {
	IB_COUNTERS_SELECT2,
	{
		NARROW(SYMBOL_ERRORS),
		NARROW(LINK_RECOVERIES),
		NARROW(LINK_DOWNED),
		NARROW(RECEIVE_ERRORS),
		NARROW(REMOTE_PHYSICAL_ERRORS),
		NARROW(RELAY_ERRORS),
		NARROW(TRANSMIT_DISCARDS),
		NARROW(TRANSMIT_CONSTRAINT_ERRORS),
		NARROW(RECEIVE_CONSTRAINT_ERRORS),
		NARROW(LINK_INTEGRITY_ERRORS),
		NARROW(BUFFER_OVERRUNS),
		NARROW(VL15_DROPPED),
		NARROW(TRANSMIT_DATA),
		NARROW(RECEIVE_DATA),
		NARROW(TRANSMIT_PACKETS),
		NARROW(RECEIVE_PACKETS),
		NARROW(TRANSMIT_WAIT),
		NARROW(QP1_DROPPED),
	},
};

static const struct sheet extended_counters = {
	IB_EXTENDED_SELECT2,
	{
		TRAFFIC(0, TRANSMIT_DATA, SIM_WIDE),
		TRAFFIC(1, RECEIVE_DATA, SIM_WIDE),
		TRAFFIC(2, TRANSMIT_PACKETS, SIM_WIDE),
		TRAFFIC(3, RECEIVE_PACKETS, SIM_WIDE),
		TRAFFIC(4, TRANSMIT_PACKETS, SIM_DETAIL),
		TRAFFIC(5, RECEIVE_PACKETS, SIM_DETAIL),
		TRAFFIC(6, MULTICAST_TRANSMIT_PACKETS, SIM_WIDE),
		TRAFFIC(7, MULTICAST_RECEIVE_PACKETS, SIM_WIDE),
		ERROR(0, SYMBOL_ERRORS),
		ERROR(1, LINK_RECOVERIES),
		ERROR(2, LINK_DOWNED),
		ERROR(3, RECEIVE_ERRORS),
		ERROR(4, REMOTE_PHYSICAL_ERRORS),
		ERROR(5, RELAY_ERRORS),
		ERROR(6, TRANSMIT_DISCARDS),
		ERROR(7, TRANSMIT_CONSTRAINT_ERRORS),
		ERROR(8, RECEIVE_CONSTRAINT_ERRORS),
		ERROR(9, LINK_INTEGRITY_ERRORS),
		ERROR(10, BUFFER_OVERRUNS),
		ERROR(11, VL15_DROPPED),
		ERROR(12, TRANSMIT_WAIT),
		ERROR(13, QP1_DROPPED),
	},
};

static const struct sheet receive_details = {
	.columns = { { IB_DETAIL_LOCAL_PHYSICAL_ERRORS, SIM_RECEIVE_ERRORS, SIM_DETAIL },
		     [3] = { IB_DETAIL_DLID_MAPPING_ERRORS, SIM_RELAY_ERRORS, SIM_DETAIL } },
};

static const struct sheet discard_details = {
	.columns = { { IB_DETAIL_INACTIVE_DISCARDS, SIM_TRANSMIT_DISCARDS, SIM_DETAIL } },
};

static const struct sheet *sheet_of(unsigned attribute)
{
	switch (attribute) {
	case ATTR_PORT_COUNTERS:
		return &port_counters;
	case ATTR_PORT_COUNTERS_EXTENDED:
		return &extended_counters;
	case ATTR_RECEIVE_ERROR_DETAILS:
		return &receive_details;
	default:
		return &discard_details;
	}
}

/* A base port 0 has no counters, and only a switch sums its ports. */
static bool select_ports(const struct sim_request *request, port_id *first, port_id *last)
{
	const struct node *node = sim_request_node(request);
	unsigned number = wire_get(request->data, IB_PMA_PORT);

	if (node->type == NODE_SWITCH && number == IB_PMA_ALL_PORTS) {
		*first = node->port0 + 1;
		*last = node->port0 + node->port_count;
		return true;
	}
	*first = *last = sim_request_port(request, number);
	return *first != NO_PORT && (*first != node->port0 || node->enhanced_port0);
}

static unsigned get_counters(struct sim_request *request)
{
	const struct sheet *sheet = sheet_of(request->attribute);
	port_id first, last;

	if (!select_ports(request, &first, &last))
		return STATUS_BAD_VALUE;
	memset(request->data + wire_offset(IB_EXTENDED_SELECT2), 0,
	       request->data_room - wire_offset(IB_EXTENDED_SELECT2));
	for (const struct column *column = sheet->columns; column < sheet->columns + SELECT_BITS;
	     column++) {
		uint64_t sum = 0;

		for (port_id port = first; column->field && port <= last; port++)
			if (!g_uint64_checked_add(
				    &sum, sum,
				    sim_counter(request->sim, port, column->bank, column->counter)))
				sum = UINT64_MAX;
		if (sum)
			wire_set(request->data, column->field, MIN(sum, wire_mask(column->field)));
	}
	return 0;
}

static unsigned clear_counters(struct sim_request *request)
{
	const struct sheet *sheet = sheet_of(request->attribute);
	uint64_t selected = wire_get(request->data, IB_PMA_SELECT) |
			    wire_get(request->data, sheet->select2) << 16;
	port_id first, last;

	if (!select_ports(request, &first, &last))
		return STATUS_BAD_VALUE;
	for (unsigned bit = 0; bit < SELECT_BITS; bit++) {
		const struct column *column = &sheet->columns[bit];

		for (port_id port = first; column->field && selected >> bit & 1 && port <= last;
		     port++)
			sim_counter_clear(request->sim, port, column->bank, column->counter);
	}
	return 0;
}

unsigned sim_ib_get_class_info(struct sim_request *request)
{
	wire_set(request->data, IB_CLASS_INFO_BASE_VERSION, IB_BASE_VERSION);
	wire_set(request->data, IB_CLASS_INFO_CLASS_VERSION,
		 wire_get(request->mad, MAD_CLASS_VERSION));
	wire_set(request->data, IB_CLASS_INFO_RESPONSE_TIME, SIM_IB_RESPONSE_TIME);
	return 0;
}

static unsigned get_class_info(struct sim_request *request)
{
	wire_set(request->data, IB_CLASS_INFO_CAPABILITIES,
		 PMA_CAP_EXTENDED | PMA_CAP_TRANSMIT_WAIT | PMA_CAP_QP1_DROPPED |
			 (sim_request_node(request)->type == NODE_SWITCH ? PMA_CAP_ALL_PORTS : 0));
	wire_set(request->data, IB_CLASS_INFO_CAPABILITIES2, PMA_CAP2_EXTENDED_ERRORS);
	return sim_ib_get_class_info(request);
}

/* No sampling is offered, but readers of PortXmitWait come here for the length of a tick. */
static unsigned get_samples_control(struct sim_request *request)
{
	port_id first, last;

	if (!select_ports(request, &first, &last))
		return STATUS_BAD_VALUE;
	wire_set(request->data, IB_SAMPLES_TICK, 0);
	wire_set(request->data, IB_SAMPLES_COUNTER_WIDTH, SAMPLES_32_BITS);
	return 0;
}

static const struct sim_attribute attributes[] = {
	{ ATTR_PORT_COUNTERS_EXTENDED, "PortCountersExtended", get_counters, clear_counters,
	  .reads_data = true },
	{ ATTR_PORT_COUNTERS, "PortCounters", get_counters, clear_counters, .reads_data = true },
	{ ATTR_CLASS_PORT_INFO, "ClassPortInfo", get_class_info },
	{ ATTR_RECEIVE_ERROR_DETAILS, "PortRcvErrorDetails", get_counters, clear_counters,
	  .reads_data = true },
	{ ATTR_TRANSMIT_DISCARD_DETAILS, "PortXmitDiscardDetails", get_counters, clear_counters,
	  .reads_data = true },
	{ ATTR_PORT_SAMPLES_CONTROL, "PortSamplesControl", get_samples_control,
	  .reads_data = true },
	{ 0 },
};

const struct sim_agent sim_ib_performance_agent = { CLASS_PERFORMANCE, IB_BASE_VERSION,
						    IB_PMA_CLASS_VERSION, IB_PMA_DATA, attributes };
