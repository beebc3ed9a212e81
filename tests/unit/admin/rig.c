#include "rig.h"

#include "fabric/held.h"
#include "fabric/shapes.h"
#include "route/route.h"
#include "wire/opa_port.h"

struct echo {
	struct rig *rig;
	struct loop_timer timer;
	struct mad_packet packet;
	uint8_t header[MAD_HEADER_SIZE];
};

static void echo_back(void *context)
{
	struct echo *echo = context;
	struct mad_port *port = &echo->rig->port;

	echo->rig->unanswered--;
	if (port->receive)
		port->receive(port->context, &echo->packet);
	g_free(echo);
}

static void take_report(struct rig *rig, const struct mad_packet *packet, unsigned timeout_ms)
{
	struct heard heard = { packet->address.lid, packet->address.qp, loop_now(rig->loop) };
	bool dead = packet->address.qp < rig->dead_below_qp;

	memcpy(heard.notice, packet->data + SA_HEADER_SIZE, sizeof heard.notice);
	g_array_append_val(rig->heard, heard);
	if (!timeout_ms)
		return;

	struct echo *echo = g_new0(struct echo, 1);

	echo->rig = rig;
	echo->packet = (struct mad_packet){ packet->address, echo->header, MAD_HEADER_SIZE, dead };
	memcpy(echo->header, packet->data, MAD_HEADER_SIZE);
	if (!dead)
		wire_set(echo->header, MAD_METHOD, METHOD_REPORT | METHOD_RESPONSE);
	rig->unanswered++;
	rig->most_unanswered = MAX(rig->most_unanswered, rig->unanswered);
	loop_timer_start(rig->loop, &echo->timer,
			 dead ? timeout_ms * MILLISECONDS : 50 * MICROSECONDS, echo_back, echo);
}

static int port_send(struct mad_port *port, const struct mad_packet *packet, unsigned timeout_ms,
		     unsigned retries G_GNUC_UNUSED)
{
	struct rig *rig = (struct rig *)port;

	if (!mad_is_response(packet->data)) {
		take_report(rig, packet, timeout_ms);
		return 0;
	}
	/* The kernel's rules for what it will send. */
	assert_int_equal(timeout_ms, 0);
	assert_true(packet->length <= (mad_dialect(packet->data) ? OPA_MAD_SIZE : IB_MAD_SIZE) ||
		    wire_get(packet->data, RMPP_FLAGS) & RMPP_ACTIVE);
	g_byte_array_set_size(rig->reply, 0);
	g_byte_array_append(rig->reply, packet->data, packet->length);
	if (rig->reply_lids->len < 1000)
		g_array_append_val(rig->reply_lids, packet->address.lid);
	return 0;
}

static int port_join(struct mad_port *port G_GNUC_UNUSED,
		     const struct mad_service *service G_GNUC_UNUSED)
{
	return 0;
}

static void *pair(uint32_t a, uint32_t b)
{
	return GSIZE_TO_POINTER((size_t)a << 32 | b);
}

static void put(GHashTable *table, void *key, size_t value)
{
	if (value)
		g_hash_table_insert(table, key, GSIZE_TO_POINTER(value));
	else
		g_hash_table_remove(table, key);
}

static void set_membership(void *rig, uint32_t group, port_id port, enum membership membership)
{
	put(((struct rig *)rig)->memberships, pair(port, group * 7919), membership);
}

static void set_alias(void *rig, port_id port, unsigned index, uint64_t guid)
{
	put(((struct rig *)rig)->aliases, pair(port, index), guid);
}

enum membership rig_membership(const struct rig *rig, uint32_t number, unsigned host)
{
	return GPOINTER_TO_SIZE(
		g_hash_table_lookup(rig->memberships, pair(rig->hosts[host], number * 7919)));
}

uint64_t rig_alias(const struct rig *rig, unsigned host, unsigned index)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(rig->aliases, pair(rig->hosts[host], index)));
}

static void write_log(void *rig, const struct journal_entry *entry)
{
	g_string_append_printf(((struct rig *)rig)->log, "%s\n", entry->text);
}

static int64_t unix_us(void *rig)
{
	return loop_unix_us(((struct rig *)rig)->loop);
}

static void hold_attributes(struct fabric *fabric)
{
	static const uint8_t keys[] = { 0xff, 0xff };
	bool opa = fabric->dialect == DIALECT_OPA;

	fabric_each_port(id, fabric) {
		uint8_t info[OPA_PORT_INFO_SIZE] = { 0 };

		wire_set(info, opa ? OPA_PORT_M_KEY : IB_PORT_M_KEY, RIG_M_KEY);
		wire_set(info, opa ? OPA_PORT_LID : IB_PORT_LID, fabric->ports[id].lid);
		wire_set(info, opa ? OPA_PORT_CAPABILITIES : IB_PORT_CAPABILITIES,
			 CAP_TRAP | (id == fabric->home ? CAP_IS_SM : 0));
		if (!opa)
			wire_set(info, IB_PORT_GUID_CAP, RIG_GUID_CAP);
		if (!fabric->ports[id].number && !port_is_on_switch(fabric, id))
			continue;
		held_set(fabric, id, HELD_PORT_INFO, info, opa ? sizeof info : IB_SMP_DATA_SIZE);
		held_set(fabric, id, HELD_PKEYS, keys, sizeof keys);
	}
}

struct rig *rig_new(const char *shape, unsigned lmc, enum dialect dialect)
{
	static const struct mad_port_ops ops = { .join = port_join, .send = port_send };
	struct rig *rig = g_new0(struct rig, 1);

	rig->loop = loop_new_virtual(1);
	rig->port = (struct mad_port){ &ops, rig->loop };
	rig->hub = mad_hub_new(&rig->port);
	rig->journal =
		journal_new((struct journal_outlet){ write_log, unix_us, rig, JOURNAL_INFO });
	rig->admin = admin_new_core(rig->loop, rig->journal,
				    (struct admin_outlet){ set_membership, set_alias, rig });
	admin_serve(rig->admin, rig->hub, DIALECT_IB);
	admin_serve(rig->admin, rig->hub, DIALECT_OPA);
	rig->fabric = shape_build(shape, &(struct shape_options){ .dialect = dialect }, NULL);
	assert_true(fabric_fill_lids(rig->fabric, lmc));
	fabric_index_lids(rig->fabric);
	hold_attributes(rig->fabric);

	struct routing *routing = route_fabric(rig->fabric, NULL, NULL);

	rig->tables = tables_ref(routing->tables);
	routing_free(routing);
	rig->policy = dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();
	rig->hosts = g_new(port_id, rig->fabric->node_count);
	fabric_each_node(id, rig->fabric)
		if (rig->fabric->nodes[id].type != NODE_SWITCH)
			rig->hosts[rig->host_count++] = rig->fabric->nodes[id].port0 + 1;
	rig->qp = 1;
	rig->reply = g_byte_array_new();
	rig->reply_lids = g_array_new(false, false, sizeof(uint32_t));
	rig->log = g_string_new("");
	rig->memberships = g_hash_table_new(NULL, NULL);
	rig->aliases = g_hash_table_new(NULL, NULL);
	rig->heard = g_array_new(false, false, sizeof(struct heard));
	rig_publish(rig);
	return rig;
}

void rig_free(struct rig *rig)
{
	admin_free(rig->admin);
	mad_hub_free(rig->hub);
	loop_run_for(rig->loop, SECONDS);
	loop_free(rig->loop);
	journal_free(rig->journal);
	snapshot_unref(rig->snapshot);
	fabric_unref(rig->fabric);
	tables_unref(rig->tables);
	policy_unref(rig->policy);
	g_free(rig->hosts);
	g_byte_array_unref(rig->reply);
	g_array_unref(rig->reply_lids);
	g_string_free(rig->log, true);
	g_hash_table_unref(rig->memberships);
	g_hash_table_unref(rig->aliases);
	g_array_unref(rig->heard);
	g_free(rig);
}

void rig_publish(struct rig *rig)
{
	struct fabric *fabric = fabric_copy(rig->fabric);
	struct policy *policy = policy_derive(rig->policy);
	struct tables *tables =
		tables_resized(rig->tables, rig->tables->switch_count, rig->tables->top_lid);
	struct known_manager self = { fabric->ports[fabric->home].guid, .state = SM_MASTER };

	fabric_index_lids(fabric);
	snapshot_unref(rig->snapshot);
	rig->snapshot = snapshot_new(fabric, tables, policy);
	g_array_append_val(rig->snapshot->managers, self);
	admin_publish(rig->admin, rig->snapshot);
	fabric_unref(fabric);
	tables_unref(tables);
	policy_unref(policy);
}

struct partition *rig_partition(struct rig *rig, uint16_t pkey, unsigned first, unsigned last,
				enum partition_membership membership)
{
	struct partition *partition =
		partition_new("tenant", pkey, (struct origin){ "partitions.conf", pkey });

	for (unsigned host = first; host <= last; host++)
		partition_add_member(partition,
				     (struct partition_member){ rig_host(rig, host)->guid,
								.membership = membership });
	partition_add_group(partition, partition_broadcast_group(partition));
	policy_put_partition(rig->policy, partition);
	return partition;
}

void rig_isolate(struct rig *rig)
{
	policy_put_partition(rig->policy, partition_new_default(PARTITION_LIMITED));
}

void rig_send(struct rig *rig, unsigned host, struct question question)
{
	uint8_t mad[OPA_MAD_SIZE];
	struct mad_packet packet = { { rig_host(rig, host)->lid, rig->qp },
				     mad,
				     SA_HEADER_SIZE + question.size };

	sa_begin(mad, rig->format, question.method, question.attribute, question.mask);
	wire_set(mad, MAD_TID, ++rig->tid);
	wire_set(mad, MAD_MODIFIER, rig->modifier);
	wire_set(mad, SA_KEY, rig->key);
	memcpy(mad + SA_HEADER_SIZE, question.record, question.size);
	rig->port.receive(rig->port.context, &packet);
}

unsigned rig_ask(struct rig *rig, unsigned host, struct question question)
{
	uint64_t limit = loop_now(rig->loop) + SECONDS;

	g_byte_array_set_size(rig->reply, 0);
	rig_send(rig, host, question);
	while (!rig->reply->len && loop_step(rig->loop, limit))
		continue;
	if (!rig->reply->len)
		return RIG_NO_REPLY;
	assert_int_equal(wire_get(rig->reply->data, MAD_TID), rig->tid);
	assert_int_equal(wire_get(rig->reply->data, SA_KEY), 0);
	return mad_status(rig->reply->data);
}

size_t rig_count(const struct rig *rig)
{
	return sa_record_count(rig->reply->data, rig->reply->len);
}

const uint8_t *rig_record(const struct rig *rig, size_t index)
{
	assert_in_range(index + 1, 1, rig_count(rig));
	return rig->reply->data + SA_HEADER_SIZE +
	       index * 8 * wire_get(rig->reply->data, SA_RECORD_WORDS);
}

void rig_put_gid(uint8_t *record, wire_field field, uint64_t guid)
{
	wire_set(record, GID_PREFIX(field), DEFAULT_SUBNET_PREFIX);
	wire_set(record, GID_GUID(field), guid);
}

void rig_member(uint8_t *record, uint16_t pkey, uint32_t group, uint64_t guid, unsigned state)
{
	memset(record, 0, MEMBER_RECORD_SIZE);
	wire_set(record, GID_PREFIX(MEMBER_MGID), 0xff12401b00000000ULL);
	wire_set(record, MGID_PKEY, pkey);
	wire_set(record, MGID_SERIAL, group);
	rig_put_gid(record, MEMBER_PORT_GID, guid);
	wire_set(record, MEMBER_QKEY, IPOIB_QKEY);
	wire_set(record, MEMBER_PKEY, pkey);
	wire_set(record, MEMBER_JOIN_STATE, state);
}

unsigned rig_join(struct rig *rig, unsigned host, uint32_t group, unsigned state)
{
	uint8_t record[MEMBER_RECORD_SIZE];

	rig_member(record, 0xffff, group, rig_host(rig, host)->guid, state);
	return ASK(rig, host, METHOD_SET, SA_MEMBER, TO_CREATE, record);
}

unsigned rig_leave(struct rig *rig, unsigned host, uint32_t group, unsigned state)
{
	uint8_t record[MEMBER_RECORD_SIZE];

	rig_member(record, 0xffff, group, rig_host(rig, host)->guid, state);
	return ASK(rig, host, METHOD_DELETE, SA_MEMBER, TO_JOIN, record);
}

uint64_t rig_set_alias(struct rig *rig, unsigned host, unsigned index, uint64_t guid)
{
	wire_field entry = wire_item(WIRE_AT(8, IB_GUID_ENTRY), index);
	uint8_t record[72] = { 0 };

	wire_set(record, IB_RECORD_LID, rig_host(rig, host)->lid);
	wire_set(record, entry, guid);
	assert_int_equal(ASK(rig, host, METHOD_SET, SA_GUID_INFO,
			     RECORD_BY_LID | GUID_BY_BLOCK | GUID_BY_FIRST_ENTRY << index, record),
			 SA_OK);
	return wire_get(rig_record(rig, 0), entry);
}

unsigned rig_subscribe(struct rig *rig, unsigned host, unsigned trap, bool on)
{
	const struct inform_layout *layout = &inform_layouts[rig->format];
	uint8_t info[OPA_INFORM_SIZE] = { 0 };

	wire_set(info, layout->lid_begin, layout->any_lid);
	wire_set(info, layout->is_generic, true);
	wire_set(info, layout->subscribe, on);
	wire_set(info, layout->type, INFORM_ANY);
	wire_set(info, layout->trap, trap);
	wire_set(info, layout->producer, INFORM_ANY_PRODUCER);
	wire_set(info, layout->qp, on ? 0 : rig->qp);
	return ASK(rig, host, METHOD_SET, ATTR_INFORM_INFO, 0, info);
}
