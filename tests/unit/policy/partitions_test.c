#include <arpa/inet.h>

#include "site.h"

static const struct partition_group *group_of(uint16_t pkey, unsigned index, const char *mgid)
{
	const struct partition *partition = policy_partition(site.policy, pkey);
	uint8_t expected[16];

	assert_true(index < partition->groups->len);

	const struct partition_group *group =
		&g_array_index(partition->groups, struct partition_group, index);

	assert_int_equal(inet_pton(AF_INET6, mgid, expected), 1);
	assert_memory_equal(group->mgid, expected, sizeof(expected));
	return group;
}

TEST(without_a_file_all_ports_talk_and_have_ipoib)
{
	assert_string_equal(keys_of(0), "0xffff");
	assert_string_equal(keys_of(3), "0xffff");
	assert_int_equal(group_of(0x7fff, 0, "ff12:401b:ffff::ffff:ffff")->qkey, 0x0b1b);
}

TEST(with_a_file_only_the_manager_is_a_full_member_unasked)
{
	site_read(partitions_read, "a=0x10 : 0x21=full, 0x31, 0x41=limi;");
	assert_string_equal(keys_of(1), "0xffff");
	assert_string_equal(keys_of(2), "0x8010 0x7fff");
	assert_string_equal(keys_of(3), "0x0010 0x7fff");
	assert_int_equal(policy_view_shared_pkey(site.view, host(3), host(2), NULL), 0x0010);
	assert_int_equal(policy_view_shared_pkey(site.view, host(3), host(4), NULL), 0);
	assert_int_equal(policy_view_shared_pkey(site.view, host(3), host(1), NULL), 0x7fff);
	assert_false(policy_view_may_talk(site.view, host(2), host(5), 0x8010));
	assert_int_equal(policy_partition(site.policy, 0xffff)->groups->len, 0);
}

TEST(the_last_mention_decides_but_the_manager_stays_full)
{
	site_read(partitions_read, "Default=0x7fff : ALL=full, ALL_CAS=limited;\n"
				   "b=2, defmember=full : 0x21, 0x31;\n"
				   "b=2 : 0x31;\n"
				   "c=3 : 0x21=full, ALL, ALL_SWITCHES=full;");
	assert_string_equal(keys_of(0), "0x8003 0xffff");
	assert_string_equal(keys_of(1), "0x0003 0xffff");
	assert_string_equal(keys_of(2), "0x8002 0x0003 0x7fff");
	assert_string_equal(keys_of(3), "0x0002 0x0003 0x7fff");
}

TEST(both_keys_need_the_option)
{
	site_read(partitions_read, "a=1, indx0 : 0x21=both;");
	assert_string_equal(keys_of(2), "0x8001 0x7fff");
	site.policy->options.allow_both_pkeys = true;
	site_read(partitions_read, "a=1, indx0 : 0x21=both;");
	assert_string_equal(keys_of(2), "0x8001 0x0001 0x7fff");
	assert_int_equal(policy_view_membership(site.view, host(2), 1), PARTITION_BOTH);
	assert_int_equal(policy_view_pkeys(site.view, host(2))->index0, 0x8001);
	assert_int_equal(policy_view_pkeys(site.view, host(3))->index0, 0);
}

TEST(keys_that_are_left_out_are_chosen_as_opensm_does)
{
	site_read(partitions_read,
		  "a=1:0x21; b:0x31; 0x30:0x41; b:0x51; c:0x61; Default:0x61=full;");
	assert_string_equal(keys_of(4), "0x0030 0x7fff");
	assert_string_equal(keys_of(5), "0x0002 0x7fff");
	assert_string_equal(keys_of(6), "0x0003 0xffff");
}

static const char groups[] =
	"Default=0x7fff, ipoib, rate=7 mtu = 5, scope=2, scope=5, sl=1 :\r\n"
	"  mgid=ff12:401b::ffff:ffff # the broadcast group again\r\n"
	"  mgid=ff12:601b::16, mtu=4 # at odds with it\r\n"
	"  ALL=FULL\r\n"
	"  0x21=limited;\r\n"
	"my net=0x9, indx0: mgid=ff12::1,sl=2,Q_Key=0xDEADBEEF,TClass=3,FlowLabel=4\n"
	"  0x31=full; my net=0x9: 0x41;";

TEST(groups_inherit_flags_and_take_scope_and_key)
{
	site.policy->options.qos = true;
	site_read(partitions_read, groups);
	assert_int_equal(policy_partition(site.policy, 0x7fff)->groups->len, 2);
	assert_int_equal(group_of(0x7fff, 0, "ff12:401b:ffff::ffff:ffff")->mtu, 5);
	assert_int_equal(group_of(0x7fff, 1, "ff15:401b:ffff::ffff:ffff")->sl, 1);
	assert_int_equal(group_of(9, 0, "ff12::1")->qkey, 0xdeadbeef);
	assert_string_equal(origin_name(group_of(9, 0, "ff12::1")->origin), "f:6");
	assert_noted("f:3: group ff12:601b::16 is not created");
	assert_string_equal(keys_of(2), "0x7fff");
	assert_string_equal(keys_of(3), "0x8009 0xffff");
}

TEST(what_is_written_reads_back_the_same)
{
	site.policy->options.qos = true;
	site_read(partitions_read, groups);

	g_autofree char *first = partitions_to_string(site.policy);

	site_reset();
	site.policy->options.qos = true;
	site_read(partitions_read, first);

	g_autofree char *second = partitions_to_string(site.policy);

	assert_string_equal(first, second);
	assert_int_equal(site.notes->len, 0);
	assert_int_equal(group_of(9, 0, "ff12::1")->flow_label, 4);
	assert_int_equal(policy_partition(site.policy, 0x7fff)->sl, 1);
	assert_int_equal(policy_view_pkeys(site.view, host(3))->index0, 0x8009);
	assert_int_equal(policy_view_pkeys(site.view, host(4))->index0, 0);
}

TEST(a_derived_policy_leaves_its_parent_alone)
{
	site_read(partitions_read, "a=1:0x21; b=2:0x21;");

	struct policy *next = policy_derive(site.policy);
	struct partition *changed = partition_copy(policy_partition(next, 2));

	partition_add_member(changed,
			     (struct partition_member){ 0x21, .membership = PARTITION_FULL });
	policy_put_partition(next, changed);
	assert_true(policy_remove_partition(next, 1));
	assert_false(policy_remove_partition(next, PKEY_DEFAULT));

	g_autofree char *text = partitions_to_string(next);

	policy_unref(next);
	assert_int_equal(policy_partition(site.policy, 2)->members->len, 1);
	assert_non_null(policy_partition(site.policy, 1));
	site_reset();
	site_read(partitions_read, text);
	assert_string_equal(keys_of(2), "0x8002 0x7fff");
}

TEST(no_mistake_passes)
{
	static const char *const cases[][2] = {
		{ "Default=0x7fff : ALL;\ntenant=0x10, ipoib ; 0x31=full;",
		  "f:2: \"tenant=0x10, ipoib\" has no ':'" },
		{ "a=1 : 0x21\nb=2 : 0x31;", "f:2: \"b\" is not a port" },
		{ "a=1 : 0x21=;", "no kind of membership" },
		{ "a=1 : 0x21=fool;", "\"fool\"" },
		{ "a=1 : 0x21=full 0x31=full;", "commas between ports" },
		{ "a=1 : A=full;", "\"A\" is not a port" },
		{ "a=1 : 0002c90300000031;", "starts with 0x" },
		{ "a=1, defmember : ALL;", "no kind of membership" },
		{ "a=1, ipiob : ALL;", "no flag \"ipiob\"" },
		{ "a=1, mtu=2048 : ALL;", "from 1 to 7" },
		{ "a=0x17fff : ALL=full;", "a P_Key" },
		{ "a=1 : mgid=fe80::1\n;", "not a multicast GID" },
		{ "a : 0x21;\nb=1 : 0x31;", "f:2: P_Key 0x0001 has already gone to \"a\"" },
		{ "a=1, defmember=full : 0x21, ALL", "in the middle of a partition" },
		{ "# nothing\n", "defines no partition" },
	};

	site_refuses(partitions_read, cases, G_N_ELEMENTS(cases));
}

/* The view's classes against the plain reading of the rules. */
TEST(random_files_give_each_port_what_its_last_mention_says)
{
	enum { KEYS = 12 };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	for (unsigned round = 0; round < 200; round++) {
		g_autoptr(GString) file = g_string_new(NULL);
		unsigned expected[KEYS][HOSTS + 1] = { 0 };

		for (unsigned line = 0; line < 20; line++) {
			unsigned key = g_rand_int_range(random, 1, KEYS),
				 who = g_rand_int_range(random, 0, HOSTS + 1);
			unsigned how =
				g_rand_int_range(random, PARTITION_LIMITED, PARTITION_BOTH + 1);

			g_string_append_printf(file, who ? "%u : 0x%u1" : "%u : ALL_CAS",
					       key * 0xab, who);
			g_string_append_printf(file, "=%s;\n", partition_membership_name(how));
			for (unsigned number = 1; number <= HOSTS; number++)
				expected[key][number] =
					!who || who == number ? how : expected[key][number];
		}
		site_reset();
		site.policy->options.allow_both_pkeys = true;
		site_read(partitions_read, file->str);

		bool may_talk = false;

		for (unsigned key = 1; key < KEYS; key++) {
			unsigned a = expected[key][2], b = expected[key][3];

			for (unsigned number = 1; number <= HOSTS; number++)
				assert_int_equal(
					policy_view_membership(site.view, host(number), key * 0xab),
					expected[key][number]);
			may_talk |= a && b && (a | b) & PARTITION_FULL;
		}
		assert_int_equal(policy_view_shared_pkey(site.view, host(2), host(3), NULL) != 0,
				 may_talk);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(without_a_file_all_ports_talk_and_have_ipoib),
		SITE_TEST(with_a_file_only_the_manager_is_a_full_member_unasked),
		SITE_TEST(the_last_mention_decides_but_the_manager_stays_full),
		SITE_TEST(both_keys_need_the_option),
		SITE_TEST(keys_that_are_left_out_are_chosen_as_opensm_does),
		SITE_TEST(groups_inherit_flags_and_take_scope_and_key),
		SITE_TEST(what_is_written_reads_back_the_same),
		SITE_TEST(a_derived_policy_leaves_its_parent_alone),
		SITE_TEST(no_mistake_passes),
		SITE_TEST(random_files_give_each_port_what_its_last_mention_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
