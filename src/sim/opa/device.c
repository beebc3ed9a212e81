/* What an Omni-Path device is made of, and how it words its traps. */
#include "sim/opa/opa.h"
#include "wire/ib_notice.h"
#include "wire/opa_notice.h"

enum { UNICAST_CAPACITY = 49152, MULTICAST_CAPACITY = 8192, ADAPTER_PKEYS = 16, SWITCH_PKEYS = 32 };
enum { INTEL = 0x001175, ADAPTER_100 = 0x24f0, SWITCH_100 = 0x2718, MOST_WIDTH = 4 };

static void build_port(struct sim *sim, port_id id)
{
	struct port *port = &sim->fabric->ports[id];
	const struct node *node = port_node(sim->fabric, id);
	uint64_t guid = port->number ? opa_port_guid(node->guid, port->number) : node->guid;
	struct link_mode *limit = &sim->ports[id].cable_limit;

	port->best.width = MIN(port->best.width, MOST_WIDTH);
	limit->width = MIN(limit->width, MOST_WIDTH);
	if (!port->number)
		port->mtu_cap = MTU_2048;
	else if (!port->mtu_cap || port->mtu_cap == MTU_4096) /* InfiniBand's most */
		port->mtu_cap = MTU_10240;
	port->lane_cap =
		port->number ? MIN(port->lane_cap ?: SIM_OPA_DATA_LANES, SIM_OPA_DATA_LANES) : 1;
	if ((node->type == NODE_SWITCH) != (port->number == 0))
		return;
	fabric_set_port_guid(sim->fabric, id, guid);
	port->capabilities = CAP_TRAP | CAP_CAPABILITY_NOTICE | CAP_LOCAL_CHANGE_NOTICE |
			     CAP_CLIENT_REREGISTER | (port->number ? CAP_CONNECTION_MANAGER : 0);
}

/* There are no routers, and whatever the topology's devices were, these are Intel's. */
static void build(struct sim *sim, node_id id)
{
	struct node *node = &sim->fabric->nodes[id];
	bool is_switch = node->type == NODE_SWITCH;

	if (is_switch) {
		node->unicast_capacity = sim->options.unicast_capacity ?: node->unicast_capacity ?: UNICAST_CAPACITY;
		node->multicast_capacity = sim->options.multicast_capacity ?: MULTICAST_CAPACITY;
		node->enforcement_capacity = sim->options.enforcement_capacity ?: SWITCH_PKEYS;
	} else {
		node->type = NODE_ADAPTER;
	}
	node->pkey_capacity = sim->options.pkey_capacity
				      ?: is_switch ? SWITCH_PKEYS
						   : ADAPTER_PKEYS;
	node->system_guid = node->system_guid ?: node->guid;
	if (node->vendor_id != INTEL) {
		node->vendor_id = INTEL;
		node->device_id = is_switch ? SWITCH_100 : ADAPTER_100;
	}
	for (unsigned number = 0; number <= node->port_count; number++)
		build_port(sim, node->port0 + number);
}

static void power_on(struct sim *sim, node_id id)
{
	const struct node *node = &sim->fabric->nodes[id];

	for (port_id each = node->port0; each <= node->port0 + node->port_count; each++) {
		sim->fabric->ports[each].mtu = MTU_2048;
		sim->fabric->ports[each].lanes = sim->fabric->ports[each].lane_cap;
	}
}

static void encode_bad_m_key(const struct sim_notice *notice, uint8_t *data)
{
	const struct smp_layout *layout = &smp_layouts[mad_dialect(notice->packet.data)];
	const uint8_t *smp = notice->packet.data;
	size_t hops = wire_get(smp, SMP_HOP_COUNT), room = wire_size(OPA_TRAP_256_RETURN_PATH);

	wire_set(data, OPA_TRAP_256_METHOD, wire_get(smp, MAD_METHOD));
	wire_set(data, OPA_TRAP_256_ATTRIBUTE, wire_get(smp, MAD_ATTRIBUTE));
	wire_set(data, OPA_TRAP_256_MODIFIER, wire_get(smp, MAD_MODIFIER));
	wire_set(data, OPA_TRAP_256_M_KEY, notice->key);
	if (wire_get(smp, MAD_CLASS) != CLASS_SM_DIRECTED)
		return;
	wire_set(data, OPA_TRAP_256_DIRECTED_SLID, wire_get(smp, layout->directed_slid));
	wire_set(data, OPA_TRAP_256_DIRECTED, 1);
	wire_set(data, OPA_TRAP_256_TRUNCATED, hops > room);
	wire_set(data, OPA_TRAP_256_HOPS, MIN(hops, room));
	wire_set_bytes(data, OPA_TRAP_256_RETURN_PATH, smp + layout->return_path);
}

static void encode_details(const struct sim *sim, port_id end, const struct sim_notice *notice,
			   uint8_t *data)
{
	enum { LIDS_KEY_AND_SL = 0xf000 };
	const struct port *port = &sim->fabric->ports[end];
	const struct sim_packet *packet = &notice->packet;

	/* Most details begin with the issuer's LID. */
	wire_set(data, OPA_TRAP_128_LID, port->lid);
	switch (notice->number) {
	case TRAP_LINK_INTEGRITY ... TRAP_FLOW_CONTROL:
		wire_set(data, OPA_TRAP_129_PORT, sim->fabric->ports[notice->port].number);
		break;
	case TRAP_LOCAL_CHANGE:
		wire_set(data, OPA_TRAP_144_CAPABILITIES,
			 port->capabilities & SIM_OPA_SHOWN_CAPABILITIES);
		wire_set(data, OPA_TRAP_144_CAPABILITIES3, sim_opa_capabilities3(sim, end));
		wire_set(data, OPA_TRAP_144_CHANGES, notice->changes);
		break;
	case TRAP_SYSTEM_GUID:
		wire_set(data, OPA_TRAP_145_SYSTEM_GUID, port_node(sim->fabric, end)->system_guid);
		wire_set(data, OPA_TRAP_145_LID, port->lid);
		break;
	case TRAP_BAD_M_KEY:
		encode_bad_m_key(notice, data);
		break;
	case TRAP_BAD_P_KEY:
	case TRAP_BAD_Q_KEY:
		wire_set(data, OPA_TRAP_257_SOURCE_LID, packet->slid);
		wire_set(data, OPA_TRAP_257_TARGET_LID, packet->dlid);
		wire_set(data, OPA_TRAP_257_KEY, notice->key);
		wire_set(data, OPA_TRAP_257_SL, packet->sl);
		wire_set(data, OPA_TRAP_257_SOURCE_QP, packet->source_qp);
		wire_set(data, OPA_TRAP_257_TARGET_QP, packet->qp);
		break;
	case TRAP_BAD_P_KEY_AT_SWITCH:
		wire_set(data, OPA_TRAP_259_VALID, LIDS_KEY_AND_SL);
		wire_set(data, OPA_TRAP_259_KEY, notice->key);
		wire_set(data, OPA_TRAP_259_SOURCE_LID, packet->slid);
		wire_set(data, OPA_TRAP_259_TARGET_LID, packet->dlid);
		wire_set(data, OPA_TRAP_259_SL, packet->sl);
		break;
	default:
		break;
	}
}

static size_t encode_notice(struct sim *sim, port_id end, const struct sim_notice *notice,
			    uint8_t *data)
{
	wire_set(data, OPA_NOTICE_IS_GENERIC, 1);
	wire_set(data, OPA_NOTICE_TYPE,
		 notice->number >= TRAP_BAD_M_KEY      ? IB_NOTICE_SECURITY
		 : notice->number >= TRAP_LOCAL_CHANGE ? IB_NOTICE_INFORMATIONAL
						       : IB_NOTICE_URGENT);
	wire_set(data, OPA_NOTICE_PRODUCER, port_node(sim->fabric, end)->type);
	wire_set(data, OPA_NOTICE_TRAP, notice->number);
	wire_set(data, OPA_NOTICE_ISSUER_LID, sim->fabric->ports[end].lid);
	encode_details(sim, end, notice, data);
	return OPA_NOTICE_SIZE;
}

static const struct sim_agent *const agents[] = { &sim_opa_subnet_agent, &sim_opa_probe_agent,
						  &sim_opa_performance_agent, NULL };

const struct sim_dialect sim_opa_dialect = {
	.agents = agents,
	.build = build,
	.default_link = { SPEED_OPA_25G, MOST_WIDTH },
	.default_pkeys = { OPA_PKEY_APPLICATION, OPA_PKEY_LIMITED, OPA_PKEY_FULL },
	.encode_notice = encode_notice,
	.power_on = power_on,
	.link_changed = sim_opa_link_changed,
	.refuses_state = sim_opa_refuses_state,
	.has_lane = sim_opa_has_lane,
};
