/* Keys, and the traps that devices send. */
#include "rig.h"
#include "wire/ib_congestion.h"
#include "wire/ib_notice.h"

#define KEY 0x1122334455667788ULL

static void protect(const char *path, unsigned level, unsigned lease)
{
	rig_edit_port(path, 0);
	wire_set(rig.data, IB_PORT_M_KEY, KEY);
	wire_set(rig.data, IB_PORT_M_KEY_PROTECTION, level);
	wire_set(rig.data, IB_PORT_M_KEY_LEASE, lease);
	assert_int_equal(rig_set(path, ATTR_PORT_INFO, 0), 0);
}

/* Leaves the trap in rig.mad and its Notice in rig.data. */
static void expect_trap(unsigned number, unsigned issuer)
{
	struct heard trap;

	rig_wait(5 * MILLISECONDS);
	assert_int_equal(rig_take(rig.a, METHOD_TRAP, &trap), 1);
	memcpy(rig.mad, trap.mad, sizeof rig.mad);
	memcpy(rig.data, rig.mad + smp_data_offset(rig.mad), sizeof rig.data);
	assert_int_equal(wire_get(rig.data, IB_NOTICE_TRAP), number);
	assert_int_equal(wire_get(rig.data, IB_NOTICE_ISSUER_LID), issuer);
	assert_int_equal(trap.packet.slid, issuer);
}

static void repress(uint64_t key)
{
	wire_set(rig.mad, MAD_METHOD, METHOD_TRAP_REPRESS);
	wire_set(rig.mad, SMP_M_KEY, key);
	rig_post(wire_get(rig.data, IB_NOTICE_ISSUER_LID));
	rig_wait(0);
}

TEST(each_protection_level_answers_a_stranger_in_its_way)
{
	rig_up(NULL);
	for (unsigned level = 0; level <= 3; level++) {
		rig.m_key = KEY;
		protect(TO_B, level, 0);
		rig.m_key = 1;
		assert_int_equal(rig_get(TO_B, ATTR_PORT_INFO, 0), level < 2 ? 0 : NO_REPLY);
		if (level < 2)
			assert_int_equal(wire_get(rig.data, IB_PORT_M_KEY), level ? 0 : KEY);
		assert_int_equal(rig_set(TO_B, ATTR_LED_INFO, 0), NO_REPLY);
		rig_expect_breach("M_Key");
	}
	expect_trap(TRAP_BAD_M_KEY, LID_B);
	assert_int_equal(wire_get(rig.data, IB_TRAP_256_ATTRIBUTE), ATTR_LED_INFO);
	assert_int_equal(wire_get(rig.data, IB_TRAP_256_HOP_COUNT), 3);
	rig.m_key = KEY;
	rig_edit_port(TO_B, 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_M_KEY_VIOLATIONS), 6);
	rig_patch_port(TO_B, 0, IB_PORT_M_KEY_VIOLATIONS, 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_M_KEY_VIOLATIONS), 0);
}

TEST(the_lease_runs_from_a_violation_until_the_right_key)
{
	rig_up(NULL);
	protect(TO_B, 2, 10);
	rig_wait(60 * SECONDS);
	assert_int_equal(rig_ping(LID_B), NO_REPLY);
	rig_wait(9 * SECONDS);
	rig.m_key = KEY;
	assert_int_equal(rig_ping(LID_B), 0);
	rig.m_key = 0;
	rig_wait(9 * SECONDS);
	assert_int_equal(rig_ping(LID_B), NO_REPLY);
	rig_wait(10 * SECONDS);
	rig_edit_port(TO_B, 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_M_KEY), KEY);
	assert_int_equal(wire_get(rig.data, IB_PORT_M_KEY_PROTECTION), 0);
}

TEST(a_trap_repeats_until_it_is_repressed_with_the_key)
{
	rig_up(NULL);
	rig.m_key = KEY;
	protect(TO_RIGHT, 0, 0);
	rig_fault("unplug b");
	expect_trap(TRAP_LINK_STATE, LID_RIGHT);
	rig_wait(10 * SECONDS);
	assert_int_equal(rig_take(rig.a, METHOD_TRAP, NULL), 9);
	uint8_t link_trap[IB_MAD_SIZE];

	memcpy(link_trap, rig.mad, sizeof link_trap);
	repress(0);
	rig_expect_breach("M_Key");
	expect_trap(TRAP_BAD_M_KEY, LID_RIGHT);
	repress(KEY);
	rig_wait(SECONDS);
	expect_trap(TRAP_LINK_STATE, LID_RIGHT);
	assert_memory_equal(rig.mad, link_trap, sizeof link_trap);
	repress(KEY);
	rig_wait(60 * SECONDS);
	assert_int_equal(rig.heard->len, 0);
}

TEST(a_trap_dies_with_its_route_but_the_flag_stays)
{
	rig_up(NULL);
	rig_fault("unplug left:3");
	expect_trap(TRAP_LINK_STATE, LID_LEFT);
	rig_get("\1\4", ATTR_SWITCH_INFO, 0);
	wire_set(rig.data, IB_SWITCH_PORT_STATE_CHANGE, 0);
	rig_set("\1\4", ATTR_SWITCH_INFO, 0);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_PORT_STATE_CHANGE), 1);
	rig_set("\1\4", ATTR_SWITCH_INFO, 0);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_PORT_STATE_CHANGE), 0);
}

TEST(local_changes_raise_their_traps)
{
	rig_up(NULL);
	sim_set_is_sm(rig.sim, rig.b, true);
	expect_trap(TRAP_LOCAL_CHANGE, LID_B);
	assert_true(wire_get(rig.data, IB_TRAP_144_CAPABILITIES) & CAP_IS_SM);
	rig_fault("describe c 'new name'");
	expect_trap(TRAP_LOCAL_CHANGE, LID_C);
	assert_int_equal(wire_get(rig.data, IB_TRAP_144_CHANGES), TRAP_144_DESCRIPTION);
	rig_fault("system-guid 'new name' 0x77");
	expect_trap(TRAP_SYSTEM_GUID, LID_C);
	assert_int_equal(wire_get(rig.data, IB_TRAP_145_SYSTEM_GUID), 0x77);
	rig_fault("symbol-errors right:4 5000");
	expect_trap(TRAP_LINK_INTEGRITY, LID_RIGHT);
	rig_fault("trap left:2 131");
	expect_trap(TRAP_FLOW_CONTROL, LID_LEFT);
	assert_int_equal(wire_get(rig.data, IB_TRAP_129_PORT), 2);
}

TEST(two_limited_members_cannot_talk)
{
	rig_up(NULL);
	rig_set_pkeys(TO_B, 0, 0x7fff, 0x0005, 0);
	assert_true(rig_reaches(rig.c, rig.b, 0x8005, 0));
	assert_false(rig_reaches(rig.c, rig.b, 0x0005, 0));
	expect_trap(TRAP_BAD_P_KEY, LID_B);
	assert_int_equal(wire_get(rig.data, IB_TRAP_257_KEY), 5);
	assert_int_equal(wire_get(rig.data, IB_TRAP_257_SOURCE_LID), LID_C);
	assert_false(rig_reaches(rig.c, rig.b, 0x8000, 0));
	assert_int_equal(sim_port_status(rig.sim, rig.b).pkey_violations, 2);
	assert_int_equal(rig_ping(LID_B), 0);
}

TEST(a_switch_enforces_only_when_told)
{
	rig_up(NULL);
	rig_set_pkeys(TO_B, 0, 0xffff, 0x8005, 0);
	rig_set_pkeys(TO_LEFT, 2, 0x7fff, 0x0005, 0);
	assert_true(rig_reaches(rig.c, rig.b, 0x8005, 0));
	rig_patch_port(TO_LEFT, 2, IB_PORT_ENFORCE_INBOUND, 1);
	assert_true(rig_reaches(rig.c, rig.b, 0x0005, 0));
	assert_false(rig_reaches(rig.c, rig.b, 0x8005, 0));
	expect_trap(TRAP_BAD_P_KEY_AT_SWITCH, LID_LEFT);
	assert_int_equal(wire_get(rig.data, IB_TRAP_259_PORT), 2);
	rig_patch_port(TO_RIGHT, 1, IB_PORT_ENFORCE_OUTBOUND, 1);
	rig_expect_breach("before the port's P_Key table was filled");
	assert_false(rig_reaches(rig.c, rig.b, 0x0005, 0));
	assert_int_equal(
		sim_counter(rig.sim, rig.right + 1, SIM_WIDE, SIM_TRANSMIT_CONSTRAINT_ERRORS), 1);
}

TEST(a_key_in_use_must_not_move)
{
	rig_up(NULL);
	rig_set_pkeys(TO_B, 0, 0xffff, 0x8005, 0x8006);
	rig_set_pkeys(TO_B, 0, 0xffff, 0x8007, 0x0006);
	assert_int_equal(sim_breach_count(rig.sim), 0);
	rig_set_pkeys(TO_B, 0, 0xffff, 0x0006, 0);
	rig_expect_breach("moved from index 2 to 1");
}

TEST(a_wrong_qkey_raises_its_trap)
{
	rig_up(NULL);
	sim_send(rig.sim, rig.c,
		 &(struct sim_packet){ .dlid = LID_B,
				       .source_qp = 9,
				       .qp = 1,
				       .qkey = 3,
				       .pkey = 0xffff,
				       .data = rig.mad,
				       .length = sizeof rig.mad });
	expect_trap(TRAP_BAD_Q_KEY, LID_B);
	assert_int_equal(wire_get(rig.data, IB_TRAP_257_KEY), 3);
}

static int congestion(unsigned method, unsigned attribute, uint32_t modifier)
{
	rig_draft(NULL, method, attribute, modifier);
	wire_set(rig.mad, MAD_CLASS, CLASS_CONGESTION);
	wire_set(rig.mad, MAD_CLASS_VERSION, CONGESTION_CLASS_VERSION);
	wire_set(rig.mad, CONGESTION_KEY, rig.m_key);
	return rig_ask(LID_B);
}

TEST(congestion_settings_are_kept_behind_their_key)
{
	rig_up(NULL);
	memset(rig.data, 0, sizeof rig.data);
	wire_set(rig.data, CONGESTION_KEY_VALUE, KEY);
	assert_int_equal(congestion(METHOD_SET, ATTR_CONGESTION_KEY_INFO, 0), 0);
	wire_set(rig.data, CONGESTION_TABLE_LIMIT, 127);
	assert_int_equal(congestion(METHOD_SET, ATTR_CONGESTION_TABLE, 1), NO_REPLY);
	rig.m_key = KEY;
	assert_int_equal(congestion(METHOD_SET, ATTR_CONGESTION_TABLE, 1), 0);
	assert_int_equal(congestion(METHOD_GET, ATTR_CONGESTION_KEY_INFO, 0), 0);
	assert_int_equal(wire_get(rig.data, CONGESTION_KEY_VIOLATIONS), 1);
	assert_int_equal(congestion(METHOD_GET, ATTR_CONGESTION_TABLE, 1), 0);
	assert_int_equal(wire_get(rig.data, CONGESTION_TABLE_LIMIT), 127);
	assert_int_equal(congestion(METHOD_GET, ATTR_CONGESTION_TABLE, 2), STATUS_BAD_VALUE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_protection_level_answers_a_stranger_in_its_way),
		RIG_TEST(the_lease_runs_from_a_violation_until_the_right_key),
		RIG_TEST(a_trap_repeats_until_it_is_repressed_with_the_key),
		RIG_TEST(a_trap_dies_with_its_route_but_the_flag_stays),
		RIG_TEST(local_changes_raise_their_traps),
		RIG_TEST(two_limited_members_cannot_talk),
		RIG_TEST(a_switch_enforces_only_when_told),
		RIG_TEST(a_key_in_use_must_not_move),
		RIG_TEST(a_wrong_qkey_raises_its_trap),
		RIG_TEST(congestion_settings_are_kept_behind_their_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
