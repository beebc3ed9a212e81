/* The command line of `weft sim run`. */
#include "fabric/error.h"
#include "weft/sim/attach.h"
#include "weft/sim/run.h"

static gboolean omni_path, no_manager, hosts, no_hosts, split_devices, fail_on_breach;
static gboolean virtual_function, ethernet;
static char *node, *manager_node, *device_name, *manager, *manager_options;
static char *log_path, *scenario, *capture;
static char **faults;
static gint64 seed = 1;
static int queue_depth;
static double service_ms, hop_ms, jitter_ms, loss, duplication, timeout_s = 600;

/* clang-format off */
static const GOptionEntry options[] = {
	{ "omni-path", 0, 0, G_OPTION_ARG_NONE, &omni_path, "Simulate Omni-Path devices", NULL },
	{ "node", 0, 0, G_OPTION_ARG_FILENAME, &node, "Run COMMAND here (the first host)", "NODE" },
	{ "device-name", 0, 0, G_OPTION_ARG_FILENAME, &device_name,
	  "What programs call the adapter (mlx5_0, or hfi1_0)", "NAME" },
	{ "split-devices", 0, 0, G_OPTION_ARG_NONE, &split_devices,
	  "Offer subnet management only on a second device, smi0", NULL },
	{ "virtual-function", 0, 0, G_OPTION_ARG_NONE, &virtual_function,
	  "Offer no subnet management at all", NULL },
	{ "ethernet", 0, 0, G_OPTION_ARG_NONE, &ethernet, "Show the ports as Ethernet ones", NULL },
	{ "no-manager", 0, 0, G_OPTION_ARG_NONE, &no_manager, "Start no manager", NULL },
	{ "manager", 0, 0, G_OPTION_ARG_FILENAME, &manager,
	  "Start this instead of weftd; it must take -f LOG", "PROGRAM" },
	{ "manager-options", 0, 0, G_OPTION_ARG_FILENAME, &manager_options,
	  "More arguments for the manager, quoted as in a shell", "WORDS" },
	{ "manager-node", 0, 0, G_OPTION_ARG_FILENAME, &manager_node,
	  "Run the manager here (the first host)", "NODE" },
	{ "log", 0, 0, G_OPTION_ARG_FILENAME, &log_path, "Keep the manager's log here", "FILE" },
	{ "timeout", 0, 0, G_OPTION_ARG_DOUBLE, &timeout_s,
	  "How long the manager may take to bring the fabric up (600)", "SECONDS" },
	{ "hosts", 0, 0, G_OPTION_ARG_NONE, &hosts,
	  "Hosts join groups and ask for paths, even with --no-manager", NULL },
	{ "no-hosts", 0, 0, G_OPTION_ARG_NONE, &no_hosts, "Hosts stay silent", NULL },
	{ "seed", 0, 0, G_OPTION_ARG_INT64, &seed, "Of all that is left to chance (1)", "N" },
	{ "service-ms", 0, 0, G_OPTION_ARG_DOUBLE, &service_ms,
	  "Time that a device takes over each packet", "MS" },
	{ "queue-depth", 0, 0, G_OPTION_ARG_INT, &queue_depth,
	  "Subnet management packets that a device holds (no limit)", "N" },
	{ "hop-ms", 0, 0, G_OPTION_ARG_DOUBLE, &hop_ms, "Time for each cable crossed", "MS" },
	{ "jitter-ms", 0, 0, G_OPTION_ARG_DOUBLE, &jitter_ms,
	  "Delay each packet by up to this much", "MS" },
	{ "loss", 0, 0, G_OPTION_ARG_DOUBLE, &loss, "Chance that a packet is lost", "SHARE" },
	{ "duplication", 0, 0, G_OPTION_ARG_DOUBLE, &duplication,
	  "Chance that a packet comes twice", "SHARE" },
	{ "fault", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &faults,
	  "Apply a fault or traffic verb before the manager starts; repeatable", "'VERB ...'" },
	{ "scenario", 0, 0, G_OPTION_ARG_FILENAME, &scenario,
	  "Play these faults once the fabric is up", "FILE" },
	{ "capture", 0, 0, G_OPTION_ARG_FILENAME, &capture, "Write all packets as pcap", "FILE" },
	{ "fail-on-breach", 0, 0, G_OPTION_ARG_NONE, &fail_on_breach,
	  "Exit 1 if anyone broke a rule of the hardware", NULL },
	G_OPTION_ENTRY_NULL
};
/* clang-format on */

static bool check_options(GError **error)
{
	const struct {
		const char *name;
		double value, most;
	} ranges[] = {
		{ "service-ms", service_ms, 60000 }, { "hop-ms", hop_ms, 60000 },
		{ "jitter-ms", jitter_ms, 60000 },   { "loss", loss, 1 },
		{ "duplication", duplication, 1 },   { "queue-depth", queue_depth, UINT16_MAX },
		{ "timeout", timeout_s, 1000000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
		if (!(ranges[i].value >= 0 && ranges[i].value <= ranges[i].most))
			return error_fail(error, "--%s cannot be %g; give 0 to %.0f",
					  ranges[i].name, ranges[i].value, ranges[i].most);
	/* libibumad has room for 19 characters, and the name is also a folder's. */
	if (device_name && (!g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_.-]{0,18}$", device_name,
						  G_REGEX_DOLLAR_ENDONLY, 0) ||
			    (split_devices && g_str_equal(device_name, "smi0"))))
		return error_fail(error,
				  "\"%s\" cannot name the device; give up to 19 letters, "
				  "digits and underscores, as in mlx5_0",
				  device_name);
	if (log_path && g_file_test(log_path, G_FILE_TEST_EXISTS) &&
	    !g_file_test(log_path, G_FILE_TEST_IS_REGULAR))
		return error_fail(error, "--log needs a regular file, which %s is not", log_path);
	if (no_manager && (manager || manager_options || manager_node || log_path))
		return error_fail(error, "with --no-manager there is none for --manager, "
					 "--manager-options, --manager-node or --log to act on");
	return true;
}

static char *sibling_manager(void)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(program ? program : "");

	for (const char *const *each = (const char *[]){ "weftd", "../sbin/weftd", NULL }; *each;
	     each++) {
		g_autofree char *path = g_canonicalize_filename(*each, folder);

		if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&path);
	}
	return g_strdup("weftd");
}

static bool names_options_file(char **words)
{
	for (; words && *words; words++)
		if (g_str_has_prefix(*words, "-F") || g_str_has_prefix(*words, "--config"))
			return true;
	return false;
}

static char **manager_command(GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *sibling = sibling_manager();
	g_auto(GStrv) more = NULL;

	if (manager_options && *manager_options &&
	    !g_shell_parse_argv(manager_options, NULL, &more, error))
		return NULL;
	g_strv_builder_add(builder, manager ? manager : sibling);
	/* This machine's own options file is about another fabric. */
	if (!names_options_file(more))
		g_strv_builder_add_many(builder, "-F", "/dev/null", NULL);
	if (more)
		g_strv_builder_addv(builder, (const char **)more);
	return g_strv_builder_end(builder);
}

static enum exit_code run(char **arguments, GError **error)
{
	g_auto(GStrv) manager_words = NULL;

	if (!check_options(error) || (!no_manager && !(manager_words = manager_command(error))))
		return EXIT_USAGE;
	struct run_plan plan = {
		.sim = { .dialect = omni_path ? DIALECT_OPA : DIALECT_IB,
			 .seed = seed,
			 .service_ns = (uint64_t)(service_ms * MILLISECONDS),
			 .queue_depth = queue_depth,
			 .hop_ns = (uint64_t)(hop_ms * MILLISECONDS),
			 .jitter_ns = (uint64_t)(jitter_ms * MILLISECONDS),
			 .loss = loss,
			 .duplication = duplication,
			 .hosts = (hosts || !no_manager) && !no_hosts },
		.server = { .device_name = device_name,
			    .split_devices = split_devices,
			    .virtual_function = virtual_function,
			    .ethernet = ethernet },
		.topology = arguments[0],
		.scenario = scenario,
		.capture = capture,
		.log = log_path,
		.node = node ? node : "",
		.manager_node = manager_node ? manager_node : "",
		.faults = faults,
		.manager = manager_words,
		.command = attach_command(arguments + 1),
		.timeout_s = timeout_s,
		.fail_on_breach = fail_on_breach,
	};

	return run_simulation(&plan, error);
}

const struct command command_sim_run = {
	.name = "run",
	.arguments = "FILE [-- COMMAND...]",
	.summary = "Start a simulated fabric with a manager, and run a command on it",
	.details =
		"It stops when COMMAND does, and exits as COMMAND did. With no COMMAND it stays up\n"
		"and says how to attach.",
	.options = options,
	.least_arguments = 1,
	.most_arguments = -1,
	.run = run,
};
