/* ServiceRecord: what hosts advertise, in order of ID, GID and P_Key, each until its lease ends. */
#include "admin/private.h"
#include "admin/records.h"

static size_t end_of(wire_field field)
{
	return wire_offset(field) + wire_size(field);
}

static int compare_services(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
	return memcmp(a, b, end_of(SERVICE_PKEY));
}

static void service_free(void *key)
{
	struct service *service = key;

	loop_timer_stop(service->admin->loop, &service->lease);
	service->owner->services--;
	g_free(service);
}

GTree *services_new(void)
{
	return g_tree_new_full(compare_services, NULL, service_free, NULL);
}

static void service_remove(void *context)
{
	struct service *service = context;
	struct admin *admin = service->admin;

	g_tree_remove(admin->services, service);
	admin_changed(admin);
}

struct service *service_put(struct admin *admin, struct client *owner, const uint8_t *record,
			    uint32_t seconds)
{
	struct service *service = g_new(struct service, 1);

	*service = (struct service){ .admin = admin,
				     .owner = owner,
				     .expires = loop_now(admin->loop) + seconds * SECONDS };
	memcpy(service->record, record, SERVICE_RECORD_SIZE);
	owner->services++;
	g_tree_replace(admin->services, service, service);
	if (seconds != SERVICE_LEASE_FOREVER)
		loop_timer_start(admin->loop, &service->lease, seconds * SECONDS, service_remove,
				 service);
	admin_changed(admin);
	return service;
}

uint32_t service_seconds_left(const struct service *service)
{
	uint64_t now = MIN(loop_now(service->admin->loop), service->expires);

	return loop_timer_running(&service->lease)
		       ? (service->expires - now + SECONDS - 1) / SECONDS
		       : SERVICE_LEASE_FOREVER;
}

/* A service with no P_Key is for whoever can reach its port. */
static bool is_visible(const struct query *query, const struct service *service)
{
	uint16_t pkey = wire_get(service->record, SERVICE_PKEY);

	if (pkey & ~PKEY_FULL_MEMBER)
		return view_has_pkey(query->view, query->requester, pkey);
	return service->owner->port != NO_PORT && query_sees(query, service->owner->port);
}

/* The key takes part in the comparison, since knowing it is how a client names its service. */
static void offer(struct query *query, const struct service *service)
{
	static const uint8_t no_key[GID_SIZE];
	size_t at = query->reply->length;

	memcpy(query_candidate(query), service->record, SERVICE_RECORD_SIZE);
	query_offer(query);
	if (!query->trusted)
		wire_set_bytes(query->reply->data + at, SERVICE_KEY, no_key);
}

static unsigned list_services(struct query *query)
{
	uint8_t first[SERVICE_RECORD_SIZE] = { 0 };
	size_t fixed = !(query->mask & SERVICE_BY_ID)
			       ? 0
			       : end_of(query->mask & SERVICE_BY_GID ? SERVICE_GID : SERVICE_ID);

	query->compared &= ~(uint64_t)SERVICE_BY_LEASE;
	memcpy(first, query->wanted, fixed);
	for (GTreeNode *node = g_tree_lower_bound(query->admin->services, first);
	     node && memcmp(g_tree_node_key(node), first, fixed) == 0 && query_spend(query, 1);
	     node = g_tree_node_next(node))
		if (is_visible(query, g_tree_node_key(node)))
			offer(query, g_tree_node_key(node));
	return SA_OK;
}

/*
 * A service at a multicast address belongs to whoever registers it. Any other GID counts by its
 * GUID alone: osmtest, for one, sends the prefix with its bytes reversed.
 */
static unsigned find_owner(const struct query *query, const struct service *existing,
			   port_id *owner)
{
	const struct view *view = query->view;
	const uint8_t *gid = query->wanted + wire_offset(SERVICE_GID);
	uint16_t pkey = wire_get(query->wanted, SERVICE_PKEY);

	*owner = gid_is_multicast(gid) ? query->requester
				       : view_port(view, wire_get(gid, GID_GUID(WHOLE_GID)));
	if (existing && existing->owner->port != query->requester && !query->trusted)
		return SA_DENIED;
	/* The trusted may tidy up after a port that has gone. */
	if (*owner == NO_PORT && existing && query->method == METHOD_DELETE)
		*owner = query->requester;
	if (*owner == NO_PORT)
		return query->method == METHOD_DELETE ? SA_NO_RECORDS : SA_INVALID;
	if (!query_speaks_for(query, *owner))
		return SA_DENIED;
	if (pkey & ~PKEY_FULL_MEMBER && query->method == METHOD_SET &&
	    !(view_has_pkey(view, *owner, pkey) && view_has_pkey(view, query->requester, pkey)))
		return SA_INVALID;
	return SA_OK;
}

static unsigned set_service(struct query *query)
{
	struct admin *admin = query->admin;
	uint8_t *record = query->wanted;
	port_id port;

	if (!(query->mask & SERVICE_BY_ID) || !(query->mask & SERVICE_BY_GID))
		return SA_INVALID;
	if (!(query->mask & SERVICE_BY_LEASE))
		wire_set(record, SERVICE_LEASE, SERVICE_LEASE_FOREVER);

	const struct service *existing = g_tree_lookup(admin->services, record);
	unsigned status = find_owner(query, existing, &port);

	if (status)
		return status;

	struct client *owner = client_at(admin, port);

	if (!existing && (owner->services >= PORT_SERVICES_MAX ||
			  g_tree_nnodes(admin->services) >= SERVICES_MAX))
		return SA_NO_RESOURCES;
	query->compared = 0;
	offer(query, service_put(admin, owner, record, wire_get(record, SERVICE_LEASE)));
	return SA_OK;
}

static unsigned delete_service(struct query *query)
{
	struct service *service = g_tree_lookup(query->admin->services, query->wanted);
	port_id port;
	unsigned status = find_owner(query, service, &port);

	if (status || !service)
		return status ?: SA_NO_RECORDS;
	query->compared = 0;
	offer(query, service);
	service_remove(service);
	return SA_OK;
}

const struct record_type service_record = {
	SA_SERVICE,
	RECORD_REGISTERED | RECORD_FOR_ANY_HOST,
	.layout = &ib_service_layout,
	.list = list_services,
	.set = set_service,
	.delete = delete_service,
};
