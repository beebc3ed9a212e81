/* Users' files, each read and then put to use. The seeds are in samples/, under the target's name.
 */
#include "api/overlay.h"
#include "fabric/policy_view.h"
#include "files/config_files.h"
#include "files/lanes.h"
#include "files/lft.h"
#include "files/option_table.h"
#include "files/saved_state.h"
#include "files/topology.h"
#include "fuzz.h"
#include "route/route.h"
#include "route/verify.h"
#include "site.h"

static const struct verify_options one_thread = { .threads = 1 };

static struct fabric *small_fabric(enum dialect dialect)
{
	struct fabric *fabric =
		shape_build(SITE_SHAPE, &(struct shape_options){ .dialect = dialect }, NULL);

	fabric_fill_lids(fabric, 0);
	return fabric;
}

/* A refusal must say which file is at fault. */
static void check_refusal(bool accepted, const GError *error, const char *path)
{
	if (accepted ? error != NULL : !error || !strstr(error->message, path))
		g_error("accepted: %d, with the message: %s", accepted,
			error ? error->message : "none");
}

static void run_topology(const struct target *target, const uint8_t *data, size_t size)
{
	const char *path = fuzz_write(target->name, data, size);
	g_autoptr(GError) error = NULL;
	struct fabric *fabric = topology_read(path, &error);

	check_refusal(fabric, error, path);
	if (fabric && fabric_fill_lids(fabric, 0) && fabric_top_lid(fabric) <= IB_UNICAST_LID_MAX)
		routing_free(route_fabric(fabric, NULL, NULL));
	fabric_unref(fabric);
}

static void run_tables(const struct target *target, const uint8_t *data, size_t size)
{
	const char *path = fuzz_write(target->name, data, size);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct fabric *fabric = small_fabric(target->dialect);

	for (int renumber = 0; renumber <= 1; renumber++) {
		g_autoptr(GError) error = NULL;
		struct tables *tables = renumber ? lft_read_with_lids(path, fabric, notes, &error)
						 : lft_read(path, fabric, &error);

		check_refusal(tables, error, path);
		if (tables)
			verdict_free(verify_tables(fabric, tables, &one_thread));
		tables_unref(tables);
	}
	fabric_unref(fabric);
}

static void run_lanes(const struct target *target, const uint8_t *data, size_t size)
{
	const char *path = fuzz_write(target->name, data, size);
	bool has_sls = g_str_equal(target->name, "path-sls");
	struct fabric *fabric = small_fabric(target->dialect);
	struct routing *routing = route_fabric(fabric, NULL, NULL);
	g_autoptr(GError) error = NULL;
	bool accepted = lanes_read(has_sls ? path : NULL, has_sls ? NULL : path, fabric,
				   routing->tables, &error);

	check_refusal(accepted, error, path);
	if (accepted)
		verdict_free(verify_tables(fabric, routing->tables, &one_thread));
	routing_free(routing);
	fabric_unref(fabric);
}

struct reader {
	policy_reader *read;
	const char *engines; /* that heed the file */
};

static bool read_options(struct policy *policy, struct text *text, GPtrArray *notes, GError **error)
{
	g_autoptr(GString) skipped = g_string_new(NULL);

	return options_read(&policy->options, text, skipped, notes, error);
}

/* Any GUID may be named as anything, and in several lists. */
static bool read_guid_lists(struct policy *policy, struct text *text, GPtrArray *notes,
			    GError **error)
{
	policy_reader *const readers[] = { root_guids_read, compute_guids_read, io_guids_read,
					   routing_order_read };

	for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
		struct text *copy = text_from_string(text->name, text->data);

		if (text->size >> i & 1)
			readers[i](policy, copy, notes, error);
		text_free(copy);
	}
	return true;
}

static void use_policy(struct policy *policy, enum dialect dialect, const char *engines)
{
	struct fabric *fabric = small_fabric(dialect);
	struct policy_view *view = policy_view_new(policy, fabric);
	g_auto(GStrv) names = g_strsplit(engines ? engines : "", " ", -1);

	fabric_each_port(port, fabric)
		if (port_is_live_end(fabric, port))
			policy_view_level(view, &(struct path_request){ port, fabric->home });
	for (char **name = names; *name; name++) {
		g_assert(route_policy_set_engines(policy->routing, *name, NULL));
		routing_free(route_fabric(fabric, policy->routing, NULL));
	}
	g_free(dialect == DIALECT_IB ? partitions_to_string(policy) : NULL);
	policy_view_free(view);
	fabric_unref(fabric);
}

static void run_policy(const struct target *target, const uint8_t *data, size_t size)
{
	const struct reader *reader = target->detail;
	const char *path = fuzz_write(target->name, data, size);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct policy *policy = policy_new();
	struct text *text = text_open(path, TEXT_CONFIG_BYTES, &error);
	bool accepted = text && reader->read(policy, text, notes, &error);

	check_refusal(accepted, error, path);
	if (accepted)
		use_policy(policy, target->dialect, reader->engines);
	text_free(text);
	policy_unref(policy);
}

static void run_overlay(const struct target *target, const uint8_t *data, size_t size)
{
	const char *path = fuzz_write(target->name, data, size);
	g_autoptr(GError) error = NULL;
	struct overlay *overlay = overlay_open(path, &error);

	check_refusal(overlay, error, path);
	if (!overlay)
		return;
	struct policy *configured = policy_new(), *policy = overlay_over(overlay, configured);

	use_policy(policy, target->dialect, NULL);
	policy_unref(policy);
	policy_unref(configured);
	overlay_free(overlay);
}

static void run_scenario(const struct target *target, const uint8_t *data, size_t size)
{
	const char *path = fuzz_write(target->name, data, size);
	struct rig *rig = rig_of_shape(SITE_SHAPE, NULL);
	g_autoptr(GError) error = NULL;

	check_refusal(sim_play_scenario(rig->sim, path, &error), error, path);
	for (unsigned steps = 0; steps < 1000 && loop_step(rig->loop, 60 * SECONDS);)
		steps++;
	rig_free(rig);
}

/* The target has the name of the file. A manager starts from what it says. */
static void run_saved(const struct target *target, const uint8_t *data, size_t size)
{
	struct site site = site_new(target->dialect);
	struct saved_state *saved = site.rig->first.saved;

	fuzz_write(target->name, data, size);
	if (saved_state_load(saved, fuzz_path("."), NULL, NULL)) {
		site_run(&site, SECONDS);
		g_array_unref(saved_state_take_files(saved));
	}
	site_free(&site);
}

static void sow(const struct target *target)
{
	g_autofree char *path = g_build_filename(FUZZ_SAMPLES, target->name, NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; (name = g_dir_read_name(folder));) {
		g_autofree char *file = g_build_filename(path, name, NULL), *content = NULL;

		g_assert(g_file_get_contents(file, &content, NULL, NULL));
		fuzz_seed(content, strlen(content));
	}
}

#define POLICY(...)                             \
	run_policy, sow, &(const struct reader) \
	{                                       \
		__VA_ARGS__                     \
	}

const struct target file_targets[] = {
	{ "topology", run_topology, sow },
	{ "snapshot", run_topology, sow },
	{ "tables", run_tables, sow },
	{ "path-sls", run_lanes, sow },
	{ "lane-maps", run_lanes, sow },
	{ "options", POLICY(read_options) },
	{ "partitions", POLICY(partitions_read) },
	{ "qos-policy", POLICY(qos_policy_read) },
	{ "prefix-routes", POLICY(prefix_routes_read) },
	{ "opafm", POLICY(opafm_read, "dor"), DIALECT_OPA },
	{ "node-names", POLICY(node_names_read) },
	{ "guid-lists", POLICY(read_guid_lists, "updn ftree minhop") },
	{ "hop-weights", POLICY(hop_weights_read, "minhop") },
	{ "port-orders", POLICY(port_orders_read, "dor minhop") },
	{ "torus", POLICY(torus_config_read, "torus-2QoS") },
	{ "api-partitions", run_overlay, sow },
	{ "scenario", run_scenario, sow },
	{ "guid2lid", run_saved, sow },
	{ "guid2mkey", run_saved, sow },
	{ "neighbors", run_saved, sow },
	{ "weft-state", run_saved, sow },
	{ 0 },
};
