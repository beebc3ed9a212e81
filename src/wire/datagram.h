/* The link and transport headers round an unreliable datagram. Offsets count from each header. */
#pragma once

#include "wire/field.h"

enum {
	LRH_SIZE = 8,
	GRH_HEADER_SIZE = 40,
	BTH_SIZE = 12,
	DETH_SIZE = 8,
	ICRC_SIZE = 4,
	VCRC_SIZE = 2
};
enum { LRH_NEXT_BTH = 2, LRH_NEXT_GRH = 3, GRH_NEXT_BTH = 0x1b, BTH_UD_SEND_ONLY = 0x64 };

enum {
	LRH_LANE = WIRE_BITS(0, 4),
	LRH_SL = WIRE_BITS(8, 4),
	LRH_NEXT = WIRE_BITS(14, 2),
	LRH_DLID = WIRE_BYTES(2, 2),
	LRH_WORDS = WIRE_BITS(36, 12), /* up to and with the ICRC */
	LRH_SLID = WIRE_BYTES(6, 2),
};

enum {
	GRH_IP_VERSION = WIRE_BITS(0, 4),
	GRH_TRAFFIC_CLASS = WIRE_BITS(4, 8),
	GRH_FLOW_LABEL = WIRE_BITS(12, 20),
	GRH_PAYLOAD_LENGTH = WIRE_BYTES(4, 2),
	GRH_NEXT = WIRE_BYTES(6, 1),
	GRH_HOP_LIMIT = WIRE_BYTES(7, 1),
	GRH_SOURCE = WIRE_BYTES(8, 16),
	GRH_DESTINATION = WIRE_BYTES(24, 16),
};

enum {
	BTH_OPCODE = WIRE_BYTES(0, 1),
	BTH_PAD_COUNT = WIRE_BITS(10, 2),
	BTH_PKEY = WIRE_BYTES(2, 2),
	BTH_DESTINATION_QP = WIRE_BYTES(5, 3),
	DETH_QKEY = WIRE_BYTES(0, 4),
	DETH_SOURCE_QP = WIRE_BYTES(5, 3),
};

/* An Endace record, the form in which capture files hold both dialects. Time is little-endian. */
enum { ERF_HEADER_SIZE = 16, ERF_INFINIBAND = 21, ERF_OMNI_PATH_9B = 29, ERF_VARYING_LENGTH = 4 };

enum {
	ERF_TIME = WIRE_BYTES(0, 8),
	ERF_TYPE = WIRE_BYTES(8, 1),
	ERF_FLAGS = WIRE_BYTES(9, 1),
	ERF_RECORD_LENGTH = WIRE_BYTES(10, 2),
	ERF_WIRE_LENGTH = WIRE_BYTES(14, 2),
};
