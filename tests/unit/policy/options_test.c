#include <glib/gstdio.h>

#include "files/config.h"
#include "files/option_table.h"
#include "site.h"

static const char *const scratch[] = { "o.conf", "written.conf" };

static struct command_line *parse(const char *flags, char ***words)
{
	g_autofree char *whole = g_strconcat("weftd ", flags, NULL);

	*words = g_strsplit(g_strstrip(whole), " ", -1);
	return command_line_parse((int)g_strv_length(*words), *words, &site.error);
}

static void put(const char *path, const char *content)
{
	assert_true(g_file_set_contents(path, content, -1, NULL));
}

/* Loads `file` as opensm.conf, with flags. */
static bool load(const char *file, const char *flags)
{
	g_autofree char *all = g_strconcat("-F o.conf ", flags, NULL);
	g_auto(GStrv) words = NULL;

	site_reset();
	put("o.conf", file);

	struct command_line *line = parse(all, &words);
	struct policy *policy =
		line ? config_load(line, DIALECT_IB, site.notes, &site.error) : NULL;

	command_line_free(line);
	if (policy) {
		policy_unref(site.policy);
		site.policy = policy;
	}
	return policy;
}

TEST(flags_prevail_over_the_file)
{
	assert_true(load("LMC = 2\r\nsm_priority 3 # low\nlog_prefix \"a # b\"\nqos true\n",
			 "-p 9 -g 2c9 -vv --smkey=abc -no_part_e -d0 -Rminhop --option sm_sl=4"));

	const struct options *options = &site.policy->options;

	assert_true(options->lmc == 2 && options->sm_priority == 9 && options->sm_sl == 4);
	assert_true(options->guid == 0x2c9 && options->sm_key == 0xabc &&
		    options->log_flags == 0x0f);
	assert_true(options->qos && options->ignore_other_sm &&
		    options->part_enforce == ENFORCE_OFF);
	assert_string_equal(options->log_prefix, "a # b");
	assert_int_equal(site.policy->routing->engines[0], ENGINE_MINHOP);
}

TEST(what_is_not_supported_is_named_once)
{
	assert_true(load("routing_engine ar_updn\nar_mode 3\nshield_mode 3\nm_key_per_port FALSE\n"
			 "cc_key_enable 1\nuse_ucast_cache TRUE\nroot_guid_file nowhere\n",
			 ""));
	assert_int_equal(site.notes->len, 3);
	assert_noted("2 options are not supported and ignored: ar_mode, shield_mode");
	assert_noted("no engine ar_updn");
	assert_noted("no file nowhere");
	assert_int_equal(site.policy->routing->engines[0], ENGINE_AUTO);
}

TEST(mistakes_and_missing_protections_stop_the_start)
{
	static const char *const cases[][3] = {
		{ "\nlmc 8", "", "o.conf:2: \"8\" will not do for lmc; give 0 to 7" },
		{ "qos yes", "", "TRUE or FALSE" },
		{ "qos_vlarb_low 0:1,15:2", "", "LANE:WEIGHT" },
		{ "m_key_per_port TRUE", "", "needs an m_key" },
		{ "sa_enhanced_trust_model TRUE", "", "protection that Weft does not give" },
		{ "vs_key_enable 2", "", "protection that Weft does not give" },
		{ "partition_conf_file p", "", "partition_config_file is too important" },
		{ "partition_config_file", "", "will not do" },
		{ "partition_config_file absent.conf", "", "absent.conf: cannot read it" },
		{ "", "-P /usr/local/etc/opensm/partitions.conf", "cannot read it" },
		{ "", "-Q -Y absent.conf", "absent.conf" },
		{ "", "-R nonesuch", "no routing engine 'nonesuch'" },
		{ "", "-l", "-l needs a value" },
		{ "", "--nonesuch", "--nonesuch is not a flag" },
		{ "", "stray", "follows no flag" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_false(load(cases[i][0], cases[i][1]));
		assert_has(site.error->message, cases[i][2]);
	}
}

TEST(a_file_that_was_in_force_may_not_vanish)
{
	g_auto(GStrv) words = NULL;
	struct command_line *line = parse("-F o.conf", &words);

	put("o.conf", "partition_config_file /usr/local/etc/opensm/partitions.conf\n");

	struct policy *policy = config_load(line, DIALECT_IB, site.notes, &site.error);

	assert_non_null(policy);
	policy_unref(policy);
	g_hash_table_add(line->seen,
			 (char *)g_intern_string("/usr/local/etc/opensm/partitions.conf"));
	assert_null(config_load(line, DIALECT_IB, site.notes, &site.error));
	command_line_free(line);
}

TEST(keys_show_nowhere)
{
	static const char *const cases[][2] = {
		{ "m_key 0x5ec2e7z", "" }, { "0x5ec2e7", "" },
		{ "m_key0x5ec2e7", "" },   { "mkey 0x5ec2e7", "" },
		{ "", "-k 5ec2e7z" },	   { "", "0x5ec2e7" },
		{ "", "--mkey=0x5ec2e7" }, { "", "--option m_key:0x5ec2e7" },
	};
	g_auto(GStrv) words = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_false(load(cases[i][0], cases[i][1]));
		assert_null(strstr(site.error->message, "5ec2e7"));
	}
	command_line_free(parse("-k 5ec2e7 --option sa_key=0x5ec2e7", &words));
	assert_string_equal(words[2], "xxxxxx");
	assert_string_equal(words[4], "sa_key=xxxxxxxx");
}

TEST(a_created_file_is_private_and_loses_nothing)
{
	g_auto(GStrv) words = NULL;
	g_autofree char *written = NULL;
	GStatBuf status;

	assert_true(
		load("m_key 0x77\nqos_ca_vlarb_low 0:1, 2:64,\nqos_sl2vl 0,1,15\nqos_high_limit 0\n"
		     "cc_cct 0:0,3:16383\ncc_ca_cong_setting_ccti_timer 3 150\npart_enforce in\n"
		     "cc_sw_cong_setting_victim_mask 0x1fe\nlog_prefix \"a # b\"\nar_mode 3\n",
		     ""));

	g_autofree char *before = options_to_string(&site.policy->options);
	struct command_line *line = parse("-F o.conf -c written.conf", &words);

	put("written.conf", "old");
	assert_true(config_create(line, NULL));
	command_line_free(line);
	assert_int_equal(g_stat("written.conf", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_true(g_file_get_contents("written.conf", &written, NULL, NULL));
	assert_has(written, "\nar_mode 3\n");
	assert_true(load(written, ""));

	const struct options *options = &site.policy->options;
	g_autofree char *after = options_to_string(options);

	assert_string_equal(before, after);
	assert_true(options->m_key == 0x77 && options->cc_cct.delays[1] == 0xffff);
	assert_int_equal(options->qos_ports[QOS_ADAPTER].vlarb_low.entries[1].weight, 64);
	assert_int_equal(options->cc_ca_cong_setting_ccti_timer[3], 150);
	assert_memory_equal(options->cc_sw_cong_setting_victim_mask + 29, "\x00\x01\xfe", 3);
}

TEST(the_manual_is_made_from_the_table)
{
	g_autofree char *manual = options_manual(), *page = NULL, *help = command_line_help();

	if (g_getenv("WEFT_UPDATE"))
		put(MANUAL, manual);
	assert_true(g_file_get_contents(MANUAL, &page, NULL, NULL));
	if (strcmp(page, manual) != 0)
		fail_msg("docs/options.md is out of date: run this test with WEFT_UPDATE=1");
	option_each_row(row)
		if (row->flag && !row->alias)
			assert_has(help, row->flag);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SITE_TEST(flags_prevail_over_the_file),
		SITE_TEST(what_is_not_supported_is_named_once),
		SITE_TEST(mistakes_and_missing_protections_stop_the_start),
		SITE_TEST(a_file_that_was_in_force_may_not_vanish),
		SITE_TEST(keys_show_nowhere),
		SITE_TEST(a_created_file_is_private_and_loses_nothing),
		SITE_TEST(the_manual_is_made_from_the_table),
	};
	g_autofree char *folder = g_dir_make_tmp("weft-options-XXXXXX", NULL);

	if (!folder || g_chdir(folder))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(scratch); i++)
		g_remove(scratch[i]);
	g_rmdir(folder);
	return failures;
}
