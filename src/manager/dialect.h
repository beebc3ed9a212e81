/* What the manager must do differently on InfiniBand (ib/) and on Omni-Path (opa/). */
#pragma once

#include "fabric/snapshot.h"
#include "manager/ask.h"

struct node_fields {
	size_t size;
	wire_field type, port_count, system_guid, guid, port_guid;
	wire_field partition_cap, device_id, revision, local_port, vendor_id;
};

struct switch_fields {
	size_t size;
	wire_field linear_cap, multicast_cap, linear_top, multicast_top;
	wire_field life_time, state_change, enforcement_cap, enhanced_port0;
};

struct port_fields {
	size_t size;
	wire_field m_key, m_key_lease, m_key_protection, gid_prefix, lid, lmc, sm_lid, sm_sl;
	wire_field subnet_timeout, reregister, capabilities, state, physical_state;
};

struct sm_fields {
	size_t size;
	wire_field guid, key, activity, priority, state;
};

struct notice_fields {
	size_t size;
	wire_field is_generic, type, producer, trap, issuer_lid;
	wire_field changed_lid, changed_capabilities; /* of trap 144 */
	wire_field faulty_port;			      /* of traps 129 to 131 */
};

/* A block of a multicast table holds a mask of `position_ports` ports for each of `groups`. */
struct multicast_layout {
	unsigned groups, position_ports;
	uint32_t no_groups_top;
	uint32_t (*modifier)(uint32_t block, unsigned position);
};

/* Either way the round first waits for what the stage has asked. */
enum stage_result { STAGE_NEXT, STAGE_AGAIN, STAGE_END_ROUND };

/* Functions marked "optional" may be NULL. */
struct manager_dialect {
	enum dialect id;
	uint16_t pkey_index;	   /* of the P_Key that management packets carry */
	uint16_t local_pkey_index; /* of one that the local port has even while its link is down */
	struct node_fields node;
	struct switch_fields switch_info;
	struct port_fields port;
	struct sm_fields sm;
	struct notice_fields notice;
	struct multicast_layout multicast;

	unsigned lft_run; /* the most blocks in one packet */
	uint32_t (*lft_modifier)(uint32_t block, unsigned count);
	/* Optional: true, with the modifier for both, if one Set of table blocks continues another.
	 */
	bool (*join)(const struct ask *first, const struct ask *next, uint32_t *modifier);
	uint32_t (*port_modifier)(const struct manager *manager, port_id port);

	/*
	 * Reading. Answers go to observed_description(), observed_switch_info() and
	 * observed_port_info() (manager/observe.h). read_end() reads the description and PortInfo
	 * of an end port, and a switch's SwitchInfo after them. read_ports() reads a switch's
	 * external ports, except those that are known to be in Init if `skip_init`.
	 */
	void (*read_end)(struct manager *manager, port_id end);
	void (*read_ports)(struct manager *manager, node_id node, bool skip_init);
	/* Sets the model's link, best, mtu, mtu_cap, lanes and lane_cap, and may ask for more. */
	void (*decode_port)(struct manager *manager, port_id port, const uint8_t *info);
	/* Optional: true, with its NodeInfo, if what is beyond a port is known without asking. */
	bool (*recall)(const struct manager *manager, port_id port, uint8_t *node_info);
	/* Optional: false, with `why` and `reasons` filled in, keeps a neighbour out. */
	bool (*admit)(struct manager *manager, struct quarantined *candidate);

	/*
	 * Writing PortInfo: see manager/ports.h. want_link() patches in all that is wanted but the
	 * addresses and the state. It returns true if something changed that must be in force
	 * before the port is armed. prepare_set() then turns what was read into what may be
	 * written.
	 */
	bool (*want_link)(struct manager *manager, port_id port, uint8_t *info);
	void (*prepare_set)(uint8_t *info);
	/* Optional: patches in what SwitchInfo needs beyond the tops and the life time. */
	void (*want_switch)(struct manager *manager, node_id node, uint8_t *info);

	/* Stages of a round, planned for each node that may have changed: see round.c. */
	plan_fn *write_keys;	 /* optional: P_Key tables, before any LID */
	plan_fn *write_lanes;	 /* optional: QoS, before the routes that may depend on it */
	plan_fn *write_links;	 /* ports_write_links(), or the same in fewer packets */
	plan_fn *arm, *activate; /* ports_arm() and ports_activate(), likewise */
	plan_fn *write_extras;	 /* optional: what needs Active ports, such as congestion control */
	/* Optional: the last stage of any round that may have changed the routes. */
	enum stage_result (*adapt)(struct manager *manager);
	/* Optional: a round has been abandoned, as it also is at the end. Frees what was kept. */
	void (*forget)(struct manager *manager);
};

extern const struct manager_dialect ib_dialect, opa_dialect;
