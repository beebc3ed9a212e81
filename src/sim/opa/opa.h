/*
 * Omni-Path devices: adapters that behave as Linux's hfi1 driver does, and switches of the first
 * generation as far as the stock manager shows what they accept.
 */
#pragma once

#include "sim/device.h"
#include "wire/ib_smp.h"
#include "wire/opa_port.h"

enum { SIM_OPA_DATA_LANES = 8, SIM_OPA_ARBITRATION_CAP = 16, SIM_OPA_CONGESTION_BLOCKS = 8 };

/* Every port sends traps and registers again when told, and the bits that say so are reserved. */
enum { SIM_OPA_SHOWN_CAPABILITIES = CAP_IS_SM | CAP_CONNECTION_MANAGER | CAP_CAPABILITY_NOTICE };

/* In sim_port.flags. */
enum { SIM_OPA_CONFIGURATION_STARTED = 1 };

extern const struct sim_agent sim_opa_subnet_agent, sim_opa_probe_agent, sim_opa_performance_agent;

/* agent.c */

/* Sets the size of the answer, or refuses a request that has no room for it. */
unsigned sim_opa_answer_size(struct sim_request *request, size_t size);

/* The same for an attribute whose modifier must be 0. */
unsigned sim_opa_answer_plain(struct sim_request *request, size_t size);

/* A request from another node needs the full management key, and a local one either key. */
bool sim_opa_admit(struct sim_request *request);

typedef unsigned sim_opa_port_fn(struct sim_request *request, port_id port, uint8_t *data);

/* Visits the ports that the modifier names, each with its `size` bytes, until one fails. */
unsigned sim_opa_read_ports(struct sim_request *request, size_t size, sim_opa_port_fn *read);
unsigned sim_opa_write_ports(struct sim_request *request, size_t size, sim_opa_port_fn *write);

static inline bool sim_opa_is_port0(const struct sim *sim, port_id port)
{
	return sim->fabric->ports[port].number == 0;
}

/* port.c */

sim_handler_fn sim_opa_get_port_info, sim_opa_set_port_info;
sim_handler_fn sim_opa_get_port_states, sim_opa_set_port_states;
sim_handler_fn sim_opa_get_led, sim_opa_set_led;
uint16_t sim_opa_capabilities3(const struct sim *sim, port_id port);
unsigned sim_opa_buffer_space(const struct sim *sim, port_id port);
void sim_opa_link_changed(struct sim *sim, port_id port);
const char *sim_opa_refuses_state(struct sim *sim, port_id port, enum port_state state);

/* cable.c */

sim_handler_fn sim_opa_get_cable;

/* lanes.c */

sim_handler_fn sim_opa_get_level_map, sim_opa_set_level_map;
sim_handler_fn sim_opa_get_lane_map, sim_opa_set_lane_map;
sim_handler_fn sim_opa_get_sc_to_sc, sim_opa_set_sc_to_sc;
sim_handler_fn sim_opa_get_arbitration, sim_opa_set_arbitration;
sim_handler_fn sim_opa_get_buffers, sim_opa_set_buffers;

/* Why data could not cross this port's cable as it is set up, or NULL. */
const char *sim_opa_lane_fault(const struct sim *sim, port_id port);
bool sim_opa_has_lane(const struct sim *sim, port_id in, port_id out, unsigned sl);

/* switch.c */

sim_handler_fn sim_opa_get_switch_info, sim_opa_set_switch_info;
sim_handler_fn sim_opa_get_blocks, sim_opa_set_blocks;

/* congestion.c */

sim_handler_fn sim_opa_get_congestion_info, sim_opa_get_congestion_log;
sim_handler_fn sim_opa_get_switch_congestion, sim_opa_set_switch_congestion;
sim_handler_fn sim_opa_get_port_congestion, sim_opa_set_port_congestion;
sim_handler_fn sim_opa_get_adapter_congestion, sim_opa_set_adapter_congestion;
sim_handler_fn sim_opa_get_congestion_table, sim_opa_set_congestion_table;
