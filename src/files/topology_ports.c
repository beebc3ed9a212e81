/*
 * `ibnetdiscover -p`, one line for each port:
 *
 *	CA 7 1 0x0002c90300000021 4x EDR - SW 4 1 0x0002c90200000010 ( 'host' - 'leaf' )
 *
 * It has no node GUIDs, so each port of an adapter becomes a node of its own.
 */
#include "fabric/guid_map.h"
#include "fabric/offline.h"
#include "files/topology_outline.h"

struct row_end {
	enum node_type type;
	uint64_t lid, number, guid;
};

struct row {
	struct row_end near, far; /* far.type is 0 without a cable */
	struct link_mode link;
	const char *description;
	unsigned line;
};

static bool take_address(char **at, struct row_end *end)
{
	return end->type && text_take_decimal(at, &end->lid) &&
	       text_take_decimal(at, &end->number) && text_take_hex(at, &end->guid);
}

static bool parse_row(char *at, struct row *row)
{
	const char *width, *speed;
	char rate[16];

	if (!take_address(&at, &row->near) || !(width = text_word(&at)) ||
	    !(speed = text_word(&at)))
		return false;
	g_snprintf(rate, sizeof rate, "%s%s", width, speed);
	if (text_take(&at, "-")) {
		row->far.type = outline_take_type(&at);
		if (!take_address(&at, &row->far) || !text_take(&at, "(") ||
		    !(offline_parse_link(rate, &row->link) || strchr(rate, '?')))
			return false;
	}
	at = strchr(at, '\'');
	char *end = !at ? NULL : row->far.type ? strstr(at + 1, "' - '") : strrchr(at + 1, '\'');

	if (!end)
		return false;
	*end = 0;
	row->description = at + 1;
	return true;
}

/* `highest` gets each node's highest port number. */
static bool read_rows(struct outline *outline, GArray *rows, struct guid_map *highest,
		      GError **error)
{
	for (char *line; (line = text_next_line(outline->text));) {
		struct row row = { .line = outline->text->line };

		/* The first progress line is about the port that ibnetdiscover ran on. */
		if (!outline->home_guid && strstr(line, "; 0 -> new") && strchr(line, '{'))
			text_take_hex(&(char *){ strchr(line, '{') + 1 }, &outline->home_guid);
		row.near.type = outline_take_type(&line);
		if (!row.near.type)
			continue;
		if (!parse_row(line, &row) || !row.near.guid || row.near.number > NODE_MAX_PORTS)
			return text_fail(
				outline->text, error,
				"damaged line; the form is TYPE LID PORT GUID WIDTH SPEED - "
				"TYPE LID PORT GUID ( 'NAME' - 'NAME' )");
		uint32_t known = guid_map_find(highest, row.near.guid);

		if (known == UINT32_MAX || known < row.near.number)
			guid_map_put(highest, row.near.guid, row.near.number);
		g_array_append_val(rows, row);
	}
	return true;
}

static bool add_row(struct outline *outline, const struct row *row, unsigned port_count,
		    GError **error)
{
	struct fabric *fabric = outline->fabric;
	node_id node = fabric_find_node(fabric, row->near.guid);

	outline->text->line = row->line;
	if (node == NO_NODE || row->near.type != NODE_SWITCH ||
	    fabric->nodes[node].type != NODE_SWITCH)
		node = outline_add_node(outline, NULL, row->near.type, row->near.guid, port_count,
					error);
	if (node == NO_NODE)
		return false;
	outline_describe(outline, node, row->description);
	port_id port = outline_port(outline, node, row->near.number, error);

	if (port == NO_PORT ||
	    !outline_set_guid(outline, port_end(fabric, port), row->near.guid, error))
		return false;
	outline_set_lid(outline, port_end(fabric, port), row->near.lid, 0);
	fabric->ports[port].link = row->link;
	if (row->far.type)
		outline_claim(outline, (struct cable_claim){ .near = port,
							     .far_guid = row->far.guid,
							     .far_number = row->far.number });
	return true;
}

bool topology_read_ports(struct outline *outline, GError **error)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
	struct guid_map highest = { 0 };
	bool good = read_rows(outline, rows, &highest, error);

	for (unsigned i = 0; good && i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);

		good = add_row(outline, row, guid_map_find(&highest, row->near.guid), error);
	}
	guid_map_clear(&highest);
	return good;
}
