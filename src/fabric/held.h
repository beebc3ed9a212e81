/*
 * What each port is known to hold: attributes in wire form, as last read or written. The manager
 * compares against them so as to write nothing twice, and the administrator serves them.
 *
 * Most ports hold the same few tables, so equal values are stored once and a snapshot copies only
 * pointers. A table of several blocks is one value, its blocks end to end. What belongs to a whole
 * switch is held by its port 0.
 */
#pragma once

#include "fabric/fabric.h"

enum held_kind {
	HELD_NODE_INFO, /* on end ports, as read through that port */
	HELD_SWITCH_INFO,
	HELD_PORT_INFO,
	HELD_MELLANOX_PORT_INFO,
	HELD_PKEYS, /* may stop short of the capacity: the rest is zero */
	HELD_GUIDS,
	HELD_SL_TO_VL, /* of an output port: 8 bytes, or 8 for each input port from 0 if they differ
			*/
	HELD_ARBITRATION, /* InfiniBand's blocks 1 to 4, or Omni-Path's four sections */
	HELD_SL_TO_SC,
	HELD_SC_TO_SL,
	HELD_SC_TO_SC,
	HELD_SC_TO_VL_RECEIVE,
	HELD_SC_TO_VL_TRANSMIT,
	HELD_SC_TO_VL_NEIGHBOR,
	HELD_BUFFER_CONTROL,
	HELD_CABLE_INFO,
	HELD_PORT_GROUPS,
	HELD_PORT_GROUP_FORWARDING,
	HELD_CONGESTION_INFO,
	HELD_CONGESTION_KEY,
	HELD_CONGESTION_SETTING, /* a switch's or an adapter's */
	HELD_CONGESTION_PORT_SETTING,
	HELD_CONGESTION_TABLE,
	HELD_KINDS
};

/* NULL if unknown. `size` may be NULL. */
const uint8_t *held_get(const struct fabric *fabric, port_id port, enum held_kind kind,
			size_t *size);

/* NULL data makes it unknown. */
void held_set(struct fabric *fabric, port_id port, enum held_kind kind, const void *data,
	      size_t size);

/* Where the port's table has exactly this P_Key, membership bit included; otherwise -1. */
int held_pkey_index(const struct fabric *fabric, port_id port, uint16_t pkey);

void held_forget_port(struct fabric *fabric, port_id port);
