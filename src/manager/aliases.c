/* Alias GUIDs, which the administrator hands out and the ports' GUIDInfo must hold. */
#include "manager/core.h"
#include "manager/observe.h"
#include "manager/settings.h"
#include "wire/ib_smp.h"

static GArray *aliases_of(const struct manager *manager, port_id port)
{
	return g_hash_table_lookup(manager->aliases, GUINT_TO_POINTER(port));
}

void manager_set_alias(struct manager *manager, port_id end_port, unsigned index, uint64_t guid)
{
	GArray *aliases = aliases_of(manager, end_port);

	if (!aliases) {
		aliases = g_array_new(false, true, sizeof guid);
		g_hash_table_insert(manager->aliases, GUINT_TO_POINTER(end_port), aliases);
	}
	g_array_set_size(aliases, MAX(aliases->len, index + 1));
	g_array_index(aliases, uint64_t, index) = guid;
	round_request(manager, REASON_ALIASES);
}

static uint32_t guid_block(const struct manager *manager G_GNUC_UNUSED, port_id port G_GNUC_UNUSED,
			   unsigned block)
{
	return block;
}

static size_t want_guids(struct manager *manager, port_id port, const uint8_t *held G_GNUC_UNUSED,
			 size_t held_size G_GNUC_UNUSED, uint8_t *wanted)
{
	const GArray *aliases = aliases_of(manager, port);
	unsigned count =
		MIN(aliases->len, held_field(manager, port, HELD_PORT_INFO, IB_PORT_GUID_CAP));

	wire_set(wanted, IB_GUID_ENTRY, manager->fabric->ports[port].guid);
	for (unsigned i = 1; i < count; i++)
		wire_set(wanted, wire_item(IB_GUID_ENTRY, i), g_array_index(aliases, uint64_t, i));
	return (count + IB_GUID_BLOCK_GUIDS - 1) / IB_GUID_BLOCK_GUIDS * IB_SMP_DATA_SIZE;
}

enum stage_result aliases_write(struct manager *manager)
{
	static const struct setting guids = { "alias GUIDs",	HELD_GUIDS,	 ATTR_GUID_INFO,
					      IB_SMP_DATA_SIZE, guid_block,	 NULL,
					      want_guids,	.optional = true };
	GHashTableIter each;
	void *key;

	g_hash_table_iter_init(&each, manager->aliases);
	while (manager->dialect->id == DIALECT_IB && g_hash_table_iter_next(&each, &key, NULL))
		if (port_is_live_end(manager->fabric, GPOINTER_TO_UINT(key)))
			setting_apply(manager, GPOINTER_TO_UINT(key), &guids);
	return STAGE_NEXT;
}
