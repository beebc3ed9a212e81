/* The parts of a running weftd, and what its signals ask of them. */
#pragma once

#include "files/config.h"
#include "manager/manager.h"

enum { EXIT_BAD_INPUT = 2 };

struct daemon {
	const struct command_line *line;
	struct log *log;
	struct journal *journal;
	struct loop *loop;
	GThread *timers;
	struct mad_port *port;
	struct mad_hub *hub;
	struct manager *manager;
	struct admin *admin;
	struct counters *counters;
	struct pa *pa;
	struct replica *replica;
	struct overlay *overlay;
	struct api_door *door; /* until the API takes it */
	struct api *api;
	struct executive *executive; /* the API's; on the loop */
	struct keeper *keeper;
	struct sa_dump *sa_dump;
	struct loop_timer watchdog;
	enum dialect dialect;
	int exit_code;
};

/* Opens the port and starts managing. daemon_stop() undoes as much as was done. */
bool daemon_start(struct daemon *daemon, const struct policy *policy, GError **error);
void daemon_stop(struct daemon *daemon);

/* Off the loop. If the files are wrong, the policy in force stays. */
void daemon_reload(struct daemon *daemon);

/* For a setting that shows itself to be wrong only once the fabric's dialect is known. */
_Noreturn void daemon_refuse(struct daemon *daemon, const GError *error);

/* Logs the sentences and empties the array. */
void daemon_log_notes(struct daemon *daemon, GPtrArray *notes);
