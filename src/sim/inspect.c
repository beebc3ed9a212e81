#include "sim/core.h"

/* Only switches pass packets on, so an adapter joins nothing that lies behind its other ports. */
static void mark_reachable(struct fabric *fabric)
{
	g_autofree port_id *queue = g_new(port_id, fabric->node_count + 1);
	size_t count = 0;

	for (node_id node = 0; node < fabric->node_count; node++)
		fabric->nodes[node].present = false;
	port_node(fabric, fabric->home)->present = true;
	queue[count++] = fabric->home;
	for (size_t next = 0; next < count; next++) {
		const struct node *node = port_node(fabric, queue[next]);

		node_each_port(port, node) {
			port_id peer = fabric->ports[port].peer;

			if (peer == NO_PORT || port_node(fabric, peer)->present ||
			    (node->type != NODE_SWITCH && port != fabric->home))
				continue;
			port_node(fabric, peer)->present = true;
			queue[count++] = peer;
		}
	}
}

struct fabric *sim_read_fabric(const struct sim *sim)
{
	struct fabric *fabric = fabric_copy(sim->fabric);

	if (fabric->home != NO_PORT)
		mark_reachable(fabric);
	for (port_id port = 0; port < fabric->port_count; port++)
		if (!port_node(fabric, port)->present)
			fabric_disconnect(fabric, port);
	fabric_index_lids(fabric);
	return fabric;
}

struct tables *sim_read_tables(const struct sim *sim)
{
	const struct fabric *fabric = sim->fabric;
	uint32_t top = 0;

	for (uint32_t index = 0; index < fabric->switch_count; index++)
		top = MAX(top, sim->switches[index].unicast_top);
	struct tables *tables = tables_new(fabric->switch_count, top);

	for (uint32_t index = 0; index < fabric->switch_count; index++) {
		const struct sim_switch *own = &sim->switches[index];

		if (own->unicast)
			memcpy(tables_row(tables, index), own->unicast,
			       MIN(own->unicast_size, own->unicast_top + 1));
	}
	return tables;
}

struct multicast_tree *sim_read_tree(const struct sim *sim, uint32_t group)
{
	const struct fabric *fabric = sim->fabric;
	g_autoptr(GArray) ports = g_array_new(false, false, sizeof(port_id));

	for (uint32_t index = 0; index < fabric->switch_count; index++) {
		const struct node *node = &fabric->nodes[fabric->switches[index]];
		const struct port_mask *mask =
			sim_multicast_ports(sim, fabric->switches[index], group);

		for (unsigned number = 0; mask && number <= node->port_count; number++) {
			port_id port = node->port0 + number;

			if (mask->words[number / 64] >> number % 64 & 1)
				g_array_append_val(ports, port);
		}
	}
	return ports->len ? multicast_tree_new(&g_array_index(ports, port_id, 0), ports->len)
			  : NULL;
}

bool sim_port_enforces(const struct sim *sim, port_id port)
{
	return sim->ports[port].enforce_inbound || sim->ports[port].enforce_outbound;
}

struct sim_counts sim_counts(const struct sim *sim)
{
	return sim->counts;
}

uint64_t sim_set_count(const struct sim *sim, unsigned attribute)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(sim->set_counts, GUINT_TO_POINTER(attribute)));
}

void sim_reset_counts(struct sim *sim)
{
	sim->counts = (struct sim_counts){ 0 };
	g_hash_table_remove_all(sim->set_counts);
}

void sim_on_write(struct sim *sim, sim_write_fn *hook, void *context)
{
	sim->write_hook = hook;
	sim->write_context = context;
}
