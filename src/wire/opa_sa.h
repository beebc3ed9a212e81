/* Omni-Path's own SA records. Offsets count from the start of the record. */
#pragma once

#include "wire/opa_port.h"
#include "wire/sa_records.h"

enum opa_sa_attribute {
	SA_OPA_SC_TO_SC = SA_SL_TO_VL,
	SA_OPA_SL_TO_SC = 0x80,
	SA_OPA_SC_TO_SL = 0x81,
	SA_OPA_SC_TO_VL_NEIGHBOR = 0x82,
	SA_OPA_SC_TO_VL_TRANSMIT = 0x83,
	SA_OPA_SC_TO_VL_RECEIVE = 0x84,
	SA_OPA_PORT_GROUP_FORWARDING = 0x85,
	SA_OPA_CABLE_INFO = 0x88,
	SA_OPA_VIRTUAL_FABRIC = 0x89,
	SA_OPA_PORT_GROUPS = 0x8b,
	SA_OPA_BUFFER_CONTROL = 0x8c,
	SA_OPA_FABRIC_INFO = 0x8d,
	SA_OPA_QUARANTINED = 0x90,
	SA_OPA_CONGESTION_INFO = 0x91,
	SA_OPA_SWITCH_CONGESTION = 0x92,
	SA_OPA_SWITCH_PORT_CONGESTION = 0x93,
	SA_OPA_HFI_CONGESTION = 0x94,
	SA_OPA_CONGESTION_TABLE = 0x95,
	SA_OPA_GROUP_MEMBER = 0x9b,
	SA_OPA_GROUP_NAME = 0x9c,
	SA_OPA_DEVICE_TREE = 0x9d,
	SA_OPA_SWITCH_COST = 0xa3,
};

extern const struct sa_layout opa_class_info_layout, opa_node_layout, opa_port_layout,
	opa_sc_to_sc_layout, opa_switch_layout, opa_lft_layout, opa_mft_layout, opa_sm_layout,
	opa_link_layout, opa_pkey_layout, opa_arbitration_layout, opa_trace_layout,
	opa_level_map_layout, opa_lane_map_layout, opa_group_forwarding_layout, opa_cable_layout,
	opa_virtual_fabric_layout, opa_port_groups_layout, opa_buffer_layout,
	opa_fabric_info_layout, opa_quarantined_layout, opa_congestion_info_layout,
	opa_switch_congestion_layout, opa_port_congestion_layout, opa_hfi_congestion_layout,
	opa_congestion_table_layout, opa_group_member_layout, opa_group_name_layout,
	opa_device_tree_layout, opa_switch_cost_layout;

/* ClassPortInfo begins as InfiniBand's does, up to its RedirectGID. */
enum {
	OPA_CLASS_INFO_REDIRECT_QP = WIRE_BYTES(33, 3),
	OPA_CLASS_INFO_TRAP_HOP_LIMIT = WIRE_BYTES(64, 1),
	OPA_CLASS_INFO_TRAP_QP = WIRE_BYTES(65, 3),
	OPA_CLASS_INFO_SIZE = 80,
};

enum { SA_CAP_MASK2 = 1 << 2, SA_CAP_PA_SERVICES = 1 << 15 };
enum { SA_CAP2_DEVICE_GROUPS = 1 << 24, SA_CAP2_SWITCH_COSTS = 1 << 25 };

/* Most records are a LID, a few bytes that pick a port or a block, and an attribute from byte 8. */
#define OPA_RECORD_DATA(size) WIRE_BYTES(8, size)
#define IN_OPA_RECORD(field) WIRE_AT(8, field)

enum {
	OPA_RECORD_LID = WIRE_BYTES(0, 4),
	OPA_RECORD_PORT = WIRE_BYTES(4, 1),
	OPA_NODE_RECORD_DESCRIPTION = WIRE_BYTES(8 + OPA_NODE_INFO_SIZE, 64),
	OPA_PORT_RECORD_SIZE = 378, /* eight reasons why the link went down follow the PortInfo */
	OPA_SC_RECORD_IN = WIRE_BYTES(4, 1),
	OPA_SC_RECORD_OUT = WIRE_BYTES(5, 1),
	OPA_LFT_RECORD_BLOCK = WIRE_BITS(46, 18), /* and of port group forwarding */
	OPA_MFT_RECORD_POSITION = WIRE_BITS(32, 2),
	OPA_MFT_RECORD_BLOCK = WIRE_BITS(43, 21),
	OPA_GROUPS_RECORD_POSITION = WIRE_BITS(32, 2),
	OPA_GROUPS_RECORD_BLOCK = WIRE_BITS(43, 5),
	OPA_PKEY_RECORD_BLOCK = WIRE_BYTES(4, 2),
	OPA_PKEY_RECORD_PORT = WIRE_BYTES(6, 1),
	OPA_ARBITRATION_RECORD_SECTION = WIRE_BYTES(5, 1),
	OPA_LINK_TO_PORT = WIRE_BYTES(5, 1),
	OPA_LINK_TO_LID = WIRE_BYTES(8, 4),
	OPA_CABLE_RECORD_LAST = WIRE_BITS(40, 7), /* the length less one */
	OPA_CABLE_RECORD_ADDRESS = WIRE_BITS(48, 12),
	OPA_CABLE_RECORD_PORT_TYPE = WIRE_BITS(60, 4),
	OPA_CONGESTION_RECORD_BLOCK = WIRE_BYTES(4, 2),
};

enum {
	OPA_PORT_BY_CAPABILITIES = 1 << 3,
	OPA_CABLE_BY_LENGTH = 1 << 2,
	OPA_CABLE_BY_ADDRESS = 1 << 4
};

enum {
	OPA_TRACE_GENERATION = WIRE_BYTES(0, 2),
	OPA_TRACE_NODE_TYPE = WIRE_BYTES(3, 1),
	OPA_TRACE_ENTRY_PORT = WIRE_BYTES(4, 1),
	OPA_TRACE_EXIT_PORT = WIRE_BYTES(5, 1),
	OPA_TRACE_NODE =
		WIRE_BYTES(8, 8), /* little-endian: opa-fm and libopamgt do not convert it */
	OPA_TRACE_CHASSIS = WIRE_BYTES(16, 8),
	OPA_TRACE_ENTRY_GUID = WIRE_BYTES(24, 8),
	OPA_TRACE_EXIT_GUID = WIRE_BYTES(32, 8),
};

/* The four identifiers travel with these bits inverted. */
enum { OPA_TRACE_DISGUISE = 0x55555555, OPA_TRACE_ONLY_GENERATION = 0xff };

enum {
	OPA_VF_INDEX = WIRE_BYTES(0, 2),
	OPA_VF_PKEY = WIRE_BYTES(2, 2),
	OPA_VF_NAME = WIRE_BYTES(8, 64),
	OPA_VF_SERVICE_ID = WIRE_BYTES(72, 8),
	OPA_VF_MGID = WIRE_BYTES(80, 16),
	OPA_VF_SELECT_BY_SL = WIRE_BITS(768, 1),
	OPA_VF_SELECT_BY_PKEY = WIRE_BITS(769, 1),
	OPA_VF_SL = WIRE_BITS(771, 5),
	OPA_VF_HAS_MTU = WIRE_BITS(776, 1),
	OPA_VF_MTU = WIRE_BITS(778, 6),
	OPA_VF_HAS_RATE = WIRE_BITS(784, 1),
	OPA_VF_RATE = WIRE_BITS(786, 6),
	OPA_VF_HAS_LIFE = WIRE_BITS(792, 1),
	OPA_VF_LIFE_SHIFT = WIRE_BITS(797, 3),
	OPA_VF_NO_FLOW_CONTROL = WIRE_BITS(805, 1),
	OPA_VF_QOS = WIRE_BITS(806, 1),
	OPA_VF_SECURITY = WIRE_BITS(807, 1),
	OPA_VF_BANDWIDTH = WIRE_BYTES(101, 1),
	OPA_VF_HIGH_PRIORITY = WIRE_BITS(823, 1),
	OPA_VF_ROUTING_SLS = WIRE_BYTES(103, 1),
	OPA_VF_PREEMPT_RANK = WIRE_BITS(833, 7),
	OPA_VF_HOQ_LIFE = WIRE_BITS(843, 5),
	OPA_VF_HAS_RESPONSE_SL = WIRE_BITS(848, 1),
	OPA_VF_RESPONSE_SL = WIRE_BITS(851, 5),
	OPA_VF_HAS_MULTICAST_SL = WIRE_BITS(856, 1),
	OPA_VF_MULTICAST_SL = WIRE_BITS(859, 5),
};

enum { OPA_VF_BY_PKEY = 1 << 1, OPA_VF_BY_SERVICE_ID = 1 << 4, OPA_VF_BY_MGID = 1 << 5 };

/* FabricInfo is a row of counts: wire_item() of the first, in this order. */
enum { OPA_FABRIC_COUNT = WIRE_BYTES(0, 4) };

enum opa_fabric_count {
	OPA_COUNT_HFIS,
	OPA_COUNT_SWITCHES,
	OPA_COUNT_INTERNAL_HFI_LINKS,
	OPA_COUNT_EXTERNAL_HFI_LINKS,
	OPA_COUNT_INTERNAL_SWITCH_LINKS,
	OPA_COUNT_EXTERNAL_SWITCH_LINKS,
	OPA_COUNT_DEGRADED_HFI_LINKS,
	OPA_COUNT_DEGRADED_SWITCH_LINKS,
	OPA_COUNT_OMITTED_HFI_LINKS,
	OPA_COUNT_OMITTED_SWITCH_LINKS,
};

/* A quarantined node's record begins with the LID and port of its trusted neighbour. */
enum {
	OPA_QUARANTINED_TRUSTED_GUID = WIRE_BYTES(8, 8),
	OPA_QUARANTINED_TRUE_GUID = WIRE_BYTES(16, 8), /* as the neighbour's hardware has it */
	OPA_QUARANTINED_DESCRIPTION = WIRE_BYTES(24, 64),
	OPA_QUARANTINED_NODE_INFO = WIRE_BYTES(88, OPA_NODE_INFO_SIZE),
	OPA_QUARANTINED_REASONS = WIRE_BYTES(132, 4),
};

enum {
	OPA_GROUP_NAME = WIRE_BYTES(0, 64),
	OPA_GROUP_MEMBER_NAME = WIRE_BYTES(8, 64),
	OPA_GROUP_MEMBER_GUID = WIRE_BYTES(72, 8),
	OPA_GROUP_MEMBER_DESCRIPTION = WIRE_BYTES(80, 64),
};

enum {
	OPA_TREE_PORT_COUNT = WIRE_BYTES(4, 1),
	OPA_TREE_NODE_TYPE = WIRE_BYTES(5, 1),
	OPA_TREE_ACTIVE_PORTS = WIRE_BYTES(8, OPA_PORT_SET_SIZE),
	OPA_TREE_GUID = WIRE_BYTES(104, 8),
	OPA_TREE_SYSTEM_GUID = WIRE_BYTES(112, 8),
	OPA_TREE_DESCRIPTION = WIRE_BYTES(120, 64),
};

/*
 * The first entry of a SwitchCost record; the others follow OPA_COST_ENTRY_SIZE bytes apart.
 * Neither opa-fm nor libopamgt converts the entries, so on every machine that has them these are
 * little-endian.
 */
enum {
	OPA_COST_LID = WIRE_BYTES(4, 4),
	OPA_COST_VALUE = WIRE_BYTES(8, 2),
	OPA_COST_ENTRY_SIZE = 8,
	OPA_COST_ENTRIES = 64,
};

static inline void opa_cost_set(uint8_t *entry, uint32_t lid, uint16_t cost)
{
	wire_set(entry, OPA_COST_LID, __builtin_bswap32(lid));
	wire_set(entry, OPA_COST_VALUE, __builtin_bswap16(cost));
}
