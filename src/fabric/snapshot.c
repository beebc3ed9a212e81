#include "fabric/snapshot.h"

#include "fabric/policy_view.h"

static void release_tree(void *tree)
{
	multicast_tree_unref(tree);
}

struct snapshot *snapshot_new(const struct fabric *fabric, const struct tables *tables,
			      const struct policy *policy)
{
	struct snapshot *snapshot = g_atomic_rc_box_new0(struct snapshot);

	snapshot->fabric = fabric_ref(fabric);
	snapshot->tables = tables ? tables_ref(tables) : NULL;
	snapshot->policy = policy ? policy_ref(policy) : NULL;
	snapshot->trees = g_ptr_array_new_with_free_func(release_tree);
	snapshot->managers = g_array_new(false, false, sizeof(struct known_manager));
	snapshot->quarantined = g_array_new(false, false, sizeof(struct quarantined));
	return snapshot;
}

struct snapshot *snapshot_ref(const struct snapshot *snapshot)
{
	return g_atomic_rc_box_acquire((struct snapshot *)snapshot);
}

static void release(void *box)
{
	struct snapshot *snapshot = box;

	fabric_unref(snapshot->fabric);
	tables_unref(snapshot->tables);
	policy_view_free(snapshot->view);
	policy_unref(snapshot->policy);
	g_ptr_array_unref(snapshot->trees);
	g_array_unref(snapshot->managers);
	g_array_unref(snapshot->quarantined);
}

void snapshot_unref(const struct snapshot *snapshot)
{
	if (snapshot)
		g_atomic_rc_box_release_full((struct snapshot *)snapshot, release);
}

const struct policy_view *snapshot_view(const struct snapshot *snapshot)
{
	struct policy_view **view = &((struct snapshot *)snapshot)->view;

	if (g_once_init_enter(view))
		g_once_init_leave(view, policy_view_new(snapshot->policy, snapshot->fabric));
	return *view;
}

void snapshot_inherit_view(struct snapshot *snapshot, const struct snapshot *earlier)
{
	const struct policy_view *view =
		earlier ? g_atomic_pointer_get(&((struct snapshot *)earlier)->view) : NULL;

	if (view && earlier->fabric == snapshot->fabric && earlier->policy == snapshot->policy)
		snapshot->view = policy_view_ref(view);
}
