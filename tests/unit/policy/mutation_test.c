/* Whatever is done to a file, its reader accepts it or names the place; under sanitizers, no more.
 */
#include "files/option_table.h"
#include "site.h"

enum { ROUNDS = 3000 };

static bool read_options(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	g_autoptr(GString) skipped = g_string_new(NULL);

	return options_read(&policy->options, text, skipped, notes, error);
}

static const struct {
	policy_reader *read;
	const char *content;
} samples[] = {
	{ read_options,
	  "lmc 2\nqos_vlarb_low 0:1,2:64\nqos_sl2vl 0,1\ncc_cct 0:1,1:2\nlog_prefix \"a\"\nar_mode 1\n"
	  "cc_ca_cong_setting_ccti_min 1 2\ncc_sw_cong_setting_victim_mask 0x1f\nm_key_per_port FALSE\n" },
	{ partitions_read,
	  "Default=0x7fff, ipoib, mtu=5 : ALL, SELF=full;\nb, indx0, defmember=both :\n"
	  " mgid=ff12:401b::1, scope=5\n 0x21=limi, ALL_CAS;\n" },
	{ qos_policy_read,
	  "port-groups\nport-group\nname: \"A\"\nport-guid: 0x21-0x31\nport-name: a/P1\npkey: 1-0x8002\n"
	  "end-port-group\nend-port-groups\nqos-levels\nqos-level\nname: DEFAULT\nsl: 1\nend-qos-level\n"
	  "end-qos-levels\nqos-match-rules\nqos-match-rule\nsource: A\nqos-level-name: DEFAULT\n"
	  "end-qos-match-rule\nend-qos-match-rules\nqos-ulps\nany, source-port-guid 1-2 : 1\nrds : 2\nend-qos-ulps\n" },
	{ node_names_read, "0x10 \"a b\" # c\n32 d\n" },
	{ prefix_routes_read, "fe80 0x21\n* *\n" },
	{ torus_config_read, "torus 3m 4 1\nxp_link 1 2\ny_dateline -1\nnext_seed\nzm_link 3 4\n" },
	{ opafm_read,
	  "<Config><Common><Applications><Application><Name>S</Name><Select>SA</Select><ServiceIDRange>1-2</ServiceIDRange>"
	  "<MGIDMasked>0:0*0:0</MGIDMasked></Application></Applications><DeviceGroups><DeviceGroup><Name>A</Name>"
	  "<Select>All</Select><NodeDesc>n*[01-2]:[1]</NodeDesc></DeviceGroup></DeviceGroups><VirtualFabrics><VirtualFabric>"
	  "<Name>V</Name><PKey>0x7fff</PKey><QOS>1</QOS><Bandwidth>9%</Bandwidth><HoqLife>8ms</HoqLife><Member>A</Member>"
	  "<Application>S</Application></VirtualFabric></VirtualFabrics><Sm><RoutingAlgorithm>dor</RoutingAlgorithm>"
	  "<MeshTorusTopology><Dimension><PortPair>1,2</PortPair></Dimension></MeshTorusTopology><Multicast><MulticastGroup>"
	  "<MGID>0xff12000000000000:1</MGID><Rate>25g</Rate></MulticastGroup></Multicast></Sm></Common><Fm/></Config>" },
};

static void mutate(GString *file, GRand *random)
{
	static const char signs[] = "=,:;#\"-*[] \n0x9f\xff";
	int at = g_rand_int_range(random, 0, (int)file->len);
	int length = g_rand_int_range(random, 1, 1 + MIN(12, (int)file->len - at));

	switch (g_rand_int_range(random, 0, 3)) {
	case 0:
		g_string_erase(file, at, length);
		break;
	case 1:
		g_string_insert_c(file, at, signs[g_rand_int_range(random, 0, sizeof(signs) - 1)]);
		break;
	default:
		g_string_insert_len(file, g_rand_int_range(random, 0, (int)file->len),
				    file->str + at, length);
	}
}

TEST(damaged_files_are_read_or_refused_by_name)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		site_reset();
		site_read(samples[i].read, samples[i].content);
		for (unsigned round = 0; round < ROUNDS; round++) {
			g_autoptr(GString) file = g_string_new(samples[i].content);

			for (unsigned times = 0; times <= round % 2 && file->len; times++)
				mutate(file, random);
			site_reset();
			if (!site_try(samples[i].read, file->str))
				assert_true(g_str_has_prefix(site.error->message, "f:"));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { SITE_TEST(damaged_files_are_read_or_refused_by_name) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
