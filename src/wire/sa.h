/* Subnet administration packets: the RMPP and SA headers, which both dialects share. */
#pragma once

#include "wire/mad.h"

enum { RMPP_HEADER_END = 36, SA_HEADER_SIZE = 56, IB_SA_DATA_SIZE = 200, IB_SA_CLASS_VERSION = 2 };

/* Fields of the whole packet. */
enum {
	RMPP_VERSION = WIRE_BYTES(24, 1),
	RMPP_TYPE = WIRE_BYTES(25, 1),
	RMPP_RESPONSE_TIME = WIRE_BITS(208, 5),
	RMPP_FLAGS = WIRE_BITS(213, 3),
	RMPP_STATUS = WIRE_BYTES(27, 1),
	RMPP_SEGMENT = WIRE_BYTES(28, 4),
	RMPP_PAYLOAD_LENGTH = WIRE_BYTES(32, 4), /* of data */
	RMPP_WINDOW_LAST = WIRE_BYTES(32, 4),	 /* of an acknowledgement */
	SA_KEY = WIRE_BYTES(36, 8),
	SA_RECORD_WORDS =
		WIRE_BYTES(44, 2), /* AttributeOffset: from record to record, in 8 bytes */
	SA_COMPONENT_MASK = WIRE_BYTES(48, 8),
};

enum { RMPP_CURRENT_VERSION = 1 };
enum rmpp_type { RMPP_DATA = 1, RMPP_ACK, RMPP_STOP, RMPP_ABORT };
enum rmpp_flag { RMPP_ACTIVE = 1, RMPP_FIRST = 2, RMPP_LAST = 4 };

enum sa_status {
	SA_OK = 0,
	SA_NO_RESOURCES = 0x100,
	SA_INVALID = 0x200,
	SA_NO_RECORDS = 0x300,
	SA_TOO_MANY_RECORDS = 0x400,
	SA_INVALID_GID = 0x500,
	SA_TOO_FEW_COMPONENTS = 0x600,
	SA_DENIED = 0x700,
};

enum sa_attribute {
	SA_NODE = 0x11,
	SA_PORT_INFO = 0x12,
	SA_SL_TO_VL = 0x13, /* SC to SC on Omni-Path */
	SA_SWITCH_INFO = 0x14,
	SA_LINEAR_FORWARDING = 0x15,
	SA_RANDOM_FORWARDING = 0x16,
	SA_MULTICAST_FORWARDING = 0x17,
	SA_SM_INFO = 0x18,
	SA_LINK = 0x20,
	SA_GUID_INFO = 0x30,
	SA_SERVICE = 0x31,
	SA_PKEY_TABLE = 0x33,
	SA_PATH = 0x35,
	SA_VL_ARBITRATION = 0x36,
	SA_MEMBER = 0x38,
	SA_TRACE = 0x39,
	SA_MULTIPATH = 0x3a,
	SA_INFORM_RECORD = 0xf3,
};

/* The bit of the component mask that selects a record's nth component. */
#define SA_COMPONENT(n) (1ULL << (n))

/* How a query's MTU, rate or lifetime bounds the answer. */
enum sa_selector { SELECT_GREATER, SELECT_LESS, SELECT_EXACTLY, SELECT_BEST };

/* Ports that require a GRH reach the administrator at this GUID. */
#define SA_WELL_KNOWN_GUID 0x0200000000000002ULL

/* The two halves of a field that holds a GID. */
#define GID_PREFIX(field) ((field)-64)
#define GID_GUID(field) WIRE_AT(8, GID_PREFIX(field))

enum { GID_SIZE = 16, WHOLE_GID = WIRE_BYTES(0, GID_SIZE) };

/* On Omni-Path, a GUID that stands for the LID in its lower half. */
#define OPA_GUID_OF_LID 0x00066a0000000000ULL

/* InfiniBand's ClassPortInfo, the same in every class. */
enum {
	IB_CLASS_INFO_BASE_VERSION = WIRE_BYTES(0, 1),
	IB_CLASS_INFO_CLASS_VERSION = WIRE_BYTES(1, 1),
	IB_CLASS_INFO_CAPABILITIES = WIRE_BYTES(2, 2),
	IB_CLASS_INFO_CAPABILITIES2 = WIRE_BITS(32, 27),
	IB_CLASS_INFO_RESPONSE_TIME = WIRE_BITS(59, 5),
	IB_CLASS_INFO_REDIRECT_GID = WIRE_BYTES(8, 16),
	IB_CLASS_INFO_REDIRECT_LID = WIRE_BYTES(28, 2),
	IB_CLASS_INFO_REDIRECT_PKEY = WIRE_BYTES(30, 2),
	IB_CLASS_INFO_REDIRECT_QP = WIRE_BYTES(33, 3),
	IB_CLASS_INFO_REDIRECT_QKEY = WIRE_BYTES(36, 4),
	IB_CLASS_INFO_TRAP_GID = WIRE_BYTES(40, 16),
	IB_CLASS_INFO_TRAP_LID = WIRE_BYTES(60, 2),
	IB_CLASS_INFO_TRAP_PKEY = WIRE_BYTES(62, 2),
	IB_CLASS_INFO_TRAP_QP = WIRE_BYTES(65, 3),
	IB_CLASS_INFO_TRAP_QKEY = WIRE_BYTES(68, 4),
	IB_CLASS_INFO_SIZE = 72,
};

enum sa_capability {
	SA_CAP_NOTICES = 1 << 1,
	SA_CAP_MULTICAST = 1 << 9,
	SA_CAP_MULTIPATH = 1 << 10,
	SA_CAP_CAPABILITY_MATCH = 1 << 13,
};

enum sa_capability2 {
	SA_CAP2_QOS = 1 << 1,
	SA_CAP2_MULTICAST_TOP = 1 << 3,
	SA_CAP2_ALIAS_GUIDS = 1 << 5,
	SA_CAP2_FULL_PORT_INFO = 1 << 6,
	SA_CAP2_EXTENDED_SPEEDS = 1 << 7,
	SA_CAP2_MULTICAST_SERVICES = 1 << 8,
	SA_CAP2_CAPABILITY2_MATCH = 1 << 10,
	SA_CAP2_SEND_ONLY_FULL_MEMBER = 1 << 12,
	SA_CAP2_WIDTH_2X = 1 << 13,
	SA_CAP2_HDR = 1 << 15,
};

/* Clears SA_HEADER_SIZE bytes and writes a request's header, with no TID or key. */
void sa_begin(uint8_t *mad, enum dialect format, enum mad_method method, unsigned attribute,
	      uint64_t component_mask);

/* Set is answered by GetResp; every other method by itself with the response bit. */
static inline unsigned sa_response_method(unsigned method)
{
	return method == METHOD_SET ? METHOD_GET_RESPONSE : method | METHOD_RESPONSE;
}

/* Records lie on 8-byte boundaries. */
static inline size_t sa_stride(size_t record_size)
{
	return (record_size + 7) & ~(size_t)7;
}

/* How many whole records a reassembled reply holds. */
size_t sa_record_count(const uint8_t *reply, size_t length);
