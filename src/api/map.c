/*
 * The whole fabric for the page, in rows without names: see docs/page.md. It is written as it
 * comes, since a tree of JSON values for 150,000 cables would take seconds.
 */
#include <inttypes.h>

#include "api/lists.h"
#include "api/page.h"
#include "api/vitals.h"

static void put_node(const struct snapshot *snapshot, node_id id, GString *out)
{
	const struct fabric *fabric = snapshot->fabric;
	const struct node *node = &fabric->nodes[id];
	json_auto_t *name = json_string(node_name(snapshot->policy, fabric, id));
	g_autofree char *quoted = json_dumps(name, JSON_ENCODE_ANY);

	g_string_append_printf(out, "%s[\"0x%016" PRIx64 "\",%s,\"%s\",%u,%d", id ? "," : "",
			       node->guid, quoted, node_type_name(node), node->port_count,
			       node->present);
	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port *port = &fabric->ports[node->port0 + number];

		if (port->guid && (node->type == NODE_SWITCH) == !number)
			g_string_append_printf(out, ",[%u,\"0x%016" PRIx64 "\",%u,%u]", number,
					       port->guid, port->lid, port->lmc);
	}
	g_string_append_c(out, ']');
}

/* Cables share a few kinds, which are listed once. */
static unsigned kind_of(const struct fabric *fabric, port_id id, GHashTable *numbers, json_t *kinds)
{
	struct link_mode link = fabric->ports[id].link;
	const char *state = link_state_name(fabric, id);
	bool degraded = link_is_degraded(fabric, id);
	char key[48];

	snprintf(key, sizeof key, "%u %u %d %s", link.width, link.speed, degraded, state);
	size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key));

	if (!count) {
		json_array_append_new(kinds, json_pack("{so sI sb ss}", "link", report_link(link),
						       "mbps", (json_int_t)link_mbps(link),
						       "degraded", degraded, "state", state));
		count = json_array_size(kinds);
		g_hash_table_insert(numbers, g_strdup(key), GSIZE_TO_POINTER(count));
	}
	return count - 1;
}

static void put_cables(const struct fabric *fabric, GString *out)
{
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	json_auto_t *kinds = json_array();
	const char *comma = "";

	g_string_append(out, "\"cables\":[");
	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->peer == NO_PORT || port->peer < id)
			continue;
		const struct port *peer = &fabric->ports[port->peer];

		g_string_append_printf(out, "%s[%u,%u,%u,%u,%u]", comma, port->node, port->number,
				       peer->node, peer->number,
				       kind_of(fabric, id, numbers, kinds));
		comma = ",";
	}
	g_autofree char *listed = json_dumps(kinds, JSON_COMPACT);

	g_string_append_printf(out, "],\"kinds\":%s", listed);
}

/* Most snapshots differ only in multicast trees or tables, which the map does not show. */
static bool answer_map(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	const struct fabric *fabric = call->snapshot->fabric;
	GString *out = call->text;

	g_string_append(out, "{\"nodes\":[");
	for (node_id id = 0; id < fabric->node_count; id++)
		put_node(call->snapshot, id, out);
	g_string_append(out, "],");
	put_cables(fabric, out);
	g_autofree char *digest =
		g_compute_checksum_for_string(G_CHECKSUM_MD5, out->str, (ssize_t)out->len);

	if (g_strcmp0(digest, api_argument(call, "unless")))
		g_string_append_printf(out, ",\"digest\":\"%s\"}\n", digest);
	else
		g_string_printf(out, "{\"digest\":\"%s\"}\n", digest);
	return true;
}

const struct api_route map_routes[] = {
	{ "GET", "/api/v1/map", "Every node and cable, in the compact form that the page draws",
	  answer_map, API_CACHED,
	  (const struct api_parameter[]){
		  { "unless", "string", "If the map still has this digest, send only the digest" },
		  { 0 } } },
	{ 0 },
};
