#include "weft/listing.h"

#include "files/text.h"

struct listing_options listing_options;

static const char *format(void)
{
	return command_wants_json ? "json" : listing_options.csv ? "csv" : "text";
}

/* NULL unless it is COLUMN=PATTERN. */
static char **split_filter(const char *filter, GError **error)
{
	if (strchr(filter, '='))
		return g_strsplit(filter, "=", 2);
	error_fail(error, "--where takes COLUMN=PATTERN, not \"%s\"", text_shown(filter).text);
	return NULL;
}

bool listing_filter(GString *address, char **words, GError **error)
{
	for (char **filter = listing_options.where; filter && *filter; filter++) {
		g_auto(GStrv) parts = split_filter(*filter, error);

		if (!parts)
			return false;
		client_add(address, parts[0], parts[1]);
	}
	client_add_all(address, "match", words);
	client_add(address, "limit", listing_options.limit);
	return true;
}

enum exit_code listing_print(GString *address, char **words, GError **error)
{
	client_add(address, "format", format());
	g_autoptr(GString) list = listing_filter(address, words, error)
					  ? client_ask("GET", address->str, error)
					  : NULL;

	if (!list)
		return EXIT_USAGE;
	fwrite(list->str, 1, list->len, stdout);
	return EXIT_OK;
}

struct table *listing_table(const struct table_shape *shape, GError **error)
{
	struct table *table = table_new(shape, TABLE_TEXT);
	bool fine = table_option(table, "format", format(), error) &&
		    (!listing_options.limit ||
		     table_option(table, "limit", listing_options.limit, error));

	for (char **filter = listing_options.where; fine && filter && *filter; filter++) {
		g_auto(GStrv) parts = split_filter(*filter, error);

		fine = parts && (table_has_option(shape, parts[0])
					 ? table_option(table, parts[0], parts[1], error)
					 : error_fail(error, "there is no column \"%s\"",
						      text_shown(parts[0]).text));
	}
	if (!fine)
		table_free(g_steal_pointer(&table));
	return table;
}
