#include "weftd/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "fabric/error.h"

/* The bits of log_flags from VERBOSE up to FRAMES. */
enum { DETAIL_FLAGS = 0x3c };

struct log {
	const char *path, *prefix;
	off_t max_size; /* 0 for none */
	int fd;
	bool echo; /* somebody is watching standard error: a person, or systemd */
};

static int standard_stream(const char *path)
{
	if (g_str_equal(path, "stdout") || g_str_equal(path, "-"))
		return STDOUT_FILENO;
	return g_str_equal(path, "stderr") ? STDERR_FILENO : -1;
}

static int open_file(const char *path, int flags, GError **error)
{
	int stream = standard_stream(path);
	int fd = stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0644);

	if (fd < 0)
		error_fail(error, "cannot open the log %s: %s. Name another with -f", path,
			   g_strerror(errno));
	return fd;
}

struct log *log_open(const struct options *options, GError **error)
{
	const char *path = options->log_file ? options->log_file : "stdout";
	struct log log = { path, options->log_prefix, (off_t)options->log_max_size << 20,
			   open_file(path, options->accum_log_file ? 0 : O_TRUNC, error),
			   standard_stream(path) < 0 &&
				   (isatty(STDERR_FILENO) || g_getenv("JOURNAL_STREAM")) };

	return log.fd < 0 ? NULL : g_memdup2(&log, sizeof log);
}

void log_close(struct log *log)
{
	if (log)
		close(log->fd);
	g_free(log);
}

bool log_reopen(struct log *log, GError **error)
{
	int fd = open_file(log->path, 0, error);

	if (fd < 0)
		return false;
	dup3(fd, log->fd, O_CLOEXEC);
	close(fd);
	return true;
}

static void write_entry(void *context, const struct journal_entry *entry)
{
	static const char *const levels[] = { "error", "warning", "info", "detail" };
	const struct log *log = context;
	time_t seconds = entry->unix_us / G_USEC_PER_SEC;
	struct stat file;
	struct tm local;
	char when[32];

	strftime(when, sizeof when, "%F %T", localtime_r(&seconds, &local));
	/* As under OpenSM, a full log starts again from nothing. */
	if (log->max_size && !fstat(log->fd, &file) && file.st_size > log->max_size &&
	    ftruncate(log->fd, 0))
		return;
	dprintf(log->fd, "%s.%06d %s%s%s: %s\n", when, (int)(entry->unix_us % G_USEC_PER_SEC),
		log->prefix ? log->prefix : "", log->prefix ? " " : "", levels[entry->level],
		entry->text);
	if (log->echo && (entry->level == JOURNAL_ERROR || g_str_equal(entry->kind, "election") ||
			  g_str_equal(entry->kind, "subnet-up")))
		fprintf(stderr, "weftd: %s\n", entry->text);
}

static int64_t read_clock(void *context G_GNUC_UNUSED)
{
	return g_get_real_time();
}

struct journal_outlet log_outlet(struct log *log, const struct options *options)
{
	return (struct journal_outlet){ write_entry, read_clock, log,
					options->log_flags & DETAIL_FLAGS ? JOURNAL_DETAIL
									  : JOURNAL_INFO };
}
