#include <stdio.h>

#include "fabric/names.h"
#include "files/config.h"
#include "files/config_files.h"
#include "files/option_table.h"
#include "weft/command.h"

static gboolean omni_path;

static const GOptionEntry options[] = {
	{ "omni-path", 0, 0, G_OPTION_ARG_NONE, &omni_path, "Load as on an Omni-Path port" },
	{ 0 },
};

/* Keys show only as having been set. */
static json_t *changed_options(const struct options *given)
{
	json_t *changed = json_object();

	option_each_row(row) {
		if (!option_works(row) || row->alias)
			continue;

		g_autoptr(GString) value = g_string_new(NULL);
		g_autoptr(GString) usual = g_string_new(NULL);

		option_print(given, row, value);
		option_print(&default_options, row, usual);

		g_autofree char *text =
			g_utf8_make_valid(row->type == OPTION_KEY ? "(set)" : value->str, -1);

		if (!g_string_equal(value, usual))
			json_object_set_new(changed, row->name, json_string(text));
	}
	return changed;
}

static json_t *list_partitions(const struct policy *policy)
{
	json_t *list = json_array();

	policy_each_partition(partition, policy)
		json_array_append_new(list, json_pack("{sssisIsI}", "name",
						      harmless(partition->name, SIZE_MAX), "pkey",
						      partition->pkey, "member_rules",
						      (json_int_t)partition->members->len, "groups",
						      (json_int_t)partition->groups->len));
	return list;
}

static json_t *list_fabrics(const struct policy *policy)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];

		json_array_append_new(list,
				      json_pack("{sssisisisb}", "name",
						harmless(fabric->level.name, SIZE_MAX), "pkey",
						fabric->pkey, "sl", fabric->level.sl, "bandwidth",
						fabric->bandwidth, "security", fabric->security));
	}
	return list;
}

static void print_json(const struct policy *policy, const GPtrArray *notes)
{
	json_t *warnings = json_array();

	for (unsigned i = 0; i < notes->len; i++) {
		g_autofree char *note = g_utf8_make_valid(notes->pdata[i], -1);

		json_array_append_new(warnings, json_string(note));
	}
	command_print_json(json_pack("{sososososIsIsI}", "warnings", warnings, "options",
				     changed_options(&policy->options), "partitions",
				     list_partitions(policy), "virtual_fabrics",
				     list_fabrics(policy), "qos_rules",
				     (json_int_t)policy->qos_rules->len, "prefix_routes",
				     (json_int_t)policy->prefix_routes->len, "node_names",
				     (json_int_t)g_hash_table_size(policy->node_names)));
}

static void print_text(const struct policy *policy, const GPtrArray *notes)
{
	json_t *changed = changed_options(&policy->options), *value;
	const char *name;

	for (unsigned i = 0; i < notes->len; i++)
		fprintf(stderr, "warning: %s\n", (char *)notes->pdata[i]);
	printf("# Options that differ from the defaults\n");
	json_object_foreach(changed, name, value)
		printf("%s %s\n", name, json_string_value(value));
	json_decref(changed);
	printf("\n# %s\n", policy->virtual_fabrics->len ? "Virtual fabrics" : "Partitions");
	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];

		printf("%s: P_Key 0x%04x, SL %u, %u%% of the bandwidth, security %s\n",
		       harmless(fabric->level.name, SIZE_MAX), fabric->pkey, fabric->level.sl,
		       fabric->bandwidth, fabric->security ? "on" : "off");
	}

	g_autofree char *partitions =
		policy->virtual_fabrics->len ? NULL : partitions_to_string(policy);

	printf("%s\n# %u QoS rules, %u prefix routes, %u node names\n",
	       partitions ? partitions : "", policy->qos_rules->len, policy->prefix_routes->len,
	       g_hash_table_size(policy->node_names));
}

static enum exit_code run(char **arguments, GError **error)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(words, "weftd");
	for (char **word = arguments; *word; word++)
		if (word != arguments || strcmp(*word, "--") != 0)
			g_ptr_array_add(words, *word);

	struct command_line *line =
		command_line_parse((int)words->len, (char **)words->pdata, error);
	struct policy *policy =
		line ? config_load(line, omni_path ? DIALECT_OPA : DIALECT_IB, notes, error) : NULL;

	command_line_free(line);
	if (!policy)
		return EXIT_USAGE;
	(command_wants_json ? print_json : print_text)(policy, notes);
	policy_unref(policy);
	return EXIT_OK;
}

const struct command command_config = {
	.name = "config",
	.arguments = "[-- WEFTD-FLAG...]",
	.summary = "Check the manager's configuration, and show what it comes to",
	.details =
		"It reads the files that weftd would read with these flags, and touches no fabric.",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
