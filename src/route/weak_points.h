/* The cables and switches whose loss would hurt most, all found in one pass over the graph. */
#pragma once

#include "fabric/tables.h"

struct weak_point {
	port_id port;	     /* one end of a cable between switches, or a switch's port 0 */
	uint64_t pairs_lost; /* ordered pairs of host ports that no repair could join again */
	uint64_t routes;     /* between hosts, that use it now */
	double share; /* of a cable: the most that it is of an end's bandwidth to other switches */
};

struct weak_points {
	GArray *cables, *switches; /* struct weak_point, by pairs lost and then by routes */
};

struct weak_points weak_points_find(const struct fabric *fabric, const struct tables *tables);
void weak_points_clear(struct weak_points *points);

static inline uint64_t ordered_pairs(uint64_t count)
{
	return count ? count * (count - 1) : 0;
}
