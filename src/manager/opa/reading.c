/*
 * Discovery's reads. A node says all of itself in one Aggregate, and a switch that is known tells
 * in one PortStateInfo which of its ports need reading again.
 */
#include "manager/opa/opa.h"
#include "wire/ib_smp.h"

/*
 * Reading a port starts its configuration, and a bounce ends that. No later packet starts it again,
 * so a port that has lost what it was told since refuses to be armed.
 */
uint32_t opa_port_modifier(const struct manager *manager, port_id port)
{
	return opa_mod_ports(manager->fabric->ports[port].number, 1) |
	       opa_mod(OPA_MOD_START_CONFIGURATION,
		       round_is_observing(manager) && !manager->read_only);
}

/* A link that goes down loses its credits, and may come back with another cable or neighbour. */
static void forget_link(struct manager *manager, port_id port)
{
	static const enum held_kind kinds[] = { HELD_PKEYS,
						HELD_SL_TO_SC,
						HELD_SC_TO_SL,
						HELD_SC_TO_VL_TRANSMIT,
						HELD_SC_TO_VL_NEIGHBOR,
						HELD_ARBITRATION,
						HELD_BUFFER_CONTROL,
						HELD_CABLE_INFO };

	if (!held_get(manager->fabric, port, HELD_SC_TO_VL_TRANSMIT, NULL))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		held_set(manager->fabric, port, kinds[i], NULL, 0);
	round_touch(manager, manager->fabric->ports[port].node);
}

void opa_decode_port(struct manager *manager, port_id id, const uint8_t *info)
{
	struct port *port = &manager->fabric->ports[id];
	unsigned mtu = 0;

	port->link = opa_link_active(info);
	port->best = opa_link_supported(info);
	port->mtu_cap = CLAMP(wire_get(info, OPA_PORT_MTU_CAP), MTU_256, MTU_10240);
	port->lane_cap = MAX(wire_get(info, OPA_PORT_VL_CAP), 1);
	port->lanes = opa_lane_count(manager, id);
	for (unsigned lane = 0; lane < port->lanes; lane++)
		mtu = MAX(mtu, wire_get(info, wire_item(OPA_PORT_NEIGHBOR_MTU, lane)));
	port->mtu = mtu ? MIN(mtu, port->mtu_cap) : port->mtu_cap;
	/* Every host can be told to register again, and no bit says so. */
	if (!port_is_on_switch(manager->fabric, id) ||
	    (!port->number && port_node(manager->fabric, id)->enhanced_port0))
		port->capabilities |= CAP_CLIENT_REREGISTER;
	if (port->state != PORT_INIT)
		return;
	/* The read that starts the configuration hides any bounce before it. */
	if (round_is_observing(manager))
		forget_link(manager, id);
	else if (!wire_get(info, OPA_PORT_CONFIGURATION_STARTED))
		round_fail(manager, port->node);
}

static void take_port_info(struct manager *manager, port_id port, const uint8_t *info)
{
	observed_port_info(manager, port, info);
	opa_admit_port(manager, port);
}

static enum held_kind congestion_kind(unsigned attribute)
{
	return attribute == ATTR_OPA_CONGESTION_INFO ? HELD_CONGESTION_INFO
						     : HELD_CONGESTION_SETTING;
}

static void take_congestion(struct manager *manager, const struct opa_part *part)
{
	enum held_kind kind = congestion_kind(part->attribute);
	const uint8_t *held = held_get(manager->fabric, part->end, kind, NULL);

	held_set(manager->fabric, part->end, kind, part->data,
		 kind == HELD_CONGESTION_INFO			 ? OPA_CONGESTION_INFO_SIZE
		 : part->attribute == ATTR_OPA_SWITCH_CONGESTION ? OPA_SWITCH_CONGESTION_SIZE
								 : OPA_HFI_CONGESTION_SIZE);
	if (!held)
		round_touch(manager, manager->fabric->ports[part->end].node);
}

static void add_port(struct opa_batch *batch, port_id port)
{
	opa_batch_add(batch, ATTR_PORT_INFO, opa_port_modifier(batch->manager, port),
		      OPA_PORT_INFO_SIZE);
}

static void take(struct manager *manager, const struct opa_part *part)
{
	node_id node = manager->fabric->ports[part->end].node;

	if (!manager->fabric->nodes[node].present)
		return;
	if (part->attribute == ATTR_NODE_DESCRIPTION)
		observed_description(manager, node, part->data);
	else if (part->attribute == ATTR_PORT_INFO)
		take_port_info(manager, opa_part_port(manager, part, OPA_MOD_PORT), part->data);
	else if (part->attribute == ATTR_SWITCH_INFO)
		observed_switch_info(manager, node, part->data);
	else
		take_congestion(manager, part);
}

static bool excuse(struct manager *manager, const struct opa_part *part)
{
	if (part->attribute == ATTR_PORT_INFO) {
		port_id port = opa_part_port(manager, part, OPA_MOD_PORT);

		/* Some switches count ports that they will not describe. */
		return port != part->end && manager->fabric->ports[port].peer == NO_PORT;
	}
	if (part->attribute >= ATTR_OPA_CONGESTION_INFO)
		held_set(manager->fabric, part->end, congestion_kind(part->attribute), "", 0);
	return part->attribute != ATTR_SWITCH_INFO;
}

static const struct opa_taker taker = { "describe itself", take, .excuse = excuse };

/* The congestion attributes come last, so that nothing which they follow can make them forgotten.
 */
void opa_read_end(struct manager *manager, port_id end)
{
	bool is_switch = port_is_on_switch(manager->fabric, end);
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, end, METHOD_GET, &taker);
	opa_batch_add(&batch, ATTR_NODE_DESCRIPTION, 0, NODE_DESCRIPTION_SIZE);
	add_port(&batch, end);
	if (is_switch)
		opa_batch_add(&batch, ATTR_SWITCH_INFO, 0, OPA_SWITCH_INFO_SIZE);
	opa_batch_add(&batch, ATTR_OPA_CONGESTION_INFO, 0, OPA_CONGESTION_INFO_SIZE);
	opa_batch_add(&batch, is_switch ? ATTR_OPA_SWITCH_CONGESTION : ATTR_OPA_HFI_CONGESTION, 0,
		      is_switch ? OPA_SWITCH_CONGESTION_SIZE : OPA_HFI_CONGESTION_SIZE);
	opa_batch_send(&batch);
}

static bool is_as_held(const struct manager *manager, port_id port, const uint8_t *states)
{
	static const wire_field pairs[][2] = {
		{ OPA_STATES_STATE, OPA_PORT_STATE },
		{ OPA_STATES_PHYSICAL_STATE, OPA_PORT_PHYSICAL_STATE },
		{ OPA_STATES_CONFIGURATION_STARTED, OPA_PORT_CONFIGURATION_STARTED },
		{ OPA_STATES_OFFLINE_REASON, OPA_PORT_OFFLINE_REASON },
		{ OPA_STATES_TRANSMIT_WIDTH, OPA_PORT_TRANSMIT_WIDTH },
		{ OPA_STATES_RECEIVE_WIDTH, OPA_PORT_RECEIVE_WIDTH },
	};
	const uint8_t *held = opa_info(manager, port);

	for (size_t i = 0; held && i < G_N_ELEMENTS(pairs); i++)
		if (wire_get(states, pairs[i][0]) != wire_get(held, pairs[i][1]))
			return false;
	return held && manager->fabric->ports[port].state == wire_get(states, OPA_STATES_STATE);
}

static void read_changed(struct manager *manager, const struct opa_part *part, bool skip_init)
{
	port_id first = opa_part_port(manager, part, OPA_MOD_PORT);
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, part->end, METHOD_GET, &taker);
	for (size_t i = 0; i < opa_mod_get(part->modifier, OPA_MOD_COUNT); i++) {
		port_id port = first + i;
		unsigned state = manager->fabric->ports[port].state;
		bool settled =
			(state == PORT_DOWN && manager->fabric->ports[port].peer == NO_PORT) ||
			(state == PORT_INIT && skip_init) ||
			(state == PORT_ACTIVE && notes_of(manager, port)->far_guid);

		if (!settled ||
		    !is_as_held(manager, port, part->data + i * OPA_PORT_STATE_INFO_SIZE))
			add_port(&batch, port);
	}
	opa_batch_send(&batch);
}

static void take_all_states(struct manager *manager, const struct opa_part *part)
{
	read_changed(manager, part, false);
}

static void take_states_past_init(struct manager *manager, const struct opa_part *part)
{
	read_changed(manager, part, true);
}

/* One port that a switch counts and will not describe spoils the answer for all. */
static bool read_each(struct manager *manager, const struct opa_part *part)
{
	port_id first = opa_part_port(manager, part, OPA_MOD_PORT);
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, part->end, METHOD_GET, &taker);
	for (size_t i = 0; i < opa_mod_get(part->modifier, OPA_MOD_COUNT); i++)
		add_port(&batch, first + i);
	opa_batch_send(&batch);
	return true;
}

void opa_read_ports(struct manager *manager, node_id node, bool skip_init)
{
	static const struct opa_taker takers[] = {
		{ "give its ports' states", .take = take_all_states, .excuse = read_each },
		{ "give its ports' states", .take = take_states_past_init, .excuse = read_each }
	};
	const struct node *device = &manager->fabric->nodes[node];
	struct opa_batch batch;

	if (!opa_info(manager, device->port0 + 1)) {
		opa_batch_begin(&batch, manager, device->port0, METHOD_GET, &taker);
		node_each_port(port, device)
			add_port(&batch, port);
	} else {
		opa_batch_begin(&batch, manager, device->port0, METHOD_GET, &takers[skip_init]);
		for (unsigned first = 1; first <= device->port_count;
		     first += OPA_STATES_PER_PACKET) {
			size_t count = MIN(OPA_STATES_PER_PACKET, device->port_count + 1 - first);

			opa_batch_add(&batch, ATTR_OPA_PORT_STATE_INFO, opa_mod_ports(first, count),
				      count * OPA_PORT_STATE_INFO_SIZE);
		}
	}
	opa_batch_send(&batch);
}

/* A port names its neighbour, so a switch that is known need not be asked through each cable. */
bool opa_recall(const struct manager *manager, port_id port, uint8_t *node_info)
{
	const struct fabric *fabric = manager->fabric;
	const uint8_t *info = opa_info(manager, port), *known;
	node_id node = fabric_find_node(fabric, wire_get(info, OPA_PORT_NEIGHBOR_GUID));

	if (node == NO_NODE || !fabric->nodes[node].present ||
	    fabric->nodes[node].type != NODE_SWITCH || agent_of(manager, node)->failed)
		return false;
	known = held_get(fabric, fabric->nodes[node].port0, HELD_NODE_INFO, NULL);
	if (!known)
		return false;
	memcpy(node_info, known, OPA_NODE_INFO_SIZE);
	wire_set(node_info, OPA_NODE_LOCAL_PORT, wire_get(info, OPA_PORT_NEIGHBOR_PORT));
	return true;
}
