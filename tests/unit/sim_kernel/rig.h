/* Two hosts on one switch, configured by hand, with an open umad device on each. */
#pragma once

#include "sim/device.h"
#include "sim/kernel/kernel.h"
#include "support/unit.h"

struct arrival {
	unsigned agent;
	uint64_t time;
	struct mad_packet packet; /* its data is the test's to keep until the rig goes */
};

struct host {
	struct loop *loop;
	port_id port;
	uint32_t lid;
	struct sim_umad *umad;
	GArray *arrivals;
	unsigned retired;
};

struct rig {
	struct loop *loop;
	struct sim *sim;
	enum dialect dialect;
	struct sim_dialect devices; /* the dialect's, but needing no lanes set up */
	struct host client, server;
};

struct rig *rig_new(struct sim_options options);
void rig_free(struct rig *rig);

void rig_give_lid(struct rig *rig, struct host *host, uint32_t lid);
void rig_give_pkey(struct rig *rig, const struct host *host, unsigned index, uint16_t pkey);

/* Registers for a class, with kernel RMPP if the class has any, and returns the agent. */
unsigned rig_join(const struct rig *rig, struct host *host, unsigned mad_class, uint64_t methods);

/* `length` bytes in the rig's dialect: a header, then a pattern that depends on the position. */
uint8_t *rig_message(const struct rig *rig, unsigned mad_class, unsigned method, uint64_t tid,
		     size_t length);

struct mad_address rig_address(const struct host *to);

static inline const struct arrival *arrival_at(const struct host *host, unsigned index)
{
	assert_true(index < host->arrivals->len);
	return &g_array_index(host->arrivals, struct arrival, index);
}
