/* Records that belong to a port, which is most of them: one walk, described by a table. */
#pragma once

#include "admin/query.h"
#include "fabric/held.h"

enum port_scope {
	SCOPE_END_PORTS,
	SCOPE_ADAPTERS, /* end ports that are not on a switch */
	SCOPE_SWITCHES, /* their port 0 */
	SCOPE_SWITCH_PORTS,
	SCOPE_ALL_PORTS,
};

/* Any field may be 0. */
struct port_records {
	enum port_scope scope;
	wire_field lid, port;
	/* A port has `count` records, numbered from `first_block`; by default, as many as it holds.
	 */
	wire_field block;
	unsigned first_block;
	unsigned (*count)(const struct query *query, port_id port);
	/* Each is given its share of what the port holds, and then `fill`, which may decline. */
	enum held_kind held;
	wire_field data;
	bool (*fill)(const struct query *query, port_id port, unsigned index, uint8_t *record);
	/* Fields besides `lid` that lead straight to a port. */
	wire_field port_guid, node_guid;
	wire_field far_lid, far_port; /* of the cable's other end; the first leads to a port too */
	bool live_only;		      /* a switch port without a link has no records */
	uint64_t subsets; /* capability masks, which PORT_MATCH_CAPABILITIES makes match any
			     superset */
	uint64_t switch_components; /* not compared on other nodes */
};

unsigned port_records_list(struct query *query);

/* For `count`. */
unsigned port_records_one(const struct query *query, port_id port);
unsigned port_records_cabled(const struct query *query, port_id port);
unsigned port_records_each_port(const struct query *query, port_id port);
unsigned port_records_lft_blocks(const struct query *query, port_id port);

/* A switch's ports have its LID. */
static inline uint32_t port_records_lid(const struct fabric *fabric, port_id port)
{
	return fabric->ports[port_end(fabric, port)].lid;
}

void port_records_describe(const struct query *query, port_id port, uint8_t *record,
			   wire_field description);
bool port_records_fill_lft(const struct query *query, port_id port, unsigned block,
			   uint8_t *record);

/* How many groups the multicast tables span. */
uint32_t port_records_groups(const struct query *query);
struct port_mask port_records_group_mask(const struct query *query, port_id port, uint32_t group);

/* NULL if no manager is on this end port. */
const struct known_manager *port_records_manager(const struct query *query, port_id port);
