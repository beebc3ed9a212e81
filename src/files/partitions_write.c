/* Partitions as partitions.conf has them. OpenSM reads the result too. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "files/config_files.h"

static void write_name(GString *out, const struct partition *partition)
{
	for (const char *at = partition->name; *at; at++)
		g_string_append_c(out, strchr("=,:;#", *at) || g_ascii_iscntrl(*at) ? '_' : *at);
	g_string_append_printf(out, "=0x%04x", partition->pkey);
}

/* Each in a definition of its own, since an IP group must agree with its definition's flags. */
static void write_group(GString *out, const struct partition *partition,
			const struct partition_group *group)
{
	char mgid[INET6_ADDRSTRLEN];

	write_name(out, partition);
	g_string_append_printf(out, ", mtu=%u, rate=%u : mgid=%s, scope=%u, sl=%u", group->mtu,
			       group->rate, inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)),
			       group->scope, group->sl);
	if (group->qkey)
		g_string_append_printf(out, ", Q_Key=0x%x", group->qkey);
	if (group->traffic_class)
		g_string_append_printf(out, ", TClass=%u", group->traffic_class);
	if (group->flow_label)
		g_string_append_printf(out, ", FlowLabel=%u", group->flow_label);
	g_string_append(out, ";\n");
}

static void begin_members(GString *out, const struct partition *partition, bool index0)
{
	write_name(out, partition);
	if (partition->sl)
		g_string_append_printf(out, ", sl=%u", partition->sl);
	g_string_append(out, index0 ? ", indx0 :" : " :");
}

static void write_members(GString *out, const struct partition *partition)
{
	const struct partition_member *members = (void *)partition->members->data;

	begin_members(out, partition, partition->members->len && members[0].index0);
	for (unsigned i = 0; i < partition->members->len; i++) {
		if (i && members[i].index0 != members[i - 1].index0)
			begin_members(g_string_append(out, ";\n"), partition, members[i].index0);
		else if (i)
			g_string_append_c(out, ',');
		g_assert(!members[i].group);
		if (members[i].guid)
			g_string_append_printf(out, "\n\t0x%016" PRIx64, members[i].guid);
		for (const struct port_keyword *keyword = port_keywords; keyword->word; keyword++)
			if (keyword->kinds == members[i].kinds)
				g_string_append_printf(out, "\n\t%s", keyword->word);
		g_string_append_printf(out, "=%s",
				       partition_membership_name(members[i].membership));
	}
	g_string_append(out, ";\n");
}

char *partitions_to_string(const struct policy *policy)
{
	GString *out = g_string_new(NULL);

	policy_each_partition(partition, policy) {
		if (out->len)
			g_string_append_c(out, '\n');
		for (unsigned i = 0; i < partition->groups->len; i++)
			write_group(out, partition,
				    &g_array_index(partition->groups, struct partition_group, i));
		write_members(out, partition);
	}
	return g_string_free(out, false);
}
