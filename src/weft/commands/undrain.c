#include "weft/draining.h"

static enum exit_code run(char **arguments, GError **error)
{
	return draining_run(arguments[0], false, error);
}

const struct command command_undrain = {
	.name = "undrain",
	.arguments = "NODE[:PORT]",
	.summary = "Let traffic back on a cable or a switch",
	.details = "It waits until the routes have moved.",
	.options = draining_options,
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
