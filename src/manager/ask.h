/*
 * Requests to devices. Each node has a queue that the pacer drains; a stage of a round is over when
 * every queue is empty. A node that does not answer has failed: its queue is dropped, the rest of
 * the round passes it over, and it is looked at again.
 */
#pragma once

#include "fabric/fabric.h"
#include "mad/pacer.h"

struct manager;
struct ask;

struct answer {
	const struct ask *ask;
	unsigned status;
	const uint8_t *data; /* the attribute, padded with zeros to OPA_MAD_SIZE */
	size_t size;	     /* as received */
};

typedef void answer_fn(struct manager *manager, const struct answer *answer);

struct ask {
	port_id port; /* what it is about; it goes to the end port that speaks for this one */
	uint8_t method;
	uint16_t attribute;
	uint32_t modifier;
	const void *data; /* copied; may be NULL */
	size_t size;
	answer_fn *done;     /* may be NULL */
	uint64_t tag;	     /* the caller's */
	const void *subject; /* the same, for a pointer that outlives the request */
	unsigned timeout_ms; /* 0 for the usual */
	/* `data` is a whole packet of a joined class, for the port's LID and QP 1. So is the
	 * answer. */
	bool general;
	/* It goes to whatever is at the other end of the port's cable. */
	bool beyond;
	/* It belongs to no round. */
	bool background;
	/* Silence is an answer, with NULL data, and no failure. The two kinds above imply this. */
	bool optional;
};

void ask_send(struct manager *manager, const struct ask *ask);

void ask_get(struct manager *manager, port_id port, unsigned attribute, uint32_t modifier,
	     answer_fn *done, uint64_t tag);

void ask_set(struct manager *manager, port_id port, unsigned attribute, uint32_t modifier,
	     const void *data, size_t size, answer_fn *done, uint64_t tag);

/* True for status 0. Otherwise logs that the device refused to do `what`, and fails the node. */
bool answer_accepted(struct manager *manager, const struct answer *answer, const char *what);

/* What follows is for the core. */

typedef void plan_fn(struct manager *manager, node_id node);

/* The requests for one device. */
struct channel {
	struct mad_target target;
	struct manager *manager;
	node_id node; /* NO_NODE for a single request beyond a port or in the background */
	plan_fn *plan;
	GQueue waiting, flying;
	GList link;		  /* in manager->errands, if it is for a single request */
	uint64_t table_resent_at; /* when a forwarding block last needed a second try, or 0 */
};

void channel_init(struct channel *channel, struct manager *manager, node_id node);

/* Calls `plan` when there is room to send, so that few nodes have queues at a time. */
void channel_plan(struct channel *channel, plan_fn *plan);

bool channel_is_busy(const struct channel *channel);

/* Drops every request without an answer. */
void channel_drop(struct channel *channel);

/* Sends again what is in flight, whose path has broken. */
void channel_resend(struct channel *channel);

/* Calls back, as if unanswered, the requests beyond ports for which `give_up` is true. */
void errands_give_up(struct manager *manager, bool (*give_up)(struct manager *, port_id));
void errands_drop(struct manager *manager);

/* Calls channel_resend() on those whose path has broken. */
void errands_resend(struct manager *manager);
