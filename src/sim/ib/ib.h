/* InfiniBand's devices: what their files share. */
#pragma once

#include "sim/device.h"
#include "wire/ib_smp.h"

enum { SIM_IB_ARBITRATION_ENTRIES = 8, SIM_IB_RESPONSE_TIME = 16, MELLANOX_VENDOR = 0x02c9 };

extern const struct sim_agent sim_ib_subnet_agent, sim_ib_performance_agent,
	sim_ib_congestion_agent, sim_ib_vendor_agent;

/* The fastest speed of any of the node's ports. */
enum link_speed sim_ib_generation(const struct sim *sim, node_id node);
uint16_t sim_ib_capabilities2(const struct sim *sim, port_id end);
bool sim_ib_has_lane(const struct sim *sim, port_id in, port_id out, unsigned sl);

/*
 * The port that a modifier's number means, for an attribute of one port. NO_PORT, with the status
 * to return, if there is none or if this is a Set of an adapter's port through another.
 */
port_id sim_ib_addressed_port(struct sim_request *request, unsigned number, unsigned *status);

sim_handler_fn sim_ib_get_class_info;
sim_handler_fn sim_ib_get_port_info, sim_ib_set_port_info;
sim_handler_fn sim_ib_get_mellanox_port_info, sim_ib_set_mellanox_port_info;
