#include "route/groundwork.h"

#include "route/census.h"
#include "route/dependencies.h"
#include "route/quality.h"
#include "route/verify.h"

/* Each LID that has moved is looked up at every switch, which soon costs more than a census. */
enum { MOST_MOVED_LIDS = 1024 };

/* Loads count every host, and the graph knows only those with a LID of their own. */
static bool knows_every_host(const struct graph *graph)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t hosts = 0;

	fabric_each_node(id, fabric)
		if (node_is_host(&fabric->nodes[id]))
			node_each_port(port, &fabric->nodes[id])
				hosts += port_last_hop(fabric, port) != NO_PORT;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		hosts -= graph->vertices[vertex].hosts;
	return !hosts;
}

static bool is_wanted(const atomic_bool *unwanted)
{
	return !unwanted || !*unwanted;
}

struct groundwork *groundwork_new(const struct fabric *fabric, const struct tables *tables,
				  const atomic_bool *unwanted)
{
	if (tables->lanes)
		return NULL;
	struct groundwork *groundwork = g_new(struct groundwork, 1);
	struct graph *graph = graph_new(fabric);
	struct dependencies *dependencies = dependencies_new(graph, tables, 1);

	*groundwork = (struct groundwork){ fabric_ref(fabric), graph, dependencies };
	if (is_wanted(unwanted) && knows_every_host(graph))
		dependencies->loads = dependencies_weigh(dependencies, 1);
	if (is_wanted(unwanted))
		groundwork->memo = verify_memo_new(fabric, tables);
	if (is_wanted(unwanted))
		dependencies->spare = tables_resized(tables, tables->switch_count, tables->top_lid);
	else
		groundwork_free(g_steal_pointer(&groundwork));
	return groundwork;
}

void groundwork_free(struct groundwork *groundwork)
{
	if (!groundwork)
		return;
	verify_memo_free(groundwork->memo);
	dependencies_free(groundwork->dependencies);
	graph_free(groundwork->graph);
	fabric_unref(groundwork->fabric);
	g_free(groundwork);
}

/* By channel, the number that it had. NULL if a switch or a channel is new, or out of its order. */
static uint32_t *match_channels(const struct dependencies *old, const struct graph *graph)
{
	g_autofree uint32_t *was = g_new(uint32_t, graph->channel_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (old->graph->vertex_of[graph->vertices[vertex].row] == NO_VERTEX)
			return NULL;
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct channel *channel = &graph->channels[id];
		uint32_t from = old->graph->vertex_of[graph->vertices[channel->from].row];
		uint32_t to = old->graph->vertex_of[graph->vertices[channel->to].row];

		was[id] = dependencies_channel(old, from, channel->port);
		if (was[id] == NO_CHANNEL || old->graph->channels[was[id]].to != to ||
		    (id && was[id] < was[id - 1]))
			return NULL;
	}
	return g_steal_pointer(&was);
}

/* Adds the LIDs that have come, gone or moved. Returns whether a host has or had any of them. */
static bool find_moved(const struct dependencies *old, const struct dependencies *new, GArray *lids)
{
	bool hosts = false;

	for (uint32_t lid = 1; lid <= new->tables->top_lid; lid++) {
		const struct target *a = dependencies_target(old, lid);
		const struct target *b = dependencies_target(new, lid);

		if (a == b ||
		    (a && b && a->port == b->port && a->host == b->host && a->lid == b->lid &&
		     old->graph->vertices[a->vertex].row == new->graph->vertices[b->vertex].row))
			continue;
		g_array_append_val(lids, lid);
		hosts |= (a && a->host) || (b && b->host);
	}
	return hosts;
}

/* Takes the routes from a vertex's hosts out of the old loads. */
static void unload_route(struct dependencies *old, const struct vertex *from, uint32_t lid)
{
	uint32_t route[QUALITY_MOST_HOPS], hops = 0, vertex = old->graph->vertex_of[from->row];

	while (hops < QUALITY_MOST_HOPS &&
	       (route[hops] = dependencies_out(old, vertex, lid)) != NO_CHANNEL)
		vertex = old->graph->channels[route[hops++]].to;
	while (hops && hops < QUALITY_MOST_HOPS)
		old->loads[route[--hops]] -= from->hosts;
}

/* The same for all whose route now ends at the vertex that is first in the queue. */
static void unload_upstream(struct dependencies *old, const struct dependencies *new, uint32_t lid,
			    uint32_t *queue)
{
	const struct graph *graph = new->graph;

	for (uint32_t i = 0, count = 1; i < count; i++) {
		if (graph->vertices[queue[i]].hosts)
			unload_route(old, &graph->vertices[queue[i]], lid);
		graph_each_channel(id, graph, queue[i])
			if (dependencies_in(new, id, lid) != NO_CHANNEL)
				queue[count++] = graph->channels[id].to;
	}
}

/* The hosts are the same, so the loads are those of the old routes that have not broken. */
static void carry_loads(struct dependencies *old, struct dependencies *new, const uint32_t *was)
{
	const struct graph *graph = new->graph;
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		for (uint32_t lid = 1; new->doubted_vertices[vertex] && lid <= new->tables->top_lid;
		     lid++) {
			const struct target *target =
				new->doubted_lids[lid] ? dependencies_target(new, lid) : NULL;

			if (!target || !target->host || target->lid != lid ||
			    target->vertex == vertex ||
			    dependencies_out(new, vertex, lid) != NO_CHANNEL)
				continue;
			queue[0] = vertex;
			unload_upstream(old, new, lid, queue);
		}
	new->loads = g_new(uint64_t, graph->channel_count + 1);
	for (uint32_t id = 0; id < graph->channel_count; id++)
		new->loads[id] = old->loads[was[id]];
}

struct dependencies *groundwork_inherit(struct groundwork *groundwork, const struct graph *graph,
					const struct tables *tables)
{
	struct dependencies *old = g_steal_pointer(&groundwork->dependencies), *new = NULL;
	g_autoptr(GArray) moved = g_array_new(false, false, sizeof(uint32_t));
	g_autofree uint32_t *was = old && old->tables == tables && old->graph->part_count == 1
					   ? match_channels(old, graph)
					   : NULL;

	if (was)
		new = dependencies_new_uncounted(graph, tables);
	bool same_hosts = new && !find_moved(old, new, moved) && knows_every_host(graph);

	if (new && moved->len <= MOST_MOVED_LIDS) {
		census_carry(new, old, was, moved);
		new->spare = g_steal_pointer(&old->spare);
		if (same_hosts && old->loads)
			carry_loads(old, new, was);
	} else {
		dependencies_free(g_steal_pointer(&new));
	}
	dependencies_free(old);
	return new;
}
