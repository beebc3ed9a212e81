/* Writes the saved state and the dump files, on a thread of its own, so that no disk holds up the
 * loop. */
#pragma once

#include "manager/manager.h"

/* Reads the saved state from OSM_CACHE_DIR, or OpenSM's usual folder. */
struct keeper *keeper_new(struct loop *loop, struct journal *journal, GError **error);

/* Waits for what is being written. Call it off the loop. */
void keeper_free(struct keeper *keeper);

struct saved_state *keeper_state(const struct keeper *keeper);
void keeper_follow(struct keeper *keeper, struct manager *manager);

/* Starts writing whatever is still owed, and follows the manager no further. */
void keeper_flush(struct keeper *keeper);
