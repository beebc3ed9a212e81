/* The header that every management packet begins with, in both dialects. */
#pragma once

#include "wire/field.h"

enum dialect { DIALECT_IB, DIALECT_OPA };

enum { MAD_HEADER_SIZE = 24, IB_MAD_SIZE = 256, OPA_MAD_SIZE = 2048 };
enum { IB_BASE_VERSION = 1, OPA_BASE_VERSION = 0x80, OPA_CLASS_VERSION = 0x80 };

enum {
	MAD_BASE_VERSION = WIRE_BYTES(0, 1),
	MAD_CLASS = WIRE_BYTES(1, 1),
	MAD_CLASS_VERSION = WIRE_BYTES(2, 1),
	MAD_METHOD = WIRE_BYTES(3, 1),
	MAD_STATUS = WIRE_BYTES(4, 2),
	MAD_TID = WIRE_BYTES(8, 8),
	MAD_TID_AGENT = WIRE_BYTES(8, 4), /* the kernel overwrites this half on a request */
	MAD_TID_OWN = WIRE_BYTES(12, 4),
	MAD_ATTRIBUTE = WIRE_BYTES(16, 2),
	MAD_MODIFIER = WIRE_BYTES(20, 4),
};

enum mad_class {
	CLASS_SM_LID_ROUTED = 0x01,
	CLASS_SA = 0x03,
	CLASS_PERFORMANCE = 0x04,
	CLASS_CONGESTION = 0x21,
	CLASS_OPA_PA = 0x32,
	CLASS_SM_DIRECTED = 0x81,
};

enum mad_method {
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_SEND = 0x03,
	METHOD_TRAP = 0x05,
	METHOD_REPORT = 0x06,
	METHOD_TRAP_REPRESS = 0x07,
	METHOD_GET_TABLE = 0x12,
	METHOD_GET_TRACE_TABLE = 0x13,
	METHOD_GET_MULTI = 0x14,
	METHOD_DELETE = 0x15,
	METHOD_RESPONSE = 0x80,
	METHOD_GET_RESPONSE = 0x81,
};

enum mad_status {
	STATUS_BUSY = 0x01,
	STATUS_REDIRECT = 0x02,
	STATUS_BAD_VERSION = 0x04,
	STATUS_BAD_METHOD = 0x08,
	STATUS_BAD_ATTRIBUTE = 0x0c,
	STATUS_BAD_VALUE = 0x1c,
};

enum { ATTR_CLASS_PORT_INFO = 0x01, ATTR_NOTICE = 0x02, ATTR_INFORM_INFO = 0x03 };

enum { IB_UNICAST_LID_MAX = 0xbfff, IB_MULTICAST_LID_BASE = 0xc000, IB_PERMISSIVE_LID = 0xffff };
enum { PKEY_FULL_MEMBER = 0x8000, PKEY_DEFAULT = 0x7fff };
#define OPA_MULTICAST_LID_BASE 0xf0000000U
#define OPA_PERMISSIVE_LID 0xffffffffU
#define GSI_QKEY 0x80010000U
#define DEFAULT_SUBNET_PREFIX 0xfe80000000000000ULL

static inline bool mad_class_is_sm(unsigned mad_class)
{
	return mad_class == CLASS_SM_LID_ROUTED || mad_class == CLASS_SM_DIRECTED;
}

/* As the kernel judges it: a TrapRepress answers a Trap. */
static inline bool mad_is_response(const uint8_t *mad)
{
	unsigned method = wire_get(mad, MAD_METHOD);

	return method & METHOD_RESPONSE || method == METHOD_TRAP_REPRESS;
}

static inline enum dialect mad_dialect(const uint8_t *mad)
{
	return wire_get(mad, MAD_BASE_VERSION) == OPA_BASE_VERSION ? DIALECT_OPA : DIALECT_IB;
}

/* The status without the direction bit that a directed route keeps in the same word. */
static inline unsigned mad_status(const uint8_t *mad)
{
	unsigned status = wire_get(mad, MAD_STATUS);

	return wire_get(mad, MAD_CLASS) == CLASS_SM_DIRECTED ? status & 0x7fff : status;
}
