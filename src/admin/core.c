/* The administrator's life: requests in, replies out, and each new snapshot laid over the registry.
 */
#include "admin/groups.h"
#include "admin/reports.h"
#include "fabric/names.h"

/* Candidate records that a query may try before it has to wait its turn: about 100 microseconds. */
enum { BUDGET_AT_ONCE = 1500 };

struct admin *admin_new_core(struct loop *loop, struct journal *journal, struct admin_outlet outlet)
{
	struct admin *admin = g_new(struct admin, 1);

	*admin = (struct admin){
		.loop = loop,
		.journal = journal,
		.outlet = outlet,
		.observers = g_array_new(false, false, sizeof(struct observer_entry)),
		.view.aliases = alias_table_new(),
		.clients = clients_new(),
		.groups = groups_new(),
		.services = services_new(),
		.reports = reports_new(admin),
		.backlog = backlog_new(admin),
	};
	return admin;
}

void admin_free(struct admin *admin)
{
	if (!admin)
		return;
	if (admin->hub)
		mad_hub_leave(admin->hub, admin);
	admin->outlet = (struct admin_outlet){ 0 };
	g_array_set_size(admin->observers, 0);
	admin_clear(admin);
	backlog_free(admin->backlog);
	reports_free(admin->reports);
	groups_free(admin);
	g_tree_unref(admin->services);
	g_hash_table_unref(admin->clients);
	g_array_unref(admin->observers);
	view_clear(&admin->view);
	g_free(admin->reply.data);
	g_free(admin);
}

void admin_clear(struct admin *admin)
{
	while (admin->listeners.head)
		listener_free(admin->listeners.head->data);
	groups_clear(admin);
	g_tree_ref(admin->services);
	g_tree_destroy(admin->services);
	each_client(client, admin)
		aliases_drop(admin, client, &admin->view);
	g_hash_table_remove_all(admin->clients);
}

void admin_observe(struct admin *admin, const struct admin_observer *observer, void *context)
{
	struct observer_entry entry = { observer, context };

	g_array_append_val(admin->observers, entry);
}

void admin_changed(struct admin *admin)
{
	each_observer(entry, admin)
		if (entry->observer->changed)
			entry->observer->changed(entry->context);
}

struct admin_counts admin_counts(const struct admin *admin)
{
	struct admin_counts counts = admin->counts;

	counts.services = g_tree_nnodes(admin->services);
	counts.aliases = alias_table_size(admin->view.aliases);
	return counts;
}

void admin_send_reply(struct admin *admin, const struct query *query, admin_reply_fn *reply,
		      void *context)
{
	admin->counts.errors += mad_status(query->reply->data) != SA_OK;
	reply(context, &query->request->address, query->reply->data, query->reply->length);
}

static void note_dropped(struct admin *admin, const struct mad_packet *request)
{
	const struct view *view = &admin->view;
	port_id port =
		view->snapshot ? fabric_port_at(view->fabric, request->address.lid) : NO_PORT;

	admin->counts.dropped++;
	if (port != NO_PORT && request->length >= SA_HEADER_SIZE && !mad_is_response(request->data))
		journal_write(admin->journal, JOURNAL_WARNING, "wrong-sa-key",
			      "ignored a request from %s, whose key is not this subnet's sa_key",
			      port_label(view->policy, view->fabric, port));
}

void admin_answer(struct admin *admin, const struct mad_packet *request, admin_reply_fn *reply,
		  void *context)
{
	struct query query;

	admin->counts.requests++;
	if (!query_begin(&query, &admin->view, request)) {
		note_dropped(admin, request);
		return;
	}
	query.admin = admin;
	if (query_run(&query, BUDGET_AT_ONCE, &admin->reply))
		admin_send_reply(admin, &query, reply, context);
	else
		backlog_add(admin->backlog, &query, reply, context);
}

/* A refusal means that the client asked again while the first reply was still going out. */
static void reply_by_hub(void *hub, const struct mad_address *to, const uint8_t *reply,
			 size_t length)
{
	mad_hub_tell(hub, to, reply, length);
}

/* hfi1 files a limited member's request under our limited key, which that member cannot hear. */
static unsigned full_pkey_index(const struct view *view, unsigned index)
{
	uint16_t pkey = view->snapshot ? home_pkey_at(view, index, 0) : 0;

	return pkey && !(pkey & PKEY_FULL_MEMBER)
		       ? home_pkey_index(view, pkey | PKEY_FULL_MEMBER, index)
		       : index;
}

static void serve(void *context, const struct mad_packet *arrived)
{
	struct admin *admin = context;
	struct mad_packet request = *arrived;

	request.address.pkey_index = full_pkey_index(&admin->view, arrived->address.pkey_index);
	if (request.address.lid != ADMIN_OWN_LID)
		admin_answer(admin, &request, reply_by_hub, admin->hub);
}

int admin_serve(struct admin *admin, struct mad_hub *hub, enum dialect format)
{
	struct mad_service service = {
		.mad_class = CLASS_SA,
		.class_version = format == DIALECT_OPA ? OPA_CLASS_VERSION : IB_SA_CLASS_VERSION,
		.rmpp = true,
		.methods = MAD_METHOD_BIT(METHOD_GET) | MAD_METHOD_BIT(METHOD_SET) |
			   MAD_METHOD_BIT(METHOD_GET_TABLE) |
			   MAD_METHOD_BIT(METHOD_GET_TRACE_TABLE) |
			   MAD_METHOD_BIT(METHOD_GET_MULTI) | MAD_METHOD_BIT(METHOD_DELETE),
	};

	admin->hub = hub;
	return mad_hub_join(hub, &service, serve, admin);
}

static void lose_client(struct admin *admin, struct client *client, const struct view *before)
{
	groups_drop_client(admin, client);
	aliases_drop(admin, client, before);
	client->port = NO_PORT;
	while (admin->view.options->drop_event_subscriptions && client->listeners.head)
		listener_free(client->listeners.head->data);
}

/* Every loss comes before any gain, since a port's number may have passed to another. */
static void admin_reconcile(struct admin *admin, const struct view *before)
{
	const struct view *view = &admin->view;

	groups_measure(admin);
	if (!before->snapshot || before->policy != view->policy)
		groups_apply_policy(admin);
	each_client(client, admin) {
		port_id port = view_own_port(view, client->guid);

		if (port == NO_PORT || (client->port != NO_PORT && client->port != port))
			lose_client(admin, client, before);
		else
			groups_check_client(admin, client, port);
	}
	each_client(client, admin) {
		port_id port = view_own_port(view, client->guid);

		if (port == NO_PORT && client_is_idle(client)) {
			g_hash_table_iter_remove(&client_walk.iterator);
		} else if (port != client->port) {
			client->port = port;
			groups_announce(admin, client, true);
			aliases_announce(admin, client, true);
		}
	}
}

void admin_publish(struct admin *admin, const struct snapshot *snapshot)
{
	struct view before = view_copy(&admin->view);

	view_move_to(&admin->view, snapshot);
	if (before.fabric != snapshot->fabric || before.policy != snapshot->policy) {
		admin_reconcile(admin, &before);
		if (before.snapshot)
			notices_of_ports(admin, &before);
	}
	view_clear(&before);
}

void admin_suspend(struct admin *admin)
{
	backlog_cancel_all(admin->backlog);
	for (GList *each = admin->listeners.head; each; each = each->next)
		reports_forget(each->data);
	each_client(client, admin) {
		if (client->port == NO_PORT)
			continue;
		groups_announce(admin, client, false);
		aliases_announce(admin, client, false);
		client->port = NO_PORT;
	}
	view_move_to(&admin->view, NULL);
}
