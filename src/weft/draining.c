#include "weft/draining.h"

#include "api/report.h"
#include "fabric/error.h"
#include "weft/client.h"
#include "weft/meter.h"
#include "weft/render.h"

#define POLL_TIME (10 * G_TIME_SPAN_MILLISECOND)

enum { HOSTS_SHOWN = 10 };

static int timeout_s = 300;

const GOptionEntry draining_options[] = {
	{ "timeout", 0, 0, G_OPTION_ARG_INT, &timeout_s, "Wait at most this long (300)",
	  "SECONDS" },
	{ 0 },
};

/* Routes leave in one round. The manager stays `busy` until it has balanced them again. */
static bool await_round(double ups, bool balanced, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + timeout_s * G_TIME_SPAN_SECOND;

	do {
		json_auto_t *progress = client_get("/api/v1/progress", error);

		if (!progress)
			return false;
		if (!g_str_equal(render_text(progress, "role"), "master"))
			return error_fail(error, "this manager is no longer the master");
		if (render_number(progress, "ups") > ups &&
		    !(balanced && render_flag(progress, "busy")))
			return true;
		meter_show("moving routes", 0, 0);
		g_usleep(POLL_TIME);
	} while (g_get_monotonic_time() < deadline);
	return error_fail(
		error,
		"the routes have not settled in %d s, and the manager goes on trying; `weft events` says more",
		timeout_s);
}

static void print_drained(const json_t *report)
{
	const char *name = render_text(report, "target.name");
	double hosts = render_number(report, "hosts_stranded");
	const json_t *host;

	if (render_flag(report, "empty")) {
		printf("%s is drained: no route between hosts crosses it.\n", name);
		return;
	}
	printf("%s is NOT empty: it carries the traffic to %.0f hosts that has no other way:\n",
	       name, hosts);
	render_each(host, render_get(report, "stranded"))
		if (host_at < HOSTS_SHOWN)
			printf("  %s\n", render_text(host, "name"));
	if (hosts > HOSTS_SHOWN)
		printf("  and %.0f more\n", hosts - HOSTS_SHOWN);
}

static void print_undrained(const json_t *report)
{
	if (render_flag(report, "fault"))
		printf("%s still has %.0f drained cables: they, or a switch at one end, were drained under another name.\n",
		       render_text(report, "target.name"), render_number(report, "cables_drained"));
	else
		printf("%s is back in use.\n", render_text(report, "target.name"));
}

static json_t *await_report(const char *address, double ups, bool balanced, GError **error)
{
	bool settled = await_round(ups, balanced, error);

	meter_clear();
	return settled ? client_get(address, error) : NULL;
}

enum exit_code draining_run(const char *target, bool drained, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/drains/", target);
	json_auto_t *started = client_json(drained ? "PUT" : "DELETE", address->str, error);

	if (!started)
		return EXIT_USAGE;
	double ups = render_number(started, "ups");
	json_t *report = await_report(address->str, ups, !drained, error);

	if (report && drained && render_number(report, "routes") > 0) {
		json_decref(report);
		report = await_report(address->str, ups, true, error);
	}
	if (!report)
		return EXIT_FAULT;
	report_add(report, "fault",
		   json_boolean(drained ? !render_flag(report, "empty")
					: render_number(report, "cables_drained") > 0));
	return render_report(report, drained ? print_drained : print_undrained);
}
