#include "opamgt/shape.h"

#include <endian.h>

#include "wire/sa.h"

#define FLIP(bits, bytes)                            \
	do {                                         \
		uint##bits##_t value;                \
                                                     \
		memcpy(&value, bytes, sizeof value); \
		value = be##bits##toh(value);        \
		memcpy(bytes, &value, sizeof value); \
	} while (0)

static void flip_number(uint8_t *bytes, size_t size)
{
	if (size == 2) {
		FLIP(16, bytes);
	} else if (size == 4) {
		FLIP(32, bytes);
	} else if (size == 8) {
		FLIP(64, bytes);
	} else if (BYTE_ORDER == LITTLE_ENDIAN && size == GID_SIZE) {
		uint64_t halves[2];

		memcpy(halves, bytes, size);
		memcpy(bytes, (uint64_t[]){ be64toh(halves[1]), be64toh(halves[0]) }, size);
	}
}

void shape_flip_part(struct shape_part part, void *record)
{
	uint8_t *bytes = (uint8_t *)record + part.offset;

	for (unsigned i = 0; i < part.count; i++, bytes += part.size)
		if (part.shape)
			shape_flip(part.shape, bytes);
		else
			flip_number(bytes, part.size);
}

void shape_flip(const struct shape *shape, void *record)
{
	for (unsigned i = 0; i < shape->part_count; i++)
		shape_flip_part(shape->parts[i], record);
}

OMGT_STATUS_T rows_of_reply(struct reply reply, size_t size, struct rows *rows)
{
	size_t length = reply.length - SA_HEADER_SIZE;
	bool single = wire_get(reply.mad, MAD_METHOD) == METHOD_GET_RESPONSE;

	*rows = (struct rows){ reply.mad + SA_HEADER_SIZE, sa_record_count(reply.mad, reply.length),
			       single ? length : 8 * wire_get(reply.mad, SA_RECORD_WORDS),
			       reply.memory };
	if (!rows->count || rows->stride >= size)
		return OMGT_STATUS_SUCCESS;
	uint8_t *whole = single ? calloc(1, size) : NULL;

	if (whole)
		memcpy(whole, rows->first, length);
	free(reply.memory);
	*rows = (struct rows){ whole, whole != NULL, size, whole };
	return whole	? OMGT_STATUS_SUCCESS
	       : single ? OMGT_STATUS_INSUFFICIENT_MEMORY
			: OMGT_STATUS_ERROR;
}

void *rows_to_host(struct rows rows, size_t offset, const struct shape *shape)
{
	uint8_t *packed = rows.memory;

	if (!rows.count) {
		free(packed);
		return NULL;
	}
	assert(offset + shape->size <= rows.stride);
	for (size_t i = 0; i < rows.count; i++)
		shape_flip(shape, memmove(packed + i * shape->size,
					  rows.first + i * rows.stride + offset, shape->size));
	return realloc(packed, rows.count * shape->size) ?: packed;
}
