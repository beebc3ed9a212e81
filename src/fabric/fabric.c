#include "fabric/fabric.h"

#include "fabric/private.h"

struct fabric *fabric_new(enum dialect dialect)
{
	struct fabric *fabric = g_atomic_rc_box_new0(struct fabric);

	fabric->dialect = dialect;
	fabric->home = NO_PORT;
	fabric->private = g_new0(struct fabric_private, 1);
	fabric->private->forgotten = g_array_new(false, false, sizeof(node_id));
	fabric->private->held = held_store_new();
	return fabric;
}

struct fabric *fabric_copy(const struct fabric *fabric)
{
	const struct fabric_private *old = fabric->private;
	struct fabric *copy = g_atomic_rc_box_dup(sizeof *fabric, (struct fabric *)fabric);

	copy->nodes = g_memdup2(fabric->nodes, fabric->node_count * sizeof *fabric->nodes);
	copy->ports = g_memdup2(fabric->ports, fabric->port_count * sizeof *fabric->ports);
	copy->switches = g_memdup2(fabric->switches, fabric->switch_count * sizeof(node_id));
	copy->private = g_new(struct fabric_private, 1);
	*copy->private = (struct fabric_private){
		.node_room = fabric->node_count,
		.port_room = fabric->port_count,
		.nodes_by_guid = guid_map_copy(&old->nodes_by_guid),
		.ports_by_guid = guid_map_copy(&old->ports_by_guid),
		.forgotten = g_array_copy(old->forgotten),
		.by_lid = g_memdup2(old->by_lid, (old->top_lid + 1) * sizeof(port_id)),
		.top_lid = old->top_lid,
		.held = held_store_copy(old->held),
	};
	return copy;
}

struct fabric *fabric_ref(const struct fabric *fabric)
{
	return g_atomic_rc_box_acquire((struct fabric *)fabric);
}

static void release(void *box)
{
	struct fabric *fabric = box;

	held_store_free(fabric->private->held);
	guid_map_clear(&fabric->private->nodes_by_guid);
	guid_map_clear(&fabric->private->ports_by_guid);
	g_array_unref(fabric->private->forgotten);
	g_free(fabric->private->by_lid);
	g_free(fabric->private);
	g_free(fabric->nodes);
	g_free(fabric->ports);
	g_free(fabric->switches);
}

void fabric_unref(const struct fabric *fabric)
{
	if (fabric)
		g_atomic_rc_box_release_full((struct fabric *)fabric, release);
}

static node_id take_forgotten(struct fabric *fabric, enum node_type type, unsigned port_count)
{
	GArray *forgotten = fabric->private->forgotten;

	for (unsigned i = forgotten->len; i-- > 0;) {
		node_id id = g_array_index(forgotten, node_id, i);

		if (fabric->nodes[id].type == type && fabric->nodes[id].port_count == port_count) {
			g_array_remove_index_fast(forgotten, i);
			return id;
		}
	}
	return NO_NODE;
}

static node_id append_node(struct fabric *fabric, enum node_type type, unsigned port_count)
{
	struct fabric_private *private = fabric->private;
	node_id id = fabric->node_count++;

	if (fabric->node_count > private->node_room) {
		private->node_room = 2 * fabric->node_count;
		fabric->nodes = g_renew(struct node, fabric->nodes, private->node_room);
		fabric->switches = g_renew(node_id, fabric->switches, private->node_room);
	}
	fabric->nodes[id].port0 = fabric->port_count;
	fabric->nodes[id].switch_index = type == NODE_SWITCH ? fabric->switch_count : NO_NODE;
	if (type == NODE_SWITCH)
		fabric->switches[fabric->switch_count++] = id;
	fabric->port_count += port_count + 1;
	if (fabric->port_count > private->port_room) {
		private->port_room = 2 * fabric->port_count;
		fabric->ports = g_renew(struct port, fabric->ports, private->port_room);
	}
	return id;
}

node_id fabric_add_node(struct fabric *fabric, enum node_type type, uint64_t guid,
			unsigned port_count)
{
	g_assert(port_count <= NODE_MAX_PORTS && fabric_find_node(fabric, guid) == NO_NODE);
	node_id id = take_forgotten(fabric, type, port_count);

	if (id == NO_NODE)
		id = append_node(fabric, type, port_count);
	struct node *node = &fabric->nodes[id];

	*node = (struct node){ .guid = guid,
			       .system_guid = guid,
			       .port0 = node->port0,
			       .switch_index = node->switch_index,
			       .type = type,
			       .port_count = port_count,
			       .present = true };
	for (unsigned number = 0; number <= port_count; number++)
		fabric->ports[node->port0 + number] = (struct port){
			.node = id, .peer = NO_PORT, .number = number, .state = PORT_DOWN
		};
	guid_map_put(&fabric->private->nodes_by_guid, guid, id);
	return id;
}

void fabric_forget_node(struct fabric *fabric, node_id node)
{
	struct node *gone = &fabric->nodes[node];

	g_assert(!gone->present && gone->guid);
	for (port_id port = gone->port0; port <= gone->port0 + gone->port_count; port++) {
		fabric_disconnect(fabric, port);
		fabric_set_port_guid(fabric, port, 0);
		held_forget_port(fabric, port);
	}
	guid_map_remove(&fabric->private->nodes_by_guid, gone->guid);
	gone->guid = 0;
	g_array_append_val(fabric->private->forgotten, node);
}

void fabric_set_port_guid(struct fabric *fabric, port_id port, uint64_t guid)
{
	struct guid_map *map = &fabric->private->ports_by_guid;

	if (guid_map_find(map, fabric->ports[port].guid) == port)
		guid_map_remove(map, fabric->ports[port].guid);
	fabric->ports[port].guid = guid;
	guid_map_put(map, guid, port);
}

void fabric_connect(struct fabric *fabric, port_id a, port_id b)
{
	fabric_disconnect(fabric, a);
	fabric_disconnect(fabric, b);
	fabric->ports[a].peer = b;
	fabric->ports[b].peer = a;
}

void fabric_disconnect(struct fabric *fabric, port_id port)
{
	port_id peer = fabric->ports[port].peer;

	if (peer != NO_PORT)
		fabric->ports[peer].peer = fabric->ports[port].peer = NO_PORT;
}

node_id fabric_find_node(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_find(&fabric->private->nodes_by_guid, guid);
}

port_id fabric_find_port(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_find(&fabric->private->ports_by_guid, guid);
}

bool node_is_host(const struct node *node)
{
	return node->type != NODE_SWITCH && !strstr(node->description, "Aggregation Node");
}
