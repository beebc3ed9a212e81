#include "api/export.h"
#include "fabric/policy.h"
#include "files/topology.h"
#include "weft/listing.h"
#include "weft/source.h"

static const GOptionEntry options[] = {
	SOURCE_OPTION("node-name-map", 0, names, "Call nodes by the names in this map", "MAP"),
	LISTING_OPTIONS,
	{ 0 },
};

static struct fabric *read_running(GError **error)
{
	g_autoptr(GString) text = client_ask("GET", "/api/v1/export/ibnetdiscover", error);

	return text ? topology_from_string(text->str, error) : NULL;
}

static enum exit_code run(char **files, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) text = g_string_new(NULL);
	struct table *table = listing_table(&difference_list, error);
	struct snapshot *saved = table ? source_read(files[0], false, notes, error) : NULL;
	struct fabric *now = !saved	? NULL
			     : files[1] ? topology_read(files[1], error)
					: read_running(error);
	enum exit_code code = EXIT_USAGE;

	if (now) {
		code = list_differences(saved->policy, saved->fabric, now, table) ? EXIT_FAULT
										  : EXIT_OK;
		table_take(table, text);
		fputs(text->str, stdout);
	}
	fabric_unref(now);
	snapshot_unref(saved);
	table_free(table);
	return code;
}

const struct command command_diff = {
	.name = "diff",
	.arguments = "SAVED [FILE]",
	.summary = "Compare the running fabric, or FILE, with a saved topology",
	.details = "It exits 1 if a node or a cable is missing, moved or slowed.",
	.options = options,
	.least_arguments = 1,
	.most_arguments = 2,
	.run = run,
};
