#include "api/export.h"
#include "api/report.h"
#include "fabric/error.h"
#include "files/output.h"
#include "weft/client.h"
#include "weft/source.h"

static char *adapter, *destination;

static const GOptionEntry options[] = {
	{ "adapter", 0, 0, G_OPTION_ARG_FILENAME, &adapter,
	  "For slurm: only adapters called so, such as mlx5_0 or 'HCA-?'", "PATTERN" },
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &destination,
	  "Replace this file, whole or not at all", "FILE" },
	SOURCE_OPTION("node-name-map", 0, names, "Call the nodes of FILE by the names in this map",
		      "MAP"),
	{ 0 },
};

static GString *from_file(const char *format, const char *path, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct snapshot *snapshot = source_read(path, false, notes, error);
	g_autoptr(GString) text = g_string_new(NULL);
	bool made = snapshot && export_fabric(snapshot, format, adapter, text, error);

	for (unsigned i = 0; i < notes->len; i++)
		fprintf(stderr, "weft: %s\n", (char *)notes->pdata[i]);
	snapshot_unref(snapshot);
	return made ? g_steal_pointer(&text) : NULL;
}

static GString *from_manager(const char *format, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/export/", format);

	if (source_options.names) {
		error_fail(error, "--node-name-map goes with a FILE; the manager has its own");
		return NULL;
	}
	client_add(address, "adapter", adapter);
	return client_ask("GET", address->str, error);
}

static enum exit_code run(char **arguments, GError **error)
{
	g_autoptr(GString) text = arguments[1] ? from_file(arguments[0], arguments[1], error)
					       : from_manager(arguments[0], error);
	struct output output;

	if (!text || !output_open(&output, destination ? destination : "-", error))
		return EXIT_USAGE;
	if (command_wants_json) {
		json_auto_t *report = json_pack("{ss so}", "format", arguments[0], "text",
						report_text("%s", text->str));

		json_dumpf(report, output.stream, 0);
		fputc('\n', output.stream);
	} else {
		fwrite(text->str, 1, text->len, output.stream);
	}
	return output_close(&output, error) ? EXIT_OK : EXIT_USAGE;
}

const struct command command_export = {
	.name = "export",
	.arguments = "FORMAT [FILE]",
	.summary = "Write the running fabric, or a topology file, in another program's format",
	.details = "The formats are " EXPORT_FORMATS ".",
	.choices = "slurm ibnetdiscover graphviz csv csv-nodes",
	.options = options,
	.least_arguments = 1,
	.most_arguments = 2,
	.run = run,
};
