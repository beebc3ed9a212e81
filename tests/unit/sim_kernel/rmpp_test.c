/* Long messages: whole between two kernels, and segment by segment as a user-RMPP agent sees them.
 */
#include <errno.h>

#include "rig.h"
#include "sim/faults.h"

#define GET_TABLE MAD_METHOD_BIT(METHOD_GET_TABLE)

enum { RETRIES = 30 };

/* The client asks; the server's reply of `length` bytes is written and returned. */
static uint8_t *start_reply(struct rig *rig, unsigned mad_class, size_t length, unsigned retries)
{
	g_autofree uint8_t *request = rig_message(rig, mad_class, METHOD_GET_TABLE, 5, 100);

	sim_umad_write(rig->client.umad, 0,
		       &(struct mad_packet){ rig_address(&rig->server), request, 100 }, 100000, 3);
	while (!rig->server.arrivals->len)
		assert_true(loop_step(rig->loop, UINT64_MAX));
	uint8_t *reply =
		rig_message(rig, mad_class, METHOD_GET_TABLE | METHOD_RESPONSE,
			    wire_get(arrival_at(&rig->server, 0)->packet.data, MAD_TID), length);

	wire_set(reply, RMPP_FLAGS, RMPP_ACTIVE);
	assert_int_equal(
		sim_umad_write(rig->server.umad, 0,
			       &(struct mad_packet){ rig_address(&rig->client), reply, length }, 0,
			       retries),
		0);
	return reply;
}

static struct rig *rig_for(struct sim_options options, unsigned mad_class)
{
	struct rig *rig = rig_new(options);

	rig_join(rig, &rig->client, mad_class, 0);
	rig_join(rig, &rig->server, mad_class, GET_TABLE);
	return rig;
}

static void expect_whole(struct rig *rig, uint8_t *reply, size_t length)
{
	loop_run_for(rig->loop, 90 * SECONDS);
	assert_int_equal(rig->client.arrivals->len, 1);
	const struct mad_packet *got = &arrival_at(&rig->client, 0)->packet;

	assert_int_equal(got->length, length);
	assert_memory_equal(got->data, reply, MAD_HEADER_SIZE);
	assert_memory_equal(got->data + RMPP_HEADER_END, reply + RMPP_HEADER_END,
			    length - RMPP_HEADER_END);
	assert_int_equal(rig->server.retired, 1);
	g_free(reply);
	rig_free(rig);
}

TEST(every_length_arrives_exactly)
{
	static const unsigned classes[] = { CLASS_SA, CLASS_OPA_PA };
	static const unsigned segments[] = { 0, 1, 2, 65, 66, 200 };

	for (enum dialect dialect = DIALECT_IB; dialect <= DIALECT_OPA; dialect++)
		for (size_t i = 0; i < G_N_ELEMENTS(classes) * G_N_ELEMENTS(segments); i++) {
			unsigned mad_class = classes[i % G_N_ELEMENTS(classes)];
			size_t header = rmpp_header_size(mad_class);
			size_t full = header + segments[i / G_N_ELEMENTS(classes)] *
						       (smp_layouts[dialect].max_size - header);

			for (size_t length = MAX(header, full - 1); length <= full + 1; length++) {
				struct rig *rig =
					rig_for((struct sim_options){ dialect }, mad_class);

				expect_whole(rig, start_reply(rig, mad_class, length, 0), length);
			}
		}
}

TEST(any_one_packet_may_be_lost_delayed_or_repeated)
{
	const size_t length = SA_HEADER_SIZE + 70 * IB_SA_DATA_SIZE;

	for (enum sim_mishap mishap = SIM_DROP; mishap <= SIM_DUPLICATE; mishap++)
		for (unsigned nth = 2; nth < 75; nth++) {
			struct rig *rig = rig_for((struct sim_options){ 0 }, CLASS_SA);

			sim_mishap(rig->sim, mishap, nth, 10 * MILLISECONDS);
			expect_whole(rig, start_reply(rig, CLASS_SA, length, 1), length);
		}
}

TEST(a_message_survives_loss_and_disorder)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		struct rig *rig = rig_for((struct sim_options){ .seed = seed,
								.loss = 0.02,
								.duplication = 0.05,
								.jitter_ns = MILLISECONDS },
					  CLASS_SA);

		expect_whole(rig, start_reply(rig, CLASS_SA, 30000, RETRIES), 30000);
	}
}

TEST(an_unacknowledged_reply_blocks_its_twin_and_then_times_out)
{
	struct rig *rig = rig_for((struct sim_options){ 0 }, CLASS_SA);
	g_autofree uint8_t *reply = start_reply(rig, CLASS_SA, 1000, 1);
	struct mad_packet twin = { rig_address(&rig->client), reply, 1000 };
	uint64_t start = loop_now(rig->loop);

	sim_umad_unregister(rig->client.umad, 0);
	assert_int_equal(sim_umad_write(rig->server.umad, 0, &twin, 0, 0), EINVAL);
	loop_run_for(rig->loop, 10 * SECONDS);
	assert_true(arrival_at(&rig->server, 1)->packet.timed_out);
	assert_int_equal(arrival_at(&rig->server, 1)->time - start, 4 * SECONDS);
	rig_free(rig);
}

static struct rig *rig_with_raw_client(enum dialect dialect)
{
	struct rig *rig = rig_new((struct sim_options){ dialect });
	struct sim_agent_wish raw = { 1, CLASS_SA, IB_SA_CLASS_VERSION, 1, .user_rmpp = true };
	unsigned id;

	assert_int_equal(sim_umad_register(rig->client.umad, &raw, &id), 0);
	rig_join(rig, &rig->server, CLASS_SA, GET_TABLE);
	return rig;
}

static void send_control(struct rig *rig, enum rmpp_type type, uint32_t segment, uint32_t value,
			 unsigned flags)
{
	g_autofree uint8_t *mad = rig_message(rig, CLASS_SA, METHOD_GET_TABLE, 5, IB_MAD_SIZE);

	wire_set(mad, RMPP_VERSION, RMPP_CURRENT_VERSION);
	wire_set(mad, RMPP_TYPE, type);
	wire_set(mad, RMPP_FLAGS, RMPP_ACTIVE | flags);
	wire_set(mad, RMPP_SEGMENT, segment);
	wire_set(mad, RMPP_WINDOW_LAST, value);
	sim_umad_write(rig->client.umad, 0,
		       &(struct mad_packet){ rig_address(&rig->server), mad, IB_MAD_SIZE }, 0, 0);
	loop_run_for(rig->loop, MILLISECONDS);
}

static uint64_t seen(const struct rig *rig, unsigned index, wire_field field)
{
	return wire_get(arrival_at(&rig->client, index)->packet.data, field);
}

TEST(segments_have_the_sizes_and_lengths_of_their_dialect)
{
	static const struct {
		size_t data, packet;
	} sizes[] = { [DIALECT_IB] = { 200, 256 }, [DIALECT_OPA] = { 1992, 2048 } };

	for (enum dialect dialect = DIALECT_IB; dialect <= DIALECT_OPA; dialect++) {
		struct rig *rig = rig_with_raw_client(dialect);

		g_free(start_reply(rig, CLASS_SA, SA_HEADER_SIZE + 2 * sizes[dialect].data + 8, 0));
		loop_run_for(rig->loop, MILLISECONDS);
		assert_int_equal(rig->client.arrivals->len, 1);
		assert_int_equal(arrival_at(&rig->client, 0)->packet.length, sizes[dialect].packet);
		assert_int_equal(seen(rig, 0, RMPP_FLAGS), RMPP_ACTIVE | RMPP_FIRST);
		assert_int_equal(seen(rig, 0, RMPP_PAYLOAD_LENGTH),
				 2 * sizes[dialect].data + 8 + 3 * 20);
		send_control(rig, RMPP_ACK, 1, 9, 0);
		assert_int_equal(rig->client.arrivals->len, 3);
		assert_int_equal(seen(rig, 1, RMPP_PAYLOAD_LENGTH), 0);
		assert_int_equal(seen(rig, 2, RMPP_FLAGS), RMPP_ACTIVE | RMPP_LAST);
		assert_int_equal(seen(rig, 2, RMPP_PAYLOAD_LENGTH), 8 + 20);
		assert_int_equal(rig->server.retired, 0);
		send_control(rig, RMPP_ACK, 3, 9, 0);
		assert_int_equal(rig->server.retired, 1);
		rig_free(rig);
	}
}

TEST(a_bad_acknowledgement_aborts_without_telling_the_program)
{
	static const struct {
		enum rmpp_type type;
		uint32_t segment, window_last, status;
	} cases[] = { { RMPP_ACK, 1, 0, RMPP_WINDOW_TOO_SMALL },
		      { RMPP_ACK, 2, 9, RMPP_SEGMENT_TOO_BIG },
		      { RMPP_STOP, 0, 0, RMPP_BAD_STATUS },
		      { RMPP_ABORT + 1, 0, 0, RMPP_BAD_TYPE } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct rig *rig = rig_with_raw_client(DIALECT_IB);

		g_free(start_reply(rig, CLASS_SA, 1000, 3));
		send_control(rig, cases[i].type, cases[i].segment, cases[i].window_last, 0);
		loop_run_for(rig->loop, 20 * SECONDS);
		assert_int_equal(seen(rig, 1, RMPP_TYPE), RMPP_ABORT);
		assert_int_equal(seen(rig, 1, RMPP_STATUS), cases[i].status);
		assert_int_equal(rig->server.retired, 1);
		assert_int_equal(rig->server.arrivals->len, 1);
		rig_free(rig);
	}
}

TEST(a_receiver_opens_its_window_to_64_and_waits_40_seconds)
{
	struct rig *rig = rig_with_raw_client(DIALECT_IB);
	uint64_t start = loop_now(rig->loop);

	send_control(rig, RMPP_DATA, 1, 0, RMPP_FIRST);
	loop_run_for(rig->loop, 60 * SECONDS);
	assert_int_equal(seen(rig, 0, RMPP_TYPE), RMPP_ACK);
	assert_int_equal(seen(rig, 0, RMPP_WINDOW_LAST), 65);
	assert_int_equal(seen(rig, 1, RMPP_STATUS), RMPP_TOOK_TOO_LONG);
	assert_int_equal(arrival_at(&rig->client, 1)->time - start, 40 * SECONDS);
	assert_int_equal(rig->server.arrivals->len, 0);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_arrives_exactly),
		cmocka_unit_test(any_one_packet_may_be_lost_delayed_or_repeated),
		cmocka_unit_test(a_message_survives_loss_and_disorder),
		cmocka_unit_test(an_unacknowledged_reply_blocks_its_twin_and_then_times_out),
		cmocka_unit_test(segments_have_the_sizes_and_lengths_of_their_dialect),
		cmocka_unit_test(a_bad_acknowledgement_aborts_without_telling_the_program),
		cmocka_unit_test(a_receiver_opens_its_window_to_64_and_waits_40_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
