/*
 * InfiniBand's SA records. Omni-Path uses Path, Service and MCMember in this format too. Offsets
 * count from the start of the record; *_BY_* are bits of the component mask.
 */
#pragma once

#include "wire/ib_smp.h"
#include "wire/sa.h"

/* A record's fields in the order of the component mask's bits; 0 for one that is reserved. */
struct sa_layout {
	uint16_t size; /* before padding */
	uint8_t component_count;
	const wire_field *components;
};

#define SA_LAYOUT(size, ...)                                                      \
	{                                                                         \
		size, sizeof((wire_field[]){ __VA_ARGS__ }) / sizeof(wire_field), \
			(const wire_field[])                                      \
		{                                                                 \
			__VA_ARGS__                                               \
		}                                                                 \
	}

extern const struct sa_layout ib_class_info_layout, ib_node_layout, ib_port_layout,
	ib_sl_to_vl_layout, ib_switch_layout, ib_lft_layout, ib_mft_layout, ib_sm_layout,
	ib_link_layout, ib_guid_layout, ib_service_layout, ib_pkey_layout, ib_path_layout,
	ib_arbitration_layout, ib_member_layout, ib_multipath_layout, ib_inform_layout,
	ib_inform_record_layout;

/* Records that wrap an SMP attribute. Each begins with the end port's LID, as component 0. */
enum {
	IB_RECORD_LID = WIRE_BYTES(0, 2),
	IB_NODE_RECORD_INFO = WIRE_BYTES(4, IB_NODE_INFO_SIZE),
	IB_NODE_RECORD_DESCRIPTION = WIRE_BYTES(44, 64),
	IB_PORT_RECORD_PORT = WIRE_BYTES(2, 1),
	IB_PORT_RECORD_OPTIONS = WIRE_BYTES(3, 1),
	IB_PORT_RECORD_INFO = WIRE_BYTES(4, 64),
	IB_SL_TO_VL_RECORD_IN = WIRE_BYTES(2, 1),
	IB_SL_TO_VL_RECORD_OUT = WIRE_BYTES(3, 1),
	IB_SL_TO_VL_RECORD_MAP = WIRE_BYTES(8, 8),
	IB_SWITCH_RECORD_INFO = WIRE_BYTES(4, IB_SWITCH_INFO_SIZE),
	IB_LFT_RECORD_BLOCK = WIRE_BYTES(2, 2),
	IB_MFT_RECORD_POSITION = WIRE_BITS(16, 4),
	IB_MFT_RECORD_BLOCK = WIRE_BITS(23, 9),
	IB_SM_RECORD_INFO = WIRE_BYTES(4, IB_SM_INFO_SIZE),
	IB_GUID_RECORD_BLOCK = WIRE_BYTES(2, 1),
	IB_PKEY_RECORD_BLOCK = WIRE_BYTES(2, 2),
	IB_PKEY_RECORD_PORT = WIRE_BYTES(4, 1),
	IB_ARBITRATION_RECORD_PORT = WIRE_BYTES(2, 1),
	IB_ARBITRATION_RECORD_BLOCK = WIRE_BYTES(3, 1),
	IB_RECORD_BLOCK_DATA = WIRE_BYTES(8, 64), /* of LFT, MFT, GUID, P_Key and arbitration */
	IB_LINK_FROM_PORT = WIRE_BYTES(2, 1),
	IB_LINK_TO_PORT = WIRE_BYTES(3, 1),
	IB_LINK_TO_LID = WIRE_BYTES(4, 2),
};

enum {
	RECORD_BY_LID = 1 << 0,
	NODE_BY_GUID = 1 << 7,
	NODE_BY_PORT_GUID = 1 << 8,
	NODE_BY_DESCRIPTION = 1 << 14,
	PORT_BY_NUMBER = 1 << 1,
	PORT_BY_OPTIONS = 1 << 2,
	PORT_BY_M_KEY = 1 << 3,
	PORT_BY_CAPABILITIES = 1 << 7,
	LINK_BY_TO_LID = 1 << 3,
	SM_BY_KEY = 1 << 3,
	GUID_BY_BLOCK = 1 << 1,
	GUID_BY_FIRST_ENTRY = 1 << 4,
};

/* PortInfoRecord: with this modifier bit a capability mask matches any superset. */
#define PORT_MATCH_CAPABILITIES 0x80000000U
#define PORT_BY_CAPABILITIES2 SA_COMPONENT(53)
/* In the Options of a query: the requester understands extended link speeds. */
enum { PORT_OPTION_EXTENDED_SPEEDS = 0x80 };

enum {
	PATH_SERVICE_ID = WIRE_BYTES(0, 8),
	PATH_SERVICE_ID_HIGH = WIRE_BYTES(0, 1), /* two components, as in MultiPathRecord */
	PATH_SERVICE_ID_LOW = WIRE_BYTES(1, 7),
	PATH_DGID = WIRE_BYTES(8, 16),
	PATH_SGID = WIRE_BYTES(24, 16),
	PATH_DLID = WIRE_BYTES(40, 2),
	PATH_SLID = WIRE_BYTES(42, 2),
	PATH_RAW = WIRE_BITS(352, 1),
	PATH_FLOW_LABEL = WIRE_BITS(356, 20),
	PATH_HOP_LIMIT = WIRE_BYTES(47, 1),
	PATH_TRAFFIC_CLASS = WIRE_BYTES(48, 1),
	PATH_REVERSIBLE = WIRE_BITS(392, 1),
	PATH_COUNT = WIRE_BITS(393, 7),
	PATH_PKEY = WIRE_BYTES(50, 2),
	PATH_QOS_CLASS = WIRE_BITS(416, 12),
	PATH_SL = WIRE_BITS(428, 4),
	PATH_MTU_SELECTOR = WIRE_BITS(432, 2),
	PATH_MTU = WIRE_BITS(434, 6),
	PATH_RATE_SELECTOR = WIRE_BITS(440, 2),
	PATH_RATE = WIRE_BITS(442, 6),
	PATH_LIFE_SELECTOR = WIRE_BITS(448, 2),
	PATH_LIFE = WIRE_BITS(450, 6),
	PATH_PREFERENCE = WIRE_BYTES(57, 1),
	PATH_RECORD_SIZE = 64,
};

enum {
	PATH_BY_SERVICE_ID_HIGH = 1 << 0,
	PATH_BY_SERVICE_ID_LOW = 1 << 1,
	PATH_BY_SERVICE_ID = PATH_BY_SERVICE_ID_HIGH | PATH_BY_SERVICE_ID_LOW,
	PATH_BY_DGID = 1 << 2,
	PATH_BY_SGID = 1 << 3,
	PATH_BY_DLID = 1 << 4,
	PATH_BY_SLID = 1 << 5,
	PATH_BY_RAW = 1 << 6,
	PATH_BY_FLOW_LABEL = 1 << 8,
	PATH_BY_HOP_LIMIT = 1 << 9,
	PATH_BY_TRAFFIC_CLASS = 1 << 10,
	PATH_BY_REVERSIBLE = 1 << 11,
	PATH_BY_COUNT = 1 << 12,
	PATH_BY_PKEY = 1 << 13,
	PATH_BY_QOS_CLASS = 1 << 14,
	PATH_BY_SL = 1 << 15,
	PATH_BY_MTU_SELECTOR = 1 << 16,
	PATH_BY_MTU = 1 << 17,
	PATH_BY_RATE_SELECTOR = 1 << 18,
	PATH_BY_RATE = 1 << 19,
	PATH_BY_LIFE_SELECTOR = 1 << 20,
	PATH_BY_LIFE = 1 << 21,
	PATH_BY_PREFERENCE = 1 << 22,
};

/* The source GIDs and then the destination GIDs follow the fixed part. */
enum {
	MULTIPATH_RAW = WIRE_BITS(0, 1),
	MULTIPATH_FLOW_LABEL = WIRE_BITS(4, 20),
	MULTIPATH_HOP_LIMIT = WIRE_BYTES(3, 1),
	MULTIPATH_TRAFFIC_CLASS = WIRE_BYTES(4, 1),
	MULTIPATH_REVERSIBLE = WIRE_BITS(40, 1),
	MULTIPATH_COUNT = WIRE_BITS(41, 7),
	MULTIPATH_PKEY = WIRE_BYTES(6, 2),
	MULTIPATH_QOS_CLASS = WIRE_BITS(64, 12),
	MULTIPATH_SL = WIRE_BITS(76, 4),
	MULTIPATH_MTU_SELECTOR = WIRE_BITS(80, 2),
	MULTIPATH_MTU = WIRE_BITS(82, 6),
	MULTIPATH_RATE_SELECTOR = WIRE_BITS(88, 2),
	MULTIPATH_RATE = WIRE_BITS(90, 6),
	MULTIPATH_LIFE_SELECTOR = WIRE_BITS(96, 2),
	MULTIPATH_LIFE = WIRE_BITS(98, 6),
	MULTIPATH_SERVICE_ID_HIGH = WIRE_BYTES(13, 1),
	MULTIPATH_INDEPENDENCE = WIRE_BITS(112, 2),
	MULTIPATH_SOURCES = WIRE_BYTES(15, 1),
	MULTIPATH_DESTINATIONS = WIRE_BYTES(16, 1),
	MULTIPATH_SERVICE_ID_LOW = WIRE_BYTES(17, 7),
	MULTIPATH_FIXED_SIZE = 24,
};

enum {
	MULTIPATH_BY_RAW = 1 << 0,
	MULTIPATH_BY_FLOW_LABEL = 1 << 2,
	MULTIPATH_BY_TRAFFIC_CLASS = 1 << 4,
	MULTIPATH_BY_REVERSIBLE = 1 << 5,
	MULTIPATH_BY_COUNT = 1 << 6,
	MULTIPATH_BY_PKEY = 1 << 7,
	MULTIPATH_BY_QOS_CLASS = 1 << 8,
	MULTIPATH_BY_SL = 1 << 9,
	MULTIPATH_BY_MTU_SELECTOR = 1 << 10,
	MULTIPATH_BY_RATE_SELECTOR = 1 << 12,
	MULTIPATH_BY_LIFE_SELECTOR = 1 << 14,
	MULTIPATH_BY_SERVICE_ID_HIGH = 1 << 16,
	MULTIPATH_BY_SOURCES = 1 << 19,
	MULTIPATH_BY_DESTINATIONS = 1 << 20,
	MULTIPATH_BY_SERVICE_ID_LOW = 1 << 21,
};

/* MCMemberRecord */
enum {
	MEMBER_MGID = WIRE_BYTES(0, 16),
	MEMBER_PORT_GID = WIRE_BYTES(16, 16),
	MEMBER_QKEY = WIRE_BYTES(32, 4),
	MEMBER_MLID = WIRE_BYTES(36, 2),
	MEMBER_MTU_SELECTOR = WIRE_BITS(304, 2),
	MEMBER_MTU = WIRE_BITS(306, 6),
	MEMBER_TRAFFIC_CLASS = WIRE_BYTES(39, 1),
	MEMBER_PKEY = WIRE_BYTES(40, 2),
	MEMBER_RATE_SELECTOR = WIRE_BITS(336, 2),
	MEMBER_RATE = WIRE_BITS(338, 6),
	MEMBER_LIFE_SELECTOR = WIRE_BITS(344, 2),
	MEMBER_LIFE = WIRE_BITS(346, 6),
	MEMBER_SL = WIRE_BITS(352, 4),
	MEMBER_FLOW_LABEL = WIRE_BITS(356, 20),
	MEMBER_HOP_LIMIT = WIRE_BYTES(47, 1),
	MEMBER_SCOPE = WIRE_BITS(384, 4),
	MEMBER_JOIN_STATE = WIRE_BITS(388, 4),
	MEMBER_PROXY = WIRE_BITS(392, 1),
	MEMBER_PROXY_AND_RESERVED = WIRE_BYTES(49, 3),
	MEMBER_RECORD_SIZE = 52,
};

enum {
	MEMBER_BY_MGID = 1 << 0,
	MEMBER_BY_PORT_GID = 1 << 1,
	MEMBER_BY_QKEY = 1 << 2,
	MEMBER_BY_MLID = 1 << 3,
	MEMBER_BY_MTU_SELECTOR = 1 << 4,
	MEMBER_BY_MTU = 1 << 5,
	MEMBER_BY_TRAFFIC_CLASS = 1 << 6,
	MEMBER_BY_PKEY = 1 << 7,
	MEMBER_BY_RATE_SELECTOR = 1 << 8,
	MEMBER_BY_RATE = 1 << 9,
	MEMBER_BY_LIFE_SELECTOR = 1 << 10,
	MEMBER_BY_LIFE = 1 << 11,
	MEMBER_BY_SL = 1 << 12,
	MEMBER_BY_FLOW_LABEL = 1 << 13,
	MEMBER_BY_HOP_LIMIT = 1 << 14,
	MEMBER_BY_SCOPE = 1 << 15,
	MEMBER_BY_JOIN_STATE = 1 << 16,
	MEMBER_BY_PROXY = 1 << 17,
};

enum join_state { JOIN_FULL = 1, JOIN_NON_MEMBER = 2, JOIN_SEND_ONLY = 4, JOIN_SEND_ONLY_FULL = 8 };

/* Fields of a multicast GID. */
enum {
	MGID_MARK = WIRE_BYTES(0, 1), /* 0xff */
	MGID_FLAGS = WIRE_BITS(8, 4),
	MGID_SCOPE = WIRE_BITS(12, 4),
	MGID_SIGNATURE = WIRE_BYTES(2, 2),
	MGID_PKEY = WIRE_BYTES(4, 2),	/* with an IPoIB signature */
	MGID_PREFIX = WIRE_BYTES(4, 8), /* with the administrator's signature */
	MGID_SERIAL = WIRE_BYTES(12, 4),
};

static inline bool gid_is_multicast(const uint8_t *gid)
{
	return wire_get(gid, MGID_MARK) == 0xff;
}

/* IPv6's ff02::1:ffXX:XXXX, as IPoIB maps it. */
bool mgid_is_solicited_node(const uint8_t *mgid);

/* The IPoIB broadcast group that has the same scope and P_Key. */
void mgid_broadcast_of(const uint8_t *mgid, uint8_t *broadcast);

enum { HOP_LIMIT_ROUTED = 255 };
enum { MGID_IPV4 = 0x401b, MGID_IPV6 = 0x601b, MGID_ASSIGNED = 0xa01b };

enum {
	SERVICE_ID = WIRE_BYTES(0, 8),
	SERVICE_GID = WIRE_BYTES(8, 16),
	SERVICE_PKEY = WIRE_BYTES(24, 2),
	SERVICE_LEASE = WIRE_BYTES(28, 4), /* seconds */
	SERVICE_KEY = WIRE_BYTES(32, 16),
	SERVICE_NAME = WIRE_BYTES(48, 64),
	SERVICE_DATA = WIRE_BYTES(112, 64),
	SERVICE_RECORD_SIZE = 176,
};

enum {
	SERVICE_BY_ID = 1 << 0,
	SERVICE_BY_GID = 1 << 1,
	SERVICE_BY_PKEY = 1 << 2,
	SERVICE_BY_LEASE = 1 << 4,
	SERVICE_BY_KEY = 1 << 5,
	SERVICE_BY_NAME = 1 << 6,
	SERVICE_BY_FIRST_DATA = 1 << 7,
};

#define SERVICE_LEASE_FOREVER 0xffffffffU

enum {
	IB_INFORM_GID = WIRE_BYTES(0, 16),
	IB_INFORM_LID_BEGIN = WIRE_BYTES(16, 2),
	IB_INFORM_LID_END = WIRE_BYTES(18, 2),
	IB_INFORM_IS_GENERIC = WIRE_BYTES(22, 1),
	IB_INFORM_SUBSCRIBE = WIRE_BYTES(23, 1),
	IB_INFORM_TYPE = WIRE_BYTES(24, 2),
	IB_INFORM_TRAP = WIRE_BYTES(26, 2), /* a device ID unless generic */
	IB_INFORM_QP = WIRE_BYTES(28, 3),
	IB_INFORM_RESPONSE_TIME = WIRE_BITS(251, 5),
	IB_INFORM_PRODUCER = WIRE_BYTES(33, 3), /* a vendor ID unless generic */
	IB_INFORM_SIZE = 36,
	IB_INFORM_RECORD_SUBSCRIBER = WIRE_BYTES(0, 16),
	IB_INFORM_RECORD_NUMBER = WIRE_BYTES(16, 2),
	IB_INFORM_RECORD_INFO = WIRE_BYTES(24, IB_INFORM_SIZE),
	IB_SA_NOTICE_SIZE = 80,
};

/* All ones in a subscription's type, trap, producer or first LID means any. */
enum { INFORM_ANY = 0xffff, INFORM_ANY_PRODUCER = 0xffffff };
enum { NOTICE_SECURITY = 2, NOTICE_SUBNET_MANAGEMENT = 3, NOTICE_INFORMATIONAL = 4 };
enum { PRODUCER_CLASS_MANAGER = 4 };
