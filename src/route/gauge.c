#include "route/gauge.h"

#include "route/parallel.h"

static void gauge_add_switch(struct gauge *gauge, const struct fabric *fabric,
			     const struct node *node)
{
	struct station *station = &gauge->stations[node->switch_index];

	*station = (struct station){ node->port0, node->port_count };
	node_each_port(port, node) {
		port_id peer = fabric->ports[port].peer;
		const struct node *far = peer == NO_PORT ? NULL : port_node(fabric, peer);

		if (far && far->present && far->type == NODE_SWITCH) {
			gauge->beyond[port] = far->switch_index;
		} else if (far && far->present && node_is_host(far)) {
			struct host host = { far->description, node->guid, node->switch_index,
					     fabric->ports[peer].lid, port - node->port0 };

			g_array_append_val(gauge->hosts, host);
			station->hosts++;
		}
	}
	if (station->hosts)
		g_array_append_vals(gauge->leaves, &node->switch_index, 1);
}

struct gauge gauge_new(const struct fabric *fabric, const struct tables *tables, unsigned threads)
{
	struct gauge gauge = {
		.tables = tables,
		.rows = fabric->switch_count,
		.port_count = fabric->port_count,
		.stations = g_new0(struct station, fabric->switch_count + 1),
		.beyond = g_new(uint32_t, fabric->port_count + 1),
		.hosts = g_array_new(false, false, sizeof(struct host)),
		.leaves = g_array_new(false, false, sizeof(uint32_t)),
		.threads = parallel_threads(threads),
	};

	memset(gauge.beyond, 0xff, fabric->port_count * sizeof *gauge.beyond);
	fabric_each_node(id, fabric)
		if (fabric->nodes[id].type == NODE_SWITCH) {
			gauge_add_switch(&gauge, fabric, &fabric->nodes[id]);
			gauge.switch_count++;
		}
	return gauge;
}

void gauge_clear(struct gauge *gauge)
{
	g_free(gauge->stations);
	g_free(gauge->beyond);
	g_array_unref(gauge->hosts);
	g_array_unref(gauge->leaves);
}
