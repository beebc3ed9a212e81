#include "admin/view.h"

static bool same_basis(const struct snapshot *a, const struct snapshot *b)
{
	return a && b && a->fabric == b->fabric && a->tables == b->tables && a->policy == b->policy;
}

void view_move_to(struct view *view, const struct snapshot *snapshot)
{
	struct view old = *view;

	*view = (struct view){ .aliases = alias_table_ref(old.aliases) };
	if (snapshot) {
		bool same = same_basis(old.basis, snapshot);

		view->snapshot = snapshot_ref(snapshot);
		view->fabric = snapshot->fabric;
		view->policy = snapshot->policy;
		view->options = &snapshot->policy->options;
		view->basis = snapshot_ref(same ? old.basis : snapshot);
		view->paths = same && old.paths ? path_finder_ref(old.paths) : NULL;
	}
	view_clear(&old);
}

struct view view_copy(const struct view *view)
{
	if (view->snapshot) {
		snapshot_ref(view->snapshot);
		snapshot_ref(view->basis);
	}
	if (view->paths)
		path_finder_ref(view->paths);
	alias_table_ref(view->aliases);
	return *view;
}

void view_clear(struct view *view)
{
	snapshot_unref(view->snapshot);
	snapshot_unref(view->basis);
	path_finder_unref(view->paths);
	alias_table_unref(view->aliases);
	*view = (struct view){ 0 };
}

const struct path_finder *view_paths(struct view *view)
{
	if (!view->paths)
		view->paths = path_finder_new(view->basis);
	return view->paths;
}

port_id view_own_port(const struct view *view, uint64_t guid)
{
	port_id port = fabric_find_port(view->fabric, guid);

	return port != NO_PORT &&
			       fabric_port_at(view->fabric, view->fabric->ports[port].lid) == port
		       ? port
		       : NO_PORT;
}

port_id view_port(const struct view *view, uint64_t guid)
{
	port_id port = view_own_port(view, guid);

	return port != NO_PORT ? port : view_own_port(view, alias_table_owner(view->aliases, guid));
}

port_id view_next_end(const struct view *view, uint32_t lid)
{
	for (uint32_t top = fabric_top_lid(view->fabric); ++lid <= top;) {
		port_id port = fabric_port_at(view->fabric, lid);

		if (port != NO_PORT && view->fabric->ports[port].lid == lid)
			return port;
	}
	return NO_PORT;
}
