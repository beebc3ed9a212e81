/*
 * NODE[:PORT], as commands take it. NODE is a node's or port's GUID, a LID, a mapped name, a
 * description, or a host's name without its adapter ("node07" for "node07 mlx5_0"). A name that
 * fits several nodes is an error that lists them. Absent nodes are found too, after present ones.
 */
#pragma once

#include "fabric/names.h"

struct place {
	node_id node;
	port_id port; /* after a colon, or an adapter's by its own GUID or LID; otherwise NO_PORT */
	bool numbered; /* :PORT was given */
};

/* `policy` holds the node-name map, and may be NULL. */
bool resolve_place(const struct policy *policy, const struct fabric *fabric, const char *text,
		   struct place *place, GError **error);

/* The end port that is meant: a switch's port 0, or unless one is named an adapter's first live. */
port_id place_end_port(const struct fabric *fabric, struct place place);
