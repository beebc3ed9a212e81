/* SwitchInfo, and the four tables that a switch is sent in runs of blocks. */
#include "sim/opa/opa.h"

enum { GROUP_CAP = 255, GROUP_BLOCKS = 32, POWER_ON_LIFE_TIME = 19 };

static const wire_field stored_fields[] = { OPA_SWITCH_LIFE_TIME, OPA_SWITCH_GROUP_TOP,
					    OPA_SWITCH_COLLECTIVE_MASK, OPA_SWITCH_MULTICAST_MASK,
					    OPA_SWITCH_ADAPTIVE };

unsigned sim_opa_get_switch_info(struct sim_request *request)
{
	const struct node *node = sim_request_node(request);
	const struct sim_switch *state = sim_switch(request->sim, request->node);
	const uint8_t *stored = held_get(request->sim->fabric, node->port0, HELD_SWITCH_INFO, NULL);
	unsigned status = sim_opa_answer_plain(request, OPA_SWITCH_INFO_SIZE);
	uint8_t *data = request->data;

	if (status)
		return status;
	if (stored)
		memcpy(data, stored, OPA_SWITCH_INFO_SIZE);
	else
		wire_set(data, OPA_SWITCH_LIFE_TIME, POWER_ON_LIFE_TIME);
	wire_set(data, OPA_SWITCH_LINEAR_CAP, node->unicast_capacity);
	wire_set(data, OPA_SWITCH_GROUP_FORWARDING_CAP, node->unicast_capacity);
	wire_set(data, OPA_SWITCH_MULTICAST_CAP, node->multicast_capacity);
	wire_set(data, OPA_SWITCH_LINEAR_TOP, state->unicast_top);
	wire_set(data, OPA_SWITCH_MULTICAST_TOP, state->multicast_top);
	wire_set(data, OPA_SWITCH_PORT_STATE_CHANGE, state->port_state_change);
	wire_set(data, OPA_SWITCH_ENFORCEMENT_CAP, node->enforcement_capacity);
	wire_set(data, OPA_SWITCH_GROUP_CAP, GROUP_CAP);
	wire_set(data, OPA_SWITCH_ROUTING_SUPPORTED, OPA_ROUTING_LINEAR);
	wire_set(data, OPA_SWITCH_ROUTING_ENABLED, OPA_ROUTING_LINEAR);
	wire_set(data, OPA_SWITCH_ENHANCED_PORT0, node->enhanced_port0);
	wire_set(data, OPA_SWITCH_CAPABILITIES,
		 OPA_SWITCH_CAP_ADAPTIVE | OPA_SWITCH_CAP_ADDRESS_RANGE);
	return 0;
}

unsigned sim_opa_set_switch_info(struct sim_request *request)
{
	const uint8_t *data = request->data;
	uint8_t stored[OPA_SWITCH_INFO_SIZE] = { 0 };
	unsigned status = sim_opa_answer_plain(request, OPA_SWITCH_INFO_SIZE);

	if (status)
		return status;
	for (size_t i = 0; i < G_N_ELEMENTS(stored_fields); i++)
		wire_set(stored, stored_fields[i], wire_get(data, stored_fields[i]));
	held_set(request->sim->fabric, request->end, HELD_SWITCH_INFO, stored, sizeof stored);
	if (wire_get(data, OPA_SWITCH_PORT_STATE_CHANGE))
		sim_switch(request->sim, request->node)->port_state_change = false;
	if (wire_get(data, OPA_SWITCH_ROUTING_ENABLED) > OPA_ROUTING_LINEAR)
		status = sim_refuse(request, request->end, "it has linear forwarding only");
	status |= sim_unicast_set_top(request, wire_get(data, OPA_SWITCH_LINEAR_TOP));
	return status | sim_multicast_set_top(request, wire_get(data, OPA_SWITCH_MULTICAST_TOP));
}

static unsigned position(const struct sim_request *request)
{
	return opa_mod_get(request->modifier, OPA_MOD_POSITION);
}

static unsigned get_multicast(struct sim_request *request, uint32_t block, uint8_t *data)
{
	for (unsigned i = 0; i < OPA_BLOCK_MASKS; i++)
		wire_set(data, wire_item(OPA_MASK_ENTRY, i),
			 sim_multicast_get(request->sim, request->node, block * OPA_BLOCK_MASKS + i,
					   position(request), OPA_POSITION_PORTS));
	return 0;
}

static unsigned set_unicast(struct sim_request *request, uint32_t block, const uint8_t *data,
			    size_t size)
{
	unsigned status = 0;

	for (size_t at = 0; at < size; at += OPA_BLOCK_SIZE)
		status |= sim_unicast_set(request, block++, data + at);
	return status;
}

static unsigned set_multicast(struct sim_request *request, uint32_t block, const uint8_t *data,
			      size_t size)
{
	for (unsigned i = 0; i < size / wire_size(OPA_MASK_ENTRY); i++)
		sim_multicast_set(request->sim, request->node, block * OPA_BLOCK_MASKS + i,
				  position(request), OPA_POSITION_PORTS,
				  wire_get(data, wire_item(OPA_MASK_ENTRY, i)));
	return 0;
}

static size_t group_offset(const struct sim_request *request, uint32_t block)
{
	return ((size_t)position(request) * GROUP_BLOCKS + block) * OPA_BLOCK_SIZE;
}

static unsigned get_groups(struct sim_request *request, uint32_t block, uint8_t *data)
{
	sim_held_read(request->sim, request->end, HELD_PORT_GROUPS, group_offset(request, block),
		      data, OPA_BLOCK_SIZE);
	return 0;
}

static unsigned set_groups(struct sim_request *request, uint32_t block, const uint8_t *data,
			   size_t size)
{
	sim_held_write(request->sim, request->end, HELD_PORT_GROUPS, group_offset(request, block),
		       data, size);
	return 0;
}

/* Group numbers are stored inverted, so that what was never written reads as "no group". */
static unsigned get_group_forwarding(struct sim_request *request, uint32_t block, uint8_t *data)
{
	sim_held_read(request->sim, request->end, HELD_PORT_GROUP_FORWARDING,
		      (size_t)block * OPA_BLOCK_SIZE, data, OPA_BLOCK_SIZE);
	for (size_t i = 0; i < OPA_BLOCK_SIZE; i++)
		data[i] = ~data[i];
	return 0;
}

static unsigned set_group_forwarding(struct sim_request *request, uint32_t block,
				     const uint8_t *data, size_t size)
{
	uint8_t inverted[OPA_LID_ROUTED_DATA_SIZE];

	for (size_t i = 0; i < size; i++)
		inverted[i] = ~data[i];
	sim_held_write(request->sim, request->end, HELD_PORT_GROUP_FORWARDING,
		       (size_t)block * OPA_BLOCK_SIZE, inverted, size);
	return 0;
}

static uint32_t unicast_blocks(const struct node *node)
{
	return (node->unicast_capacity + LFT_BLOCK_LIDS - 1) / LFT_BLOCK_LIDS;
}

static uint32_t multicast_blocks(const struct node *node)
{
	return (node->multicast_capacity + OPA_BLOCK_MASKS - 1) / OPA_BLOCK_MASKS;
}

static uint32_t group_blocks(G_GNUC_UNUSED const struct node *node)
{
	return GROUP_BLOCKS;
}

static const struct table {
	unsigned attribute;
	wire_field block, all;
	uint32_t (*capacity)(const struct node *node);
	unsigned (*get)(struct sim_request *request, uint32_t block, uint8_t *data);
	unsigned (*set)(struct sim_request *request, uint32_t block, const uint8_t *data,
			size_t size);
} tables[] = {
	{ ATTR_LINEAR_FORWARDING, OPA_MOD_LFT_BLOCK, OPA_MOD_LFT_ALL, unicast_blocks,
	  sim_unicast_get, set_unicast },
	{ ATTR_MULTICAST_FORWARDING, OPA_MOD_MFT_BLOCK, OPA_MOD_MFT_ALL, multicast_blocks,
	  get_multicast, set_multicast },
	{ ATTR_OPA_PORT_GROUPS, OPA_MOD_GROUP_BLOCK, OPA_MOD_GROUP_ALL, group_blocks, get_groups,
	  set_groups },
	{ ATTR_OPA_PORT_GROUP_FORWARDING, OPA_MOD_LFT_BLOCK, OPA_MOD_LFT_ALL, unicast_blocks,
	  get_group_forwarding, set_group_forwarding },
};

static unsigned visit_blocks(struct sim_request *request, bool writing)
{
	const struct node *node = sim_request_node(request);
	const struct table *table = tables;
	uint32_t count = opa_mod_get(request->modifier, OPA_MOD_COUNT), first;
	unsigned status;
	bool all;

	while (table->attribute != request->attribute)
		table++;
	first = opa_mod_get(request->modifier, table->block);
	all = writing && opa_mod_get(request->modifier, table->all);
	if (count == 0 || first + count > table->capacity(node) ||
	    position(request) * OPA_POSITION_PORTS > node->port_count)
		return sim_refuse(request, request->end,
				  "it has no %u blocks from block %u at position %u", count, first,
				  position(request));
	status = sim_opa_answer_size(request, (size_t)count * OPA_BLOCK_SIZE);
	if (status)
		return status;
	if (writing && !all)
		return table->set(request, first, request->data, request->data_size);
	for (uint32_t block = first; block < (all ? table->capacity(node) : first + count); block++)
		status |=
			all ? table->set(request, block, request->data, OPA_BLOCK_SIZE)
			    : table->get(request, block,
					 request->data + (size_t)(block - first) * OPA_BLOCK_SIZE);
	return status;
}

unsigned sim_opa_get_blocks(struct sim_request *request)
{
	return visit_blocks(request, false);
}

unsigned sim_opa_set_blocks(struct sim_request *request)
{
	return visit_blocks(request, true);
}
