#include "api/table.h"

#include <jansson.h>

#include "files/text.h"

enum { MOST_COLUMNS = 64, MOST_FILTERS = 32, NULL_CELL = -1 };

struct filter {
	int column; /* -1 for any */
	GPatternSpec *pattern;
};

struct table {
	const struct table_shape *shape;
	enum table_format format;
	unsigned columns, next, filter_count;
	uint64_t matched, limit;
	struct filter filters[MOST_FILTERS];
	GString *row; /* its cells, each with a NUL */
	ssize_t starts[MOST_COLUMNS];
	GString *
		out; /* for text: the cells of every row, in the same way, until widths are known */
	size_t widths[MOST_COLUMNS];
};

static const struct {
	const char *name, *type;
} formats[] = {
	[TABLE_JSON] = { "json", "application/json" },
	[TABLE_CSV] = { "csv", "text/csv; charset=utf-8" },
	[TABLE_TEXT] = { "text", "text/plain; charset=utf-8" },
	[TABLE_EVENTS] = { "events", "text/event-stream" },
};

struct table *table_new(const struct table_shape *shape, enum table_format format)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){ shape, format, .limit = UINT64_MAX, .row = g_string_new(NULL),
				 .out = g_string_new(NULL) };
	while (shape->columns[table->columns].name)
		table->columns++;
	g_assert(table->columns <= MOST_COLUMNS);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	for (unsigned i = 0; i < table->filter_count; i++)
		g_pattern_spec_free(table->filters[i].pattern);
	g_string_free(table->row, true);
	g_string_free(table->out, true);
	g_free(table);
}

static int find_column(const struct table_shape *shape, const char *name)
{
	for (int i = 0; shape->columns[i].name; i++)
		if (g_str_equal(shape->columns[i].name, name))
			return i;
	return -1;
}

bool table_has_option(const struct table_shape *shape, const char *name)
{
	return g_strv_contains((const char *[]){ "format", "limit", "match", NULL }, name) ||
	       find_column(shape, name) >= 0;
}

static bool choose_format(struct table *table, const char *name, GError **error)
{
	for (enum table_format format = 0; format < TABLE_EVENTS; format++)
		if (g_str_equal(name, formats[format].name) && table->format != TABLE_EVENTS) {
			table->format = format;
			return true;
		}
	return error_fail(error, "the format cannot be \"%s\"; a list has json, csv and text",
			  text_shown(name).text);
}

bool table_option(struct table *table, const char *name, const char *value, GError **error)
{
	if (g_str_equal(name, "format"))
		return choose_format(table, value, error);
	if (g_str_equal(name, "limit"))
		return text_parse_number(value, UINT64_MAX, &table->limit) ||
		       error_fail(error, "the limit cannot be \"%s\"; give a number",
				  text_shown(value).text);
	if (table->filter_count == MOST_FILTERS)
		return error_fail(error, "a list takes at most %d filters", MOST_FILTERS);
	int column = find_column(table->shape, name);
	g_autofree char *valid = g_utf8_make_valid(value, -1);
	g_autofree char *lower = g_ascii_strdown(valid, -1);
	g_autofree char *part = g_strconcat("*", lower, "*", NULL);

	table->filters[table->filter_count++] =
		(struct filter){ column, g_pattern_spec_new(column < 0 ? part : lower) };
	return true;
}

static const char *cell(const struct table *table, unsigned column)
{
	return table->starts[column] == NULL_CELL ? NULL : table->row->str + table->starts[column];
}

static bool passes(const struct table *table)
{
	g_autofree char *lower = g_memdup2(table->row->str, table->row->len + 1);
	uint64_t filtered = 0, fitted = 0;

	for (size_t i = 0; i < table->row->len; i++)
		lower[i] = g_ascii_tolower(lower[i]);
	for (unsigned i = 0; i < table->filter_count; i++) {
		const struct filter *filter = &table->filters[i];
		bool anywhere = filter->column < 0, fits = false;
		unsigned end = anywhere ? table->columns : (unsigned)filter->column + 1;

		for (unsigned at = MAX(filter->column, 0); at < end && !fits; at++)
			fits = g_pattern_spec_match_string(
				filter->pattern, cell(table, at) ? lower + table->starts[at] : "");
		if (anywhere && !fits)
			return false;
		filtered |= anywhere ? 0 : 1ULL << filter->column;
		fitted |= anywhere || !fits ? 0 : 1ULL << filter->column;
	}
	return filtered == fitted;
}

static void put_json_string(GString *out, const char *text)
{
	if (!strpbrk(text, "\"\\")) {
		g_string_append_c(out, '"');
		g_string_append(out, text);
		g_string_append_c(out, '"');
		return;
	}
	json_auto_t *string = json_string(text);
	g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);

	g_string_append(out, quoted);
}

static void put_json(struct table *table)
{
	GString *out = table->out;

	if (table->format == TABLE_EVENTS)
		g_string_append_printf(out, "id: %s\ndata: ", cell(table, 0));
	else
		g_string_append(out, table->matched > 1 ? ",\n" : "\n");
	for (unsigned i = 0; i < table->columns; i++) {
		const char *text = cell(table, i);

		g_string_append_c(out, i ? ',' : '{');
		g_string_append_c(out, '"');
		g_string_append(out, table->shape->columns[i].name);
		g_string_append_c(out, '"');
		g_string_append_c(out, ':');
		if (text && table->shape->columns[i].type == TABLE_STRING)
			put_json_string(out, text);
		else
			g_string_append(out, text ? text : "null");
	}
	g_string_append(out, table->format == TABLE_EVENTS ? "}\n\n" : "}");
}

/* A spreadsheet runs what begins like a formula, quoted or not, unless an apostrophe is first. */
static void put_csv_string(GString *out, const char *text)
{
	char first = text[strspn(text, " ")];

	g_string_append(out, first && strchr("=+-@", first) ? "\"'" : "\"");
	for (; *text; text++) {
		if (*text == '"')
			g_string_append_c(out, '"');
		g_string_append_c(out, *text);
	}
	g_string_append_c(out, '"');
}

static void put_csv(struct table *table)
{
	for (unsigned i = 0; i < table->columns; i++) {
		const char *text = cell(table, i);

		if (text && table->shape->columns[i].type == TABLE_STRING)
			put_csv_string(table->out, text);
		else if (text)
			g_string_append(table->out, text);
		g_string_append_c(table->out, i + 1 < table->columns ? ',' : '\n');
	}
}

static void keep_for_text(struct table *table)
{
	for (unsigned i = 0; i < table->columns; i++) {
		const char *text = cell(table, i) ? cell(table, i) : "-";

		if (table->shape->columns[i].detail)
			continue;
		table->widths[i] = MAX(table->widths[i], (size_t)g_utf8_strlen(text, -1));
		g_string_append_len(table->out, text, (ssize_t)strlen(text) + 1);
	}
}

static void end_row(struct table *table)
{
	if ((!table->filter_count || passes(table)) && ++table->matched <= table->limit)
		(table->format == TABLE_CSV    ? put_csv
		 : table->format == TABLE_TEXT ? keep_for_text
					       : put_json)(table);
	g_string_truncate(table->row, 0);
	table->next = 0;
}

static void add_cell(struct table *table, const char *text, size_t length)
{
	table->starts[table->next++] = text ? (ssize_t)table->row->len : NULL_CELL;
	if (text)
		g_string_append_len(table->row, text, (ssize_t)length + 1);
	if (table->next == table->columns)
		end_row(table);
}

void table_string(struct table *table, const char *text)
{
	size_t plain = 0;

	while (text && g_ascii_isprint(text[plain]))
		plain++;
	if (!text || !text[plain]) {
		add_cell(table, text, plain);
		return;
	}
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	for (char *at = valid, *next; *at; at = next) {
		next = g_utf8_next_char(at);
		if (g_unichar_iscntrl(g_utf8_get_char(at)))
			memset(at, '?', next - at);
	}
	add_cell(table, valid, strlen(valid));
}

void table_number(struct table *table, uint64_t number)
{
	char digits[24] = "", *end = digits + sizeof digits - 1, *at = end;

	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	add_cell(table, at, end - at);
}

void table_flag(struct table *table, bool flag)
{
	table_string(table, flag ? "true" : "false");
}

void table_guid(struct table *table, uint64_t guid)
{
	char text[] = "0x0000000000000000";

	for (char *at = text + sizeof text - 2; guid; guid >>= 4)
		*at-- = "0123456789abcdef"[guid & 15];
	add_cell(table, text, sizeof text - 1);
}

/* Takes the cells of one line, and returns those of the next. */
static const char *align_line(const struct table *table, const char *cells, GString *out)
{
	size_t gap = 0;

	for (unsigned i = 0; i < table->columns; i++) {
		const struct table_column *column = &table->shape->columns[i];

		if (column->detail)
			continue;
		size_t width = MAX(table->widths[i], strlen(column->name)), start = out->len;
		size_t spare = width - g_utf8_strlen(cells, -1);
		bool to_right = column->type == TABLE_NUMBER;

		g_string_set_size(out, start + gap + (to_right ? spare : 0));
		memset(out->str + start, ' ', out->len - start);
		g_string_append(out, cells);
		gap = 2 + (to_right ? 0 : spare);
		cells += strlen(cells) + 1;
	}
	g_string_append_c(out, '\n');
	return cells;
}

static void take_text(const struct table *table, GString *out)
{
	g_autoptr(GString) titles = g_string_new(NULL);

	for (const struct table_column *column = table->shape->columns; column->name; column++)
		if (!column->detail)
			g_string_append_len(titles, column->name,
					    (ssize_t)strlen(column->name) + 1);
	align_line(table, g_string_ascii_up(titles)->str, out);
	for (const char *cells = table->out->str; cells < table->out->str + table->out->len;)
		cells = align_line(table, cells, out);
}

const char *table_take(struct table *table, GString *out)
{
	if (table->format == TABLE_JSON)
		g_string_append_printf(out, "{\"%s\":[", table->shape->name);
	for (unsigned i = 0; table->format == TABLE_CSV && i < table->columns; i++)
		g_string_append_printf(out, "%s%c", table->shape->columns[i].name,
				       i + 1 < table->columns ? ',' : '\n');
	if (table->format == TABLE_TEXT)
		take_text(table, out);
	else
		g_string_append_len(out, table->out->str, (ssize_t)table->out->len);
	if (table->format == TABLE_JSON)
		g_string_append_printf(out, "\n],\"matched\":%" G_GUINT64_FORMAT "}\n",
				       table->matched);
	g_string_truncate(table->out, 0);
	return formats[table->format].type;
}
