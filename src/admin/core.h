/* The administrator with no manager behind it: admin_new() joins the two, and tests stand in. */
#pragma once

#include "admin/admin.h"

/* What the administrator wants written to the fabric. */
struct admin_outlet {
	void (*set_membership)(void *context, uint32_t group, port_id end_port,
			       enum membership membership);
	void (*set_alias)(void *context, port_id end_port, unsigned index, uint64_t guid);
	void *context;
};

struct admin *admin_new_core(struct loop *loop, struct journal *journal,
			     struct admin_outlet outlet);

/* Answers the requests that come through the hub, and sends Reports by it. 0 or a positive errno.
 */
int admin_serve(struct admin *admin, struct mad_hub *hub, enum dialect format);

/* Serves from this snapshot on. */
void admin_publish(struct admin *admin, const struct snapshot *snapshot);

/* Falls silent until the next snapshot, and then gives every membership and alias again. */
void admin_suspend(struct admin *admin);

/* As in struct manager_observer. */
void admin_forward_trap(struct admin *admin, const uint8_t *notice, size_t size, port_id issuer);
void admin_reregistered(struct admin *admin, port_id port);
