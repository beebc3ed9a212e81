#include "weft/listing.h"

static const GOptionEntry options[] = { LISTING_OPTIONS, { 0 } };

static enum exit_code run(char **words, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/nodes", NULL);

	return listing_print(address, words, error);
}

const struct command command_nodes = {
	.name = "nodes",
	.arguments = "[WORD...]",
	.summary = "List the nodes",
	.details =
		"Only those that have each WORD in some column. Example: weft nodes --where type=switch",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
