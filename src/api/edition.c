#include "api/edition.h"

#include "fabric/error.h"
#include "files/text.h"

enum { FORMAT_VERSION = 1, MOST_MEMBERS = 500000 };

static bool add_members(struct partition *partition, json_t *members)
{
	const char *guid;
	json_t *terms;

	json_object_foreach(members, guid, terms) {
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

	json_object_foreach(saved, key, each) {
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
	json_decref(edition->changed);
	g_ptr_array_unref(edition->partitions);
	g_bytes_unref(edition->text);
}

struct edition *edition_ref(struct edition *edition)
{
	return g_atomic_rc_box_acquire(edition);
}

void edition_unref(struct edition *edition)
{
	g_atomic_rc_box_release_full(edition, clear_edition);
}

static struct edition *edition_new(json_t *saved, json_t *changed, GError **error)
{
	GPtrArray *partitions = build(saved, error);

	if (!partitions)
		return NULL;
	json_auto_t *file = json_pack("{si sO sO}", "version", FORMAT_VERSION, "partitions", saved,
				      "changed", changed);
	char *text = json_dumps(file, JSON_COMPACT);
	struct edition edition = { json_incref(saved), json_incref(changed), partitions,
				   g_bytes_new_take(text, strlen(text)) };

	return g_atomic_rc_box_dup(sizeof edition, &edition);
}

struct edition *edition_empty(void)
{
	json_auto_t *saved = json_object(), *changed = json_object();

	return edition_new(saved, changed, NULL);
}

struct key {
	char text[sizeof "0x7fff"];
};

static struct key key_of(uint16_t pkey)
{
	struct key key;

	g_snprintf(key.text, sizeof key.text, "0x%04x", pkey);
	return key;
}

static bool is_key(const char *text)
{
	uint64_t pkey;

	return text_parse_number(text, PKEY_DEFAULT, &pkey) && g_str_equal(key_of(pkey).text, text);
}

/* A partition that was written in by hand counts as older than any other. */
static json_t *read_times(json_t *saved, json_t *given, GError **error)
{
	json_auto_t *changed = json_object();
	const char *key;
	json_t *each;

	json_object_update(changed, given);
	json_object_foreach(saved, key, each)
		if (!json_object_get(changed, key))
			json_object_set_new(changed, key, json_integer(1));
	json_object_foreach(changed, key, each) {
		json_int_t time = json_integer_value(each);

		if (!is_key(key) || time < 1 || time > G_MAXINT64 / 2) {
			error_fail(error,
				   "\"%s\" is not a P_Key such as 0x001f, or its time is not valid",
				   text_shown(key).text);
			return NULL;
		}
	}
	return json_incref(changed);
}

struct edition *edition_parse(const char *data, size_t size, GError **error)
{
	json_error_t why;
	json_auto_t *file = json_loadb(data, size, JSON_REJECT_DUPLICATES, &why);
	json_t *saved = json_object_get(file, "partitions");

	if (!file) {
		error_fail(error, "line %d: %s", MAX(why.line, 1), text_shown(why.text).text);
		return NULL;
	}
	if (json_integer_value(json_object_get(file, "version")) != FORMAT_VERSION ||
	    !json_is_object(saved)) {
		error_fail(
			error,
			"this is not version %d of the format, so a newer weftd may have written it",
			FORMAT_VERSION);
		return NULL;
	}
	json_auto_t *changed = read_times(saved, json_object_get(file, "changed"), error);

	return changed ? edition_new(saved, changed, error) : NULL;
}

json_t *edition_get(const struct edition *edition, uint16_t pkey)
{
	return json_object_get(edition->saved, key_of(pkey).text);
}

static json_int_t time_of(const struct edition *edition, const char *key)
{
	return json_integer_value(json_object_get(edition->changed, key));
}

static void put(json_t *saved, json_t *changed, const char *key, json_t *partition, json_int_t time)
{
	if (partition)
		json_object_set(saved, key, partition);
	else
		json_object_del(saved, key);
	json_object_set_new(changed, key, json_integer(time));
}

struct edition *edition_with(const struct edition *edition, uint16_t pkey, json_t *partition,
			     GError **error)
{
	json_auto_t *saved = json_copy(edition->saved), *changed = json_copy(edition->changed);
	struct key key = key_of(pkey);

	/* A change is later than what it replaces, whatever the managers' clocks say. */
	put(saved, changed, key.text, partition,
	    MAX(g_get_real_time(), time_of(edition, key.text) + 1));
	return edition_new(saved, changed, error);
}

struct edition *edition_merge(const struct edition *masters, const struct edition *standbys,
			      GError **error)
{
	json_auto_t *saved = json_copy(masters->saved), *changed = json_copy(masters->changed);
	const char *key;
	json_t *time;

	json_object_foreach(standbys->changed, key, time) {
		if (json_integer_value(time) > time_of(masters, key))
			put(saved, changed, key, json_object_get(standbys->saved, key),
			    json_integer_value(time));
	}
	return edition_new(saved, changed, error);
}

bool edition_is_within(const struct edition *edition, const struct edition *later)
{
	const char *key;
	json_t *partition;

	json_object_foreach(edition->saved, key, partition) {
		if (!json_equal(partition, json_object_get(later->saved, key)))
			return false;
	}
	return true;
}
