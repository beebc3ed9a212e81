/*
 * Ports' totals as they are stored, in numbers of seven bits a byte. A node is its GUID and then
 * its ports; a port is its number plus one, what it was read with, and two sparse lists, of totals
 * and of offsets; a 0 ends the node. A sparse list is a mask of counters, and a number for each.
 */
#pragma once

#include "counters/image.h"

struct stored_port {
	uint64_t node_guid;
	unsigned number, source;
	bool was_read; /* by that sweep */
	uint64_t totals[COUNTERS], offsets[COUNTERS];
};

/* Appends nothing if none of the node's ports has totals. */
void sample_put_node(GByteArray *bytes, const struct counter_image *image, node_id id);

struct sample_cursor {
	const uint8_t *at, *end;
	uint64_t node_guid;
};

/* False at the end, or where the bytes stop making sense. */
bool sample_next_port(struct sample_cursor *cursor, struct stored_port *port);
