#include <malloc.h>

#include "rig.h"

static uint32_t number_in_reply(const struct rig *rig)
{
	return wire_get(rig_record(rig, 0), MEMBER_MLID) - IB_MULTICAST_LID_BASE;
}

static void assert_logged(const struct rig *rig, const char *words)
{
	if (!strstr(rig->log->str, words))
		fail_msg("expected \"%s\" in: %s", words, rig->log->str);
}

TEST(join_states_add_up_and_leave_one_by_one)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);

	assert_int_equal(rig_join(rig, 1, 7, JOIN_NON_MEMBER), SA_INVALID);
	assert_int_equal(rig_join(rig, 1, 7, JOIN_SEND_ONLY), SA_INVALID);
	assert_int_equal(rig_join(rig, 1, 7, JOIN_SEND_ONLY_FULL), SA_OK);
	assert_int_equal(number_in_reply(rig), 1);
	assert_int_equal(rig_membership(rig, 1, 1), MEMBER_SENDS);
	assert_int_equal(rig_join(rig, 1, 7, JOIN_FULL), SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), MEMBER_JOIN_STATE), 9);
	assert_int_equal(rig_join(rig, 2, 7, JOIN_NON_MEMBER), SA_OK);
	assert_int_equal(rig_membership(rig, 1, 2), MEMBER_RECEIVES);
	assert_int_equal(rig_leave(rig, 1, 7, JOIN_FULL | JOIN_SEND_ONLY), SA_INVALID);
	assert_int_equal(rig_leave(rig, 1, 7, JOIN_FULL), SA_OK);
	assert_int_equal(rig_membership(rig, 1, 1), MEMBER_SENDS);
	assert_int_equal(rig_leave(rig, 1, 7, JOIN_SEND_ONLY_FULL), SA_OK);
	assert_int_equal(g_hash_table_size(rig->memberships), 0);
	assert_int_equal(rig_join(rig, 3, 8, JOIN_FULL), SA_OK);
	assert_int_equal(number_in_reply(rig), 1);
	rig_free(rig);
}

TEST(a_refusal_gives_the_field_both_values_and_the_line)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[MEMBER_RECORD_SIZE];

	rig_partition(rig, 0x10, 1, 3, PARTITION_FULL);
	rig->fabric->ports[rig->hosts[2]].mtu = MTU_1024;
	rig->fabric->ports[rig->hosts[3]].link = (struct link_mode){ SPEED_SDR, 1 };
	rig_publish(rig);
	for (unsigned host = 1; host <= 4; host++) {
		rig_member(record, 0x8010, BROADCAST, rig_host(rig, host)->guid, JOIN_FULL);
		wire_set(record, MEMBER_QKEY, host == 1 ? 0x77 : IPOIB_QKEY);
		assert_int_equal(ASK(rig, host, METHOD_SET, SA_MEMBER, TO_CREATE, record),
				 SA_INVALID);
	}
	assert_logged(rig, "Q_Key 0x77, and the group has 0xb1b, set by partitions.conf:16");
	assert_logged(rig, "MTU is 1024, and the group's is 2048, set by partitions.conf:16");
	assert_logged(rig,
		      "rate is 2.5 Gb/s, and the group's is 10 Gb/s, set by partitions.conf:16");
	assert_logged(
		rig,
		"not in the group's partition, tenant (P_Key 0x0010), set by partitions.conf:16");

	g_autoptr(GArray) refusals = admin_refusals(rig->admin, rig_host(rig, 2)->guid);

	assert_int_equal(refusals->len, 1);
	assert_non_null(
		strstr(g_array_index(refusals, struct admin_refusal, 0).text, "MTU is 1024"));
	assert_int_equal(g_hash_table_size(rig->memberships), 0);
	rig_free(rig);
}

TEST(only_the_trusted_act_for_another_port_or_see_members)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[MEMBER_RECORD_SIZE];

	assert_int_equal(rig_join(rig, 2, BROADCAST, JOIN_FULL), SA_OK);
	for (unsigned asker = 0; asker < 2; asker++) {
		rig_member(record, 0xffff, BROADCAST, rig_host(rig, 2)->guid, JOIN_FULL);
		assert_int_equal(ASK(rig, asker, METHOD_DELETE, SA_MEMBER, TO_JOIN, record),
				 SA_DENIED);
		assert_int_equal(TABLE(rig, asker, SA_MEMBER, MEMBER_BY_PORT_GID, record), 0);
		rig_put_gid(record, MEMBER_PORT_GID, rig_host(rig, 3)->guid);
		assert_int_equal(ASK(rig, asker, METHOD_SET, SA_MEMBER, TO_CREATE, record),
				 SA_DENIED);
		wire_set(record, MGID_SERIAL, 5);
		assert_int_equal(ASK(rig, asker, METHOD_SET, SA_MEMBER, TO_CREATE, record),
				 SA_DENIED);
	}
	assert_int_equal(TABLE(rig, 1, SA_MEMBER, 0, record), 1);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_GUID(MEMBER_PORT_GID)), 0);

	/* A group with a fresh MGID is the exception, and only one. */
	memset(record, 0, GID_SIZE);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_MEMBER, TO_CREATE, record), SA_OK);
	assert_int_equal(ASK(rig, 1, METHOD_SET, SA_MEMBER, TO_CREATE, record), SA_DENIED);

	rig->key = 1;
	rig_member(record, 0xffff, BROADCAST, rig_host(rig, 2)->guid, JOIN_FULL);
	assert_int_equal(TABLE(rig, 1, SA_MEMBER, MEMBER_BY_MGID, record), 1);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_GUID(MEMBER_PORT_GID)),
			 rig_host(rig, 2)->guid);
	assert_int_equal(ASK(rig, 1, METHOD_DELETE, SA_MEMBER, TO_JOIN, record), SA_OK);
	rig_free(rig);
}

TEST(one_port_cannot_take_every_mlid)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	unsigned made = 0;

	port_node(rig->fabric, rig_host(rig, 1)->peer)->multicast_capacity = 64;
	rig_publish(rig);
	for (unsigned host = 0; host < 4; host++) {
		while (rig_join(rig, host, 1 + made, JOIN_FULL) == SA_OK)
			made++;
		assert_int_equal(mad_status(rig->reply->data), SA_NO_RESOURCES);
		assert_int_equal(made, MIN(16 * (host + 1), 63));
	}
	assert_int_equal(rig_leave(rig, 0, 1, JOIN_FULL), SA_OK);
	assert_int_equal(rig_join(rig, 0, 999, JOIN_FULL), SA_OK);
	rig_free(rig);
}

TEST(solicited_node_groups_share_one_mlid)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[MEMBER_RECORD_SIZE];

	rig->policy->options.consolidate_ipv6_snm_req = true;
	rig_publish(rig);
	for (unsigned step = 0; step < 6; step++) {
		rig_member(record, 0xffff, 0xff000010 + step % 3, rig_host(rig, 1)->guid,
			   JOIN_FULL);
		wire_set(record, MGID_SIGNATURE, MGID_IPV6);
		record[11] = 1;
		assert_int_equal(ASK(rig, 1, step < 3 ? METHOD_SET : METHOD_DELETE, SA_MEMBER,
				     TO_CREATE, record),
				 SA_OK);
		assert_int_equal(number_in_reply(rig), 1);
		assert_int_equal(rig_membership(rig, 1, 1),
				 step < 5 ? MEMBER_RECEIVES : MEMBER_NONE);
	}
	assert_int_equal(admin_counts(rig->admin).mlids, 1);
	rig_free(rig);
}

TEST(memberships_end_with_the_link_the_partition_or_the_hosts_memory)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[MEMBER_RECORD_SIZE];

	rig_partition(rig, 0x10, 1, 4, PARTITION_FULL);
	rig_publish(rig);
	for (unsigned host = 1; host <= 4; host++) {
		rig_member(record, 0x8010, BROADCAST, rig_host(rig, host)->guid, JOIN_FULL);
		assert_int_equal(ASK(rig, host, METHOD_SET, SA_MEMBER, TO_JOIN, record), SA_OK);
	}
	rig_partition(rig, 0x10, 2, 4, PARTITION_FULL);
	fabric_disconnect(rig->fabric, rig->hosts[2]);
	rig_publish(rig);
	assert_int_equal(g_hash_table_size(rig->memberships), 2);

	loop_run_for(rig->loop, 100 * SECONDS);
	admin_reregistered(rig->admin, rig->hosts[3]);
	admin_reregistered(rig->admin, rig->hosts[4]);
	assert_int_equal(ASK(rig, 4, METHOD_SET, SA_MEMBER, TO_JOIN, record), SA_OK);
	assert_int_equal(g_hash_table_size(rig->memberships), 2);
	loop_run_for(rig->loop, 200 * SECONDS);
	assert_int_equal(g_hash_table_size(rig->memberships), 1);
	assert_int_equal(rig_membership(rig, number_in_reply(rig), 4), MEMBER_RECEIVES);

	admin_suspend(rig->admin);
	assert_int_equal(rig_join(rig, 1, BROADCAST, JOIN_FULL), RIG_NO_REPLY);
	rig_publish(rig);
	assert_int_equal(g_hash_table_size(rig->memberships), 1);
	policy_remove_partition(rig->policy, 0x10);
	rig_publish(rig);
	assert_int_equal(admin_counts(rig->admin).groups, 1);
	rig_free(rig);
}

enum { HOSTS = 8, GROUPS = 64 };

struct model {
	uint8_t states[GROUPS][HOSTS];
	uint32_t numbers[GROUPS];
};

static bool is_kept(const struct model *model, unsigned group)
{
	for (unsigned host = 0; host < HOSTS; host++)
		if (model->states[group][host] & (JOIN_FULL | JOIN_SEND_ONLY_FULL))
			return true;
	return false;
}

static void churn(struct rig *rig, struct model *model, unsigned group, unsigned host,
		  unsigned bits)
{
	uint8_t *state = &model->states[group][host];

	if (*state) {
		bits = *state & bits ?: *state;
		assert_int_equal(rig_leave(rig, host, 1 + group, bits), SA_OK);
		*state &= ~bits;
	} else {
		*state = bits;
		assert_int_equal(rig_join(rig, host, 1 + group, bits),
				 is_kept(model, group) ? SA_OK : SA_INVALID);
	}
	if (!mad_status(rig->reply->data))
		model->numbers[group] = number_in_reply(rig);
	if (!is_kept(model, group))
		memset(model->states[group], 0, HOSTS);
	else
		assert_int_equal(rig_membership(rig, model->numbers[group], host),
				 *state & (JOIN_FULL | JOIN_NON_MEMBER) ? MEMBER_RECEIVES
									: !!*state);
	assert_in_range(model->numbers[group], 0, GROUPS);
}

static void leave_all(struct rig *rig, struct model *model)
{
	for (unsigned i = 0; i < GROUPS * HOSTS; i++)
		if (model->states[i / HOSTS][i % HOSTS])
			churn(rig, model, i / HOSTS, i % HOSTS, 15);
}

TEST(a_million_joins_and_leaves_leak_no_mlid_and_no_memory)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	struct model model = { 0 };
	size_t settled = 0;

	for (unsigned i = 1; i <= 1100000; i++) {
		uint32_t draw = g_rand_int(random);

		churn(rig, &model, draw % GROUPS, (draw >> 8) % (i % 4096 < 2048 ? 2 : HOSTS),
		      1 + (draw >> 16) % 15);
		if (i == 100000) {
			leave_all(rig, &model);
			settled = mallinfo2().uordblks;
		}
	}
	leave_all(rig, &model);
	assert_in_range(mallinfo2().uordblks, 0, settled + 32768);

	struct admin_counts counts = admin_counts(rig->admin);

	assert_int_equal(counts.mlids, 1);
	assert_int_equal(counts.groups, 1);
	assert_int_equal(counts.memberships, 0);
	assert_int_equal(g_hash_table_size(rig->memberships), 0);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(join_states_add_up_and_leave_one_by_one),
		cmocka_unit_test(a_refusal_gives_the_field_both_values_and_the_line),
		cmocka_unit_test(only_the_trusted_act_for_another_port_or_see_members),
		cmocka_unit_test(one_port_cannot_take_every_mlid),
		cmocka_unit_test(solicited_node_groups_share_one_mlid),
		cmocka_unit_test(memberships_end_with_the_link_the_partition_or_the_hosts_memory),
		cmocka_unit_test(a_million_joins_and_leaves_leak_no_mlid_and_no_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
