/* What an engine promises is its routes between hosts. The rest may be given up to make them safe.
 */
#pragma once

#include "route/engine/job.h"

/* Discards every entry that no route from one host to another takes. */
void prune_to_host_routes(const struct job *job, struct tables *tables);
