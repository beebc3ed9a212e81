#include "route/dependencies.h"

#include "route/census.h"
#include "route/quality.h"

/* Between levels, which leaves room for channels to be moved in among them. */
#define RANK_GAP (1ULL << 40)

/* A step back reads a turn of every channel into a switch, and costs as much as these ahead. */
enum { STEPS_AHEAD = 16 };

struct visit {
	uint32_t channel, next;
};

struct search {
	uint32_t stamp, *stamps; /* by channel */
	struct visit *path;
	uint32_t *found;   /* each after all that it leads to */
	uint32_t *heights; /* by channel, once stamped: the longest chain of found ones from it */

	/* Channels that lead to the turn's first, which have `stamp` in `behind`. */
	uint32_t *behind, *queue, queued, expanded;
};

static void lay_out(struct dependencies *dependencies)
{
	const struct graph *graph = dependencies->graph;

	memset(dependencies->ways, NO_WAY, graph->vertex_count * sizeof *dependencies->ways);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct channel *channel = &graph->channels[id];
		const struct vertex *next = &graph->vertices[channel->to];

		dependencies->ways[channel->from][channel->port] =
			id - graph->vertices[channel->from].channels;
		dependencies->turn_base[id] = dependencies->turn_count - next->channels;
		dependencies->turn_count += next->channels_end - next->channels;
	}
	memset(dependencies->owner, 0xff, dependencies->tables->stride * sizeof(uint32_t));
	for (uint32_t id = 0; id < graph->target_count; id++)
		for (uint32_t i = 0; i < graph->targets[id].lid_count; i++)
			if (graph->targets[id].lid + i <= dependencies->tables->top_lid)
				dependencies->owner[graph->targets[id].lid + i] = id;
}

struct dependencies *dependencies_new_uncounted(const struct graph *graph,
						const struct tables *tables)
{
	struct dependencies *dependencies = g_new(struct dependencies, 1);
	size_t vertices = graph->vertex_count + 1, channels = graph->channel_count + 1;

	*dependencies = (struct dependencies){
		.graph = graph,
		.tables = tables_ref(tables),
		.ways = g_malloc(vertices * sizeof *dependencies->ways),
		.owner = g_new(uint32_t, tables->stride),
		.doubted_lids = g_malloc0(tables->stride),
		.doubted_vertices = g_new0(uint32_t, vertices),
		.turn_base = g_new(size_t, channels),
		.ranks = g_new(uint64_t, channels),
		.held = g_array_new(false, false, sizeof(size_t)),
		.refused = g_array_new(false, false, sizeof(size_t)),
		.most_effort = UINT64_MAX,
		.search = g_new(struct search, 1),
	};
	*dependencies->search = (struct search){
		.stamps = g_new0(uint32_t, channels),
		.path = g_new(struct visit, channels),
		.found = g_new(uint32_t, channels),
		.heights = g_new(uint32_t, channels),
		.behind = g_new0(uint32_t, channels),
		.queue = g_new(uint32_t, channels),
	};
	lay_out(dependencies);
	g_assert(dependencies->turn_count <= UINT32_MAX / 2);
	return dependencies;
}

struct dependencies *dependencies_new(const struct graph *graph, const struct tables *tables,
				      unsigned threads)
{
	struct dependencies *dependencies = dependencies_new_uncounted(graph, tables);

	dependencies->uses = g_new0(uint32_t, dependencies->turn_count + 1);
	census_take(dependencies, threads);
	return dependencies;
}

void dependencies_free(struct dependencies *dependencies)
{
	if (!dependencies)
		return;
	tables_unref(dependencies->tables);
	tables_unref(dependencies->spare);
	g_free(dependencies->loads);
	g_free(dependencies->ways);
	g_free(dependencies->owner);
	g_free(dependencies->doubted_lids);
	g_free(dependencies->doubted_vertices);
	g_free(dependencies->turn_base);
	g_free(dependencies->uses);
	g_free(dependencies->ranks);
	g_array_unref(dependencies->held);
	g_array_unref(dependencies->refused);
	g_free(dependencies->search->stamps);
	g_free(dependencies->search->path);
	g_free(dependencies->search->found);
	g_free(dependencies->search->behind);
	g_free(dependencies->search->queue);
	g_free(dependencies->search->heights);
	g_free(dependencies->search);
	g_free(dependencies);
}

uint64_t *dependencies_weigh(const struct dependencies *dependencies, unsigned threads)
{
	const struct graph *graph = dependencies->graph;
	g_autofree uint64_t *by_port = quality_loads(graph->fabric, dependencies->tables, threads);
	uint64_t *loads = g_new(uint64_t, graph->channel_count + 1);

	for (uint32_t id = 0; id < graph->channel_count; id++)
		loads[id] = by_port[graph_channel_port(graph, id)];
	return loads;
}

uint64_t dependencies_doubted(const struct dependencies *dependencies)
{
	uint64_t count = 0;

	for (uint32_t vertex = 0; vertex < dependencies->graph->vertex_count; vertex++)
		count += dependencies->doubted_vertices[vertex];
	return count;
}

static bool is_used(uint32_t uses)
{
	return uses && uses != USES_REFUSED;
}

bool dependencies_rank(struct dependencies *dependencies)
{
	const struct graph *graph = dependencies->graph;
	g_autofree uint32_t *waits = g_new0(uint32_t, graph->channel_count + 1);
	g_autofree uint32_t *queue = g_new(uint32_t, graph->channel_count + 1);
	uint32_t count = 0;

	for (uint32_t in = 0; in < graph->channel_count; in++) {
		const struct vertex next = graph->vertices[graph->channels[in].to];

		for (uint32_t out = next.channels; out < next.channels_end; out++)
			waits[out] += is_used(*dependencies_uses(dependencies, in, out));
	}
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		dependencies->ranks[id] = waits[id] ? UNRANKED : 0;
		if (!waits[id])
			queue[count++] = id;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t in = queue[i];
		const struct vertex next = graph->vertices[graph->channels[in].to];

		for (uint32_t out = next.channels; out < next.channels_end; out++) {
			bool used = is_used(*dependencies_uses(dependencies, in, out));

			waits[out] -= used;
			if (used > waits[out]) {
				dependencies->ranks[out] = dependencies->ranks[in] + RANK_GAP;
				queue[count++] = out;
			}
		}
	}
	return dependencies->ranked = count == graph->channel_count;
}

uint32_t dependencies_port_channel(const struct dependencies *dependencies, port_id port)
{
	const struct fabric *fabric = dependencies->graph->fabric;
	uint32_t row = port < fabric->port_count ? port_node(fabric, port)->switch_index : NO_NODE;
	uint32_t vertex = row == NO_NODE ? NO_VERTEX : dependencies->graph->vertex_of[row];

	return vertex == NO_VERTEX
		       ? NO_CHANNEL
		       : dependencies_channel(dependencies, vertex, fabric->ports[port].number);
}

void dependencies_count_trees(struct dependencies *dependencies, const GPtrArray *trees, int change)
{
	const struct graph *graph = dependencies->graph;
	g_autofree uint32_t *channels = g_new(uint32_t, graph->channel_count + 1);
	g_autofree struct port_mask *masks = g_new0(struct port_mask, graph->vertex_count + 1);

	dependencies_forgive(dependencies);
	dependencies->ranked &= !trees || change < 0;
	for (unsigned group = 0; trees && group < trees->len; group++) {
		const struct multicast_tree *tree = trees->pdata[group];
		uint32_t count = 0;

		for (uint32_t i = 0; tree && i < tree->port_count; i++) {
			uint32_t id = dependencies_port_channel(dependencies, tree->ports[i]);

			if (id == NO_CHANNEL)
				continue;
			uint32_t vertex = graph->channels[id].from;

			channels[count++] = id;
			port_mask_add(&masks[vertex], id - graph->vertices[vertex].channels);
		}
		for (uint32_t i = 0; i < count; i++) {
			const struct channel *in = &graph->channels[channels[i]];
			uint32_t first = graph->vertices[in->to].channels;

			port_mask_each(way, &masks[in->to])
				if (first + way != in->reverse)
					dependencies_count(dependencies, channels[i], first + way,
							   change);
		}
		while (count--)
			masks[graph->channels[channels[count]].from] = (struct port_mask){ 0 };
	}
}

uint8_t *dependencies_entry(struct dependencies *dependencies, uint32_t vertex, uint32_t lid)
{
	struct tables *shared = dependencies->tables;

	if (!dependencies->tables_copied) {
		dependencies->tables =
			g_steal_pointer(&dependencies->spare)
				?: tables_resized(shared, shared->switch_count, shared->top_lid);
		dependencies->tables_copied = true;
		g_clear_pointer(&dependencies->loads, g_free);
		tables_unref(shared);
	}
	return dependencies_row(dependencies, vertex) + lid;
}

void dependencies_set(struct dependencies *dependencies, uint32_t vertex, uint32_t lid,
		      unsigned port)
{
	const struct graph *graph = dependencies->graph;
	uint32_t old = dependencies_out(dependencies, vertex, lid);
	uint32_t new = dependencies_channel(dependencies, vertex, port);

	*dependencies_entry(dependencies, vertex, lid) = port;
	if (old == new)
		return;
	if (old != NO_CHANNEL)
		dependencies_count(dependencies, old,
				   dependencies_out(dependencies, graph->channels[old].to, lid),
				   -1);
	if (new != NO_CHANNEL)
		dependencies_count(dependencies, new,
				   dependencies_out(dependencies, graph->channels[new].to, lid),
				   +1);
	graph_each_channel(id, graph, vertex) {
		uint32_t in = dependencies_in(dependencies, id, lid);

		dependencies_count(dependencies, in, old, -1);
		dependencies_count(dependencies, in, new, +1);
	}
}

/* Passes over the turns that are unused or lead to stamped channels, whose heights it takes in. */
static uint32_t next_unseen(const struct dependencies *dependencies, uint32_t in, uint32_t out,
			    uint32_t end)
{
	const struct search *search = dependencies->search;
	uint32_t height = search->heights[in];

	for (; out < end; out++) {
		bool used = is_used(*dependencies_uses(dependencies, in, out));

		if (used & (search->stamps[out] != search->stamp))
			break;
		height = MAX(height, used * search->heights[out]);
	}
	search->heights[in] = height;
	return out;
}

/* Finds a cycle long before a search ahead alone does. True if the two searches meet. */
static bool step_back(struct dependencies *dependencies, uint64_t lowest)
{
	const struct graph *graph = dependencies->graph;
	struct search *search = dependencies->search;

	if (search->expanded == search->queued)
		return false;
	uint32_t out = search->queue[search->expanded++];

	graph_each_channel(id, graph, graph->channels[out].from) {
		uint32_t in = graph->channels[id].reverse;

		if (search->behind[in] == search->stamp || dependencies->ranks[in] < lowest ||
		    !is_used(*dependencies_uses(dependencies, in, out)))
			continue;
		if (search->stamps[in] == search->stamp)
			return true;
		search->behind[in] = search->stamp;
		search->queue[search->queued++] = in;
	}
	return false;
}

/*
 * Finds what `out` leads to among the channels that do not come after `in`, and returns how many;
 * 0 if `in` is one of them. `ceiling` gets the lowest rank that follows any of them.
 */
static uint32_t search_ahead(struct dependencies *dependencies, uint32_t in, uint32_t out,
			     uint64_t *ceiling)
{
	const struct graph *graph = dependencies->graph;
	struct search *search = dependencies->search;
	uint32_t depth = 0, count = 0;

	search->stamps[out] = ++search->stamp;
	search->behind[in] = search->stamp;
	search->queue[0] = in;
	search->heights[out] = 0;
	search->queued = 1;
	search->expanded = 0;
	search->path[depth++] =
		(struct visit){ out, graph->vertices[graph->channels[out].to].channels };
	while (depth) {
		struct visit *top = &search->path[depth - 1];
		uint32_t end = graph->vertices[graph->channels[top->channel].to].channels_end;
		uint32_t next = top->next;

		next = next_unseen(dependencies, top->channel, next, end);
		dependencies->effort += next + 1 - top->next;
		top->next = next;
		if (next == end) {
			search->heights[top->channel]++;
			search->found[count++] = search->path[--depth].channel;
			if (count % STEPS_AHEAD == 0 &&
			    step_back(dependencies, dependencies->ranks[out]))
				return 0;
			continue;
		}
		if (search->behind[next] == search->stamp)
			return 0;
		search->stamps[next] = search->stamp;
		search->heights[next] = 0;
		if (dependencies->ranks[next] > dependencies->ranks[in])
			*ceiling = MIN(*ceiling, dependencies->ranks[next]);
		else
			search->path[depth++] = (struct visit){
				next, graph->vertices[graph->channels[next].to].channels
			};
	}
	return count;
}

bool dependencies_hold(struct dependencies *dependencies, uint32_t in, uint32_t out)
{
	enum turn_state state = dependencies_state(dependencies, in, out);

	if (state == TURN_USED || state == TURN_REFUSED)
		return state == TURN_USED;
	size_t turn = dependencies->turn_base[in] + out;
	uint64_t floor = dependencies->ranks[in], ceiling = floor + RANK_GAP;
	bool searches = state == TURN_BACKWARD && dependencies->effort < dependencies->most_effort;
	uint32_t count = searches ? search_ahead(dependencies, in, out, &ceiling) : 0;

	if (state == TURN_BACKWARD && !count) {
		dependencies->uses[turn] = USES_REFUSED;
		g_array_append_val(dependencies->refused, turn);
		return false;
	}
	const uint32_t *found = dependencies->search->found,
		       *heights = dependencies->search->heights;
	uint32_t levels = count ? heights[out] + 1 : 1;
	uint64_t step = (ceiling - floor) / levels;

	dependencies->uses[turn] = 1;
	g_array_append_val(dependencies->held, turn);
	for (uint32_t i = 0; i < count; i++)
		dependencies->ranks[found[i]] = floor + (levels - heights[found[i]]) * step;
	if (!step || ceiling > UNRANKED / 2)
		dependencies_rank(dependencies);
	return true;
}

void dependencies_release(struct dependencies *dependencies, unsigned mark)
{
	for (unsigned i = mark; i < dependencies->held->len; i++)
		dependencies->uses[g_array_index(dependencies->held, size_t, i)]--;
	g_array_set_size(dependencies->held, mark);
}

static void forgive_from(struct dependencies *dependencies, unsigned mark)
{
	for (unsigned i = mark; i < dependencies->refused->len; i++)
		dependencies->uses[g_array_index(dependencies->refused, size_t, i)] = 0;
	g_array_set_size(dependencies->refused, mark);
}

void dependencies_abandon(struct dependencies *dependencies, unsigned mark)
{
	if (dependencies->held->len > mark && dependencies->refused->len)
		forgive_from(dependencies, dependencies->refused->len - 1);
	dependencies_release(dependencies, mark);
}

void dependencies_forgive(struct dependencies *dependencies)
{
	forgive_from(dependencies, 0);
}

static bool passes_through(const struct dependencies *dependencies, uint32_t lid, uint32_t out,
			   uint32_t vertex)
{
	const struct graph *graph = dependencies->graph;

	for (uint32_t hops = 0; out != NO_CHANNEL && hops < graph->vertex_count; hops++) {
		if (graph->channels[out].to == vertex)
			return true;
		out = dependencies_out(dependencies, graph->channels[out].to, lid);
	}
	return false;
}

bool dependencies_hold_entry(struct dependencies *dependencies, uint32_t lid, uint32_t channel)
{
	const struct graph *graph = dependencies->graph;
	unsigned mark = dependencies->held->len;

	/* The last turn of a forwarding loop would be refused, but only after searches for the
	 * rest. */
	if (passes_through(dependencies, lid, channel, graph->channels[channel].from))
		return false;
	bool held =
		dependencies_hold(dependencies, channel,
				  dependencies_out(dependencies, graph->channels[channel].to, lid));

	graph_each_channel(id, graph, graph->channels[channel].from) {
		uint32_t in = dependencies_in(dependencies, id, lid);

		held = held && (in == NO_CHANNEL || dependencies_hold(dependencies, in, channel));
	}
	if (!held)
		dependencies_abandon(dependencies, mark);
	return held;
}

bool dependencies_delivers(const struct dependencies *dependencies, uint32_t vertex, uint32_t lid)
{
	const struct graph *graph = dependencies->graph;
	const struct target *target = dependencies_target(dependencies, lid);

	for (uint32_t hops = 0; target && hops < graph->vertex_count; hops++) {
		uint32_t out = dependencies_out(dependencies, vertex, lid);

		if (out == NO_CHANNEL)
			return vertex == target->vertex &&
			       dependencies_row(dependencies, vertex)[lid] == target->port;
		vertex = graph->channels[out].to;
	}
	return false;
}

unsigned dependencies_count_shunned(const struct dependencies *dependencies,
				    const struct tables *tables, uint32_t vertex, uint32_t lid)
{
	const struct graph *graph = dependencies->graph;

	for (unsigned count = 0;;) {
		uint32_t out = dependencies_channel(
			dependencies, vertex, tables_row(tables, graph->vertices[vertex].row)[lid]);

		if (out == NO_CHANNEL)
			return count;
		count += graph->channels[out].shunned;
		vertex = graph->channels[out].to;
	}
}
