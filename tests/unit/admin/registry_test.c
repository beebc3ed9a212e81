/* Services, aliases, and saving all that hosts have registered. */
#include "admin/dump.h"
#include "rig.h"

enum {
	TO_REGISTER =
		SERVICE_BY_ID | SERVICE_BY_GID | SERVICE_BY_PKEY | SERVICE_BY_LEASE | SERVICE_BY_KEY
};

#define ALIAS 0x00aabbccdd000001ULL

static void service(const struct rig *rig, uint8_t *record, unsigned host, uint64_t id,
		    uint32_t lease)
{
	memset(record, 0, SERVICE_RECORD_SIZE);
	wire_set(record, SERVICE_ID, id);
	rig_put_gid(record, SERVICE_GID, rig_host(rig, host)->guid);
	wire_set(record, SERVICE_PKEY, 0xffff);
	wire_set(record, SERVICE_LEASE, lease);
	wire_set(record, GID_GUID(SERVICE_KEY), 0x5ec7e7);
}

TEST(a_service_lasts_for_its_lease_and_keeps_its_key_to_itself)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[SERVICE_RECORD_SIZE];

	service(rig, record, 1, 7, 10);
	assert_int_equal(ASK(rig, 2, METHOD_SET, SA_SERVICE, TO_REGISTER, record), SA_DENIED);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_SERVICE, TO_REGISTER, record), SA_OK);
	assert_int_equal(ASK(rig, 2, METHOD_DELETE, SA_SERVICE, TO_REGISTER, record), SA_DENIED);
	loop_run_for(rig->loop, 9 * SECONDS);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_SERVICE, TO_REGISTER, record), SA_OK);
	loop_run_for(rig->loop, 9 * SECONDS);
	assert_int_equal(TABLE(rig, 2, SA_SERVICE, SERVICE_BY_KEY, record), 1);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_GUID(SERVICE_KEY)), 0);
	rig->key = 1;
	assert_int_equal(TABLE(rig, 2, SA_SERVICE, SERVICE_BY_ID, record), 1);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_GUID(SERVICE_KEY)), 0x5ec7e7);
	loop_run_for(rig->loop, 2 * SECONDS);
	assert_int_equal(TABLE(rig, 2, SA_SERVICE, 0, record), 0);
	rig_free(rig);
}

TEST(services_are_bounded_and_stay_in_their_partition)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[SERVICE_RECORD_SIZE];

	rig_partition(rig, 0x10, 1, 4, PARTITION_FULL);
	rig_publish(rig);
	for (unsigned host = 1; host <= 5; host++)
		for (unsigned id = 0; id <= 512; id++) {
			service(rig, record, host, id, SERVICE_LEASE_FOREVER);
			wire_set(record, SERVICE_PKEY, 0x8010);
			assert_int_equal(
				ASK(rig, host, METHOD_SET, SA_SERVICE, TO_REGISTER, record),
				host == 5   ? SA_INVALID
				: id == 512 ? SA_NO_RESOURCES
					    : SA_OK);
		}
	wire_set(record, SERVICE_ID, 300);
	assert_int_equal(TABLE(rig, 1, SA_SERVICE, SERVICE_BY_ID, record), 4);
	assert_int_equal(TABLE(rig, 1, SA_SERVICE, 0, record), 4 * 512);
	assert_int_equal(TABLE(rig, 5, SA_SERVICE, 0, record), 0);
	rig_free(rig);
}

TEST(an_alias_reaches_the_port_and_resolves_in_paths_and_joins)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[72] = { 0 };

	assert_int_equal(rig_set_alias(rig, 1, 1, ALIAS), ALIAS);
	assert_int_equal(rig_set_alias(rig, 1, 1, ALIAS), ALIAS);
	assert_int_equal(rig_alias(rig, 1, 1), ALIAS);
	assert_int_equal(rig_set_alias(rig, 2, 1, ALIAS), 0);
	assert_int_equal(rig_set_alias(rig, 2, 1, rig_host(rig, 3)->guid), 0);

	uint64_t assigned = rig_set_alias(rig, 2, 2, 0);

	assert_int_equal(assigned >> 40, 0x1405);
	assert_int_equal(rig_set_alias(rig, 2, 2, 0), assigned);
	rig_put_gid(record, PATH_SGID, assigned);
	rig_put_gid(record, PATH_DGID, ALIAS);
	assert_int_equal(ASK(rig, 2, METHOD_GET, SA_PATH, PATH_BY_SGID | PATH_BY_DGID, record),
			 SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_DLID), rig_host(rig, 1)->lid);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_GUID(PATH_DGID)), ALIAS);
	rig_member(record, 0xffff, BROADCAST, ALIAS, JOIN_FULL);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_MEMBER, TO_JOIN, record), SA_OK);
	assert_int_equal(rig_join(rig, 1, BROADCAST, JOIN_FULL), SA_OK);
	assert_int_equal(rig_leave(rig, 1, BROADCAST, JOIN_FULL), SA_OK);
	assert_int_equal(rig_membership(rig, 0, 1), MEMBER_RECEIVES);

	uint64_t block = RECORD_BY_LID | GUID_BY_BLOCK, entry = GUID_BY_FIRST_ENTRY;

	memset(record, 0, sizeof record);
	wire_set(record, IB_RECORD_LID, rig_host(rig, 1)->lid);
	assert_int_equal(ASK(rig, 1, METHOD_DELETE, SA_GUID_INFO, block | entry << 1, record),
			 SA_DENIED);
	assert_int_equal(ASK(rig, 2, METHOD_SET, SA_GUID_INFO, block | entry << 3, record),
			 SA_DENIED);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_GUID_INFO, block | entry, record), SA_INVALID);
	wire_set(record, IB_GUID_RECORD_BLOCK, RIG_GUID_CAP / IB_GUID_BLOCK_GUIDS);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_GUID_INFO, block | entry, record),
			 SA_NO_RECORDS);
	fabric_disconnect(rig->fabric, rig->hosts[1]);
	rig_publish(rig);
	assert_int_equal(rig_set_alias(rig, 2, 1, ALIAS), ALIAS);
	rig_free(rig);
}

static GBytes *export_of_a_busy_subnet(void)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[SERVICE_RECORD_SIZE];

	rig_join(rig, 1, 5, JOIN_FULL);
	rig_join(rig, 3, 6, JOIN_FULL);
	rig_join(rig, 2, 6, JOIN_SEND_ONLY);
	rig_join(rig, 4, 6, JOIN_FULL);
	rig_leave(rig, 3, 6, JOIN_FULL);
	rig_leave(rig, 1, 5, JOIN_FULL);
	rig_join(rig, 1, BROADCAST, JOIN_FULL);
	rig_set_alias(rig, 2, 3, ALIAS);
	rig->qp = 77;
	rig_subscribe(rig, 5, TRAP_PORT_GONE, true);
	service(rig, record, 1, 7, 100);
	ASK(rig, 1, METHOD_SET, SA_SERVICE, TO_REGISTER, record);
	loop_run_for(rig->loop, 60 * SECONDS);

	GBytes *bytes = admin_export(rig->admin);

	rig_free(rig);
	return bytes;
}

static void count_change(void *changes)
{
	++*(unsigned *)changes;
}

TEST(everything_survives_a_restart)
{
	static const struct admin_observer observer = { count_change };
	g_autoptr(GBytes) bytes = export_of_a_busy_subnet();
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	unsigned changes = 0;

	rig_join(rig, 7, 9, JOIN_FULL);
	admin_suspend(rig->admin);
	assert_true(admin_import(rig->admin, bytes, NULL));
	rig_publish(rig);

	g_autoptr(GBytes) again = admin_export(rig->admin);

	assert_true(g_bytes_equal(bytes, again));
	assert_int_equal(g_hash_table_size(rig->memberships), 3);
	assert_int_equal(rig_membership(rig, 2, 2), MEMBER_SENDS);
	assert_int_equal(rig_alias(rig, 2, 3), ALIAS);
	admin_observe(rig->admin, &observer, &changes);
	loop_run_for(rig->loop, 39 * SECONDS);
	assert_int_equal(changes, 0);
	loop_run_for(rig->loop, 2 * SECONDS);
	assert_int_equal(changes, 1);
	assert_int_equal(admin_counts(rig->admin).services, 0);
	fabric_disconnect(rig->fabric, rig->hosts[4]);
	rig_publish(rig);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(admin_counts(rig->admin).groups, 1);
	assert_int_equal(rig->heard->len, 1);
	assert_int_equal(g_array_index(rig->heard, struct heard, 0).qp, 77);
	assert_int_equal(g_array_index(rig->heard, struct heard, 0).lid, rig_host(rig, 5)->lid);
	rig_free(rig);
}

static GBytes *read_dump(const char *dump, GError **error)
{
	struct text *text = text_from_string("opensm-sa.dump", dump);
	GBytes *bytes = dump_read(text, error);

	text_free(text);
	return bytes;
}

TEST(opensms_dump_carries_everything_and_no_forged_line)
{
	g_autoptr(GBytes) bytes = export_of_a_busy_subnet();
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[SERVICE_RECORD_SIZE];

	assert_true(admin_import(rig->admin, bytes, NULL));
	service(rig, record, 2, 8, SERVICE_LEASE_FOREVER);
	strcpy((char *)record + wire_offset(SERVICE_NAME), "x' # data8=\nmcm_port: port_gid=1:2");
	assert_int_equal(ASK(rig, 2, METHOD_SET, SA_SERVICE, TO_REGISTER, record), SA_OK);

	g_autofree char *dump = dump_write(rig->admin);
	g_autoptr(GBytes) read = read_dump(dump, NULL);

	assert_true(admin_import(rig->admin, read, NULL));

	g_autofree char *again = dump_write(rig->admin);
	struct admin_counts counts = admin_counts(rig->admin);
	g_autoptr(GError) error = NULL;

	assert_string_equal(dump, again);
	assert_true(counts.memberships == 3 && counts.services == 2 && counts.aliases == 1 &&
		    counts.subscriptions == 1);
	assert_null(read_dump("\nmcm_port: port_gid=0x1:0x2 scope_state=0x121 proxy_join=0x0\n",
			      &error));
	assert_non_null(strstr(error->message, "opensm-sa.dump:2: scope_state="));
	rig_free(rig);
}

TEST(damaged_bytes_are_refused_whole_or_do_no_harm)
{
	g_autoptr(GBytes) bytes = export_of_a_busy_subnet();
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	size_t size = g_bytes_get_size(bytes);

	assert_true(admin_import(rig->admin, bytes, NULL));
	for (size_t cut = 0; cut < size; cut++) {
		g_autoptr(GBytes) part = g_bytes_new_from_bytes(bytes, 0, cut);

		assert_false(admin_import(rig->admin, part, NULL));
	}
	assert_int_equal(admin_counts(rig->admin).memberships, 3);
	for (size_t bit = 0; bit < 8 * size; bit++) {
		uint8_t *data = g_memdup2(g_bytes_get_data(bytes, NULL), size);
		g_autoptr(GBytes) damaged = g_bytes_new_take(data, size);

		data[bit / 8] ^= 1 << bit % 8;
		if (admin_import(rig->admin, damaged, NULL))
			assert_true(bit >= 8 * 12);
		assert_in_range(g_hash_table_size(rig->memberships), 0,
				admin_counts(rig->admin).memberships);
	}
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_lasts_for_its_lease_and_keeps_its_key_to_itself),
		cmocka_unit_test(services_are_bounded_and_stay_in_their_partition),
		cmocka_unit_test(an_alias_reaches_the_port_and_resolves_in_paths_and_joins),
		cmocka_unit_test(everything_survives_a_restart),
		cmocka_unit_test(opensms_dump_carries_everything_and_no_forged_line),
		cmocka_unit_test(damaged_bytes_are_refused_whole_or_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
