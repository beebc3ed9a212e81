/*
 * Requests in and replies out. What concerns one port is answered at once. What walks the fabric,
 * needs the disk or comes before the first sweep waits in one queue, and is worked off the loop.
 */
#include "counters/history.h"
#include "counters/pa/private.h"
#include "fabric/policy_view.h"
#include "wire/sa_records.h"

enum { MOST_WAITING = 64, RESPONSE_TIME = 18 /* about a second */ };

static unsigned class_info(struct pa_query *query)
{
	uint8_t *record = pa_add_record(query);

	wire_set(record, OPA_CLASS_INFO_BASE_VERSION, OPA_BASE_VERSION);
	wire_set(record, OPA_CLASS_INFO_CLASS_VERSION, OPA_CLASS_VERSION);
	wire_set(record, OPA_CLASS_INFO_CAPABILITIES,
		 PA_CAP_TIMED_IMAGES | PA_CAP_MORE_FOCUS | PA_CAP_TOPOLOGY | PA_CAP_VF_FOCUS |
			 PA_CAP_IMAGE_LISTS);
	wire_set(record, OPA_CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME);
	return 0;
}

/* clang-format off */
static const struct pa_attribute_row rows[] = {
	{ ATTR_CLASS_PORT_INFO, METHOD_GET, OPA_CLASS_INFO_SIZE, class_info, .traits = PA_NO_SWEEP },
	{ PA_PM_CONFIG, METHOD_GET, PA_CONFIG_SIZE, pa_config },
	{ PA_PORT_COUNTERS, METHOD_GET, PA_PORT_COUNTERS_SIZE, pa_port_counters, PA_PORT_IMAGE },
	{ PA_VF_PORT_COUNTERS, METHOD_GET, PA_VF_PORT_COUNTERS_SIZE, pa_fabric_port_counters, PA_VF_PORT_IMAGE, PA_VF_PORT_NAME, PA_OF_VF },

	{ PA_CLEAR_PORT, METHOD_SET, PA_CLEAR_PORT_SIZE, pa_clear_port },
	{ PA_CLEAR_ALL, METHOD_SET, PA_CLEAR_ALL_SIZE, pa_clear_all },
	{ PA_VF_CLEAR_PORT, METHOD_SET, PA_VF_CLEAR_SIZE, pa_clear_fabric_port, 0, PA_VF_CLEAR_NAME, PA_OF_VF },
	{ PA_FREEZE, METHOD_SET, PA_IMAGE_ID_SIZE, pa_freeze, PA_LEADING_IMAGE },
	{ PA_RELEASE, METHOD_SET, PA_IMAGE_ID_SIZE, pa_release, PA_LEADING_IMAGE },
	{ PA_RENEW, METHOD_SET, PA_IMAGE_ID_SIZE, pa_renew, PA_LEADING_IMAGE },
	{ PA_MOVE_FREEZE, METHOD_SET, PA_MOVE_SIZE, pa_move_freeze, PA_MOVE_NEW },

	{ PA_IMAGE_INFO, METHOD_GET_TABLE, PA_IMAGE_INFO_SIZE, pa_image_info, PA_LEADING_IMAGE, 0, PA_WALKS },
	{ PA_GROUP_LIST, METHOD_GET_TABLE, PA_NAME_SIZE, pa_list_groups },
	{ PA_GROUP_LIST2, METHOD_GET_TABLE, PA_GROUP_HEAD_SIZE, pa_list_groups, PA_LEADING_IMAGE },
	{ PA_GROUP_INFO, METHOD_GET_TABLE, PA_GROUP_INFO_SIZE, pa_group_info, PA_GROUP_IMAGE, PA_NAME, PA_WALKS },
	{ PA_GROUP_CONFIG, METHOD_GET_TABLE, PA_MEMBER_SIZE, pa_list_ports, PA_GROUP_IMAGE, PA_NAME, PA_WALKS },
	{ PA_GROUP_NODES, METHOD_GET_TABLE, PA_NODE_SIZE, pa_list_nodes, PA_GROUP_IMAGE, PA_NAME, PA_WALKS },
	{ PA_GROUP_LINKS, METHOD_GET_TABLE, PA_LINK_SIZE, pa_list_links, PA_LEADING_IMAGE, PA_LINKS_NAME, PA_WALKS },
	{ PA_FOCUS, METHOD_GET_TABLE, PA_FOCUS_SIZE, pa_focus, PA_GROUP_IMAGE, PA_NAME, PA_WALKS },
	{ PA_MULTI_FOCUS, METHOD_GET_TABLE, PA_MULTI_FOCUS_SIZE, pa_multi_focus, PA_GROUP_IMAGE, PA_NAME, PA_WALKS },
	{ PA_VF_LIST, METHOD_GET_TABLE, PA_NAME_SIZE, pa_list_fabrics },
	{ PA_VF_LIST2, METHOD_GET_TABLE, PA_GROUP_HEAD_SIZE, pa_list_fabrics, PA_LEADING_IMAGE },
	{ PA_VF_INFO, METHOD_GET_TABLE, PA_VF_INFO_SIZE, pa_fabric_info, PA_VF_IMAGE, PA_NAME, PA_OF_VF | PA_WALKS },
	{ PA_VF_CONFIG, METHOD_GET_TABLE, PA_MEMBER_SIZE, pa_list_ports, PA_VF_IMAGE, PA_NAME, PA_OF_VF | PA_WALKS },
	{ PA_VF_FOCUS, METHOD_GET_TABLE, PA_FOCUS_SIZE, pa_focus, PA_VF_IMAGE, PA_NAME, PA_OF_VF | PA_WALKS },
};
/* clang-format on */

uint8_t *pa_add_record(struct pa_query *query)
{
	size_t at = query->out->len, size = opa_padded(query->row->record_size);

	g_byte_array_set_size(query->out, at + size);
	return memset(query->out->data + at, 0, size);
}

void pa_put_image_id(const struct pa_query *query, uint8_t *record, wire_field field)
{
	wire_set(record + wire_offset(field), PA_IMAGE_NUMBER, query->image_number);
	wire_set(record + wire_offset(field), PA_IMAGE_TIME,
		 query->image->unix_us / G_USEC_PER_SEC);
}

void pa_put_text(uint8_t *record, wire_field field, const char *text)
{
	g_strlcpy((char *)record + wire_offset(field), text, wire_size(field));
}

static void query_free(void *data)
{
	struct pa_query *query = data;

	counter_image_unref(query->image);
	g_byte_array_unref(query->out);
	g_free(query);
}

static void finish(struct pa_query *query)
{
	unsigned method = wire_get(query->mad, MAD_METHOD);

	if (query->status)
		g_byte_array_set_size(query->out, SA_HEADER_SIZE);

	uint8_t *mad = memset(query->out->data, 0, SA_HEADER_SIZE);

	memcpy(mad, query->mad, MAD_HEADER_SIZE);
	wire_set(mad, MAD_METHOD, METHOD_RESPONSE | (method == METHOD_SET ? METHOD_GET : method));
	wire_set(mad, MAD_STATUS, query->status);
	wire_set(mad, VENDOR_OUI, OPA_PA_OUI);
	/* Stock clients take a record size in a GetResp for a fault. */
	if (method == METHOD_GET_TABLE && !query->status) {
		wire_set(mad, SA_RECORD_WORDS, opa_padded(query->row->record_size) / 8);
		wire_set(mad, RMPP_VERSION, RMPP_CURRENT_VERSION);
		wire_set(mad, RMPP_TYPE, RMPP_DATA);
		wire_set(mad, RMPP_FLAGS, RMPP_ACTIVE);
	}
	if (query->reply)
		query->reply(query->context, &query->from, mad, query->out->len);
	query_free(query);
}

static void answer(struct pa_query *query)
{
	if (query->row->name)
		query->status = pa_find_scope(query);
	if (!query->status)
		query->status = query->row->answer(query);
}

static bool is_on(const struct pa *pa)
{
	const struct snapshot *snapshot = manager_current(pa->setup.manager);

	return snapshot && snapshot->policy->options.perfmgr &&
	       manager_state(pa->setup.manager) == SM_MASTER;
}

/* False if the rest must be done off the loop. */
static bool try_at_once(struct pa_query *query)
{
	if (!is_on(query->pa))
		query->status = PA_UNAVAILABLE;
	else if (!query->image && !(query->row->traits & PA_NO_SWEEP))
		query->status = pa_find_image(query);
	if (query->status == PA_ON_DISK || (!query->status && query->row->traits & PA_WALKS))
		return false;
	if (!query->status)
		answer(query);
	finish(query);
	return true;
}

static void work(void *context)
{
	struct pa *pa = context;
	struct pa_query *query = pa->working;

	if (query->status != PA_ON_DISK) {
		answer(query);
		return;
	}

	struct counter_image *latest = query->image;

	query->image =
		history_recall(pa->setup.history_path, latest->snapshot, query->moment.unix_us,
			       query->moment.exact, query->moment.offset);
	counter_image_unref(latest);
}

static void pa_clear(void *data)
{
	struct pa *pa = data;

	g_free((char *)pa->setup.history_path);
}

static void work_on(struct pa *pa);

static void worked(void *context)
{
	struct pa *pa = context;
	struct pa_query *query = g_steal_pointer(&pa->working);

	if (pa->closed) {
		query_free(query);
	} else if (query->status == PA_ON_DISK && query->image) {
		counter_image_unref(pa->recalled);
		pa->recalled = counter_image_ref(query->image);
		query->image_number = query->image->unix_us;
		query->status = 0;
		g_queue_push_head(&pa->waiting, query);
	} else {
		query->status = query->status == PA_ON_DISK ? PA_NO_IMAGE : query->status;
		finish(query);
	}
	work_on(pa);
	g_rc_box_release_full(pa, pa_clear);
}

static void work_on(struct pa *pa)
{
	while (!pa->working && pa->waiting.head && (pa->images[0] || !is_on(pa))) {
		struct pa_query *query = g_queue_pop_head(&pa->waiting);

		if (try_at_once(query))
			continue;
		if (query->status == PA_ON_DISK)
			query->image = counter_image_ref(pa->images[0]);
		pa->working = query;
		loop_offload(pa->loop, work, worked, g_rc_box_acquire(pa));
	}
}

static bool may_manage(const struct pa *pa, uint32_t lid)
{
	const struct snapshot *snapshot = manager_current(pa->setup.manager);
	port_id port = lid == ADMIN_OWN_LID ? snapshot->fabric->home
					    : fabric_port_at(snapshot->fabric, lid);

	return port != NO_PORT &&
	       policy_view_membership(snapshot_view(snapshot), port, PKEY_DEFAULT) & PARTITION_FULL;
}

static unsigned admit(struct pa_query *query)
{
	const struct snapshot *snapshot = manager_current(query->pa->setup.manager);

	if (wire_get(query->mad, MAD_CLASS_VERSION) != OPA_CLASS_VERSION)
		return STATUS_BAD_VERSION;
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		if (rows[i].attribute == wire_get(query->mad, MAD_ATTRIBUTE) &&
		    rows[i].method == wire_get(query->mad, MAD_METHOD))
			query->row = &rows[i];
	if (!query->row)
		return STATUS_BAD_ATTRIBUTE;
	if (!snapshot || snapshot->fabric->dialect != DIALECT_OPA)
		return PA_UNAVAILABLE;
	if (!may_manage(query->pa, query->from.lid))
		return SA_DENIED;
	return 0;
}

/* Zero if the second is the first, asked again by a client that has lost patience. */
static int compare_requests(const void *a, const void *b)
{
	const struct pa_query *x = a, *y = b;

	return !x || x->context != y->context || x->from.lid != y->from.lid ||
	       memcmp(x->mad, y->mad, sizeof x->mad) != 0;
}

void pa_answer(struct pa *pa, const struct mad_packet *request, admin_reply_fn *reply,
	       void *context)
{
	if (request->length < SA_HEADER_SIZE || mad_is_response(request->data))
		return;

	struct pa_query *query = g_new(struct pa_query, 1);

	*query =
		(struct pa_query){ pa, .from = request->address, .reply = reply, .context = context,
				   .out = g_byte_array_set_size(g_byte_array_new(),
								SA_HEADER_SIZE) };
	memcpy(query->mad, request->data, MIN(request->length, sizeof query->mad));
	query->data = query->mad + SA_HEADER_SIZE;
	query->status = admit(query);
	if (query->status) {
		finish(query);
		return;
	}
	if (!pa->images[0])
		counters_refresh(pa->counters);
	if ((pa->images[0] || query->row->traits & PA_NO_SWEEP) && try_at_once(query))
		return;
	if (!compare_requests(pa->working, query) ||
	    g_queue_find_custom(&pa->waiting, query, compare_requests)) {
		query_free(query);
	} else if (pa->waiting.length >= MOST_WAITING) {
		query->status = SA_NO_RESOURCES;
		finish(query);
	} else {
		g_queue_push_tail(&pa->waiting, query);
		work_on(pa);
	}
}

static void disown(void *data, void *context)
{
	struct pa_query *query = data;

	if (query && query->context == context)
		query->reply = NULL;
}

void pa_cancel(struct pa *pa, void *context)
{
	g_queue_foreach(&pa->waiting, disown, context);
	disown(pa->working, context);
}

/* Puts in the part of the header that the kernel does not know it has to repeat. */
static void reply_by_hub(void *hub, const struct mad_address *to, const uint8_t *reply,
			 size_t length)
{
	g_autoptr(GByteArray) whole = g_byte_array_sized_new(length + length / 64);
	size_t at = SA_HEADER_SIZE;

	g_byte_array_append(whole, reply, VENDOR_HEADER_SIZE);
	do {
		g_byte_array_append(whole, reply + VENDOR_HEADER_SIZE, OPA_PA_REPEATED);
		g_byte_array_append(whole, reply + at, MIN(length - at, OPA_PA_SEGMENT_DATA));
		at += OPA_PA_SEGMENT_DATA;
	} while (at < length);
	mad_hub_tell(hub, to, whole->data, whole->len);
}

static void serve(void *context, const struct mad_packet *request)
{
	struct pa *pa = context;

	if (request->address.lid != ADMIN_OWN_LID)
		pa_answer(pa, request, reply_by_hub, pa->setup.hub);
}

static void identified(void *context, enum dialect dialect)
{
	struct pa *pa = context;
	struct mad_service service = { CLASS_OPA_PA, OPA_CLASS_VERSION, true, OPA_PA_OUI,
				       MAD_METHOD_BIT(METHOD_GET) | MAD_METHOD_BIT(METHOD_SET) |
					       MAD_METHOD_BIT(METHOD_GET_TABLE) };
	int failure = dialect == DIALECT_OPA ? mad_hub_join(pa->setup.hub, &service, serve, pa) : 0;

	pa->serving = dialect == DIALECT_OPA && !failure;
	if (failure)
		journal_write(pa->setup.journal, JOURNAL_ERROR, "counters",
			      "cannot serve as the performance administrator: %s",
			      g_strerror(failure));
}

static void keep_reply(void *kept, const struct mad_address *to G_GNUC_UNUSED, const uint8_t *reply,
		       size_t length)
{
	if (!mad_status(reply))
		g_byte_array_append(kept, reply, length);
}

/* The reply, which is empty after a failure. */
static GByteArray *ask_admin(struct pa *pa, enum mad_method method, uint64_t mask,
			     const uint8_t *record)
{
	uint8_t mad[IB_MAD_SIZE] = { 0 };
	GByteArray *reply = g_byte_array_new();

	sa_begin(mad, DIALECT_IB, method, SA_SERVICE, mask);
	memcpy(mad + SA_HEADER_SIZE, record, SERVICE_RECORD_SIZE);
	admin_answer(pa->admin, &(struct mad_packet){ { ADMIN_OWN_LID }, mad, sizeof mad },
		     keep_reply, reply);
	admin_cancel(pa->admin, reply);
	return reply;
}

/* Registrations pass from master to master, so the record of the last one may still be there. */
static void advertise(struct pa *pa, const struct snapshot *snapshot)
{
	const uint64_t key = SERVICE_BY_ID | SERVICE_BY_GID | SERVICE_BY_PKEY;
	uint8_t own[SERVICE_RECORD_SIZE] = { 0 };
	bool wanted = is_on(pa), present = false;

	wire_set(own, SERVICE_ID, OPA_PA_SERVICE_ID);
	wire_set(own, GID_PREFIX(SERVICE_GID), snapshot->policy->options.subnet_prefix);
	wire_set(own, GID_GUID(SERVICE_GID), snapshot->fabric->ports[snapshot->fabric->home].guid);
	wire_set(own, SERVICE_PKEY, PKEY_DEFAULT | PKEY_FULL_MEMBER);
	pa_put_text(own, SERVICE_NAME, OPA_PA_SERVICE_NAME);
	own[wire_offset(SERVICE_DATA)] = OPA_PA_SERVICE_VERSION;
	own[wire_offset(SERVICE_DATA) + 1] = OPA_PA_SERVICE_MASTER;

	g_autoptr(GByteArray) all = ask_admin(pa, METHOD_GET_TABLE, SERVICE_BY_ID, own);

	for (size_t at = SA_HEADER_SIZE; at + SERVICE_RECORD_SIZE <= all->len;
	     at += SERVICE_RECORD_SIZE) {
		if (wanted && memcmp(all->data + at, own, wire_offset(SERVICE_LEASE)) == 0)
			present = true;
		else
			g_byte_array_unref(ask_admin(pa, METHOD_DELETE, key, all->data + at));
	}
	if (wanted && !present)
		g_byte_array_unref(ask_admin(pa, METHOD_SET,
					     key | SERVICE_BY_NAME | SERVICE_BY_FIRST_DATA |
						     SERVICE_BY_FIRST_DATA << 1,
					     own));
}

static void published(void *context, const struct snapshot *before G_GNUC_UNUSED,
		      const struct snapshot *now)
{
	struct pa *pa = context;

	if (pa->serving && manager_state(pa->setup.manager) == SM_MASTER)
		advertise(pa, now);
	work_on(pa);
}

static void state_changed(void *pa, enum sm_state state)
{
	if (state != SM_MASTER)
		pa_forget_images(pa);
	work_on(pa);
}

static void swept(void *context, const struct counter_image *image)
{
	if (image->snapshot->fabric->dialect != DIALECT_OPA)
		return;
	pa_keep_image(context, image);
	work_on(context);
}

struct pa *pa_new(const struct counters_setup *setup, struct counters *counters,
		  struct admin *admin)
{
	static const struct manager_observer observer = { .identified = identified,
							  .state_changed = state_changed,
							  .published = published };
	struct pa *pa = g_rc_box_new0(struct pa);

	*pa = (struct pa){ *setup, mad_hub_port(setup->hub)->loop, counters, admin };
	pa->setup.history_path = g_strdup(setup->history_path);
	manager_observe(setup->manager, &observer, pa);
	counters_observe(counters, swept, pa);
	return pa;
}

void pa_free(struct pa *pa)
{
	if (!pa)
		return;
	mad_hub_leave(pa->setup.hub, pa);
	g_queue_clear_full(&pa->waiting, query_free);
	pa_forget_images(pa);
	sheet_clear(&pa->cleared);
	pa->closed = true;
	g_rc_box_release_full(pa, pa_clear);
}
