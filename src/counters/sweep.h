/*
 * Fills one image from the fabric. A few readers each take one device's agent at a time and have
 * one request in flight, so a sweep holds no state for each device, and can stop and go on at once.
 */
#pragma once

#include "counters/image.h"
#include "mad/pacer.h"

struct sweep;

enum { SWEEP_READERS = 64 };

/* Borrows the image. `done` is called on the loop, from a timer. */
struct sweep *sweep_new(struct mad_hub *hub, struct manager *manager, struct counter_image *image,
			loop_fn *done, void *context);
void sweep_free(struct sweep *sweep);

/* The rest is for the dialects. */

enum { BATCH_PORTS = 20 };

/* A reader's visit to one agent. It begins as zeros, but for the first four members. */
struct visit {
	struct counter_image *image;
	port_id end, port, last; /* the agent's port, and those of its ports that are left */
	uint64_t now;
	unsigned step;
	uint32_t to_clear; /* in the dialect's terms: the counters that are about to saturate */
	bool has_cleared;  /* so the same request is being made again */
	/* InfiniBand */
	uint32_t summary;
	bool errors_unchanged, incomplete, waits;
	/* Omni-Path */
	port_id batch[BATCH_PORTS];
	unsigned batch_size;
};

struct pma_dialect {
	uint8_t base_version, class_version;
	/* Sets the method, the attribute, its data and the length. False ends the visit. */
	bool (*ask)(struct visit *visit, struct mad_draft *draft);
	/* Comes only for a reply to that attribute, which may have a bad status. */
	void (*take)(struct visit *visit, const struct mad_draft *draft,
		     const struct mad_packet *reply);
};

extern const struct pma_dialect ib_pma_dialect, opa_pma_dialect;

/* Moves to the first wanted port from `port` on. False if there is none. */
bool visit_find_port(struct visit *visit);

/* image_fold() of a field. Returns whether it is about to saturate, and so should be cleared. */
bool visit_fold(struct visit *visit, port_id port, unsigned plane, enum counter counter,
		uint64_t shown, wire_field field);

/* A summary could hide changes that cancel out, so now and then it is not believed. */
bool visit_is_thorough(const struct visit *visit);

static inline struct port_note *visit_note(const struct visit *visit, port_id port)
{
	return &visit->image->private->notes[port];
}
