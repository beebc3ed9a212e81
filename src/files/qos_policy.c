/* qos-policy.conf: port groups, levels and match rules, and the short form, qos-ulps. */
#include "files/config_files.h"

enum { MAX_GROUPS = 4096, MAX_RULES = 4096 };

enum block { TOP, GROUPS, GROUP, SETUP, LEVELS, LEVEL, RULES, RULE, ULPS, BLOCKS };

static const struct {
	const char *name;
	enum block parent;
} blocks[BLOCKS] = {
	[TOP] = { "the top level" },
	[GROUPS] = { "port-groups" },
	[GROUP] = { "port-group", GROUPS },
	[SETUP] = { "qos-setup" },
	[LEVELS] = { "qos-levels" },
	[LEVEL] = { "qos-level", LEVELS },
	[RULES] = { "qos-match-rules" },
	[RULE] = { "qos-match-rule", RULES },
	[ULPS] = { "qos-ulps" },
};

/* A name that a rule uses, and that may be defined further down. NULL `groups` means a level. */
struct reference {
	const char *name;
	struct qos_rule *rule;
	GArray **groups;
	unsigned line;
};

struct reader {
	struct policy *policy;
	struct text *text;
	GPtrArray *notes;
	GError **error;
	enum block block;
	GHashTable *groups, *levels; /* by name: the index plus one, and the level */
	GArray *references;
	GPtrArray *ulp_rules; /* they come after all the others */
	const struct qos_level *ulp_default;
	struct port_group *group;
	struct qos_level *level;
	struct qos_rule *rule;
	bool named, setup_noted;
};

#define fail(reader, ...) text_fail((reader)->text, (reader)->error, __VA_ARGS__)

/* P_Keys lose their membership bit, which may cut a range in two. */
static void add_pkeys(GArray **ranges, uint64_t first, uint64_t last)
{
	if (first < PKEY_FULL_MEMBER)
		ranges_add(ranges, first, MIN(last, PKEY_DEFAULT));
	if (last >= PKEY_FULL_MEMBER)
		ranges_add(ranges, MAX(first, PKEY_FULL_MEMBER) - PKEY_FULL_MEMBER,
			   last - PKEY_FULL_MEMBER);
}

struct number_kind {
	const char *what;
	uint64_t most, base;
};

static const struct number_kind guids = { "a port GUID", UINT64_MAX };
static const struct number_kind pkeys = { "a P_Key", 0xffff };
static const struct number_kind classes = { "a QoS class", 0xfff };
static const struct number_kind services = { "a service ID", UINT64_MAX };
static const struct number_kind sdp_ports = { "a TCP port", 0xffff, 0x10000 };
static const struct number_kind rdma_ports = { "a TCP port", 0xffff, 0x1060000 };

static bool read_ranges(struct reader *reader, char *list, const struct number_kind *kind,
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
		(kind == &pkeys ? add_pkeys : ranges_add)(ranges, kind->base + MIN(a, b),
							  kind->base + MAX(a, b));
	}
	return true;
}

static char *unquoted(char *word)
{
	return *word == '"' ? text_word(&word) : word;
}

static bool read_name(struct reader *reader, GHashTable *names, char *name, void *value)
{
	if (reader->named || !*name)
		return fail(reader, "a %s needs exactly one name", blocks[reader->block].name);
	reader->named = true;
	return g_hash_table_insert(names, name, value) ||
	       fail(reader, "there is already a %s named \"%s\"", blocks[reader->block].name,
		    text_shown(name).text);
}

static bool read_port_name(struct reader *reader, char *name)
{
	char *slash = strrchr(name, '/');
	uint64_t port;

	if (!slash || g_ascii_toupper(slash[1]) != 'P' ||
	    !text_parse_number(slash + 2, NODE_MAX_PORTS, &port))
		return fail(reader, "\"%s\" is not a port's name, such as \"node01 HCA-1/P1\"",
			    text_shown(name).text);
	*slash = '\0';
	port_group_add_port_name(reader->group, name, port);
	return true;
}

static bool read_partition_name(struct reader *reader, char *name)
{
	policy_each_partition(partition, reader->policy) {
		if (!strcmp(partition->name, name)) {
			ranges_add(&reader->group->pkeys, partition->pkey, partition->pkey);
			return true;
		}
	}
	config_note(reader->notes, reader->text, "there is no partition \"%s\", so it adds no port",
		    text_shown(name).text);
	return true;
}

static bool read_node_type(struct reader *reader, char *name)
{
	static const struct port_keyword types[] = {
		{ "CA", PORTS_ADAPTERS }, { "SWITCH", PORTS_SWITCHES }, { "ROUTER", PORTS_ROUTERS },
		{ "SELF", PORTS_SELF },	  { "ALL", PORTS_ALL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		if (config_is(name, types[i].word)) {
			reader->group->kinds |= types[i].kinds;
			return true;
		}
	}
	return fail(reader, "\"%s\" is no node type; give CA, SWITCH, ROUTER, SELF or ALL",
		    text_shown(name).text);
}

static bool read_list(struct reader *reader, char *list, bool (*read)(struct reader *, char *))
{
	for (char *item; (item = config_item(&list, ","));)
		if (!read(reader, unquoted(item)))
			return false;
	return true;
}

static bool unknown_key(struct reader *reader, const char *key, const char *known)
{
	return fail(reader, "a %s has no \"%s\"; it takes %s", blocks[reader->block].name,
		    text_shown(key).text, known);
}

static bool read_group_entry(struct reader *reader, const char *key, char *value)
{
	if (config_is(key, "name"))
		return read_name(reader, reader->groups, unquoted(value),
				 GUINT_TO_POINTER(reader->policy->groups->len));
	if (config_is(key, "port-guid"))
		return read_ranges(reader, value, &guids, &reader->group->port_guids);
	if (config_is(key, "pkey"))
		return read_ranges(reader, value, &pkeys, &reader->group->pkeys);
	if (config_is(key, "port-name"))
		return read_list(reader, value, read_port_name);
	if (config_is(key, "partition"))
		return read_list(reader, value, read_partition_name);
	if (config_is(key, "node-type"))
		return read_list(reader, value, read_node_type);
	return unknown_key(reader, key,
			   "name, use, port-guid, port-name, partition, pkey and node-type");
}

static bool read_code(struct reader *reader, const char *key, const char *word, unsigned least,
		      unsigned most, uint8_t *code)
{
	uint64_t value;

	if (*code != QOS_UNSET)
		return fail(reader, "%s is given twice", key);
	if (!config_number(reader->text, word, key, least, most, &value, reader->error))
		return false;
	*code = value;
	return true;
}

static bool read_level_entry(struct reader *reader, const char *key, char *value)
{
	struct qos_level *level = reader->level;

	if (config_is(key, "name")) {
		value = unquoted(value);
		g_strlcpy(level->name, value, sizeof(level->name));
		if (config_is(value, "DEFAULT"))
			reader->policy->qos_default = level;
		return read_name(reader, reader->levels, value, level);
	}
	if (config_is(key, "sl"))
		return read_code(reader, key, value, 0, SERVICE_LEVELS - 1, &level->sl);
	if (config_is(key, "mtu-limit"))
		return read_code(reader, key, value, MTU_256, MTU_10240, &level->mtu_limit);
	if (config_is(key, "rate-limit"))
		return read_code(reader, key, value, 2, 24, &level->rate_limit);
	if (config_is(key, "packet-life"))
		return read_code(reader, key, value, 0, 63, &level->packet_life);
	if (config_is(key, "pkey"))
		return read_ranges(reader, value, &pkeys, &level->pkeys);
	if (!config_is(key, "path-bits"))
		return unknown_key(reader, key,
				   "name, use, sl, mtu-limit, rate-limit, packet-life and pkey");
	config_note(reader->notes, reader->text, "path-bits has no effect, as in OpenSM");
	return true;
}

static void refer(struct reader *reader, char *name, GArray **groups)
{
	struct reference reference = { unquoted(name), reader->rule, groups, reader->text->line };

	g_array_append_val(reader->references, reference);
}

static bool read_rule_entry(struct reader *reader, const char *key, char *value)
{
	struct qos_rule *rule = reader->rule;
	bool source = config_is(key, "source");

	if (source || config_is(key, "destination")) {
		for (char *name; (name = config_item(&value, ","));)
			refer(reader, name, source ? &rule->sources : &rule->destinations);
		return true;
	}
	if (config_is(key, "qos-class"))
		return read_ranges(reader, value, &classes, &rule->classes);
	if (config_is(key, "service-id"))
		return read_ranges(reader, value, &services, &rule->service_ids);
	if (config_is(key, "pkey"))
		return read_ranges(reader, value, &pkeys, &rule->pkeys);
	if (!config_is(key, "qos-level-name"))
		return unknown_key(
			reader, key,
			"use, source, destination, qos-class, service-id, pkey and qos-level-name");
	if (reader->named)
		return fail(reader, "qos-level-name is given twice");
	reader->named = true;
	refer(reader, value, NULL);
	return true;
}

static struct qos_rule *add_rule(struct reader *reader, GPtrArray *rules,
				 const struct qos_level *level)
{
	struct qos_rule *rule = g_new0(struct qos_rule, 1);

	rule->origin = config_origin(reader->text);
	rule->level = level;
	g_ptr_array_add(rules, rule);
	return rule;
}

static void add_index(GArray **groups, unsigned index)
{
	if (!*groups)
		*groups = g_array_new(false, false, sizeof(index));
	g_array_append_val(*groups, index);
}

enum { BY_SOURCE = 1, BY_TARGET = 2 };

/* `usual` is what the protocol matches when it stands alone. */
static const struct ulp {
	const char *protocol, *criterion;
	const struct number_kind *kind;
	const char *usual;
	unsigned ends;
} ulps[] = {
	{ "sdp", "port-num", &sdp_ports, "0-0xffff" },
	{ "rds", "port-num", &rdma_ports, "0x48ca" },
	{ "iser", "port-num", &rdma_ports, "0x0cbc" },
	{ "ipoib", "pkey", &pkeys, "0x7fff" },
	{ "srp", "target-port-guid", &guids, NULL, BY_TARGET },
	{ "any", "service-id", &services },
	{ "any", "pkey", &pkeys },
	{ "any", "target-port-guid", &guids, NULL, BY_TARGET },
	{ "any", "source-port-guid", &guids, NULL, BY_SOURCE },
	{ "any", "source-target-port-guid", &guids, NULL, BY_SOURCE | BY_TARGET },
};

static bool add_ulp_rules(struct reader *reader, const struct ulp *ulp, const char *values,
			  const struct qos_level *level)
{
	g_autofree char *list = g_strdup(values);

	if (!ulp->ends) {
		struct qos_rule *rule = add_rule(reader, reader->ulp_rules, level);

		return read_ranges(reader, list, ulp->kind,
				   ulp->kind == &pkeys ? &rule->pkeys : &rule->service_ids);
	}

	struct port_group *group = port_group_new(ulp->criterion);
	unsigned index = reader->policy->groups->len;

	g_ptr_array_add(reader->policy->groups, group);
	if (ulp->ends & BY_SOURCE)
		add_index(&add_rule(reader, reader->ulp_rules, level)->sources, index);
	if (ulp->ends & BY_TARGET)
		add_index(&add_rule(reader, reader->ulp_rules, level)->destinations, index);
	return read_ranges(reader, list, ulp->kind, &group->port_guids);
}

static bool read_ulp(struct reader *reader, char *match, const char *sl)
{
	const char *protocol = config_item(&match, ",");
	const char *criterion = match ? text_word(&match) : NULL;
	struct qos_level *level = qos_level_new(protocol, config_origin(reader->text));

	g_ptr_array_add(reader->policy->qos_levels, level);
	if (!read_code(reader, "the SL", sl, 0, SERVICE_LEVELS - 1, &level->sl))
		return false;
	if (!criterion && config_is(protocol, "default")) {
		reader->ulp_default = level;
		return true;
	}
	for (const struct ulp *ulp = ulps; ulp < ulps + G_N_ELEMENTS(ulps); ulp++)
		if (config_is(protocol, ulp->protocol) &&
		    (criterion ? config_is(criterion, ulp->criterion) : ulp->usual != NULL))
			return add_ulp_rules(reader, ulp, criterion ? match : ulp->usual, level);
	return fail(
		reader,
		"qos-ulps cannot match \"%s\" in this way; it takes default; sdp, rds and iser "
		"[, port-num]; ipoib [, pkey]; srp, target-port-guid; and any, with service-id, "
		"pkey or [source-][target-]port-guid",
		text_shown(protocol).text);
}

static void open_block(struct reader *reader, enum block block)
{
	struct policy *policy = reader->policy;

	reader->block = block;
	reader->named = false;
	if (block == GROUP)
		g_ptr_array_add(policy->groups, reader->group = port_group_new("port-group"));
	if (block == LEVEL)
		g_ptr_array_add(policy->qos_levels,
				reader->level = qos_level_new("", config_origin(reader->text)));
	if (block == RULE)
		reader->rule = add_rule(reader, policy->qos_rules, NULL);
}

static bool read_keyword(struct reader *reader, const char *word)
{
	enum block now = reader->block;

	if (now != TOP && !g_ascii_strncasecmp(word, "end-", 4) &&
	    config_is(word + 4, blocks[now].name)) {
		reader->block = blocks[now].parent;
		return reader->block == TOP || reader->named ||
		       fail(reader, "this %s has no %s", blocks[now].name,
			    now == RULE ? "qos-level-name" : "name");
	}
	for (enum block block = GROUPS; block < BLOCKS; block++) {
		if (blocks[block].parent == now && config_is(word, blocks[block].name)) {
			open_block(reader, block);
			return true;
		}
	}
	return fail(reader, "\"%s\" has no place in %s; is a ':' or an end- line missing?",
		    text_shown(word).text, blocks[now].name);
}

static bool read_statement(struct reader *reader, char *line)
{
	bool has_entries = blocks[reader->block].parent != TOP || reader->block == ULPS;

	if (reader->block == SETUP && !config_is(line, "end-qos-setup")) {
		if (!reader->setup_noted)
			config_note(reader->notes, reader->text,
				    "qos-setup has no effect, as in OpenSM; use the qos_* options");
		reader->setup_noted = true;
		return true;
	}
	if (!has_entries || !strchr(line, ':'))
		return read_keyword(reader, line);

	char *key = config_item(&line, ":"), *value = text_skip_blanks(line);

	if (reader->block == ULPS)
		return read_ulp(reader, key, value);
	if (config_is(key, "use"))
		return true;
	if (reader->block == GROUP)
		return read_group_entry(reader, key, value);
	return (reader->block == LEVEL ? read_level_entry : read_rule_entry)(reader, key, value);
}

static bool resolve(struct reader *reader, const struct reference *reference)
{
	void *found = g_hash_table_lookup(reference->groups ? reader->groups : reader->levels,
					  reference->name);

	if (!found)
		return text_fail_at(reader->text, reference->line, reader->error,
				    "there is no %s named \"%s\"",
				    blocks[reference->groups ? GROUP : LEVEL].name,
				    text_shown(reference->name).text);
	if (reference->groups)
		add_index(reference->groups, GPOINTER_TO_UINT(found) - 1);
	else
		reference->rule->level = found;
	return true;
}

static void seal(struct policy *policy)
{
	for (unsigned i = 0; i < policy->groups->len; i++)
		port_group_seal(policy->groups->pdata[i]);
	for (unsigned i = 0; i < policy->qos_levels->len; i++)
		ranges_seal(((struct qos_level *)policy->qos_levels->pdata[i])->pkeys);
	for (unsigned i = 0; i < policy->qos_rules->len; i++) {
		struct qos_rule *rule = policy->qos_rules->pdata[i];

		ranges_seal(rule->service_ids);
		ranges_seal(rule->classes);
		ranges_seal(rule->pkeys);
	}
}

bool qos_policy_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) levels = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) references = g_array_new(false, false, sizeof(struct reference));
	struct reader reader = { policy, text,	     notes,
				 error,	 TOP,	     groups,
				 levels, references, g_ptr_array_new() };
	bool good = true;

	for (char *line; good && (line = text_next_statement(text));) {
		good = read_statement(&reader, line);
		if (good && (policy->groups->len > MAX_GROUPS ||
			     policy->qos_rules->len + reader.ulp_rules->len > MAX_RULES))
			good = text_fail(text, error, "the limit is %d port groups and %d rules",
					 MAX_GROUPS, MAX_RULES);
	}
	g_ptr_array_extend_and_steal(policy->qos_rules, reader.ulp_rules);
	if (good && reader.block != TOP)
		return text_fail(text, error, "the file ends before end-%s",
				 blocks[reader.block].name);
	for (unsigned i = 0; good && i < references->len; i++)
		good = resolve(&reader, &g_array_index(references, struct reference, i));
	if (!policy->qos_default)
		policy->qos_default = reader.ulp_default;
	if (good && !policy->qos_default && policy->qos_levels->len)
		return text_fail_at(text, 0, error,
				    "there is no default level; add a qos-level named DEFAULT, or "
				    "\"default : 0\" under qos-ulps");
	seal(policy);
	return good;
}
