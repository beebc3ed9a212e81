#include "fabric/held.h"
#include "rig.h"
#include "route/path.h"

enum { BY_GIDS = PATH_BY_SGID | PATH_BY_DGID, BY_LIDS = PATH_BY_SLID | PATH_BY_DLID };

static void between(const struct rig *rig, uint8_t *record, unsigned from, unsigned to)
{
	memset(record, 0, PATH_RECORD_SIZE);
	rig_put_gid(record, PATH_SGID, rig_host(rig, from)->guid);
	rig_put_gid(record, PATH_DGID, rig_host(rig, to)->guid);
	wire_set(record, PATH_SLID, rig_host(rig, from)->lid);
	wire_set(record, PATH_DLID, rig_host(rig, to)->lid);
}

static void assert_reason(const struct rig *rig, struct path_question question, unsigned from,
			  unsigned to, const char *words)
{
	struct path_finder *finder = path_finder_new(rig->snapshot);

	question.request.source = rig->hosts[from];
	question.request.destination = rig->hosts[to];

	g_autofree char *why = path_explain(rig->snapshot, finder, &question);

	if (!why || !strstr(why, words))
		fail_msg("expected \"%s\" in \"%s\"", words, why ?: "(a path)");
	path_finder_unref(finder);
}

static void spoil_links(struct fabric *fabric, GRand *random)
{
	fabric_each_port(id, fabric) {
		struct port *port = &fabric->ports[id];

		if (port->peer == NO_PORT || port->peer < id || g_rand_int_range(random, 0, 5))
			continue;
		port->link.speed = g_rand_int_range(random, SPEED_SDR, SPEED_NDR + 1);
		port->mtu = g_rand_int_range(random, MTU_512, MTU_4096 + 1);
		fabric->ports[port->peer].link = port->link;
		fabric->ports[port->peer].mtu = port->mtu;
	}
}

struct narrowest {
	unsigned mtu;
	uint32_t mbps;
};

static struct narrowest narrowest(const struct rig *rig, port_id at, uint32_t lid)
{
	const struct port *ports = rig->fabric->ports;
	struct narrowest least = { MTU_4096, UINT32_MAX };

	for (;;) {
		least.mtu = MIN(least.mtu, ports[at].mtu);
		least.mbps = MIN(least.mbps, link_mbps(ports[at].link));

		const struct node *next = port_node(rig->fabric, ports[at].peer);

		if (next->type != NODE_SWITCH)
			return least;
		at = next->port0 + tables_port(rig->tables, next->switch_index, lid);
	}
}

TEST(mtu_and_rate_are_the_least_along_the_installed_route)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct rig *rig = rig_new("ft3 4", 1, DIALECT_IB);
	uint8_t record[PATH_RECORD_SIZE];

	spoil_links(rig->fabric, random);
	rig_publish(rig);
	for (unsigned pair = 0; pair < rig->host_count * rig->host_count; pair++) {
		unsigned from = pair / rig->host_count, to = pair % rig->host_count;

		if (from == to)
			continue;
		between(rig, record, from, to);
		wire_set(record, PATH_REVERSIBLE, pair % 2);
		assert_int_equal(TABLE(rig, from, SA_PATH, BY_GIDS | PATH_BY_REVERSIBLE, record),
				 4);
		for (size_t i = 0; i < 4; i++) {
			const uint8_t *path = rig_record(rig, i);
			struct narrowest there =
				narrowest(rig, rig->hosts[from], wire_get(path, PATH_DLID));
			struct narrowest back =
				narrowest(rig, rig->hosts[to], wire_get(path, PATH_SLID));
			unsigned mtu = pair % 2 ? MIN(there.mtu, back.mtu) : there.mtu;

			assert_int_equal(wire_get(path, PATH_MTU), mtu);
			assert_int_equal(wire_get(path, PATH_REVERSIBLE), mtu <= back.mtu);
			assert_int_equal(wire_get(path, PATH_RATE), rate_code(there.mbps));
			assert_int_equal(wire_get(path, PATH_HOP_LIMIT), 0);
			assert_int_equal(wire_get(path, PATH_PREFERENCE), i < 2 ? 0 : 2);
		}
	}
	rig_free(rig);
}

/* Enough rounds that the later ones are answered from surveys. */
TEST(often_asked_paths_are_what_following_the_packet_gives)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);

	for (unsigned damage = 0; damage < 3; damage++) {
		struct rig *rig = rig_new("ft3 6", 1, DIALECT_IB);
		struct tables *tables = rig->tables;

		if (damage)
			spoil_links(rig->fabric, random);
		for (unsigned i = 0; damage == 2 && i < 200; i++)
			tables->ports[g_rand_int_range(
				random, 0, (int)(tables->switch_count * tables->stride))] =
				g_rand_int_range(random, 0, 8);
		rig_publish(rig);

		struct path_finder *finder = path_finder_new(rig->snapshot);

		for (unsigned round = 0; round < 20000; round++) {
			port_id from = rig->hosts[round % rig->host_count];
			port_id to = rig->hosts[g_rand_int_range(random, 0, (int)rig->host_count)];
			struct path_question question = {
				{ from, to }, 0, rig->fabric->ports[to].lid + round / 64 % 2
			};
			struct path_trace trace;
			struct path path;

			path_follow(rig->snapshot, from, question.destination_lid, &trace);
			assert_int_equal(path_find(finder, &question, &path),
					 trace.end == TRACE_ARRIVED ? PATH_FOUND : PATH_NO_ROUTE);
			if (trace.end != TRACE_ARRIVED || from == to)
				continue;

			struct narrowest least = narrowest(rig, from, question.destination_lid);

			assert_int_equal(path.mtu, least.mtu);
			assert_int_equal(path.rate, rate_code(least.mbps));
		}
		path_finder_unref(finder);
		rig_free(rig);
	}
}

TEST(selectors_lower_a_path_or_refuse_it)
{
	static const struct {
		uint64_t selector;
		unsigned how, code, status, result;
	} cases[] = {
		{ PATH_BY_MTU_SELECTOR, SELECT_EXACTLY, MTU_1024, SA_OK, MTU_1024 },
		{ PATH_BY_MTU_SELECTOR, SELECT_LESS, MTU_1024, SA_OK, MTU_512 },
		{ PATH_BY_MTU_SELECTOR, SELECT_GREATER, MTU_1024, SA_OK, MTU_4096 },
		{ PATH_BY_MTU_SELECTOR, SELECT_BEST, 0, SA_OK, MTU_4096 },
		{ PATH_BY_MTU_SELECTOR, SELECT_GREATER, MTU_4096, SA_NO_RECORDS },
		{ PATH_BY_MTU_SELECTOR, SELECT_LESS, MTU_256, SA_NO_RECORDS },
		{ PATH_BY_MTU_SELECTOR, SELECT_EXACTLY, 9, SA_INVALID },
		{ PATH_BY_RATE_SELECTOR, SELECT_GREATER, 9 /* 80 */, SA_OK, 16 /* 100 */ },
		{ PATH_BY_RATE_SELECTOR, SELECT_GREATER, 10 /* 120 */, SA_NO_RECORDS },
		{ PATH_BY_RATE_SELECTOR, SELECT_LESS, 3 /* 10 */, SA_OK, 5 /* 5 */ },
		{ PATH_BY_RATE_SELECTOR, SELECT_LESS, 2 /* 2.5 */, SA_NO_RECORDS },
		{ PATH_BY_RATE_SELECTOR, SELECT_EXACTLY, 60, SA_INVALID },
		{ PATH_BY_LIFE_SELECTOR, SELECT_LESS, 10, SA_OK, 9 },
		{ PATH_BY_LIFE_SELECTOR, SELECT_GREATER, 18, SA_NO_RECORDS },
	};
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[PATH_RECORD_SIZE];

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const wire_field *fields =
			ib_path_layout.components + __builtin_ctzll(cases[i].selector);

		between(rig, record, 1, 5);
		wire_set(record, fields[0], cases[i].how);
		wire_set(record, fields[1], cases[i].code);
		assert_int_equal(
			ASK(rig, 1, METHOD_GET, SA_PATH, BY_LIDS | 3 * cases[i].selector, record),
			cases[i].status);
		if (!cases[i].status)
			assert_int_equal(wire_get(rig_record(rig, 0), fields[1]), cases[i].result);
	}
	rig->policy->options.max_rate_enum = 10;
	rig_publish(rig);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_LIDS, record), SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_RATE), 9);
	rig_free(rig);
}

TEST(a_broken_route_gives_no_path_and_says_where)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	const struct node *leaf = port_node(rig->fabric, rig_host(rig, 1)->peer);
	uint8_t *entry = &tables_row(rig->tables, leaf->switch_index)[rig_host(rig, 5)->lid];
	uint8_t record[PATH_RECORD_SIZE], uplink = *entry;
	struct path_question plain = { 0 };

	*entry = LFT_DISCARD;
	rig_publish(rig);
	between(rig, record, 1, 5);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS, record), SA_NO_RECORDS);
	assert_reason(rig, plain, 1, 5, "has no route to LID");
	assert_reason(rig, (struct path_question){ .reversible = true }, 5, 1, "no way back");
	between(rig, record, 5, 1);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS, record), SA_OK);
	assert_false(wire_get(rig_record(rig, 0), PATH_REVERSIBLE));

	*entry = rig->fabric->ports[rig_host(rig, 1)->peer].number;
	rig_publish(rig);
	assert_reason(rig, plain, 1, 5, "are delivered to");

	port_id down = rig->fabric->ports[leaf->port0 + uplink].peer;

	*entry = uplink;
	tables_row(rig->tables, port_node(rig->fabric, down)->switch_index)[rig_host(rig, 5)->lid] =
		rig->fabric->ports[down].number;
	rig_publish(rig);
	assert_reason(rig, plain, 1, 5, "still under way");
	fabric_disconnect(rig->fabric, down);
	rig_publish(rig);
	assert_reason(rig, plain, 1, 5, "has no link");
	rig_free(rig);
}

TEST(qos_levels_and_lane_maps_decide_the_sl)
{
	static const uint8_t drops_sl_3[] = { 0x01, 0x2f, 0x45, 0x67, 0x01, 0x23, 0x45, 0x67 };
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	struct qos_level *level = qos_level_new("storage", (struct origin){ "qos.conf", 7 });
	struct qos_rule *rule = g_new0(struct qos_rule, 1);
	uint8_t record[PATH_RECORD_SIZE];

	level->sl = 3;
	level->mtu_limit = MTU_1024;
	rule->level = level;
	ranges_add(&rule->service_ids, 0x1234, 0x1234);
	g_ptr_array_add(rig->policy->qos_levels, level);
	g_ptr_array_add(rig->policy->qos_rules, rule);
	held_set(rig->fabric, rig_host(rig, 6)->peer, HELD_SL_TO_VL, drops_sl_3, sizeof drops_sl_3);
	rig_publish(rig);
	between(rig, record, 1, 5);
	wire_set(record, PATH_SERVICE_ID, 0x1234);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS | PATH_BY_SERVICE_ID, record),
			 SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_SL), 3);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_MTU), MTU_1024);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS | 1, record),
			 SA_TOO_FEW_COMPONENTS);
	assert_int_equal(
		ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS | PATH_BY_SERVICE_ID | PATH_BY_SL, record),
		SA_NO_RECORDS);

	struct path_question question = { { .service_id = 0x1234, .has_service_id = true } };

	assert_reason(rig, question, 1, 6, "discards SL 3");
	question.mtu = (struct bound){ BOUND_MTU, SELECT_EXACTLY, MTU_2048 };
	assert_reason(rig, question, 1, 5, "1024 under QoS level storage (qos.conf:7)");
	rig_free(rig);
}

TEST(paths_stay_inside_partitions)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	uint8_t record[PATH_RECORD_SIZE];

	rig_isolate(rig);
	rig_partition(rig, 0x10, 1, 3, PARTITION_FULL);
	rig_partition(rig, 0x20, 4, 5, PARTITION_LIMITED);
	rig_publish(rig);
	between(rig, record, 1, 3);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS, record), SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_PKEY), 0x8010);
	assert_int_equal(ASK(rig, 4, METHOD_GET, SA_PATH, BY_GIDS, record), SA_NO_RECORDS);
	/* Itself, its two partners and the manager. */
	assert_int_equal(TABLE(rig, 1, SA_PATH, PATH_BY_SGID, record), 4);
	wire_set(record, PATH_PKEY, 0xffff);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS | PATH_BY_PKEY, record),
			 SA_NO_RECORDS);
	assert_reason(rig, (struct path_question){ 0 }, 1, 4, "share no partition");
	assert_reason(
		rig, (struct path_question){ { .pkey = 0x20, .has_pkey = true } }, 4, 5,
		"both are limited members of partition tenant (P_Key 0x0020, partitions.conf:32)");
	rig_free(rig);
}

TEST(another_subnet_is_reached_through_its_router)
{
	struct rig *rig = rig_new("ft2 4 2 2", 0, DIALECT_IB);
	struct prefix_route route = { 0xfec0000000000001ULL };
	uint8_t record[PATH_RECORD_SIZE];

	port_node(rig->fabric, rig->hosts[6])->type = NODE_ROUTER;
	g_array_append_val(rig->policy->prefix_routes, route);
	rig_publish(rig);
	between(rig, record, 1, 2);
	wire_set(record, GID_PREFIX(PATH_DGID), route.prefix);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS, record), SA_OK);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_DLID), rig_host(rig, 6)->lid);
	assert_int_equal(wire_get(rig_record(rig, 0), PATH_HOP_LIMIT), HOP_LIMIT_ROUTED);
	assert_int_equal(wire_get(rig_record(rig, 0), GID_PREFIX(PATH_DGID)), route.prefix);
	wire_set(record, GID_PREFIX(PATH_DGID), route.prefix + 1);
	assert_int_equal(ASK(rig, 1, METHOD_GET, SA_PATH, BY_GIDS, record), SA_NO_RECORDS);
	rig_free(rig);
}

TEST(two_multipaths_share_no_port)
{
	struct rig *rig = rig_new("ft2 4 2 2", 1, DIALECT_IB);
	uint8_t record[MULTIPATH_FIXED_SIZE + 4 * GID_SIZE] = { 0 };
	uint64_t mask = MULTIPATH_BY_SOURCES | MULTIPATH_BY_DESTINATIONS;

	wire_set(record, MULTIPATH_SOURCES, 2);
	wire_set(record, MULTIPATH_DESTINATIONS, 2);
	wire_set(record, MULTIPATH_COUNT, 2);
	for (unsigned i = 0; i < 4; i++)
		rig_put_gid(record, WIRE_AT(MULTIPATH_FIXED_SIZE + i * GID_SIZE, WHOLE_GID),
			    rig_host(rig, 1 + i)->guid);
	assert_int_equal(
		ASK(rig, 1, METHOD_GET_MULTI, SA_MULTIPATH, mask | MULTIPATH_BY_COUNT, record),
		SA_OK);
	assert_int_equal(wire_get(rig->reply->data, MAD_ATTRIBUTE), SA_PATH);
	assert_int_equal(rig_count(rig), 2);
	for (unsigned i = 0; i < 2; i++) {
		assert_int_equal(wire_get(rig_record(rig, i), PATH_SLID),
				 rig_host(rig, 1 + i)->lid);
		assert_int_equal(wire_get(rig_record(rig, i), PATH_DLID),
				 rig_host(rig, 3 + i)->lid);
	}
	assert_int_equal(ASK(rig, 1, METHOD_GET_MULTI, SA_MULTIPATH, mask, record), SA_OK);
	assert_int_equal(rig_count(rig), 16);
	wire_set(record, MULTIPATH_DESTINATIONS, 3);
	assert_int_equal(ASK(rig, 1, METHOD_GET_MULTI, SA_MULTIPATH, mask, record), SA_INVALID);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mtu_and_rate_are_the_least_along_the_installed_route),
		cmocka_unit_test(often_asked_paths_are_what_following_the_packet_gives),
		cmocka_unit_test(selectors_lower_a_path_or_refuse_it),
		cmocka_unit_test(a_broken_route_gives_no_path_and_says_where),
		cmocka_unit_test(qos_levels_and_lane_maps_decide_the_sl),
		cmocka_unit_test(paths_stay_inside_partitions),
		cmocka_unit_test(another_subnet_is_reached_through_its_router),
		cmocka_unit_test(two_multipaths_share_no_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
