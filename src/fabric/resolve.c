#include "fabric/resolve.h"

#include <inttypes.h>

#include "fabric/error.h"

enum { LISTED = 5 };

/* Worst first. */
enum fit { FIT_NONE, FIT_HOST_NAME, FIT_ANY_CASE, FIT_DESCRIPTION, FIT_NAME };

/* Mellanox switches describe themselves as "MF0;NAME:MODEL/U1", and hosts as "NAME ADAPTER". */
static bool has_host_name(const char *description, const char *text)
{
	size_t length = strlen(text);
	const char *semicolon =
		g_str_has_prefix(description, "MF") ? strchr(description, ';') : NULL;
	const char *start = semicolon ? semicolon + 1 : description;

	return !g_ascii_strncasecmp(start, text, length) &&
	       start[length] == (semicolon ? ':' : ' ');
}

static enum fit fit_of(const struct policy *policy, const struct fabric *fabric, node_id node,
		       const char *text)
{
	const char *description = fabric->nodes[node].description;
	struct name name = name_of_node(policy, fabric, node);

	if (g_str_equal(name.text, text))
		return FIT_NAME;
	if (g_str_equal(description, text))
		return FIT_DESCRIPTION;
	if (!g_ascii_strcasecmp(g_strstrip(name.text), text) ||
	    !g_ascii_strcasecmp(description, text))
		return FIT_ANY_CASE;
	return has_host_name(description, text) ? FIT_HOST_NAME : FIT_NONE;
}

static GArray *best_fits(const struct policy *policy, const struct fabric *fabric, const char *text)
{
	GArray *found = g_array_new(false, false, sizeof(node_id));
	unsigned best = 0;

	for (node_id id = 0; *text && id < fabric->node_count; id++) {
		enum fit fit = fabric->nodes[id].guid ? fit_of(policy, fabric, id, text) : FIT_NONE;
		unsigned score = fit ? 2 * fit + fabric->nodes[id].present : 0;

		if (score > best)
			g_array_set_size(found, 0);
		best = MAX(best, score);
		if (score && score == best)
			g_array_append_val(found, id);
	}
	return found;
}

static bool is_number(const char *text, unsigned base, guint64 most, guint64 *value)
{
	return g_ascii_string_to_unsigned(text, base, 0, most, value, NULL);
}

static bool find_by_address(const struct fabric *fabric, const char *text, struct place *place)
{
	bool prefixed = !g_ascii_strncasecmp(text, "0x", 2);
	guint64 number = 0;
	port_id port = NO_PORT;

	place->node = NO_NODE;
	if ((prefixed || strlen(text) > 8) &&
	    is_number(text + (prefixed ? 2 : 0), 16, UINT64_MAX, &number)) {
		place->node = fabric_find_node(fabric, number);
		port = fabric_find_port(fabric, number);
	} else if (!is_number(text, 10, UINT32_MAX, &number)) {
		return false;
	}
	if (port == NO_PORT && place->node == NO_NODE && number <= UINT32_MAX)
		port = fabric_port_at(fabric, number);
	if (place->node == NO_NODE && port != NO_PORT)
		place->node = fabric->ports[port].node;
	if (port != NO_PORT && fabric->ports[port].node == place->node &&
	    !port_is_on_switch(fabric, port))
		place->port = port;
	return place->node != NO_NODE;
}

static bool ambiguous(const struct policy *policy, const struct fabric *fabric, const char *text,
		      const GArray *found, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(found->len, LISTED); i++)
		g_string_append_printf(
			list, "\n  %s",
			node_label(policy, fabric, g_array_index(found, node_id, i)));
	return error_fail(error, "\"%s\" fits %u nodes; give a whole name or a GUID:%s%s",
			  harmless(text, strlen(text)), found->len, list->str,
			  found->len > LISTED ? "\n  ..." : "");
}

/* False with no error if nothing fits. */
static bool find_node(const struct policy *policy, const struct fabric *fabric, const char *text,
		      struct place *place, GError **error)
{
	if (find_by_address(fabric, text, place))
		return true;
	g_autoptr(GArray) found = best_fits(policy, fabric, text);

	if (found->len > 1)
		return ambiguous(policy, fabric, text, found, error);
	place->node = found->len ? g_array_index(found, node_id, 0) : NO_NODE;
	return found->len;
}

/* Descriptions hold colons too, so the whole text is tried first. */
bool resolve_place(const struct policy *policy, const struct fabric *fabric, const char *text,
		   struct place *place, GError **error)
{
	const char *colon = strrchr(text, ':');
	GError *failure = NULL;
	guint64 number = 0;

	*place = (struct place){ NO_NODE, NO_PORT };
	if (find_node(policy, fabric, text, place, &failure))
		return true;
	place->numbered = !failure && colon && is_number(colon + 1, 10, UINT32_MAX, &number);
	g_autofree char *name = place->numbered ? g_strndup(text, colon - text) : g_strdup(text);

	if (!place->numbered || !find_node(policy, fabric, name, place, &failure)) {
		if (!failure)
			error_fail(
				&failure,
				"no node is called \"%s\"; give a GUID, a LID, a description or a mapped name",
				harmless(name, strlen(name)));
		g_propagate_error(error, failure);
		return false;
	}
	const struct node *node = &fabric->nodes[place->node];

	if (number > node->port_count || (!number && node->type != NODE_SWITCH))
		return error_fail(error, "%s has no port %" PRIu64 "; its ports are 1 to %u",
				  node_label(policy, fabric, place->node), (uint64_t)number,
				  node->port_count);
	place->port = node->port0 + number;
	return true;
}

port_id place_end_port(const struct fabric *fabric, struct place place)
{
	const struct node *node = &fabric->nodes[place.node];

	if (node->type == NODE_SWITCH)
		return node->port0;
	if (place.port != NO_PORT)
		return place.port;
	node_each_port(id, node)
		if (port_is_live_end(fabric, id))
			return id;
	return node->port0 + 1;
}
