/*
 * Multicast trees. Every group's tree is a part of one spanning forest, which is chosen so that all
 * of its turns together add no credit loop to the unicast routes. So no tree can deadlock with
 * another, a join costs the length of a path, and trees of one forest may be written in any order.
 *
 * To go from trees of one forest to those of the next, first write multicast_common() of the old
 * and the new tree of every group, wait for all of that, and then write the new trees.
 */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"

/* Read-only, so any thread may use it. update_routes() makes one for the tables that it returns. */
struct forest;

struct forest *forest_ref(const struct forest *forest);
void forest_unref(const struct forest *forest);

/* True if both have the same cables, so that only groups whose members moved need a new tree. */
bool forest_equal(const struct forest *a, const struct forest *b);

struct multicast_member {
	port_id end;
	bool receives; /* or else it only sends */
};

/*
 * The least part of the forest that joins the members, in time proportional to its size. It does
 * not depend on their order, so a join or a leave changes the ports of one path only. Members that
 * are not on the fabric are passed over. NULL if it would have no ports. `fabric` may be newer than
 * the forest.
 */
struct multicast_tree *multicast_route(const struct forest *forest, const struct fabric *fabric,
				       const struct multicast_member *members, uint32_t count);

/* The ports that are in both; NULL if there are none. Either may be NULL. */
struct multicast_tree *multicast_common(const struct multicast_tree *a,
					const struct multicast_tree *b);

/* The ports of `a` that are not in `b`, likewise. */
struct multicast_tree *multicast_without(const struct multicast_tree *a,
					 const struct multicast_tree *b);
