/* InfiniBand's subnet management agent. PortInfo has a file of its own. */
#include "sim/ib/ib.h"

enum { SL_TO_VL_SIZE = 8, ALL_OUTPUT_PORTS = 1 << 16, ALL_INPUT_PORTS = 1 << 17 };
enum { LOW_ARBITRATION = 1, HIGH_ARBITRATION = 3, LED_ON = 0x80 };

static const wire_field stored_switch_fields[] = { IB_SWITCH_DEFAULT_PORT,
						   IB_SWITCH_DEFAULT_MULTICAST_PRIMARY,
						   IB_SWITCH_DEFAULT_MULTICAST_OTHER,
						   IB_SWITCH_LIFE_TIME };

static unsigned get_node_info(struct sim_request *request)
{
	wire_set(request->data, IB_NODE_BASE_VERSION, IB_BASE_VERSION);
	wire_set(request->data, IB_NODE_CLASS_VERSION, 1);
	sim_put_node_info(request, 0);
	return 0;
}

static unsigned get_switch_info(struct sim_request *request)
{
	const struct node *node = sim_request_node(request);
	const struct sim_switch *tables = sim_switch(request->sim, request->node);
	uint8_t *data = request->data;

	sim_held_read(request->sim, request->end, HELD_SWITCH_INFO, 0, data, IB_SWITCH_INFO_SIZE);
	wire_set(data, IB_SWITCH_LINEAR_CAP, node->unicast_capacity);
	wire_set(data, IB_SWITCH_MULTICAST_CAP, node->multicast_capacity);
	/* Some Mellanox switches show nonsense until the top has been written. */
	wire_set(data, IB_SWITCH_LINEAR_TOP,
		 tables->unicast_top
			 ?: request->sim->nodes[request->node].lies & SIM_LIE_TOP
			    ? IB_PERMISSIVE_LID
			    : 0);
	wire_set(data, IB_SWITCH_MULTICAST_TOP, tables->multicast_top);
	wire_set(data, IB_SWITCH_PORT_STATE_CHANGE, tables->port_state_change);
	wire_set(data, IB_SWITCH_OPTIMIZED_SL_TO_VL, 1);
	wire_set(data, IB_SWITCH_ENFORCEMENT_CAP, node->enforcement_capacity);
	wire_set(data, IB_SWITCH_INBOUND_ENFORCEMENT_CAP, node->enforcement_capacity > 0);
	wire_set(data, IB_SWITCH_OUTBOUND_ENFORCEMENT_CAP, node->enforcement_capacity > 0);
	wire_set(data, IB_SWITCH_FILTER_RAW_INBOUND_CAP, 1);
	wire_set(data, IB_SWITCH_FILTER_RAW_OUTBOUND_CAP, 1);
	wire_set(data, IB_SWITCH_ENHANCED_PORT0, node->enhanced_port0);
	return 0;
}

static unsigned set_switch_info(struct sim_request *request)
{
	const uint8_t *data = request->data;
	uint8_t stored[IB_SWITCH_INFO_SIZE] = { 0 };
	unsigned status = sim_unicast_set_top(request, wire_get(data, IB_SWITCH_LINEAR_TOP));

	for (size_t index = 0; index < G_N_ELEMENTS(stored_switch_fields); index++)
		wire_set(stored, stored_switch_fields[index],
			 wire_get(data, stored_switch_fields[index]));
	sim_held_write(request->sim, request->end, HELD_SWITCH_INFO, 0, stored, sizeof stored);
	if (wire_get(data, IB_SWITCH_PORT_STATE_CHANGE))
		sim_switch(request->sim, request->node)->port_state_change = false;
	if (request->sim->fabric->ports[request->end].capabilities & CAP_MULTICAST_TOP)
		status |= sim_multicast_set_top(request, wire_get(data, IB_SWITCH_MULTICAST_TOP));
	return status;
}

/* How many entries of the block exist. */
static unsigned guids_in_block(const struct sim_request *request)
{
	uint64_t capacity = sim_port_status(request->sim, request->end).guid_count;
	uint64_t first = (uint64_t)request->modifier * IB_GUID_BLOCK_GUIDS;

	return first < capacity ? MIN(capacity - first, IB_GUID_BLOCK_GUIDS) : 0;
}

static unsigned get_guids(struct sim_request *request)
{
	unsigned count = guids_in_block(request);

	for (unsigned index = 0; index < count; index++)
		wire_set(request->data, wire_item(IB_GUID_ENTRY, index),
			 sim_guid_at(request->sim, request->end,
				     request->modifier * IB_GUID_BLOCK_GUIDS + index));
	return count ? 0 : STATUS_BAD_VALUE;
}

/* The port's own GUID is read-only: sim_guid_at() never looks at what is stored in its place. */
static unsigned set_guids(struct sim_request *request)
{
	unsigned count = guids_in_block(request);

	if (!count)
		return sim_refuse(request, request->end, "GUIDInfo block %u is past GUIDCap",
				  request->modifier);
	sim_held_write(request->sim, request->end, HELD_GUIDS, request->modifier * IB_SMP_DATA_SIZE,
		       request->data, count * wire_size(IB_GUID_ENTRY));
	sim_raise_event(request->sim, request->end, SIM_GID_CHANGE);
	return 0;
}

/* Only a switch looks at the port in a table's modifier. */
static port_id table_port(const struct sim_request *request, unsigned number)
{
	return sim_request_port(request,
				sim_request_node(request)->type == NODE_SWITCH ? number : 0);
}

static unsigned get_pkeys(struct sim_request *request)
{
	port_id port = table_port(request, request->modifier >> 16);

	if (port == NO_PORT)
		return STATUS_BAD_VALUE;
	return sim_pkeys_get(request, port, request->modifier & 0xffff, request->data);
}

static unsigned set_pkeys(struct sim_request *request)
{
	port_id port = table_port(request, request->modifier >> 16);

	if (port == NO_PORT)
		return sim_refuse_port(request, request->modifier >> 16);
	return sim_pkeys_set(request, port, request->modifier & 0xffff, request->data);
}

/* An output port holds one map for all inputs until they differ. NULL maps all to VL0. */
static const uint8_t *lane_map(const struct sim *sim, unsigned input, port_id out)
{
	size_t size;
	const uint8_t *maps = held_get(sim->fabric, out, HELD_SL_TO_VL, &size);

	return size > SL_TO_VL_SIZE ? maps + input * SL_TO_VL_SIZE : maps;
}

bool sim_ib_has_lane(const struct sim *sim, port_id in, port_id out, unsigned sl)
{
	const uint8_t *map = lane_map(sim, sim->fabric->ports[in].number, out);

	return !map ||
	       wire_get(map, wire_item(IB_SL_TO_VL_ENTRY, sl % 16)) < sim->fabric->ports[out].lanes;
}

static unsigned get_lane_map(struct sim_request *request)
{
	unsigned input = request->modifier >> 8 & 0xff;
	port_id out = table_port(request, request->modifier & 0xff);

	if (out == NO_PORT || table_port(request, input) == NO_PORT)
		return STATUS_BAD_VALUE;
	const uint8_t *map = lane_map(request->sim, input, out);

	if (map)
		memcpy(request->data, map, SL_TO_VL_SIZE);
	return 0;
}

static void write_lane_map(const struct sim_request *request, port_id out)
{
	const struct node *node = sim_request_node(request);
	uint8_t maps[NODE_MAX_PORTS + 1][SL_TO_VL_SIZE] = { 0 };
	unsigned count = 1;

	if (node->type == NODE_SWITCH && !(request->modifier & ALL_INPUT_PORTS))
		count += node->port_count;
	for (unsigned input = 0; input < count; input++) {
		const uint8_t *map = count == 1 || input == (request->modifier >> 8 & 0xff)
					     ? request->data
					     : lane_map(request->sim, input, out);

		if (map)
			memcpy(maps[input], map, SL_TO_VL_SIZE);
	}
	if (memcmp(maps, maps + 1, (count - 1) * sizeof *maps) == 0)
		count = 1;
	held_set(request->sim->fabric, out, HELD_SL_TO_VL, maps, count * sizeof *maps);
}

static unsigned set_lane_map(struct sim_request *request)
{
	const struct node *node = sim_request_node(request);
	unsigned input = request->modifier >> 8 & 0xff, output = request->modifier & 0xff;
	port_id out = table_port(request, output);

	if (out == NO_PORT || table_port(request, input) == NO_PORT)
		return sim_refuse_port(request, MAX(input, output));
	if (node->type != NODE_SWITCH || !(request->modifier & ALL_OUTPUT_PORTS)) {
		write_lane_map(request, out);
		return 0;
	}
	for (unsigned number = 0; number <= node->port_count; number++)
		write_lane_map(request, node->port0 + number);
	return 0;
}

/* Blocks 2 and 4 would continue tables of more than 32 entries. */
static unsigned access_arbitration(struct sim_request *request, bool write)
{
	unsigned block = request->modifier >> 16, number = request->modifier & 0xffff;
	size_t offset = (block - 1) * IB_SMP_DATA_SIZE;
	size_t size = SIM_IB_ARBITRATION_ENTRIES * wire_size(IB_ARBITRATION_ENTRY);
	port_id port = table_port(request, number);

	if (port == NO_PORT)
		return sim_refuse_port(request, number);
	if (block != LOW_ARBITRATION && block != HIGH_ARBITRATION)
		return sim_refuse(request, port,
				  "VL arbitration block %u is past the tables' %u entries", block,
				  SIM_IB_ARBITRATION_ENTRIES);
	if (write)
		sim_held_write(request->sim, port, HELD_ARBITRATION, offset, request->data, size);
	else
		sim_held_read(request->sim, port, HELD_ARBITRATION, offset, request->data, size);
	return 0;
}

static unsigned get_arbitration(struct sim_request *request)
{
	return access_arbitration(request, false);
}

static unsigned set_arbitration(struct sim_request *request)
{
	return access_arbitration(request, true);
}

static unsigned get_unicast(struct sim_request *request)
{
	return sim_unicast_get(request, request->modifier, request->data);
}

static unsigned set_unicast(struct sim_request *request)
{
	return sim_unicast_set(request, request->modifier, request->data);
}

static unsigned access_multicast(struct sim_request *request, bool write)
{
	const struct node *node = sim_request_node(request);
	unsigned position = request->modifier >> 28;
	uint32_t first = (request->modifier & 0x1ff) * IB_MFT_BLOCK_MLIDS;

	if (first >= node->multicast_capacity ||
	    position * IB_MFT_POSITION_PORTS > node->port_count)
		return sim_refuse(request, request->end,
				  "multicast block %u at position %u is past the table's %u groups "
				  "of %u ports",
				  first / IB_MFT_BLOCK_MLIDS, position, node->multicast_capacity,
				  node->port_count);
	for (unsigned index = 0; index < MIN(IB_MFT_BLOCK_MLIDS, node->multicast_capacity - first);
	     index++) {
		uint8_t *entry = request->data + index * wire_size(IB_MFT_ENTRY);

		if (write)
			sim_multicast_set(request->sim, request->node, first + index, position,
					  IB_MFT_POSITION_PORTS, wire_get(entry, IB_MFT_ENTRY));
		else
			wire_set(entry, IB_MFT_ENTRY,
				 sim_multicast_get(request->sim, request->node, first + index,
						   position, IB_MFT_POSITION_PORTS));
	}
	return 0;
}

static unsigned get_multicast(struct sim_request *request)
{
	return access_multicast(request, false);
}

static unsigned set_multicast(struct sim_request *request)
{
	return access_multicast(request, true);
}

static unsigned get_led(struct sim_request *request)
{
	request->data[0] = request->sim->nodes[request->node].led ? LED_ON : 0;
	return 0;
}

static unsigned set_led(struct sim_request *request)
{
	request->sim->nodes[request->node].led = request->data[0] & LED_ON;
	return 0;
}

/* The busiest come first. */
static const struct sim_attribute attributes[] = {
	{ ATTR_LINEAR_FORWARDING, "LinearForwardingTable", get_unicast, set_unicast,
	  SIM_SWITCH_ONLY },
	{ ATTR_PORT_INFO, "PortInfo", sim_ib_get_port_info, sim_ib_set_port_info },
	{ ATTR_NODE_INFO, "NodeInfo", get_node_info },
	{ ATTR_PKEY_TABLE, "P_KeyTable", get_pkeys, set_pkeys },
	{ ATTR_NODE_DESCRIPTION, "NodeDescription", sim_get_node_description },
	{ ATTR_SWITCH_INFO, "SwitchInfo", get_switch_info, set_switch_info, SIM_SWITCH_ONLY },
	{ ATTR_MULTICAST_FORWARDING, "MulticastForwardingTable", get_multicast, set_multicast,
	  SIM_SWITCH_ONLY },
	{ ATTR_SL_TO_VL, "SLtoVLMappingTable", get_lane_map, set_lane_map },
	{ ATTR_VL_ARBITRATION, "VLArbitrationTable", get_arbitration, set_arbitration },
	{ ATTR_GUID_INFO, "GUIDInfo", get_guids, set_guids },
	{ ATTR_MELLANOX_PORT_INFO, "ExtendedPortInfo", sim_ib_get_mellanox_port_info,
	  sim_ib_set_mellanox_port_info },
	{ ATTR_LED_INFO, "LedInfo", get_led, set_led },
	{ 0 },
};

const struct sim_agent sim_ib_subnet_agent = { CLASS_SM_LID_ROUTED, IB_BASE_VERSION, 1,
					       .attributes = attributes };
