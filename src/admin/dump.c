/*
 * Each line is a title and a fixed row of name=0xVALUE, a value of 16 bytes being two with a colon
 * between. A line is read into, or written from, one flat record that begins with the SA's own.
 */
#include "admin/dump.h"

#include <inttypes.h>

#include "admin/groups.h"
#include "admin/reports.h"
#include "admin/saved.h"

/* What a line has besides its SA record. */
enum {
	LINE_IGNORED = WIRE_BYTES(176, 4),
	LINE_PORT = WIRE_BYTES(184, 8),
	LINE_LID = WIRE_BYTES(192, 2),
	LINE_SL = WIRE_BYTES(194, 1),
	LINE_PKEY_INDEX = WIRE_BYTES(195, 2),
	LINE_QP = WIRE_BYTES(200, 4),
	LINE_QKEY = WIRE_BYTES(204, 4),
	LINE_SECONDS = WIRE_BYTES(208, 4),
	LINE_TIME = WIRE_BYTES(212, 4),
	LINE_SIZE = 216,
};

/* A field and those that follow it, as one. */
#define FROM(field, bits) (((field) & ~0xffff) | (bits))
#define INFORM(field) WIRE_AT(24, field)
#define GUID(n)                                           \
	{                                                 \
		"guid" #n "=", WIRE_BYTES(8 + 8 * (n), 8) \
	}

struct item {
	const char *name;
	wire_field field;
};

static const struct item alias_items[] = {
	{ "base_guid=", LINE_PORT },
	{ "lid=", IB_RECORD_LID },
	{ "block_num=", IB_GUID_RECORD_BLOCK },
	GUID(0),
	GUID(1),
	GUID(2),
	GUID(3),
	GUID(4),
	GUID(5),
	GUID(6),
	GUID(7),
	{ NULL },
};

static const struct item group_items[] = {
	{ "mgid=", MEMBER_MGID },
	{ "port_gid=", MEMBER_PORT_GID },
	{ "qkey=", MEMBER_QKEY },
	{ "mlid=", MEMBER_MLID },
	{ "mtu=", FROM(MEMBER_MTU_SELECTOR, 8) },
	{ "tclass=", MEMBER_TRAFFIC_CLASS },
	{ "pkey=", MEMBER_PKEY },
	{ "rate=", FROM(MEMBER_RATE_SELECTOR, 8) },
	{ "pkt_life=", FROM(MEMBER_LIFE_SELECTOR, 8) },
	{ "sl_flow_hop=", FROM(MEMBER_SL, 32) },
	{ "scope_state=", FROM(MEMBER_SCOPE, 8) },
	{ "proxy_join=", MEMBER_PROXY },
	{ NULL },
};

static const struct item member_items[] = {
	{ "port_gid=", MEMBER_PORT_GID },
	{ "scope_state=", FROM(MEMBER_SCOPE, 8) },
	{ "proxy_join=", MEMBER_PROXY },
	{ NULL },
};

static const struct item inform_items[] = {
	{ "subscriber_gid=", IB_INFORM_RECORD_SUBSCRIBER },
	{ "subscriber_enum=", IB_INFORM_RECORD_NUMBER },
	{ "InformInfo: gid=", INFORM(IB_INFORM_GID) },
	{ "lid_range_begin=", INFORM(IB_INFORM_LID_BEGIN) },
	{ "lid_range_end=", INFORM(IB_INFORM_LID_END) },
	{ "is_generic=", INFORM(IB_INFORM_IS_GENERIC) },
	{ "subscribe=", INFORM(IB_INFORM_SUBSCRIBE) },
	{ "trap_type=", INFORM(IB_INFORM_TYPE) },
	{ "trap_num=", INFORM(IB_INFORM_TRAP) },
	{ "qpn_resp_time_val=", INFORM(FROM(IB_INFORM_QP, 32)) },
	{ "node_type=", INFORM(IB_INFORM_PRODUCER) },
	{ "rep_addr: lid=", LINE_LID },
	{ "path_bits=", LINE_IGNORED },
	{ "static_rate=", LINE_IGNORED },
	{ "remote_qp=", LINE_QP },
	{ "remote_qkey=", LINE_QKEY },
	{ "pkey_ix=", LINE_PKEY_INDEX },
	{ "sl=", LINE_SL },
	{ NULL },
};

static const struct item service_items[] = {
	{ "id=", SERVICE_ID },
	{ "gid=", SERVICE_GID },
	{ "pkey=", SERVICE_PKEY },
	{ "lease=", SERVICE_LEASE },
	{ "key=", SERVICE_KEY },
	{ "name=", SERVICE_NAME },
	{ "data8=", FROM(SERVICE_DATA, 128) },
	{ "data16=", WIRE_AT(16, FROM(SERVICE_DATA, 128)) },
	{ "data32=", WIRE_AT(32, FROM(SERVICE_DATA, 128)) },
	{ "data64=", WIRE_AT(48, FROM(SERVICE_DATA, 128)) },
	{ "modified_time=", LINE_TIME },
	{ "lease_period=", LINE_SECONDS },
	{ NULL },
};

struct reader {
	struct text *text;
	GByteArray *out;
	struct alias_table *aliases;
	bool has_group;
	uint64_t listener; /* the port of the last one; 0 for none */
	uint32_t qp;
};

static uint64_t owner_of(const struct reader *reader, const uint8_t *line, wire_field gid)
{
	uint64_t guid = wire_get(line, GID_GUID(gid));

	return alias_table_owner(reader->aliases, guid) ?: guid;
}

/* Each of these returns what is wrong with its line, or NULL. */

static const char *take_aliases(struct reader *reader, const uint8_t *line)
{
	uint64_t port = wire_get(line, LINE_PORT);

	for (unsigned i = 0; i < IB_GUID_BLOCK_GUIDS; i++) {
		unsigned index = wire_get(line, IB_GUID_RECORD_BLOCK) * IB_GUID_BLOCK_GUIDS + i;
		uint64_t alias = wire_get(line, wire_item(FROM(IB_RECORD_BLOCK_DATA, 64), i));

		if (!index || !alias)
			continue;
		if (index > UINT8_MAX || alias_table_owner(reader->aliases, alias))
			return "an alias is there twice, or lies beyond any port's table";

		uint8_t *entry = saved_begin_entry(reader->out, SAVED_ALIAS, port);

		alias_table_set(&reader->aliases, port, index, alias);
		wire_set(entry, SAVED_ALIAS_INDEX, index);
		wire_set(entry, SAVED_ALIAS_GUID, alias);
	}
	return NULL;
}

static const char *take_group(struct reader *reader, const uint8_t *line)
{
	if (wire_get(line, MEMBER_MLID) - IB_MULTICAST_LID_BASE >= GROUP_NUMBERS)
		return "mlid is not from 0xc000 to 0xfffe";
	wire_set_bytes(saved_begin_entry(reader->out, SAVED_GROUP, 0), SAVED_GROUP_RECORD, line);
	reader->has_group = true;
	return NULL;
}

static const char *take_member(struct reader *reader, const uint8_t *line)
{
	if (!reader->has_group || !wire_get(line, MEMBER_JOIN_STATE))
		return "a member needs an MC Group line before it, and a join state";

	uint8_t *entry = saved_begin_entry(reader->out, SAVED_MEMBER,
					   owner_of(reader, line, MEMBER_PORT_GID));

	wire_set(entry, SAVED_MEMBER_GUID, wire_get(line, GID_GUID(MEMBER_PORT_GID)));
	wire_set(entry, SAVED_MEMBER_PROXY, wire_get(line, MEMBER_PROXY));
	wire_set(entry, SAVED_MEMBER_STATE, wire_get(line, MEMBER_JOIN_STATE));
	return NULL;
}

/* The file does not say who was trusted, but only they could have named a key violation. */
static const char *take_inform(struct reader *reader, const uint8_t *line)
{
	uint64_t port = owner_of(reader, line, IB_INFORM_RECORD_SUBSCRIBER);
	unsigned trap = wire_get(line, INFORM(IB_INFORM_TRAP));
	uint8_t *entry;

	if (!port)
		return "subscriber_gid has no GUID";
	if (port != reader->listener || wire_get(line, LINE_QP) != reader->qp) {
		reader->listener = port;
		reader->qp = wire_get(line, LINE_QP);
		entry = saved_begin_entry(reader->out, SAVED_LISTENER, port);
		wire_set(entry, SAVED_LISTENER_QP, reader->qp);
		wire_set(entry, SAVED_LISTENER_PKEY, PKEY_FULL_MEMBER | PKEY_DEFAULT);
		wire_set(entry, SAVED_LISTENER_SL, wire_get(line, LINE_SL));
	}
	entry = saved_begin_entry(reader->out, SAVED_SUBSCRIPTION, 0);
	wire_set(entry, SAVED_SUBSCRIPTION_TRUSTED,
		 trap >= TRAP_BAD_M_KEY && trap <= TRAP_BAD_P_KEY_AT_SWITCH);
	wire_get_bytes(line, IB_INFORM_RECORD_INFO, entry + wire_offset(SAVED_SUBSCRIPTION_INFO));
	return NULL;
}

static const char *take_service(struct reader *reader, const uint8_t *line)
{
	uint64_t port = owner_of(reader, line, SERVICE_GID);

	if (!port)
		return "gid has no GUID";

	uint8_t *entry = saved_begin_entry(reader->out, SAVED_SERVICE, port);

	wire_set(entry, SAVED_SERVICE_SECONDS, wire_get(line, LINE_SECONDS));
	wire_set_bytes(entry, SAVED_SERVICE_RECORD, line);
	return NULL;
}

enum line_kind { ALIASES, GROUP, MEMBER, SUBSCRIPTION, SERVICE };

static const struct {
	const char *title;
	const struct item *items;
	const char *(*take)(struct reader *reader, const uint8_t *line);
} lines[] = {
	[ALIASES] = { "GUIDInfo Record:", alias_items, take_aliases },
	[GROUP] = { "MC Group", group_items, take_group },
	[MEMBER] = { "mcm_port:", member_items, take_member },
	[SUBSCRIPTION] = { "InformInfo Record:", inform_items, take_inform },
	[SERVICE] = { "Service Record:", service_items, take_service },
};

static bool read_number(char **at, uint8_t *line, wire_field field)
{
	uint64_t value;

	if (!text_take_hex(at, &value) || value > wire_mask(field))
		return false;
	wire_set(line, field, value);
	return true;
}

/* A name may have quotes in it, so it ends at the line's last. */
static bool read_value(char **at, uint8_t *line, wire_field field)
{
	if (wire_bit_count(field) <= 64)
		return read_number(at, line, field);
	if (field != SERVICE_NAME)
		return read_number(at, line, GID_PREFIX(field)) && text_take(at, ":") &&
		       read_number(at, line, GID_GUID(field));

	char *end = text_take(at, "'") ? strrchr(*at, '\'') : NULL;

	if (!end || (size_t)(end - *at) > wire_size(field))
		return false;
	memcpy(line + wire_offset(field), *at, end - *at);
	*at = end + 1;
	return true;
}

static bool take_words(char **at, const char *words)
{
	g_auto(GStrv) each = g_strsplit(words, " ", 0);
	char *next = *at;

	for (char **word = each; *word; word++)
		if (!text_take(&next, *word))
			return false;
	*at = next;
	return true;
}

static bool read_line(struct reader *reader, char *at, GError **error)
{
	uint8_t line[LINE_SIZE] = { 0 };
	size_t kind = 0;

	while (kind < G_N_ELEMENTS(lines) && !take_words(&at, lines[kind].title))
		kind++;
	if (kind == G_N_ELEMENTS(lines))
		return text_fail(
			reader->text, error,
			"this is not a line of opensm-sa.dump: is sa_db_file the right file?");
	if (kind == GROUP && strchr(at, ':'))
		at = strchr(at, ':') + 1;
	for (const struct item *item = lines[kind].items; item->name; item++)
		if (!take_words(&at, item->name) || !read_value(&at, line, item->field))
			return text_fail(
				reader->text, error,
				"%s is missing or has a bad value; correct or remove the line",
				item->name);

	const char *fault = lines[kind].take(reader, line);

	return !fault || text_fail(reader->text, error, "%s; correct or remove the line", fault);
}

GBytes *dump_read(struct text *text, GError **error)
{
	struct reader reader = { text, saved_begin(), alias_table_new() };
	bool good = true;

	for (char *line; good && (line = text_next_line(text));)
		good = !*line || *line == '#' || read_line(&reader, line, error);
	alias_table_unref(reader.aliases);
	if (good)
		return saved_finish(reader.out);
	g_byte_array_unref(reader.out);
	return NULL;
}

/* A host chooses the name, and must not be able to add lines with it. */
static void write_name(GString *out, const uint8_t *name, size_t size)
{
	g_string_append_c(out, '\'');
	for (size_t i = 0; i < size && name[i]; i++)
		g_string_append_c(out, g_ascii_iscntrl(name[i]) ? '?' : (char)name[i]);
	g_string_append_c(out, '\'');
}

static void write_line(GString *out, enum line_kind kind, const char *label, const uint8_t *line)
{
	g_string_append_printf(out, "%s%s", lines[kind].title, label);
	for (const struct item *item = lines[kind].items; item->name; item++) {
		g_string_append_printf(out, " %s", item->name);
		if (item->field == SERVICE_NAME)
			write_name(out, line + wire_offset(SERVICE_NAME), wire_size(SERVICE_NAME));
		else if (wire_bit_count(item->field) <= 64)
			g_string_append_printf(out, "0x%" PRIx64, wire_get(line, item->field));
		else
			g_string_append_printf(out, "0x%016" PRIx64 ":0x%016" PRIx64,
					       wire_get(line, GID_PREFIX(item->field)),
					       wire_get(line, GID_GUID(item->field)));
	}
	g_string_append(out, "\n\n");
}

static uint32_t lid_of(const struct admin *admin, const struct client *client)
{
	return client->port == NO_PORT ? 0 : admin->view.fabric->ports[client->port].lid;
}

static void write_aliases(GString *out, const struct admin *admin, const struct client *client)
{
	unsigned count;
	const uint64_t *aliases = alias_table_of(admin->view.aliases, client->guid, &count);

	for (unsigned first = 0; first < count; first += IB_GUID_BLOCK_GUIDS) {
		uint8_t line[LINE_SIZE] = { 0 };

		wire_set(line, LINE_PORT, client->guid);
		wire_set(line, IB_RECORD_LID, lid_of(admin, client));
		wire_set(line, IB_GUID_RECORD_BLOCK, first / IB_GUID_BLOCK_GUIDS);
		for (unsigned i = first; i < MIN(count, first + IB_GUID_BLOCK_GUIDS); i++)
			wire_set(line, wire_item(FROM(IB_RECORD_BLOCK_DATA, 64), i - first),
				 i ? aliases[i] : client->guid);
		write_line(out, ALIASES, "", line);
	}
}

static void write_group(GString *out, const struct admin *admin, const struct group *group)
{
	g_autofree char *label =
		g_strdup_printf(" 0x%04x %s:", IB_MULTICAST_LID_BASE + group->number,
				group->configured ? " (well known)" : "");
	uint8_t line[LINE_SIZE];

	write_line(out, GROUP, label, memcpy(line, group->record, MEMBER_RECORD_SIZE));
	for (GList *each = group->members.head; each; each = each->next) {
		const struct member *member = each->data;

		view_put_gid(&admin->view, line, MEMBER_PORT_GID, member->guid);
		wire_set(line, MEMBER_JOIN_STATE, member->state);
		wire_set(line, MEMBER_PROXY, member->proxy);
		write_line(out, MEMBER, "", line);
	}
}

static void write_listener(GString *out, const struct admin *admin, const struct listener *listener)
{
	uint8_t line[LINE_SIZE] = { 0 };

	view_put_gid(&admin->view, line, IB_INFORM_RECORD_SUBSCRIBER, listener->client->guid);
	wire_set(line, LINE_LID, lid_of(admin, listener->client));
	wire_set(line, LINE_QP, listener->address.qp);
	wire_set(line, LINE_QKEY, GSI_QKEY);
	wire_set(line, LINE_PKEY_INDEX, listener->address.pkey_index);
	wire_set(line, LINE_SL, listener->address.sl);
	each_subscription(subscription, listener) {
		wire_set_bytes(line, IB_INFORM_RECORD_INFO, subscription->info);
		write_line(out, SUBSCRIPTION, "", line);
	}
}

static gboolean write_service(void *key, void *value G_GNUC_UNUSED, void *out)
{
	const struct service *service = key;
	uint8_t line[LINE_SIZE];

	memcpy(line, service->record, SERVICE_RECORD_SIZE);
	wire_set(line, LINE_TIME, loop_unix_us(service->admin->loop) / G_USEC_PER_SEC);
	wire_set(line, LINE_SECONDS, service_seconds_left(service));
	write_line(out, SERVICE, "", line);
	return false;
}

char *dump_write(const struct admin *admin)
{
	if (!admin->view.snapshot)
		return NULL;

	GString *out = g_string_new("");

	each_client(client, admin)
		write_aliases(out, admin, client);
	each_group(group, admin)
		write_group(out, admin, group);
	for (GList *each = admin->listeners.head; each; each = each->next)
		if (((const struct listener *)each->data)->format == DIALECT_IB)
			write_listener(out, admin, each->data);
	g_tree_foreach(admin->services, write_service, out);
	return g_string_free(out, false);
}
