#include "api/answers.h"
#include "fabric/error.h"
#include "weft/client.h"
#include "weft/render.h"
#include "weft/source.h"
#include "weft/survey.h"

enum { SHOWN_OF_A_KIND = 10 };

static gboolean all, strict, survey;
static char *device;
static int port_number;

static const GOptionEntry options[] = {
	SOURCE_TABLE_OPTIONS,
	SOURCE_OPTION("config", 'F', settings.config,
		      "Take the M_Key and the names from this opensm.conf", "FILE"),
	{ "Ca", 'C', 0, G_OPTION_ARG_STRING, &device, "Read the live fabric through this device",
	  "NAME" },
	{ "Port", 'P', 0, G_OPTION_ARG_INT, &port_number, "Read the live fabric through this port",
	  "N" },
	{ "survey", 0, 0, G_OPTION_ARG_NONE, &survey,
	  "Read the live fabric, even if a weftd is at hand" },
	{ "all", 0, 0, G_OPTION_ARG_NONE, &all, "List every wiring finding, not ten of a kind" },
	{ "strict", 0, 0, G_OPTION_ARG_NONE, &strict,
	  "Count slow links and uneven wiring as faults" },
	{ 0 },
};

static void print_loop(const json_t *routes)
{
	const json_t *steps = render_get(routes, "credit_loop"), *step;
	const char *cause = render_flag(routes, "loop") ? "Credit loop, in routes between adapters"
			    : render_flag(routes, "loop_sw")
				    ? "Credit loop, with routes to or from switches"
			    : render_flag(routes, "forwarding_loop")
				    ? "Forwarding loop"
				    : "Credit loop, with multicast or with routes that end nowhere";

	if (json_array_size(steps))
		printf("\n%s. Each port waits for the next, and the last for the first:\n", cause);
	render_each(step, steps)
		printf("  %-*s -> %-*s  VL %.0f  %s\n", render_width(steps, "from.name"),
		       render_text(step, "from.name"), render_width(steps, "to.name"),
		       render_text(step, "to.name"), render_number(step, "vl"),
		       render_text(step, "from.guid"));
}

static void print_dead(const json_t *routes)
{
	const json_t *pairs = render_get(routes, "dead_pairs"), *pair;

	if (json_array_size(pairs))
		printf("\nPairs with no route: %.0f of adapters, %.0f with a switch. Among them:\n",
		       render_number(routes, "dead"), render_number(routes, "dead_sw"));
	render_each(pair, pairs)
		printf("  %s to %s (LID %.0f): %s %s\n", render_text(pair, "from.name"),
		       render_text(pair, "to.name"), render_number(pair, "lid"),
		       render_get(pair, "at") ? render_text(pair, "at.name") : "the switch",
		       render_text(pair, "reason"));
}

static void print_wiring(const json_t *findings)
{
	const json_t *finding;
	unsigned run = 0;

	if (json_array_size(findings))
		puts("\nWiring:");
	render_each(finding, findings) {
		const char *kind = render_text(finding, "kind");
		bool last = !g_str_equal(
			kind, render_text(json_array_get(findings, finding_at + 1), "kind"));

		if (++run <= SHOWN_OF_A_KIND || all)
			printf("  %-14s%s%s%s: %s\n", kind, render_text(finding, "port.name"),
			       render_get(finding, "other") ? " - " : "",
			       render_text(finding, "other.name"), render_text(finding, "text"));
		else if (last)
			printf("  %-14sand %u more, which --all lists\n", kind,
			       run - SHOWN_OF_A_KIND);
		run = last ? 0 : run;
	}
}

static void print(const json_t *report)
{
	const json_t *routes = render_get(report, "routes"),
		     *findings = render_get(report, "wiring");

	printf("Fabric     %.0f switches, %.0f adapters, %.0f cables\n",
	       render_number(report, "switches"), render_number(report, "adapters"),
	       render_number(report, "cables"));
	printf("Routes     %s\n",
	       routes ? render_text(routes, "summary") : "not checked: there are no tables");
	if (routes)
		printf("Lanes      %.0f\n", render_number(routes, "lanes"));
	if (render_number(routes, "ebb") > 0)
		printf("Bandwidth  %.3f of line rate in permutations (ebb), %.3f in shifts\n",
		       render_number(routes, "ebb"), render_number(routes, "shift"));
	printf("Wiring     findings: %zu\n", json_array_size(findings));
	render_notes(report);
	print_loop(routes);
	print_dead(routes);
	if (render_get(routes, "discarded"))
		printf("\nThe route from %s to %s has SL %.0f, which %s maps to VL 15 and so discards.\n",
		       render_text(routes, "discarded.from.name"),
		       render_text(routes, "discarded.to.name"),
		       render_number(routes, "discarded.sl"),
		       render_text(routes, "discarded.at.name"));
	print_wiring(findings);
}

static struct snapshot *read_live(GPtrArray *notes, GError **error)
{
	if (source_options.tables || source_options.path_sls || source_options.lane_maps) {
		error_fail(error, "saved tables go with a saved topology; give FILE too");
		return NULL;
	}
	struct policy *policy = source_policy_in_force(DIALECT_IB, notes, error);
	struct snapshot *snapshot =
		policy ? survey_fabric((struct port_choice){ device, port_number }, policy, notes,
				       error)
		       : NULL;

	policy_unref(policy);
	return snapshot;
}

static json_t *check_here(const char *topology, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct snapshot *snapshot =
		topology ? source_read(topology, false, notes, error) : read_live(notes, error);
	json_t *report = snapshot ? report_annotate(report_check(snapshot), notes) : NULL;

	snapshot_unref(snapshot);
	return report;
}

/* NULL unless a weftd is at hand, and is the one whose tables are in force. */
static json_t *ask_master(void)
{
	json_auto_t *progress = survey || device || port_number || !source_is_live("", NULL)
					? NULL
					: client_get("/api/v1/progress", NULL);
	g_autoptr(GPtrArray) notes = g_ptr_array_new();

	if (!g_str_equal(render_text(progress, "role"), "master"))
		return NULL;
	g_ptr_array_add(
		notes,
		"these are the tables that weftd has installed; --survey reads the switches instead");
	return report_annotate(client_get("/api/v1/check", NULL), notes);
}

static enum exit_code run(char **arguments, GError **error)
{
	json_t *report = arguments[0] ? NULL : ask_master();

	if (!report)
		report = check_here(arguments[0], error);
	if (strict && json_array_size(render_get(report, "wiring")))
		report_add(report, "fault", json_true());
	return render_report(report, print);
}

const struct command command_check = {
	.name = "check",
	.arguments = "[FILE]",
	.summary = "Find credit loops, dead routes and bad wiring, under any manager",
	.details =
		"With no FILE it asks the running weftd, or else reads the live fabric through a local port. It writes nothing.",
	.options = options,

	.most_arguments = 1,
	.run = run,
};
