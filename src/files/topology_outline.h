/*
 * A topology while it is read. Every form describes each cable twice, once from each end, and that
 * is how a damaged file is caught: the readers state what each line claims, and the outline holds
 * the claims against each other.
 */
#pragma once

#include <inttypes.h>

#include "fabric/fabric.h"
#include "files/text.h"

enum { TOPOLOGY_MAX_NODES = 1000000, TOPOLOGY_MAX_PORTS = 8000000 };

/* One end's word on a cable. The far node is given by its label, or if that is NULL by its GUID. */
struct cable_claim {
	port_id near;
	unsigned line;
	const char *far_label;
	uint64_t far_guid;
	uint64_t far_number;
	uint64_t far_port_guid; /* 0 if not given */
};

struct outline {
	struct text *text;
	struct fabric *fabric;
	GArray *claims;
	GArray *lines;	    /* by node: where it is described */
	GHashTable *labels; /* what the file calls a node, to its number plus one */
	uint64_t home_guid; /* of a port */
};

/* These report at the text's current line. `label` may be NULL, and must outlive the outline. */
node_id outline_add_node(struct outline *outline, const char *label, enum node_type type,
			 uint64_t guid, uint64_t port_count, GError **error);
port_id outline_port(struct outline *outline, node_id node, uint64_t number, GError **error);
bool outline_set_guid(struct outline *outline, port_id port, uint64_t guid, GError **error);
void outline_set_lid(struct outline *outline, port_id port, uint64_t lid, uint64_t lmc);
void outline_describe(struct outline *outline, node_id node, const char *description);
void outline_claim(struct outline *outline, struct cable_claim claim);

/* SW, CA or RT; 0 for anything else. */
enum node_type outline_take_type(char **cursor);

/* How opensm-subnet.lst spells a speed. */
const char *subnet_list_speed(enum link_speed speed);

/* The forms. */
bool topology_read_list(struct outline *outline, GError **error);
bool topology_read_records(struct outline *outline, GError **error);
bool topology_read_ports(struct outline *outline, GError **error);
bool topology_read_snapshot(struct outline *outline, GError **error);
