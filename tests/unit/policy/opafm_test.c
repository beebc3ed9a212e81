#include "site.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are strings that are joined. */
#define TAG(name, text) "<" #name ">" text "</" #name ">"
#define NAMED(kind, name, body) TAG(kind, TAG(Name, name) body)

#define APPLICATIONS                                                                         \
	TAG(Applications,                                                                    \
	    NAMED(Application, "SA", TAG(Select, "SA")) NAMED(                               \
		    Application, "Rest",                                                     \
		    TAG(Select, "UnmatchedServiceID") TAG(Select, "UnmatchedMGID"))          \
		    NAMED(Application, "IPv4",                                               \
			  TAG(MGIDMasked,                                                    \
			      "0xff00401b00000000:0*0xff00ffff0000ffff:0xffffffff00000000")) \
			    NAMED(Application, "Files",                                      \
				  TAG(ServiceIDRange, "0x10-0x1f")                           \
					  TAG(ServiceIDMasked, "0x100*0xff00")               \
						  TAG(IncludeApplication, "IPv4")            \
							  TAG(IncludeApplication, "Files")))

#define ADMIN                                                                  \
	NAMED(VirtualFabric, "Admin",                                          \
	      TAG(PKey, "0x7fff") TAG(Security, "1") TAG(LimitedMember, "All") \
		      TAG(Application, "SA"))

/* The device group "G" has the given body. */
#define FILE_OF(group, fabrics, rest)                                                          \
	TAG(Config, TAG(Common, APPLICATIONS TAG(DeviceGroups,                                 \
						 NAMED(DeviceGroup, "All", TAG(Select, "All")) \
							 NAMED(DeviceGroup, "G", group))       \
					TAG(VirtualFabrics, fabrics ADMIN) rest))
#define FABRIC(body) FILE_OF("", NAMED(VirtualFabric, "F", body), "")
#define SETTINGS(body) FILE_OF("", "", TAG(Sm, body))
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct qos_level *level_of(unsigned from, unsigned to, uint64_t service_id)
{
	struct path_request request = { host(from), host(to), service_id, .has_service_id = true };

	return policy_view_level(site.view, &request);
}

static const struct virtual_fabric *fabric_at(unsigned index)
{
	return site.policy->virtual_fabrics->pdata[index];
}

TEST(virtual_fabrics_become_partitions_and_levels)
{
	site_read(opafm_read,
		  FILE_OF(TAG(NodeGUID, "0x20") TAG(NodeDesc, "node[3-3] *:[1]"),
			  NAMED(VirtualFabric, "Storage",
				TAG(Security, "1") TAG(QOS, "1") TAG(Bandwidth, "30%")
					TAG(MaxMTU, "4096") TAG(HoqLife, "8ms") TAG(
						PktLifeTimeMult, "3") TAG(Member, "G")
						TAG(LimitedMember, "All") TAG(Application, "Files"))
				  NAMED(VirtualFabric, "Off", TAG(Enable, "0") TAG(Member, "All"))
					  NAMED(VirtualFabric, "Open",
						TAG(PKey, "1") TAG(LimitedMember, "All")
							TAG(Application, "Rest")),
			  TAG(Sm, TAG(Multicast,
				      TAG(MulticastGroup, TAG(MTU, "4096") TAG(Rate, "100g"))))));
	assert_string_equal(keys_of(1), "0x8001 0x0002 0xffff");
	assert_string_equal(keys_of(2), "0x8001 0x8002 0x7fff");
	assert_string_equal(keys_of(3), "0x8001 0x8002 0x7fff");
	assert_string_equal(keys_of(4), "0x8001 0x0002 0x7fff");
	assert_string_equal(level_of(2, 4, 0x1f)->name, "Storage");
	assert_string_equal(level_of(4, 3, 0x70001ab)->name, "Storage");
	assert_string_equal(level_of(4, 5, 0x20)->name, "Open");
	assert_int_equal(
		policy_view_shared_pkey(site.view, host(4), host(5), level_of(4, 5, 0x1f)->pkeys),
		0);

	assert_true(fabric_at(0)->level.sl == 0 && fabric_at(1)->level.sl == 1 &&
		    fabric_at(2)->level.sl == 1);
	assert_true(fabric_at(0)->bandwidth == 30 && fabric_at(2)->bandwidth == 70);
	assert_true(fabric_at(0)->hoq_life == 11 && fabric_at(0)->packet_life_shift == 2);
	assert_int_equal(fabric_at(0)->level.mtu_limit, MTU_4096);

	/* IPv4's four groups go to the fabric that names them, and IPv6's to the one that takes the
	 * rest. */
	const GArray *groups = policy_partition(site.policy, 1)->groups;

	assert_int_equal(policy_partition(site.policy, 2)->groups->len, 4);
	assert_int_equal(groups->len, 4);
	assert_memory_equal(g_array_index(groups, struct partition_group, 0).mgid,
			    "\xff\x12\x60\x1b\x80\x01", 6);
	assert_int_equal(g_array_index(groups, struct partition_group, 0).sl, 1);
}

TEST(descriptions_match_as_in_opa_fm)
{
	static const struct {
		const char *pattern, *description;
		bool matches;
	} cases[] = {
		{ "n[06-10]", "n07", true },
		{ "n[06-10]", "n7", false },
		{ "n[1-12]", "n12", true },
		{ "n[1-12]", "n01", false },
		{ "n[1-12]", "n120", false },
		{ "r[1-2]n[3]", "r2n3", true },
		{ "hfi?", "hfi", true },
		{ "hfi?", "hfi12", false },
		{ "*Rack1*", "a Rack1_b", true },
		{ "a*", "a/b", false },
		{ "*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
		  false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct port_group *group = port_group_new("");
		struct description_pattern pattern = { .last_port = NODE_MAX_PORTS };

		g_strlcpy(pattern.text, cases[i].pattern, sizeof(pattern.text));
		g_strlcpy(port_node(site.fabric, host(2))->description, cases[i].description,
			  NODE_DESCRIPTION_SIZE);
		port_group_add_pattern(group, &pattern);
		if (port_group_has(group, site.fabric, host(2)) != cases[i].matches)
			fail_msg("%s against %s", cases[i].pattern, cases[i].description);
		port_group_unref(group);
	}
}

TEST(the_started_instance_prevails_over_what_is_common)
{
	site_read(
		opafm_read,
		"\n" TAG(Config,
			 TAG(Common,
			     APPLICATIONS TAG(DeviceGroups,
					      NAMED(DeviceGroup, "All", TAG(Select, "All")) NAMED(
						      DeviceGroup, "Core", TAG(NodeType, "sw")))
				     TAG(VirtualFabrics, ADMIN) TAG(Shared, TAG(Priority, "1")) TAG(
					     Sm, TAG(Lmc, "2") TAG(RoutingAlgorithm, "fattree") TAG(
							 FatTreeTopology, TAG(CoreSwitches, "Core"))
							 TAG(AdaptiveRouting, TAG(Enable, "1")) TAG(
								 SmAppliances, TAG(Enable, "0"))))
				 TAG(Fm, TAG(Shared, TAG(Start, "0") TAG(Priority, "2")))
					 TAG(Fm, TAG(Shared, TAG(Start, "1") TAG(Priority, "3")
								     TAG(PortGUID, "0x11"))
							 TAG(Sm, TAG(MaxAttempts, "3")))));

	const struct options *options = &site.policy->options;
	struct route_policy routing = route_policy_for(site.policy->routing, site.fabric);

	assert_true(options->sm_priority == 3 && options->lmc == 2 && options->guid == 0x11);
	assert_true(options->transaction_retries == 2 && site.policy->omni_path.adaptive.enabled);
	assert_string_equal(options->routing_engine, "fattree");
	assert_true(routing.roots->len == 1 &&
		    g_array_index(routing.roots, uint64_t, 0) == SWITCH_GUID);
	assert_noted("1 option is not supported and ignored: Sm/SmAppliances");
	route_policy_clear(&routing);
}

TEST(no_mistake_widens_access)
{
	static const char *const cases[][2] = {
		{ FABRIC(TAG(Securty, "1")), "has no <Securty>" },
		{ FABRIC(TAG(Security, "on")), "\"on\" will not do" },
		{ FABRIC(TAG(Security, "1") TAG(Security, "0")), "given twice" },
		{ FABRIC(TAG(Member, "all")), "\"all\", which is not defined" },
		{ FABRIC(TAG(Application, "None")), "not defined" },
		{ FABRIC(TAG(PKey, "0x7fff") TAG(Member, "All")), "opposite <Security>" },
		{ FABRIC(TAG(QOS, "1") TAG(Bandwidth, "96%")), "more than 100%" },
		{ FILE_OF(TAG(IncludeGroup, "G"), NAMED(VirtualFabric, "F", TAG(Member, "G")), ""),
		  "in a circle" },
		{ FILE_OF(TAG(NodeDesc, "n[1-"), NAMED(VirtualFabric, "F", TAG(Member, "G")), ""),
		  "<NodeDesc>" },
		{ FILE_OF("", "", NAMED(VirtualFabric, "Stray", "")),
		  "<Common> has no <VirtualFabric>" },
		{ SETTINGS(TAG(Mkey, "0x1")), "misspelt or misplaced <MKey>" },
		{ SETTINGS(TAG(MKey, "0x5ec2e7z")), "<MKey> needs a 64-bit number" },
		{ SETTINGS(TAG(NeighborFWAuthenEnable, "1")), "asks for protection" },
		{ SETTINGS(TAG(PreDefinedTopology,
			       TAG(Enable, "1") TAG(FieldEnforcement, TAG(NodeGUID, "Enabled")))),
		  "asks for protection" },
		{ TAG(Config, TAG(Common, "")), "no host could reach the administrator" },
		{ "\n<Config>\n<Common>", "f:3: not well-formed" },
		{ "<!DOCTYPE a [<!ENTITY b \"c\">]><Config/>", "DOCTYPE" },
	};

	site_refuses(opafm_read, cases, G_N_ELEMENTS(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(virtual_fabrics_become_partitions_and_levels),
		SITE_TEST(descriptions_match_as_in_opa_fm),
		SITE_TEST(the_started_instance_prevails_over_what_is_common),
		SITE_TEST(no_mistake_widens_access),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
