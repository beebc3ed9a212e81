/*
 * Random faults on random fabrics, one seed a run. After every table write there is no loop, and at
 * rest the fabric is one that a fresh manager accepts without a write.
 *
 *   manager_chaos_test [FIRST_SEED COUNT]
 */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned first_seed = 1, seed_count = 200;

struct chaos {
	struct rig *rig;
	GRand *random;
	struct policy *policy;
};

static unsigned below(struct chaos *chaos, unsigned limit)
{
	return g_rand_int_range(chaos->random, 0, (int)limit);
}

static struct rig *random_rig(struct chaos *chaos, unsigned seed, bool hosts)
{
	static const char *const shapes[] = { "ft2 4 2 2", "ft2 3 3 1 2", "ft3 4", "dfp 3 2 1", "torus 3 3 1 1", "random 8 4 1", "random 12 4 1" };
	struct shape_options how = { .shuffle = true, .seed = seed };
	struct sim_options options = { .seed = seed,
				       .service_ns = below(chaos, 100) * MICROSECONDS,
				       .queue_depth = below(chaos, 4),
				       .jitter_ns = below(chaos, 2) * 200 * MICROSECONDS,
				       .hosts = hosts };

	return rig_new(shape_build(shapes[below(chaos, G_N_ELEMENTS(shapes))], &how, NULL), &options);
}

static void reload(struct chaos *chaos)
{
	struct policy *policy = policy_derive(chaos->policy);

	policy->options.subnet_timeout = 16 + below(chaos, 3);
	policy->options.lmc = below(chaos, 4) == 0;
	policy_unref(chaos->policy);
	chaos->policy = policy;
	manager_set_policy(chaos->rig->first.manager, policy);
}

static void strike(struct chaos *chaos)
{
	struct rig *rig = chaos->rig;
	const struct fabric *fabric = sim_fabric(rig->sim);
	port_id port = below(chaos, fabric->port_count);
	unsigned kind = below(chaos, 20);

	if (!fabric->ports[port].number)
		port++;
	if (kind < 6) {
		sim_unplug(rig->sim, port);
	} else if (kind < 14) {
		while (fabric->ports[port].peer != NO_PORT && port + 1 < fabric->port_count)
			port += 1 + !fabric->ports[port + 1].number;
		sim_plug(rig->sim, port);
	} else if (kind < 16 && fabric->ports[port].node != fabric->ports[rig->first.at].node) {
		sim_reboot(rig->sim, fabric->ports[port].node, (1 + below(chaos, 50)) * MILLISECONDS);
	} else if (kind == 16) {
		rig_fault(rig, below(chaos, 2) ? "loss 3%" : "loss 0%");
	} else if (kind == 17) {
		reload(chaos);
	} else if (kind == 18) {
		station_stop(&rig->first);
		loop_run_for(rig->loop, below(chaos, 50) * MILLISECONDS);
		station_start(&rig->first, chaos->policy);
	}
	/* From within the round that the last fault began to long after it. */
	loop_run_for(rig->loop, (10 * MICROSECONDS) << below(chaos, 20));
}

static void assert_fresh_manager_agrees(struct chaos *chaos)
{
	struct rig *rig = chaos->rig;

	rig_fault(rig, "loss 0%");
	sim_plug(rig->sim, rig->first.at);
	station_settle(&rig->first);
	station_settle(&rig->first);
	rig_assert_sound(rig);
	station_stop(&rig->first);
	sim_reset_counts(rig->sim);
	rig_bring_up(rig, chaos->policy);
	assert_int_equal(sim_counts(rig->sim).state_changes, 0);
	assert_int_equal(sim_set_count(rig->sim, ATTR_LINEAR_FORWARDING), 0);
}

static struct chaos begin(unsigned seed, bool hosts)
{
	struct chaos chaos = { .random = g_rand_new_with_seed(seed), .policy = policy_new() };

	chaos.rig = random_rig(&chaos, seed, hosts);
	station_start(&chaos.rig->first, chaos.policy);
	return chaos;
}

static void end(struct chaos *chaos)
{
	assert_fresh_manager_agrees(chaos);
	rig_free(chaos->rig);
	policy_unref(chaos->policy);
	g_rand_free(chaos->random);
}

static unsigned seed_under_way;

TEST(chaos_never_loops_and_comes_to_rest)
{
	for (seed_under_way = first_seed; seed_under_way < first_seed + seed_count; seed_under_way++) {
		struct chaos chaos = begin(seed_under_way, seed_under_way % 2);

		rig_check_each_write(chaos.rig);
		for (int fault = 0; fault < 12; fault++)
			strike(&chaos);
		end(&chaos);
	}
}

static int name_seed(void **state G_GNUC_UNUSED)
{
	if (seed_under_way < first_seed + seed_count)
		printf("failed at seed %u\n", seed_under_way);
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(chaos_never_loops_and_comes_to_rest, name_seed),
	};

	if (argc == 3) {
		first_seed = strtoul(argv[1], NULL, 10);
		seed_count = strtoul(argv[2], NULL, 10);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
