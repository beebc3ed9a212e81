/*
 * A switch whose agent has fallen mute leaves the model, but goes on forwarding by its old tables,
 * whose turns nobody counts. So nothing may lead into it by the time that other routes move.
 */
#pragma once

#include "route/update.h"

struct transition;

/* The switch ports that are Active and lead to nothing known. NULL if there are none. */
struct multicast_tree *blind_ports(const struct fabric *fabric);

/* Adds a wave that discards the entries which name those ports. */
void blind_seal(struct transition *transition, const struct multicast_tree *blind);

/* Adds them to the update's `prune_first`, if any of the trees in force has one. */
void blind_prune(struct update *update, const struct multicast_tree *blind, const GPtrArray *trees);
