/* The API, as the options ask for it. These are called off the loop. */
#pragma once

#include "weftd/daemon.h"

/* Before anything is managed, so that a wrong setting stops the start: the file and the TCP port.
 */
bool service_prepare(struct daemon *daemon, const struct options *options, GError **error);

/* Once the parts exist. Without its control socket, the daemon still manages the fabric. */
void service_start(struct daemon *daemon);

/* Before any other part stops. */
void service_stop(struct daemon *daemon);
