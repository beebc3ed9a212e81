/* What the files of the simulator's core share among themselves, and no dialect needs. */
#pragma once

#include "sim/device.h"
#include "sim/faults.h"
#include "wire/ib_smp.h"

/* A packet under way. Its route is walked when it leaves; only its arrival takes time. */
struct sim_flight {
	struct sim *sim;
	struct sim_packet packet;
	port_id sender;
	port_id at; /* the port it last came in by, or the end port that it is leaving */
	unsigned hops, laps;
	bool repeated;
	bool served; /* it has had its time in the agent's queue */
	const struct sim_agent *agent;
	struct loop_timer timer;
	GList link;
	size_t room;
	uint8_t data[];
};

static inline bool sim_is_permissive(const struct sim *sim, uint32_t lid)
{
	return lid == OPA_PERMISSIVE_LID ||
	       (lid == IB_PERMISSIVE_LID && sim->options.dialect == DIALECT_IB);
}

static inline bool sim_is_directed(const struct sim_packet *packet)
{
	return packet->qp == 0 && wire_get(packet->data, MAD_CLASS) == CLASS_SM_DIRECTED;
}

/* sim.c */

void sim_record_breach(struct sim *sim, port_id port, port_id sender, const char *what);

/* Calls `fire` later with a copy of `data`, unless the simulator is freed first. */
typedef void sim_appointment_fn(struct sim *sim, void *data);
void sim_after(struct sim *sim, uint64_t delay, sim_appointment_fn *fire, const void *data,
	       size_t size);

/* transit.c */

struct sim_transit *sim_transit_new(void);
void sim_transit_free(struct sim *sim);
struct sim_flight *sim_flight_copy(const struct sim_flight *flight);

/* These two take the flight: one sends it from `at`, the other has it arrive there. */
void sim_launch(struct sim_flight *flight);
void sim_land(struct sim_flight *flight, uint64_t delay);

/* forward.c */

/* The port by which a switch sends on a unicast packet that came in by `in`, or NO_PORT. */
port_id sim_next_hop(const struct sim *sim, port_id in, uint32_t lid);

/* Moves the flight along the tables to the end port of `lid`. False if it is dropped. */
bool sim_forward(struct sim_flight *flight, uint32_t lid);

/* Lands a copy at every end port that the multicast tables lead to. */
void sim_flood(const struct sim_flight *flight, uint64_t delay);

/* directed.c */

/* Whether the kernel would let this directed-route packet leave by `from`. */
bool sim_directed_is_valid(const struct sim *sim, port_id from, const struct sim_packet *packet);
bool sim_direct(struct sim_flight *flight);

/* agent.c */

/* NULL unless this is a Get or Set that the device answers by itself. */
const struct sim_agent *sim_agent_for(const struct sim *sim, const struct sim_packet *packet);

/* Both turn the flight into its response; false if there is none. */
bool sim_serve(struct sim_flight *flight);
bool sim_answer_unclaimed(struct sim_flight *flight);

/* keys.c */

enum sim_m_key_verdict { SIM_KEY_GOOD, SIM_KEY_HIDDEN, SIM_KEY_BAD };

enum sim_m_key_verdict sim_check_m_key(const struct sim_flight *flight, port_id end);
void sim_expire_lease(struct sim *sim, port_id end);

/* The entry that admits a packet, or -1: two limited members cannot talk. */
int sim_match_pkey(const struct sim *sim, port_id port, uint16_t pkey);

/* Checks a packet's P_Key and Q_Key where it arrives, and sets its `pkey_index`. */
bool sim_keys_admit(struct sim_flight *flight, port_id end);

/* Partition enforcement at a switch's external port. */
bool sim_pkey_passes(struct sim *sim, port_id port, bool inbound, const struct sim_packet *packet);

/* links.c */

static inline bool sim_is_end(const struct sim *sim, port_id port)
{
	return port_end(sim->fabric, port) == port;
}

void sim_power_on(struct sim *sim, node_id node);
void sim_enter_state(struct sim *sim, port_id port, enum port_state state);

/* `asked` is the port whose Set is the cause, or NO_PORT. Both ends change. */
void sim_link_drop(struct sim *sim, port_id port, port_id asked);
void sim_link_train(struct sim *sim, port_id port, port_id asked);

/* store.c */

void sim_switch_clear(struct sim_switch *tables);

/* NULL if the group is empty or above the switch's top. */
const struct port_mask *sim_multicast_ports(const struct sim *sim, node_id node, uint32_t group);

/* traps.c */

/* False if the TrapRepress is for no trap of this device's. */
bool sim_repress(const struct sim_flight *flight, port_id end);
void sim_traps_clear(struct sim *sim, struct sim_end *end);

/* counters.c and traffic.c */

void sim_counter_set_flow(struct sim *sim, port_id port, enum sim_counter counter,
			  double per_second);
void sim_traffic_disturb(struct sim *sim);
void sim_traffic_catch_up(struct sim *sim);

/* hosts.c */

void sim_hosts_start(struct sim *sim);
void sim_host_event(struct sim *sim, port_id port, enum sim_event event);
void sim_host_receive(const struct sim_flight *flight, port_id port);
void sim_hosts_free(struct sim *sim);

/* capture.c */

void sim_capture_packet(struct sim *sim, const struct sim_packet *packet);
