#include "manager/ports.h"

#include "manager/election.h"
#include "manager/keys.h"
#include "manager/observe.h"
#include "manager/quarantine.h"

static void want_address(const struct manager *manager, port_id end, uint8_t *info)
{
	const struct port_fields *fields = &manager->dialect->port;
	const struct options *options = manager->options;
	const struct port *ports = manager->fabric->ports;
	uint64_t key = keys_wanted(manager, end);

	wire_set(info, fields->lid, ports[end].lid);
	wire_set(info, fields->lmc, ports[end].lmc);
	wire_set(info, fields->sm_lid, ports[manager->fabric->home].lid);
	wire_set(info, fields->sm_sl, options->sm_sl);
	wire_set(info, fields->gid_prefix, options->subnet_prefix);
	wire_set(info, fields->subnet_timeout, options->subnet_timeout);
	wire_set(info, fields->m_key, key);
	wire_set(info, fields->m_key_lease, options->m_key_lease_period);
	wire_set(info, fields->m_key_protection, options->m_key_protection_level);
}

unsigned ports_compose(struct manager *manager, port_id port, enum port_state state, uint8_t *info)
{
	const struct manager_dialect *dialect = manager->dialect;
	const uint8_t *held = held_get(manager->fabric, port, HELD_PORT_INFO, NULL);
	size_t size = dialect->port.size;
	uint8_t addressed[PORT_INFO_MAX_SIZE];
	unsigned changes = 0;

	memcpy(addressed, held, size);
	if (port_end(manager->fabric, port) == port)
		want_address(manager, port, addressed);
	if (memcmp(addressed, held, size) != 0)
		changes |= CHANGE_ADDRESS;
	memcpy(info, addressed, size);
	if (dialect->want_link(manager, port, info))
		changes |= CHANGE_BEFORE_ARMING;
	if (memcmp(info, addressed, size) != 0)
		changes |= CHANGE_LINK;
	dialect->prepare_set(info);
	wire_set(info, dialect->port.state, state);
	return changes;
}

bool ports_is_writable(const struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;

	return held_get(fabric, port, HELD_PORT_INFO, NULL) && !agent_at(manager, port)->failed &&
	       fabric->ports[port_end(fabric, port)].lid &&
	       (!fabric->ports[port].number ||
		(fabric->ports[port].peer != NO_PORT && fabric->ports[port].state >= PORT_INIT));
}

bool ports_ready_for(const struct manager *manager, port_id port, enum port_state state)
{
	const struct port *near = &manager->fabric->ports[port];

	if (near->state != state - 1 || !ports_is_writable(manager, port))
		return false;
	if (!near->number)
		return port_node(manager->fabric, port)->enhanced_port0;
	return ports_is_writable(manager, near->peer) &&
	       manager->fabric->ports[near->peer].state >= near->state;
}

bool ports_need_link_set(const struct manager *manager, port_id port, unsigned changes)
{
	/* Whatever can wait travels with the Set that arms the port. */
	return changes & CHANGE_BEFORE_ARMING ||
	       (changes & CHANGE_LINK && manager->fabric->ports[port].state > PORT_INIT);
}

static void checked(struct manager *manager, const struct answer *answer)
{
	port_id port = answer->ask->port;
	const struct port *found = &manager->fabric->ports[port];

	if (!answer_accepted(manager, answer, "give its PortInfo"))
		return;
	observed_port_info(manager, port, answer->data);
	bool addressed = port_end(manager->fabric, port) != port ||
			 wire_get(answer->data, manager->dialect->port.lid) == found->lid;

	/* A resent Set finds its work done and is refused; a link that fell is not to blame. */
	if ((addressed && found->state >= answer->ask->tag) || found->state == PORT_DOWN)
		return;
	journal_write(manager->journal, JOURNAL_WARNING, "refused", "%s refused %s",
		      say_port(manager, port),
		      !addressed		       ? "its LID"
		      : answer->ask->tag == PORT_ARMED ? "to be armed"
						       : "to become Active");
	notes_of(manager, port)->refusals++;
	if (!found->number)
		round_fail(manager, found->node);
	round_look(manager, found->node, LOOK_ALL);
	if (found->peer != NO_PORT)
		round_look(manager, manager->fabric->ports[found->peer].node, LOOK_ALL);
	round_request(manager, REASON_CHANGE);
}

void ports_check(struct manager *manager, port_id port, enum port_state state)
{
	ask_get(manager, port, ATTR_PORT_INFO, manager->dialect->port_modifier(manager, port),
		checked, state);
}

void ports_give_up(struct manager *manager, port_id port)
{
	port_id peer = manager->fabric->ports[port].peer;

	if (peer == NO_PORT)
		return;
	/* It is the side toward the manager that stays in the subnet, and has to remember. */
	if (agent_at(manager, port)->via == peer || !port_is_on_switch(manager->fabric, port)) {
		peer = port;
		port = manager->fabric->ports[peer].peer;
	}
	notes_of(manager, port)->refusals = notes_of(manager, peer)->refusals =
		PORT_REFUSALS_TO_GIVE_UP;
	quarantine_add(
		manager,
		&(struct quarantined){
			port, port_node(manager->fabric, peer)->guid,
			.why = "the link refuses to become Active; reseat or replace the cable" });
}

static void written(struct manager *manager, const struct answer *answer)
{
	if (answer->status ||
	    wire_get(answer->data, manager->dialect->port.state) < answer->ask->tag)
		ports_check(manager, answer->ask->port, answer->ask->tag);
	else
		observed_port_info(manager, answer->ask->port, answer->data);
}

static void send_set(struct manager *manager, port_id port, const uint8_t *info)
{
	const struct manager_dialect *dialect = manager->dialect;

	ask_set(manager, port, ATTR_PORT_INFO, dialect->port_modifier(manager, port), info,
		dialect->port.size, written, wire_get(info, dialect->port.state));
}

void ports_write(struct manager *manager, port_id port, enum port_state state)
{
	uint8_t info[PORT_INFO_MAX_SIZE];

	ports_compose(manager, port, state, info);
	send_set(manager, port, info);
}

/* A switch's port 0 included. */
#define each_port_of(port, manager, node)                                        \
	for (port_id port = (manager)->fabric->nodes[node].port0,                \
		     last_ = (port) + (manager)->fabric->nodes[node].port_count; \
	     (port) <= last_; (port)++)

void ports_write_addresses(struct manager *manager, node_id node)
{
	uint8_t info[PORT_INFO_MAX_SIZE];

	each_port_of(port, manager, node) {
		if (!port_is_live_end(manager->fabric, port) || !ports_is_writable(manager, port) ||
		    !(ports_compose(manager, port, PORT_KEEP, info) & CHANGE_ADDRESS))
			continue;
		/* A host that had another manager has memberships that we know nothing of. */
		if (manager->fabric->ports[port].state == PORT_ACTIVE &&
		    !election_inherits_memberships(manager) &&
		    wire_get(info, manager->dialect->port.sm_lid) !=
			    held_field(manager, port, HELD_PORT_INFO,
				       manager->dialect->port.sm_lid))
			notes_of(manager, port)->reregister = true;
		send_set(manager, port, info);
	}
}

void ports_write_links(struct manager *manager, node_id node)
{
	uint8_t info[PORT_INFO_MAX_SIZE];

	each_port_of(port, manager, node)
		if (ports_is_writable(manager, port) &&
		    ports_need_link_set(manager, port,
					ports_compose(manager, port, PORT_KEEP, info)))
			send_set(manager, port, info);
}

static void move_to(struct manager *manager, node_id node, enum port_state state)
{
	each_port_of(port, manager, node)
		if (ports_ready_for(manager, port, state))
			ports_write(manager, port, state);
}

void ports_arm(struct manager *manager, node_id node)
{
	move_to(manager, node, PORT_ARMED);
}

void ports_activate(struct manager *manager, node_id node)
{
	move_to(manager, node, PORT_ACTIVE);
}

/* Only once the administrator is ready, and never for a port that is about to come up anyway. */
void ports_reregister(struct manager *manager, node_id node)
{
	uint8_t info[PORT_INFO_MAX_SIZE];

	each_port_of(port, manager, node) {
		const struct port *end = &manager->fabric->ports[port];
		bool wanted = notes_of(manager, port)->reregister;

		notes_of(manager, port)->reregister = false;
		if (!wanted || end->state != PORT_ACTIVE ||
		    !(end->capabilities & CAP_CLIENT_REREGISTER) ||
		    manager->options->no_clients_rereg || !ports_is_writable(manager, port))
			continue;
		manager_notify(manager, reregistered, port);
		ports_compose(manager, port, PORT_KEEP, info);
		wire_set(info, manager->dialect->port.reregister, 1);
		send_set(manager, port, info);
	}
}
