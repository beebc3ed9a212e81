#include <sys/ioctl.h>
#include <unistd.h>

#include "fabric/error.h"
#include "weft/client.h"
#include "weft/render.h"

enum { USUAL_COUNT = 10, PATIENCE_S = 30, ASKS_A_SECOND = 10, FIXED_LINES = 9 };

static gboolean once;
static int count;

static const GOptionEntry options[] = {
	{ "once", '1', 0, G_OPTION_ARG_NONE, &once, "Print one report, even on a terminal" },
	{ "count", 'n', 0, G_OPTION_ARG_INT, &count, "Show this many of each", "N" },
	{ 0 },
};

static const char *in_units(char text[static 16], double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t power = 0;

	for (; value >= 999.5 && power + 1 < G_N_ELEMENTS(prefixes); power++)
		value /= 1000;
	snprintf(text, 16, "%.3g%s", value, prefixes[power]);
	return text;
}

static void print_ports(const char *title, const json_t *ports, const char *if_none)
{
	int width = MAX(render_width(ports, "a.name"), (int)strlen("PORT"));
	const json_t *port;

	printf("\n%s%s\n", title, json_array_size(ports) ? "" : if_none);
	if (json_array_size(ports))
		printf("  LOAD  WAIT  BYTES/S  PKTS/S  ERRORS/S  %-*s  CABLED TO\n", width, "PORT");
	render_each(port, ports) {
		char bytes[16], packets[16], errors[16];

		printf("  %3.0f%%  %3.0f%%  %7s  %6s  %8s  %-*s  %s\n",
		       100 * render_number(port, "load"), 100 * render_number(port, "waiting"),
		       in_units(bytes, render_number(port, "bytes_per_s")),
		       in_units(packets, render_number(port, "packets_per_s")),
		       in_units(errors, render_number(port, "errors_per_s")), width,
		       render_text(port, "a.name"), render_text(port, "b.name"));
	}
}

static void print_findings(const json_t *report)
{
	const json_t *findings = render_get(report, "findings"), *finding;
	double more = render_number(report, "finding_count") - (double)json_array_size(findings);

	printf("\nFindings%s\n", json_array_size(findings) ? "" : ": none");
	render_each(finding, findings)
		printf("  %s\n", render_text(finding, "text"));
	if (more > 0)
		printf("  and %.0f more\n", more);
}

static void print_sweep(const json_t *report)
{
	printf("%.0f ports read %.0f s ago, %.0f silent. Rates are over %.0f s.\n",
	       render_number(report, "sweep.ports_read"), render_number(report, "sweep.age_s"),
	       render_number(report, "sweep.ports_silent"),
	       render_number(report, "sweep.interval_s"));
}

static void print_top(const json_t *report)
{
	print_sweep(report);
	print_ports("Busiest", render_get(report, "busiest"), ": no traffic");
	print_ports("Sickest", render_get(report, "sickest"), ": no errors are rising");
	print_findings(report);
}

static json_t *ask(const char *path, const char *name, const char *value, GError **error)
{
	g_autoptr(GString) address = client_address(path, NULL);

	client_add(address, name, value);

	json_auto_t *report = client_get(address->str, error);

	if (report && !render_flag(report, "collecting")) {
		error_fail(
			error,
			"this manager is not collecting counters: it is not the master, or its options say perfmgr FALSE");
		return NULL;
	}
	return json_incref(report);
}

/* Rates take two sweeps. */
static bool has_rates(const json_t *report)
{
	return render_number(report, "sweep.serial") > 1;
}

/* Asking brings the next sweep forward. */
static json_t *ask_for_fresh(const char *path, const char *name, const char *value, GError **error)
{
	int64_t began = g_get_monotonic_time();

	for (;; g_usleep(G_USEC_PER_SEC / ASKS_A_SECOND)) {
		double waited = (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC;
		json_t *report = ask(path, name, value, error);

		if (!report ||
		    (has_rates(report) &&
		     (waited > PATIENCE_S || render_number(report, "sweep.age_s") <= waited)))
			return report;
		json_decref(report);
		if (waited > 2 * PATIENCE_S) {
			error_fail(error, "no counters have been read yet; see `weft status`");
			return NULL;
		}
	}
}

static void print_port(const json_t *report)
{
	json_t *totals = render_get(report, "totals"), *total;
	const char *name;

	printf("%s, cabled to %s\n", render_text(report, "a.name"),
	       render_get(report, "b") ? render_text(report, "b.name") : "nothing");
	if (!json_object_size(totals)) {
		puts("It has not been read.");
		return;
	}
	printf("\n  %-28s  %20s  %10s\n", "COUNTER", "TOTAL", "A SECOND");
	json_object_foreach(totals, name, total) {
		json_t *rate = json_object_get(render_get(report, "rates"), name);
		char units[16];

		printf("  %-28s  %20.0Lf  %10s\n", name,
		       json_is_integer(total) ? (long double)json_integer_value(total)
					      : json_real_value(total),
		       in_units(units, json_number_value(rate)));
	}
	print_findings(report);
}

static int rows_that_fit(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return USUAL_COUNT;
	return MAX(1, (size.ws_row - FIXED_LINES) / 4);
}

/* The last sweep is shown at once, with its age, while the next is on its way. */
static void draw(json_t *report, bool of_port)
{
	fputs("\033[H\033[J", stdout);
	if (!has_rates(report)) {
		puts("Reading the counters for the first time...");
	} else if (of_port) {
		print_sweep(report);
		print_port(report);
	} else {
		print_top(report);
	}
	json_decref(report);
}

/* It only ever writes to the screen, so an interrupt leaves nothing to undo. */
static enum exit_code run(char **arguments, GError **error)
{
	bool live = !once && !command_wants_json && isatty(STDOUT_FILENO);
	const char *port = arguments[0];

	for (;; g_usleep(G_USEC_PER_SEC)) {
		g_autofree char *rows = g_strdup_printf("%d", count  ? count
							      : live ? rows_that_fit()
								     : USUAL_COUNT);
		json_t *report = (live ? ask : ask_for_fresh)(
			port ? "/api/v1/counters/port" : "/api/v1/counters/top",
			port ? "port" : "count", port ? port : rows, error);

		if (!report)
			return EXIT_USAGE;
		if (live)
			draw(report, port);
		else
			render_report(report, port ? print_port : print_top);
		if (!live || fflush(stdout))
			return EXIT_OK;
	}
}

const struct command command_top = {
	.name = "top",
	.arguments = "[NODE[:PORT]]",
	.summary = "Show the busiest and the sickest links, or one port's counters",
	.details = "On a terminal it goes on until interrupted; otherwise it prints one report.",
	.options = options,
	.most_arguments = 1,
	.run = run,
};
