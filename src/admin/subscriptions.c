/* InformInfo and InformInfoRecord. A subscriber is always the port and queue pair that asked. */
#include "admin/records.h"
#include "admin/reports.h"
#include "fabric/held.h"

struct listener *listener_new(struct admin *admin, struct client *client,
			      const struct mad_address *address, enum dialect format)
{
	struct listener *listener = g_new(struct listener, 1);

	*listener = (struct listener){
		{ listener },
		{ listener },
		admin,
		client,
		*address,
		.format = format,
		.subscriptions = g_array_new(false, false, sizeof(struct subscription)),
		.in_line = { listener },
	};
	g_queue_push_tail_link(&admin->listeners, &listener->in_admin);
	g_queue_push_tail_link(&client->listeners, &listener->in_client);
	return listener;
}

static void count(struct listener *listener, int more)
{
	listener->client->subscriptions += more;
	listener->admin->counts.subscriptions += more;
	admin_changed(listener->admin);
}

void listener_free(struct listener *listener)
{
	reports_forget(listener);
	g_queue_unlink(&listener->admin->listeners, &listener->in_admin);
	g_queue_unlink(&listener->client->listeners, &listener->in_client);
	count(listener, -(int)listener->subscriptions->len);
	g_array_unref(listener->subscriptions);
	g_free(listener);
}

void listener_subscribe(struct listener *listener, const struct subscription *subscription)
{
	g_array_append_vals(listener->subscriptions, subscription, 1);
	count(listener, 1);
}

uint16_t home_pkey_at(const struct view *view, unsigned index, uint16_t otherwise)
{
	size_t size;
	const uint8_t *keys = held_get(view->fabric, view->fabric->home, HELD_PKEYS, &size);

	return index < size / 2 ? wire_get(keys + 2 * (size_t)index, PKEY_ENTRY) : otherwise;
}

unsigned home_pkey_index(const struct view *view, uint16_t pkey, unsigned otherwise)
{
	int index = held_pkey_index(view->fabric, view->fabric->home, pkey);

	return index < 0 ? otherwise : (unsigned)index;
}

static struct listener *find_listener(const struct client *client, uint32_t qp, enum dialect format)
{
	for (GList *each = client->listeners.head; each; each = each->next) {
		struct listener *listener = each->data;

		if (listener->address.qp == qp && listener->format == format)
			return listener;
	}
	return NULL;
}

static bool has_gid(const struct inform_layout *layout, const uint8_t *info)
{
	return wire_get(info, GID_PREFIX(layout->gid)) || wire_get(info, GID_GUID(layout->gid));
}

static bool same_interest(const struct inform_layout *layout, const uint8_t *a, const uint8_t *b)
{
	const wire_field fields[] = { GID_PREFIX(layout->gid),
				      GID_GUID(layout->gid),
				      layout->is_generic,
				      layout->type,
				      layout->trap,
				      layout->producer,
				      layout->lid_begin,
				      layout->lid_end };

	for (size_t i = 0; i < G_N_ELEMENTS(fields) - (has_gid(layout, a) ? 2 : 0); i++)
		if (wire_get(a, fields[i]) != wire_get(b, fields[i]))
			return false;
	return true;
}

static struct subscription *find_subscription(const struct listener *listener, const uint8_t *info)
{
	if (listener)
		each_subscription(subscription, listener)
			if (same_interest(&inform_layouts[listener->format], subscription->info,
					  info))
				return subscription;
	return NULL;
}

/* Each notice is checked as it is sent, so a range may well take in ports that are hidden. */
static bool may_subscribe(const struct query *query, const struct inform_layout *layout)
{
	const uint8_t *info = query->wanted;
	unsigned trap = wire_get(info, layout->trap);

	if (!query->trusted && wire_get(info, layout->is_generic) && trap >= TRAP_BAD_M_KEY &&
	    trap <= TRAP_BAD_P_KEY_AT_SWITCH)
		return false;
	if (!has_gid(layout, info))
		return true;

	port_id port = view_port(query->view, wire_get(info, GID_GUID(layout->gid)));

	return port != NO_PORT && query_sees(query, port);
}

/* A program that dies leaves its subscriptions behind, and they must not lock out its successor. */
static bool make_room(const struct admin *admin, const struct client *client,
		      const struct listener *keep)
{
	for (GList *each = client->listeners.head, *next;
	     each && client->subscriptions >= PORT_SUBSCRIPTIONS_MAX; each = next) {
		struct listener *listener = each->data;

		next = each->next;
		if (listener->silent && listener != keep)
			listener_free(listener);
	}
	return client->subscriptions < PORT_SUBSCRIPTIONS_MAX &&
	       admin->counts.subscriptions < SUBSCRIPTIONS_MAX;
}

static unsigned subscribe(struct query *query, const struct inform_layout *layout,
			  struct client *client)
{
	const struct mad_address *from = &query->request->address;
	struct listener *listener = find_listener(client, from->qp, query->format);
	struct subscription *known = find_subscription(listener, query->wanted);
	struct subscription fresh = { .trusted = query->trusted };

	if (!may_subscribe(query, layout))
		return SA_INVALID;
	if (!known && !make_room(query->admin, client, listener))
		return SA_NO_RESOURCES;
	memcpy(fresh.info, query->wanted, layout->size);
	wire_set(fresh.info, layout->qp, from->qp);
	listener = listener ?: listener_new(query->admin, client, from, query->format);
	listener->address = *from;
	listener->pkey = home_pkey_at(query->view, from->pkey_index, 0);
	if (known)
		*known = fresh;
	else
		listener_subscribe(listener, &fresh);
	return SA_OK;
}

/* The request names the queue pair, since the one that subscribed may be gone. */
static unsigned unsubscribe(struct query *query, const struct inform_layout *layout,
			    const struct client *client)
{
	uint32_t qp = wire_get(query->wanted, layout->qp) ?: query->request->address.qp;
	struct listener *listener = find_listener(client, qp, query->format);
	struct subscription *known = find_subscription(listener, query->wanted);

	if (!known)
		return SA_INVALID;
	g_array_remove_index(listener->subscriptions,
			     known - (struct subscription *)listener->subscriptions->data);
	count(listener, -1);
	if (!listener->subscriptions->len)
		listener_free(listener);
	return SA_OK;
}

static unsigned set_inform(struct query *query)
{
	const struct inform_layout *layout = &inform_layouts[query->format];
	unsigned wish = wire_get(query->wanted, layout->subscribe);

	/* A request that came by another way than the fabric has no queue pair to report to. */
	if (wish > 1 || query->request->address.lid == ADMIN_OWN_LID)
		return SA_INVALID;

	struct client *client = client_at(query->admin, query->requester);
	unsigned status =
		wish ? subscribe(query, layout, client) : unsubscribe(query, layout, client);

	memcpy(query_candidate(query), query->wanted, layout->size);
	query_keep(query);
	return status;
}

static void offer_client(struct query *query, const struct client *client)
{
	const struct inform_layout *layout = &inform_layouts[query->format];
	unsigned number = 0;

	if (!client->subscriptions || client->port == NO_PORT || !query_sees(query, client->port))
		return;
	for (GList *each = client->listeners.head; each; each = each->next) {
		const struct listener *listener = each->data;

		each_subscription(subscription, listener) {
			if (listener->format != query->format)
				break;

			uint8_t *record = query_candidate(query);
			uint8_t *info = record + wire_offset(layout->record_info);

			if (layout->record_gid)
				view_put_gid(query->view, record, layout->record_gid, client->guid);
			wire_set(record, layout->record_lid,
				 query->view->fabric->ports[client->port].lid);
			wire_set(record, layout->record_number, number++);
			memcpy(info, subscription->info, layout->size);
			if (!query->trusted)
				wire_set(info, layout->qp, 0);
			query_offer(query);
		}
	}
}

static unsigned list_informs(struct query *query)
{
	const struct inform_layout *layout = &inform_layouts[query->format];
	const struct view *view = query->view;

	if (query->mask & SA_COMPONENT(0)) {
		port_id port = layout->record_gid
				       ? view_own_port(view, wire_get(query->wanted,
								      GID_GUID(layout->record_gid)))
				       : fabric_port_at(view->fabric, wire_get(query->wanted,
									       layout->record_lid));

		query->compared &= ~SA_COMPONENT(0);
		if (port != NO_PORT)
			offer_client(query, client_at(query->admin, port));
	} else if (query_spend(query, query->admin->listeners.length)) {
		for (GList *each = query->admin->listeners.head; each; each = each->next) {
			const struct listener *listener = each->data;

			if (listener->client->listeners.head == &listener->in_client)
				offer_client(query, listener->client);
		}
	}
	return SA_OK;
}

const struct record_type ib_inform = {
	ATTR_INFORM_INFO,
	RECORD_FOR_ANY_HOST,
	.layout = &ib_inform_layout,
	.set = set_inform,
};

const struct record_type opa_inform = {
	ATTR_INFORM_INFO,
	RECORD_FOR_ANY_HOST,
	.layout = &opa_inform_layout,
	.set = set_inform,
};

const struct record_type ib_inform_record = {
	SA_INFORM_RECORD,
	RECORD_REGISTERED | RECORD_FOR_ANY_HOST,
	.layout = &ib_inform_record_layout,
	.list = list_informs,
};

const struct record_type opa_inform_record = {
	SA_INFORM_RECORD,
	RECORD_REGISTERED | RECORD_FOR_ANY_HOST,
	.layout = &opa_inform_record_layout,
	.list = list_informs,
};
