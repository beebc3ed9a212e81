#include "manager/paths.h"

#include <stdio.h>

static node_id home_node(const struct manager *manager)
{
	return manager->fabric->ports[manager->fabric->home].node;
}

/* The neighbour's port that leads to this port's node; NO_PORT at home, and if there is none. */
static port_id step_back(const struct manager *manager, port_id port)
{
	if (port_is_on_switch(manager->fabric, port))
		return agent_at(manager, port)->via;
	return port == manager->fabric->home ? NO_PORT : manager->fabric->ports[port].peer;
}

bool paths_out_of(const struct manager *manager, port_id port, struct directed_path *path)
{
	const struct fabric *fabric = manager->fabric;
	uint8_t backwards[SMP_MAX_HOPS];
	unsigned hops = 0;

	for (;; port = step_back(manager, port)) {
		if (port == NO_PORT || hops == SMP_MAX_HOPS || !port_node(fabric, port)->present)
			return false;
		backwards[hops++] = fabric->ports[port].number;
		if (port_end(fabric, port) == fabric->home)
			break;
		if (!port_is_on_switch(fabric, port))
			return false;
	}
	path->hops = hops;
	for (unsigned i = 0; i < hops; i++)
		path->ports[i] = backwards[hops - 1 - i];
	return true;
}

bool paths_to(const struct manager *manager, port_id end, struct directed_path *path)
{
	path->hops = 0;
	return end == manager->fabric->home || paths_out_of(manager, step_back(manager, end), path);
}

bool paths_broken(const struct manager *manager, port_id port)
{
	for (int hops = 0; hops <= SMP_MAX_HOPS; hops++) {
		if (port_end(manager->fabric, port) == manager->fabric->home)
			return false;
		port = step_back(manager, port);
		if (port == NO_PORT || manager->fabric->ports[port].peer == NO_PORT)
			break;
	}
	return true;
}

node_id paths_parent(const struct manager *manager, node_id node)
{
	port_id via = agent_of(manager, node)->via;

	return via == NO_PORT ? NO_NODE : manager->fabric->ports[via].node;
}

/* Breadth first. `vias` has NO_PORT for the home node and for those that were not reached. */
static GArray *walk(const struct manager *manager, port_id *vias)
{
	const struct fabric *fabric = manager->fabric;
	GArray *order = g_array_sized_new(false, false, sizeof(node_id), fabric->node_count);
	node_id home = home_node(manager);

	memset(vias, 0xff, fabric->node_count * sizeof *vias);
	g_array_append_val(order, home);
	for (unsigned i = 0; i < order->len; i++) {
		const struct node *node = &fabric->nodes[g_array_index(order, node_id, i)];

		node_each_port(port, node) {
			port_id peer = fabric->ports[port].peer;

			if (peer == NO_PORT || (node->type != NODE_SWITCH && port != fabric->home))
				continue;
			node_id far = fabric->ports[peer].node;

			if (far != home && vias[far] == NO_PORT) {
				vias[far] = port;
				g_array_append_val(order, far);
			}
		}
	}
	return order;
}

GArray *paths_order(const struct manager *manager)
{
	g_autofree port_id *vias = g_new(port_id, manager->fabric->node_count);

	return walk(manager, vias);
}

static void unplug(struct manager *manager, port_id port)
{
	port_id ends[] = { port, manager->fabric->ports[port].peer };

	fabric_disconnect(manager->fabric, port);
	for (int i = 0; i < 2; i++) {
		notes_of(manager, ends[i])->far_guid = 0;
		round_touch(manager, manager->fabric->ports[ends[i]].node);
	}
}

static void lose_node(struct manager *manager, node_id id)
{
	struct node *node = &manager->fabric->nodes[id];
	struct agent *agent = agent_of(manager, id);

	journal_write(manager->journal, JOURNAL_INFO, "node-gone", "%s has left the fabric",
		      say_node(manager, id));
	channel_drop(&agent->channel);
	node_each_port(port, node)
		if (manager->fabric->ports[port].peer != NO_PORT)
			unplug(manager, port);
	node->present = false;
	agent->absent_at = loop_now(manager->loop);
	agent->via = NO_PORT;
}

/* What went unanswered on a broken path says nothing about the node, nor about its next path. */
static void excuse(struct manager *manager, node_id node, port_id next_via)
{
	struct agent *agent = agent_of(manager, node);
	port_id via = agent->via;

	if (via != next_via)
		agent->failures = 0;
	if (via == NO_PORT || !(agent->failed || agent->failures || agent->channel.flying.length) ||
	    (manager->fabric->ports[via].peer != NO_PORT && !paths_broken(manager, via)))
		return;
	agent->failures = 0;
	agent->failed = false;
	if (agent->channel.flying.length)
		channel_resend(&agent->channel);
}

static void regrow_tree(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;
	g_autofree port_id *vias = g_new(port_id, fabric->node_count);

	g_array_unref(walk(manager, vias));
	errands_resend(manager);
	fabric_each_node(node, fabric)
		excuse(manager, node, vias[node]);
	fabric_each_node(node, fabric) {
		agent_of(manager, node)->via = vias[node];
		if (vias[node] == NO_PORT && node != home_node(manager))
			lose_node(manager, node);
	}
}

/* An adapter has no nodes behind it, so only its own ports need a look. */
static void reach_adapter(struct manager *manager, node_id id)
{
	node_each_port(port, &manager->fabric->nodes[id])
		if (manager->fabric->ports[port].peer != NO_PORT) {
			excuse(manager, id, manager->fabric->ports[port].peer);
			agent_of(manager, id)->via = manager->fabric->ports[port].peer;
			return;
		}
	lose_node(manager, id);
}

void paths_cut(struct manager *manager, port_id port)
{
	port_id ends[] = { port, manager->fabric->ports[port].peer };

	if (ends[1] == NO_PORT)
		return;
	unplug(manager, port);
	for (int i = 0; i < 2; i++) {
		if (agent_at(manager, ends[i])->via != ends[1 - i])
			continue;
		if (port_is_on_switch(manager->fabric, ends[i]))
			regrow_tree(manager);
		else
			reach_adapter(manager, manager->fabric->ports[ends[i]].node);
	}
}

struct path_text paths_text(const struct directed_path *path)
{
	struct path_text shown = { "0" };

	for (unsigned i = 0; i < path->hops; i++)
		sprintf(shown.text + strlen(shown.text), ",%u", path->ports[i]);
	return shown;
}
