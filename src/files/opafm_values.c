/* The values in opafm.xml, and ways to find them. */
#include "files/opafm.h"

enum { LIFE_UNIT_NS = 4096, LIFE_WITHOUT_END = 31 };

static bool refuse(struct opafm *file, const struct element *element, const char *wanted)
{
	return opafm_fail(file, element, "\"%s\" will not do for <%s>; give %s",
			  text_shown(element->text).text, element->name, wanted);
}

bool opafm_number(struct opafm *file, const struct element *element, uint64_t least, uint64_t most,
		  uint64_t *value)
{
	if (!element)
		return true;
	file->text->line = element->line;
	return config_number(file->text, element->text, element->name, least, most, value,
			     file->error);
}

bool opafm_byte(struct opafm *file, const struct element *element, unsigned least, unsigned most,
		uint8_t *value)
{
	uint64_t number = *value;
	bool good = opafm_number(file, element, least, most, &number);

	*value = number;
	return good;
}

bool opafm_switch(struct opafm *file, const struct element *element, bool *value)
{
	uint64_t number = *value;
	bool good = opafm_number(file, element, 0, 1, &number);

	*value = number;
	return good;
}

bool opafm_time(struct opafm *file, const struct element *element, uint8_t *code)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "ns", 1 },	   { "us", 1000 },	 { "ms", 1000000 },
		      { "s", 1000000000 }, { "m", 60000000000 }, { "h", 3600000000000 } };
	char *unit = element ? element->text : NULL;
	uint64_t count = 0, ns;

	if (!element)
		return true;
	*code = LIFE_WITHOUT_END;
	if (config_is(unit, "infinite"))
		return true;

	bool counted = text_take_decimal(&unit, &count);

	for (size_t i = 0; counted && i < G_N_ELEMENTS(units); i++) {
		if (!config_is(text_skip_blanks(unit), units[i].name) ||
		    __builtin_mul_overflow(count, units[i].ns, &ns))
			continue;
		for (*code = 0; *code < LIFE_WITHOUT_END && (uint64_t)LIFE_UNIT_NS << *code < ns;)
			++*code;
		return true;
	}
	return refuse(file, element, "a time such as 8ms or 1s, or infinite");
}

bool opafm_mtu(struct opafm *file, const struct element *element, uint8_t *code)
{
	uint64_t bytes = 0;

	if (!element)
		return true;
	config_parse_number(element->text, UINT16_MAX, &bytes);
	for (*code = MTU_2048; *code <= MTU_10240; ++*code)
		if (mtu_bytes(*code) == bytes)
			return true;
	*code = QOS_UNSET;
	return config_is(element->text, "Unlimited") ||
	       refuse(file, element, "2048, 4096, 8192 or 10240");
}

bool opafm_rate(struct opafm *file, const struct element *element, uint8_t *code)
{
	/* Omni-Path has no codes of its own, and borrows InfiniBand's nearest. */
	static const struct {
		const char *name;
		uint8_t code;
	} rates[] = { { "12.5g", 11 }, { "25g", 15 },  { "37.5g", 7 }, { "50g", 12 },
		      { "75g", 9 },    { "100g", 16 }, { "200g", 17 }, { "Unlimited", QOS_UNSET } };

	for (size_t i = 0; element && i < G_N_ELEMENTS(rates); i++) {
		g_autofree char *with_unit = g_strconcat(element->text, "g", NULL);

		if (config_is(element->text, rates[i].name) ||
		    config_is(with_unit, rates[i].name)) {
			*code = rates[i].code;
			return true;
		}
	}
	return !element || refuse(file, element, "25g, 50g, 75g or 100g");
}

bool opafm_parse_mgid(char *word, uint8_t mgid[16])
{
	uint64_t upper, lower;

	if (!word || !config_parse_number(config_item(&word, ":"), UINT64_MAX, &upper) || !word ||
	    !config_parse_number(text_skip_blanks(word), UINT64_MAX, &lower))
		return false;
	wire_set(mgid, WIRE_BYTES(0, 8), upper);
	wire_set(mgid, WIRE_BYTES(8, 8), lower);
	return true;
}

bool opafm_check_children(struct opafm *file, const struct element *element, const char *single,
			  const char *repeated)
{
	g_auto(GStrv) once = g_strsplit(single, " ", -1);
	g_auto(GStrv) often = g_strsplit(repeated, " ", -1);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	element_each_child(child, element) {
		if (g_strv_contains((const char *const *)often, child->name))
			continue;
		if (!g_strv_contains((const char *const *)once, child->name))
			return opafm_fail(file, child, "<%s> has no <%s>; it takes %s%s%s",
					  element->name, text_shown(child->name).text, single,
					  *single && *repeated ? " " : "", repeated);
		if (!g_hash_table_add(seen, child->name))
			return opafm_fail(file, child, "<%s> is given twice; remove one",
					  child->name);
	}
	return true;
}

GPtrArray *opafm_items(struct opafm *file, const char *section, const char *item)
{
	g_autoptr(GPtrArray) items = g_ptr_array_new();

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++) {
		element_each_child(part, file->scopes[scope]) {
			if (!element_is(part, section))
				continue;
			if (!opafm_check_children(file, part, "", item))
				return NULL;
			element_each_child(child, part)
				g_ptr_array_add(items, child);
		}
	}
	return g_steal_pointer(&items);
}

struct element *opafm_lookup(struct opafm *file, GHashTable *definitions,
			     const struct element *name)
{
	struct element *found = g_hash_table_lookup(definitions, name->text);

	if (!found)
		opafm_fail(file, name, "<%s> names \"%s\", which is not defined; case matters",
			   name->name, text_shown(name->text).text);
	return found;
}

struct element *opafm_setting(struct opafm *file, const char *path)
{
	static const char *const sections[] = { "Shared", "Sm" };
	struct element *last = NULL;

	for (size_t scope = 0; scope < G_N_ELEMENTS(file->scopes); scope++) {
		for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
			g_autofree char *whole = g_strjoin("/", sections[i], path, NULL);
			struct element *found = element_find(
				file->scopes[scope], g_str_has_prefix(path, "Pm/") ? path : whole);

			last = found ? found : last;
		}
	}
	return last;
}
