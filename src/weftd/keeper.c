#include "weftd/keeper.h"

#include "fabric/policy.h"
#include "files/dumps.h"
#include "files/output.h"
#include "files/saved_state.h"

/* Dumps of a large fabric take seconds, so they wait until it has been quiet. */
#define DUMP_DELAY (5 * SECONDS)

enum { LOG_FLAG_ROUTING = 0x40 };

struct keeper {
	struct loop *loop;
	struct journal *journal;
	struct manager *manager;
	char *folder;
	struct saved_state *state;
	GThreadPool *writer;
	struct loop_timer dump_timer;
};

/* One of the two. */
struct chore {
	GBytes *lids;
	struct snapshot *to_dump;
};

static void do_chore(void *data, void *context)
{
	struct chore *chore = data;
	const struct keeper *keeper = context;
	g_autoptr(GError) error = NULL;

	if (chore->lids) {
		g_autofree char *path = g_build_filename(keeper->folder, "guid2lid", NULL);

		g_mkdir_with_parents(keeper->folder, 0755);
		output_save(path, g_bytes_get_data(chore->lids, NULL),
			    g_bytes_get_size(chore->lids), 0644, &error);
		g_bytes_unref(chore->lids);
	} else {
		const struct options *options = &chore->to_dump->policy->options;

		dumps_write(chore->to_dump, options->dump_files_dir,
			    options->log_flags & LOG_FLAG_ROUTING ? DUMP_ALL : DUMP_SUBNET, &error);
		snapshot_unref(chore->to_dump);
	}
	if (error)
		journal_write(keeper->journal, JOURNAL_ERROR, "disk", "%s", error->message);
	g_free(chore);
}

static void add_chore(struct keeper *keeper, struct chore chore)
{
	if (chore.lids || chore.to_dump)
		g_thread_pool_push(keeper->writer, g_memdup2(&chore, sizeof chore), NULL);
}

static void dump(void *context)
{
	struct keeper *keeper = context;

	if (g_thread_pool_unprocessed(keeper->writer))
		loop_timer_start(keeper->loop, &keeper->dump_timer, DUMP_DELAY, dump, keeper);
	else
		add_chore(keeper, (struct chore){ .to_dump = manager_snapshot(keeper->manager) });
}

static void published(void *context, const struct snapshot *before, const struct snapshot *now)
{
	struct keeper *keeper = context;

	add_chore(keeper, (struct chore){ .lids = saved_state_take_lids(keeper->state) });
	if (now->policy->options.dump_files_dir && !loop_timer_running(&keeper->dump_timer) &&
	    (!before || before->fabric != now->fabric ||
	     now->policy->options.log_flags & LOG_FLAG_ROUTING))
		loop_timer_start(keeper->loop, &keeper->dump_timer, DUMP_DELAY, dump, keeper);
}

struct keeper *keeper_new(struct loop *loop, struct journal *journal, GError **error)
{
	const char *folder = g_getenv("OSM_CACHE_DIR");
	struct keeper *keeper = g_new(struct keeper, 1);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	*keeper = (struct keeper){ loop,
				   journal,
				   NULL,
				   g_strdup(folder && *folder ? folder : "/var/cache/opensm"),
				   saved_state_new(),
				   g_thread_pool_new(do_chore, keeper, 1, true, NULL) };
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
	g_thread_pool_free(keeper->writer, false, true);
	saved_state_free(keeper->state);
	g_free(keeper->folder);
	g_free(keeper);
}

struct saved_state *keeper_state(const struct keeper *keeper)
{
	return keeper->state;
}

void keeper_follow(struct keeper *keeper, struct manager *manager)
{
	static const struct manager_observer observer = { .published = published };

	keeper->manager = manager;
	manager_observe(manager, &observer, keeper);
}

void keeper_flush(struct keeper *keeper)
{
	if (!keeper)
		return;
	add_chore(keeper, (struct chore){ .lids = saved_state_take_lids(keeper->state) });
	if (loop_timer_running(&keeper->dump_timer))
		add_chore(keeper, (struct chore){ .to_dump = manager_snapshot(keeper->manager) });
	loop_timer_stop(keeper->loop, &keeper->dump_timer);
}
