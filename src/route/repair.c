#include "route/repair.h"

#include "route/reroute.h"

/* A LID that finds no way is tried again after the others, whose old turns may have barred it. */
enum { MOST_PASSES = 8 };

/* More stranded entries than this are barred by the shape of the routes, not by a neighbour. */
enum { MOST_WAYS_MADE = 4096 };

static GArray *numbers_new(void)
{
	return g_array_new(false, false, sizeof(uint32_t));
}

static GArray *numbers_of(const uint32_t *flags, uint32_t count)
{
	GArray *numbers = numbers_new();

	for (uint32_t i = 0; i < count; i++)
		if (flags[i])
			g_array_append_val(numbers, i);
	return numbers;
}

/*
 * Sets the entries that leave no choice, and lists the vertices where the LID still goes nowhere.
 * A departed host's entries stay but for the last, so that its leaving and its return cost one
 * write each. That one has to go: something else might be plugged in where it points.
 */
static void find_dead_ends(struct draft *draft, uint32_t lid, const GArray *suspects, GArray *found)
{
	const struct dependencies *dependencies = draft->dependencies;
	const struct vertex *vertices = dependencies->graph->vertices;
	const struct target *target = dependencies_target(dependencies, lid);

	g_array_set_size(found, 0);
	if (target)
		draft_set(draft, target->vertex, lid, target->port);
	for (unsigned i = 0; i < suspects->len; i++) {
		uint32_t vertex = g_array_index(suspects, uint32_t, i);

		if ((target && vertex == target->vertex) ||
		    dependencies_out(dependencies, vertex, lid) != NO_CHANNEL)
			continue;
		if (target && vertices[vertex].part == vertices[target->vertex].part)
			g_array_append_val(found, vertex);
		else
			draft_set(draft, vertex, lid, LFT_DISCARD);
	}
}

static bool is_delivered(const struct dependencies *dependencies, uint32_t lid)
{
	const struct target *target = dependencies_target(dependencies, lid);

	return target && dependencies_row(dependencies, target->vertex)[lid] == target->port;
}

static bool make_ways(struct draft *draft, struct rerouter *rerouter, uint32_t lid, GArray *stuck)
{
	g_autoptr(GArray) left = numbers_new();

	for (;;) {
		unsigned i = 0;

		find_dead_ends(draft, lid, stuck, left);
		if (!left->len || !reroute_broken(rerouter, lid, left))
			return true;
		while (i < left->len &&
		       (dependencies_out(draft->dependencies, g_array_index(left, uint32_t, i),
					 lid) != NO_CHANNEL ||
			!reroute_make_way(rerouter, lid, g_array_index(left, uint32_t, i))))
			i++;
		if (i == left->len)
			return false;
	}
}

static bool retry(struct draft *draft, struct rerouter *rerouter, GArray *lids)
{
	g_autoptr(GArray) everywhere = numbers_new();

	for (uint32_t vertex = 0; vertex < draft->dependencies->graph->vertex_count; vertex++)
		g_array_append_val(everywhere, vertex);
	for (unsigned pass = 0, before = 0; pass < MOST_PASSES && lids->len != before; pass++) {
		unsigned left = 0;

		before = lids->len;
		dependencies_forgive(draft->dependencies);
		for (unsigned i = 0; i < before; i++) {
			uint32_t lid = g_array_index(lids, uint32_t, i);

			if (!make_ways(draft, rerouter, lid, everywhere))
				g_array_index(lids, uint32_t, left++) = lid;
		}
		g_array_set_size(lids, left);
	}
	return !lids->len;
}

struct repair_result repair_broken(struct draft *draft)
{
	const struct dependencies *dependencies = draft->dependencies;
	struct rerouter *rerouter = rerouter_new(draft);
	g_autoptr(GArray) suspects =
		numbers_of(dependencies->doubted_vertices, dependencies->graph->vertex_count);
	g_autoptr(GArray) seeds = numbers_new(), failed = numbers_new();
	struct repair_result result = { 0 };

	/* Routes to hosts get the first choice of turns. */
	for (int hosts = true; hosts >= false; hosts--)
		for (uint32_t lid = 1; lid <= dependencies->tables->top_lid; lid++) {
			const struct target *target = dependencies_target(dependencies, lid);

			if (!dependencies->doubted_lids[lid] || hosts != (target && target->host))
				continue;
			bool known = is_delivered(dependencies, lid);

			find_dead_ends(draft, lid, suspects, seeds);
			if (!seeds->len)
				continue;
			result.rerouted_lids += known;
			result.new_hosts += hosts && !known;
			if (!hosts && known) {
				reroute_patch(rerouter, lid, seeds);
				find_dead_ends(draft, lid, suspects, seeds);
			}
			if (seeds->len && reroute_broken(rerouter, lid, seeds))
				g_array_append_val(failed, lid);
		}
	result.whole = retry(draft, rerouter, failed);
	rerouter_free(rerouter);
	return result;
}

static GArray *shunned_channels(const struct graph *graph)
{
	GArray *channels = numbers_new();

	for (uint32_t id = 0; id < graph->channel_count; id++)
		if (graph->channels[id].shunned)
			g_array_append_val(channels, id);
	return channels;
}

bool repair_has_shunned(const struct graph *graph)
{
	g_autoptr(GArray) shunned = shunned_channels(graph);

	return shunned->len;
}

/* The vertices that send a LID over a shunned cable. */
static void find_stranded(const struct dependencies *dependencies, uint32_t lid,
			  const GArray *shunned, GArray *found)
{
	const struct target *target = dependencies_target(dependencies, lid);
	const struct graph *graph = dependencies->graph;

	g_array_set_size(found, 0);
	for (unsigned i = 0; target && i < shunned->len; i++) {
		const struct channel *channel =
			&graph->channels[g_array_index(shunned, uint32_t, i)];

		if (dependencies_row(dependencies, channel->from)[lid] == channel->port &&
		    graph->vertices[channel->from].part == graph->vertices[target->vertex].part)
			g_array_append_vals(found, &channel->from, 1);
	}
}

/* By vertex: a number that those share which are joined without a shunned cable. */
static uint32_t *find_islands(const struct graph *graph)
{
	uint32_t *islands = g_new0(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *queue = g_new(uint32_t, graph->vertex_count + 1);

	for (uint32_t first = 0, count = 0, i = 0; first < graph->vertex_count; first++) {
		if (islands[first])
			continue;
		islands[queue[count++] = first] = first + 1;
		for (; i < count; i++)
			graph_each_channel(id, graph, queue[i])
				if (!graph->channels[id].shunned &&
				    !islands[graph->channels[id].to])
					islands[queue[count++] = graph->channels[id].to] =
						first + 1;
	}
	return islands;
}

/* A route that goes straight from one island to the LID's own has to cross somewhere. */
static unsigned count_avoidable(const struct dependencies *dependencies, uint32_t lid,
				const GArray *stranded, const uint32_t *islands)
{
	unsigned count = 0;

	for (unsigned i = 0; i < stranded->len; i++) {
		uint32_t vertex = g_array_index(stranded, uint32_t, i);
		uint32_t next =
			dependencies->graph->channels[dependencies_out(dependencies, vertex, lid)]
				.to;
		uint32_t home = islands[dependencies_target(dependencies, lid)->vertex];

		count += islands[vertex] == home || islands[next] != home;
	}
	return count;
}

static bool strands_hosts(const struct dependencies *dependencies, uint32_t lid,
			  const uint32_t *islands)
{
	const struct graph *graph = dependencies->graph;
	const struct target *target = dependencies_target(dependencies, lid);

	for (uint32_t vertex = 0; target->host && vertex < graph->vertex_count; vertex++)
		if (graph->vertices[vertex].hosts && islands[vertex] == islands[target->vertex] &&
		    dependencies_count_shunned(dependencies, dependencies->tables, vertex, lid))
			return true;
	return false;
}

uint64_t repair_count_stranded(const struct dependencies *dependencies, bool *for_hosts)
{
	g_autoptr(GArray) shunned = shunned_channels(dependencies->graph), found = numbers_new();
	g_autofree uint32_t *islands = shunned->len ? find_islands(dependencies->graph) : NULL;
	uint64_t count = 0;

	for (uint32_t lid = 1; shunned->len && lid <= dependencies->tables->top_lid; lid++) {
		uint64_t before = count;

		find_stranded(dependencies, lid, shunned, found);
		for (unsigned i = 0; i < found->len; i++)
			count += islands[g_array_index(found, uint32_t, i)] ==
				 islands[dependencies_target(dependencies, lid)->vertex];
		if (count > before && for_hosts && !*for_hosts)
			*for_hosts = strands_hosts(dependencies, lid, islands);
	}
	return count;
}

struct repair_result repair_shunned(struct draft *draft)
{
	struct dependencies *dependencies = draft->dependencies;
	g_autoptr(GArray) shunned = shunned_channels(dependencies->graph), seeds = numbers_new();
	struct repair_result result = { .whole = true };

	if (!shunned->len)
		return result;
	g_autofree uint32_t *islands = find_islands(dependencies->graph);
	struct rerouter *rerouter = rerouter_new(draft);

	for (uint32_t lid = 1; lid <= dependencies->tables->top_lid; lid++) {
		find_stranded(dependencies, lid, shunned, seeds);
		if (count_avoidable(dependencies, lid, seeds, islands))
			result.rerouted_lids += reroute_shunned(rerouter, lid, seeds);
	}
	bool stuck = !result.rerouted_lids &&
		     repair_count_stranded(dependencies, NULL) <= MOST_WAYS_MADE;

	for (uint32_t lid = 1; stuck && lid <= dependencies->tables->top_lid; lid++) {
		find_stranded(dependencies, lid, shunned, seeds);
		for (unsigned i = 0; i < seeds->len; i++) {
			uint32_t vertex = g_array_index(seeds, uint32_t, i);

			if (islands[vertex] ==
			    islands[dependencies_target(dependencies, lid)->vertex])
				reroute_make_way(rerouter, lid, vertex);
		}
	}
	rerouter_free(rerouter);
	return result;
}

/* A LID on the same switch whose routes all work, of a host if there is one; or 0. */
static uint32_t find_example(const struct dependencies *dependencies, uint32_t lid)
{
	const struct graph *graph = dependencies->graph;
	const struct vertex *home =
		&graph->vertices[dependencies_target(dependencies, lid)->vertex];
	uint32_t count = home->targets_end - home->targets, example = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct target *other = &graph->targets[home->targets + (lid + i) % count];

		if (dependencies->doubted_lids[other->lid])
			continue;
		example = other->lid;
		if (other->host)
			break;
	}
	return example;
}

static void put(struct draft *draft, uint32_t vertex, uint32_t lid, unsigned port)
{
	if (dependencies_row(draft->dependencies, vertex)[lid] == port)
		return;
	draft_touch(draft, vertex, lid);
	*dependencies_entry(draft->dependencies, vertex, lid) = port;
}

/* The counts are not kept, as they may be of one lane only: this draft has to be taken back. */
static bool follow_example(struct draft *draft, uint32_t lid)
{
	const struct dependencies *dependencies = draft->dependencies;
	const struct target *target = dependencies_target(dependencies, lid);
	uint32_t vertex_count = dependencies->graph->vertex_count;
	bool known = is_delivered(dependencies, lid), whole = true;

	if (target)
		put(draft, target->vertex, lid, target->port);
	for (uint32_t vertex = 0; vertex < vertex_count; vertex++)
		if (target)
			whole = whole && dependencies_delivers(dependencies, vertex, lid);
		else if (dependencies_out(dependencies, vertex, lid) == NO_CHANNEL)
			put(draft, vertex, lid, LFT_DISCARD);
	uint32_t example = whole || known ? 0 : find_example(dependencies, lid);

	for (uint32_t vertex = 0; example && vertex < vertex_count; vertex++)
		if (vertex != target->vertex)
			put(draft, vertex, lid, dependencies_row(dependencies, vertex)[example]);
	return whole || example;
}

struct repair_result repair_by_example(struct draft *draft)
{
	const struct dependencies *dependencies = draft->dependencies;
	struct repair_result result = { .whole = true };

	for (uint32_t lid = 1; result.whole && lid <= dependencies->tables->top_lid; lid++) {
		const struct target *target = dependencies_target(dependencies, lid);

		if (!dependencies->doubted_lids[lid])
			continue;
		result.new_hosts += target && target->host;
		result.whole = follow_example(draft, lid);
	}
	return result;
}

bool repair_fill(const struct graph *graph, struct tables *tables, unsigned threads,
		 uint64_t *filled)
{
	struct dependencies *dependencies = dependencies_new(graph, tables, threads);
	struct draft *draft = draft_new(dependencies, threads);

	dependencies->tables_copied = true;
	bool whole = dependencies_rank(dependencies) && repair_broken(draft).whole;

	*filled = 0;
	for (size_t i = 0; i < draft->blocks->len; i++) {
		const struct block_goal *goal =
			&g_array_index(draft->goals, struct block_goal, i / LFT_BLOCK_LIDS);

		*filled +=
			dependencies_row(
				dependencies,
				goal->vertex)[goal->block * LFT_BLOCK_LIDS + i % LFT_BLOCK_LIDS] !=
			draft->blocks->data[i];
	}
	draft_free(draft);
	dependencies_free(dependencies);
	return whole;
}
