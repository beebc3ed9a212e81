/* The registry to and from the bytes of wire/sa_saved.h. */
#include "admin/saved.h"
#include "admin/groups.h"
#include "admin/reports.h"
#include "fabric/error.h"

struct loader {
	struct admin *admin;
	struct group *group;
	struct listener *listener;
};

static void load_group(struct loader *loader, struct client *client G_GNUC_UNUSED,
		       const uint8_t *entry)
{
	const uint8_t *record = entry + wire_offset(SAVED_GROUP_RECORD);

	loader->group = groups_find(loader->admin, record)
				?: group_new(loader->admin, record,
					     wire_get(record, MEMBER_MLID) - IB_MULTICAST_LID_BASE);
	/* Until the policy is applied, so that it outlasts a first member that is no keeper. */
	loader->group->configured = true;
}

static void load_member(struct loader *loader, struct client *client, const uint8_t *entry)
{
	uint64_t guid = wire_get(entry, SAVED_MEMBER_GUID);
	uint64_t sponsor_guid = wire_get(entry, SAVED_MEMBER_SPONSOR);
	struct client *sponsor = sponsor_guid ? client_by_guid(loader->admin, sponsor_guid) : NULL;

	if (client->memberships.length >= PORT_MEMBERSHIPS_MAX ||
	    member_find(client, loader->group, guid) || (sponsor && sponsor->sponsored))
		return;

	struct member *member = member_new(loader->admin, loader->group, client, guid);

	member->proxy = wire_get(entry, SAVED_MEMBER_PROXY);
	member->sponsor = sponsor;
	member->renewed = 0;
	if (sponsor)
		sponsor->sponsored = member;
	if (wire_get(entry, SAVED_MEMBER_FOUNDER))
		member_set_founder(member);
	member_set_state(loader->admin, member, wire_get(entry, SAVED_MEMBER_STATE));
}

static void load_service(struct loader *loader, struct client *client, const uint8_t *entry)
{
	service_put(loader->admin, client, entry + wire_offset(SAVED_SERVICE_RECORD),
		    wire_get(entry, SAVED_SERVICE_SECONDS));
}

static void load_listener(struct loader *loader, struct client *client, const uint8_t *entry)
{
	struct mad_address address = {
		.qp = wire_get(entry, SAVED_LISTENER_QP),
		.sl = wire_get(entry, SAVED_LISTENER_SL),
		.has_grh = wire_get(entry, SAVED_LISTENER_HAS_GRH),
		.hop_limit = wire_get(entry, SAVED_LISTENER_HOP_LIMIT),
	};

	wire_get_bytes(entry, SAVED_LISTENER_GID, address.gid);
	loader->listener = listener_new(loader->admin, client, &address,
					wire_get(entry, SAVED_LISTENER_FORMAT));
	loader->listener->pkey = wire_get(entry, SAVED_LISTENER_PKEY);
}

static void load_subscription(struct loader *loader, struct client *client G_GNUC_UNUSED,
			      const uint8_t *entry)
{
	struct subscription subscription = { .trusted =
						     wire_get(entry, SAVED_SUBSCRIPTION_TRUSTED) };

	wire_get_bytes(entry, SAVED_SUBSCRIPTION_INFO, subscription.info);
	listener_subscribe(loader->listener, &subscription);
}

static void load_alias(struct loader *loader, struct client *client, const uint8_t *entry)
{
	struct alias_table **table = &loader->admin->view.aliases;
	uint64_t alias = wire_get(entry, SAVED_ALIAS_GUID);

	if (!alias_table_owner(*table, alias))
		alias_table_set(table, client->guid, wire_get(entry, SAVED_ALIAS_INDEX), alias);
}

static const struct {
	size_t size;
	enum saved_kind needs; /* a kind that must have come before */
	wire_field not_zero;
	void (*load)(struct loader *loader, struct client *client, const uint8_t *entry);
} kinds[SAVED_KINDS] = {
	[SAVED_GROUP] = { SAVED_GROUP_SIZE, 0, SAVED_KIND, load_group },
	[SAVED_MEMBER] = { SAVED_MEMBER_SIZE, SAVED_GROUP, SAVED_MEMBER_STATE, load_member },
	[SAVED_SERVICE] = { SAVED_SERVICE_SIZE, 0, SAVED_PORT, load_service },
	[SAVED_LISTENER] = { SAVED_LISTENER_SIZE, 0, SAVED_PORT, load_listener },
	[SAVED_SUBSCRIPTION] = { SAVED_SUBSCRIPTION_SIZE, SAVED_LISTENER, SAVED_KIND,
				 load_subscription },
	[SAVED_ALIAS] = { SAVED_ALIAS_SIZE, 0, SAVED_ALIAS_INDEX, load_alias },
};

uint8_t *saved_begin_entry(GByteArray *out, enum saved_kind kind, uint64_t port_guid)
{
	size_t at = out->len;

	g_byte_array_set_size(out, at + kinds[kind].size);

	uint8_t *entry = memset(out->data + at, 0, kinds[kind].size);

	wire_set(entry, SAVED_KIND, kind);
	wire_set(entry, SAVED_PORT, port_guid);
	return entry;
}

GByteArray *saved_begin(void)
{
	return g_byte_array_set_size(g_byte_array_new(), SAVED_HEADER_SIZE);
}

GBytes *saved_finish(GByteArray *out)
{
	wire_set(out->data, SAVED_MAGIC, SAVED_MAGIC_VALUE);
	wire_set(out->data, SAVED_VERSION, SAVED_CURRENT_VERSION);
	wire_set(out->data, SAVED_LENGTH, out->len);
	return g_byte_array_free_to_bytes(out);
}

static void save_group(GByteArray *out, const struct group *group)
{
	wire_set_bytes(saved_begin_entry(out, SAVED_GROUP, 0), SAVED_GROUP_RECORD, group->record);
	for (GList *each = group->members.head; each; each = each->next) {
		const struct member *member = each->data;
		uint8_t *entry = saved_begin_entry(out, SAVED_MEMBER, member->client->guid);

		wire_set(entry, SAVED_MEMBER_GUID, member->guid);
		wire_set(entry, SAVED_MEMBER_SPONSOR, member->sponsor ? member->sponsor->guid : 0);
		wire_set(entry, SAVED_MEMBER_PROXY, member->proxy);
		wire_set(entry, SAVED_MEMBER_FOUNDER, member->founder);
		wire_set(entry, SAVED_MEMBER_STATE, member->state);
	}
}

static gboolean save_service(void *key, void *value G_GNUC_UNUSED, void *out)
{
	const struct service *service = key;
	uint8_t *entry = saved_begin_entry(out, SAVED_SERVICE, service->owner->guid);

	wire_set(entry, SAVED_SERVICE_SECONDS, service_seconds_left(service));
	wire_set_bytes(entry, SAVED_SERVICE_RECORD, service->record);
	return false;
}

static void save_listener(GByteArray *out, const struct listener *listener)
{
	uint8_t *entry = saved_begin_entry(out, SAVED_LISTENER, listener->client->guid);

	wire_set(entry, SAVED_LISTENER_QP, listener->address.qp);
	wire_set(entry, SAVED_LISTENER_PKEY, listener->pkey);
	wire_set(entry, SAVED_LISTENER_SL, listener->address.sl);
	wire_set(entry, SAVED_LISTENER_FORMAT, listener->format);
	wire_set(entry, SAVED_LISTENER_HAS_GRH, listener->address.has_grh);
	wire_set(entry, SAVED_LISTENER_HOP_LIMIT, listener->address.hop_limit);
	wire_set_bytes(entry, SAVED_LISTENER_GID, listener->address.gid);
	each_subscription(subscription, listener) {
		entry = saved_begin_entry(out, SAVED_SUBSCRIPTION, 0);
		wire_set(entry, SAVED_SUBSCRIPTION_TRUSTED, subscription->trusted);
		wire_set_bytes(entry, SAVED_SUBSCRIPTION_INFO, subscription->info);
	}
}

static void save_aliases(GByteArray *out, const struct alias_table *table, uint64_t port_guid)
{
	unsigned count;
	const uint64_t *aliases = alias_table_of(table, port_guid, &count);

	for (unsigned i = 0; i < count; i++) {
		if (!aliases[i])
			continue;

		uint8_t *entry = saved_begin_entry(out, SAVED_ALIAS, port_guid);

		wire_set(entry, SAVED_ALIAS_INDEX, i);
		wire_set(entry, SAVED_ALIAS_GUID, aliases[i]);
	}
}

GBytes *admin_export(const struct admin *admin)
{
	GByteArray *out = saved_begin();

	each_group(group, admin)
		save_group(out, group);
	g_tree_foreach(admin->services, save_service, out);
	for (GList *each = admin->listeners.head; each; each = each->next)
		save_listener(out, each->data);
	if (alias_table_size(admin->view.aliases))
		each_client(client, admin)
			save_aliases(out, admin->view.aliases, client->guid);
	return saved_finish(out);
}

static bool entry_is_sound(const uint8_t *entry, size_t left, unsigned kinds_seen)
{
	unsigned kind = wire_get(entry, SAVED_KIND);

	if (!kind || kind >= SAVED_KINDS || kinds[kind].size > left ||
	    !(kinds_seen >> kinds[kind].needs & 1) || !wire_get(entry, kinds[kind].not_zero))
		return false;
	return kind != SAVED_GROUP ||
	       wire_get(entry + wire_offset(SAVED_GROUP_RECORD), MEMBER_MLID) -
			       IB_MULTICAST_LID_BASE <
		       GROUP_NUMBERS;
}

static bool check(const uint8_t *data, size_t size, GError **error)
{
	unsigned kinds_seen = 1;

	if (size < SAVED_HEADER_SIZE || wire_get(data, SAVED_MAGIC) != SAVED_MAGIC_VALUE)
		return error_fail(error, "these are not saved groups, services and subscriptions");
	if (wire_get(data, SAVED_VERSION) != SAVED_CURRENT_VERSION)
		return error_fail(
			error,
			"the saved registrations have format %u, and this version of Weft reads %u",
			(unsigned)wire_get(data, SAVED_VERSION), SAVED_CURRENT_VERSION);
	if (wire_get(data, SAVED_LENGTH) != size)
		return error_fail(error, "the saved registrations have %zu bytes instead of %u",
				  size, (unsigned)wire_get(data, SAVED_LENGTH));
	for (size_t at = SAVED_HEADER_SIZE; at < size; at += kinds[data[at]].size) {
		if (!entry_is_sound(data + at, size - at, kinds_seen))
			return error_fail(error, "the saved registrations are damaged at byte %zu",
					  at);
		kinds_seen |= 1U << data[at];
	}
	return true;
}

bool admin_import(struct admin *admin, GBytes *bytes, GError **error)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size);
	struct loader loader = { admin };

	if (!check(data, size, error))
		return false;

	/* With no snapshot nobody is told of groups that go only to come back. */
	struct snapshot *snapshot =
		admin->view.snapshot ? snapshot_ref(admin->view.snapshot) : NULL;

	view_move_to(&admin->view, NULL);
	admin_clear(admin);
	for (size_t at = SAVED_HEADER_SIZE; at < size; at += kinds[data[at]].size)
		kinds[data[at]].load(
			&loader, client_by_guid(admin, wire_get(data + at, SAVED_PORT)), data + at);
	if (snapshot)
		admin_publish(admin, snapshot);
	snapshot_unref(snapshot);
	return true;
}
