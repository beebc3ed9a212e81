/* PortInfo: the order of states, what may be written, and speeds. */
#include "rig.h"

static int set_state(const char *path, unsigned number, enum port_state state)
{
	return rig_patch_port(path, number, IB_PORT_STATE, state);
}

TEST(states_go_in_order_and_both_ends_arm_first)
{
	rig_start(NULL, NULL);
	rig_route();
	assert_int_equal(set_state(TO_C, 1, PORT_ACTIVE), STATUS_BAD_VALUE);
	rig_expect_breach("asks for Active while the port is Init");
	assert_int_equal(set_state(TO_C, 1, PORT_ARMED), 0);
	assert_int_equal(set_state(TO_C, 1, PORT_ACTIVE), STATUS_BAD_VALUE);
	rig_expect_breach("other end of the link is not Armed");
	assert_int_equal(set_state(TO_LEFT, 2, PORT_ARMED), 0);
	assert_int_equal(set_state(TO_C, 1, PORT_ACTIVE), 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_STATE), PORT_ACTIVE);
	assert_int_equal(set_state(TO_LEFT, 0, PORT_ARMED), STATUS_BAD_VALUE);
	rig_expect_breach("base port 0");
	assert_int_equal(set_state(TO_LEFT, 5, PORT_ARMED), STATUS_BAD_VALUE);
	rig_expect_breach("while the port is Down");
}

TEST(a_resent_set_or_a_bounced_link_is_no_breach)
{
	rig_up(NULL);
	assert_int_equal(set_state(TO_C, 1, PORT_ACTIVE), STATUS_BAD_VALUE);
	rig_edit_port(TO_C, 1);
	rig_fault("unplug c");
	rig_fault("plug c");
	wire_set(rig.data, IB_PORT_STATE, PORT_ACTIVE);
	assert_int_equal(rig_set(TO_C, ATTR_PORT_INFO, 1), STATUS_BAD_VALUE);
	assert_int_equal(wire_get(rig.data, IB_PORT_STATE), PORT_INIT);
}

TEST(a_bad_field_is_refused_and_the_rest_applied)
{
	static const struct {
		wire_field field;
		unsigned value;
		const char *breach;
	} cases[] = {
		{ IB_PORT_STATE, PORT_INIT, "PortState 2" },
		{ IB_PORT_PHYSICAL_STATE, PHYS_LINK_UP, "PortPhysicalState 5" },
		{ IB_PORT_LINK_DOWN_DEFAULT, 3, "LinkDownDefaultState 3" },
		{ IB_PORT_LID, 0, "LID 0x0" },
		{ IB_PORT_LID, 0xc000, "LID 0xc000" },
		{ IB_PORT_SM_LID, 0, "MasterSMLID 0x0" },
		{ IB_PORT_LMC, 1, "not aligned" },
		{ IB_PORT_NEIGHBOR_MTU, 0, "NeighborMTU 0" },
		{ IB_PORT_NEIGHBOR_MTU, 6, "MTU code 6" },
		{ IB_PORT_OPERATIONAL_VLS, 5, "15 data lanes" },
		{ IB_PORT_WIDTH_ENABLED, 8, "LinkWidthEnabled 0x8" },
		{ IB_PORT_SPEED_EXT_ENABLED, 8, "LinkSpeedExtEnabled 0x8" },
	};

	rig_start(NULL, NULL);
	rig_route();
	for (unsigned index = 0; index < G_N_ELEMENTS(cases); index++) {
		rig_edit_port(TO_C, 1);
		wire_set(rig.data, IB_PORT_GID_PREFIX, index);
		wire_set(rig.data, cases[index].field, cases[index].value);
		assert_int_equal(rig_set(TO_C, ATTR_PORT_INFO, 1), STATUS_BAD_VALUE);
		rig_expect_breach(cases[index].breach);
		assert_int_equal(wire_get(rig.data, IB_PORT_GID_PREFIX), index);
		assert_int_equal(wire_get(rig.data, IB_PORT_LID), LID_C);
	}
	assert_int_equal(rig_patch_port(TO_LEFT, 0, IB_PORT_LMC, 1), STATUS_BAD_VALUE);
	rig_expect_breach("base port 0");
}

TEST(mtu_and_lanes_belong_to_init_and_must_agree)
{
	rig_up(NULL);
	rig_patch_port(TO_LEFT, 4, IB_PORT_NEIGHBOR_MTU, MTU_2048);
	rig_expect_breach("after the port had left Init");
	assert_int_equal(set_state(TO_LEFT, 4, PORT_DOWN), 0);
	assert_int_equal(rig.fabric->ports[rig.right + 4].state, PORT_INIT);
	set_state(TO_LEFT, 4, PORT_ARMED);
	set_state(TO_RIGHT, 4, PORT_ARMED);
	set_state(TO_RIGHT, 4, PORT_ACTIVE);
	rig_expect_breach("the other end has MTU 2048");
}

TEST(disabling_the_way_in_gets_no_reply)
{
	rig_up(NULL);
	assert_int_equal(rig_patch_port(TO_RIGHT, 3, IB_PORT_PHYSICAL_STATE, PHYS_DISABLED),
			 NO_REPLY);
	assert_int_equal(rig.fabric->ports[rig.left + 3].state, PORT_DOWN);
	assert_int_equal(rig_get("\1\4", ATTR_SWITCH_INFO, 0), 0);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_PORT_STATE_CHANGE), 0);
	assert_int_equal(rig_get(TO_LEFT, ATTR_SWITCH_INFO, 0), 0);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_PORT_STATE_CHANGE), 1);
	assert_int_equal(rig_patch_port("\1\4", 3, IB_PORT_PHYSICAL_STATE, PHYS_POLLING), 0);
	assert_int_equal(rig.fabric->ports[rig.left + 3].state, PORT_INIT);
}

TEST(reregistration_is_echoed_once_and_reaches_software)
{
	rig_up(NULL);
	rig_listen(rig.b);
	assert_int_equal(rig_patch_port(TO_B, 1, IB_PORT_CLIENT_REREGISTER, 1), 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_CLIENT_REREGISTER), 1);
	assert_int_equal(rig_patch_port(TO_B, 1, IB_PORT_SM_LID, LID_C), 0);
	assert_int_equal(wire_get(rig.data, IB_PORT_CLIENT_REREGISTER), 0);
	rig_fault("unplug b");
	assert_int_equal(rig.events[SIM_CLIENT_REREGISTER], 1);
	assert_int_equal(rig.events[SIM_SM_CHANGE], 1);
	assert_int_equal(rig.events[SIM_PORT_ERROR], 1);
	assert_int_equal(rig.events[SIM_LID_CHANGE], 0);
	rig_patch_port(TO_LEFT, 0, IB_PORT_CLIENT_REREGISTER, 1);
	rig_expect_breach("ClientReregister");
}

static struct link_mode read_link(uint32_t modifier)
{
	uint8_t port0[IB_SMP_DATA_SIZE];

	assert_int_equal(rig_get(TO_LEFT, ATTR_PORT_INFO, 0), 0);
	memcpy(port0, rig.data, sizeof port0);
	assert_int_equal(rig_get(TO_LEFT, ATTR_PORT_INFO, modifier), 0);
	return ib_link_active(rig.data, port0);
}

TEST(every_speed_shows_where_it_should)
{
	static const uint8_t widths[] = { 1, 2, 4, 8, 12 };

	for (int speed = SPEED_SDR; speed <= SPEED_XDR; speed++) {
		if (rig.sim)
			assert_int_equal(rig_stop(NULL), 0);
		struct fabric *topology = rig_topology();
		struct link_mode mode = { speed, widths[speed % sizeof widths] };

		topology->ports[rig.left + 3].link = topology->ports[rig.right + 3].link = mode;
		rig_start(topology, NULL);
		struct link_mode shown = read_link(3 | IB_PORT_INFO_EXTENDED_SPEEDS);

		assert_int_equal(shown.speed, speed == SPEED_FDR10 ? SPEED_QDR : speed);
		assert_int_equal(shown.width, mode.width);
		assert_int_equal(read_link(3).speed, MIN(speed, SPEED_QDR));
		assert_int_equal(rig_get(TO_LEFT, ATTR_MELLANOX_PORT_INFO, 3) == 0 &&
					 wire_get(rig.data, MELLANOX_PORT_SPEED_ACTIVE),
				 speed == SPEED_FDR10);
	}
}

TEST(enabled_speeds_wait_for_the_next_training)
{
	const struct port *port;

	rig_up(NULL);
	port = &rig.fabric->ports[rig.right + 4];
	assert_int_equal(rig_patch_port(TO_LEFT, 4, IB_PORT_SPEED_EXT_ENABLED, 30), 0);
	assert_int_equal(port->link.speed, SPEED_EDR);
	set_state(TO_LEFT, 4, PORT_DOWN);
	assert_int_equal(port->link.speed, SPEED_QDR);
	assert_int_equal(rig_patch_port(TO_LEFT, 4, IB_PORT_SPEED_EXT_ENABLED, 31), 0);
	assert_int_equal(rig_patch_port(TO_LEFT, 4, IB_PORT_WIDTH_ENABLED, 1), 0);
	set_state(TO_LEFT, 4, PORT_DOWN);
	assert_int_equal(port->link.speed, SPEED_EDR);
	assert_int_equal(port->link.width, 1);
}

TEST(an_adapter_port_is_set_only_through_itself)
{
	struct fabric *topology = rig_topology();
	node_id router = fabric_add_node(topology, NODE_ROUTER, 0x9000, 2);
	port_id first = topology->nodes[router].port0 + 1;

	fabric_connect(topology, rig.left + 5, first);
	fabric_connect(topology, rig.left + 6, first + 1);
	rig_start(topology, NULL);
	assert_int_equal(rig_patch_port("\1\5", 2, IB_PORT_LID, 9), STATUS_BAD_VALUE);
	rig_expect_breach("through another port");
	assert_int_equal(rig.fabric->ports[first + 1].lid, 0);
	assert_int_equal(rig_get("\1\6", ATTR_NODE_INFO, 0), 0);
	assert_int_equal(wire_get(rig.data, IB_NODE_TYPE), NODE_ROUTER);
	assert_int_equal(wire_get(rig.data, IB_NODE_LOCAL_PORT), 2);
	assert_int_equal(rig_get("\1\5\2", ATTR_NODE_INFO, 0), NO_REPLY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(states_go_in_order_and_both_ends_arm_first),
		RIG_TEST(a_resent_set_or_a_bounced_link_is_no_breach),
		RIG_TEST(a_bad_field_is_refused_and_the_rest_applied),
		RIG_TEST(mtu_and_lanes_belong_to_init_and_must_agree),
		RIG_TEST(disabling_the_way_in_gets_no_reply),
		RIG_TEST(reregistration_is_echoed_once_and_reaches_software),
		RIG_TEST(every_speed_shows_where_it_should),
		RIG_TEST(enabled_speeds_wait_for_the_next_training),
		RIG_TEST(an_adapter_port_is_set_only_through_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
