/* The administrator's replies must reach clients through what Linux and its drivers do to them. */
#include "rig.h"

#include "sim/kernel/local.h"
#include "wire/opa_port.h"
#include "wire/sa_notice.h"

struct client {
	struct rig *rig;
	struct mad_port *port;
	struct mad_hub *hub;
	size_t reply_length;
	unsigned reports;
};

static void count_report(void *client, const struct mad_packet *report G_GNUC_UNUSED)
{
	((struct client *)client)->reports++;
}

static void client_open(struct client *client, struct rig *rig, const char *node)
{
	struct mad_service service = { CLASS_SA, IB_SA_CLASS_VERSION, true,
				       .methods = MAD_METHOD_BIT(METHOD_REPORT) };

	*client = (struct client){ rig, sim_open_port(rig->sim, rig_port(rig, node)) };
	client->hub = mad_hub_new(client->port);
	assert_int_equal(mad_hub_join(client->hub, &service, count_report, client), 0);
}

static void client_close(const struct client *client)
{
	mad_hub_free(client->hub);
	client->port->ops->close(client->port);
}

static void take_reply(void *client, const struct mad_packet *reply)
{
	((struct client *)client)->reply_length =
		reply && !mad_status(reply->data) ? reply->length : 0;
}

/* Asks once only. Returns the reply's length, or 0. */
static size_t client_ask(struct client *client, uint8_t *mad, unsigned pkey_index)
{
	const struct fabric *fabric = sim_fabric(client->rig->sim);
	struct mad_address to = { fabric->ports[fabric->home].lid, 1, GSI_QKEY,
				  .pkey_index = pkey_index };
	struct mad_request request;

	mad_hub_ask(client->hub, &request, &to, mad, IB_MAD_SIZE, (struct mad_patience){ 5000, 0 },
		    take_reply, client);
	while (request.hub)
		loop_step(client->rig->loop, UINT64_MAX);
	return client->reply_length;
}

TEST(a_long_reply_survives_the_loss_of_any_segment_or_acknowledgement)
{
	struct rig *rig = rig_of_shape("ft2 2 2 2", NULL);
	uint8_t mad[IB_MAD_SIZE] = { 0 };
	struct client client;

	rig_bring_up(rig, NULL);
	client_open(&client, rig, "node00003");
	sa_begin(mad, DIALECT_IB, METHOD_GET_TABLE, SA_NODE, 0);
	uint64_t before = sim_counts(rig->sim).packets;
	size_t whole = client_ask(&client, mad, 0);
	uint64_t packets = sim_counts(rig->sim).packets - before;

	assert_true(whole > 3 * (size_t)IB_MAD_SIZE);
	for (uint64_t nth = 2; nth <= packets; nth++) {
		loop_run_for(rig->loop, 10 * SECONDS + 300 * MILLISECONDS);
		sim_mishap(rig->sim, SIM_DROP, nth, 0);
		assert_int_equal(client_ask(&client, mad, 0), whole);
	}
	client_close(&client);
	rig_free(rig);
}

TEST(omni_path_hosts_that_may_not_manage_get_replies_and_reports)
{
	struct rig *rig = rig_of_shape(
		"ft2 2 2 2", &(struct sim_options){ .dialect = DIALECT_OPA, .hosts = true });
	uint8_t mad[IB_MAD_SIZE] = { 0 }, *inform = mad + SA_HEADER_SIZE;
	struct client client;

	rig_fault(rig, "management leaf001:1 off");
	rig_fault(rig, "management leaf001:2 off");
	rig_bring_up(rig, NULL);
	station_settle(&rig->first);
	assert_int_equal(sim_host_counts(rig->sim).resolved, 4);

	client_open(&client, rig, "node00003");
	sa_begin(mad, DIALECT_IB, METHOD_SET, ATTR_INFORM_INFO, 0);
	wire_set(inform, IB_INFORM_LID_BEGIN, INFORM_ANY);
	wire_set(inform, IB_INFORM_IS_GENERIC, true);
	wire_set(inform, IB_INFORM_SUBSCRIBE, true);
	wire_set(inform, IB_INFORM_TYPE, INFORM_ANY);
	wire_set(inform, IB_INFORM_TRAP, INFORM_ANY);
	wire_set(inform, IB_INFORM_PRODUCER, INFORM_ANY_PRODUCER);
	assert_true(client_ask(&client, mad, OPA_PKEY_INDEX_LIMITED));
	rig_fault(rig, "unplug node00001");
	station_settle(&rig->first);
	assert_true(client.reports);
	client_close(&client);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_reply_survives_the_loss_of_any_segment_or_acknowledgement),
		cmocka_unit_test(omni_path_hosts_that_may_not_manage_get_replies_and_reports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
