#include "api/overlay.h"

#include "api/edition.h"
#include "api/route.h"
#include "files/output.h"
#include "files/text.h"

struct overlay {
	const char *path; /* interned */
	struct loop *loop;
	struct manager *manager;
	struct journal *journal;
	GMutex writing; /* the file; taken before `lock`, and never on the loop */
	GMutex lock;	/* for the next two */
	struct edition *edition;
	struct policy *configured;
	bool is_copy; /* of another manager's, so that replacing it loses nothing; on the loop */
	struct edition *displaced; /* atomic: our own, until it has been put aside on disk */
};

static struct edition *read_file(const char *path, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct text *text = path ? text_open(path, TEXT_CONFIG_BYTES, &failure) : NULL;

	if (!path || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
	    g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOTDIR))
		return edition_empty();
	if (!text) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}
	struct edition *edition = edition_parse(text->data, text->size, &failure);

	if (!edition)
		text_fail_at(text, 0, error,
			     "%s; mend the file, or remove it to drop the API's partitions",
			     failure->message);
	text_free(text);
	return edition;
}

struct overlay *overlay_open(const char *path, GError **error)
{
	struct edition *edition = read_file(path, error);

	if (!edition)
		return NULL;
	struct overlay *overlay = g_new(struct overlay, 1);

	*overlay = (struct overlay){ g_intern_string(path), .edition = edition };
	g_mutex_init(&overlay->lock);
	g_mutex_init(&overlay->writing);
	return overlay;
}

static struct edition *current(struct overlay *overlay)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->lock);

	return edition_ref(overlay->edition);
}

void overlay_free(struct overlay *overlay)
{
	if (!overlay)
		return;
	edition_unref(overlay->edition);
	g_clear_pointer(&overlay->displaced, edition_unref);
	policy_unref(overlay->configured);
	g_mutex_clear(&overlay->lock);
	g_mutex_clear(&overlay->writing);
	g_free(overlay);
}

/* A configured partition keeps its name and its groups, and gains the members. */
static struct partition *merge(const struct partition *configured, const struct partition *added)
{
	if (!configured)
		return partition_ref(added);
	struct partition *merged = partition_copy(configured);

	g_array_append_vals(merged->members, added->members->data, added->members->len);
	if (added->groups->len && !merged->groups->len)
		partition_add_group(merged, partition_broadcast_group(merged));
	return merged;
}

struct policy *overlay_over(struct overlay *overlay, const struct policy *policy)
{
	g_autoptr(Edition) edition = current(overlay);
	const GPtrArray *partitions = edition->partitions;

	if (!partitions->len || policy->virtual_fabrics->len)
		return policy_ref(policy);
	struct policy *result = policy_derive(policy);

	for (unsigned i = 0; i < partitions->len; i++) {
		const struct partition *added = partitions->pdata[i];

		policy_put_partition(result, merge(policy_partition(policy, added->pkey), added));
	}
	return result;
}

struct policy *overlay_rebase(struct overlay *overlay, const struct policy *configured)
{
	g_mutex_lock(&overlay->lock);
	policy_unref(overlay->configured);
	overlay->configured = policy_ref(configured);
	g_mutex_unlock(&overlay->lock);
	return overlay_over(overlay, configured);
}

struct policy *overlay_configured(struct overlay *overlay)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->lock);

	return policy_ref(overlay->configured);
}

struct policy *overlay_wanted(struct overlay *overlay)
{
	struct policy *configured = overlay_configured(overlay);
	struct policy *wanted = overlay_over(overlay, configured);

	policy_unref(configured);
	return wanted;
}

void overlay_attach(struct overlay *overlay, struct loop *loop, struct manager *manager,
		    struct journal *journal)
{
	overlay->loop = loop;
	overlay->manager = manager;
	overlay->journal = journal;
}

json_t *overlay_get(struct overlay *overlay, uint16_t pkey)
{
	g_autoptr(Edition) edition = current(overlay);

	return json_deep_copy(edition_get(edition, pkey));
}

static bool write_file(const char *path, const struct edition *edition, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);

	g_mkdir_with_parents(folder, 0755);
	return output_save(path, g_bytes_get_data(edition->text, NULL),
			   g_bytes_get_size(edition->text), 0644, error);
}

static void install(struct overlay *overlay, struct edition *edition)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->lock);

	edition_unref(overlay->edition);
	overlay->edition = edition_ref(edition);
}

static void tell_manager(struct overlay *overlay)
{
	struct policy *wanted = overlay_wanted(overlay);

	manager_set_policy(overlay->manager, wanted);
	policy_unref(wanted);
}

static bool save_and_install(struct overlay *overlay, struct edition *edition, GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->writing);
	g_autoptr(GError) failure = NULL;

	if (overlay->path && !write_file(overlay->path, edition, &failure))
		return api_fail(error, API_FAILED, "%s. Nothing was changed", failure->message);
	install(overlay, edition);
	return true;
}

/* Only the master can put a change in force. */
static bool is_master(struct overlay *overlay, GError **error)
{
	loop_enter(overlay->loop);
	enum sm_state state = manager_state(overlay->manager);

	loop_leave(overlay->loop);
	return state == SM_MASTER ||
	       api_fail(error, API_UNAVAILABLE,
			"only the master changes partitions; its standbys copy them");
}

int overlay_put(struct overlay *overlay, uint16_t pkey, json_t *partition, GError **error)
{
	if (!is_master(overlay, error))
		return -1;
	g_autoptr(Edition) before = current(overlay);
	json_t *had = edition_get(before, pkey);

	if (had == partition || json_equal(had, partition))
		return 0;
	g_autoptr(Edition) edition = edition_with(before, pkey, partition, error);

	if (!edition || !save_and_install(overlay, edition, error))
		return -1;
	loop_enter(overlay->loop);
	overlay->is_copy = false;
	tell_manager(overlay);
	loop_leave(overlay->loop);
	return 1;
}

static GBytes *export_partitions(void *overlay)
{
	g_autoptr(Edition) edition = current(overlay);

	return g_bytes_ref(edition->text);
}

/* Always the latest, so that it does not matter in which order such jobs run. */
static void save_copy(void *context)
{
	struct overlay *overlay = context;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->writing);
	g_autoptr(Edition) edition = current(overlay);
	g_autoptr(Edition) displaced = g_atomic_pointer_exchange(&overlay->displaced, NULL);
	g_autofree char *aside = g_strconcat(overlay->path, ".replaced", NULL);
	g_autoptr(GError) error = NULL;

	if (displaced && write_file(aside, displaced, &error))
		journal_write(
			overlay->journal, JOURNAL_WARNING, "partition",
			"another manager's later changes replace partitions that were made here through the API, which are now in %s",
			aside);
	if (error || !write_file(overlay->path, edition, &error))
		journal_write(overlay->journal, JOURNAL_ERROR, "partition",
			      "%s. The other manager's partitions will not outlast a restart",
			      error->message);
}

static void copy_saved(void *context G_GNUC_UNUSED)
{
}

/* One step under the lock, or a change through the API could come between and be lost. */
static bool merge_in(struct overlay *overlay, const struct edition *theirs, bool from_master,
		     struct edition **before, GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&overlay->lock);
	struct edition *ours = overlay->edition;
	struct edition *merged = from_master ? edition_merge(theirs, ours, error)
					     : edition_merge(ours, theirs, error);

	if (!merged)
		return false;
	*before = ours;
	overlay->edition = merged;
	return true;
}

static bool import_partitions(void *context, GBytes *text, GError **error)
{
	struct overlay *overlay = context;
	bool from_master = manager_state(overlay->manager) != SM_MASTER;
	g_autoptr(GBytes) ours = export_partitions(overlay);
	g_autoptr(Edition) before = NULL;

	if (!g_bytes_equal(text, ours)) {
		g_autoptr(Edition) theirs = edition_parse(g_bytes_get_data(text, NULL) ?: "",
							  g_bytes_get_size(text), error);

		if (!theirs || !merge_in(overlay, theirs, from_master, &before, error))
			return false;
		g_autoptr(Edition) merged = current(overlay);

		if (!overlay->is_copy && !edition_is_within(before, merged) &&
		    g_atomic_pointer_compare_and_exchange(&overlay->displaced, NULL, before))
			before = NULL;
		tell_manager(overlay);
		if (overlay->path)
			loop_offload(overlay->loop, save_copy, copy_saved, overlay);
	}
	overlay->is_copy |= from_master;
	return true;
}

struct replica_cargo overlay_as_cargo(struct overlay *overlay)
{
	return (struct replica_cargo){ export_partitions, import_partitions, overlay };
}
