#include "weft/status.h"
#include "weft/client.h"
#include "weft/render.h"

static gboolean patient;

static const GOptionEntry options[] = {
	{ "wait", 0, 0, G_OPTION_ARG_NONE, &patient,
	  "Wait until the routes in force have been measured" },
	{ 0 },
};

static enum exit_code run(char **arguments G_GNUC_UNUSED, GError **error)
{
	return render_report(client_get(patient ? "/api/v1/status/full" : "/api/v1/status", error),
			     status_print);
}

const struct command command_status = {
	.name = "status",
	.summary = "Show what the running manager has done, and how the fabric is",
	.details =
		"It exits 1 if the subnet is not up, a node is isolated, or the routes are unsound.",
	.options = options,
	.run = run,
};
