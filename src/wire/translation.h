/* InfiniBand's SA records and notices as Omni-Path's. What has no counterpart reads as zero. */
#pragma once

#include "wire/sa_records.h"

struct field_pair {
	wire_field ib, opa;
};

struct field_pairs {
	const struct field_pair *each;
	size_t count;
	size_t ib_offset, opa_offset; /* of the attribute that the fields belong to */
};

struct translation {
	unsigned attribute;
	const struct sa_layout *ib, *opa;
	struct field_pairs own, wrapped;
	void (*adjust)(const uint8_t *ib, unsigned piece, uint8_t *opa);
	/*
	 * Unless 0, the dialects cut the table into different blocks. A record then gives this many
	 * pieces, and those that agree in their first 8 bytes are to be joined with `|`.
	 */
	unsigned pieces;
};

/* NULL if the two dialects do not both have this record. */
const struct translation *translation_for(unsigned attribute);

/* The destination must be all zeros, here and below. */
void translation_to_opa(const struct translation *translation, const uint8_t *ib, unsigned piece,
			uint8_t *opa);

/* A query. False if nothing on InfiniBand can match it, as with a LID of 17 bits. */
bool translation_to_ib(const struct translation *translation, const uint8_t *opa, uint64_t opa_mask,
		       uint8_t *ib, uint64_t *ib_mask);

/* From IB_SA_NOTICE_SIZE bytes to OPA_NOTICE_SIZE. An unknown trap's details stay as they are. */
void translation_of_notice(const uint8_t *ib, uint8_t *opa);
