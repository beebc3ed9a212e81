/* `weft drain` and `weft undrain`. */
#pragma once

#include "weft/command.h"

extern const GOptionEntry draining_options[];

/* Asks the manager, waits until the routes have moved, and reports what the target carries. */
enum exit_code draining_run(const char *target, bool drained, GError **error);
