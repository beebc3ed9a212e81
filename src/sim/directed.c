/*
 * Directed routes. A request may go by LID to a first switch, then along its path, then by LID
 * again to DrDLID; the response retraces those three parts.
 */
#include "sim/core.h"

static const struct smp_layout *layout_of(const uint8_t *smp)
{
	return &smp_layouts[mad_dialect(smp)];
}

/* Omni-Path's software also writes InfiniBand's permissive LID into its wider fields. */
static bool goes_by_lid(const uint8_t *smp, wire_field field)
{
	uint32_t lid = wire_get(smp, field);

	return lid != IB_PERMISSIVE_LID && lid != OPA_PERMISSIVE_LID;
}

bool sim_directed_is_valid(const struct sim *sim, port_id from, const struct sim_packet *packet)
{
	const uint8_t *smp = packet->data;
	const struct smp_layout *layout = layout_of(smp);
	unsigned hops = wire_get(smp, SMP_HOP_COUNT);
	bool returning = wire_get(smp, SMP_RETURNING);

	if (hops > SMP_MAX_HOPS)
		return false;
	if (mad_is_response(smp) && !returning)
		return true;
	if (wire_get(smp, SMP_HOP_POINTER) != (returning ? hops + 1 : 0))
		return false;
	if (!hops || port_is_on_switch(sim->fabric, from) ||
	    goes_by_lid(smp, returning ? layout->directed_dlid : layout->directed_slid))
		return true;
	return smp[returning ? layout->return_path + hops : layout->initial_path + 1] ==
	       sim->fabric->ports[from].number;
}

/* Leaves the node in hand by port `number`. Only a switch passes on what it did not send. */
static bool hop(struct sim_flight *flight, unsigned number)
{
	const struct sim *sim = flight->sim;
	const struct port *at = &sim->fabric->ports[flight->at];
	const struct node *node = &sim->fabric->nodes[at->node];

	if ((node->type != NODE_SWITCH && flight->hops) || sim->nodes[at->node].mute || !number ||
	    number > node->port_count)
		return false;
	port_id peer = sim->fabric->ports[node->port0 + number].peer;

	if (peer == NO_PORT)
		return false;
	flight->laps += peer - node->port0 <= node->port_count;
	flight->at = peer;
	flight->hops++;
	return true;
}

/* The part after the path, for which the last switch sends the packet as its own. */
static bool finish(struct sim_flight *flight, wire_field last_lid)
{
	const struct fabric *fabric = flight->sim->fabric;
	struct sim_packet *packet = &flight->packet;

	if (!goes_by_lid(flight->data, last_lid)) {
		packet->slid = packet->dlid = smp_layouts[fabric->dialect].permissive_lid;
		return true;
	}
	packet->slid = fabric->ports[port_end(fabric, flight->at)].lid;
	packet->dlid = wire_get(flight->data, last_lid);
	return (port_is_on_switch(fabric, flight->at) || !wire_get(flight->data, SMP_HOP_COUNT)) &&
	       sim_forward(flight, packet->dlid);
}

/* The part before the path. Without one, a switch would take any DLID but this for a destination.
 */
static bool start(struct sim_flight *flight, wire_field first_lid)
{
	if (goes_by_lid(flight->data, first_lid))
		return sim_forward(flight, flight->packet.dlid);
	if (!wire_get(flight->data, SMP_HOP_COUNT) ||
	    sim_is_permissive(flight->sim, flight->packet.dlid))
		return true;
	sim_record_breach(
		flight->sim, flight->at, flight->at,
		"a directed route was not addressed to the permissive LID, so it was lost");
	return false;
}

static bool go_out(struct sim_flight *flight)
{
	uint8_t *smp = flight->data;
	const struct smp_layout *layout = layout_of(smp);
	unsigned hops = wire_get(smp, SMP_HOP_COUNT);

	if (!start(flight, layout->directed_slid))
		return false;
	for (unsigned step = 1; step <= hops; step++) {
		if (!hop(flight, smp[layout->initial_path + step]))
			return false;
		smp[layout->return_path + step] = flight->sim->fabric->ports[flight->at].number;
	}
	wire_set(smp, SMP_HOP_POINTER, hops + 1);
	return finish(flight, layout->directed_dlid);
}

static bool go_back(struct sim_flight *flight)
{
	uint8_t *smp = flight->data;
	const struct smp_layout *layout = layout_of(smp);

	if (!start(flight, layout->directed_dlid))
		return false;
	for (unsigned step = wire_get(smp, SMP_HOP_COUNT); step > 0; step--)
		if (!hop(flight, smp[layout->return_path + step]))
			return false;
	wire_set(smp, SMP_HOP_POINTER, 0);
	return finish(flight, layout->directed_slid);
}

bool sim_direct(struct sim_flight *flight)
{
	if (wire_get(flight->data, SMP_RETURNING))
		return go_back(flight);
	if (!mad_is_response(flight->data) || !wire_get(flight->data, SMP_HOP_POINTER))
		return go_out(flight);
	sim_record_breach(flight->sim, flight->at, flight->at,
			  "a directed-route response was sent without the direction bit, so it "
			  "never left the port");
	return false;
}
