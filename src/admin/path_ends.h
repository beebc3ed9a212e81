/* Which ports a request for paths means: by GID, alias, LID or prefix route, or all it may see. */
#pragma once

#include "admin/query.h"

/* A port under one of its GUIDs. */
struct end {
	port_id port;
	uint32_t lid; /* 0 for each that it has */
	uint64_t prefix, guid;
};

/* One end of the paths: usually a single port, which takes no allocation. */
struct side {
	struct end one;
	GArray *many;
	size_t count;
};

/* Its port is NO_PORT unless the requester may know of it. */
struct end end_by_gid(const struct query *query, const uint8_t *gid, bool is_source);

/* Fills a zeroed side from a PathRecord. False if the GID and the LID belong to different ports. */
bool side_find(struct query *query, bool is_source, struct side *side);
void side_clear(struct side *side);

static inline const struct end *side_end(const struct side *side, size_t index)
{
	return side->many ? &g_array_index(side->many, struct end, index) : &side->one;
}
