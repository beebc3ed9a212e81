/* The end of an observation: what does not add up is read again, and what never does is cut off. */
#include "manager/discovery.h"
#include "manager/observe.h"
#include "manager/paths.h"
#include "manager/quarantine.h"

enum { FAILURES_TO_DROP = 2 };

static bool ancestor_failed(const struct manager *manager, node_id node)
{
	while ((node = paths_parent(manager, node)) != NO_NODE)
		if (agent_of(manager, node)->failed)
			return true;
	return false;
}

static bool was_read(const struct manager *manager, port_id port)
{
	return held_get(manager->fabric, port, HELD_PORT_INFO, NULL) &&
	       held_get(manager->fabric, port_end(manager->fabric, port), HELD_PORT_INFO, NULL);
}

static void drop_the_mute(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;

	fabric_each_node(node, fabric) {
		const struct agent *agent = agent_of(manager, node);

		if (!agent->failed || agent->via == NO_PORT)
			continue;
		bool hopeless =
			agent->failures >= FAILURES_TO_DROP && !ancestor_failed(manager, node);

		node_each_port(port, &fabric->nodes[node])
			if (fabric->ports[port].peer != NO_PORT &&
			    (hopeless || !was_read(manager, port)))
				discovery_fall_silent(manager, fabric->ports[port].peer);
	}
}

/* A port sees a node whose own view, or whose known cable, says otherwise. */
static bool dispute(struct manager *manager, port_id port)
{
	struct fabric *fabric = manager->fabric;
	struct port_notes *notes = notes_of(manager, port);
	node_id node = fabric_find_node(fabric, notes->far_guid);
	bool vacant = node == NO_NODE || !fabric->nodes[node].present;

	/* Whatever was seen through a port that this node lacks, it was not this node. */
	if (!vacant && (!notes->far_number || notes->far_number > fabric->nodes[node].port_count)) {
		if (notes->kept_out)
			return false;
		vacant = true;
	}
	port_id far = vacant ? NO_PORT : fabric->nodes[node].port0 + notes->far_number;
	/* An adapter cannot probe, so its witness is the port that it is known to be cabled to. */
	port_id witness = vacant || port_is_on_switch(fabric, far) || far == fabric->home
				  ? far
				  : fabric->ports[far].peer;

	if (witness != NO_PORT &&
	    (agent_at(manager, witness)->failed || notes_of(manager, witness)->silent))
		return false;
	if (witness != NO_PORT && ++notes->doubts >= DOUBTS_TO_CONVICT) {
		struct quarantined twin = { port, notes->far_guid };

		/* The twin that is Active has the traffic, whichever was met first. */
		if (witness == far || fabric->ports[port].state != PORT_ACTIVE ||
		    fabric->ports[witness].state == PORT_ACTIVE) {
			if (!notes->kept_out)
				quarantine_twin(manager, twin, port_end(fabric, far));
			return false;
		}
		paths_cut(manager, witness);
		notes_of(manager, witness)->far_guid = twin.guid;
		witness = NO_PORT;
	}
	quarantine_release(manager, port);
	port_id again[] = { port, witness };

	for (int i = 0; i < 2 && again[i] != NO_PORT; i++) {
		notes_of(manager, again[i])->far_guid = 0;
		observe_read_port(manager, again[i]);
	}
	return true;
}

/* The smallest table bounds the subnet, but a newcomer's must not take LIDs that are in use. */
static void keep_out_small_switches(struct manager *manager)
{
	const struct fabric *fabric = manager->fabric;
	uint32_t top = manager->snapshot ? fabric_top_lid(manager->snapshot->fabric) : 0;

	fabric_each_node(id, fabric) {
		const struct node *node = &fabric->nodes[id];

		if (!node->unicast_capacity || node->unicast_capacity > top ||
		    id == fabric->ports[fabric->home].node || observe_is_live(manager, id))
			continue;
		g_autofree char *why = g_strdup_printf(
			"its table holds %u LIDs, and the subnet uses up to LID %u. Replace the switch",
			node->unicast_capacity, top);

		while (node->present)
			quarantine_convict(manager, agent_of(manager, id)->via, node->guid, why);
	}
}

/* A link that bounced between the readings of its two ends leaves the first one out of date. */
static bool ends_disagree(const struct manager *manager, port_id port)
{
	const struct port *near = &manager->fabric->ports[port];

	return near->peer != NO_PORT && near->state == PORT_ACTIVE &&
	       !agent_at(manager, port)->failed &&
	       manager->fabric->ports[near->peer].state == PORT_INIT;
}

enum stage_result disputes_settle(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;
	bool again = false;

	drop_the_mute(manager);
	keep_out_small_switches(manager);
	fabric_each_port(port, fabric)
		if (notes_of(manager, port)->far_guid && fabric->ports[port].peer == NO_PORT &&
		    !agent_at(manager, port)->failed)
			again |= dispute(manager, port);
	fabric_each_port(port, fabric)
		if (ends_disagree(manager, port)) {
			observe_read_port(manager, port);
			observe_read_port(manager, fabric->ports[port].peer);
			again = true;
		}
	quarantine_prune(manager);
	return again ? STAGE_AGAIN : STAGE_NEXT;
}
