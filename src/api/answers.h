/*
 * The reports of `weft check`, `plan` and `why`: see docs/checking.md for their members. Each has a
 * boolean `fault`. They may take a second on a large fabric, and any thread may make them.
 */
#pragma once

#include "api/report.h"
#include "fabric/resolve.h"
#include "route/impact.h"
#include "route/path.h"

/* Without tables it judges the wiring alone. */
json_t *report_check(const struct snapshot *snapshot);

/* Its two steps. The first takes most of the time, and depends on the fabric and tables alone. */
struct quality report_quality(const struct snapshot *snapshot, unsigned patterns);
json_t *report_check_measured(const struct snapshot *snapshot, struct quality quality);

/* These two need tables. */
json_t *report_plan(const struct snapshot *snapshot, const struct change *change, GError **error);
json_t *report_weak_points(const struct snapshot *snapshot, unsigned most);

/* Turns NODE[:PORT] into a cable of `pulled`, or a node of `lost`, making the array if need be. */
bool change_pull(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error);
bool change_lose(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error);

/* report_plan() of cables and nodes by name. Either list, and the new policy, may be NULL. */
json_t *report_change(const struct snapshot *snapshot, const char *const *pulled,
		      const char *const *lost, const struct policy *policy, GError **error);

json_t *report_path(const struct snapshot *snapshot, const struct path_question *question);

/* The state of one port and its cause; of a node, that of every port. */
json_t *report_port_state(const struct snapshot *snapshot, struct place place);

/* Whether a port could join each multicast group that the policy defines in a partition. */
json_t *report_joins(const struct snapshot *snapshot, port_id port, uint16_t pkey);

/* As typed. All but `from` may be NULL. */
struct why_words {
	const char *from, *to, *pkey, *sl, *service_id;
	bool join;
};

/* Whichever of those three the words ask for. */
json_t *report_why(const struct snapshot *snapshot, const struct why_words *words, GError **error);
