/* The options that every list takes, and printing one that the manager has made. */
#pragma once

#include "api/table.h"
#include "weft/client.h"

struct listing_options {
	char **where, *limit;
	gboolean csv;
};

extern struct listing_options listing_options;

/* clang-format off */
#define LISTING_OPTIONS \
	{ "where", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &listing_options.where, \
	  "Only rows whose column fits, with * and ?; may be repeated", "COLUMN=PATTERN" }, \
	{ "limit", 0, 0, G_OPTION_ARG_STRING, &listing_options.limit, "At most this many rows", "N" }, \
	{ "csv", 0, 0, G_OPTION_ARG_NONE, &listing_options.csv, "Report as CSV" }
/* clang-format on */

/* Adds the filters to an address. `words` are the command's arguments: a row must have each. */
bool listing_filter(GString *address, char **words, GError **error);

/* The same with the format, and prints the answer. */
enum exit_code listing_print(GString *address, char **words, GError **error);

/* An empty table with the same filters and format, for a list that is made here. */
struct table *listing_table(const struct table_shape *shape, GError **error);
