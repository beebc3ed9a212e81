/* Whatever becomes of its packets, the manager leaves the devices as a perfect run does. */
#include "fabric/held.h"
#include "rig.h"

#define SMALL "ft2 4 2 1"
#define MEDIUM "ft2 8 4 4"

struct trial {
	const char *shape;
	struct sim_options options;
	bool elaborate;	   /* with keys, QoS, LMC and a second partition */
	const char *fault; /* if given, the mishap befalls its repair */
	enum sim_mishap mishap;
	uint64_t nth, delay;
};

struct outcome {
	char *devices; /* a digest of all that does not depend on the order of discovery */
	uint64_t packets;
};

/* Shown if a test fails. */
static char under_way[200];

static struct policy *policy_of(const struct trial *trial)
{
	struct policy *policy =
		trial->options.dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();

	if (!trial->elaborate)
		return policy;
	struct partition *partition = partition_new("blue", 5, (struct origin){ 0 });
	struct partition_member everyone = { .kinds = ~0U, .membership = PARTITION_FULL };

	g_array_append_val(partition->members, everyone);
	policy_put_partition(policy, partition);
	policy->options.m_key = 0x1234;
	policy->options.m_key_protection_level = 2;
	policy->options.lmc = 1;
	policy->options.qos = true;
	policy->options.max_op_vls = 3;
	return policy;
}

static char *digest_devices(const struct sim *sim)
{
	static const enum held_kind kinds[] = { HELD_SL_TO_VL, HELD_ARBITRATION, HELD_SL_TO_SC,
						HELD_SC_TO_VL_TRANSMIT, HELD_BUFFER_CONTROL };
	const struct fabric *fabric = sim_fabric(sim);
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);

	for (port_id id = 0; id < fabric->port_count; id++) {
		const struct port *port = &fabric->ports[id];

		if (port->state == PORT_DOWN)
			continue;
		bool knows_manager =
			sim_port_status(sim, id).sm_lid == fabric->ports[fabric->home].lid;
		const uint16_t facts[] = { id,
					   port->state,
					   port->lmc,
					   port->mtu,
					   port->lanes,
					   knows_manager,
					   sim_port_enforces(sim, id),
					   sim_pkey_at(sim, id, 0),
					   sim_pkey_at(sim, id, 1),
					   sim_pkey_at(sim, id, 2) };

		g_checksum_update(digest, (const guchar *)facts, sizeof facts);
		for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
			size_t size;
			const uint8_t *held = held_get(fabric, id, kinds[index], &size);

			g_checksum_update(digest, held, size);
		}
	}
	return g_strdup(g_checksum_get_string(digest));
}

static void assert_hosts_hear_broadcasts(const struct sim *sim)
{
	const struct fabric *fabric = sim_fabric(sim);
	struct multicast_tree *tree = sim_read_tree(sim, 0);
	unsigned listeners = 0;

	for (uint32_t index = 0; tree && index < tree->port_count; index++) {
		port_id peer = fabric->ports[tree->ports[index]].peer;

		listeners += peer != NO_PORT && !port_is_on_switch(fabric, peer);
	}
	multicast_tree_unref(tree);
	assert_int_equal(listeners, sim_host_counts(sim).active);
}

static struct outcome run(const struct trial *trial)
{
	struct rig *rig = rig_of_shape(trial->shape, &trial->options);
	struct policy *policy = policy_of(trial);
	struct outcome outcome;

	g_snprintf(under_way, sizeof under_way,
		   "%s, seed %" G_GUINT64_FORMAT ", %s, mishap %d at packet %" G_GUINT64_FORMAT,
		   trial->shape, trial->options.seed, trial->fault ?: "bring-up", trial->mishap,
		   trial->nth);
	station_start(&rig->first, policy);
	if (trial->fault) {
		station_await_up(&rig->first);
		loop_run_for(rig->loop, SECONDS);
		sim_reset_counts(rig->sim);
		rig_fault(rig, trial->fault);
	}
	if (trial->nth)
		sim_mishap(rig->sim, trial->mishap, trial->nth, trial->delay);
	station_await_up(&rig->first);
	loop_run_for(rig->loop, 100 * MILLISECONDS);
	outcome.packets = sim_counts(rig->sim).packets;
	station_settle(&rig->first);
	loop_run_for(rig->loop, 10 * SECONDS);
	rig_assert_sound(rig);
	struct sim_host_counts hosts = sim_host_counts(rig->sim);

	assert_int_equal(hosts.resolved, hosts.active);
	assert_hosts_hear_broadcasts(rig->sim);
	outcome.devices = digest_devices(rig->sim);
	policy_unref(policy);
	rig_free(rig);
	return outcome;
}

static void assert_same_end(const struct trial *trial, const struct outcome *perfect)
{
	g_autofree char *devices = run(trial).devices;

	assert_string_equal(devices, perfect->devices);
}

static void fail_each_packet(struct trial trial)
{
	/* Long enough for a resend to overtake it, and then for the work to have moved on. */
	static const struct {
		enum sim_mishap mishap;
		uint64_t delay;
	} mishaps[] = { { SIM_DROP }, { SIM_DELAY, 1500 * MILLISECONDS }, { SIM_DUPLICATE } };
	struct outcome perfect = run(&trial);

	assert_true(perfect.packets > 10);
	for (size_t index = 0; index < G_N_ELEMENTS(mishaps); index++) {
		trial.mishap = mishaps[index].mishap;
		trial.delay = mishaps[index].delay;
		for (trial.nth = 1; trial.nth <= perfect.packets; trial.nth++)
			assert_same_end(&trial, &perfect);
	}
	g_free(perfect.devices);
}

static void try_seeds(struct trial trial, unsigned count)
{
	struct trial calm = trial;

	calm.options = (struct sim_options){ trial.options.dialect };
	struct outcome perfect = run(&calm);

	for (trial.options.seed = 1; trial.options.seed <= count; trial.options.seed++)
		assert_same_end(&trial, &perfect);
	g_free(perfect.devices);
}

TEST(each_packet_of_bring_up_may_go_wrong)
{
	fail_each_packet((struct trial){ SMALL, { .hosts = true } });
}

TEST(each_packet_of_an_elaborate_bring_up_may_go_wrong)
{
	fail_each_packet((struct trial){ "ft2 2 1 1", .elaborate = true });
}

TEST(omni_path_endures_the_same)
{
	fail_each_packet((struct trial){ "ft2 2 1 1", { DIALECT_OPA } });
	fail_each_packet((struct trial){ SMALL, { DIALECT_OPA }, .fault = "reboot leaf001 0" });
	try_seeds((struct trial){ MEDIUM, { DIALECT_OPA, .loss = 0.05 } }, 5);
	try_seeds((struct trial){ MEDIUM, { DIALECT_OPA, .queue_depth = 1 } }, 1);
}

TEST(each_packet_of_a_repair_may_go_wrong)
{
	fail_each_packet((struct trial){ SMALL, { .hosts = true }, .fault = "unplug spine000:1" });
	fail_each_packet((struct trial){ SMALL, { .hosts = true }, .fault = "reboot leaf001 0" });
}

TEST(one_packet_in_twenty_may_be_lost)
{
	try_seeds((struct trial){ MEDIUM, { .loss = 0.05, .hosts = true } }, 10);
	try_seeds((struct trial){ MEDIUM, { .loss = 0.05 }, .elaborate = true }, 10);
}

TEST(devices_may_hold_one_packet_only)
{
	struct sim_options options = { .service_ns = 500 * MICROSECONDS, .queue_depth = 1 };

	try_seeds((struct trial){ MEDIUM, options, .elaborate = true }, 1);
}

TEST(everything_may_go_wrong_at_once)
{
	struct sim_options options = { .queue_depth = 1,
				       .jitter_ns = 5 * MILLISECONDS,
				       .loss = 0.05,
				       .duplication = 0.05,
				       .hosts = true };

	try_seeds((struct trial){ MEDIUM, options }, 10);
	try_seeds((struct trial){ MEDIUM, options, .elaborate = true, "reboot spine001 0" }, 10);
}

static int name_last_trial(void **state G_GNUC_UNUSED)
{
	print_message("last trial: %s\n", under_way);
	return 0;
}

#define TRIALS(name) cmocka_unit_test_teardown(name, name_last_trial)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRIALS(each_packet_of_bring_up_may_go_wrong),
		TRIALS(each_packet_of_an_elaborate_bring_up_may_go_wrong),
		TRIALS(omni_path_endures_the_same),
		TRIALS(each_packet_of_a_repair_may_go_wrong),
		TRIALS(one_packet_in_twenty_may_be_lost),
		TRIALS(devices_may_hold_one_packet_only),
		TRIALS(everything_may_go_wrong_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
