/*
 * The subnet administrator: answers hosts' questions from the manager's snapshots, and keeps the
 * groups, services, subscriptions and aliases that they register. Calls are made on the loop.
 */
#pragma once

#include "manager/manager.h"
#include "wire/sa.h"

struct admin;

/*
 * Call it straight after manager_new(), before the loop runs. It serves while the manager is
 * master and has published a snapshot. NULL if the port will not have an administrator.
 */
struct admin *admin_new(struct mad_hub *hub, struct manager *manager, struct journal *journal,
			GError **error);

/* Call it after manager_free() and before mad_hub_free(). */
void admin_free(struct admin *admin);

/* The reply lasts for the call. */
typedef void admin_reply_fn(void *context, const struct mad_address *to, const uint8_t *reply,
			    size_t length);

enum { ADMIN_OWN_LID = 0 };

/*
 * Answers a whole request that came by some other way than the hub. With the address ADMIN_OWN_LID
 * it asks as the manager's port, which is also how to register a service of the manager's own.
 * `reply` is called at once, or later for a large table, or never
 * for a request that is dropped.
 */
void admin_answer(struct admin *admin, const struct mad_packet *request, admin_reply_fn *reply,
		  void *context);

/* Gives up the replies that are still owed to this context. */
void admin_cancel(struct admin *admin, void *context);

/* Any member may be NULL. */
struct admin_observer {
	/* What admin_export() gives has changed. It can come thousands of times a second. */
	void (*changed)(void *context);
	/* Each notice that needs no trust, in the fabric's dialect, whoever may hear it. */
	void (*notice)(void *context, const uint8_t *notice, size_t size);
};

void admin_observe(struct admin *admin, const struct admin_observer *observer, void *context);

/* Groups, services, subscriptions and aliases, with a version. It holds services' keys. */
GBytes *admin_export(const struct admin *admin);

/*
 * Replaces all four, best before the first snapshot. What the fabric or the policy no longer
 * allows is dropped then. Bad bytes change nothing.
 */
bool admin_import(struct admin *admin, GBytes *bytes, GError **error);

struct admin_refusal {
	int64_t unix_us;
	uint64_t port_guid; /* of the port that asked */
	uint8_t mgid[GID_SIZE];
	char text[768]; /* a whole sentence, as logged */
};

/* The last few refused joins of one port, or of all if 0, oldest first. Unref the array. */
GArray *admin_refusals(const struct admin *admin, uint64_t port_guid);

struct admin_counts {
	uint64_t requests, errors, dropped, reports, reports_unanswered; /* since the start */
	uint32_t groups, mlids, memberships, services, subscriptions, aliases;
};

struct admin_counts admin_counts(const struct admin *admin);
