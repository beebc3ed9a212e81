/*
 * `opareport -o snapshot`. It is hundreds of lines a port, of which a few matter, so it is read as
 * a stream: the wanted elements fill a record, which is used when its element closes.
 */
#include <expat.h>

#include "files/topology_outline.h"

enum { MAX_DEPTH = 32, MAX_VALUE = 1024 };

enum element {
	OTHER,
	ROOT,
	NODES,
	NODE,
	PORT,
	SWITCH,
	MANAGERS,
	MANAGER,
	LINKS,
	LINK,
	FROM,
	TO,
	DESCRIPTION,
	NUMBER
};

enum slot {
	NODE_GUID,
	SYSTEM_GUID,
	TYPE,
	PORT_COUNT,
	PKEYS,
	DEVICE,
	REVISION,
	VENDOR,
	UNICAST,
	MULTICAST,
	ENFORCEMENT,
	PORT_NUMBER,
	PORT_GUID,
	LID,
	LMC,
	WIDTH,
	BEST_WIDTH,
	TX_WIDTH,
	SPEED,
	BEST_SPEED,
	MTU,
	LANES,
	MANAGER_GUID,
	MANAGER_STATE,
	FROM_GUID,
	FROM_NUMBER,
	TO_GUID,
	TO_NUMBER,
	SLOTS
};

static const struct rule {
	enum element parent;
	const char *tag;
	enum element element;
	enum slot slot;
} rules[] = {
	{ ROOT, "Nodes", NODES },
	{ ROOT, "SMs", MANAGERS },
	{ ROOT, "Links", LINKS },
	{ NODES, "Node", NODE },
	{ MANAGERS, "SM", MANAGER },
	{ LINKS, "Link", LINK },
	{ NODE, "PortInfo", PORT },
	{ NODE, "SwitchInfo", SWITCH },
	{ NODE, "NodeDesc", DESCRIPTION },
	{ NODE, "NodeGUID", NUMBER, NODE_GUID },
	{ NODE, "SystemImageGUID", NUMBER, SYSTEM_GUID },
	{ NODE, "NodeType_Int", NUMBER, TYPE },
	{ NODE, "NumPorts", NUMBER, PORT_COUNT },
	{ NODE, "PartitionCap", NUMBER, PKEYS },
	{ NODE, "DeviceID", NUMBER, DEVICE },
	{ NODE, "Revision", NUMBER, REVISION },
	{ NODE, "VendorID", NUMBER, VENDOR },
	{ SWITCH, "LinearFDBCap", NUMBER, UNICAST },
	{ SWITCH, "MulticastFDBCap", NUMBER, MULTICAST },
	{ SWITCH, "PartitionEnforcementCap", NUMBER, ENFORCEMENT },
	{ PORT, "PortNum", NUMBER, PORT_NUMBER },
	{ PORT, "GUID", NUMBER, PORT_GUID },
	{ PORT, "LID", NUMBER, LID },
	{ PORT, "LMC", NUMBER, LMC },
	{ PORT, "LinkWidthActive_Int", NUMBER, WIDTH },
	{ PORT, "LinkWidthSupported_Int", NUMBER, BEST_WIDTH },
	{ PORT, "LinkWidthDowngradeTxActive_Int", NUMBER, TX_WIDTH },
	{ PORT, "LinkSpeedActive_Int", NUMBER, SPEED },
	{ PORT, "LinkSpeedSupported_Int", NUMBER, BEST_SPEED },
	{ PORT, "MTUSupported", NUMBER, MTU },
	{ PORT, "VLsSupported_Int", NUMBER, LANES },
	{ MANAGER, "PortGUID", NUMBER, MANAGER_GUID },
	{ MANAGER, "State_Int", NUMBER, MANAGER_STATE },
	{ LINK, "From", FROM },
	{ LINK, "To", TO },
	{ FROM, "NodeGUID", NUMBER, FROM_GUID },
	{ FROM, "PortNum", NUMBER, FROM_NUMBER },
	{ TO, "NodeGUID", NUMBER, TO_GUID },
	{ TO, "PortNum", NUMBER, TO_NUMBER },
};

struct record {
	uint64_t values[SLOTS];
	unsigned line;
};

struct reader {
	struct outline *outline;
	XML_Parser parser;
	GError *error;
	unsigned depth;
	const struct rule *open[MAX_DEPTH + 1];
	struct record record;
	GArray *ports, *links; /* struct record */
	GString *value, *description;
};

static const struct rule *find_rule(const struct reader *reader, const char *tag)
{
	static const struct rule other = { .element = OTHER }, root = { .element = ROOT };
	enum element parent = reader->depth ? reader->open[reader->depth]->element : OTHER;

	if (reader->depth < 2 && g_str_equal(tag, "Snapshot"))
		return &root;
	for (size_t i = 0; parent != OTHER && i < G_N_ELEMENTS(rules); i++)
		if (rules[i].parent == parent && *rules[i].tag == *tag &&
		    g_str_equal(rules[i].tag, tag))
			return &rules[i];
	return &other;
}

static struct text *here(struct reader *reader)
{
	reader->outline->text->line = XML_GetCurrentLineNumber(reader->parser);
	return reader->outline->text;
}

static void refuse(struct reader *reader, const char *why)
{
	if (!reader->error)
		text_fail(here(reader), &reader->error,
			  "%s; give the output of `opareport -o snapshot`", why);
	XML_StopParser(reader->parser, false);
}

static void on_doctype(void *context, const char *name G_GNUC_UNUSED,
		       const char *system G_GNUC_UNUSED, const char *public G_GNUC_UNUSED,
		       int internal G_GNUC_UNUSED)
{
	refuse(context, "a snapshot has no DOCTYPE");
}

static void on_start(void *context, const char *tag, const char **attributes G_GNUC_UNUSED)
{
	struct reader *reader = context;
	const struct rule *rule = find_rule(reader, tag);

	if (reader->depth == MAX_DEPTH) {
		refuse(reader, "elements are nested past the limit of 32");
		return;
	}
	reader->open[++reader->depth] = rule;
	g_string_truncate(reader->value, 0);
	if (rule->element == NODE || rule->element == MANAGER || rule->element == LINK) {
		reader->record = (struct record){ .line = here(reader)->line };
		g_string_truncate(reader->description, 0);
		g_array_set_size(reader->ports, 0);
	}
	if (rule->element == PORT)
		memset(&reader->record.values[PORT_NUMBER], 0,
		       (SLOTS - PORT_NUMBER) * sizeof(uint64_t));
	if (reader->ports->len > NODE_MAX_PORTS + 1)
		refuse(reader, "a node has more than 255 PortInfo elements");
}

static void on_text(void *context, const char *text, int length)
{
	struct reader *reader = context;

	if (reader->open[reader->depth]->element >= DESCRIPTION && reader->value->len < MAX_VALUE)
		g_string_append_len(reader->value, text, MIN(length, MAX_VALUE));
}

/* Both are masks, slowest and narrowest lowest. */
static struct link_mode mode_of(uint64_t speeds, uint64_t widths)
{
	if (!(speeds & 15) || !(widths & 15))
		return (struct link_mode){ 0 };
	return (struct link_mode){ SPEED_OPA_12G + g_bit_nth_msf(speeds & 15, -1),
				   1 + g_bit_nth_msf(widths & 15, -1) };
}

static bool add_port(struct outline *outline, node_id node, const uint64_t *values, GError **error)
{
	struct fabric *fabric = outline->fabric;
	bool is_port0 = !values[PORT_NUMBER] && fabric->nodes[node].type == NODE_SWITCH;
	port_id id = is_port0 ? fabric->nodes[node].port0
			      : outline_port(outline, node, values[PORT_NUMBER], error);

	if (id == NO_PORT)
		return false;
	struct port *port = &fabric->ports[id];

	port->link = mode_of(values[SPEED], values[TX_WIDTH] ? values[TX_WIDTH] : values[WIDTH]);
	port->best = mode_of(values[BEST_SPEED], values[BEST_WIDTH]);
	port->lane_cap = MIN(values[LANES], 31);
	for (unsigned code = MTU_256; code <= MTU_10240; code++)
		if (mtu_bytes(code) == values[MTU])
			port->mtu_cap = code;
	if (port_end(fabric, id) != id)
		return true;
	outline_set_lid(outline, id, values[LID], values[LMC]);
	return outline_set_guid(outline, id, values[PORT_GUID], error);
}

static bool add_node(struct reader *reader)
{
	struct outline *outline = reader->outline;
	const uint64_t *values = reader->record.values;

	outline->text->line = reader->record.line;
	if (values[TYPE] != NODE_ADAPTER && values[TYPE] != NODE_SWITCH)
		return text_fail(
			outline->text, &reader->error,
			"this node has no NodeType_Int of 1 or 2; give the output of `opareport -o snapshot`");
	node_id id = outline_add_node(outline, NULL, values[TYPE], values[NODE_GUID],
				      values[PORT_COUNT], &reader->error);

	if (id == NO_NODE)
		return false;
	struct node *node = &outline->fabric->nodes[id];

	outline_describe(outline, id, reader->description->str);
	node->system_guid = values[SYSTEM_GUID] ? values[SYSTEM_GUID] : node->guid;
	node->vendor_id = values[VENDOR] & 0xffffff;
	node->device_id = values[DEVICE];
	node->revision = values[REVISION];
	node->pkey_capacity = values[PKEYS];
	node->unicast_capacity = values[UNICAST];
	node->multicast_capacity = values[MULTICAST];
	node->enforcement_capacity = values[ENFORCEMENT];
	for (unsigned i = 0; i < reader->ports->len; i++)
		if (!add_port(outline, id, g_array_index(reader->ports, struct record, i).values,
			      &reader->error))
			return false;
	return true;
}

static void on_end(void *context, const char *tag)
{
	struct reader *reader = context;

	if (reader->error)
		return;
	const struct rule *rule = reader->open[reader->depth--];
	uint64_t *values = reader->record.values;

	if (rule->element == NUMBER &&
	    !text_parse_number(g_strstrip(reader->value->str), UINT64_MAX, &values[rule->slot]))
		text_fail(here(reader), &reader->error, "<%s> holds \"%s\"; give a number", tag,
			  text_shown(reader->value->str).text);
	else if (rule->element == DESCRIPTION)
		g_string_assign(reader->description, reader->value->str);
	else if (rule->element == PORT || rule->element == LINK)
		g_array_append_val(rule->element == PORT ? reader->ports : reader->links,
				   reader->record);
	else if (rule->element == MANAGER && values[MANAGER_STATE] == SM_MASTER)
		reader->outline->home_guid = values[MANAGER_GUID];
	else if (rule->element == NODE)
		add_node(reader);
	if (reader->links->len > TOPOLOGY_MAX_PORTS / 2)
		refuse(reader, "there are more links than the limit on ports allows");
	if (reader->error)
		XML_StopParser(reader->parser, false);
}

static bool claim_end(struct outline *outline, const uint64_t *near, const uint64_t *far,
		      GError **error)
{
	node_id node = fabric_find_node(outline->fabric, near[0]);

	if (node == NO_NODE)
		return text_fail(
			outline->text, error,
			"this link ends at 0x%016" PRIx64
			", which the file does not describe; add that node or remove the link",
			near[0]);
	port_id port = outline_port(outline, node, near[1], error);

	if (port == NO_PORT)
		return false;
	if (!outline->fabric->ports[port_end(outline->fabric, port)].guid)
		return text_fail(outline->text, error,
				 "this link ends at a port of 0x%016" PRIx64
				 " that has no PortInfo with a GUID; take the snapshot again",
				 near[0]);
	outline_claim(outline, (struct cable_claim){
				       .near = port, .far_guid = far[0], .far_number = far[1] });
	return true;
}

static bool claim_links(struct outline *outline, const GArray *links, GError **error)
{
	for (unsigned i = 0; i < links->len; i++) {
		const struct record *link = &g_array_index(links, struct record, i);
		const uint64_t *from = &link->values[FROM_GUID], *to = &link->values[TO_GUID];

		outline->text->line = link->line;
		if (!claim_end(outline, from, to, error) || !claim_end(outline, to, from, error))
			return false;
	}
	return true;
}

/* In pieces, because Expat copies what it is given. What a terminal put around it is left out. */
static bool parse(struct reader *reader, char *data)
{
	enum { PIECE = 1 << 20 };
	char *start = strstr(data, "<Report"), *end = g_strrstr(data, "</Snapshot>");

	if (!start && end)
		end[strlen("</Snapshot>")] = 0;
	start = start ? start : strstr(data, "<Snapshot");
	for (char *at = data; start && at < start; at++)
		*at = *at == '\n' ? '\n' : ' ';
	for (size_t left = strlen(data), size; left; left -= size, data += size) {
		size = MIN(left, PIECE);
		if (!XML_Parse(reader->parser, data, (int)size, size == left))
			return false;
	}
	return true;
}

bool topology_read_snapshot(struct outline *outline, GError **error)
{
	g_autoptr(GArray) ports = g_array_new(false, false, sizeof(struct record));
	g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct record));
	g_autoptr(GString) value = g_string_new(NULL);
	g_autoptr(GString) description = g_string_new(NULL);
	struct reader reader = { outline,	 XML_ParserCreate("UTF-8"),
				 .ports = ports, .links = links,
				 .value = value, .description = description };

	outline->fabric->dialect = DIALECT_OPA;
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	if (!parse(&reader, outline->text->data) && !reader.error)
		text_fail(here(&reader), &reader.error,
			  "damaged XML (%s); if the file was cut short, take the snapshot again",
			  XML_ErrorString(XML_GetErrorCode(reader.parser)));
	XML_ParserFree(reader.parser);
	if (!reader.error)
		return claim_links(outline, links, error);
	g_propagate_error(error, reader.error);
	return false;
}
