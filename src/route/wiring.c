#include "route/wiring.h"

#include "route/graph.h"

/* A tree has few cables within a tier, if any. With more than one in this many it is no tree. */
enum { STRAY_SHARE = 20 };

/* One part's value, among those of the same group. */
struct vote {
	uint64_t group;
	uint32_t value, voter;
	uint32_t usual; /* what more than half of the group has; 0 if nothing */
};

static int compare_votes(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return a->value != b->value ? (a->value < b->value ? -1 : 1)
				    : (a->voter > b->voter) - (a->voter < b->voter);
}

/* Once they are sorted, a majority can only be the value in the middle. */
static struct vote *count_votes(GArray *array)
{
	g_array_sort(array, compare_votes);
	struct vote *votes = (struct vote *)(void *)array->data;

	for (unsigned start = 0, end = 0; start < array->len; start = end) {
		while (end < array->len && votes[end].group == votes[start].group)
			end++;
		uint32_t middle = votes[(start + end) / 2].value, agreed = 0;

		for (unsigned i = start; i < end; i++)
			agreed += votes[i].value == middle;
		for (unsigned i = start; i < end; i++)
			votes[i].usual = 2 * agreed > end - start ? middle : 0;
	}
	return votes;
}

static void add_vote(GArray *votes, uint64_t group, uint32_t value, uint32_t voter)
{
	g_array_append_val(votes, ((struct vote){ group, value, voter }));
}

static void add(GArray *findings, struct wiring_finding finding)
{
	g_array_append_val(findings, finding);
}

static uint32_t model_of(const struct node *node)
{
	return (node->vendor_id * 31 + node->device_id) << 3 | node->type << 1 | node_is_host(node);
}

static void check_rate(const struct fabric *fabric, const struct vote *vote, GArray *findings)
{
	const struct port *near = &fabric->ports[vote->voter], *far = &fabric->ports[near->peer];
	struct link_mode usual = { MIN(near->best.speed, far->best.speed),
				   MIN(near->best.width, far->best.width) };

	if (link_mbps(usual) <= link_mbps(near->link))
		usual = (struct link_mode){ vote->usual >> 8, vote->usual & 0xff };
	if (link_mbps(near->link) && link_data_mbps(usual) > link_data_mbps(near->link))
		add(findings, (struct wiring_finding){
				      near->link.width < usual.width ? WIRING_NARROW : WIRING_SLOW,
				      vote->voter, near->peer, .usual_link = usual });
}

/* A file does not say what a port could do, so cables between the same two models are compared. */
static void check_cables(const struct fabric *fabric, GArray *findings)
{
	g_autoptr(GArray) rates = g_array_new(false, false, sizeof(struct vote));

	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->peer == NO_PORT && port->number && port->state > PORT_DOWN)
			add(findings, (struct wiring_finding){ WIRING_SILENT, id, NO_PORT });
		if (port->peer == NO_PORT || port->peer < id)
			continue;
		uint64_t a = model_of(port_node(fabric, id)),
			 b = model_of(port_node(fabric, port->peer));

		add_vote(rates, MIN(a, b) << 32 | MAX(a, b),
			 port->link.speed << 8 | port->link.width, id);
		if (port->state != PORT_ACTIVE || fabric->ports[port->peer].state != PORT_ACTIVE)
			add(findings, (struct wiring_finding){ WIRING_INACTIVE, id, port->peer });
		if (port->node == fabric->ports[port->peer].node && port_is_on_switch(fabric, id))
			add(findings, (struct wiring_finding){ WIRING_LOOPBACK, id, port->peer });
	}
	const struct vote *votes = count_votes(rates);

	for (unsigned i = 0; i < rates->len; i++)
		check_rate(fabric, &votes[i], findings);
}

static void check_lids(const struct fabric *fabric, GArray *findings)
{
	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];
		port_id owner = fabric_port_at(fabric, port->lid);

		if (port_is_live_end(fabric, id) && owner != NO_PORT && owner != id)
			add(findings,
			    (struct wiring_finding){ WIRING_SHARED_LID, id, owner, port->lid });
	}
}

static port_id port0_of(const struct graph *graph, uint32_t vertex)
{
	return graph->fabric->nodes[graph->vertices[vertex].node].port0;
}

static uint32_t cables_of(const struct graph *graph, uint32_t vertex)
{
	return graph->vertices[vertex].channels_end - graph->vertices[vertex].channels;
}

/* The graph knows only hosts that have LIDs, and a fabric that is being cabled has none. */
static uint32_t hosts_of(const struct graph *graph, uint32_t vertex)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t hosts = 0;

	node_each_port(id, &fabric->nodes[graph->vertices[vertex].node])
		hosts += fabric->ports[id].peer != NO_PORT &&
			 node_is_host(port_node(fabric, fabric->ports[id].peer));
	return hosts;
}

static void check_parts(const struct graph *graph, GArray *findings)
{
	g_autofree uint32_t *hosts = g_new0(uint32_t, graph->part_count + 1);
	g_autofree bool *named = g_new0(bool, graph->part_count + 1);
	uint32_t largest = 0;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		hosts[graph->vertices[vertex].part] += hosts_of(graph, vertex);
	for (uint32_t part = 0; part < graph->part_count; part++)
		largest = hosts[part] > hosts[largest] ? part : largest;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t part = graph->vertices[vertex].part;

		if (part != largest && !named[part])
			add(findings,
			    (struct wiring_finding){ WIRING_SPLIT, port0_of(graph, vertex), NO_PORT,
						     hosts[part] });
		named[part] = true;
	}
}

/* Leaves are tier 1. A spine with a management host or two is no leaf. 0 if no leaf is in reach. */
static uint32_t *find_tiers(const struct graph *graph)
{
	uint32_t *tiers = g_new0(uint32_t, graph->vertex_count + 1), count = 0;
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (4 * hosts_of(graph, vertex) > cables_of(graph, vertex))
			tiers[queue[count++] = vertex] = 1;
	for (uint32_t next = 0; next < count; next++)
		graph_each_channel(id, graph, queue[next])
			if (!tiers[graph->channels[id].to])
				tiers[queue[count++] = graph->channels[id].to] =
					tiers[queue[next]] + 1;
	return tiers;
}

/* Equal for switches that are above the same switches, as the spines of a pod are. 0 for a leaf. */
static uint64_t pod_of(const struct graph *graph, const uint32_t *tiers, uint32_t vertex)
{
	uint64_t pod = 0;

	graph_each_channel(id, graph, vertex) {
		uint64_t to = graph->channels[id].to + 1;
		uint32_t first = graph->vertices[vertex].channels;

		while (graph->channels[first].to != to - 1)
			first++;
		if (first == id && tiers[to - 1] < tiers[vertex])
			pod += to * to * to;
	}
	return pod;
}

/* By vertex: whether it has as many cables as most others of its pod. Pods may differ by design. */
static bool *find_typical(const struct graph *graph, const uint32_t *tiers)
{
	g_autoptr(GArray) counts = g_array_new(false, false, sizeof(struct vote));
	bool *typical = g_new0(bool, graph->vertex_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		add_vote(counts, pod_of(graph, tiers, vertex), cables_of(graph, vertex), vertex);
	const struct vote *votes = count_votes(counts);

	for (unsigned i = 0; i < counts->len; i++) {
		bool alone = (!i || votes[i - 1].group != votes[i].group) &&
			     (i + 1 == counts->len || votes[i + 1].group != votes[i].group);

		typical[votes[i].voter] = votes[i].group && !alone && votes[i].usual &&
					  votes[i].value >= votes[i].usual;
	}
	return typical;
}

static void check_cable_counts(const struct graph *graph, const uint32_t *tiers, GArray *findings)
{
	g_autoptr(GArray) counts = g_array_new(false, false, sizeof(struct vote));
	g_autofree bool *typical = find_typical(graph, tiers);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		add_vote(counts,
			 (uint64_t)tiers[vertex] << 8 |
				 port_node(graph->fabric, port0_of(graph, vertex))->port_count,
			 cables_of(graph, vertex), vertex);
	const struct vote *votes = count_votes(counts);

	for (unsigned i = 0; i < counts->len; i++)
		if (votes[i].value < votes[i].usual && !typical[votes[i].voter])
			add(findings, (struct wiring_finding){
					      WIRING_FEW_CABLES, port0_of(graph, votes[i].voter),
					      NO_PORT, votes[i].value, votes[i].usual });
}

static struct wiring_finding on_channel(const struct graph *graph, enum wiring_kind kind,
					uint32_t channel)
{
	return (struct wiring_finding){ kind, graph_channel_port(graph, channel),
					graph_channel_port(graph,
							   graph->channels[channel].reverse) };
}

static void check_bundles(const struct graph *graph, const uint32_t *tiers, GArray *findings)
{
	g_autoptr(GArray) bundles = g_array_new(false, false, sizeof(struct vote));
	g_autofree uint32_t *cables = g_new0(uint32_t, graph->vertex_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		graph_each_channel(id, graph, vertex)
			cables[graph->channels[id].to]++;
		graph_each_channel(id, graph, vertex) {
			uint32_t to = graph->channels[id].to;

			if (cables[to] && tiers[to] > tiers[vertex])
				add_vote(bundles, vertex, cables[to], id);
			cables[to] = 0;
		}
	}
	const struct vote *votes = count_votes(bundles);

	for (unsigned i = 0; i < bundles->len; i++) {
		struct wiring_finding finding =
			on_channel(graph, WIRING_UNEVEN_BUNDLE, votes[i].voter);

		finding.found = votes[i].value;
		finding.usual = votes[i].usual;
		if (finding.usual && finding.found != finding.usual)
			add(findings, finding);
	}
}

static void check_tiers(const struct graph *graph, const uint32_t *tiers, GArray *findings)
{
	unsigned before = findings->len;

	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct channel *channel = &graph->channels[id];

		if (id < channel->reverse && tiers[channel->from] == tiers[channel->to])
			add(findings, on_channel(graph, WIRING_WITHIN_TIER, id));
	}
	if ((findings->len - before) * STRAY_SHARE > graph->channel_count / 2)
		g_array_set_size(findings, before);
}

static int compare_findings(const void *a, const void *b)
{
	return (int)((const struct wiring_finding *)a)->kind -
	       (int)((const struct wiring_finding *)b)->kind;
}

GArray *wiring_findings(const struct fabric *fabric)
{
	GArray *findings = g_array_new(false, false, sizeof(struct wiring_finding));
	struct graph *graph = graph_new(fabric);
	g_autofree uint32_t *tiers = find_tiers(graph);

	check_parts(graph, findings);
	check_lids(fabric, findings);
	check_cables(fabric, findings);
	check_cable_counts(graph, tiers, findings);
	check_bundles(graph, tiers, findings);
	check_tiers(graph, tiers, findings);
	graph_free(graph);
	g_array_sort(findings, compare_findings);
	return findings;
}
