/*
 * A simulated fabric with a hand-driven manager on its first host. Unless a test brings its own:
 *
 *     a -1[left]3---3[right]1- b          a: LID 1    left: 2    right: 3    b: 4    c: 5
 *     c -2[    ]4---4[     ]              right has an enhanced port 0; ports 5 and 6 are free
 */
#pragma once

#include "sim/counters.h"
#include "sim/faults.h"
#include "sim/inspect.h"
#include "support/unit.h"
#include "wire/ib_smp.h"

enum { NO_REPLY = -1, LID_A = 1, LID_LEFT, LID_RIGHT, LID_B, LID_C };

/* Directed routes from a, as strings of port numbers. */
#define TO_A ""
#define TO_LEFT "\1"
#define TO_C "\1\2"
#define TO_RIGHT "\1\3"
#define TO_B "\1\3\1"

struct heard {
	port_id port;
	uint64_t time;
	struct sim_packet packet;
	uint8_t mad[IB_MAD_SIZE];
};

struct rig {
	struct loop *loop;
	struct sim *sim;
	const struct fabric *fabric;
	port_id a, b, c, left, right; /* end ports; left + n is the switch's port n */
	GArray *heard;		      /* by every end port that has listened */
	unsigned events[SIM_STATE_CHANGE + 1];
	uint64_t m_key, tid, breaches_seen;
	uint8_t mad[IB_MAD_SIZE];	/* the request being made, and then its reply */
	uint8_t data[IB_SMP_DATA_SIZE]; /* what the next Set sends, and the last reply's attribute
					 */
};

extern struct rig rig;

struct fabric *rig_topology(void);

/* Takes the topology. Either argument may be NULL. */
void rig_start(struct fabric *topology, const struct sim_options *options);

/* The teardown of every test: fails if there is a breach that the test has not expected. */
int rig_stop(void **state);
#define RIG_TEST(name) cmocka_unit_test_teardown(name, rig_stop)

/* Gives LIDs and routes; rig_up() starts the standard fabric, does that and makes it Active. */
void rig_route(void);
void rig_activate(void);
void rig_up(const struct sim_options *options);

void rig_listen(port_id port);
void rig_wait(uint64_t duration);
void rig_fault(const char *line);
void rig_expect_breach(const char *words);

/* The last packet heard at `port` with this method, and how many there were. Forgets them. */
unsigned rig_take(port_id port, unsigned method, struct heard *last);

/* Writes an SMP into rig.mad. A NULL path makes it LID-routed. */
void rig_draft(const char *path, unsigned method, unsigned attribute, uint32_t modifier);

/* rig_post() sends rig.mad from a. The others also return the reply's status, or NO_REPLY. */
int rig_post(uint32_t lid);
int rig_ask(uint32_t lid);
int rig_get(const char *path, unsigned attribute, uint32_t modifier);
int rig_set(const char *path, unsigned attribute, uint32_t modifier);
int rig_ping(uint32_t lid);

/* Reads PortInfo into rig.data, ready to be patched and set. */
void rig_edit_port(const char *path, unsigned number);
int rig_patch_port(const char *path, unsigned number, wire_field field, uint64_t value);
int rig_set_pkeys(const char *path, unsigned number, uint16_t first, uint16_t second,
		  uint16_t third);

/* Whether a datagram from one host reaches another. */
bool rig_reaches(port_id from, port_id to, uint16_t pkey, unsigned sl);
