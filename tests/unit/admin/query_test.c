#include "admin/port_records.h"
#include "rig.h"

static const uint8_t nothing[QUERY_RECORD_MAX];

static bool same(const uint8_t *a, const uint8_t *b, wire_field field)
{
	return wire_bit_count(field) <= 64 ? wire_get(a, field) == wire_get(b, field)
					   : memcmp(a + wire_offset(field), b + wire_offset(field),
						    wire_size(field)) == 0;
}

static size_t count_by_hand(const struct record_type *type, const uint8_t *all, size_t count,
			    const uint8_t *wanted, uint64_t mask)
{
	size_t matches = 0;

	for (size_t i = 0; i < count; i++) {
		bool match = true;

		for (unsigned bit = 0; bit < type->layout->component_count; bit++)
			match &= !(mask >> bit & 1) || same(all + i * sa_stride(type->layout->size),
							    wanted, type->layout->components[bit]);
		matches += match;
	}
	return matches;
}

/* Whichever index a mask leads to, the answer is what filtering the whole table gives. */
static size_t check_masks(struct rig *rig, const struct record_type *type, GRand *random)
{
	size_t count = TABLE(rig, 0, type->attribute, 0, nothing);
	g_autofree uint8_t *all =
		g_memdup2(rig->reply->data + SA_HEADER_SIZE, rig->reply->len - SA_HEADER_SIZE);
	unsigned components = type->layout->component_count;

	for (unsigned round = 0; count && round < 2 * components + 20; round++) {
		const uint8_t *wanted = all + g_rand_int_range(random, 0, (int)count) *
						      sa_stride(type->layout->size);
		uint64_t mask = SA_COMPONENT(round % components);

		if (round >= components) {
			uint32_t half = g_rand_int(random);

			mask |= half & g_rand_int(random);
		}
		mask &= ~type->ports->switch_components;

		struct question question = { METHOD_GET_TABLE, type->attribute, mask, wanted,
					     type->layout->size };
		size_t expected = count_by_hand(type, all, count, wanted, mask);

		assert_int_equal(rig_ask(rig, 0, question), SA_OK);
		assert_int_equal(rig_count(rig), expected);
		question.method = METHOD_GET;
		assert_int_equal(rig_ask(rig, 0, question),
				 expected > 1 ? SA_TOO_MANY_RECORDS : SA_OK);
	}
	return count;
}

TEST(every_component_of_every_port_record_is_matched)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (enum dialect dialect = DIALECT_IB; dialect <= DIALECT_OPA; dialect++) {
		struct rig *rig = rig_new("ft2 3 2 2", 1, dialect);
		unsigned served = 0;

		rig->key = 1;
		rig->format = dialect;
		for (const struct record_type *const *type = dialect ? opa_record_types
								     : ib_record_types;
		     *type; type++)
			if ((*type)->ports && (*type)->list == port_records_list)
				served += check_masks(rig, *type, random) > 0;
		assert_true(served >= (dialect ? 7 : 8));
		rig_free(rig);
	}
}

TEST(the_well_known_key_never_reveals_an_m_key)
{
	static const uint64_t keys[][3] = {
		{ 1, 0, 0 },  { 1, 1, 0 },	     { 1ULL << 56, 1ULL << 56, 0 },
		{ 99, 0, 0 }, { 99, 99, RIG_M_KEY },
	};
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[68] = { 0 };

	wire_set(record, IB_RECORD_LID, rig_host(rig, 2)->lid);
	wire_set(record, WIRE_AT(4, IB_PORT_M_KEY), RIG_M_KEY);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		rig->policy->options.sa_key = keys[i][0];
		rig_publish(rig);
		rig->key = keys[i][1];
		assert_int_equal(TABLE(rig, 1, SA_PORT_INFO, RECORD_BY_LID, record), 1);
		assert_int_equal(wire_get(rig_record(rig, 0), WIRE_AT(4, IB_PORT_M_KEY)),
				 keys[i][2]);
		assert_int_equal(TABLE(rig, 1, SA_PORT_INFO, RECORD_BY_LID | PORT_BY_M_KEY, record),
				 !!keys[i][2]);
		assert_int_equal(ASK(rig, 1, METHOD_GET_TABLE, SA_PKEY_TABLE, 0, nothing),
				 rig->key ? SA_OK : SA_INVALID);
	}
	rig->key = 1;
	assert_int_equal(ASK(rig, 1, METHOD_GET_TABLE, SA_NODE, 0, nothing), RIG_NO_REPLY);
	rig_free(rig);
}

TEST(a_requester_sees_only_its_own_partitions)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[68] = { 0 };

	rig_isolate(rig);
	rig_partition(rig, 0x10, 1, 3, PARTITION_FULL);
	rig_publish(rig);
	for (rig->key = 0; rig->key <= 1; rig->key++)
		for (const struct record_type *const *type = ib_record_types; *type; type++) {
			if (!(*type)->ports ||
			    ASK(rig, 5, METHOD_GET_TABLE, (*type)->attribute, 0, nothing) != SA_OK)
				continue;
			for (size_t i = 0; i < rig_count(rig); i++) {
				uint32_t lid = wire_get(rig_record(rig, i), IB_RECORD_LID);

				assert_true(lid == rig_host(rig, 5)->lid ||
					    lid == rig_host(rig, 0)->lid);
			}
		}
	rig->key = 0;
	assert_int_equal(TABLE(rig, 1, SA_NODE, 0, nothing), 4);
	assert_int_equal(TABLE(rig, 0, SA_NODE, 0, nothing), rig->fabric->node_count);
	assert_int_equal(TABLE(rig, 5, SA_MEMBER, 0, nothing), 0);
	wire_set(record, WIRE_AT(4, IB_PORT_CAPABILITIES), CAP_IS_SM);
	assert_int_equal(TABLE(rig, 5, SA_PORT_INFO, PORT_BY_CAPABILITIES, record), 0);
	rig->modifier = PORT_MATCH_CAPABILITIES;
	assert_int_equal(TABLE(rig, 5, SA_PORT_INFO, PORT_BY_CAPABILITIES, record), 1);
	rig_free(rig);
}

TEST(large_tables_wait_their_turn_and_a_noisy_port_delays_only_itself)
{
	struct question all_paths = { METHOD_GET_TABLE, SA_PATH, 0, nothing, PATH_RECORD_SIZE };
	struct rig *rig = rig_new("ft2 8 4 6", 0, DIALECT_IB);

	for (unsigned i = 0; i < 100; i++)
		rig_send(rig, 1, all_paths);
	rig->tid = 0;
	rig_send(rig, 2, all_paths);
	rig->tid = 0;
	rig_send(rig, 2, all_paths);
	assert_int_equal(rig->reply_lids->len, 0);
	assert_int_equal(rig_join(rig, 3, BROADCAST, JOIN_FULL), SA_OK);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(rig->reply_lids->len, 1 + 16 + 1);
	assert_int_equal(g_array_index(rig->reply_lids, uint32_t, 2), rig_host(rig, 2)->lid);
	assert_int_equal(rig_count(rig), 60 * 60);
	rig_send(rig, 1, all_paths);
	loop_step(rig->loop, loop_now(rig->loop));
	rig_free(rig);

	rig = rig_new("ft2 40 2 40", 0, DIALECT_IB);
	assert_int_equal(rig_ask(rig, 1, all_paths), SA_NO_RESOURCES);
	rig_free(rig);
}

static void scribble(uint8_t *record, const struct rig *rig, GRand *random)
{
	memset(record, 0, QUERY_RECORD_MAX);
	for (int left = g_rand_int_range(random, 0, 12); left > 0; left--)
		record[g_rand_int_range(random, 0, 64)] =
			g_rand_int(random) >> g_rand_int_range(random, 24, 32);
	for (unsigned at = 0; at <= 24; at += 8)
		if (!g_rand_int_range(random, 0, 3))
			rig_put_gid(record, WIRE_AT(at, WHOLE_GID),
				    rig_host(rig, g_rand_int_range(random, 0, 2))->guid);
}

TEST(any_request_gets_a_well_formed_answer)
{
	static const uint8_t methods[] = {
		METHOD_GET,    METHOD_SET,	 METHOD_GET_TABLE,
		METHOD_DELETE, METHOD_GET_MULTI, METHOD_GET_TRACE_TABLE
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	uint8_t record[QUERY_RECORD_MAX];

	for (enum dialect dialect = DIALECT_IB; dialect <= DIALECT_OPA; dialect++) {
		struct rig *rig = rig_new("ft2 2 1 2", 1, dialect);

		for (unsigned round = 0; round < 150000; round++) {
			uint64_t mask = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
			struct question question = { methods[round % G_N_ELEMENTS(methods)],
						     g_rand_int_range(random, 0,
								      round % 5 ? 0x40 : 0x100),
						     round % 7 < 3   ? mask
						     : round % 7 < 5 ? ~(mask & mask >> 7)
								     : mask % 64,
						     record, g_rand_int_range(random, 0, 400) };

			scribble(record, rig, random);
			rig->key = g_rand_boolean(random);
			rig->format = g_rand_int_range(random, 0, 2);
			assert_int_not_equal(rig_ask(rig, round % 2, question), RIG_NO_REPLY);
			assert_int_equal(wire_get(rig->reply->data, MAD_METHOD),
					 sa_response_method(question.method));
		}
		rig_free(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_component_of_every_port_record_is_matched),
		cmocka_unit_test(the_well_known_key_never_reveals_an_m_key),
		cmocka_unit_test(a_requester_sees_only_its_own_partitions),
		cmocka_unit_test(large_tables_wait_their_turn_and_a_noisy_port_delays_only_itself),
		cmocka_unit_test(any_request_gets_a_well_formed_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
