/* Shared by the files of the kernel layer. */
#pragma once

#include "sim/kernel/kernel.h"

struct sim_kernel {
	struct sim *sim;
	struct loop *loop;
	port_id port;
	unsigned holders;
	bool on_omni_path, issm_is_open;
	uint32_t last_tid;
	GPtrArray *agents, *listeners;
};

struct agent {
	struct sim_umad *umad;
	struct sim_kernel *kernel;
	struct sim_agent_wish wish;
	struct umad_sender sender;
	unsigned id;
	uint32_t tid; /* the upper half of its requests' */
	unsigned unanswered;
	GQueue held_back;	/* sends that wait for `unanswered` to fall */
	GHashTable *assemblies; /* of RMPP messages; NULL until the first */
};

enum { SEND_BUCKETS = 1024 };

struct sim_umad {
	struct sim_kernel *kernel;
	enum sim_interfaces interfaces;
	struct sim_umad_user user;
	struct agent *agents[UMAD_AGENT_LIMIT];
	struct send *sends[SEND_BUCKETS]; /* by TID */
};

/* A write that awaits a response or an acknowledgement. */
struct send {
	struct send *next;
	struct agent *agent;
	struct mad_address to;
	uint64_t tid;
	struct loop_timer timer;
	unsigned timeout_ms, retries, retries_left;
	enum { SEND_UNCOUNTED, SEND_COUNTED, SEND_HELD_BACK } flow;
	GList queued;
	uint32_t segments; /* 0 unless the kernel cuts it */
	uint32_t sent, acknowledged, window_last;
	size_t length;
	uint8_t mad[];
};

/* agents.c */

struct agent *agent_for(const struct sim_kernel *kernel, const uint8_t *mad);
void agent_deliver(struct agent *agent, const struct mad_packet *packet);

/* kernel.c */

/* One packet from the agent's queue pair, now. */
int agent_transmit(struct agent *agent, const struct mad_address *to, const uint8_t *mad,
		   size_t length);

/* sends.c */

/* The send that a response or an acknowledgement belongs to, or NULL. */
struct send *send_find(const struct agent *agent, const struct mad_packet *packet);
void send_await(struct send *send, unsigned timeout_ms);
void send_retire(struct send *send);
void sends_cancel(struct agent *agent);

/* A whole message has come for the agent. */
void sends_complete_receive(struct agent *agent, const struct mad_packet *packet);

/* rmpp.c */

void rmpp_prepare(struct send *send);

/* Sends all that the window allows after the last acknowledged segment. */
void rmpp_resume(struct send *send);
void rmpp_receive(struct agent *agent, const struct mad_packet *packet);
