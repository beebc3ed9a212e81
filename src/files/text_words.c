/* The words and numbers within a line. */
#include "files/text.h"

char *text_word(char **cursor)
{
	char *word = text_skip_blanks(*cursor);
	char *end = *word == '"' ? strchr(word + 1, '"') : NULL;

	if (!*word)
		return NULL;
	if (end)
		word++;
	else
		end = word + strcspn(word, " \t\r\n");
	*cursor = *end ? end + 1 : end;
	*end = 0;
	return word;
}

static bool has_hex_prefix(const char *at)
{
	return at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
}

/* The end of the digits; NULL if there are none, or too many. */
static inline const char *scan_digits(const char *at, unsigned base, uint64_t *value)
{
	const char *start = at;
	uint64_t sum = 0;

	for (; base == 16 ? g_ascii_isxdigit(*at) : g_ascii_isdigit(*at); at++) {
		unsigned digit = *at <= '9' ? *at - '0' : (*at | ' ') - 'a' + 10;

		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return NULL;
	}
	if (at == start)
		return NULL;
	*value = sum;
	return at;
}

bool text_parse_number(const char *word, uint64_t most, uint64_t *value)
{
	uint64_t number = 0;
	const char *end = has_hex_prefix(word) ? scan_digits(word + 2, 16, &number)
					       : scan_digits(word, 10, &number);

	if (!end || *end || number > most)
		return false;
	*value = number;
	return true;
}

bool text_parse_guid(const char *word, uint64_t *guid)
{
	char digits[17] = "";
	size_t count = 0;

	for (const char *at = word + (has_hex_prefix(word) ? 2 : 0); *at; at++) {
		if (*at == ':')
			continue;
		if (!g_ascii_isxdigit(*at) || count == 16)
			return false;
		digits[count++] = *at;
	}
	return (count == 16 || !strchr(word, ':')) && scan_digits(digits, 16, guid);
}

bool text_number(const struct text *text, const char *word, const char *what, uint64_t least,
		 uint64_t most, uint64_t *value, GError **error)
{
	if (word && text_parse_number(word, most, value) && *value >= least)
		return true;
	return text_fail(text, error,
			 "\"%s\" will not do for %s; give a number from %" G_GUINT64_FORMAT
			 " to %" G_GUINT64_FORMAT,
			 text_shown(word ? word : "").text, what, least, most);
}

bool text_guid(const struct text *text, const char *word, uint64_t *guid, GError **error)
{
	if (word && text_parse_guid(word, guid))
		return true;
	return text_fail(text, error,
			 "\"%s\" is not a GUID; give up to 16 hex digits, as in 0x0002c90300001234",
			 text_shown(word ? word : "").text);
}

bool text_take(char **cursor, const char *literal)
{
	char *at = text_skip_blanks(*cursor);

	for (; *literal; literal++)
		if (*literal == ' ' && g_ascii_isspace(*at))
			at = text_skip_blanks(at);
		else if (*at == *literal || (g_ascii_isalpha(*at) && (*at ^ ' ') == *literal))
			at++;
		else
			return false;
	*cursor = at;
	return true;
}

static bool move_to(char **cursor, const char *end)
{
	if (end)
		*cursor += end - *cursor;
	return end;
}

bool text_take_decimal(char **cursor, uint64_t *value)
{
	return move_to(cursor, scan_digits(text_skip_blanks(*cursor), 10, value));
}

bool text_take_hex(char **cursor, uint64_t *value)
{
	const char *at = text_skip_blanks(*cursor);

	return move_to(cursor, scan_digits(at + (has_hex_prefix(at) ? 2 : 0), 16, value));
}
