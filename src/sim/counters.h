/* Port counters, and the synthetic traffic that moves them. Nothing runs between readings. */
#pragma once

#include "sim/sim.h"

/* Data counts words of four bytes. */
enum sim_counter {
	SIM_SYMBOL_ERRORS,
	SIM_LINK_RECOVERIES,
	SIM_LINK_DOWNED,
	SIM_RECEIVE_ERRORS,
	SIM_REMOTE_PHYSICAL_ERRORS,
	SIM_RELAY_ERRORS,
	SIM_TRANSMIT_DISCARDS,
	SIM_TRANSMIT_CONSTRAINT_ERRORS,
	SIM_RECEIVE_CONSTRAINT_ERRORS,
	SIM_LINK_INTEGRITY_ERRORS,
	SIM_BUFFER_OVERRUNS,
	SIM_VL15_DROPPED,
	SIM_QP1_DROPPED,
	SIM_TRANSMIT_WAIT,
	SIM_TRANSMIT_DATA,
	SIM_RECEIVE_DATA,
	SIM_TRANSMIT_PACKETS,
	SIM_RECEIVE_PACKETS,
	SIM_MULTICAST_TRANSMIT_PACKETS,
	SIM_MULTICAST_RECEIVE_PACKETS,
	SIM_COUNTERS
};

/*
 * InfiniBand shows a counter in PortCountersExtended, in PortCounters and perhaps as the detail of
 * another, and clears each apart. Omni-Path is all wide.
 */
enum sim_counter_bank { SIM_WIDE, SIM_NARROW, SIM_DETAIL, SIM_BANKS };

/* Since the bank's counter was last cleared, in 64 bits: the caller saturates it. */
uint64_t sim_counter(struct sim *sim, port_id port, enum sim_counter_bank bank,
		     enum sim_counter counter);
void sim_counter_clear(struct sim *sim, port_id port, enum sim_counter_bank bank,
		       enum sim_counter counter);

/* These act on all banks. */
void sim_counter_add(struct sim *sim, port_id port, enum sim_counter counter, uint64_t amount);
void sim_counter_preset(struct sim *sim, port_id port, enum sim_counter counter, uint64_t value);
void sim_counter_drift(struct sim *sim, port_id port, enum sim_counter counter, double per_second);

/* Its name in the fault verbs, such as "symbol-errors". */
const char *sim_counter_name(enum sim_counter counter);

/*
 * A steady flow between two end ports, at `load` (0 to 1) of the sender's link. It follows the
 * tables as they change, and where flows exceed a link they slow down and the port waits.
 */
void sim_traffic_add(struct sim *sim, port_id from, port_id to, double load);
void sim_traffic_stop(struct sim *sim);
