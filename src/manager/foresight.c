#include "manager/foresight.h"

#include "route/groundwork.h"

struct foresight {
	struct snapshot *snapshot; /* NULL once the work is over */
	struct groundwork *groundwork;
	atomic_bool unwanted;
};

static void compute(void *context)
{
	struct foresight *foresight = context;

	foresight->groundwork = groundwork_new(foresight->snapshot->fabric,
					       foresight->snapshot->tables, &foresight->unwanted);
}

static void computed(void *context)
{
	struct foresight *foresight = context;

	snapshot_unref(g_steal_pointer(&foresight->snapshot));
	if (foresight->unwanted) {
		groundwork_free(foresight->groundwork);
		g_free(foresight);
	}
}

void foresight_begin(struct manager *manager)
{
	if (manager->foresight || !manager->snapshot || !manager->snapshot->tables)
		return;
	manager->foresight = g_new0(struct foresight, 1);
	manager->foresight->snapshot = snapshot_ref(manager->snapshot);
	loop_offload(manager->loop, compute, computed, manager->foresight);
}

struct groundwork *foresight_take(struct manager *manager)
{
	struct foresight *foresight = g_steal_pointer(&manager->foresight);

	if (!foresight)
		return NULL;
	if (foresight->snapshot) {
		foresight->unwanted = true;
		return NULL;
	}
	struct groundwork *groundwork = foresight->groundwork;

	g_free(foresight);
	return groundwork;
}

void foresight_drop(struct manager *manager)
{
	groundwork_free(foresight_take(manager));
}
