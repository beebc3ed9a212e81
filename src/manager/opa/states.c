/* Writes PortInfo to the ports of a switch several at a time, and takes them to Active. */
#include "manager/opa/opa.h"
#include "manager/ports.h"

static unsigned sent_state(const struct opa_part *part, size_t index)
{
	if (part->attribute == ATTR_PORT_INFO)
		return wire_get(part->sent, OPA_PORT_STATE);
	return wire_get(part->sent + index * OPA_PORT_STATE_INFO_SIZE, OPA_STATES_STATE);
}

static void take_info(struct manager *manager, const struct opa_part *part)
{
	port_id port = opa_part_port(manager, part, OPA_MOD_PORT);

	if (wire_get(part->data, OPA_PORT_STATE) < sent_state(part, 0))
		ports_check(manager, port, sent_state(part, 0));
	else
		observed_port_info(manager, port, part->data);
}

static void take_states(struct manager *manager, const struct opa_part *part)
{
	port_id first = opa_part_port(manager, part, OPA_MOD_PORT);
	uint8_t info[OPA_PORT_INFO_SIZE];

	for (size_t i = 0; i < opa_mod_get(part->modifier, OPA_MOD_COUNT); i++) {
		const uint8_t *states = part->data + i * OPA_PORT_STATE_INFO_SIZE;

		if (!sent_state(part, i) || !opa_info(manager, first + i))
			continue;
		if (wire_get(states, OPA_STATES_STATE) < sent_state(part, i)) {
			ports_check(manager, first + i, sent_state(part, i));
			continue;
		}
		memcpy(info, opa_info(manager, first + i), sizeof info);
		wire_set(info, OPA_PORT_STATES, wire_get(states, OPA_STATES_WORD));
		observed_port_info(manager, first + i, info);
	}
}

/* A switch stops at the first port that it cannot move, and does not say which that was. */
static bool check_each(struct manager *manager, const struct opa_part *part)
{
	port_id first = opa_part_port(manager, part, OPA_MOD_PORT);

	if (part->attribute == ATTR_PORT_INFO) {
		ports_check(manager, first, sent_state(part, 0));
		return true;
	}
	for (size_t i = 0; i < opa_mod_get(part->modifier, OPA_MOD_COUNT); i++)
		if (sent_state(part, i) && ports_ready_for(manager, first + i, sent_state(part, i)))
			ports_write(manager, first + i, sent_state(part, i));
	return true;
}

static const struct opa_taker info_taker = { "take its PortInfo", take_info, .excuse = check_each };

static void add_info(struct opa_batch *batch, port_id port, const uint8_t *info)
{
	memcpy(opa_batch_add(batch, ATTR_PORT_INFO, opa_port_modifier(batch->manager, port),
			     OPA_PORT_INFO_SIZE),
	       info, OPA_PORT_INFO_SIZE);
}

void opa_write_links(struct manager *manager, node_id node)
{
	const struct node *device = &manager->fabric->nodes[node];
	uint8_t info[PORT_INFO_MAX_SIZE];
	struct opa_batch batch;

	if (device->type != NODE_SWITCH) {
		ports_write_links(manager, node);
		return;
	}
	opa_batch_begin(&batch, manager, device->port0, METHOD_SET, &info_taker);
	for (port_id port = device->port0; port <= device->port0 + device->port_count; port++)
		if (notes_of(manager, port)->kept_out
			    ? opa_want_quarantine(manager, port, info)
			    : ports_is_writable(manager, port) &&
				      ports_need_link_set(
					      manager, port,
					      ports_compose(manager, port, PORT_KEEP, info)))
			add_info(&batch, port, info);
	opa_batch_send(&batch);
}

void opa_arm(struct manager *manager, node_id node)
{
	const struct node *device = &manager->fabric->nodes[node];
	uint8_t info[PORT_INFO_MAX_SIZE];
	struct opa_batch batch;

	if (device->type != NODE_SWITCH) {
		ports_arm(manager, node);
		return;
	}
	opa_batch_begin(&batch, manager, device->port0, METHOD_SET, &info_taker);
	for (port_id port = device->port0; port <= device->port0 + device->port_count; port++) {
		if (ports_ready_for(manager, port, PORT_ARMED)) {
			ports_compose(manager, port, PORT_ARMED, info);
			add_info(&batch, port, info);
		}
	}
	opa_batch_send(&batch);
}

/* One PortStateInfo activates a whole switch. */
void opa_activate(struct manager *manager, node_id node)
{
	static const struct opa_taker taker = { "activate its ports", take_states,
						.excuse = check_each };
	const struct node *device = &manager->fabric->nodes[node];
	struct opa_batch batch;

	if (device->type != NODE_SWITCH) {
		ports_activate(manager, node);
		return;
	}
	opa_batch_begin(&batch, manager, device->port0, METHOD_SET, &taker);
	for (unsigned first = 0; first <= device->port_count; first += OPA_STATES_PER_PACKET) {
		size_t count = MIN(OPA_STATES_PER_PACKET, device->port_count + 1 - first);
		uint8_t *states = NULL;

		while (count && !opa_info(manager, device->port0 + first + count - 1))
			count--;
		for (size_t i = 0; i < count; i++) {
			if (!ports_ready_for(manager, device->port0 + first + i, PORT_ACTIVE))
				continue;
			states = states
					 ?: opa_batch_add(&batch, ATTR_OPA_PORT_STATE_INFO,
							  opa_mod_ports(first, count),
							  count * OPA_PORT_STATE_INFO_SIZE);
			wire_set(states + i * OPA_PORT_STATE_INFO_SIZE, OPA_STATES_STATE,
				 PORT_ACTIVE);
		}
	}
	opa_batch_send(&batch);
}
