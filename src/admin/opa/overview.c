/* Omni-Path's records about the fabric as a whole. */
#include "admin/opa/records.h"
#include "route/graph.h"

enum { OPA_RESPONSE_TIME = 18 }; /* about a second */

static unsigned get_class_info(struct query *query)
{
	const struct options *options = query->view->options;
	uint8_t *info = query_candidate(query);
	bool own_format = query->format == DIALECT_OPA;

	/* Linux asks in either format, and expects to be told of Omni-Path's versions in both. */
	wire_set(info, IB_CLASS_INFO_BASE_VERSION, OPA_BASE_VERSION);
	wire_set(info, IB_CLASS_INFO_CLASS_VERSION, OPA_CLASS_VERSION);
	wire_set(info, IB_CLASS_INFO_CAPABILITIES,
		 SA_CAP_MASK2 | SA_CAP_CAPABILITY_MATCH | SA_CAP_PA_SERVICES |
			 (options->disable_multicast ? 0 : SA_CAP_MULTICAST));
	wire_set(info, IB_CLASS_INFO_CAPABILITIES2,
		 SA_CAP2_QOS | SA_CAP2_MULTICAST_TOP | SA_CAP2_FULL_PORT_INFO |
			 SA_CAP2_EXTENDED_SPEEDS | SA_CAP2_SEND_ONLY_FULL_MEMBER |
			 (own_format ? SA_CAP2_DEVICE_GROUPS | SA_CAP2_SWITCH_COSTS : 0));
	wire_set(info, IB_CLASS_INFO_RESPONSE_TIME, OPA_RESPONSE_TIME);
	wire_set(info, OPA_CLASS_INFO_REDIRECT_QP, 1);
	wire_set(info, OPA_CLASS_INFO_TRAP_HOP_LIMIT, HOP_LIMIT_ROUTED);
	wire_set(info, OPA_CLASS_INFO_TRAP_QP, 1);
	query_keep(query);
	return SA_OK;
}

const struct record_type opa_class_info = {
	ATTR_CLASS_PORT_INFO,
	RECORD_FOR_ANY_HOST | RECORD_NO_TABLE,
	.layout = &opa_class_info_layout,
	.list = get_class_info,
};

const struct record_type opa_ib_format_class_info = {
	ATTR_CLASS_PORT_INFO,
	RECORD_FOR_ANY_HOST | RECORD_NO_TABLE,
	.layout = &ib_class_info_layout,
	.list = get_class_info,
};

static void put_step(struct query *query, struct path_step step)
{
	const struct fabric *fabric = query->view->fabric;
	port_id port = step.in == NO_PORT ? step.out : step.in;
	const struct node *node = port_node(fabric, port);
	uint8_t *record = query_candidate(query);
	bool is_switch = node->type == NODE_SWITCH;

	wire_set(record, OPA_TRACE_GENERATION, OPA_TRACE_ONLY_GENERATION);
	wire_set(record, OPA_TRACE_NODE_TYPE, node->type);
	wire_set(record, OPA_TRACE_NODE, GUINT64_SWAP_LE_BE(node->guid ^ OPA_TRACE_DISGUISE));
	wire_set(record, OPA_TRACE_CHASSIS, node->system_guid ^ OPA_TRACE_DISGUISE);
	wire_set(record, OPA_TRACE_ENTRY_GUID,
		 (is_switch ? 0 : fabric->ports[port].guid) ^ OPA_TRACE_DISGUISE);
	wire_set(record, OPA_TRACE_EXIT_GUID, OPA_TRACE_DISGUISE);
	if (is_switch) {
		wire_set(record, OPA_TRACE_ENTRY_PORT,
			 step.in == NO_PORT ? 0 : fabric->ports[step.in].number);
		wire_set(record, OPA_TRACE_EXIT_PORT, fabric->ports[step.out].number);
	}
	query_keep(query);
}

static void trace_path(struct query *query, const struct path_question *question,
		       const struct path *path G_GNUC_UNUSED)
{
	struct path_trace trace;

	path_follow(query->view->snapshot, question->request.source, question->destination_lid,
		    &trace);
	for (unsigned i = 0; i < trace.count; i++)
		put_step(query, trace.steps[i]);
	query->done = true;
}

static unsigned list_trace(struct query *query)
{
	if (!(query->mask & (PATH_BY_SGID | PATH_BY_SLID)) ||
	    !(query->mask & (PATH_BY_DGID | PATH_BY_DLID)))
		return SA_INVALID;
	return paths_search(query, trace_path);
}

const struct record_type opa_trace_record = {
	SA_TRACE,
	.only_method = METHOD_GET_TRACE_TABLE,
	.layout = &opa_trace_layout,
	.question = &ib_path_layout,
	.list = list_trace,
};

static void count(uint8_t *record, enum opa_fabric_count what)
{
	wire_field field = wire_item(OPA_FABRIC_COUNT, what);

	wire_set(record, field, wire_get(record, field) + 1);
}

struct link_kind {
	bool between_switches, internal, omitted, degraded;
};

static void count_link(uint8_t *record, struct link_kind link)
{
	count(record, (link.between_switches ? OPA_COUNT_INTERNAL_SWITCH_LINKS
					     : OPA_COUNT_INTERNAL_HFI_LINKS) +
			      !link.internal);
	if (link.omitted)
		count(record, OPA_COUNT_OMITTED_HFI_LINKS + link.between_switches);
	else if (link.degraded)
		count(record, OPA_COUNT_DEGRADED_HFI_LINKS + link.between_switches);
}

/* It runs slower or narrower than both ends have been allowed to. */
static bool is_degraded(const struct fabric *fabric, port_id port)
{
	const uint8_t *near = held_get(fabric, port, HELD_PORT_INFO, NULL);
	const uint8_t *far = held_get(fabric, fabric->ports[port].peer, HELD_PORT_INFO, NULL);

	if (!near || !far)
		return false;

	struct link_mode allowed = opa_link_mode(
		wire_get(near, OPA_PORT_SPEED_ENABLED) & wire_get(far, OPA_PORT_SPEED_ENABLED),
		wire_get(near, OPA_PORT_WIDTH_ENABLED) & wire_get(far, OPA_PORT_WIDTH_ENABLED));

	return MIN(link_mbps(opa_link_active(near)), link_mbps(opa_link_active(far))) <
	       link_mbps(allowed);
}

static unsigned get_fabric_info(struct query *query)
{
	const struct fabric *fabric = query->view->fabric;
	const GArray *quarantined = query->view->snapshot->quarantined;

	if (!query_spend(query, fabric->port_count))
		return SA_OK;

	uint8_t *record = query_candidate(query);

	fabric_each_node(id, fabric)
		count(record,
		      fabric->nodes[id].type == NODE_SWITCH ? OPA_COUNT_SWITCHES : OPA_COUNT_HFIS);
	fabric_each_port(id, fabric) {
		port_id peer = fabric->ports[id].peer;

		if (peer != NO_PORT && id < peer)
			count_link(record,
				   (struct link_kind){ port_is_on_switch(fabric, id) &&
							       port_is_on_switch(fabric, peer),
						       port_node(fabric, id)->system_guid ==
							       port_node(fabric, peer)->system_guid,
						       fabric->ports[id].state == PORT_INIT,
						       is_degraded(fabric, id) });
	}
	for (unsigned i = 0; i < quarantined->len; i++) {
		const struct quarantined *node = &g_array_index(quarantined, struct quarantined, i);

		count_link(record,
			   (struct link_kind){
				   port_is_on_switch(fabric, node->beyond) &&
					   wire_get(node->node_info, OPA_NODE_TYPE) == NODE_SWITCH,
				   port_node(fabric, node->beyond)->system_guid ==
					   wire_get(node->node_info, OPA_NODE_SYSTEM_GUID),
				   .omitted = true });
	}
	query_keep(query);
	return SA_OK;
}

const struct record_type opa_fabric_info_record = {
	SA_OPA_FABRIC_INFO,
	.layout = &opa_fabric_info_layout,
	.list = get_fabric_info,
};

static unsigned list_quarantined(struct query *query)
{
	const struct fabric *fabric = query->view->fabric;
	const GArray *all = query->view->snapshot->quarantined;

	for (unsigned i = 0; i < all->len && !query->done; i++) {
		const struct quarantined *node = &g_array_index(all, struct quarantined, i);
		const uint8_t *info = held_get(fabric, node->beyond, HELD_PORT_INFO, NULL);
		uint8_t *record = query_candidate(query);

		wire_set(record, OPA_RECORD_LID, port_records_lid(fabric, node->beyond));
		wire_set(record, OPA_RECORD_PORT, fabric->ports[node->beyond].number);
		wire_set(record, OPA_QUARANTINED_TRUSTED_GUID,
			 port_node(fabric, node->beyond)->guid);
		wire_set(record, OPA_QUARANTINED_TRUE_GUID,
			 info ? wire_get(info, OPA_PORT_NEIGHBOR_GUID) : 0);
		opa_put_name(record, OPA_QUARANTINED_DESCRIPTION, node->description);
		wire_set_bytes(record, OPA_QUARANTINED_NODE_INFO, node->node_info);
		wire_set(record, OPA_QUARANTINED_REASONS, node->reasons);
		query_offer(query);
	}
	return SA_OK;
}

const struct record_type opa_quarantined_record = {
	SA_OPA_QUARANTINED,
	.layout = &opa_quarantined_layout,
	.list = list_quarantined,
};

/* A cable costs this over its rate, so 12 at 100 Gb/s. */
enum { COST_OF_ONE_MBPS = 1200000 };

/* Cables are nearly all alike, so relaxing in breadth-first order settles each switch about once.
 */
static void find_costs(const struct graph *graph, uint32_t source, uint16_t *costs)
{
	g_autoptr(GArray) queue =
		g_array_sized_new(false, false, sizeof source, graph->vertex_count);

	memset(costs, UINT8_MAX, graph->vertex_count * sizeof *costs);
	costs[source] = 0;
	g_array_append_val(queue, source);
	for (unsigned next = 0; next < queue->len; next++) {
		uint32_t from = g_array_index(queue, uint32_t, next);

		graph_each_channel(id, graph, from) {
			const struct channel *channel = &graph->channels[id];
			uint32_t cost = costs[from] + COST_OF_ONE_MBPS / channel->mbps;

			if (cost < costs[channel->to]) {
				costs[channel->to] = cost;
				g_array_append_val(queue, channel->to);
			}
		}
	}
}

/* `switches` are their ports 0, by LID; the row gives the first `count` of them. */
static void put_costs(struct query *query, const struct graph *graph, port_id source,
		      const port_id *switches, unsigned count)
{
	const struct fabric *fabric = graph->fabric;
	g_autofree uint16_t *costs = g_new(uint16_t, graph->vertex_count);

	find_costs(graph, graph->vertex_of[port_node(fabric, source)->switch_index], costs);
	for (unsigned first = 0; !first || first < count; first += OPA_COST_ENTRIES) {
		uint8_t *record = query_candidate(query), *entry = record;

		wire_set(record, OPA_RECORD_LID, fabric->ports[source].lid);
		for (unsigned i = first; i < MIN(count, first + OPA_COST_ENTRIES); i++) {
			uint32_t row = port_node(fabric, switches[i])->switch_index;

			opa_cost_set(entry, fabric->ports[switches[i]].lid,
				     costs[graph->vertex_of[row]]);
			entry += OPA_COST_ENTRY_SIZE;
		}
		query_keep(query);
	}
}

/* Costs are the same both ways, so the whole table gives each switch only those below its LID. */
static unsigned list_switch_costs(struct query *query)
{
	const struct view *view = query->view;
	bool one = query->mask & RECORD_BY_LID;
	port_id wanted = fabric_port_at(view->fabric, wire_get(query->wanted, OPA_RECORD_LID));

	if (!query_spend(query,
			 view->fabric->port_count * (one ? 1 : (size_t)view->fabric->switch_count)))
		return SA_OK;

	g_autofree port_id *switches = g_new(port_id, view->fabric->switch_count);
	struct graph *graph = graph_new(view->fabric);
	unsigned count = 0;

	view_each_end(end, view)
		if (port_is_on_switch(view->fabric, end))
			switches[count++] = end;
	for (unsigned i = 0; i < count && !query->done; i++)
		if (!one || switches[i] == wanted)
			put_costs(query, graph, switches[i], switches, one ? count : i);
	graph_free(graph);
	return SA_OK;
}

const struct record_type opa_switch_cost_record = {
	SA_OPA_SWITCH_COST,
	.layout = &opa_switch_cost_layout,
	.list = list_switch_costs,
};
