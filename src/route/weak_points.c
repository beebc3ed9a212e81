/* Bridges and cut vertices by depth-first search, with the hosts counted on each side. */
#include "route/weak_points.h"

#include "route/graph.h"
#include "route/quality.h"

struct visit {
	uint32_t order, low; /* from 1; the earliest order that its subtree has a cable to */
	uint32_t came_by;    /* the channel from its parent */
	uint32_t next;	     /* channel */
	uint64_t hosts;	     /* in its subtree */
	uint64_t hosts_cut, pairs_kept; /* in the subtrees that hang from this switch alone */
};

static void enter(const struct graph *graph, struct visit *visits, uint32_t vertex,
		  uint32_t came_by, uint32_t order)
{
	visits[vertex] = (struct visit){ order, order, came_by, graph->vertices[vertex].channels,
					 graph->vertices[vertex].hosts };
}

static void leave(struct visit *parent, const struct visit *child)
{
	parent->low = MIN(parent->low, child->low);
	parent->hosts += child->hosts;
	if (child->low >= parent->order) {
		parent->hosts_cut += child->hosts;
		parent->pairs_kept += ordered_pairs(child->hosts);
	}
}

static void search(const struct graph *graph, struct visit *visits, uint32_t root)
{
	uint32_t order = 1;

	enter(graph, visits, root, NO_CHANNEL, order);
	for (uint32_t at = root;
	     at != root || visits[at].next < graph->vertices[at].channels_end;) {
		struct visit *here = &visits[at];

		if (here->next == graph->vertices[at].channels_end) {
			at = graph->channels[here->came_by].from;
			leave(&visits[at], here);
			continue;
		}
		const struct channel *channel = &graph->channels[here->next++];

		if (!visits[channel->to].order)
			enter(graph, visits, at = channel->to, here->next - 1, ++order);
		else if (channel->reverse != here->came_by)
			here->low = MIN(here->low, visits[channel->to].order);
	}
}

struct survey {
	struct graph *graph;
	struct visit *visits;
	uint64_t *part_hosts, *loads, *mbps;
};

static struct weak_point weigh_switch(const struct survey *survey, uint32_t vertex)
{
	const struct graph *graph = survey->graph;
	const struct visit *visit = &survey->visits[vertex];
	uint64_t all = survey->part_hosts[graph->vertices[vertex].part],
		 own = graph->vertices[vertex].hosts;
	struct weak_point point = {
		.port = graph->fabric->nodes[graph->vertices[vertex].node].port0,
		.pairs_lost = ordered_pairs(all) - visit->pairs_kept -
			      ordered_pairs(all - own - visit->hosts_cut),
		.routes = own ? own * (all - 1) : 0,
	};

	graph_each_channel(id, graph, vertex)
		point.routes +=
			survey->loads[graph_channel_port(graph, graph->channels[id].reverse)];
	return point;
}

static struct weak_point weigh_cable(const struct survey *survey, uint32_t id)
{
	const struct graph *graph = survey->graph;
	const struct channel *channel = &graph->channels[id];
	const struct visit *from = &survey->visits[channel->from],
			   *to = &survey->visits[channel->to];
	const struct visit *below = to->came_by == id			? to
				    : from->came_by == channel->reverse ? from
									: NULL;
	struct weak_point point = {
		.port = graph_channel_port(graph, id),
		.routes = survey->loads[graph_channel_port(graph, id)] +
			  survey->loads[graph_channel_port(graph, channel->reverse)],
		.share = channel->mbps /
			 (double)MIN(survey->mbps[channel->from], survey->mbps[channel->to]),
	};

	if (below && below->low == below->order)
		point.pairs_lost =
			2 * below->hosts *
			(survey->part_hosts[graph->vertices[channel->to].part] - below->hosts);
	return point;
}

static int worst_first(const void *left, const void *right)
{
	const struct weak_point *a = left, *b = right;

	if (a->pairs_lost != b->pairs_lost)
		return a->pairs_lost > b->pairs_lost ? -1 : 1;
	if (a->routes != b->routes)
		return a->routes > b->routes ? -1 : 1;
	return (a->share < b->share) - (a->share > b->share);
}

struct weak_points weak_points_find(const struct fabric *fabric, const struct tables *tables)
{
	struct graph *graph = graph_new(fabric);
	g_autofree struct visit *visits = g_new0(struct visit, graph->vertex_count + 1);
	g_autofree uint64_t *part_hosts = g_new0(uint64_t, graph->part_count + 1);
	g_autofree uint64_t *mbps = g_new0(uint64_t, graph->vertex_count + 1);
	g_autofree uint64_t *loads = quality_loads(fabric, tables, 0);
	struct survey survey = { graph, visits, part_hosts, loads, mbps };
	struct weak_points points = { g_array_new(false, false, sizeof(struct weak_point)),
				      g_array_new(false, false, sizeof(struct weak_point)) };

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		if (!visits[vertex].order)
			search(graph, visits, vertex);
		part_hosts[graph->vertices[vertex].part] += graph->vertices[vertex].hosts;
		graph_each_channel(id, graph, vertex)
			mbps[vertex] += graph->channels[id].mbps;
	}
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		struct weak_point point = weigh_switch(&survey, vertex);

		g_array_append_val(points.switches, point);
	}
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		struct weak_point point = weigh_cable(&survey, id);

		g_array_append_vals(points.cables, &point, id < graph->channels[id].reverse);
	}
	g_array_sort(points.cables, worst_first);
	g_array_sort(points.switches, worst_first);
	graph_free(graph);
	return points;
}

void weak_points_clear(struct weak_points *points)
{
	g_array_unref(g_steal_pointer(&points->cables));
	g_array_unref(g_steal_pointer(&points->switches));
}
