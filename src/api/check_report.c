#include "api/answers.h"
#include "route/verify.h"
#include "route/wiring.h"

static const char *const wiring_names[WIRING_KINDS] = {
	[WIRING_SPLIT] = "split",
	[WIRING_SHARED_LID] = "shared-lid",
	[WIRING_SILENT] = "silent",
	[WIRING_INACTIVE] = "inactive",
	[WIRING_NARROW] = "narrow",
	[WIRING_SLOW] = "slow",
	[WIRING_FEW_CABLES] = "few-cables",
	[WIRING_UNEVEN_BUNDLE] = "uneven-bundle",
	[WIRING_WITHIN_TIER] = "within-tier",
	[WIRING_LOOPBACK] = "loopback",
};

static json_t *describe_finding(const struct fabric *fabric, const struct wiring_finding *finding)
{
	struct link_mode link = fabric->ports[finding->port].link, usual = finding->usual_link;

	switch (finding->kind) {
	case WIRING_SPLIT:
		return report_text(
			"no cable joins its part of the fabric to the rest; hosts there: %u",
			finding->found);
	case WIRING_SHARED_LID:
		return report_text("both have LID %u", finding->found);
	case WIRING_SILENT:
		return report_text(
			"the link is up, but the node beyond it does not answer or is kept out");
	case WIRING_INACTIVE:
		return report_text("the link is up but not Active");
	case WIRING_NARROW:
	case WIRING_SLOW:
		return report_text("runs at %ux%s, where %ux%s is expected", link.width,
				   link_speed_name(link.speed), usual.width,
				   link_speed_name(usual.speed));
	case WIRING_FEW_CABLES:
		return report_text("cables to other switches: %u, where most of its tier have %u",
				   finding->found, finding->usual);
	case WIRING_UNEVEN_BUNDLE:
		return report_text(
			"cables between these switches: %u, where the first has %u to most others above it",
			finding->found, finding->usual);
	case WIRING_WITHIN_TIER:
		return report_text("joins two switches of the same tier");
	default:
		return report_text("leads back to the same switch");
	}
}

static bool add_wiring(json_t *report, const struct snapshot *snapshot)
{
	g_autoptr(GArray) findings = wiring_findings(snapshot->fabric);
	json_t *list = report_add(report, "wiring", json_array());
	bool fault = false;

	for (unsigned i = 0; i < findings->len; i++) {
		const struct wiring_finding *finding =
			&g_array_index(findings, struct wiring_finding, i);

		fault |= wiring_is_fault(finding->kind);
		json_array_append_new(list, json_pack("{ss sb so so so}", "kind",
						      wiring_names[finding->kind], "fault",
						      wiring_is_fault(finding->kind), "port",
						      report_port(snapshot, finding->port), "other",
						      report_port(snapshot, finding->other), "text",
						      describe_finding(snapshot->fabric, finding)));
	}
	return fault;
}

static json_t *list_loop(const struct snapshot *snapshot, const struct verdict *verdict)
{
	json_t *list = json_array();

	for (const struct loop_step *step = verdict->steps;
	     step && step < verdict->steps + verdict->step_count; step++)
		json_array_append_new(
			list,
			json_pack("{so so si}", "from", report_port(snapshot, step->port), "to",
				  report_port(snapshot, snapshot->fabric->ports[step->port].peer),
				  "vl", step->lane));
	return list;
}

static json_t *list_dead(const struct snapshot *snapshot, const struct verdict *verdict)
{
	json_t *list = json_array();

	for (const struct dead_pair *pair = verdict->examples;
	     pair < verdict->examples + verdict->example_count; pair++) {
		port_id at =
			pair->at == NO_NODE ? NO_PORT : snapshot->fabric->nodes[pair->at].port0;

		json_array_append_new(
			list,
			json_pack("{so so sI so si ss}", "from", report_port(snapshot, pair->from),
				  "to", report_port(snapshot, pair->to), "lid",
				  (json_int_t)pair->lid, "at", report_port(snapshot, at), "entry",
				  pair->port, "reason", dead_reason_text(pair->reason)));
	}
	return list;
}

static port_id discarding_port(const struct snapshot *snapshot, port_id from, port_id to,
			       unsigned sl)
{
	struct path_trace trace;

	path_follow(snapshot, from, snapshot->fabric->ports[to].lid, &trace);
	for (const struct path_step *step = trace.steps; step < trace.steps + trace.count; step++)
		if (step->out != NO_PORT && snapshot->fabric->ports[step->out].peer != NO_PORT &&
		    tables_lane(snapshot->tables, step->in == NO_PORT ? from : step->in, step->out,
				sl) == DISCARDING_LANE)
			return step->out;
	return NO_PORT;
}

/*
 * To the verifier lane 15 is one more lane, but it discards data. Only another manager's maps can
 * name it, so the slow search for a route that meets it is seldom made.
 */
static json_t *find_discarded(const struct snapshot *snapshot)
{
	const struct fabric *fabric = snapshot->fabric;
	const struct tables *tables = snapshot->tables;

	if (!tables->lanes || tables->lanes->count <= DISCARDING_LANE)
		return NULL;
	fabric_each_port(from, fabric)
		for (uint32_t lid = 1;
		     port_is_live_end(fabric, from) && lid <= fabric_top_lid(fabric); lid++) {
			port_id to = fabric_port_at(fabric, lid);
			unsigned sl = to == NO_PORT ? 0 : tables_path_sl(tables, fabric, from, to);
			port_id at =
				to == NO_PORT ? NO_PORT : discarding_port(snapshot, from, to, sl);

			if (at != NO_PORT)
				return json_pack("{so so so si}", "from",
						 report_port(snapshot, from), "to",
						 report_port(snapshot, to), "at",
						 report_port(snapshot, at), "sl", sl);
		}
	return NULL;
}

static bool add_routes(json_t *report, const struct snapshot *snapshot, struct quality quality)
{
	const struct tables *tables = snapshot->tables;
	struct verdict *verdict = verify_tables(
		snapshot->fabric, tables, &(struct verify_options){ .trees = snapshot->trees });
	g_autofree char *summary = verdict_summary(verdict);
	json_t *discarded = find_discarded(snapshot);
	bool fault = verdict->cyclic || verdict->dead || verdict->dead_sw || discarded;
	json_t *routes = report_add(
		report, "routes",
		json_pack("{ss sb sb sb sb so so sf sf sf}", "summary", summary, "loop",
			  verdict->loop, "loop_sw", verdict->loop_sw, "forwarding_loop",
			  verdict->forwarding_loop, "cyclic", verdict->cyclic, "credit_loop",
			  list_loop(snapshot, verdict), "dead_pairs", list_dead(snapshot, verdict),
			  "hops", quality.hops, "ebb", quality.ebb, "shift", quality.shift));

	report_add(routes, "discarded", discarded ? discarded : json_null());
	report_count(routes, "dead", verdict->dead);
	report_count(routes, "dead_sw", verdict->dead_sw);
	report_count(routes, "severed", verdict->severed);
	report_count(routes, "max_load", quality.max_load);
	report_count(routes, "lanes", tables->lanes ? tables->lanes->count : 1);
	verdict_free(verdict);
	return fault;
}

json_t *report_check_measured(const struct snapshot *snapshot, struct quality quality)
{
	const struct fabric *fabric = snapshot->fabric;
	json_t *report = json_object();
	uint64_t switches = 0, adapters = 0, cables = 0;

	fabric_each_node(id, fabric)
		*(fabric->nodes[id].type == NODE_SWITCH ? &switches : &adapters) += 1;
	fabric_each_port(id, fabric)
		cables += fabric->ports[id].peer < id;
	report_count(report, "switches", switches);
	report_count(report, "adapters", adapters);
	report_count(report, "cables", cables);
	report_add(report, "routes", json_null());
	bool bad_routes = snapshot->tables && add_routes(report, snapshot, quality);
	bool bad_wiring = add_wiring(report, snapshot);

	report_add(report, "fault", json_boolean(bad_routes || bad_wiring));
	return report;
}

struct quality report_quality(const struct snapshot *snapshot, unsigned patterns)
{
	return snapshot->tables ? quality_measure(snapshot->fabric, snapshot->tables, patterns, 0)
				: (struct quality){ 0 };
}

json_t *report_check(const struct snapshot *snapshot)
{
	return report_check_measured(snapshot, report_quality(snapshot, QUALITY_PATTERNS));
}
