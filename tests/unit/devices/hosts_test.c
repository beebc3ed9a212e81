/* What simulated hosts ask of the administrator, and how they take its answers. */
#include "rig.h"
#include "wire/sa_records.h"

static struct {
	unsigned status, joins, paths;
} administrator;

static bool administer(void *context G_GNUC_UNUSED, port_id port, const struct sim_packet *packet)
{
	uint8_t mad[IB_MAD_SIZE], *record = mad + SA_HEADER_SIZE;

	memcpy(mad, packet->data, sizeof mad);
	if (wire_get(mad, MAD_CLASS) != CLASS_SA)
		return true;
	if (wire_get(mad, MAD_ATTRIBUTE) == SA_MEMBER) {
		bool is_broadcast = wire_get(record, MGID_SERIAL) == UINT32_MAX;

		assert_int_equal(wire_get(record, GID_PREFIX(MEMBER_MGID)) & ~(0x2000ULL << 32),
				 0xff12401bffff0000);
		assert_int_equal(wire_get(mad, SA_COMPONENT_MASK),
				 is_broadcast ? 0x10083 : 0x173f7);
		assert_int_equal(wire_get(record, MEMBER_QKEY), is_broadcast ? 0 : 0xb1b);
		wire_set(record, MEMBER_QKEY, 0xb1b);
		administrator.joins++;
	}
	administrator.paths += wire_get(mad, MAD_ATTRIBUTE) == SA_PATH;
	smp_turn_round(mad, administrator.status);
	sim_send(rig.sim, port,
		 &(struct sim_packet){ .dlid = packet->slid,
				       .source_qp = 1,
				       .qp = 1,
				       .pkey = 0xffff,
				       .data = mad,
				       .length = sizeof mad });
	return true;
}

static void serve(unsigned status)
{
	administrator.status = status;
	administrator.joins = administrator.paths = 0;
	sim_attach(rig.sim, rig.a, &(struct sim_receiver){ administer });
}

TEST(hosts_join_and_rejoin_when_told)
{
	rig_up(&(struct sim_options){ .hosts = true });
	serve(0);
	rig_wait(SECONDS);
	assert_int_equal(sim_host_counts(rig.sim).resolved, 3);
	assert_int_equal(administrator.joins, 9);
	assert_int_equal(administrator.paths, 3);
	rig_listen(rig.a);
	rig_patch_port(TO_B, 1, IB_PORT_CLIENT_REREGISTER, 1);
	assert_int_equal(sim_host_counts(rig.sim).joined, 2);
	serve(0);
	rig_wait(SECONDS);
	assert_int_equal(administrator.joins, 3);
	rig_fault("unplug c");
	assert_int_equal(sim_host_counts(rig.sim).active, 2);
	assert_int_equal(sim_host_counts(rig.sim).joined, 2);
}

TEST(hosts_resend_with_one_tid_and_back_off_when_refused)
{
	struct heard first, last;

	rig_up(&(struct sim_options){ .hosts = true });
	rig_fault("unplug b");
	rig_fault("unplug c");
	rig_wait(2100 * MILLISECONDS);
	assert_int_equal(rig_take(rig.a, METHOD_SET, &first), 1);
	rig_wait(2900 * MILLISECONDS);
	assert_int_equal(rig_take(rig.a, METHOD_SET, &last), 9);
	assert_memory_equal(first.mad, last.mad, sizeof first.mad);
	serve(STATUS_BUSY);
	rig_wait(32 * SECONDS);
	assert_int_equal(administrator.joins, 5); /* after 1, 2, 4, 8 and 16 seconds */
	assert_int_equal(sim_host_counts(rig.sim).joined, 0);
	serve(0);
	rig_wait(16 * SECONDS);
	assert_int_equal(sim_host_counts(rig.sim).resolved, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(hosts_join_and_rejoin_when_told),
		RIG_TEST(hosts_resend_with_one_tid_and_back_off_when_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
