/* Omni-Path: many attributes, ports or blocks a packet. See docs/omni-path.md. */
#include "manager/opa/opa.h"
#include "manager/unicast.h"
#include "wire/opa_notice.h"

struct opa_state *opa_state(struct manager *manager)
{
	if (!manager->opa)
		manager->opa = g_new0(struct opa_state, 1);
	return manager->opa;
}

static void forget(struct manager *manager)
{
	opa_adaptive_drop(manager);
	policy_unref(manager->opa->policy);
	tables_unref(manager->opa->tables);
	g_free(g_steal_pointer(&manager->opa));
}

const struct opa_lane_plan *opa_plan(struct manager *manager)
{
	struct opa_state *state = opa_state(manager);
	const struct tables *tables = unicast_wanted(manager);

	tables = tables && tables->lanes ? tables : NULL;
	if (state->policy == manager->policy && state->tables == tables)
		return &state->plan;
	policy_unref(state->policy);
	tables_unref(state->tables);
	state->policy = policy_ref(manager->policy);
	state->tables = tables ? tables_ref(tables) : NULL;
	if (tables && tables->lanes->count > 1)
		journal_write(
			manager->journal, JOURNAL_WARNING, "path-levels",
			"these routes can deadlock unless every host takes its SL from a path "
			"record, which PSM2 does not by default; the engine auto has no such need");
	if (!opa_lane_plan_make(&state->plan, state->policy, tables))
		journal_write(
			manager->journal, JOURNAL_ERROR, "lanes-short",
			"the 32 SCs cannot express the lanes of these routes, so some levels "
			"are dropped; keep virtual fabrics below SL 8, or choose another engine");
	return &state->plan;
}

unsigned opa_capabilities(const struct manager *manager, port_id port)
{
	return held_field(manager, port, HELD_PORT_INFO, OPA_PORT_CAPABILITIES3) |
	       held_field(manager, port_end(manager->fabric, port), HELD_PORT_INFO,
			  OPA_PORT_CAPABILITIES3);
}

bool opa_is_cabled(const struct manager *manager, port_id port)
{
	const struct port *own = &manager->fabric->ports[port];

	return own->peer != NO_PORT && own->state >= PORT_INIT && opa_info(manager, port) &&
	       opa_info(manager, own->peer);
}

bool opa_is_live(const struct manager *manager, port_id port)
{
	const struct port *own = &manager->fabric->ports[port];

	return own->number ? own->state > PORT_INIT : observe_is_live(manager, own->node);
}

static const struct port *far_end(const struct manager *manager, port_id port)
{
	const struct port *ports = manager->fabric->ports;

	return &ports[opa_is_cabled(manager, port) ? ports[port].peer : port];
}

unsigned opa_lane_count(const struct manager *manager, port_id port)
{
	return CLAMP(MIN(manager->fabric->ports[port].lane_cap, far_end(manager, port)->lane_cap),
		     1, OPA_DATA_LANES);
}

struct opa_cable opa_cable(struct manager *manager, port_id port)
{
	return opa_cable_of(
		opa_plan(manager), opa_lane_count(manager, port),
		MIN(manager->fabric->ports[port].mtu_cap, far_end(manager, port)->mtu_cap));
}

static uint32_t lft_modifier(uint32_t block, unsigned count)
{
	return opa_mod(OPA_MOD_COUNT, count) | opa_mod(OPA_MOD_LFT_BLOCK, block);
}

static uint32_t mft_modifier(uint32_t block, unsigned position)
{
	return opa_mod(OPA_MOD_COUNT, 1) | opa_mod(OPA_MOD_POSITION, position) |
	       opa_mod(OPA_MOD_MFT_BLOCK, block);
}

static bool join(const struct ask *first, const struct ask *next, uint32_t *modifier)
{
	uint32_t count = opa_mod(OPA_MOD_COUNT, UINT32_MAX);

	*modifier = first->modifier + (next->modifier & count);
	return first->method == METHOD_SET && next->method == METHOD_SET &&
	       first->attribute == next->attribute &&
	       (first->attribute == ATTR_LINEAR_FORWARDING ||
		first->attribute == ATTR_MULTICAST_FORWARDING) &&
	       first->size + next->size <= OPA_DIRECTED_DATA_SIZE &&
	       (first->modifier & ~count) + first->size / OPA_BLOCK_SIZE ==
		       (next->modifier & ~count);
}

/* P_Keys come with the lanes, to save a packet: nothing on Omni-Path needs them sooner. */
static void write_lanes(struct manager *manager, node_id node)
{
	opa_write_port_tables(manager, node);
	opa_write_turns(manager, node);
}

static void write_extras(struct manager *manager, node_id node)
{
	opa_write_congestion(manager, node);
	opa_read_trunk_keys(manager, node);
	opa_read_cables(manager, node);
}

const struct manager_dialect opa_dialect = {
	.id = DIALECT_OPA,
	.pkey_index = OPA_PKEY_INDEX_FULL,
	.local_pkey_index = OPA_PKEY_INDEX_LIMITED,
	.node = { OPA_NODE_INFO_SIZE, OPA_NODE_TYPE, OPA_NODE_PORT_COUNT, OPA_NODE_SYSTEM_GUID,
		  OPA_NODE_GUID, OPA_NODE_PORT_GUID, OPA_NODE_PARTITION_CAP, OPA_NODE_DEVICE_ID,
		  OPA_NODE_REVISION, OPA_NODE_LOCAL_PORT, OPA_NODE_VENDOR_ID },
	.switch_info = { OPA_SWITCH_INFO_SIZE, OPA_SWITCH_LINEAR_CAP, OPA_SWITCH_MULTICAST_CAP,
			 OPA_SWITCH_LINEAR_TOP, OPA_SWITCH_MULTICAST_TOP, OPA_SWITCH_LIFE_TIME,
			 OPA_SWITCH_PORT_STATE_CHANGE, OPA_SWITCH_ENFORCEMENT_CAP,
			 OPA_SWITCH_ENHANCED_PORT0 },
	.port = { OPA_PORT_INFO_SIZE, OPA_PORT_M_KEY, OPA_PORT_M_KEY_LEASE,
		  OPA_PORT_M_KEY_PROTECTION, OPA_PORT_GID_PREFIX, OPA_PORT_LID, OPA_PORT_LMC,
		  OPA_PORT_SM_LID, OPA_PORT_SM_SL, OPA_PORT_SUBNET_TIMEOUT,
		  OPA_PORT_CLIENT_REREGISTER, OPA_PORT_CAPABILITIES, OPA_PORT_STATE,
		  OPA_PORT_PHYSICAL_STATE },
	.sm = { OPA_SM_INFO_SIZE, OPA_SM_GUID, OPA_SM_KEY, OPA_SM_ACTIVITY, OPA_SM_PRIORITY,
		OPA_SM_STATE },
	.notice = { OPA_NOTICE_SIZE, OPA_NOTICE_IS_GENERIC, OPA_NOTICE_TYPE, OPA_NOTICE_PRODUCER,
		    OPA_NOTICE_TRAP, OPA_NOTICE_ISSUER_LID, OPA_TRAP_144_LID,
		    OPA_TRAP_144_CAPABILITIES, OPA_TRAP_129_PORT },
	.multicast = { OPA_BLOCK_MASKS, OPA_POSITION_PORTS, 0, mft_modifier },
	.lft_run = OPA_DIRECTED_DATA_SIZE / OPA_BLOCK_SIZE,
	.lft_modifier = lft_modifier,
	.join = join,
	.port_modifier = opa_port_modifier,
	.read_end = opa_read_end,
	.read_ports = opa_read_ports,
	.decode_port = opa_decode_port,
	.recall = opa_recall,
	.admit = opa_admit,
	.want_link = opa_want_link,
	.prepare_set = opa_prepare_set,
	.want_switch = opa_want_switch,
	.write_lanes = write_lanes,
	.write_links = opa_write_links,
	.arm = opa_arm,
	.activate = opa_activate,
	.write_extras = write_extras,
	.adapt = opa_adapt,
	.forget = forget,
};
