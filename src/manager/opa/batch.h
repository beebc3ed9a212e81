/*
 * Packs the Gets, or the Sets, for one end port into as few Aggregates as they fit. If a device
 * refuses an Aggregate, its parts are sent again one by one, so each gets an answer of its own.
 */
#pragma once

#include "manager/core.h"
#include "wire/opa_port.h"

struct opa_part {
	const struct opa_taker *taker;
	port_id end;
	unsigned attribute;
	uint32_t modifier;
	bool is_set;
	const uint8_t *sent, *data;
	size_t size;
};

/* What to do with the answers. It must be static. */
struct opa_taker {
	const char *what; /* for the log: "read its ports" */
	void (*take)(struct manager *manager, const struct opa_part *part);
	/* Optional: true if it has dealt with a refusal, which otherwise fails the node. */
	bool (*excuse)(struct manager *manager, const struct opa_part *part);
	/* Optional: called after each packet, with its last part. */
	void (*then)(struct manager *manager, const struct opa_part *last);
	bool slow; /* the device needs the long timeout */
};

struct opa_batch {
	struct manager *manager;
	const struct opa_taker *taker;
	port_id end;
	enum mad_method method;
	unsigned count; /* in the packet being filled */
	unsigned total;
	size_t used, last_size;
	uint8_t data[OPA_SEGMENT_HEADER_SIZE + OPA_DIRECTED_DATA_SIZE];
};

void opa_batch_begin(struct opa_batch *batch, struct manager *manager, port_id end,
		     enum mad_method method, const struct opa_taker *taker);

/* Returns zeros to fill in before the next call. */
uint8_t *opa_batch_add(struct opa_batch *batch, unsigned attribute, uint32_t modifier, size_t size);

/* Makes the next `count` parts, of `size` bytes each, travel in one packet. */
void opa_batch_keep_together(struct opa_batch *batch, unsigned count, size_t size);

/* Sends what is waiting. More may be added afterwards. */
void opa_batch_send(struct opa_batch *batch);

/* The port that a part's modifier names in `field`. */
port_id opa_part_port(const struct manager *manager, const struct opa_part *part, wire_field field);
