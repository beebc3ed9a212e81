/* Packets that go by LID: they follow the tables as programmed, and are counted where they die. */
#include "sim/core.h"

static bool owns_lid(const struct port *port, uint32_t lid)
{
	return port->lid && lid >> port->lmc == port->lid >> port->lmc;
}

port_id sim_next_hop(const struct sim *sim, port_id in, uint32_t lid)
{
	const struct node *node = port_node(sim->fabric, in);
	const struct sim_switch *tables = &sim->switches[node->switch_index];

	if (!lid || lid > tables->unicast_top || lid >= tables->unicast_size ||
	    tables->unicast[lid] > node->port_count)
		return NO_PORT;
	port_id out = node->port0 + tables->unicast[lid];

	return out == in ? NO_PORT : out;
}

static bool drop(struct sim *sim, port_id port, enum sim_counter counter)
{
	sim_counter_add(sim, port, counter, 1);
	return false;
}

/* VL15 needs only a link. Data needs an Active port to leave, and wakes an Armed one. */
static bool may_enter(struct sim *sim, port_id port, const struct sim_packet *packet)
{
	if (packet->qp == 0)
		return true;
	if (sim->fabric->ports[port].state == PORT_ARMED)
		sim_enter_state(sim, port, PORT_ACTIVE);
	return sim->fabric->ports[port].state == PORT_ACTIVE &&
	       (!sim->ports[port].enforce_inbound || sim_pkey_passes(sim, port, true, packet));
}

static bool may_leave(struct sim *sim, port_id in, port_id out, const struct sim_packet *packet)
{
	const struct port *port = &sim->fabric->ports[out];

	if (port->peer == NO_PORT)
		return drop(sim, out, SIM_TRANSMIT_DISCARDS);
	if (packet->qp == 0)
		return true;
	if (port->state != PORT_ACTIVE ||
	    (sim->options.dialect == DIALECT_IB && packet->length > mtu_bytes(port->mtu)))
		return drop(sim, out, SIM_TRANSMIT_DISCARDS);
	if (sim->dialect->has_lane && !sim->dialect->has_lane(sim, in, out, packet->sl))
		return drop(sim, in, in == out ? SIM_TRANSMIT_DISCARDS : SIM_RELAY_ERRORS);
	return !sim->ports[out].enforce_outbound || sim_pkey_passes(sim, out, false, packet);
}

/* The port that the packet comes in by next, or NO_PORT. */
static port_id cross(struct sim *sim, port_id in, port_id out, const struct sim_packet *packet)
{
	port_id peer = sim->fabric->ports[out].peer;

	return may_leave(sim, in, out, packet) && may_enter(sim, peer, packet) ? peer : NO_PORT;
}

bool sim_forward(struct sim_flight *flight, uint32_t lid)
{
	struct sim *sim = flight->sim;
	const struct fabric *fabric = sim->fabric;
	const struct sim_packet *packet = &flight->packet;
	port_id at = port_end(fabric, flight->at);

	if (packet->qp != 0 && fabric->ports[at].state != PORT_ACTIVE)
		return false;
	if (owns_lid(&fabric->ports[at], lid)) {
		flight->at = at;
		return true;
	}
	if (packet->qp == 0 && sim->directed_only &&
	    wire_get(packet->data, MAD_METHOD) != METHOD_TRAP &&
	    wire_get(packet->data, MAD_METHOD) != METHOD_TRAP_REPRESS)
		return false;
	if (!port_is_on_switch(fabric, at)) {
		at = cross(sim, at, at, packet);
		flight->hops++;
	}
	/* A route that visits more switches than there are goes round in a loop. */
	for (uint32_t left = fabric->switch_count; at != NO_PORT; left--, flight->hops++) {
		flight->at = at;
		if (!port_is_on_switch(fabric, at))
			return owns_lid(&fabric->ports[at], lid) ||
			       drop(sim, at, SIM_RECEIVE_ERRORS);
		port_id out = left ? sim_next_hop(sim, at, lid) : NO_PORT;

		if (out == NO_PORT)
			return drop(sim, at, SIM_RELAY_ERRORS);
		if (fabric->ports[out].number == 0)
			return owns_lid(&fabric->ports[out], lid) && may_enter(sim, out, packet);
		at = cross(sim, at, out, packet);
	}
	return false;
}

struct flood {
	const struct sim_flight *flight;
	uint64_t delay;
	GArray *frontier; /* struct flood_step */
	bool *visited;	  /* by switch_index, so that a loop in the tables ends */
};

struct flood_step {
	port_id in;
	unsigned hops;
};

static void land_copy(const struct flood *flood, struct flood_step step)
{
	struct sim_flight *copy = sim_flight_copy(flood->flight);

	copy->at = step.in;
	copy->hops = step.hops;
	sim_land(copy, flood->delay + step.hops * copy->sim->options.hop_ns);
}

static void reach(struct flood *flood, struct flood_step step)
{
	if (step.in == NO_PORT)
		return;
	uint32_t index = port_node(flood->flight->sim->fabric, step.in)->switch_index;

	if (index == NO_NODE) {
		land_copy(flood, step);
	} else if (!flood->visited[index]) {
		flood->visited[index] = true;
		g_array_append_val(flood->frontier, step);
	}
}

static void replicate(struct flood *flood, struct flood_step step)
{
	struct sim *sim = flood->flight->sim;
	const struct sim_packet *packet = &flood->flight->packet;
	const struct node *node = port_node(sim->fabric, step.in);
	const struct port_mask *mask =
		sim_multicast_ports(sim, sim->fabric->ports[step.in].node,
				    packet->dlid - multicast_lid(sim->options.dialect, 0));

	for (unsigned number = 0; mask && number <= node->port_count; number++) {
		port_id out = node->port0 + number;

		if (out == step.in || !(mask->words[number / 64] >> number % 64 & 1))
			continue;
		if (number)
			reach(flood, (struct flood_step){ cross(sim, step.in, out, packet),
							  step.hops + 1 });
		else if (may_enter(sim, out, packet))
			land_copy(flood, step);
	}
}

void sim_flood(const struct sim_flight *flight, uint64_t delay)
{
	struct sim *sim = flight->sim;
	port_id from = flight->at;

	if (sim->fabric->ports[from].state != PORT_ACTIVE)
		return;
	struct flood flood = { flight, delay, g_array_new(false, false, sizeof(struct flood_step)),
			       g_new0(bool, sim->fabric->switch_count + 1) };

	if (port_is_on_switch(sim->fabric, from))
		reach(&flood, (struct flood_step){ from, 0 });
	else
		reach(&flood, (struct flood_step){ cross(sim, from, from, &flight->packet), 1 });
	for (unsigned index = 0; index < flood.frontier->len; index++)
		replicate(&flood, g_array_index(flood.frontier, struct flood_step, index));
	g_array_unref(flood.frontier);
	g_free(flood.visited);
}
