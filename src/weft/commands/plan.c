#include "api/answers.h"
#include "fabric/error.h"
#include "weft/client.h"
#include "weft/render.h"
#include "weft/source.h"

enum { SHOWN = 10 };

static char **pulled, **lost;
static struct source_settings wanted;
static int top = SHOWN;

static const GOptionEntry options[] = {
	{ "pull", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pulled, "Pull this cable; may be repeated",
	  "NODE:PORT" },
	{ "lose", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &lost,
	  "Lose this switch or host; may be repeated", "NODE" },
	{ "load", 0, 0, G_OPTION_ARG_FILENAME, &wanted.config, "Load this opensm.conf", "FILE" },
	{ "load-partitions", 0, 0, G_OPTION_ARG_FILENAME, &wanted.partitions,
	  "Load these partitions", "FILE" },
	{ "load-engine", 0, 0, G_OPTION_ARG_FILENAME, &wanted.engines, "Change to these engines",
	  "ENGINE" },
	{ "top", 0, 0, G_OPTION_ARG_INT, &top, "Rank this many cables and switches (10)", "N" },
	SOURCE_TABLE_OPTIONS,
	SOURCE_POLICY_OPTIONS,
	{ 0 },
};

static void print_ranking(const json_t *report)
{
	const json_t *point;

	puts("Cables between switches, worst loss first:\n  Pairs lost  Routes on it   Of switch  Cable");
	render_each(point, render_get(report, "cables"))
		printf("  %10.0f  %12.0f  %9.0f%%  %s - %s\n", render_number(point, "pairs_lost"),
		       render_number(point, "routes"), 100 * render_number(point, "share"),
		       render_text(point, "port.name"), render_text(point, "other.name"));
	puts("\nSwitches, worst loss first:\n  Pairs lost  Routes on it  Switch");
	render_each(point, render_get(report, "switches"))
		printf("  %10.0f  %12.0f  %s\n", render_number(point, "pairs_lost"),
		       render_number(point, "routes"), render_text(point, "port.name"));
	render_notes(report);
}

static void print_rest(double count)
{
	if (count > SHOWN)
		printf("             and %.0f more\n", count - SHOWN);
}

static void print_keys(const json_t *keys)
{
	const json_t *key;

	printf("Keys       %.0f ports change; %.0f pairs stop sharing a partition, and %.0f start\n",
	       render_number(keys, "ports"), render_number(keys, "pairs_denied"),
	       render_number(keys, "pairs_admitted"));
	render_each(key, render_get(keys, "changes"))
		if (key_at < SHOWN)
			printf("             %s %s %s\n", render_text(key, "port.name"),
			       render_flag(key, "gained") ? "gains" : "loses",
			       render_text(key, "pkey"));
	print_rest(render_number(keys, "changed"));
}

static void print_impact(const json_t *report)
{
	const json_t *tables = render_get(report, "tables"), *host;

	printf("Pairs      %.0f of %.0f lost, %.0f more interrupted until the repair\n",
	       render_number(report, "pairs_lost"), render_number(report, "pairs"),
	       render_number(report, "pairs_interrupted"));
	printf("Hosts      %.0f cut off\n", render_number(report, "hosts_cut_off"));
	render_each(host, render_get(report, "cut_off"))
		if (host_at < SHOWN)
			printf("             %s\n", render_text(host, "name"));
	print_rest(render_number(report, "hosts_cut_off"));
	printf("Bandwidth  %.3f -> %.3f of line rate in permutations (ebb), %.3f -> %.3f in shifts\n",
	       render_number(report, "before.ebb"), render_number(report, "after.ebb"),
	       render_number(report, "before.shift"), render_number(report, "after.shift"));
	printf("Tables     %s%s%s: %.0f entries change, in %.0f blocks on %.0f switches\n",
	       render_text(tables, "method"), render_get(tables, "engine") ? " with " : "",
	       render_text(tables, "engine"), render_number(tables, "entries"),
	       render_number(tables, "blocks"), render_number(tables, "switches"));
	if (render_flag(tables, "disruptive"))
		puts("           some pairs that work go without a route while they are written");
	if (render_number(tables, "ports_renumbered") > 0)
		printf("LIDs       %.0f ports get another\n",
		       render_number(tables, "ports_renumbered"));
	if (render_get(report, "keys"))
		print_keys(render_get(report, "keys"));
	render_notes(report);
}

static bool loads_something(void)
{
	return wanted.config || wanted.partitions || wanted.engines;
}

/* A new opensm.conf stands alone; anything less is laid over the settings in force. */
static json_t *preview(const struct snapshot *snapshot, GPtrArray *notes, GError **error)
{
	struct source_settings settings = wanted.config ? wanted : source_options.settings;
	struct policy *policy = NULL;

	settings.partitions = wanted.partitions ? wanted.partitions : settings.partitions;
	settings.engines = wanted.engines ? wanted.engines : settings.engines;
	if (loads_something() &&
	    !(policy = source_policy(&settings, snapshot->fabric->dialect, notes, error)))
		return NULL;
	json_t *report =
		report_change(snapshot, (const char **)pulled, (const char **)lost, policy, error);

	policy_unref(policy);
	return report;
}

static json_t *ask_files(const char *topology, bool ranks, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct snapshot *snapshot = source_read(topology, true, notes, error);

	if (!snapshot)
		return NULL;
	json_t *report =
		ranks ? report_weak_points(snapshot, top) : preview(snapshot, notes, error);

	snapshot_unref(snapshot);
	return report_annotate(report, notes);
}

/* The manager has a working directory of its own. */
static void add_path(GString *address, const char *name, const char *path)
{
	g_autofree char *whole = path ? g_canonicalize_filename(path, NULL) : NULL;

	client_add(address, name, whole);
}

static json_t *ask_manager(bool ranks, GError **error)
{
	g_autoptr(GString) address =
		client_address(loads_something() ? "/api/v1/plan/reload" : "/api/v1/plan", NULL);
	g_autofree char *most = ranks ? g_strdup_printf("%d", top) : NULL;

	client_add(address, "top", most);
	client_add_all(address, "pull", pulled);
	client_add_all(address, "lose", lost);
	add_path(address, "config", wanted.config);
	add_path(address, "partitions", wanted.partitions);
	client_add(address, "engines", wanted.engines);
	return source_is_live("FILE", error) ? client_get(address->str, error) : NULL;
}

static enum exit_code run(char **arguments, GError **error)
{
	bool ranks = !pulled && !lost && !loads_something();

	if (top < 1) {
		error_fail(error, "--top cannot be %d; give 1 or more", top);
		return EXIT_USAGE;
	}
	return render_report(arguments[0] ? ask_files(arguments[0], ranks, error)
					  : ask_manager(ranks, error),
			     ranks ? print_ranking : print_impact);
}

const struct command command_plan = {
	.name = "plan",
	.arguments = "[FILE]",
	.summary = "Show what a change would do, or rank the losses that would hurt most",
	.details =
		"With no change given, it ranks the cables and switches. With no FILE it asks the running manager, and changes nothing.",
	.options = options,
	.most_arguments = 1,
	.run = run,
};
