/* InfiniBand: one attribute of one port a packet. */
#include "manager/ib/port_info.h"
#include "manager/ib/settings.h"
#include "manager/observe.h"
#include "manager/ports.h"
#include "wire/ib_smp.h"

static uint32_t lft_modifier(uint32_t block, unsigned count G_GNUC_UNUSED)
{
	return block;
}

static uint32_t mft_modifier(uint32_t block, unsigned position)
{
	return position << 28 | block;
}

/* Port 0 has the capabilities that say how to ask about the other ports. */
static void port0_read(struct manager *manager, const struct answer *answer)
{
	observe_port_info(manager, answer);
	ask_get(manager, answer->ask->port, ATTR_SWITCH_INFO, 0, observe_switch_info, 0);
}

static void read_end(struct manager *manager, port_id end)
{
	ask_get(manager, end, ATTR_NODE_DESCRIPTION, 0, observe_description, 0);
	ask_get(manager, end, ATTR_PORT_INFO, ib_port_modifier(manager, end),
		port_is_on_switch(manager->fabric, end) ? port0_read : observe_port_info, 0);
}

static void read_ports(struct manager *manager, node_id node, bool skip_init)
{
	node_each_port(port, &manager->fabric->nodes[node])
		if (!skip_init || manager->fabric->ports[port].state != PORT_INIT)
			observe_read_port(manager, port);
}

const struct manager_dialect ib_dialect = {
	.id = DIALECT_IB,
	.node = { IB_NODE_INFO_SIZE, IB_NODE_TYPE, IB_NODE_PORT_COUNT, IB_NODE_SYSTEM_GUID,
		  IB_NODE_GUID, IB_NODE_PORT_GUID, IB_NODE_PARTITION_CAP, IB_NODE_DEVICE_ID,
		  IB_NODE_REVISION, IB_NODE_LOCAL_PORT, IB_NODE_VENDOR_ID },
	.switch_info = { IB_SWITCH_INFO_SIZE, IB_SWITCH_LINEAR_CAP, IB_SWITCH_MULTICAST_CAP,
			 IB_SWITCH_LINEAR_TOP, IB_SWITCH_MULTICAST_TOP, IB_SWITCH_LIFE_TIME,
			 IB_SWITCH_PORT_STATE_CHANGE, IB_SWITCH_ENFORCEMENT_CAP,
			 IB_SWITCH_ENHANCED_PORT0 },
	.port = { IB_SMP_DATA_SIZE, IB_PORT_M_KEY, IB_PORT_M_KEY_LEASE, IB_PORT_M_KEY_PROTECTION,
		  IB_PORT_GID_PREFIX, IB_PORT_LID, IB_PORT_LMC, IB_PORT_SM_LID, IB_PORT_SM_SL,
		  IB_PORT_SUBNET_TIMEOUT, IB_PORT_CLIENT_REREGISTER, IB_PORT_CAPABILITIES,
		  IB_PORT_STATE, IB_PORT_PHYSICAL_STATE },
	.sm = { IB_SM_INFO_SIZE, IB_SM_GUID, IB_SM_KEY, IB_SM_ACTIVITY, IB_SM_PRIORITY,
		IB_SM_STATE },
	.notice = { IB_SMP_DATA_SIZE, IB_NOTICE_IS_GENERIC, IB_NOTICE_TYPE, IB_NOTICE_PRODUCER,
		    IB_NOTICE_TRAP, IB_NOTICE_ISSUER_LID, IB_TRAP_144_LID, IB_TRAP_144_CAPABILITIES,
		    IB_TRAP_129_PORT },
	.multicast = { IB_MFT_BLOCK_MLIDS, IB_MFT_POSITION_PORTS, IB_UNICAST_LID_MAX,
		       mft_modifier },
	.lft_run = 1,
	.lft_modifier = lft_modifier,
	.port_modifier = ib_port_modifier,
	.read_end = read_end,
	.read_ports = read_ports,
	.decode_port = ib_decode_port,
	.want_link = ib_want_link,
	.prepare_set = ib_prepare_set,
	.write_keys = ib_write_keys,
	.write_lanes = ib_write_lanes,
	.write_links = ports_write_links,
	.arm = ports_arm,
	.activate = ports_activate,
	.write_extras = ib_write_extras,
};
