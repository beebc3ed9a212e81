/* How packets travel: directed, by LID, mixed and multicast, and the tables that they obey. */
#include <errno.h>

#include "rig.h"

TEST(a_directed_route_has_at_most_63_hops)
{
	char path[SMP_MAX_HOPS + 1] = TO_LEFT;

	rig_start(NULL, NULL);
	memset(path + 1, 3, SMP_MAX_HOPS - 1);
	assert_int_equal(rig_get(path, ATTR_NODE_DESCRIPTION, 0), 0);
	assert_string_equal((char *)rig.data, "left");
	assert_int_equal(wire_get(rig.mad, SMP_RETURNING), 1);
	assert_int_equal(wire_get(rig.mad, SMP_HOP_POINTER), 0);
	rig_draft(path, METHOD_GET, ATTR_NODE_INFO, 0);
	wire_set(rig.mad, SMP_HOP_COUNT, SMP_MAX_HOPS + 1);
	assert_int_equal(rig_post(IB_PERMISSIVE_LID), EINVAL);
	rig_draft("\2", METHOD_GET, ATTR_NODE_INFO, 0);
	assert_int_equal(rig_post(IB_PERMISSIVE_LID), EINVAL);
	assert_int_equal(rig_get("\1\5", ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(rig_get("\1\7", ATTR_NODE_INFO, 0), NO_REPLY);
}

TEST(lid_routes_need_the_tables_both_ways)
{
	rig_start(NULL, NULL);
	rig_route();
	assert_int_equal(rig_ping(LID_B), 0);
	assert_int_equal(wire_get(rig.data, IB_NODE_PORT_GUID), rig.fabric->ports[rig.b].guid);
	assert_false(rig_reaches(rig.a, rig.b, 0xffff, 0));
	rig_get(TO_RIGHT, ATTR_LINEAR_FORWARDING, 0);
	rig.data[LID_A] = LFT_DISCARD;
	rig.data[LID_C] = 4;
	rig_set(TO_RIGHT, ATTR_LINEAR_FORWARDING, 0);
	assert_int_equal(rig_ping(LID_B), NO_REPLY);
	assert_int_equal(sim_counter(rig.sim, rig.right + 1, SIM_WIDE, SIM_RELAY_ERRORS), 1);
	rig_get(TO_LEFT, ATTR_LINEAR_FORWARDING, 0);
	rig.data[LID_C] = 3;
	rig_set(TO_LEFT, ATTR_LINEAR_FORWARDING, 0);
	assert_int_equal(rig_ping(LID_C), NO_REPLY);
}

TEST(entries_above_the_top_are_dead)
{
	rig_up(NULL);
	rig_get(TO_LEFT, ATTR_SWITCH_INFO, 0);
	wire_set(rig.data, IB_SWITCH_LINEAR_TOP, LID_B);
	rig_set(TO_LEFT, ATTR_SWITCH_INFO, 0);
	assert_int_equal(rig_ping(LID_C), NO_REPLY);
	struct tables *tables = sim_read_tables(rig.sim);

	assert_int_equal(tables_port(tables, 0, LID_B), 3);
	assert_int_equal(tables_port(tables, 0, LID_C), LFT_DISCARD);
	assert_int_equal(tables_port(tables, 1, LID_C), 3);
	tables_unref(tables);
}

TEST(capacities_are_kept)
{
	static const struct {
		unsigned attribute;
		uint32_t last, past;
	} cases[] = { { ATTR_LINEAR_FORWARDING, 1, 2 },
		      { ATTR_MULTICAST_FORWARDING, 0, 1 },
		      { ATTR_MULTICAST_FORWARDING, 0, 1U << 28 },
		      { ATTR_PKEY_TABLE, 6 << 16, 7 << 16 },
		      { ATTR_PKEY_TABLE, 0, 1 },
		      { ATTR_GUID_INFO, 0, 1 },
		      { ATTR_SL_TO_VL, 0x606, 0x706 },
		      { ATTR_VL_ARBITRATION, 0x10001, 0x20001 } };

	rig_start(NULL, &(struct sim_options){ .unicast_capacity = 128, .multicast_capacity = 32 });
	for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
		assert_int_equal(rig_get(TO_LEFT, cases[index].attribute, cases[index].past),
				 STATUS_BAD_VALUE);
		assert_int_equal(rig_set(TO_LEFT, cases[index].attribute, cases[index].past),
				 STATUS_BAD_VALUE);
		rig_expect_breach("left");
		assert_int_equal(rig_set(TO_LEFT, cases[index].attribute, cases[index].last), 0);
	}
	rig_get(TO_LEFT, ATTR_SWITCH_INFO, 0);
	wire_set(rig.data, IB_SWITCH_LINEAR_TOP, 128);
	assert_int_equal(rig_set(TO_LEFT, ATTR_SWITCH_INFO, 0), STATUS_BAD_VALUE);
	rig_expect_breach("LinearFDBTop");
	assert_int_equal(rig_set(TO_C, ATTR_LINEAR_FORWARDING, 0), STATUS_BAD_ATTRIBUTE);
	rig_expect_breach("cannot be set");
}

TEST(mixed_routes_go_by_lid_before_and_after_the_path)
{
	const struct smp_layout *layout = &smp_layouts[DIALECT_IB];

	rig_up(NULL);
	rig_draft("\1", METHOD_GET, ATTR_NODE_DESCRIPTION, 0);
	wire_set(rig.mad, layout->directed_slid, LID_A);
	assert_int_equal(rig_ask(LID_RIGHT), 0);
	assert_string_equal((char *)rig.data, "b");
	rig_draft("\4", METHOD_GET, ATTR_NODE_DESCRIPTION, 0);
	wire_set(rig.mad, layout->directed_slid, LID_A);
	wire_set(rig.mad, layout->directed_dlid, LID_C);
	assert_int_equal(rig_ask(LID_RIGHT), 0);
	assert_string_equal((char *)rig.data, "c");
}

static void answer_from_b(struct heard *request)
{
	request->packet.data = request->mad;
	assert_int_equal(sim_send(rig.sim, rig.b, &request->packet), 0);
	rig_wait(0);
}

TEST(managers_reach_each_other_with_sminfo)
{
	struct heard request;

	rig_start(NULL, NULL);
	assert_int_equal(rig_get(TO_B, ATTR_SM_INFO, 0), STATUS_BAD_ATTRIBUTE);
	rig_listen(rig.b);
	assert_int_equal(rig_get(TO_B, ATTR_SM_INFO, 0), NO_REPLY);
	assert_int_equal(rig_take(rig.b, METHOD_GET, &request), 1);
	wire_set(request.mad, MAD_METHOD, METHOD_GET_RESPONSE);
	answer_from_b(&request);
	rig_expect_breach("direction bit");
	smp_turn_round(request.mad, 0);
	answer_from_b(&request);
	assert_int_equal(rig_take(rig.a, METHOD_GET_RESPONSE, NULL), 1);
}

static void set_group(const char *path, uint16_t ports)
{
	memset(rig.data, 0, sizeof rig.data);
	wire_set(rig.data, wire_item(IB_MFT_ENTRY, 1), ports);
	assert_int_equal(rig_set(path, ATTR_MULTICAST_FORWARDING, 1), 0);
}

static void send_to_group(void)
{
	memset(rig.mad, 0, sizeof rig.mad);
	sim_send(rig.sim, rig.a,
		 &(struct sim_packet){ .dlid = IB_MULTICAST_LID_BASE + 33,
				       .qp = SIM_MULTICAST_QP,
				       .pkey = 0xffff,
				       .data = rig.mad,
				       .length = 100 });
	rig_wait(0);
}

TEST(multicast_follows_the_tables_up_to_their_top)
{
	rig_up(NULL);
	rig_listen(rig.b);
	rig_listen(rig.c);
	set_group(TO_LEFT, 1 << 1 | 1 << 3 | 1 << 4);
	set_group(TO_RIGHT, 1 << 1 | 1 << 3 | 1 << 4);
	send_to_group();
	assert_int_equal(rig_take(rig.b, 0, NULL), 1);
	assert_int_equal(rig.heard->len, 0);
	struct multicast_tree *tree = sim_read_tree(rig.sim, 33);

	assert_int_equal(tree->port_count, 6);
	multicast_tree_unref(tree);
	rig_get(TO_RIGHT, ATTR_SWITCH_INFO, 0);
	wire_set(rig.data, IB_SWITCH_MULTICAST_TOP, IB_MULTICAST_LID_BASE + 32);
	assert_int_equal(rig_set(TO_RIGHT, ATTR_SWITCH_INFO, 0), 0);
	send_to_group();
	assert_int_equal(rig.heard->len, 0);
}

TEST(an_sl_without_a_lane_is_dropped)
{
	rig_up(NULL);
	memset(rig.data, 0, sizeof rig.data);
	wire_set(rig.data, wire_item(IB_SL_TO_VL_ENTRY, 2), 15);
	assert_int_equal(rig_set(TO_LEFT, ATTR_SL_TO_VL, 3 << 16), 0);
	assert_true(rig_reaches(rig.a, rig.b, 0xffff, 1));
	assert_false(rig_reaches(rig.a, rig.b, 0xffff, 2));
	wire_set(rig.data, wire_item(IB_SL_TO_VL_ENTRY, 2), 7);
	assert_int_equal(rig_set(TO_LEFT, ATTR_SL_TO_VL, 0x103), 0);
	assert_true(rig_reaches(rig.a, rig.b, 0xffff, 2));
	assert_false(rig_reaches(rig.c, rig.b, 0xffff, 2));
}

TEST(alias_guids_are_stored_but_the_first_is_read_only)
{
	rig_start(NULL, NULL);
	wire_set(rig.data, wire_item(IB_GUID_ENTRY, 0), 7);
	wire_set(rig.data, wire_item(IB_GUID_ENTRY, 1), 8);
	assert_int_equal(rig_set(TO_B, ATTR_GUID_INFO, 0), 0);
	assert_int_equal(wire_get(rig.data, IB_GUID_ENTRY), rig.fabric->ports[rig.b].guid);
	assert_int_equal(sim_guid_at(rig.sim, rig.b, 1), 8);
}

static unsigned burst(unsigned count)
{
	for (unsigned sent = 0; sent < count; sent++) {
		rig_draft(TO_RIGHT, METHOD_GET, ATTR_NODE_INFO, 0);
		rig_post(IB_PERMISSIVE_LID);
	}
	rig_wait(0);
	return rig_take(rig.a, METHOD_GET_RESPONSE, NULL);
}

TEST(a_full_queue_drops_and_service_takes_time)
{
	struct heard last;

	rig_start(NULL,
		  &(struct sim_options){ .service_ns = 500000, .queue_depth = 2, .hop_ns = 100 });
	uint64_t start = loop_now(rig.loop);

	assert_int_equal(burst(5), 0);
	rig_wait(SECONDS);
	assert_int_equal(rig_take(rig.a, METHOD_GET_RESPONSE, &last), 2);
	assert_int_equal(last.time - start, 2 * 500000 + 4 * 100);
	assert_int_equal(sim_counter(rig.sim, rig.right + 3, SIM_NARROW, SIM_VL15_DROPPED), 3);
}

TEST(loss_comes_from_the_seed)
{
	unsigned answered[3];

	for (unsigned run = 0; run < 3; run++) {
		if (rig.sim)
			rig_stop(NULL);
		rig_start(NULL, &(struct sim_options){ .loss = 0.1, .seed = run / 2 });
		answered[run] = burst(2000);
		assert_in_range(answered[run], 1540, 1700);
	}
	assert_int_equal(answered[0], answered[1]);
	assert_int_not_equal(answered[0], answered[2]);
}

TEST(a_mishap_befalls_exactly_one_packet)
{
	rig_start(NULL, NULL);
	sim_mishap(rig.sim, SIM_DROP, 4, 0);
	sim_mishap(rig.sim, SIM_DUPLICATE, 5, 0);
	assert_int_equal(burst(1), 1);
	assert_int_equal(burst(1), 0);
	assert_int_equal(burst(1), 2);
	sim_mishap(rig.sim, SIM_DELAY, 1, SECONDS);
	assert_int_equal(burst(2), 1);
	rig_wait(SECONDS);
	assert_int_equal(burst(0), 1);
}

TEST(no_packet_upsets_a_device)
{
	static const uint8_t classes[] = { 0x81, 0x81, 0x81, 0x01, 0x04, 0x21, 0x03 };
	static const char *const paths[] = { TO_A, TO_LEFT, TO_RIGHT, TO_B };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned round = 0; round < 60000; round++) {
		if (round % 200 == 0) {
			if (rig.sim) {
				rig.breaches_seen = SIM_BREACHES_KEPT;
				rig_stop(NULL);
			}
			rig_up(NULL);
		}
		unsigned mad_class = classes[g_rand_int(random) % sizeof classes];

		for (size_t index = 0; index < sizeof rig.data; index++)
			rig.data[index] = g_rand_int(random) >> (round % 4 * 2 + 24);
		rig_draft(paths[g_rand_int(random) % 4], 1 + round % 2,
			  0x10 + g_rand_int(random) % 16,
			  g_rand_int(random) & (round % 3 ? 0x30103 : UINT32_MAX));
		wire_set(rig.mad, MAD_CLASS, mad_class);
		wire_set(rig.mad, MAD_CLASS_VERSION, mad_class == CLASS_CONGESTION ? 2 : 1);
		rig.mad[g_rand_int(random) % sizeof rig.mad] = g_rand_int(random);
		rig_post(g_rand_int(random) % 7);
		rig_wait(MILLISECONDS);
	}
	assert_true(sim_breach_count(rig.sim) > 0);
	rig.breaches_seen = SIM_BREACHES_KEPT;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_directed_route_has_at_most_63_hops),
		RIG_TEST(lid_routes_need_the_tables_both_ways),
		RIG_TEST(entries_above_the_top_are_dead),
		RIG_TEST(capacities_are_kept),
		RIG_TEST(mixed_routes_go_by_lid_before_and_after_the_path),
		RIG_TEST(managers_reach_each_other_with_sminfo),
		RIG_TEST(multicast_follows_the_tables_up_to_their_top),
		RIG_TEST(an_sl_without_a_lane_is_dropped),
		RIG_TEST(alias_guids_are_stored_but_the_first_is_read_only),
		RIG_TEST(a_full_queue_drops_and_service_takes_time),
		RIG_TEST(loss_comes_from_the_seed),
		RIG_TEST(a_mishap_befalls_exactly_one_packet),
		RIG_TEST(no_packet_upsets_a_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
