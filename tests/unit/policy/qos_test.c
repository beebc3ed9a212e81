#include "site.h"

static const char full_policy[] =
	"qos-ulps\n"
	" default : 9\n"
	" sdp, port-num 30000, 10-20 : 10\n"
	" SDP : 11\n"
	" rds : 12\n"
	" ipoib, pkey 0x8005 : 13\n"
	" any, source-target-port-guid 0x61 : 14\n"
	" any, service-id 7 : 15\n"
	"end-qos-ulps\n"
	"qos-match-rules\n"
	" qos-match-rule\n  use: by: class\n  qos-class: 7-9, 11\n  qos-level-name: Whole Set\n end-qos-match-rule\n"
	" qos-match-rule\n  source: Named\n  destination: Storage, Tenant\n  qos-level-name: Two\n end-qos-match-rule\n"
	" qos-match-rule\n  source: Ours\n  service-id: 7\n  qos-level-name: Two\n end-qos-match-rule\n"
	"end-qos-match-rules\n"
	"port-groups\n"
	" port-group\n  name: Storage\n  port-guid: 0x35-0x31\n end-port-group\n"
	" port-group\n  name: Named\n  port-name: node2 HCA-1/P1, node5 HCA-1/P2\n end-port-group\n"
	" port-group\n  name: Tenant\n  partition: tenant\n end-port-group\n"
	" port-group\n  name: Ours\n  node-type: switch, SELF\n end-port-group\n"
	"end-port-groups\n"
	"qos-setup\n vlarb-tables\n end-vlarb-tables\nend-qos-setup\n"
	"qos-levels\n"
	" qos-level\n  name: Whole Set\n  sl: 1\n  mtu-limit: 4\n  rate-limit: 5\n  pkey: 0x9234\n"
	"  packet-life: 8\n end-qos-level\n"
	" qos-level\n  name: Two\n  sl: 2\n end-qos-level\n"
	"end-qos-levels\n";

static const struct qos_level *level_of(unsigned from, unsigned to, struct path_request request)
{
	request.source = host(from);
	request.destination = host(to);
	request.has_service_id = request.service_id;
	request.has_qos_class = request.qos_class;
	request.has_pkey = request.pkey;
	return policy_view_level(site.view, &request);
}

TEST(the_first_rule_that_matches_decides)
{
	static const struct {
		unsigned from, to, sl;
		struct path_request request;
	} cases[] = {
		{ 3, 4, 9 },
		{ 3, 4, 1, { .qos_class = 8 } },
		{ 3, 4, 9, { .qos_class = 10 } },
		{ 2, 3, 2 },
		{ 2, 4, 2 },
		{ 3, 2, 9 },
		{ 5, 3, 9 },
		{ 2, 5, 9 },
		{ 0, 3, 2, { .service_id = 7 } },
		{ 1, 3, 2, { .service_id = 7 } },
		{ 3, 1, 15, { .service_id = 7 } },
		{ 3, 4, 10, { .service_id = 0x10000 + 30000 } },
		{ 3, 4, 11, { .service_id = 0x10015 } },
		{ 3, 4, 12, { .service_id = 0x10648ca } },
		{ 3, 4, 13, { .pkey = 5 } },
		{ 6, 3, 14 },
		{ 3, 6, 14 },
	};

	assert_null(level_of(2, 3, cases[0].request));
	site_read(partitions_read, "tenant=5 : 0x41;");
	site_read(qos_policy_read, full_policy);
	assert_noted("qos-setup has no effect");
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		if (level_of(cases[i].from, cases[i].to, cases[i].request)->sl != cases[i].sl)
			fail_msg("case %zu", i);

	const struct qos_level *level = level_of(3, 4, cases[1].request);

	assert_true(level->mtu_limit == 4 && level->rate_limit == 5 && level->packet_life == 8);
	assert_true(ranges_contain(level->pkeys, 0x1234));
}

TEST(mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "qos-ulps\nsdp : 1\nend-qos-ulps", "no default level" },
		{ "qos-ulps\ndefault : 16\nend-qos-ulps", "f:2: \"16\"" },
		{ "qos-ulps\nsrp : 1\nend-qos-ulps", "cannot match \"srp\"" },
		{ "qos-ulps\nany, pkey : 1\nend-qos-ulps", "a P_Key" },
		{ "qos-ulps\ndefault : 0\n", "ends before end-qos-ulps" },
		{ "qos-levels\nqos-level\nsl: 1\nend-qos-level", "has no name" },
		{ "qos-levels\nqos-level\nsl: 1\nsl: 2", "f:4: sl is given twice" },
		{ "qos-levels\nqos-level\nmtu: 1", "has no \"mtu\"" },
		{ "qos-level\n", "no place in the top level" },
		{ "port-groups\nport-group\nport-name: node1", "not a port's name" },
		{ "qos-match-rules\nqos-match-rule\nqos-level-name: X\nend-qos-match-rule\nend-qos-match-rules",
		  "f:3: there is no qos-level named \"X\"" },
	};

	site_refuses(qos_policy_read, cases, G_N_ELEMENTS(cases));
}

TEST(each_kind_of_port_falls_back_on_the_common_settings)
{
	struct options *options = &site.policy->options;

	options->qos_ports[QOS_ANY].high_limit = 6;
	options->qos_ports[QOS_ADAPTER].high_limit = 0;
	assert_int_equal(options_qos(options, QOS_ADAPTER).high_limit, 0);
	assert_int_equal(options_qos(options, QOS_ROUTER).high_limit, 6);
	assert_int_equal(options_qos(options, QOS_ROUTER).sl2vl.lanes[15], 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(the_first_rule_that_matches_decides),
		SITE_TEST(mistakes_are_named),
		SITE_TEST(each_kind_of_port_falls_back_on_the_common_settings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
