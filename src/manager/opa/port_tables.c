/* The tables that a port needs before it carries traffic: keys, maps, arbitration and credits. */
#include "manager/opa/opa.h"
#include "manager/opa/stage.h"
#include "manager/pkeys.h"

enum { MOST_KEY_BLOCKS = OPA_DIRECTED_DATA_SIZE / OPA_BLOCK_SIZE };

static bool is_end(const struct manager *manager, port_id port)
{
	return port_end(manager->fabric, port) == port;
}

static bool is_port0(const struct manager *manager, port_id port)
{
	return manager->fabric->ports[port].number == 0;
}

static size_t keys_size(struct manager *manager, port_id port)
{
	return MIN(pkeys_table_size(manager->fabric, port),
		   (size_t)MOST_KEY_BLOCKS * OPA_BLOCK_SIZE);
}

static void want_keys(struct manager *manager, port_id port, const uint8_t *held, uint8_t *wanted)
{
	const struct fabric *fabric = manager->fabric;
	size_t size = keys_size(manager, port);
	g_autofree uint8_t *whole = g_malloc0(pkeys_table_size(manager->fabric, port));

	pkeys_want(manager, port, held, held ? size : 0, whole);
	memcpy(wanted, whole, size);
	/* Whatever the policy says, the manager's own packets need this key to get anywhere. */
	if (port == fabric->home || port == fabric->ports[fabric->home].peer ||
	    (is_port0(manager, port) && !port_node(fabric, port)->enhanced_port0))
		wire_set(wanted, wire_item(PKEY_ENTRY, OPA_PKEY_INDEX_FULL), OPA_PKEY_FULL);
}

static size_t end_map_size(struct manager *manager, port_id port)
{
	return is_end(manager, port) ? OPA_MAP_SIZE : 0;
}

static void want_sl_to_sc(struct manager *manager, port_id port, G_GNUC_UNUSED const uint8_t *held,
			  uint8_t *wanted)
{
	uint8_t reverse[OPA_MAP_SIZE];

	opa_level_maps(opa_plan(manager), manager->policy, manager->view, port, wanted, reverse);
}

static void want_sc_to_sl(struct manager *manager, port_id port, G_GNUC_UNUSED const uint8_t *held,
			  uint8_t *wanted)
{
	uint8_t forward[OPA_MAP_SIZE];

	opa_level_maps(opa_plan(manager), manager->policy, manager->view, port, forward, wanted);
}

static size_t cable_map_size(struct manager *manager, port_id port)
{
	return opa_is_cabled(manager, port) ? OPA_MAP_SIZE : 0;
}

static size_t transmit_map_size(struct manager *manager, port_id port)
{
	return is_port0(manager, port) ? OPA_MAP_SIZE : cable_map_size(manager, port);
}

static void want_lane_map(struct manager *manager, port_id port, G_GNUC_UNUSED const uint8_t *held,
			  uint8_t *wanted)
{
	opa_lane_map(opa_lane_count(manager, port), wanted);
}

static size_t receive_map_size(struct manager *manager, port_id port)
{
	return opa_capabilities(manager, port) & OPA_CAP_VL_RECEIVE
		       ? transmit_map_size(manager, port)
		       : 0;
}

/* A switch has one such map, and drops what arrives on an SC that it sends to VL15. */
static void want_receive_map(struct manager *manager, port_id port,
			     G_GNUC_UNUSED const uint8_t *held, uint8_t *wanted)
{
	const struct node *node = port_node(manager->fabric, port);
	uint32_t used = opa_plan(manager)->used_scs;
	unsigned lanes = 1;

	node_each_port(each, node)
		lanes = MAX(lanes, manager->fabric->ports[each].lane_cap);
	opa_lane_map(MIN(lanes, OPA_DATA_LANES), wanted);
	for (unsigned sc = 0; sc < OPA_MAP_SIZE; sc++)
		wanted[sc] = used >> sc & 1 ? wanted[sc] : OPA_MANAGEMENT_LANE;
}

/* A port with one data lane refuses even to be asked. */
static size_t arbitration_size(struct manager *manager, port_id port)
{
	bool sends = is_port0(manager, port) ? port_node(manager->fabric, port)->enhanced_port0
					     : opa_is_cabled(manager, port);

	return sends && manager->fabric->ports[port].lane_cap > 1 &&
			       !(opa_capabilities(manager, port) & OPA_CAP_SCHEDULING)
		       ? OPA_ARBITRATION_SECTIONS * OPA_ARBITRATION_SECTION_SIZE
		       : 0;
}

static unsigned arbitration_sections(const struct manager *manager, port_id port)
{
	bool preempts = port_is_on_switch(manager->fabric, port) &&
			wire_get(opa_info(manager, port), OPA_PORT_NESTING_SUPPORTED);

	return 1 << OPA_ARBITRATION_LOW | 1 << OPA_ARBITRATION_HIGH |
	       preempts << OPA_ARBITRATION_MATRIX;
}

static void want_arbitration(struct manager *manager, port_id port,
			     G_GNUC_UNUSED const uint8_t *held, uint8_t *wanted)
{
	struct opa_cable cable = opa_cable(manager, port);
	unsigned sections = arbitration_sections(manager, port);

	for (size_t section = 0; section < OPA_ARBITRATION_SECTIONS; section++)
		if (sections >> section & 1)
			opa_arbitration(&cable, opa_info(manager, port), section,
					wanted + section * OPA_ARBITRATION_SECTION_SIZE);
}

static size_t buffers_size(struct manager *manager, port_id port)
{
	return opa_is_cabled(manager, port) ? OPA_BUFFER_CONTROL_SIZE : 0;
}

static void want_buffers(struct manager *manager, port_id port, G_GNUC_UNUSED const uint8_t *held,
			 uint8_t *wanted)
{
	port_id peer = manager->fabric->ports[port].peer;
	struct opa_cable cable = opa_cable(manager, port);

	if (!opa_buffers(&cable, opa_info(manager, port), opa_info(manager, peer),
			 opa_capabilities(manager, peer) & OPA_CAP_SHARED_SPACE, wanted))
		journal_write(
			manager->journal, JOURNAL_WARNING, "buffers-short",
			"%s has no room for a packet on each lane in use, so one lane can hold up another",
			say_port(manager, peer));
}

static const struct opa_table tables[] = {
	{ HELD_PKEYS, ATTR_PKEY_TABLE, keys_size, want_keys, OPA_MOD_PKEY_PORT,
	  .block_size = OPA_BLOCK_SIZE },
	{ HELD_SL_TO_SC, ATTR_OPA_SL_TO_SC, end_map_size, .want = want_sl_to_sc },
	{ HELD_SC_TO_SL, ATTR_OPA_SC_TO_SL, end_map_size, .want = want_sc_to_sl },
	{ HELD_SC_TO_VL_RECEIVE, ATTR_OPA_SC_TO_VL_RECEIVE, receive_map_size, want_receive_map,
	  OPA_MOD_PORT, .all_ports = true, .switch_wide = true },
	{ HELD_SC_TO_VL_TRANSMIT, ATTR_OPA_SC_TO_VL_TRANSMIT, transmit_map_size, want_lane_map,
	  OPA_MOD_PORT, .all_ports = true, .init_only = true },
	{ HELD_SC_TO_VL_NEIGHBOR, ATTR_OPA_SC_TO_VL_NEIGHBOR, cable_map_size, want_lane_map,
	  OPA_MOD_PORT, .all_ports = true, .init_only = true },
	{ HELD_ARBITRATION, ATTR_VL_ARBITRATION, arbitration_size, want_arbitration, OPA_MOD_PORT,
	  .sections = arbitration_sections, .all_ports = true },
	/* Never to all ports: one that has just come up may face a smaller buffer. */
	{ HELD_BUFFER_CONTROL, ATTR_OPA_BUFFER_CONTROL, buffers_size, want_buffers, OPA_MOD_PORT },
	{ 0 },
};

void opa_write_port_tables(struct manager *manager, node_id node)
{
	static const struct opa_stage stage = { OPA_STAGE_TAKER("take its keys and lanes"),
						tables };

	opa_stage_run(manager, node, &stage);
}

static size_t trunk_keys_size(struct manager *manager, port_id port)
{
	size_t keys = port_node(manager->fabric, port)->enforcement_capacity;

	if (is_end(manager, port) || !opa_is_cabled(manager, port) || keys_size(manager, port))
		return 0;
	return MIN((keys + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS, MOST_KEY_BLOCKS) *
	       OPA_BLOCK_SIZE;
}

/* Between switches no key is enforced, so these are only read, for the administrator to serve. */
void opa_read_trunk_keys(struct manager *manager, node_id node)
{
	static const struct opa_table keys[] = {
		{ HELD_PKEYS, ATTR_PKEY_TABLE, trunk_keys_size, NULL, OPA_MOD_PKEY_PORT,
		  OPA_BLOCK_SIZE, .optional = true },
		{ 0 },
	};
	static const struct opa_stage stage = { OPA_STAGE_TAKER("give its keys"), keys };

	opa_stage_run(manager, node, &stage);
}
