/*
 * The subnet administrator: answers hosts' questions from the manager's snapshots, and keeps the
 * groups, services, subscriptions and aliases that they register. Calls are made on the loop.
 */
#pragma once

#include "manager/manager.h"

struct admin;

/*
 * Call it straight after manager_new(), before the loop runs. It serves while the manager is
 * master and has published a snapshot. NULL if the port will not have an administrator.
 */
struct admin *admin_new(struct mad_hub *hub, struct manager *manager, struct journal *journal,
			GError **error);

/* Call it after manager_free() and before mad_hub_free(). */
void admin_free(struct admin *admin);
