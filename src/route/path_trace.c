/* The slow way along a path, which notes each port, and the words for why there is none. */
#include "fabric/held.h"
#include "fabric/names.h"
#include "route/path.h"
#include "wire/ib_smp.h"

static enum trace_end follow(const struct snapshot *snapshot, port_id target, uint32_t lid,
			     struct path_trace *trace)
{
	const struct fabric *fabric = snapshot->fabric;

	for (port_id at = trace->steps[0].out;;) {
		struct path_step *step = &trace->steps[trace->count - 1];
		const struct node *node = port_node(fabric, at);

		if (node->type == NODE_SWITCH) {
			unsigned out = snapshot->tables ? tables_port(snapshot->tables,
								      node->switch_index, lid)
							: LFT_DISCARD;

			if (out > node->port_count)
				return TRACE_NO_ENTRY;
			step->out = node->port0 + out;
			if (!out)
				return step->out == target ? TRACE_ARRIVED : TRACE_STRAYED;
		} else if (step->in != NO_PORT) {
			return at == target ? TRACE_ARRIVED : TRACE_STRAYED;
		}
		at = fabric->ports[step->out].peer;
		if (at == NO_PORT)
			return TRACE_NO_CABLE;
		if (trace->count == G_N_ELEMENTS(trace->steps))
			return TRACE_LOOPED;
		trace->steps[trace->count++] = (struct path_step){ at, NO_PORT };
	}
}

void path_follow(const struct snapshot *snapshot, port_id source, uint32_t lid,
		 struct path_trace *trace)
{
	port_id target = fabric_port_at(snapshot->fabric, lid);

	trace->count = 1;
	trace->steps[0] = (struct path_step){ NO_PORT, source };
	trace->end = target == source ? TRACE_ARRIVED : follow(snapshot, target, lid, trace);
}

int path_step_lane(const struct fabric *fabric, struct path_step step, unsigned sl)
{
	size_t size, in = step.in == NO_PORT ? 0 : fabric->ports[step.in].number;
	const uint8_t *maps = held_get(fabric, step.out, HELD_SL_TO_VL, &size);

	if (!maps)
		return -1;
	return (int)wire_get(maps + (size > in * SL_MAP_SIZE ? in * SL_MAP_SIZE : 0),
			     wire_item(IB_SL_TO_VL_ENTRY, sl));
}

port_id path_drops_at(const struct fabric *fabric, const struct path_trace *trace, unsigned sl)
{
	for (unsigned i = 0; i < trace->count; i++)
		if (path_step_lane(fabric, trace->steps[i], sl) == DISCARDING_LANE)
			return trace->steps[i].out;
	return NO_PORT;
}

static char *explain_route(const struct snapshot *snapshot, port_id source, uint32_t lid,
			   unsigned sl)
{
	const struct fabric *fabric = snapshot->fabric;
	const struct policy *policy = snapshot->policy;
	struct path_trace trace;

	path_follow(snapshot, source, lid, &trace);

	struct path_step last = trace.steps[trace.count - 1];
	node_id node = fabric->ports[last.in == NO_PORT ? last.out : last.in].node;
	port_id dropping = path_drops_at(fabric, &trace, sl % SERVICE_LEVELS);

	switch (trace.end) {
	case TRACE_NO_ENTRY:
		return g_strdup_printf("switch %s has no route to LID %u",
				       node_name(policy, fabric, node), lid);
	case TRACE_NO_CABLE:
		return g_strdup_printf("packets for LID %u leave by %s, which has no link", lid,
				       port_name(policy, fabric, last.out));
	case TRACE_STRAYED:
		return g_strdup_printf("packets for LID %u are delivered to %s", lid,
				       node_name(policy, fabric, node));
	case TRACE_ARRIVED:
		if (dropping != NO_PORT)
			return g_strdup_printf("%s discards SL %u: its sl2vl map sends it to VL 15",
					       port_name(policy, fabric, dropping), sl);
		break;
	case TRACE_LOOPED:
		break;
	}
	return g_strdup_printf("packets for LID %u are still under way after %u switches, at %s",
			       lid, PATH_MAX_SWITCHES, node_name(policy, fabric, node));
}

static char *explain_pkey(const struct snapshot *snapshot, const struct path_request *request,
			  const struct qos_level *level)
{
	const struct policy_view *view = snapshot_view(snapshot);
	const struct policy *policy = snapshot->policy;
	const struct partition *partition = policy_partition(policy, request->pkey);
	port_id ends[] = { request->source, request->destination };

	if (request->has_pkey ? policy_view_may_talk(view, ends[0], ends[1], request->pkey)
			      : policy_view_shared_pkey(view, ends[0], ends[1], NULL))
		return policy->virtual_fabrics->len
			       ? g_strdup("no virtual fabric carries this traffic between the two")
			       : g_strdup_printf("QoS level %s (%s) allows only other P_Keys",
						 level->name, origin_name(level->origin));
	if (!request->has_pkey)
		return g_strdup("the two share no partition in which either is a full member");
	if (!partition)
		return g_strdup_printf("no partition has P_Key 0x%04x", request->pkey);
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
		if (!policy_view_membership(view, ends[i], request->pkey))
			return g_strdup_printf("%s is not in partition %s (P_Key 0x%04x, %s)",
					       port_name(policy, snapshot->fabric, ends[i]),
					       partition->name, partition->pkey,
					       origin_name(partition->origin));
	return g_strdup_printf("both are limited members of partition %s (P_Key 0x%04x, %s)",
			       partition->name, partition->pkey, origin_name(partition->origin));
}

static char *explain_bound(const char *what, struct bound bound, unsigned have,
			   const struct qos_level *level)
{
	g_autofree char *under = level ? g_strdup_printf(" under QoS level %s (%s)", level->name,
							 origin_name(level->origin))
				       : g_strdup("");

	return g_strdup_printf("its %s is %s%s, and %s was asked for", what,
			       code_name(bound.scale, have), under, bound_name(bound));
}

char *path_explain(const struct snapshot *snapshot, const struct path_finder *finder,
		   const struct path_question *question)
{
	const struct fabric *fabric = snapshot->fabric;
	port_id source = question->request.source, destination = question->request.destination;
	struct path path;
	enum path_verdict verdict = path_find(finder, question, &path);

	switch (verdict) {
	case PATH_FOUND:
		break;
	case PATH_NO_SOURCE:
	case PATH_NO_DESTINATION:
		return g_strdup_printf("%s is not part of the subnet: it has no link or no LID",
				       port_name(snapshot->policy, fabric,
						 verdict == PATH_NO_SOURCE ? source : destination));
	case PATH_NO_ROUTE:
	case PATH_SL_DROPPED:
		return explain_route(snapshot, source,
				     question->destination_lid ?: fabric->ports[destination].lid,
				     path.sl);
	case PATH_NO_WAY_BACK: {
		g_autofree char *why =
			explain_route(snapshot, destination,
				      question->source_lid ?: fabric->ports[source].lid, path.sl);

		return g_strconcat("there is no way back: ", why, NULL);
	}
	case PATH_NO_PKEY:
		return explain_pkey(snapshot, &question->request, path.level);
	case PATH_WRONG_SL:
		return g_strdup_printf("SL %u was asked for, and QoS or the routes require SL %u",
				       question->request.sl, path.sl);
	case PATH_WRONG_MTU:
		return explain_bound("MTU", question->mtu, path.mtu, path.level);
	case PATH_WRONG_RATE:
		return explain_bound("rate", question->rate, path.rate, path.level);
	case PATH_WRONG_LIFE:
		return explain_bound("packet lifetime", question->life, path.life, path.level);
	}
	return NULL;
}
