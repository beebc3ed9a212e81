#include "meter.h"
#include "wire/opa_pa.h"

#define SHAPE "ft2 3 2 3"

static GByteArray *reply;
static unsigned replies;
static uint32_t asker;
static uint8_t request[OPA_MAD_SIZE], *const data = request + SA_HEADER_SIZE;

static void keep(void *context G_GNUC_UNUSED, const struct mad_address *to G_GNUC_UNUSED,
		 const uint8_t *mad, size_t length)
{
	g_byte_array_append(g_byte_array_set_size(reply, 0), mad, length);
	replies++;
}

static void send_request(enum mad_method method, unsigned attribute)
{
	static uint64_t tid;

	sa_begin(request, DIALECT_OPA, method, attribute, 0);
	wire_set(request, MAD_CLASS, CLASS_OPA_PA);
	wire_set(request, MAD_TID, ++tid);
	pa_answer(meter.pa, &(struct mad_packet){ { asker }, request, sizeof request }, keep, NULL);
}

/* Sends `data`, clears it, and returns the status. */
static unsigned ask(enum mad_method method, unsigned attribute)
{
	unsigned before = replies;
	uint64_t limit = loop_now(meter.rig->loop) + SECONDS;

	send_request(method, attribute);
	memset(request, 0, sizeof request);
	while (replies == before)
		assert_true(loop_step(meter.rig->loop, limit));
	return mad_status(reply->data);
}

static uint64_t got(wire_field field)
{
	assert_true(SA_HEADER_SIZE + wire_offset(field) < reply->len);
	return wire_get(reply->data + SA_HEADER_SIZE, field);
}

static void name_port(const char *name)
{
	const struct fabric *fabric = sim_fabric(meter.rig->sim);
	port_id port = rig_port(meter.rig, name);

	wire_set(data, PA_PORT_LID, fabric->ports[port_end(fabric, port)].lid);
	wire_set(data, PA_PORT_NUMBER, fabric->ports[port].number);
}

static void name_image(wire_field field, uint64_t number, int offset)
{
	wire_set(data + wire_offset(field), PA_IMAGE_NUMBER, number);
	wire_set(data + wire_offset(field), PA_IMAGE_OFFSET, (uint32_t)offset);
}

static uint64_t errors_in(uint64_t number, int offset, unsigned flags)
{
	name_port("leaf001:1");
	name_image(PA_PORT_IMAGE, number, offset);
	wire_set(data, PA_PORT_FLAGS, flags);
	assert_int_equal(ask(METHOD_GET, PA_PORT_COUNTERS), 0);
	return got(pa_port_counter(OPA_COUNTER_RECEIVE_ERRORS));
}

static void add_errors_and_sweep(unsigned times)
{
	while (times--) {
		rig_fault(meter.rig, "counter leaf001:1 receive-errors 10");
		meter_sweep();
	}
}

static int begin(void **state G_GNUC_UNUSED)
{
	reply = g_byte_array_new();
	asker = ADMIN_OWN_LID;
	meter_begin(MAKE_OMNI_PATH, SHAPE, NULL);
	return 0;
}

static int end(void **state G_GNUC_UNUSED)
{
	meter_end();
	g_byte_array_unref(reply);
	return 0;
}

TEST(the_first_question_brings_the_first_sweep)
{
	rig_fault(meter.rig, "counter leaf001:1 receive-errors 3");
	assert_int_equal(errors_in(PA_IMAGE_LATEST, 0, 0), 3);
}

TEST(old_images_come_from_memory_and_then_from_disk)
{
	add_errors_and_sweep(25);
	for (int back = 0; back < 24; back++) {
		assert_int_equal(errors_in(PA_IMAGE_LATEST, -back, PA_FLAG_DELTA), 10);
		assert_int_equal(errors_in(PA_IMAGE_LATEST, -back, 0), 250 - 10 * back);
	}

	uint64_t number = got(WIRE_AT(wire_offset(PA_PORT_IMAGE), PA_IMAGE_NUMBER));
	uint64_t time = got(WIRE_AT(wire_offset(PA_PORT_IMAGE), PA_IMAGE_TIME));

	meter_restart();
	assert_int_equal(errors_in(number, 0, 0), 20);
	assert_int_equal(errors_in(number, 2, 0), 40);
	wire_set(data + wire_offset(PA_PORT_IMAGE), PA_IMAGE_TIME, time);
	assert_int_equal(errors_in(PA_IMAGE_TIMED, 0, 0), 20);
	name_image(PA_LEADING_IMAGE, number, -2);
	assert_int_equal(ask(METHOD_GET_TABLE, PA_IMAGE_INFO), PA_NO_IMAGE);
	name_image(PA_LEADING_IMAGE, PA_IMAGE_LATEST, 1);
	assert_int_equal(ask(METHOD_GET_TABLE, PA_IMAGE_INFO), PA_NO_IMAGE);
}

static unsigned about(unsigned attribute, uint64_t number)
{
	name_image(PA_LEADING_IMAGE, number, 0);
	return ask(METHOD_SET, attribute);
}

TEST(a_freeze_lasts_while_it_is_renewed)
{
	add_errors_and_sweep(1);
	assert_int_equal(about(PA_FREEZE, PA_IMAGE_LATEST), 0);

	uint64_t frozen = got(PA_IMAGE_NUMBER);

	for (unsigned i = 0; i < 4; i++) {
		loop_run_for(meter.rig->loop, 50 * SECONDS);
		assert_int_equal(about(PA_RENEW, frozen), 0);
	}
	add_errors_and_sweep(1);
	assert_int_equal(errors_in(frozen, 0, 0), 10);
	name_image(PA_MOVE_OLD, frozen, 0);
	assert_int_equal(ask(METHOD_SET, PA_MOVE_FREEZE), 0);

	uint64_t moved = got(WIRE_AT(wire_offset(PA_MOVE_NEW), PA_IMAGE_NUMBER));

	assert_int_equal(errors_in(moved, 0, 0), 20);
	assert_int_equal(about(PA_RENEW, frozen), PA_NO_IMAGE);
	assert_int_equal(about(PA_RELEASE, moved), 0);
	assert_int_equal(about(PA_RELEASE, moved), PA_NO_IMAGE);
	assert_int_equal(about(PA_RELEASE, PA_IMAGE_LATEST), PA_NO_IMAGE);
	for (unsigned i = 0; i < 64; i++)
		assert_int_equal(about(PA_FREEZE, PA_IMAGE_LATEST), 0);
	assert_int_equal(about(PA_FREEZE, PA_IMAGE_LATEST), SA_NO_RESOURCES);
	loop_run_for(meter.rig->loop, 61 * SECONDS);
	assert_int_equal(about(PA_FREEZE, PA_IMAGE_LATEST), 0);
}

TEST(a_clear_moves_only_the_users_counters)
{
	add_errors_and_sweep(2);
	name_port("leaf001:1");
	wire_set(data, PA_CLEAR_PORT_SELECT, opa_counter_clear_bit(OPA_COUNTER_LINK_DOWNED));
	assert_int_equal(ask(METHOD_SET, PA_CLEAR_PORT), 0);
	assert_int_equal(errors_in(0, 0, PA_FLAG_USER_COUNTERS), 20);
	name_port("leaf001");
	wire_set(data, PA_PORT_NUMBER, PA_ALL_PORTS);
	wire_set(data, PA_CLEAR_PORT_SELECT, opa_counter_clear_bit(OPA_COUNTER_RECEIVE_ERRORS));
	assert_int_equal(ask(METHOD_SET, PA_CLEAR_PORT), 0);
	add_errors_and_sweep(1);
	assert_int_equal(errors_in(0, 0, PA_FLAG_USER_COUNTERS), 10);
	wire_set(data, PA_CLEAR_ALL_SELECT, UINT32_MAX);
	assert_int_equal(ask(METHOD_SET, PA_CLEAR_ALL), 0);
	assert_int_equal(errors_in(0, 0, PA_FLAG_USER_COUNTERS), 0);
	assert_int_equal(errors_in(0, 0, 0), 30);
	assert_int_equal(meter.sets, 0);
}

TEST(only_managing_ports_are_answered)
{
	rig_fault(meter.rig, "management node00004 off");
	rig_fault(meter.rig, "reboot node00004 1s");
	station_settle(&meter.rig->first);
	asker = sim_fabric(meter.rig->sim)->ports[rig_port(meter.rig, "node00004")].lid;
	assert_int_equal(ask(METHOD_GET_TABLE, PA_GROUP_LIST), SA_DENIED);
	assert_int_equal(reply->len, SA_HEADER_SIZE);
	asker = sim_fabric(meter.rig->sim)->ports[rig_port(meter.rig, "node00000")].lid;
	assert_int_equal(ask(METHOD_GET_TABLE, PA_GROUP_LIST), 0);
}

TEST(the_queue_is_bounded_and_can_be_left)
{
	unsigned before = replies;

	meter_sweep();
	for (unsigned i = 0; i < 100; i++)
		send_request(METHOD_GET_TABLE, PA_IMAGE_INFO);
	assert_int_equal(replies - before, 35);
	assert_int_equal(mad_status(reply->data), SA_NO_RESOURCES);
	pa_cancel(meter.pa, NULL);
	loop_run_for(meter.rig->loop, SECONDS);
	assert_int_equal(replies - before, 35);
	send_request(METHOD_GET_TABLE, PA_IMAGE_INFO);
	send_request(METHOD_GET_TABLE, PA_IMAGE_INFO);
}

TEST(any_request_gets_one_reply)
{
	static const uint8_t methods[] = { METHOD_GET, METHOD_SET, METHOD_GET_TABLE };
	static const char *const names[] = { "All", "HFIs", "SWs", "Default", "Admin" };
	static const unsigned name_places[] = { 0, 0, 16, 24 };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	unsigned successes = 0;

	rig_fault(meter.rig, "traffic");
	rig_fault(meter.rig, "mute leaf002");
	add_errors_and_sweep(2);
	for (unsigned i = 0; i < 20000; i++) {
		for (int j = g_rand_int_range(random, 0, 30); j; j--)
			data[g_rand_int_range(random, 0, 56) * 4 + g_rand_int_range(random, 0, 4)] =
				g_rand_boolean(random) ? g_rand_int(random) % 4
						       : g_rand_int(random);
		g_strlcpy((char *)data + name_places[i % 4], names[i % 5], i % 7 ? 64 : 0);
		if (i % 11 < 4)
			name_port("leaf001:1");
		successes += !ask(methods[i % 3], PA_GROUP_LIST + g_rand_int_range(random, 0, 26));
	}
	assert_true(successes > 1000);
}

int main(void)
{
#define PA_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
	const struct CMUnitTest tests[] = {
		PA_TEST(the_first_question_brings_the_first_sweep),
		PA_TEST(old_images_come_from_memory_and_then_from_disk),
		PA_TEST(a_freeze_lasts_while_it_is_renewed),
		PA_TEST(a_clear_moves_only_the_users_counters),
		PA_TEST(only_managing_ports_are_answered),
		PA_TEST(the_queue_is_bounded_and_can_be_left),
		PA_TEST(any_request_gets_one_reply),
	};

	meter_keeps_history = true;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
