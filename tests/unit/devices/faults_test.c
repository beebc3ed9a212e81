/* Fault verbs, scenario files, counters and traffic. */
#include <glib/gstdio.h>

#include "rig.h"
#include "wire/ib_pma.h"

static uint64_t read_guid(const char *path)
{
	assert_int_equal(rig_get(path, ATTR_NODE_INFO, 0), 0);
	return wire_get(rig.data, IB_NODE_GUID);
}

static bool is_up(port_id port)
{
	return rig.fabric->ports[port].state != PORT_DOWN;
}

TEST(a_rebooted_switch_forgets_everything)
{
	rig_up(NULL);
	rig_fault("reboot right 1s");
	rig_fault("reboot right 2s");
	rig_wait(SECONDS);
	struct fabric *rest = sim_read_fabric(rig.sim);

	assert_false(port_node(rest, rig.b)->present);
	assert_int_equal(fabric_port_at(rest, LID_C), rig.c);
	fabric_unref(rest);
	rig_wait(2 * SECONDS);
	assert_int_equal(rig_get(TO_RIGHT, ATTR_LINEAR_FORWARDING, 0), 0);
	assert_int_equal(rig.data[LID_A], LFT_DISCARD);
	assert_int_equal(rig.fabric->ports[rig.right].lid, 0);
	assert_int_equal(rig.fabric->ports[rig.b].lid, LID_B);
	assert_int_equal(rig.fabric->ports[rig.b].state, PORT_INIT);
	rig_route();
	rig_activate();
	assert_true(rig_reaches(rig.a, rig.b, 0xffff, 0));
}

TEST(links_flap_degrade_and_mend)
{
	const struct port *port;

	rig_up(NULL);
	port = &rig.fabric->ports[rig.right + 4];
	rig_fault("flap left:4 3 2s");
	assert_false(is_up(rig.right + 4));
	rig_wait(60 * SECONDS);
	assert_int_equal(port->state, PORT_INIT);
	assert_int_equal(sim_counter(rig.sim, rig.right + 4, SIM_WIDE, SIM_LINK_DOWNED), 3);
	rig_fault("degrade left:4 1xQDR");
	assert_int_equal(link_mbps(port->link), 10000);
	rig_fault("mend right:4");
	assert_int_equal(link_mbps(port->link), 100000);
}

TEST(a_mute_switch_still_forwards_by_lid)
{
	rig_up(NULL);
	rig_fault("mute right");
	assert_int_equal(rig_ping(LID_RIGHT), NO_REPLY);
	assert_int_equal(rig_get(TO_B, ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(rig_ping(LID_B), 0);
	rig_fault("unmute right");
	rig_fault("directed-only");
	assert_int_equal(rig_ping(LID_B), NO_REPLY);
	assert_int_equal(rig_get(TO_B, ATTR_NODE_INFO, 0), 0);
}

TEST(devices_can_lie)
{
	rig_start(NULL, NULL);
	rig_fault("duplicate-guid b c");
	assert_int_equal(read_guid(TO_B), read_guid(TO_C));
	rig_fault("lie b changing-guid");
	assert_int_not_equal(read_guid(TO_B), read_guid(TO_B));
	rig_fault("lie c port-count 0");
	read_guid(TO_C);
	assert_int_equal(wire_get(rig.data, IB_NODE_PORT_COUNT), 0);
	rig_fault("lie right endless");
	assert_int_not_equal(read_guid(TO_RIGHT "\5"), read_guid(TO_RIGHT));
	assert_int_not_equal(read_guid(TO_RIGHT "\5\5"), read_guid(TO_RIGHT "\5"));
	rig_fault("lie left top");
	rig_fault("shrink left 4");
	rig_get(TO_LEFT, ATTR_SWITCH_INFO, 0);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_LINEAR_CAP), 4);
	assert_int_equal(wire_get(rig.data, IB_SWITCH_LINEAR_TOP), 0xffff);
}

/* Returns the error, or NULL. */
static char *play(const char *content)
{
	g_autofree char *path = NULL;
	g_autoptr(GError) error = NULL;

	g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
	g_file_set_contents_full(path, content, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	sim_play_scenario(rig.sim, path, &error);
	g_unlink(path);
	return error ? g_strdup(error->message) : NULL;
}

TEST(a_scenario_plays_on_time)
{
	rig_start(NULL, NULL);
	assert_null(play("\xef\xbb\xbf# a bad night\r\n\r\n 1.5s\tUnplug  b # it's loose\r\n"
			 "+500MS plug \"b\"\r\n1m describe b 'rack #4'"));
	rig_wait(1499 * MILLISECONDS);
	assert_true(is_up(rig.b));
	rig_wait(500 * MILLISECONDS);
	assert_false(is_up(rig.b));
	rig_wait(MILLISECONDS);
	assert_true(is_up(rig.b));
	rig_wait(58 * SECONDS);
	assert_string_equal(port_node(rig.fabric, rig.b)->description, "rack #4");
}

TEST(a_bad_scenario_names_its_line_and_does_nothing)
{
	static const char *const cases[][2] = {
		{ "5 unplug b", "not a time" },	      { "1s unplug b", "earlier" },
		{ "3s", "a fault must follow" },      { "3s smash b", "unplug, plug" },
		{ "3s unplug", "missing" },	      { "3s unplug nobody", "nobody" },
		{ "3s unplug left:5", "no cable" },   { "3s mute b c", "too many" },
		{ "3s loss 5", "not a share" },	      { "3s loss nan", "not a share" },
		{ "3s degrade b 5x", "not a width" }, { "3s describe b 'x", "quote" },
		{ "3s shrink b", "not a switch" },    { "3s lie b endless", "two free" },
		{ "3s counter b heat 1", "symbol-" }, { "3s symbol-errors b -1", "not an amount" },
		{ "99999h mute b", "limit" },
	};

	rig_start(NULL, NULL);
	for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
		g_autofree char *content = g_strconcat("2s unplug c\n", cases[index][0], NULL);
		g_autofree char *message = play(content);

		if (!message || !strstr(message, ":2: ") || !strstr(message, cases[index][1]))
			fail_msg("%s: %s", cases[index][0], message ?: "accepted");
	}
	rig_wait(60 * SECONDS);
	assert_true(is_up(rig.c));
}

static uint64_t read_counter(unsigned method, unsigned attribute, unsigned number, wire_field field)
{
	rig_draft(NULL, METHOD_GET, attribute, 0);
	wire_set(rig.mad, MAD_CLASS, CLASS_PERFORMANCE);
	wire_set(rig.mad, MAD_METHOD, method);
	wire_set(rig.mad + IB_PMA_DATA, IB_PMA_PORT, number);
	wire_set(rig.mad + IB_PMA_DATA, IB_PMA_SELECT, 1);
	assert_int_equal(rig_ask(LID_LEFT), 0);
	return wire_get(rig.mad + IB_PMA_DATA, field);
}

TEST(narrow_counters_saturate_and_clear_apart)
{
	rig_up(NULL);
	rig_fault("counter left:3 symbol-errors 70000");
	rig_fault("counter left:4 symbol-errors =5");
	rig_fault("counter left:3 buffer-overruns 16");
	assert_int_equal(read_counter(METHOD_GET, ATTR_PORT_COUNTERS, 3, IB_COUNTER_SYMBOL_ERRORS),
			 0xffff);
	assert_int_equal(read_counter(METHOD_SET, ATTR_PORT_COUNTERS, 3, IB_COUNTER_SYMBOL_ERRORS),
			 0);
	assert_int_equal(wire_get(rig.data, IB_COUNTER_BUFFER_OVERRUNS), 15);
	assert_int_equal(read_counter(METHOD_GET, ATTR_PORT_COUNTERS_EXTENDED, IB_PMA_ALL_PORTS,
				      IB_EXTENDED_ERRORS),
			 70005);
	rig_fault("symbol-errors left:3 3/s");
	for (unsigned step = 0; step < 100; step++) {
		sim_counter(rig.sim, rig.left + 3, SIM_WIDE, SIM_SYMBOL_ERRORS);
		rig_wait(101 * MILLISECONDS);
	}
	assert_int_equal(read_counter(METHOD_GET, ATTR_PORT_COUNTERS, 3, IB_COUNTER_SYMBOL_ERRORS),
			 30);
}

/* In Gb/s for a data counter. */
static unsigned rate_of(port_id port, enum sim_counter counter)
{
	uint64_t before = sim_counter(rig.sim, port, SIM_WIDE, counter);

	rig_wait(SECONDS);
	return (32 * (sim_counter(rig.sim, port, SIM_WIDE, counter) - before) + 500000000) /
	       1000000000;
}

TEST(traffic_follows_the_tables_and_shares_links)
{
	rig_up(NULL);
	rig_fault("flow a b 80%");
	assert_int_equal(rate_of(rig.b, SIM_RECEIVE_DATA), 80);
	assert_int_equal(rate_of(rig.left + 3, SIM_TRANSMIT_WAIT), 0);
	rig_fault("flow c b 80%");
	assert_int_equal(rate_of(rig.a, SIM_TRANSMIT_DATA), 50);
	assert_int_equal(rate_of(rig.left + 3, SIM_TRANSMIT_DATA), 100);
	assert_true(rate_of(rig.left + 3, SIM_TRANSMIT_WAIT) > 0);
	rig_fault("unplug left:3");
	assert_int_equal(rate_of(rig.b, SIM_RECEIVE_DATA), 0);
	assert_true(sim_counter(rig.sim, rig.left + 3, SIM_WIDE, SIM_TRANSMIT_DISCARDS) > 1000000);
	rig_get(TO_LEFT, ATTR_LINEAR_FORWARDING, 0);
	rig.data[LID_B] = 4;
	rig_set(TO_LEFT, ATTR_LINEAR_FORWARDING, 0);
	assert_int_equal(rate_of(rig.right + 4, SIM_RECEIVE_DATA), 100);
	rig_fault("traffic off");
	assert_int_equal(rate_of(rig.b, SIM_RECEIVE_DATA), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_rebooted_switch_forgets_everything),
		RIG_TEST(links_flap_degrade_and_mend),
		RIG_TEST(a_mute_switch_still_forwards_by_lid),
		RIG_TEST(devices_can_lie),
		RIG_TEST(a_scenario_plays_on_time),
		RIG_TEST(a_bad_scenario_names_its_line_and_does_nothing),
		RIG_TEST(narrow_counters_saturate_and_clear_apart),
		RIG_TEST(traffic_follows_the_tables_and_shares_links),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
