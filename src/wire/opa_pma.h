/*
 * Omni-Path's performance agent. Attributes follow the common header at once, and a reply repeats
 * the head of its request. The modifier's OPA_MOD_COUNT must be the number of ports asked for.
 */
#pragma once

#include "wire/opa_smp.h"

enum opa_pma_attribute {
	ATTR_OPA_PORT_STATUS = 0x40,
	ATTR_OPA_CLEAR_PORT_STATUS = 0x41,
	ATTR_OPA_DATA_COUNTERS = 0x42,
	ATTR_OPA_ERROR_COUNTERS = 0x43,
	ATTR_OPA_ERROR_INFO = 0x44,
};

enum { OPA_PMA_DATA = MAD_HEADER_SIZE, OPA_PMA_DATA_SIZE = OPA_MAD_SIZE - OPA_PMA_DATA };
enum { STATUS_OPA_PMA_TOO_LARGE = 0x100, STATUS_OPA_PMA_BAD_COUNT = 0x200 };

/* Every class's ClassPortInfo begins like this. */
enum {
	OPA_CLASS_INFO_BASE_VERSION = WIRE_BYTES(0, 1),
	OPA_CLASS_INFO_CLASS_VERSION = WIRE_BYTES(1, 1),
	OPA_CLASS_INFO_CAPABILITIES = WIRE_BYTES(2, 2),
	OPA_CLASS_INFO_CAPABILITIES2 = WIRE_BITS(32, 27),
	OPA_CLASS_INFO_RESPONSE_TIME = WIRE_BITS(59, 5),
	OPA_CLASS_INFO_SIZE = 80,
};

/* In the order of the packets, and of the bits that clear them. Data is in flits of 8 bytes. */
enum opa_counter {
	OPA_COUNTER_TRANSMIT_DATA,
	OPA_COUNTER_RECEIVE_DATA,
	OPA_COUNTER_TRANSMIT_PACKETS,
	OPA_COUNTER_RECEIVE_PACKETS,
	OPA_COUNTER_MULTICAST_TRANSMIT_PACKETS,
	OPA_COUNTER_MULTICAST_RECEIVE_PACKETS,
	OPA_COUNTER_TRANSMIT_WAIT,
	OPA_COUNTER_CONGESTION_DISCARDS,
	OPA_COUNTER_RECEIVE_FECN,
	OPA_COUNTER_RECEIVE_BECN,
	OPA_COUNTER_TRANSMIT_TIME_CONGESTED,
	OPA_COUNTER_TRANSMIT_WASTED,
	OPA_COUNTER_TRANSMIT_WAIT_DATA,
	OPA_COUNTER_RECEIVE_BUBBLE,
	OPA_COUNTER_MARK_FECN,
	OPA_COUNTER_RECEIVE_CONSTRAINT_ERRORS,
	OPA_COUNTER_SWITCH_RELAY_ERRORS,
	OPA_COUNTER_TRANSMIT_DISCARDS,
	OPA_COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
	OPA_COUNTER_REMOTE_PHYSICAL_ERRORS,
	OPA_COUNTER_LINK_INTEGRITY_ERRORS,
	OPA_COUNTER_RECEIVE_ERRORS,
	OPA_COUNTER_BUFFER_OVERRUNS,
	OPA_COUNTER_CONFIGURATION_ERRORS,
	OPA_COUNTER_LINK_RECOVERIES,
	OPA_COUNTER_LINK_DOWNED,
	OPA_COUNTER_UNCORRECTABLE_ERRORS,
	OPA_COUNTERS,
	OPA_FIRST_ERROR_COUNTER = OPA_COUNTER_RECEIVE_CONSTRAINT_ERRORS,
};

/* Where a counter lies in PortStatus, and a data counter in a port's part of DataCounters. */
static inline wire_field opa_status_counter(enum opa_counter counter)
{
	if (counter < OPA_COUNTER_LINK_RECOVERIES)
		return WIRE_BYTES(8 + 8 * counter, 8);
	return WIRE_BYTES(200 + 4 * (counter - OPA_COUNTER_LINK_RECOVERIES),
			  counter == OPA_COUNTER_UNCORRECTABLE_ERRORS ? 1 : 4);
}

/* Where an error counter lies in a port's part of ErrorCounters. */
static inline wire_field opa_error_counter(enum opa_counter counter)
{
	return opa_status_counter(counter) - WIRE_BYTES(8 * OPA_FIRST_ERROR_COUNTER, 0);
}

static inline uint32_t opa_counter_clear_bit(enum opa_counter counter)
{
	return 0x80000000U >> counter;
}

/*
 * Each selected lane follows its port, with the data counters but for the two of multicast.
 * PortStatus adds the lane's transmit discards, and ErrorCounters has nothing but them.
 */
static inline wire_field opa_lane_counter(enum opa_counter counter)
{
	if (counter == OPA_COUNTER_TRANSMIT_DISCARDS)
		return WIRE_BYTES(104, 8);
	return WIRE_BYTES(8 * (counter < OPA_COUNTER_TRANSMIT_WAIT ? counter : counter - 2), 8);
}

enum {
	OPA_STATUS_PORT = WIRE_BYTES(0, 1), /* also begins a port's part of the other replies */
	OPA_STATUS_LANES = WIRE_BYTES(4, 4),
	OPA_STATUS_LINK_QUALITY = WIRE_BITS(1677, 3),

	/* The head of the other four attributes. */
	OPA_PMA_PORTS = WIRE_BYTES(0, OPA_PORT_SET_SIZE),
	OPA_PMA_SELECT = WIRE_BYTES(32, 4), /* lanes; or the counters or error records to clear */
	OPA_PMA_INTEGRITY_RESOLUTION = WIRE_BITS(312, 4),
	OPA_PMA_RECOVERY_RESOLUTION = WIRE_BITS(316, 4),

	OPA_DATA_LINK_QUALITY = WIRE_BITS(61, 3),
	OPA_DATA_ERROR_SUMMARY = WIRE_BYTES(128, 8),
	OPA_ERROR_LANE_DISCARDS = WIRE_BYTES(0, 8),
};

enum {
	OPA_STATUS_REQUEST_SIZE = 8,
	OPA_STATUS_SIZE = 216,
	OPA_STATUS_LANE_SIZE = 112,
	OPA_CLEAR_SIZE = 36,
	OPA_PMA_HEAD_SIZE = 40,
	OPA_DATA_PORT_SIZE = 136,
	OPA_DATA_LANE_SIZE = 104,
	OPA_ERROR_PORT_SIZE = 96,
	OPA_ERROR_LANE_SIZE = 8,
	OPA_ERROR_INFO_PORT_SIZE = 72,
};

/* A resolution other than 0, plus this, is how far the summary shifts its counter to the right. */
enum { OPA_INTEGRITY_SHIFT_BASE = 8, OPA_RECOVERY_SHIFT_BASE = 2 };
enum { OPA_LINK_QUALITY_NONE, OPA_LINK_QUALITY_BAD, OPA_LINK_QUALITY_EXCELLENT = 5 };
