#include "weft/listing.h"

static const GOptionEntry options[] = { LISTING_OPTIONS, { 0 } };

static enum exit_code run(char **words, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/partitions", NULL);

	return listing_print(address, words, error);
}

const struct command command_partitions = {
	.name = "partitions",
	.arguments = "[WORD...]",
	.summary = "List the partitions",
	.details = "Those from the configuration, and those that were made through the API.",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
