/*
 * Queue pairs hold indexes into the table, so a key that stays must not move, and a new key should
 * not take the place of one that has just gone: traffic would change partition unawares.
 */
#include "manager/pkeys.h"

/* Devices state their own capacity. None is known to have over 256. */
enum { MAX_KEYS = 2048, MAX_FIXED = 3, BLOCK_SIZE = 2 * PKEY_BLOCK_KEYS };

struct table {
	unsigned capacity, fixed; /* the first `fixed` places are not for the taking */
	unsigned held_end;	  /* past the last key that it held */
	uint16_t held[MAX_KEYS], wanted[MAX_KEYS];
};

static bool faces_end_port(const struct fabric *fabric, port_id port)
{
	port_id peer = fabric->ports[port].peer;

	return port_end(fabric, port) != port && peer != NO_PORT &&
	       !port_is_on_switch(fabric, peer);
}

static unsigned capacity_of(const struct fabric *fabric, port_id port)
{
	const struct node *node = port_node(fabric, port);

	if (port_is_live_end(fabric, port))
		return MIN(node->pkey_capacity, MAX_KEYS);
	return faces_end_port(fabric, port) ? MIN(node->enforcement_capacity, MAX_KEYS) : 0;
}

size_t pkeys_table_size(const struct fabric *fabric, port_id port)
{
	return (size_t)(capacity_of(fabric, port) + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS *
	       BLOCK_SIZE;
}

static uint16_t base_of(uint16_t key)
{
	return key & ~PKEY_FULL_MEMBER;
}

/* The set's key for a partition, the full one if it has both; or 0. */
static uint16_t key_for(const struct pkey_set *set, uint16_t pkey)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (base_of(set->keys[i]) == pkey)
			return set->keys[i];
	return 0;
}

/*
 * IPoIB's first interface takes the key at index 0. Omni-Path's driver also expects the limited
 * management key at 1 and, on a port that may manage, the full one at 2.
 */
static unsigned fix_keys(const struct policy *policy, const struct fabric *fabric, port_id end,
			 const struct pkey_set *set, uint16_t fixed[MAX_FIXED])
{
	uint16_t standard = key_for(set, PKEY_DEFAULT);

	fixed[0] = set->index0;
	if (fabric->dialect == DIALECT_IB) {
		fixed[0] = fixed[0] ? fixed[0] : standard;
		return 1;
	}
	for (unsigned i = 0; !base_of(fixed[0]) && i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *first = policy->virtual_fabrics->pdata[i];

		fixed[0] = first->pkey == PKEY_DEFAULT ? 0 : key_for(set, first->pkey);
	}
	if (!fixed[0] && set->count)
		fixed[0] = set->keys[0];
	if (base_of(fixed[0]) == PKEY_DEFAULT)
		fixed[0] = 0;
	fixed[1] = PKEY_DEFAULT;
	fixed[2] = standard & PKEY_FULL_MEMBER &&
				   port_kinds(fabric, end) &
					   (PORTS_MANAGEMENT | PORTS_SELF | PORTS_BACK_TO_BACK)
			   ? standard
			   : 0;
	return MAX_FIXED;
}

static bool has_key(const uint16_t *keys, unsigned count, uint16_t key)
{
	for (unsigned i = 0; i < count; i++)
		if (keys[i] == key)
			return true;
	return false;
}

/* `mask` leaves out the membership bit, to let a key that only changes that keep its place. */
static bool keep_place(struct table *table, uint16_t key, uint16_t mask)
{
	for (unsigned i = table->fixed; i < table->held_end; i++) {
		if (!table->wanted[i] && !((table->held[i] ^ key) & mask)) {
			table->wanted[i] = key;
			return true;
		}
	}
	return false;
}

static bool take_place(struct table *table, uint16_t key)
{
	const struct {
		unsigned from;
		bool only_if_empty;
	} tries[] = { { MAX(table->held_end, table->fixed) },
		      { table->fixed, true },
		      { table->fixed } };

	for (size_t try = 0; try < G_N_ELEMENTS(tries); try++) {
		for (unsigned i = tries[try].from; i < table->capacity; i++) {
			if (!table->wanted[i] &&
			    !(tries[try].only_if_empty && base_of(table->held[i]))) {
				table->wanted[i] = key;
				return true;
			}
		}
	}
	return false;
}

/* Leaves in `keys` those that found no room, and zeros. */
static void place_keys(struct table *table, uint16_t *keys, unsigned count)
{
	static const uint16_t masks[] = { 0xffff, PKEY_DEFAULT };

	for (size_t pass = 0; pass < G_N_ELEMENTS(masks); pass++)
		for (unsigned i = 0; i < count; i++)
			if (keys[i] && keep_place(table, keys[i], masks[pass]))
				keys[i] = 0;

	for (unsigned i = 0; i < count && (!keys[i] || take_place(table, keys[i])); i++)
		keys[i] = 0;

	/* Without the default partition a host could not reach the administrator. */
	for (unsigned i = count; i-- && table->fixed < table->capacity;) {
		uint16_t key = keys[i], *last = &table->wanted[table->capacity - 1];

		if (base_of(key) == PKEY_DEFAULT && base_of(table->wanted[0]) != PKEY_DEFAULT) {
			keys[i] = *last;
			*last = key;
		}
	}
}

unsigned pkeys_arrange(const struct policy *policy, const struct policy_view *view,
		       const struct fabric *fabric, port_id port, const uint8_t *held,
		       size_t held_size, uint8_t *wanted)
{
	port_id end = faces_end_port(fabric, port) ? fabric->ports[port].peer : port;
	const struct pkey_set *set = policy_view_pkeys(view, end);
	g_autofree uint16_t *keys = g_memdup2(set->keys, set->count * sizeof(uint16_t));
	unsigned entries = pkeys_table_size(fabric, port) / 2, left_out = 0;
	struct table table;

	table.capacity = capacity_of(fabric, port);
	table.held_end = 0;
	for (unsigned i = 0; i < entries; i++) {
		table.held[i] =
			held && i < held_size / 2 ? wire_get(held, wire_item(PKEY_ENTRY, i)) : 0;
		table.wanted[i] = i < table.capacity ? 0 : table.held[i];
		if (base_of(table.held[i]) && i < table.capacity)
			table.held_end = i + 1;
	}
	table.fixed = fix_keys(policy, fabric, end, set, table.wanted);
	for (uint32_t i = 0; i < set->count; i++) {
		/* At a switch, the full key lets the limited one pass too. */
		bool twin = i && base_of(set->keys[i - 1]) == set->keys[i],
		     implied = twin && end != port;

		if (implied || has_key(table.wanted, table.fixed, keys[i]) ||
		    (fabric->dialect == DIALECT_OPA && base_of(keys[i]) == PKEY_DEFAULT))
			keys[i] = 0;
		if (twin) { /* OpenSM gives the limited key the earlier place */
			uint16_t full = keys[i - 1];

			keys[i - 1] = keys[i];
			keys[i] = full;
		}
	}
	place_keys(&table, keys, set->count);
	for (uint32_t i = 0; i < set->count; i++)
		left_out += keys[i] != 0;
	for (unsigned i = 0; i < entries; i++)
		wire_set(wanted, wire_item(PKEY_ENTRY, i), table.wanted[i]);
	return left_out;
}

size_t pkeys_want(struct manager *manager, port_id port, const uint8_t *held, size_t held_size,
		  uint8_t *wanted)
{
	const struct fabric *fabric = manager->fabric;
	size_t size = pkeys_table_size(fabric, port);
	unsigned left_out = size ? pkeys_arrange(manager->policy, manager->view, fabric, port, held,
						 held_size, wanted)
				 : 0;

	if (left_out)
		journal_write(
			manager->journal, JOURNAL_ERROR, "pkeys-full",
			"%s has room for %u P_Keys and needs %u more, so %s is left out of some partitions",
			say_port(manager, port), capacity_of(fabric, port), left_out,
			faces_end_port(fabric, port) ? "its host" : "it");
	return size;
}

static bool are_in_place(const struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;
	size_t held_size;
	const uint8_t *held = held_get(fabric, port, HELD_PKEYS, &held_size);
	uint8_t wanted[2 * MAX_KEYS];

	if (!held)
		return false;
	pkeys_arrange(manager->policy, manager->view, fabric, port, held, held_size, wanted);
	return !memcmp(held, wanted, MIN(pkeys_table_size(fabric, port), held_size));
}

unsigned pkeys_enforcement(const struct manager *manager, port_id port, bool inbound, bool outbound)
{
	unsigned asked = manager->options->part_enforce;

	if (!faces_end_port(manager->fabric, port) || !capacity_of(manager->fabric, port))
		return ENFORCE_OFF;
	if (are_in_place(manager, port))
		return asked;
	return asked & ((inbound ? ENFORCE_INBOUND : 0) | (outbound ? ENFORCE_OUTBOUND : 0));
}
