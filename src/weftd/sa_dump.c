#include "weftd/sa_dump.h"

#include "admin/dump.h"
#include "files/output.h"

#define WRITE_DELAY (2 * SECONDS)

struct sa_dump {
	struct loop *loop;
	struct admin *admin;
	struct journal *journal;
	char *path; /* NULL if none is kept */
	GThreadPool *writer;
	struct loop_timer delay;
};

static void save(void *text, void *context)
{
	const struct sa_dump *dump = context;
	g_autoptr(GError) error = NULL;

	if (!output_save(dump->path, text, strlen(text), 0600, &error))
		journal_write(dump->journal, JOURNAL_ERROR, "disk", "%s", error->message);
	g_free(text);
}

static void write_now(const struct sa_dump *dump)
{
	char *text = dump_write(dump->admin);

	if (text)
		g_thread_pool_push(dump->writer, text, NULL);
}

static void changed(void *context);

static void write_when_free(void *context)
{
	struct sa_dump *dump = context;

	if (g_thread_pool_unprocessed(dump->writer))
		changed(dump);
	else
		write_now(dump);
}

static void changed(void *context)
{
	struct sa_dump *dump = context;

	if (!loop_timer_running(&dump->delay))
		loop_timer_start(dump->loop, &dump->delay, WRITE_DELAY, write_when_free, dump);
}

/* The file is missing the first time that a site starts with both options. */
static bool load(struct admin *admin, struct journal *journal, const char *path, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct text *text = text_open(path, TEXT_TOPOLOGY_BYTES, &failure);
	g_autoptr(GBytes) bytes = text ? dump_read(text, &failure) : NULL;

	text_free(text);
	if (bytes)
		return admin_import(admin, bytes, error);
	if (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return error_fail(error, "%s", failure->message);
	journal_write(journal, JOURNAL_WARNING, "configuration", "sa_db_file: %s",
		      failure->message);
	return true;
}

struct sa_dump *sa_dump_new(struct loop *loop, struct admin *admin, struct journal *journal,
			    const struct options *options, GError **error)
{
	static const struct admin_observer observer = { .changed = changed };

	if (options->sa_db_file && !load(admin, journal, options->sa_db_file, error))
		return NULL;

	struct sa_dump *dump = g_new(struct sa_dump, 1);

	*dump = (struct sa_dump){ loop, admin, journal };
	if (options->sa_db_dump && options->dump_files_dir) {
		dump->path = g_build_filename(options->dump_files_dir, "opensm-sa.dump", NULL);
		dump->writer = g_thread_pool_new(save, dump, 1, true, NULL);
		admin_observe(admin, &observer, dump);
	}
	return dump;
}

void sa_dump_free(struct sa_dump *dump)
{
	if (!dump)
		return;
	if (loop_timer_running(&dump->delay))
		write_now(dump);
	loop_timer_stop(dump->loop, &dump->delay);
	if (dump->writer)
		g_thread_pool_free(dump->writer, false, true);
	g_free(dump->path);
	g_free(dump);
}
