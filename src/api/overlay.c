#include "api/overlay.h"

#include "api/route.h"
#include "files/output.h"
#include "files/text.h"

enum { FORMAT_VERSION = 1, MOST_MEMBERS = 500000 };

/* The same partitions in three forms. Never changed, only replaced. */
struct edition {
	json_t *saved;	       /* by P_Key */
	GPtrArray *partitions; /* struct partition */
	GBytes *text;	       /* of the file */
};

struct overlay {
	const char *path; /* interned */
	struct loop *loop;
	struct manager *manager;
	struct journal *journal;
	GMutex writing; /* the file; taken before `lock`, and never on the loop */
	GMutex lock;	/* for the next two */
	struct edition *edition;
	struct policy *configured;
	bool is_copy; /* of a master's, so that replacing it loses nothing; on the loop */
	struct edition *displaced; /* atomic: our own, until it has been put aside on disk */
};

static bool add_members(struct partition *partition, json_t *members)
{
	const char *guid;
	json_t *terms;

	json_object_foreach(members, guid, terms)
	{
		struct partition_member member = { 0 };
		int full, index0;

		if (!text_parse_guid(guid, &member.guid) || !member.guid ||
		    json_unpack(terms, "{sb sb !}", "full", &full, "index0", &index0))
			return false;
		member.membership = full ? PARTITION_FULL : PARTITION_LIMITED;
		member.index0 = index0;
		partition_add_member(partition, member);
	}
	return json_is_object(members);
}

static struct partition *build_one(const char *key, json_t *saved)
{
	g_autofree char *unnamed = g_strconcat("api_", key, NULL);
	const char *name = unnamed;
	json_t *members;
	uint64_t pkey;
	int ipoib;

	if (!text_parse_number(key, PKEY_DEFAULT, &pkey) || !pkey ||
	    json_unpack(saved, "{s?s sb so !}", "name", &name, "ipoib", &ipoib, "members",
			&members))
		return NULL;
	struct partition *partition = partition_new(name, pkey, (struct origin){ "the API" });

	if (ipoib)
		partition_add_group(partition, partition_broadcast_group(partition));
	if (!add_members(partition, members))
		partition_unref(g_steal_pointer(&partition));
	return partition;
}

static GPtrArray *build(json_t *saved, GError **error)
{
	g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(partition_unref);
	size_t members = 0;
	const char *key;
	json_t *each;

	json_object_foreach(saved, key, each)
	{
		struct partition *partition = build_one(key, each);

		if (!partition) {
			error_fail(error, "partition \"%s\" is malformed", text_shown(key).text);
			return NULL;
		}
		g_ptr_array_add(partitions, partition);
		members += partition->members->len;
	}
	if (members <= MOST_MEMBERS)
		return g_steal_pointer(&partitions);
	error_fail(error, "the API's partitions may have %d members in all", MOST_MEMBERS);
	return NULL;
}

static void clear_edition(void *data)
{
	struct edition *edition = data;

	json_decref(edition->saved);
	g_ptr_array_unref(edition->partitions);
	g_bytes_unref(edition->text);
}

static void edition_unref(struct edition *edition)
{
	g_atomic_rc_box_release_full(edition, clear_edition);
}

typedef struct edition Edition;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edition, edition_unref)

static struct edition *edition_new(json_t *saved, GError **error)
{
	GPtrArray *partitions = build(saved, error);

	if (!partitions)
		return NULL;
	json_auto_t *file = json_pack("{si sO}", "version", FORMAT_VERSION, "partitions", saved);
	char *text = json_dumps(file, JSON_COMPACT);
	struct edition edition = { json_incref(saved), partitions,
				   g_bytes_new_take(text, strlen(text)) };

	return g_atomic_rc_box_dup(sizeof edition, &edition);
}

static struct edition *edition_parse(const char *data, size_t size, GError **error)
{
	json_error_t why;
	json_auto_t *file = json_loadb(data, size, JSON_REJECT_DUPLICATES, &why);
	json_t *saved = json_object_get(file, "partitions");

	if (!file)
		error_fail(error, "line %d: %s", MAX(why.line, 1), text_shown(why.text).text);
	else if (json_integer_value(json_object_get(file, "version")) != FORMAT_VERSION ||
		 !json_is_object(saved))
		error_fail(
			error,
			"this is not version %d of the format, so a newer weftd may have written it",
			FORMAT_VERSION);
	else
		return edition_new(saved, error);
	return NULL;
}

static struct edition *read_file(const char *path, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct text *text = path ? text_open(path, TEXT_CONFIG_BYTES, &failure) : NULL;
	json_auto_t *none = json_object();

	if (!path || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
	    g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOTDIR))
		return edition_new(none, error);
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

	return g_atomic_rc_box_acquire(overlay->edition);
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
	g_autofree char *key = g_strdup_printf("0x%04x", pkey);
	g_autoptr(Edition) edition = current(overlay);

	return json_deep_copy(json_object_get(edition->saved, key));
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
	overlay->edition = g_atomic_rc_box_acquire(edition);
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

/* On any other manager, the master's copy would replace a change. */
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
	g_autofree char *key = g_strdup_printf("0x%04x", pkey);
	g_autoptr(Edition) before = current(overlay);
	json_auto_t *saved = json_copy(before->saved);

	if (partition)
		json_object_set(saved, key, partition);
	else
		json_object_del(saved, key);
	if (json_equal(saved, before->saved))
		return 0;
	g_autoptr(Edition) edition = edition_new(saved, error);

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
			"the master's partitions replace those that were made here through the API, which are now in %s",
			aside);
	if (error || !write_file(overlay->path, edition, &error))
		journal_write(overlay->journal, JOURNAL_ERROR, "partition",
			      "%s. The copy of the master's partitions will not outlast a restart",
			      error->message);
}

static void copy_saved(void *context G_GNUC_UNUSED)
{
}

static bool import_partitions(void *context, GBytes *text, GError **error)
{
	struct overlay *overlay = context;
	g_autoptr(Edition) before = current(overlay);
	g_autoptr(Edition) edition = g_bytes_equal(text, before->text)
					     ? g_atomic_rc_box_acquire(before)
					     : edition_parse(g_bytes_get_data(text, NULL) ?: "",
							     g_bytes_get_size(text), error);

	if (!edition)
		return false;
	if (edition != before) {
		if (!overlay->is_copy && before->partitions->len &&
		    !json_equal(edition->saved, before->saved) &&
		    g_atomic_pointer_compare_and_exchange(&overlay->displaced, NULL, before))
			before = NULL;
		install(overlay, edition);
		tell_manager(overlay);
		if (overlay->path)
			loop_offload(overlay->loop, save_copy, copy_saved, overlay);
	}
	overlay->is_copy = true;
	return true;
}

struct replica_cargo overlay_as_cargo(struct overlay *overlay)
{
	return (struct replica_cargo){ export_partitions, import_partitions, overlay };
}
