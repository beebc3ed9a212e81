#include "api/export.h"

#include <inttypes.h>

#include "api/lists.h"
#include "api/private.h"
#include "files/text.h"
#include "files/topology.h"

static void write_ibnetdiscover(const struct snapshot *snapshot, GString *out)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	topology_write(snapshot->fabric, stream);
	fclose(stream);
	/* As the stock program does: beyond ASCII there are more codes that steer a terminal. */
	for (size_t i = 0; i < size; i++)
		if (text[i] & 0x80)
			text[i] = ' ';
	g_string_append_len(out, text, (ssize_t)size);
}

/* In a label, Graphviz reads backslashes and HTML's entities. */
static void put_label(GString *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *text);
		if (*text == '&')
			g_string_append(out, "amp;");
	}
}

static void write_graphviz(const struct snapshot *snapshot, GString *out)
{
	const struct fabric *fabric = snapshot->fabric;

	g_string_append(out, "graph fabric {\n");
	fabric_each_node(id, fabric) {
		g_string_append_printf(out, "\tn%016" PRIx64 " [shape=%s, label=\"",
				       fabric->nodes[id].guid,
				       fabric->nodes[id].type == NODE_SWITCH ? "box" : "ellipse");
		put_label(out, node_name(snapshot->policy, fabric, id));
		g_string_append(out, "\"];\n");
	}
	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->peer < id)
			g_string_append_printf(
				out,
				"\tn%016" PRIx64 " -- n%016" PRIx64
				" [taillabel=%u, headlabel=%u, tooltip=\"%ux%s\"];\n",
				port_node(fabric, id)->guid, port_node(fabric, port->peer)->guid,
				port->number, fabric->ports[port->peer].number, port->link.width,
				link_speed_name(port->link.speed));
	}
	g_string_append(out, "}\n");
}

static void write_csv(const struct snapshot *snapshot, const struct table_shape *list, GString *out)
{
	struct table *table = table_new(list, TABLE_CSV);

	if (list == &node_list)
		list_nodes(snapshot, table);
	else
		list_links(snapshot, NO_NODE, table);
	table_take(table, out);
	table_free(table);
}

bool export_fabric(const struct snapshot *snapshot, const char *format, const char *adapter,
		   GString *out, GError **error)
{
	if (g_str_equal(format, "slurm"))
		return export_slurm(snapshot, adapter, out, error);
	if (adapter)
		return error_fail(error, "only the format slurm takes an adapter");
	if (g_str_equal(format, "ibnetdiscover"))
		write_ibnetdiscover(snapshot, out);
	else if (g_str_equal(format, "graphviz"))
		write_graphviz(snapshot, out);
	else if (g_str_equal(format, "csv"))
		write_csv(snapshot, &link_list, out);
	else if (g_str_equal(format, "csv-nodes"))
		write_csv(snapshot, &node_list, out);
	else
		return error_fail(error, "there is no format \"%s\"; there are " EXPORT_FORMATS,
				  text_shown(format).text);
	return true;
}

static bool answer_export(struct api_call *call, GError **error)
{
	return export_fabric(call->snapshot, api_argument(call, "format"),
			     api_argument(call, "adapter"), call->text, error);
}

const struct api_route export_routes[] = {
	{ "GET", "/api/v1/export/{format}", "The fabric in another program's format", answer_export,
	  API_CACHED,
	  (const struct api_parameter[]){
		  { "format", "string", "One of " EXPORT_FORMATS },
		  { "adapter", "string", "For slurm: only adapters that fit this pattern" },
		  { 0 } },
	  .type = "text/plain; charset=utf-8" },
	{ 0 },
};
