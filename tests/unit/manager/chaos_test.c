/*
 * Random faults on random fabrics, one seed a run. After every table write there is no loop, and at
 * rest the fabric is one that a fresh manager accepts without a write.
 *
 *   manager_chaos_test [FIRST_SEED COUNT]
 */
#include "rig.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "files/saved_state.h"

static unsigned first_seed = 1, seed_count = 200;

struct chaos {
	struct rig *rig;
	GRand *random;
	struct policy *policy;
	struct station standby; /* in some runs */
	bool immortal;		/* the manager is never restarted */
};

static unsigned below(struct chaos *chaos, unsigned limit)
{
	return g_rand_int_range(chaos->random, 0, (int)limit);
}

static struct rig *random_rig(struct chaos *chaos, unsigned seed, bool hosts)
{
	static const char *const shapes[] = { "ft2 4 2 2",    "ft2 3 3 1 2",   "ft3 4",
					      "dfp 3 2 1",    "torus 3 3 1 1", "random 8 4 1",
					      "random 12 4 1" };
	enum dialect dialect = seed % 3 ? DIALECT_IB : DIALECT_OPA;
	struct shape_options how = { .shuffle = true, .seed = seed, .dialect = dialect };
	struct sim_options options = { .dialect = dialect,
				       .seed = seed,
				       .service_ns = below(chaos, 100) * MICROSECONDS,
				       .queue_depth = below(chaos, 4),
				       .jitter_ns = below(chaos, 2) * 200 * MICROSECONDS,
				       .hosts = hosts };

	return rig_new(shape_build(shapes[below(chaos, G_N_ELEMENTS(shapes))], &how, NULL),
		       &options);
}

static void reload(struct chaos *chaos)
{
	struct policy *policy = policy_derive(chaos->policy);

	policy->options.subnet_timeout = 16 + below(chaos, 3);
	policy->options.lmc = below(chaos, 4) == 0;
	policy_unref(chaos->policy);
	chaos->policy = policy;
	manager_set_policy(chaos->rig->first.manager, policy);
	if (chaos->standby.manager)
		manager_set_policy(chaos->standby.manager, policy);
}

static void strike(struct chaos *chaos)
{
	struct rig *rig = chaos->rig;
	const struct fabric *fabric = sim_fabric(rig->sim);
	port_id port = below(chaos, fabric->port_count);
	unsigned kind = below(chaos, 20);

	if (!fabric->ports[port].number)
		port++;
	if (g_getenv("WEFT_TEST_LOG"))
		printf("%.6f fault %u at %s:%u\n", (double)loop_now(rig->loop) / SECONDS, kind,
		       port_node(fabric, port)->description, fabric->ports[port].number);
	if (kind < 6) {
		sim_unplug(rig->sim, port);
	} else if (kind < 14) {
		while (fabric->ports[port].peer != NO_PORT && port + 1 < fabric->port_count)
			port += 1 + !fabric->ports[port + 1].number;
		sim_plug(rig->sim, port);
	} else if (kind < 16 && port != rig->first.at && port != chaos->standby.at) {
		sim_reboot(rig->sim, fabric->ports[port].node,
			   (1 + below(chaos, 50)) * MILLISECONDS);
	} else if (kind == 16) {
		rig_fault(rig, below(chaos, 2) ? "loss 3%" : "loss 0%");
	} else if (kind == 17) {
		reload(chaos);
	} else if (kind == 18 && !chaos->immortal) {
		station_stop(&rig->first);
		loop_run_for(rig->loop, MILLISECONDS << below(chaos, 13));
		station_start(&rig->first, chaos->policy);
	} else if (kind == 19 && manager_state(rig->first.manager) == SM_MASTER) {
		const struct snapshot *seen = manager_current(rig->first.manager);
		port_id any = seen ? below(chaos, seen->fabric->port_count) : NO_PORT;

		if (any != NO_PORT && port_is_on_switch(seen->fabric, any))
			manager_drain(rig->first.manager, any, below(chaos, 3));
	}
	/* From within the round that the last fault began to long after it. */
	loop_run_for(rig->loop, (10 * MICROSECONDS) << below(chaos, 20));
}

static void undrain_all(struct station *station)
{
	struct saved_state *empty = saved_state_new();
	g_autoptr(GBytes) nothing = saved_state_export(empty);

	saved_state_import(station->saved, nothing);
	saved_state_free(empty);
	manager_set_policy(station->manager, manager_policy(station->manager));
}

static void assert_fresh_manager_agrees(struct chaos *chaos)
{
	struct rig *rig = chaos->rig;

	rig_fault(rig, "loss 0%");
	sim_plug(rig->sim, rig->first.at);
	station_settle(&rig->first);
	station_stop(&chaos->standby);
	loop_run_for(rig->loop, 70 * SECONDS);
	undrain_all(&rig->first);
	station_settle(&rig->first);
	rig_assert_sound(rig);
	station_stop(&rig->first);
	sim_reset_counts(rig->sim);
	rig_bring_up(rig, chaos->policy);
	assert_int_equal(sim_counts(rig->sim).state_changes, 0);
	assert_int_equal(sim_set_count(rig->sim, ATTR_LINEAR_FORWARDING), 0);
}

static void begin(struct chaos *chaos, unsigned seed)
{
	*chaos = (struct chaos){ .random = g_rand_new_with_seed(seed) };
	chaos->rig = random_rig(chaos, seed, seed % 2);
	chaos->rig->unseen_bounces = true;
	const struct fabric *fabric = sim_fabric(chaos->rig->sim);
	node_id host = fabric->node_count - 1;

	while (fabric->nodes[host].type != NODE_ADAPTER)
		host--;
	chaos->policy = fabric->dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();
	station_init(&chaos->standby, chaos->rig, fabric->nodes[host].port0 + 1);
	station_start(&chaos->rig->first, chaos->policy);
	if (seed % 4 == 0 && fabric->dialect == DIALECT_IB) {
		station_await_up(&chaos->rig->first);
		station_start(&chaos->standby, chaos->policy);
	}
}

static void end(struct chaos *chaos)
{
	assert_fresh_manager_agrees(chaos);
	station_clear(&chaos->standby);
	rig_free(chaos->rig);
	policy_unref(chaos->policy);
	g_rand_free(chaos->random);
}

static unsigned seed_under_way;

static void run(unsigned seed)
{
	struct chaos chaos;

	seed_under_way = seed;
	begin(&chaos, seed);
	rig_check_each_write(chaos.rig);
	for (int fault = 0; fault < 12; fault++)
		strike(&chaos);
	end(&chaos);
	seed_under_way = 0;
}

TEST(chaos_never_loops_and_comes_to_rest)
{
	for (unsigned seed = first_seed; seed < first_seed + seed_count; seed++)
		run(seed);
}

/* About one seed in a thousand meets one of these. */
TEST(rare_races_come_to_rest_too)
{
	static const unsigned seeds[] = {
		59708, 8380,  13652, /* a master leaves while another manager reads the fabric */
		18680, 21212,	     /* two managers yield to each other */
		20126, 24022,	     /* a restart needs a forest that is hard to find */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++)
		run(seeds[i]);
}

/* Before its links are Armed, a switch that is back at once looks just as it did. */
TEST(a_switch_may_reboot_at_any_moment_of_bring_up)
{
	for (uint64_t moment = 0;; moment += 200 * MICROSECONDS) {
		struct rig *rig = rig_of_shape(
			"ft3 4", &(struct sim_options){ .service_ns = 50 * MICROSECONDS });

		rig->unseen_bounces = true;
		station_start(&rig->first, NULL);
		while (manager_state(rig->first.manager) != SM_MASTER)
			assert_true(loop_step(rig->loop, 10 * SECONDS));
		loop_run_for(rig->loop, moment);
		bool late = manager_report(rig->first.manager).up;

		sim_reboot(rig->sim, sim_fabric(rig->sim)->ports[rig_port(rig, "spine00-000")].node,
			   MICROSECONDS);
		loop_run_for(rig->loop,
			     SECONDS / 2); /* before any poll, since a Set can hide it from that */
		rig_assert_sound(rig);
		rig_free(rig);
		if (late)
			break;
	}
}

/* It has left the manager's model, but goes on forwarding by its old table. */
TEST(no_loop_passes_through_a_switch_that_has_fallen_mute)
{
	for (unsigned seed = 1; seed <= 60; seed++) {
		struct rig *rig =
			rig_of_shape(seed % 2 ? "torus 3 3 1 1" : "random 12 4 1",
				     &(struct sim_options){ .seed = seed, .hosts = seed % 4 < 2 });
		const struct fabric *fabric = sim_fabric(rig->sim);
		node_id mute = fabric->switches[seed / 2 % fabric->switch_count];

		rig_bring_up(rig, NULL);
		rig_check_each_write(rig);
		if (mute != fabric->ports[fabric->ports[rig->first.at].peer].node) {
			sim_mute(rig->sim, mute, true);
			loop_run_for(rig->loop, 30 * SECONDS);
			assert_non_null(strstr(rig->first.log->str, "has left the fabric"));
			sim_mute(rig->sim, mute, false);
		}
		station_settle(&rig->first);
		rig_assert_sound(rig);
		rig_free(rig);
	}
}

/* A sanitizer's heap shows as empty here, and it looks for leaks itself. */
static size_t bytes_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* The first half fills what is bounded but grows, such as the ring of events. */
TEST(ten_thousand_faults_leave_memory_flat)
{
	enum { FAULTS = 10000, SLACK = 64 << 10 };
	struct chaos chaos;
	size_t halfway = 0;

	begin(&chaos, 1);
	chaos.immortal = true;
	for (int fault = 1; fault <= 2 * FAULTS; fault++) {
		strike(&chaos);
		g_string_truncate(chaos.rig->first.log, 0);
		if (fault == FAULTS)
			halfway = bytes_in_use();
	}
	assert_in_range(bytes_in_use(), 0, halfway + SLACK);
	end(&chaos);
}

static int name_seed(void **state G_GNUC_UNUSED)
{
	if (seed_under_way)
		printf("failed at seed %u\n", seed_under_way);
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(chaos_never_loops_and_comes_to_rest, name_seed),
		cmocka_unit_test_teardown(rare_races_come_to_rest_too, name_seed),
		cmocka_unit_test(a_switch_may_reboot_at_any_moment_of_bring_up),
		cmocka_unit_test(no_loop_passes_through_a_switch_that_has_fallen_mute),
		cmocka_unit_test(ten_thousand_faults_leave_memory_flat),
	};

	if (argc == 3) {
		first_seed = strtoul(argv[1], NULL, 10);
		seed_count = strtoul(argv[2], NULL, 10);
		cmocka_set_test_filter("chaos_*");
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
