#include "admin/path_ends.h"

static port_id router_to(const struct view *view, uint64_t prefix)
{
	const GArray *routes = view->policy->prefix_routes;

	for (unsigned i = 0; i < routes->len; i++) {
		const struct prefix_route *route = &g_array_index(routes, struct prefix_route, i);

		if (route->prefix && route->prefix != prefix)
			continue;
		if (route->guid) {
			port_id port = view_own_port(view, route->guid);

			return port != NO_PORT && port_node(view->fabric, port)->type == NODE_ROUTER
				       ? port
				       : NO_PORT;
		}
		view_each_end(port, view)
			if (port_node(view->fabric, port)->type == NODE_ROUTER)
				return port;
		break;
	}
	return NO_PORT;
}

struct end end_by_gid(const struct query *query, const uint8_t *gid, bool is_source)
{
	const struct view *view = query->view;
	struct end end = { NO_PORT, 0, wire_get(gid, GID_PREFIX(WHOLE_GID)),
			   wire_get(gid, GID_GUID(WHOLE_GID)) };

	if (!view_is_local(view, end.prefix)) {
		end.port = is_source ? NO_PORT : router_to(view, end.prefix);
	} else {
		end.port = view_port(view, end.guid);
		end.prefix = is_source ? end.prefix : view->options->subnet_prefix;
		if (end.port == NO_PORT && view->fabric->dialect == DIALECT_OPA &&
		    end.guid >> 32 == OPA_GUID_OF_LID >> 32) {
			end.lid = (uint32_t)end.guid;
			end.port = fabric_port_at(view->fabric, end.lid);
		}
	}
	if (end.port != NO_PORT && !query_sees(query, end.port))
		end.port = NO_PORT;
	return end;
}

static void add_end(struct side *side, struct end end)
{
	if (!side->count++) {
		side->one = end;
		return;
	}
	if (!side->many) {
		side->many = g_array_new(false, false, sizeof end);
		g_array_append_val(side->many, side->one);
	}
	g_array_append_val(side->many, end);
}

static void add_port(const struct query *query, struct side *side, port_id port, uint32_t lid)
{
	const struct view *view = query->view;
	struct end end = { port, lid, view->options->subnet_prefix };
	const uint64_t *aliases = NULL;
	unsigned count = 0;

	if (port == NO_PORT || !query_sees(query, port))
		return;
	end.guid = view->fabric->ports[port].guid;
	add_end(side, end);
	if (query->method != METHOD_GET)
		aliases = alias_table_of(view->aliases, end.guid, &count);
	for (unsigned i = 0; i < count; i++)
		if ((end.guid = aliases[i]))
			add_end(side, end);
}

bool side_find(struct query *query, bool is_source, struct side *side)
{
	const struct view *view = query->view;
	bool by_lid = query->mask & (is_source ? PATH_BY_SLID : PATH_BY_DLID);
	uint32_t lid =
		is_source ? wire_get(query->wanted, PATH_SLID) : wire_get(query->wanted, PATH_DLID);
	port_id port = by_lid ? fabric_port_at(view->fabric, lid) : NO_PORT;

	if (query->mask & (is_source ? PATH_BY_SGID : PATH_BY_DGID)) {
		struct end end = end_by_gid(
			query, query->wanted + wire_offset(is_source ? PATH_SGID : PATH_DGID),
			is_source);

		if (end.port == NO_PORT || (by_lid && port == NO_PORT))
			return true;
		end.lid = by_lid ? lid : end.lid;
		add_end(side, end);
		return !by_lid || port == end.port;
	}
	if (by_lid)
		add_port(query, side, port, lid);
	else if (query_spend(query, view->fabric->node_count))
		view_each_end(each, view)
			add_port(query, side, each, 0);
	return true;
}

void side_clear(struct side *side)
{
	if (side->many)
		g_array_unref(side->many);
}
