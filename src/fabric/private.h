/* What fabric.c and held.c keep behind struct fabric. */
#pragma once

#include "fabric/guid_map.h"
#include "fabric/held.h"

struct fabric_private {
	uint32_t node_room, port_room;
	struct guid_map nodes_by_guid, ports_by_guid;
	GArray *forgotten; /* node_id: places that a new node may take */
	port_id *by_lid;
	uint32_t top_lid;
	struct held_store *held;
};

struct held_store *held_store_new(void);
struct held_store *held_store_copy(const struct held_store *store);
void held_store_free(struct held_store *store);
