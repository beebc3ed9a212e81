#include "manager/observe.h"

#include "manager/discovery.h"
#include "manager/election.h"
#include "manager/peers.h"
#include "manager/ports.h"
#include "manager/shun.h"

uint64_t held_field(const struct manager *manager, port_id port, enum held_kind kind,
		    wire_field field)
{
	const uint8_t *held = held_get(manager->fabric, port, kind, NULL);

	return held ? wire_get(held, field) : 0;
}

/* Returns true if it differs from what was held. */
static bool hold(struct manager *manager, port_id port, enum held_kind kind, const uint8_t *data,
		 size_t size)
{
	const uint8_t *held = held_get(manager->fabric, port, kind, NULL);

	if (held && memcmp(held, data, size) == 0)
		return false;
	held_set(manager->fabric, port, kind, data, size);
	return true;
}

bool observe_is_live(const struct manager *manager, node_id node)
{
	node_each_port(port, &manager->fabric->nodes[node])
		if (manager->fabric->ports[port].state > PORT_INIT)
			return true;
	return false;
}

static void forget_port_settings(struct manager *manager, port_id port)
{
	for (int kind = HELD_PORT_INFO + 1; kind < HELD_KINDS; kind++)
		held_set(manager->fabric, port, kind, NULL, 0);
}

void observe_forget_settings(struct manager *manager, node_id node)
{
	const struct node *forgotten = &manager->fabric->nodes[node];
	struct agent *agent = agent_of(manager, node);

	forget_port_settings(manager, forgotten->port0);
	node_each_port(port, forgotten)
		forget_port_settings(manager, port);
	agent->table_known = false;
	agent->known_group_blocks = 0;
	round_touch(manager, node);
}

/* A switch that has been reset has lost its address too, which only port 0 shows. */
static void suspect_reset(struct manager *manager, node_id node)
{
	observe_forget_settings(manager, node);
	round_look(manager, node, LOOK_ALL);
}

void observed_description(struct manager *manager, node_id node, const uint8_t *description)
{
	char *known = manager->fabric->nodes[node].description;

	if (strncmp(known, (const char *)description, NODE_DESCRIPTION_SIZE) == 0)
		return;
	strncpy(known, (const char *)description, NODE_DESCRIPTION_SIZE);
	round_touch(manager, node);
}

void observe_description(struct manager *manager, const struct answer *answer)
{
	if (!answer->status)
		observed_description(manager, manager->fabric->ports[answer->ask->port].node,
				     answer->data);
}

static void change_cleared(struct manager *manager, const struct answer *answer)
{
	node_id node = manager->fabric->ports[answer->ask->port].node;
	uint8_t info[OPA_MAD_SIZE];

	if (!answer_accepted(manager, answer, "clear its change flag"))
		return;
	/* If it is set again by now, a trap or the next poll says so. */
	memcpy(info, answer->data, manager->dialect->switch_info.size);
	wire_set(info, manager->dialect->switch_info.state_change, 0);
	hold(manager, answer->ask->port, HELD_SWITCH_INFO, info,
	     manager->dialect->switch_info.size);
	/* The flag is all that shows of a reboot since port 0 was read. */
	observe_read_port(manager, answer->ask->port);
	manager->dialect->read_ports(manager, node, answer->ask->tag);
}

/* The flag goes before the ports are read, so that no change can fall between the two. */
static bool clear_change(struct manager *manager, node_id node, bool skip_init)
{
	const struct switch_fields *fields = &manager->dialect->switch_info;
	port_id port0 = manager->fabric->nodes[node].port0;

	if (!election_may_write(manager) ||
	    !held_field(manager, port0, HELD_SWITCH_INFO, fields->state_change))
		return false;
	uint8_t info[OPA_MAD_SIZE];

	memcpy(info, held_get(manager->fabric, port0, HELD_SWITCH_INFO, NULL), fields->size);
	/* Some switches report a top that they would refuse. */
	if (wire_get(info, fields->linear_top) >= wire_get(info, fields->linear_cap))
		wire_set(info, fields->linear_top, 0);
	ask_set(manager, port0, ATTR_SWITCH_INFO, 0, info, fields->size, change_cleared, skip_init);
	return true;
}

/* Ports in Init need no second read: the Set that arms them shows any change. */
bool observe_clear_changes(struct manager *manager)
{
	bool any = false;

	fabric_each_node(node, manager->fabric)
		if (manager->fabric->nodes[node].type == NODE_SWITCH &&
		    !agent_of(manager, node)->failed)
			any |= clear_change(manager, node, true);
	return any;
}

/* Our own Sets put back its LID and its top, so only the change flag tells of a reboot. */
static void confirm(struct manager *manager, node_id node, const uint8_t *info)
{
	struct agent *agent = agent_of(manager, node);
	bool changed = wire_get(info, manager->dialect->switch_info.state_change);

	if (agent->unconfirmed && changed)
		suspect_reset(manager, node);
	agent->unconfirmed &= !changed && !observe_is_live(manager, node);
}

static void confirmed(struct manager *manager, const struct answer *answer)
{
	if (answer_accepted(manager, answer, "give its SwitchInfo"))
		confirm(manager, manager->fabric->ports[answer->ask->port].node, answer->data);
}

void observe_confirm(struct manager *manager, node_id node)
{
	if (agent_of(manager, node)->unconfirmed)
		ask_get(manager, manager->fabric->nodes[node].port0, ATTR_SWITCH_INFO, 0, confirmed,
			0);
}

void observed_switch_info(struct manager *manager, node_id node, const uint8_t *info)
{
	const struct switch_fields *fields = &manager->dialect->switch_info;
	struct node *found = &manager->fabric->nodes[node];
	const uint8_t *held = held_get(manager->fabric, found->port0, HELD_SWITCH_INFO, NULL);
	bool top_moved =
		held && wire_get(held, fields->linear_top) != wire_get(info, fields->linear_top);

	found->unicast_capacity = wire_get(info, fields->linear_cap);
	found->multicast_capacity = wire_get(info, fields->multicast_cap);
	found->enforcement_capacity = wire_get(info, fields->enforcement_cap);
	found->enhanced_port0 = wire_get(info, fields->enhanced_port0);
	hold(manager, found->port0, HELD_SWITCH_INFO, info, fields->size);
	if (!round_is_observing(manager))
		return;
	/* It has been reset, or somebody else has written to it. */
	if (top_moved)
		suspect_reset(manager, node);
	confirm(manager, node, info);
	if (!clear_change(manager, node, false))
		manager->dialect->read_ports(manager, node, false);
}

void observe_switch_info(struct manager *manager, const struct answer *answer)
{
	if (answer_accepted(manager, answer, "give its SwitchInfo"))
		observed_switch_info(manager, manager->fabric->ports[answer->ask->port].node,
				     answer->data);
}

/* A link that has been down may have come back to a node that was reset, or to another one. */
static void note_bounce(struct manager *manager, port_id port)
{
	struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;
	node_id node = fabric->ports[port].node;

	/* The end that is read first speaks for the cable. */
	if (peer != NO_PORT && fabric->ports[peer].state > PORT_INIT)
		shun_strike(manager, port, "going down");
	forget_port_settings(manager, port);
	/* A standby may have taken over while we were cut off. */
	if (port == fabric->home) {
		peers_doubt(manager);
		manager->home_bounced = true;
	}
	if (port_is_on_switch(fabric, port) && !observe_is_live(manager, node))
		suspect_reset(manager, node);
	if (peer != NO_PORT && fabric->ports[peer].state > PORT_INIT &&
	    fabric->ports[port].state == PORT_INIT)
		round_look(manager, fabric->ports[peer].node, LOOK_ALL);
	if (!round_is_observing(manager))
		round_look(manager, node, LOOK_ALL);
}

static void link_went_down(struct manager *manager, port_id port)
{
	struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;

	if (peer != NO_PORT)
		journal_write(manager->journal, JOURNAL_WARNING, "link-down",
			      "the link from %s to %s is down", say_port(manager, port),
			      say_port(manager, peer));
	discovery_link_down(manager, port);
	if (peer == NO_PORT)
		return;
	fabric->ports[peer].state = PORT_DOWN;
	forget_port_settings(manager, peer);
	discovery_link_down(manager, peer);
	if (port_node(fabric, peer)->present &&
	    (port_is_on_switch(fabric, peer) || peer == fabric->home))
		round_look(manager, fabric->ports[peer].node, LOOK_PORTS);
}

static void follow_link(struct manager *manager, port_id port)
{
	const struct port *found = &manager->fabric->ports[port];
	const struct port_notes *notes = notes_of(manager, port);
	bool can_probe = port_is_on_switch(manager->fabric, port) || port == manager->fabric->home;

	if (!found->number)
		return;
	if (found->state < PORT_INIT)
		link_went_down(manager, port);
	else if (notes->refusals >= PORT_REFUSALS_TO_GIVE_UP)
		ports_give_up(manager, port);
	else if (can_probe && (found->state == PORT_INIT || !notes->far_guid))
		discovery_probe(manager, port);
}

void observed_port_info(struct manager *manager, port_id port, const uint8_t *info)
{
	const struct port_fields *fields = &manager->dialect->port;
	struct port *found = &manager->fabric->ports[port];
	uint8_t kept[PORT_INFO_MAX_SIZE];
	unsigned was = found->state;

	/* It has been reset, or somebody else has written to it. */
	if (round_is_observing(manager) && port_end(manager->fabric, port) == port && found->lid &&
	    held_field(manager, port, HELD_PORT_INFO, fields->lid) == found->lid &&
	    wire_get(info, fields->lid) != found->lid)
		observe_forget_settings(manager, found->node);
	/* The flag is echoed, and would fire again with every Set made from this copy. */
	memcpy(kept, info, fields->size);
	wire_set(kept, fields->reregister, 0);
	if (hold(manager, port, HELD_PORT_INFO, kept, fields->size))
		round_touch(manager, found->node);
	found->state = CLAMP(wire_get(info, fields->state), PORT_DOWN, PORT_ACTIVE);
	found->physical_state = wire_get(info, fields->physical_state);
	if (port_end(manager->fabric, port) == port) {
		found->capabilities = wire_get(info, fields->capabilities);
		peers_note_port(manager, port);
	}
	manager->dialect->decode_port(manager, port, kept);
	if (found->state < was && found->state <= PORT_INIT)
		note_bounce(manager, port);
	if (round_is_observing(manager))
		follow_link(manager, port);
}

void observe_port_info(struct manager *manager, const struct answer *answer)
{
	port_id port = answer->ask->port;

	/* Some switches count ports that they will not describe. */
	if (answer->status && manager->fabric->ports[port].peer == NO_PORT &&
	    port_end(manager->fabric, port) != port)
		return;
	if (answer_accepted(manager, answer, "give its PortInfo"))
		observed_port_info(manager, port, answer->data);
}

void observe_read_port(struct manager *manager, port_id port)
{
	ask_get(manager, port, ATTR_PORT_INFO, manager->dialect->port_modifier(manager, port),
		observe_port_info, 0);
}

void observe_node(struct manager *manager, node_id node)
{
	const struct node *looked_at = &manager->fabric->nodes[node];
	unsigned look = agent_of(manager, node)->look;

	agent_of(manager, node)->look = 0;
	if (looked_at->type != NODE_SWITCH) {
		node_each_port(port, looked_at)
			if (port_is_live_end(manager->fabric, port))
				manager->dialect->read_end(manager, port);
	} else if (look & LOOK_END) {
		manager->dialect->read_end(manager, looked_at->port0);
	} else {
		ask_get(manager, looked_at->port0, ATTR_SWITCH_INFO, 0, observe_switch_info, 0);
	}
}
