/*
 * What Linux puts between a port and its programs: agents, transaction IDs, timeouts and retries,
 * RMPP, and the issm device. It follows user_mad.c, mad.c and mad_rmpp.c, quirks included.
 *
 * A kernel exists for each end port that something holds. Errors are positive errno values.
 */
#pragma once

#include "mad/port.h"
#include "sim/kernel/agent.h"
#include "sim/kernel/rules.h"
#include "sim/sim.h"

struct sim_kernel;

struct sim_kernel *sim_kernel_hold(struct sim *sim, port_id port);
void sim_kernel_release(struct sim_kernel *kernel);

/* The name of the node's first device: mlx5_0, or hfi1_0 on Omni-Path. */
const char *sim_kernel_device_name(const struct sim *sim);

/* Sets IsSM for one holder. False if there is one already. */
bool sim_kernel_claim_issm(struct sim_kernel *kernel);
void sim_kernel_yield_issm(struct sim_kernel *kernel);

/* For verbs. The caller owns the memory. Either function may be NULL. */
struct sim_listener {
	uint32_t qp;
	void (*datagram)(void *context, port_id port, const struct sim_packet *packet,
			 const struct mad_address *from);
	void (*event)(void *context, port_id port, enum sim_event event);
	void *context;
};

void sim_kernel_listen(struct sim_kernel *kernel, struct sim_listener *listener);
void sim_kernel_ignore(struct sim_kernel *kernel, struct sim_listener *listener);

/* One datagram from any queue pair. */
int sim_kernel_send(struct sim_kernel *kernel, uint32_t qp, const struct mad_packet *packet);

/* An open umad device. */
struct sim_umad;

/* The queue pairs that a device offers: split devices have one each. */
enum sim_interfaces { SIM_SMI = 1 << 0, SIM_GSI = 1 << 1 };

struct sim_umad_user {
	/* A message for read(). It may write, unregister or close. */
	void (*deliver)(void *context, unsigned agent, const struct mad_packet *packet);
	/* Optional: an accepted write, whose header this is, is no longer pending. */
	void (*retired)(void *context, const uint8_t *mad);
	void *context;
};

struct sim_umad *sim_umad_open(struct sim *sim, port_id port, enum sim_interfaces interfaces,
			       const struct sim_umad_user *user);
void sim_umad_close(struct sim_umad *umad);

int sim_umad_register(struct sim_umad *umad, const struct sim_agent_wish *wish, unsigned *id);
int sim_umad_unregister(struct sim_umad *umad, unsigned id);
struct umad_sender sim_umad_sender(const struct sim_umad *umad, unsigned id);

/* Nothing is delivered before it returns. */
int sim_umad_write(struct sim_umad *umad, unsigned id, const struct mad_packet *packet,
		   unsigned timeout_ms, unsigned retries);
