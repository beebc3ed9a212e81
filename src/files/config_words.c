/* What the readers of policy files share. */
#include "files/config_files.h"

enum { MAX_NOTES = 100, MAX_LISTED = 400, LONGEST_KEYWORD = 62 };

bool config_parse_number(const char *word, uint64_t most, uint64_t *value)
{
	if (word[0] == '0' && g_ascii_isdigit(word[1]))
		return g_ascii_string_to_unsigned(word, 8, 0, most, value, NULL);
	return text_parse_number(word, most, value);
}

bool config_number(const struct text *text, const char *word, const char *what, uint64_t least,
		   uint64_t most, uint64_t *value, GError **error)
{
	if (word && config_parse_number(word, most, value) && *value >= least)
		return true;
	return text_fail(text, error,
			 "\"%s\" will not do for %s; give a number from %" G_GUINT64_FORMAT
			 " to %" G_GUINT64_FORMAT ", with 0x if it is hexadecimal",
			 text_shown(word ? word : "").text, what, least, most);
}

char *config_item(char **cursor, const char *separators)
{
	char *item = strsep(cursor, separators);

	return item ? g_strchomp(text_skip_blanks(item)) : NULL;
}

void config_note(GPtrArray *notes, const struct text *text, const char *format, ...)
{
	va_list arguments;

	if (notes->len == MAX_NOTES)
		g_ptr_array_add(notes, g_strdup("further warnings about the files are left out"));
	if (notes->len > MAX_NOTES)
		return;

	GString *note = g_string_new(NULL);

	if (text)
		g_string_printf(note, "%s:%u: ", text->name, text->line);
	va_start(arguments, format);
	g_string_append_vprintf(note, format, arguments);
	va_end(arguments);
	g_ptr_array_add(notes, g_string_free(note, false));
}

void config_note_unsupported(GPtrArray *notes, const struct text *text, const GPtrArray *names)
{
	g_autoptr(GString) list = g_string_new(NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	unsigned count = 0;

	for (unsigned i = 0; i < names->len; i++)
		if (g_hash_table_add(seen, names->pdata[i]) && ++count <= MAX_LISTED)
			g_string_append_printf(list, "%s%s", i ? ", " : "",
					       (char *)names->pdata[i]);
	if (count)
		config_note(notes, NULL, "%s: %u %s not supported and ignored: %s%s", text->name,
			    count, count == 1 ? "option is" : "options are", list->str,
			    count > MAX_LISTED ? ", ..." : "");
}

void config_store(void *field, size_t size, uint64_t value)
{
	if (size == 1)
		*(uint8_t *)field = value;
	else if (size == 2)
		*(uint16_t *)field = value;
	else if (size == 4)
		*(uint32_t *)field = value;
	else
		*(uint64_t *)field = value;
}

static bool same_letter(char a, char b)
{
	return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* A slip is a letter added, dropped or changed, or two that are swapped. */
static bool within_slips(const char *a, const char *b, unsigned slips)
{
	while (*a && same_letter(*a, *b))
		a++, b++;
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= slips;
	if (!slips--)
		return false;
	return within_slips(a + 1, b, slips) || within_slips(a, b + 1, slips) ||
	       within_slips(a + 1, b + 1, slips) ||
	       (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) &&
		within_slips(a + 2, b + 2, slips));
}

bool config_resembles(const char *word, const char *known)
{
	return strlen(word) <= LONGEST_KEYWORD &&
	       within_slips(word, known, strlen(known) < 10 ? 1 : 2);
}
