/* A device that lies costs the manager little, and the rest of the fabric nothing. */
#include "rig.h"

#include "wire/ib_smp.h"
#include "wire/opa_port.h"

enum { MOST_PACKETS = 20000 };

static void assert_hosts_talk(struct rig *rig, const char *from, const char *to)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct tables *tables = sim_read_tables(rig->sim);
	port_id out = rig_port(rig, from), end = rig_port(rig, to);

	for (unsigned hops = 0; fabric->ports[out].peer != end; hops++) {
		if (hops > 8 || fabric->ports[out].state != PORT_ACTIVE ||
		    !port_is_on_switch(fabric, fabric->ports[out].peer))
			fail_msg("%s does not reach %s:\n%s", from, to, rig->first.log->str);
		const struct node *next = port_node(fabric, fabric->ports[out].peer);
		unsigned number = tables_port(tables, next->switch_index, fabric->ports[end].lid);

		assert_in_range(number, 1, next->port_count);
		out = next->port0 + number;
	}
	assert_int_equal(fabric->ports[end].state, PORT_ACTIVE);
	tables_unref(tables);
}

/* In each dialect, from the start and on a running fabric. `cure` may be NULL. */
static void endure(const char *fault, const char *cure)
{
	for (int i = 0; i < 4; i++) {
		struct rig *rig =
			rig_of_shape("ft2 6 2 2", &(struct sim_options){ .dialect = i / 2 });
		bool running = i % 2;

		rig_fault(rig, "unplug leaf003:1");
		rig_fault(rig, "unplug leaf003:2");
		if (running)
			rig_bring_up(rig, NULL);
		rig_fault(rig, fault);
		if (!running)
			station_start(&rig->first, NULL);
		for (uint64_t limit = loop_now(rig->loop) + 60 * SECONDS;
		     loop_step(rig->loop, limit);)
			if (sim_counts(rig->sim).packets > MOST_PACKETS)
				fail_msg("\"%s\" keeps the manager busy:\n%s", fault,
					 rig->first.log->str);
		assert_hosts_talk(rig, "node00000", "node00011");
		assert_hosts_talk(rig, "node00011", "node00000");
		if (cure) {
			rig_fault(rig, cure);
			station_settle(&rig->first);
			station_settle(&rig->first);
			rig_assert_sound(rig);
		}
		rig_free(rig);
	}
}

TEST(an_impossible_port_count)
{
	endure("lie leaf002 port-count 255", "lie leaf002 none");
	endure("lie node00003 port-count 0", "lie node00003 none");
}

TEST(too_many_ports)
{
	endure("lie leaf002 port-count 200", "lie leaf002 none");
}

TEST(too_few_ports)
{
	endure("lie spine001 port-count 3", NULL);
}

TEST(a_host_with_a_changing_guid)
{
	endure("lie node00003 changing-guid", "lie node00003 none");
}

TEST(a_switch_with_a_changing_guid)
{
	endure("lie leaf002 changing-guid", "lie leaf002 none");
}

TEST(an_endless_chain)
{
	endure("lie leaf003 endless", "lie leaf003 none");
}

TEST(a_top_past_every_lid)
{
	endure("lie leaf002 top", "reboot leaf002 0");
}

TEST(a_tiny_table_takes_no_lid_in_use)
{
	struct rig *rig = rig_of_shape("ft2 6 2 2", NULL);

	rig_bring_up(rig, NULL);
	rig_fault(rig, "shrink leaf002 4 0");
	station_settle(&rig->first);
	assert_logged(&rig->first, "its table holds 4 LIDs");
	assert_hosts_talk(rig, "node00000", "node00011");
	assert_hosts_talk(rig, "node00011", "node00000");
	assert_true(sim_counts(rig->sim).packets < MOST_PACKETS);
	rig_free(rig);
}

static struct {
	void (*receive)(void *context, const struct mad_packet *packet);
	uint64_t impostor, victim;
	unsigned port_count, number;
} forgery;

static void forge(void *context, const struct mad_packet *honest)
{
	struct mad_packet packet = *honest;
	uint8_t smp[IB_MAD_SIZE] = { 0 };

	packet.data = memcpy(smp, honest->data, MIN(honest->length, sizeof smp));
	uint8_t *info = smp + smp_data_offset(smp);

	if (wire_get(smp, MAD_ATTRIBUTE) == ATTR_NODE_INFO &&
	    wire_get(info, IB_NODE_GUID) == forgery.impostor) {
		wire_set(info, IB_NODE_GUID, forgery.victim);
		wire_set(info, IB_NODE_PORT_COUNT, forgery.port_count);
		wire_set(info, IB_NODE_LOCAL_PORT, forgery.number);
	}
	forgery.receive(context, &packet);
}

TEST(a_known_guid_seen_through_a_port_that_its_owner_lacks)
{
	static const char *const victims[] = { "node00000", "leaf000", "spine001" };
	static const unsigned shapes[][2] = { { 1, 0 }, { 1, 255 }, { 254, 254 }, { 9, 9 } };

	for (size_t i = 0; i < G_N_ELEMENTS(victims) * G_N_ELEMENTS(shapes); i++) {
		struct rig *rig = rig_of_shape("ft2 6 2 2", NULL);
		const struct fabric *fabric = sim_fabric(rig->sim);
		const unsigned *shape = shapes[i / G_N_ELEMENTS(victims)];

		station_start(&rig->first, NULL);
		forgery = (typeof(forgery)){
			rig->first.port->receive,
			port_node(fabric, rig_port(rig, "node00007"))->guid,
			port_node(fabric, rig_port(rig, victims[i % G_N_ELEMENTS(victims)]))->guid,
			shape[0], shape[1]
		};
		rig->first.port->receive = forge;
		station_settle(&rig->first);
		assert_logged(&rig->first, "is kept out of the subnet");
		assert_hosts_talk(rig, "node00000", "node00011");
		assert_hosts_talk(rig, "node00011", "node00000");
		assert_true(sim_counts(rig->sim).packets < MOST_PACKETS);
		rig_free(rig);
	}
}

TEST(ports_beyond_the_last_lid_stay_down)
{
	struct rig *rig = rig_of_shape("ft2 6 2 2", NULL);
	struct policy *policy = policy_new();
	unsigned active = 0;

	rig_fault(rig, "shrink spine000 128");
	policy->options.lmc = 4;
	station_start(&rig->first, policy);
	station_settle(&rig->first);
	assert_logged(&rig->first, "ports stay down for want of LIDs");
	fabric_each_port(port, sim_fabric(rig->sim)) {
		const struct port *end = &sim_fabric(rig->sim)->ports[port];

		assert_true(end->lid < 128);
		if (!port_is_on_switch(sim_fabric(rig->sim), port) && end->state == PORT_ACTIVE)
			active += end->lid != 0;
	}
	assert_in_range(active, 6, 7);
	assert_hosts_talk(rig, "node00000", "node00003");
	assert_true(sim_counts(rig->sim).packets < MOST_PACKETS);
	policy_unref(policy);
	rig_free(rig);
}

static struct {
	void (*receive)(void *context, const struct mad_packet *packet);
	unsigned attribute, hops;
	bool silently;
} sulk;

static bool is_sulking(const uint8_t *smp)
{
	return wire_get(smp, MAD_CLASS) == CLASS_SM_DIRECTED &&
	       wire_get(smp, SMP_HOP_COUNT) == sulk.hops &&
	       wire_get(smp, MAD_ATTRIBUTE) == sulk.attribute;
}

static void refuse(void *context, const struct mad_packet *honest)
{
	struct mad_packet packet = *honest;
	uint8_t smp[OPA_MAD_SIZE] = { 0 };

	packet.data = memcpy(smp, honest->data, honest->length);
	if (is_sulking(smp)) {
		smp_turn_round(smp, STATUS_BAD_VALUE);
		if (sulk.silently)
			return;
	}
	sulk.receive(context, &packet);
}

/* Lies for a while, then tells the truth, and frees the rig. */
static void outlast(struct rig *rig, void (*lie)(void *context, const struct mad_packet *packet))
{
	rig->first.port->receive = lie;
	for (uint64_t limit = loop_now(rig->loop) + 30 * SECONDS; loop_step(rig->loop, limit);)
		if (sim_counts(rig->sim).packets > MOST_PACKETS)
			fail_msg("attribute 0x%x at %u hops keeps the manager busy:\n%.3000s",
				 sulk.attribute, sulk.hops, rig->first.log->str);
	rig->first.port->receive = sulk.receive;
	station_settle(&rig->first);
	station_settle(&rig->first);
	rig_assert_sound(rig);
	rig_free(rig);
}

/* From the manager's own port out to the hosts that are furthest away. */
TEST(an_attribute_that_is_never_served_does_not_keep_the_manager_busy)
{
	static const unsigned attributes[] = { ATTR_NODE_INFO,	  ATTR_NODE_DESCRIPTION,
					       ATTR_PORT_INFO,	  ATTR_SWITCH_INFO,
					       ATTR_PKEY_TABLE,	  ATTR_LINEAR_FORWARDING,
					       ATTR_OPA_AGGREGATE };

	for (unsigned i = 0; i < G_N_ELEMENTS(attributes) * 5 * 2 * 2; i++) {
		struct rig *rig =
			rig_of_shape("ft2 2 2 1", &(struct sim_options){ .dialect = i % 2 });

		station_start(&rig->first, NULL);
		sulk = (typeof(sulk)){ rig->first.port->receive, attributes[i / 20], i / 4 % 5,
				       i / 2 % 2 };
		outlast(rig, refuse);
	}
}

static void claim_init(void *context, const struct mad_packet *honest)
{
	struct mad_packet packet = *honest;
	uint8_t smp[OPA_MAD_SIZE] = { 0 };

	packet.data = memcpy(smp, honest->data, honest->length);
	if (is_sulking(smp))
		wire_set(smp + smp_data_offset(smp), OPA_PORT_STATE, PORT_INIT);
	sulk.receive(context, &packet);
}

/* PortInfo alone says Init, and within an Aggregate says Active. */
TEST(a_port_that_seems_to_bounce_at_each_look_does_not_either)
{
	for (unsigned hops = 0; hops <= 4; hops++) {
		struct rig *rig =
			rig_of_shape("ft2 2 2 1", &(struct sim_options){ .dialect = DIALECT_OPA });

		rig_bring_up(rig, NULL);
		sulk = (typeof(sulk)){ rig->first.port->receive, ATTR_PORT_INFO, hops };
		rig_fault(rig, "unplug leaf000:2");
		outlast(rig, claim_init);
	}
}

TEST(directed_routes_only)
{
	endure("directed-only", "unplug spine000:3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_impossible_port_count),
		cmocka_unit_test(too_many_ports),
		cmocka_unit_test(too_few_ports),
		cmocka_unit_test(a_host_with_a_changing_guid),
		cmocka_unit_test(a_switch_with_a_changing_guid),
		cmocka_unit_test(an_endless_chain),
		cmocka_unit_test(a_top_past_every_lid),
		cmocka_unit_test(a_tiny_table_takes_no_lid_in_use),
		cmocka_unit_test(a_known_guid_seen_through_a_port_that_its_owner_lacks),
		cmocka_unit_test(ports_beyond_the_last_lid_stay_down),
		cmocka_unit_test(an_attribute_that_is_never_served_does_not_keep_the_manager_busy),
		cmocka_unit_test(a_port_that_seems_to_bounce_at_each_look_does_not_either),
		cmocka_unit_test(directed_routes_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
