/* A simulated fabric with its manager and API in one process, on real time. */
#pragma once

#include "api/route.h"
#include "sim/sim.h"

struct stage {
	struct loop *loop;
	GThread *timers;
	struct sim *sim;
	struct mad_hub *hub;
	struct api_parts parts;
	struct api *api;
	char *folder;	       /* for the history of the counters; may be NULL */
	GHashTable *unplugged; /* on the loop: a port_id of each cable that a visitor has pulled */
};

/* Starts to bring the fabric up. stage_close() undoes as much as was done. */
bool stage_open(struct stage *stage, const struct fabric *topology, GError **error);
void stage_close(struct stage *stage);

/* Their context is the stage. */
extern const struct api_route stage_routes[];
