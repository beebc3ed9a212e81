/* Who may create, join and leave a group. */
#include "admin/members.h"
#include "fabric/names.h"
#include "route/admission.h"

enum {
	TO_JOIN = MEMBER_BY_MGID | MEMBER_BY_PORT_GID | MEMBER_BY_JOIN_STATE,
	TO_CREATE = MEMBER_BY_QKEY | MEMBER_BY_PKEY | MEMBER_BY_SL | MEMBER_BY_FLOW_LABEL |
		    MEMBER_BY_TRAFFIC_CLASS,
	DEFINED_MGID_FLAGS = 1,
};

struct join {
	struct query *query;
	const struct view *view;
	port_id port;
	uint64_t guid;
	unsigned state;
	struct group *group;
	uint8_t record[MEMBER_RECORD_SIZE]; /* of a group that is yet to be made */
};

G_GNUC_PRINTF(4, 5)
static unsigned refuse_at(const struct query *query, enum journal_level level, unsigned status,
			  const char *format, ...)
{
	char why[sizeof((struct admin_refusal *)NULL)->text];
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(why, sizeof why, format, arguments);
	va_end(arguments);
	client_note_refusal(query, level, why);
	return status;
}

#define refuse(join, status, ...) refuse_at((join)->query, JOURNAL_WARNING, status, __VA_ARGS__)

/* Where a group's settings came from. IP groups copy them from their broadcast group. */
static const struct origin *origin_of(const struct admin *admin, const struct group *group)
{
	uint8_t mgid[GID_SIZE];

	if (!group->configured && mgid_is_ip(group->record)) {
		mgid_broadcast_of(group->record, mgid);
		group = groups_find(admin, mgid) ?: group;
	}
	return group->configured ? &group->origin : NULL;
}

static unsigned check_settings(const struct join *join, const struct group *group,
			       const char *whose)
{
	const struct query *query = join->query;
	const struct setting *setting = members_differing_setting(query, group);

	if (!setting)
		return SA_OK;
	return refuse(join, SA_INVALID,
		      "it asks for %s 0x%" G_GINT64_MODIFIER "x, and %s has 0x%" G_GINT64_MODIFIER
		      "x, set by %s",
		      setting->name, wire_get(query->wanted, setting->field), whose,
		      wire_get(group->record, setting->field),
		      admission_source(origin_of(query->admin, group)).text);
}

/* `group` is NULL for one that is yet to be made. */
static unsigned check_port(const struct join *join, const struct group *group)
{
	const uint8_t *record = group ? group->record : join->record;
	struct group_terms terms = { record, wire_get(record, MEMBER_PKEY) };

	if (group) {
		terms.mtu = wire_get(record, MEMBER_MTU);
		terms.rate = wire_get(record, MEMBER_RATE);
		terms.origin = origin_of(join->query->admin, group);
	}

	g_autofree char *why = admission_refusal(join->view->basis, join->port, &terms);

	if (why)
		return refuse(join, SA_INVALID, "%s", why);
	if (!view_has_pkey(join->view, join->query->requester, terms.pkey))
		return refuse(join, SA_INVALID, "it is not itself in the group's partition");
	return SA_OK;
}

static unsigned check_existing(const struct join *join)
{
	const struct query *query = join->query;
	const struct group *group = join->group;
	const struct limit *unmet = members_unmet_limit(query, group);
	unsigned status = check_port(join, group);

	if (!status && join->view->options->mcgroup_join_validation)
		status = check_settings(join, group, "the group");
	if (status)
		return status;
	if (unmet)
		return refuse(join, SA_INVALID,
			      "the %s that it asks for is %s, and the group's is %s, set by %s",
			      unmet->name,
			      bound_name(query_bound(query, unmet->scale, unmet->selector)),
			      code_name(unmet->scale, wire_get(group->record, unmet->field)),
			      admission_source(origin_of(query->admin, group)).text);
	return SA_OK;
}

static bool mgid_is_unset(const uint8_t *mgid)
{
	return !wire_get(mgid, GID_PREFIX(WHOLE_GID)) && !wire_get(mgid, GID_GUID(WHOLE_GID));
}

static void assign_mgid(struct join *join)
{
	const struct query *query = join->query;
	uint8_t *mgid = join->record;

	wire_set(mgid, MGID_MARK, 0xff);
	wire_set(mgid, MGID_FLAGS, DEFINED_MGID_FLAGS);
	wire_set(mgid, MGID_SCOPE,
		 query->mask & MEMBER_BY_SCOPE ? wire_get(query->wanted, MEMBER_SCOPE)
					       : SCOPE_LINK_LOCAL);
	wire_set(mgid, MGID_SIGNATURE, MGID_ASSIGNED);
	wire_set(mgid, MGID_PREFIX, join->view->options->subnet_prefix);
	do
		wire_set(mgid, MGID_SERIAL, query->admin->groups->serial++);
	while (groups_find(query->admin, mgid));
}

static unsigned check_mgid(const struct join *join)
{
	const uint8_t *mgid = join->record;
	uint8_t broadcast_mgid[GID_SIZE];

	if (!gid_is_multicast(mgid))
		return refuse(join, SA_INVALID, "that is not a multicast address");
	if (!mgid_is_ip(mgid)) {
		if (wire_get(mgid, MGID_FLAGS) > DEFINED_MGID_FLAGS ||
		    (wire_get(mgid, MGID_SIGNATURE) == MGID_ASSIGNED &&
		     wire_get(mgid, MGID_SCOPE) == SCOPE_LINK_LOCAL))
			return refuse(join, SA_INVALID,
				      "hosts may not create a group with that MGID");
		return SA_OK;
	}
	/* Otherwise a host could take the addresses that another partition is going to need. */
	if ((wire_get(mgid, MGID_PKEY) ^ wire_get(join->record, MEMBER_PKEY)) & ~PKEY_FULL_MEMBER)
		return refuse(join, SA_INVALID, "it asks for P_Key 0x%04x, and the MGID has 0x%04x",
			      (unsigned)wire_get(join->record, MEMBER_PKEY),
			      (unsigned)wire_get(mgid, MGID_PKEY));
	mgid_broadcast_of(mgid, broadcast_mgid);
	if (!join->view->options->ipoib_mcgroup_creation_validation ||
	    memcmp(mgid, broadcast_mgid, GID_SIZE) == 0)
		return SA_OK;

	const struct group *broadcast = groups_find(join->query->admin, broadcast_mgid);

	if (!broadcast)
		return refuse(join, SA_INVALID, "its partition has no IPoIB broadcast group");
	return check_settings(join, broadcast, "the broadcast group");
}

static unsigned choose_limits(struct join *join)
{
	const struct query *query = join->query;
	struct bound life = query_bound(query, BOUND_LIFE, MEMBER_BY_LIFE_SELECTOR);
	uint8_t longest = join->view->options->subnet_timeout;

	each_of(limit, group_limits) {
		struct bound bound = query_bound(query, limit->scale, limit->selector);
		uint8_t code = admission_limit(join->view->fabric, join->port, limit->scale);

		if (!bound_fit(bound, &code))
			return refuse(join, SA_INVALID,
				      "the %s that it asks for is %s, and the port's is %s",
				      limit->name, bound_name(bound),
				      code_name(limit->scale, code));
		wire_set(join->record, limit->field,
			 limit->scale == BOUND_RATE ? path_rate_allowed(join->view->options, code)
						    : code);
	}
	if (life.scale && life.selector != SELECT_EXACTLY && bound_fit(life, &longest))
		wire_set(join->record, MEMBER_LIFE, longest);
	return SA_OK;
}

/* IPoIB tries every group that it sends to, so most that are missing are no fault. */
static unsigned refuse_missing(const struct join *join)
{
	const uint8_t *mgid = join->record;
	unsigned status = join->state & JOIN_KEEPS_GROUP ? SA_TOO_FEW_COMPONENTS : SA_INVALID;
	uint8_t broadcast[GID_SIZE];

	mgid_broadcast_of(mgid, broadcast);
	if (memcmp(mgid, broadcast, GID_SIZE) != 0)
		return refuse_at(join->query,
				 status == SA_INVALID ? JOURNAL_DETAIL : JOURNAL_WARNING, status,
				 "there is no such group, and the request cannot create it");

	const struct partition *partition =
		policy_partition(join->view->policy, wire_get(mgid, MGID_PKEY));

	if (!partition)
		return refuse(join, status, "no partition has P_Key 0x%04x",
			      (unsigned)wire_get(mgid, MGID_PKEY));
	return refuse(
		join, status,
		"partition %s has no IPoIB broadcast group of this scope: add the ipoib flag at %s",
		partition->name, origin_name(partition->origin));
}

static unsigned create(struct join *join, const struct client *founder)
{
	const struct query *query = join->query;
	struct admin *admin = query->admin;
	unsigned most = MIN(PORT_FOUNDED_MAX, (admin->groups->capacity + 3) / 4), status = SA_OK;

	memcpy(join->record, query->wanted, MEMBER_RECORD_SIZE);
	if (!(join->state & JOIN_KEEPS_GROUP) || (query->mask & TO_CREATE) != TO_CREATE)
		return refuse_missing(join);
	if (mgid_is_unset(join->record))
		assign_mgid(join);
	else
		status = check_mgid(join);
	status = status ?: check_port(join, NULL) ?: choose_limits(join);
	if (status)
		return status;

	uint32_t number = groups_number_for(admin, join->record,
					    query->mask & MEMBER_BY_MLID
						    ? wire_get(query->wanted, MEMBER_MLID) -
							      IB_MULTICAST_LID_BASE
						    : NO_GROUP_NUMBER);

	if (number == NO_GROUP_NUMBER)
		return refuse(join, SA_NO_RESOURCES,
			      "all %u MLIDs that the switches hold are in use",
			      admin->groups->capacity);
	if (founder->founded >= most && !admin->groups->users[number])
		return refuse(join, SA_NO_RESOURCES,
			      "the port has created %u groups, the most that one may", most);
	join->group = group_new(admin, join->record, number);
	return SA_OK;
}

static unsigned begin(struct join *join, struct query *query)
{
	const uint8_t *wanted = query->wanted;

	*join = (struct join){ query, query->view,
			       .guid = wire_get(wanted, GID_GUID(MEMBER_PORT_GID)),
			       .state = wire_get(wanted, MEMBER_JOIN_STATE),
			       .group = groups_find(query->admin, wanted) };
	join->port = view_port(query->view, join->guid);
	if ((query->mask & TO_JOIN) != TO_JOIN)
		return SA_TOO_FEW_COMPONENTS;
	if (!view_is_local(query->view, wire_get(wanted, GID_PREFIX(MEMBER_PORT_GID))))
		return SA_INVALID_GID;
	return join->state && join->port != NO_PORT && members_bounds_are_valid(query) ? SA_OK
										       : SA_INVALID;
}

static unsigned answer(struct query *query, const uint8_t *group_record, unsigned state)
{
	uint8_t *record = memcpy(query_candidate(query), group_record, MEMBER_RECORD_SIZE);

	wire_set_bytes(record, MEMBER_PORT_GID, query->wanted + wire_offset(MEMBER_PORT_GID));
	wire_set(record, MEMBER_JOIN_STATE, state);
	query_keep(query);
	return SA_OK;
}

/*
 * The one thing that an untrusted port may do for another is to found a group with a fresh MGID,
 * one at a time. No host listens to such a group, and osmtest requires it.
 */
static bool may_sponsor(const struct join *join, const struct client *requester)
{
	return mgid_is_unset(join->query->wanted) && query_sees(join->query, join->port) &&
	       !requester->sponsored;
}

unsigned members_join(struct query *query)
{
	struct admin *admin = query->admin;
	struct join join;
	unsigned status = begin(&join, query);

	if (status)
		return refuse(&join, status,
			      "the request lacks a field, or has one that is not valid");
	if (query->view->options->disable_multicast)
		return refuse(&join, SA_INVALID, "disable_multicast is set");

	struct client *sponsor =
		query_speaks_for(query, join.port) ? NULL : client_at(admin, query->requester);

	if (sponsor && !may_sponsor(&join, sponsor))
		return refuse(&join, SA_DENIED, "it asks in the name of %s, and is not trusted",
			      port_label(query->view->policy, query->view->fabric, join.port));

	struct client *client = client_at(admin, join.port);
	struct member *member = member_find(client, join.group, join.guid);
	bool founds = !join.group;

	if (!member && (client->memberships.length >= PORT_MEMBERSHIPS_MAX ||
			admin->counts.memberships >= MEMBERSHIPS_MAX))
		return refuse(&join, SA_NO_RESOURCES,
			      "the port is in %u groups, and there is no room",
			      client->memberships.length);
	status = founds ? create(&join, sponsor ?: client) : check_existing(&join);
	if (status)
		return status;
	if (!member) {
		member = member_new(admin, join.group, client, join.guid);
		member->proxy = join.port != query->requester;
		member->sponsor = sponsor;
	}
	if (sponsor)
		sponsor->sponsored = member;
	if (founds && admin->groups->users[join.group->number] == 1)
		member_set_founder(member);
	member->renewed = loop_now(admin->loop);
	member_set_state(admin, member, member->state | join.state);
	return answer(query, join.group->record, member->state);
}

unsigned members_leave(struct query *query)
{
	struct admin *admin = query->admin;
	struct join join;
	unsigned status = begin(&join, query);

	if (status)
		return status;

	struct member *member = member_find(client_at(admin, join.port), join.group, join.guid);

	if (!query_speaks_for(query, join.port) &&
	    (!member || member->sponsor != client_at(admin, query->requester)))
		return SA_DENIED;
	if (!member || join.state & ~member->state)
		return SA_INVALID;

	unsigned left = member->state & ~join.state;

	answer(query, join.group->record,
	       left & JOIN_KEEPS_GROUP || join.group->configured ||
			       join.group->keepers > !!(member->state & JOIN_KEEPS_GROUP)
		       ? left
		       : 0);
	member_set_state(admin, member, left);
	return SA_OK;
}
