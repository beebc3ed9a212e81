/*
 * Omni-Path's subnet management attributes, but for PortInfo (wire/opa_port.h) and the Notice
 * (wire/opa_notice.h). Offsets count from the start of the attribute. Wherever several of one
 * attribute follow each other in a packet, each starts on a multiple of 8 bytes.
 */
#pragma once

#include "wire/smp.h"

enum opa_attribute {
	ATTR_OPA_CABLE_INFO = 0x32,
	ATTR_OPA_AGGREGATE = 0x80,
	ATTR_OPA_SC_TO_SC = 0x81,
	ATTR_OPA_SC_TO_SL = 0x82,
	ATTR_OPA_SC_TO_VL_RECEIVE = 0x83,
	ATTR_OPA_SC_TO_VL_TRANSMIT = 0x84,
	ATTR_OPA_SC_TO_VL_NEIGHBOR = 0x85,
	ATTR_OPA_PORT_STATE_INFO = 0x87,
	ATTR_OPA_PORT_GROUP_FORWARDING = 0x88,
	ATTR_OPA_PORT_GROUPS = 0x89,
	ATTR_OPA_BUFFER_CONTROL = 0x8a,
	ATTR_OPA_CONGESTION_INFO = 0x8b,
	ATTR_OPA_SWITCH_CONGESTION_LOG = 0x8c,
	ATTR_OPA_SWITCH_CONGESTION = 0x8d,
	ATTR_OPA_SWITCH_PORT_CONGESTION = 0x8e,
	ATTR_OPA_HFI_CONGESTION_LOG = 0x8f,
	ATTR_OPA_HFI_CONGESTION = 0x90,
	ATTR_OPA_CONGESTION_TABLE = 0x91,
	ATTR_OPA_SC_TO_SC_MULTI = 0x94,
	ATTR_OPA_SL_TO_SC = ATTR_SL_TO_VL,
};

enum {
	OPA_DIRECTED_DATA_SIZE = 1872,
	OPA_LID_ROUTED_DATA_SIZE = 2016,
	OPA_NODE_INFO_SIZE = 44,
	OPA_SWITCH_INFO_SIZE = 84,
	OPA_SM_INFO_SIZE = 26,
	OPA_LED_INFO_SIZE = 8,
	OPA_MAP_SIZE = 32,   /* any map among SLs, SCs and VLs: a byte an entry */
	OPA_BLOCK_SIZE = 64, /* of P_Keys, forwarding tables and port groups */
	OPA_SC_MULTI_SIZE = 96,
	OPA_ARBITRATION_SECTION_SIZE = 256,
	OPA_BUFFER_CONTROL_SIZE = 132,
	OPA_CONGESTION_INFO_SIZE = 4,
	OPA_SWITCH_CONGESTION_LOG_SIZE = 1576,
	OPA_SWITCH_CONGESTION_SIZE = 76,
	OPA_SWITCH_PORT_CONGESTION_SIZE = 4, /* packed, unlike the others */
	OPA_HFI_CONGESTION_LOG_SIZE = 1548,
	OPA_HFI_CONGESTION_SIZE = 198,
	OPA_CONGESTION_BLOCK_SIZE = 128,
};

/* There are as many SLs and SCs as lanes. Number 15 of each is kept for management. */
enum { OPA_LANES = 32, OPA_MANAGEMENT_LANE = 15 };

/* The LIDs from 0xf00000 on are for multicast. Those above 0xbfff need 16B packets. */
enum { OPA_UNICAST_LID_MAX = 0xefffff };

/* Where an end port keeps these three P_Keys: drivers and stock tools count on it. */
enum { OPA_PKEY_INDEX_APPLICATION, OPA_PKEY_INDEX_LIMITED, OPA_PKEY_INDEX_FULL };
enum { OPA_PKEY_APPLICATION = 0x8001, OPA_PKEY_LIMITED = 0x7fff, OPA_PKEY_FULL = 0xffff };

static inline size_t opa_padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* The parts of a modifier, with bit 0 its most significant. The ALL flags go with Set alone. */
enum {
	OPA_MOD_COUNT = WIRE_BITS(0, 8), /* of ports or blocks */
	OPA_MOD_PORT = WIRE_BITS(24, 8), /* an adapter ignores it */
	OPA_MOD_ALL_PORTS = WIRE_BITS(23, 1),
	OPA_MOD_START_CONFIGURATION = WIRE_BITS(22, 1), /* PortInfo, PortStateInfo; even on Get */
	OPA_MOD_ASYNCHRONOUS = WIRE_BITS(19, 1),	/* SC to VLt on an Armed or Active port */
	OPA_MOD_SECTION = WIRE_BITS(8, 8),
	OPA_MOD_PKEY_PORT = WIRE_BITS(8, 8),
	OPA_MOD_PKEY_BLOCK = WIRE_BITS(21, 11),
	OPA_MOD_ALL_INGRESS = WIRE_BITS(14, 1),
	OPA_MOD_ALL_EGRESS = WIRE_BITS(15, 1),
	OPA_MOD_INGRESS = WIRE_BITS(16, 8),
	OPA_MOD_EGRESS = WIRE_BITS(24, 8),
	OPA_MOD_LFT_ALL = WIRE_BITS(13, 1), /* these two serve port group forwarding too */
	OPA_MOD_LFT_BLOCK = WIRE_BITS(14, 18),
	OPA_MOD_POSITION = WIRE_BITS(8, 2), /* which 64 ports: multicast and port groups */
	OPA_MOD_MFT_ALL = WIRE_BITS(11, 1),
	OPA_MOD_MFT_BLOCK = WIRE_BITS(12, 20),
	OPA_MOD_GROUP_ALL = WIRE_BITS(26, 1),
	OPA_MOD_GROUP_BLOCK = WIRE_BITS(27, 5),
	OPA_MOD_CABLE_ADDRESS = WIRE_BITS(1, 12),
	OPA_MOD_CABLE_LAST = WIRE_BITS(13, 6), /* the length less one */
	OPA_MOD_CONGESTION_BLOCK = WIRE_BITS(24, 8),
	OPA_MOD_SEGMENTS = WIRE_BITS(24, 8),
};

/* `value` in its place; parts are put together with `|`. */
WIRE_INLINE uint32_t opa_mod(wire_field part, uint32_t value)
{
	return (value & wire_mask(part)) << (32 - wire_bit_offset(part) - wire_bit_count(part));
}

WIRE_INLINE uint32_t opa_mod_get(uint32_t modifier, wire_field part)
{
	return modifier >> (32 - wire_bit_offset(part) - wire_bit_count(part)) & wire_mask(part);
}

static inline uint32_t opa_mod_ports(unsigned first, unsigned count)
{
	return opa_mod(OPA_MOD_COUNT, count) | opa_mod(OPA_MOD_PORT, first);
}

enum {
	OPA_NODE_BASE_VERSION = WIRE_BYTES(0, 1),
	OPA_NODE_CLASS_VERSION = WIRE_BYTES(1, 1),
	OPA_NODE_TYPE = WIRE_BYTES(2, 1),
	OPA_NODE_PORT_COUNT = WIRE_BYTES(3, 1),
	OPA_NODE_SYSTEM_GUID = WIRE_BYTES(8, 8),
	OPA_NODE_GUID = WIRE_BYTES(16, 8),
	OPA_NODE_PORT_GUID = WIRE_BYTES(24, 8),
	OPA_NODE_PARTITION_CAP = WIRE_BYTES(32, 2),
	OPA_NODE_DEVICE_ID = WIRE_BYTES(34, 2),
	OPA_NODE_REVISION = WIRE_BYTES(36, 4),
	OPA_NODE_LOCAL_PORT = WIRE_BYTES(40, 1),
	OPA_NODE_VENDOR_ID = WIRE_BYTES(41, 3),
};

enum {
	OPA_SWITCH_LINEAR_CAP = WIRE_BYTES(0, 4),
	OPA_SWITCH_GROUP_FORWARDING_CAP = WIRE_BYTES(4, 4), /* 0 stands for 8,192 */
	OPA_SWITCH_MULTICAST_CAP = WIRE_BYTES(8, 4),
	OPA_SWITCH_LINEAR_TOP = WIRE_BYTES(12, 4),
	OPA_SWITCH_MULTICAST_TOP = WIRE_BYTES(16, 4), /* a 32-bit MLID; 0 for no groups */
	OPA_SWITCH_COLLECTIVE_CAP = WIRE_BYTES(20, 4),
	OPA_SWITCH_COLLECTIVE_TOP = WIRE_BYTES(24, 4),
	OPA_SWITCH_IPV6 = WIRE_BYTES(32, 16),
	OPA_SWITCH_IPV4 = WIRE_BYTES(48, 4),
	OPA_SWITCH_LIFE_TIME = WIRE_BITS(536, 5),
	OPA_SWITCH_PORT_STATE_CHANGE = WIRE_BITS(541, 1),
	OPA_SWITCH_ENFORCEMENT_CAP = WIRE_BYTES(70, 2),
	OPA_SWITCH_GROUP_CAP = WIRE_BYTES(72, 1),
	OPA_SWITCH_GROUP_TOP = WIRE_BYTES(73, 1), /* a count, despite its name */
	OPA_SWITCH_ROUTING_SUPPORTED = WIRE_BYTES(74, 1),
	OPA_SWITCH_ROUTING_ENABLED = WIRE_BYTES(75, 1),
	OPA_SWITCH_ENHANCED_PORT0 = WIRE_BITS(612, 1),
	OPA_SWITCH_COLLECTIVE_MASK = WIRE_BITS(618, 3),
	OPA_SWITCH_MULTICAST_MASK = WIRE_BITS(621, 3),
	OPA_SWITCH_ADAPTIVE = WIRE_BYTES(78, 2), /* the next six as one */
	OPA_SWITCH_ADAPTIVE_ENABLE = WIRE_BITS(624, 1),
	OPA_SWITCH_ADAPTIVE_PAUSE = WIRE_BITS(625, 1),
	OPA_SWITCH_ADAPTIVE_ALGORITHM = WIRE_BITS(626, 3),
	OPA_SWITCH_ADAPTIVE_FREQUENCY = WIRE_BITS(629, 3),
	OPA_SWITCH_ADAPTIVE_LOST_ONLY = WIRE_BITS(632, 1),
	OPA_SWITCH_ADAPTIVE_THRESHOLD = WIRE_BITS(633, 3),
	OPA_SWITCH_CAPABILITIES = WIRE_BYTES(80, 2),
};

enum { OPA_ROUTING_LINEAR = 1, OPA_DEFAULT_GROUP_FORWARDING_CAP = 8192 };

enum opa_switch_capability {
	OPA_SWITCH_CAP_ADAPTIVE = 1 << 0,
	OPA_SWITCH_CAP_ADDRESS_RANGE = 1 << 2,
	OPA_SWITCH_CAP_SC_MULTI = 1 << 3,
};

enum {
	OPA_SM_GUID = WIRE_BYTES(0, 8),
	OPA_SM_KEY = WIRE_BYTES(8, 8),
	OPA_SM_ACTIVITY = WIRE_BYTES(16, 4),
	OPA_SM_ELAPSED = WIRE_BYTES(20, 4),
	OPA_SM_PRIORITY = WIRE_BITS(192, 4),
	OPA_SM_ELEVATED_PRIORITY = WIRE_BITS(196, 4),
	OPA_SM_INITIAL_PRIORITY = WIRE_BITS(200, 4),
	OPA_SM_STATE = WIRE_BITS(204, 4),
};

enum { OPA_LED_ON = WIRE_BITS(0, 1) };

/* A multicast or port group block: wire_item() gives the eight masks. */
enum { OPA_MASK_ENTRY = WIRE_BYTES(0, 8), OPA_BLOCK_MASKS = 8, OPA_POSITION_PORTS = 64 };
enum { OPA_NO_GROUP = 255 }; /* in the port group forwarding table */

/* A multicast mask begins with port 0, as `ports` does, but a port group's with port 1. */
static inline uint64_t opa_group_mask(const uint64_t ports[2])
{
	return ports[0] >> 1 | ports[1] << 63;
}

/* A set of ports is 32 bytes, a single big-endian number in which port 0 is the lowest bit. */
enum { OPA_PORT_SET_SIZE = 32 };

static inline wire_field opa_port_set_member(wire_field set, unsigned port)
{
	return WIRE_BITS(wire_bit_offset(set) + 8 * OPA_PORT_SET_SIZE - 1 - port, 1);
}

enum {
	OPA_SC_MULTI_INGRESS = WIRE_BYTES(0, OPA_PORT_SET_SIZE),
	OPA_SC_MULTI_EGRESS = WIRE_BYTES(32, OPA_PORT_SET_SIZE),
	OPA_SC_MULTI_MAP = WIRE_BYTES(64, OPA_MAP_SIZE),
};

enum opa_arbitration_section {
	OPA_ARBITRATION_LOW,
	OPA_ARBITRATION_HIGH,
	OPA_ARBITRATION_PREEMPT,
	OPA_ARBITRATION_MATRIX,
	OPA_ARBITRATION_SECTIONS
};

enum {
	OPA_ARBITRATION_ENTRY = WIRE_BYTES(0, 2), /* the lane in bits 12-8, the weight below */
	OPA_ARBITRATION_MATRIX_ENTRY = WIRE_BYTES(0, 4), /* the lanes that this one may preempt */
	OPA_ARBITRATION_ENTRIES = 128,
};

/* Credits of the neighbour's receive buffer, in the neighbour's allocation units. */
enum { OPA_BUFFER_SHARED_TOTAL = WIRE_BYTES(2, 2) };

static inline wire_field opa_buffer_dedicated(unsigned lane)
{
	return WIRE_BYTES(4 + 4 * lane, 2);
}

static inline wire_field opa_buffer_shared(unsigned lane)
{
	return WIRE_BYTES(6 + 4 * lane, 2);
}

/* CableInfo reads a cable's memory, at most 64 bytes at once and never across a page's end. */
enum { OPA_CABLE_READ_SIZE = 64, OPA_CABLE_PAGE_SIZE = 128, OPA_CABLE_IDENTITY_PAGE = 128 };

/* The identity page of SFF-8636. */
enum {
	OPA_CABLE_IDENTIFIER = WIRE_BYTES(0, 1),
	OPA_CABLE_CONNECTOR = WIRE_BYTES(2, 1),
	OPA_CABLE_RATE_LOW = WIRE_BYTES(12, 1),
	OPA_CABLE_METRES = WIRE_BYTES(18, 1),
	OPA_CABLE_TECHNOLOGY = WIRE_BITS(152, 4),
	OPA_CABLE_VENDOR = WIRE_BYTES(20, 16),
	OPA_CABLE_VENDOR_OUI = WIRE_BYTES(37, 3),
	OPA_CABLE_PART = WIRE_BYTES(40, 16),
	OPA_CABLE_REVISION = WIRE_BYTES(56, 2),
	OPA_CABLE_BASE_CHECKSUM = WIRE_BYTES(63, 1),
	OPA_CABLE_SERIAL = WIRE_BYTES(68, 16),
	OPA_CABLE_DATE = WIRE_BYTES(84, 8),
	OPA_CABLE_RATE_HIGH = WIRE_BYTES(94, 1),
	OPA_CABLE_EXTENDED_CHECKSUM = WIRE_BYTES(95, 1),
	OPA_CABLE_CERTIFIED = WIRE_BYTES(122, 1),
	OPA_CABLE_CERTIFIED_RATE = WIRE_BYTES(124, 1),
};

enum {
	OPA_CONGESTION_FLAGS = WIRE_BYTES(0, 2),
	OPA_CONGESTION_TABLE_CAP = WIRE_BYTES(2, 1), /* in blocks */
	OPA_CONGESTION_LOG_LENGTH = WIRE_BYTES(3, 1),
	OPA_CONGESTION_LOG_TYPE = WIRE_BYTES(0, 1),
	OPA_CONGESTION_LOG_TIME = WIRE_BYTES(4, 4),

	OPA_SWITCH_CONGESTION_CONTROL = WIRE_BYTES(0, 4),
	OPA_SWITCH_CONGESTION_VICTIMS = WIRE_BYTES(4, OPA_PORT_SET_SIZE),
	OPA_SWITCH_CONGESTION_CREDIT_PORTS = WIRE_BYTES(36, OPA_PORT_SET_SIZE),
	OPA_SWITCH_CONGESTION_THRESHOLD = WIRE_BITS(544, 4),
	OPA_SWITCH_CONGESTION_PACKET_SIZE = WIRE_BYTES(69, 1),
	OPA_SWITCH_CONGESTION_STARVATION_THRESHOLD = WIRE_BITS(560, 4),
	OPA_SWITCH_CONGESTION_RETURN_DELAY = WIRE_BYTES(72, 2),
	OPA_SWITCH_CONGESTION_MARKING_RATE = WIRE_BYTES(74, 2),

	OPA_PORT_CONGESTION_VALID = WIRE_BITS(0, 1),
	OPA_PORT_CONGESTION_STARVATION = WIRE_BITS(1, 1),
	OPA_PORT_CONGESTION_THRESHOLD = WIRE_BITS(4, 4),
	OPA_PORT_CONGESTION_PACKET_SIZE = WIRE_BYTES(1, 1),
	OPA_PORT_CONGESTION_MARKING_RATE = WIRE_BYTES(2, 2),

	OPA_HFI_CONGESTION_LEVELS = WIRE_BYTES(0, 4), /* a bit for each SL whose entry is valid */
	OPA_HFI_CONGESTION_PORT_CONTROL = WIRE_BYTES(4, 2),
	/* SL 0's entry; each SL's follows OPA_HFI_CONGESTION_ENTRY_SIZE bytes on. */
	OPA_HFI_CONGESTION_INCREASE = WIRE_BYTES(6, 1),
	OPA_HFI_CONGESTION_TIMER = WIRE_BYTES(8, 2),
	OPA_HFI_CONGESTION_TRIGGER = WIRE_BYTES(10, 1),
	OPA_HFI_CONGESTION_MINIMUM = WIRE_BYTES(11, 1),
	OPA_HFI_CONGESTION_ENTRY_SIZE = 6,

	OPA_CONGESTION_TABLE_LIMIT = WIRE_BYTES(0, 2),
	OPA_CONGESTION_TABLE_ENTRY = WIRE_BYTES(2, 2), /* the shift in bits 15-14 */
	OPA_CONGESTION_BLOCK_ENTRIES = 64,
};

enum opa_switch_congestion_control {
	OPA_CONGESTION_VICTIMS_VALID = 1,
	OPA_CONGESTION_CREDIT_PORTS_VALID = 2,
	OPA_CONGESTION_THRESHOLD_VALID = 4,
	OPA_CONGESTION_STARVATION_VALID = 8,
	OPA_CONGESTION_MARKING_VALID = 16,
};

/*
 * An Aggregate is a row of segments, each a header and an attribute. All share the packet's method,
 * and the agent stops at the first that fails. hfi1 does not always flag which one that was.
 */
enum {
	OPA_SEGMENT_ATTRIBUTE = WIRE_BYTES(0, 2),
	OPA_SEGMENT_ERROR = WIRE_BITS(16, 1),
	OPA_SEGMENT_WORDS = WIRE_BITS(25, 7),
	OPA_SEGMENT_MODIFIER = WIRE_BYTES(4, 4),
};

enum { OPA_SEGMENT_HEADER_SIZE = 8, OPA_SEGMENT_MAX_DATA = 1016, OPA_MAX_SEGMENTS = 117 };

/* With its header and padding. */
static inline size_t opa_segment_size(const uint8_t *segment)
{
	return OPA_SEGMENT_HEADER_SIZE + 8 * wire_get(segment, OPA_SEGMENT_WORDS);
}

/* Writes a segment with `size` bytes of zeros, and returns where they start. */
static inline uint8_t *opa_segment_begin(uint8_t *segment, unsigned attribute, uint32_t modifier,
					 size_t size)
{
	memset(segment, 0, OPA_SEGMENT_HEADER_SIZE + opa_padded(size));
	wire_set(segment, OPA_SEGMENT_ATTRIBUTE, attribute);
	wire_set(segment, OPA_SEGMENT_WORDS, opa_padded(size) / 8);
	wire_set(segment, OPA_SEGMENT_MODIFIER, modifier);
	return segment + OPA_SEGMENT_HEADER_SIZE;
}
