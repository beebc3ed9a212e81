/* The named definitions of opafm.xml: device groups, applications and QoS groups. */
#include "files/opafm.h"

enum { MAX_NESTING = 32, MAX_DEFINITIONS = 4096, MAX_INCLUDED = 4000000 };

struct choice {
	const char *element, *word;
	unsigned bits;
};

static const struct choice device_choices[] = {
	{ "Select", "All", PORTS_ALL },
	{ "Select", "Self", PORTS_SELF },
	{ "Select", "SWE0", PORTS_ENHANCED_PORT0 },
	{ "Select", "HFIDirectConnect", PORTS_BACK_TO_BACK },
	{ "Select", "AllMgmtAllowed", PORTS_MANAGEMENT },
	{ "Select", "TFIs", PORTS_TARGETS },
	{ "NodeType", "FI", PORTS_ADAPTERS },
	{ "NodeType", "SW", PORTS_SWITCHES },
	{ NULL },
};

static const struct choice application_choices[] = {
	{ "Select", "SA", SELECT_SA },
	{ "Select", "PM", SELECT_PM },
	{ "Select", "UnmatchedServiceID", SELECT_UNMATCHED_SERVICES },
	{ "Select", "UnmatchedMGID", SELECT_UNMATCHED_MGIDS },
	{ NULL },
};

static bool choose(struct opafm *file, const struct element *element, const struct choice *choice,
		   unsigned *bits)
{
	g_autoptr(GString) words = g_string_new(NULL);

	for (; choice->word; choice++) {
		if (!element_is(element, choice->element))
			continue;
		if (config_is(element->text, choice->word)) {
			*bits |= choice->bits;
			return true;
		}
		g_string_append_printf(words, " %s", choice->word);
	}
	return opafm_fail(file, element, "\"%s\" will not do for <%s>; give one of%s",
			  text_shown(element->text).text, element->name, words->str);
}

/* Moves past "[4-12]" or "[4]". */
static bool take_bounds(char **cursor, uint64_t *first, uint64_t *last)
{
	if (!text_take(cursor, "[") || !text_take_decimal(cursor, first))
		return false;
	*last = *first;
	return (!text_take(cursor, "-") || text_take_decimal(cursor, last)) && *first <= *last &&
	       text_take(cursor, "]");
}

static bool add_description(struct opafm *file, const struct element *element,
			    struct port_group *group)
{
	struct description_pattern pattern = { .last_port = NODE_MAX_PORTS };
	bool good = *element->text && g_strlcpy(pattern.text, element->text, sizeof(pattern.text)) <
					      sizeof(pattern.text);

	for (char *at = pattern.text, *open; good && (open = at = strchr(at, '['));) {
		uint64_t first, last;

		good = take_bounds(&at, &first, &last);
		if (good && open > pattern.text && open[-1] == ':' && !*at) {
			good = last <= NODE_MAX_PORTS;
			pattern.first_port = first;
			pattern.last_port = last;
			open[-1] = '\0';
		}
	}
	if (!good)
		return opafm_fail(
			file, element,
			"\"%s\" will not do for <NodeDesc>; give up to 128 characters, with "
			"ranges such as node[01-16]:[1-2]",
			text_shown(element->text).text);
	port_group_add_pattern(group, &pattern);
	return true;
}

static bool add_guid(struct opafm *file, const struct element *element, GArray **guids)
{
	uint64_t guid;

	if (!opafm_number(file, element, 1, UINT64_MAX, &guid))
		return false;
	ranges_add(guids, guid, guid);
	return true;
}

/* A NULL `other` is a failure that has been reported. */
bool opafm_include(struct opafm *file, const struct element *name, struct port_group *group,
		   const struct port_group *other)
{
	if (!other)
		return false;
	file->included += port_group_size(other);
	if (file->included > MAX_INCLUDED)
		return opafm_fail(file, name,
				  "device groups, counted at each use, have over %d entries",
				  MAX_INCLUDED);
	port_group_include(group, other);
	return true;
}

static const struct port_group *build_group(struct opafm *file, struct element *definition,
					    unsigned depth);

static bool add_devices(struct opafm *file, const struct element *element, struct port_group *group,
			unsigned depth)
{
	if (element_is(element, "PortGUID"))
		return add_guid(file, element, &group->port_guids);
	if (element_is(element, "NodeGUID"))
		return add_guid(file, element, &group->node_guids);
	if (element_is(element, "SystemImageGUID"))
		return add_guid(file, element, &group->system_guids);
	if (element_is(element, "NodeDesc"))
		return add_description(file, element, group);
	if (!element_is(element, "IncludeGroup"))
		return element_is(element, "Name") ||
		       choose(file, element, device_choices, &group->kinds);
	if (depth == MAX_NESTING)
		return opafm_fail(
			file, element,
			"device groups include each other in a circle, or more than %d deep",
			MAX_NESTING);

	const struct port_group *other =
		build_group(file, opafm_lookup(file, file->device_groups, element), depth + 1);

	return opafm_include(file, element, group, other);
}

static const struct port_group *build_group(struct opafm *file, struct element *definition,
					    unsigned depth)
{
	struct port_group *group = g_hash_table_lookup(file->built_groups, definition);

	if (group || !definition)
		return group;
	group = port_group_new(element_find(definition, "Name")->text);
	element_each_child(child, definition) {
		if (!add_devices(file, child, group, depth)) {
			port_group_unref(group);
			return NULL;
		}
	}
	port_group_seal(group);
	g_hash_table_insert(file->built_groups, definition, group);
	return group;
}

const struct port_group *opafm_device_group(struct opafm *file, const struct element *name)
{
	return build_group(file, opafm_lookup(file, file->device_groups, name), 0);
}

/* `sign` is '-' between the ends of a range, '*' before a mask, or 0. */
static bool add_services(struct virtual_fabric *fabric, char *value, char sign)
{
	uint64_t first, second;

	if (!config_parse_number(config_item(&value, (char[]){ sign, 0 }), UINT64_MAX, &first))
		return false;
	second = first;
	if (sign && (!value || !config_parse_number(text_skip_blanks(value), UINT64_MAX, &second)))
		return false;
	if (sign == '*')
		g_array_append_vals(fabric->masked_ids, &(struct masked_id){ first, second }, 1);
	else if (first <= second)
		ranges_add(&fabric->service_ids, first, second);
	return sign == '*' || first <= second;
}

static bool add_mgids(struct virtual_fabric *fabric, char *value, char sign)
{
	struct mgid_range range;

	memset(range.mask, 0xff, sizeof(range.mask));
	if (!opafm_parse_mgid(config_item(&value, (char[]){ sign, 0 }), range.first) ||
	    (sign && !opafm_parse_mgid(value, sign == '*' ? range.mask : range.last)))
		return false;
	for (size_t i = 0; sign != '-' && i < sizeof(range.mask); i++)
		range.last[i] = range.first[i] &= range.mask[i];
	g_array_append_val(fabric->mgids, range);
	return memcmp(range.first, range.last, sizeof(range.first)) <= 0;
}

static bool add_traffic(struct opafm *file, const struct element *element,
			struct virtual_fabric *fabric)
{
	static const struct {
		const char *name, *example;
		bool (*add)(struct virtual_fabric *fabric, char *value, char sign);
		char sign;
	} forms[] = {
		{ "ServiceID", "0x1234", add_services },
		{ "ServiceIDRange", "0x1200-0x12ff", add_services, '-' },
		{ "ServiceIDMasked", "0x1200*0xff00", add_services, '*' },
		{ "MGID", "0xff12401b80010000:0x1", add_mgids },
		{ "MGIDRange", "0xff12:0x1-0xff12:0x9", add_mgids, '-' },
		{ "MGIDMasked", "0xff12:0x0*0xffff:0x0", add_mgids, '*' },
	};
	g_autofree char *value = g_strdup(element->text);

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		if (element_is(element, forms[i].name))
			return forms[i].add(fabric, value, forms[i].sign) ||
			       opafm_fail(file, element,
					  "\"%s\" will not do for <%s>; its form is %s",
					  text_shown(element->text).text, element->name,
					  forms[i].example);
	return element_is(element, "Name") ||
	       choose(file, element, application_choices, &fabric->selects);
}

static bool enqueue(struct opafm *file, const struct element *name, GPtrArray *queue,
		    GHashTable *seen)
{
	struct element *application = opafm_lookup(file, file->applications, name);

	if (application && g_hash_table_add(seen, application))
		g_ptr_array_add(queue, application);
	return application;
}

bool opafm_add_applications(struct opafm *file, struct element *definition,
			    struct virtual_fabric *fabric)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	element_each_child(child, definition)
		if (element_is(child, "Application") && !enqueue(file, child, queue, seen))
			return false;
	for (unsigned i = 0; i < queue->len; i++) {
		const struct element *application = queue->pdata[i];

		element_each_child(child, application)
			if (element_is(child, "IncludeApplication")
				    ? !enqueue(file, child, queue, seen)
				    : !add_traffic(file, child, fabric))
				return false;
	}
	return true;
}

static bool index_names(struct opafm *file, const char *item, GHashTable *index, const char *single,
			const char *repeated)
{
	g_autofree char *section = g_strconcat(item, "s", NULL);
	g_autoptr(GPtrArray) items = opafm_items(file, section, item);

	for (unsigned i = 0; items && i < items->len; i++) {
		struct element *definition = items->pdata[i],
			       *name = element_find(definition, "Name");

		if (i == MAX_DEFINITIONS)
			return opafm_fail(file, definition, "the limit is %d of <%s>",
					  MAX_DEFINITIONS, item);
		if (!opafm_check_children(file, definition, single, repeated))
			return false;
		if (!name || !*name->text || !g_hash_table_insert(index, name->text, definition))
			return opafm_fail(file, definition, "each <%s> needs a <Name> of its own",
					  item);
	}
	return items;
}

static bool list_device_groups(struct opafm *file)
{
	g_autoptr(GPtrArray) items = opafm_items(file, "DeviceGroups", "DeviceGroup");

	for (unsigned i = 0; i < items->len; i++) {
		const struct port_group *group = build_group(file, items->pdata[i], 0);

		if (!group)
			return false;
		g_ptr_array_add(file->policy->device_groups, port_group_ref(group));
	}
	return true;
}

static bool add_counter_group(struct opafm *file, struct element *definition)
{
	const struct element *name = element_find(definition, "Name");
	bool enabled = true;

	if (!opafm_check_children(file, definition, "Name Enable", "Monitor") ||
	    !opafm_switch(file, element_find(definition, "Enable"), &enabled))
		return false;
	if (!enabled)
		return true;
	if (!name || !*name->text || file->policy->counter_groups->len == MAX_DEFINITIONS)
		return opafm_fail(file, definition,
				  "each <PmPortGroup> needs a <Name>, and the limit is %d of them",
				  MAX_DEFINITIONS);

	struct port_group *group = port_group_new(name->text);

	g_ptr_array_add(file->policy->counter_groups, group);
	element_each_child(child, definition) {
		if (!element_is(child, "Monitor"))
			continue;

		const struct port_group *monitored = opafm_device_group(file, child);

		if (!monitored || !opafm_include(file, child, group, monitored))
			return false;
	}
	port_group_seal(group);
	return true;
}

static bool list_counter_groups(struct opafm *file)
{
	g_autoptr(GPtrArray) items = opafm_items(file, "PmPortGroups", "PmPortGroup");

	for (unsigned i = 0; items && i < items->len; i++)
		if (!add_counter_group(file, items->pdata[i]))
			return false;
	return items;
}

bool opafm_read_definitions(struct opafm *file)
{
	return index_names(
		       file, "Application", file->applications, "Name",
		       "ServiceID ServiceIDRange ServiceIDMasked MGID MGIDRange MGIDMasked Select "
		       "IncludeApplication") &&
	       index_names(
		       file, "DeviceGroup", file->device_groups, "Name",
		       "PortGUID NodeGUID SystemImageGUID NodeDesc NodeType Select IncludeGroup") &&
	       index_names(file, "QOSGroup", file->qos_groups, "Name Enable " OPAFM_QOS_ELEMENTS,
			   "") &&
	       list_device_groups(file) && list_counter_groups(file);
}
