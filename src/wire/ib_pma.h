/* InfiniBand's performance agent. Offsets count from the start of the attribute. */
#pragma once

#include "wire/mad.h"

enum { IB_PMA_DATA = 64, IB_PMA_CLASS_VERSION = 1, IB_PMA_ALL_PORTS = 0xff };

enum ib_pma_attribute {
	ATTR_PORT_SAMPLES_CONTROL = 0x10,
	ATTR_PORT_COUNTERS = 0x12,
	ATTR_RECEIVE_ERROR_DETAILS = 0x15,
	ATTR_TRANSMIT_DISCARD_DETAILS = 0x16,
	ATTR_PORT_COUNTERS_EXTENDED = 0x1d,
};

/* In ClassPortInfo. */
enum ib_pma_capability {
	PMA_CAP_ALL_PORTS = 1 << 8,
	PMA_CAP_EXTENDED = 1 << 9,
	PMA_CAP_EXTENDED_WITHOUT_CASTS = 1 << 10, /* no unicast and multicast counts */
	PMA_CAP_TRANSMIT_WAIT = 1 << 12,
	PMA_CAP_QP1_DROPPED = 1 << 15,
	PMA_CAP2_EXTENDED_ERRORS = 1 << 1,
};

/* A Set clears the counters that it selects. The second mask continues the first from bit 16. */
enum {
	IB_PMA_PORT = WIRE_BYTES(1, 1),
	IB_PMA_SELECT = WIRE_BYTES(2, 2),
	IB_COUNTERS_SELECT2 = WIRE_BYTES(18, 1),
	IB_EXTENDED_SELECT2 = WIRE_BYTES(4, 4),
	IB_PMA_REDIRECT_SL = WIRE_BITS(200, 4), /* in ClassPortInfo */
	IB_SAMPLES_TICK = WIRE_BYTES(2, 1),
	IB_SAMPLES_COUNTER_WIDTH = WIRE_BITS(29, 3),
};

/* PortCounters, in the order of the bits that select them. Each stops at its maximum. */
enum {
	IB_COUNTER_SYMBOL_ERRORS = WIRE_BYTES(4, 2),
	IB_COUNTER_LINK_RECOVERIES = WIRE_BYTES(6, 1),
	IB_COUNTER_LINK_DOWNED = WIRE_BYTES(7, 1),
	IB_COUNTER_RECEIVE_ERRORS = WIRE_BYTES(8, 2),
	IB_COUNTER_REMOTE_PHYSICAL_ERRORS = WIRE_BYTES(10, 2),
	IB_COUNTER_RELAY_ERRORS = WIRE_BYTES(12, 2),
	IB_COUNTER_TRANSMIT_DISCARDS = WIRE_BYTES(14, 2),
	IB_COUNTER_TRANSMIT_CONSTRAINT_ERRORS = WIRE_BYTES(16, 1),
	IB_COUNTER_RECEIVE_CONSTRAINT_ERRORS = WIRE_BYTES(17, 1),
	IB_COUNTER_LINK_INTEGRITY_ERRORS = WIRE_BITS(152, 4),
	IB_COUNTER_BUFFER_OVERRUNS = WIRE_BITS(156, 4),
	IB_COUNTER_VL15_DROPPED = WIRE_BYTES(22, 2),
	IB_COUNTER_TRANSMIT_DATA = WIRE_BYTES(24, 4),
	IB_COUNTER_RECEIVE_DATA = WIRE_BYTES(28, 4),
	IB_COUNTER_TRANSMIT_PACKETS = WIRE_BYTES(32, 4),
	IB_COUNTER_RECEIVE_PACKETS = WIRE_BYTES(36, 4),
	IB_COUNTER_TRANSMIT_WAIT = WIRE_BYTES(40, 4),
	IB_COUNTER_QP1_DROPPED = WIRE_BYTES(20, 2),
};

/*
 * PortCountersExtended is two arrays, for wire_item(). The first has data, packets, unicast and
 * multicast packets, each sent and received. The second has PortCounters' twelve error counters,
 * then the wait and QP1's drops.
 */
enum { IB_EXTENDED_TRAFFIC = WIRE_BYTES(8, 8), IB_EXTENDED_ERRORS = WIRE_BYTES(72, 8) };

/* The two attributes of details. */
enum {
	IB_DETAIL_LOCAL_PHYSICAL_ERRORS = WIRE_BYTES(4, 2),
	IB_DETAIL_DLID_MAPPING_ERRORS = WIRE_BYTES(10, 2),
	IB_DETAIL_INACTIVE_DISCARDS = WIRE_BYTES(4, 2),
};
