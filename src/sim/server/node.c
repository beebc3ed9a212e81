/* Which node a client is on, and the devices and ports that it sees there. */
#include <errno.h>
#include <sys/socket.h>

#include "fabric/resolve.h"
#include "sim/inspect.h"
#include "sim/server/private.h"
#include "wire/ib_smp.h"

/* Failing a cabled host, the first node of any kind. */
static node_id first_host(const struct fabric *fabric)
{
	fabric_each_node(id, fabric)
		if (node_is_host(&fabric->nodes[id]))
			node_each_port(port, &fabric->nodes[id])
				if (fabric->ports[port].peer != NO_PORT)
					return id;
	return 0;
}

bool sim_find_node(const struct sim *sim, const char *text, node_id *node, GError **error)
{
	guint64 guid;
	struct place place;

	/* Programs ask by GUID, many times over, and that needs no copy of the fabric. */
	if (g_str_has_prefix(text, "0x") &&
	    g_ascii_string_to_unsigned(text + 2, 16, 1, UINT64_MAX, &guid, NULL) &&
	    (*node = fabric_find_node(sim_fabric(sim), guid)) != NO_NODE)
		return true;
	if (!*text) {
		*node = first_host(sim_fabric(sim));
		return true;
	}
	struct fabric *fabric = sim_read_fabric(sim);
	bool found = resolve_place(NULL, fabric, text, &place, error);

	fabric_unref(fabric);
	if (found)
		*node = place.node;
	return found;
}

unsigned node_device_count(const struct sim_server *server)
{
	return server->options.split_devices ? 2 : 1;
}

unsigned node_end_port_count(const struct sim_server *server, node_id node)
{
	const struct node *device = &sim_fabric(server->sim)->nodes[node];

	return device->type == NODE_SWITCH ? 1 : device->port_count;
}

port_id node_end_port(const struct sim_server *server, node_id node, unsigned index)
{
	const struct node *device = &sim_fabric(server->sim)->nodes[node];

	return device->port0 + (device->type == NODE_SWITCH ? 0 : 1 + index);
}

enum sim_interfaces node_choose_port(struct client *client, unsigned number)
{
	const struct sim_server *server = client->server;
	unsigned ports = node_end_port_count(server, client->node);

	if (number >= ports * node_device_count(server))
		return 0;
	client->port = node_end_port(server, client->node, number % ports);
	if (server->options.virtual_function || server->options.ethernet)
		return SIM_GSI;
	if (!server->options.split_devices)
		return SIM_SMI | SIM_GSI;
	return number < ports ? SIM_GSI : SIM_SMI;
}

static void view_tables(const struct sim *sim, port_id port, const struct sim_port_status *status,
			struct sim_view *view)
{
	view->pkey_count = MIN(status->pkey_count, SIM_PKEY_LIMIT);
	view->gid_count = CLAMP(status->guid_count, 1, SIM_GID_LIMIT);
	for (unsigned i = 0; i < view->pkey_count; i++)
		view->pkeys[i] = sim_pkey_at(sim, port, i);
	for (unsigned i = 0; i < view->gid_count; i++)
		view->guids[i] = sim_guid_at(sim, port, i);
}

void node_view(const struct sim_server *server, port_id id, unsigned device, struct sim_view *view)
{
	const struct fabric *fabric = sim_fabric(server->sim);
	const struct node *node = port_node(fabric, id);
	const struct port *port = &fabric->ports[id];
	struct sim_port_status status = sim_port_status(server->sim, id);

	memset(view, 0, sizeof *view); /* padding too: views are compared and sent as bytes */
	g_strlcpy(view->device, device ? "smi0" : server->options.device_name, sizeof view->device);
	g_strlcpy(view->description, node->description, sizeof view->description);
	view->node_guid = status.node_guid;
	view->system_guid = node->system_guid;
	view->vendor_id = node->vendor_id;
	view->device_id = node->device_id;
	view->revision = node->revision;
	view->node_type = node->type;
	view->port_count = node_end_port_count(server, port->node);
	view->port_number = port->number;
	view->state = port->state;
	view->physical_state = port->physical_state;
	view->lmc = port->lmc;
	view->sm_sl = status.sm_sl;
	view->subnet_timeout = status.subnet_timeout;
	view->mtu = port->mtu;
	view->mtu_cap = port->mtu_cap;
	view->lane_cap = port->lane_cap;
	view->link = port->link.width ? port->link : (struct link_mode){ SPEED_SDR, 4 };
	view->lid = port->lid;
	view->sm_lid = status.sm_lid;
	view->capabilities = port->capabilities;
	view->ethernet = server->options.ethernet;
	if (server->options.virtual_function || (server->options.split_devices && !device))
		view->capabilities |= CAP_SM_DISABLED;
	view->prefix = status.gid_prefix;
	view_tables(server->sim, id, &status, view);
}

int node_serve_view(struct client *client, const struct sim_request_message *request)
{
	const struct node *node = &sim_fabric(client->server->sim)->nodes[client->node];
	unsigned first = node->type != NODE_SWITCH;
	unsigned index = request->number == SIM_FIRST_PORT ? 0 : request->number - first;
	struct sim_view view;

	if (index >= node_end_port_count(client->server, client->node))
		return EINVAL;
	node_view(client->server, node_end_port(client->server, client->node, index), 0, &view);
	client_reply(client, &(struct sim_reply){ 0 }, -1);
	send(client->fd, &view, sizeof view, MSG_NOSIGNAL);
	return 0;
}
