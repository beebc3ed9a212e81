#include "rig.h"

/* The trap numbers that a host has heard, in order, as "65 64". */
static char *heard_by(struct rig *rig, unsigned host)
{
	static char text[256];

	loop_run_for(rig->loop, 10 * SECONDS);
	text[0] = '\0';
	for (unsigned i = 0; i < rig->heard->len; i++) {
		const struct heard *heard = &g_array_index(rig->heard, struct heard, i);

		if (heard->lid == rig_host(rig, host)->lid)
			g_snprintf(text + strlen(text), 8, "%s%u", *text ? " " : "",
				   (unsigned)wire_get(heard->notice, IB_NOTICE_TRAP));
	}
	return text;
}

static void bounce(struct rig *rig, unsigned host)
{
	port_id peer = rig_host(rig, host)->peer;

	fabric_disconnect(rig->fabric, peer);
	rig_publish(rig);
	fabric_connect(rig->fabric, peer, rig->hosts[host]);
	rig_publish(rig);
}

TEST(ports_and_groups_are_reported_in_order_to_their_own_partition)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[MEMBER_RECORD_SIZE];

	rig_isolate(rig);
	rig_partition(rig, 0x10, 1, 3, PARTITION_FULL);
	rig_publish(rig);
	assert_int_equal(rig_subscribe(rig, 1, INFORM_ANY, true), SA_OK);
	assert_int_equal(rig_subscribe(rig, 1, TRAP_PORT_GONE, true), SA_OK);
	assert_int_equal(rig_subscribe(rig, 2, TRAP_PORT_GONE, true), SA_OK);
	assert_int_equal(rig_subscribe(rig, 5, INFORM_ANY, true), SA_OK);
	bounce(rig, 3);
	rig_member(record, 0x8010, 9, rig_host(rig, 2)->guid, JOIN_FULL);
	assert_int_equal(ASK(rig, 2, METHOD_SET, SA_MEMBER, TO_CREATE, record), SA_OK);
	assert_int_equal(ASK(rig, 2, METHOD_DELETE, SA_MEMBER, TO_JOIN, record), SA_OK);
	assert_string_equal(heard_by(rig, 1), "65 64 66 67");
	assert_string_equal(heard_by(rig, 2), "65");
	assert_string_equal(heard_by(rig, 5), "");
	assert_int_equal(wire_get(g_array_index(rig->heard, struct heard, 0).notice,
				  GID_GUID(IB_TRAP_64_GID)),
			 rig_host(rig, 3)->guid);

	assert_int_equal(rig_subscribe(rig, 3, TRAP_PORT_GONE, false), SA_INVALID);
	assert_int_equal(rig_subscribe(rig, 2, TRAP_PORT_GONE, false), SA_OK);
	bounce(rig, 3);
	assert_string_equal(heard_by(rig, 2), "65");
	rig_free(rig);
}

TEST(key_violations_are_for_the_trusted_and_carry_no_key)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	wire_field offered = notice_layouts[DIALECT_IB].offered_key;
	uint8_t trap[IB_SMP_DATA_SIZE] = { 0 };

	assert_int_equal(rig_subscribe(rig, 1, TRAP_BAD_M_KEY, true), SA_INVALID);
	assert_int_equal(rig_subscribe(rig, 1, INFORM_ANY, true), SA_OK);
	rig->key = 1;
	assert_int_equal(rig_subscribe(rig, 2, INFORM_ANY, true), SA_OK);
	wire_set(trap, IB_NOTICE_IS_GENERIC, true);
	wire_set(trap, IB_NOTICE_TRAP, TRAP_BAD_M_KEY);
	wire_set(trap, offered, RIG_M_KEY);
	admin_forward_trap(rig->admin, trap, sizeof trap, rig->hosts[3]);
	wire_set(trap, IB_NOTICE_TRAP, TRAP_LOCAL_CHANGE);
	admin_forward_trap(rig->admin, trap, sizeof trap, rig->hosts[3]);
	assert_string_equal(heard_by(rig, 1), "144");
	assert_string_equal(heard_by(rig, 2), "256 144");

	const uint8_t *first = g_array_index(rig->heard, struct heard, 0).notice;

	assert_int_equal(wire_get(first, IB_NOTICE_TRAP), TRAP_BAD_M_KEY);
	assert_int_equal(wire_get(first, offered), 0);
	assert_int_equal(wire_get(first, GID_GUID(IB_NOTICE_ISSUER_GID)), rig_host(rig, 3)->guid);
	rig_free(rig);
}

enum { SUBSCRIBERS = 1000, DEAD = 300 };

/* Returns when the last live subscriber first heard, and counts each one's Reports. */
static uint64_t lose_a_port(struct rig *rig, unsigned host, unsigned *counts)
{
	uint64_t start = loop_now(rig->loop), last = 0;

	g_array_set_size(rig->heard, 0);
	memset(counts, 0, SUBSCRIBERS * sizeof *counts);
	fabric_disconnect(rig->fabric, rig->hosts[host]);
	rig_publish(rig);
	loop_run_for(rig->loop, 200 * SECONDS);
	for (unsigned i = 0; i < rig->heard->len; i++) {
		const struct heard *heard = &g_array_index(rig->heard, struct heard, i);

		if (!counts[heard->qp]++ && heard->qp >= rig->dead_below_qp)
			last = heard->time - start;
	}
	return last;
}

TEST(a_thousand_subscribers_hear_and_the_dead_delay_nobody)
{
	for (enum dialect dialect = DIALECT_IB; dialect <= DIALECT_OPA; dialect++) {
		struct rig *rig = rig_new("ft2 4 2 4", 0, dialect);
		unsigned counts[SUBSCRIBERS];

		rig->format = dialect;
		for (rig->qp = 0; rig->qp < SUBSCRIBERS; rig->qp++)
			assert_int_equal(rig_subscribe(rig, rig->qp % 8, TRAP_PORT_GONE, true),
					 SA_OK);
		assert_in_range(lose_a_port(rig, 10, counts), 1, 5 * MILLISECONDS);
		for (unsigned qp = 0; qp < SUBSCRIBERS; qp++)
			assert_int_equal(counts[qp], 1);

		/* Far less than one timeout, though the dead are first in line. */
		rig->dead_below_qp = DEAD;
		assert_in_range(lose_a_port(rig, 11, counts), 1, 25 * MILLISECONDS);
		for (unsigned qp = 0; qp < SUBSCRIBERS; qp++)
			assert_in_range(counts[qp], qp < DEAD ? 4 : 1, qp < DEAD ? 6 : 2);

		/* Once they are known, they cost the others nothing. */
		assert_in_range(lose_a_port(rig, 12, counts), 1, 5 * MILLISECONDS);
		for (unsigned qp = DEAD; qp < SUBSCRIBERS; qp++)
			assert_int_equal(counts[qp], 1);
		assert_int_equal(rig->most_unanswered, RIG_KERNEL_PLACES);
		rig_free(rig);
	}
}

TEST(subscriptions_of_the_dead_give_way_at_the_limit)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);

	while (rig_subscribe(rig, 1, TRAP_PORT_GONE, true) == SA_OK)
		rig->qp++;
	assert_int_equal(mad_status(rig->reply->data), SA_NO_RESOURCES);
	assert_int_equal(admin_counts(rig->admin).subscriptions, 256);
	assert_int_equal(rig_subscribe(rig, 2, TRAP_PORT_GONE, true), SA_OK);
	rig->dead_below_qp = 10;
	bounce(rig, 3);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(rig_subscribe(rig, 1, TRAP_PORT_GONE, true), SA_OK);

	bounce(rig, 2);
	assert_int_equal(admin_counts(rig->admin).subscriptions, 257);
	rig->policy->options.drop_event_subscriptions = true;
	bounce(rig, 1);
	assert_int_equal(admin_counts(rig->admin).subscriptions, 1);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ports_and_groups_are_reported_in_order_to_their_own_partition),
		cmocka_unit_test(key_violations_are_for_the_trusted_and_carry_no_key),
		cmocka_unit_test(a_thousand_subscribers_hear_and_the_dead_delay_nobody),
		cmocka_unit_test(subscriptions_of_the_dead_give_way_at_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
