#include "fabric/offline.h"

bool offline_parse_link(const char *word, struct link_mode *mode)
{
	char *end;
	guint64 width = g_ascii_strtoull(word, &end, 10);

	if (g_ascii_tolower(*end) != 'x' || width < 1 || (width > 4 && width != 8 && width != 12))
		return false;
	for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (!g_ascii_strcasecmp(end + 1, link_speed_name(speed))) {
			*mode = (struct link_mode){ speed, width };
			return true;
		}
	return false;
}

static void complete_node(struct node *node)
{
	bool is_switch = node->type == NODE_SWITCH;

	if (!node->pkey_capacity)
		node->pkey_capacity = is_switch ? 8 : 128;
	if (is_switch && !node->unicast_capacity)
		node->unicast_capacity = IB_MULTICAST_LID_BASE;
	if (is_switch && !node->multicast_capacity)
		node->multicast_capacity = 8192;
	if (is_switch && !node->enforcement_capacity)
		node->enforcement_capacity = 32;
}

static void complete_port(struct fabric *fabric, port_id id)
{
	struct port *port = &fabric->ports[id];
	bool opa = fabric->dialect == DIALECT_OPA;
	struct link_mode usual = { opa ? SPEED_OPA_25G : SPEED_EDR, 4 };
	bool up = port->peer != NO_PORT || (!port->number && port_is_on_switch(fabric, id));

	if (!port->mtu_cap)
		port->mtu_cap = opa ? MTU_10240 : MTU_4096;
	if (!port->lane_cap)
		port->lane_cap = 8;
	if (up && !port->link.speed && port->peer != NO_PORT)
		port->link = fabric->ports[port->peer].link;
	if (up && !port->link.speed)
		port->link = usual;
	if (!port->best.speed)
		port->best = (struct link_mode){ port->link.speed, port->link.width };
	if (!port->mtu)
		port->mtu = port->mtu_cap;
	if (!port->lanes)
		port->lanes = port->lane_cap;
	port->state = up ? PORT_ACTIVE : PORT_DOWN;
	port->physical_state = up ? PHYS_LINK_UP : PHYS_POLLING;
}

/* Ports with no cable, and a switch's port 0, are taken to be as good as the node's best cable. */
static void complete_ports(struct fabric *fabric, const struct node *node)
{
	struct link_mode best = { 0 };

	node_each_port(id, node) {
		complete_port(fabric, id);
		if (link_mbps(fabric->ports[id].link) > link_mbps(best))
			best = fabric->ports[id].link;
	}
	if (node->type == NODE_SWITCH) {
		if (!fabric->ports[node->port0].link.speed)
			fabric->ports[node->port0].link = best;
		complete_port(fabric, node->port0);
	}
	if (!best.speed)
		best = (struct link_mode){ fabric->dialect == DIALECT_OPA ? SPEED_OPA_25G
									  : SPEED_EDR,
					   4 };
	node_each_port(id, node)
		if (!fabric->ports[id].best.speed)
			fabric->ports[id].best = best;
}

static port_id first_host_port(const struct fabric *fabric)
{
	fabric_each_port(id, fabric)
		if (fabric->ports[id].peer != NO_PORT && node_is_host(port_node(fabric, id)))
			return id;
	if (fabric->switch_count)
		return fabric->nodes[fabric->switches[0]].port0;
	return fabric->node_count ? 1 : NO_PORT;
}

void offline_complete(struct fabric *fabric)
{
	fabric_each_node(id, fabric) {
		complete_node(&fabric->nodes[id]);
		complete_ports(fabric, &fabric->nodes[id]);
	}
	if (fabric->home == NO_PORT)
		fabric->home = first_host_port(fabric);
	fabric_index_lids(fabric);
}
