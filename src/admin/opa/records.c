/* The records that an Omni-Path fabric serves, and those of them that report what ports hold. */
#include "admin/opa/records.h"

#define PORT_RECORD(attribute, name, ...)                                             \
	&(const struct record_type)                                                   \
	{                                                                             \
		attribute, .layout = &opa_##name##_layout, .list = port_records_list, \
			   .ports = &(const struct port_records)                      \
		{                                                                     \
			__VA_ARGS__                                                   \
		}                                                                     \
	}

/* An attribute that is served just as it is held. */
#define END_RECORD(attribute, name, scope, kind, size)                      \
	PORT_RECORD(attribute, name, scope, OPA_RECORD_LID, .held = (kind), \
		    .data = OPA_RECORD_DATA(size))

#define LINK_RECORD(attribute, name, kind, size)                                       \
	PORT_RECORD(attribute, name, SCOPE_ALL_PORTS, OPA_RECORD_LID, OPA_RECORD_PORT, \
		    .held = (kind), .data = OPA_RECORD_DATA(size), .live_only = true)

static bool fill_node(const struct query *query, port_id port, unsigned index G_GNUC_UNUSED,
		      uint8_t *record)
{
	port_records_describe(query, port, record, OPA_NODE_RECORD_DESCRIPTION);
	return true;
}

static const struct record_type node_record = {
	SA_NODE,
	RECORD_FOR_ANY_HOST,
	.layout = &opa_node_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_END_PORTS, OPA_RECORD_LID, .held = HELD_NODE_INFO,
					 .data = OPA_RECORD_DATA(OPA_NODE_INFO_SIZE),
					 .fill = fill_node,
					 .port_guid = IN_OPA_RECORD(OPA_NODE_PORT_GUID),
					 .node_guid = IN_OPA_RECORD(OPA_NODE_GUID) },
};

static bool fill_port(const struct query *query, port_id port G_GNUC_UNUSED,
		      unsigned index G_GNUC_UNUSED, uint8_t *record)
{
	if (!query->sees_keys)
		wire_set(record, IN_OPA_RECORD(OPA_PORT_M_KEY), 0);
	return true;
}

/* Enough for the InfiniBand programs that look for targets, such as srp_daemon. */
static bool fill_ib_format_port(const struct query *query, port_id id, unsigned index G_GNUC_UNUSED,
				uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	const struct port *port = &fabric->ports[id], *end = &fabric->ports[port_end(fabric, id)];
	uint8_t *info = record + wire_offset(IB_PORT_RECORD_INFO);

	if (port == end && port->number)
		wire_set(record, IB_PORT_RECORD_PORT, 0);
	wire_set(info, IB_PORT_GID_PREFIX, query->view->options->subnet_prefix);
	wire_set(info, IB_PORT_LID, end->lid);
	wire_set(info, IB_PORT_LMC, end->lmc);
	wire_set(info, IB_PORT_CAPABILITIES, end->capabilities);
	wire_set(info, IB_PORT_LOCAL_PORT, port->number);
	wire_set(info, IB_PORT_STATE, port->state);
	wire_set(info, IB_PORT_PHYSICAL_STATE, port->physical_state);
	wire_set(info, IB_PORT_NEIGHBOR_MTU, MTU_2048);
	wire_set(info, IB_PORT_MTU_CAP, MTU_2048);
	return end->lid <= IB_UNICAST_LID_MAX;
}

static const struct record_type ib_format_port_record = {
	SA_PORT_INFO,
	RECORD_FOR_ANY_HOST,
	.layout = &ib_port_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_PORT_RECORD_PORT,
					 .count = port_records_one, .fill = fill_ib_format_port,
					 .live_only = true, .subsets = PORT_BY_CAPABILITIES,
					 .switch_components = PORT_BY_NUMBER },
};

/* An ingress port holds one map for all egress ports, or one for each from port 1. */
static bool fill_sc_to_sc(const struct query *query, port_id in, unsigned out, uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	size_t size, offset = (size_t)(out - 1) * OPA_MAP_SIZE;
	const uint8_t *maps = held_get(fabric, in, HELD_SC_TO_SC, &size);

	if (!size || !fabric->ports[in].number ||
	    fabric->ports[port_end(fabric, in) + out].peer == NO_PORT)
		return false;
	wire_set_bytes(record, OPA_RECORD_DATA(OPA_MAP_SIZE), maps + (offset < size ? offset : 0));
	return true;
}

static unsigned mft_positions(const struct query *query, port_id port)
{
	return port_node(query->view->fabric, port)->port_count / OPA_POSITION_PORTS + 1;
}

static unsigned count_mft(const struct query *query, port_id port)
{
	return (port_records_groups(query) + OPA_BLOCK_MASKS - 1) / OPA_BLOCK_MASKS *
	       mft_positions(query, port);
}

static bool fill_mft(const struct query *query, port_id port, unsigned index, uint8_t *record)
{
	unsigned block = index / mft_positions(query, port);
	unsigned position = index % mft_positions(query, port);

	wire_set(record, OPA_MFT_RECORD_BLOCK, block);
	wire_set(record, OPA_MFT_RECORD_POSITION, position);
	for (unsigned i = 0; i < OPA_BLOCK_MASKS; i++)
		wire_set(record, wire_item(IN_OPA_RECORD(OPA_MASK_ENTRY), i),
			 port_records_group_mask(query, port, block * OPA_BLOCK_MASKS + i)
				 .words[position]);
	return true;
}

static bool fill_manager(const struct query *query, port_id port, unsigned index G_GNUC_UNUSED,
			 uint8_t *record)
{
	const struct known_manager *manager = port_records_manager(query, port);

	if (!manager)
		return false;
	wire_set(record, IN_OPA_RECORD(OPA_SM_GUID), manager->guid);
	wire_set(record, IN_OPA_RECORD(OPA_SM_ACTIVITY), manager->activity);
	wire_set(record, IN_OPA_RECORD(OPA_SM_PRIORITY), manager->priority);
	wire_set(record, IN_OPA_RECORD(OPA_SM_INITIAL_PRIORITY), manager->priority);
	wire_set(record, IN_OPA_RECORD(OPA_SM_STATE), manager->state);
	return true;
}

/* Groups above the top are left over, and dead. */
static unsigned count_port_group_blocks(const struct query *query, port_id port)
{
	const uint8_t *info = held_get(query->view->fabric, port, HELD_SWITCH_INFO, NULL);

	return info ? (wire_get(info, OPA_SWITCH_GROUP_TOP) + OPA_BLOCK_MASKS - 1) / OPA_BLOCK_MASKS
		    : 0;
}

/* Up to the last block that has a key in it. */
static unsigned count_pkey_blocks(const struct query *query, port_id port)
{
	size_t size;
	const uint8_t *keys = held_get(query->view->fabric, port, HELD_PKEYS, &size);

	while (size && !keys[size - 1])
		size--;
	return (size + OPA_BLOCK_SIZE - 1) / OPA_BLOCK_SIZE;
}

static bool is_external(const struct query *query, port_id port, unsigned index G_GNUC_UNUSED,
			uint8_t *record G_GNUC_UNUSED)
{
	return query->view->fabric->ports[port].number;
}

static unsigned count_cable_reads(const struct query *query, port_id port)
{
	return held_get(query->view->fabric, port, HELD_CABLE_INFO, NULL)
		       ? wire_get(query->wanted, OPA_CABLE_RECORD_LAST) / OPA_CABLE_READ_SIZE + 1
		       : 0;
}

static bool fill_cable(const struct query *query, port_id port, unsigned index, uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	size_t size, done = (size_t)index * OPA_CABLE_READ_SIZE;
	const uint8_t *page = held_get(fabric, port, HELD_CABLE_INFO, &size);
	const uint8_t *info = held_get(fabric, port, HELD_PORT_INFO, NULL);
	size_t address = wire_get(query->wanted, OPA_CABLE_RECORD_ADDRESS) + done;
	size_t length =
		MIN(wire_get(query->wanted, OPA_CABLE_RECORD_LAST) + 1 - done, OPA_CABLE_READ_SIZE);

	if (address - OPA_CABLE_IDENTITY_PAGE + length > size)
		return false;
	wire_set(record, OPA_CABLE_RECORD_ADDRESS, address);
	wire_set(record, OPA_CABLE_RECORD_LAST, length - 1);
	wire_set(record, OPA_CABLE_RECORD_PORT_TYPE, info ? wire_get(info, OPA_PORT_TYPE) : 0);
	memcpy(record + wire_offset(OPA_RECORD_DATA(OPA_CABLE_READ_SIZE)),
	       page + (address - OPA_CABLE_IDENTITY_PAGE), length);
	return true;
}

/* The manager reads only the page that says what a cable is. */
static unsigned list_cables(struct query *query)
{
	unsigned address = wire_get(query->wanted, OPA_CABLE_RECORD_ADDRESS);

	if (!(query->mask & OPA_CABLE_BY_LENGTH) || !(query->mask & OPA_CABLE_BY_ADDRESS))
		return SA_TOO_FEW_COMPONENTS;
	if (address < OPA_CABLE_IDENTITY_PAGE ||
	    address + wire_get(query->wanted, OPA_CABLE_RECORD_LAST) >=
		    OPA_CABLE_IDENTITY_PAGE + OPA_CABLE_PAGE_SIZE)
		return SA_INVALID;
	return port_records_list(query);
}

static const struct record_type cable_record = {
	SA_OPA_CABLE_INFO,
	.layout = &opa_cable_layout,
	.list = list_cables,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, OPA_RECORD_LID, OPA_RECORD_PORT,
					 .count = count_cable_reads, .fill = fill_cable,
					 .live_only = true },
};

static unsigned count_congestion_blocks(const struct query *query, port_id port)
{
	size_t size;
	const uint8_t *table = held_get(query->view->fabric, port, HELD_CONGESTION_TABLE, &size);

	return size ? wire_get(table, OPA_CONGESTION_TABLE_LIMIT) / OPA_CONGESTION_BLOCK_ENTRIES + 1
		    : 0;
}

/* Each block comes with the limit of the whole table. */
static bool fill_congestion_table(const struct query *query, port_id port, unsigned block,
				  uint8_t *record)
{
	size_t size, first = wire_offset(OPA_CONGESTION_TABLE_ENTRY);
	size_t at = first + (size_t)block * OPA_CONGESTION_BLOCK_SIZE;
	const uint8_t *table = held_get(query->view->fabric, port, HELD_CONGESTION_TABLE, &size);

	wire_set(record, IN_OPA_RECORD(OPA_CONGESTION_TABLE_LIMIT),
		 wire_get(table, OPA_CONGESTION_TABLE_LIMIT));
	if (at < size)
		memcpy(record + wire_offset(IN_OPA_RECORD(OPA_CONGESTION_TABLE_ENTRY)), table + at,
		       MIN(size - at, OPA_CONGESTION_BLOCK_SIZE));
	return true;
}

const struct record_type *const opa_record_types[] = {
	&opa_class_info,
	&node_record,
	&opa_inform,
	&opa_inform_record,
	PORT_RECORD(SA_PORT_INFO, port, SCOPE_ALL_PORTS, OPA_RECORD_LID, OPA_RECORD_PORT,
		    .held = HELD_PORT_INFO, .data = OPA_RECORD_DATA(OPA_PORT_INFO_SIZE),
		    .fill = fill_port, .live_only = true, .subsets = OPA_PORT_BY_CAPABILITIES),
	PORT_RECORD(SA_LINK, link, SCOPE_ALL_PORTS, OPA_RECORD_LID, OPA_RECORD_PORT,
		    .count = port_records_cabled, .far_lid = OPA_LINK_TO_LID,
		    .far_port = OPA_LINK_TO_PORT),
	END_RECORD(SA_SWITCH_INFO, switch, SCOPE_SWITCHES, HELD_SWITCH_INFO, OPA_SWITCH_INFO_SIZE),
	PORT_RECORD(SA_SM_INFO, sm, SCOPE_END_PORTS, OPA_RECORD_LID, .count = port_records_one,
		    .fill = fill_manager),
	PORT_RECORD(SA_LINEAR_FORWARDING, lft, SCOPE_SWITCHES, OPA_RECORD_LID,
		    .block = OPA_LFT_RECORD_BLOCK, .count = port_records_lft_blocks,
		    .fill = port_records_fill_lft),
	PORT_RECORD(SA_MULTICAST_FORWARDING, mft, SCOPE_SWITCHES, OPA_RECORD_LID,
		    .count = count_mft, .fill = fill_mft),
	PORT_RECORD(SA_OPA_PORT_GROUPS, port_groups, SCOPE_SWITCHES, OPA_RECORD_LID,
		    .block = OPA_GROUPS_RECORD_BLOCK, .count = count_port_group_blocks,
		    .held = HELD_PORT_GROUPS, .data = OPA_RECORD_DATA(OPA_BLOCK_SIZE)),
	PORT_RECORD(SA_OPA_PORT_GROUP_FORWARDING, group_forwarding, SCOPE_SWITCHES, OPA_RECORD_LID,
		    .block = OPA_LFT_RECORD_BLOCK, .held = HELD_PORT_GROUP_FORWARDING,
		    .data = OPA_RECORD_DATA(OPA_BLOCK_SIZE)),
	PORT_RECORD(SA_PKEY_TABLE, pkey, SCOPE_ALL_PORTS, OPA_RECORD_LID, OPA_PKEY_RECORD_PORT,
		    OPA_PKEY_RECORD_BLOCK, .count = count_pkey_blocks, .held = HELD_PKEYS,
		    .data = OPA_RECORD_DATA(OPA_BLOCK_SIZE), .live_only = true),
	END_RECORD(SA_OPA_SL_TO_SC, level_map, SCOPE_END_PORTS, HELD_SL_TO_SC, OPA_MAP_SIZE),
	END_RECORD(SA_OPA_SC_TO_SL, level_map, SCOPE_END_PORTS, HELD_SC_TO_SL, OPA_MAP_SIZE),
	PORT_RECORD(SA_OPA_SC_TO_SC, sc_to_sc, SCOPE_SWITCH_PORTS, OPA_RECORD_LID, OPA_SC_RECORD_IN,
		    OPA_SC_RECORD_OUT, .count = port_records_each_port, .fill = fill_sc_to_sc,
		    .live_only = true),
	LINK_RECORD(SA_OPA_SC_TO_VL_TRANSMIT, lane_map, HELD_SC_TO_VL_TRANSMIT, OPA_MAP_SIZE),
	LINK_RECORD(SA_OPA_SC_TO_VL_NEIGHBOR, lane_map, HELD_SC_TO_VL_NEIGHBOR, OPA_MAP_SIZE),
	LINK_RECORD(SA_OPA_SC_TO_VL_RECEIVE, lane_map, HELD_SC_TO_VL_RECEIVE, OPA_MAP_SIZE),
	LINK_RECORD(SA_OPA_BUFFER_CONTROL, buffer, HELD_BUFFER_CONTROL, OPA_BUFFER_CONTROL_SIZE),
	PORT_RECORD(SA_VL_ARBITRATION, arbitration, SCOPE_ALL_PORTS, OPA_RECORD_LID,
		    OPA_RECORD_PORT, OPA_ARBITRATION_RECORD_SECTION, .held = HELD_ARBITRATION,
		    .data = OPA_RECORD_DATA(OPA_ARBITRATION_SECTION_SIZE), .fill = is_external,
		    .live_only = true),
	END_RECORD(SA_OPA_CONGESTION_INFO, congestion_info, SCOPE_END_PORTS, HELD_CONGESTION_INFO,
		   OPA_CONGESTION_INFO_SIZE),
	END_RECORD(SA_OPA_SWITCH_CONGESTION, switch_congestion, SCOPE_SWITCHES,
		   HELD_CONGESTION_SETTING, OPA_SWITCH_CONGESTION_SIZE),
	PORT_RECORD(SA_OPA_SWITCH_PORT_CONGESTION, port_congestion, SCOPE_SWITCHES, OPA_RECORD_LID,
		    .block = OPA_RECORD_PORT, .held = HELD_CONGESTION_PORT_SETTING,
		    .data = OPA_RECORD_DATA(OPA_SWITCH_PORT_CONGESTION_SIZE)),
	END_RECORD(SA_OPA_HFI_CONGESTION, hfi_congestion, SCOPE_ADAPTERS, HELD_CONGESTION_SETTING,
		   OPA_HFI_CONGESTION_SIZE),
	PORT_RECORD(SA_OPA_CONGESTION_TABLE, congestion_table, SCOPE_END_PORTS, OPA_RECORD_LID,
		    .block = OPA_CONGESTION_RECORD_BLOCK, .count = count_congestion_blocks,
		    .fill = fill_congestion_table),
	&cable_record,
	&opa_trace_record,
	&opa_fabric_info_record,
	&opa_quarantined_record,
	&opa_switch_cost_record,
	&opa_virtual_fabric_record,
	&opa_group_name_record,
	&opa_group_member_record,
	&opa_device_tree_record,
	NULL,
};

const struct record_type *const opa_ib_format_record_types[] = {
	&path_record,
	&member_record,
	&opa_ib_format_class_info,
	&service_record,
	&ib_node_record,
	&ib_format_port_record,
	&ib_inform,
	&ib_inform_record,
	&multipath_record,
	NULL,
};
