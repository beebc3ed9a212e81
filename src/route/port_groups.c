/*
 * The tables' own dependencies put the channels in an order. A port joins a group if it lies on a
 * shortest path, comes after every channel on which the tables bring those LIDs in, and comes
 * before all that the next switch may choose. So every new turn runs forward, and none closes a
 * cycle. The adapters of one switch are taken together, which keeps the groups few.
 */
#include "route/port_groups.h"

#include "route/forest.h"
#include "route/verify.h"

#define UNREACHED UINT32_MAX

/* A vertex, for the LIDs in hand. */
struct stop {
	uint32_t distance;
	uint64_t last_in, first_out; /* ranks */
};

struct grouper {
	const struct dependencies *dependencies;
	const struct graph *graph;
	struct port_groups *groups;
	unsigned most;
	struct stop *stops;
	uint32_t *queue;
	GArray *lids; /* uint32_t */
};

static void note_tables(struct grouper *grouper)
{
	const struct dependencies *dependencies = grouper->dependencies;
	struct stop *stops = grouper->stops;

	for (uint32_t vertex = 0; vertex < grouper->graph->vertex_count; vertex++)
		stops[vertex] = (struct stop){ UNREACHED, 0, UINT64_MAX };
	for (uint32_t vertex = 0; vertex < grouper->graph->vertex_count; vertex++)
		for (unsigned i = 0; i < grouper->lids->len; i++) {
			uint32_t out = dependencies_out(dependencies, vertex,
							g_array_index(grouper->lids, uint32_t, i));

			if (out == NO_CHANNEL)
				continue;
			struct stop *next = &stops[grouper->graph->channels[out].to];

			/* One more, so that 0 is left to mean none. */
			next->last_in = MAX(next->last_in, dependencies->ranks[out] + 1);
			stops[vertex].first_out =
				MIN(stops[vertex].first_out, dependencies->ranks[out]);
		}
}

static unsigned number_group(struct grouper *grouper, uint32_t row, const struct port_mask *members)
{
	struct switch_groups *own = &grouper->groups->switches[row];

	for (uint32_t group = 0; group < own->count; group++)
		if (memcmp(&own->masks[group], members, sizeof *members) == 0)
			return group;
	if (own->count == grouper->most)
		return NO_PORT_GROUP;
	own->masks = g_renew(struct port_mask, own->masks, own->count + 1);
	own->masks[own->count] = *members;
	return own->count++;
}

static void assign(struct grouper *grouper, uint32_t vertex, const struct port_mask *members)
{
	uint32_t row = grouper->graph->vertices[vertex].row;
	unsigned group = NO_PORT_GROUP;

	for (unsigned i = 0; i < grouper->lids->len; i++) {
		uint32_t lid = g_array_index(grouper->lids, uint32_t, i);

		if (!port_mask_has(members, dependencies_row(grouper->dependencies, vertex)[lid]))
			continue;
		if (group == NO_PORT_GROUP)
			group = number_group(grouper, row, members);
		tables_row(grouper->groups->of_lid, row)[lid] = group;
	}
}

/* Breadth first, so that a switch's choices are known before those of the switches behind it. */
static void group_toward(struct grouper *grouper, uint32_t home)
{
	const struct graph *graph = grouper->graph;
	const uint64_t *ranks = grouper->dependencies->ranks;
	struct stop *stops = grouper->stops;
	uint32_t queued = 0;

	note_tables(grouper);
	stops[home].distance = 0;
	grouper->queue[queued++] = home;
	for (uint32_t i = 0; i < queued; i++) {
		struct stop *here = &stops[grouper->queue[i]];
		struct port_mask members = { 0 };
		unsigned count = 0;

		graph_each_channel(id, graph, grouper->queue[i]) {
			const struct channel *channel = &graph->channels[id];
			struct stop *next = &stops[channel->to];

			if (channel->shunned)
				continue;
			if (next->distance == UNREACHED) {
				next->distance = here->distance + 1;
				grouper->queue[queued++] = channel->to;
			} else if (next->distance < here->distance && ranks[id] >= here->last_in &&
				   ranks[id] < next->first_out) {
				port_mask_add(&members, channel->port);
				here->first_out = MIN(here->first_out, ranks[id]);
				count++;
			}
		}
		if (count > 1)
			assign(grouper, grouper->queue[i], &members);
	}
}

static void make_groups(struct port_groups *groups, const struct dependencies *dependencies,
			unsigned most)
{
	const struct graph *graph = dependencies->graph;
	g_autofree struct stop *stops = g_new0(struct stop, graph->vertex_count + 1);
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);
	g_autoptr(GArray) lids = g_array_new(false, false, sizeof(uint32_t));
	struct grouper grouper = { dependencies, graph, groups, most, stops, queue, lids };

	for (uint32_t home = 0; home < graph->vertex_count; home++) {
		g_array_set_size(lids, 0);
		graph_each_target(id, graph, home) {
			const struct target *target = &graph->targets[id];

			for (uint32_t lid = target->lid; lid < target->lid + target->lid_count;
			     lid++)
				if (target->host)
					g_array_append_val(lids, lid);
		}
		if (lids->len)
			group_toward(&grouper, home);
	}
}

struct port_groups *port_groups_new(const struct fabric *fabric, const struct tables *tables,
				    const struct forest *forest, unsigned most)
{
	if (tables->lanes || tables->switch_count < fabric->switch_count ||
	    tables->top_lid < fabric_top_lid(fabric))
		return NULL;
	struct graph *graph = graph_new(fabric);
	struct dependencies *dependencies = dependencies_new(graph, tables, 0);
	g_autoptr(GPtrArray) trees = forest_as_trees(forest);
	struct port_groups *groups = g_new(struct port_groups, 1);

	groups->of_lid = tables_new(tables->switch_count, tables->top_lid);
	groups->switches = g_new0(struct switch_groups, tables->switch_count + 1);
	dependencies_count_trees(dependencies, trees, +1);
	if (dependencies_rank(dependencies))
		make_groups(groups, dependencies, MIN(most, MOST_PORT_GROUPS));
	dependencies_free(dependencies);
	graph_free(graph);

	struct verdict *verdict =
		verify_tables(fabric, tables, &(struct verify_options){ trees, groups });

	if (!verdict->safe)
		port_groups_free(g_steal_pointer(&groups));
	verdict_free(verdict);
	return groups;
}

void port_groups_free(struct port_groups *groups)
{
	if (!groups)
		return;
	for (uint32_t row = 0; row < groups->of_lid->switch_count; row++)
		g_free(groups->switches[row].masks);
	g_free(groups->switches);
	tables_unref(groups->of_lid);
	g_free(groups);
}
