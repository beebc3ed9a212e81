#include "api/metrics.h"

#include "api/private.h"
#include "api/vitals.h"

void metrics_family(GString *out, const char *name, const char *type, const char *help)
{
	g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_label(GString *labels, const char *name, const char *value)
{
	g_string_append(labels, labels->len ? "," : "");
	g_string_append(labels, name);
	g_string_append(labels, "=\"");
	for (; *value; value++) {
		if (*value == '"' || *value == '\\' || *value == '\n')
			g_string_append_c(labels, '\\');
		g_string_append_c(labels, *value == '\n' ? 'n' : *value);
	}
	g_string_append_c(labels, '"');
}

void metrics_sample(GString *out, const char *name, const char *labels, double value)
{
	g_string_append(out, name);
	if (labels)
		g_string_append_printf(out, "{%s}", labels);
	g_string_append_printf(out, " %.15g\n", value);
}

/* A row with no help goes on with the family before. Names that end in _total are counters. */
struct sample {
	const char *name, *labels;
	double value;
	const char *help;
};

static void put_samples(GString *out, const struct sample *samples)
{
	for (; samples->name; samples++) {
		if (samples->help)
			metrics_family(out, samples->name,
				       g_str_has_suffix(samples->name, "_total") ? "counter"
										 : "gauge",
				       samples->help);
		metrics_sample(out, samples->name, samples->labels, samples->value);
	}
}

/* clang-format off */
static void put_manager(GString *out, const struct vitals *vitals)
{
	const struct manager_report *report = &vitals->report;
	const struct admin_counts *admin = &vitals->admin;

	put_samples(out, (const struct sample[]){
		{ "weft_build_info", "version=\"" WEFT_VERSION "\"", 1, "The version of weftd." },
		{ "weft_start_time_seconds", NULL, (double)vitals->started_us / G_USEC_PER_SEC, "When weftd started." },
		{ "weft_master", NULL, vitals->state == SM_MASTER, "Whether this manager is the master." },
		{ "weft_subnet_up", NULL, report->up, "Whether every node holds what is wanted." },
		{ "weft_rounds_total", NULL, report->ups, "Bring-ups and repairs completed." },
		{ "weft_packets_sent_total", NULL, report->packets, "Subnet management packets sent." },
		{ "weft_packets_resent_total", NULL, report->resent, "Packets that had to be sent again." },
		{ "weft_packets_unanswered_total", NULL, report->unanswered, "Requests that were given up." },
		{ "weft_traps_total", NULL, report->traps, "Traps received." },
		{ "weft_round_seconds", NULL, (double)report->announced.duration / SECONDS, "The length of the latest bring-up or repair." },
		{ "weft_round_packets", NULL, report->announced.packets, "The packets that it took." },
		{ "weft_sa_requests_total", NULL, admin->requests, "Requests to the administrator." },
		{ "weft_sa_errors_total", NULL, admin->errors, "Requests that it answered with an error." },
		{ "weft_sa_dropped_total", NULL, admin->dropped, "Requests that it dropped." },
		{ "weft_multicast_groups", NULL, admin->groups, "Multicast groups." },
		{ "weft_multicast_memberships", NULL, admin->memberships, "Their members." },
		{ 0 },
	});
}

static void put_fabric(GString *out, const struct snapshot *snapshot)
{
	struct tally tally = tally_fabric(snapshot->fabric);

	put_samples(out, (const struct sample[]){
		{ "weft_nodes", "type=\"switch\"", tally.switches, "Nodes in the subnet." },
		{ "weft_nodes", "type=\"adapter\"", tally.adapters },
		{ "weft_nodes", "type=\"router\"", tally.routers },
		{ "weft_isolated_nodes", NULL, snapshot->quarantined->len, "Nodes that are kept out of the subnet." },
		{ "weft_links", NULL, tally.links, "Cables that are up." },
		{ "weft_links_inactive", NULL, tally.inactive, "Cables that are up and carry no data." },
		{ "weft_links_degraded", NULL, tally.degraded, "Cables that run slower than both ends could." },
		{ "weft_links_drained", NULL, tally.drained, "Cables that an operator has emptied." },
		{ "weft_links_flapping", NULL, tally.damped, "Cables that routes avoid because they flap." },
		{ "weft_managers", NULL, snapshot->managers->len, "Subnet managers, this one included." },
		{ 0 },
	});
}

static void put_routes(GString *out, const json_t *routes)
{
#define NUMBER(key) json_number_value(json_object_get(routes, key))
	put_samples(out, (const struct sample[]){
		{ "weft_unreachable_pairs", NULL, NUMBER("dead") + NUMBER("dead_sw"), "Pairs of ports with no route." },
		{ "weft_credit_loop", NULL, json_is_true(json_object_get(routes, "cyclic")), "Whether the routes can deadlock." },
		{ "weft_route_bandwidth_ratio", "pattern=\"permutation\"", NUMBER("ebb"), "The mean share of line rate that a flow gets." },
		{ "weft_route_bandwidth_ratio", "pattern=\"shift\"", NUMBER("shift") },
		{ 0 },
	});
#undef NUMBER
}
/* clang-format on */

static bool answer_metrics(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct vitals vitals = vitals_read(call->api->vitals);
	bool current;

	put_manager(call->text, &vitals);
	if (!call->snapshot)
		return true;
	json_auto_t *check = vitals_check(call->api->vitals, call->snapshot, 0, &current);

	put_fabric(call->text, call->snapshot);
	if (json_is_object(json_object_get(check, "routes")))
		put_routes(call->text, json_object_get(check, "routes"));
	for (unsigned i = 0; i < call->api->metrics->len; i++) {
		const struct metrics_source *source =
			&g_array_index(call->api->metrics, struct metrics_source, i);

		source->write(source->context, call->snapshot, call->text);
	}
	return true;
}

const struct api_route metrics_routes[] = {
	{ "GET", "/metrics", "Values for Prometheus; no packet is sent for them", answer_metrics,
	  API_EARLY, .type = "text/plain; version=0.0.4; charset=utf-8" },
	{ 0 },
};
