/* Numbers, ranges and rules, as both forms of the QoS policy need them. */
#include "files/qos_reader.h"

/* P_Keys lose their membership bit, which may cut a range in two. */
static void add_pkeys(GArray **ranges, uint64_t first, uint64_t last)
{
	if (first < PKEY_FULL_MEMBER)
		ranges_add(ranges, first, MIN(last, PKEY_DEFAULT));
	if (last >= PKEY_FULL_MEMBER)
		ranges_add(ranges, MAX(first, PKEY_FULL_MEMBER) - PKEY_FULL_MEMBER,
			   last - PKEY_FULL_MEMBER);
}

const struct number_kind qos_guids = { "a port GUID", UINT64_MAX };
const struct number_kind qos_pkeys = { "a P_Key", 0xffff };
const struct number_kind qos_classes = { "a QoS class", 0xfff };
const struct number_kind qos_services = { "a service ID", UINT64_MAX };

bool qos_read_ranges(struct qos_reader *reader, char *list, const struct number_kind *kind,
		     GArray **ranges)
{
	for (char *item; (item = config_item(&list, ","));) {
		const char *from = config_item(&item, "-"),
			   *to = item ? text_skip_blanks(item) : from;
		uint64_t a, b;

		if (!config_number(reader->text, from, kind->what, 0, kind->most, &a,
				   reader->error) ||
		    !config_number(reader->text, to, kind->what, 0, kind->most, &b, reader->error))
			return false;
		(kind == &qos_pkeys ? add_pkeys : ranges_add)(ranges, kind->base + MIN(a, b),
							      kind->base + MAX(a, b));
	}
	return true;
}

bool qos_read_code(struct qos_reader *reader, const char *key, const char *word, unsigned least,
		   unsigned most, uint8_t *code)
{
	uint64_t value;

	if (*code != QOS_UNSET)
		return qos_fail(reader, "%s is given twice", key);
	if (!config_number(reader->text, word, key, least, most, &value, reader->error))
		return false;
	*code = value;
	return true;
}

struct qos_rule *qos_add_rule(struct qos_reader *reader, GPtrArray *rules,
			      const struct qos_level *level)
{
	struct qos_rule *rule = g_new0(struct qos_rule, 1);

	rule->origin = config_origin(reader->text);
	rule->level = level;
	g_ptr_array_add(rules, rule);
	return rule;
}

void qos_add_index(GArray **groups, unsigned index)
{
	if (!*groups)
		*groups = g_array_new(false, false, sizeof(index));
	g_array_append_val(*groups, index);
}
