/* The tables of a device, within its capacities. Each takes memory only as far as it is written. */
#include "sim/core.h"

enum { PKEY_BLOCK_SIZE = 2 * PKEY_BLOCK_KEYS, MULTICAST_GROWTH = 32 };

void sim_held_read(const struct sim *sim, port_id port, enum held_kind kind, size_t offset,
		   void *out, size_t size)
{
	size_t stored;
	const uint8_t *data = held_get(sim->fabric, port, kind, &stored);

	memset(out, 0, size);
	if (offset < stored)
		memcpy(out, data + offset, MIN(size, stored - offset));
}

void sim_held_write(struct sim *sim, port_id port, enum held_kind kind, size_t offset,
		    const void *data, size_t size)
{
	size_t stored;
	const uint8_t *old = held_get(sim->fabric, port, kind, &stored);

	if (old && offset + size <= stored && memcmp(old + offset, data, size) == 0)
		return;
	size_t whole = MAX(stored, offset + size);
	g_autofree uint8_t *value = g_malloc(whole);

	sim_held_read(sim, port, kind, 0, value, whole);
	memcpy(value + offset, data, size);
	held_set(sim->fabric, port, kind, value, whole);
}

unsigned sim_pkey_capacity(const struct sim *sim, port_id port)
{
	const struct node *node = port_node(sim->fabric, port);

	return sim_is_end(sim, port) ? node->pkey_capacity : node->enforcement_capacity;
}

uint16_t sim_pkey_at(const struct sim *sim, port_id port, unsigned index)
{
	size_t size;
	const uint8_t *table = held_get(sim->fabric, port, HELD_PKEYS, &size);
	const uint16_t *defaults = sim->dialect->default_pkeys;

	if (table)
		return index < size / 2 ? wire_get(table + 2 * index, PKEY_ENTRY) : 0;
	return index < G_N_ELEMENTS(sim->dialect->default_pkeys) &&
			       index < sim_pkey_capacity(sim, port)
		       ? defaults[index]
		       : 0;
}

static unsigned check_pkey_block(const struct sim_request *request, port_id port, unsigned block)
{
	unsigned capacity = sim_pkey_capacity(request->sim, port);

	if (block < (capacity + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS)
		return 0;
	return sim_refuse(request, port, "P_Key block %u is past the table's %u entries", block,
			  capacity);
}

unsigned sim_pkeys_get(struct sim_request *request, port_id port, unsigned block, uint8_t *data)
{
	const struct sim *sim = request->sim;
	unsigned status = check_pkey_block(request, port, block);

	if (status)
		return status;
	sim_held_read(sim, port, HELD_PKEYS, block * PKEY_BLOCK_SIZE, data, PKEY_BLOCK_SIZE);
	for (unsigned index = 0; !block && index < G_N_ELEMENTS(sim->dialect->default_pkeys);
	     index++)
		wire_set(data, wire_item(PKEY_ENTRY, index), sim_pkey_at(sim, port, index));
	return 0;
}

/* Queue pairs hold indexes. Index 0 is exempt, because a site may ask for another key there. */
static void check_unmoved(const struct sim_request *request, port_id port, const uint8_t *table,
			  unsigned count)
{
	for (unsigned from = 1; from < count; from++) {
		uint16_t key = sim_pkey_at(request->sim, port, from);

		if (!(key & PKEY_DEFAULT) ||
		    !((wire_get(table + 2 * from, PKEY_ENTRY) ^ key) & PKEY_DEFAULT))
			continue;
		for (unsigned to = 1; to < count; to++) {
			if (wire_get(table + 2 * to, PKEY_ENTRY) != key ||
			    sim_pkey_at(request->sim, port, to) == key)
				continue;
			sim_refuse(request, port,
				   "P_Key 0x%04x was moved from index %u to %u while the port is "
				   "Active, which breaks the queue pairs that use it",
				   key, from, to);
			return;
		}
	}
}

unsigned sim_pkeys_set(struct sim_request *request, port_id port, unsigned block,
		       const uint8_t *data)
{
	struct sim *sim = request->sim;
	unsigned capacity = sim_pkey_capacity(sim, port), first = block * PKEY_BLOCK_KEYS;
	unsigned status = check_pkey_block(request, port, block), used = 1;
	bool changed = false;

	if (status)
		return status;
	g_autofree uint8_t *table = g_malloc(2 * capacity);

	for (unsigned index = 0; index < MAX(capacity, first + PKEY_BLOCK_KEYS); index++) {
		uint16_t old = sim_pkey_at(sim, port, index);
		uint16_t key = index - first < PKEY_BLOCK_KEYS
				       ? wire_get(data + 2 * (index - first), PKEY_ENTRY)
				       : old;

		if (index < capacity) {
			wire_set(table + 2 * index, PKEY_ENTRY, key);
			used = key ? index + 1 : used;
			changed |= key != old;
		} else if (key & PKEY_DEFAULT && !status) {
			status = sim_refuse(
				request, port,
				"P_Key 0x%04x is at index %u, past the table's %u entries", key,
				index, capacity);
		}
	}
	if (changed && sim_is_end(sim, port)) {
		if (sim->fabric->ports[port].state == PORT_ACTIVE &&
		    sim->fabric->ports[port].number)
			check_unmoved(request, port, table, capacity);
		sim_raise_event(sim, port, SIM_PKEY_CHANGE);
	}
	held_set(sim->fabric, port, HELD_PKEYS, table, 2 * used);
	return status;
}

static unsigned check_unicast_block(const struct sim_request *request, uint32_t block)
{
	uint32_t capacity = sim_request_node(request)->unicast_capacity;

	if ((uint64_t)block * LFT_BLOCK_LIDS < capacity)
		return 0;
	return sim_refuse(request, request->end,
			  "forwarding block %u is past the table's capacity of %u LIDs", block,
			  capacity);
}

unsigned sim_unicast_get(struct sim_request *request, uint32_t block, uint8_t *data)
{
	const struct sim_switch *tables = sim_switch(request->sim, request->node);
	unsigned status = check_unicast_block(request, block);

	if (status)
		return status;
	if (block * LFT_BLOCK_LIDS < tables->unicast_size)
		memcpy(data, tables->unicast + block * LFT_BLOCK_LIDS, LFT_BLOCK_LIDS);
	else
		memset(data, LFT_DISCARD, LFT_BLOCK_LIDS);
	return 0;
}

/* Straight to the top if that is set, and otherwise by a quarter, to keep copying linear. */
static void grow_unicast(struct sim_switch *tables, uint32_t needed)
{
	uint32_t size = needed <= tables->unicast_top + LFT_BLOCK_LIDS ? tables->unicast_top + 1
								       : needed + needed / 4;

	size = (MAX(size, needed) + LFT_BLOCK_LIDS - 1) / LFT_BLOCK_LIDS * LFT_BLOCK_LIDS;
	tables->unicast = g_realloc(tables->unicast, size);
	memset(tables->unicast + tables->unicast_size, LFT_DISCARD, size - tables->unicast_size);
	tables->unicast_size = size;
}

unsigned sim_unicast_set(struct sim_request *request, uint32_t block, const uint8_t *data)
{
	struct sim_switch *tables = sim_switch(request->sim, request->node);
	unsigned status = check_unicast_block(request, block);
	uint8_t highest = 0; /* of the ports plus one, in which LFT_DISCARD is 0 */

	if (status)
		return status;
	if ((block + 1) * LFT_BLOCK_LIDS > tables->unicast_size)
		grow_unicast(tables, (block + 1) * LFT_BLOCK_LIDS);
	memcpy(tables->unicast + block * LFT_BLOCK_LIDS, data, LFT_BLOCK_LIDS);
	sim_traffic_disturb(request->sim);
	for (unsigned index = 0; index < LFT_BLOCK_LIDS; index++)
		highest = MAX(highest, (uint8_t)(data[index] + 1));
	if (highest > sim_request_node(request)->port_count + 1)
		sim_refuse(request, request->end,
			   "forwarding block %u sends a LID to port %u, which does not exist",
			   block, highest - 1);
	return 0;
}

unsigned sim_unicast_set_top(struct sim_request *request, uint32_t top)
{
	uint32_t capacity = sim_request_node(request)->unicast_capacity;

	if (top >= capacity)
		return sim_refuse(request, request->end,
				  "LinearFDBTop 0x%x is past the table's capacity of %u LIDs", top,
				  capacity);
	sim_switch(request->sim, request->node)->unicast_top = top;
	sim_traffic_disturb(request->sim);
	return 0;
}

static uint64_t low_bits(unsigned width)
{
	return wire_mask(WIRE_BITS(0, width));
}

uint64_t sim_multicast_get(const struct sim *sim, node_id node, uint32_t group, unsigned position,
			   unsigned width)
{
	const struct sim_switch *tables = sim_switch(sim, node);
	unsigned first = position * width;

	if (group >= tables->multicast_size)
		return 0;
	return tables->multicast[group].words[first / 64] >> first % 64 & low_bits(width);
}

void sim_multicast_set(struct sim *sim, node_id node, uint32_t group, unsigned position,
		       unsigned width, uint64_t ports)
{
	struct sim_switch *tables = sim_switch(sim, node);
	unsigned first = position * width;

	if (group >= tables->multicast_size) {
		uint32_t size = (group / MULTICAST_GROWTH + 1) * MULTICAST_GROWTH;

		if (!ports)
			return;
		tables->multicast = g_renew(struct port_mask, tables->multicast, size);
		memset(tables->multicast + tables->multicast_size, 0,
		       (size - tables->multicast_size) * sizeof *tables->multicast);
		tables->multicast_size = size;
	}
	uint64_t *word = &tables->multicast[group].words[first / 64];

	*word = (*word & ~(low_bits(width) << first % 64)) | ports << first % 64;
}

unsigned sim_multicast_set_top(struct sim_request *request, uint32_t top)
{
	uint32_t capacity = sim_request_node(request)->multicast_capacity;
	uint32_t base = multicast_lid(request->sim->options.dialect, 0);

	if (top && top - (base - 1) > capacity)
		return sim_refuse(request, request->end,
				  "MulticastFDBTop 0x%x is neither 0 nor from 0x%x to 0x%x", top,
				  base - 1, base - 1 + capacity);
	sim_switch(request->sim, request->node)->multicast_top = top;
	return 0;
}

const struct port_mask *sim_multicast_ports(const struct sim *sim, node_id node, uint32_t group)
{
	const struct sim_switch *tables = sim_switch(sim, node);

	if (group >= tables->multicast_size ||
	    (tables->multicast_top &&
	     multicast_lid(sim->options.dialect, group) > tables->multicast_top))
		return NULL;
	return &tables->multicast[group];
}

void sim_switch_clear(struct sim_switch *tables)
{
	g_free(tables->unicast);
	g_free(tables->multicast);
	*tables = (struct sim_switch){ 0 };
}
