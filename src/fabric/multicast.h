/* Multicast forwarding: for each group, the switch ports that its packets leave by. */
#pragma once

#include "fabric/fabric.h"

/* Read-only once shared. */
struct multicast_tree {
	uint32_t port_count;
	port_id ports[]; /* ascending */
};

struct multicast_tree *multicast_tree_new(const port_id *ports, uint32_t port_count);
struct multicast_tree *multicast_tree_ref(const struct multicast_tree *tree);
void multicast_tree_unref(const struct multicast_tree *tree);

/* Groups are numbered from the dialect's first multicast LID. */
static inline uint32_t multicast_lid(enum dialect dialect, uint32_t group)
{
	return (dialect == DIALECT_OPA ? OPA_MULTICAST_LID_BASE : IB_MULTICAST_LID_BASE) + group;
}

/* One bit for each of a switch's ports, port 0 lowest. A NULL tree has no ports. */
struct port_mask {
	uint64_t words[4];
};

enum { PORT_MASK_END = 256 };

static inline void port_mask_add(struct port_mask *mask, unsigned port)
{
	mask->words[port / 64] |= 1ULL << port % 64;
}

static inline bool port_mask_has(const struct port_mask *mask, unsigned port)
{
	return mask->words[port / 64] >> port % 64 & 1;
}

/* The lowest port from `port` on, or PORT_MASK_END. */
static inline unsigned port_mask_next(const struct port_mask *mask, unsigned port)
{
	for (; port < PORT_MASK_END; port = (port | 63) + 1)
		if (mask->words[port / 64] >> port % 64)
			return port + __builtin_ctzll(mask->words[port / 64] >> port % 64);
	return PORT_MASK_END;
}

#define port_mask_each(port, mask)                                            \
	for (uint32_t port = port_mask_next(mask, 0); (port) < PORT_MASK_END; \
	     (port) = port_mask_next(mask, (port) + 1))

struct port_mask multicast_tree_mask(const struct multicast_tree *tree, const struct node *node);
