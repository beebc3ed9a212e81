/* `weft sim run`: a simulated fabric, its manager and a command, from start to finish. */
#pragma once

#include "sim/server/server.h"
#include "weft/command.h"

struct run_plan {
	struct sim_options sim;
	struct sim_server_options server;
	const char *topology, *scenario, *capture, *log;
	const char *node, *manager_node; /* empty for the first host */
	char **faults;			 /* may be NULL */
	char **manager;			 /* its command line, but for the log; NULL for none */
	char **command;			 /* empty for none */
	double timeout_s;		 /* for the manager to bring the fabric up */
	bool fail_on_breach;
};

/* Returns the exit status, which is the command's if all else went well. */
int run_simulation(const struct run_plan *plan, GError **error);

extern const struct command command_sim_run;
