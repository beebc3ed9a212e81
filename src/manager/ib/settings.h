/* InfiniBand's share of the policy: P_Keys, lanes, congestion control and FDR10. */
#pragma once

#include "manager/core.h"

plan_fn ib_write_keys, ib_write_lanes, ib_write_extras;

/* These patch a PortInfo that is about to be written. */
void ib_want_enforcement(const struct manager *manager, port_id port, uint8_t *info);
void ib_want_high_limit(const struct manager *manager, port_id port, uint8_t *info);

/* FDR10 reads as QDR: this corrects the model's speeds, now or when the port has answered. */
void ib_decode_fdr10(struct manager *manager, port_id id);
void ib_write_fdr10(struct manager *manager, port_id port);

/* For the modifiers that name a switch's external port, and are 0 on any end port. */
static inline uint32_t ib_table_port(const struct fabric *fabric, port_id port)
{
	return port_is_on_switch(fabric, port) ? fabric->ports[port].number : 0;
}

/* A node's ports that are in use: live end ports, and switch ports with a working cable. */
#define ib_each_live_port(port, fabric, node)                                                    \
	for (port_id port = (fabric)->nodes[node].port0;                                         \
	     (port) <= (fabric)->nodes[node].port0 + (fabric)->nodes[node].port_count; (port)++) \
		if ((port_is_live_end(fabric, port) || (fabric)->ports[port].peer != NO_PORT) && \
		    held_get(fabric, port, HELD_PORT_INFO, NULL))
