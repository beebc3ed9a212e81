/* MCMemberRecord: how a request is compared with a group, and who may see its members. */
#include "admin/members.h"

#include "admin/records.h"

/* What a join must state as the group has it, if it states it at all. */
static const struct setting settings[] = {
	{ "Q_Key", MEMBER_BY_QKEY, MEMBER_QKEY },
	{ "P_Key", MEMBER_BY_PKEY, MEMBER_PKEY },
	{ "TClass", MEMBER_BY_TRAFFIC_CLASS, MEMBER_TRAFFIC_CLASS },
	{ "SL", MEMBER_BY_SL, MEMBER_SL },
	{ "FlowLabel", MEMBER_BY_FLOW_LABEL, MEMBER_FLOW_LABEL },
	{ "HopLimit", MEMBER_BY_HOP_LIMIT, MEMBER_HOP_LIMIT },
};

const struct limit group_limits[] = {
	{ "MTU", BOUND_MTU, MEMBER_BY_MTU_SELECTOR, MEMBER_MTU },
	{ "rate", BOUND_RATE, MEMBER_BY_RATE_SELECTOR, MEMBER_RATE },
};

const struct setting *members_differing_setting(const struct query *query,
						const struct group *group)
{
	each_of(setting, settings) {
		uint64_t asked = wire_get(query->wanted, setting->field);
		uint64_t held = wire_get(group->record, setting->field);
		bool same = setting->field != MEMBER_PKEY
				    ? asked == held
				    : !((asked ^ held) & ~PKEY_FULL_MEMBER) &&
					      (asked | held) & PKEY_FULL_MEMBER;

		if (query->mask & setting->component && !same)
			return setting;
	}
	return NULL;
}

const struct limit *members_unmet_limit(const struct query *query, const struct group *group)
{
	each_of(limit, group_limits)
		if (!bound_holds(query_bound(query, limit->scale, limit->selector),
				 wire_get(group->record, limit->field)))
			return limit;
	return NULL;
}

bool members_bounds_are_valid(const struct query *query)
{
	each_of(limit, group_limits)
		if (!query_bound_is_valid(query, query_bound(query, limit->scale, limit->selector)))
			return false;
	return true;
}

/* Who the members are is for the trusted alone. */
static void offer(struct query *query, const struct group *group, const struct member *member)
{
	uint8_t *record = memcpy(query_candidate(query), group->record, MEMBER_RECORD_SIZE);

	if (member && query->mask & MEMBER_BY_JOIN_STATE &&
	    member->state != wire_get(query->wanted, MEMBER_JOIN_STATE))
		return;
	/* opa-fm keeps an empty group alive with a nameless member, and its tools expect one. */
	if (!member && query->trusted)
		wire_set(record, MEMBER_JOIN_STATE, JOIN_FULL);
	if (member && query->trusted) {
		view_put_gid(query->view, record, MEMBER_PORT_GID, member->guid);
		wire_set(record, MEMBER_JOIN_STATE, member->state);
		wire_set(record, MEMBER_PROXY, member->proxy);
	}
	query_offer(query);
}

static bool group_matches(struct query *query, const struct group *group)
{
	return query_spend(query, 1) &&
	       view_has_pkey(query->view, query->requester, group_pkey(group)) &&
	       !members_differing_setting(query, group) && !members_unmet_limit(query, group) &&
	       bound_holds(query_bound(query, BOUND_LIFE, MEMBER_BY_LIFE_SELECTOR),
			   wire_get(group->record, MEMBER_LIFE));
}

static void offer_group(struct query *query, const struct group *group)
{
	bool opa = query->view->fabric->dialect == DIALECT_OPA;
	/* Omni-Path's tools expect one record for each group, unless they name it. */
	size_t enough = opa && !(query->mask & MEMBER_BY_MGID) ? query->count + 1 : SIZE_MAX;

	if (!group || !group_matches(query, group))
		return;
	if (!query->trusted || (opa && !group->members.length)) {
		offer(query, group, NULL);
		return;
	}
	for (GList *each = group->members.head; each && !query->done && query->count < enough;
	     each = each->next)
		offer(query, group, each->data);
}

static void offer_memberships(struct query *query)
{
	uint64_t guid = wire_get(query->wanted, GID_GUID(MEMBER_PORT_GID));
	port_id port = view_port(query->view, guid);

	if (port == NO_PORT || !query_speaks_for(query, port))
		return;
	for (GList *each = client_at(query->admin, port)->memberships.head; each;
	     each = each->next) {
		const struct member *member = each->data;

		if (member->guid == guid && group_matches(query, member->group))
			offer(query, member->group, member);
	}
}

static unsigned list_members(struct query *query)
{
	if (!members_bounds_are_valid(query))
		return SA_INVALID;
	query->compared &= MEMBER_BY_MGID | MEMBER_BY_MLID | MEMBER_BY_SCOPE | MEMBER_BY_PROXY;
	if (query->mask & MEMBER_BY_PORT_GID)
		offer_memberships(query);
	else if (query->mask & MEMBER_BY_MGID)
		offer_group(query, groups_find(query->admin, query->wanted));
	else if (query_spend(query, query->admin->counts.groups))
		each_group(group, query->admin)
			offer_group(query, group);
	return SA_OK;
}

const struct record_type member_record = {
	SA_MEMBER,
	RECORD_REGISTERED | RECORD_FOR_ANY_HOST,
	.layout = &ib_member_layout,
	.list = list_members,
	.set = members_join,
	.delete = members_leave,
};
