#include "files/topology.h"

#include "fabric/lid_space.h"
#include "fabric/offline.h"
#include "files/topology_outline.h"

static unsigned line_of(const struct outline *outline, node_id node)
{
	return g_array_index(outline->lines, unsigned, node);
}

static bool node_is_new(struct outline *outline, const char *label, uint64_t guid, GError **error)
{
	node_id twin = fabric_find_node(outline->fabric, guid);
	unsigned namesake =
		label ? GPOINTER_TO_UINT(g_hash_table_lookup(outline->labels, label)) : 0;

	if (namesake)
		return text_fail(outline->text, error,
				 "\"%s\" is already described on line %u; keep one of the two",
				 text_shown(label).text, line_of(outline, namesake - 1));
	if (twin != NO_NODE)
		return text_fail(outline->text, error,
				 "GUID 0x%016" PRIx64 " already belongs to the node on line %u; "
				 "each node needs its own",
				 guid, line_of(outline, twin));
	return guid || text_fail(outline->text, error, "a node's GUID is 0; give it a real one");
}

node_id outline_add_node(struct outline *outline, const char *label, enum node_type type,
			 uint64_t guid, uint64_t port_count, GError **error)
{
	struct fabric *fabric = outline->fabric;

	if (port_count < 1 || port_count > NODE_MAX_PORTS) {
		text_fail(outline->text, error,
			  "a node cannot have %" PRIu64 " ports; give 1 to %d", port_count,
			  NODE_MAX_PORTS);
		return NO_NODE;
	}
	if (fabric->node_count >= TOPOLOGY_MAX_NODES || fabric->port_count >= TOPOLOGY_MAX_PORTS) {
		text_fail(outline->text, error, "past the limit of %d nodes and %d ports",
			  TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_PORTS);
		return NO_NODE;
	}
	if (!node_is_new(outline, label, guid, error))
		return NO_NODE;
	node_id node = fabric_add_node(fabric, type, guid, port_count);

	g_array_append_val(outline->lines, outline->text->line);
	if (label)
		g_hash_table_insert(outline->labels, (char *)label, GUINT_TO_POINTER(node + 1));
	return node;
}

port_id outline_port(struct outline *outline, node_id node, uint64_t number, GError **error)
{
	const struct node *owner = &outline->fabric->nodes[node];

	if (number >= 1 && number <= owner->port_count)
		return owner->port0 + number;
	text_fail(outline->text, error,
		  "there is no port %" PRIu64 " on \"%s\": line %u gives it ports 1 to %u", number,
		  text_shown(owner->description).text, line_of(outline, node), owner->port_count);
	return NO_PORT;
}

bool outline_set_guid(struct outline *outline, port_id port, uint64_t guid, GError **error)
{
	port_id twin = fabric_find_port(outline->fabric, guid);

	if (!guid)
		return text_fail(outline->text, error, "a port's GUID is 0; give it a real one");
	if (twin != NO_PORT && twin != port)
		return text_fail(outline->text, error,
				 "port GUID 0x%016" PRIx64 " is already used by the node on line "
				 "%u; each port needs its own",
				 guid, line_of(outline, outline->fabric->ports[twin].node));
	fabric_set_port_guid(outline->fabric, port, guid);
	return true;
}

/* A port that no manager has numbered yet shows 0 or 65535. */
void outline_set_lid(struct outline *outline, port_id port, uint64_t lid, uint64_t lmc)
{
	struct port *end = &outline->fabric->ports[port];

	end->lmc = lmc <= 7 ? lmc : 0;
	end->lid = lid <= lid_ceiling(outline->fabric->dialect) + 1 - (1U << end->lmc) ? lid : 0;
}

void outline_describe(struct outline *outline, node_id node, const char *description)
{
	g_strlcpy(outline->fabric->nodes[node].description, description, NODE_DESCRIPTION_SIZE + 1);
}

void outline_claim(struct outline *outline, struct cable_claim claim)
{
	claim.line = outline->text->line;
	g_array_append_val(outline->claims, claim);
}

enum node_type outline_take_type(char **cursor)
{
	static const char *const words[] = {
		[NODE_ADAPTER] = "CA", [NODE_SWITCH] = "SW", [NODE_ROUTER] = "RT"
	};

	for (unsigned type = NODE_ADAPTER; type <= NODE_ROUTER; type++) {
		char *at = *cursor;

		if (text_take(&at, words[type]) && !g_ascii_isalpha(*at)) {
			*cursor = at;
			return type;
		}
	}
	return 0;
}

static port_id far_port(struct outline *outline, const struct cable_claim *claim, GError **error)
{
	node_id node =
		claim->far_label
			? GPOINTER_TO_UINT(g_hash_table_lookup(outline->labels, claim->far_label)) -
				  1
			: fabric_find_node(outline->fabric, claim->far_guid);

	if (node != NO_NODE)
		return outline_port(outline, node, claim->far_number, error);
	g_autofree char *name = claim->far_label
					? g_strdup(text_shown(claim->far_label).text)
					: g_strdup_printf("0x%016" PRIx64, claim->far_guid);

	text_fail(outline->text, error,
		  "this cable leads to \"%s\", which the file does not describe; if the file was "
		  "cut short, save it again",
		  name);
	return NO_PORT;
}

static bool check_claim(struct outline *outline, const struct cable_claim *claim,
			const unsigned *claimed_on, GError **error)
{
	const struct port *ports = outline->fabric->ports;
	port_id far = ports[claim->near].peer;
	const struct node *node = port_node(outline->fabric, far);
	uint64_t guid = ports[port_end(outline->fabric, far)].guid;

	outline->text->line = claim->line;
	if (far != claim->near && ports[far].peer == claim->near)
		return !claim->far_port_guid || claim->far_port_guid == guid ||
		       text_fail(outline->text, error,
				 "this line gives the far port the GUID 0x%016" PRIx64
				 ", but line %u gives it 0x%016" PRIx64 "; correct one of the two",
				 claim->far_port_guid, claimed_on[far], guid);
	if (far == claim->near)
		return text_fail(outline->text, error,
				 "a cable cannot lead to the port it starts at");
	if (ports[far].peer == NO_PORT)
		return text_fail(outline->text, error,
				 "this cable leads to port %u of \"%s\" (line %u), which lists no "
				 "cable there; list it at both ends or at neither",
				 ports[far].number, text_shown(node->description).text,
				 line_of(outline, ports[far].node));
	return text_fail(outline->text, error,
			 "this cable leads to port %u of \"%s\", but line %u has that port cabled "
			 "elsewhere; correct one of the two",
			 ports[far].number, text_shown(node->description).text, claimed_on[far]);
}

static bool connect_cables(struct outline *outline, GError **error)
{
	const struct cable_claim *claims =
		(const struct cable_claim *)(void *)outline->claims->data;
	g_autofree unsigned *claimed_on = g_new0(unsigned, outline->fabric->port_count);

	for (unsigned i = 0; i < outline->claims->len; i++) {
		struct port *near = &outline->fabric->ports[claims[i].near];

		outline->text->line = claims[i].line;
		if (near->peer != NO_PORT)
			return text_fail(
				outline->text, error,
				"port %u already has a cable, on line %u; keep one of the two",
				near->number, claimed_on[claims[i].near]);
		claimed_on[claims[i].near] = claims[i].line;
		near->peer = far_port(outline, &claims[i], error);
		if (near->peer == NO_PORT)
			return false;
	}
	for (unsigned i = 0; i < outline->claims->len; i++)
		if (!check_claim(outline, &claims[i], claimed_on, error))
			return false;
	return true;
}

/* The first line that only one form could hold decides; banners and prompts come before it. */
static bool read_any_form(struct outline *outline, GError **error)
{
	for (char *line = outline->text->data; line; line = strchr(line + 1, '\n')) {
		char *at = line += strspn(line, " \t\r\n");
		uint64_t number;

		if (!*at || text_take(&at, "vendid") || text_take(&at, "["))
			break;
		if (text_take(&at, "<?xml") || text_take(&at, "<Snapshot") ||
		    text_take(&at, "<Report"))
			return topology_read_snapshot(outline, error);
		if (text_take(&at, "{") && outline_take_type(&at))
			return topology_read_list(outline, error);
		if (outline_take_type(&at) && text_take_decimal(&at, &number) &&
		    text_take_decimal(&at, &number))
			return topology_read_ports(outline, error);
	}
	return topology_read_records(outline, error);
}

static bool read_outline(struct outline *outline, GError **error)
{
	if (!read_any_form(outline, error))
		return false;
	if (!outline->fabric->node_count)
		return text_fail_at(outline->text, 0, error,
				    "describes no node; give the output of ibnetdiscover, "
				    "`opareport -o snapshot` or `weft gen`");
	if (!connect_cables(outline, error))
		return false;
	outline->fabric->home = fabric_find_port(outline->fabric, outline->home_guid);
	offline_complete(outline->fabric);
	return true;
}

/* Frees the text. */
static struct fabric *read_text(struct text *text, GError **error)
{
	g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct cable_claim));
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
	struct outline outline = { text, fabric_new(DIALECT_IB), claims, lines, labels };

	if (!text || !read_outline(&outline, error))
		fabric_unref(g_steal_pointer(&outline.fabric));
	text_free(text);
	return outline.fabric;
}

struct fabric *topology_read(const char *path, GError **error)
{
	return read_text(text_open(path, TEXT_TOPOLOGY_BYTES, error), error);
}

struct fabric *topology_from_string(const char *string, GError **error)
{
	return read_text(text_from_string("topology", string), error);
}
