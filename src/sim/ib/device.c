/* What an InfiniBand device is made of, how it starts, and how it words its traps. */
#include "sim/ib/ib.h"
#include "wire/ib_notice.h"

enum {
	UNICAST_CAPACITY = IB_UNICAST_LID_MAX + 1,
	MULTICAST_CAPACITY = IB_PERMISSIVE_LID - IB_MULTICAST_LID_BASE,
	ADAPTER_PKEYS = 128,
	SWITCH_PKEYS = 8,
	ENFORCED_PKEYS = 32,
	DATA_LANES = 8,
};

enum { CONNECTX3 = 0x1003, SWITCHX = 0xc738 };

enum link_speed sim_ib_generation(const struct sim *sim, node_id node)
{
	/* Port 0 has no cable, so it was given the best speed of the others. */
	return sim->fabric->ports[sim->fabric->nodes[node].port0].best.speed;
}

uint16_t sim_ib_capabilities2(const struct sim *sim, port_id end)
{
	const struct port *port = &sim->fabric->ports[end];
	enum link_speed speed = sim_ib_generation(sim, port->node);

	return (speed >= SPEED_HDR ? CAP2_HDR : 0) | (speed >= SPEED_NDR ? CAP2_NDR : 0) |
	       (speed >= SPEED_XDR ? CAP2_EXTENDED_SPEEDS2 | CAP2_XDR : 0) |
	       (port->capabilities & CAP_MASK2 ? CAP2_WIDTH_2X : 0);
}

static uint32_t capabilities(const struct sim *sim, node_id id)
{
	const struct node *node = &sim->fabric->nodes[id];
	enum link_speed speed = sim_ib_generation(sim, id);
	uint32_t mask = CAP_TRAP | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_CAPABILITY_NOTICE |
			CAP_LOCAL_CHANGE_NOTICE;

	node_each_port(port, node)
		if (sim->fabric->ports[port].best.width == 2)
			mask |= CAP_MASK2;
	mask |= (speed >= SPEED_FDR ? CAP_EXTENDED_SPEEDS : 0) |
		(speed >= SPEED_HDR ? CAP_MASK2 : 0);
	return mask | (node->type == NODE_SWITCH ? CAP_MULTICAST_TOP
						 : CAP_CONNECTION_MANAGER | CAP_CLIENT_REREGISTER);
}

static void build(struct sim *sim, node_id id)
{
	struct node *node = &sim->fabric->nodes[id];
	bool is_switch = node->type == NODE_SWITCH;
	uint32_t mask = capabilities(sim, id);

	if (is_switch) {
		node->unicast_capacity =
			MIN(node->unicast_capacity ?: UINT32_MAX, UNICAST_CAPACITY);
		node->multicast_capacity =
			MIN(node->multicast_capacity ?: UINT32_MAX, MULTICAST_CAPACITY);
		node->enforcement_capacity = node->enforcement_capacity ?: ENFORCED_PKEYS;
	}
	node->pkey_capacity = node->pkey_capacity ?: is_switch ? SWITCH_PKEYS : ADAPTER_PKEYS;
	for (unsigned number = 0; number <= node->port_count; number++) {
		struct port *port = &sim->fabric->ports[node->port0 + number];

		port->mtu_cap = MIN(port->mtu_cap ?: MTU_4096, MTU_4096);
		port->lane_cap = port->lane_cap ?: DATA_LANES;
		if (is_switch == (number == 0))
			port->capabilities |= mask;
		/* Software asks about FDR10 only where it knows the device. */
		if (port->best.speed == SPEED_FDR10 && !node->device_id) {
			node->vendor_id = MELLANOX_VENDOR;
			node->device_id = is_switch ? SWITCHX : CONNECTX3;
		}
	}
}

/*
 * A switch's external ports start at the least MTU and all their lanes, whatever their peers.
 * An adapter starts at what suits its link, as real ones do.
 */
static void power_on(struct sim *sim, node_id id)
{
	const struct node *node = &sim->fabric->nodes[id];

	for (port_id each = node->port0; each <= node->port0 + node->port_count; each++) {
		struct port *port = &sim->fabric->ports[each];
		port_id cable = sim->ports[each].cable;
		const struct port *peer = cable == NO_PORT ? port : &sim->fabric->ports[cable];
		bool is_external = node->type == NODE_SWITCH && port->number;

		port->mtu = is_external ? MTU_256 : MIN(port->mtu_cap, peer->mtu_cap);
		port->lanes = is_external ? port->lane_cap : MIN(port->lane_cap, peer->lane_cap);
	}
}

static void encode_bad_m_key(const struct sim_notice *notice, uint8_t *data)
{
	const struct smp_layout *layout = &smp_layouts[DIALECT_IB];
	const uint8_t *smp = notice->packet.data;
	unsigned hops = wire_get(smp, SMP_HOP_COUNT);

	wire_set(data, IB_TRAP_256_LID, notice->packet.slid);
	wire_set(data, IB_TRAP_256_METHOD, wire_get(smp, MAD_METHOD));
	wire_set(data, IB_TRAP_256_ATTRIBUTE, wire_get(smp, MAD_ATTRIBUTE));
	wire_set(data, IB_TRAP_256_MODIFIER, wire_get(smp, MAD_MODIFIER));
	wire_set(data, IB_TRAP_256_M_KEY, notice->key);
	if (wire_get(smp, MAD_CLASS) != CLASS_SM_DIRECTED)
		return;
	wire_set(data, IB_TRAP_256_DIRECTED_SLID, wire_get(smp, layout->directed_slid));
	wire_set(data, IB_TRAP_256_DIRECTED, 1);
	wire_set(data, IB_TRAP_256_TRUNCATED, hops >= wire_size(IB_TRAP_256_RETURN_PATH));
	wire_set(data, IB_TRAP_256_HOP_COUNT, MIN(hops, wire_size(IB_TRAP_256_RETURN_PATH) - 1));
	wire_set_bytes(data, IB_TRAP_256_RETURN_PATH, smp + layout->return_path);
}

static void encode_bad_key(const struct sim *sim, const struct sim_notice *notice, uint8_t *data)
{
	const struct sim_packet *packet = &notice->packet;

	wire_set(data, IB_TRAP_257_SOURCE_LID, packet->slid);
	wire_set(data, IB_TRAP_257_DESTINATION_LID, packet->dlid);
	wire_set(data, IB_TRAP_257_SL, packet->sl);
	wire_set(data, IB_TRAP_257_SOURCE_QP, packet->source_qp);
	wire_set(data, IB_TRAP_257_DESTINATION_QP, packet->qp);
	if (packet->has_grh) {
		wire_set_bytes(data, IB_TRAP_257_SOURCE_GID, packet->grh.source);
		wire_set_bytes(data, IB_TRAP_257_DESTINATION_GID, packet->grh.destination);
	}
	if (notice->number != TRAP_BAD_P_KEY_AT_SWITCH) {
		wire_set(data, IB_TRAP_257_KEY, notice->key);
		return;
	}
	wire_set(data, IB_TRAP_259_VALID, packet->has_grh ? 0xff00 : 0xfc00);
	wire_set(data, IB_TRAP_259_P_KEY, notice->key);
	wire_set(data, IB_TRAP_259_SWITCH_LID,
		 sim->fabric->ports[port_end(sim->fabric, notice->port)].lid);
	wire_set(data, IB_TRAP_259_PORT, sim->fabric->ports[notice->port].number);
}

static size_t encode_notice(struct sim *sim, port_id end, const struct sim_notice *notice,
			    uint8_t *data)
{
	const struct port *port = &sim->fabric->ports[end];
	const struct node *node = port_node(sim->fabric, end);
	unsigned type = notice->number >= TRAP_BAD_M_KEY      ? IB_NOTICE_SECURITY
			: notice->number >= TRAP_LOCAL_CHANGE ? IB_NOTICE_INFORMATIONAL
							      : IB_NOTICE_URGENT;

	wire_set(data, IB_NOTICE_IS_GENERIC, 1);
	wire_set(data, IB_NOTICE_TYPE, type);
	wire_set(data, IB_NOTICE_PRODUCER, node->type);
	wire_set(data, IB_NOTICE_TRAP, notice->number);
	wire_set(data, IB_NOTICE_ISSUER_LID, port->lid);
	if (notice->number == TRAP_LINK_STATE) {
		wire_set(data, IB_TRAP_128_LID, port->lid);
	} else if (notice->number <= TRAP_FLOW_CONTROL) {
		wire_set(data, IB_TRAP_129_LID, port->lid);
		wire_set(data, IB_TRAP_129_PORT, sim->fabric->ports[notice->port].number);
	} else if (notice->number == TRAP_LOCAL_CHANGE) {
		wire_set(data, IB_TRAP_144_LID, port->lid);
		wire_set(data, IB_TRAP_144_OTHER_CHANGES, notice->changes != 0);
		wire_set(data, IB_TRAP_144_CHANGES, notice->changes);
		wire_set(data, IB_TRAP_144_CAPABILITIES, port->capabilities);
		wire_set(data, IB_TRAP_144_CAPABILITIES2, sim_ib_capabilities2(sim, end));
	} else if (notice->number == TRAP_SYSTEM_GUID) {
		wire_set(data, IB_TRAP_145_LID, port->lid);
		wire_set(data, IB_TRAP_145_SYSTEM_GUID, node->system_guid);
	} else if (notice->number == TRAP_BAD_M_KEY) {
		encode_bad_m_key(notice, data);
	} else {
		encode_bad_key(sim, notice, data);
	}
	return IB_SMP_DATA_SIZE;
}

static const struct sim_agent *const agents[] = { &sim_ib_subnet_agent, &sim_ib_performance_agent,
						  &sim_ib_congestion_agent, &sim_ib_vendor_agent,
						  NULL };

const struct sim_dialect sim_ib_dialect = {
	.agents = agents,
	.build = build,
	.default_link = { SPEED_EDR, 4 },
	.default_pkeys = { PKEY_FULL_MEMBER | PKEY_DEFAULT },
	.guid_capacity = 32,
	.capabilities2 = sim_ib_capabilities2,
	.encode_notice = encode_notice,
	.power_on = power_on,
	.has_lane = sim_ib_has_lane,
};
