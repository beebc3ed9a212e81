/* Emptying a cable or a switch for maintenance, and what is left on it. */
#include "api/private.h"
#include "fabric/error.h"
#include "route/quality.h"

enum { HOSTS_NAMED = 1000 };

/* A cable by one of its ports, or a switch by its port 0. */
static bool find_target(const struct api_call *call, port_id *target, GError **error)
{
	const struct fabric *fabric = call->snapshot->fabric;
	struct place place;

	if (!api_place(call, "target", &place, error))
		return false;
	*target = place.numbered ? place.port : place_end_port(fabric, place);
	return true;
}

static bool is_whole_switch(const struct fabric *fabric, port_id target)
{
	return port_is_on_switch(fabric, target) && !fabric->ports[target].number;
}

struct leftovers {
	const struct snapshot *snapshot;
	uint64_t *loads;
	bool *stranded; /* by port_id: hosts whose traffic has no other way */
	uint64_t routes;
};

/* Hosts whose routes leave a switch by this port. */
static void note_routes(struct leftovers *left, port_id out)
{
	const struct fabric *fabric = left->snapshot->fabric;

	if (!left->loads || !left->loads[out])
		return;
	left->routes += left->loads[out];
	for (uint32_t lid = 1; lid <= fabric_top_lid(fabric); lid++) {
		port_id end = fabric_port_at(fabric, lid);

		if (end != NO_PORT && node_is_host(port_node(fabric, end)) &&
		    !port_is_on_switch(fabric, end) &&
		    tables_port(left->snapshot->tables, port_node(fabric, out)->switch_index,
				lid) == fabric->ports[out].number)
			left->stranded[end] = true;
	}
}

static void note_end(struct leftovers *left, port_id end)
{
	const struct fabric *fabric = left->snapshot->fabric;

	if (port_is_on_switch(fabric, end))
		note_routes(left, end);
	else
		left->stranded[end] = node_is_host(port_node(fabric, end));
}

static void add_leftovers(json_t *report, const struct snapshot *snapshot, port_id target)
{
	const struct fabric *fabric = snapshot->fabric;
	bool whole = is_whole_switch(fabric, target);
	g_autofree uint64_t *loads =
		snapshot->tables ? quality_loads(fabric, snapshot->tables, 0) : NULL;
	g_autofree bool *stranded = g_new0(bool, fabric->port_count);
	struct leftovers left = { snapshot, loads, stranded };
	unsigned cables = 0, drained = 0, hosts = 0;
	json_t *named = report_add(report, "stranded", json_array());

	node_each_port(id, port_node(fabric, target)) {
		if ((!whole && id != target) || fabric->ports[id].peer == NO_PORT)
			continue;
		cables++;
		drained += fabric->ports[id].shunned & SHUN_DRAINED;
		note_end(&left, fabric->ports[id].peer);
		if (!whole)
			note_end(&left, id);
	}
	for (port_id id = 0; id < fabric->port_count; id++)
		if (stranded[id] && ++hosts <= HOSTS_NAMED)
			json_array_append_new(named, report_port(snapshot, id));
	report_count(report, "cables", cables);
	report_count(report, "cables_drained", drained);
	report_count(report, "routes", left.routes);
	report_count(report, "hosts_stranded", hosts);
	report_add(report, "empty", json_boolean(!hosts && !left.routes));
}

static bool answer_drain(struct api_call *call, GError **error)
{
	port_id target;

	if (!find_target(call, &target, error))
		return false;
	call->json = json_pack("{so}", "target", report_port(call->snapshot, target));
	add_leftovers(call->json, call->snapshot, target);
	return true;
}

static bool set_drained(struct api_call *call, bool drained, GError **error)
{
	const struct api_parts *parts = call->parts;
	const struct fabric *fabric = call->snapshot->fabric;
	port_id target;

	if (!find_target(call, &target, error))
		return false;
	loop_enter(parts->port->loop);
	const struct fabric *now = manager_current(parts->manager)->fabric;
	bool master = manager_state(parts->manager) == SM_MASTER;
	bool same = port_node(now, target)->guid == port_node(fabric, target)->guid;
	uint64_t ups = manager_report(parts->manager).ups;

	if (master && same)
		manager_drain(parts->manager, target, drained);
	loop_leave(parts->port->loop);
	if (!master || !same)
		return api_fail(error, API_CONFLICT,
				master ? "that node has just been replaced; ask again"
				       : "this manager is not the master; ask the one that is");
	call->json = json_pack("{so sI}", "target", report_port(call->snapshot, target), "ups",
			       (json_int_t)ups);
	return true;
}

static bool drain(struct api_call *call, GError **error)
{
	return set_drained(call, true, error);
}

static bool undrain(struct api_call *call, GError **error)
{
	return set_drained(call, false, error);
}

static const struct api_parameter by_target[] = {
	{ "target", "string", "NODE:PORT for a cable, or a switch for all of its cables" },
	{ 0 },
};

const struct api_route drain_routes[] = {
	{ "GET", "/api/v1/drains/{target}", "The traffic that a cable or a switch still carries",
	  answer_drain, API_SLOW | API_CACHED, by_target },
	{ "PUT", "/api/v1/drains/{target}",
	  "Move routes off it; done when /api/v1/progress shows more ups than this answer", drain,
	  0, by_target },
	{ "DELETE", "/api/v1/drains/{target}", "Let routes back", undrain, 0, by_target },
	{ 0 },
};
