#include "api/overlay.h"

#include "api/route.h"
#include "files/output.h"
#include "files/text.h"

enum { FORMAT_VERSION = 1, MOST_MEMBERS = 500000 };

struct overlay {
	const char *path; /* interned */
	GMutex lock;
	json_t *saved;	       /* by P_Key; never changed, only replaced */
	GPtrArray *partitions; /* the same, as struct partition */
	struct policy *configured;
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

static json_t *read_file(const char *path, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct text *text = text_open(path, TEXT_CONFIG_BYTES, &failure);
	json_error_t why;

	if (!text) {
		if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
		    g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOTDIR))
			return json_object();
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}
	json_auto_t *file = json_loadb(text->data, text->size, JSON_REJECT_DUPLICATES, &why);
	json_t *partitions = json_object_get(file, "partitions");
	bool known = json_integer_value(json_object_get(file, "version")) == FORMAT_VERSION &&
		     json_is_object(partitions);

	if (!file)
		text_fail_at(text, MAX(why.line, 0), error,
			     "%s; mend the file, or remove it to drop the API's partitions",
			     text_shown(why.text).text);
	else if (!known)
		text_fail_at(
			text, 0, error,
			"this is not version %d of the format; a newer weftd may have written it",
			FORMAT_VERSION);
	text_free(text);
	return known ? json_incref(partitions) : NULL;
}

struct overlay *overlay_open(const char *path, GError **error)
{
	struct overlay *overlay = g_new0(struct overlay, 1);

	g_mutex_init(&overlay->lock);
	overlay->path = g_intern_string(path);
	overlay->saved = path ? read_file(path, error) : json_object();
	if (overlay->saved && !(overlay->partitions = build(overlay->saved, error)))
		g_prefix_error(error, "%s: ", path);
	if (!overlay->partitions)
		overlay_free(g_steal_pointer(&overlay));
	return overlay;
}

void overlay_free(struct overlay *overlay)
{
	if (!overlay)
		return;
	json_decref(overlay->saved);
	g_clear_pointer(&overlay->partitions, g_ptr_array_unref);
	policy_unref(overlay->configured);
	g_mutex_clear(&overlay->lock);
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
	g_mutex_lock(&overlay->lock);
	g_autoptr(GPtrArray) partitions = g_ptr_array_ref(overlay->partitions);

	g_mutex_unlock(&overlay->lock);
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

json_t *overlay_get(struct overlay *overlay, uint16_t pkey)
{
	g_autofree char *key = g_strdup_printf("0x%04x", pkey);

	g_mutex_lock(&overlay->lock);
	json_auto_t *partition = json_incref(json_object_get(overlay->saved, key));

	g_mutex_unlock(&overlay->lock);
	return json_deep_copy(partition);
}

static bool write_file(const char *path, json_t *saved, GError **error)
{
	json_auto_t *file = json_pack("{si sO}", "version", FORMAT_VERSION, "partitions", saved);
	g_autofree char *text = json_dumps(file, JSON_COMPACT), *folder = g_path_get_dirname(path);
	g_autoptr(GError) failure = NULL;

	g_mkdir_with_parents(folder, 0755);
	return output_save(path, text, strlen(text), 0644, &failure) ||
	       api_fail(error, API_FAILED, "%s. Nothing was changed", failure->message);
}

int overlay_put(struct overlay *overlay, uint16_t pkey, json_t *partition, struct loop *loop,
		struct manager *manager, GError **error)
{
	g_autofree char *key = g_strdup_printf("0x%04x", pkey);
	json_auto_t *before = json_incref(overlay->saved), *saved = json_copy(before);

	if (partition)
		json_object_set(saved, key, partition);
	else
		json_object_del(saved, key);
	if (json_equal(saved, before))
		return 0;
	g_autoptr(GPtrArray) partitions = build(saved, error);

	if (!partitions || (overlay->path && !write_file(overlay->path, saved, error)))
		return -1;
	g_mutex_lock(&overlay->lock);
	json_decref(overlay->saved);
	overlay->saved = json_incref(saved);
	g_ptr_array_unref(overlay->partitions);
	overlay->partitions = g_ptr_array_ref(partitions);
	g_mutex_unlock(&overlay->lock);

	loop_enter(loop);
	struct policy *wanted = overlay_wanted(overlay);

	manager_set_policy(manager, wanted);
	loop_leave(loop);
	policy_unref(wanted);
	return 1;
}
