/* qos-policy.conf: port groups, levels and match rules. */
#include "files/qos_reader.h"

enum { MAX_GROUPS = 4096, MAX_RULES = 4096 };

static const struct {
	const char *name;
	enum qos_block parent;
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

static char *unquoted(char *word)
{
	return *word == '"' ? text_word(&word) : word;
}

static bool read_name(struct qos_reader *reader, GHashTable *names, char *name, void *value)
{
	if (reader->named || !*name)
		return qos_fail(reader, "a %s needs exactly one name", blocks[reader->block].name);
	reader->named = true;
	return g_hash_table_insert(names, name, value) ||
	       qos_fail(reader, "there is already a %s named \"%s\"", blocks[reader->block].name,
			text_shown(name).text);
}

static bool read_port_name(struct qos_reader *reader, char *name)
{
	char *slash = strrchr(name, '/');
	uint64_t port;

	if (!slash || g_ascii_toupper(slash[1]) != 'P' ||
	    !text_parse_number(slash + 2, NODE_MAX_PORTS, &port))
		return qos_fail(reader, "\"%s\" is not a port's name, such as \"node01 HCA-1/P1\"",
				text_shown(name).text);
	*slash = '\0';
	port_group_add_port_name(reader->group, name, port);
	return true;
}

static bool read_partition_name(struct qos_reader *reader, char *name)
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

static bool read_node_type(struct qos_reader *reader, char *name)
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
	return qos_fail(reader, "\"%s\" is no node type; give CA, SWITCH, ROUTER, SELF or ALL",
			text_shown(name).text);
}

static bool read_list(struct qos_reader *reader, char *list,
		      bool (*read)(struct qos_reader *, char *))
{
	for (char *item; (item = config_item(&list, ","));)
		if (!read(reader, unquoted(item)))
			return false;
	return true;
}

static bool unknown_key(struct qos_reader *reader, const char *key, const char *known)
{
	return qos_fail(reader, "a %s has no \"%s\"; it takes %s", blocks[reader->block].name,
			text_shown(key).text, known);
}

static bool read_group_entry(struct qos_reader *reader, const char *key, char *value)
{
	if (config_is(key, "name"))
		return read_name(reader, reader->groups, unquoted(value),
				 GUINT_TO_POINTER(reader->policy->groups->len));
	if (config_is(key, "port-guid"))
		return qos_read_ranges(reader, value, &qos_guids, &reader->group->port_guids);
	if (config_is(key, "pkey"))
		return qos_read_ranges(reader, value, &qos_pkeys, &reader->group->pkeys);
	if (config_is(key, "port-name"))
		return read_list(reader, value, read_port_name);
	if (config_is(key, "partition"))
		return read_list(reader, value, read_partition_name);
	if (config_is(key, "node-type"))
		return read_list(reader, value, read_node_type);
	return unknown_key(reader, key,
			   "name, use, port-guid, port-name, partition, pkey and node-type");
}

static bool read_level_entry(struct qos_reader *reader, const char *key, char *value)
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
		return qos_read_code(reader, key, value, 0, SERVICE_LEVELS - 1, &level->sl);
	if (config_is(key, "mtu-limit"))
		return qos_read_code(reader, key, value, MTU_256, MTU_10240, &level->mtu_limit);
	if (config_is(key, "rate-limit"))
		return qos_read_code(reader, key, value, 2, 24, &level->rate_limit);
	if (config_is(key, "packet-life"))
		return qos_read_code(reader, key, value, 0, 63, &level->packet_life);
	if (config_is(key, "pkey"))
		return qos_read_ranges(reader, value, &qos_pkeys, &level->pkeys);
	if (!config_is(key, "path-bits"))
		return unknown_key(reader, key,
				   "name, use, sl, mtu-limit, rate-limit, packet-life and pkey");
	config_note(reader->notes, reader->text, "path-bits has no effect, as in OpenSM");
	return true;
}

static void refer(struct qos_reader *reader, char *name, GArray **groups)
{
	struct reference reference = { unquoted(name), reader->rule, groups, reader->text->line };

	g_array_append_val(reader->references, reference);
}

static bool read_rule_entry(struct qos_reader *reader, const char *key, char *value)
{
	struct qos_rule *rule = reader->rule;
	bool source = config_is(key, "source");

	if (source || config_is(key, "destination")) {
		for (char *name; (name = config_item(&value, ","));)
			refer(reader, name, source ? &rule->sources : &rule->destinations);
		return true;
	}
	if (config_is(key, "qos-class"))
		return qos_read_ranges(reader, value, &qos_classes, &rule->classes);
	if (config_is(key, "service-id"))
		return qos_read_ranges(reader, value, &qos_services, &rule->service_ids);
	if (config_is(key, "pkey"))
		return qos_read_ranges(reader, value, &qos_pkeys, &rule->pkeys);
	if (!config_is(key, "qos-level-name"))
		return unknown_key(
			reader, key,
			"use, source, destination, qos-class, service-id, pkey and qos-level-name");
	if (reader->named)
		return qos_fail(reader, "qos-level-name is given twice");
	reader->named = true;
	refer(reader, value, NULL);
	return true;
}

static void open_block(struct qos_reader *reader, enum qos_block block)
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
		reader->rule = qos_add_rule(reader, policy->qos_rules, NULL);
}

static bool read_keyword(struct qos_reader *reader, const char *word)
{
	enum qos_block now = reader->block;

	if (now != TOP && !g_ascii_strncasecmp(word, "end-", 4) &&
	    config_is(word + 4, blocks[now].name)) {
		reader->block = blocks[now].parent;
		return reader->block == TOP || reader->named ||
		       qos_fail(reader, "this %s has no %s", blocks[now].name,
				now == RULE ? "qos-level-name" : "name");
	}
	for (enum qos_block block = GROUPS; block < BLOCKS; block++) {
		if (blocks[block].parent == now && config_is(word, blocks[block].name)) {
			open_block(reader, block);
			return true;
		}
	}
	return qos_fail(reader, "\"%s\" has no place in %s; is a ':' or an end- line missing?",
			text_shown(word).text, blocks[now].name);
}

static bool read_statement(struct qos_reader *reader, char *line)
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
		return qos_read_ulp(reader, key, value);
	if (config_is(key, "use"))
		return true;
	if (reader->block == GROUP)
		return read_group_entry(reader, key, value);
	return (reader->block == LEVEL ? read_level_entry : read_rule_entry)(reader, key, value);
}

static bool resolve(struct qos_reader *reader, const struct reference *reference)
{
	void *found = g_hash_table_lookup(reference->groups ? reader->groups : reader->levels,
					  reference->name);

	if (!found)
		return text_fail_at(reader->text, reference->line, reader->error,
				    "there is no %s named \"%s\"",
				    blocks[reference->groups ? GROUP : LEVEL].name,
				    text_shown(reference->name).text);
	if (reference->groups)
		qos_add_index(reference->groups, GPOINTER_TO_UINT(found) - 1);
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
	struct qos_reader reader = { policy, text,	 notes,
				     error,  TOP,	 groups,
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
