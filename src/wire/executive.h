/* The frames of Omni-Path's out-of-band protocol: a header, then one whole message, over TCP. */
#pragma once

#include "wire/mad.h"

enum { EXECUTIVE_PORT = 3245, EXECUTIVE_HEADER_SIZE = 24, EXECUTIVE_MAGIC_NUMBER = 0x31e0cc01 };

enum {
	EXECUTIVE_MAGIC = WIRE_BYTES(0, 4),
	EXECUTIVE_FRAME_LENGTH = WIRE_BYTES(4, 4), /* with the header, and any spare bytes after */
	EXECUTIVE_VERSION = WIRE_BYTES(8, 4),
	EXECUTIVE_MAD_LENGTH = WIRE_BYTES(12, 4),
};

static inline void executive_begin(uint8_t *header, size_t mad_length, size_t spare)
{
	memset(header, 0, EXECUTIVE_HEADER_SIZE);
	wire_set(header, EXECUTIVE_MAGIC, EXECUTIVE_MAGIC_NUMBER);
	wire_set(header, EXECUTIVE_FRAME_LENGTH, EXECUTIVE_HEADER_SIZE + mad_length + spare);
	wire_set(header, EXECUTIVE_VERSION, OPA_BASE_VERSION);
	wire_set(header, EXECUTIVE_MAD_LENGTH, mad_length);
}

/* The length of the frame that this header begins; 0 if it is malformed or longer than `limit`. */
static inline size_t executive_frame_length(const uint8_t *header, size_t limit)
{
	uint64_t frame = wire_get(header, EXECUTIVE_FRAME_LENGTH);
	uint64_t mad = wire_get(header, EXECUTIVE_MAD_LENGTH);
	bool sound = wire_get(header, EXECUTIVE_MAGIC) == EXECUTIVE_MAGIC_NUMBER &&
		     mad >= MAD_HEADER_SIZE && EXECUTIVE_HEADER_SIZE + mad <= frame;

	return sound && frame <= limit ? frame : 0;
}
