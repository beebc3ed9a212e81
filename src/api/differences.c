/* Two fabrics side by side. Nodes are the same if their GUIDs are. */
#include "api/export.h"
#include "fabric/names.h"

const struct table_shape difference_list = {
	"differences",
	(const struct table_column[]){
		{ "change", TABLE_STRING, "missing, moved, slowed, faster or new" },
		{ "what", TABLE_STRING, "node or cable" },
		{ "where", TABLE_STRING, "The node, or the end of the cable that has stayed" },
		{ "guid", TABLE_STRING, "Of that node", .detail = true },
		{ "was", TABLE_STRING, "The other end, or the width and speed" },
		{ "now", TABLE_STRING, "The same" },
		{ 0 },
	},
};

struct comparison {
	const struct policy *policy;
	const struct fabric *saved, *now;
	struct table *table;
	bool *told; /* by port of `now`: its cable has been reported as moved */
	unsigned losses;
};

static node_id same_node(const struct fabric *from, node_id node, const struct fabric *in)
{
	node_id found = fabric_find_node(in, from->nodes[node].guid);

	return found != NO_NODE && in->nodes[found].present ? found : NO_NODE;
}

static port_id same_port(const struct fabric *from, port_id port, const struct fabric *in)
{
	node_id node = same_node(from, from->ports[port].node, in);
	unsigned number = from->ports[port].number;

	return node != NO_NODE && number <= in->nodes[node].port_count
		       ? in->nodes[node].port0 + number
		       : NO_PORT;
}

static port_id peer_of(const struct fabric *fabric, port_id port)
{
	return port == NO_PORT ? NO_PORT : fabric->ports[port].peer;
}

static void put_nodes(struct comparison *both, const struct fabric *from, const struct fabric *in,
		      const char *change)
{
	fabric_each_node(id, from) {
		if (same_node(from, id, in) != NO_NODE)
			continue;
		both->losses += from == both->saved;
		table_string(both->table, change);
		table_string(both->table, "node");
		table_string(both->table, node_name(both->policy, from, id));
		table_guid(both->table, from->nodes[id].guid);
		table_string(both->table, NULL);
		table_string(both->table, NULL);
	}
}

static void put_cable(struct comparison *both, const char *change, const struct fabric *fabric,
		      port_id port, const char *was, const char *now)
{
	both->losses += !g_str_equal(change, "new") && !g_str_equal(change, "faster");
	table_string(both->table, change);
	table_string(both->table, "cable");
	table_string(both->table, port_name(both->policy, fabric, port));
	table_guid(both->table, port_node(fabric, port)->guid);
	table_string(both->table, was);
	table_string(both->table, now);
}

static void compare_rates(struct comparison *both, port_id before, port_id after)
{
	struct link_mode was = both->saved->ports[before].link, now = both->now->ports[after].link;

	if (!link_mbps(was) || !link_mbps(now) || link_data_mbps(was) == link_data_mbps(now))
		return;
	g_autofree char *old = g_strdup_printf("%ux%s", was.width, link_speed_name(was.speed));
	g_autofree char *new = g_strdup_printf("%ux%s", now.width, link_speed_name(now.speed));

	put_cable(both, link_data_mbps(now) < link_data_mbps(was) ? "slowed" : "faster", both->now,
		  after, old, new);
}

/* `ends` begins with an adapter's, if there is one: a host is moved, and not its switch. */
static void follow_cable(struct comparison *both, const port_id ends[2])
{
	const struct fabric *saved = both->saved, *now = both->now;
	port_id same[] = { same_port(saved, ends[0], now), same_port(saved, ends[1], now) };

	if (same[1] != NO_PORT && peer_of(now, same[0]) == same[1]) {
		both->told[same[0]] = both->told[same[1]] = true;
		compare_rates(both, ends[0], same[0]);
		return;
	}
	for (unsigned side = 0; side < 2; side++) {
		port_id peer = peer_of(now, same[side]);

		if (peer == NO_PORT || both->told[peer])
			continue;
		both->told[same[side]] = both->told[peer] = true;
		put_cable(both, "moved", now, same[side],
			  port_name(both->policy, saved, ends[!side]),
			  port_name(both->policy, now, peer));
		return;
	}
	put_cable(both, "missing", saved, ends[0], port_name(both->policy, saved, ends[1]), NULL);
}

unsigned list_differences(const struct policy *policy, const struct fabric *saved,
			  const struct fabric *now, struct table *table)
{
	g_autofree bool *told = g_new0(bool, now->port_count);
	struct comparison both = { policy, saved, now, table, told };

	put_nodes(&both, saved, now, "missing");
	put_nodes(&both, now, saved, "new");
	fabric_each_port(id, saved) {
		port_id peer = saved->ports[id].peer;
		bool swap = peer < id && port_is_on_switch(saved, id);

		if (peer < id)
			follow_cable(&both, (port_id[]){ swap ? peer : id, swap ? id : peer });
	}
	fabric_each_port(id, now)
		if (now->ports[id].peer < id && !told[id])
			put_cable(&both, "new", now, id, NULL,
				  port_name(policy, now, now->ports[id].peer));
	return both.losses;
}
