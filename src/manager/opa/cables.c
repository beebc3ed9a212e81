/* The identity page of each cable, read once from one end and held by both. */
#include "manager/opa/opa.h"

/* A switch fetches each part from the cable over a slow bus. */
enum { CABLES_PER_PACKET = 4, PARTS = OPA_CABLE_PAGE_SIZE / OPA_CABLE_READ_SIZE };

static void hold(struct manager *manager, port_id port, const uint8_t *page, size_t size)
{
	port_id peer = manager->fabric->ports[port].peer;

	held_set(manager->fabric, port, HELD_CABLE_INFO, page, size);
	if (peer != NO_PORT)
		held_set(manager->fabric, peer, HELD_CABLE_INFO, page, size);
}

static void take(struct manager *manager, const struct opa_part *part)
{
	port_id port = opa_part_port(manager, part, OPA_MOD_PORT);
	size_t at = opa_mod_get(part->modifier, OPA_MOD_CABLE_ADDRESS) - OPA_CABLE_IDENTITY_PAGE,
	       size;
	const uint8_t *held = held_get(manager->fabric, port, HELD_CABLE_INFO, &size);
	uint8_t page[OPA_CABLE_PAGE_SIZE] = { 0 };

	if (held)
		memcpy(page, held, size);
	memcpy(page + at, part->data, OPA_CABLE_READ_SIZE);
	hold(manager, port, page, sizeof page);
}

static bool excuse(struct manager *manager, const struct opa_part *part)
{
	hold(manager, opa_part_port(manager, part, OPA_MOD_PORT), (const uint8_t *)"", 0);
	return true;
}

static bool has_socket(const struct manager *manager, port_id port)
{
	return wire_get(opa_info(manager, port), OPA_PORT_TYPE) == OPA_TYPE_STANDARD;
}

/* A switch reads several cables with one packet, so it is asked where it can be. */
static bool is_reader(const struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;

	if (!opa_is_cabled(manager, port) || !has_socket(manager, port))
		return false;
	if (!has_socket(manager, peer))
		return true;
	if (port_is_on_switch(fabric, port) != port_is_on_switch(fabric, peer))
		return port_is_on_switch(fabric, port);
	return port < peer;
}

/* An end that has been doubted has forgotten the page, and the reader has no cause to ask again. */
static void copy_from_reader(struct manager *manager, port_id port)
{
	size_t size;
	const uint8_t *page = held_get(manager->fabric, manager->fabric->ports[port].peer,
				       HELD_CABLE_INFO, &size);

	if (page && !held_get(manager->fabric, port, HELD_CABLE_INFO, NULL))
		held_set(manager->fabric, port, HELD_CABLE_INFO, page, size);
}

void opa_read_cables(struct manager *manager, node_id node)
{
	static const struct opa_taker taker = { "describe its cables", take, excuse, .slow = true };
	const struct fabric *fabric = manager->fabric;
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, NO_PORT, METHOD_GET, &taker);
	node_each_port(port, &fabric->nodes[node]) {
		if (opa_is_cabled(manager, port) && !is_reader(manager, port))
			copy_from_reader(manager, port);
		if (!is_reader(manager, port) || fabric->ports[port].state != PORT_ACTIVE ||
		    (held_get(fabric, port, HELD_CABLE_INFO, NULL) &&
		     held_get(fabric, fabric->ports[port].peer, HELD_CABLE_INFO, NULL)))
			continue;
		if (batch.count == CABLES_PER_PACKET * PARTS || batch.end != port_end(fabric, port))
			opa_batch_send(&batch);
		batch.end = port_end(fabric, port);
		for (unsigned part = 0; part < PARTS; part++)
			opa_batch_add(
				&batch, ATTR_OPA_CABLE_INFO,
				opa_mod(OPA_MOD_CABLE_ADDRESS,
					OPA_CABLE_IDENTITY_PAGE + part * OPA_CABLE_READ_SIZE) |
					opa_mod(OPA_MOD_CABLE_LAST, OPA_CABLE_READ_SIZE - 1) |
					opa_mod(OPA_MOD_PORT, fabric->ports[port].number),
				OPA_CABLE_READ_SIZE);
	}
	opa_batch_send(&batch);
}
