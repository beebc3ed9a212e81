#include "api/answers.h"
#include "files/text.h"
#include "weft/render.h"
#include "weft/source.h"

static char *topology, *pkey_word, *sl_word, *service_word;
static gboolean join;

static const GOptionEntry options[] = {
	{ "topology", 't', 0, G_OPTION_ARG_FILENAME, &topology, "The fabric to answer from",
	  "FILE" },
	{ "pkey", 0, 0, G_OPTION_ARG_STRING, &pkey_word, "Ask within this partition", "PKEY" },
	{ "sl", 0, 0, G_OPTION_ARG_STRING, &sl_word, "Ask for a path on this SL", "SL" },
	{ "service-id", 0, 0, G_OPTION_ARG_STRING, &service_word, "Ask for a path for this service",
	  "ID" },
	{ "join", 0, 0, G_OPTION_ARG_NONE, &join,
	  "Say whether A can join the partition's groups, such as IPoIB's" },
	SOURCE_TABLE_OPTIONS,
	SOURCE_POLICY_OPTIONS,
	{ 0 },
};

static void print_hops(const char *title, const json_t *hops)
{
	const json_t *hop;

	if (json_array_size(hops))
		printf("\n%s:\n", title);
	render_each(hop, hops) {
		printf("  %-*s -> %-*s  %-7s MTU %.0f", render_width(hops, "from.name"),
		       render_text(hop, "from.name"), render_width(hops, "to.name"),
		       render_text(hop, "to.name"), render_text(hop, "link"),
		       render_number(hop, "mtu"));
		if (render_get(hop, "vl"))
			printf("  VL %.0f", render_number(hop, "vl"));
		puts(render_flag(hop, "shunned") ? "  (drained or flapping)" : "");
	}
}

static void print_partition(const json_t *partition)
{
	if (render_get(partition, "name"))
		printf("Partition  %s, P_Key %s, from %s\n", render_text(partition, "name"),
		       render_text(partition, "pkey"), render_text(partition, "origin"));
}

static void print_path(const json_t *report)
{
	const json_t *path = render_get(report, "path");

	printf("From       %s, LID %.0f\nTo         %s, LID %.0f\n",
	       render_text(report, "from.name"), render_number(report, "from.lid"),
	       render_text(report, "to.name"), render_number(report, "to.lid"));
	if (path)
		printf("Path       %g Gb/s, MTU %.0f, SL %.0f%s\n", render_number(path, "gbps"),
		       render_number(path, "mtu"), render_number(path, "sl"),
		       render_flag(path, "reversible") ? "" : ", one way only");
	else
		printf("No path    %s\n", render_text(report, "reason"));
	print_partition(render_get(path, "partition"));
	if (render_get(path, "qos_level"))
		printf("QoS level  %s\n", render_text(path, "qos_level"));
	render_notes(report);
	print_hops("There", render_get(report, "hops"));
	print_hops("Back", render_get(report, "back"));
}

static void print_ports(const json_t *report)
{
	const json_t *ports = render_get(report, "ports"), *port;

	render_each(port, ports) {
		printf("%-*s  %s", render_width(ports, "port.name"), render_text(port, "port.name"),
		       render_text(port, "state"));
		if (render_get(port, "other"))
			printf(", %s to %s", render_text(port, "link"),
			       render_text(port, "other.name"));
		if (render_get(port, "shunned"))
			printf(", %s, so routes keep off it", render_text(port, "shunned"));
		printf("%s%s\n", render_get(port, "reason") ? ": " : "",
		       render_text(port, "reason"));
	}
	render_notes(report);
}

static void print_joins(const json_t *report)
{
	const json_t *group;

	printf("Port       %s\n", render_text(report, "port.name"));
	print_partition(render_get(report, "partition"));
	if (render_get(report, "reason"))
		printf("Refused    %s\n", render_text(report, "reason"));
	render_each(group, render_get(report, "groups"))
		if (render_get(group, "reason"))
			printf("Refused    %s: %s\n", render_text(group, "mgid"),
			       render_text(group, "reason"));
		else
			printf("May join   %s, %g Gb/s, MTU %.0f\n", render_text(group, "mgid"),
			       render_number(group, "gbps"), render_number(group, "mtu"));
	render_notes(report);
}

static bool parse_value(const char *flag, const char *word, uint64_t most, uint64_t *value,
			GError **error)
{
	return !word || text_parse_number(word, most, value) ||
	       error_fail(error, "%s cannot be \"%s\"; give 0 to 0x%" G_GINT64_MODIFIER "x", flag,
			  text_shown(word).text, most);
}

static bool parse_request(char **nodes, struct path_request *request, GError **error)
{
	uint64_t pkey = 0x7fff, sl = 0, service = 0;

	if (!topology)
		return error_fail(error, "name the fabric with --topology FILE");
	if (join && nodes[1])
		return error_fail(error, "--join takes one node");
	if (!parse_value("--pkey", pkey_word, UINT16_MAX, &pkey, error) ||
	    !parse_value("--sl", sl_word, SERVICE_LEVELS - 1, &sl, error) ||
	    !parse_value("--service-id", service_word, UINT64_MAX, &service, error))
		return false;
	*request = (struct path_request){ .pkey = pkey,
					  .has_pkey = pkey_word,
					  .sl = sl,
					  .has_sl = sl_word,
					  .service_id = service,
					  .has_service_id = service_word };
	return true;
}

/* Under an LMC, each of a port's LIDs has a route of its own. */
static uint32_t named_lid(const struct fabric *fabric, const char *text, port_id port)
{
	uint64_t lid;

	return text_parse_number(text, UINT32_MAX, &lid) && fabric_port_at(fabric, lid) == port
		       ? lid
		       : 0;
}

static json_t *answer(const struct snapshot *snapshot, char **nodes, struct path_question *question,
		      GError **error)
{
	const struct fabric *fabric = snapshot->fabric;
	struct place from, to;

	if (!resolve_place(snapshot->policy, fabric, nodes[0], &from, error))
		return NULL;
	if (!nodes[1])
		return join ? report_joins(snapshot, place_end_port(fabric, from),
					   question->request.pkey)
			    : report_port_state(snapshot, from);
	if (!resolve_place(snapshot->policy, fabric, nodes[1], &to, error))
		return NULL;
	question->request.source = place_end_port(fabric, from);
	question->request.destination = place_end_port(fabric, to);
	question->source_lid = named_lid(fabric, nodes[0], question->request.source);
	question->destination_lid = named_lid(fabric, nodes[1], question->request.destination);
	return report_path(snapshot, question);
}

static enum exit_code run(char **nodes, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct path_question question = { 0 };
	struct snapshot *snapshot = parse_request(nodes, &question.request, error)
					    ? source_read(topology, true, notes, error)
					    : NULL;

	if (!snapshot)
		return EXIT_USAGE;
	json_t *report = source_annotate(answer(snapshot, nodes, &question, error), notes);

	snapshot_unref(snapshot);
	return render_report(report, nodes[1] ? print_path : join ? print_joins : print_ports);
}

const struct command command_why = {
	.name = "why",
	.arguments = "A [B]",
	.summary = "Explain the path from A to B, the state of A's ports, or a refused join",
	.details =
		"A and B are NODE[:PORT], where NODE is a GUID, a LID, a description or a mapped name.",
	.options = options,
	.least_arguments = 1,
	.most_arguments = 2,
	.run = run,
};
