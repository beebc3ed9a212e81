/* InfiniBand's records: the table of them, and those that only report what ports hold. */
#include "admin/port_records.h"
#include "admin/records.h"

enum { ARBITRATION_BLOCKS = 4, SPEED_BIT_QDR = 4 };

#define IN_NODE(field) WIRE_AT(4, field)

/* An Omni-Path fabric answers in this format too, so nothing here comes from the held NodeInfo. */
static bool fill_node(const struct query *query, port_id id, unsigned index G_GNUC_UNUSED,
		      uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	const struct node *node = port_node(fabric, id);
	uint8_t *info = record + wire_offset(IB_NODE_RECORD_INFO);

	wire_set(info, IB_NODE_BASE_VERSION, IB_BASE_VERSION);
	wire_set(info, IB_NODE_CLASS_VERSION, smp_layouts[DIALECT_IB].class_version);
	wire_set(info, IB_NODE_TYPE, node->type);
	wire_set(info, IB_NODE_PORT_COUNT, node->port_count);
	wire_set(info, IB_NODE_SYSTEM_GUID, node->system_guid);
	wire_set(info, IB_NODE_GUID, node->guid);
	wire_set(info, IB_NODE_PORT_GUID, fabric->ports[id].guid);
	wire_set(info, IB_NODE_PARTITION_CAP, node->pkey_capacity);
	wire_set(info, IB_NODE_DEVICE_ID, node->device_id);
	wire_set(info, IB_NODE_REVISION, node->revision);
	wire_set(info, IB_NODE_LOCAL_PORT, fabric->ports[id].number);
	wire_set(info, IB_NODE_VENDOR_ID, node->vendor_id);
	port_records_describe(query, id, record, IB_NODE_RECORD_DESCRIPTION);
	return fabric->ports[id].lid <= IB_UNICAST_LID_MAX;
}

const struct record_type ib_node_record = {
	SA_NODE,
	RECORD_FOR_ANY_HOST,
	.layout = &ib_node_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_END_PORTS, IB_RECORD_LID, .count = port_records_one,
					 .fill = fill_node, .port_guid = IN_NODE(IB_NODE_PORT_GUID),
					 .node_guid = IN_NODE(IB_NODE_GUID) },
};

static bool fill_port(const struct query *query, port_id port, unsigned index G_GNUC_UNUSED,
		      uint8_t *record)
{
	static const wire_field speeds[] = { IB_PORT_SPEED_SUPPORTED, IB_PORT_SPEED_ENABLED,
					     IB_PORT_SPEED_ACTIVE };
	const struct fabric *fabric = query->view->fabric;
	uint8_t *info = record + wire_offset(IB_PORT_RECORD_INFO);

	/* Before the comparison, or a query by M_Key would confirm a guess. */
	if (!query->sees_keys)
		wire_set(info, IB_PORT_M_KEY, 0);
	if (query->mask & PORT_BY_OPTIONS)
		wire_set(record, IB_PORT_RECORD_OPTIONS,
			 wire_get(query->wanted, IB_PORT_RECORD_OPTIONS));
	/* A client that knows nothing of extended speeds is told of the best that it does know. */
	if (!(wire_get(record, IB_PORT_RECORD_OPTIONS) & PORT_OPTION_EXTENDED_SPEEDS) &&
	    fabric->ports[port_end(fabric, port)].capabilities & CAP_EXTENDED_SPEEDS &&
	    wire_get(info, IB_PORT_SPEED_EXT_ACTIVE))
		for (size_t i = 0; i < G_N_ELEMENTS(speeds); i++)
			wire_set(info, speeds[i], wire_get(info, speeds[i]) | SPEED_BIT_QDR);
	return true;
}

static const struct record_type port_record = {
	SA_PORT_INFO,
	.layout = &ib_port_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_PORT_RECORD_PORT,
					 .held = HELD_PORT_INFO, .data = IB_PORT_RECORD_INFO,
					 .fill = fill_port,
					 .subsets = PORT_BY_CAPABILITIES | PORT_BY_CAPABILITIES2 },
};

static bool fill_sl_to_vl(const struct query *query, port_id port, unsigned in, uint8_t *record)
{
	size_t size, offset = (size_t)in * SL_MAP_SIZE;
	const uint8_t *maps = held_get(query->view->fabric, port, HELD_SL_TO_VL, &size);

	if (maps)
		wire_set_bytes(record, IB_SL_TO_VL_RECORD_MAP, maps + (offset < size ? offset : 0));
	if (!port_is_on_switch(query->view->fabric, port))
		wire_set(record, IB_SL_TO_VL_RECORD_OUT, 0);
	return true;
}

static const struct record_type sl_to_vl_record = {
	SA_SL_TO_VL,
	.layout = &ib_sl_to_vl_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_SL_TO_VL_RECORD_OUT,
					 IB_SL_TO_VL_RECORD_IN, .count = port_records_each_port,
					 .fill = fill_sl_to_vl,
					 .switch_components = SA_COMPONENT(1) | SA_COMPONENT(2) },
};

static const struct record_type switch_record = {
	SA_SWITCH_INFO,
	.layout = &ib_switch_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_SWITCHES, IB_RECORD_LID, .held = HELD_SWITCH_INFO,
					 .data = IB_SWITCH_RECORD_INFO },
};

static const struct record_type lft_record = {
	SA_LINEAR_FORWARDING,
	.layout = &ib_lft_layout,
	.list = port_records_list,
	.ports =
		&(struct port_records){ SCOPE_SWITCHES, IB_RECORD_LID, .block = IB_LFT_RECORD_BLOCK,
					.count = port_records_lft_blocks,
					.fill = port_records_fill_lft },
};

static unsigned mft_positions(const struct query *query, port_id port)
{
	return port_node(query->view->fabric, port)->port_count / IB_MFT_POSITION_PORTS + 1;
}

static unsigned count_mft(const struct query *query, port_id port)
{
	return (port_records_groups(query) + IB_MFT_BLOCK_MLIDS - 1) / IB_MFT_BLOCK_MLIDS *
	       mft_positions(query, port);
}

static bool fill_mft(const struct query *query, port_id port, unsigned index, uint8_t *record)
{
	unsigned block = index / mft_positions(query, port);
	unsigned position = index % mft_positions(query, port);
	unsigned first_port = position * IB_MFT_POSITION_PORTS;

	wire_set(record, IB_MFT_RECORD_BLOCK, block);
	wire_set(record, IB_MFT_RECORD_POSITION, position);
	for (unsigned i = 0; i < IB_MFT_BLOCK_MLIDS; i++) {
		struct port_mask mask =
			port_records_group_mask(query, port, block * IB_MFT_BLOCK_MLIDS + i);

		wire_set(record + wire_offset(IB_RECORD_BLOCK_DATA), wire_item(IB_MFT_ENTRY, i),
			 mask.words[first_port / 64] >> first_port % 64);
	}
	return true;
}

static const struct record_type mft_record = {
	SA_MULTICAST_FORWARDING,
	.layout = &ib_mft_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_SWITCHES, IB_RECORD_LID, .count = count_mft,
					 .fill = fill_mft },
};

static bool fill_manager(const struct query *query, port_id port, unsigned index G_GNUC_UNUSED,
			 uint8_t *record)
{
	const struct known_manager *manager = port_records_manager(query, port);
	uint8_t *info = record + wire_offset(IB_SM_RECORD_INFO);

	if (manager) {
		wire_set(info, IB_SM_GUID, manager->guid);
		wire_set(info, IB_SM_ACTIVITY, manager->activity);
		wire_set(info, IB_SM_PRIORITY, manager->priority);
		wire_set(info, IB_SM_STATE, manager->state);
	}
	return manager;
}

static const struct record_type manager_record = {
	SA_SM_INFO,
	.layout = &ib_sm_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_END_PORTS, IB_RECORD_LID, .count = port_records_one,
					 .fill = fill_manager, .port_guid = IN_NODE(IB_SM_GUID) },
};

static const struct record_type link_record = {
	SA_LINK,
	.layout = &ib_link_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_LINK_FROM_PORT,
					 .count = port_records_cabled, .far_port = IB_LINK_TO_PORT,
					 .far_lid = IB_LINK_TO_LID },
};

static unsigned count_pkey_blocks(const struct query *query, port_id port)
{
	const struct fabric *fabric = query->view->fabric;
	const struct node *node = port_node(fabric, port);
	unsigned capacity =
		port_end(fabric, port) == port ? node->pkey_capacity : node->enforcement_capacity;

	if (!held_get(fabric, port, HELD_PKEYS, NULL))
		return 0;
	return (capacity + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS;
}

/* saquery prints the block number without converting it, because OpenSM sends it reversed. */
static unsigned list_pkeys(struct query *query)
{
	port_records_list(query);
	for (size_t i = 0; i < query->count; i++) {
		uint8_t *record = query->reply->data + SA_HEADER_SIZE + i * query->stride;

		wire_set(record, IB_PKEY_RECORD_BLOCK,
			 GUINT16_SWAP_LE_BE(wire_get(record, IB_PKEY_RECORD_BLOCK)));
	}
	return SA_OK;
}

static const struct record_type pkey_record = {
	SA_PKEY_TABLE,
	RECORD_NEEDS_TRUST,
	.layout = &ib_pkey_layout,
	.list = list_pkeys,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_PKEY_RECORD_PORT,
					 IB_PKEY_RECORD_BLOCK, .count = count_pkey_blocks,
					 .held = HELD_PKEYS, .data = IB_RECORD_BLOCK_DATA,
					 .switch_components = SA_COMPONENT(2) },
};

static unsigned count_arbitration(const struct query *query G_GNUC_UNUSED,
				  port_id port G_GNUC_UNUSED)
{
	return ARBITRATION_BLOCKS;
}

static const struct record_type arbitration_record = {
	SA_VL_ARBITRATION,
	.layout = &ib_arbitration_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_ALL_PORTS, IB_RECORD_LID, IB_ARBITRATION_RECORD_PORT,
					 IB_ARBITRATION_RECORD_BLOCK, .first_block = 1,
					 .count = count_arbitration, .held = HELD_ARBITRATION,
					 .data = IB_RECORD_BLOCK_DATA,
					 .switch_components = SA_COMPONENT(1) },
};

/* As a power of two, in units of 4.096 microseconds. */
static unsigned class_info_response_time(const struct options *options)
{
	enum { UNIT_NS = 4096, LONGEST = 31 };
	unsigned code = 0;

	while (code < LONGEST &&
	       (uint64_t)UNIT_NS << code < MAX(options->transaction_timeout, 1) * MILLISECONDS)
		code++;
	return code;
}

static unsigned get_class_info(struct query *query)
{
	const struct options *options = query->view->options;
	uint8_t *info = query_candidate(query);

	wire_set(info, IB_CLASS_INFO_BASE_VERSION, IB_BASE_VERSION);
	wire_set(info, IB_CLASS_INFO_CLASS_VERSION, IB_SA_CLASS_VERSION);
	wire_set(info, IB_CLASS_INFO_CAPABILITIES,
		 SA_CAP_NOTICES | SA_CAP_MULTIPATH | SA_CAP_CAPABILITY_MATCH |
			 (options->disable_multicast ? 0 : SA_CAP_MULTICAST));
	wire_set(info, IB_CLASS_INFO_CAPABILITIES2,
		 SA_CAP2_ALIAS_GUIDS | SA_CAP2_FULL_PORT_INFO | SA_CAP2_EXTENDED_SPEEDS |
			 SA_CAP2_MULTICAST_SERVICES | SA_CAP2_CAPABILITY2_MATCH |
			 SA_CAP2_SEND_ONLY_FULL_MEMBER | SA_CAP2_WIDTH_2X | SA_CAP2_HDR |
			 (options->use_mfttop ? SA_CAP2_MULTICAST_TOP : 0) |
			 (options->qos ? SA_CAP2_QOS : 0));
	wire_set(info, IB_CLASS_INFO_RESPONSE_TIME, class_info_response_time(options));
	wire_set(info, IB_CLASS_INFO_REDIRECT_QP, 1);
	wire_set(info, IB_CLASS_INFO_REDIRECT_QKEY, GSI_QKEY);
	wire_set(info, IB_CLASS_INFO_TRAP_QKEY, GSI_QKEY);
	query_keep(query);
	return SA_OK;
}

static const struct record_type class_info = {
	ATTR_CLASS_PORT_INFO,
	RECORD_NO_TABLE,
	.layout = &ib_class_info_layout,
	.list = get_class_info,
};

/* The busiest first. */
const struct record_type *const ib_record_types[] = {
	&path_record,	     &member_record,	&class_info,	&ib_node_record,
	&port_record,	     &service_record,	&guid_record,	&ib_inform,
	&ib_inform_record,   &link_record,	&switch_record, &lft_record,
	&mft_record,	     &manager_record,	&pkey_record,	&sl_to_vl_record,
	&arbitration_record, &multipath_record, NULL,
};
