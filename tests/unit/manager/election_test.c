#include "rig.h"

#include "admin/admin.h"
#include "files/config_files.h"

struct pair {
	struct rig *rig;
	struct station *first, second;
};

static void start_with(struct station *station, unsigned priority, uint64_t sm_key)
{
	struct policy *policy = policy_new();

	policy->options.sm_priority = priority;
	policy->options.sm_key = sm_key;
	station_start(station, policy);
	policy_unref(policy);
}

/* The first rules, and the second has not been started. */
static void set_up(struct pair *pair)
{
	pair->rig =
		rig_of_shape("ft2 4 2 3", &(struct sim_options){ .hosts = true,
								 .service_ns = 50 * MICROSECONDS });
	pair->first = &pair->rig->first;
	station_init(&pair->second, pair->rig, rig_port(pair->rig, "node00010"));
	start_with(pair->first, 5, 1);
	station_settle(pair->first);
	rig_check_each_write(pair->rig);
}

static void tear_down(struct pair *pair)
{
	station_clear(&pair->second);
	rig_free(pair->rig);
}

static void assert_roles(struct station *master, struct station *standby)
{
	assert_int_equal(manager_state(master->manager), SM_MASTER);
	assert_int_equal(manager_state(standby->manager), SM_STANDBY);
	rig_assert_sound(master->rig);
	assert_int_equal(
		sim_port_status(master->rig->sim, rig_port(master->rig, "node00004")).sm_lid,
		sim_fabric(master->rig->sim)->ports[master->at].lid);
}

TEST(a_higher_priority_is_handed_the_subnet_with_its_memberships)
{
	struct pair pair;

	set_up(&pair);
	sim_reset_counts(pair.rig->sim);
	start_with(&pair.second, 9, 1);
	loop_run_for(pair.rig->loop, 3 * SECONDS);
	assert_int_equal(sim_counts(pair.rig->sim).reregistrations, 0);
	assert_roles(&pair.second, pair.first);
	assert_int_equal(sim_set_count(pair.rig->sim, ATTR_LINEAR_FORWARDING), 0);
	station_settle(&pair.second);
	assert_roles(&pair.second, pair.first);
	tear_down(&pair);
}

TEST(a_standby_takes_over_within_two_seconds_with_every_membership)
{
	static const char *const deaths[] = { NULL, "unplug node00000", "mute node00000" };

	for (size_t i = 0; i < G_N_ELEMENTS(deaths); i++) {
		struct pair pair;

		set_up(&pair);
		start_with(&pair.second, 1, 1);
		station_settle(&pair.second);
		struct admin_counts had = admin_counts(pair.first->admin);
		uint64_t died = loop_now(pair.rig->loop);

		assert_true(had.memberships >= 12);
		assert_int_equal(admin_counts(pair.second.admin).memberships, had.memberships);
		sim_reset_counts(pair.rig->sim);
		if (deaths[i])
			rig_fault(pair.rig, deaths[i]);
		station_stop(pair.first);
		station_await_up(&pair.second);
		assert_in_range(loop_now(pair.rig->loop) - died, 0, 2 * SECONDS);
		assert_int_equal(sim_counts(pair.rig->sim).reregistrations, 0);

		tear_down(&pair);
	}
}

/* Both managers, but not all hosts, have another partition at index 0. */
TEST(general_packets_find_the_default_partition_at_any_index)
{
	struct pair pair = { rig_of_shape("ft2 4 2 3", &(struct sim_options){ .hosts = true }) };
	struct text *text = text_from_string(
		"partitions.conf",
		"Default=0x7fff, ipoib : ALL, SELF=full;"
		"a=1, ipoib, indx0 : SELF=full; b=2, ipoib, indx0 : ALL_CAS=full;");
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = policy_new();

	assert_true(partitions_read(policy, text, notes, NULL));
	policy->options.congestion_control = true;
	policy->options.sm_priority = 5;
	pair.first = &pair.rig->first;
	station_init(&pair.second, pair.rig, rig_port(pair.rig, "node00010"));
	rig_bring_up(pair.rig, policy);
	start_with(&pair.second, 1, 1);
	station_settle(&pair.second);
	assert_int_not_equal(sim_pkey_at(pair.rig->sim, pair.first->at, 0), 0xffff);
	assert_int_equal(sim_pkey_at(pair.rig->sim, pair.second.at, 0), 0x8002);
	assert_int_equal(manager_report(pair.first->manager).unanswered, 0);
	assert_true(admin_counts(pair.second.admin).memberships >= 12);
	fabric_each_port(port, sim_fabric(pair.rig->sim))
		if (port_is_live_end(sim_fabric(pair.rig->sim), port))
			assert_int_equal(sim_port_status(pair.rig->sim, port).pkey_violations, 0);
	policy_unref(policy);
	text_free(text);
	tear_down(&pair);
}

/* One of these cables is in the multicast forest, which then differs from a new one. */
TEST(a_takeover_writes_no_table_even_after_a_repair)
{
	static const char *const faults[] = { NULL, "unplug leaf001:4", "unplug leaf001:5" };

	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		struct pair pair;

		set_up(&pair);
		if (faults[i])
			rig_fault(pair.rig, faults[i]);
		station_settle(pair.first);
		start_with(&pair.second, 1, 1);
		station_settle(&pair.second);
		sim_reset_counts(pair.rig->sim);
		station_stop(pair.first);
		station_await_up(&pair.second);
		station_settle(&pair.second);
		assert_true(admin_counts(pair.second.admin).memberships >= 12);
		assert_int_equal(sim_set_count(pair.rig->sim, ATTR_LINEAR_FORWARDING), 0);
		assert_int_equal(sim_set_count(pair.rig->sim, ATTR_MULTICAST_FORWARDING), 0);
		tear_down(&pair);
	}
}

/* It still holds IsSM, but reads nothing. */
static void stall(struct station *station, bool stalled, struct mad_port *kept)
{
	if (stalled)
		*kept = *station->port;
	station->port->receive = stalled ? NULL : kept->receive;
}

TEST(a_busy_master_gets_the_usual_patience)
{
	for (int standing_by = 0; standing_by < 2; standing_by++) {
		struct pair pair;
		struct mad_port kept;

		set_up(&pair);
		if (standing_by)
			start_with(&pair.second, 1, 1);
		station_settle(pair.first);
		stall(pair.first, true, &kept);
		if (!standing_by)
			start_with(&pair.second, 1, 1);
		loop_run_for(pair.rig->loop, 45 * SECONDS);
		assert_int_equal(manager_state(pair.second.manager), SM_STANDBY);
		loop_run_for(pair.rig->loop, 25 * SECONDS);
		assert_int_equal(manager_state(pair.second.manager), SM_MASTER);
		stall(pair.first, false, &kept);
		station_settle(pair.first);
		station_settle(pair.first);
		assert_roles(pair.first, &pair.second);
		tear_down(&pair);
	}
}

TEST(two_subnets_merge_into_one_with_unique_lids)
{
	struct pair pair = { rig_of_shape("ft2 4 2 3", NULL) };
	static const char *const bridges[] = { "leaf000:5", "leaf001:5", "leaf002:4", "leaf003:4" };

	pair.first = &pair.rig->first;
	station_init(&pair.second, pair.rig, rig_port(pair.rig, "node00010"));
	for (size_t i = 0; i < G_N_ELEMENTS(bridges); i++)
		sim_unplug(pair.rig->sim, rig_port(pair.rig, bridges[i]));
	start_with(pair.first, 1, 1);
	start_with(&pair.second, 5, 1);
	station_settle(pair.first);
	assert_int_equal(manager_state(pair.first->manager), SM_MASTER);
	assert_int_equal(manager_state(pair.second.manager), SM_MASTER);
	for (size_t i = 0; i < G_N_ELEMENTS(bridges); i++)
		sim_plug(pair.rig->sim, rig_port(pair.rig, bridges[i]));
	station_settle(&pair.second);
	assert_roles(&pair.second, pair.first);
	tear_down(&pair);
}

TEST(managers_that_start_together_elect_one)
{
	for (uint64_t gap = 0; gap < 8 * MILLISECONDS; gap += 300 * MICROSECONDS)
		for (unsigned priority = 0; priority < 3; priority += 2) {
			struct pair pair = { rig_of_shape(
				"ft2 4 2 3",
				&(struct sim_options){ .service_ns = 50 * MICROSECONDS }) };

			pair.first = &pair.rig->first;
			station_init(&pair.second, pair.rig, rig_port(pair.rig, "node00010"));
			start_with(pair.first, 1, 1);
			loop_run_for(pair.rig->loop, gap);
			start_with(&pair.second, priority, 1);
			station_settle(pair.first);
			assert_roles(priority ? &pair.second : pair.first,
				     priority ? pair.first : &pair.second);
			tear_down(&pair);
		}
}

TEST(a_manager_with_another_key_or_off_the_list_has_no_say)
{
	for (int listed = 0; listed < 2; listed++) {
		struct pair pair;
		struct policy *policy = policy_new();

		set_up(&pair);
		policy->options.allowed_sm_guids = (struct guid_list){ !listed, { 0xabc } };
		manager_set_policy(pair.first->manager, policy);
		struct policy *other = policy_new();

		other->options.sm_priority = 15;
		other->options.sm_key = listed ? 2 : 1;
		other->options.sm_inactive = listed;
		station_start(&pair.second, other);
		station_settle(pair.first);
		assert_int_equal(manager_state(pair.first->manager), SM_MASTER);
		assert_logged(pair.first,
			      listed ? "its sm_key is not ours" : "not in allowed_sm_guids");
		policy_unref(policy);
		policy_unref(other);
		tear_down(&pair);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_higher_priority_is_handed_the_subnet_with_its_memberships),
		cmocka_unit_test(a_standby_takes_over_within_two_seconds_with_every_membership),
		cmocka_unit_test(general_packets_find_the_default_partition_at_any_index),
		cmocka_unit_test(a_takeover_writes_no_table_even_after_a_repair),
		cmocka_unit_test(a_busy_master_gets_the_usual_patience),
		cmocka_unit_test(two_subnets_merge_into_one_with_unique_lids),
		cmocka_unit_test(managers_that_start_together_elect_one),
		cmocka_unit_test(a_manager_with_another_key_or_off_the_list_has_no_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
