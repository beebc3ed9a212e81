#include "admin/alias_table.h"

#include <stdbool.h>

struct port_aliases {
	uint64_t guid;
	GArray *aliases;
};

struct owned_alias {
	uint64_t alias, owner;
};

/* Both are sets whose members begin with their key. */
struct alias_table {
	unsigned references;
	GHashTable *ports, *owners;
};

static void port_aliases_free(void *port)
{
	g_array_unref(((struct port_aliases *)port)->aliases);
	g_free(port);
}

struct alias_table *alias_table_new(void)
{
	struct alias_table *table = g_new(struct alias_table, 1);

	table->references = 1;
	table->ports = g_hash_table_new_full(g_int64_hash, g_int64_equal, port_aliases_free, NULL);
	table->owners = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return table;
}

struct alias_table *alias_table_ref(struct alias_table *table)
{
	table->references++;
	return table;
}

void alias_table_unref(struct alias_table *table)
{
	if (!table || --table->references)
		return;
	g_hash_table_unref(table->ports);
	g_hash_table_unref(table->owners);
	g_free(table);
}

uint64_t alias_table_owner(const struct alias_table *table, uint64_t alias)
{
	const struct owned_alias *owned = g_hash_table_lookup(table->owners, &alias);

	return owned ? owned->owner : 0;
}

const uint64_t *alias_table_of(const struct alias_table *table, uint64_t port_guid, unsigned *count)
{
	const struct port_aliases *port = g_hash_table_lookup(table->ports, &port_guid);

	*count = port ? port->aliases->len : 0;
	return port ? (const uint64_t *)port->aliases->data : NULL;
}

uint64_t alias_table_at(const struct alias_table *table, uint64_t port_guid, unsigned index)
{
	unsigned count;
	const uint64_t *aliases = alias_table_of(table, port_guid, &count);

	return index < count ? aliases[index] : 0;
}

static void put(struct alias_table *table, uint64_t port_guid, unsigned index, uint64_t alias)
{
	struct port_aliases *port = g_hash_table_lookup(table->ports, &port_guid);

	if (!port) {
		port = g_new(struct port_aliases, 1);
		*port = (struct port_aliases){ port_guid, g_array_new(false, true, sizeof alias) };
		g_hash_table_add(table->ports, port);
	}
	g_array_set_size(port->aliases, MAX(port->aliases->len, index + 1));

	uint64_t *entries = (uint64_t *)port->aliases->data;
	struct owned_alias owned = { alias, port_guid };
	unsigned count = port->aliases->len;

	g_hash_table_remove(table->owners, &entries[index]);
	entries[index] = alias;
	if (alias)
		g_hash_table_add(table->owners, g_memdup2(&owned, sizeof owned));
	while (count && !entries[count - 1])
		count--;
	g_array_set_size(port->aliases, count);
	if (!count)
		g_hash_table_remove(table->ports, port);
}

static void copy_port(void *key, void *value G_GNUC_UNUSED, void *copy)
{
	const struct port_aliases *port = key;

	for (unsigned i = 0; i < port->aliases->len; i++)
		put(copy, port->guid, i, g_array_index(port->aliases, uint64_t, i));
}

void alias_table_set(struct alias_table **table, uint64_t port_guid, unsigned index, uint64_t alias)
{
	if ((*table)->references > 1) {
		struct alias_table *copy = alias_table_new();

		g_hash_table_foreach((*table)->ports, copy_port, copy);
		alias_table_unref(*table);
		*table = copy;
	}
	put(*table, port_guid, index, alias);
}

unsigned alias_table_size(const struct alias_table *table)
{
	return g_hash_table_size(table->owners);
}
