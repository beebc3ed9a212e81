/*
 * Directed routes. The cables by which switches were reached form a tree from the home port, kept
 * as one `via` a node, so a path is a short walk. What the tree cannot reach is absent.
 */
#pragma once

#include "manager/core.h"

/* False if there is no way, or none within 63 hops. An adapter is reached through that port. */
bool paths_to(const struct manager *manager, port_id end, struct directed_path *path);
bool paths_out_of(const struct manager *manager, port_id port, struct directed_path *path);

/* True if the way to the port's node crosses a cable that has been cut since. */
bool paths_broken(const struct manager *manager, port_id port);

/* The switch before this node on its path, or NO_NODE. */
node_id paths_parent(const struct manager *manager, node_id node);

/* Takes a cable out of the model, and with it whatever can no longer be reached. */
void paths_cut(struct manager *manager, port_id port);

/* The present nodes, nearest first and in the order of port numbers. */
GArray *paths_order(const struct manager *manager);

/* "0,1,19,4", as the diagnostics take it. */
struct path_text {
	char text[4 * SMP_MAX_HOPS + 8];
};

struct path_text paths_text(const struct directed_path *path);
