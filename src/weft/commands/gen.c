#include "fabric/offline.h"
#include "fabric/shapes.h"
#include "files/output.h"
#include "files/topology.h"
#include "weft/command.h"

static double cut, absent, slow;
static gboolean shuffle, aggregation, lids;
static int seed = 1, upper_hosts;
static char *speed;

static const GOptionEntry options[] = {
	{ "cut", 0, 0, G_OPTION_ARG_DOUBLE, &cut,
	  "Leave out this share of the cables between switches", "SHARE" },
	{ "absent", 0, 0, G_OPTION_ARG_DOUBLE, &absent, "Leave out this share of the hosts",
	  "SHARE" },
	{ "slow", 0, 0, G_OPTION_ARG_DOUBLE, &slow,
	  "Run this share of the cables between switches at half width", "SHARE" },
	{ "shuffle", 0, 0, G_OPTION_ARG_NONE, &shuffle,
	  "Permute GUIDs and port numbers, as careless cabling does" },
	{ "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Seed for every random choice (1)", "N" },
	{ "speed", 0, 0, G_OPTION_ARG_STRING, &speed, "Rate of the cables (4xEDR)", "RATE" },
	{ "upper-hosts", 0, 0, G_OPTION_ARG_INT, &upper_hosts,
	  "Put N hosts on each switch that would have none", "N" },
	{ "aggregation", 0, 0, G_OPTION_ARG_NONE, &aggregation,
	  "Give every switch an Aggregation Node" },
	{ "lids", 0, 0, G_OPTION_ARG_NONE, &lids, "Number the ports, as if a manager had run" },
	{ 0 },
};

static bool choose(struct shape_options *chosen, GError **error)
{
	const double shares[] = { cut, absent, slow };

	*chosen = (struct shape_options){ .cut = cut,
					  .absent = absent,
					  .slow = slow,
					  .shuffle = shuffle,
					  .seed = seed,
					  .upper_hosts = upper_hosts,
					  .aggregation = aggregation };
	for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
		if (!(shares[i] >= 0 && shares[i] <= 1))
			return error_fail(error,
					  "%g is not a share; give 0 to 1, as in 0.05 for 5%%",
					  shares[i]);
	if (upper_hosts < 0)
		return error_fail(error, "--upper-hosts cannot be %d", upper_hosts);
	if (speed && !offline_parse_link(speed, &chosen->link))
		return error_fail(error, "\"%s\" is not a link rate; give one such as 4xEDR",
				  speed);
	return true;
}

static bool print(struct fabric *fabric, GError **error)
{
	struct output output;

	if (lids && !fabric_fill_lids(fabric, 0))
		return error_fail(error, "that shape has more ports than a subnet has LIDs");
	if (!output_open(&output, "-", error))
		return false;
	topology_write(fabric, output.stream);
	return output_close(&output, error);
}

static enum exit_code run(char **arguments, GError **error)
{
	g_autofree char *shape = g_strjoinv(" ", arguments);
	struct shape_options chosen;
	struct fabric *fabric = choose(&chosen, error) ? shape_build(shape, &chosen, error) : NULL;
	bool good = fabric && print(fabric, error);

	fabric_unref(fabric);
	return good ? EXIT_OK : EXIT_USAGE;
}

const struct command command_gen = {
	.name = "gen",
	.arguments = "SHAPE SIZE...",
	.summary = "Write the topology file of a fat tree, a torus or another shape",
	.details = "With no SHAPE, it lists the shapes and their sizes.",
	.options = options,
	.most_arguments = -1,
	.run = run,
};
