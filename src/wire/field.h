/*
 * Packets stay in their wire form and are read and written one field at a time. A field is a
 * constant that holds its bit offset and width, so an access compiles to a load and a shift, a
 * table can list fields, and bits that Weft does not know survive a read-modify-write.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t wire_field;

/* Bit 0 is the most significant bit of byte 0, as in the specifications. */
#define WIRE_BITS(bit_offset, bits) ((bit_offset) << 16 | (bits))
#define WIRE_BYTES(offset, bytes) WIRE_BITS(8 * (offset), 8 * (bytes))
/* FIELD of an attribute that lies OFFSET bytes into a record. */
#define WIRE_AT(offset, field) ((field) + ((8 * (offset)) << 16))

#define WIRE_INLINE static inline __attribute__((always_inline))

WIRE_INLINE unsigned wire_bit_offset(wire_field field)
{
	return field >> 16;
}

WIRE_INLINE unsigned wire_bit_count(wire_field field)
{
	return field & 0xffff;
}

/* For whole-byte fields of any length, such as GIDs and names. */
WIRE_INLINE size_t wire_offset(wire_field field)
{
	return wire_bit_offset(field) / 8;
}

WIRE_INLINE size_t wire_size(wire_field field)
{
	return wire_bit_count(field) / 8;
}

/* Element `index` of an array whose first element is `first`. */
WIRE_INLINE wire_field wire_item(wire_field first, unsigned index)
{
	return first + ((index * wire_bit_count(first)) << 16);
}

/* The bytes that a number touches, at most eight, with the number's last bit `*tail` from the end.
 */
WIRE_INLINE size_t wire_span(wire_field field, unsigned *tail)
{
	unsigned end = wire_bit_offset(field) % 8 + wire_bit_count(field);

	*tail = -end % 8;
	return (end + 7) / 8;
}

WIRE_INLINE uint64_t wire_mask(wire_field field)
{
	return wire_bit_count(field) < 64 ? (1ULL << wire_bit_count(field)) - 1 : UINT64_MAX;
}

WIRE_INLINE uint64_t wire_load(const uint8_t *bytes, size_t count)
{
	uint64_t word = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		word = word << 8 | bytes[i];
	return word;
}

/* The field 0 has no bits: it reads as 0 and takes no value, which suits a field a dialect lacks.
 */
WIRE_INLINE uint64_t wire_get(const void *data, wire_field field)
{
	unsigned tail;
	size_t count = wire_span(field, &tail);

	return wire_load((const uint8_t *)data + wire_offset(field), count) >> tail &
	       wire_mask(field);
}

WIRE_INLINE void wire_set(void *data, wire_field field, uint64_t value)
{
	uint8_t *bytes = (uint8_t *)data + wire_offset(field);
	unsigned tail;
	size_t count = wire_span(field, &tail);
	uint64_t mask = wire_mask(field) << tail;
	uint64_t word = value << tail & mask;

	if (8 * count != wire_bit_count(field))
		word |= wire_load(bytes, count) & ~mask;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		bytes[i] = (uint8_t)(word >> 8 * (count - 1 - i));
}

WIRE_INLINE void wire_get_bytes(const void *data, wire_field field, void *out)
{
	memcpy(out, (const uint8_t *)data + wire_offset(field), wire_size(field));
}

WIRE_INLINE void wire_set_bytes(void *data, wire_field field, const void *value)
{
	memcpy((uint8_t *)data + wire_offset(field), value, wire_size(field));
}
