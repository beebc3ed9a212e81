/* What there is to tell, and who may hear it. */
#include "admin/reports.h"

struct news {
	uint8_t notices[2][OPA_NOTICE_SIZE]; /* by format */
	bool in_format[2];
	/* It is for those who can see this port of that view, or else for this partition. */
	const struct view *known;
	port_id subject;
	uint16_t pkey;
	bool secret; /* for the trusted alone */
};

static bool is_wanted(wire_field field, const uint8_t *info, uint64_t value)
{
	return wire_get(info, field) == wire_mask(field) || wire_get(info, field) == value;
}

static bool issuer_is_wanted(enum dialect format, const uint8_t *info, const uint8_t *notice)
{
	const struct inform_layout *layout = &inform_layouts[format];
	uint64_t guid = wire_get(info, GID_GUID(layout->gid));
	uint32_t lid = wire_get(notice, notice_layouts[format].issuer_lid);
	uint32_t first = wire_get(info, layout->lid_begin);

	if (guid)
		return guid == wire_get(notice, GID_GUID(notice_layouts[format].issuer_gid));
	return first == layout->any_lid ||
	       (lid >= first && lid <= (wire_get(info, layout->lid_end) ?: first));
}

static bool wants(const struct listener *listener, const struct news *news)
{
	const struct inform_layout *layout = &inform_layouts[listener->format];
	const uint8_t *notice = news->notices[listener->format];

	each_subscription(subscription, listener) {
		const uint8_t *info = subscription->info;

		if ((subscription->trusted || !news->secret) &&
		    is_wanted(layout->trap, info, wire_get(notice, IB_NOTICE_TRAP)) &&
		    is_wanted(layout->type, info, wire_get(notice, IB_NOTICE_TYPE)) &&
		    is_wanted(layout->producer, info, wire_get(notice, IB_NOTICE_PRODUCER)) &&
		    !wire_get(info, layout->is_generic) ==
			    !wire_get(notice, IB_NOTICE_IS_GENERIC) &&
		    issuer_is_wanted(listener->format, info, notice))
			return true;
	}
	return false;
}

static bool may_hear(const struct admin *admin, const struct client *client,
		     const struct news *news)
{
	if (!news->known)
		return view_has_pkey(&admin->view, client->port, news->pkey);

	port_id port = news->known == &admin->view ? client->port
						   : view_own_port(news->known, client->guid);

	return port != NO_PORT && view_sees(news->known, port, news->subject);
}

static void spread(struct admin *admin, const struct news *news)
{
	enum dialect dialect = admin->view.fabric->dialect;
	GBytes *shared[2] = { NULL };

	for (GList *each = admin->listeners.head; each; each = each->next) {
		struct listener *listener = each->data;
		enum dialect format = listener->format;

		if (listener->client->port == NO_PORT || !news->in_format[format] ||
		    !wants(listener, news) || !may_hear(admin, listener->client, news))
			continue;
		if (!shared[format])
			shared[format] =
				g_bytes_new(news->notices[format], notice_layouts[format].size);
		reports_add(listener, shared[format]);
	}
	g_bytes_unref(shared[DIALECT_IB]);
	g_bytes_unref(shared[DIALECT_OPA]);
	each_observer(entry, admin)
		if (entry->observer->notice && !news->secret)
			entry->observer->notice(entry->context, news->notices[dialect],
						notice_layouts[dialect].size);
}

static bool has_audience(const struct admin *admin)
{
	return admin->view.snapshot && (admin->listeners.length || admin->observers->len);
}

/* These traps come from the manager itself. */
static void announce(struct admin *admin, struct news *news, unsigned trap, const uint8_t *gid)
{
	const struct view *view = &admin->view;
	const struct port *home = &view->fabric->ports[view->fabric->home];

	for (enum dialect format = DIALECT_IB; format <= view->fabric->dialect; format++) {
		const struct notice_layout *layout = &notice_layouts[format];
		uint8_t *notice = news->notices[format];

		news->in_format[format] = true;
		wire_set(notice, IB_NOTICE_IS_GENERIC, true);
		wire_set(notice, IB_NOTICE_TYPE,
			 view->fabric->dialect == DIALECT_OPA ? NOTICE_INFORMATIONAL
							      : NOTICE_SUBNET_MANAGEMENT);
		wire_set(notice, IB_NOTICE_PRODUCER, PRODUCER_CLASS_MANAGER);
		wire_set(notice, IB_NOTICE_TRAP, trap);
		wire_set(notice, layout->issuer_lid, home->lid);
		view_put_gid(view, notice, layout->issuer_gid, home->guid);
		wire_set_bytes(notice, layout->subject_gid, gid);
	}
	spread(admin, news);
}

void notice_of_port(struct admin *admin, unsigned trap, uint64_t guid, const struct view *known,
		    port_id port)
{
	uint8_t gid[GID_SIZE];

	if (!has_audience(admin) || !known->snapshot)
		return;
	view_put_gid(known, gid, WHOLE_GID, guid);
	announce(admin, &(struct news){ .known = known, .subject = port }, trap, gid);
}

void notice_of_group(struct admin *admin, unsigned trap, const uint8_t *group_record)
{
	if (has_audience(admin))
		announce(admin, &(struct news){ .pkey = wire_get(group_record, MEMBER_PKEY) }, trap,
			 group_record + wire_offset(MEMBER_MGID));
}

/* A port is announced once it can be reached, which is later than when it is first published. */
static bool in_service(const struct view *view, port_id port)
{
	return port != NO_PORT && (port_is_on_switch(view->fabric, port) ||
				   view->fabric->ports[port].state == PORT_ACTIVE);
}

static void notices_of_difference(struct admin *admin, unsigned trap, const struct view *with,
				  const struct view *without)
{
	view_each_end(port, with) {
		uint64_t guid = with->fabric->ports[port].guid;

		if (in_service(with, port) && !in_service(without, view_own_port(without, guid)))
			notice_of_port(admin, trap, guid, with, port);
	}
}

/* What a port adds to the switches' cost matrix: its LID for port 0, and else its cable, if to a
 * switch. */
static uint64_t part_in_costs(const struct fabric *fabric, port_id port)
{
	if (port >= fabric->port_count || !port_node(fabric, port)->present ||
	    !port_is_on_switch(fabric, port))
		return 0;
	const struct port *own = &fabric->ports[port];

	if (!own->number)
		return own->lid;
	return own->peer != NO_PORT && port_is_on_switch(fabric, own->peer)
		       ? (uint64_t)own->peer << 32 | link_mbps(own->link)
		       : 0;
}

/* Working out whether some cost really differs would take a search from every switch. */
static void notice_of_costs(struct admin *admin, const struct fabric *before)
{
	const struct fabric *now = admin->view.fabric;

	for (port_id port = 0; port < MAX(before->port_count, now->port_count); port++)
		if (part_in_costs(before, port) != part_in_costs(now, port)) {
			announce(admin, &(struct news){ .pkey = PKEY_DEFAULT },
				 TRAP_OPA_COST_MATRIX, (uint8_t[GID_SIZE]){ 0 });
			return;
		}
}

void notices_of_ports(struct admin *admin, const struct view *before)
{
	if (!has_audience(admin))
		return;
	notices_of_difference(admin, TRAP_PORT_GONE, before, &admin->view);
	notices_of_difference(admin, TRAP_PORT_APPEARED, &admin->view, before);
	if (admin->view.fabric->dialect == DIALECT_OPA)
		notice_of_costs(admin, before->fabric);
}

void admin_forward_trap(struct admin *admin, const uint8_t *notice, size_t size, port_id issuer)
{
	const struct view *view = &admin->view;

	if (!has_audience(admin) || issuer >= view->fabric->port_count)
		return;

	enum dialect format = view->fabric->dialect;
	const struct notice_layout *layout = &notice_layouts[format];
	struct news news = { .known = view, .subject = port_end(view->fabric, issuer) };
	uint8_t *copy = memcpy(news.notices[format], notice, MIN(size, layout->size));
	unsigned trap = wire_get(copy, IB_NOTICE_IS_GENERIC) ? wire_get(copy, IB_NOTICE_TRAP) : 0;

	news.in_format[format] = true;
	news.secret = trap >= TRAP_BAD_M_KEY && trap <= TRAP_BAD_P_KEY_AT_SWITCH;
	view_put_gid(view, copy, layout->issuer_gid, view->fabric->ports[news.subject].guid);
	/* The key that one port refused may be the key of others. */
	if (trap == TRAP_BAD_M_KEY)
		wire_set(copy, layout->offered_key, 0);
	spread(admin, &news);
}
