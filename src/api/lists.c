#include "api/lists.h"

#include "api/private.h"
#include "api/vitals.h"

const struct table_shape node_list = {
	"nodes",
	(const struct table_column[]){
		{ "guid", TABLE_STRING, "The node's GUID" },
		{ "type", TABLE_STRING, "switch, adapter, aggregation or router" },
		{ "lid", TABLE_NUMBER, "Of its first port in the subnet" },
		{ "ports", TABLE_NUMBER, "How many it has" },
		{ "active", TABLE_NUMBER, "How many of them are Active" },
		{ "name", TABLE_STRING, "The mapped name, else the description" },
		{ "attached", TABLE_STRING, "Where an adapter's first cable leads" },
		{ "description", TABLE_STRING, "As the node gives it", .detail = true },
		{ "port_guid", TABLE_STRING, "Of its first port in the subnet", .detail = true },
		{ "system_guid", TABLE_STRING, "Shared by the nodes of a chassis", .detail = true },
		{ "vendor_id", TABLE_NUMBER, "From NodeInfo", .detail = true },
		{ "device_id", TABLE_NUMBER, "From NodeInfo", .detail = true },
		{ 0 },
	},
};

const struct table_shape link_list = {
	"links",
	(const struct table_column[]){
		{ "from", TABLE_STRING, "The name of one end's node" },
		{ "from_port", TABLE_NUMBER, "Its port" },
		{ "from_guid", TABLE_STRING, "Its node GUID", .detail = true },
		{ "from_lid", TABLE_NUMBER, "Its LID", .detail = true },
		{ "to", TABLE_STRING, "The name of the other end's node" },
		{ "to_port", TABLE_NUMBER, "Its port" },
		{ "to_guid", TABLE_STRING, "Its node GUID", .detail = true },
		{ "to_lid", TABLE_NUMBER, "Its LID", .detail = true },
		{ "kind", TABLE_STRING, "trunk between switches, otherwise edge", .detail = true },
		{ "link", TABLE_STRING, "Width and speed, such as 4xEDR" },
		{ "mbps", TABLE_NUMBER, "The nominal rate", .detail = true },
		{ "mtu", TABLE_NUMBER, "In bytes", .detail = true },
		{ "degraded", TABLE_FLAG, "Both ends could run faster or wider" },
		{ "state", TABLE_STRING, "active, inactive, drained or flapping" },
		{ 0 },
	},
};

const char *node_type_name(const struct node *node)
{
	return node->type == NODE_SWITCH   ? "switch"
	       : node->type == NODE_ROUTER ? "router"
	       : node_is_host(node)	   ? "adapter"
					   : "aggregation";
}

const char *link_state_name(const struct fabric *fabric, port_id port)
{
	unsigned shunned = fabric->ports[port].shunned;

	return !link_is_active(fabric, port) ? "inactive"
	       : shunned & SHUN_DRAINED	     ? "drained"
	       : shunned		     ? "flapping"
					     : "active";
}

void list_nodes(const struct snapshot *snapshot, struct table *table)
{
	const struct fabric *fabric = snapshot->fabric;

	fabric_each_node(id, fabric) {
		const struct node *node = &fabric->nodes[id];
		const struct port *end =
			&fabric->ports[place_end_port(fabric, (struct place){ id, NO_PORT })];
		unsigned active = 0;

		node_each_port(port, node)
			active += fabric->ports[port].state == PORT_ACTIVE;
		table_guid(table, node->guid);
		table_string(table, node_type_name(node));
		table_number(table, end->lid);
		table_number(table, node->port_count);
		table_number(table, active);
		table_string(table, node_name(snapshot->policy, fabric, id));
		if (end->peer == NO_PORT)
			table_string(table, NULL);
		else
			table_string(table, port_name(snapshot->policy, fabric, end->peer));
		table_string(table, harmless(node->description, sizeof node->description));
		table_guid(table, end->guid);
		table_guid(table, node->system_guid);
		table_number(table, node->vendor_id);
		table_number(table, node->device_id);
	}
}

/* `names` holds each node's, once it has been needed. */
static void put_end(const struct snapshot *snapshot, port_id id, char **names, struct table *table)
{
	const struct fabric *fabric = snapshot->fabric;
	const struct port *port = &fabric->ports[id];

	if (!names[port->node])
		names[port->node] = g_strdup(node_name(snapshot->policy, fabric, port->node));
	table_string(table, names[port->node]);
	table_number(table, port->number);
	table_guid(table, fabric->nodes[port->node].guid);
	table_number(table, fabric->ports[port_end(fabric, id)].lid);
}

static bool comes_first(const struct fabric *fabric, port_id id, node_id only)
{
	port_id peer = fabric->ports[id].peer;

	if (only != NO_NODE)
		return fabric->ports[id].node == only;
	if (port_is_on_switch(fabric, id) != port_is_on_switch(fabric, peer))
		return port_is_on_switch(fabric, id);
	return id < peer;
}

void list_links(const struct snapshot *snapshot, node_id only, struct table *table)
{
	const struct fabric *fabric = snapshot->fabric;
	char **names = g_new0(char *, fabric->node_count);

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];
		char link[32];

		if (port->peer == NO_PORT || !comes_first(fabric, id, only))
			continue;
		snprintf(link, sizeof link, "%ux%s", port->link.width,
			 link_speed_name(port->link.speed));
		put_end(snapshot, id, names, table);
		put_end(snapshot, port->peer, names, table);
		table_string(table,
			     port_is_on_switch(fabric, id) && port_is_on_switch(fabric, port->peer)
				     ? "trunk"
				     : "edge");
		table_string(table, port->link.speed ? link : NULL);
		table_number(table, link_mbps(port->link));
		table_number(table, mtu_bytes(port->mtu));
		table_flag(table, link_is_degraded(fabric, id));
		table_string(table, link_state_name(fabric, id));
	}
	for (node_id id = 0; id < fabric->node_count; id++)
		g_free(names[id]);
	g_free(names);
}

static bool answer_nodes(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	list_nodes(call->snapshot, call->table);
	return true;
}

static bool answer_links(struct api_call *call, GError **error)
{
	struct place place = { NO_NODE };

	if (api_argument(call, "node") && !api_place(call, "node", &place, error))
		return false;
	list_links(call->snapshot, place.node, call->table);
	return true;
}

const struct api_route list_routes[] = {
	{ "GET", "/api/v1/nodes", "Every node", answer_nodes, API_CACHED, .list = &node_list },
	{ "GET", "/api/v1/links", "Every cable that is up", answer_links, API_CACHED,
	  (const struct api_parameter[]){ { "node", "string", "Only the cables of this node" },
					  { 0 } },
	  &link_list },
	{ 0 },
};
