#include "fabric/error.h"
#include "weft/listing.h"
#include "weft/render.h"

static gboolean follow;
static char *last;

static const GOptionEntry options[] = {
	{ "follow", 'f', 0, G_OPTION_ARG_NONE, &follow, "Go on to print each new event" },
	{ "last", 'n', 0, G_OPTION_ARG_STRING, &last, "Begin at most this many events back", "N" },
	LISTING_OPTIONS,
	{ 0 },
};

static bool print(const json_t *event)
{
	if (command_wants_json)
		json_dumpf(event, stdout, JSON_COMPACT);
	else
		printf("%s  %-7s  %-14s  %s", render_text(event, "time"),
		       render_text(event, "level"), render_text(event, "kind"),
		       render_text(event, "text"));
	putchar('\n');
	return !fflush(stdout);
}

static enum exit_code run(char **words, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/events", NULL);

	g_string_append(address, follow ? "/stream" : "");
	client_add(address, "last", last);
	if (!follow)
		return listing_print(address, words, error);
	if (listing_options.csv || listing_options.limit)
		error_fail(error, "--follow goes with neither --csv nor --limit");
	else if (listing_filter(address, words, error) && client_follow(address->str, print, error))
		return EXIT_OK;
	return EXIT_USAGE;
}

const struct command command_events = {
	.name = "events",
	.arguments = "[WORD...]",
	.summary = "List what has happened lately",
	.details =
		"With --follow and --json, each event is one line. Example: weft events -f -w level=error",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
