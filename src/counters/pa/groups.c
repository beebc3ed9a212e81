/* Groups and virtual fabrics: which ports they have, and the lists of them. */
#include "counters/pa/private.h"
#include "fabric/policy_view.h"
#include "wire/opa_port.h"

/* The name by which clients ask for the counters of lane 15. */
#define MANAGEMENT_FABRIC "HIDDEN_VL15_VF"

static const struct {
	const char *name;
	unsigned node_types;
} groups[] = { { "All", ~0U }, { "HFIs", 1U << NODE_ADAPTER }, { "SWs", 1U << NODE_SWITCH } };

static bool is_named(const uint8_t *data, wire_field field, const char *name)
{
	return strncmp((const char *)data + wire_offset(field), name, wire_size(field) - 1) == 0;
}

static unsigned find_fabric(struct pa_query *query, struct pa_scope *scope)
{
	const struct snapshot *snapshot = scope->image->snapshot;
	const GPtrArray *all = snapshot->policy->virtual_fabrics;
	uint32_t apart = scope->image->private->lanes, others = 0;

	if (is_named(query->data, query->row->name, MANAGEMENT_FABRIC)) {
		scope->lanes = 1U << OPA_MANAGEMENT_LANE;
		return apart ? 0 : PA_NO_DATA;
	}
	for (unsigned i = 0; i < all->len; i++) {
		const struct virtual_fabric *each = all->pdata[i];
		uint32_t lanes = apart ? lanes_of_fabric(snapshot, i) : 0;

		if (is_named(query->data, query->row->name, each->level.name)) {
			scope->virtual_fabric = each;
			scope->lanes = lanes;
		} else {
			others |= lanes;
		}
	}
	scope->shared = apart ? others & scope->lanes : all->len > 1;
	return scope->virtual_fabric ? 0 : PA_NO_VF;
}

unsigned pa_find_scope(struct pa_query *query)
{
	const GPtrArray *sites = query->image->snapshot->policy->counter_groups;
	struct pa_scope *scope = &query->scope;

	*scope = (struct pa_scope){ query->image, query->image->snapshot->fabric, ~0U };
	if (!query->data[wire_offset(query->row->name)])
		return PA_INVALID_PARAMETER;
	if (query->row->traits & PA_OF_VF)
		return find_fabric(query, scope);
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		if (is_named(query->data, query->row->name, groups[i].name)) {
			scope->node_types = groups[i].node_types;
			return 0;
		}
	}
	for (unsigned i = 0; i < sites->len; i++) {
		scope->group = sites->pdata[i];
		if (is_named(query->data, query->row->name, scope->group->name))
			return 0;
	}
	return PA_NO_GROUP;
}

/* A switch's port is in the virtual fabrics of the adapter that it faces, or else in all. */
static bool is_in_fabric(const struct pa_scope *scope, port_id port)
{
	port_id peer = scope->fabric->ports[port].peer;

	if (port_end(scope->fabric, port) != port) {
		if (port_is_on_switch(scope->fabric, peer))
			return true;
		port = peer;
	}
	return policy_view_fabric_membership(snapshot_view(scope->image->snapshot),
					     scope->virtual_fabric, port);
}

bool pa_scope_has(const struct pa_scope *scope, port_id port)
{
	const struct fabric *fabric = scope->fabric;

	if (port == NO_PORT || !port_node(fabric, port)->present ||
	    !(scope->node_types >> port_node(fabric, port)->type & 1))
		return false;
	if (fabric->ports[port].number &&
	    (fabric->ports[port].peer == NO_PORT || fabric->ports[port].state != PORT_ACTIVE))
		return false;
	if (scope->group)
		return port_group_has(scope->group, fabric, port_end(fabric, port));
	return !scope->virtual_fabric || is_in_fabric(scope, port);
}

bool pa_is_internal(const struct pa_scope *scope, port_id port)
{
	return !scope->fabric->ports[port].number ||
	       pa_scope_has(scope, scope->fabric->ports[port].peer);
}

bool pa_leads(const struct pa_scope *scope, port_id port)
{
	port_id peer = scope->fabric->ports[port].peer;

	if (!pa_scope_has(scope, peer))
		return true;

	uint32_t near = pa_lid(scope->fabric, port), far = pa_lid(scope->fabric, peer);

	return near == far ? port < peer : near < far;
}

static port_id following(const struct fabric *fabric, port_id port)
{
	if (port != NO_PORT && port_is_on_switch(fabric, port) &&
	    fabric->ports[port].number < port_node(fabric, port)->port_count)
		return port + 1;
	for (uint32_t lid = port == NO_PORT ? 1 : pa_lid(fabric, port) + 1;
	     lid <= fabric_top_lid(fabric); lid++) {
		port_id end = fabric_port_at(fabric, lid);

		if (end != NO_PORT && fabric->ports[end].lid == lid)
			return end;
	}
	return NO_PORT;
}

port_id pa_next_port(const struct pa_scope *scope, port_id port)
{
	do
		port = following(scope->fabric, port);
	while (port != NO_PORT && !pa_scope_has(scope, port));
	return port;
}

enum pa_port_status pa_status_of(const struct counter_image *image, port_id port)
{
	unsigned flags = image->private->notes[port].flags;

	if (flags & PORT_READ)
		return flags & PORT_CLEARED ? PA_PORT_CLEARED : PA_PORT_OK;
	return flags & PORT_WANTED ? PA_PORT_SILENT : PA_PORT_IGNORED;
}

enum pa_port_status pa_far_status(const struct counter_image *image, port_id port)
{
	port_id peer = image->snapshot->fabric->ports[port].peer;

	return peer == NO_PORT ? PA_PORT_OK : pa_status_of(image, peer);
}

static void add_name(struct pa_query *query, const char *name)
{
	uint8_t *record = pa_add_record(query);

	pa_put_text(record, PA_NAME, name);
	if (query->row->image)
		pa_put_image_id(query, record, PA_GROUP_IMAGE);
}

unsigned pa_list_groups(struct pa_query *query)
{
	const GPtrArray *sites = query->image->snapshot->policy->counter_groups;

	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
		add_name(query, groups[i].name);
	for (unsigned i = 0; i < sites->len; i++)
		add_name(query, ((const struct port_group *)sites->pdata[i])->name);
	return 0;
}

unsigned pa_list_fabrics(struct pa_query *query)
{
	const GPtrArray *all = query->image->snapshot->policy->virtual_fabrics;

	for (unsigned i = 0; i < all->len; i++)
		add_name(query, ((const struct virtual_fabric *)all->pdata[i])->level.name);
	return 0;
}

static uint8_t *add_member(struct pa_query *query, port_id port)
{
	const struct node *node = port_node(query->scope.fabric, port);
	uint8_t *record = pa_add_record(query);

	pa_put_image_id(query, record, PA_LEADING_IMAGE);
	wire_set(record, PA_MEMBER_GUID, node->guid);
	pa_put_text(record, PA_MEMBER_DESCRIPTION, node->description);
	wire_set(record, PA_MEMBER_LID, pa_lid(query->scope.fabric, port));
	return record;
}

unsigned pa_list_ports(struct pa_query *query)
{
	scope_each_port(port, &query->scope)
		wire_set(add_member(query, port), PA_MEMBER_PORT,
			 query->scope.fabric->ports[port].number);
	return 0;
}

unsigned pa_list_nodes(struct pa_query *query)
{
	const struct fabric *fabric = query->scope.fabric;
	uint64_t guid = wire_get(query->data, PA_NODES_WANTED_GUID);
	uint32_t lid = wire_get(query->data, PA_NODES_WANTED_LID);
	uint8_t *record = NULL;

	scope_each_port(port, &query->scope) {
		const struct node *node = port_node(fabric, port);

		if ((guid && guid != node->guid) || (lid && lid != pa_lid(fabric, port)) ||
		    (query->data[wire_offset(PA_NODES_WANTED_DESCRIPTION)] &&
		     !is_named(query->data, PA_NODES_WANTED_DESCRIPTION, node->description)))
			continue;
		if (!record || wire_get(record, PA_MEMBER_LID) != pa_lid(fabric, port))
			record = add_member(query, port);
		wire_set(record, PA_NODE_TYPE, node->type);
		wire_set(record, opa_port_set_member(PA_NODE_PORTS, fabric->ports[port].number), 1);
	}
	return 0;
}

static void add_link(struct pa_query *query, port_id port)
{
	const struct fabric *fabric = query->scope.fabric;
	const struct port *own = &fabric->ports[port];
	uint8_t *record = pa_add_record(query);

	pa_put_image_id(query, record, PA_LEADING_IMAGE);
	wire_set(record, PA_LINK_FROM_LID, pa_lid(fabric, port));
	wire_set(record, PA_LINK_TO_LID, pa_lid(fabric, own->peer));
	wire_set(record, PA_LINK_FROM_PORT, own->number);
	wire_set(record, PA_LINK_TO_PORT, fabric->ports[own->peer].number);
	wire_set(record, PA_LINK_MTU, own->mtu);
	wire_set(record, PA_LINK_SPEED, opa_speed_bit(own->link.speed));
	wire_set(record, PA_LINK_TRANSMIT_WIDTH, opa_width_bit(own->link.width));
	wire_set(record, PA_LINK_RECEIVE_WIDTH, opa_width_bit(own->link.width));
	wire_set(record, PA_LINK_STATUS, pa_status_of(query->image, port));
	wire_set(record, PA_LINK_NEIGHBOR_STATUS, pa_far_status(query->image, port));
}

unsigned pa_list_links(struct pa_query *query)
{
	const struct fabric *fabric = query->scope.fabric;
	uint32_t lid = wire_get(query->data, PA_LINKS_WANTED_LID);
	unsigned number = wire_get(query->data, PA_LINKS_WANTED_PORT);
	port_id end = lid ? fabric_port_at(fabric, lid) : NO_PORT;

	if (number == PA_ALL_PORTS)
		number = 0;
	if (end != NO_PORT && number > port_node(fabric, end)->port_count)
		return PA_INVALID_PARAMETER;
	scope_each_port(port, &query->scope) {
		bool asked = port_end(fabric, port) == end &&
			     (!number || number == fabric->ports[port].number);

		if (fabric->ports[port].number && (lid ? asked : pa_leads(&query->scope, port)))
			add_link(query, port);
	}
	return 0;
}
