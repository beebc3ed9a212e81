#include "admin/port_records.h"

/* The table with what the query fixes. */
struct search {
	struct query *query;
	const struct port_records *table;
	uint64_t compared, subsets;
	bool by_port, by_block;
};

/* A switch port shows whatever lies beyond it: its keys, at the least. */
static bool sees_beyond(const struct query *query, port_id port)
{
	const struct fabric *fabric = query->view->fabric;
	port_id peer = fabric->ports[port].peer;

	return peer == NO_PORT || port_is_on_switch(fabric, peer) || query_sees(query, peer);
}

static bool has_capabilities(const struct search *search, const uint8_t *record)
{
	const struct query *query = search->query;

	for (uint64_t left = search->subsets; left; left &= left - 1) {
		wire_field field = query->type->layout->components[__builtin_ctzll(left)];

		if (wire_get(query->wanted, field) & ~wire_get(record, field))
			return false;
	}
	return true;
}

static void put_identity(const struct port_records *table, const struct fabric *fabric, port_id id,
			 unsigned index, uint8_t *record)
{
	const struct port *port = &fabric->ports[id];

	wire_set(record, table->lid, port_records_lid(fabric, id));
	wire_set(record, table->port, port->number);
	wire_set(record, table->block, table->first_block + index);
	if (table->far_lid) {
		wire_set(record, table->far_lid, port_records_lid(fabric, port->peer));
		wire_set(record, table->far_port, fabric->ports[port->peer].number);
	}
}

static void offer_port(const struct search *search, port_id port)
{
	struct query *query = search->query;
	const struct port_records *table = search->table;
	const struct fabric *fabric = query->view->fabric;
	size_t size = 0, share = wire_size(table->data);
	const uint8_t *held = share ? held_get(fabric, port, table->held, &size) : NULL;
	unsigned first = 0;
	unsigned end = table->count	       ? table->count(query, port)
		       : size && !table->block ? 1
					       : (size + share - 1) / share;
	bool on_switch = port_is_on_switch(fabric, port);

	query->compared = search->compared & ~(on_switch ? 0 : table->switch_components);
	if (search->by_block && query_selects(query, table->block)) {
		first = wire_get(query->wanted, table->block) - table->first_block;
		end = first < end ? first + 1 : 0;
	}
	for (unsigned index = first; index < end && !query->done; index++) {
		uint8_t *record = query_candidate(query);

		put_identity(table, fabric, port, index, record);
		if (index * share < size)
			memcpy(record + wire_offset(table->data), held + index * share,
			       MIN(share, size - index * share));
		if ((!table->fill || table->fill(query, port, index, record)) &&
		    has_capabilities(search, record))
			query_offer(query);
	}
}

static void offer_end(const struct search *search, port_id end)
{
	struct query *query = search->query;
	enum port_scope scope = search->table->scope;

	if (end == NO_PORT || !query_spend(query, 1))
		return;

	const struct node *node = port_node(query->view->fabric, end);
	bool on_switch = node->type == NODE_SWITCH;

	if (on_switch ? scope == SCOPE_ADAPTERS
		      : scope == SCOPE_SWITCHES || scope == SCOPE_SWITCH_PORTS)
		return;
	if (!query_sees(query, end))
		return;
	if (!on_switch || scope < SCOPE_SWITCH_PORTS) {
		offer_port(search, end);
		return;
	}

	unsigned first = search->by_port ? wire_get(query->wanted, search->table->port) : 0;
	unsigned last = search->by_port ? MIN(first, node->port_count) : node->port_count;

	for (port_id port = end + first; port <= end + last; port++)
		if (sees_beyond(query, port) &&
		    (!search->table->live_only || port == end ||
		     query->view->fabric->ports[port].state > PORT_DOWN))
			offer_port(search, port);
}

static void offer_node(const struct search *search, node_id id)
{
	const struct view *view = search->query->view;

	if (id == NO_NODE)
		return;

	const struct node *node = &view->fabric->nodes[id];

	for (port_id port = node->port0; port <= node->port0 + node->port_count; port++)
		if (fabric_port_at(view->fabric, view->fabric->ports[port].lid) == port)
			offer_end(search, port);
}

static void offer_neighbours(const struct search *search, port_id far)
{
	const struct fabric *fabric = search->query->view->fabric;

	if (far == NO_PORT)
		return;
	node_each_port(port, port_node(fabric, far)) {
		port_id peer = fabric->ports[port].peer;

		if (peer != NO_PORT && query_sees(search->query, port_end(fabric, peer)))
			offer_port(search, peer);
	}
}

/* Any of a port's LIDs selects it, while its records give the first. */
static port_id port_by_lid(struct query *query, wire_field field)
{
	const struct fabric *fabric = query->view->fabric;
	port_id end = fabric_port_at(fabric, wire_get(query->wanted, field));

	if (end != NO_PORT)
		wire_set(query->wanted, field, fabric->ports[end].lid);
	return end;
}

unsigned port_records_list(struct query *query)
{
	const struct port_records *table = query->type->ports;
	const struct view *view = query->view;
	uint64_t subsets = wire_get(query->request->data, MAD_MODIFIER) & PORT_MATCH_CAPABILITIES
				   ? query->compared & table->subsets
				   : 0;
	struct search search = { query,
				 table,
				 query->compared & ~subsets,
				 subsets,
				 query_selects(query, table->port),
				 query_selects(query, table->block) };
	bool by_far_lid = query_selects(query, table->far_lid);
	port_id far = by_far_lid ? port_by_lid(query, table->far_lid) : NO_PORT;

	if (query_selects(query, table->lid))
		offer_end(&search, port_by_lid(query, table->lid));
	else if (query_selects(query, table->port_guid))
		offer_end(&search, view_own_port(view, wire_get(query->wanted, table->port_guid)));
	else if (query_selects(query, table->node_guid))
		offer_node(&search, fabric_find_node(view->fabric,
						     wire_get(query->wanted, table->node_guid)));
	else if (by_far_lid)
		offer_neighbours(&search, far);
	else if (query_spend(query, view->fabric->node_count))
		view_each_end(end, view) {
			offer_end(&search, end);
			if (query->done)
				break;
		}
	return SA_OK;
}

unsigned port_records_one(const struct query *query G_GNUC_UNUSED, port_id port G_GNUC_UNUSED)
{
	return 1;
}

unsigned port_records_cabled(const struct query *query, port_id port)
{
	const struct fabric *fabric = query->view->fabric;
	port_id peer = fabric->ports[port].peer;

	return peer != NO_PORT && query_sees(query, port_end(fabric, peer));
}

unsigned port_records_each_port(const struct query *query, port_id port)
{
	const struct node *node = port_node(query->view->fabric, port);

	return node->type == NODE_SWITCH ? node->port_count + 1U : 1;
}

unsigned port_records_lft_blocks(const struct query *query, port_id port G_GNUC_UNUSED)
{
	const struct tables *tables = query->view->snapshot->tables;

	return tables ? tables->top_lid / LFT_BLOCK_LIDS + 1 : 0;
}

void port_records_describe(const struct query *query, port_id port, uint8_t *record,
			   wire_field description)
{
	const char *text = port_node(query->view->fabric, port)->description;

	memcpy(record + wire_offset(description), text, strnlen(text, NODE_DESCRIPTION_SIZE));
}

/* The block lies at the same place in both dialects. */
bool port_records_fill_lft(const struct query *query, port_id port, unsigned block, uint8_t *record)
{
	uint8_t *to = record + wire_offset(IB_RECORD_BLOCK_DATA);
	const struct tables *tables = query->view->snapshot->tables;
	uint32_t row = port_node(query->view->fabric, port)->switch_index;

	if (row < tables->switch_count)
		memcpy(to, tables_row(tables, row) + (size_t)block * LFT_BLOCK_LIDS,
		       LFT_BLOCK_LIDS);
	else
		memset(to, LFT_DISCARD, LFT_BLOCK_LIDS);
	return true;
}

uint32_t port_records_groups(const struct query *query)
{
	const GPtrArray *trees = query->view->snapshot->trees;
	uint32_t count = trees->len;

	while (count && !trees->pdata[count - 1])
		count--;
	return count;
}

struct port_mask port_records_group_mask(const struct query *query, port_id port, uint32_t group)
{
	const GPtrArray *trees = query->view->snapshot->trees;

	return multicast_tree_mask(group < trees->len ? trees->pdata[group] : NULL,
				   port_node(query->view->fabric, port));
}

const struct known_manager *port_records_manager(const struct query *query, port_id port)
{
	const GArray *managers = query->view->snapshot->managers;

	for (unsigned i = 0; i < managers->len; i++)
		if (g_array_index(managers, struct known_manager, i).guid ==
		    query->view->fabric->ports[port].guid)
			return &g_array_index(managers, struct known_manager, i);
	return NULL;
}
