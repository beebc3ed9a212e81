/* `weft check`, `plan` and `why`, of the running manager. */
#include <arpa/inet.h>

#include "api/answers.h"
#include "api/overlay.h"
#include "api/private.h"
#include "api/vitals.h"
#include "files/config.h"
#include "files/option_table.h"

enum { USUAL_TOP = 10 };

static bool answer_check(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	bool current;

	call->json = vitals_check(call->api->vitals, call->snapshot, G_TIME_SPAN_HOUR, &current);
	return true;
}

static bool preview(struct api_call *call, const struct policy *policy, GError **error)
{
	g_autofree const char **pulled = api_arguments(call, "pull");
	g_autofree const char **lost = api_arguments(call, "lose");
	uint64_t top = USUAL_TOP;

	if (!call->snapshot->tables)
		return api_fail(error, API_CONFLICT,
				"this manager has installed no routes; ask the master");
	if (!api_number(call, "top", UINT16_MAX, &top, error))
		return false;
	call->json = *pulled || *lost || policy
			     ? report_change(call->snapshot, pulled, lost, policy, error)
			     : report_weak_points(call->snapshot, MAX(top, 1));
	return call->json;
}

static bool answer_plan(struct api_call *call, GError **error)
{
	return preview(call, NULL, error);
}

static void override(struct command_line *line, const char *option, const char *value)
{
	if (value)
		g_array_append_val(line->settings,
				   ((struct option_setting){ option_find(option), (char *)value }));
}

/* As a reload would read it: the daemon's own flags prevail over a new opensm.conf. */
static struct policy *load(const struct api_call *call, GPtrArray *notes, GError **error)
{
	const struct command_line *own = call->parts->line;
	const char *config = api_argument(call, "config");
	g_autoptr(GArray) settings = g_array_new(false, false, sizeof(struct option_setting));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct command_line line = { .config_file = config ? config
						    : own  ? own->config_file
							   : "/dev/null",
				     .settings = settings,
				     .seen = seen };

	if (own)
		g_array_append_vals(settings, own->settings->data, own->settings->len);
	override(&line, "partition_config_file", api_argument(call, "partitions"));
	override(&line, "routing_engine", api_argument(call, "engines"));
	struct policy *loaded = config_load(&line, call->snapshot->fabric->dialect, notes, error);
	struct policy *policy = loaded ? overlay_over(call->parts->overlay, loaded) : NULL;

	policy_unref(loaded);
	return policy;
}

static bool answer_reload_plan(struct api_call *call, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = load(call, notes, error);

	if (policy && preview(call, policy, error))
		report_annotate(call->json, notes);
	policy_unref(policy);
	return call->json;
}

static void add_refusals(const struct api_call *call, port_id port)
{
	json_t *list = report_add(call->json, "refusals", json_array());
	uint64_t guid = call->snapshot->fabric->ports[port].guid;

	if (!guid)
		return;
	loop_enter(call->parts->port->loop);
	g_autoptr(GArray) refusals = admin_refusals(call->parts->admin, guid);

	loop_leave(call->parts->port->loop);
	for (unsigned i = 0; i < refusals->len; i++) {
		const struct admin_refusal *refusal =
			&g_array_index(refusals, struct admin_refusal, i);
		char mgid[INET6_ADDRSTRLEN];

		json_array_append_new(
			list,
			json_pack("{sI ss so}", "unix_us", (json_int_t)refusal->unix_us, "mgid",
				  inet_ntop(AF_INET6, refusal->mgid, mgid, sizeof mgid), "text",
				  report_text("%s", refusal->text)));
	}
}

static bool answer_why(struct api_call *call, GError **error)
{
	struct why_words words = { api_argument(call, "from"),	     api_argument(call, "to"),
				   api_argument(call, "pkey"),	     api_argument(call, "sl"),
				   api_argument(call, "service_id"), api_flag(call, "join") };
	struct place place;

	if (!api_place(call, "from", &place, error))
		return false;
	call->json = report_why(call->snapshot, &words, error);
	if (call->json && !words.to)
		add_refusals(call, place_end_port(call->snapshot->fabric, place));
	return call->json;
}

/* clang-format off */
#define LOSSES \
	{ "pull", "array", "Cables to pull, each as NODE:PORT" }, \
	{ "lose", "array", "Nodes to lose" }

const struct api_route question_routes[] = {
	{ "GET", "/api/v1/check", "The verdict on the routes in force, and on the wiring", answer_check, API_SLOW },
	{ "GET", "/api/v1/plan", "What losses would do; with none, those that would hurt most",
	  answer_plan, API_SLOW | API_CACHED, (const struct api_parameter[]){
		LOSSES, { "top", "integer", "How many cables and switches to rank" }, { 0 } } },
	{ "GET", "/api/v1/plan/reload", "What loading the configuration would do; control socket only",
	  answer_reload_plan, API_SLOW | API_LOCAL, (const struct api_parameter[]){
		LOSSES,
		{ "config", "string", "The path of another opensm.conf" },
		{ "partitions", "string", "The path of another partitions.conf" },
		{ "engines", "string", "Other routing engines" }, { 0 } } },
	{ "GET", "/api/v1/why", "The path between two nodes, a node's ports, or its joins",
	  answer_why, 0, (const struct api_parameter[]){
		{ "from", "string", "NODE or NODE:PORT" },
		{ "to", "string", "The other end of a path" },
		{ "pkey", "string", "Within this partition" },
		{ "sl", "integer", "On this SL" },
		{ "service_id", "string", "For this service" },
		{ "join", "boolean", "Whether it can join the partition's groups" }, { 0 } } },
	{ 0 },
};
/* clang-format on */
