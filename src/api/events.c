/* The journal, as a list and as a stream. */
#include <time.h>

#include "api/private.h"

static const struct table_shape event_list = {
	"events",
	(const struct table_column[]){
		{ "serial", TABLE_NUMBER, "From 1, at each start of the manager", .detail = true },
		{ "unix_us", TABLE_NUMBER, "Microseconds since 1970", .detail = true },
		{ "time", TABLE_STRING, "The same, in UTC" },
		{ "level", TABLE_STRING, "error, warning, info or detail" },
		{ "kind", TABLE_STRING, "A constant, such as link-down" },
		{ "text", TABLE_STRING, "As logged" },
		{ 0 },
	},
};

static const struct api_parameter parameters[] = {
	{ "since", "integer", "Only those after this serial" },
	{ "last", "integer", "Begin at most this many entries back, before any filter" },
	{ 0 },
};

static void put_entry(const struct journal_entry *entry, struct table *table)
{
	static const char *const levels[] = { "error", "warning", "info", "detail" };
	time_t seconds = entry->unix_us / G_USEC_PER_SEC;
	struct tm parts;
	char when[48];
	size_t length = strftime(when, sizeof when, "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(when + length, sizeof when - length, ".%03dZ",
		 (int)(entry->unix_us % G_USEC_PER_SEC / 1000));
	table_number(table, entry->serial);
	table_number(table, entry->unix_us);
	table_string(table, when);
	table_string(table, levels[entry->level]);
	table_string(table, entry->kind);
	table_string(table, entry->text);
}

static bool answer_events(struct api_call *call, GError **error)
{
	uint64_t last = UINT64_MAX;

	if (!call->cursor && (!api_number(call, "since", UINT64_MAX, &call->cursor, error) ||
			      !api_number(call, "last", UINT64_MAX, &last, error)))
		return false;
	g_autoptr(GArray) entries = journal_since(call->parts->journal, call->cursor);

	for (unsigned i = 0; i < entries->len; i++) {
		const struct journal_entry *entry =
			&g_array_index(entries, struct journal_entry, i);

		if (entries->len - i <= last)
			put_entry(entry, call->table);
		call->cursor = entry->serial;
	}
	return true;
}

const struct api_route event_routes[] = {
	{ "GET", "/api/v1/events", "The latest entries of the log, oldest first", answer_events,
	  API_EARLY, parameters, &event_list },
	{ "GET", "/api/v1/events/stream", "The same, and then each new one, as server-sent events",
	  answer_events, API_STREAM, parameters, &event_list, .type = "text/event-stream" },
	{ 0 },
};
