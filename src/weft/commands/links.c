#include "weft/listing.h"

static char *node;

static const GOptionEntry options[] = {
	{ "node", 'n', 0, G_OPTION_ARG_FILENAME, &node, "Only the cables of this node", "NODE" },
	LISTING_OPTIONS,
	{ 0 },
};

static enum exit_code run(char **words, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/links", NULL);

	client_add(address, "node", node);
	return listing_print(address, words, error);
}

const struct command command_links = {
	.name = "links",
	.arguments = "[WORD...]",
	.summary = "List the cables",
	.details =
		"Only those that have each WORD in some column. Example: weft links --where degraded=true",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
