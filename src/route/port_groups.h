/*
 * Port groups for adaptive routing: a switch may send a packet by any member of its LID's group.
 * Members lie on shortest paths, include the forwarding table's own port, and keep off shunned
 * cables. Groups suit one set of tables only, so switches must stop using them before those change.
 */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"

struct forest;

enum { MOST_PORT_GROUPS = 255, NO_PORT_GROUP = LFT_DISCARD };

struct switch_groups {
	uint32_t count;
	struct port_mask *masks;
};

struct port_groups {
	struct tables *of_lid; /* laid out as the tables are: a group's number, or NO_PORT_GROUP */
	struct switch_groups *switches; /* for each row of `of_lid` */
};

/*
 * Groups that the verifier has cleared together with the tables and any tree of the forest, which
 * may be NULL. No switch gets more than `most`. NULL if the tables are unsafe or use several lanes.
 */
struct port_groups *port_groups_new(const struct fabric *fabric, const struct tables *tables,
				    const struct forest *forest, unsigned most);
void port_groups_free(struct port_groups *groups);

/* NULL if the LID has no group there. Safe for any switch and LID. */
static inline const struct port_mask *port_groups_find(const struct port_groups *groups,
						       uint32_t switch_index, uint32_t lid)
{
	unsigned group = tables_port(groups->of_lid, switch_index, lid);

	if (group == NO_PORT_GROUP || group >= groups->switches[switch_index].count)
		return NULL;
	return &groups->switches[switch_index].masks[group];
}
