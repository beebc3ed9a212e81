/*
 * Protection zones (PZs), local regions (LMRs), windows (RMRs), and the grants behind their keys.
 *
 * A key is 32 random bits, and names one grant. A region has two: one that only the program's own
 * requests may use, and one for peers. A window has a new one each time it is bound. Every access
 * is checked against the grant, a fragment at a time.
 */
#pragma once

#include "dapl/object.h"

#define REMOTE_RIGHTS                                                     \
	(DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG | \
	 (int)DAT_IB_MEM_PRIV_REMOTE_ATOMIC)

struct grant {
	uint32_t key;
	bool remote;
	bool valid; /* false before a bind takes effect, and once revoked */
	unsigned rights;
	char *bytes;
	uint64_t address; /* by which the first byte is known */
	uint64_t length;
	struct object *zone;
	uint64_t endpoint; /* if not 0, the serial number of the only endpoint it serves */
	struct region *region;
	struct window *window;
	int loans; /* transfers that libfabric is making to or from this memory */
	struct grant *next;
};

struct region {
	struct object base; /* its users are the grants of windows */
	struct grant *local;
	struct grant *remote;
	DAT_MEM_TYPE type;
	DAT_REGION_DESCRIPTION description;
	DAT_VA_TYPE addressing;
};

struct window {
	struct object base; /* its users are binds that have not completed */
	struct object *zone;
	DAT_RMR_SCOPE scope;
	struct grant *grant; /* NULL while unbound */
	DAT_LMR_TRIPLET source;
	DAT_VA_TYPE addressing;
};

/* A copy of the model under a new key, or NULL. */
struct grant *grant_new(struct adapter *adapter, const struct grant *model);
/* Finds grants that are not valid, too. */
struct grant *grant_find(const struct adapter *adapter, uint32_t key);
/* Where the range is, or NULL if the grant does not cover all of it. */
char *grant_locate(const struct grant *grant, uint64_t address, uint64_t length);
/* No new access starts. Returns whether those under way have ended too. They are given a second,
 * and then their connections are broken. */
bool grant_revoke(struct adapter *adapter, struct grant *grant);
/* Revokes, waits for that to be complete, and frees. The wait unlocks the adapter. */
void grant_free(struct adapter *adapter, struct grant *grant);

void region_free(struct object *object);
void window_free(struct object *object);
/* Returns false, to be called again later, while an access is under way. */
bool window_unbind(struct window *window);
