#include "weft/draining.h"

static enum exit_code run(char **arguments, GError **error)
{
	return draining_run(arguments[0], true, error);
}

const struct command command_drain = {
	.name = "drain",
	.arguments = "NODE[:PORT]",
	.summary = "Move traffic off a cable or a switch, for maintenance",
	.details =
		"It waits until the routes have moved, and exits 1 if some traffic has no other way.",
	.options = draining_options,
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
