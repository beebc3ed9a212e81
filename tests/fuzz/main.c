/*
 * fuzz --target=NAME CORPUS [libFuzzer's flags]: puts the seeds in the folder CORPUS, and fuzzes.
 * With a file for CORPUS it replays that input. With no target it lists them all.
 */
#include <glib/gstdio.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdio.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *const tables[] = { file_targets,	reply_targets,	 request_targets,
					       service_targets, library_targets, dat_targets };
static const struct target *chosen;
static const char *corpus;
static char *scratch;

/* For speed. To see where a block came from, replay with ASAN_OPTIONS=malloc_context_size=30. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "malloc_context_size=2:quarantine_size_mb=16";
}

/* libFuzzer learns keywords from the C library's comparisons, and cannot see into GLib's. */
int g_ascii_strcasecmp(const char *s1, const char *s2)
{
	return strcasecmp(s1, s2);
}

void fuzz_seed(const void *data, size_t size)
{
	g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_SHA1, data, size);
	g_autofree char *path = g_build_filename(corpus, sum, NULL);

	if (!g_file_set_contents_full(path, data, (gssize)size, 0, 0644, NULL))
		g_error("cannot write %s", path);
}

const char *fuzz_path(const char *name)
{
	g_autofree char *path = g_build_filename(scratch, name, NULL);

	return g_intern_string(path);
}

const char *fuzz_write(const char *name, const void *data, size_t size)
{
	const char *path = fuzz_path(name);

	g_unlink(path); /* to truncate a file is to wait for the disk */
	if (!g_file_set_contents_full(path, data, (gssize)size, 0, 0600, NULL))
		g_error("cannot write %s", path);
	return path;
}

static void remove_scratch(void)
{
	g_autoptr(GDir) folder = g_dir_open(scratch, 0, NULL);

	for (const char *name; (name = g_dir_read_name(folder));)
		g_unlink(fuzz_path(name));
	g_rmdir(scratch);
}

/* g_error() ends in SIGTRAP, at which libFuzzer would not save the input. */
static void abort_instead(int number G_GNUC_UNUSED)
{
	abort();
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *flag = *argc > 2 ? strchr((*argv)[1], '=') : NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct target *target = tables[i]; target->name; target++)
			if (!flag)
				puts(target->name);
			else if (g_str_equal(flag + 1, target->name))
				chosen = target;
	if (!chosen)
		exit(flag ? 2 : 0);
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	signal(SIGTRAP, abort_instead);
	signal(SIGPIPE, SIG_IGN); /* as weftd does */
	scratch = g_dir_make_tmp("weft-fuzz-XXXXXX", NULL);
	atexit(remove_scratch);
	corpus = (*argv)[2];
	if (g_file_test(corpus, G_FILE_TEST_IS_DIR))
		chosen->sow(chosen);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen->run(chosen, data, size);
	return 0;
}
