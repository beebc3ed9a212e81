#include "meter.h"
#include "wire/ib_pma.h"

#define SHAPE "ft2 3 2 3"
#define each_make(make) for (enum make make = 0; (make) < MAKES; (make)++)

/* `step` is the most that may be added between two sweeps without saturating the narrowest form. */
static const struct {
	enum sim_counter simulated;
	enum counter counter;
	unsigned unit, step;
} kinds[] = {
	{ SIM_TRANSMIT_DATA, COUNTER_TRANSMIT_BYTES, 4, 1U << 30 },
	{ SIM_RECEIVE_DATA, COUNTER_RECEIVE_BYTES, 4, 1U << 30 },
	{ SIM_TRANSMIT_PACKETS, COUNTER_TRANSMIT_PACKETS, 1, 1U << 30 },
	{ SIM_RECEIVE_PACKETS, COUNTER_RECEIVE_PACKETS, 1, 1U << 30 },
	{ SIM_TRANSMIT_WAIT, COUNTER_TRANSMIT_WAIT, 1, 1U << 30 },
	{ SIM_RECEIVE_ERRORS, COUNTER_RECEIVE_ERRORS, 1, 1 << 14 },
	{ SIM_REMOTE_PHYSICAL_ERRORS, COUNTER_REMOTE_PHYSICAL_ERRORS, 1, 1 << 14 },
	{ SIM_RELAY_ERRORS, COUNTER_RELAY_ERRORS, 1, 1 << 14 },
	{ SIM_TRANSMIT_DISCARDS, COUNTER_TRANSMIT_DISCARDS, 1, 1 << 14 },
	{ SIM_TRANSMIT_CONSTRAINT_ERRORS, COUNTER_TRANSMIT_CONSTRAINT_ERRORS, 1, 60 },
	{ SIM_RECEIVE_CONSTRAINT_ERRORS, COUNTER_RECEIVE_CONSTRAINT_ERRORS, 1, 60 },
	{ SIM_LINK_RECOVERIES, COUNTER_LINK_RECOVERIES, 1, 60 },
	{ SIM_LINK_INTEGRITY_ERRORS, COUNTER_LINK_INTEGRITY_ERRORS, 1, 3 },
	{ SIM_BUFFER_OVERRUNS, COUNTER_BUFFER_OVERRUNS, 1, 3 },
	{ SIM_SYMBOL_ERRORS, COUNTER_SYMBOL_ERRORS, 1, 60 },
};

enum { KINDS = G_N_ELEMENTS(kinds), MOST_PORTS = 128 };

static enum counter counter_at(unsigned kind)
{
	return meter.make == MAKE_OMNI_PATH && kinds[kind].counter == COUNTER_SYMBOL_ERRORS
		       ? COUNTER_UNCORRECTABLE_ERRORS
		       : kinds[kind].counter;
}

static void disturb(GRand *random, bool clearing, port_id port, uint64_t truth[KINDS])
{
	for (unsigned kind = 0; kind < KINDS; kind++) {
		uint64_t amount = g_rand_int_range(random, 0, (int)kinds[kind].step) & ~1U;

		if (g_rand_int_range(random, 0, clearing ? 40 : 2))
			continue;
		for (enum sim_counter_bank bank = 0; clearing && bank < SIM_BANKS; bank++)
			sim_counter_clear(meter.rig->sim, port, bank, kinds[kind].simulated);
		if (!clearing) {
			sim_counter_add(meter.rig->sim, port, kinds[kind].simulated, amount);
			truth[kind] += amount * kinds[kind].unit;
		}
	}
}

TEST(totals_are_true_through_saturation_clears_and_loss)
{
	each_make(make)
	{
		uint64_t truth[MOST_PORTS][KINDS] = { 0 };
		g_autoptr(GRand) random = g_rand_new_with_seed(make);

		meter_begin(make, SHAPE, NULL);
		rig_fault(meter.rig, "loss 2%");

		const struct fabric *fabric = sim_fabric(meter.rig->sim);

		for (unsigned round = 0; round < 40; round++) {
			fabric_each_port(port, fabric)
				if (fabric->ports[port].peer != NO_PORT)
					disturb(random, round % 4 == 3, port, truth[port]);
			while (meter_sweep()->ports_silent)
				continue;
			fabric_each_port(port, fabric)
				for (unsigned kind = 0; kind < KINDS; kind++)
					assert_int_equal(counter_total(meter.image,
								       meter_port_of(port),
								       counter_at(kind)),
							 truth[port][kind]);
		}
		assert_true(make == MAKE_WIDE ? meter.sets == 0 : meter.sets > 0);
		meter_end();
	}
}

TEST(totals_outlast_a_reboot_and_a_wrap)
{
	each_make(make)
	{
		meter_begin(make, SHAPE, NULL);
		rig_fault(meter.rig, "counter leaf001:1 receive-errors 500");
		if (make != MAKE_NARROW)
			sim_counter_preset(meter.rig->sim, rig_port(meter.rig, "leaf002:1"),
					   SIM_RECEIVE_PACKETS, UINT64_MAX - 9);
		meter_sweep();
		rig_fault(meter.rig, "counter leaf002:1 receive-packets 30");
		assert_int_equal(counter_rise(meter_sweep(), meter_port("leaf002:1"),
					      COUNTER_RECEIVE_PACKETS),
				 30);
		rig_fault(meter.rig, "reboot leaf001 20s");
		loop_run_for(meter.rig->loop, 5 * SECONDS);
		meter_sweep();
		assert_false(counter_image_has(meter.image, meter_port("leaf001:1")));
		loop_run_for(meter.rig->loop, 40 * SECONDS);
		rig_fault(meter.rig, "counter leaf001:1 receive-errors 7");
		meter_sweep();
		assert_int_equal(
			counter_total(meter.image, meter_port("leaf001:1"), COUNTER_RECEIVE_ERRORS),
			507);
		meter_end();
	}
}

static bool refuse_clears(struct mad_address *to G_GNUC_UNUSED, uint8_t *mad)
{
	wire_set(mad, MAD_METHOD, METHOD_GET);
	return true;
}

TEST(only_what_is_nearly_full_is_cleared)
{
	meter_begin(MAKE_NARROW_ERRORS, SHAPE, NULL);

	struct sim *sim = meter.rig->sim;
	port_id port = rig_port(meter.rig, "leaf001:1");

	sim_counter_add(sim, port, SIM_RECEIVE_ERRORS, 40000);
	sim_counter_add(sim, port, SIM_RELAY_ERRORS, 60000);
	meter.on_send = refuse_clears;
	meter_sweep();
	meter_sweep();
	assert_int_equal(counter_total(meter.image, meter_port_of(port), COUNTER_RELAY_ERRORS),
			 60000);
	meter.on_send = NULL;
	meter_sweep();
	assert_int_equal(sim_counter(sim, port, SIM_NARROW, SIM_RECEIVE_ERRORS), 40000);
	assert_int_equal(sim_counter(sim, port, SIM_NARROW, SIM_RELAY_ERRORS), 0);
	assert_int_equal(counter_total(meter.image, meter_port_of(port), COUNTER_RELAY_ERRORS),
			 60000);
	meter_end();
}

/* 36 hosts and one switch. */
TEST(sweeps_take_few_packets)
{
	static const unsigned most[MAKES] = { 73, 2 * 36 + 37 + 2, 73, 36 + 3 };

	each_make(make)
	{
		uint64_t least = UINT64_MAX;

		meter_begin(make, "star 36", NULL);
		for (unsigned i = 0; i < 3; i++) {
			uint64_t packets = meter_sweep()->packets;

			least = MIN(least, packets);
		}
		assert_in_range(least, 36, most[make]);
		assert_in_range(meter.image->ports_read, 72, 73);
		meter_end();
	}
}

/* Only a request that was lost with the cable may go out during the repair. */
static bool pull_a_cable_early(struct mad_address *to, uint8_t *mad)
{
	static bool asked[128][2][32];
	bool *before = &asked[to->lid][wire_get(mad, MAD_ATTRIBUTE) == ATTR_CLASS_PORT_INFO]
			     [wire_get(mad + IB_PMA_DATA, IB_PMA_PORT)];

	assert_true(*before || !manager_report(meter.rig->first.manager).busy);
	*before = true;
	if (meter.sent == 20)
		rig_fault(meter.rig, "unplug leaf001:9");
	return true;
}

TEST(a_sweep_yields_to_a_repair)
{
	meter_begin(MAKE_WIDE, "ft2 8 4 8", NULL);
	rig_fault(meter.rig, "jitter 1ms");
	loop_run_for(meter.rig->loop, 55 * SECONDS);
	assert_int_equal(meter.sent, 0);
	meter.on_send = pull_a_cable_early;
	loop_run_for(meter.rig->loop, 20 * SECONDS);
	meter.image = counters_image(meter.counters);
	assert_int_equal(manager_report(meter.rig->first.manager).ups, 2);
	assert_true(meter.image->duration > 400 * MILLISECONDS);
	assert_int_equal(meter.image->ports_silent, 0);
	meter_end();
}

TEST(a_mute_switch_costs_one_request)
{
	meter_begin(MAKE_WIDE, SHAPE, NULL);
	meter_sweep();
	rig_fault(meter.rig, "mute leaf002");

	uint64_t whole = meter_sweep()->packets;

	assert_in_range(meter.image->ports_silent, 5, 6);
	assert_true(whole < 45);
	meter_end();
}

enum { OTHER_QP = 77 };
static uint64_t redirected_tid[64];
static unsigned redirections, followed;

static bool note_the_queue_pair(struct mad_address *to, uint8_t *mad)
{
	if (to->qp == 1 && to->lid == 1)
		redirected_tid[redirections++ % 64] = wire_get(mad, MAD_TID_OWN);
	if (to->qp == OTHER_QP && to->qkey == 5 && to->sl == 2 && ++followed)
		*to = (struct mad_address){ to->lid, 1, GSI_QKEY };
	return true;
}

static void redirect(uint8_t *mad, size_t *length G_GNUC_UNUSED)
{
	for (unsigned i = 0; i < MIN(redirections, 64); i++) {
		if (redirected_tid[i] != wire_get(mad, MAD_TID_OWN))
			continue;
		memset(mad + IB_PMA_DATA, 0, IB_MAD_SIZE - IB_PMA_DATA);
		wire_set(mad, MAD_STATUS, STATUS_REDIRECT);
		wire_set(mad, MAD_ATTRIBUTE, ATTR_CLASS_PORT_INFO);
		wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_REDIRECT_LID, 1);
		wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_REDIRECT_PKEY, 0xffff);
		wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_REDIRECT_QP, OTHER_QP);
		wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_REDIRECT_QKEY, 5);
		wire_set(mad + IB_PMA_DATA, IB_PMA_REDIRECT_SL, 2);
	}
}

TEST(redirection_is_followed)
{
	meter_begin(MAKE_WIDE, SHAPE, NULL);
	meter.on_send = note_the_queue_pair;
	meter.on_reply = redirect;
	assert_int_equal(meter_sweep()->ports_silent, 0);
	assert_int_equal(redirections, 1);
	assert_true(followed >= 2);
	meter_end();
}

static GRand *noise;

static void garble(uint8_t *mad, size_t *length)
{
	for (int i = g_rand_int_range(noise, 0, 40); i; i--)
		mad[g_rand_int_range(noise, MAD_HEADER_SIZE, (int)*length)] = g_rand_int(noise);
	if (!g_rand_int_range(noise, 0, 8))
		wire_set(mad, MAD_STATUS, g_rand_int(noise) & 0x1f);
	if (!g_rand_int_range(noise, 0, 8))
		*length = g_rand_int_range(noise, MAD_HEADER_SIZE, (int)*length);
}

TEST(every_sweep_ends_whatever_devices_say)
{
	noise = g_rand_new_with_seed(1);
	each_make(make)
	{
		meter_begin(make, SHAPE, NULL);
		meter.on_reply = garble;
		for (unsigned i = 0; i < 30; i++)
			assert_in_range(meter_sweep()->packets, 1, 400);
		meter_end();
	}
	g_rand_free(noise);
}

TEST(options_are_honoured)
{
	struct policy *policy = policy_new();

	policy->options.perfmgr_sweep_time_s = 5;
	policy->options.perfmgr_ignore_cas = policy->options.perfmgr_xmit_wait_log = true;
	meter_begin(MAKE_WIDE, SHAPE, policy);
	rig_fault(meter.rig, "counter leaf001:1 transmit-wait 100000/s");
	loop_run_for(meter.rig->loop, 52 * SECONDS);
	meter.image = counters_image(meter.counters);
	assert_int_equal(meter.image->serial, 10);
	assert_false(counter_image_has(meter.image, meter_port("node00001")));
	assert_logged(&meter.rig->first, "more ticks to send");

	struct policy *off = policy_derive(policy);

	off->options.perfmgr = false;
	manager_set_policy(meter.rig->first.manager, off);
	loop_run_for(meter.rig->loop, SECONDS);
	meter.sent = 0;
	counters_refresh(meter.counters);
	loop_run_for(meter.rig->loop, 600 * SECONDS);
	assert_int_equal(meter.sent, 0);
	meter_end();
	policy_unref(off);
	policy_unref(policy);
}

static const struct finding *finding_of(enum finding_kind kind)
{
	for (unsigned i = 0; i < meter.image->findings->len; i++)
		if (g_array_index(meter.image->findings, struct finding, i).kind == kind)
			return &g_array_index(meter.image->findings, struct finding, i);
	return NULL;
}

static void assert_found(enum finding_kind kind, const char *one, const char *other)
{
	const struct finding *finding = finding_of(kind);

	assert_non_null(finding);
	if (!strstr(finding->text, one) || !strstr(finding->text, other))
		fail_msg("%s", finding->text);
	assert_logged(&meter.rig->first, finding->text);
}

TEST(findings_name_both_ends_and_end_with_their_cause)
{
	static const char *const faults[] = {
		"counter leaf001:1 receive-errors 2/s",
		"degrade leaf002:1 2x",
		"flap leaf000:3 4 10s",
		"flow node00000 node00004",
		"flow node00001 node00004",
	};

	for (enum make make = MAKE_WIDE; make < MAKES; make += MAKE_OMNI_PATH) {
		meter_begin(make, "ft2 3 1 3", NULL);
		rig_fault(meter.rig, "counter leaf001:2 receive-errors 5000");
		meter_sweep();
		rig_fault(meter.rig, "counter leaf001:3 receive-errors 1");
		assert_int_equal(meter_sweep()->findings->len, 0);
		for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
			rig_fault(meter.rig, faults[i]);
		loop_run_for(meter.rig->loop, 100 * SECONDS);
		meter_sweep();
		meter_sweep();
		assert_logged(&meter.rig->first,
			      "mostly receive errors, on the cable from \"node00003");
		assert_in_range(finding_of(FINDING_ERRORS)->figure, 55, 185);
		assert_found(FINDING_SLOW, "\"leaf002\" port 1", "node00006");
		assert_logged(&meter.rig->first, "is flapping");
		assert_non_null(strstr(finding_of(FINDING_FLAPPING)->text, "node00002"));
		assert_float_equal(counter_waiting(meter.image, meter_port("node00000")), 0.5,
				   0.01);
		assert_float_equal(counter_waiting(meter.image, meter_port("leaf000:4")), 0.5,
				   0.01);
		assert_float_equal(counter_load(meter.image, meter_port("leaf000:4")), 1, 0.01);
		assert_non_null(finding_of(FINDING_CONGESTION));
		rig_fault(meter.rig, "counter leaf001:1 receive-errors 0/s");
		rig_fault(meter.rig, "mend leaf002:1");
		rig_fault(meter.rig, "traffic off");
		loop_run_for(meter.rig->loop, 4000 * SECONDS);
		assert_int_equal(meter_sweep()->findings->len, 0);
		meter_end();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_true_through_saturation_clears_and_loss),
		cmocka_unit_test(totals_outlast_a_reboot_and_a_wrap),
		cmocka_unit_test(only_what_is_nearly_full_is_cleared),
		cmocka_unit_test(sweeps_take_few_packets),
		cmocka_unit_test(a_sweep_yields_to_a_repair),
		cmocka_unit_test(a_mute_switch_costs_one_request),
		cmocka_unit_test(redirection_is_followed),
		cmocka_unit_test(every_sweep_ends_whatever_devices_say),
		cmocka_unit_test(options_are_honoured),
		cmocka_unit_test(findings_name_both_ends_and_end_with_their_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
