/* The small files whose lines begin with a GUID: names, prefix routes and hints for routing. */
#include <inttypes.h>

#include "fabric/names.h"
#include "files/config_files.h"

/* A name runs to a quote, or without quotes to a comment. The first line for a GUID prevails. */
static bool read_node_name(struct policy *policy, const struct text *text, char *line,
			   GPtrArray *notes)
{
	char *name = line + strcspn(line, " \t\""), first = *name;
	uint64_t guid;

	*name = '\0';
	if (!config_parse_number(line, UINT64_MAX, &guid) || !guid) {
		config_note(notes, text,
			    "the line is skipped: \"%s\" is not a GUID that starts with 0x",
			    text_shown(line).text);
		return false;
	}
	*name = first;
	name = text_skip_blanks(name);
	name += *name == '"';
	name = config_item(&name, "\"");

	const char *earlier = names_find(policy, guid);

	if (!earlier && *name)
		names_put(policy, guid, name);
	else if (earlier && strcmp(earlier, name) != 0)
		config_note(notes, text, "the line is skipped: 0x%016" PRIx64 " is already \"%s\"",
			    guid, earlier);
	return true;
}

bool node_names_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	for (char *line; (line = text_next_statement(text));)
		if (!read_node_name(policy, text, line, notes) && !text_pass_over(text, error))
			return false;
	return true;
}

static bool read_guid_or_any(const struct text *text, const char *word, uint64_t *guid,
			     GError **error)
{
	*guid = 0;
	return !g_strcmp0(word, "*") || text_guid(text, word, guid, error);
}

bool prefix_routes_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	for (char *line; (line = text_next_statement(text));) {
		struct prefix_route route;

		if (!read_guid_or_any(text, text_word(&line), &route.prefix, error) ||
		    !read_guid_or_any(text, text_word(&line), &route.guid, error))
			return false;
		if (text_word(&line))
			config_note(notes, text, "what follows the router's GUID is ignored");
		g_array_append_val(policy->prefix_routes, route);
	}
	return true;
}

static bool read_guid(const struct text *text, char **line, uint64_t *guid, GError **error)
{
	return config_number(text, text_word(line), "a GUID", 1, UINT64_MAX, guid, error);
}

static void append(GArray **array, const void *item, unsigned size)
{
	if (!*array)
		*array = g_array_new(false, false, size);
	g_array_append_vals(*array, item, 1);
}

/* As in OpenSM, a line that has no GUID is passed over, and so is whatever follows one. */
static bool read_guids(GArray **guids, struct text *text, GPtrArray *notes, GError **error)
{
	for (char *line; (line = text_next_statement(text));) {
		g_autoptr(GError) why = NULL;
		uint64_t guid;

		if (read_guid(text, &line, &guid, &why))
			append(guids, &guid, sizeof(guid));
		else if (text_pass_over(text, error))
			config_note(notes, NULL, "%s; the line is skipped", why->message);
		else
			return false;
		if (!why && text_take(&line, "0x"))
			config_note(notes, text,
				    "only the first GUID of a line counts; give each a line");
	}
	if (!*guids)
		config_note(notes, NULL, "%s: lists no GUID; going on without it", text->name);
	return true;
}

#define GUID_LIST_READER(name, field)                                                         \
	bool name(struct policy *policy, struct text *text, GPtrArray *notes, GError **error) \
	{                                                                                     \
		return read_guids(&policy->routing->field, text, notes, error);               \
	}

GUID_LIST_READER(root_guids_read, roots)
GUID_LIST_READER(compute_guids_read, compute_nodes)
GUID_LIST_READER(io_guids_read, io_nodes)
GUID_LIST_READER(routing_order_read, order)

bool hop_weights_read(struct policy *policy, struct text *text, G_GNUC_UNUSED GPtrArray *notes,
		      GError **error)
{
	for (char *line; (line = text_next_statement(text));) {
		uint64_t guid, port, weight;

		if (!read_guid(text, &line, &guid, error) ||
		    !config_number(text, text_word(&line), "a port", 1, NODE_MAX_PORTS, &port,
				   error) ||
		    !config_number(text, text_word(&line), "a weight", 1, 255, &weight, error))
			return false;
		append(&policy->routing->hop_weights, &(struct hop_weight){ guid, port, weight },
		       sizeof(struct hop_weight));
	}
	return true;
}

bool port_orders_read(struct policy *policy, struct text *text, G_GNUC_UNUSED GPtrArray *notes,
		      GError **error)
{
	for (char *line; (line = text_next_statement(text));) {
		struct port_order order = { 0 };
		uint64_t port;

		if (!read_guid(text, &line, &order.guid, error))
			return false;
		for (const char *word; (word = text_word(&line));) {
			if (!config_number(text, word, "a port", 1, NODE_MAX_PORTS, &port, error))
				return false;
			if (memchr(order.ports, (int)port, order.count))
				return text_fail(text, error, "port %s is listed twice", word);
			order.ports[order.count++] = port;
		}
		append(&policy->routing->port_orders, &order, sizeof(order));
	}
	return true;
}
