#include "route/engine/engines.h"

#include "fabric/error.h"
#include "route/engine/tiers.h"
#include "route/engine/updown.h"

struct tables *engine_run(enum engine engine, const struct job *job, GError **error)
{
	if (engine == ENGINE_AUTO)
		return draft_finish(updown_route(job, tiers_detect(job)));
	error_fail(error, "it does not apply");
	return NULL;
}
