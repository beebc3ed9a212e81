#include "rig.h"
#include "wire/opa_sa.h"

static const uint8_t nothing[520];

/* No port but the manager's reports that it is allowed to manage. */
static struct rig *rig_with_limited_hosts(void)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_OPA);

	rig->format = DIALECT_OPA;
	return rig;
}

TEST(a_port_without_the_management_key_gets_only_what_a_host_needs)
{
	static const unsigned allowed[] = { SA_NODE, SA_OPA_VIRTUAL_FABRIC, SA_INFORM_RECORD };
	static const unsigned refused[] = { SA_PORT_INFO,	  SA_LINK,
					    SA_LINEAR_FORWARDING, SA_PKEY_TABLE,
					    SA_OPA_FABRIC_INFO,	  SA_OPA_QUARANTINED,
					    SA_OPA_SWITCH_COST,	  SA_OPA_GROUP_MEMBER,
					    SA_OPA_DEVICE_TREE };
	struct rig *rig = rig_with_limited_hosts();

	for (rig->key = 0; rig->key <= 1; rig->key++) {
		for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
			assert_int_equal(ASK(rig, 1, METHOD_GET_TABLE, allowed[i], 0, nothing),
					 SA_OK);
		for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
			assert_int_equal(ASK(rig, 1, METHOD_GET_TABLE, refused[i], 0, nothing),
					 SA_INVALID);
			assert_int_equal(ASK(rig, 0, METHOD_GET_TABLE, refused[i], 0, nothing),
					 SA_OK);
		}
		assert_true(TABLE(rig, 0, SA_PORT_INFO, 0, nothing) > 0);
		assert_int_equal(wire_get(rig_record(rig, 0), IN_OPA_RECORD(OPA_PORT_M_KEY)), 0);
	}
	rig->key = 0;
	assert_int_equal(TABLE(rig, 0, SA_OPA_VIRTUAL_FABRIC, 0, nothing), 2);
	assert_int_equal(TABLE(rig, 1, SA_OPA_VIRTUAL_FABRIC, 0, nothing), 1);
	rig_free(rig);
}

TEST(each_virtual_fabric_that_joins_two_ports_gives_a_path)
{
	struct rig *rig = rig_with_limited_hosts();
	uint8_t record[PATH_RECORD_SIZE] = { 0 };
	uint64_t mask = PATH_BY_SLID | PATH_BY_DLID;

	rig->format = DIALECT_IB;
	wire_set(record, PATH_SLID, rig_host(rig, 1)->lid);
	wire_set(record, PATH_DLID, rig_host(rig, 0)->lid);
	assert_int_equal(TABLE(rig, 1, SA_PATH, mask, record), 2);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_PKEY), OPA_PKEY_APPLICATION);
	assert_int_equal(wire_get(rig_record(rig, 1), PATH_PKEY), OPA_PKEY_LIMITED);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_LIFE), 14);
	wire_set(record, PATH_DLID, rig_host(rig, 5)->lid);
	assert_int_equal(TABLE(rig, 1, SA_PATH, mask, record), 1);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_LIFE), 15);
	wire_set(record, PATH_SERVICE_ID, OPA_PA_SERVICE_ID);
	assert_int_equal(TABLE(rig, 1, SA_PATH, mask | PATH_BY_SERVICE_ID, record), 0);
	rig_free(rig);
}

TEST(a_lid_too_wide_for_a_path_record_travels_in_the_gid)
{
	enum { WIDE = 0x12345 };
	struct rig *rig = rig_with_limited_hosts();
	struct tables *wider = tables_resized(rig->tables, rig->tables->switch_count, WIDE);
	uint8_t record[PATH_RECORD_SIZE] = { 0 };

	for (uint32_t row = 0; row < wider->switch_count; row++)
		tables_row(wider, row)[WIDE] = tables_row(wider, row)[rig_host(rig, 5)->lid];
	tables_unref(rig->tables);
	rig->tables = wider;
	rig->fabric->ports[rig->hosts[5]].lid = WIDE;
	rig_publish(rig);
	rig->format = DIALECT_IB;
	rig_put_gid(record, PATH_SGID, rig_host(rig, 1)->guid);
	rig_put_gid(record, PATH_DGID, rig_host(rig, 5)->guid);
	for (unsigned round = 0; round < 2; round++) {
		assert_int_equal(
			ASK(rig, 5, METHOD_GET, SA_PATH, PATH_BY_SGID | PATH_BY_DGID, record),
			SA_OK);
		memcpy(record, rig_record(rig, 0), sizeof record);
		assert_int_equal(wire_get(record, GID_GUID(PATH_DGID)), OPA_GUID_OF_LID | WIDE);
		assert_int_equal(wire_get(record, GID_GUID(PATH_SGID)),
				 OPA_GUID_OF_LID | rig_host(rig, 1)->lid);
		assert_int_equal(wire_get(record, PATH_HOP_LIMIT), 1);
	}
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_without_the_management_key_gets_only_what_a_host_needs),
		cmocka_unit_test(each_virtual_fabric_that_joins_two_ports_gives_a_path),
		cmocka_unit_test(a_lid_too_wide_for_a_path_record_travels_in_the_gid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
