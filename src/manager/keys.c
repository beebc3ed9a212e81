#include "manager/keys.h"

#include "files/saved_state.h"
#include "manager/observe.h"

/* Derived, not drawn, so that a standby with the same m_key knows every port's. */
static uint64_t key_for(const struct options *options, uint64_t guid)
{
	if (!options->m_key_per_port || !options->m_key)
		return options->m_key;
	uint8_t secret[8], message[8], digest[32];
	size_t size = sizeof digest;

	wire_set(secret, WIRE_BYTES(0, 8), options->m_key);
	wire_set(message, WIRE_BYTES(0, 8), guid);
	GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, secret, sizeof secret);

	g_hmac_update(hmac, message, sizeof message);
	g_hmac_get_digest(hmac, digest, &size);
	g_hmac_unref(hmac);
	return MAX(wire_get(digest, WIRE_BYTES(0, 8)), 1);
}

static uint64_t held_key(const struct manager *manager, port_id end)
{
	return held_field(manager, end, HELD_PORT_INFO, manager->dialect->port.m_key);
}

uint64_t keys_wanted(const struct manager *manager, port_id end)
{
	return manager->keys_unsaved ? held_key(manager, end)
				     : key_for(manager->options, manager->fabric->ports[end].guid);
}

/* A port without a key takes any, so 0 is never worth a try of its own. */
static void offer(struct key_choices *choices, uint64_t key)
{
	for (unsigned i = 0; i < choices->count; i++)
		if (choices->keys[i] == key)
			return;
	if (key)
		choices->keys[choices->count++] = key;
}

struct key_choices keys_of_guid(const struct manager *manager, uint64_t guid, uint64_t held)
{
	struct key_choices choices = { 0 };

	offer(&choices, held);
	if (manager->options->m_key_lookup || manager->options->m_key_per_port) {
		offer(&choices, saved_state_fact(manager->saved, SAVED_KEY, guid, 0));
		offer(&choices, saved_state_fact(manager->saved, SAVED_OLD_KEY, guid, 0));
	}
	offer(&choices, key_for(manager->options, guid));
	choices.count = MAX(choices.count, 1);
	return choices;
}

struct key_choices keys_to_try(const struct manager *manager, port_id port, bool beyond)
{
	const struct fabric *fabric = manager->fabric;
	const struct port *near = &fabric->ports[port];

	if (beyond && near->peer == NO_PORT)
		return keys_of_guid(manager,
				    saved_state_fact(manager->saved, SAVED_NEIGHBOR,
						     fabric->ports[port_end(fabric, port)].guid,
						     near->number),
				    0);
	port_id end = port_end(fabric, beyond ? near->peer : port);

	return keys_of_guid(manager, fabric->ports[end].guid, held_key(manager, end));
}

static void remember(struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];
		uint64_t guid = fabric->ports[port_end(fabric, id)].guid;

		if (port->peer != NO_PORT) {
			saved_state_put_fact(manager->saved, SAVED_NEIGHBOR, guid, port->number,
					     fabric->ports[port_end(fabric, port->peer)].guid);
			saved_state_put_fact(manager->saved, SAVED_FAR_NUMBER, guid, port->number,
					     fabric->ports[port->peer].number);
		}
		if (!port_is_live_end(fabric, id) || !agent_at(manager, id)->dirty)
			continue;
		uint64_t wanted = key_for(manager->options, guid), held = held_key(manager, id);

		if (held && held != wanted)
			saved_state_put_fact(manager->saved, SAVED_OLD_KEY, guid, 0, held);
		saved_state_put_fact(manager->saved, SAVED_KEY, guid, 0, wanted);
	}
}

enum stage_result keys_save(struct manager *manager)
{
	if (!manager->options->m_key && !saved_state_fact_count(manager->saved, SAVED_KEY))
		return STAGE_NEXT;
	remember(manager);
	if (manager->save && (manager->keys_unsaved || saved_state_keys_changed(manager->saved))) {
		manager->outstanding += !manager->awaiting_save;
		manager->awaiting_save = true;
		manager->saves_under_way++;
		manager->save(manager->save_context);
	}
	return STAGE_NEXT;
}

void manager_saved(struct manager *manager, bool durable)
{
	if (!durable)
		journal_write(
			manager->journal, JOURNAL_ERROR, "keys",
			"the M_Keys could not be saved, so no port's key is changed until they can");
	for (node_id node = 0; durable && manager->keys_unsaved && node < manager->agents->len;
	     node++)
		round_touch(manager, node);
	manager->keys_unsaved = !durable;
	if (!--manager->saves_under_way && manager->awaiting_save) {
		manager->awaiting_save = false;
		round_progress(manager);
	}
}
