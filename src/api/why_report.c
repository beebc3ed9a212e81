#include <arpa/inet.h>

#include "api/answers.h"
#include "route/admission.h"

enum { FULL_MEMBER = 0x8000 };

/* What the port is known to hold, else what routing asks of it; SL 0 is on lane 0 by default. */
static json_t *lane_at(const struct snapshot *snapshot, struct path_step step, unsigned sl)
{
	int held = path_step_lane(snapshot->fabric, step, sl);

	if (held >= 0)
		return json_integer(held);
	if (!snapshot->tables || !snapshot->tables->lanes)
		return sl ? json_null() : json_integer(0);
	return json_integer(tables_lane(
		snapshot->tables,
		step.in == NO_PORT ? port_end(snapshot->fabric, step.out) : step.in, step.out, sl));
}

static json_t *list_hops(const struct snapshot *snapshot, port_id from, uint32_t lid, unsigned sl)
{
	json_t *hops = json_array();
	struct path_trace trace;

	path_follow(snapshot, from, lid, &trace);
	for (const struct path_step *step = trace.steps; step < trace.steps + trace.count; step++) {
		const struct port *out =
			step->out == NO_PORT ? NULL : &snapshot->fabric->ports[step->out];

		if (out && out->peer != NO_PORT)
			json_array_append_new(
				hops, json_pack("{so so so si so sb}", "from",
						report_port(snapshot, step->out), "to",
						report_port(snapshot, out->peer), "link",
						report_link(out->link), "mtu", mtu_bytes(out->mtu),
						"vl", lane_at(snapshot, *step, sl), "shunned",
						out->shunned != 0));
	}
	return hops;
}

static json_t *describe_partition(const struct snapshot *snapshot, uint16_t pkey)
{
	const struct partition *partition = policy_partition(snapshot->policy, pkey);

	return json_pack("{so so so}", "pkey", json_sprintf("0x%04x", pkey), "name",
			 partition ? report_text("%s", partition->name) : json_null(), "origin",
			 partition ? report_text("%s", origin_name(partition->origin))
				   : json_null());
}

json_t *report_path(const struct snapshot *snapshot, const struct path_question *question)
{
	const struct port *ports = snapshot->fabric->ports;
	port_id from = question->request.source, to = question->request.destination;
	struct path_finder *finder = path_finder_new(snapshot);
	struct path path = { 0 };
	bool found = path_find(finder, question, &path) == PATH_FOUND;
	g_autofree char *reason = path_explain(snapshot, finder, question);
	uint32_t lid = question->destination_lid ? question->destination_lid : ports[to].lid;
	json_t *report = json_pack(
		"{sb so so so so so}", "fault", !found, "from", report_port(snapshot, from), "to",
		report_port(snapshot, to), "reason",
		reason ? report_text("%s", reason) : json_null(), "hops",
		list_hops(snapshot, from, lid, path.sl), "back",
		list_hops(snapshot, to,
			  question->source_lid ? question->source_lid : ports[from].lid, path.sl));

	if (found)
		report_add(
			report, "path",
			json_pack("{sf si si sb so so}", "gbps", rate_code_mbps(path.rate) / 1000.0,
				  "mtu", mtu_bytes(path.mtu), "sl", path.sl, "reversible",
				  path.reversible, "partition",
				  describe_partition(snapshot, path.pkey), "qos_level",
				  path.level ? report_text("%s", path.level->name) : json_null()));
	path_finder_unref(finder);
	return report;
}

static const struct quarantined *kept_out_beyond(const struct snapshot *snapshot, port_id port)
{
	for (unsigned i = 0; i < snapshot->quarantined->len; i++)
		if (g_array_index(snapshot->quarantined, struct quarantined, i).beyond == port)
			return &g_array_index(snapshot->quarantined, struct quarantined, i);
	return NULL;
}

static const char *why_down(const struct port *port)
{
	switch (port->physical_state) {
	case PHYS_DISABLED:
		return "the port is disabled; enable it with ibportstate or opaportconfig";
	case PHYS_SLEEP:
		return "the port sleeps until the other end begins to train";
	case PHYS_KEEP:
	case PHYS_POLLING:
		return "no signal: there is no cable, or the other end is off or disabled";
	default:
		return "there is a signal but the link does not train; check the cable, and that both ends share a speed and a width";
	}
}

/* NULL if the port carries data. */
static json_t *why_not_active(const struct snapshot *snapshot, port_id id)
{
	const struct fabric *fabric = snapshot->fabric;
	const struct port *port = &fabric->ports[id];
	const struct quarantined *kept_out = kept_out_beyond(snapshot, id);

	if (!port_node(fabric, id)->present)
		return report_text("its node has left the fabric: no working cable leads to it");
	if (kept_out)
		return report_text(
			"the node beyond it, %s, is kept out of the subnet: %s",
			guid_name(snapshot->policy, kept_out->guid, kept_out->description),
			kept_out->why);
	if (port->state <= PORT_DOWN)
		return report_text("%s", why_down(port));
	if (port->peer == NO_PORT)
		return port->state == PORT_ACTIVE
			       ? NULL
			       : report_text(
					 "the link is up, but the node beyond it does not answer the manager");
	if (port->state == PORT_ACTIVE)
		return fabric->ports[port->peer].state == PORT_ACTIVE
			       ? NULL
			       : report_text("the other end is not Active yet");
	if (!fabric->ports[port_end(fabric, id)].lid ||
	    !fabric->ports[port_end(fabric, port->peer)].lid)
		return report_text(
			"one end has no LID: no manager has reached it, or the LIDs have run out");
	if (!snapshot->tables)
		return report_text(
			"there are no verified routes yet, and no port is made Active before there are");
	return report_text(
		"the manager has not finished with it: a write to one end is under way or was refused, which its log names");
}

static json_t *describe_port(const struct snapshot *snapshot, port_id id, json_t *reason)
{
	static const char *const states[] = { "Down", "Down", "Initialize", "Armed", "Active" };
	const struct port *port = &snapshot->fabric->ports[id];
	const char *shunned = port->shunned & SHUN_DRAINED ? "drained"
			      : port->shunned		   ? "flapping"
							   : NULL;

	return json_pack("{so ss so so ss? so?}", "port", report_port(snapshot, id), "state",
			 states[MIN(port->state, PORT_ACTIVE)], "other",
			 report_port(snapshot, port->peer), "link",
			 port->state > PORT_DOWN ? report_link(port->link) : json_null(), "shunned",
			 shunned, "reason", reason);
}

/* A node is at fault only if none of its ports works: most have some that are not in use. */
json_t *report_port_state(const struct snapshot *snapshot, struct place place)
{
	const struct fabric *fabric = snapshot->fabric;
	bool one = place.port != NO_PORT && fabric->ports[place.port].number, works = false;
	json_t *ports = json_array();

	node_each_port(id, &fabric->nodes[place.node]) {
		if (one && id != place.port)
			continue;
		json_t *reason = why_not_active(snapshot, id);

		works |= !reason;
		json_array_append_new(ports, describe_port(snapshot, id, reason));
	}
	return json_pack("{sb so}", "fault", !works, "ports", ports);
}

/* NULL if it may. */
static json_t *why_not_join(const struct snapshot *snapshot, port_id port,
			    const struct partition *partition, const struct partition_group *group)
{
	struct group_terms terms = { group->mgid, partition->pkey, group->mtu, group->rate,
				     &group->origin };
	g_autofree char *refusal = admission_refusal(snapshot, port, &terms);

	return refusal ? report_text("%s", refusal) : NULL;
}

json_t *report_joins(const struct snapshot *snapshot, port_id port, uint16_t pkey)
{
	const struct partition *partition = policy_partition(snapshot->policy, pkey);
	json_t *groups = json_array(), *reason = NULL;
	bool refused = false;

	if (!partition)
		reason = report_text("no partition has P_Key 0x%04x", pkey & ~FULL_MEMBER);
	else if (!partition->groups->len)
		reason = report_text(
			"the partition has no multicast group; for IPoIB, add the flag ipoib (%s)",
			origin_name(partition->origin));
	for (unsigned i = 0; partition && i < partition->groups->len; i++) {
		const struct partition_group *group =
			&g_array_index(partition->groups, struct partition_group, i);
		json_t *refusal = why_not_join(snapshot, port, partition, group);
		char mgid[INET6_ADDRSTRLEN];

		refused |= refusal != NULL;
		json_array_append_new(
			groups, json_pack("{ss si sf so?}", "mgid",
					  inet_ntop(AF_INET6, group->mgid, mgid, sizeof mgid),
					  "mtu", mtu_bytes(group->mtu), "gbps",
					  rate_code_mbps(group->rate) / 1000.0, "reason", refusal));
	}
	return json_pack("{sb so so so? so}", "fault", refused || reason, "port",
			 report_port(snapshot, port), "partition",
			 describe_partition(snapshot, pkey), "reason", reason, "groups", groups);
}
