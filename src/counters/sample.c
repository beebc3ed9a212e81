#include "counters/sample.h"

enum { NUMBER_BYTES = 10, PORT_BYTES = (5 + 2 * COUNTERS) * NUMBER_BYTES };

static uint8_t *put_number(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static uint8_t *put_list(uint8_t *at, const struct sheet *sheet, port_id port)
{
	uint64_t values[COUNTERS];
	uint32_t mask = 0;

	for (enum counter counter = 0; counter < COUNTERS; counter++) {
		values[counter] = sheet_get(sheet, port, PLANE_PORT, counter);
		mask |= (uint32_t)(values[counter] != 0) << counter;
	}
	for (at = put_number(at, mask); mask; mask &= mask - 1)
		at = put_number(at, values[__builtin_ctz(mask)]);
	return at;
}

void sample_put_node(GByteArray *bytes, const struct counter_image *image, node_id id)
{
	const struct node *node = &image->snapshot->fabric->nodes[id];
	bool begun = false;

	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port_note *note = &image->private->notes[node->port0 + number];
		uint8_t record[PORT_BYTES], *at = record;

		if (!(note->flags & PORT_KNOWN) || !node->guid)
			continue;
		if (!begun)
			at = put_number(at, node->guid);
		begun = true;
		at = put_number(at, number + 1);
		at = put_number(at, note->source << 1 | !!(note->flags & PORT_READ));
		at = put_list(at, &image->private->totals, node->port0 + number);
		at = put_list(at, &image->private->offsets, node->port0 + number);
		g_byte_array_append(bytes, record, at - record);
	}
	if (begun)
		g_byte_array_append(bytes, &(uint8_t){ 0 }, 1);
}

static bool take_number(struct sample_cursor *cursor, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; shift < 64 && cursor->at != cursor->end; shift += 7) {
		*value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (!(*cursor->at++ & 0x80))
			return true;
	}
	return false;
}

static bool take_list(struct sample_cursor *cursor, uint64_t values[COUNTERS])
{
	uint64_t mask;

	if (!take_number(cursor, &mask) || mask >> COUNTERS)
		return false;
	memset(values, 0, COUNTERS * sizeof *values);
	for (; mask; mask &= mask - 1)
		if (!take_number(cursor, &values[__builtin_ctzll(mask)]))
			return false;
	return true;
}

bool sample_next_port(struct sample_cursor *cursor, struct stored_port *port)
{
	uint64_t number = 0, source;

	while (!number) {
		if (!cursor->node_guid && !take_number(cursor, &cursor->node_guid))
			return false;
		if (!take_number(cursor, &number) || number > UINT8_MAX + 1)
			return false;
		if (!number)
			cursor->node_guid = 0;
	}
	if (!take_number(cursor, &source))
		return false;
	port->node_guid = cursor->node_guid;
	port->number = number - 1;
	port->source = (uint8_t)(source >> 1);
	port->was_read = source & 1;
	return take_list(cursor, port->totals) && take_list(cursor, port->offsets);
}
