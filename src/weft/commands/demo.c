#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "api/door.h"
#include "api/status.h"
#include "fabric/error.h"
#include "fabric/shapes.h"
#include "files/topology.h"
#include "sim/faults.h"
#include "weft/demo/stage.h"
#include "weft/meter.h"
#include "weft/render.h"
#include "weft/status.h"

#define USUAL_SHAPE "ft3 24"
#define POLL_TIME (5 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE (300 * G_TIME_SPAN_SECOND)

static gboolean serve, no_serve, omni_path;
static char *port;

static const GOptionEntry options[] = {
	{ "serve", 0, 0, G_OPTION_ARG_NONE, &serve, "Serve the page, even without a terminal" },
	{ "no-serve", 0, 0, G_OPTION_ARG_NONE, &no_serve, "Exit after the summary" },
	{ "listen", 0, 0, G_OPTION_ARG_STRING, &port,
	  "Serve on this loopback port, not any free one", "PORT" },
	{ "omni-path", 0, 0, G_OPTION_ARG_NONE, &omni_path, "Generate an Omni-Path fabric" },
	{ 0 },
};

static struct fabric *make_topology(char **words, GError **error)
{
	g_autofree char *name = *words ? g_strjoinv(" ", words) : g_strdup(USUAL_SHAPE);
	struct shape_options how = { .dialect = omni_path ? DIALECT_OPA : DIALECT_IB };
	bool is_file = *words && (strchr(name, '/') || g_file_test(name, G_FILE_TEST_EXISTS));
	struct fabric *topology =
		is_file ? topology_read(name, error) : shape_build(name, &how, error);

	if (topology && !command_wants_json)
		printf("Bringing up \"%s\" on the simulator, whose own work is in the times.\n\n",
		       name);
	fflush(stdout);
	return topology;
}

static void await_up(const struct stage *stage)
{
	for (gint64 deadline = g_get_monotonic_time() + PATIENCE; g_get_monotonic_time() < deadline;
	     g_usleep(POLL_TIME)) {
		loop_enter(stage->loop);
		struct manager_report report = manager_report(stage->parts.manager);

		loop_leave(stage->loop);
		if (report.ups || !report.busy)
			return;
		g_autofree char *progress =
			g_strdup_printf("%s: %" PRIu64 " packets",
					report.phase ? report.phase : "start", report.packets);

		meter_show(progress, 0, 0);
	}
}

static enum exit_code summarize(const struct stage *stage)
{
	await_up(stage);
	meter_show("measuring the routes", 0, 0);
	struct snapshot *snapshot = manager_snapshot(stage->parts.manager);
	json_t *report = report_status(stage->api, snapshot, true);

	snapshot_unref(snapshot);
	meter_clear();
	loop_enter(stage->loop);
	uint64_t breaches = sim_breach_count(stage->sim);

	loop_leave(stage->loop);
	report_count(report, "breaches", breaches);
	if (breaches)
		report_add(report, "fault", json_true());
	enum exit_code code = render_report(report, status_print);

	if (!command_wants_json)
		printf("Simulator  %" PRIu64 " rules of the hardware broken\n", breaches);
	return code;
}

static bool serve_page(struct stage *stage, const sigset_t *stops, GError **error)
{
	loop_enter(stage->loop);
	g_autofree char *token = g_strdup_printf(
		"%016" PRIx64 "%016" PRIx64, loop_random(stage->loop), loop_random(stage->loop));
	bool moving = sim_fault_line(stage->sim, "traffic random 22%", error);

	loop_leave(stage->loop);
	struct api_door_setup setup = { .listen = port ? port : "0", .token = token };
	struct api_door *door = moving ? api_door_open(&setup, error) : NULL;
	int number;

	if (!door)
		return false;
	g_autofree char *url = g_strdup_printf("%s/#token=%s", api_door_url(door), token);

	api_listen(stage->api, door);
	api_start(stage->api);
	if (command_wants_json)
		command_print_json(json_pack("{ss ss ss}", "page", url, "api", api_door_url(door),
					     "token", token));
	else
		printf("\nTraffic is running. Open the page, pull a cable and watch the repair:\n\n"
		       "  %s\n\nOr ask: WEFT_URL=%s weft links\nCtrl-C stops it.\n",
		       url, api_door_url(door));
	fflush(stdout);
	return !sigwait(stops, &number);
}

static enum exit_code run(char **words, GError **error)
{
	struct fabric *topology = make_topology(words, error);
	bool watched = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !command_wants_json;
	enum exit_code code = EXIT_USAGE;
	struct stage stage;
	sigset_t stops;

	if (!topology)
		return code;
	/* The stage's threads keep these blocked, so that they come to this one. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	signal(SIGPIPE, SIG_IGN);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	bool opened = stage_open(&stage, topology, error);

	pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
	fabric_unref(topology);
	if (opened)
		code = summarize(&stage);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	if (opened && !no_serve && (serve || port || watched) && !serve_page(&stage, &stops, error))
		code = EXIT_USAGE;
	stage_close(&stage);
	return code;
}

const struct command command_demo = {
	.name = "demo",
	.arguments = "[SHAPE SIZE... | FILE]",
	.summary = "Bring up a simulated fabric, say how it went, and serve the page over it",
	.details = "Shapes are those of `weft gen`; the usual one is " USUAL_SHAPE
		   ". Without a terminal it exits after the summary. It opens no real device.",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
