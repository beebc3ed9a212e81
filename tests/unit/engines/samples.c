#include "samples.h"

#include "fabric/offline.h"
#include "route/verify.h"

struct fabric *sample_shape(const char *shape, struct shape_options options, unsigned lmc)
{
	struct fabric *fabric = shape_build(shape, &options, NULL);

	assert_non_null(fabric);
	assert_true(fabric_fill_lids(fabric, lmc));
	return fabric;
}

node_id sample_add(struct fabric *fabric, enum node_type type, unsigned ports, const char *name)
{
	/* GUIDs do not rise with node numbers. */
	uint64_t guid = (uint64_t)((fabric->node_count + 1) * 0x9e3779b1U) << 8;
	node_id id = fabric_add_node(fabric, type, guid, ports);

	g_strlcpy(fabric->nodes[id].description, name, NODE_DESCRIPTION_SIZE);
	return id;
}

void sample_cable(struct fabric *fabric, node_id a, unsigned a_port, node_id b, unsigned b_port)
{
	fabric_connect(fabric, fabric->nodes[a].port0 + a_port, fabric->nodes[b].port0 + b_port);
}

void sample_finish(struct fabric *fabric, unsigned lmc)
{
	offline_complete(fabric);
	assert_true(fabric_fill_lids(fabric, lmc));
}

node_id sample_named(const struct fabric *fabric, const char *name)
{
	fabric_each_node(id, fabric)
		if (!strcmp(fabric->nodes[id].description, name))
			return id;
	fail_msg("no node is called %s", name);
	return NO_NODE;
}

void sample_drain(struct fabric *fabric, node_id node)
{
	node_each_port(id, &fabric->nodes[node]) {
		port_id peer = fabric->ports[id].peer;

		if (peer != NO_PORT && port_is_on_switch(fabric, peer))
			fabric->ports[id].shunned = fabric->ports[peer].shunned = SHUN_DRAINED;
	}
}

enum { TANGLE_PORTS = 12 };

static port_id any_port(const struct fabric *fabric, GRand *random)
{
	node_id node = fabric->switches[g_rand_int_range(random, 0, fabric->switch_count)];

	return fabric->nodes[node].port0 + g_rand_int_range(random, 1, TANGLE_PORTS + 1);
}

static void add_adapters(struct fabric *fabric, GRand *random, int count)
{
	while (count--) {
		int kind = g_rand_int_range(random, 0, 8);
		node_id id = sample_add(fabric, kind ? NODE_ADAPTER : NODE_ROUTER, 1 + kind % 2,
					kind == 2 ? "Aggregation Node" : "host");

		node_each_port(port, &fabric->nodes[id])
			fabric_connect(fabric, port, any_port(fabric, random));
	}
}

struct fabric *sample_tangle(uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct fabric *fabric = fabric_new(DIALECT_IB);
	int switches = g_rand_int_range(random, 1, 15);

	for (int i = 0; i < switches; i++)
		sample_add(fabric, NODE_SWITCH, TANGLE_PORTS, "switch");
	add_adapters(fabric, random, g_rand_int_range(random, 1, 4 * switches));
	for (int left = g_rand_int_range(random, 0, 4 * switches); left--;) {
		port_id a = any_port(fabric, random), b = any_port(fabric, random);
		struct link_mode link = { SPEED_EDR, g_rand_boolean(random) ? 4 : 1 };

		if (a == b)
			continue;
		fabric_connect(fabric, a, b);
		fabric->ports[a].link = fabric->ports[b].link = link;
		fabric->ports[a].shunned = fabric->ports[b].shunned =
			seed % 4 == 0 && g_rand_int_range(random, 0, 4) == 0;
	}
	sample_finish(fabric, seed % 3);
	fabric_each_node(id, fabric)
		if (g_rand_int_range(random, 0, 12) == 0) {
			node_each_port(port, &fabric->nodes[id])
				fabric_disconnect(fabric, port);
			fabric->nodes[id].present = false;
		}
	fabric_index_lids(fabric);
	return fabric;
}

struct fabric *sample_renumbered(const struct fabric *fabric, uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree node_id *order = g_new0(node_id, fabric->node_count);
	struct fabric *copy = fabric_new(fabric->dialect);

	for (node_id id = 0; id < fabric->node_count; id++) {
		uint32_t other = g_rand_int_range(random, 0, id + 1);

		order[id] = order[other];
		order[other] = id;
	}
	for (node_id i = 0; i < fabric->node_count; i++) {
		const struct node *node = &fabric->nodes[order[i]];

		fabric_add_node(copy, node->type, node->guid, node->port_count);
		copy->nodes[i].present = node->present;
		g_strlcpy(copy->nodes[i].description, node->description, sizeof node->description);
	}
	for (port_id id = 0; id < copy->port_count; id++) {
		struct port *port = &copy->ports[id];
		node_id node = port->node;

		*port = fabric->ports[fabric->nodes[order[node]].port0 + port->number];
		port->node = node;
		if (port->peer != NO_PORT)
			port->peer = copy->nodes[fabric_find_node(
							 copy, port_node(fabric, port->peer)->guid)]
					     .port0 +
				     fabric->ports[port->peer].number;
	}
	fabric_index_lids(copy);
	return copy;
}

struct tables *sample_route(const struct fabric *fabric, struct route_policy *policy,
			    enum engine engine)
{
	struct route_policy chosen = policy ? *policy : (struct route_policy){ 0 };
	struct routing *routing;
	struct tables *tables;

	chosen.engines[0] = engine;
	chosen.engine_count = 1;
	chosen.no_fallback = true;
	routing = route_fabric(fabric, &chosen, NULL);
	if (!routing->tables)
		fail_msg("%s", (char *)routing->notes->pdata[0]);
	assert_true(routing->verdict->safe);
	/* It must be safe as it comes, with nothing filled in. */
	if (engine == ENGINE_AUTO)
		assert_int_equal(routing->notes->len, 0);
	tables = tables_ref(routing->tables);
	routing_free(routing);
	return tables;
}

unsigned sample_trace(const struct fabric *fabric, const struct tables *tables, node_id from,
		      uint32_t lid, port_id *hops)
{
	node_id goal = sample_switch_of(fabric, fabric_port_at(fabric, lid));
	unsigned count = 0;

	for (node_id at = from; at != goal;
	     at = fabric->ports[fabric->ports[hops[count++]].peer].node) {
		unsigned port = tables_port(tables, fabric->nodes[at].switch_index, lid);

		if (port == LFT_DISCARD)
			return 0;
		assert_true(count < SAMPLE_MOST_HOPS);
		hops[count] = fabric->nodes[at].port0 + port;
	}
	return count;
}

static unsigned *measure_distances(const struct fabric *fabric, node_id from)
{
	unsigned *distance = g_new(unsigned, fabric->node_count);
	bool changed = true;

	for (node_id id = 0; id < fabric->node_count; id++)
		distance[id] = id == from ? 0 : SAMPLE_MOST_HOPS;
	while (changed) {
		changed = false;
		fabric_each_port(id, fabric) {
			const struct port *port = &fabric->ports[id];

			if (port->peer == NO_PORT || port->shunned ||
			    !port_is_on_switch(fabric, id) ||
			    distance[port->node] + 1 >= distance[fabric->ports[port->peer].node])
				continue;
			distance[fabric->ports[port->peer].node] = distance[port->node] + 1;
			changed = true;
		}
	}
	return distance;
}

bool sample_routes_are_shortest(const struct fabric *fabric, const struct tables *tables)
{
	port_id hops[SAMPLE_MOST_HOPS];

	fabric_each_port(from, fabric) {
		node_id start =
			sample_is_host(fabric, from) ? sample_switch_of(fabric, from) : NO_NODE;
		g_autofree unsigned *distance =
			start == NO_NODE ? NULL : measure_distances(fabric, start);

		for (uint32_t lid = 1; distance && lid <= fabric_top_lid(fabric); lid++) {
			port_id to = fabric_port_at(fabric, lid);

			if (to != NO_PORT && sample_is_host(fabric, to) &&
			    sample_trace(fabric, tables, start, lid, hops) >
				    distance[sample_switch_of(fabric, to)])
				return false;
		}
	}
	return true;
}
