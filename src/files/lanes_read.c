#include <inttypes.h>

#include "files/lanes.h"
#include "files/text.h"

enum { DROP_LANE = 15 };

struct reader {
	const struct fabric *fabric;
	struct lanes *lanes;
	node_id section; /* in OpenSM's form, whose maps follow */
	size_t entries;
};

/* Each switch that a node's packets enter the fabric by. */
static void add_source(struct reader *reader, const struct node *node, uint32_t lid, unsigned sl)
{
	const struct fabric *fabric = reader->fabric;
	port_id last = node->port0 + (node->type == NODE_SWITCH ? 0 : node->port_count);

	for (port_id port = node->port0; port <= last; port++) {
		port_id hop = port_last_hop(fabric, port);

		if (hop != NO_PORT)
			reader->lanes->lid_sls[(size_t)port_node(fabric, hop)->switch_index *
						       reader->lanes->lid_count +
					       lid] |= 1U << sl;
	}
}

static node_id find_node(const struct fabric *fabric, uint64_t guid)
{
	node_id node = fabric_find_node(fabric, guid);
	port_id port = node == NO_NODE ? fabric_find_port(fabric, guid) : NO_PORT;

	return port == NO_PORT ? node : fabric->ports[port].node;
}

static bool is_entry(const char *line)
{
	return line[0] == '0' && g_ascii_tolower(line[1]) == 'x';
}

static bool read_path_sl(void *context, struct text *text, char *line, GError **error)
{
	struct reader *reader = context;
	uint64_t guid = 0, lid = 0, sl = 0;
	char *at = line;

	if (!is_entry(line))
		return true;
	if (!text_take_hex(&at, &guid) || !text_take_decimal(&at, &lid) ||
	    !text_take_decimal(&at, &sl) || sl >= SERVICE_LEVELS || *text_strip_comment(at))
		return text_fail(
			text, error,
			"\"%s\" is not a path's SL; the form is GUID DLID SL, with an SL up to 15",
			text_shown(line).text);
	node_id node = find_node(reader->fabric, guid);

	if (node != NO_NODE && lid < reader->lanes->lid_count) {
		add_source(reader, &reader->fabric->nodes[node], lid, sl);
		reader->entries++;
	}
	return true;
}

/* Eight bytes of two SLs each, or in OpenSM's form a colon and sixteen numbers. */
static bool take_map(char *at, uint8_t *map)
{
	bool packed = !text_take(&at, ":");
	uint64_t value = 0;

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		if (packed ? sl % 2 == 0 && (!text_take_hex(&at, &value) || value > 0xff)
			   : !text_take_decimal(&at, &value) || value > DROP_LANE)
			return false;
		map[sl] = packed && sl % 2 == 0 ? value >> 4 : value & 15;
	}
	return true;
}

static void put_map(struct reader *reader, const struct node *node, uint64_t in, uint64_t out,
		    const uint8_t *map)
{
	struct lanes *lanes = reader->lanes;

	if (in > node->port_count || out > node->port_count)
		return;
	port_id port = node->port0 + out;

	memcpy(lanes->port_maps[(uint32_t)(lanes->map_start[port] + node->port0 + in)], map,
	       SERVICE_LEVELS);
	reader->entries++;
}

static bool read_map(void *context, struct text *text, char *line, GError **error)
{
	struct reader *reader = context;
	uint64_t guid = 0, in = 0, out = 0;
	uint8_t map[SERVICE_LEVELS];
	char *at = line;

	if (!g_ascii_isdigit(*line)) {
		if (strstr(line, ", base LID") && (at = strstr(line, "0x")) &&
		    text_take_hex(&at, &guid))
			reader->section = find_node(reader->fabric, guid);
		return true;
	}
	node_id node = is_entry(line) && text_take_hex(&at, &guid) ? find_node(reader->fabric, guid)
								   : reader->section;

	if (!text_take_decimal(&at, &in) || !text_take_decimal(&at, &out) || !take_map(at, map))
		return text_fail(
			text, error,
			"\"%s\" is not a map from SL to VL; the form is GUID IN OUT and eight bytes",
			text_shown(line).text);
	if (node == NO_NODE)
		return true;
	const struct node *owner = &reader->fabric->nodes[node];

	/* An adapter's map has no port in, and in OpenSM's form no port out either. */
	if (owner->type == NODE_SWITCH)
		put_map(reader, owner, in, out, map);
	else
		put_map(reader, owner, MAX(out, 1), MAX(out, 1), map);
	return true;
}

/* Every pair of a node's ports gets a map of its own: out of a switch, at first SL n to lane n. */
static size_t make_maps(const struct fabric *fabric, struct lanes *lanes)
{
	size_t count = 0;

	lanes->map_start = g_new(uint32_t, fabric->port_count + 1);
	for (port_id out = 0; out < fabric->port_count; out++) {
		lanes->map_start[out] = count - port_node(fabric, out)->port0;
		count += port_node(fabric, out)->port_count + 1;
	}
	lanes->port_maps = g_malloc0_n(count + 1, SERVICE_LEVELS);
	fabric_each_port(out, fabric) {
		const struct node *node = port_node(fabric, out);

		if (node->type != NODE_SWITCH || fabric->ports[out].peer == NO_PORT)
			continue;
		for (port_id in = node->port0; in <= node->port0 + node->port_count; in++)
			memcpy(lanes->port_maps[(uint32_t)(lanes->map_start[out] + in)],
			       lanes->map[0][0], SERVICE_LEVELS);
	}
	return count;
}

/* A source that the file leaves out sends on SL 0. Returns the SLs in use. */
static unsigned complete_sls(struct lanes *lanes)
{
	unsigned used = 0;

	for (size_t i = 0; i < (size_t)lanes->switch_count * lanes->lid_count; i++) {
		lanes->lid_sls[i] = MAX(lanes->lid_sls[i], 1);
		used |= lanes->lid_sls[i];
	}
	return used;
}

/* The maps of unused SLs are zeroed, so that `count` holds for all that remain. */
static void count_lanes(struct lanes *lanes, size_t maps, unsigned used)
{
	lanes->count = 1;
	for (size_t i = 0; i < maps; i++)
		for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
			lanes->port_maps[i][sl] *= used >> sl & 1;
			lanes->count = MAX(lanes->count, lanes->port_maps[i][sl] + 1U);
		}
}

static bool read_file(const char *path, text_line_taker *take, const char *what,
		      struct reader reader, GError **error)
{
	if (!path)
		return true;
	return text_each_line(path, take, &reader, error) &&
	       (reader.entries ||
		error_fail(error, "%s: holds no %s of this fabric; is it the right file?", path,
			   what));
}

bool lanes_read(const char *sls_path, const char *maps_path, const struct fabric *fabric,
		struct tables *tables, GError **error)
{
	struct lanes *lanes = tables_add_lanes(tables, fabric, SERVICE_LEVELS);
	struct reader reader = { fabric, lanes, NO_NODE };
	size_t maps = make_maps(fabric, lanes);

	lanes->lid_count = tables->top_lid + 1;
	lanes->lid_sls = g_new0(uint16_t, (size_t)lanes->switch_count * lanes->lid_count + 1);
	bool good = read_file(sls_path, read_path_sl, "path SL", reader, error) &&
		    read_file(maps_path, read_map, "map from SL to VL", reader, error);

	count_lanes(lanes, maps, complete_sls(lanes));
	return good;
}
