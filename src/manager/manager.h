/*
 * The subnet manager: a loop that closes the gap between the fabric as observed and the fabric as
 * wanted. It does no I/O of its own. Calls are made on the loop unless they say otherwise.
 */
#pragma once

#include "fabric/journal.h"
#include "fabric/snapshot.h"
#include "mad/hub.h"

struct manager;
struct saved_state;

struct manager_setup {
	struct mad_hub *hub;
	const struct policy *policy;
	struct journal *journal;
	struct saved_state *saved; /* what outlives the process; NULL for nothing */
	/* Reads the fabric and its tables, publishes them, and never sends a Set or claims IsSM. */
	bool read_only;
	/* Optional: puts `saved` on disk, and later calls manager_saved(). No key is set before. */
	void (*save)(void *context);
	void *save_context;
};

enum { MANAGER_PHASES = 6 };

/* One pass from reading the fabric to having written it. */
struct round_report {
	uint64_t duration, packets, table_writes;
	struct {
		const char *name;
		uint64_t duration, packets;
	} phases[MANAGER_PHASES];
};

struct manager_report {
	bool up;      /* every node holds what is wanted */
	bool busy;    /* a round is under way or wanted */
	uint64_t ups; /* how often SUBNET UP was logged */
	uint64_t packets, resent, unanswered, traps;
	const char *phase; /* of the round under way, or NULL */
	struct round_report first, latest;
	struct round_report announced; /* the latest that ended with SUBNET UP */
	const char *engine;	       /* of the last fresh routing, or NULL */
	double route_s, verify_s;
	uint64_t stranded;   /* entries that have no way but over a drained or damped cable */
	bool stranded_hosts; /* traffic between hosts takes some, and not only management */
};

/* Any member may be NULL. */
struct manager_observer {
	/* The local port has shown which kind of fabric this is. Comes first, once. */
	void (*identified)(void *context, enum dialect dialect);
	void (*state_changed)(void *context, enum sm_state state);
	/*
	 * Comes before any new port goes Active, since hosts ask at once, and again when the work
	 * is complete. `before` is NULL the first time.
	 */
	void (*published)(void *context, const struct snapshot *before, const struct snapshot *now);
	/* A trap that has been repressed and is not part of a storm, in the dialect's layout. */
	void (*trap)(void *context, const uint8_t *notice, size_t size, port_id issuer);
	/* The port was told to register again, so its host has forgotten its memberships. */
	void (*reregistered)(void *context, port_id port);
	/* A round has left nothing to do, or the manager has become a standby. */
	void (*settled)(void *context, const struct manager_report *report);
};

/* Starts at once. NULL if the port will not have a manager. */
struct manager *manager_new(const struct manager_setup *setup, GError **error);
void manager_free(struct manager *manager);

void manager_observe(struct manager *manager, const struct manager_observer *observer,
		     void *context);

enum sm_state manager_state(const struct manager *manager);
struct manager_report manager_report(const struct manager *manager);

/* The latest snapshot, or NULL. The first is borrowed; the second is a reference for any thread. */
const struct snapshot *manager_current(const struct manager *manager);
struct snapshot *manager_snapshot(struct manager *manager);

const struct policy *manager_policy(const struct manager *manager);
void manager_set_policy(struct manager *manager, const struct policy *policy);

void manager_saved(struct manager *manager, bool durable);

/*
 * Moves the routes off a cable, or with a switch's port 0 off all of its cables, or lets them back.
 * It lasts across restarts. It has been done once the report's `ups` has risen.
 */
void manager_drain(struct manager *manager, port_id port, bool drained);

/* The LID of another manager that rules, as far as we know; otherwise 0. */
uint32_t manager_master_lid(const struct manager *manager);

/* Whose memberships the administrator holds. Hosts must register again unless they are known. */
enum memberships { MEMBERSHIPS_UNKNOWN, MEMBERSHIPS_OWN, MEMBERSHIPS_OF_MASTER };
void manager_know_memberships(struct manager *manager, enum memberships memberships);

/* Reads the whole fabric again. */
void manager_sweep(struct manager *manager);

enum membership { MEMBER_NONE, MEMBER_SENDS, MEMBER_RECEIVES };

/* Changes are batched into few table writes. Groups are numbered as in fabric/multicast.h. */
void manager_set_membership(struct manager *manager, uint32_t group, port_id end_port,
			    enum membership membership);

/* Puts an alias GUID into a port's GUIDInfo, or removes it if 0. Index 0 is the port's own. */
void manager_set_alias(struct manager *manager, port_id end_port, unsigned index, uint64_t guid);
