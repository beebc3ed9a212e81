/* The rules that Omni-Path's devices hold a manager to, one packet at a time. */
#include "support/unit.h"

#include "fabric/shapes.h"
#include "sim/counters.h"
#include "sim/faults.h"
#include "sim/inspect.h"
#include "wire/ib_smp.h"
#include "wire/opa_notice.h"
#include "wire/opa_pma.h"
#include "wire/opa_port.h"

enum { NO_REPLY = -1 };
#define START opa_mod(OPA_MOD_START_CONFIGURATION, 1)

static struct loop *loop;
static struct sim *sim;
static port_id host, facing; /* the sender, and the switch port at its cable's far end */
static unsigned facing_number;
static uint16_t pkey;
static uint8_t reply[OPA_MAD_SIZE], trap[OPA_MAD_SIZE], data[OPA_DIRECTED_DATA_SIZE];
static size_t reply_length;
static const struct directed_path self = { 0 }, leaf = { 1, { 1 } };

static bool receive(G_GNUC_UNUSED void *context, G_GNUC_UNUSED port_id port,
		    const struct sim_packet *packet)
{
	bool is_trap = wire_get(packet->data, MAD_METHOD) == METHOD_TRAP;

	memcpy(is_trap ? trap : reply, packet->data, packet->length);
	reply_length = is_trap ? reply_length : packet->length;
	return true;
}

static int begin(G_GNUC_UNUSED void **state)
{
	struct fabric *topology = shape_build("ft2 4 2 4", NULL, NULL);

	loop = loop_new_virtual(1);
	sim = sim_new(loop, topology,
		      &(struct sim_options){ .dialect = DIALECT_OPA, .unicast_capacity = 1 << 18 });
	host = topology->home;
	facing = topology->ports[host].peer;
	facing_number = topology->ports[facing].number;
	pkey = OPA_PKEY_FULL;
	fabric_unref(topology);
	sim_attach(sim, host, &(struct sim_receiver){ .receive = receive });
	return 0;
}

static int end(G_GNUC_UNUSED void **state)
{
	sim_free(sim);
	loop_free(loop);
	return 0;
}

static int exchange(struct sim_packet packet)
{
	reply_length = 0;
	packet.pkey = pkey;
	assert_int_equal(sim_send(sim, host, &packet), 0);
	loop_run_for(loop, MILLISECONDS);
	return reply_length ? (int)mad_status(reply) : NO_REPLY;
}

/* Sends `size` bytes of `data`, and leaves the answer there. */
static int ask(const struct directed_path *path, enum mad_method method, unsigned attribute,
	       uint32_t modifier, size_t size)
{
	uint8_t smp[OPA_MAD_SIZE] = { 0 };
	int status;

	smp_begin(smp, DIALECT_OPA, path, method, attribute, modifier);
	memcpy(smp + smp_data_offset(smp), data, size);
	status = exchange((struct sim_packet){
		.dlid = OPA_PERMISSIVE_LID, .data = smp, .length = smp_length(smp, size) });
	memset(data, 0, sizeof data);
	if (status != NO_REPLY)
		memcpy(data, reply + smp_data_offset(reply), reply_length - smp_data_offset(reply));
	return status;
}

static int get(const struct directed_path *path, unsigned attribute, uint32_t modifier)
{
	return ask(path, METHOD_GET, attribute, modifier, 0);
}

static int set(const struct directed_path *path, unsigned attribute, uint32_t modifier)
{
	return ask(path, METHOD_SET, attribute, modifier, sizeof data);
}

static uint32_t one_port(const struct directed_path *path)
{
	return opa_mod_ports(path->hops ? facing_number : 1, 1);
}

static int set_state(const struct directed_path *path, enum port_state state)
{
	memset(data, 0, sizeof data);
	wire_set(data, OPA_STATES_STATE, state);
	return set(path, ATTR_OPA_PORT_STATE_INFO, one_port(path));
}

static int give_credits(const struct directed_path *path, unsigned credits)
{
	memset(data, 0, sizeof data);
	wire_set(data, opa_buffer_dedicated(0), credits);
	wire_set(data, opa_buffer_dedicated(OPA_MANAGEMENT_LANE), 100);
	return set(path, ATTR_OPA_BUFFER_CONTROL, one_port(path));
}

static void arm(const struct directed_path *path)
{
	assert_int_equal(get(path, ATTR_PORT_INFO, one_port(path) | START), 0);
	assert_int_equal(set_state(path, PORT_ARMED), 0);
}

static void give_lid(const struct directed_path *path, uint32_t lid, uint32_t sm_lid)
{
	assert_int_equal(get(path, ATTR_PORT_INFO, opa_mod_ports(0, 1)), 0);
	wire_set(data, OPA_PORT_LID, lid);
	wire_set(data, OPA_PORT_SM_LID, sm_lid);
	assert_int_equal(set(path, ATTR_PORT_INFO, opa_mod_ports(0, 1)), 0);
}

static void route(uint32_t lid, unsigned port)
{
	uint32_t modifier = opa_mod(OPA_MOD_COUNT, 1) | lid / LFT_BLOCK_LIDS;

	assert_int_equal(get(&leaf, ATTR_LINEAR_FORWARDING, modifier), 0);
	data[lid % LFT_BLOCK_LIDS] = port;
	assert_int_equal(set(&leaf, ATTR_LINEAR_FORWARDING, modifier), 0);
}

/* The host gets `lid` and its leaf the next. */
static void bring_up(uint32_t lid)
{
	give_lid(&self, lid, lid);
	give_lid(&leaf, lid + 1, lid);
	assert_int_equal(get(&leaf, ATTR_SWITCH_INFO, 0), 0);
	wire_set(data, OPA_SWITCH_LINEAR_TOP, lid + 1);
	assert_int_equal(set(&leaf, ATTR_SWITCH_INFO, 0), 0);
	route(lid, facing_number);
	route(lid + 1, 0);
	assert_int_equal(give_credits(&self, 200) | give_credits(&leaf, 200), 0);
	arm(&self);
	arm(&leaf);
	for (unsigned state = PORT_ARMED; state <= PORT_ACTIVE; state++) {
		wire_set(data, OPA_STATES_WORD, state);
		assert_int_equal(set(&leaf, ATTR_OPA_PORT_STATE_INFO, opa_mod_ports(0, 1) | START),
				 0);
	}
	assert_int_equal(set_state(&self, PORT_ACTIVE) | set_state(&leaf, PORT_ACTIVE), 0);
	assert_int_equal(sim_breach_count(sim), 0);
}

static void assert_last_breach(const char *words)
{
	assert_true(sim_breach_count(sim));
	assert_non_null(strstr(sim_breach(sim, sim_breach_count(sim) - 1)->text, words));
}

TEST(the_probe_in_infinibands_format_shows_omni_path)
{
	uint8_t smp[IB_MAD_SIZE];

	smp_begin(smp, DIALECT_IB, &self, METHOD_GET, ATTR_NODE_INFO, 0);
	assert_int_equal(exchange((struct sim_packet){
				 .dlid = IB_PERMISSIVE_LID, .data = smp, .length = sizeof smp }),
			 0);
	assert_int_equal(reply_length, IB_MAD_SIZE);
	assert_int_equal(wire_get(reply + smp_data_offset(reply), IB_NODE_BASE_VERSION),
			 OPA_BASE_VERSION);
}

TEST(another_node_answers_only_the_full_management_key)
{
	pkey = OPA_PKEY_LIMITED;
	assert_int_equal(get(&self, ATTR_NODE_INFO, 0), 0);
	assert_int_equal(reply_length, smp_length(reply, opa_padded(OPA_NODE_INFO_SIZE)));
	assert_int_equal(get(&leaf, ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(sim_counter(sim, facing, SIM_WIDE, SIM_RECEIVE_CONSTRAINT_ERRORS), 1);
}

TEST(a_port_knows_its_neighbour)
{
	assert_int_equal(get(&leaf, ATTR_PORT_INFO, one_port(&leaf)), 0);
	assert_int_equal(wire_get(data, OPA_PORT_NEIGHBOR_GUID),
			 port_node(sim_fabric(sim), host)->guid);
	assert_int_equal(wire_get(data, OPA_PORT_NEIGHBOR_PORT), 1);
	assert_int_equal(wire_get(data, OPA_PORT_NEIGHBOR_TYPE), OPA_NEIGHBOR_ADAPTER);
	assert_int_equal(link_mbps(opa_link_active(data)), 100000);
}

TEST(arming_needs_a_start_since_the_last_bounce)
{
	assert_int_equal(set_state(&leaf, PORT_ARMED), STATUS_BAD_VALUE);
	assert_last_breach("started to configure");
	assert_int_equal(get(&leaf, ATTR_OPA_PORT_STATE_INFO, one_port(&leaf) | START), 0);
	sim_unplug(sim, host);
	sim_plug(sim, host);
	assert_int_equal(set_state(&leaf, PORT_ARMED), STATUS_BAD_VALUE);
	assert_false(wire_get(data, OPA_STATES_CONFIGURATION_STARTED));
	assert_int_equal(sim_breach_count(sim), 1); /* the manager could not have known */
	arm(&leaf);
}

TEST(activating_needs_a_normal_neighbour)
{
	arm(&leaf);
	assert_false(wire_get(data, OPA_STATES_NEIGHBOR_NORMAL));
	assert_int_equal(set_state(&leaf, PORT_ACTIVE), STATUS_BAD_VALUE);
	assert_last_breach("not Armed yet");
	arm(&self);
	assert_true(wire_get(data, OPA_STATES_NEIGHBOR_NORMAL));
}

TEST(a_link_that_could_carry_no_data_is_a_breach)
{
	assert_int_equal(give_credits(&self, 5000), STATUS_BAD_VALUE);
	assert_last_breach("exceed the neighbour's");
	assert_int_equal(get(&leaf, ATTR_OPA_SC_TO_VL_TRANSMIT, one_port(&leaf)), 0);
	data[1] = 2;
	assert_int_equal(set(&leaf, ATTR_OPA_SC_TO_VL_TRANSMIT, one_port(&leaf)), 0);
	arm(&self);
	arm(&leaf);
	assert_int_equal(set_state(&self, PORT_ACTIVE), 0);
	assert_last_breach("no credits");
	assert_int_equal(set_state(&leaf, PORT_ACTIVE), 0);
	assert_last_breach("differs from its neighbour's");
}

TEST(an_active_port_keeps_its_lanes_and_ignores_its_own_state)
{
	bring_up(1);
	assert_int_equal(set_state(&leaf, PORT_ACTIVE) | set_state(&leaf, PORT_ARMED), 0);
	assert_int_equal(get(&leaf, ATTR_OPA_SC_TO_VL_NEIGHBOR, one_port(&leaf)), 0);
	assert_int_equal(set(&leaf, ATTR_OPA_SC_TO_VL_NEIGHBOR, one_port(&leaf)), STATUS_BAD_VALUE);
	assert_last_breach("Armed or Active");
	assert_int_equal(set_state(&leaf, PORT_DOWN), STATUS_BAD_VALUE);
	assert_int_equal(sim_fabric(sim)->ports[facing].state, PORT_ACTIVE);
}

TEST(an_adapter_keeps_the_limited_management_key)
{
	memset(data, 0, sizeof data);
	wire_set(data, PKEY_ENTRY, OPA_PKEY_FULL);
	assert_int_equal(set(&self, ATTR_PKEY_TABLE, opa_mod(OPA_MOD_COUNT, 1)), STATUS_BAD_VALUE);
	assert_int_equal(sim_pkey_at(sim, host, OPA_PKEY_INDEX_LIMITED), OPA_PKEY_LIMITED);
}

TEST(an_aggregate_stops_at_the_segment_that_fails)
{
	uint8_t *segments[3], *next = data;

	for (unsigned i = 0; i < 3; i++) {
		segments[i] = next;
		opa_segment_begin(next, ATTR_PORT_INFO, opa_mod_ports(i == 1 ? 200 : 1, 1),
				  OPA_PORT_INFO_SIZE);
		next += opa_segment_size(next);
	}
	assert_int_equal(ask(&leaf, METHOD_GET, ATTR_OPA_AGGREGATE, 3, next - data),
			 STATUS_BAD_VALUE);
	assert_int_equal(wire_get(segments[0] + OPA_SEGMENT_HEADER_SIZE, OPA_PORT_STATE),
			 PORT_INIT);
	assert_true(wire_get(segments[1], OPA_SEGMENT_ERROR));
	assert_int_equal(wire_get(segments[2] + OPA_SEGMENT_HEADER_SIZE, OPA_PORT_STATE), 0);
}

TEST(one_set_reaches_all_ports)
{
	unsigned ports = port_node(sim_fabric(sim), facing)->port_count;

	memset(data, OPA_MANAGEMENT_LANE, OPA_MAP_SIZE);
	data[0] = 3;
	assert_int_equal(set(&leaf, ATTR_OPA_SC_TO_VL_TRANSMIT,
			     opa_mod_ports(2, 1) | opa_mod(OPA_MOD_ALL_PORTS, 1)),
			 0);
	assert_int_equal(get(&leaf, ATTR_OPA_SC_TO_VL_TRANSMIT, opa_mod_ports(1, ports)), 0);
	for (size_t i = 0; i < ports; i++)
		assert_int_equal(data[i * OPA_MAP_SIZE], i ? 3 : 0);
}

TEST(lids_of_24_bits_carry_packets_and_traps)
{
	enum { LID = 0x12340 };
	uint8_t mad[OPA_PMA_DATA + OPA_STATUS_REQUEST_SIZE] = { OPA_BASE_VERSION, CLASS_PERFORMANCE,
								OPA_CLASS_VERSION, METHOD_GET };

	bring_up(LID);
	sim_counter_add(sim, facing, SIM_TRANSMIT_DATA, 10);
	wire_set(mad, MAD_ATTRIBUTE, ATTR_OPA_PORT_STATUS);
	wire_set(mad, MAD_MODIFIER, opa_mod(OPA_MOD_COUNT, 1));
	wire_set(mad + OPA_PMA_DATA, OPA_STATUS_PORT, facing_number);
	assert_int_equal(exchange((struct sim_packet){ .dlid = LID + 1,
						       .qp = 1,
						       .source_qp = 1,
						       .qkey = GSI_QKEY,
						       .data = mad,
						       .length = sizeof mad }),
			 0);
	assert_int_equal(
		wire_get(reply + OPA_PMA_DATA, opa_status_counter(OPA_COUNTER_TRANSMIT_DATA)), 5);
	sim_unplug(sim, facing + 1);
	loop_run_for(loop, MILLISECONDS);
	assert_int_equal(wire_get(trap + smp_data_offset(trap), OPA_NOTICE_TRAP), TRAP_LINK_STATE);
	assert_int_equal(wire_get(trap + smp_data_offset(trap), OPA_TRAP_128_LID), LID + 1);
}

/* Under the sanitizers this shows that no modifier or length reaches past a table. */
TEST(any_request_is_answered_within_a_packet)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned round = 0; round < 20000; round++) {
		unsigned attribute = g_rand_int_range(random, 0, 0x25) + (round & 1 ? 0x10 : 0x70);
		uint32_t thinning = g_rand_int(random);
		uint32_t modifier =
			g_rand_int(random) & thinning & (round & 2 ? 0x03031307 : UINT32_MAX);
		bool may_cut_link = attribute == ATTR_PORT_INFO ||
				    attribute == ATTR_OPA_PORT_STATE_INFO ||
				    attribute == ATTR_OPA_AGGREGATE;
		int status;

		for (size_t i = 0; i < 256; i++)
			data[i] = g_rand_int_range(random, 0, round & 4 ? 256 : 32);
		status = ask(round & 8 ? &leaf : &self,
			     round & 16 && !may_cut_link ? METHOD_SET : METHOD_GET, attribute,
			     modifier, g_rand_int_range(random, 0, 257));
		if (attribute != ATTR_SM_INFO)
			assert_in_range(status, 0, STATUS_BAD_VALUE);
		assert_true(reply_length <= OPA_MAD_SIZE);
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_probe_in_infinibands_format_shows_omni_path),
		CASE(another_node_answers_only_the_full_management_key),
		CASE(a_port_knows_its_neighbour),
		CASE(arming_needs_a_start_since_the_last_bounce),
		CASE(activating_needs_a_normal_neighbour),
		CASE(a_link_that_could_carry_no_data_is_a_breach),
		CASE(an_active_port_keeps_its_lanes_and_ignores_its_own_state),
		CASE(an_adapter_keeps_the_limited_management_key),
		CASE(an_aggregate_stops_at_the_segment_that_fails),
		CASE(one_set_reaches_all_ports),
		CASE(lids_of_24_bits_carry_packets_and_traps),
		CASE(any_request_is_answered_within_a_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
