#include "admin/groups.h"

#include <arpa/inet.h>

#include "admin/reports.h"

enum { SOLICITED_NODE_SUFFIX = 3 };

/* A host that is told to register again has this long, and may have begun this much earlier. */
#define REREGISTER_PATIENCE (60 * SECONDS)
#define REREGISTER_HEAD_START (5 * SECONDS)

static int compare_mgids(const void *a, const void *b)
{
	return memcmp(a, b, GID_SIZE);
}

struct groups *groups_new(void)
{
	struct groups *groups = g_new0(struct groups, 1);

	groups->by_mgid = g_tree_new(compare_mgids);
	groups->capacity = GROUP_NUMBERS;
	return groups;
}

void groups_free(struct admin *admin)
{
	loop_timer_stop(admin->loop, &admin->groups->stale);
	g_tree_unref(admin->groups->by_mgid);
	g_free(admin->groups);
}

struct group *groups_find(const struct admin *admin, const uint8_t *mgid)
{
	return g_tree_lookup(admin->groups->by_mgid, mgid);
}

/* IPv6 gives each address a group of its own, and switches have too few MLIDs for that. */
static const struct group *solicited_node_sibling(const struct admin *admin, const uint8_t *mgid)
{
	uint8_t first[GID_SIZE] = { 0 };

	if (!admin->view.options->consolidate_ipv6_snm_req || !mgid_is_solicited_node(mgid))
		return NULL;
	memcpy(first, mgid, GID_SIZE - SOLICITED_NODE_SUFFIX);

	GTreeNode *node = g_tree_lower_bound(admin->groups->by_mgid, first);

	return node && memcmp(g_tree_node_key(node), first, GID_SIZE - SOLICITED_NODE_SUFFIX) == 0
		       ? g_tree_node_key(node)
		       : NULL;
}

uint32_t groups_number_for(struct admin *admin, const uint8_t *mgid, uint32_t wanted)
{
	struct groups *groups = admin->groups;
	const struct group *sibling = solicited_node_sibling(admin, mgid);

	if (sibling)
		return sibling->number;
	if (wanted < groups->capacity && !groups->users[wanted])
		return wanted;
	while (groups->lowest_free < groups->capacity && groups->users[groups->lowest_free])
		groups->lowest_free++;
	return groups->lowest_free < groups->capacity ? groups->lowest_free : NO_GROUP_NUMBER;
}

static void take_settings(struct group *group, const uint8_t *record)
{
	static const uint8_t nobody[GID_SIZE];

	memcpy(group->record, record, MEMBER_RECORD_SIZE);
	wire_set_bytes(group->record, MEMBER_PORT_GID, nobody);
	wire_set(group->record, MEMBER_MLID, IB_MULTICAST_LID_BASE + group->number);
	wire_set(group->record, MEMBER_MTU_SELECTOR, SELECT_EXACTLY);
	wire_set(group->record, MEMBER_RATE_SELECTOR, SELECT_EXACTLY);
	wire_set(group->record, MEMBER_LIFE_SELECTOR, SELECT_EXACTLY);
	wire_set(group->record, MEMBER_JOIN_STATE, 0);
	wire_set(group->record, MEMBER_PROXY_AND_RESERVED, 0);
}

struct group *group_new(struct admin *admin, const uint8_t *record, uint32_t number)
{
	struct group *group = g_new0(struct group, 1);

	group->number = number;
	take_settings(group, record);
	g_tree_insert(admin->groups->by_mgid, group, group);
	admin->counts.groups++;
	admin->counts.mlids += !admin->groups->users[number]++;
	notice_of_group(admin, TRAP_GROUP_CREATED, group->record);
	return group;
}

struct member *member_find(const struct client *client, const struct group *group, uint64_t guid)
{
	for (GList *each = client->memberships.tail; each; each = each->prev) {
		struct member *member = each->data;

		if (member->group == group && member->guid == guid)
			return member;
	}
	return NULL;
}

struct member *member_new(struct admin *admin, struct group *group, struct client *client,
			  uint64_t guid)
{
	struct member *member = g_new(struct member, 1);

	*member = (struct member){ { member }, { member },   group,
				   client,     .guid = guid, .renewed = loop_now(admin->loop) };
	g_queue_push_tail_link(&group->members, &member->in_group);
	g_queue_push_tail_link(&client->memberships, &member->in_client);
	admin->counts.memberships++;
	return member;
}

void member_set_founder(struct member *member)
{
	member->founder = true;
	(member->sponsor ?: member->client)->founded++;
}

static enum membership membership_of(unsigned state)
{
	return state & (JOIN_FULL | JOIN_NON_MEMBER) ? MEMBER_RECEIVES
	       : state				     ? MEMBER_SENDS
						     : MEMBER_NONE;
}

/* A port's aliases, and groups that share an MLID, are all one to the switches. */
static void announce(struct admin *admin, const struct client *client, uint32_t number,
		     bool present)
{
	unsigned state = 0;

	if (client->port == NO_PORT || !admin->outlet.set_membership)
		return;
	for (GList *each = client->memberships.head; each && present; each = each->next) {
		const struct member *member = each->data;

		state |= member->group->number == number ? member->state : 0;
	}
	admin->outlet.set_membership(admin->outlet.context, number, client->port,
				     membership_of(state));
}

static void change_state(struct admin *admin, struct member *member, unsigned state)
{
	struct group *group = member->group;
	bool differs = membership_of(state) != membership_of(member->state);

	group->keepers += !!(state & JOIN_KEEPS_GROUP) - !!(member->state & JOIN_KEEPS_GROUP);
	member->state = state;
	if (differs)
		announce(admin, member->client, group->number, true);
	if (state)
		return;
	(member->sponsor ?: member->client)->founded -= member->founder;
	if (member->sponsor)
		member->sponsor->sponsored = NULL;
	g_queue_unlink(&group->members, &member->in_group);
	g_queue_unlink(&member->client->memberships, &member->in_client);
	admin->counts.memberships--;
	g_free(member);
}

static void group_free(struct admin *admin, struct group *group)
{
	struct groups *groups = admin->groups;

	while (group->members.head)
		change_state(admin, group->members.head->data, 0);
	notice_of_group(admin, TRAP_GROUP_DELETED, group->record);
	g_tree_remove(groups->by_mgid, group);
	admin->counts.groups--;
	if (!--groups->users[group->number]) {
		admin->counts.mlids--;
		groups->lowest_free = MIN(groups->lowest_free, group->number);
	}
	g_free(group);
}

void member_set_state(struct admin *admin, struct member *member, unsigned state)
{
	struct group *group = member->group;

	if (state && state == member->state)
		return;
	change_state(admin, member, state);
	if (!group->keepers && !group->configured)
		group_free(admin, group);
	admin_changed(admin);
}

void groups_clear(struct admin *admin)
{
	for (GTreeNode *first; (first = g_tree_node_first(admin->groups->by_mgid));)
		group_free(admin, g_tree_node_key(first));
}

void groups_measure(struct admin *admin)
{
	const struct fabric *fabric = admin->view.fabric;
	uint32_t capacity = GROUP_NUMBERS;

	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		const struct node *node = &fabric->nodes[fabric->switches[i]];

		if (node->present && node->multicast_capacity)
			capacity = MIN(capacity, node->multicast_capacity);
	}
	admin->groups->capacity = capacity;
}

static void describe(const struct admin *admin, const struct partition *partition,
		     const struct partition_group *wanted, uint8_t *record)
{
	memset(record, 0, MEMBER_RECORD_SIZE);
	wire_set_bytes(record, MEMBER_MGID, wanted->mgid);
	wire_set(record, MEMBER_QKEY, wanted->qkey);
	wire_set(record, MEMBER_MTU, wanted->mtu);
	wire_set(record, MEMBER_TRAFFIC_CLASS, wanted->traffic_class);
	wire_set(record, MEMBER_PKEY, partition->pkey | PKEY_FULL_MEMBER);
	wire_set(record, MEMBER_RATE, path_rate_allowed(admin->view.options, wanted->rate));
	wire_set(record, MEMBER_LIFE, admin->view.options->subnet_timeout);
	wire_set(record, MEMBER_SL, wanted->sl);
	wire_set(record, MEMBER_FLOW_LABEL, wanted->flow_label);
	wire_set(record, MEMBER_HOP_LIMIT,
		 wanted->scope == SCOPE_LINK_LOCAL && admin->view.fabric->dialect == DIALECT_IB
			 ? 0
			 : HOP_LIMIT_ROUTED);
	wire_set(record, MEMBER_SCOPE, wanted->scope);
}

static void configure(struct admin *admin, const struct partition *partition,
		      const struct partition_group *wanted)
{
	struct group *group = groups_find(admin, wanted->mgid);
	uint8_t record[MEMBER_RECORD_SIZE], old[MEMBER_RECORD_SIZE];
	char mgid[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, wanted->mgid, mgid, sizeof mgid);
	describe(admin, partition, wanted, record);
	if (!group) {
		uint32_t number = groups_number_for(admin, wanted->mgid, NO_GROUP_NUMBER);

		if (number == NO_GROUP_NUMBER) {
			journal_write(admin->journal, JOURNAL_ERROR, "no-mlid",
				      "no MLID is left for group %s (%s): the switches hold %u",
				      mgid, origin_name(wanted->origin), admin->groups->capacity);
			return;
		}
		group = group_new(admin, record, number);
	}
	memcpy(old, group->record, sizeof old);
	take_settings(group, record);
	group->configured = true;
	group->origin = wanted->origin;
	if (group->members.length && memcmp(old, group->record, sizeof old) != 0)
		journal_write(
			admin->journal, JOURNAL_WARNING, "group-changed",
			"group %s has new settings (%s); its %u members keep the old ones until they join again",
			mgid, origin_name(wanted->origin), group->members.length);
}

static void configure_partition(struct admin *admin, const struct partition *partition)
{
	for (unsigned i = 0; i < partition->groups->len; i++)
		configure(admin, partition,
			  &g_array_index(partition->groups, struct partition_group, i));
}

/* The default partition's broadcast group gets the first MLID, where operators look for it. */
static void configure_all(struct admin *admin, const struct policy *policy)
{
	configure_partition(admin, policy_partition(policy, PKEY_DEFAULT));
	policy_each_partition(partition, policy)
		if (partition->pkey != PKEY_DEFAULT)
			configure_partition(admin, partition);
}

void groups_apply_policy(struct admin *admin)
{
	g_autoptr(GPtrArray) unwanted = g_ptr_array_new();
	bool disabled = admin->view.options->disable_multicast;

	each_group(group, admin) {
		group->configured = false;
		group->origin = (struct origin){ 0 };
	}
	if (!disabled)
		configure_all(admin, admin->view.policy);
	each_group(group, admin)
		if (disabled || (!group->configured && !group->keepers))
			g_ptr_array_add(unwanted, group);
	for (unsigned i = 0; i < unwanted->len; i++)
		group_free(admin, unwanted->pdata[i]);
	admin_changed(admin);
}

typedef bool member_test(const struct admin *admin, const struct member *member, port_id port);

/* One removal can take a whole group with it, and so other members of the same client. */
static void drop_where(struct admin *admin, struct client *client, member_test *unwanted,
		       port_id port)
{
	for (GList *each = client->memberships.head; each;) {
		GList *next = each->next;
		unsigned count = client->memberships.length;

		if (unwanted(admin, each->data, port))
			member_set_state(admin, each->data, 0);
		each
			= client->memberships.length + 1 < count ? client->memberships.head : next;
	}
}

static bool is_outside_partition(const struct admin *admin, const struct member *member,
				 port_id port)
{
	return !view_has_pkey(&admin->view, port, group_pkey(member->group));
}

void groups_check_client(struct admin *admin, struct client *client, port_id port)
{
	drop_where(admin, client, is_outside_partition, port);
}

void groups_drop_client(struct admin *admin, struct client *client)
{
	if (client->sponsored)
		member_set_state(admin, client->sponsored, 0);
	while (client->memberships.head)
		member_set_state(admin, client->memberships.head->data, 0);
}

void groups_announce(struct admin *admin, const struct client *client, bool present)
{
	for (GList *each = client->memberships.head; each; each = each->next)
		announce(admin, client, ((const struct member *)each->data)->group->number,
			 present);
}

static bool is_stale(const struct admin *admin G_GNUC_UNUSED, const struct member *member,
		     port_id port G_GNUC_UNUSED)
{
	return member->renewed < member->client->reregistered - REREGISTER_HEAD_START;
}

static void drop_stale(void *context)
{
	struct admin *admin = context;
	uint64_t now = loop_now(admin->loop);
	bool more = false;

	each_client(client, admin) {
		if (!client->reregistered)
			continue;
		if (now - client->reregistered < REREGISTER_PATIENCE) {
			more = true;
			continue;
		}
		if (client->reregistered > REREGISTER_HEAD_START)
			drop_where(admin, client, is_stale, NO_PORT);
		client->reregistered = 0;
	}
	if (more)
		loop_timer_start(admin->loop, &admin->groups->stale, REREGISTER_PATIENCE,
				 drop_stale, admin);
}

/* Its memberships stay for a while, so that the traffic of those it renews is never cut. */
void admin_reregistered(struct admin *admin, port_id port)
{
	const struct fabric *fabric = admin->view.fabric;

	if (!fabric || port >= fabric->port_count)
		return;

	struct client *client = g_hash_table_lookup(admin->clients, &fabric->ports[port].guid);

	if (!client || !client->memberships.length)
		return;
	client->reregistered = loop_now(admin->loop);
	if (!loop_timer_running(&admin->groups->stale))
		loop_timer_start(admin->loop, &admin->groups->stale, REREGISTER_PATIENCE,
				 drop_stale, admin);
}
