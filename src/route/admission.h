/* Whether a port may be in a multicast group. The administrator and `weft why` share it. */
#pragma once

#include "fabric/policy_view.h"
#include "fabric/snapshot.h"
#include "route/bound.h"

struct group_terms {
	const uint8_t *mgid;
	uint16_t pkey;
	uint8_t mtu, rate;	     /* codes; 0 for a group that has none yet */
	const struct origin *origin; /* of those two; NULL if a host chose them */
};

/* Why not, as a sentence to free without its full stop; NULL if it may. */
char *admission_refusal(const struct snapshot *snapshot, port_id end,
			const struct group_terms *group);

/* The code of the highest MTU or rate that a group of this port's can have. */
uint8_t admission_limit(const struct fabric *fabric, port_id end, enum bound_scale scale);

/* "partitions.conf:12", or words for a NULL origin. */
struct origin_text admission_source(const struct origin *origin);
