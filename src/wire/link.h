/* Speeds, widths, MTUs and lane counts, and the unordered codes that packets carry them in. */
#pragma once

#include "wire/field.h"

/* InfiniBand's come first, slowest first. */
enum link_speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEED_OPA_12G,
	SPEED_OPA_25G,
	SPEED_OPA_50G,
	SPEED_OPA_100G,
	SPEED_COUNT
};

enum mtu_code { MTU_256 = 1, MTU_512, MTU_1024, MTU_2048, MTU_4096, MTU_8192, MTU_10240 };

struct link_mode {
	uint8_t speed; /* enum link_speed */
	uint8_t width; /* the number in "4x"; 0 if unknown */
};

const char *link_speed_name(enum link_speed speed);

/* The nominal rate, which is what SA rate codes state: 40,000 for 4x QDR. */
uint32_t link_mbps(struct link_mode mode);

/* What is left for data after line coding: 32,000 for 4x QDR. */
uint32_t link_data_mbps(struct link_mode mode);

/* 0 for a code that means nothing. */
uint32_t rate_code_mbps(unsigned code);

/* The code of the highest rate that does not exceed `mbps`. */
unsigned rate_code(uint32_t mbps);

unsigned mtu_bytes(enum mtu_code code);

/* InfiniBand's VLCap and OperationalVLs, to and from a count of data lanes. */
unsigned ib_lane_count(unsigned code);
unsigned ib_lane_code(unsigned count);

/* `end_port_info` holds the capability masks: port 0's on a switch, otherwise the same port's. */
struct link_mode ib_link_active(const uint8_t *port_info, const uint8_t *end_port_info);
struct link_mode ib_link_supported(const uint8_t *port_info, const uint8_t *end_port_info);
