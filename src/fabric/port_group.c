#include "fabric/port_group.h"

#include <stdio.h>

#include "fabric/held.h"
#include "wire/ib_smp.h"
#include "wire/opa_port.h"

struct port_group *port_group_new(const char *name)
{
	struct port_group *group = g_atomic_rc_box_new0(struct port_group);

	group->name = g_strdup(name);
	return group;
}

struct port_group *port_group_ref(const struct port_group *group)
{
	return g_atomic_rc_box_acquire((struct port_group *)group);
}

static void release(void *box)
{
	struct port_group *group = box;

	g_free(group->name);
	ranges_free(group->port_guids);
	ranges_free(group->node_guids);
	ranges_free(group->system_guids);
	ranges_free(group->pkeys);
	g_clear_pointer(&group->port_names, g_hash_table_unref);
	g_clear_pointer(&group->descriptions, g_hash_table_unref);
	g_clear_pointer(&group->patterns, g_array_unref);
}

void port_group_unref(void *group)
{
	if (group)
		g_atomic_rc_box_release_full(group, release);
}

static void add_text(GHashTable **set, const char *text)
{
	if (!*set)
		*set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_add(*set, g_strdup(text));
}

static void add_texts(GHashTable **set, GHashTable *more)
{
	GHashTableIter each;
	void *text;

	if (!more)
		return;
	for (g_hash_table_iter_init(&each, more); g_hash_table_iter_next(&each, &text, NULL);)
		add_text(set, text);
}

void port_group_add_port_name(struct port_group *group, const char *description, unsigned port)
{
	g_autofree char *name = g_strdup_printf("%s/P%u", description, port);

	add_text(&group->port_names, name);
}

void port_group_add_pattern(struct port_group *group, const struct description_pattern *pattern)
{
	if (!strpbrk(pattern->text, "*?[") && !pattern->first_port &&
	    pattern->last_port >= NODE_MAX_PORTS) {
		add_text(&group->descriptions, pattern->text);
		return;
	}
	if (!group->patterns)
		group->patterns = g_array_new(false, false, sizeof(*pattern));
	g_array_append_vals(group->patterns, pattern, 1);
}

static int compare_patterns(const void *a, const void *b)
{
	const struct description_pattern *left = a, *right = b;
	int order = strcmp(left->text, right->text);

	if (!order)
		order = left->first_port - right->first_port;
	return order ? order : left->last_port - right->last_port;
}

/* Groups that include each other by several ways would otherwise double at each level. */
static void drop_repeated_patterns(GArray *patterns)
{
	struct description_pattern *all = (void *)patterns->data, *kept = all;

	g_array_sort(patterns, compare_patterns);
	for (unsigned i = 1; i < patterns->len; i++)
		if (compare_patterns(kept, &all[i]))
			*++kept = all[i];
	g_array_set_size(patterns, kept - all + 1);
}

void port_group_include(struct port_group *group, const struct port_group *other)
{
	group->kinds |= other->kinds;
	ranges_add_all(&group->port_guids, other->port_guids);
	ranges_add_all(&group->node_guids, other->node_guids);
	ranges_add_all(&group->system_guids, other->system_guids);
	ranges_add_all(&group->pkeys, other->pkeys);
	add_texts(&group->port_names, other->port_names);
	add_texts(&group->descriptions, other->descriptions);
	for (unsigned i = 0; other->patterns && i < other->patterns->len; i++)
		port_group_add_pattern(
			group, &g_array_index(other->patterns, struct description_pattern, i));
}

void port_group_seal(struct port_group *group)
{
	ranges_seal(group->port_guids);
	ranges_seal(group->node_guids);
	ranges_seal(group->system_guids);
	ranges_seal(group->pkeys);
	if (group->patterns)
		drop_repeated_patterns(group->patterns);
}

size_t port_group_size(const struct port_group *group)
{
	const GArray *arrays[] = { group->port_guids, group->node_guids, group->system_guids,
				   group->patterns };
	size_t size = group->descriptions ? g_hash_table_size(group->descriptions) : 0;

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		size += arrays[i] ? arrays[i]->len : 0;
	return size + (group->port_names ? g_hash_table_size(group->port_names) : 0);
}

static bool same_ranges(const GArray *a, const GArray *b)
{
	return a && b ? a->len == b->len && !memcmp(a->data, b->data, a->len * sizeof(struct range))
		      : a == b;
}

static gboolean is_missing_from(void *text, G_GNUC_UNUSED void *value, void *set)
{
	return !g_hash_table_contains(set, text);
}

static bool same_texts(GHashTable *a, GHashTable *b)
{
	return a && b ? g_hash_table_size(a) == g_hash_table_size(b) &&
				!g_hash_table_find(a, is_missing_from, b)
		      : a == b;
}

static bool same_patterns(const GArray *a, const GArray *b)
{
	if (!a || !b || a->len != b->len)
		return a == b;
	for (unsigned i = 0; i < a->len; i++)
		if (compare_patterns(&g_array_index(a, struct description_pattern, i),
				     &g_array_index(b, struct description_pattern, i)))
			return false;
	return true;
}

bool port_group_equal(const struct port_group *a, const struct port_group *b)
{
	return a->kinds == b->kinds && same_ranges(a->port_guids, b->port_guids) &&
	       same_ranges(a->node_guids, b->node_guids) &&
	       same_ranges(a->system_guids, b->system_guids) && same_ranges(a->pkeys, b->pkeys) &&
	       same_texts(a->port_names, b->port_names) &&
	       same_texts(a->descriptions, b->descriptions) &&
	       same_patterns(a->patterns, b->patterns);
}

/* The switch's word counts: an adapter could say anything. */
static bool allows_management(const struct fabric *fabric, port_id switch_port)
{
	const uint8_t *info = fabric->dialect == DIALECT_OPA
				      ? held_get(fabric, switch_port, HELD_PORT_INFO, NULL)
				      : NULL;

	return info && wire_get(info, OPA_PORT_MANAGEMENT_ALLOWED);
}

unsigned port_kinds(const struct fabric *fabric, port_id end)
{
	const struct node *node = port_node(fabric, end);
	port_id peer = fabric->ports[end].peer;
	unsigned kinds = end == fabric->home ? PORTS_SELF : 0;

	if (node->type == NODE_SWITCH)
		return kinds | PORTS_SWITCHES | PORTS_MANAGEMENT |
		       (node->enhanced_port0 ? PORTS_ENHANCED_PORT0 : 0);
	if (fabric->ports[end].capabilities & CAP_DEVICE_MANAGEMENT)
		kinds |= PORTS_TARGETS;
	if (peer != NO_PORT && !port_is_on_switch(fabric, peer))
		kinds |= PORTS_BACK_TO_BACK;
	else if (peer != NO_PORT && allows_management(fabric, peer))
		kinds |= PORTS_MANAGEMENT;
	return kinds | (node->type == NODE_ROUTER ? PORTS_ROUTERS : PORTS_ADAPTERS);
}

/* Sets of positions in a description, bit n for "n characters have been matched". */
typedef unsigned __int128 positions;

/* Bounds that are written with leading zeros ask for that many digits. */
static positions after_number(const char *text, unsigned at, const char *bounds)
{
	char *dash;
	uint64_t low = g_ascii_strtoull(bounds, &dash, 10), value = 0;
	uint64_t high = *dash == '-' ? g_ascii_strtoull(dash + 1, NULL, 10) : low;
	unsigned width = dash - bounds;
	positions reached = 0;

	for (unsigned digits = 1; digits < 19 && g_ascii_isdigit(text[at + digits - 1]); digits++) {
		value = 10 * value + (text[at + digits - 1] - '0');
		if (value >= low && value <= high &&
		    (digits == width || (digits > width && text[at] != '0')))
			reached |= (positions)1 << (at + digits);
	}
	return reached;
}

static bool is_wild(char character)
{
	return character && (g_ascii_isalnum(character) || strchr("_,=.- \t", character));
}

/* Follows every way of matching at once, so that no description can make it slow. */
static bool matches(const char *pattern, const char *text)
{
	unsigned length = strlen(text);
	positions now = 1;

	for (; *pattern && now; pattern++) {
		const char *close = *pattern == '[' ? strchr(pattern, ']') : NULL;
		bool wild = *pattern == '*' || *pattern == '?';
		positions next = wild ? now : 0;

		for (unsigned at = 0; at < length && (now | next) >> at; at++) {
			if (!((*pattern == '*' ? next : now) >> at & 1))
				continue;
			if (close)
				next |= after_number(text, at, pattern + 1);
			else if (wild ? is_wild(text[at]) : *pattern == text[at])
				next |= (positions)1 << (at + 1);
		}
		now = next;
		pattern = close ? close : pattern;
	}
	return now >> length & 1;
}

static bool has_by_description(const struct port_group *group, const char *text, unsigned port)
{
	char name[NODE_DESCRIPTION_SIZE + sizeof("/P4294967295")];

	if (group->descriptions && g_hash_table_contains(group->descriptions, text))
		return true;
	for (unsigned i = 0; group->patterns && i < group->patterns->len; i++) {
		const struct description_pattern *pattern =
			&g_array_index(group->patterns, struct description_pattern, i);

		if (port >= pattern->first_port && port <= pattern->last_port &&
		    matches(pattern->text, text))
			return true;
	}
	if (!group->port_names)
		return false;
	snprintf(name, sizeof(name), "%s/P%u", text, port);
	return g_hash_table_contains(group->port_names, name);
}

bool port_group_has(const struct port_group *group, const struct fabric *fabric, port_id end)
{
	const struct node *node = port_node(fabric, end);

	return (group->kinds && group->kinds & port_kinds(fabric, end)) ||
	       ranges_contain(group->port_guids, fabric->ports[end].guid) ||
	       ranges_contain(group->node_guids, node->guid) ||
	       ranges_contain(group->system_guids, node->system_guid) ||
	       has_by_description(group, node->description, fabric->ports[end].number);
}
