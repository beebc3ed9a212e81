/* Subscribers, the notices that concern them, and the Reports that carry those. */
#pragma once

#include "admin/private.h"
#include "wire/sa_notice.h"

struct subscription {
	uint8_t info[OPA_INFORM_SIZE]; /* InformInfo, in the listener's format */
	bool trusted;
};

/* A queue pair that has subscribed. Its Reports go out one at a time, and so arrive in order. */
struct listener {
	GList in_admin, in_client;
	struct admin *admin;
	struct client *client;
	struct mad_address address; /* whose LID and P_Key index may be out of date */
	uint16_t pkey;		    /* by which the manager's port heard from it */
	enum dialect format;
	GArray *subscriptions;

	/* These belong to reports.c. */
	GQueue pending; /* GBytes, each a Notice */
	unsigned told;	/* how many of the first of them have been sent without waiting */
	unsigned tries;
	bool silent; /* its last Report went unanswered */
	GList in_line;
	GQueue *line;
	struct mad_request request;
};

#define each_subscription(name, listener)                                                      \
	for (struct subscription * (name) = (void *)(listener)->subscriptions->data;           \
	     (name) && (name) < &g_array_index((listener)->subscriptions, struct subscription, \
					       (listener)->subscriptions->len);                \
	     (name)++)

/* subscriptions.c */
struct listener *listener_new(struct admin *admin, struct client *client,
			      const struct mad_address *address, enum dialect format);
void listener_free(struct listener *listener);
void listener_subscribe(struct listener *listener, const struct subscription *subscription);

/* The key at an index of the manager's port, and the reverse; `otherwise` if it holds none such. */
uint16_t home_pkey_at(const struct view *view, unsigned index, uint16_t otherwise);
unsigned home_pkey_index(const struct view *view, uint16_t pkey, unsigned otherwise);

/* notices.c */
void notices_of_ports(struct admin *admin, const struct view *before);

/* `port` is a number in `known`, which may be an earlier view. */
void notice_of_port(struct admin *admin, unsigned trap, uint64_t guid, const struct view *known,
		    port_id port);
void notice_of_group(struct admin *admin, unsigned trap, const uint8_t *group_record);

/* reports.c */
struct reports *reports_new(struct admin *admin);
void reports_free(struct reports *reports);
void reports_add(struct listener *listener, GBytes *notice);

/* Drops whatever the listener has yet to hear. */
void reports_forget(struct listener *listener);
