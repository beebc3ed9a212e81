#include "files/topology.h"

#include "fabric/resolve.h"
#include "fabric/shapes.h"
#include "support/unit.h"

static const char sample[] =
	"login$ ibnetdiscover\n"
	"# Initiated from node 0000000000000030 port 0000000000000032\n"
	"Chassis 1 (guid 0x9)\n"
	"vendid=0x2c9\n"
	"devid=0xd2f0\n"
	"sysimgguid=0x9\t\t# Chassis 1\n"
	"switchguid=0x10(10)\t# Line 1\n"
	"Switch\t8 \"S-0000000000000010\"\t\t# \"MF0;top:QM/U1\" enhanced port 0 lid 4 lmc 0\n"
	"[1][ext 5]\t\"H-0000000000000030\"[2](32) \t\t# \"a \"b\" lid 9\" lid 6 2xHDR\n"
	"[2]\t\"R-0000000000000040\"[1](41) \t\t# \"gate one\" lid 65535 4xFDR10\n"
	"[7]\t\"S-0000000000000010\"[8]\t\t# \"top\" lid 4 4xQDR s=4 w=2 v=3\n"
	"[8]\t\"S-0000000000000010\"[7]\t\t# \"top\" lid 4 4xQDR\n"
	"\n"
	"Non-Chassis Nodes\n"
	"caguid=0x30\n"
	"Ca2 \"H-0000000000000030\"# \"a \"b\" lid 9\"\n"
	"[2](32) \"S-0000000000000010\"[1][ext 5]# lid 6 lmc 1 \"top\" lid 4 2xHDR\n"
	"rtguid=0x40\n"
	"Rt\t1 \"R-0000000000000040\"\t\t# \"gate one\"\n"
	"[1](41) \t\"S-0000000000000010\"[2]\t\t# lid 65535 lmc 0 \"top\" lid 4 4xFDR10\n"
	"login$ ";

static const char snapshot[] =
	"$ opareport -o snapshot\n<?xml version=\"1.0\" encoding=\"utf-8\" ?>\n<Snapshot stats=\"0\"><Nodes>\n"
	"<Node><NodeDesc>a &amp; b</NodeDesc><NodeGUID>0x30</NodeGUID><NodeType_Int>1</NodeType_Int><NumPorts>1</NumPorts>\n"
	"<PortInfo><PortNum>1</PortNum><GUID>0x31</GUID><LID>0x10000</LID><MTUSupported>8192</MTUSupported>\n"
	"<LinkWidthActive_Int>8</LinkWidthActive_Int><LinkWidthDowngradeTxActive_Int>4</LinkWidthDowngradeTxActive_Int>\n"
	"<LinkSpeedActive_Int>2</LinkSpeedActive_Int></PortInfo></Node>\n"
	"<Node><NodeGUID>0x10</NodeGUID><NodeType_Int>2</NodeType_Int><NumPorts>48</NumPorts>\n"
	"<PortInfo><PortNum>0</PortNum><GUID>0x10</GUID><LID>2</LID></PortInfo>\n"
	"<SwitchInfo><LID>7</LID><LinearFDBCap>1024</LinearFDBCap></SwitchInfo></Node></Nodes>\n"
	"<SMs><SM><PortGUID>0x10</PortGUID><State_Int>3</State_Int></SM></SMs><Links>\n"
	"<Link><From><NodeGUID>0x30</NodeGUID><PortNum>1</PortNum></From>\n"
	"<To><NodeGUID>0x10</NodeGUID><PortNum>48</PortNum></To></Link></Links></Snapshot>\n$ ";

static const char ports[] =
	"DR path slid 0; dlid 0; 0 -> new Channel Adapter {0000000000000032} portnum 2\n"
	"SW 4 8 0x10 4x SDR   'top'\n"
	"SW 4 1 0x10 4x QDR - CA 6 2 0x32 ( 'top' - 'it's' )\n"
	"CA 6 2 0x32 4x QDR - SW 4 1 0x10 ( 'it's' - 'top' )\n";

static struct fabric *read_well(const char *string)
{
	g_autoptr(GError) error = NULL;
	struct fabric *fabric = topology_from_string(string, &error);

	if (!fabric)
		fail_msg("%s", error->message);
	return fabric;
}

static char *written(const struct fabric *fabric)
{
	char *string = NULL;
	size_t size;
	FILE *stream = open_memstream(&string, &size);

	topology_write(fabric, stream);
	fclose(stream);
	return string;
}

TEST(ibnetdiscover_with_grouping_a_router_and_a_loopback)
{
	struct fabric *fabric = read_well(sample);
	const struct port *home = &fabric->ports[fabric->home];

	assert_int_equal(fabric->node_count, 3);
	assert_string_equal(fabric->nodes[1].description, "a \"b\" lid 9");
	assert_true(home->guid == 0x32 && home->lid == 6 && home->lmc == 1 && home->peer == 1);
	assert_true(home->link.speed == SPEED_HDR && home->link.width == 2 &&
		    home->state == PORT_ACTIVE);
	assert_int_equal(fabric_port_at(fabric, 7), fabric->home);
	assert_true(fabric->nodes[0].device_id == 0xd2f0 && fabric->nodes[0].system_guid == 9);
	assert_true(fabric->ports[7].peer == 8 && fabric->ports[7].lane_cap == 4);
	assert_int_equal(fabric->ports[3].state, PORT_DOWN);
	assert_int_equal(fabric->nodes[2].type, NODE_ROUTER);
	assert_int_equal(fabric->ports[fabric_find_port(fabric, 0x41)].lid, 0);
	fabric_unref(fabric);
}

TEST(the_other_forms)
{
	struct fabric *net =
		read_well("Switch 4 \"S1\"\n[3] \"H1\" w=1 s=2\n\nHca 2 \"H1\"\n[1] \"S1\"[3]\n");
	struct fabric *listed = read_well(ports), *opa = read_well(snapshot);

	assert_true(net->ports[net->home].peer == 3 && net->ports[net->home].guid == 0x100001);
	assert_true(net->ports[3].link.width == 1 && net->ports[3].link.speed == SPEED_DDR);
	assert_true(listed->nodes[0].port_count == 8 && listed->ports[1].peer == listed->home);
	assert_string_equal(listed->nodes[1].description, "it's");
	assert_int_equal(fabric_port_at(listed, 6), listed->home);
	assert_true(opa->dialect == DIALECT_OPA && opa->ports[opa->home].lid == 2);
	assert_string_equal(opa->nodes[0].description, "a & b");
	assert_true(opa->ports[1].lid == 0x10000 && opa->ports[1].mtu_cap == MTU_8192);
	assert_true(opa->ports[1].link.width == 3 && opa->ports[1].link.speed == SPEED_OPA_25G);
	assert_true(opa->ports[opa->ports[1].peer].number == 48 &&
		    opa->nodes[1].unicast_capacity == 1024);
	fabric_unref(net);
	fabric_unref(listed);
	fabric_unref(opa);
}

TEST(damage_is_reported_with_its_line_and_cause)
{
	static const struct {
		const char *base, *old, *new, *message;
	} cases[] = {
		{ sample, "[8]\t\"S", "#", ":11: this cable leads to port 8" },
		{ sample, "10\"[2]", "10\"[1]",
		  ":10: this cable leads to port 1 of \"gate one\", but line 20" },
		{ sample, "[8]\t\"S", "[7]\t\"S", ":12: port 7 already has a cable, on line 11" },
		{ sample, "[7]\t\"S", "[9]\t\"S", ":11: there is no port 9" },
		{ sample, "Rt\t1 \"R", "Rt\t1 \"X",
		  ":10: this cable leads to \"R-0000000000000040\"" },
		{ sample, "rtguid=0x40", "rtguid=0x30",
		  ":19: GUID 0x0000000000000030 already belongs" },
		{ sample, "\n[1](41)", "\n[1](32)", ":20: port GUID 0x0000000000000032" },
		{ sample, "[1](41)", "[1](42)", ":10: this line gives the far port the GUID" },
		{ sample, "Switch\t8", "Switch\t255", ":8: a node cannot have 255 ports" },
		{ sample, "Non-Chassis Nodes", "--More--", ":14: \"--More--\" is no part" },
		{ sample, "lmc 1", "lmc 8", ":17: damaged address" },
		{ sample, "2xHDR", "2xHD", ":9: \"2xHD\" is not a link rate" },
		{ sample, "0xd2f0", "0xd2g0", ":5: \"0xd2g0\" is not a number" },
		{ "words\n", "", "", "describes no node" },
		{ ports, "- CA 6 2", "- CA 6", ":3: damaged line" },
		{ snapshot, "</Links></Snapshot>", "", "damaged XML" },
		{ snapshot, "<LID>2<", "<LID>two<", ":9: <LID> holds \"two\"" },
		{ snapshot, "<PortNum>48", "<PortNum>49", ":12: there is no port 49" },
		{ snapshot, "<To><NodeGUID>0x10", "<To><NodeGUID>0x11", ":12: this link ends at" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) damaged = g_string_new(cases[i].base);
		g_autoptr(GError) error = NULL;

		assert_int_equal(g_string_replace(damaged, cases[i].old, cases[i].new, 1), 1);
		assert_null(topology_from_string(damaged->str, &error));
		if (!strstr(error->message, cases[i].message))
			fail_msg("wanted '%s' in '%s'", cases[i].message, error->message);
	}
}

static void assert_sound_or_refused(const char *string)
{
	g_autoptr(GError) error = NULL;
	struct fabric *fabric = topology_from_string(string, &error);

	assert_true(!fabric != !error);
	for (port_id id = 0; fabric && id < fabric->port_count; id++)
		if (fabric->ports[id].peer != NO_PORT)
			assert_true(fabric->ports[fabric->ports[id].peer].peer == id &&
				    fabric->ports[port_end(fabric, id)].guid);
	fabric_unref(fabric);
}

TEST(no_cut_or_changed_byte_gives_a_broken_fabric)
{
	const char *const bases[] = { sample, ports, snapshot };

	for (size_t i = 0; i < G_N_ELEMENTS(bases); i++)
		for (size_t at = 0; bases[i][at]; at++)
			for (size_t k = 0; k < sizeof "09\"\n<["; k++) {
				g_autofree char *changed = g_strdup(bases[i]);

				changed[at] = "09\"\n<["[k];
				assert_sound_or_refused(changed);
			}
}

TEST(every_shape_has_its_size_and_survives_a_round_trip)
{
	static const struct {
		const char *shape;
		unsigned switches, hosts, trunks;
	} cases[] = {
		{ "ft2 4 2 3 2", 6, 12, 16 },	{ "ft3 4", 20, 16, 32 },
		{ "ft3 8 2", 20, 32, 64 },	{ "tapered 6 2 2", 12, 24, 24 },
		{ "rail 2 4 3 2", 10, 24, 16 }, { "dfp 3 2 2", 12, 12, 18 },
		{ "torus 3 2 1 1", 6, 6, 9 },	{ "mesh 3 3 1 1", 9, 9, 12 },
		{ "hypercube 3 1", 8, 8, 12 },	{ "random 9 4 2", 9, 18, 18 },
		{ "star 5", 1, 5, 0 },		{ "pair", 0, 2, 0 },
	};
	struct shape_options rough = { .cut = .2,
				       .absent = .2,
				       .slow = .2,
				       .shuffle = true,
				       .upper_hosts = 1,
				       .aggregation = true };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct fabric *whole = shape_build(cases[i].shape, NULL, NULL),
			      *damaged = shape_build(cases[i].shape, &rough, NULL);
		unsigned ends = 0;

		fabric_each_port(id, whole)
			ends += whole->ports[id].peer != NO_PORT;
		assert_int_equal(whole->switch_count, cases[i].switches);
		assert_int_equal(whole->node_count, cases[i].switches + cases[i].hosts);
		assert_int_equal(ends,
				 cases[i].switches ? 2 * (cases[i].hosts + cases[i].trunks) : 2);
		assert_true(fabric_fill_lids(damaged, 2));
		g_autofree char *first = written(damaged);
		struct fabric *read = read_well(first);
		g_autofree char *second = written(read);

		assert_string_equal(first, second);
		fabric_unref(read);
		fabric_unref(whole);
		fabric_unref(damaged);
	}
}

TEST(absurd_shapes_are_refused)
{
	static const char *const shapes[] = { "",
					      "ring 3",
					      "ft2 1",
					      "ft3 x",
					      "ft3 0",
					      "ft3 1",
					      "star 255",
					      "tapered 4 0 0",
					      "hypercube 99 1",
					      "torus 0 5 5 1",
					      "torus 65535 65535 65535 1" };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		assert_null(shape_build(shapes[i], NULL, NULL));
}

TEST(nodes_are_found_by_any_spelling)
{
	static const struct {
		const char *text;
		node_id node;
		int number; /* -1 for none */
	} cases[] = {
		{ "0x10", 0, -1 },
		{ "0000000000000010:7", 0, 7 },
		{ "4", 0, -1 },
		{ "7", 1, 2 },
		{ "0x32", 1, 2 },
		{ "0x30", 1, -1 },
		{ "MF0;top:QM/U1", 0, -1 },
		{ "MF0;top:QM/U1:0", 0, 0 },
		{ "top:8", 0, 8 },
		{ "GATE ONE", 2, -1 },
		{ "gate:1", 2, 1 },
		{ "", NO_NODE },
		{ "gat", NO_NODE },
		{ "top:9", NO_NODE },
		{ "gate:0", NO_NODE },
		{ "99", NO_NODE },
	};
	struct fabric *fabric = read_well(sample);
	g_autoptr(GError) error = NULL;
	struct place place;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_int_equal(resolve_place(NULL, fabric, cases[i].text, &place, NULL),
				 cases[i].node != NO_NODE);
		if (cases[i].node != NO_NODE)
			assert_true(place.node == cases[i].node &&
				    cases[i].number ==
					    (place.port == NO_PORT
						     ? -1
						     : fabric->ports[place.port].number));
	}
	g_strlcpy(fabric->nodes[1].description, "gate two", NODE_DESCRIPTION_SIZE);
	assert_false(resolve_place(NULL, fabric, "gate:1", &place, &error));
	assert_non_null(strstr(error->message, "fits 2 nodes"));
	fabric_unref(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ibnetdiscover_with_grouping_a_router_and_a_loopback),
		cmocka_unit_test(the_other_forms),
		cmocka_unit_test(damage_is_reported_with_its_line_and_cause),
		cmocka_unit_test(no_cut_or_changed_byte_gives_a_broken_fabric),
		cmocka_unit_test(every_shape_has_its_size_and_survives_a_round_trip),
		cmocka_unit_test(absurd_shapes_are_refused),
		cmocka_unit_test(nodes_are_found_by_any_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
