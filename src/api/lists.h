/* The lists of nodes and cables, which `weft export` also makes from a file. */
#pragma once

#include "api/table.h"
#include "fabric/snapshot.h"

extern const struct table_shape node_list, link_list;

/* As the columns `type` and `state` have them. */
const char *node_type_name(const struct node *node);
const char *link_state_name(const struct fabric *fabric, port_id port);

void list_nodes(const struct snapshot *snapshot, struct table *table);

/* Each cable once, a switch's end first; or only those of one node, with its end first. */
void list_links(const struct snapshot *snapshot, node_id only, struct table *table);
