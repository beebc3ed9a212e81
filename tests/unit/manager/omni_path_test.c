/* The manager on Omni-Path, judged by what the simulated devices hold. */
#include "rig.h"

#include "fabric/held.h"
#include "route/port_groups.h"
#include "wire/opa_port.h"

static struct rig *opa_rig(const char *shape, struct sim_options options)
{
	options.dialect = DIALECT_OPA;
	return rig_of_shape(shape, &options);
}

static struct rig *small_tree(void)
{
	return opa_rig("ft2 4 2 4", (struct sim_options){ 0 });
}

static struct policy *everything_on(void)
{
	struct policy *policy = policy_new_omni_path();

	policy->omni_path.adaptive.enabled = policy->options.congestion_control = true;
	policy->options.m_key = 0x1234;
	policy->options.lmc = 1;
	return policy;
}

static uint64_t device_field(const struct rig *rig, const char *name, enum held_kind kind,
			     wire_field field)
{
	const uint8_t *held = held_get(sim_fabric(rig->sim), rig_port(rig, name), kind, NULL);

	assert_non_null(held);
	return wire_get(held, field);
}

/* The administrator serves what the snapshot holds, so that must be what the devices hold. */
static void assert_snapshot_true(const struct rig *rig)
{
	static const enum held_kind kinds[] = { HELD_SL_TO_SC,		HELD_SC_TO_SL,
						HELD_SC_TO_VL_RECEIVE,	HELD_SC_TO_VL_TRANSMIT,
						HELD_SC_TO_VL_NEIGHBOR, HELD_BUFFER_CONTROL,
						HELD_ARBITRATION,	HELD_PKEYS };
	const struct fabric *known = manager_current(rig->first.manager)->fabric,
			    *real = sim_fabric(rig->sim);

	fabric_each_port(port, known) {
		port_id same =
			real->nodes[fabric_find_node(real, port_node(known, port)->guid)].port0 +
			known->ports[port].number;

		if (known->ports[port].peer == NO_PORT)
			continue;
		assert_int_equal(known->ports[port].state, PORT_ACTIVE);
		assert_int_equal(known->ports[port].mtu, real->ports[same].mtu);
		assert_non_null(held_get(known, port, HELD_CABLE_INFO, NULL));
		assert_non_null(held_get(known, port, HELD_BUFFER_CONTROL, NULL));
		for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
			size_t size, real_size;
			const uint8_t *held = held_get(known, port, kinds[i], &size);
			const uint8_t *truth = held_get(real, same, kinds[i], &real_size);

			/* Keys that were never written are the defaults. */
			assert_true(!held || truth || kinds[i] == HELD_PKEYS);
			if (held && truth)
				assert_memory_equal(held, truth, MIN(size, real_size));
		}
	}
}

TEST(every_shape_comes_up)
{
	static const char *const shapes[] = { "pair",	      "star 3", "star 200",
					      "ft2 4 2 4 2",  "ft3 4",	"torus 3 3 3 1",
					      "random 12 4 2" };
	struct policy *policies[] = { policy_new_omni_path(), everything_on(), policy_new() };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes) * G_N_ELEMENTS(policies); i++) {
		struct rig *rig =
			opa_rig(shapes[i / G_N_ELEMENTS(policies)], (struct sim_options){ 0 });
		const struct policy *policy = policies[i % G_N_ELEMENTS(policies)];

		rig_bring_up(rig, policy);
		assert_int_equal(sim_fabric(rig->sim)->ports[rig->first.at].lid,
				 1 << policy->options.lmc);
		assert_int_equal(manager_report(rig->first.manager).unanswered, 0);
		assert_snapshot_true(rig);
		rig_free(rig);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(policies); i++)
		policy_unref(policies[i]);
}

TEST(a_restart_or_a_sweep_writes_nothing)
{
	struct policy *policies[] = { policy_new_omni_path(), everything_on() };

	for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
		struct rig *rig = small_tree();

		rig_bring_up(rig, policies[i]);
		station_settle(&rig->first);
		sim_reset_counts(rig->sim);
		manager_sweep(rig->first.manager);
		station_settle(&rig->first);
		assert_int_equal(sim_counts(rig->sim).sets, 0);
		station_stop(&rig->first);
		rig_bring_up(rig, policies[i]);
		assert_snapshot_true(rig);
		/* Hosts are told to join their groups again, and the trees are made anew. */
		assert_int_equal(sim_counts(rig->sim).sets -
					 sim_set_count(rig->sim, ATTR_MULTICAST_FORWARDING),
				 sim_counts(rig->sim).reregistrations);
		assert_int_equal(sim_counts(rig->sim).state_changes, 0);
		rig_free(rig);
		policy_unref(policies[i]);
	}
}

TEST(a_switch_guards_the_host_that_it_faces)
{
	struct rig *rig = small_tree();
	port_id facing = rig_port(rig, "leaf001:2");

	rig_bring_up(rig, NULL);
	assert_int_equal(device_field(rig, "leaf001:2", HELD_PORT_INFO, OPA_PORT_LID),
			 sim_fabric(rig->sim)->ports[sim_fabric(rig->sim)->ports[facing].peer].lid);
	assert_true(sim_port_enforces(rig->sim, facing));
	assert_false(sim_port_enforces(rig->sim, rig_port(rig, "leaf001:5")));
	rig_free(rig);
}

TEST(a_host_that_may_not_manage_gets_the_limited_key_alone)
{
	struct rig *rig = small_tree();
	port_id facing = rig_port(rig, "leaf001:2"), host = rig_port(rig, "node00005 mlx5_0");

	rig_bring_up(rig, NULL);
	assert_int_equal(sim_pkey_at(rig->sim, facing, OPA_PKEY_INDEX_FULL), OPA_PKEY_FULL);
	rig_fault(rig, "management leaf001:2 off");
	station_settle(&rig->first);
	rig_assert_sound(rig);
	assert_int_equal(sim_pkey_at(rig->sim, host, OPA_PKEY_INDEX_LIMITED), OPA_PKEY_LIMITED);
	assert_int_equal(sim_pkey_at(rig->sim, host, OPA_PKEY_INDEX_FULL), 0);
	assert_int_equal(sim_pkey_at(rig->sim, facing, OPA_PKEY_INDEX_FULL), 0);
	assert_true(device_field(rig, "leaf001:2", HELD_PORT_INFO, OPA_PORT_VL15_CREDIT_RATE));
	rig_free(rig);
}

TEST(a_manager_that_may_not_manage_says_so_and_waits)
{
	struct rig *rig = small_tree();

	rig_fault(rig, "management leaf000:1 off");
	station_start(&rig->first, NULL);
	loop_run_for(rig->loop, 20 * SECONDS);
	assert_logged(&rig->first, "MgmtAllowed");
	rig_fault(rig, "management leaf000:1 on");
	loop_run_for(rig->loop, 60 * SECONDS);
	rig_assert_sound(rig);
	rig_free(rig);
}

TEST(faults_are_mended)
{
	static const char *const faults[] = { "unplug leaf001:5",   "plug leaf001:5",
					      "reboot leaf002",	    "unplug leaf003:1",
					      "plug leaf003:1",	    "reboot spine000",
					      "reboot leaf000 1ms", "degrade leaf001:1 2x",
					      "unplug leaf000:1",   "plug leaf000:1" };
	struct policy *policy = everything_on();
	struct rig *rig = small_tree();

	rig_bring_up(rig, policy);
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		rig_fault(rig, faults[i]);
		loop_run_for(rig->loop, 60 * SECONDS);
		station_settle(&rig->first);
		if (sim_fabric(rig->sim)->ports[rig->first.at].peer == NO_PORT)
			continue;
		rig_assert_sound(rig);
		assert_true(device_field(rig, "leaf000", HELD_CONGESTION_SETTING,
					 OPA_SWITCH_CONGESTION_THRESHOLD));
		assert_snapshot_true(rig);
		assert_int_equal(
			device_field(rig, "leaf002", HELD_SWITCH_INFO, OPA_SWITCH_ADAPTIVE_PAUSE),
			0);
	}
	rig_free(rig);
	policy_unref(policy);
}

/* A link that bounces while it is in Init loses its credits without any change of state. */
TEST(a_bounce_at_any_moment_of_bring_up_is_mended)
{
	for (unsigned steps = 0; steps < 400; steps += 3) {
		struct rig *rig = opa_rig("ft2 2 2 1",
					  (struct sim_options){ .service_ns = 50 * MICROSECONDS });
		port_id port = rig_port(rig, steps & 1 ? "leaf001:1" : "leaf001:2");

		station_start(&rig->first, NULL);
		for (unsigned i = 0; i < steps; i++)
			loop_step(rig->loop, UINT64_MAX);
		sim_unplug(rig->sim, port);
		sim_plug(rig->sim, port);
		station_settle(&rig->first);
		rig_assert_sound(rig);
		assert_snapshot_true(rig);
		rig_free(rig);
	}
}

TEST(loss_and_short_queues_only_slow_it_down)
{
	struct policy *policy = everything_on();

	for (unsigned seed = 1; seed <= 20; seed++) {
		struct rig *rig = opa_rig("ft2 3 2 3",
					  (struct sim_options){ .seed = seed,
								.queue_depth = 1 + seed % 2,
								.loss = 0.04,
								.duplication = 0.02,
								.jitter_ns = 100 * MICROSECONDS });

		station_start(&rig->first, policy);
		station_await_up(&rig->first);
		rig_fault(rig, "loss 0%");
		station_settle(&rig->first);
		rig_assert_sound(rig);
		assert_snapshot_true(rig);
		rig_free(rig);
	}
	policy_unref(policy);
}

static void assert_quarantined(struct rig *rig, const char *name, uint32_t reasons,
			       unsigned init_reason)
{
	const GArray *quarantined = manager_current(rig->first.manager)->quarantined;

	assert_int_equal(quarantined->len, 1);
	assert_int_equal(g_array_index(quarantined, struct quarantined, 0).reasons, reasons);
	assert_int_equal(sim_fabric(rig->sim)->ports[rig_port(rig, name)].state, PORT_INIT);
	assert_int_equal(device_field(rig, name, HELD_PORT_INFO, OPA_PORT_INIT_REASON),
			 init_reason);
}

TEST(a_host_that_claims_another_guid_is_quarantined_until_it_stops)
{
	struct rig *rig = small_tree();

	rig_bring_up(rig, NULL);
	rig_fault(rig, "lie 'node00005 mlx5_0' changing-guid");
	station_settle(&rig->first);
	assert_quarantined(rig, "leaf001:2", OPA_QUARANTINE_SPOOFED, OPA_INIT_QUARANTINED);
	assert_logged(&rig->first, "not who it claims to be");
	rig_fault(rig, "lie 'node00005 mlx5_0' none");
	station_settle(&rig->first);
	rig_assert_sound(rig);
	assert_int_equal(device_field(rig, "leaf001:2", HELD_PORT_INFO, OPA_PORT_INIT_REASON),
			 OPA_INIT_LINK_UP);
	rig_free(rig);
}

TEST(a_small_mtu_is_quarantined_and_few_lanes_are_not)
{
	struct fabric *topology =
		shape_build("star 3", &(struct shape_options){ .dialect = DIALECT_OPA }, NULL);
	port_id port0 = topology->nodes[topology->switches[0]].port0;
	g_autofree char *name = g_strdup_printf("%s:2", port_node(topology, port0)->description);
	struct rig *rig;

	topology->ports[topology->ports[port0 + 2].peer].mtu_cap = MTU_1024;
	topology->ports[topology->ports[port0 + 3].peer].lane_cap = 1;
	rig = rig_new(topology, NULL);
	station_start(&rig->first, NULL);
	station_settle(&rig->first);
	assert_quarantined(rig, name, OPA_QUARANTINE_MTU, OPA_INIT_INCAPABLE);
	assert_int_equal(sim_fabric(rig->sim)->ports[port0 + 3].state, PORT_ACTIVE);
	assert_int_equal(sim_fabric(rig->sim)->ports[port0 + 3].lanes, 1);
	rig_free(rig);
}

static void assert_all_paused(void *context, G_GNUC_UNUSED node_id node, unsigned attribute,
			      G_GNUC_UNUSED uint32_t modifier)
{
	struct rig *rig = context;
	const struct fabric *fabric = sim_fabric(rig->sim);

	if (attribute != ATTR_LINEAR_FORWARDING && attribute != ATTR_OPA_PORT_GROUPS &&
	    attribute != ATTR_OPA_PORT_GROUP_FORWARDING)
		return;
	for (uint32_t i = 0; i < fabric->switch_count; i++)
		assert_true(wire_get(held_get(fabric, fabric->nodes[fabric->switches[i]].port0,
					      HELD_SWITCH_INFO, NULL),
				     OPA_SWITCH_ADAPTIVE_PAUSE));
	rig->checked_writes++;
}

TEST(no_switch_adapts_while_tables_or_groups_change)
{
	struct policy *policy = everything_on();
	struct rig *rig = small_tree();

	rig_bring_up(rig, policy);
	assert_true(device_field(rig, "leaf001", HELD_SWITCH_INFO, OPA_SWITCH_GROUP_TOP));
	assert_int_equal(device_field(rig, "leaf001", HELD_PORT_GROUPS, OPA_MASK_ENTRY),
			 0x30 /* ports 5 and 6 */);
	sim_on_write(rig->sim, assert_all_paused, rig);
	rig_fault(rig, "unplug leaf001:5");
	station_settle(&rig->first);
	assert_int_equal(device_field(rig, "leaf001", HELD_SWITCH_INFO, OPA_SWITCH_GROUP_TOP), 0);
	rig_fault(rig, "plug leaf001:5");
	station_settle(&rig->first);
	assert_true(rig->checked_writes);
	assert_int_equal(device_field(rig, "leaf001", HELD_SWITCH_INFO, OPA_SWITCH_ADAPTIVE_PAUSE),
			 0);
	assert_true(device_field(rig, "leaf001", HELD_SWITCH_INFO, OPA_SWITCH_GROUP_TOP));
	rig_free(rig);
	policy_unref(policy);
}

TEST(a_new_policy_takes_effect_on_active_links)
{
	struct policy *before = everything_on(), *after = policy_new_omni_path();
	struct virtual_fabric *storage = virtual_fabric_new("Storage", (struct origin){ 0 });
	struct port_group *all = port_group_new("All");
	struct rig *rig = small_tree();

	all->kinds = PORTS_ALL;
	storage->pkey = 2;
	storage->level.sl = storage->response_sl = storage->multicast_sl = 3;
	storage->level.mtu_limit = MTU_4096;
	policy_add_virtual_fabric(after, storage, all, port_group_new("none"));
	after->options = before->options;
	after->options.congestion_control = false;
	rig_bring_up(rig, before);
	assert_int_equal(device_field(rig, "leaf001", HELD_CONGESTION_SETTING,
				      OPA_SWITCH_CONGESTION_THRESHOLD),
			 8);
	sim_reset_counts(rig->sim);
	manager_set_policy(rig->first.manager, after);
	station_settle(&rig->first);
	assert_int_equal(sim_counts(rig->sim).state_changes, 0);
	assert_int_equal(device_field(rig, "node00005 mlx5_0", HELD_SL_TO_SC, WIRE_BYTES(3, 1)), 1);
	assert_int_equal(
		device_field(rig, "leaf001:5", HELD_PORT_INFO, wire_item(OPA_PORT_NEIGHBOR_MTU, 1)),
		MTU_4096);
	assert_true(device_field(rig, "leaf001:5", HELD_BUFFER_CONTROL, opa_buffer_dedicated(1)));
	assert_int_equal(device_field(rig, "leaf001", HELD_CONGESTION_SETTING,
				      OPA_SWITCH_CONGESTION_THRESHOLD),
			 0);
	assert_int_equal(device_field(rig, "leaf001", HELD_SWITCH_INFO, OPA_SWITCH_ADAPTIVE_ENABLE),
			 0);
	assert_snapshot_true(rig);
	rig_free(rig);
	policy_unref(before);
	policy_unref(after);
}

TEST(adjacent_multicast_blocks_share_a_packet)
{
	enum { GROUPS = 400 };
	struct rig *rig = small_tree();
	const struct fabric *known;

	rig_bring_up(rig, NULL);
	known = manager_current(rig->first.manager)->fabric;
	sim_reset_counts(rig->sim);
	for (uint32_t group = 0; group < GROUPS; group++)
		for (unsigned host = 0; host < 2; host++)
			manager_set_membership(rig->first.manager, 8 + group,
					       fabric_port_at(known, host ? 10 + group % 4 : 1),
					       MEMBER_RECEIVES);
	station_settle(&rig->first);
	assert_in_range(sim_set_count(rig->sim, ATTR_MULTICAST_FORWARDING), 2,
			3 * sim_fabric(rig->sim)->switch_count);
	for (uint32_t group = 8; group < 8 + GROUPS; group++) {
		struct multicast_tree *tree = sim_read_tree(rig->sim, group);
		const struct multicast_tree *wanted =
			manager_current(rig->first.manager)->trees->pdata[group];

		assert_int_equal(tree->port_count, wanted->port_count);
		multicast_tree_unref(tree);
	}
	rig_free(rig);
}

TEST(lids_go_beyond_16_bits)
{
	struct rig *rig =
		opa_rig("ft2 6 2 100", (struct sim_options){ .unicast_capacity = 1 << 17 });
	struct policy *policy = policy_new_omni_path();

	policy->options.lmc = 7;
	rig_bring_up(rig, policy);
	assert_true(fabric_top_lid(manager_current(rig->first.manager)->fabric) > UINT16_MAX);
	rig_free(rig);
	policy_unref(policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_shape_comes_up),
		cmocka_unit_test(a_restart_or_a_sweep_writes_nothing),
		cmocka_unit_test(a_switch_guards_the_host_that_it_faces),
		cmocka_unit_test(a_host_that_may_not_manage_gets_the_limited_key_alone),
		cmocka_unit_test(a_manager_that_may_not_manage_says_so_and_waits),
		cmocka_unit_test(faults_are_mended),
		cmocka_unit_test(a_bounce_at_any_moment_of_bring_up_is_mended),
		cmocka_unit_test(loss_and_short_queues_only_slow_it_down),
		cmocka_unit_test(a_host_that_claims_another_guid_is_quarantined_until_it_stops),
		cmocka_unit_test(a_small_mtu_is_quarantined_and_few_lanes_are_not),
		cmocka_unit_test(no_switch_adapts_while_tables_or_groups_change),
		cmocka_unit_test(a_new_policy_takes_effect_on_active_links),
		cmocka_unit_test(adjacent_multicast_blocks_share_a_packet),
		cmocka_unit_test(lids_go_beyond_16_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
