#include "api/answers.h"
#include "weft/client.h"
#include "weft/render.h"
#include "weft/source.h"

static char *topology, *pkey_word, *sl_word, *service_word;
static gboolean join;

static const GOptionEntry options[] = {
	{ "topology", 't', 0, G_OPTION_ARG_FILENAME, &topology,
	  "Answer from this file, not from the running manager", "FILE" },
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

static void print_refusals(const json_t *report)
{
	const json_t *refusal;

	render_each(refusal, render_get(report, "refusals")) {
		g_autoptr(GDateTime) when = g_date_time_new_from_unix_local(
			(gint64)render_number(refusal, "unix_us") / G_USEC_PER_SEC);
		g_autofree char *text = g_date_time_format(when, "%F %T");

		printf("Logged     %s %s\n", text, render_text(refusal, "text"));
	}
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
	print_refusals(report);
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
	print_refusals(report);
	render_notes(report);
}

static json_t *ask_files(const struct why_words *words, GError **error)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct snapshot *snapshot = source_read(topology, true, notes, error);
	json_t *report = snapshot ? report_why(snapshot, words, error) : NULL;

	snapshot_unref(snapshot);
	return report_annotate(report, notes);
}

static json_t *ask_manager(const struct why_words *words, GError **error)
{
	g_autoptr(GString) address = client_address("/api/v1/why", NULL);

	client_add(address, "from", words->from);
	client_add(address, "to", words->to);
	client_add(address, "pkey", words->pkey);
	client_add(address, "sl", words->sl);
	client_add(address, "service_id", words->service_id);
	client_add(address, "join", words->join ? "true" : NULL);
	return source_is_live("--topology FILE", error) ? client_get(address->str, error) : NULL;
}

static enum exit_code run(char **nodes, GError **error)
{
	struct why_words words = { nodes[0], nodes[1], pkey_word, sl_word, service_word, join };

	return render_report((topology ? ask_files : ask_manager)(&words, error),
			     nodes[1] ? print_path
			     : join   ? print_joins
				      : print_ports);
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
