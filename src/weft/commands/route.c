#include <stdio.h>

#include "fabric/error.h"
#include "fabric/policy.h"
#include "files/dumps.h"
#include "files/lft.h"
#include "files/topology.h"
#include "route/quality.h"
#include "route/verify.h"
#include "weft/command.h"
#include "weft/meter.h"
#include "weft/source.h"

enum { MOST_LMC = 7 };

static char *tables_path, *dumps_path;
static int lmc = -1, threads, patterns = QUALITY_PATTERNS;

static const GOptionEntry options[] = {
	{ "routing_engine", 'R', 0, G_OPTION_ARG_STRING, &source_options.settings.engines,
	  "Try these engines in turn, as in ftree,updn,no_fallback (auto)", "ENGINE" },
	SOURCE_OPTION("config", 'F', settings.config,
		      "Take the engines, their files and the LMC from this opensm.conf", "FILE"),
	{ "tables", 0, 0, G_OPTION_ARG_FILENAME, &tables_path,
	  "Write the tables, in the form of opensm-lfts.dump", "OUT" },
	{ "dumps", 0, 0, G_OPTION_ARG_FILENAME, &dumps_path,
	  "Write OpenSM's dump files, which ibdmchk reads, into this folder", "DIR" },
	{ "lmc", 'l', 0, G_OPTION_ARG_INT, &lmc, "Give each adapter port 2^N LIDs", "N" },
	{ "threads", 0, 0, G_OPTION_ARG_INT, &threads, "Use N threads (one a processor)", "N" },
	{ "patterns", 0, 0, G_OPTION_ARG_INT, &patterns,
	  "Measure bandwidth over N traffic patterns (200)", "N" },
	{ 0 },
};

static bool check_options(GError **error)
{
	if (lmc < -1 || lmc > MOST_LMC)
		return error_fail(error, "--lmc cannot be %d; give 0 to %d", lmc, MOST_LMC);
	if (threads < 0)
		return error_fail(error, "--threads cannot be %d", threads);
	if (patterns < 1)
		return error_fail(error, "--patterns cannot be %d; give 1 or more", patterns);
	return true;
}

static unsigned count_inactive(const struct fabric *fabric)
{
	unsigned count = 0;

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->peer != NO_PORT && port_is_on_switch(fabric, id))
			count += port->state != PORT_ACTIVE ||
				 fabric->ports[port->peer].state != PORT_ACTIVE;
	}
	return count;
}

static unsigned count_lanes(const struct routing *routing)
{
	return routing->tables->lanes ? routing->tables->lanes->count : 1;
}

static void print_json(const struct fabric *fabric, const struct routing *routing,
		       const struct quality *quality)
{
	const struct verdict *verdict = routing->verdict;
	json_t *notes = json_array();
	json_t *report = json_pack("{ss sb sf sf so}", "engine", engine_name(routing->engine),
				   "fell_back", routing->fell_back, "route_s", routing->route_s,
				   "verify_s", routing->verify_s, "notes", notes);

	for (unsigned i = 0; i < routing->notes->len; i++) {
		g_autofree char *note = g_utf8_make_valid(routing->notes->pdata[i], -1);

		json_array_append_new(notes, json_string(note));
	}
	if (verdict)
		json_object_update_new(
			report,
			json_pack("{si sI si sI si}", "inactive", count_inactive(fabric), "dead",
				  (json_int_t)verdict->dead, "loop", verdict->loop, "dead_sw",
				  (json_int_t)verdict->dead_sw, "loop_sw", verdict->loop_sw));
	if (routing->tables)
		json_object_update_new(report, json_pack("{si si si sf sI sf sf}", "lanes",
							 count_lanes(routing), "switches",
							 quality->switches, "hosts", quality->hosts,
							 "hops", quality->hops, "max_load",
							 (json_int_t)quality->max_load, "ebb",
							 quality->ebb, "shift", quality->shift));
	command_print_json(report);
}

static void print_text(FILE *stream, const struct routing *routing, const struct quality *quality)
{
	g_autofree char *summary = verdict_summary(routing->verdict);

	fprintf(stream, "Fabric     %u switches, %u hosts\n", quality->switches, quality->hosts);
	fprintf(stream, "Engine     %s, on %u %s\n", engine_name(routing->engine),
		count_lanes(routing), count_lanes(routing) == 1 ? "lane" : "lanes");
	fprintf(stream, "Time       %.3f s to route, %.3f s to verify\n", routing->route_s,
		routing->verify_s);
	fprintf(stream, "Verdict    %s\n", summary);
	if (quality->hosts < 2)
		return;
	fprintf(stream,
		"Routes     %.3f hops on average, at most %" G_GUINT64_FORMAT " on a cable\n",
		quality->hops, quality->max_load);
	fprintf(stream, "Bandwidth  %.3f of line rate in permutations (ebb), %.3f in shifts\n",
		quality->ebb, quality->shift);
}

static bool save(const struct fabric *fabric, const struct tables *tables, GError **error)
{
	struct policy *policy = policy_new();
	struct snapshot *snapshot = snapshot_new(fabric, tables, policy);
	bool good = (!tables_path || lft_write(tables_path, fabric, tables, error)) &&
		    (!dumps_path || dumps_write(snapshot, dumps_path, DUMP_ALL, error));

	snapshot_unref(snapshot);
	policy_unref(policy);
	return good;
}

static enum exit_code report(const struct fabric *fabric, const struct routing *routing,
			     GError **error)
{
	bool to_output = !g_strcmp0(tables_path, "-");
	struct quality quality = { 0 };

	meter_show("measuring", 0, 0);
	if (routing->tables)
		quality = quality_measure(fabric, routing->tables, patterns, threads);
	meter_clear();
	for (unsigned i = 0; !command_wants_json && i < routing->notes->len; i++)
		fprintf(stderr, "weft: %s\n", (char *)routing->notes->pdata[i]);
	if (routing->tables && !save(fabric, routing->tables, error))
		return EXIT_USAGE;
	if (command_wants_json)
		print_json(fabric, routing, &quality);
	else if (routing->tables)
		print_text(to_output ? stderr : stdout, routing, &quality);
	return routing->tables && !routing->verdict->severed ? EXIT_OK : EXIT_FAULT;
}

static enum exit_code route(struct fabric *fabric, const struct policy *policy, GError **error)
{
	struct route_policy wanted = *policy->routing;

	wanted.threads = threads ? (unsigned)threads : wanted.threads;
	if (!fabric_fill_lids(fabric, lmc < 0 ? policy->options.lmc : lmc)) {
		error_fail(error, "this fabric's ports need more LIDs than a subnet has");
		return EXIT_USAGE;
	}
	struct routing *routing = route_fabric(fabric, &wanted, &meter_routing);
	enum exit_code code = report(fabric, routing, error);

	routing_free(routing);
	return code;
}

static enum exit_code run(char **arguments, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct fabric *fabric = check_options(error) ? topology_read(arguments[0], error) : NULL;
	struct policy *policy =
		fabric ? source_policy_in_force(fabric->dialect, notes, error) : NULL;

	for (unsigned i = 0; i < notes->len; i++)
		fprintf(stderr, "weft: %s\n", (char *)notes->pdata[i]);
	enum exit_code code = policy ? route(fabric, policy, error) : EXIT_USAGE;

	policy_unref(policy);
	fabric_unref(fabric);
	return code;
}

const struct command command_route = {
	.name = "route",
	.arguments = "FILE",
	.summary = "Route a topology file offline, verify the tables and measure them",
	.options = options,
	.least_arguments = 1,
	.most_arguments = 1,
	.run = run,
};
