/* Keeps on disk what outlives the process: the saved state, the hosts' registrations, the dumps. */
#pragma once

#include "admin/admin.h"

/* Reads the saved state from OSM_CACHE_DIR, or OpenSM's usual folder. */
struct keeper *keeper_new(struct loop *loop, struct journal *journal, GError **error);

/* Waits for what is being written. Call it off the loop. */
void keeper_free(struct keeper *keeper);

const char *keeper_folder(const struct keeper *keeper);

/*
 * On the loop. Fails if the subnet has had partitions from a file, here or at the master that we
 * stood by for, and this policy has none: to go on would let every port talk to every other.
 */
bool keeper_admit_policy(struct keeper *keeper, const struct policy *policy, GError **error);

/* Fills in `saved` and `save`. */
void keeper_equip(struct keeper *keeper, struct manager_setup *setup);

/* Gives the administrator what it had in the last run, and keeps both on disk from now on. */
void keeper_follow(struct keeper *keeper, struct manager *manager, struct admin *admin);

/* Starts writing whatever is still owed, and follows the two no further. */
void keeper_flush(struct keeper *keeper);
