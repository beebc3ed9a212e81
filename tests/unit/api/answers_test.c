#include "api/answers.h"

#include "fabric/offline.h"
#include "fabric/shapes.h"
#include "route/weak_points.h"
#include "route/wiring.h"
#include "support/unit.h"

static struct snapshot *routed(struct fabric *fabric)
{
	assert_true(fabric_fill_lids(fabric, 0));
	struct routing *routing = route_fabric(fabric, NULL, NULL);
	struct policy *policy = policy_new();
	struct snapshot *snapshot = snapshot_new(fabric, routing->tables, policy);

	policy_unref(policy);
	routing_free(routing);
	fabric_unref(fabric);
	return snapshot;
}

static port_id port_called(const struct fabric *fabric, const char *name)
{
	struct place place;

	assert_true(resolve_place(NULL, fabric, name, &place, NULL));
	return place.port == NO_PORT ? place_end_port(fabric, place) : place.port;
}

/* As "KIND@PORT ...". Frees the fabric. */
static void assert_findings(struct fabric *fabric, const char *wanted)
{
	struct policy *policy = policy_new();
	struct snapshot *snapshot = snapshot_new(fabric, NULL, policy);
	json_t *report = report_check(snapshot), *finding;
	g_autoptr(GString) found = g_string_new(NULL);

	for (size_t i = 0; (finding = json_array_get(json_object_get(report, "wiring"), i)); i++)
		g_string_append_printf(found, "%s%s@%s", i ? " " : "",
				       json_string_value(json_object_get(finding, "kind")),
				       json_string_value(json_object_get(
					       json_object_get(finding, "port"), "name")));
	assert_string_equal(found->str, wanted);
	json_decref(report);
	snapshot_unref(snapshot);
	policy_unref(policy);
	fabric_unref(fabric);
}

TEST(whole_fabrics_have_no_finding)
{
	static const char *const shapes[] = { "ft2 6 3 4 2",   "ft3 6",	    "tapered 8 3 3",
					      "rail 2 4 4 2",  "dfp 4 3 3", "torus 4 4 1 2",
					      "hypercube 3 2", "star 3",    "pair" };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		assert_findings(
			shape_build(shapes[i],
				    &(struct shape_options){ .aggregation = true, .shuffle = true },
				    NULL),
			"");
}

static void set_link(struct fabric *fabric, const char *name, enum link_speed speed, unsigned width)
{
	struct port *port = &fabric->ports[port_called(fabric, name)];

	port->link = fabric->ports[port->peer].link = (struct link_mode){ speed, width };
}

TEST(each_planted_wiring_fault_is_found)
{
	struct fabric *fabric = shape_build("ft2 8 4 4 2", NULL, NULL);

	set_link(fabric, "leaf000:5", SPEED_EDR, 1);
	set_link(fabric, "leaf001:1", SPEED_QDR, 4);
	fabric->ports[fabric->ports[port_called(fabric, "leaf001:1")].peer].best.speed = SPEED_QDR;
	fabric_connect(fabric, port_called(fabric, "leaf003:1"), port_called(fabric, "leaf003:2"));
	fabric_connect(fabric, port_called(fabric, "leaf004:5"), port_called(fabric, "leaf005:5"));
	fabric->ports[port_called(fabric, "node00000")].lid =
		fabric->ports[port_called(fabric, "node00001")].lid = 9;
	offline_complete(fabric);
	fabric->ports[port_called(fabric, "leaf002:5")].state = PORT_INIT;
	fabric->ports[port_called(fabric, "node00012")].state = PORT_INIT;
	assert_findings(
		fabric,
		"shared-lid@node00000 mlx5_0:1 silent@node00012 mlx5_0:1 inactive@leaf002:5 narrow@leaf000:5 slow@node00004 mlx5_0:1 few-cables@spine000 "
		"uneven-bundle@leaf004:6 uneven-bundle@leaf005:6 within-tier@leaf004:5 loopback@leaf003:1");
	fabric = shape_build("mesh 3 1 1 1", NULL, NULL);
	fabric_disconnect(fabric, port_called(fabric, "sw-2-0-0:2"));
	offline_complete(fabric);
	assert_findings(fabric, "split@sw-2-0-0");
}

TEST(a_smaller_pod_is_no_finding_but_a_lost_cable_in_it_is)
{
	struct fabric *fabric = shape_build("ft3 8", NULL, NULL);
	struct node *leaf = port_node(fabric, port_called(fabric, "leaf02-001:1"));

	node_each_port(port, leaf)
		fabric_disconnect(fabric, port);
	leaf->present = false;
	fabric_disconnect(fabric, port_called(fabric, "spine02-003:8"));
	offline_complete(fabric);
	assert_findings(fabric, "few-cables@spine02-003 few-cables@core03-003");
}

static uint64_t pairs_lost_by(const struct snapshot *snapshot, port_id port)
{
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
	bool is_cable = snapshot->fabric->ports[port].number;

	g_array_append_vals(ids, is_cable ? &port : &snapshot->fabric->ports[port].node, 1);
	struct impact *impact = impact_of(
		snapshot, &(struct change){ is_cable ? ids : NULL, is_cable ? NULL : ids }, NULL);
	uint64_t lost = impact->pairs_lost;

	impact_free(impact);
	return lost;
}

TEST(the_ranking_agrees_with_losing_each_in_turn)
{
	unsigned bridges = 0;

	for (unsigned seed = 0; seed < 12; seed++) {
		struct shape_options options = {
			.cut = .45, .absent = .3, .shuffle = true, .seed = seed
		};
		struct snapshot *snapshot = routed(shape_build("random 10 4 2", &options, NULL));
		struct weak_points points = weak_points_find(snapshot->fabric, snapshot->tables);
		const GArray *lists[] = { points.cables, points.switches };

		for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
			for (unsigned i = 0; i < lists[list]->len; i++) {
				const struct weak_point *point =
					&g_array_index(lists[list], struct weak_point, i);

				assert_int_equal(point->pairs_lost,
						 pairs_lost_by(snapshot, point->port));
				assert_true(point->routes >= point->pairs_lost);
				assert_true(!i || point[-1].pairs_lost >= point->pairs_lost);
				bridges += !list && point->pairs_lost;
			}
		weak_points_clear(&points);
		snapshot_unref(snapshot);
	}
	assert_true(bridges > 5);
}

static void assert_explained(const struct snapshot *snapshot, port_id port, const char *wanted)
{
	json_t *report = report_port_state(
		snapshot, (struct place){ snapshot->fabric->ports[port].node, port });
	const char *reason = json_string_value(
		json_object_get(json_array_get(json_object_get(report, "ports"), 0), "reason"));

	assert_int_equal(json_is_true(json_object_get(report, "fault")), wanted != NULL);
	assert_true(wanted ? reason && strstr(reason, wanted) : !reason);
	json_decref(report);
}

TEST(a_port_that_is_not_active_gets_its_cause)
{
	struct snapshot *snapshot = routed(shape_build("star 2", NULL, NULL));
	port_id id = port_called(snapshot->fabric, "sw000:2");
	struct port *port = &snapshot->fabric->ports[id];

	assert_explained(snapshot, id, NULL);
	port->state = PORT_INIT;
	assert_explained(snapshot, id, "not finished");
	snapshot->fabric->ports[port->peer].lid = 0;
	assert_explained(snapshot, id, "no LID");
	port->peer = NO_PORT;
	assert_explained(snapshot, id, "does not answer");
	port->state = PORT_DOWN;
	port->physical_state = PHYS_DISABLED;
	assert_explained(snapshot, id, "disabled");
	port->physical_state = PHYS_POLLING;
	assert_explained(snapshot, id, "no signal");
	g_array_append_val(
		snapshot->quarantined,
		((struct quarantined){ .beyond = id, .guid = 5, .why = "a duplicate GUID" }));
	assert_explained(snapshot, id, "a duplicate GUID");
	snapshot_unref(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_fabrics_have_no_finding),
		cmocka_unit_test(each_planted_wiring_fault_is_found),
		cmocka_unit_test(a_smaller_pod_is_no_finding_but_a_lost_cable_in_it_is),
		cmocka_unit_test(the_ranking_agrees_with_losing_each_in_turn),
		cmocka_unit_test(a_port_that_is_not_active_gets_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
