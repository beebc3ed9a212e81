/*
 * Sends many requests to many devices as fast as they can take them.
 *
 * Requests are drawn from their targets only when there is room, so a million of them need no
 * queue. Each target has a window of its own, and one total window covers the link they all share.
 * Both shrink on loss and grow back without it. A request that is overdue stops counting against
 * the total, so that a silent device holds up nobody else.
 */
#pragma once

#include "mad/hub.h"

struct mad_pacer;
struct mad_target;

struct mad_draft {
	struct mad_address to;
	size_t length;
	uint64_t tag;	     /* the caller's, to know the request by when it is answered */
	unsigned timeout_ms; /* 0 for the pacer's */
	unsigned tries;	     /* how often it has been sent */
	uint8_t data[OPA_MAD_SIZE];
};

struct mad_target_ops {
	/* Fills in the next request; false if there is none until the next reply or wake. */
	bool (*next)(struct mad_target *target, struct mad_draft *draft);
	/* `reply` is NULL after the last try. */
	void (*answered)(struct mad_target *target, const struct mad_draft *draft,
			 const struct mad_packet *reply);
};

/* Embed it in what stands for the device. Set `ops` and leave the rest zero. It must not move. */
struct mad_target {
	const struct mad_target_ops *ops;
	unsigned in_flight;
	unsigned narrowed; /* how far loss has closed its window */
	unsigned clean;	   /* replies since then */
	bool queued;
	struct mad_target *previous, *next;
};

struct mad_pacer_limits {
	unsigned first_total, most_total, per_target;
	struct mad_patience patience;
};

struct mad_pacer_counts {
	uint64_t sent, resent;
	uint64_t recovered, unanswered; /* requests that a resend saved, and that none did */
};

/* `quiet`, if any, is called when nothing is left to send and only resends are in flight. */
struct mad_pacer *mad_pacer_new(struct mad_hub *hub, struct mad_pacer_limits limits, loop_fn *quiet,
				void *context);
void mad_pacer_free(struct mad_pacer *pacer);
void mad_pacer_set_limits(struct mad_pacer *pacer, struct mad_pacer_limits limits);

/* The target may have something to send. Its `next` is not called from within this. */
void mad_pacer_wake(struct mad_pacer *pacer, struct mad_target *target);

/* Drops the target's requests without calling `answered`; then its memory may go. */
void mad_pacer_cancel(struct mad_pacer *pacer, struct mad_target *target);

unsigned mad_pacer_in_flight(const struct mad_pacer *pacer);
struct mad_pacer_counts mad_pacer_counts(const struct mad_pacer *pacer);
