/* The routing algorithm of opafm.xml, and what steers it. */
#include "files/opafm.h"

static bool read_group(struct opafm *file, const struct element *name, GPtrArray **groups)
{
	const struct port_group *group = name ? opafm_device_group(file, name) : NULL;

	if (!group)
		return !name;
	if (!*groups)
		*groups = g_ptr_array_new_with_free_func(port_group_unref);
	g_ptr_array_add(*groups, port_group_ref(group));
	return true;
}

static bool read_route_last(struct opafm *file, const char *path)
{
	return read_group(file, opafm_setting(file, path), &file->policy->routing->io_groups);
}

static bool read_fat_tree(struct opafm *file)
{
	/* The engine counts tiers for itself. */
	opafm_setting(file, "FatTreeTopology/TierCount");
	opafm_setting(file, "FatTreeTopology/FIsOnSameTier");
	return read_group(file, opafm_setting(file, "FatTreeTopology/CoreSwitches"),
			  &file->policy->routing->root_groups) &&
	       read_route_last(file, "FatTreeTopology/RouteLast");
}

static bool read_routing_order(struct opafm *file)
{
	struct element *order = opafm_setting(file, "DGShortestPathTopology/RoutingOrder");

	if (!element_find(order, "DeviceGroup"))
		return true;
	element_each_child(child, order)
		if (child->used && !read_group(file, child, &file->policy->routing->order_groups))
			return false;
	return true;
}

static bool read_dimension(struct opafm *file, struct element *dimension, unsigned index)
{
	struct route_policy *routing = file->policy->routing;
	uint64_t length = 0, plus, minus;
	bool toroidal = false;

	if (!opafm_check_children(file, dimension, "Toroidal Length", "PortPair") ||
	    !opafm_switch(file, element_find(dimension, "Toroidal"), &toroidal) ||
	    !opafm_number(file, element_find(dimension, "Length"), 0, UINT16_MAX, &length))
		return false;
	routing->dimension_size[index] = length;
	routing->dimension_open[index] = !toroidal;
	element_each_child(pair, dimension) {
		char *ports = pair->text;

		if (!element_is(pair, "PortPair"))
			continue;
		if (!config_parse_number(config_item(&ports, ","), NODE_MAX_PORTS, &plus) ||
		    !ports ||
		    !config_parse_number(text_skip_blanks(ports), NODE_MAX_PORTS, &minus) ||
		    !plus || !minus)
			return opafm_fail(file, pair,
					  "<PortPair> needs two port numbers, as in 1,2");
		g_array_append_vals(routing->dimension_ports,
				    &(struct dimension_ports){ index, plus, minus }, 1);
	}
	element_use_all(dimension);
	return true;
}

static bool read_torus(struct opafm *file)
{
	struct element *topology = opafm_setting(file, "MeshTorusTopology");
	unsigned count = 0;

	file->policy->routing->dimension_ports =
		g_array_new(false, false, sizeof(struct dimension_ports));
	element_each_child(child, topology) {
		if (!element_is(child, "Dimension"))
			continue;
		if (count == MAX_DIMENSIONS)
			return opafm_fail(file, child, "the limit is %d dimensions",
					  MAX_DIMENSIONS);
		if (!read_dimension(file, child, count++))
			return false;
	}
	return read_route_last(file, "MeshTorusTopology/RouteLast");
}

static bool read_hypercube(struct opafm *file)
{
	return read_route_last(file, "HypercubeTopology/RouteLast");
}

bool opafm_read_routing(struct opafm *file)
{
	static const struct {
		const char *name;
		enum engine engine;
		bool (*read)(struct opafm *file);
	} algorithms[] = {
		{ "shortestpath", ENGINE_SHORTESTPATH },
		{ "dgshortestpath", ENGINE_DGSHORTESTPATH, read_routing_order },
		{ "fattree", ENGINE_FATTREE, read_fat_tree },
		{ "dor", ENGINE_OPA_DOR, read_torus },
		{ "hypercube", ENGINE_HYPERCUBE, read_hypercube },
	};
	const struct element *chosen = opafm_setting(file, "RoutingAlgorithm");

	for (size_t i = 0; chosen && i < G_N_ELEMENTS(algorithms); i++) {
		if (config_is(chosen->text, algorithms[i].name)) {
			file->policy->options.routing_engine = engine_name(algorithms[i].engine);
			return !algorithms[i].read || algorithms[i].read(file);
		}
	}
	return !chosen ||
	       opafm_fail(file, chosen,
			  "\"%s\" is not shortestpath, dgshortestpath, fattree, dor or hypercube",
			  text_shown(chosen->text).text);
}
