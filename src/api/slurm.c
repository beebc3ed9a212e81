/*
 * topology.conf for Slurm's tree plugin. A switch there has hosts or switches below it, never both,
 * so each is ranked by its distance from the nearest host.
 */
#include <inttypes.h>

#include "api/export.h"
#include "fabric/names.h"
#include "files/text.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
#define ROOT_NAME "fabric"

enum { LONGEST_NAME = 60, ROOTS_TRIED = 64 };

struct rung {
	unsigned level; /* from 1; 0 if no host is to be reached from it */
	bool has_parent;
	GPtrArray *hosts; /* names */
	GArray *children; /* switch indexes */
	char *name;
};

struct ladder {
	const struct snapshot *snapshot;
	struct rung *rungs; /* by switch index */
	GArray *order;	    /* those with a level, lowest first */
	unsigned leaves, nameless;
};

/* By custom a description is "HOST ADAPTER"; one that its host has not set names the maker. */
static char *host_of(const char *name, const char **adapter)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	*adapter = name + length + strspn(name + length, " ");
	if (!g_ascii_isalnum(*name) || length > LONGEST_NAME ||
	    (name[length] && name[length] != ' ') || strstr(name, "Mellanox Technologies") ||
	    g_str_has_prefix(name, "localhost") || g_str_has_prefix(name, "0x") ||
	    g_str_has_prefix(name, "hfi1_"))
		return NULL;
	return g_strndup(name, length);
}

static void find_hosts(struct ladder *ladder, const char *pattern)
{
	const struct fabric *fabric = ladder->snapshot->fabric;

	fabric_each_port(id, fabric) {
		port_id hop = port_last_hop(fabric, id);

		if (port_is_on_switch(fabric, id) || hop == NO_PORT ||
		    port_node(fabric, id)->type != NODE_ADAPTER ||
		    !node_is_host(port_node(fabric, id)))
			continue;
		struct name name =
			name_of_node(ladder->snapshot->policy, fabric, fabric->ports[id].node);
		const char *adapter;
		g_autofree char *host = host_of(name.text, &adapter);
		uint32_t index = port_node(fabric, hop)->switch_index;
		struct rung *rung = &ladder->rungs[index];

		ladder->nameless += !host;
		if (!host || (pattern && !g_pattern_match_simple(pattern, adapter)))
			continue;
		if (!rung->level)
			g_array_append_val(ladder->order, index);
		rung->level = 1;
		if (!g_ptr_array_find_with_equal_func(rung->hosts, host, g_str_equal, NULL))
			g_ptr_array_add(rung->hosts, g_steal_pointer(&host));
	}
	ladder->leaves = ladder->order->len;
}

static void rank_switches(struct ladder *ladder)
{
	const struct fabric *fabric = ladder->snapshot->fabric;

	for (unsigned i = 0; i < ladder->order->len; i++) {
		uint32_t index = g_array_index(ladder->order, uint32_t, i);
		struct rung *rung = &ladder->rungs[index];

		node_each_port(id, &fabric->nodes[fabric->switches[index]]) {
			port_id peer = fabric->ports[id].peer;

			if (peer == NO_PORT || !port_is_on_switch(fabric, peer))
				continue;
			uint32_t other = port_node(fabric, peer)->switch_index;
			struct rung *above = &ladder->rungs[other];
			GArray *children = above->children;

			if (!above->level) {
				above->level = rung->level + 1;
				g_array_append_val(ladder->order, other);
			}
			if (above->level != rung->level + 1)
				continue;
			rung->has_parent = true;
			if (!children->len ||
			    g_array_index(children, uint32_t, children->len - 1) != index)
				g_array_append_val(children, index);
		}
	}
}

/* Its own name if that is fit and no other has it, otherwise its GUID. */
static void name_switches(struct ladder *ladder)
{
	const struct fabric *fabric = ladder->snapshot->fabric;
	g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		char *name =
			g_strdup(node_name(ladder->snapshot->policy, fabric, fabric->switches[i]));

		ladder->rungs[i].name = g_strcanon(name, NAME_CHARACTERS, '_');
		g_hash_table_insert(uses, g_strdup(name),
				    g_hash_table_contains(uses, name) ? uses : NULL);
	}
	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		char **name = &ladder->rungs[i].name;

		if (!g_hash_table_lookup(uses, *name) && g_ascii_isalpha(**name) &&
		    strlen(*name) <= LONGEST_NAME && !g_str_has_prefix(*name, "guid-") &&
		    !g_str_equal(*name, ROOT_NAME))
			continue;
		g_free(*name);
		*name = g_strdup_printf("guid-%016" PRIx64,
					fabric->nodes[fabric->switches[i]].guid);
	}
}

static bool covers_every_leaf(const struct ladder *ladder, unsigned place)
{
	g_autofree bool *below = g_new0(bool, ladder->snapshot->fabric->switch_count);
	unsigned leaves = 0;

	below[g_array_index(ladder->order, uint32_t, place)] = true;
	for (unsigned i = place + 1; i--;) {
		uint32_t index = g_array_index(ladder->order, uint32_t, i);
		const struct rung *rung = &ladder->rungs[index];

		leaves += below[index] && rung->level == 1;
		for (unsigned child = 0; below[index] && child < rung->children->len; child++)
			below[g_array_index(rung->children, uint32_t, child)] = true;
	}
	return leaves == ladder->leaves;
}

/* Slurm starts no job on hosts that share no switch, as in a torus or a dragonfly. */
static void put_root(const struct ladder *ladder, GString *out)
{
	const char *before = "# No switch is above every host, so this one stands for the whole.\n"
			     "SwitchName=" ROOT_NAME " Switches=";

	for (unsigned i = 1; i <= MIN(ladder->order->len, ROOTS_TRIED); i++)
		if (covers_every_leaf(ladder, ladder->order->len - i))
			return;
	for (unsigned i = 0; i < ladder->order->len; i++) {
		const struct rung *rung = &ladder->rungs[g_array_index(ladder->order, uint32_t, i)];

		if (!rung->has_parent) {
			g_string_append_printf(out, "%s%s", before, rung->name);
			before = ",";
		}
	}
	g_string_append_c(out, '\n');
}

static void put_switches(const struct ladder *ladder, GString *out)
{
	g_string_append(out, "# topology.conf for TopologyPlugin=topology/tree, made by Weft.\n");
	if (ladder->nameless)
		g_string_append_printf(out,
				       "# Left out, since they name no host: %u adapter ports.\n",
				       ladder->nameless);
	for (unsigned i = 0; i < ladder->order->len; i++) {
		const struct rung *rung = &ladder->rungs[g_array_index(ladder->order, uint32_t, i)];

		g_string_append_printf(out, "SwitchName=%s %s=", rung->name,
				       rung->level == 1 ? "Nodes" : "Switches");
		for (unsigned host = 0; host < rung->hosts->len; host++)
			g_string_append_printf(out, "%s,", (char *)rung->hosts->pdata[host]);
		for (unsigned child = 0; child < rung->children->len; child++)
			g_string_append_printf(
				out, "%s,",
				ladder->rungs[g_array_index(rung->children, uint32_t, child)].name);
		out->str[out->len - 1] = '\n';
	}
	put_root(ladder, out);
}

bool export_slurm(const struct snapshot *snapshot, const char *adapter, GString *out,
		  GError **error)
{
	uint32_t count = snapshot->fabric->switch_count;
	g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
	g_autofree struct rung *rungs = g_new(struct rung, count + 1);
	g_autofree char *pattern = adapter ? g_utf8_make_valid(adapter, -1) : NULL;
	struct ladder ladder = { snapshot, rungs, order };

	for (uint32_t i = 0; i < count; i++)
		rungs[i] = (struct rung){ .hosts = g_ptr_array_new_with_free_func(g_free),
					  .children = g_array_new(false, false, sizeof(uint32_t)) };
	find_hosts(&ladder, pattern);
	rank_switches(&ladder);
	name_switches(&ladder);
	if (ladder.leaves)
		put_switches(&ladder, out);
	else
		error_fail(
			error,
			"no adapter on a switch is called \"HOST %s\"; `weft nodes` shows their names",
			adapter ? text_shown(adapter).text : "ADAPTER");
	for (uint32_t i = 0; i < count; i++) {
		g_ptr_array_unref(rungs[i].hosts);
		g_array_unref(rungs[i].children);
		g_free(rungs[i].name);
	}
	return ladder.leaves;
}
