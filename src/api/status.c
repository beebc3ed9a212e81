#include "api/status.h"

#include "api/private.h"
#include "api/vitals.h"

#define BRIEF_PATIENCE (40 * G_TIME_SPAN_MILLISECOND)

static json_t *describe_round(const struct round_report *round)
{
	if (!round->duration)
		return json_null();
	json_t *phases = json_array();

	for (unsigned i = 0; i < MANAGER_PHASES; i++)
		if (round->phases[i].name)
			json_array_append_new(
				phases,
				json_pack("{ss sf sI}", "name", round->phases[i].name, "seconds",
					  (double)round->phases[i].duration / SECONDS, "packets",
					  (json_int_t)round->phases[i].packets));
	return json_pack("{sf sI sI so}", "seconds", (double)round->duration / SECONDS, "packets",
			 (json_int_t)round->packets, "table_writes",
			 (json_int_t)round->table_writes, "phases", phases);
}

static json_t *list_managers(const struct snapshot *snapshot)
{
	const struct fabric *fabric = snapshot->fabric;
	json_t *list = json_array();

	for (unsigned i = 0; i < snapshot->managers->len; i++) {
		const struct known_manager *manager =
			&g_array_index(snapshot->managers, struct known_manager, i);
		port_id port = fabric_find_port(fabric, manager->guid);

		json_array_append_new(
			list,
			json_pack("{so so si ss sb}", "guid", report_guid(manager->guid), "port",
				  report_port(snapshot, port), "priority", manager->priority,
				  "role", role_name(manager->state), "self", port == fabric->home));
	}
	return list;
}

static json_t *list_isolated(const struct snapshot *snapshot)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < snapshot->quarantined->len; i++) {
		const struct quarantined *node =
			&g_array_index(snapshot->quarantined, struct quarantined, i);

		json_array_append_new(
			list, json_pack("{ss so so so}", "name",
					guid_name(snapshot->policy, node->guid, node->description),
					"guid", report_guid(node->guid), "beyond",
					report_port(snapshot, node->beyond), "reason",
					report_text("%s", node->why)));
	}
	return list;
}

/* Returns whether it found a fault. */
static bool add_fabric(json_t *report, struct api *api, const struct snapshot *snapshot, bool wait)
{
	struct tally tally = tally_fabric(snapshot->fabric);
	bool current;
	json_auto_t *check = vitals_check(api->vitals, snapshot,
					  wait ? G_TIME_SPAN_HOUR : BRIEF_PATIENCE, &current);

	report_count(report, "serial", snapshot->serial);
	report_add(
		report, "dialect",
		json_string(snapshot->fabric->dialect == DIALECT_OPA ? "Omni-Path" : "InfiniBand"));
	report_add(report, "home", report_port(snapshot, snapshot->fabric->home));
	report_add(report, "nodes",
		   json_pack("{si si si si}", "switches", tally.switches, "adapters",
			     tally.adapters, "hosts", tally.hosts, "routers", tally.routers));
	report_add(report, "links",
		   json_pack("{si si si si si}", "total", tally.links, "inactive", tally.inactive,
			     "degraded", tally.degraded, "drained", tally.drained, "flapping",
			     tally.damped));
	report_add(report, "managers", list_managers(snapshot));
	report_add(report, "isolated", list_isolated(snapshot));
	json_object_set(report, "routes", check ? json_object_get(check, "routes") : json_null());
	report_add(report, "routes_current", json_boolean(current));
	return snapshot->quarantined->len ||
	       (current && json_is_true(json_object_get(check, "fault")));
}

/* A repair does not make a manager unready: its hosts are served throughout. */
static bool is_ready(const struct vitals *vitals)
{
	return vitals->state == SM_STANDBY || (vitals->state == SM_MASTER && vitals->report.ups);
}

json_t *report_status(struct api *api, const struct snapshot *snapshot, bool wait)
{
	struct vitals vitals = vitals_read(api->vitals);
	const struct manager_report *manager = &vitals.report;
	const struct mad_port *port = api->parts.port;
	json_t *report = json_pack(
		"{ss ss sb sb ss? s{so si so} sI ss? sf sf so so}", "version", WEFT_VERSION, "role",
		role_name(vitals.state), "up", manager->up, "busy", manager->busy, "phase",
		manager->phase, "port", "device", report_text("%s", port->device), "number",
		port->number, "guid", report_guid(port->guid), "uptime_s",
		(json_int_t)((g_get_real_time() - vitals.started_us) / G_USEC_PER_SEC), "engine",
		manager->engine, "route_s", manager->route_s, "verify_s", manager->verify_s,
		"first", describe_round(&manager->first), "latest",
		describe_round(&manager->announced));
	json_t *packets = report_add(report, "packets", json_object());

	report_count(report, "ups", manager->ups);
	report_add(report, "master_lid",
		   vitals.master_lid ? json_integer(vitals.master_lid) : json_null());
	report_count(packets, "sent", manager->packets);
	report_count(packets, "resent", manager->resent);
	report_count(packets, "unanswered", manager->unanswered);
	report_count(packets, "traps", manager->traps);
	report_add(report, "administrator",
		   json_pack("{sI sI sI si si si si}", "requests",
			     (json_int_t)vitals.admin.requests, "errors",
			     (json_int_t)vitals.admin.errors, "dropped",
			     (json_int_t)vitals.admin.dropped, "groups", vitals.admin.groups,
			     "memberships", vitals.admin.memberships, "services",
			     vitals.admin.services, "subscriptions", vitals.admin.subscriptions));
	bool unsound = snapshot && add_fabric(report, api, snapshot, wait);
	bool stuck = !manager->up && !manager->busy;

	report_add(report, "fault",
		   json_boolean(!is_ready(&vitals) ||
				(vitals.state == SM_MASTER && (unsound || stuck))));
	return report;
}

static bool answer_status(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	call->json = report_status(call->api, call->snapshot, false);
	return true;
}

static bool answer_full_status(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	call->json = report_status(call->api, call->snapshot, true);
	return true;
}

static bool answer_progress(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct vitals vitals = vitals_read(call->api->vitals);

	call->json =
		json_pack("{ss sb sb sI}", "role", role_name(vitals.state), "up", vitals.report.up,
			  "busy", vitals.report.busy, "ups", (json_int_t)vitals.report.ups);
	return true;
}

static bool answer_alive(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	vitals_read(call->api->vitals);
	call->json = json_pack("{sb}", "alive", true);
	return true;
}

static bool answer_ready(struct api_call *call, GError **error G_GNUC_UNUSED)
{
	struct vitals vitals = vitals_read(call->api->vitals);
	bool ready = is_ready(&vitals) && (vitals.state == SM_MASTER || !api_flag(call, "master"));

	call->json = json_pack("{sb}", "ready", ready);
	call->status = ready ? API_OK : API_UNAVAILABLE;
	return true;
}

const struct api_route status_routes[] = {
	{ "GET", "/api/v1/status", "The manager's role and work, and the fabric's health",
	  answer_status, API_EARLY },
	{ "GET", "/api/v1/status/full", "The same, once the routes in force have been measured",
	  answer_full_status, API_EARLY | API_SLOW },
	{ "GET", "/api/v1/progress", "Only role, up, busy and ups, for those who wait",
	  answer_progress, API_EARLY },
	{ "GET", "/healthz", "Answers while the manager's loop turns", answer_alive,
	  API_EARLY | API_PUBLIC },
	{ "GET", "/readyz", "200 once the subnet has come up, or on a standby; otherwise 503",
	  answer_ready, API_EARLY | API_PUBLIC,
	  (const struct api_parameter[]){ { "master", "boolean", "A standby is not ready" },
					  { 0 } } },
	{ 0 },
};
