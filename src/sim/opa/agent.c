/* The subnet management agent: its table of attributes, ranges of ports, and aggregates. */
#include "sim/opa/opa.h"

unsigned sim_opa_answer_size(struct sim_request *request, size_t size)
{
	if (size > request->data_room)
		return sim_refuse(request, request->end, "%zu bytes are needed, but only %zu fit",
				  size, request->data_room);
	request->data_size = opa_padded(size);
	return 0;
}

unsigned sim_opa_answer_plain(struct sim_request *request, size_t size)
{
	if (request->modifier)
		return sim_refuse(request, request->end, "the modifier must be 0, not %#x",
				  request->modifier);
	return sim_opa_answer_size(request, size);
}

static unsigned visit_ports(struct sim_request *request, size_t size, bool all,
			    sim_opa_port_fn *visit)
{
	const struct node *node = sim_request_node(request);
	unsigned count = opa_mod_get(request->modifier, OPA_MOD_COUNT);
	unsigned number = opa_mod_get(request->modifier, OPA_MOD_PORT);
	bool is_switch = node->type == NODE_SWITCH;
	port_id first = is_switch ? node->port0 + number : request->arrival;
	unsigned status;

	if (count == 0 || (is_switch ? number + count > node->port_count + 1U : count > 1) ||
	    (all && count > 1))
		return sim_refuse(request, request->end, "it has no %u ports from port %u", count,
				  number);
	status = sim_opa_answer_size(request, (count - 1) * opa_padded(size) + size);
	if (all && is_switch)
		count = node->port_count + 1 - number;
	for (unsigned i = 0; i < count && !status; i++)
		status =
			visit(request, first + i, request->data + (all ? 0 : i * opa_padded(size)));
	return status;
}

unsigned sim_opa_read_ports(struct sim_request *request, size_t size, sim_opa_port_fn *read)
{
	return visit_ports(request, size, false, read);
}

unsigned sim_opa_write_ports(struct sim_request *request, size_t size, sim_opa_port_fn *write)
{
	return visit_ports(request, size, opa_mod_get(request->modifier, OPA_MOD_ALL_PORTS), write);
}

static unsigned get_description(struct sim_request *request)
{
	unsigned status = sim_opa_answer_plain(request, NODE_DESCRIPTION_SIZE);

	return status ? status : sim_get_node_description(request);
}

/* Omni-Path has four more bytes before the GUIDs, and is otherwise laid out as InfiniBand. */
static void put_node_info(const struct sim_request *request, unsigned offset)
{
	wire_set(request->data, IB_NODE_BASE_VERSION, OPA_BASE_VERSION);
	wire_set(request->data, IB_NODE_CLASS_VERSION, OPA_CLASS_VERSION);
	sim_put_node_info(request, offset);
}

static unsigned get_node_info(struct sim_request *request)
{
	unsigned status = sim_opa_answer_plain(request, OPA_NODE_INFO_SIZE);

	if (!status)
		put_node_info(request, OPA_NODE_INFO_SIZE - IB_NODE_INFO_SIZE);
	return status;
}

static unsigned get_probe(struct sim_request *request)
{
	put_node_info(request, 0);
	return 0;
}

static bool has_key(const uint8_t *block, unsigned count, unsigned key)
{
	for (unsigned i = 0; i < count; i++)
		if (wire_get(block, wire_item(PKEY_ENTRY, i)) == key)
			return true;
	return false;
}

static unsigned visit_pkeys(struct sim_request *request, bool writing)
{
	bool is_switch = sim_request_node(request)->type == NODE_SWITCH;
	unsigned count = opa_mod_get(request->modifier, OPA_MOD_COUNT);
	unsigned block = opa_mod_get(request->modifier, OPA_MOD_PKEY_BLOCK);
	unsigned number = is_switch ? opa_mod_get(request->modifier, OPA_MOD_PKEY_PORT) : 0;
	port_id port = sim_request_port(request, number);
	unsigned status;

	if (port == NO_PORT || count == 0)
		return sim_refuse(request, request->end, "it has no %u P_Key blocks on port %u",
				  count, number);
	status = sim_opa_answer_size(request, (size_t)count * OPA_BLOCK_SIZE);
	if (!status && writing && !is_switch && block == 0 &&
	    !has_key(request->data, MIN(sim_pkey_capacity(request->sim, port), PKEY_BLOCK_KEYS),
		     OPA_PKEY_LIMITED))
		return sim_refuse(request, port, "an adapter's P_Key table must hold 0x7fff");
	for (unsigned i = 0; i < count && !status; i++) {
		uint8_t *data = request->data + (size_t)i * OPA_BLOCK_SIZE;

		status = writing ? sim_pkeys_set(request, port, block + i, data)
				 : sim_pkeys_get(request, port, block + i, data);
	}
	return status;
}

static unsigned get_pkeys(struct sim_request *request)
{
	return visit_pkeys(request, false);
}

static unsigned set_pkeys(struct sim_request *request)
{
	return visit_pkeys(request, true);
}

static unsigned serve_segment(struct sim_request *request, uint8_t *segment)
{
	struct sim_request part = *request;
	unsigned status;

	part.attribute = wire_get(segment, OPA_SEGMENT_ATTRIBUTE);
	part.modifier = wire_get(segment, OPA_SEGMENT_MODIFIER);
	part.data = segment + OPA_SEGMENT_HEADER_SIZE;
	part.data_size = part.data_room = opa_segment_size(segment) - OPA_SEGMENT_HEADER_SIZE;
	if (part.attribute == ATTR_OPA_AGGREGATE)
		return STATUS_BAD_ATTRIBUTE;
	status = sim_serve_attribute(&sim_opa_subnet_agent, &part);
	request->silent = part.silent;
	return status;
}

/* Serves a Set too. Like hfi1, an adapter does not flag the segment that had a bad value. */
static unsigned serve_aggregate(struct sim_request *request)
{
	unsigned count = opa_mod_get(request->modifier, OPA_MOD_SEGMENTS);
	bool is_switch = sim_request_node(request)->type == NODE_SWITCH;
	unsigned status = 0;

	request->data_size = 0;
	if (count == 0 || count > OPA_MAX_SEGMENTS)
		return sim_refuse(request, request->end, "%u segments are not allowed", count);
	for (unsigned i = 0; i < count && !status; i++) {
		uint8_t *segment = request->data + request->data_size;
		size_t left = request->data_room - request->data_size;

		if (left < OPA_SEGMENT_HEADER_SIZE || left < opa_segment_size(segment))
			return sim_refuse(request, request->end,
					  "segment %u passes the packet's end", i + 1);
		request->data_size += opa_segment_size(segment);
		status = serve_segment(request, segment);
		if (status && (is_switch || status != STATUS_BAD_VALUE))
			wire_set(segment, OPA_SEGMENT_ERROR, 1);
	}
	return status;
}

static unsigned set_aggregate(G_GNUC_UNUSED struct sim_request *request)
{
	return 0;
}

bool sim_opa_admit(struct sim_request *request)
{
	uint16_t pkey = request->packet->pkey;

	if (pkey == OPA_PKEY_FULL ||
	    (request->sender == request->end &&
	     (pkey == OPA_PKEY_LIMITED || mad_dialect(request->mad) == DIALECT_IB)))
		return true;
	sim_counter_add(request->sim, request->arrival, SIM_RECEIVE_CONSTRAINT_ERRORS, 1);
	return false;
}

#define ANY(id, name, get, set)                         \
	{                                               \
		id, name, get, set, SIM_ANY_NODE, false \
	}
#define SWITCH(id, name, get, set)                         \
	{                                                  \
		id, name, get, set, SIM_SWITCH_ONLY, false \
	}

static const struct sim_attribute attributes[] = {
	{ ATTR_OPA_AGGREGATE, "Aggregate", serve_aggregate, set_aggregate, SIM_ANY_NODE, true },
	ANY(ATTR_NODE_DESCRIPTION, "NodeDescription", get_description, NULL),
	ANY(ATTR_NODE_INFO, "NodeInfo", get_node_info, NULL),
	ANY(ATTR_PORT_INFO, "PortInfo", sim_opa_get_port_info, sim_opa_set_port_info),
	ANY(ATTR_OPA_PORT_STATE_INFO, "PortStateInfo", sim_opa_get_port_states,
	    sim_opa_set_port_states),
	ANY(ATTR_PKEY_TABLE, "P_KeyTable", get_pkeys, set_pkeys),
	ANY(ATTR_OPA_SL_TO_SC, "SLtoSC", sim_opa_get_level_map, sim_opa_set_level_map),
	ANY(ATTR_OPA_SC_TO_SL, "SCtoSL", sim_opa_get_level_map, sim_opa_set_level_map),
	ANY(ATTR_OPA_SC_TO_VL_TRANSMIT, "SCtoVLt", sim_opa_get_lane_map, sim_opa_set_lane_map),
	ANY(ATTR_OPA_SC_TO_VL_NEIGHBOR, "SCtoVLnt", sim_opa_get_lane_map, sim_opa_set_lane_map),
	SWITCH(ATTR_OPA_SC_TO_VL_RECEIVE, "SCtoVLr", sim_opa_get_lane_map, sim_opa_set_lane_map),
	SWITCH(ATTR_OPA_SC_TO_SC, "SCtoSC", sim_opa_get_sc_to_sc, sim_opa_set_sc_to_sc),
	ANY(ATTR_VL_ARBITRATION, "VLArbitration", sim_opa_get_arbitration, sim_opa_set_arbitration),
	ANY(ATTR_OPA_BUFFER_CONTROL, "BufferControl", sim_opa_get_buffers, sim_opa_set_buffers),
	ANY(ATTR_LED_INFO, "LedInfo", sim_opa_get_led, sim_opa_set_led),
	ANY(ATTR_OPA_CABLE_INFO, "CableInfo", sim_opa_get_cable, NULL),
	SWITCH(ATTR_SWITCH_INFO, "SwitchInfo", sim_opa_get_switch_info, sim_opa_set_switch_info),
	SWITCH(ATTR_LINEAR_FORWARDING, "LinearForwardingTable", sim_opa_get_blocks,
	       sim_opa_set_blocks),
	SWITCH(ATTR_MULTICAST_FORWARDING, "MulticastForwardingTable", sim_opa_get_blocks,
	       sim_opa_set_blocks),
	SWITCH(ATTR_OPA_PORT_GROUPS, "PortGroupTable", sim_opa_get_blocks, sim_opa_set_blocks),
	SWITCH(ATTR_OPA_PORT_GROUP_FORWARDING, "PortGroupForwardingTable", sim_opa_get_blocks,
	       sim_opa_set_blocks),
	ANY(ATTR_OPA_CONGESTION_INFO, "CongestionInfo", sim_opa_get_congestion_info, NULL),
	SWITCH(ATTR_OPA_SWITCH_CONGESTION_LOG, "SwitchCongestionLog", sim_opa_get_congestion_log,
	       NULL),
	SWITCH(ATTR_OPA_SWITCH_CONGESTION, "SwitchCongestionSetting", sim_opa_get_switch_congestion,
	       sim_opa_set_switch_congestion),
	SWITCH(ATTR_OPA_SWITCH_PORT_CONGESTION, "SwitchPortCongestionSetting",
	       sim_opa_get_port_congestion, sim_opa_set_port_congestion),
	{ ATTR_OPA_HFI_CONGESTION_LOG, "HFICongestionLog", sim_opa_get_congestion_log, NULL,
	  SIM_NOT_SWITCH, false },
	{ ATTR_OPA_HFI_CONGESTION, "HFICongestionSetting", sim_opa_get_adapter_congestion,
	  sim_opa_set_adapter_congestion, SIM_NOT_SWITCH, false },
	{ ATTR_OPA_CONGESTION_TABLE, "HFICongestionControlTable", sim_opa_get_congestion_table,
	  sim_opa_set_congestion_table, SIM_NOT_SWITCH, false },
	{ 0 },
};

const struct sim_agent sim_opa_subnet_agent = { .mad_class = CLASS_SM_LID_ROUTED,
						.base_version = OPA_BASE_VERSION,
						.class_version = OPA_CLASS_VERSION,
						.attributes = attributes,
						.admit = sim_opa_admit };

/* Software tells the two kinds of port apart by asking for NodeInfo in InfiniBand's format. */
static const struct sim_attribute probe_attributes[] = {
	ANY(ATTR_NODE_INFO, "NodeInfo", get_probe, NULL),
	{ 0 },
};

const struct sim_agent sim_opa_probe_agent = { .mad_class = CLASS_SM_LID_ROUTED,
					       .base_version = IB_BASE_VERSION,
					       .class_version = 1,
					       .attributes = probe_attributes,
					       .admit = sim_opa_admit };
