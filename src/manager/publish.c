/* Hands the model to readers as an immutable snapshot. */
#include "manager/peers.h"
#include "manager/trees.h"
#include "manager/unicast.h"

void manager_publish(struct manager *manager, bool fabric_changed)
{
	fabric_changed |= trees_take_top_raised(manager);
	struct snapshot *before = manager->snapshot;
	struct fabric *fabric = fabric_changed || !before ? fabric_copy(manager->fabric)
							  : fabric_ref(before->fabric);
	struct snapshot *now = snapshot_new(fabric, unicast_installed(manager), manager->policy);

	fabric_unref(fabric);
	snapshot_inherit_view(now, before);
	now->serial = before ? before->serial + 1 : 1;
	g_ptr_array_extend_and_steal(now->trees, trees_in_force(manager));
	g_array_append_vals(now->quarantined, manager->quarantined->data,
			    manager->quarantined->len);
	peers_list(manager, now->managers);
	g_mutex_lock(&manager->snapshot_lock);
	manager->snapshot = now;
	g_mutex_unlock(&manager->snapshot_lock);
	manager_notify(manager, published, before, now);
	snapshot_unref(before);
}

const struct snapshot *manager_current(const struct manager *manager)
{
	return manager->snapshot;
}

struct snapshot *manager_snapshot(struct manager *manager)
{
	g_mutex_lock(&manager->snapshot_lock);
	struct snapshot *snapshot = manager->snapshot ? snapshot_ref(manager->snapshot) : NULL;

	g_mutex_unlock(&manager->snapshot_lock);
	return snapshot;
}
