/*
 * The partitions that are made through the API. They are kept in a file of their own and laid over
 * the configured policy, so that neither a restart nor a reload loses them, and a standby keeps a
 * copy. Any thread may call.
 */
#pragma once

#include "admin/replica.h"
#include "api/report.h"
#include "fabric/policy.h"
#include "manager/manager.h"

struct overlay;

/* Reads the file, which may be missing. With a NULL path nothing is kept. */
struct overlay *overlay_open(const char *path, GError **error);
void overlay_free(struct overlay *overlay);

/* A new reference to a policy with the partitions laid over it. */
struct policy *overlay_over(struct overlay *overlay, const struct policy *policy);

/* Notes the configured policy, and returns it as overlay_over() does. On the loop, if it runs. */
struct policy *overlay_rebase(struct overlay *overlay, const struct policy *configured);

/* References to the policy as configured, and as wanted now; the second may not be in force yet. */
struct policy *overlay_configured(struct overlay *overlay);
struct policy *overlay_wanted(struct overlay *overlay);

/* Once the manager exists, which is then told of every change. On the loop, if it runs. */
void overlay_attach(struct overlay *overlay, struct loop *loop, struct manager *manager,
		    struct journal *journal);
struct replica_cargo overlay_as_cargo(struct overlay *overlay);

/* A copy to edit, or NULL. */
json_t *overlay_get(struct overlay *overlay, uint16_t pkey);

/*
 * Off the loop, from one thread only. Replaces a partition, or with NULL removes it. It is on disk
 * before the manager hears of it. Returns -1 for an error, 0 if it was so already, otherwise 1.
 */
int overlay_put(struct overlay *overlay, uint16_t pkey, json_t *partition, GError **error);
