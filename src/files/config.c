/* Which files make up the policy, in what order, and what it means if one is missing. */
#include "files/config.h"

#include <errno.h>
#include <sys/stat.h>

#include "files/config_files.h"
#include "files/lft.h"
#include "files/option_table.h"
#include "files/output.h"

static const char usual_config[] = "/etc/opensm/opensm.conf";

/* Where builds of OpenSM look. `opensm -c` writes these paths whether or not the files exist. */
static const char *const usual_folders[] = { "/etc/opensm", "/etc/rdma", "/usr/local/etc/opensm" };

static const char *const missing_engines[] = { "dfp", "dfp2", "pqft", "chain", "kdor-hc" };

struct load {
	const struct command_line *line;
	struct policy *policy;
	GPtrArray *notes;
	GError **error;
};

static bool is_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) && (errno == ENOENT || errno == ENOTDIR);
}

/* A file that has been in force must not lapse by vanishing, as while an editor replaces it. */
static bool may_skip(const struct command_line *line, const char *path)
{
	return !g_hash_table_contains(line->seen, g_intern_string(path)) && is_absent(path);
}

static struct text *open_file(const struct command_line *line, const char *path, GError **error)
{
	struct text *text = text_open(path, TEXT_CONFIG_BYTES, error);

	if (text)
		g_hash_table_add(line->seen, (char *)g_intern_string(path));
	return text;
}

static void apply_flags(const struct command_line *line, struct options *options)
{
	for (unsigned i = 0; i < line->settings->len; i++) {
		const struct option_setting *setting =
			&g_array_index(line->settings, struct option_setting, i);

		if (setting->row)
			option_set(options, setting->row, setting->value, NULL);
		else
			options->log_flags = options->log_flags << 1 | 1;
	}
}

/* The options without the flags. */
static bool read_options(const struct command_line *line, struct options *options, GString *skipped,
			 GPtrArray *notes, GError **error)
{
	const char *path = line->config_file ? line->config_file : usual_config;
	const char *folder = g_getenv("OSM_TMP_DIR");

	if (folder && *folder)
		options->dump_files_dir = g_intern_string(folder);
	if (!line->config_file && may_skip(line, path))
		return true;

	struct text *text = open_file(line, path, error);
	bool is_xml = text && *text_skip_blanks(text->data) == '<';
	bool good = is_xml || (text && options_read(options, text, skipped, notes, error));

	if (is_xml)
		options->opafm_file = g_intern_string(path);
	text_free(text);
	return good;
}

static bool set_by_flag(const struct command_line *line, const char *option)
{
	for (unsigned i = 0; i < line->settings->len; i++)
		if (g_array_index(line->settings, struct option_setting, i).row ==
		    option_find(option))
			return true;
	return false;
}

static const char *path_in(const struct options *options, const char *option)
{
	return *(const char *const *)((const char *)options + option_find(option)->offset);
}

/* Whether someone chose this file, and did not merely leave a default in place. */
static bool is_named(const struct load *load, const char *option)
{
	const char *path = path_in(&load->policy->options, option);
	const char *usual = path_in(&default_options, option);

	if (!path || !usual || set_by_flag(load->line, option) ||
	    !g_strcmp0(path, load->line->config_file))
		return path;
	for (size_t i = 0; i < G_N_ELEMENTS(usual_folders); i++)
		if (g_str_has_prefix(path, usual_folders[i]) &&
		    !strcmp(path + strlen(usual_folders[i]), strrchr(usual, '/')))
			return false;
	return !g_str_equal(path, usual);
}

static bool read_file(struct load *load, const char *option, const char *path, policy_reader *read)
{
	struct text *text = open_file(load->line, path, load->error);
	bool good = text && read(load->policy, text, load->notes, load->error);

	if (!text)
		g_prefix_error(load->error, "%s: ", option);
	text_free(text);
	return good;
}

/* For what decides who may talk, and how. */
static bool read_rules(struct load *load, const char *option, policy_reader *read)
{
	const char *path = path_in(&load->policy->options, option);

	if (!path)
		path = path_in(&default_options, option);
	if (!is_named(load, option) && may_skip(load->line, path))
		return true;
	return read_file(load, option, path, read);
}

/* For what the fabric can run without. */
static bool read_hints(struct load *load, const char *option, policy_reader *read)
{
	const char *path = path_in(&load->policy->options, option);

	if (path && is_absent(path)) {
		config_note(load->notes, NULL, "%s: there is no file %s; going on without it",
			    option, path);
		return true;
	}
	return !path || read_file(load, option, path, read);
}

static bool is_missing_engine(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(missing_engines); i++)
		if (config_is(name, missing_engines[i]))
			return true;
	return !g_ascii_strncasecmp(name, "ar_", 3);
}

static bool choose_engines(struct load *load)
{
	const char *asked = load->policy->options.routing_engine;
	g_auto(GStrv) names = g_strsplit_set(asked ? asked : "", ", \t", -1);

	for (char **name = names; *name; name++) {
		if (!is_missing_engine(*name))
			continue;
		config_note(
			load->notes, NULL,
			"routing_engine: Weft has no engine %s, which is NVIDIA's own, and uses auto "
			"in its place; routes are static, not adaptive",
			text_shown(*name).text);
		g_free(*name);
		*name = g_strdup("auto");
	}

	g_autofree char *list = g_strjoinv(",", names);

	return !asked || route_policy_set_engines(load->policy->routing, list, load->error);
}

static bool asks_for(const struct route_policy *routing, enum engine engine)
{
	return memchr(routing->engines, engine, routing->engine_count);
}

static bool read_routing(struct load *load)
{
	const struct options *options = &load->policy->options;
	struct route_policy *routing = load->policy->routing;

	if (!choose_engines(load))
		return false;
	if (asks_for(routing, ENGINE_NUE))
		routing->most_lanes = options->nue_max_num_vls ? options->nue_max_num_vls : 15;
	routing->threads = options->single_thread;
	routing->tables_path = g_strdup(options->lfts_file);
	routing->read_tables = lft_read;
	return read_hints(load, "root_guid_file", root_guids_read) &&
	       read_hints(load, "cn_guid_file", compute_guids_read) &&
	       read_hints(load, "io_guid_file", io_guids_read) &&
	       read_hints(load, "guid_routing_order_file", routing_order_read) &&
	       read_hints(load, "hop_weights_file", hop_weights_read) &&
	       read_hints(load, "port_search_ordering_file", port_orders_read) &&
	       (!asks_for(routing, ENGINE_TORUS_2QOS) ||
		read_hints(load, "torus_config", torus_config_read));
}

/* Flags prevail over opafm.xml as they do over opensm.conf. */
static bool read_opafm(struct load *load)
{
	struct options *options = &load->policy->options;
	uint8_t log_flags = options->log_flags;

	if (is_named(load, "partition_config_file"))
		return error_fail(load->error,
				  "%s and %s both say who may talk; name only one, and set "
				  "opafm_file to (null) if it is the first",
				  options->partition_config_file, options->opafm_file);
	if (!read_file(load, "opafm_file", options->opafm_file, opafm_read))
		return false;
	apply_flags(load->line, options);
	options->log_flags = log_flags;
	return true;
}

/* A host may manage a fabric of each kind, so each dialect leaves the other's usual file alone. */
static bool read_membership(struct load *load, enum dialect dialect)
{
	struct options options = load->policy->options;

	if (is_named(load, "opafm_file") || (dialect == DIALECT_OPA && options.opafm_file &&
					     !may_skip(load->line, options.opafm_file)))
		return read_opafm(load);
	if (dialect == DIALECT_OPA && !is_named(load, "partition_config_file")) {
		policy_unref(load->policy);
		load->policy = policy_new_omni_path();
		load->policy->options = options;
		return true;
	}
	return read_rules(load, "partition_config_file", partitions_read) &&
	       (!options.qos || read_rules(load, "qos_policy_file", qos_policy_read));
}

struct policy *config_load(const struct command_line *line, enum dialect dialect, GPtrArray *notes,
			   GError **error)
{
	g_autoptr(GString) skipped = g_string_new(NULL);
	struct load load = { line, policy_new(), notes, error };
	struct options *options = &load.policy->options;

	if (dialect == DIALECT_OPA)
		policy_suit_omni_path(options);
	bool good = read_options(line, options, skipped, notes, error);

	apply_flags(line, options);
	if (options->no_partition_enforcement)
		options->part_enforce = ENFORCE_OFF;
	if (good && options->m_key_per_port && !options->m_key)
		good = error_fail(error,
				  "m_key_per_port needs an m_key to derive the ports' keys from");
	if (good && read_membership(&load, dialect) && read_routing(&load) &&
	    read_rules(&load, "prefix_routes_file", prefix_routes_read) &&
	    read_hints(&load, "node_name_map_name", node_names_read))
		return load.policy;
	policy_unref(load.policy);
	return NULL;
}

/* Some versions of GLib hand the old file's mode on to the new one. */
static bool make_private(const char *path, GError **error)
{
	struct stat status;

	if (stat(path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return error_fail(error, "%s is not a file, and the options hold keys; name a file",
				  path);
	return !chmod(path, S_IRUSR | S_IWUSR) ||
	       error_fail(error, "%s: cannot make it private: %s", path, g_strerror(errno));
}

bool config_create(const struct command_line *line, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) skipped = g_string_new(NULL);
	struct options options = default_options;

	if (!read_options(line, &options, skipped, notes, error))
		return false;
	apply_flags(line, &options);

	g_autofree char *known = options_to_string(&options);
	g_autofree char *all =
		g_strconcat(known, skipped->len ? "\n#\n# These have no effect in Weft\n#\n\n" : "",
			    skipped->str, NULL);

	return make_private(line->create_config, error) &&
	       output_save(line->create_config, all, strlen(all), S_IRUSR | S_IWUSR, error);
}
