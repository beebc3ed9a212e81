/* The engines that sites ask for by name, as policies over the algorithms in this folder. */
#pragma once

#include "route/engine/job.h"

/* Tables that are yet to be verified, or NULL and why the engine does not apply. */
struct tables *engine_run(enum engine engine, const struct job *job, GError **error);
