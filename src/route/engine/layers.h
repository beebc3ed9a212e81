/* Makes any routes safe by spreading them over lanes, a pair of switches at a time. */
#pragma once

#include "route/engine/sketch.h"

/* One bit of the SL is left for QoS. */
enum { LAYERS_MOST = 8 };

/*
 * Frees the sketch. If it has an up/down order, the first lane is for the routes that keep to it.
 * NULL if its routes need more than `most` lanes. The graph must have no more
 * than TURNS_MOST_CHANNELS.
 */
struct tables *layers_finish(struct sketch *sketch, unsigned most);
