#include "weft/sim/run.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabric/error.h"
#include "files/topology.h"
#include "sim/faults.h"
#include "sim/server/protocol.h"
#include "weft/sim/answers.h"
#include "weft/sim/attach.h"

#define LOG_CHECK_TIME (2 * MILLISECONDS)
#define LONG_TIME (3600 * SECONDS)

enum { MANAGER_EXIT_PATIENCE_S = 5, SIGNAL_EXIT_BASE = 128, LAST_WORDS_SIZE = 2000 };
enum { BREACHES_SHOWN = 10 };

struct child {
	GPid pid; /* 0 unless it is running */
	int status;
};

struct run {
	const struct run_plan *plan;
	char *folder, *manager_socket, *log, *manager_output;
	struct loop *loop;
	struct sim *sim;
	struct sim_server *server;
	struct answerer answerer;
	node_id node, manager_node;
	struct child manager, command;
	int signals, stop_signal;
	/* As they were, for the children. */
	sigset_t mask;
	struct rlimit file_limit;
};

static void take_over_process(struct run *run)
{
	sigset_t taken;

	sigemptyset(&taken);
	for (const int *each = (const int[]){ SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0 }; *each;
	     each++)
		sigaddset(&taken, *each);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &taken, &run->mask);
	run->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
	getrlimit(RLIMIT_NOFILE, &run->file_limit);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ run->file_limit.rlim_max, run->file_limit.rlim_max });
}

static void prepare_child(void *context)
{
	const struct run *run = context;

	sigprocmask(SIG_SETMASK, &run->mask, NULL);
	setrlimit(RLIMIT_NOFILE, &run->file_limit);
	prctl(PR_SET_TIMERSLACK, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Ctrl-C in a command's shell must not reach the manager. */
static void prepare_manager(void *context)
{
	prepare_child(context);
	setsid();
}

static void reap(struct child *child, int flags)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, flags) != child->pid)
		return;
	child->pid = 0;
	child->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_EXIT_BASE + WTERMSIG(status);
}

static void serve(struct run *run, uint64_t duration)
{
	struct signalfd_siginfo arrived;

	sim_server_serve(run->server, duration);
	while (read(run->signals, &arrived, sizeof arrived) == sizeof arrived)
		if (arrived.ssi_signo == SIGCHLD) {
			reap(&run->manager, WNOHANG);
			reap(&run->command, WNOHANG);
		} else if (!run->command.pid) {
			run->stop_signal = (int)arrived.ssi_signo;
		} else if (arrived.ssi_code != SI_KERNEL) { /* the terminal has told it already */
			kill(run->command.pid, (int)arrived.ssi_signo);
		}
}

static bool build_fabric(struct run *run, GError **error)
{
	const struct run_plan *plan = run->plan;
	struct fabric *topology = topology_read(plan->topology, error);
	struct sim_options options = plan->sim;

	if (!topology)
		return false;
	if (topology->dialect == DIALECT_OPA)
		options.dialect = DIALECT_OPA;
	options.volunteers_speeds = true;
	run->loop = loop_new_virtual(options.seed);
	run->sim = sim_new(run->loop, topology, &options);
	fabric_unref(topology);
	for (char **line = plan->faults; line && *line; line++)
		if (!sim_fault_line(run->sim, *line, error))
			return false;
	return sim_find_node(run->sim, plan->node, &run->node, error) &&
	       sim_find_node(run->sim, plan->manager_node, &run->manager_node, error) &&
	       (!plan->capture || sim_capture(run->sim, plan->capture, error));
}

static bool start_server(struct run *run, GError **error)
{
	struct sim_server_options options = run->plan->server;

	run->folder = g_dir_make_tmp("weft-sim-XXXXXX", error);
	if (!run->folder)
		return false;
	run->manager_socket = g_build_filename(run->folder, "weftd", NULL);
	run->manager_output = g_build_filename(run->folder, "manager.out", NULL);
	run->log = run->plan->log ? g_canonicalize_filename(run->plan->log, NULL)
				  : g_build_filename(run->folder, "manager.log", NULL);
	run->answerer = (struct answerer){ run->sim, run->manager_socket };
	options.folder = run->folder;
	options.command = answer_command;
	options.context = &run->answerer;
	run->server = sim_server_new(run->sim, &options, error);
	if (run->server)
		sim_server_watch(run->server, run->signals);
	return run->server;
}

static char **environment_on(const struct run *run, node_id node, bool is_manager, GError **error)
{
	struct attachment attachment = { sim_server_socket(run->server), run->manager_socket,
					 sim_fabric(run->sim)->nodes[node].guid, is_manager };

	return attach_environment(&attachment, error);
}

static bool start_manager(struct run *run, GError **error)
{
	g_auto(GStrv) environment = environment_on(run, run->manager_node, true, error);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (!environment)
		return false;
	g_strv_builder_addv(builder, (const char **)run->plan->manager);
	g_strv_builder_add_many(builder, "-f", run->log, NULL);
	g_auto(GStrv) words = g_strv_builder_end(builder);
	int output = creat(run->manager_output, 0600);
	bool started = g_spawn_async_with_fds(
		NULL, words, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
		prepare_manager, run, &run->manager.pid, -1, output, output, error);

	close(output);
	return started;
}

/* Reads on from `*offset`, and leaves that where a line cut short can still be found. */
static bool has_logged_up(const char *path, off_t *offset)
{
	static const char sign[] = "SUBNET UP";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[1 << 14];
	bool found = false;

	for (ssize_t size;
	     fd >= 0 && !found &&
	     (size = pread(fd, text, sizeof text, *offset)) >= (ssize_t)strlen(sign);) {
		found = memmem(text, size, sign, strlen(sign));
		*offset += size - (ssize_t)strlen(sign) + 1;
	}
	if (fd >= 0)
		close(fd);
	return found;
}

static void show_last_words(const char *path)
{
	g_autofree char *text = NULL;
	size_t size;

	if (g_file_get_contents(path, &text, &size, NULL))
		fputs(text + (size > LAST_WORDS_SIZE ? size - LAST_WORDS_SIZE : 0), stderr);
}

/* Or an earlier run's SUBNET UP would count. GLib's call for this does not truncate before 2.76. */
static bool empty_log(const char *path, GError **error)
{
	int fd = creat(path, 0666);

	if (fd < 0)
		return error_fail(error, "%s: %s", path, g_strerror(errno));
	close(fd);
	return true;
}

static bool bring_up(struct run *run, GError **error)
{
	gint64 deadline = g_get_monotonic_time() + (gint64)(run->plan->timeout_s * G_USEC_PER_SEC);
	off_t offset = 0;

	if (!empty_log(run->log, error) || !start_manager(run, error))
		return false;
	while (run->manager.pid && !run->stop_signal && g_get_monotonic_time() < deadline) {
		serve(run, LOG_CHECK_TIME);
		if (has_logged_up(run->log, &offset))
			return true;
	}
	if (run->stop_signal)
		return false;
	show_last_words(run->log);
	show_last_words(run->manager_output);
	if (!run->manager.pid)
		return error_fail(error,
				  "the manager exited with status %d before the fabric was up",
				  run->manager.status);
	return error_fail(error, "the fabric was not up after %g s; --timeout allows longer",
			  run->plan->timeout_s);
}

static int run_command(struct run *run, GError **error)
{
	g_auto(GStrv) environment = environment_on(run, run->node, false, error);

	if (!environment)
		return EXIT_USAGE;
	if (!g_spawn_async(NULL, run->plan->command, environment,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   prepare_child, run, &run->command.pid, error))
		return EXIT_NOT_STARTED;
	while (run->command.pid)
		serve(run, LONG_TIME);
	return run->command.status;
}

static void say_how_to_attach(const struct run *run, const char *preload)
{
	const char *socket = sim_server_socket(run->server);
	json_auto_t *node = answer_node(run->sim, run->node);

	if (command_wants_json) {
		command_print_json(json_pack("{s:s, s:s, s:s, s:O, s:s?, s:I}", "socket", socket,
					     "manager_socket", run->manager_socket, "preload",
					     preload, "node", node, "log",
					     run->plan->manager ? run->log : NULL, "manager_pid",
					     (json_int_t)run->manager.pid));
		return;
	}
	g_autofree char *name = g_shell_quote(json_string_value(json_object_get(node, "name")));

	printf("The fabric is %s; Ctrl-C stops it. In another shell:\n\n"
	       "  export " SIM_SOCKET_VARIABLE "=%s WEFT_SOCKET=%s\n"
	       "  weft sim on %s -- ibstat\n",
	       run->plan->manager ? "up" : "waiting for a manager", socket, run->manager_socket,
	       name);
}

static int stay_up(struct run *run, GError **error)
{
	g_autofree char *preload = attach_find_preload(error);

	if (!preload)
		return EXIT_USAGE;
	say_how_to_attach(run, preload);
	fflush(stdout);
	while (!run->stop_signal)
		serve(run, LONG_TIME);
	return EXIT_OK;
}

/* The fabric stays up meanwhile, since a manager may talk to it on its way out. */
static void stop_manager(struct run *run)
{
	gint64 deadline = g_get_monotonic_time() + MANAGER_EXIT_PATIENCE_S * G_USEC_PER_SEC;

	if (run->manager.pid)
		kill(run->manager.pid, SIGTERM);
	while (run->manager.pid && g_get_monotonic_time() < deadline)
		serve(run, LOG_CHECK_TIME);
	if (run->manager.pid)
		kill(run->manager.pid, SIGKILL);
	reap(&run->manager, 0);
}

static bool report_breaches(const struct run *run)
{
	uint64_t count = sim_breach_count(run->sim);

	for (uint64_t i = 0; i < MIN(count, BREACHES_SHOWN); i++)
		fprintf(stderr, "weft: breach: %s\n", sim_breach(run->sim, i)->text);
	if (count > BREACHES_SHOWN)
		fprintf(stderr, "weft: and %" G_GUINT64_FORMAT " more breaches\n",
			count - BREACHES_SHOWN);
	return count;
}

static int simulate(struct run *run, GError **error)
{
	const struct run_plan *plan = run->plan;

	if (!build_fabric(run, error) || !start_server(run, error))
		return EXIT_USAGE;
	if (plan->manager && !bring_up(run, error))
		return run->stop_signal ? SIGNAL_EXIT_BASE + run->stop_signal : EXIT_FAULT;
	if (plan->scenario && !sim_play_scenario(run->sim, plan->scenario, error))
		return EXIT_USAGE;
	int status = *plan->command ? run_command(run, error) : stay_up(run, error);

	if (plan->manager && !run->manager.pid && run->manager.status) {
		show_last_words(run->manager_output);
		fprintf(stderr, "weft: the manager had exited with status %d\n",
			run->manager.status);
	}
	stop_manager(run);
	if (report_breaches(run) && plan->fail_on_breach && !status)
		status = EXIT_FAULT;
	if (plan->capture && !*error && !sim_capture(run->sim, NULL, error))
		return EXIT_USAGE;
	return status;
}

static int remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED,
			int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	remove(path);
	return 0;
}

int run_simulation(const struct run_plan *plan, GError **error)
{
	struct run run = { .plan = plan };

	take_over_process(&run);
	int status = simulate(&run, error);

	stop_manager(&run);
	sim_server_free(run.server);
	sim_free(run.sim);
	loop_free(run.loop);
	if (run.folder)
		nftw(run.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	close(run.signals);
	g_free(run.folder);
	g_free(run.manager_socket);
	g_free(run.manager_output);
	g_free(run.log);
	return status;
}
