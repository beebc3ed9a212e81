#include "fabric/route_policy.h"

#include "fabric/error.h"
#include "fabric/port_group.h"

static const char *const names[ENGINE_COUNT] = {
	[ENGINE_AUTO] = "auto",
	[ENGINE_MINHOP] = "minhop",
	[ENGINE_UPDN] = "updn",
	[ENGINE_DNUP] = "dnup",
	[ENGINE_FTREE] = "ftree",
	[ENGINE_DOR] = "dor",
	[ENGINE_SSSP] = "sssp",
	[ENGINE_DFSSSP] = "dfsssp",
	[ENGINE_LASH] = "lash",
	[ENGINE_NUE] = "nue",
	[ENGINE_TORUS_2QOS] = "torus-2QoS",
	[ENGINE_FILE] = "file",
	[ENGINE_SHORTESTPATH] = "shortestpath",
	[ENGINE_DGSHORTESTPATH] = "dgshortestpath",
	[ENGINE_FATTREE] = "fattree",
	[ENGINE_OPA_DOR] = "opa-dor",
	[ENGINE_HYPERCUBE] = "hypercube",
};

const char *engine_name(enum engine engine)
{
	return names[engine];
}

static enum engine engine_named(const char *name)
{
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		if (!g_ascii_strcasecmp(name, names[engine]))
			return engine;
	return ENGINE_COUNT;
}

static bool fail_unknown(const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		g_string_append_printf(known, "%s, ", names[engine]);
	return error_fail(error, "there is no routing engine '%s'; choose among %sno_fallback",
			  name, known->str);
}

bool route_policy_set_engines(struct route_policy *policy, const char *list, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(list, ", \t\r\n", -1);
	struct route_policy chosen = *policy;

	chosen.engine_count = 0;
	chosen.no_fallback = false;
	for (char **word = words; *word; word++) {
		enum engine engine = engine_named(*word);

		if (!g_ascii_strcasecmp(*word, "no_fallback"))
			chosen.no_fallback = true;
		else if (**word && engine == ENGINE_COUNT)
			return fail_unknown(*word, error);
		else if (**word && !memchr(chosen.engines, engine, chosen.engine_count))
			chosen.engines[chosen.engine_count++] = engine;
	}
	*policy = chosen;
	return true;
}

/* The last member's end, since the padding after it may hold anything. */
#define USED_BYTES(type, last) (offsetof(struct type, last) + sizeof((struct type){ 0 }.last))

static bool same_items(GArray *a, GArray *b, size_t used)
{
	if ((a ? a->len : 0) != (b ? b->len : 0))
		return false;
	for (size_t i = 0; a && b && i < a->len; i++)
		if (memcmp(a->data + i * g_array_get_element_size(a),
			   b->data + i * g_array_get_element_size(b), used) != 0)
			return false;
	return true;
}

static bool same_groups(const GPtrArray *a, const GPtrArray *b)
{
	if (!a || !b || a->len != b->len)
		return a == b;
	for (unsigned i = 0; i < a->len; i++)
		if (!port_group_equal(a->pdata[i], b->pdata[i]))
			return false;
	return true;
}

bool route_policy_equal(const struct route_policy *a, const struct route_policy *b)
{
	return a->engine_count == b->engine_count &&
	       !memcmp(a->engines, b->engines, a->engine_count) &&
	       a->no_fallback == b->no_fallback && a->most_lanes == b->most_lanes &&
	       !g_strcmp0(a->tables_path, b->tables_path) &&
	       !memcmp(a->dimension_size, b->dimension_size, sizeof a->dimension_size) &&
	       !memcmp(a->dimension_open, b->dimension_open, sizeof a->dimension_open) &&
	       same_items(a->roots, b->roots, sizeof(uint64_t)) &&
	       same_items(a->compute_nodes, b->compute_nodes, sizeof(uint64_t)) &&
	       same_items(a->io_nodes, b->io_nodes, sizeof(uint64_t)) &&
	       same_items(a->order, b->order, sizeof(uint64_t)) &&
	       same_groups(a->root_groups, b->root_groups) &&
	       same_groups(a->io_groups, b->io_groups) &&
	       same_groups(a->order_groups, b->order_groups) &&
	       same_items(a->hop_weights, b->hop_weights, USED_BYTES(hop_weight, weight)) &&
	       same_items(a->port_orders, b->port_orders, USED_BYTES(port_order, ports)) &&
	       same_items(a->torus_seeds, b->torus_seeds, USED_BYTES(torus_seed, dateline)) &&
	       same_items(a->dimension_ports, b->dimension_ports,
			  USED_BYTES(dimension_ports, minus));
}

static void add_members(GArray **guids, GPtrArray **groups, const struct fabric *fabric)
{
	if (*groups && !*guids)
		*guids = g_array_new(false, false, sizeof(uint64_t));
	for (unsigned i = 0; *groups && i < (*groups)->len; i++)
		fabric_each_port(port, fabric)
			if (port_is_live_end(fabric, port) &&
			    port_group_has((*groups)->pdata[i], fabric, port))
				g_array_append_val(*guids, fabric->ports[port].guid);
	*groups = NULL;
}

struct route_policy route_policy_for(const struct route_policy *policy, const struct fabric *fabric)
{
	struct route_policy copy = *policy;
	GArray **arrays[] = { &copy.roots,	 &copy.compute_nodes,  &copy.io_nodes,
			      &copy.order,	 &copy.hop_weights,    &copy.port_orders,
			      &copy.torus_seeds, &copy.dimension_ports };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		if (*arrays[i])
			*arrays[i] = g_array_copy(*arrays[i]);
	copy.tables_path = g_strdup(policy->tables_path);
	add_members(&copy.roots, &copy.root_groups, fabric);
	add_members(&copy.io_nodes, &copy.io_groups, fabric);
	add_members(&copy.order, &copy.order_groups, fabric);
	return copy;
}

void route_policy_clear(struct route_policy *policy)
{
	GArray *arrays[] = { policy->roots,	  policy->compute_nodes,  policy->io_nodes,
			     policy->order,	  policy->hop_weights,	  policy->port_orders,
			     policy->torus_seeds, policy->dimension_ports };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		if (arrays[i])
			g_array_unref(arrays[i]);
	g_clear_pointer(&policy->root_groups, g_ptr_array_unref);
	g_clear_pointer(&policy->io_groups, g_ptr_array_unref);
	g_clear_pointer(&policy->order_groups, g_ptr_array_unref);
	g_free(policy->tables_path);
	*policy = (struct route_policy){ 0 };
}
