/* Partitions through the API: Weft's own calls, and those of UFM that ib-kubernetes makes. */
#include <inttypes.h>

#include "api/overlay.h"
#include "api/private.h"
#include "files/text.h"

static const struct table_shape partition_list = {
	"partitions",
	(const struct table_column[]){
		{ "pkey", TABLE_STRING, "Without the membership bit" },
		{ "name", TABLE_STRING, "As it was given" },
		{ "guids", TABLE_NUMBER, "Members that are named by GUID" },
		{ "groups", TABLE_NUMBER, "Multicast groups that exist from the start" },
		{ "origin", TABLE_STRING, "Where it is defined" },
		{ 0 },
	},
};

#define each_named_member(member, partition)                                               \
	for (const struct partition_member *(member) = (void *)(partition)->members->data; \
	     (member) &&                                                                   \
	     (member) < (struct partition_member *)(void *)(partition)->members->data +    \
				(partition)->members->len;                                 \
	     (member)++)                                                                   \
		if ((member)->guid)

static bool list_partitions(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct policy *policy = overlay_wanted(call->parts->overlay);

	policy_each_partition(partition, policy) {
		g_autofree char *pkey = g_strdup_printf("0x%04x", partition->pkey);
		unsigned guids = 0;

		each_named_member(member, partition) guids++;
		table_string(call->table, pkey);
		table_string(call->table, partition->name);
		table_number(call->table, guids);
		table_number(call->table, partition->groups->len);
		table_string(call->table, origin_name(partition->origin));
	}
	policy_unref(policy);
	return true;
}

static json_t *list_members(const struct partition *partition, const char *guid_format)
{
	json_t *list = json_array();

	each_named_member(member, partition) json_array_append_new(
		list, json_pack("{so ss sb}", "guid", json_sprintf(guid_format, member->guid),
				"membership", partition_membership_name(member->membership),
				"index0", member->index0));
	return list;
}

static bool parse_pkey(const char *word, uint16_t *pkey, GError **error)
{
	uint64_t value = 0;
	bool parsed = word && text_parse_number(word, UINT16_MAX, &value);

	*pkey = value & ~PKEY_FULL_MEMBER;
	return (parsed && *pkey) ||
	       error_fail(error, "pkey cannot be \"%s\"; give a string from 0x0001 to 0x7fff",
			  text_shown(word ? word : "").text);
}

static bool get_partition(struct api_call *call, GError **error)
{
	uint16_t pkey;

	if (!parse_pkey(api_argument(call, "pkey"), &pkey, error))
		return false;
	struct policy *policy = overlay_wanted(call->parts->overlay);
	const struct partition *partition = policy_partition(policy, pkey);

	if (partition)
		call->json = json_pack("{so so so so}", "pkey", json_sprintf("0x%04x", pkey),
				       "name", report_text("%s", partition->name), "origin",
				       report_text("%s", origin_name(partition->origin)), "members",
				       list_members(partition, "0x%016" PRIx64));
	policy_unref(policy);
	return call->json || api_fail(error, API_NOT_FOUND, "no partition has P_Key 0x%04x", pkey);
}

/* Gives each GUID of the list these terms, which are taken over, or removes it if there are none.
 */
static bool edit_members(json_t *partition, const json_t *guids, json_t *terms, GError **error)
{
	json_auto_t *owned = terms;
	json_t *members = json_object_get(partition, "members");

	if (guids && !json_is_array(guids))
		return error_fail(error, "GUIDs go in an array of strings");
	for (size_t i = 0; i < json_array_size(guids); i++) {
		const char *word = json_string_value(json_array_get(guids, i));
		uint64_t guid;

		if (!word || !text_parse_guid(word, &guid) || !guid)
			return error_fail(
				error, "GUID %zu cannot be \"%s\"; give a string of 16 hex digits",
				i + 1, text_shown(word ? word : "").text);
		json_auto_t *key = report_guid(guid);

		if (owned)
			json_object_set(members, json_string_value(key), owned);
		else
			json_object_del(members, json_string_value(key));
	}
	return true;
}

static json_t *terms_of(bool full, bool index0)
{
	return json_pack("{sb sb}", "full", full, "index0", index0);
}

static bool unpack_body(const struct api_call *call, GError **error, const char *format, ...)
{
	json_error_t why;
	va_list arguments;

	va_start(arguments, format);
	bool fits = !json_vunpack_ex(call->body, &why, 0, format, arguments);

	va_end(arguments);
	return fits || error_fail(error, "in the body: %s", why.text);
}

/* A limited manager could not answer hosts, and the API could not be told which port that is. */
static bool has_limited_member(json_t *partition)
{
	const char *guid;
	json_t *terms;

	json_object_foreach(json_object_get(partition, "members"), guid, terms)
		if (json_is_false(json_object_get(terms, "full")))
			return true;
	return false;
}

static bool commit(struct api_call *call, uint16_t pkey, json_t *partition, GError **error)
{
	const struct api_parts *parts = call->parts;
	struct policy *configured = overlay_configured(parts->overlay);
	bool virtual_fabrics = configured->virtual_fabrics->len;

	policy_unref(configured);
	if (virtual_fabrics)
		return api_fail(
			error, API_CONFLICT,
			"this fabric's partitions come from its virtual fabrics; change opafm.xml");
	if (pkey == PKEY_DEFAULT && has_limited_member(partition))
		return api_fail(error, API_CONFLICT,
				"the API adds only full members to the default partition");
	int changed = overlay_put(parts->overlay, pkey, partition, error);

	if (changed > 0)
		journal_write(parts->journal, JOURNAL_INFO, "partition",
			      "partition 0x%04x now has %zu members from the API", pkey,
			      json_object_size(json_object_get(partition, "members")));
	call->json = json_pack("{so sb}", "pkey", json_sprintf("0x%04x", pkey), "changed", changed);
	return changed >= 0;
}

static json_t *empty_partition(bool ipoib)
{
	return json_pack("{sb s{}}", "ipoib", ipoib, "members");
}

static bool put_partition(struct api_call *call, GError **error)
{
	const char *name = NULL;
	int ipoib = false, index0 = false;
	uint16_t pkey;

	if (!parse_pkey(api_argument(call, "pkey"), &pkey, error) ||
	    !unpack_body(call, error, "{s?s s?b s?b}", "name", &name, "ipoib", &ipoib, "index0",
			 &index0))
		return false;
	if (name && !g_regex_match_simple("\\A[A-Za-z0-9_.-]{1,64}\\z", name, 0, 0))
		return error_fail(error, "a name has 1 to 64 letters, digits, dots, dashes or _");
	json_auto_t *partition = empty_partition(ipoib);

	if (name)
		report_add(partition, "name", json_string(name));
	return edit_members(partition, json_object_get(call->body, "limited"),
			    terms_of(false, index0), error) &&
	       edit_members(partition, json_object_get(call->body, "full"), terms_of(true, index0),
			    error) &&
	       commit(call, pkey, partition, error);
}

static bool delete_partition(struct api_call *call, GError **error)
{
	uint16_t pkey;

	if (!parse_pkey(api_argument(call, "pkey"), &pkey, error))
		return false;
	struct policy *configured = overlay_configured(call->parts->overlay);
	const struct partition *fixed = policy_partition(configured, pkey);
	bool done = commit(call, pkey, NULL, error);

	if (done)
		report_add(call->json, "remains",
			   fixed ? report_text("%s", origin_name(fixed->origin)) : json_null());
	policy_unref(configured);
	return done;
}

static bool ufm_version(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	call->json = json_pack("{ss}", "ufm_release_version", "weft-" WEFT_VERSION);
	return true;
}

static bool ufm_list(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct policy *policy = overlay_wanted(call->parts->overlay);

	call->json = json_object();
	policy_each_partition(partition, policy) {
		g_autofree char *pkey = g_strdup_printf("0x%04x", partition->pkey);

		report_add(call->json, pkey,
			   json_pack("{so sb so}", "partition", report_text("%s", partition->name),
				     "ip_over_ib", partition->groups->len > 0, "guids",
				     list_members(partition, "%016" PRIx64)));
	}
	policy_unref(policy);
	return true;
}

static bool ufm_add(struct api_call *call, GError **error)
{
	const char *word = NULL, *membership = "full";
	int ipoib = true, index0 = false;
	json_t *guids = NULL;
	uint16_t pkey;

	if (!unpack_body(call, error, "{ss so s?s s?b s?b}", "pkey", &word, "guids", &guids,
			 "membership", &membership, "ip_over_ib", &ipoib, "index0", &index0) ||
	    !parse_pkey(word, &pkey, error))
		return false;
	bool full = g_str_equal(membership, "full");

	if (!full && !g_str_equal(membership, "limited"))
		return error_fail(error, "membership is full or limited");
	json_auto_t *partition = overlay_get(call->parts->overlay, pkey);

	if (!partition)
		partition = empty_partition(false);
	if (ipoib)
		report_add(partition, "ipoib", json_true());
	return edit_members(partition, guids, terms_of(full, index0), error) &&
	       commit(call, pkey, partition, error);
}

/* Saying "removed" of a port that a file keeps in the partition would leave a tenant exposed. */
static bool none_is_configured(const struct api_call *call, uint16_t pkey, const json_t *guids,
			       GError **error)
{
	struct policy *configured = overlay_configured(call->parts->overlay);
	const struct partition *fixed = policy_partition(configured, pkey);
	json_auto_t *asked = empty_partition(false);
	bool none = edit_members(asked, guids, json_true(), error);

	if (fixed)
		each_named_member(member, fixed)
		{
			json_auto_t *guid = report_guid(member->guid);

			if (none && json_object_get(json_object_get(asked, "members"),
						    json_string_value(guid)))
				none = api_fail(error, API_CONFLICT,
						"%s is a member by %s; remove it there",
						json_string_value(guid),
						origin_name(fixed->origin));
		}
	policy_unref(configured);
	return none;
}

static bool ufm_remove(struct api_call *call, GError **error)
{
	const char *word = NULL;
	json_t *guids = NULL;
	uint16_t pkey;

	if (!unpack_body(call, error, "{ss so}", "pkey", &word, "guids", &guids) ||
	    !parse_pkey(word, &pkey, error) || !none_is_configured(call, pkey, guids, error))
		return false;
	json_auto_t *partition = overlay_get(call->parts->overlay, pkey);

	edit_members(partition, guids, NULL, NULL);
	bool unused = !json_object_get(partition, "name") &&
		      !json_object_size(json_object_get(partition, "members"));

	return commit(call, pkey, unused ? NULL : partition, error);
}

/* clang-format off */
#define PKEY { "pkey", "string", "The P_Key, such as 0x0005" }
#define GUIDS { "guids", "array", "Port GUIDs" }
#define INDEX0 { "index0", "boolean", "The key goes first in these ports' tables" }

static const struct api_parameter by_pkey[] = { PKEY, { 0 } };

const struct api_route partition_routes[] = {
	{ "GET", "/api/v1/partitions", "Every partition", list_partitions, API_EARLY, .list = &partition_list },
	{ "GET", "/api/v1/partitions/{pkey}", "A partition's members that are named by GUID",
	  get_partition, API_EARLY, by_pkey },
	{ "PUT", "/api/v1/partitions/{pkey}", "Replace what the API has put in a partition",
	  put_partition, API_EARLY, by_pkey, .body = (const struct api_parameter[]){
		{ "name", "string", "For reports" },
		{ "ipoib", "boolean", "Make IPoIB's broadcast group" },
		{ "full", "array", "Port GUIDs of full members" },
		{ "limited", "array", "Port GUIDs of limited members" },
		INDEX0, { 0 } } },
	{ "DELETE", "/api/v1/partitions/{pkey}", "Remove what the API has put in a partition",
	  delete_partition, API_EARLY, by_pkey },
	{ "GET", "/ufmRest/app/ufm_version", "As UFM: the version", ufm_version, API_EARLY },
	{ "GET", "/ufmRest/resources/pkeys", "As UFM: every partition and its GUIDs", ufm_list, API_EARLY,
	  (const struct api_parameter[]){ { "guids_data", "boolean", "Always taken as true" }, { 0 } } },
	{ "POST", "/ufmRest/resources/pkeys", "As UFM: add GUIDs to a partition", ufm_add, API_EARLY,
	  .body = (const struct api_parameter[]){
		PKEY, GUIDS, INDEX0,
		{ "ip_over_ib", "boolean", "Make IPoIB's broadcast group (true)" },
		{ "membership", "string", "full, or limited" }, { 0 } } },
	{ "POST", "/ufmRest/actions/remove_guids_from_pkey", "As UFM: remove GUIDs from a partition",
	  ufm_remove, API_EARLY, .body = (const struct api_parameter[]){ PKEY, GUIDS, { 0 } } },
	{ 0 },
};
/* clang-format on */
