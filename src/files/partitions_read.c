/*
 * partitions.conf. OpenSM answers any mistake by making every port a full member of the default
 * partition, and skips words that it does not know. Here both are errors.
 */
#include <arpa/inet.h>

#include "files/config_files.h"

enum group_flag { MTU, RATE, SL, SCOPE, QKEY, TRAFFIC_CLASS, FLOW_LABEL, GROUP_FLAGS };

static const struct {
	const char *name;
	uint32_t least, most;
} group_flags[GROUP_FLAGS] = {
	[MTU] = { "mtu", MTU_256, MTU_10240 },	    [RATE] = { "rate", 2, 24 },
	[SL] = { "sl", 0, SERVICE_LEVELS - 1 },	    [SCOPE] = { "scope", 1, 15 },
	[QKEY] = { "Q_Key", 0, UINT32_MAX },	    [TRAFFIC_CLASS] = { "TClass", 0, 255 },
	[FLOW_LABEL] = { "FlowLabel", 0, 0xfffff },
};

/* SCOPE holds a bit for each scope. */
struct flags {
	uint32_t values[GROUP_FLAGS];
};

/* One definition, from its name to its semicolon. */
struct definition {
	struct partition *partition; /* NULL between definitions */
	struct flags flags;
	enum partition_membership membership;
	bool ipoib, index0;
	bool may_be_cut; /* its last word could be the start of a longer one */
};

struct reader {
	struct policy *policy;
	struct text *text;
	GPtrArray *notes;
	GError **error;
	GHashTable *by_name;
	GHashTable *generated; /* the partitions whose P_Keys were chosen here */
	unsigned last_generated;
	struct definition now;
};

/* Cuts "name = value" in two; the value is NULL without the sign. */
static char *split_value(char *item)
{
	config_item(&item, "=");
	return item ? text_skip_blanks(item) : NULL;
}

/* The manual's own example shortens "limited" to "limi". */
static bool read_membership(struct reader *reader, const char *word,
			    enum partition_membership *membership)
{
	for (*membership = PARTITION_LIMITED; *membership <= PARTITION_BOTH; ++*membership)
		if (word && *word &&
		    !g_ascii_strncasecmp(word, partition_membership_name(*membership),
					 strlen(word)))
			return true;
	return text_fail(reader->text, reader->error,
			 "\"%s\" is no kind of membership; give full, limited or both, and put "
			 "commas between ports and ';' after the last",
			 text_shown(word ? word : "").text);
}

static bool read_group_flag(struct reader *reader, struct flags *flags, const char *name,
			    const char *word)
{
	for (enum group_flag flag = 0; flag < GROUP_FLAGS; flag++) {
		uint64_t value;

		if (!config_is(name, group_flags[flag].name))
			continue;
		if (!config_number(reader->text, word, group_flags[flag].name,
				   group_flags[flag].least, group_flags[flag].most, &value,
				   reader->error))
			return false;
		flags->values[flag] = flag == SCOPE ? flags->values[flag] | 1U << value : value;
		return true;
	}
	return text_fail(
		reader->text, reader->error,
		"there is no flag \"%s\" here; a partition takes ipoib, indx0 and defmember, "
		"and it and its groups take mtu, rate, sl, scope, Q_Key, TClass and FlowLabel",
		text_shown(name).text);
}

static void drop_blanks_round_signs(char *list)
{
	char *out = list;

	for (char *at = list; *at; at++) {
		if (*at == '=')
			while (out > list && g_ascii_isspace(out[-1]))
				out--;
		if (!(g_ascii_isspace(*at) && out > list && out[-1] == '='))
			*out++ = *at;
	}
	*out = '\0';
}

/* A partition's flags, or with `group` those of a group. Older samples part them by blanks. */
static bool read_flags(struct reader *reader, char *list, struct flags *group)
{
	struct definition *now = &reader->now;

	if (list)
		drop_blanks_round_signs(list);
	for (char *name; (name = config_item(&list, ", \t"));) {
		const char *value = split_value(name);

		if (!*name && !value)
			continue;
		if (!group && !value && config_is(name, "ipoib"))
			now->ipoib = true;
		else if (!group && !value && config_is(name, "indx0"))
			now->index0 = true;
		else if (!group && config_is(name, "defmember")
				 ? !read_membership(reader, value, &now->membership)
				 : !read_group_flag(reader, group ? group : &now->flags, name,
						    value))
			return false;
	}
	return true;
}

static bool add_groups(struct reader *reader, struct partition_group group, struct flags flags)
{
	struct partition *partition = reader->now.partition;
	unsigned scopes = flags.values[SCOPE] ? flags.values[SCOPE] : 1 << SCOPE_LINK_LOCAL;

	if (partition->groups->len >= PARTITION_MAX_GROUPS)
		return text_fail(reader->text, reader->error,
				 "a partition may have %d multicast groups at most",
				 PARTITION_MAX_GROUPS);
	group.mtu = flags.values[MTU];
	group.rate = flags.values[RATE];
	group.sl = flags.values[SL];
	group.qkey =
		!flags.values[QKEY] && mgid_is_ip(group.mgid) ? IPOIB_QKEY : flags.values[QKEY];
	group.traffic_class = flags.values[TRAFFIC_CLASS];
	group.flow_label = flags.values[FLOW_LABEL];
	group.origin = config_origin(reader->text);
	for (group.scope = 1; scopes >> group.scope; group.scope++)
		if (scopes >> group.scope & 1)
			partition_add_group(partition, group);
	return true;
}

static bool read_group(struct reader *reader, const char *mgid, char *flag_list)
{
	const struct definition *now = &reader->now;
	struct partition_group group = { 0 };
	struct flags flags = now->flags;

	if (!mgid || inet_pton(AF_INET6, mgid, group.mgid) != 1 || group.mgid[0] != 0xff)
		return text_fail(reader->text, reader->error,
				 "\"%s\" is not a multicast GID such as ff12:401b::1",
				 text_shown(mgid ? mgid : "").text);
	flags.values[TRAFFIC_CLASS] = 0; /* the one flag that OpenSM does not pass down */
	if (!read_flags(reader, flag_list, &flags))
		return false;

	unsigned pkey = mgid_pkey(group.mgid);

	if (mgid_is_ip(group.mgid) &&
	    ((pkey && pkey != (now->partition->pkey | PKEY_FULL_MEMBER)) ||
	     flags.values[MTU] != now->flags.values[MTU] ||
	     flags.values[RATE] != now->flags.values[RATE])) {
		config_note(reader->notes, reader->text,
			    "group %s is not created: an IP group needs its partition's P_Key, MTU "
			    "and rate",
			    mgid);
		return true;
	}
	return add_groups(reader, group, flags);
}

static bool read_port(struct reader *reader, const char *name, const char *standing)
{
	struct definition *now = &reader->now;
	enum partition_membership membership = now->membership;
	struct partition_member member = { .index0 = now->index0 };

	for (const struct port_keyword *keyword = port_keywords; keyword->word; keyword++)
		if (config_is(name, keyword->word))
			member.kinds = keyword->kinds;
	if (config_is(name, "ALL_VCAS"))
		config_note(reader->notes, reader->text,
			    "ALL_VCAS adds no port: NVIDIA's virtual ports are not supported");
	if (config_is(name, "NONE") || config_is(name, "ALL_VCAS"))
		return true;
	if (!member.kinds && (!config_parse_number(name, UINT64_MAX, &member.guid) || !member.guid))
		return text_fail(reader->text, reader->error,
				 "\"%s\" is not a port; give a GUID that starts with 0x, or ALL, "
				 "ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF (or is a ';' missing "
				 "before it?)",
				 text_shown(name).text);
	if (standing && !read_membership(reader, standing, &membership))
		return false;
	member.membership = membership;
	if (member.kinds == PORTS_ALL)
		g_array_set_size(now->partition->members, 0);
	partition_add_member(now->partition, member);
	return true;
}

static bool read_members(struct reader *reader, char *list)
{
	for (char *name; (name = config_item(&list, ","));) {
		const char *value = split_value(name);

		if (!*name && !value)
			continue;
		reader->now.may_be_cut = !value;
		if (config_is(name, "mgid"))
			return read_group(reader, value, list);
		if (!read_port(reader, name, value))
			return false;
	}
	return true;
}

/* As in OpenSM, a definition with no P_Key continues the one of its name, or takes the next key. */
static bool choose_partition(struct reader *reader, const char *name, uint16_t pkey)
{
	struct partition *partition =
		pkey ? (struct partition *)policy_partition(reader->policy, pkey)
		     : g_hash_table_lookup(reader->by_name, name);
	bool generate = !pkey && !partition;
	char numbered[sizeof("ffff")];

	if (pkey && g_hash_table_contains(reader->generated, partition) &&
	    strcmp(name, partition->name) != 0)
		return text_fail(
			reader->text, reader->error,
			"P_Key 0x%04x has already gone to \"%s\" on line %u, which asks for "
			"none, and the two would merge; give that one a P_Key",
			pkey, text_shown(partition->name).text, partition->origin.line);
	while (generate && (!pkey || policy_partition(reader->policy, pkey)))
		if ((pkey = ++reader->last_generated) == PKEY_DEFAULT)
			return text_fail(reader->text, reader->error, "every P_Key is taken");
	if (!partition) {
		g_snprintf(numbered, sizeof(numbered), "%04x", pkey);
		partition =
			partition_new(*name ? name : numbered, pkey, config_origin(reader->text));
		policy_put_partition(reader->policy, partition);
		if (*name && !g_hash_table_contains(reader->by_name, name))
			g_hash_table_insert(reader->by_name, (char *)name, partition);
	}
	if (generate)
		g_hash_table_add(reader->generated, partition);
	if (!partition->origin.file)
		partition->origin = config_origin(reader->text);
	reader->now.partition = partition;
	return true;
}

static bool read_header(struct reader *reader, char *header)
{
	struct definition *now = &reader->now;
	const char *name = config_item(&header, ","), *key = split_value((char *)name);
	uint64_t pkey = 0;

	*now = (struct definition){ .flags.values = { [MTU] = MTU_2048, [RATE] = IPOIB_RATE },
				    .membership = PARTITION_LIMITED };
	if (!key && g_ascii_isdigit(*name)) {
		key = name;
		name = "";
	}
	if ((key &&
	     !config_number(reader->text, key, "a P_Key", 0, 0xffff, &pkey, reader->error)) ||
	    !read_flags(reader, header, NULL) ||
	    !choose_partition(reader, name, pkey & ~PKEY_FULL_MEMBER))
		return false;
	if (now->flags.values[SL] && !reader->policy->options.qos) {
		config_note(reader->notes, reader->text, "SL 0 is used, because qos is off");
		now->flags.values[SL] = 0;
	}
	now->partition->sl = now->flags.values[SL];
	return !now->ipoib ||
	       add_groups(reader, partition_broadcast_group(now->partition), now->flags);
}

/* What lies between semicolons on one line. */
static bool read_piece(struct reader *reader, char *piece)
{
	if (!reader->now.partition && *piece) {
		if (!strchr(piece, ':'))
			return text_fail(reader->text, reader->error,
					 "\"%s\" has no ':'; write NAME=PKEY, FLAGS : MEMBERS ;",
					 text_shown(piece).text);
		if (!read_header(reader, config_item(&piece, ":")))
			return false;
	}
	return read_members(reader, piece);
}

/* Hosts reach the administrator through the default partition, whatever the file says. */
static void keep_manager_full(struct partition *partition)
{
	for (unsigned i = partition->members->len; i--;) {
		struct partition_member member =
			g_array_index(partition->members, struct partition_member, i);

		if (member.membership == PARTITION_LIMITED) {
			partition_add_member(partition, (struct partition_member){
								.kinds = PORTS_SELF,
								.membership = PARTITION_FULL });
			return;
		}
		if (member.kinds == PORTS_ALL || member.kinds == PORTS_SELF)
			return;
	}
}

bool partitions_read(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) generated = g_hash_table_new(NULL, NULL);
	struct reader reader = { policy, text, notes, error, by_name, generated };
	struct partition *standard = partition_new_default(PARTITION_LIMITED);
	bool any = false;

	policy_put_partition(policy, standard);
	g_hash_table_insert(by_name, standard->name, standard);
	for (char *line; (line = text_next_line(text));) {
		line = config_item(&line, "#");
		for (char *piece; (piece = config_item(&line, ";"));) {
			if (!read_piece(&reader, piece))
				return false;
			any |= reader.now.partition != NULL;
			if (line)
				reader.now.partition = NULL;
		}
	}
	if (reader.now.partition && reader.now.may_be_cut && text->unterminated)
		return text_fail(
			text, error,
			"the file ends in the middle of a partition; if it is whole, add ';'");
	if (!any)
		return text_fail_at(text, 0, error,
				    "it defines no partition; to let all ports talk, write "
				    "\"Default=0x7fff, ipoib : ALL=full;\"");
	keep_manager_full(standard);
	return true;
}
