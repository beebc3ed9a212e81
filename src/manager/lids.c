/*
 * Chooses LIDs. Changing one breaks every connection to its port, so the claims are honoured in
 * order of the harm done by refusing them.
 */
#include "fabric/lid_space.h"
#include "files/saved_state.h"
#include "manager/observe.h"
#include "manager/paths.h"

enum claim { CLAIM_GIVEN, CLAIM_IN_USE, CLAIM_SAVED, CLAIM_FOUND, CLAIMS };

static uint32_t claimed_lid(const struct manager *manager, port_id end, enum claim claim,
			    uint32_t given)
{
	const struct port *port = &manager->fabric->ports[end];
	uint32_t found = held_field(manager, end, HELD_PORT_INFO, manager->dialect->port.lid);
	bool in_use =
		port->number ? port->state == PORT_ACTIVE : observe_is_live(manager, port->node);

	if (claim == CLAIM_GIVEN)
		return given;
	if (manager->options->reassign_lids && !manager->snapshot)
		return 0;
	if (claim == CLAIM_SAVED)
		return saved_state_lid(manager->saved, port->guid);
	return claim == CLAIM_FOUND || (in_use && !manager->options->honor_guid2lid_file) ? found
											  : 0;
}

/* The smallest table bounds the subnet. */
static uint32_t highest_lid(const struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;
	uint32_t highest = lid_ceiling(fabric->dialect);

	fabric_each_node(node, fabric)
		if (fabric->nodes[node].unicast_capacity)
			highest = MIN(highest, fabric->nodes[node].unicast_capacity - 1);
	return highest;
}

/* Home first, and the hosts of a switch side by side, so that a repair touches few blocks. */
static GArray *end_ports(const struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;
	g_autoptr(GArray) nodes = paths_order(manager);
	GArray *ends = g_array_sized_new(false, false, sizeof(port_id), nodes->len);

	g_array_append_val(ends, fabric->home);
	for (unsigned i = 0; i < nodes->len; i++) {
		const struct node *node = &fabric->nodes[g_array_index(nodes, node_id, i)];

		for (port_id port = node->port0; port <= node->port0 + node->port_count; port++)
			if (port != fabric->home && port_is_live_end(fabric, port))
				g_array_append_val(ends, port);
	}
	return ends;
}

static unsigned wanted_lmc(const struct manager *manager, port_id end)
{
	const struct node *node = port_node(manager->fabric, end);

	return node->type != NODE_SWITCH || (node->enhanced_port0 && manager->options->lmc_esp0)
		       ? manager->options->lmc
		       : 0;
}

/* Returns how many ports still have no LID. */
static unsigned honour_claims(struct manager *manager, struct lid_space *space, const GArray *ends,
			      const uint32_t *given)
{
	unsigned left = ends->len;

	for (enum claim claim = 0; claim < CLAIMS && left; claim++)
		for (unsigned i = 0; i < ends->len; i++) {
			port_id end = g_array_index(ends, port_id, i);
			struct port *port = &manager->fabric->ports[end];
			uint32_t lid = port->lid ? 0 : claimed_lid(manager, end, claim, given[i]);

			if (lid_space_claim(space, lid, port->lmc)) {
				port->lid = lid;
				left--;
			}
		}
	return left;
}

static unsigned give_free_lids(struct manager *manager, struct lid_space *space, const GArray *ends)
{
	unsigned left = 0;

	for (unsigned i = 0; i < ends->len; i++) {
		struct port *port = &manager->fabric->ports[g_array_index(ends, port_id, i)];

		if (!port->lid)
			left += !(port->lid = lid_space_take(space, port->lmc));
	}
	return left;
}

static void reserve(void *space, uint32_t lid, unsigned lmc)
{
	lid_space_claim(space, lid, lmc);
}

/* The LIDs of absent ports are kept for their return, unless no others are left. */
static unsigned give_new_lids(struct manager *manager, struct lid_space *space, const GArray *ends)
{
	if (!manager->options->reassign_lids || manager->snapshot)
		saved_state_each_lid(manager->saved, reserve, space);
	if (!give_free_lids(manager, space, ends))
		return 0;
	struct lid_space *tight = lid_space_new(highest_lid(manager));

	for (unsigned i = 0; i < ends->len; i++) {
		const struct port *port = &manager->fabric->ports[g_array_index(ends, port_id, i)];

		lid_space_claim(tight, port->lid, port->lmc);
	}
	unsigned left = give_free_lids(manager, tight, ends);

	lid_space_free(tight);
	return left;
}

enum stage_result lids_assign(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;
	g_autoptr(GArray) ends = end_ports(manager);
	g_autofree uint32_t *given = g_new(uint32_t, ends->len);
	struct lid_space *space = lid_space_new(highest_lid(manager));
	uint32_t home_lid = fabric->ports[fabric->home].lid;

	for (unsigned i = 0; i < ends->len; i++) {
		port_id end = g_array_index(ends, port_id, i);

		given[i] = fabric->ports[end].lid;
		fabric->ports[end].lid = 0;
		fabric->ports[end].lmc = wanted_lmc(manager, end);
	}
	unsigned left = honour_claims(manager, space, ends, given)
				? give_new_lids(manager, space, ends)
				: 0;

	lid_space_free(space);
	if (left)
		journal_write(
			manager->journal, JOURNAL_ERROR, "no-lids",
			"%u ports stay down for want of LIDs: the smallest switch table ends at LID %u "
			"and lmc is %u. Lower lmc, or replace that switch",
			left, highest_lid(manager), manager->options->lmc);
	for (unsigned i = 0; i < ends->len; i++) {
		const struct port *port = &fabric->ports[g_array_index(ends, port_id, i)];

		if (port->lid != given[i] || fabric->ports[fabric->home].lid != home_lid)
			round_touch(manager, port->node);
		if (port->lid)
			saved_state_put_lid(manager->saved, port->guid, port->lid, port->lmc);
	}
	fabric_index_lids(fabric);
	return STAGE_NEXT;
}
