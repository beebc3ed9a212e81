/* The report of `weft status`: see docs/api.md for its members. */
#pragma once

#include "api/route.h"

/* `snapshot` may be NULL. Without `wait`, the verdict on a large fabric may be late or missing. */
json_t *report_status(struct api *api, const struct snapshot *snapshot, bool wait);
