/* What an engine promises is its routes between hosts. The rest may be redone to make them safe. */
#pragma once

#include "route/engine/job.h"

/* Discards every entry that no route from one host to another takes. */
void fill_prune(const struct job *job, struct tables *tables);

/*
 * Replaces the entries that lead nowhere with up/down routes, and returns how many. The result is
 * safe if the other entries keep to the same order, as on a tree nearly any engine's do.
 */
uint64_t fill_up_and_down(const struct job *job, struct tables *tables);
