/*
 * Nodes and ports as a person would say them. A node's description is whatever its host cares to
 * send, so names are made harmless here: valid UTF-8 with no control or direction characters.
 *
 * The macros give a string that lasts to the end of the statement, as printf's arguments need.
 * `policy` holds the node-name map, and may be NULL.
 */
#pragma once

#include "fabric/fabric.h"

struct policy;

enum { NAME_MAX_BYTES = 200 };

struct name {
	char text[NAME_MAX_BYTES + 56];
};

/* `rack 1 leaf`: the mapped name, else the description, else the GUID. */
#define node_name(policy, fabric, node) (name_of_node(policy, fabric, node).text)

/* `"rack 1 leaf" (0x0002c90200000020)`: for logs, since many nodes may share a description. */
#define node_label(policy, fabric, node) (label_of_node(policy, fabric, node).text)

/* `rack 1 leaf:7`, as commands take it; a switch's port 0 has the switch's name. */
#define port_name(policy, fabric, port) (name_of_port(policy, fabric, port).text)

/* `"rack 1 leaf" port 7 (0x0002c90200000020)`, with the GUID of the end port. */
#define port_label(policy, fabric, port) (label_of_port(policy, fabric, port).text)

/* For a node that is in no fabric. `description` may be NULL. */
#define guid_name(policy, guid, description) (name_of_guid(policy, guid, description).text)

/* Any untrusted text, up to its first NUL or `size` bytes. */
#define harmless(bytes, size) (name_of_bytes(bytes, size).text)

struct name name_of_node(const struct policy *policy, const struct fabric *fabric, node_id node);
struct name label_of_node(const struct policy *policy, const struct fabric *fabric, node_id node);
struct name name_of_port(const struct policy *policy, const struct fabric *fabric, port_id port);
struct name label_of_port(const struct policy *policy, const struct fabric *fabric, port_id port);
struct name name_of_guid(const struct policy *policy, uint64_t guid, const char *description);
struct name name_of_bytes(const void *bytes, size_t size);

/* What the map says of a GUID, or NULL. */
const char *names_find(const struct policy *policy, uint64_t guid);
void names_put(struct policy *policy, uint64_t guid, const char *name);
