/* Joins the administrator to the manager. */
#include "admin/private.h"
#include "fabric/error.h"

static void set_membership(void *manager, uint32_t group, port_id port, enum membership membership)
{
	manager_set_membership(manager, group, port, membership);
}

static void set_alias(void *manager, port_id port, unsigned index, uint64_t guid)
{
	manager_set_alias(manager, port, index, guid);
}

static void identified(void *context, enum dialect dialect)
{
	struct admin *admin = context;
	int failure = dialect == DIALECT_OPA ? admin_serve(admin, admin->hub, DIALECT_OPA) : 0;

	if (failure)
		journal_write(admin->journal, JOURNAL_ERROR, "administrator",
			      "cannot serve Omni-Path's SA records: %s", g_strerror(failure));
}

static void state_changed(void *admin, enum sm_state state)
{
	if (state != SM_MASTER)
		admin_suspend(admin);
}

static void published(void *context, const struct snapshot *before G_GNUC_UNUSED,
		      const struct snapshot *now)
{
	struct admin *admin = context;

	/* Before there are routes, silence makes hosts ask again, and a refusal would not. */
	if (manager_state(admin->outlet.context) == SM_MASTER &&
	    (now->tables || !now->fabric->switch_count))
		admin_publish(admin, now);
}

static void trap(void *admin, const uint8_t *notice, size_t size, port_id issuer)
{
	admin_forward_trap(admin, notice, size, issuer);
}

static void reregistered(void *admin, port_id port)
{
	admin_reregistered(admin, port);
}

struct admin *admin_new(struct mad_hub *hub, struct manager *manager, struct journal *journal,
			GError **error)
{
	static const struct manager_observer observer = {
		.identified = identified,
		.state_changed = state_changed,
		.published = published,
		.trap = trap,
		.reregistered = reregistered,
	};
	struct mad_port *port = mad_hub_port(hub);
	struct admin *admin = admin_new_core(
		port->loop, journal, (struct admin_outlet){ set_membership, set_alias, manager });
	int failure = admin_serve(admin, hub, DIALECT_IB);

	if (failure) {
		error_fail(
			error,
			"cannot take SA requests on %s port %u: %s. Is another subnet manager running there?",
			port->device, port->number, g_strerror(failure));
		admin_free(admin);
		return NULL;
	}
	manager_observe(manager, &observer, admin);
	return admin;
}
