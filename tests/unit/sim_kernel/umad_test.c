/* Agents, transaction IDs, duplicates, timeouts and addresses, as Linux has them. */
#include <errno.h>

#include "rig.h"
#include "sim/kernel/local.h"
#include "wire/ib_smp.h"
#include "wire/wide_lid.h"

#define GET MAD_METHOD_BIT(METHOD_GET)
#define SET MAD_METHOD_BIT(METHOD_SET)

static int ask(struct rig *rig, unsigned agent, unsigned method, uint64_t tid, unsigned timeout_ms,
	       unsigned retries)
{
	g_autofree uint8_t *mad = rig_message(rig, CLASS_SA, method, tid, IB_MAD_SIZE);

	return sim_umad_write(rig->client.umad, agent,
			      &(struct mad_packet){ rig_address(&rig->server), mad, IB_MAD_SIZE },
			      timeout_ms, retries);
}

static void answer(struct rig *rig, unsigned index, struct mad_address to)
{
	const struct arrival *request = arrival_at(&rig->server, index);
	g_autofree uint8_t *mad = g_memdup2(request->packet.data, IB_MAD_SIZE);

	wire_set(mad, MAD_METHOD, METHOD_GET_RESPONSE);
	assert_int_equal(sim_umad_write(rig->server.umad, request->agent,
					&(struct mad_packet){ to, mad, IB_MAD_SIZE }, 0, 0),
			 0);
	loop_run_for(rig->loop, MILLISECONDS);
}

/* Agent 0 of the client asks, and agent 0 of the server takes Get. */
static struct rig *rig_with_agents(void)
{
	struct rig *rig = rig_new((struct sim_options){ 0 });

	rig_join(rig, &rig->client, CLASS_SA, 0);
	rig_join(rig, &rig->server, CLASS_SA, GET);
	return rig;
}

TEST(registration_follows_the_kernels_rules)
{
	static const struct {
		struct sim_agent_wish wish;
		int error;
	} cases[] = {
		{ { 1, CLASS_SA, 2, 1, .methods = { GET } }, 0 },
		{ { 1, CLASS_SA, 2, 1, .methods = { GET | SET } }, EINVAL },
		{ { 1, CLASS_SA, 2, 1, .methods = { SET } }, 0 },
		{ { 1, CLASS_SA, 1, 1, .methods = { GET } }, 0 },
		{ { 0, CLASS_SA, 3 }, EINVAL },
		{ { 1, CLASS_SM_DIRECTED, 1 }, EINVAL },
		{ { 0, CLASS_SM_DIRECTED, 1, .methods = { GET } }, 0 },
		{ { 0, CLASS_SM_LID_ROUTED, 1, .methods = { GET } }, 0 },
		{ { 1, CLASS_PERFORMANCE, 1, 1 }, EINVAL },
		{ { 1, CLASS_SA, 2, 2 }, EINVAL },
		{ { 1, CLASS_SA, 0x83 }, EINVAL },
		{ { 1, 0x50, 1 }, EINVAL },
		{ { 2, CLASS_SA, 2 }, EINVAL },
		{ { 1, CLASS_OPA_PA, 1 }, EINVAL },
		{ { 1, CLASS_OPA_PA, 1, .oui = 1, .methods = { GET } }, 0 },
		{ { 1, CLASS_OPA_PA, 1, .oui = 2, .methods = { GET } }, 0 },
		{ { 1, CLASS_OPA_PA, 1, .oui = 2, .methods = { GET } }, EINVAL },
	};
	struct rig *rig = rig_new((struct sim_options){ 0 });
	unsigned id;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_int_equal(sim_umad_register(rig->client.umad, &cases[i].wish, &id),
				 cases[i].error);
	while (id + 1 < UMAD_AGENT_LIMIT)
		id = rig_join(rig, &rig->client, CLASS_SA, 0);
	assert_int_equal(sim_umad_register(rig->client.umad, &cases[0].wish, &id), ENOMEM);
	assert_int_equal(sim_umad_unregister(rig->client.umad, 0), 0);
	assert_int_equal(sim_umad_unregister(rig->client.umad, 0), EINVAL);
	assert_int_equal(rig_join(rig, &rig->client, CLASS_SA, GET), 0);
	rig_free(rig);
}

TEST(a_split_device_has_one_queue_pair)
{
	struct rig *rig = rig_new((struct sim_options){ 0 });
	struct sim_umad *general =
		sim_umad_open(rig->sim, rig->client.port, SIM_GSI, &(struct sim_umad_user){ 0 });
	unsigned id;

	assert_int_equal(sim_umad_register(
				 general, &(struct sim_agent_wish){ 0, CLASS_SM_DIRECTED, 1 }, &id),
			 EPROTONOSUPPORT);
	assert_int_equal(
		sim_umad_register(general, &(struct sim_agent_wish){ 1, CLASS_SA, 2 }, &id), 0);
	sim_umad_close(general);
	rig_free(rig);
}

TEST(the_upper_half_of_a_tid_finds_the_asker)
{
	struct rig *rig = rig_with_agents();
	unsigned second = rig_join(rig, &rig->client, CLASS_SA, 0);

	assert_int_equal(ask(rig, 0, METHOD_GET, 0xdead000000000007, 100, 0), 0);
	assert_int_equal(ask(rig, second, METHOD_GET, 0xdead000000000007, 100, 0), 0);
	loop_run_for(rig->loop, MILLISECONDS);
	const struct mad_packet *request = &arrival_at(&rig->server, 1)->packet;

	assert_int_equal(wire_get(request->data, MAD_TID_OWN), 7);
	assert_int_not_equal(wire_get(request->data, MAD_TID_AGENT), 0xdead0000);
	assert_int_equal(request->address.lid, rig->client.lid);
	answer(rig, 1, request->address);
	answer(rig, 1, request->address);
	assert_int_equal(rig->client.arrivals->len, 1);
	assert_int_equal(arrival_at(&rig->client, 0)->agent, second);
	assert_int_equal(rig->client.retired, 1);
	rig_free(rig);
}

TEST(a_pending_tid_cannot_be_used_again)
{
	struct rig *rig = rig_with_agents();

	assert_int_equal(ask(rig, 0, METHOD_GET, 7, 100, 0), 0);
	assert_int_equal(ask(rig, 0, METHOD_SET, 0x100000007, 100, 0), EINVAL);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(ask(rig, 0, METHOD_GET, 7, 100, 0), 0);
	rig_free(rig);
}

TEST(retries_end_in_a_bare_header_and_late_answers_vanish)
{
	struct rig *rig = rig_with_agents();
	uint64_t start = loop_now(rig->loop);

	ask(rig, 0, METHOD_GET, 7, 200, 3);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(rig->server.arrivals->len, 4);
	assert_memory_equal(arrival_at(&rig->server, 0)->packet.data,
			    arrival_at(&rig->server, 3)->packet.data, IB_MAD_SIZE);
	const struct arrival *notice = arrival_at(&rig->client, 0);

	assert_true(notice->packet.timed_out);
	assert_int_equal(notice->packet.length, MAD_HEADER_SIZE);
	assert_int_equal(notice->time - start, 800 * MILLISECONDS);
	answer(rig, 3, rig_address(&rig->client));
	ask(rig, 0, METHOD_GET, 8, 0, 0);
	loop_run_for(rig->loop, MILLISECONDS);
	answer(rig, 4, rig_address(&rig->client));
	assert_int_equal(rig->client.arrivals->len, 1);
	rig_free(rig);
}

TEST(an_unclaimed_set_is_unsupported_and_other_methods_vanish)
{
	struct rig *rig = rig_with_agents();

	ask(rig, 0, METHOD_SET, 1, 100, 0);
	ask(rig, 0, METHOD_DELETE, 2, 100, 0);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(rig->server.arrivals->len, 0);
	assert_int_equal(mad_status(arrival_at(&rig->client, 0)->packet.data),
			 STATUS_BAD_ATTRIBUTE);
	assert_true(arrival_at(&rig->client, 1)->packet.timed_out);
	rig_free(rig);
}

TEST(an_answer_with_a_grh_does_not_fit_a_request_without)
{
	struct rig *rig = rig_with_agents();
	struct mad_address global = rig_address(&rig->client);

	global.has_grh = true;
	wire_set(global.gid, WIRE_BYTES(0, 8), DEFAULT_SUBNET_PREFIX);
	wire_set(global.gid, WIRE_BYTES(8, 8), sim_guid_at(rig->sim, rig->client.port, 0));
	ask(rig, 0, METHOD_GET, 1, 100, 0);
	loop_run_for(rig->loop, MILLISECONDS);
	answer(rig, 0, global);
	assert_int_equal(rig->client.arrivals->len, 0);
	answer(rig, 0, rig_address(&rig->client));
	assert_int_equal(rig->client.arrivals->len, 1);
	rig_free(rig);
}

static const struct mad_packet *ask_at(struct rig *rig, struct mad_address to, uint64_t tid)
{
	g_autofree uint8_t *mad = rig_message(rig, CLASS_SA, METHOD_GET, tid, IB_MAD_SIZE);
	unsigned before = rig->server.arrivals->len;

	sim_umad_write(rig->client.umad, 0, &(struct mad_packet){ to, mad, IB_MAD_SIZE }, 100, 0);
	loop_run_for(rig->loop, MILLISECONDS);
	return rig->server.arrivals->len > before ? &arrival_at(&rig->server, before)->packet
						  : NULL;
}

TEST(each_side_has_its_own_index_for_a_pkey)
{
	struct rig *rig = rig_with_agents();
	struct mad_address to = rig_address(&rig->server);

	rig_give_pkey(rig, &rig->client, 3, 0x0123);
	to.pkey_index = 3;
	assert_null(ask_at(rig, to, 1));
	rig_give_pkey(rig, &rig->server, 5, 0x8123);
	const struct mad_packet *request = ask_at(rig, to, 2);

	assert_non_null(request);
	assert_int_equal(request->address.pkey_index, 5);
	answer(rig, 0, request->address);
	assert_int_equal(arrival_at(&rig->client, 0)->packet.address.pkey_index, 3);
	rig_free(rig);
}

TEST(a_wide_lid_travels_in_a_gid)
{
	struct rig *rig = rig_new((struct sim_options){ DIALECT_OPA });
	struct mad_address to = { .qp = 1, .has_grh = true };

	rig_join(rig, &rig->client, CLASS_SA, 0);
	rig_join(rig, &rig->server, CLASS_SA, GET);
	rig_give_lid(rig, &rig->client, 0x10007);
	rig_give_lid(rig, &rig->server, 0xc123);
	wire_set(to.gid, GID_OUI, OPA_LID_OUI);
	wire_set(to.gid, GID_LID, 0xc123);
	const struct mad_packet *request = ask_at(rig, to, 1);

	assert_non_null(request);
	to = request->address;
	assert_true(to.has_grh);
	assert_int_equal(wire_get(to.gid, GID_LID), 0x10007);
	to.lid &= UINT16_MAX; /* as the umad header leaves it */
	answer(rig, 0, to);
	assert_false(arrival_at(&rig->client, 0)->packet.timed_out);
	rig_free(rig);
}

TEST(only_sixteen_queries_are_out_at_once)
{
	struct rig *rig = rig_with_agents();

	for (unsigned tid = 0; tid < 20; tid++)
		assert_int_equal(ask(rig, 0, METHOD_GET, tid, 100, 0), 0);
	loop_run_for(rig->loop, MILLISECONDS);
	assert_int_equal(rig->server.arrivals->len, 16);
	answer(rig, 0, rig_address(&rig->client));
	assert_int_equal(rig->server.arrivals->len, 17);
	sim_umad_unregister(rig->client.umad, 0);
	loop_run_for(rig->loop, SECONDS);
	assert_int_equal(rig->server.arrivals->len, 17);
	assert_int_equal(rig->client.retired, 20);
	rig_free(rig);
}

TEST(unsound_writes_are_refused)
{
	struct rig *rig = rig_with_agents();
	unsigned directed = rig_join(rig, &rig->client, CLASS_SM_DIRECTED, 0);
	g_autofree uint8_t *mad = rig_message(rig, CLASS_SA, METHOD_GET, 1, IB_MAD_SIZE + 1);
	struct mad_packet packet = { rig_address(&rig->server), mad, IB_MAD_SIZE + 1 };

	assert_int_equal(sim_umad_write(rig->client.umad, 0, &packet, 0, 0), EINVAL);
	packet.length = RMPP_HEADER_END - 1;
	assert_int_equal(sim_umad_write(rig->client.umad, 0, &packet, 0, 0), EINVAL);
	packet = (struct mad_packet){ { .lid = IB_PERMISSIVE_LID }, mad, IB_MAD_SIZE };
	for (uint8_t first_hop = 0; first_hop < 3; first_hop++) {
		smp_begin(mad, DIALECT_IB, &(struct directed_path){ 1, { first_hop } }, METHOD_GET,
			  ATTR_NODE_INFO, 0);
		assert_int_equal(sim_umad_write(rig->client.umad, directed, &packet, 0, 0),
				 first_hop == 1 ? 0 : EINVAL);
		assert_int_equal(sim_umad_write(rig->client.umad, 9, &packet, 0, 0), EINVAL);
	}
	rig_free(rig);
}

static bool is_sm(const struct rig *rig)
{
	return sim_fabric(rig->sim)->ports[rig->client.port].capabilities & CAP_IS_SM;
}

TEST(issm_has_one_holder_until_it_closes)
{
	struct rig *rig = rig_new((struct sim_options){ 0 });
	struct mad_port *first = sim_open_port(rig->sim, rig->client.port);
	struct mad_port *second = sim_open_port(rig->sim, rig->client.port);

	assert_int_equal(first->ops->advertise_manager(first, true), 0);
	assert_int_equal(second->ops->advertise_manager(second, true), EAGAIN);
	second->ops->advertise_manager(second, false);
	assert_true(is_sm(rig));
	first->ops->close(first);
	assert_false(is_sm(rig));
	assert_int_equal(second->ops->advertise_manager(second, true), 0);
	second->ops->close(second);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registration_follows_the_kernels_rules),
		cmocka_unit_test(a_split_device_has_one_queue_pair),
		cmocka_unit_test(the_upper_half_of_a_tid_finds_the_asker),
		cmocka_unit_test(a_pending_tid_cannot_be_used_again),
		cmocka_unit_test(retries_end_in_a_bare_header_and_late_answers_vanish),
		cmocka_unit_test(an_unclaimed_set_is_unsupported_and_other_methods_vanish),
		cmocka_unit_test(an_answer_with_a_grh_does_not_fit_a_request_without),
		cmocka_unit_test(each_side_has_its_own_index_for_a_pkey),
		cmocka_unit_test(a_wide_lid_travels_in_a_gid),
		cmocka_unit_test(only_sixteen_queries_are_out_at_once),
		cmocka_unit_test(unsound_writes_are_refused),
		cmocka_unit_test(issm_has_one_holder_until_it_closes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
