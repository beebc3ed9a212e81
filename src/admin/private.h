/*
 * What hosts have registered. It is all keyed by GUID, not by port number, so that it can be
 * imported before there is a fabric and survives ports' comings and goings.
 */
#pragma once

#include "admin/core.h"
#include "admin/query.h"

/* For one port. An adapter with 127 virtual functions, each running IPoIB, stays within them. */
enum {
	PORT_MEMBERSHIPS_MAX = 4096,
	PORT_FOUNDED_MAX = 1024, /* and a quarter of the MLIDs that the switches have */
	PORT_SERVICES_MAX = 512,
	PORT_SUBSCRIPTIONS_MAX = 256,
};

/* For the subnet, since a node can take new GUIDs without end. */
enum { MEMBERSHIPS_MAX = 1 << 21, SERVICES_MAX = 1 << 18, SUBSCRIPTIONS_MAX = 1 << 18 };

/* An end port that has registered something. */
struct client {
	uint64_t guid;
	port_id port; /* NO_PORT while it is not in the subnet, or not known to be */
	GQueue memberships, listeners;
	unsigned founded, services, subscriptions;
	struct member *sponsored; /* another port's membership that this one asked for */
	uint64_t reregistered;	  /* when it was told to, until its memberships are checked */
	GArray *refusals;
};

struct observer_entry {
	const struct admin_observer *observer;
	void *context;
};

struct admin {
	struct loop *loop;
	struct mad_hub *hub;
	struct journal *journal;
	struct admin_outlet outlet;
	GArray *observers; /* struct observer_entry */
	struct view view;
	struct reply reply; /* for the queries that are answered at once */
	struct admin_counts counts;

	GHashTable *clients;
	struct groups *groups;
	GTree *services;
	GQueue listeners;
	struct reports *reports;
	struct backlog *backlog;
};

#define each_observer(name, admin)                                                        \
	for (const struct observer_entry *(name) = (void *)(admin)->observers->data;      \
	     (name) && (name) < &g_array_index((admin)->observers, struct observer_entry, \
					       (admin)->observers->len);                  \
	     (name)++)

/* core.c */
void admin_changed(struct admin *admin);
void admin_clear(struct admin *admin);
void admin_send_reply(struct admin *admin, const struct query *query, admin_reply_fn *reply,
		      void *context);

/* clients.c */
GHashTable *clients_new(void);
struct client *client_by_guid(struct admin *admin, uint64_t guid); /* made if need be */
struct client *client_at(struct admin *admin, port_id port);	   /* the same */
bool client_is_idle(const struct client *client);

/* Logs a refused join and keeps it for admin_refusals(). */
void client_note_refusal(const struct query *query, enum journal_level level, const char *why);

struct client_walk {
	GHashTableIter iterator;
	void *client;
};

struct client_walk clients_walk(const struct admin *admin);

#define each_client(name, admin)                                                        \
	for (struct client_walk name##_walk = clients_walk(admin);                      \
	     g_hash_table_iter_next(&name##_walk.iterator, &name##_walk.client, NULL);) \
		for (struct client * (name) = name##_walk.client; name; (name) = NULL)

/* backlog.c: queries too large to answer at once. */
struct backlog *backlog_new(struct admin *admin);
void backlog_free(struct backlog *backlog);
void backlog_cancel_all(struct backlog *backlog);
void backlog_add(struct backlog *backlog, const struct query *query, admin_reply_fn *reply,
		 void *context);

/* services.c */
struct service {
	uint8_t record[SERVICE_RECORD_SIZE];
	struct admin *admin;
	struct client *owner;
	uint64_t expires;
	struct loop_timer lease;
};

GTree *services_new(void);

/* Adds a service or replaces the one of the same ID, GID and P_Key. */
struct service *service_put(struct admin *admin, struct client *owner, const uint8_t *record,
			    uint32_t seconds);

uint32_t service_seconds_left(const struct service *service);

/* aliases.c */
void aliases_announce(struct admin *admin, const struct client *client, bool present);

/* `before` is the view in which the client was last seen; it may have no snapshot. */
void aliases_drop(struct admin *admin, const struct client *client, const struct view *before);
