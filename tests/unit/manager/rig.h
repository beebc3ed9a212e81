/* A manager on a simulated fabric, in one thread and on virtual time. */
#pragma once

#include "support/unit.h"

#include "fabric/policy.h"
#include "fabric/shapes.h"
#include "manager/manager.h"
#include "sim/faults.h"
#include "sim/inspect.h"

/* One weftd. */
struct station {
	struct rig *rig;
	port_id at; /* in the simulator's numbering */
	struct mad_port *port;
	struct mad_hub *hub;
	struct journal *journal;
	struct manager *manager;
	struct admin *admin;
	struct replica *replica;
	void (*save)(void *station); /* optional: see struct manager_setup */
	struct saved_state *saved;   /* outlives station_stop() */
	GString *log;
};

struct rig {
	struct loop *loop;
	struct sim *sim;
	struct station first; /* at the topology's home port */
	unsigned checked_writes;
	/* A link may bounce between the arming of its two ends, which no manager can know of. */
	bool unseen_bounces;
};

/* Takes over the topology. `options` may be NULL. Set WEFT_TEST_LOG to see the logs. */
struct rig *rig_new(struct fabric *topology, const struct sim_options *options);
struct rig *rig_of_shape(const char *shape, const struct sim_options *options);
struct rig *rig_of_text(const char *topology, const struct sim_options *options);

/* Fails the test if a manager has broken a rule of the hardware. */
void rig_free(struct rig *rig);

/* A NULL policy is the default one. */
void station_start(struct station *station, const struct policy *policy);
void station_stop(struct station *station);

/* For any station but the first. */
void station_init(struct station *station, struct rig *rig, port_id at);
void station_clear(struct station *station);

/* Runs until SUBNET UP is logged once more, which must be within two virtual minutes. */
void station_await_up(struct station *station);

/* Runs long enough for a poll, and then until the manager has nothing left to do. */
void station_settle(struct station *station);

/* Starts the first station, waits for it, and calls rig_assert_sound(). */
void rig_bring_up(struct rig *rig, const struct policy *policy);

/* By the devices' own state: all links Active, all LIDs distinct, all pairs reachable, no loop. */
void rig_assert_sound(struct rig *rig);

/* From now on fails the test if any table write leaves a loop among the Active links. */
void rig_check_each_write(struct rig *rig);

void rig_fault(struct rig *rig, const char *line);

/* NODE[:PORT] in the simulator's numbering; a node alone is its end port. */
port_id rig_port(const struct rig *rig, const char *name);

#define assert_logged(station, text)                                              \
	do {                                                                      \
		if (!strstr((station)->log->str, text))                           \
			fail_msg("no \"%s\" in:\n%s", text, (station)->log->str); \
	} while (0)
