/*
 * Keeps a standby's groups, services, subscriptions and drains in step with a master that is Weft
 * too, so that a takeover loses none of them. The standby asks; a master never waits for one.
 */
#pragma once

#include "admin/admin.h"

/* Where the port will not have the class, this says so in the journal and does nothing. */
struct replica *replica_new(const struct manager_setup *setup, struct manager *manager,
			    struct admin *admin);

/*
 * State of a part above the administrator, which is copied with the rest. Both run on the loop.
 * An import merges. If a standby's export then differs from the master's, the master imports it.
 */
struct replica_cargo {
	GBytes *(*export)(void *context); /* the same pointer for as long as nothing has changed */
	bool (*import)(void *context, GBytes *bytes, GError **error);
	void *context;
};

void replica_carry(struct replica *replica, struct replica_cargo cargo);

/* Call it after admin_free() and before mad_hub_free(). */
void replica_free(struct replica *replica);
