/*
 * What two providers say to each other. Numbers are little-endian.
 *
 * An operation travels as fragments. Each has a header, and its bytes either follow in the same
 * packet or come next as bulk. Requests are carried out in order. Those that cannot be yet, for
 * want of a receive, are held by the responder, and WINDOW bounds how much that can be. All other
 * packets are acted on at once, so nothing held delays an answer or a disconnect.
 */
#pragma once

#include <endian.h>
#include <stddef.h>

#include "dapl/object.h"

enum {
	PROTOCOL_VERSION = 0x57440001,
	LARGEST_BULK = 1 << 20,
	WINDOW = 4 * LARGEST_BULK,
	FRAGMENT_COST = 256, /* what a request counts against the window beyond its bytes */
};

enum packet_type {
	/* The handshake. Each is followed by a greeting. */
	PACKET_CONNECT = 1,
	PACKET_ACCEPT,
	PACKET_REJECT,

	PACKET_ACKNOWLEDGE,
	PACKET_ANSWER, /* to the oldest read or atomic operation that lacks one */
	PACKET_CLOSE,

	/* Requests. */
	PACKET_SEND,
	PACKET_WRITE,
	PACKET_READ,
	PACKET_FETCH_ADD,
	PACKET_COMPARE_SWAP,
	PACKET_GOODBYE, /* asks for a close, once all before it is done */
	PACKET_TYPES,
};

enum packet_flag {
	FLAG_BULK = 1,
	FLAG_ACKNOWLEDGE = 2,
	FLAG_SOLICITED = 4,
	FLAG_IMMEDIATE = 8,
	FLAG_INVALIDATE = 16,
	FLAG_SHORT = 32,
};

enum close_reason {
	CLOSE_DISCONNECT,
	CLOSE_BROKEN,
	CLOSE_ACCESS,	 /* the request whose number is in `value` was not permitted */
	CLOSE_RESPONDER, /* that request did not fit its receive */
};

struct header {
	uint8_t type;
	uint8_t flags;
	uint8_t reason;
	uint8_t reserved;
	uint32_t length;   /* of this fragment */
	uint32_t finished; /* how many requests the packet's sender has carried out */
	uint32_t consumed; /* and the cost of the fragments that it no longer holds */

	/* With FLAG_SHORT these are zero and left out, which saves a small send a cache line. */
	uint32_t remaining; /* bytes of the operation after this fragment */
	uint32_t key;
	uint64_t address;
	uint32_t value; /* immediate data, the length of a read, or a request's number */
	uint32_t padding;
};

enum { SHORT_HEADER_SIZE = offsetof(struct header, remaining) };

struct greeting {
	uint32_t version;
	uint16_t private_size;
	uint8_t bulk;
	uint8_t reserved;
	uint64_t qualifier;
	char lane_provider[PROVIDER_NAME_SIZE];
	char lane[LANE_NAME_SIZE];
	char private_data[MAX_PRIVATE_DATA];
};

/* Converts in either direction. */
static inline void header_swap(struct header *header)
{
	header->length = htole32(header->length);
	header->remaining = htole32(header->remaining);
	header->key = htole32(header->key);
	header->address = htole64(header->address);
	header->value = htole32(header->value);
	header->finished = htole32(header->finished);
	header->consumed = htole32(header->consumed);
}

static inline size_t header_size(const struct header *header)
{
	return header->flags & FLAG_SHORT ? SHORT_HEADER_SIZE : sizeof *header;
}

static inline bool header_is_request(const struct header *header)
{
	return header->type >= PACKET_SEND;
}

static inline uint32_t header_cost(const struct header *header)
{
	return header->length + FRAGMENT_COST;
}
