/* opensm.conf, read and written, and its manual. */
#include "files/config_files.h"
#include "files/option_table.h"

/* Values are interned, and so never freed. */
enum { MAX_NAME = 64, MAX_SETTINGS = 20000 };

/* Sites also write "name=value" and "name: value", and put quotes round a value. */
static char *cut_value(char *end_of_name)
{
	char *value = text_skip_blanks(end_of_name);

	if (*value == '=' || *value == ':')
		value = text_skip_blanks(value + 1);
	else if (value == end_of_name && *value)
		return NULL;
	*end_of_name = '\0';

	size_t length = strlen(value);

	if (length >= 2 && (*value == '"' || *value == '\'') && value[length - 1] == *value) {
		value[length - 1] = '\0';
		value++;
	}
	return value;
}

static bool check_unknown(const struct text *text, const char *name, GError **error)
{
	option_each_row(row)
		if ((row->protects || row->type == OPTION_KEY || row->type == OPTION_REFUSED) &&
		    config_resembles(name, row->name))
			return text_fail(
				text, error,
				"there is no option %s, and %s is too important to guess at; "
				"correct or remove the line",
				name, row->name);
	return true;
}

bool options_read(struct options *options, struct text *text, GString *skipped, GPtrArray *notes,
		  GError **error)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();
	unsigned settings = 0;

	for (char *name; (name = text_next_statement(text));) {
		size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
		const char *value = cut_value(name + length);
		g_autoptr(GError) why = NULL;

		/* The line is not shown, since it could be a key that has lost its name. */
		if (!value || !g_ascii_isalpha(*name) || length > MAX_NAME || strstr(name, "0x"))
			return text_fail(text, error,
					 "this is not an option's name and its value; correct the "
					 "line, or start it with '#'");

		const struct option_row *row = option_find(g_strdelimit(name, "-", '_'));

		if (!row && (!check_unknown(text, name, error) || !text_pass_over(text, error)))
			return false;
		if (++settings > MAX_SETTINGS)
			return text_fail(text, error,
					 "past the limit of %d settings; is it the right file?",
					 MAX_SETTINGS);
		if (!row)
			g_ptr_array_add(unknown, name);
		else if (!option_set(options, row, value, &why))
			return text_fail(text, error, "%s", why->message);
		if (!row || !option_works(row))
			g_string_append_printf(skipped, "%s %s\n", name, value);
	}
	config_note_unsupported(notes, text, unknown);
	return true;
}

char *options_to_string(const struct options *options)
{
	GString *out = g_string_new("# Options for weftd, in the format of opensm.conf.\n");
	const char *heading = NULL;

	option_each_row(row) {
		if (row->type == OPTION_HEADING)
			heading = row->help;
		if (!option_works(row) || row->alias)
			continue;

		g_autofree char *values = option_values(row);

		if (heading)
			g_string_append_printf(out, "\n#\n# %s\n#\n", g_steal_pointer(&heading));
		g_string_append_printf(out, "\n# %s\n# Takes %s.\n%s ", row->help, values,
				       row->name);
		option_print(options, row, out);
		g_string_append_c(out, '\n');
	}
	return g_string_free(out, false);
}

static void append_manual_row(GString *out, const struct option_row *row)
{
	g_string_append_printf(out, "| `%s` |", row->name);
	if (row->letter)
		g_string_append_printf(out, " `-%c`", row->letter);
	if (row->flag)
		g_string_append_printf(out, " `--%s`", row->flag);
	if (!option_works(row)) {
		g_string_append_printf(out, " | | | %s: %s. |\n",
				       row->type == OPTION_REFUSED ? "**Stops the start if on**"
								   : "**Not needed**",
				       row->help);
		return;
	}

	g_autofree char *values = option_values(row);

	g_string_append_printf(out, " | %s | ", values);
	if (row->type != OPTION_KEY) {
		option_print(&default_options, row, g_string_append_c(out, '`'));
		g_string_append_c(out, '`');
	}
	g_string_append_printf(out, " | %s |\n", row->help);
}

char *options_manual(void)
{
	GString *out = g_string_new(
		"# Options\n\n"
		"Every option of `opensm.conf` and the flag that sets it. `weftd --option NAME=VALUE` "
		"sets any of them.\n[configuration.md](configuration.md) covers the files and their "
		"syntax. This page is made from\n`src/files/option_table.c`: after a change there, run "
		"`WEFT_UPDATE=1 build/unit/policy_options_test`.\n");

	option_each_row(row) {
		if (row->type == OPTION_HEADING)
			g_string_append_printf(
				out,
				"\n## %s\n\n| Option | Flag | Takes | Default | Effect |\n"
				"|---|---|---|---|---|\n",
				row->help);
		else
			append_manual_row(out, row);
	}
	return g_string_free(out, false);
}
