/* Cables and power: links going up and down, and what the devices at their ends make of it. */
#include "sim/core.h"

void sim_enter_state(struct sim *sim, port_id port, enum port_state state)
{
	enum port_state old = sim->fabric->ports[port].state;

	if (state == old)
		return;
	sim->fabric->ports[port].state = state;
	sim->counts.state_changes++;
	sim_traffic_disturb(sim);
	if (!sim_is_end(sim, port))
		return;
	if (state == PORT_ACTIVE)
		sim_raise_event(sim, port, SIM_PORT_ACTIVE);
	else
		sim_raise_event(sim, port, old == PORT_ACTIVE ? SIM_PORT_ERROR : SIM_STATE_CHANGE);
}

static void link_changed(struct sim *sim, port_id port, port_id asked)
{
	node_id node = sim->fabric->ports[port].node;
	port_id end = port_end(sim->fabric, port);

	if (sim->dialect->link_changed)
		sim->dialect->link_changed(sim, port);
	if (port == asked || end == port)
		return;
	sim_switch(sim, node)->port_state_change = true;
	sim_raise_trap(sim, end, &(struct sim_notice){ TRAP_LINK_STATE, end });
}

void sim_link_drop(struct sim *sim, port_id port, port_id asked)
{
	const port_id ends[] = { port, sim->fabric->ports[port].peer };

	if (ends[1] == NO_PORT)
		return;
	fabric_disconnect(sim->fabric, port);
	for (size_t side = 0; side < G_N_ELEMENTS(ends); side++) {
		port_id id = ends[side];

		sim->fabric->ports[id].physical_state = sim->ports[id].link_down_default;
		sim->ports[id].bounced = id != asked;
		sim->ports[id].flags = 0;
		sim_counter_add(sim, id, SIM_LINK_DOWNED, 1);
		sim_enter_state(sim, id, PORT_DOWN);
		link_changed(sim, id, asked);
	}
}

static struct link_mode slower(struct link_mode a, struct link_mode b)
{
	return (struct link_mode){ MIN(a.speed, b.speed), MIN(a.width, b.width) };
}

static struct link_mode offer(const struct sim *sim, port_id port)
{
	return slower(sim->fabric->ports[port].best,
		      slower(sim->ports[port].enabled, sim->ports[port].cable_limit));
}

static bool can_train(const struct sim *sim, port_id id)
{
	const struct port *port = &sim->fabric->ports[id];

	return !sim->nodes[port->node].off && !sim->ports[id].unplugged &&
	       (port->physical_state == PHYS_POLLING || port->physical_state == PHYS_SLEEP);
}

void sim_link_train(struct sim *sim, port_id port, port_id asked)
{
	struct port *ports = sim->fabric->ports;
	const port_id ends[] = { port, sim->ports[port].cable };

	/* A sleeping port answers, but does not call. */
	if (ends[1] == NO_PORT || !can_train(sim, ends[0]) || !can_train(sim, ends[1]) ||
	    (ports[ends[0]].physical_state == PHYS_SLEEP &&
	     ports[ends[1]].physical_state == PHYS_SLEEP))
		return;
	fabric_connect(sim->fabric, ends[0], ends[1]);
	for (size_t side = 0; side < G_N_ELEMENTS(ends); side++) {
		ports[ends[side]].link = slower(offer(sim, ends[0]), offer(sim, ends[1]));
		ports[ends[side]].physical_state = PHYS_LINK_UP;
		sim_enter_state(sim, ends[side], PORT_INIT);
	}
	for (size_t side = 0; side < G_N_ELEMENTS(ends); side++)
		link_changed(sim, ends[side], asked);
}

static void set_unplugged(struct sim *sim, port_id port, bool unplugged)
{
	sim->ports[port].unplugged = unplugged;
	if (sim->ports[port].cable != NO_PORT)
		sim->ports[sim->ports[port].cable].unplugged = unplugged;
}

void sim_unplug(struct sim *sim, port_id port)
{
	set_unplugged(sim, port, true);
	sim_link_drop(sim, port, NO_PORT);
}

void sim_plug(struct sim *sim, port_id port)
{
	set_unplugged(sim, port, false);
	sim_link_train(sim, port, NO_PORT);
}

void sim_power_on(struct sim *sim, node_id node)
{
	const struct node *device = &sim->fabric->nodes[node];

	sim->nodes[node].off = false;
	for (port_id id = device->port0; id <= device->port0 + device->port_count; id++) {
		struct port *port = &sim->fabric->ports[id];

		port->link = sim->ports[id].enabled = port->best;
		port->physical_state = sim->ports[id].link_down_default = PHYS_POLLING;
	}
	if (device->type == NODE_SWITCH) {
		sim->fabric->ports[device->port0].physical_state = PHYS_LINK_UP;
		sim_enter_state(sim, device->port0,
				device->enhanced_port0 ? PORT_INIT : PORT_ACTIVE);
	}
	if (sim->dialect->power_on)
		sim->dialect->power_on(sim, node);
	node_each_port(port, device)
		sim_link_train(sim, port, NO_PORT);
}

static void forget_port(struct sim *sim, port_id id)
{
	struct sim_port *port = &sim->ports[id];

	sim->fabric->ports[id].lid = sim->fabric->ports[id].lmc = 0;
	port->enforce_inbound = port->enforce_outbound = false;
	port->bounced = true;
	g_clear_pointer(&port->counters, g_free);
	held_forget_port(sim->fabric, id);
	if (port->end) {
		sim_traps_clear(sim, port->end);
		*port->end = (struct sim_end){ .gid_prefix = DEFAULT_SUBNET_PREFIX,
					       .receiver = port->end->receiver,
					       .host = port->end->host };
	}
}

static void come_back(struct sim *sim, void *node)
{
	const struct sim_node *device = &sim->nodes[*(node_id *)node];

	/* A later reboot overrules this one. */
	if (device->off && loop_now(sim->loop) >= device->back_at)
		sim_power_on(sim, *(node_id *)node);
}

void sim_reboot(struct sim *sim, node_id node, uint64_t down_ns)
{
	const struct node *device = &sim->fabric->nodes[node];

	sim->nodes[node].off = true;
	sim->nodes[node].back_at = loop_now(sim->loop) + down_ns;
	sim->nodes[node].mute = sim->nodes[node].led = false;
	for (port_id port = device->port0; port <= device->port0 + device->port_count; port++) {
		sim_link_drop(sim, port, NO_PORT);
		sim_enter_state(sim, port, PORT_DOWN);
		forget_port(sim, port);
	}
	if (device->type == NODE_SWITCH)
		sim_switch_clear(sim_switch(sim, node));
	if (down_ns)
		sim_after(sim, down_ns, come_back, &node, sizeof node);
	else
		sim_power_on(sim, node);
}

void sim_mute(struct sim *sim, node_id node, bool mute)
{
	sim->nodes[node].mute = mute;
}
