/* P_Keys, lanes, congestion control and FDR10, judged by what the simulated devices hold. */
#include "rig.h"

#include <inttypes.h>

#include "fabric/held.h"
#include "fabric/policy_view.h"
#include "files/config_files.h"
#include "wire/ib_smp.h"

static const char tenants[] = "Default=0x7fff, ipoib : ALL, SELF=full; 1 : ALL_CAS=full; 2 : ALL;";

static struct policy *policy_of(const char *partitions)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = policy_new();
	struct text *text = text_from_string("partitions.conf", partitions);

	assert_true(partitions_read(policy, text, notes, NULL));
	text_free(text);
	return policy;
}

static struct policy *busy_policy(void)
{
	struct policy *policy = policy_of(tenants);

	policy->options.qos = policy->options.congestion_control = true;
	policy->options.cc_cct.count = 100;
	return policy;
}

static bool holds(const struct rig *rig, port_id port, uint16_t key)
{
	size_t size;
	const uint8_t *table = held_get(sim_fabric(rig->sim), port, HELD_PKEYS, &size);

	for (unsigned i = 0; table && i < size / 2; i++)
		if (wire_get(table, wire_item(PKEY_ENTRY, i)) == key)
			return true;
	return false;
}

/* Each host has its keys, and its switch port has them too and enforces; no other port does. */
static void assert_partitioned(const struct rig *rig, const struct policy *policy)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct policy_view *view = policy_view_new(policy, fabric);

	fabric_each_port(port, fabric) {
		port_id peer = fabric->ports[port].peer;

		if (peer == NO_PORT || !port_is_on_switch(fabric, port))
			continue;

		const struct pkey_set *set = policy_view_pkeys(view, peer);

		assert_int_equal(sim_port_enforces(rig->sim, port),
				 !port_is_on_switch(fabric, peer));
		for (unsigned i = 0; i < set->count; i++) {
			assert_true(holds(rig, port, set->keys[i]) &&
				    holds(rig, peer, set->keys[i]));
			assert_false(holds(rig, port, set->keys[i] ^ PKEY_FULL_MEMBER));
			assert_false(holds(rig, peer, set->keys[i] ^ PKEY_FULL_MEMBER));
		}
	}
	policy_view_free(view);
}

static unsigned lane_of(const struct rig *rig, port_id in, port_id out, unsigned sl)
{
	size_t size;
	const uint8_t *maps = held_get(sim_fabric(rig->sim), out, HELD_SL_TO_VL, &size);

	assert_non_null(maps);
	return wire_get(maps + (size > 8 ? 8 * sim_fabric(rig->sim)->ports[in].number : 0),
			wire_item(IB_SL_TO_VL_ENTRY, sl));
}

TEST(the_defaults_write_none_of_these)
{
	static const unsigned attributes[] = { ATTR_PKEY_TABLE, ATTR_SL_TO_VL, ATTR_VL_ARBITRATION,
					       ATTR_MELLANOX_PORT_INFO };
	struct rig *rig = rig_of_shape("ft2 4 2 4", NULL);

	rig_bring_up(rig, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++)
		assert_int_equal(sim_set_count(rig->sim, attributes[i]), 0);
	rig_free(rig);
}

TEST(a_switch_takes_its_maps_in_one_packet_and_a_restart_moves_nothing)
{
	struct rig *rig = rig_of_shape("ft2 4 2 4", NULL);
	struct policy *policy = busy_policy();

	rig_bring_up(rig, policy);
	assert_partitioned(rig, policy);
	assert_in_range(sim_set_count(rig->sim, ATTR_SL_TO_VL), 16 + 6, 16 + 2 * 6);
	sim_reset_counts(rig->sim);
	manager_set_policy(rig->first.manager, policy);
	station_settle(&rig->first);
	assert_int_equal(sim_counts(rig->sim).sets, 0);
	station_stop(&rig->first);
	rig_bring_up(rig, policy);
	assert_int_equal(sim_set_count(rig->sim, ATTR_PKEY_TABLE), 0);
	assert_int_equal(sim_set_count(rig->sim, ATTR_VL_ARBITRATION), 0);
	policy_unref(policy);
	rig_free(rig);
}

TEST(losing_any_one_packet_changes_nothing)
{
	struct policy *policy = busy_policy();

	for (uint64_t nth = 1, packets = 1; nth <= packets; nth++) {
		struct rig *rig = rig_of_shape("ft2 2 1 1", NULL);

		sim_mishap(rig->sim, SIM_DROP, nth, 0);
		rig_bring_up(rig, policy);
		packets = sim_counts(rig->sim).packets;
		station_settle(&rig->first);
		assert_partitioned(rig, policy);
		assert_null(strstr(rig->first.log->str, "congestion"));
		rig_free(rig);
	}
	policy_unref(policy);
}

TEST(partitions_can_be_added_to_a_running_fabric_and_outlast_reboots)
{
	struct rig *rig = rig_of_shape("ft2 2 2 2", NULL);
	struct policy *policy = policy_of(tenants);
	const struct fabric *fabric = sim_fabric(rig->sim);

	rig_bring_up(rig, NULL);
	sim_reset_counts(rig->sim);
	manager_set_policy(rig->first.manager, policy);
	station_settle(&rig->first);
	assert_partitioned(rig, policy);
	assert_int_equal(sim_counts(rig->sim).state_changes, 0);
	for (node_id node = 1; node < fabric->node_count; node++) {
		sim_reboot(rig->sim, node, SECONDS);
		station_settle(&rig->first);
		rig_assert_sound(rig);
		assert_partitioned(rig, policy);
	}
	policy_unref(policy);
	rig_free(rig);
}

TEST(a_switch_port_that_is_too_small_enforces_the_keys_that_fit)
{
	static const char *const complaints[] = {
		"cannot check P_Keys",
		"has room for 1 P_Keys and needs 2 more, so its host is left out",
		"has room for 2 P_Keys and needs 1 more, so its host is left out",
	};

	for (unsigned room = 0; room < G_N_ELEMENTS(complaints); room++) {
		struct fabric *topology = shape_build("ft2 2 1 1", NULL, NULL);
		port_id facing = topology->ports[topology->home].peer;

		struct rig *rig = rig_new(topology, NULL);
		struct policy *policy = policy_of(tenants);

		/* Not in the topology, where 0 means the default. */
		((struct node *)port_node(sim_fabric(rig->sim), facing))->enforcement_capacity =
			room;
		rig_bring_up(rig, policy);
		assert_logged(&rig->first, complaints[room]);
		assert_int_equal(sim_port_enforces(rig->sim, facing), room > 0);
		assert_int_equal(holds(rig, facing, 0xffff), room > 0);
		policy_unref(policy);
		rig_free(rig);
	}
}

static void assert_lanes_follow_routes(const struct rig *rig)
{
	const struct snapshot *seen = manager_current(rig->first.manager);
	const struct fabric *devices = sim_fabric(rig->sim);

	assert_true(seen->tables->lanes && seen->tables->lanes->count > 1);
	for (uint32_t index = 0; index < seen->fabric->switch_count; index++) {
		const struct node *node = &seen->fabric->nodes[seen->fabric->switches[index]];
		port_id shift =
			devices->nodes[fabric_find_node(devices, node->guid)].port0 - node->port0;

		node_each_port(out, node) {
			const uint8_t *low = held_get(devices, out + shift, HELD_ARBITRATION, NULL);
			unsigned served = 0;

			for (unsigned i = 0; i < 8; i++) {
				unsigned entry = wire_get(low, wire_item(IB_ARBITRATION_ENTRY, i));

				served |= (entry & 0xff ? 1U : 0) << (entry >> 8);
			}
			assert_int_equal(served, (1U << seen->tables->lanes->count) - 1);
			node_each_port(in, node)
				for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
					assert_int_equal(lane_of(rig, in + shift, out + shift, sl),
							 tables_lane(seen->tables, in, out, sl));
		}
	}
}

static uint64_t guid_of(const struct rig *rig, const char *name)
{
	return port_node(sim_fabric(rig->sim), rig_port(rig, name))->guid;
}

static void describe_torus(struct policy *policy, const struct rig *rig)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	uint64_t origin = guid_of(rig, "sw-0-0-0");
	g_autofree char *file =
		g_strdup_printf("torus 5 5 1\nxp_link %1$" PRIu64 " %2$" PRIu64
				"\nyp_link %1$" PRIu64 " %3$" PRIu64 "\n",
				origin, guid_of(rig, "sw-1-0-0"), guid_of(rig, "sw-0-1-0"));
	struct text *text = text_from_string("torus.conf", file);

	assert_true(torus_config_read(policy, text, notes, NULL));
	text_free(text);
}

TEST(routes_that_need_lanes_get_them_without_qos)
{
	static const char *const engines[] = { "torus-2QoS,no_fallback", "dfsssp,no_fallback" };

	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		struct rig *rig = rig_of_shape("torus 5 5 1 1", NULL);
		struct policy *policy = policy_new();

		assert_true(route_policy_set_engines(policy->routing, engines[i], NULL));
		describe_torus(policy, rig);
		station_start(&rig->first, policy);
		station_await_up(&rig->first);
		assert_lanes_follow_routes(rig);
		policy_unref(policy);
		rig_free(rig);
	}
}

TEST(fdr10_is_seen_and_can_be_turned_off)
{
	struct rig *rig =
		rig_new(shape_build("ft2 2 1 1",
				    &(struct shape_options){ .link = { SPEED_FDR10, 4 } }, NULL),
			NULL);
	struct policy *policy = policy_new();

	rig_bring_up(rig, NULL);

	const struct fabric *seen = manager_current(rig->first.manager)->fabric;

	assert_int_equal(seen->ports[seen->home].link.speed, SPEED_FDR10);
	assert_int_equal(sim_set_count(rig->sim, ATTR_MELLANOX_PORT_INFO), 0);
	policy->options.fdr10 = 2;
	manager_set_policy(rig->first.manager, policy);
	station_settle(&rig->first);
	assert_int_equal(sim_set_count(rig->sim, ATTR_MELLANOX_PORT_INFO), 2 * 4);
	policy_unref(policy);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_defaults_write_none_of_these),
		cmocka_unit_test(a_switch_takes_its_maps_in_one_packet_and_a_restart_moves_nothing),
		cmocka_unit_test(losing_any_one_packet_changes_nothing),
		cmocka_unit_test(partitions_can_be_added_to_a_running_fabric_and_outlast_reboots),
		cmocka_unit_test(a_switch_port_that_is_too_small_enforces_the_keys_that_fit),
		cmocka_unit_test(routes_that_need_lanes_get_them_without_qos),
		cmocka_unit_test(fdr10_is_seen_and_can_be_turned_off),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
