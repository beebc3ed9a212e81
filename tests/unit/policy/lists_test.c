#include "fabric/names.h"
#include "site.h"

static const char *named(unsigned number)
{
	static struct name name;

	name = name_of_node(site.policy, site.fabric, site.fabric->ports[host(number)].node);
	return name.text;
}

TEST(a_bad_line_of_names_is_named_and_the_rest_apply)
{
	site_read(node_names_read, "0x1000\t\"rack 1 leaf\" # top\r\n"
				   "0X10 login01 # bare\n"
				   "32 \"gpu<1> & \\ co\"\n"
				   "0x30 # none yet\n"
				   "node4 0x40\n"
				   "0x50 two words\n"
				   "0x50 again\n");
	assert_string_equal(named(1), "login01");
	assert_string_equal(named(2), "gpu<1> & \\ co");
	assert_string_equal(named(3), "node3 HCA-1");
	assert_string_equal(named(5), "two words");
	assert_noted("f:5: the line is skipped");
	assert_noted("f:7: the line is skipped");
	assert_string_equal(port_name(site.policy, site.fabric, host(0) + 2), "rack 1 leaf:2");
	assert_string_equal(port_label(site.policy, site.fabric, host(1)),
			    "\"login01\" port 1 (0x0000000000000011)");
}

TEST(descriptions_cannot_forge_a_line_or_drive_a_terminal)
{
	/* The second last is a right-to-left override, and the last a C1 control. */
	const char forged[] = "a\n\x1b[2J\xff caf\xc3\xa9 \xe2\x80\xae|\xc2\x9b|\xe2\x80\xac";

	assert_string_equal(harmless(forged, sizeof(forged)), "a  [2J  caf\xc3\xa9  | |");
	assert_string_equal(harmless("\xc3\xa9", 1), "");
	assert_string_equal(guid_name(NULL, 0x12, "\t"), "0x0000000000000012");
}

TEST(prefix_routes_keep_their_order)
{
	site_read(prefix_routes_read, "fe80000000000001 0x21 # near\n* *\n");

	const struct prefix_route *routes = (void *)site.policy->prefix_routes->data;

	assert_int_equal(site.policy->prefix_routes->len, 2);
	assert_true(routes[0].prefix == 0xfe80000000000001 && routes[0].guid == 0x21);
	assert_true(!routes[1].prefix && !routes[1].guid);
	assert_false(site_try(prefix_routes_read, "0xfe80\n"));
}

TEST(hints_for_routing_are_read)
{
	const struct route_policy *routing = site.policy->routing;

	site_read(root_guids_read, "roots:\n0x1000 spine\n0x2000 0x3000\n");
	site_read(io_guids_read, "# none\n");
	site_read(hop_weights_read, "0x1000 3 20\n");
	site_read(port_orders_read, "0x1000 4 2\n");
	site_read(torus_config_read,
		  "mesh 3T 4 1\nxp_link 1 2\nym_link 1 3\nnext_seed\nzp_link 5 6\nx_dateline -1\n");
	assert_noted("f:3: only the first GUID");
	assert_noted("f: lists no GUID");
	assert_noted("f:1: \"roots:\"");
	assert_int_equal(g_array_index(routing->roots, uint64_t, 0), 0x1000);
	assert_int_equal(g_array_index(routing->hop_weights, struct hop_weight, 0).weight, 20);
	assert_int_equal(g_array_index(routing->port_orders, struct port_order, 0).ports[1], 2);
	assert_true(!routing->dimension_open[0] && routing->dimension_open[1] &&
		    routing->dimension_size[1] == 4);
	assert_int_equal(g_array_index(routing->torus_seeds, struct torus_seed, 0).minus[1], 3);
	assert_int_equal(g_array_index(routing->torus_seeds, struct torus_seed, 1).dateline[0], -1);
	assert_false(site_try(port_orders_read, "0x1000 4 4\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(a_bad_line_of_names_is_named_and_the_rest_apply),
		SITE_TEST(descriptions_cannot_forge_a_line_or_drive_a_terminal),
		SITE_TEST(prefix_routes_keep_their_order),
		SITE_TEST(hints_for_routing_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
