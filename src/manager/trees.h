/* Multicast: the members of each group, their trees, and the stages that write those. */
#pragma once

#include "manager/core.h"

struct forest;

struct trees *trees_new(void);
void trees_free(struct trees *trees);

/* The trees in force, by group, in an array of the caller's own. */
GPtrArray *trees_in_force(const struct manager *manager);

/* The routes have been brought up to date, and this forest goes with them. */
void trees_set_forest(struct manager *manager, const struct forest *forest);

/* Patches the top of the multicast table into a SwitchInfo, if the switch has one. */
void trees_want_top(const struct manager *manager, node_id node, uint8_t *info);

/* True, once, after a top has been raised, which changes the SwitchInfo that the fabric holds. */
bool trees_take_top_raised(struct manager *manager);

/* Before the first routes: reads which ports an earlier manager's trees take. NULL if none. */
enum stage_result trees_survey(struct manager *manager);
struct multicast_tree *trees_found(const struct manager *manager);

/* Before the unicast waves: empties the trees if those could deadlock with them. */
enum stage_result trees_clear(struct manager *manager);

/* After them, in this order, so that no mixture of old and new trees holds a loop. */
enum stage_result trees_prune(struct manager *manager);
enum stage_result trees_graft(struct manager *manager);
