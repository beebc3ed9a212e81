/*
 * While a wave is being written, each of its entries may be old or new. So an entry joins a wave
 * only if its turns with the old and the new entries on either side close no cycle, and turns that
 * end are given up only when the wave is complete. A forwarding loop is such a cycle too. An entry
 * whose route works moves only to a switch whose route works, and so no pair loses its way.
 */
#include "route/transition.h"

#define NO_GOAL UINT32_MAX

/* Each wave costs a round trip, and on a large fabric a pass over many entries. */
enum { MOST_WAVES = 32 };

/* A block on its way to its goal. The masks have a bit for each LID. */
struct change {
	struct block_goal goal;
	uint64_t pending;
	uint64_t moving, discarding; /* in the wave that is being made */
	uint64_t considered;
	uint64_t traffic;
};

struct planner {
	struct transition *transition;
	struct dependencies *dependencies;
	const struct graph *graph;
	const uint64_t *goal_ranks;
	struct change *changes; /* by block */
	uint32_t count;
	uint32_t *change_at; /* by vertex, for the block in hand; or NO_GOAL */
	uint32_t *chain;
	bool eager; /* entries do not wait for those after them on their new route */
};

struct weighed_write {
	struct table_write write;
	uint64_t traffic;
};

static int by_traffic(const void *a, const void *b)
{
	const struct weighed_write *x = a, *y = b;

	return (x->traffic < y->traffic) - (x->traffic > y->traffic);
}

/* The sort is stable, so among equals the writes to one switch stay spread out. */
static void add_wave(struct transition *transition, GArray *weighed)
{
	struct wave wave = { g_new(struct table_write, weighed->len), weighed->len };

	g_array_sort(weighed, by_traffic);
	for (uint32_t i = 0; i < wave.count; i++)
		wave.writes[i] = g_array_index(weighed, struct weighed_write, i).write;
	if (wave.count) {
		g_ptr_array_add(transition->storage, wave.writes);
		g_array_append_val(transition->waves, wave);
	}
}

static const uint8_t *block_now(const struct dependencies *dependencies,
				const struct block_goal *goal)
{
	return dependencies_row(dependencies, goal->vertex) + goal->block * LFT_BLOCK_LIDS;
}

static uint64_t differences(const uint8_t *a, const uint8_t *b)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++)
		mask |= (uint64_t)(a[i] != b[i]) << i;
	return mask;
}

static struct change *change_of(const struct planner *planner, uint32_t vertex)
{
	uint32_t index = planner->change_at[vertex];

	return index == NO_GOAL ? NULL : &planner->changes[index];
}

static uint32_t channel_wanted(const struct planner *planner, const struct change *change,
			       uint32_t lid)
{
	return dependencies_channel(planner->dependencies, change->goal.vertex,
				    change->goal.ports[lid % LFT_BLOCK_LIDS]);
}

/* The channel that a LID moves to in this wave, or NO_CHANNEL. */
static uint32_t channel_coming(const struct planner *planner, uint32_t vertex, uint32_t lid)
{
	const struct change *change = change_of(planner, vertex);

	return change && change->moving >> lid % LFT_BLOCK_LIDS & 1
		       ? channel_wanted(planner, change, lid)
		       : NO_CHANNEL;
}

static bool hold_turns(const struct planner *planner, uint32_t lid, uint32_t out)
{
	struct dependencies *dependencies = planner->dependencies;
	const struct channel *channel = &planner->graph->channels[out];
	unsigned mark = dependencies->held->len;

	if (!dependencies_hold_entry(dependencies, lid, out))
		return false;
	bool held = dependencies_hold(dependencies, out, channel_coming(planner, channel->to, lid));

	/* Unless eager, those that will come this way have been waiting for this entry. */
	if (planner->eager)
		graph_each_channel(id, planner->graph, channel->from) {
			const struct channel *back = &planner->graph->channels[id];

			if (held && channel_coming(planner, back->to, lid) == back->reverse)
				held = dependencies_hold(dependencies, back->reverse, out);
		}
	if (!held)
		dependencies_abandon(dependencies, mark);
	return held;
}

static bool may_move(const struct planner *planner, const struct change *change, uint32_t lid)
{
	const struct dependencies *dependencies = planner->dependencies;
	uint32_t out = channel_wanted(planner, change, lid);

	if (out == NO_CHANNEL)
		return true;
	uint32_t next = planner->graph->channels[out].to;
	const struct change *ahead = change_of(planner, next);

	if (!planner->eager && ahead &&
	    (ahead->pending & ~ahead->moving) >> lid % LFT_BLOCK_LIDS & 1)
		return false;
	if (!dependencies_delivers(dependencies, next, lid) &&
	    dependencies_delivers(dependencies, change->goal.vertex, lid))
		return false;
	return hold_turns(planner, lid, out);
}

/* Considers the entries along the new route from its far end, so that they can share a wave. */
static void move_entry(struct planner *planner, struct change *change, uint32_t lid)
{
	uint64_t bit = 1ULL << lid % LFT_BLOCK_LIDS;
	uint32_t length = 0;

	while (change && change->pending & ~change->considered & bit) {
		uint32_t out = channel_wanted(planner, change, lid);

		change->considered |= bit;
		planner->chain[length++] = change - planner->changes;
		change = out == NO_CHANNEL ? NULL
					   : change_of(planner, planner->graph->channels[out].to);
	}
	while (length) {
		change = &planner->changes[planner->chain[--length]];
		if (may_move(planner, change, lid))
			change->moving |= bit;
	}
}

static void discard(struct planner *planner, struct change *change, uint32_t lid)
{
	if (dependencies_out(planner->dependencies, change->goal.vertex, lid) == NO_CHANNEL)
		return;
	change->discarding |= 1ULL << lid % LFT_BLOCK_LIDS;
	if (!planner->transition->disruptive)
		planner->transition->disruptive =
			dependencies_delivers(planner->dependencies, change->goal.vertex, lid);
}

static void discard_if_dead(struct planner *planner, struct change *change, uint32_t lid)
{
	if (!dependencies_delivers(planner->dependencies, change->goal.vertex, lid))
		discard(planner, change, lid);
}

/* While there are cycles, only the turns that may be on one count. */
static bool is_contrary(const struct planner *planner, uint32_t in, uint32_t out, bool on_cycle)
{
	return in != NO_CHANNEL && out != NO_CHANNEL &&
	       planner->goal_ranks[in] >= planner->goal_ranks[out] &&
	       (!on_cycle || planner->dependencies->ranks[in] == UNRANKED);
}

/* A turn is ended at its first entry, unless that one is as it should be. */
static bool makes_contrary_turn(const struct planner *planner, uint32_t vertex, uint32_t lid,
				bool on_cycle)
{
	const struct dependencies *dependencies = planner->dependencies;
	const struct channel *channels = planner->graph->channels;
	uint32_t out = dependencies_out(dependencies, vertex, lid);

	if (out == NO_CHANNEL)
		return false;
	if (is_contrary(planner, out, dependencies_out(dependencies, channels[out].to, lid),
			on_cycle))
		return true;
	graph_each_channel(id, planner->graph, vertex) {
		if (!is_contrary(planner, dependencies_in(dependencies, id, lid), out, on_cycle))
			continue;
		const struct change *before = change_of(planner, channels[id].to);

		if (!before || !(before->pending >> lid % LFT_BLOCK_LIDS & 1))
			return true;
	}
	return false;
}

static void discard_if_cyclic(struct planner *planner, struct change *change, uint32_t lid)
{
	if (makes_contrary_turn(planner, change->goal.vertex, lid, true))
		discard(planner, change, lid);
}

static void discard_if_contrary(struct planner *planner, struct change *change, uint32_t lid)
{
	if (makes_contrary_turn(planner, change->goal.vertex, lid, false))
		discard(planner, change, lid);
}

/* Counts the hosts on the switch and, as a guess at those further back, itself. */
static uint64_t traffic_of(const struct dependencies *dependencies, uint32_t vertex, uint32_t lid)
{
	const struct target *target = dependencies_target(dependencies, lid);
	const struct graph *graph = dependencies->graph;

	if (!target || !target->host)
		return 0;
	return target->vertex == vertex ? graph->target_count : 1 + graph->vertices[vertex].hosts;
}

static void apply(struct planner *planner, struct change *change)
{
	const struct block_goal *goal = &change->goal;

	change->traffic = 0;
	for (uint64_t rest = change->moving | change->discarding; rest; rest &= rest - 1) {
		unsigned i = __builtin_ctzll(rest);
		uint32_t lid = goal->block * LFT_BLOCK_LIDS + i;

		dependencies_set(planner->dependencies, goal->vertex, lid,
				 change->moving >> i & 1 ? goal->ports[i] : LFT_DISCARD);
		change->traffic += traffic_of(planner->dependencies, goal->vertex, lid);
	}
	change->pending = differences(block_now(planner->dependencies, goal), goal->ports);
}

/* Returns whether the wave has any writes. */
static bool close_wave(struct planner *planner)
{
	g_autoptr(GArray) writes = g_array_new(false, false, sizeof(struct weighed_write));
	uint32_t left = 0;

	dependencies_forgive(planner->dependencies);
	for (uint32_t i = 0; i < planner->count; i++) {
		struct change change = planner->changes[i];

		if (change.moving | change.discarding) {
			apply(planner, &change);
			struct weighed_write write = {
				{ planner->graph->vertices[change.goal.vertex].row,
				  change.goal.block, change.goal.ports },
				change.traffic,
			};

			if (change.pending) {
				write.write.ports =
					g_memdup2(block_now(planner->dependencies, &change.goal),
						  LFT_BLOCK_LIDS);
				g_ptr_array_add(planner->transition->storage,
						(void *)write.write.ports);
			}
			g_array_append_val(writes, write);
		}
		if (change.pending)
			planner->changes[left++] = (struct change){ change.goal, change.pending };
	}
	planner->count = left;
	dependencies_release(planner->dependencies, 0);
	add_wave(planner->transition, writes);
	return writes->len;
}

/* Shows `decide` every pending entry, a LID at a time, and makes a wave of what it picks. */
static bool make_wave(struct planner *planner,
		      void (*decide)(struct planner *planner, struct change *change, uint32_t lid))
{
	struct change *changes = planner->changes;

	for (uint32_t first = 0, end; first < planner->count; first = end) {
		uint32_t block = changes[first].goal.block;
		uint64_t lids = 0;

		for (end = first; end < planner->count && changes[end].goal.block == block; end++) {
			planner->change_at[changes[end].goal.vertex] = end;
			lids |= changes[end].pending;
		}
		for (; lids; lids &= lids - 1)
			for (uint32_t i = first; i < end; i++)
				if (changes[i].pending & lids & -lids)
					decide(planner, &changes[i],
					       block * LFT_BLOCK_LIDS + __builtin_ctzll(lids));
		for (uint32_t i = first; i < end; i++)
			planner->change_at[changes[i].goal.vertex] = NO_GOAL;
	}
	return close_wave(planner);
}

/* Other entries, once moved, might bar the ones whose turns must end. */
static void move_if_contrary(struct planner *planner, struct change *change, uint32_t lid)
{
	if (makes_contrary_turn(planner, change->goal.vertex, lid, false))
		move_entry(planner, change, lid);
}

static void move_what_can(struct planner *planner, unsigned most_waves)
{
	for (unsigned waves = 0; planner->count && waves < most_waves; waves++) {
		planner->eager = false;
		if (make_wave(planner, move_entry))
			continue;
		planner->eager = true;
		if (!make_wave(planner, move_entry))
			return;
	}
}

static int by_block(const void *a, const void *b)
{
	const struct block_goal *x = a, *y = b;

	return (x->block > y->block) - (x->block < y->block);
}

bool transition_plan(struct transition *transition, GArray *goals, enum transition_licence licence,
		     const uint64_t *goal_ranks)
{
	struct dependencies *dependencies = transition->dependencies;
	size_t vertices = dependencies->graph->vertex_count + 1;
	g_autofree struct change *changes = g_new(struct change, goals->len);
	g_autofree uint32_t *change_at = g_new(uint32_t, vertices),
			    *chain = g_new(uint32_t, vertices);
	struct planner planner = { transition, dependencies, dependencies->graph, goal_ranks,
				   changes,    goals->len,   change_at,		  chain };

	memset(change_at, 0xff, vertices * sizeof *change_at);
	g_array_sort(goals, by_block);
	for (uint32_t i = 0; i < goals->len; i++) {
		const struct block_goal *goal = &g_array_index(goals, struct block_goal, i);

		changes[i] = (struct change){ *goal, differences(block_now(dependencies, goal),
								 goal->ports) };
	}
	if (licence == DISCARD_ANYTHING && !dependencies_rank(dependencies)) {
		make_wave(&planner, discard_if_cyclic);
		dependencies_rank(dependencies);
	}
	for (unsigned waves = 0; goal_ranks && licence == DISCARD_DEAD && waves < MOST_WAVES / 4;
	     waves++)
		if (!make_wave(&planner, move_if_contrary))
			break;
	move_what_can(&planner, MOST_WAVES);
	if (make_wave(&planner, discard_if_dead))
		move_what_can(&planner, MOST_WAVES);
	if (licence == DISCARD_ANYTHING) {
		if (make_wave(&planner, discard_if_contrary))
			move_what_can(&planner, MOST_WAVES / 4);
		make_wave(&planner, discard);
		move_what_can(&planner, UINT32_MAX);
	}
	return !planner.count;
}

void transition_leap(struct transition *transition, const GArray *goals, bool discard_first)
{
	const struct dependencies *dependencies = transition->dependencies;
	g_autoptr(GArray) first = g_array_new(false, false, sizeof(struct weighed_write));
	g_autoptr(GArray) second = g_array_new(false, false, sizeof(struct weighed_write));
	uint8_t *blanked = g_malloc(discard_first ? (size_t)goals->len * LFT_BLOCK_LIDS : 1);

	g_ptr_array_add(transition->storage, blanked);
	for (uint32_t i = 0; i < goals->len; i++) {
		const struct block_goal *goal = &g_array_index(goals, struct block_goal, i);
		const uint8_t *now = block_now(dependencies, goal);
		struct weighed_write write = { { dependencies->graph->vertices[goal->vertex].row,
						 goal->block, goal->ports } };

		for (uint64_t rest = differences(now, goal->ports); rest; rest &= rest - 1)
			write.traffic +=
				traffic_of(dependencies, goal->vertex,
					   goal->block * LFT_BLOCK_LIDS + __builtin_ctzll(rest));
		g_array_append_val(second, write);
		if (!discard_first)
			continue;
		for (unsigned k = 0; k < LFT_BLOCK_LIDS; k++)
			blanked[k] = now[k] == goal->ports[k] ? now[k] : LFT_DISCARD;
		write.write.ports = blanked;
		if (memcmp(blanked, now, LFT_BLOCK_LIDS) != 0)
			g_array_append_val(first, write);
		blanked += LFT_BLOCK_LIDS;
	}
	transition->disruptive |= first->len > 0;
	add_wave(transition, first);
	add_wave(transition, second);
}

GArray *transition_goals(const struct dependencies *dependencies, const struct tables *wanted)
{
	const struct graph *graph = dependencies->graph;
	GArray *goals = g_array_new(false, false, sizeof(struct block_goal));

	for (uint32_t block = 0; block < wanted->stride / LFT_BLOCK_LIDS; block++)
		for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
			struct block_goal goal = { vertex, block,
						   tables_row(wanted, graph->vertices[vertex].row) +
							   block * LFT_BLOCK_LIDS };

			if (memcmp(block_now(dependencies, &goal), goal.ports, LFT_BLOCK_LIDS) != 0)
				g_array_append_val(goals, goal);
		}
	return goals;
}
