/* The values of options, to and from text. */
#include <inttypes.h>

#include "files/config_files.h"
#include "files/option_table.h"

enum { DELAY_SHIFT_AT = 14, MULTIPLIER_MOST = (1 << DELAY_SHIFT_AT) - 1, MAX_TEXT = 4095 };

static const char null_word[] = "(null)";
static const char *const enforcements[] = { "off", "in", "out", "both" };

const struct option_row *option_find(const char *name)
{
	option_each_row(row)
		if (row->name && config_is(name, row->name))
			return row;
	return NULL;
}

static uint64_t most_of(const struct option_row *row)
{
	return row->most ? row->most : UINT64_MAX >> (64 - 8 * row->size);
}

static uint64_t load(const void *field, size_t size)
{
	if (size <= 2)
		return size == 1 ? *(const uint8_t *)field : *(const uint16_t *)field;
	return size == 4 ? *(const uint32_t *)field : *(const uint64_t *)field;
}

static bool parse_number(const struct option_row *row, char *word, void *field)
{
	uint64_t value;

	if (!config_parse_number(word, most_of(row), &value) || value < row->least)
		return false;
	config_store(field, row->size, value);
	return true;
}

static void print_number(const struct option_row *row, const void *field, GString *out)
{
	if (row->type == OPTION_NUMBER)
		g_string_append_printf(out, "%" PRIu64, load(field, row->size));
	else
		g_string_append_printf(out, "0x%0*" PRIx64, 2 * (int)row->size,
				       load(field, row->size));
}

static bool parse_switch(G_GNUC_UNUSED const struct option_row *row, char *word, void *field)
{
	*(bool *)field = config_is(word, "TRUE");
	return *(bool *)field || config_is(word, "FALSE");
}

static void print_switch(G_GNUC_UNUSED const struct option_row *row, const void *field,
			 GString *out)
{
	g_string_append(out, *(const bool *)field ? "TRUE" : "FALSE");
}

/* A file that protects the fabric may be set to nothing only in so many words. */
static bool parse_text(const struct option_row *row, char *word, void *field)
{
	if (strlen(word) > MAX_TEXT || strchr(word, '\n') || (!*word && row->protects))
		return false;
	*(const char **)field = *word && !config_is(word, null_word) ? g_intern_string(word) : NULL;
	return true;
}

static void print_text(G_GNUC_UNUSED const struct option_row *row, const void *field, GString *out)
{
	const char *text = *(const char *const *)field;

	g_string_append_printf(out, text && strchr(text, '#') ? "\"%s\"" : "%s",
			       text ? text : null_word);
}

static bool parse_limit(G_GNUC_UNUSED const struct option_row *row, char *word, void *field)
{
	uint64_t value;
	bool given = config_parse_number(word, UINT8_MAX, &value);

	*(int32_t *)field = given ? (int32_t)value : -1;
	return given || !strcmp(word, "-1");
}

static void print_limit(G_GNUC_UNUSED const struct option_row *row, const void *field, GString *out)
{
	g_string_append_printf(out, "%d", *(const int32_t *)field);
}

static bool parse_enforcement(G_GNUC_UNUSED const struct option_row *row, char *word, void *field)
{
	for (size_t i = 0; i < G_N_ELEMENTS(enforcements); i++) {
		*(uint8_t *)field = i;
		if (config_is(word, enforcements[i]))
			return true;
	}
	return false;
}

static void print_enforcement(G_GNUC_UNUSED const struct option_row *row, const void *field,
			      GString *out)
{
	g_string_append(out, enforcements[*(const uint8_t *)field]);
}

/* The next item of a list that may be "(null)" or end with a comma. */
static char *next_item(char **list)
{
	char *item = config_item(list, ",");

	return item && !*list && (!*item || config_is(item, null_word)) ? NULL : item;
}

static bool parse_pair(char *item, const char *separators, uint64_t first_most,
		       uint64_t second_most, uint64_t pair[2])
{
	return config_parse_number(config_item(&item, separators), first_most, &pair[0]) && item &&
	       config_parse_number(text_skip_blanks(item), second_most, &pair[1]);
}

static bool parse_arbitration(G_GNUC_UNUSED const struct option_row *row, char *list, void *field)
{
	struct arbitration *table = memset(field, 0, sizeof(*table));
	uint64_t pair[2];

	for (char *item; (item = next_item(&list)); table->count++) {
		if (table->count == ARBITRATION_ENTRIES ||
		    !parse_pair(item, ":", 14, UINT8_MAX, pair))
			return false;
		table->entries[table->count].lane = pair[0];
		table->entries[table->count].weight = pair[1];
	}
	return true;
}

static void print_arbitration(G_GNUC_UNUSED const struct option_row *row, const void *field,
			      GString *out)
{
	const struct arbitration *table = field;

	for (unsigned i = 0; i < table->count; i++)
		g_string_append_printf(out, "%s%u:%u", i ? "," : "", table->entries[i].lane,
				       table->entries[i].weight);
}

static bool parse_lane_map(G_GNUC_UNUSED const struct option_row *row, char *list, void *field)
{
	struct lane_map *map = memset(field, 0, sizeof(*map));
	uint64_t lane;

	for (char *item; (item = next_item(&list)); map->lanes[map->count++] = lane)
		if (map->count == SERVICE_LEVELS || !config_parse_number(item, 15, &lane))
			return false;
	return true;
}

static void print_lane_map(G_GNUC_UNUSED const struct option_row *row, const void *field,
			   GString *out)
{
	const struct lane_map *map = field;

	for (unsigned i = 0; i < map->count; i++)
		g_string_append_printf(out, "%s%u", i ? "," : "", map->lanes[i]);
}

static bool parse_port_mask(const struct option_row *row, char *word, void *field)
{
	uint8_t *mask = memset(field, 0, row->size);

	text_take(&word, "0x");

	size_t digits = strlen(word);

	if (!digits || digits > 2 * row->size || strspn(word, "0123456789abcdefABCDEF") != digits)
		return false;
	for (size_t i = 0; i < digits; i++)
		mask[row->size - 1 - i / 2] |= g_ascii_xdigit_value(word[digits - 1 - i])
					       << 4 * (i % 2);
	return true;
}

static void print_port_mask(const struct option_row *row, const void *field, GString *out)
{
	const uint8_t *mask = field;
	size_t first = 0;

	while (first + 1 < row->size && !mask[first])
		first++;
	g_string_append(out, "0x");
	for (size_t i = first; i < row->size; i++)
		g_string_append_printf(out, "%02x", mask[i]);
}

static bool parse_delay(G_GNUC_UNUSED const struct option_row *row, char *word, void *field)
{
	uint64_t pair[2];

	if (!parse_pair(word, ":", 3, MULTIPLIER_MOST, pair))
		return false;
	*(uint16_t *)field = pair[0] << DELAY_SHIFT_AT | pair[1];
	return true;
}

static void print_delay(G_GNUC_UNUSED const struct option_row *row, const void *field, GString *out)
{
	unsigned delay = *(const uint16_t *)field;

	g_string_append_printf(out, "%u:%u", delay >> DELAY_SHIFT_AT, delay & MULTIPLIER_MOST);
}

static bool parse_delays(const struct option_row *row, char *list, void *field)
{
	struct congestion_table *table = memset(field, 0, sizeof(*table));

	for (char *item; (item = next_item(&list));)
		if (table->count == CONGESTION_TABLE_ENTRIES ||
		    !parse_delay(row, item, &table->delays[table->count++]))
			return false;
	return true;
}

static void print_delays(const struct option_row *row, const void *field, GString *out)
{
	const struct congestion_table *table = field;

	for (unsigned i = 0; i < table->count; i++)
		print_delay(row, &table->delays[i], g_string_append(out, i ? "," : ""));
}

static bool parse_guids(const struct option_row *row G_GNUC_UNUSED, char *list, void *field)
{
	struct guid_list *guids = memset(field, 0, sizeof(*guids));

	for (char *item; !g_str_equal(list ? list : "", "(null)") && (item = next_item(&list));)
		if (guids->count == G_N_ELEMENTS(guids->guids) ||
		    !text_parse_guid(item, &guids->guids[guids->count++]))
			return false;
	return true;
}

static void print_guids(const struct option_row *row G_GNUC_UNUSED, const void *field, GString *out)
{
	const struct guid_list *guids = field;

	g_string_append(out, guids->count ? "" : "(null)");
	for (unsigned i = 0; i < guids->count; i++)
		g_string_append_printf(out, "%s0x%016" PRIx64, i ? "," : "", guids->guids[i]);
}

static bool parse_by_sl(const struct option_row *row, char *words, void *field)
{
	uint64_t pair[2];

	if (!parse_pair(words, " \t", SERVICE_LEVELS - 1, row->most, pair))
		return false;
	((uint16_t *)field)[pair[0]] = pair[1];
	return true;
}

static void print_by_sl(const struct option_row *row, const void *field, GString *out)
{
	const uint16_t *values = field;

	g_string_append_printf(out, "0 %u", values[0]);
	for (unsigned sl = 1; sl < SERVICE_LEVELS; sl++)
		if (values[sl])
			g_string_append_printf(out, "\n%s %u %u", row->name, sl, values[sl]);
}

static const struct {
	bool (*parse)(const struct option_row *row, char *value, void *field);
	void (*print)(const struct option_row *row, const void *field, GString *out);
	const char *values; /* NULL for the row's range */
} types[] = {
	[OPTION_SWITCH] = { parse_switch, print_switch, "TRUE or FALSE" },
	[OPTION_NUMBER] = { parse_number, print_number },
	[OPTION_HEX] = { parse_number, print_number },
	[OPTION_KEY] = { parse_number, print_number, "a 64-bit number" },
	[OPTION_TEXT] = { parse_text, print_text, "text, or (null)" },
	[OPTION_LIMIT] = { parse_limit, print_limit, "0 to 255, or -1" },
	[OPTION_ENFORCEMENT] = { parse_enforcement, print_enforcement, "both, in, out or off" },
	[OPTION_ARBITRATION] = { parse_arbitration, print_arbitration,
				 "up to 64 of LANE:WEIGHT (0 to 14, 0 to 255), with commas" },
	[OPTION_LANE_MAP] = { parse_lane_map, print_lane_map,
			      "up to 16 lanes (0 to 15), with commas" },
	[OPTION_PORT_MASK] = { parse_port_mask, print_port_mask, "up to 64 hexadecimal digits" },
	[OPTION_DELAY] = { parse_delay, print_delay, "SHIFT:MULTIPLIER (0 to 3, 0 to 16383)" },
	[OPTION_GUIDS] = { parse_guids, print_guids, "up to 32 GUIDs, with commas between" },
	[OPTION_DELAYS] = { parse_delays, print_delays,
			    "up to 128 of SHIFT:MULTIPLIER (0 to 3, 0 to 16383), with commas" },
	[OPTION_BY_SL] = { parse_by_sl, print_by_sl },
};

char *option_values(const struct option_row *row)
{
	if (types[row->type].values)
		return g_strdup(types[row->type].values);
	if (row->type == OPTION_BY_SL)
		return g_strdup_printf("an SL, then 0 to %" PRIu64, row->most);
	if (most_of(row) > UINT16_MAX && !row->most)
		return g_strdup_printf("a %zu-bit number%s", 8 * row->size,
				       row->least ? " above 0" : "");
	return g_strdup_printf("%" PRIu64 " to %" PRIu64, row->least, most_of(row));
}

/* NVIDIA's key switches are 0 to leave keys alone, 1 to clear them, and 2 to set them. */
static bool is_off(const struct option_row *row, const char *value)
{
	uint64_t number;

	return config_is(value, "FALSE") || config_is(value, null_word) ||
	       config_parse_number(value, row->most, &number);
}

bool option_set(struct options *options, const struct option_row *row, const char *value,
		GError **error)
{
	if (row->type == OPTION_REFUSED && !is_off(row, value))
		return error_fail(error,
				  "%s asks for protection that Weft does not give (%s); remove it "
				  "if the fabric may run without",
				  row->name, row->help);

	g_autofree char *copy = g_strdup(value);

	if (!option_works(row) || types[row->type].parse(row, copy, (char *)options + row->offset))
		return true;

	g_autofree char *values = option_values(row);

	if (row->type == OPTION_KEY)
		return error_fail(error, "%s needs %s, with 0x if it is hexadecimal", row->name,
				  values);
	return error_fail(error, "\"%s\" will not do for %s; give %s", text_shown(value).text,
			  row->name, values);
}

void option_print(const struct options *options, const struct option_row *row, GString *out)
{
	size_t before = out->len;

	types[row->type].print(row, (const char *)options + row->offset, out);
	if (out->len == before)
		g_string_append(out, null_word);
}
