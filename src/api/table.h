/*
 * Every list: rows go in, and filtered JSON, CSV or aligned text comes out. A fabric has up to
 * 150,000 cables, so rows are written as they come and no tree of JSON values is built.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum table_type { TABLE_STRING, TABLE_NUMBER, TABLE_FLAG };

struct table_column {
	const char *name;
	enum table_type type;
	const char *help;
	bool detail; /* left out of the text form */
};

/* As JSON: {"NAME": [{COLUMN: VALUE, ...}, ...], "matched": N}, counting rows past the limit. */
struct table_shape {
	const char *name;
	const struct table_column *columns; /* ends with a row of zeros */
};

/* TABLE_EVENTS is for an event stream; the first column is the event's id. */
enum table_format { TABLE_JSON, TABLE_CSV, TABLE_TEXT, TABLE_EVENTS };

struct table *table_new(const struct table_shape *shape, enum table_format format);
void table_free(struct table *table);

/*
 * Before the first row. `name` is "format", "limit", "match" (a part of any cell) or a column,
 * whose whole cell must fit a pattern with * and ?. Case is ignored. A row must pass every column
 * that is filtered, by any one of the patterns for it.
 */
bool table_option(struct table *table, const char *name, const char *value, GError **error);
bool table_has_option(const struct table_shape *shape, const char *name);

/* Cells, in the order of the columns. The last one ends the row. NULL is null, in any column. */
void table_string(struct table *table, const char *text);
void table_number(struct table *table, uint64_t number);
void table_flag(struct table *table, bool flag);
void table_guid(struct table *table, uint64_t guid);

/* Appends all that has not been taken yet, and returns its media type. */
const char *table_take(struct table *table, GString *out);
