#include "weft/demo/stage.h"

#include <inttypes.h>

#include "api/overlay.h"
#include "counters/counters.h"
#include "fabric/error.h"
#include "sim/faults.h"
#include "sim/kernel/local.h"

enum { SWEEP_TIME_S = 2 };

static void write_nowhere(void *context G_GNUC_UNUSED,
			  const struct journal_entry *entry G_GNUC_UNUSED)
{
}

static int64_t read_clock(void *context G_GNUC_UNUSED)
{
	return g_get_real_time();
}

static void *run_timers(void *loop)
{
	loop_run(loop);
	return NULL;
}

static bool start_parts(struct stage *stage, const struct policy *policy, GError **error)
{
	struct api_parts *parts = &stage->parts;

	parts->port = sim_open_port(stage->sim, sim_fabric(stage->sim)->home);
	stage->hub = mad_hub_new(parts->port);
	parts->manager =
		manager_new(&(struct manager_setup){ stage->hub, policy, parts->journal }, error);
	if (parts->manager)
		parts->admin = admin_new(stage->hub, parts->manager, parts->journal, error);
	if (!parts->admin)
		return false;
	overlay_attach(parts->overlay, stage->loop, parts->manager, parts->journal);
	g_autofree char *history =
		stage->folder ? g_build_filename(stage->folder, "history", NULL) : NULL;

	parts->counters = counters_new(
		&(struct counters_setup){ stage->hub, parts->manager, parts->journal, history });
	return true;
}

bool stage_open(struct stage *stage, const struct fabric *topology, GError **error)
{
	struct policy *policy =
		topology->dialect == DIALECT_OPA ? policy_new_omni_path() : policy_new();

	policy->options.perfmgr = true;
	policy->options.perfmgr_sweep_time_s = SWEEP_TIME_S;
	*stage =
		(struct stage){ loop_new_real(), .folder = g_dir_make_tmp("weft-demo-XXXXXX", NULL),
				.unplugged = g_hash_table_new(NULL, NULL) };
	stage->parts.journal = journal_new(
		(struct journal_outlet){ write_nowhere, read_clock, NULL, JOURNAL_INFO });
	stage->parts.overlay = overlay_open(NULL, NULL);
	policy_unref(overlay_rebase(stage->parts.overlay, policy));
	loop_enter(stage->loop);
	stage->sim = sim_new(stage->loop, topology, &(struct sim_options){ topology->dialect });
	bool started = start_parts(stage, policy, error);

	loop_leave(stage->loop);
	policy_unref(policy);
	if (!started)
		return false;
	stage->api = api_new(&stage->parts);
	api_add_routes(stage->api, stage_routes, stage);
	stage->timers = g_thread_new("timers", run_timers, stage->loop);
	return true;
}

static void remove_folder(const char *folder)
{
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);

	for (const char *name; files && (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		remove(path);
	}
	remove(folder);
}

void stage_close(struct stage *stage)
{
	const struct api_parts *parts = &stage->parts;

	api_free(stage->api);
	loop_enter(stage->loop);
	loop_stop(stage->loop);
	manager_free(parts->manager);
	counters_free(parts->counters);
	admin_free(parts->admin);
	mad_hub_free(stage->hub);
	parts->port->ops->close(parts->port);
	sim_free(stage->sim);
	loop_leave(stage->loop);
	if (stage->timers)
		g_thread_join(stage->timers);
	loop_free(stage->loop);
	overlay_free(parts->overlay);
	journal_free(parts->journal);
	g_hash_table_unref(stage->unplugged);
	if (stage->folder)
		remove_folder(stage->folder);
	g_free(stage->folder);
}

static bool list_unplugged(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct stage *stage = call->context;
	json_t *list = json_array();
	GHashTableIter each;

	loop_enter(stage->loop);
	const struct fabric *fabric = sim_fabric(stage->sim);

	g_hash_table_iter_init(&each, stage->unplugged);
	for (void *key; g_hash_table_iter_next(&each, &key, NULL);)
		json_array_append_new(list,
				      json_sprintf("0x%016" PRIx64 ":%u",
						   port_node(fabric, GPOINTER_TO_UINT(key))->guid,
						   fabric->ports[GPOINTER_TO_UINT(key)].number));
	loop_leave(stage->loop);
	call->json = json_pack("{so}", "unplugged", list);
	return true;
}

static bool move_plug(struct stage *stage, const char *target, bool out, GError **error)
{
	const struct fabric *fabric = sim_fabric(stage->sim);
	struct place place;

	if (!resolve_place(NULL, fabric, target, &place, error))
		return false;
	port_id port = place.numbered ? place.port : place_end_port(fabric, place);

	if (!fabric->ports[port].number)
		return error_fail(error, "name the cable as NODE:PORT");
	if (out && fabric->ports[port].peer != NO_PORT)
		g_hash_table_add(stage->unplugged, GUINT_TO_POINTER(port));
	(out ? sim_unplug : sim_plug)(stage->sim, port);
	if (!out) {
		g_hash_table_remove(stage->unplugged, GUINT_TO_POINTER(port));
		g_hash_table_remove(stage->unplugged, GUINT_TO_POINTER(fabric->ports[port].peer));
	}
	return true;
}

static bool answer_plug(struct api_call *call, bool out, GError **error)
{
	struct stage *stage = call->context;

	loop_enter(stage->loop);
	bool moved = move_plug(stage, api_argument(call, "target"), out, error);

	loop_leave(stage->loop);
	return moved && list_unplugged(call, error);
}

static bool unplug(struct api_call *call, GError **error)
{
	return answer_plug(call, true, error);
}

static bool plug(struct api_call *call, GError **error)
{
	return answer_plug(call, false, error);
}

static const struct api_parameter by_target[] = { { "target", "string", "NODE:PORT" }, { 0 } };

const struct api_route stage_routes[] = {
	{ "GET", "/api/v1/demo", "The simulated cables that have been pulled", list_unplugged,
	  API_EARLY },
	{ "PUT", "/api/v1/demo/unplugged/{target}", "Pull a simulated cable", unplug, 0,
	  by_target },
	{ "DELETE", "/api/v1/demo/unplugged/{target}", "Put it back", plug, 0, by_target },
	{ 0 },
};
