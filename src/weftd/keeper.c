#include "weftd/keeper.h"

#include <unistd.h>

#include "fabric/policy.h"
#include "files/dumps.h"
#include "files/output.h"
#include "files/saved_state.h"
#include "weftd/writer.h"

/* Dumps of a large fabric take seconds, and joins come in crowds. */
#define DUMP_DELAY (5 * SECONDS)
#define REGISTRATIONS_DELAY SECONDS
#define RETRY_DELAY (10 * SECONDS)

/* The second exists while the first is out of date, so that a crash cannot hide lost joins. */
#define REGISTRATIONS "weft-registrations"
#define UNSAVED_MARK "weft-registrations.unsaved"

enum { LOG_FLAG_ROUTING = 0x40 };

struct keeper {
	struct loop *loop;
	struct journal *journal;
	struct writer *writer, *dumper;
	struct manager *manager; /* NULL unless it is being followed */
	struct admin *admin;
	const struct snapshot *latest; /* the manager's */
	char *folder;
	struct saved_state *state;
	struct loop_timer state_timer, registrations_timer, dump_timer;
};

static char *path_of(const struct keeper *keeper, const char *name)
{
	return g_build_filename(keeper->folder, name, NULL);
}

static bool save_file(const struct keeper *keeper, const struct saved_file *file, GError **error)
{
	g_autofree char *path = path_of(keeper, file->name);

	g_mkdir_with_parents(keeper->folder, 0755);
	return output_save(path, g_bytes_get_data(file->text, NULL), g_bytes_get_size(file->text),
			   file->mode, error);
}

static bool write_state(void *keeper, void *data, GError **error)
{
	const GArray *files = data;

	for (unsigned i = 0; i < files->len; i++)
		if (!save_file(keeper, &g_array_index(files, struct saved_file, i), error))
			return false;
	return true;
}

static void save_state(void *keeper);

static void state_written(void *context, bool succeeded)
{
	struct keeper *keeper = context;

	if (succeeded || !keeper->manager)
		return;
	saved_state_files_lost(keeper->state);
	loop_timer_start(keeper->loop, &keeper->state_timer, RETRY_DELAY, save_state, keeper);
}

static void add_state_chore(struct keeper *keeper, void (*done)(void *, bool))
{
	writer_add(keeper->writer,
		   (struct chore){ write_state, done, keeper, saved_state_take_files(keeper->state),
				   (GDestroyNotify)g_array_unref });
}

static void save_state(void *keeper)
{
	add_state_chore(keeper, state_written);
}

static void keys_written(void *context, bool succeeded)
{
	struct keeper *keeper = context;

	state_written(keeper, succeeded);
	if (keeper->manager)
		manager_saved(keeper->manager, succeeded);
}

static void save_keys(void *keeper)
{
	add_state_chore(keeper, keys_written);
}

/* If even the mark cannot be made, the old registrations must go. */
static bool write_mark(void *keeper, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
	g_autofree char *path = path_of(keeper, REGISTRATIONS);

	return save_file(keeper, &(struct saved_file){ UNSAVED_MARK, 0600, nothing }, NULL) ||
	       !unlink(path);
}

static bool write_registrations(void *keeper, void *bytes, GError **error)
{
	g_autofree char *mark = path_of(keeper, UNSAVED_MARK);

	if (!save_file(keeper, &(struct saved_file){ REGISTRATIONS, 0600, bytes }, error))
		return false;
	unlink(mark);
	return true;
}

static void save_registrations(void *context)
{
	struct keeper *keeper = context;

	if (keeper->manager && writer_is_behind(keeper->writer))
		loop_timer_start(keeper->loop, &keeper->registrations_timer, REGISTRATIONS_DELAY,
				 save_registrations, keeper);
	else
		writer_add(keeper->writer, (struct chore){ write_registrations, NULL, keeper,
							   admin_export(keeper->admin),
							   (GDestroyNotify)g_bytes_unref });
}

static void registrations_changed(void *context)
{
	struct keeper *keeper = context;

	if (!keeper->manager || loop_timer_running(&keeper->registrations_timer))
		return;
	writer_add(keeper->writer, (struct chore){ write_mark, NULL, keeper });
	loop_timer_start(keeper->loop, &keeper->registrations_timer, REGISTRATIONS_DELAY,
			 save_registrations, keeper);
}

static void restore_registrations(struct keeper *keeper)
{
	g_autofree char *path = path_of(keeper, REGISTRATIONS),
			*mark = path_of(keeper, UNSAVED_MARK);
	g_autoptr(GError) error = NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
	g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;

	if (bytes && admin_import(keeper->admin, bytes, &error) &&
	    !g_file_test(mark, G_FILE_TEST_EXISTS))
		manager_know_memberships(keeper->manager, MEMBERSHIPS_OWN);
	if (error && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		journal_write(keeper->journal, JOURNAL_WARNING, "saved-state",
			      "%s: %s. Hosts will register again", path, error->message);
}

static bool write_dumps(void *keeper G_GNUC_UNUSED, void *data, GError **error)
{
	const struct snapshot *snapshot = data;
	const struct options *options = &snapshot->policy->options;

	return !options->dump_files_dir ||
	       dumps_write(snapshot, options->dump_files_dir,
			   options->log_flags & LOG_FLAG_ROUTING ? DUMP_ALL : DUMP_SUBNET, error);
}

/* On a thread apart, so that keys and registrations never wait behind it. */
static void dump(void *context)
{
	struct keeper *keeper = context;

	if (keeper->manager && writer_is_behind(keeper->dumper))
		loop_timer_start(keeper->loop, &keeper->dump_timer, DUMP_DELAY, dump, keeper);
	else
		writer_add(keeper->dumper,
			   (struct chore){ write_dumps, NULL, keeper, snapshot_ref(keeper->latest),
					   (GDestroyNotify)snapshot_unref });
}

static void published(void *context, const struct snapshot *before, const struct snapshot *now)
{
	struct keeper *keeper = context;
	bool changed = !before || before->fabric != now->fabric;

	keeper->latest = now;
	if (changed && !loop_timer_running(&keeper->state_timer))
		save_state(keeper);
	if (!before)
		registrations_changed(keeper);
	if ((changed || now->policy->options.log_flags & LOG_FLAG_ROUTING) &&
	    !loop_timer_running(&keeper->dump_timer))
		loop_timer_start(keeper->loop, &keeper->dump_timer, DUMP_DELAY, dump, keeper);
}

struct keeper *keeper_new(struct loop *loop, struct journal *journal, GError **error)
{
	const char *folder = g_getenv("OSM_CACHE_DIR");
	struct keeper *keeper = g_new(struct keeper, 1);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	*keeper = (struct keeper){ loop,
				   journal,
				   writer_new(loop, journal),
				   writer_new(loop, journal),
				   .folder = g_strdup(folder && *folder ? folder
									: "/var/cache/opensm"),
				   .state = saved_state_new() };
	if (!saved_state_load(keeper->state, keeper->folder, notes, error)) {
		keeper_free(keeper);
		return NULL;
	}
	for (unsigned i = 0; i < notes->len; i++)
		journal_write(journal, JOURNAL_WARNING, "saved-state", "%s",
			      (const char *)notes->pdata[i]);
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	writer_free(keeper->writer);
	writer_free(keeper->dumper);
	saved_state_free(keeper->state);
	g_free(keeper->folder);
	g_free(keeper);
}

const char *keeper_folder(const struct keeper *keeper)
{
	return keeper->folder;
}

static bool has_partition_file(const struct policy *policy)
{
	for (unsigned i = 0; i < policy->partitions->len; i++)
		if (((const struct partition *)policy->partitions->pdata[i])->origin.file)
			return true;
	return false;
}

bool keeper_admit_policy(struct keeper *keeper, const struct policy *policy, GError **error)
{
	if (has_partition_file(policy))
		saved_state_put_fact(keeper->state, SAVED_PARTITIONED, 0, 0, true);
	else if (saved_state_fact_count(keeper->state, SAVED_PARTITIONED))
		return error_fail(
			error,
			"this subnet's partitions came from a file, and now there is none, so every port could talk to every other. Restore the file, or to do without it delete the line `partitioned` from %s/weft-state",
			keeper->folder);
	return true;
}

void keeper_equip(struct keeper *keeper, struct manager_setup *setup)
{
	setup->saved = keeper->state;
	setup->save = save_keys;
	setup->save_context = keeper;
}

void keeper_follow(struct keeper *keeper, struct manager *manager, struct admin *admin)
{
	static const struct manager_observer of_manager = { .published = published };
	static const struct admin_observer of_admin = { .changed = registrations_changed };

	keeper->manager = manager;
	keeper->admin = admin;
	restore_registrations(keeper);
	manager_observe(manager, &of_manager, keeper);
	admin_observe(admin, &of_admin, keeper);
}

void keeper_flush(struct keeper *keeper)
{
	if (!keeper || !g_steal_pointer(&keeper->manager))
		return;
	struct loop_timer *owed[] = { &keeper->registrations_timer, &keeper->dump_timer };

	loop_timer_stop(keeper->loop, &keeper->state_timer);
	save_state(keeper);
	for (size_t i = 0; i < G_N_ELEMENTS(owed); i++)
		if (loop_timer_running(owed[i])) {
			loop_timer_stop(keeper->loop, owed[i]);
			owed[i]->fire(keeper);
		}
}
