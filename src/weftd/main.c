/* weftd: takes its arguments, leaves the terminal if asked to, and waits for signals. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "files/output.h"
#include "weftd/daemon.h"
#include "weftd/log.h"

/* Blocked in every thread, so that only wait_for_signals() sees them. */
static sigset_t block_signals(void)
{
	static const int wanted[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1 };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
		sigaddset(&signals, wanted[i]);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	return signals;
}

static void wait_for_signals(struct daemon *daemon, const sigset_t *signals)
{
	for (int number; !sigwait(signals, &number) && number != SIGINT && number != SIGTERM;) {
		g_autoptr(GError) error = NULL;

		if (number == SIGHUP)
			daemon_reload(daemon);
		else if (!log_reopen(daemon->log, &error))
			journal_write(daemon->journal, JOURNAL_ERROR, "disk", "%s", error->message);
	}
}

/*
 * Relative paths must keep their meaning at a reload, so the working directory stays. systemd would
 * take a fork for the end of the service, so under it `daemon TRUE` in an old file has no effect.
 */
static bool detach(const struct command_line *line, const struct options *options, GError **error)
{
	if (options->daemon && !g_getenv("NOTIFY_SOCKET") && daemon(true, false))
		return error_fail(error, "cannot go into the background: %s", g_strerror(errno));
	g_autofree char *pid = g_strdup_printf("%d\n", getpid());

	return !line->pid_file || output_save(line->pid_file, pid, strlen(pid), 0644, error);
}

static int serve(const struct command_line *line, const struct policy *policy, GPtrArray *notes,
		 GError **error)
{
	struct daemon daemon = { .line = line, .log = log_open(&policy->options, error) };
	sigset_t signals = block_signals();

	if (!daemon.log)
		return EXIT_BAD_INPUT;
	daemon.journal = journal_new(log_outlet(daemon.log, &policy->options));
	journal_write(daemon.journal, JOURNAL_INFO, "start", "weftd " WEFT_VERSION " is starting");
	daemon_log_notes(&daemon, notes);
	if (detach(line, &policy->options, error) && daemon_start(&daemon, policy, error))
		wait_for_signals(&daemon, &signals);
	daemon_stop(&daemon);
	journal_write(daemon.journal, JOURNAL_INFO, "stop", "weftd has stopped%s%s",
		      *error ? ": " : "", *error ? (*error)->message : "");
	if (line->pid_file)
		unlink(line->pid_file);
	journal_free(daemon.journal);
	log_close(daemon.log);
	return *error && !daemon.exit_code ? EXIT_FAILURE : daemon.exit_code;
}

static int run(const struct command_line *line, GError **error)
{
	if (line->help || line->version) {
		g_autofree char *text =
			line->help ? command_line_help() : g_strdup("weftd " WEFT_VERSION "\n");

		return fputs(text, stdout) < 0;
	}
	if (line->create_config)
		return config_create(line, error) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = config_load(line, DIALECT_IB, notes, error);
	int code = policy ? serve(line, policy, notes, error) : EXIT_BAD_INPUT;

	policy_unref(policy);
	return code;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct command_line *line = command_line_parse(argc, argv, &error);
	int code = line ? run(line, &error) : EXIT_BAD_INPUT;

	if (error)
		fprintf(stderr, "weftd: %s\n", error->message);
	command_line_free(line);
	return code;
}
