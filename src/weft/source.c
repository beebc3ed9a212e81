#include "weft/source.h"

#include "fabric/error.h"
#include "files/config.h"
#include "files/config_files.h"
#include "files/lanes.h"
#include "files/lft.h"
#include "files/topology.h"
#include "weft/meter.h"

struct source_options source_options;

static void add_flag(GPtrArray *words, const char *flag, const char *value)
{
	if (!value)
		return;
	g_ptr_array_add(words, g_strdup(flag));
	g_ptr_array_add(words, g_strdup(value));
}

/* Through the daemon's own loader, but never from this machine's opensm.conf unless it is named. */
struct policy *source_policy(const struct source_settings *settings, enum dialect dialect,
			     GPtrArray *notes, GError **error)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

	if (!settings->config && !settings->partitions && !settings->engines)
		return dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();
	g_ptr_array_add(words, g_strdup("weft"));
	add_flag(words, "-F", settings->config ? settings->config : "/dev/null");
	add_flag(words, "-P", settings->partitions);
	add_flag(words, "-R", settings->engines);

	g_ptr_array_add(words, NULL);
	struct command_line *line =
		command_line_parse((int)words->len - 1, (char **)words->pdata, error);
	struct policy *policy = line ? config_load(line, dialect, notes, error) : NULL;

	command_line_free(line);
	return policy;
}

struct policy *source_policy_in_force(enum dialect dialect, GPtrArray *notes, GError **error)
{
	struct policy *policy = source_policy(&source_options.settings, dialect, notes, error);

	if (!policy || !source_options.names)
		return policy;
	struct text *text = text_open(source_options.names, TEXT_CONFIG_BYTES, error);

	if (!text || !node_names_read(policy, text, notes, error))
		policy_unref(g_steal_pointer(&policy));
	text_free(text);
	return policy;
}

static char *companion(const char *given, const char *suffix)
{
	bool folder = g_file_test(source_options.tables, G_FILE_TEST_IS_DIR);
	g_autofree char *path =
		g_strconcat(source_options.tables, folder ? "/opensm-lfts.dump" : "", suffix, NULL);

	if (given)
		return g_strdup(given);
	return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

static struct tables *read_tables(struct fabric *fabric, GPtrArray *notes, GError **error)
{
	struct tables *tables = lft_read_with_lids(source_options.tables, fabric, notes, error);
	g_autofree char *sls = companion(source_options.path_sls, ".psl");
	g_autofree char *maps = companion(source_options.lane_maps, ".slvl");

	if (tables && (sls || maps) && !lanes_read(sls, maps, fabric, tables, error))
		tables_unref(g_steal_pointer(&tables));
	return tables;
}

static struct tables *make_tables(struct fabric *fabric, const struct policy *policy,
				  GPtrArray *notes, GError **error)
{
	if (!fabric_fill_lids(fabric, policy->options.lmc)) {
		error_fail(error, "this fabric needs more LIDs than a subnet has");
		return NULL;
	}
	struct routing *routing = route_fabric(fabric, policy->routing, &meter_routing);
	struct tables *tables = routing->tables ? tables_ref(routing->tables) : NULL;

	meter_clear();
	for (unsigned i = 0; i < routing->notes->len; i++)
		g_ptr_array_add(notes, g_strdup(routing->notes->pdata[i]));
	if (!tables)
		error_fail(error,
			   "%s cannot route this fabric, and no_fallback leaves no other engine",
			   engine_name(routing->engine));
	routing_free(routing);
	return tables;
}

struct snapshot *source_read(const char *topology, bool route, GPtrArray *notes, GError **error)
{
	if (!source_options.tables && (source_options.path_sls || source_options.lane_maps)) {
		error_fail(error, "--path-sl and --sl2vl go with --tables");
		return NULL;
	}
	struct fabric *fabric = topology_read(topology, error);
	struct policy *policy =
		fabric ? source_policy_in_force(fabric->dialect, notes, error) : NULL;
	bool needs_tables = route || source_options.tables;
	struct tables *tables = NULL;
	struct snapshot *snapshot = NULL;

	if (policy && needs_tables)
		tables = source_options.tables ? read_tables(fabric, notes, error)
					       : make_tables(fabric, policy, notes, error);
	if (policy && (tables || !needs_tables))
		snapshot = snapshot_new(fabric, tables, policy);
	tables_unref(tables);
	policy_unref(policy);
	fabric_unref(fabric);
	return snapshot;
}

bool source_is_live(const char *how, GError **error)
{
	return !memcmp(&source_options, &(struct source_options){ 0 }, sizeof source_options) ||
	       error_fail(
		       error,
		       "the running manager has its own tables, names and settings; those options go with %s",
		       how);
}
