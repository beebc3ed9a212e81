/* GUIDInfoRecord: the further GUIDs that a port takes for its virtual functions. */
#include "admin/groups.h"
#include "admin/port_records.h"
#include "admin/records.h"
#include "admin/reports.h"

#define OPENIB_OUI 0x001405ULL

static unsigned capacity_of(const struct view *view, port_id port)
{
	const uint8_t *info = held_get(view->fabric, port, HELD_PORT_INFO, NULL);

	return info ? wire_get(info, IB_PORT_GUID_CAP) : 1;
}

static unsigned count_blocks(const struct query *query, port_id port)
{
	return (capacity_of(query->view, port) + IB_GUID_BLOCK_GUIDS - 1) / IB_GUID_BLOCK_GUIDS;
}

static wire_field entry_field(unsigned index)
{
	return wire_item(WIRE_AT(wire_offset(IB_RECORD_BLOCK_DATA), IB_GUID_ENTRY),
			 index % IB_GUID_BLOCK_GUIDS);
}

static bool fill_block(const struct query *query, port_id port, unsigned block, uint8_t *record)
{
	uint64_t guid = query->view->fabric->ports[port].guid;
	unsigned count, first = block * IB_GUID_BLOCK_GUIDS;
	const uint64_t *aliases = alias_table_of(query->view->aliases, guid, &count);

	for (unsigned i = first; i < MIN(count, first + IB_GUID_BLOCK_GUIDS); i++)
		wire_set(record, entry_field(i), aliases[i]);
	if (!block)
		wire_set(record, entry_field(0), guid);
	return true;
}

static void write_alias(struct admin *admin, const struct client *client, unsigned index,
			uint64_t alias)
{
	if (client->port != NO_PORT && admin->outlet.set_alias)
		admin->outlet.set_alias(admin->outlet.context, client->port, index, alias);
}

/* `known` is a view in which the client's port number holds, to decide who may hear of it. */
static void change(struct admin *admin, const struct client *client, unsigned index, uint64_t alias,
		   const struct view *known)
{
	uint64_t old = alias_table_at(admin->view.aliases, client->guid, index);

	if (old == alias)
		return;
	alias_table_set(&admin->view.aliases, client->guid, index, alias);
	write_alias(admin, client, index, alias);
	if (old && client->port != NO_PORT)
		notice_of_port(admin, TRAP_PORT_GONE, old, known, client->port);
	if (alias)
		notice_of_port(admin, TRAP_PORT_APPEARED, alias, known, client->port);
	admin_changed(admin);
}

void aliases_announce(struct admin *admin, const struct client *client, bool present)
{
	unsigned count;
	const uint64_t *aliases = alias_table_of(admin->view.aliases, client->guid, &count);

	for (unsigned i = 0; i < MIN(count, capacity_of(&admin->view, client->port)); i++)
		if (aliases[i])
			write_alias(admin, client, i, present ? aliases[i] : 0);
}

void aliases_drop(struct admin *admin, const struct client *client, const struct view *before)
{
	unsigned count;

	alias_table_of(admin->view.aliases, client->guid, &count);
	while (count--)
		change(admin, client, count, 0, before);
}

/* A node that is away for now keeps its GUIDs. */
static bool is_taken(const struct view *view, uint64_t guid)
{
	return fabric_find_port(view->fabric, guid) != NO_PORT || guid == SA_WELL_KNOWN_GUID ||
	       alias_table_owner(view->aliases, guid);
}

/* Drawn from the port and the index, so a virtual function gets the same one each time. */
static uint64_t assign(const struct view *view, uint64_t port_guid, unsigned index)
{
	uint64_t prefix = OPENIB_OUI << 40 | (uint64_t)view->options->sm_assigned_guid << 32;
	uint32_t serial =
		((port_guid << 8 | index) ^ port_guid >> 56) * 0x9e3779b97f4a7c15ULL >> 32;

	while (is_taken(view, prefix | serial))
		serial++;
	return prefix | serial;
}

static bool is_in_a_group(const struct client *client, uint64_t alias)
{
	for (GList *each = client->memberships.head; each && alias; each = each->next)
		if (((const struct member *)each->data)->guid == alias)
			return true;
	return false;
}

static bool names_entry(const struct query *query, unsigned index)
{
	return query->mask & (uint64_t)GUID_BY_FIRST_ENTRY << index % IB_GUID_BLOCK_GUIDS;
}

/* What the request makes of an entry. A GUID that is taken leaves it as it was. */
static uint64_t outcome(const struct query *query, const struct client *client, unsigned index)
{
	const struct view *view = query->view;
	uint64_t old = alias_table_at(view->aliases, client->guid, index);
	uint64_t asked = wire_get(query->wanted, entry_field(index));

	if (!names_entry(query, index))
		return old;
	if (query->method == METHOD_DELETE)
		return 0;
	if (!asked)
		return old ?: assign(view, client->guid, index);
	return is_taken(view, asked) ? old : asked;
}

static unsigned change_block(struct query *query)
{
	const struct view *view = query->view;
	unsigned block = wire_get(query->wanted, IB_GUID_RECORD_BLOCK);
	unsigned first = block * IB_GUID_BLOCK_GUIDS;
	port_id port = fabric_port_at(view->fabric, wire_get(query->wanted, IB_RECORD_LID));

	if (!(query->mask & RECORD_BY_LID) || !(query->mask & GUID_BY_BLOCK))
		return SA_TOO_FEW_COMPONENTS;
	if (port == NO_PORT || !query_sees(query, port) || block >= count_blocks(query, port))
		return SA_NO_RECORDS;
	if (!query_speaks_for(query, port))
		return SA_DENIED;
	if (!block && names_entry(query, 0))
		return SA_INVALID;

	struct client *client = client_at(query->admin, port);
	unsigned end = MIN(first + IB_GUID_BLOCK_GUIDS, capacity_of(view, port));

	for (unsigned i = first; i < end; i++) {
		uint64_t old = alias_table_at(view->aliases, client->guid, i);

		if (old && outcome(query, client, i) != old && is_in_a_group(client, old))
			return SA_DENIED;
	}
	for (unsigned i = first; i < end; i++)
		change(query->admin, client, i, outcome(query, client, i), view);

	uint8_t *record =
		memcpy(query_candidate(query), query->wanted, wire_offset(IB_RECORD_BLOCK_DATA));

	fill_block(query, port, block, record);
	/* A zero is how the host learns that the GUID it asked for was not given. */
	for (unsigned i = first; i < end; i++)
		if (query->method == METHOD_SET && names_entry(query, i) &&
		    wire_get(query->wanted, entry_field(i)) &&
		    wire_get(query->wanted, entry_field(i)) != wire_get(record, entry_field(i)))
			wire_set(record, entry_field(i), 0);
	query_keep(query);
	return SA_OK;
}

const struct record_type guid_record = {
	SA_GUID_INFO,
	.layout = &ib_guid_layout,
	.list = port_records_list,
	.set = change_block,
	.delete = change_block,
	.ports = &(struct port_records){ SCOPE_END_PORTS, IB_RECORD_LID,
					 .block = IB_GUID_RECORD_BLOCK, .count = count_blocks,
					 .fill = fill_block },
};
