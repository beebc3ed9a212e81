#include "route/blind.h"

#include "route/multicast.h"
#include "route/transition.h"

struct multicast_tree *blind_ports(const struct fabric *fabric)
{
	g_autoptr(GArray) ports = g_array_new(false, false, sizeof(port_id));

	for (uint32_t row = 0; row < fabric->switch_count; row++) {
		const struct node *node = &fabric->nodes[fabric->switches[row]];

		node_each_port(port, node)
			if (node->present && fabric->ports[port].state == PORT_ACTIVE &&
			    fabric->ports[port].peer == NO_PORT)
				g_array_append_val(ports, port);
	}
	return ports->len ? multicast_tree_new((const port_id *)(void *)ports->data, ports->len)
			  : NULL;
}

static void seal_switch(struct transition *transition, uint32_t vertex,
			const struct port_mask *blind, GArray *goals)
{
	const struct dependencies *dependencies = transition->dependencies;
	size_t size = dependencies->tables->stride;
	const uint8_t *now = dependencies_row(dependencies, vertex);
	uint8_t *sealed = g_malloc(size);

	g_ptr_array_add(transition->storage, sealed);
	for (size_t lid = 0; lid < size; lid++)
		sealed[lid] = port_mask_has(blind, now[lid]) ? LFT_DISCARD : now[lid];
	for (size_t first = 0; first < size; first += LFT_BLOCK_LIDS) {
		struct block_goal goal = { vertex, first / LFT_BLOCK_LIDS, sealed + first };

		if (memcmp(now + first, goal.ports, LFT_BLOCK_LIDS) != 0)
			g_array_append_val(goals, goal);
	}
}

void blind_seal(struct transition *transition, const struct multicast_tree *blind)
{
	const struct graph *graph = transition->dependencies->graph;
	g_autoptr(GArray) goals = g_array_new(false, false, sizeof(struct block_goal));

	for (uint32_t i = 0; blind && i < blind->port_count;) {
		const struct node *node = port_node(graph->fabric, blind->ports[i]);
		struct port_mask mask = { 0 };

		for (; i < blind->port_count && port_node(graph->fabric, blind->ports[i]) == node;
		     i++)
			port_mask_add(&mask, blind->ports[i] - node->port0);
		seal_switch(transition, graph->vertex_of[node->switch_index], &mask, goals);
	}
	if (goals->len)
		transition_plan(transition, goals, DISCARD_DEAD, NULL);
}

static bool has_any(const struct multicast_tree *tree, const struct multicast_tree *ports)
{
	struct multicast_tree *rest = multicast_without(tree, ports);
	bool any = tree && (!rest || rest->port_count < tree->port_count);

	multicast_tree_unref(rest);
	return any;
}

void blind_prune(struct update *update, const struct multicast_tree *blind, const GPtrArray *trees)
{
	bool needed = false;

	for (unsigned group = 0; blind && trees && group < trees->len && !needed; group++)
		needed = has_any(trees->pdata[group], blind);
	if (!needed)
		return;
	g_autoptr(GArray) ports = g_array_new(false, false, sizeof(port_id));

	g_array_append_vals(ports, blind->ports, blind->port_count);
	if (update->prune_first)
		g_array_append_vals(ports, update->prune_first->ports,
				    update->prune_first->port_count);
	multicast_tree_unref(update->prune_first);
	update->prune_first = multicast_tree_new((const port_id *)(void *)ports->data, ports->len);
}
