/* The running simulator's side of the `weft sim` commands. */
#pragma once

#include <jansson.h>

#include "sim/sim.h"

struct answerer {
	struct sim *sim;
	const char *manager_socket;
};

/* The server's `command` hook: status, breaches, locate NODE, or a fault. Answers are JSON. */
char *answer_command(void *answerer, char **words, GError **error);

/* {"name", "guid"} */
json_t *answer_node(const struct sim *sim, node_id node);
