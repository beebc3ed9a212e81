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

/* These two need tables. */
json_t *report_plan(const struct snapshot *snapshot, const struct change *change, GError **error);
json_t *report_weak_points(const struct snapshot *snapshot, unsigned most);

/* Turns NODE[:PORT] into a cable of `pulled`, or a node of `lost`, making the array if need be. */
bool change_pull(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error);
bool change_lose(struct change *change, const struct snapshot *snapshot, const char *text,
		 GError **error);

json_t *report_path(const struct snapshot *snapshot, const struct path_question *question);

/* The state of one port and its cause; of a node, that of every port. */
json_t *report_port_state(const struct snapshot *snapshot, struct place place);

/* Whether a port could join each multicast group that the policy defines in a partition. */
json_t *report_joins(const struct snapshot *snapshot, port_id port, uint16_t pkey);
