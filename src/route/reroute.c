/*
 * Dijkstra's method, outward from the switches whose routes stand, so that the work is in
 * proportion to the switches that are affected. A switch takes the best channel whose turn is
 * admitted: fewest shunned cables, then fewest hops, then the port that it has, then least load.
 */
#include "route/reroute.h"

#define NO_OFFER UINT64_MAX

/* In hops. */
enum {
	NEW_TURN_COST = 1,
	CHANGE_COST = 8,
	BACKWARD_COST = 16, /* twice, at a switch where none has been admitted yet */
	MOST_COST = 4095,
};

/* Searching for cycles may look at this many turns for the sake of shorter routes alone. */
enum { EFFORT_FOR_QUALITY = 1 << 24 };

/* Bounds on a patch: how far back from a dead end it goes, and how many switches it tries. */
enum { PATCH_DEPTH = 2, MOST_PATCHED = 128 };

enum place_state { OPEN, SETTLED, STANDING };

/* A vertex, for the LID in hand if `stamp` is the current one. */
struct place {
	uint32_t stamp;
	enum place_state state;
	uint32_t old, out;	/* channels; while open, `out` is the best on offer */
	uint32_t hops, shunned; /* on the way from here */
	uint64_t load, offer;
	bool dead; /* it stands, but its route ends short of the LID */
	bool busy; /* traffic between hosts came through here */
};

struct offer {
	uint64_t key;
	uint32_t vertex;
};

struct rerouter {
	struct draft *draft;
	struct dependencies *dependencies;
	const struct graph *graph;
	struct place *places;
	uint32_t *path;
	bool *turning; /* by vertex. Backward turns that are scattered soon bar one another */
	GArray *heap;  /* struct offer */
	uint32_t stamp, lid;
	bool to_host;
};

struct rerouter *rerouter_new(struct draft *draft)
{
	const struct graph *graph = draft->dependencies->graph;
	struct rerouter *rerouter = g_new(struct rerouter, 1);

	*rerouter = (struct rerouter){ draft,
				       draft->dependencies,
				       graph,
				       g_new0(struct place, graph->vertex_count + 1),
				       g_new(uint32_t, graph->vertex_count + 1),
				       g_new0(bool, graph->vertex_count + 1),
				       g_array_new(false, false, sizeof(struct offer)) };
	return rerouter;
}

void rerouter_free(struct rerouter *rerouter)
{
	if (!rerouter)
		return;
	g_free(rerouter->places);
	g_free(rerouter->path);
	g_free(rerouter->turning);
	g_array_unref(rerouter->heap);
	g_free(rerouter);
}

static void heap_push(GArray *heap, struct offer offer)
{
	struct offer *offers = (struct offer *)g_array_append_val(heap, offer)->data;
	unsigned at = heap->len - 1;

	for (; at && offers[(at - 1) / 2].key > offer.key; at = (at - 1) / 2)
		offers[at] = offers[(at - 1) / 2];
	offers[at] = offer;
}

static struct offer heap_pop(GArray *heap)
{
	struct offer *offers = (struct offer *)heap->data;
	unsigned count = heap->len - 1, at = 0;
	struct offer best = offers[0], last = offers[count];

	for (unsigned child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && offers[child + 1].key < offers[child].key;
		if (last.key <= offers[child].key)
			break;
		offers[at] = offers[child];
	}
	offers[at] = last;
	g_array_set_size(heap, count);
	return best;
}

/* Routes per unit of capacity, with one more on it. */
static uint64_t channel_load(const struct rerouter *rerouter, uint32_t channel)
{
	if (!rerouter->to_host)
		return 0;
	return (rerouter->draft->loads[channel] + 1) * (1 << 20) /
	       rerouter->graph->channels[channel].mbps;
}

static void measure_from(struct rerouter *rerouter, struct place *place)
{
	const struct channel *channel = &rerouter->graph->channels[place->out];
	const struct place *next = &rerouter->places[channel->to];

	place->hops = next->hops + 1;
	place->dead = next->dead;
	place->shunned = next->shunned + channel->shunned;
	place->load = next->load + channel_load(rerouter, place->out);
}

/* A vertex that is not affected is measured when it is first looked at. */
static const struct place *look_at(struct rerouter *rerouter, uint32_t first)
{
	uint32_t length = 0;

	for (uint32_t vertex = first; rerouter->places[vertex].stamp != rerouter->stamp;) {
		uint32_t out = dependencies_out(rerouter->dependencies, vertex, rerouter->lid);

		rerouter->places[vertex] = (struct place){ rerouter->stamp, STANDING, out, out };
		if (out == NO_CHANNEL) {
			rerouter->places[vertex].dead =
				vertex !=
				dependencies_target(rerouter->dependencies, rerouter->lid)->vertex;
			break;
		}
		rerouter->path[length++] = vertex;
		vertex = rerouter->graph->channels[out].to;
	}
	while (length)
		measure_from(rerouter, &rerouter->places[rerouter->path[--length]]);
	return &rerouter->places[first];
}

/*
 * Length and load matter only between hosts. Other routes are there for management, and had better
 * spare the writes, and the new turns that would stand in the way of later repairs.
 */
static uint64_t appraise(const struct rerouter *rerouter, uint32_t id, const struct place *next)
{
	const struct channel *channel = &rerouter->graph->channels[id];
	enum turn_state turn = dependencies_state(rerouter->dependencies, id, next->out);
	const struct place *place = &rerouter->places[channel->from];
	bool changes = id != place->old;
	uint64_t cost = next->hops + 1, shunned = next->shunned + channel->shunned;

	if (turn == TURN_REFUSED)
		return NO_OFFER;
	if (!place->busy && place->old != NO_CHANNEL)
		cost += changes * CHANGE_COST;
	if (!rerouter->to_host && turn != TURN_USED)
		cost += NEW_TURN_COST;
	if (turn == TURN_BACKWARD &&
	    (!rerouter->to_host || !rerouter->graph->vertices[channel->from].hosts ||
	     rerouter->dependencies->effort > EFFORT_FOR_QUALITY))
		cost += rerouter->turning[channel->to] ? BACKWARD_COST : 2 * BACKWARD_COST;
	return MIN(shunned, 254) << 56 | MIN(cost, MOST_COST) << 44 | (uint64_t)changes << 43 |
	       MIN(next->load + channel_load(rerouter, id), (1ULL << 43) - 1);
}

static bool consider(struct rerouter *rerouter, struct place *place, uint32_t channel)
{
	const struct place *next = look_at(rerouter, rerouter->graph->channels[channel].to);
	uint64_t key = next->state == OPEN ? NO_OFFER : appraise(rerouter, channel, next);

	if (key >= place->offer)
		return false;
	place->offer = key;
	place->out = channel;
	return true;
}

static void consider_all(struct rerouter *rerouter, uint32_t vertex)
{
	struct place *place = &rerouter->places[vertex];

	place->offer = NO_OFFER;
	graph_each_channel(id, rerouter->graph, vertex)
		consider(rerouter, place, id);
	if (place->offer != NO_OFFER)
		heap_push(rerouter->heap, (struct offer){ place->offer, vertex });
}

static uint32_t out_after(const struct rerouter *rerouter, uint32_t channel)
{
	return rerouter->places[rerouter->graph->channels[channel].to].out;
}

/* Holds the turns of all the vertices that it settles, and returns how many it could not. */
static uint32_t settle_all(struct rerouter *rerouter, const GArray *affected)
{
	const struct graph *graph = rerouter->graph;
	uint32_t open = affected->len;

	for (unsigned i = 0; i < affected->len; i++)
		consider_all(rerouter, g_array_index(affected, uint32_t, i));
	while (rerouter->heap->len) {
		struct offer offer = heap_pop(rerouter->heap);
		struct place *place = &rerouter->places[offer.vertex];

		if (place->state != OPEN || place->offer != offer.key)
			continue;
		uint32_t after = out_after(rerouter, place->out);
		bool backward = dependencies_state(rerouter->dependencies, place->out, after) ==
				TURN_BACKWARD;

		if (!dependencies_hold(rerouter->dependencies, place->out, after)) {
			consider_all(rerouter, offer.vertex);
			continue;
		}
		rerouter->turning[graph->channels[place->out].to] |= backward;
		place->state = SETTLED;
		measure_from(rerouter, place);
		open--;
		graph_each_channel(id, graph, offer.vertex) {
			const struct channel *channel = &graph->channels[id];
			struct place *before = &rerouter->places[channel->to];

			if (before->stamp == rerouter->stamp && before->state == OPEN &&
			    consider(rerouter, before, channel->reverse))
				heap_push(rerouter->heap,
					  (struct offer){ before->offer, channel->to });
		}
	}
	return open;
}

static void open_place(struct rerouter *rerouter, uint32_t vertex)
{
	rerouter->places[vertex] =
		(struct place){ rerouter->stamp, OPEN,
				dependencies_out(rerouter->dependencies, vertex, rerouter->lid),
				NO_CHANNEL };
}

static void begin(struct rerouter *rerouter, uint32_t lid, GArray *affected)
{
	const struct graph *graph = rerouter->graph;

	rerouter->stamp++;
	rerouter->lid = lid;
	rerouter->to_host = dependencies_target(rerouter->dependencies, lid)->host;
	if (rerouter->to_host)
		draft_loads(rerouter->draft);
	for (unsigned i = 0; i < affected->len; i++)
		open_place(rerouter, g_array_index(affected, uint32_t, i));
	for (unsigned i = 0; i < affected->len && affected->len + 1 < graph->vertex_count; i++)
		graph_each_channel(id, graph, g_array_index(affected, uint32_t, i)) {
			uint32_t before = graph->channels[id].to;

			if (rerouter->places[before].stamp != rerouter->stamp &&
			    dependencies_in(rerouter->dependencies, id, lid) != NO_CHANNEL) {
				open_place(rerouter, before);
				g_array_append_val(affected, before);
			}
		}
	for (unsigned i = affected->len; rerouter->to_host && i-- > 0;) {
		uint32_t vertex = g_array_index(affected, uint32_t, i);
		struct place *place = &rerouter->places[vertex];

		place->busy |= graph->vertices[vertex].hosts > 0;
		if (place->old != NO_CHANNEL)
			rerouter->places[graph->channels[place->old].to].busy |= place->busy;
	}
	draft_touch(rerouter->draft, g_array_index(affected, uint32_t, 0), lid);
}

/* Whatever sends the LID to an affected vertex is affected too, so these are all their turns. */
static void count_turns(struct rerouter *rerouter, const GArray *affected, int change)
{
	struct dependencies *dependencies = rerouter->dependencies;

	for (unsigned i = 0; i < affected->len; i++) {
		uint32_t out = dependencies_out(dependencies, g_array_index(affected, uint32_t, i),
						rerouter->lid);

		if (out != NO_CHANNEL)
			dependencies_count(dependencies, out,
					   dependencies_out(dependencies,
							    rerouter->graph->channels[out].to,
							    rerouter->lid),
					   change);
	}
}

static void count_loads(struct rerouter *rerouter, const GArray *affected, int64_t change)
{
	for (unsigned i = 0; i < affected->len && rerouter->to_host; i++) {
		uint32_t vertex = g_array_index(affected, uint32_t, i);

		draft_add_load(rerouter->draft, vertex, rerouter->lid,
			       change * rerouter->graph->vertices[vertex].hosts);
	}
}

static void commit(struct rerouter *rerouter, const GArray *affected)
{
	for (unsigned i = 0; i < affected->len; i++) {
		uint32_t vertex = g_array_index(affected, uint32_t, i);
		const struct place *place = &rerouter->places[vertex];
		unsigned port = place->state == SETTLED ? rerouter->graph->channels[place->out].port
							: LFT_DISCARD;

		if (dependencies_row(rerouter->dependencies, vertex)[rerouter->lid] == port)
			continue;
		draft_touch(rerouter->draft, vertex, rerouter->lid);
		*dependencies_entry(rerouter->dependencies, vertex, rerouter->lid) = port;
	}
	count_turns(rerouter, affected, +1);
}

/* Gives a vertex whose route is dead the best port that leads to one that works. */
static bool patch(struct rerouter *rerouter, uint32_t vertex)
{
	const struct graph *graph = rerouter->graph;
	struct dependencies *dependencies = rerouter->dependencies;
	uint32_t best = NO_CHANNEL;
	uint64_t best_key = NO_OFFER;

	rerouter->stamp++;
	if (!look_at(rerouter, vertex)->dead)
		return true;
	graph_each_channel(id, graph, vertex) {
		const struct place *next = look_at(rerouter, graph->channels[id].to);
		uint64_t key = next->dead || next->shunned || graph->channels[id].shunned
				       ? NO_OFFER
				       : appraise(rerouter, id, next);

		if (key < best_key) {
			best_key = key;
			best = id;
		}
	}
	if (best == NO_CHANNEL)
		return false;
	/* A turn against the order is a choice to be made with the whole LID in view. */
	bool plain =
		dependencies_state(dependencies, best, out_after(rerouter, best)) <= TURN_FORWARD;

	graph_each_channel(id, graph, vertex)
		plain = plain &&
			dependencies_state(dependencies,
					   dependencies_in(dependencies, id, rerouter->lid),
					   best) <= TURN_FORWARD;
	if (plain)
		draft_set(rerouter->draft, vertex, rerouter->lid, graph->channels[best].port);
	return plain;
}

void reroute_patch(struct rerouter *rerouter, uint32_t lid, const GArray *seeds)
{
	const struct graph *graph = rerouter->graph;
	uint32_t queue[MOST_PATCHED], count = seeds->len, tried = 0;

	if (count > MOST_PATCHED)
		return;
	rerouter->lid = lid;
	rerouter->to_host = false;
	memcpy(queue, seeds->data, count * sizeof *queue);
	for (unsigned depth = 1; depth <= PATCH_DEPTH; depth++)
		for (uint32_t end = count; tried < end; tried++) {
			if (patch(rerouter, queue[tried]) || depth == PATCH_DEPTH)
				continue;
			graph_each_channel(id, graph, queue[tried])
				if (count < MOST_PATCHED &&
				    dependencies_in(rerouter->dependencies, id, lid) != NO_CHANNEL)
					queue[count++] = graph->channels[id].to;
		}
	for (uint32_t i = 0; count > seeds->len && i < seeds->len; i++)
		patch(rerouter, queue[i]);
}

uint32_t reroute_broken(struct rerouter *rerouter, uint32_t lid, GArray *seeds)
{
	begin(rerouter, lid, seeds);
	count_turns(rerouter, seeds, -1);
	uint32_t open = settle_all(rerouter, seeds);

	commit(rerouter, seeds);
	count_loads(rerouter, seeds, +1);
	dependencies_release(rerouter->dependencies, 0);
	return open;
}

/* The old turns stay while the new ones are sought, since the change has to be made under load. */
bool reroute_shunned(struct rerouter *rerouter, uint32_t lid, GArray *seeds)
{
	int64_t gain = 0;

	begin(rerouter, lid, seeds);
	count_loads(rerouter, seeds, -1);
	bool settled = settle_all(rerouter, seeds) == 0;

	for (unsigned i = 0; settled && i < seeds->len; i++) {
		uint32_t vertex = g_array_index(seeds, uint32_t, i);

		gain += dependencies_count_shunned(rerouter->dependencies,
						   rerouter->dependencies->tables, vertex, lid);
		gain -= rerouter->places[vertex].shunned;
	}
	if (gain > 0) {
		count_turns(rerouter, seeds, -1);
		commit(rerouter, seeds);
	}
	count_loads(rerouter, seeds, +1);
	dependencies_release(rerouter->dependencies, 0);
	return gain > 0;
}

static bool try_way(struct rerouter *rerouter, uint32_t lid, uint32_t in, uint32_t out)
{
	struct dependencies *dependencies = rerouter->dependencies;
	const struct channel *channels = rerouter->graph->channels;

	/* Straight back is the one loop whose closing turn is not among those held below. */
	if (channels[out].to == channels[in].from ||
	    !dependencies_delivers(dependencies, channels[out].to, lid))
		return false;
	draft_touch(rerouter->draft, channels[in].from, lid);
	bool held = dependencies_hold(dependencies, in, out);

	graph_each_channel(id, rerouter->graph, channels[in].from)
		held = held &&
		       dependencies_hold(dependencies, dependencies_in(dependencies, id, lid), in);
	if (!held || !dependencies_hold_entry(dependencies, lid, out)) {
		dependencies_abandon(dependencies, 0);
		return false;
	}
	draft_set(rerouter->draft, channels[out].from, lid, channels[out].port);
	draft_set(rerouter->draft, channels[in].from, lid, channels[in].port);
	dependencies_release(dependencies, 0);
	return true;
}

static bool is_shunned_way(const struct rerouter *rerouter, uint32_t lid, uint32_t in, uint32_t out)
{
	const struct dependencies *dependencies = rerouter->dependencies;
	const struct channel *channels = rerouter->graph->channels;

	return channels[in].shunned || channels[out].shunned ||
	       dependencies_count_shunned(dependencies, dependencies->tables, channels[out].to,
					  lid);
}

bool reroute_make_way(struct rerouter *rerouter, uint32_t lid, uint32_t vertex)
{
	const struct graph *graph = rerouter->graph;
	uint32_t old = dependencies_out(rerouter->dependencies, vertex, lid);
	bool discards = old == NO_CHANNEL;

	if (!discards && !graph->channels[old].shunned)
		return true;

	graph_each_channel(in, graph, vertex) {
		uint32_t next = graph->channels[in].to;

		if (dependencies_out(rerouter->dependencies, next, lid) == NO_CHANNEL)
			continue;
		graph_each_channel(out, graph, next)
			if ((discards || !is_shunned_way(rerouter, lid, in, out)) &&
			    try_way(rerouter, lid, in, out))
				return true;
	}
	return false;
}
