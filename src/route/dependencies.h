/*
 * The channel dependencies of tables that are being changed, on one lane. Unlike the turns that an
 * engine admits, these come and go: each is counted, and ends with the last entry that makes it.
 *
 * Ranks keep the channels in a topological order. A turn that agrees with them is admitted at once.
 * For any other, the channels that it would push back are searched, and only those get new ranks.
 */
#pragma once

#include "fabric/multicast.h"
#include "fabric/tables.h"
#include "route/graph.h"

#define NO_TARGET UINT32_MAX
#define UNRANKED UINT64_MAX

enum { NO_WAY = 255 };

struct dependencies {
	const struct graph *graph;
	struct tables *tables; /* a reference, which becomes a copy at the first change */
	bool tables_copied;
	struct tables *spare; /* that copy, if it has been made ahead of time */
	uint64_t *loads;      /* dependencies_weigh() before the first change, if known */
	uint8_t (*ways)[256]; /* [vertex][port]: which of the vertex's channels, or NO_WAY */
	uint32_t *owner;      /* by LID: a target, or NO_TARGET */

	/* As counted, some entry of such a LID at such a vertex led nowhere or to the wrong port.
	 */
	uint8_t *doubted_lids;
	uint32_t *doubted_vertices; /* how many such entries */

	size_t *turn_base; /* by the channel in; add the channel out */
	size_t turn_count;
	uint32_t *uses;	 /* by turn */
	uint64_t *ranks; /* by channel */
	bool ranked;	 /* they order every turn that is counted */
	GArray *journal; /* if not NULL, gets 2 * turn for a use more, and + 1 for one less */
	GArray *held, *refused; /* size_t: turns */
	uint64_t effort;	/* turns looked at in searches so far */
	uint64_t most_effort;	/* beyond which turns are refused without a search */
	struct search *search;
};

/*
 * The tables must have a row for every switch and reach the fabric's top LID. If they use several
 * lanes only lane 0 is counted, and no entry may be set. Nothing is ranked yet.
 */
struct dependencies *dependencies_new(const struct graph *graph, const struct tables *tables,
				      unsigned threads);
void dependencies_free(struct dependencies *dependencies);

/* The same with no census, and so no `uses`. */
struct dependencies *dependencies_new_uncounted(const struct graph *graph,
						const struct tables *tables);

/* By channel, how many working routes between hosts take it. Use g_free(). */
uint64_t *dependencies_weigh(const struct dependencies *dependencies, unsigned threads);

/* How many entries led nowhere or to the wrong port, as counted. */
uint64_t dependencies_doubted(const struct dependencies *dependencies);

/* False if there is a cycle: the channels on it and after it are then UNRANKED. */
bool dependencies_rank(struct dependencies *dependencies);

/* Counts the turns of multicast trees in (+1) or out (-1), unchecked. `trees` may be NULL. */
void dependencies_count_trees(struct dependencies *dependencies, const GPtrArray *trees,
			      int change);

/* Changes an entry and the counts, unchecked: the turns that it makes should be held. */
void dependencies_set(struct dependencies *dependencies, uint32_t vertex, uint32_t lid,
		      unsigned port);

/* An entry to write to, for a caller that keeps the counts itself. */
uint8_t *dependencies_entry(struct dependencies *dependencies, uint32_t vertex, uint32_t lid);

/*
 * Admits a turn until it is released, unless it would close a cycle. True if either channel is
 * NO_CHANNEL. A refusal is remembered until dependencies_forgive().
 */
bool dependencies_hold(struct dependencies *dependencies, uint32_t in, uint32_t out);

/* Releases the turns held since `held->len` was `mark`. */
void dependencies_release(struct dependencies *dependencies, unsigned mark);

/* The same after a refusal, which is forgotten if those turns may have caused it. */
void dependencies_abandon(struct dependencies *dependencies, unsigned mark);
void dependencies_forgive(struct dependencies *dependencies);

/* Holds the turns that a LID would make into and out of a new channel, or none of them. */
bool dependencies_hold_entry(struct dependencies *dependencies, uint32_t lid, uint32_t channel);

/* In order of how much it takes to admit a turn. */
enum turn_state { TURN_USED, TURN_FORWARD, TURN_BACKWARD, TURN_REFUSED };

#define USES_REFUSED UINT32_MAX

static inline uint32_t *dependencies_uses(const struct dependencies *dependencies, uint32_t in,
					  uint32_t out)
{
	return &dependencies->uses[dependencies->turn_base[in] + out];
}

static inline enum turn_state dependencies_state(const struct dependencies *dependencies,
						 uint32_t in, uint32_t out)
{
	if (in == NO_CHANNEL || out == NO_CHANNEL)
		return TURN_USED;
	uint32_t uses = *dependencies_uses(dependencies, in, out);

	if (uses)
		return uses == USES_REFUSED ? TURN_REFUSED : TURN_USED;
	return dependencies->ranks[in] < dependencies->ranks[out] ? TURN_FORWARD : TURN_BACKWARD;
}

static inline void dependencies_count(struct dependencies *dependencies, uint32_t in, uint32_t out,
				      int change)
{
	if (in == NO_CHANNEL || out == NO_CHANNEL)
		return;
	uint32_t note = 2 * (dependencies->turn_base[in] + out) + (change < 0);

	*dependencies_uses(dependencies, in, out) += change;
	if (dependencies->journal)
		g_array_append_val(dependencies->journal, note);
}

static inline uint8_t *dependencies_row(const struct dependencies *dependencies, uint32_t vertex)
{
	return tables_row(dependencies->tables, dependencies->graph->vertices[vertex].row);
}

static inline uint32_t dependencies_channel(const struct dependencies *dependencies,
					    uint32_t vertex, unsigned port)
{
	unsigned way = dependencies->ways[vertex][port];

	return way == NO_WAY ? NO_CHANNEL : dependencies->graph->vertices[vertex].channels + way;
}

/* The channel that leaves by any port of the fabric, or NO_CHANNEL. */
uint32_t dependencies_port_channel(const struct dependencies *dependencies, port_id port);

/* The channel by which a LID leaves a vertex, or NO_CHANNEL. */
static inline uint32_t dependencies_out(const struct dependencies *dependencies, uint32_t vertex,
					uint32_t lid)
{
	return dependencies_channel(dependencies, vertex,
				    dependencies_row(dependencies, vertex)[lid]);
}

/* The reverse of a channel if the LID comes in by it, or else NO_CHANNEL. */
static inline uint32_t dependencies_in(const struct dependencies *dependencies, uint32_t channel,
				       uint32_t lid)
{
	const struct channel *channels = dependencies->graph->channels;
	uint32_t in = channels[channel].reverse;

	return dependencies_row(dependencies, channels[channel].to)[lid] == channels[in].port
		       ? in
		       : NO_CHANNEL;
}

/* NULL if nobody has the LID. */
static inline const struct target *dependencies_target(const struct dependencies *dependencies,
						       uint32_t lid)
{
	uint32_t owner = dependencies->owner[lid];

	return owner == NO_TARGET ? NULL : &dependencies->graph->targets[owner];
}

/* Whether the route from a vertex ends at the LID's owner. */
bool dependencies_delivers(const struct dependencies *dependencies, uint32_t vertex, uint32_t lid);

/* The shunned cables on a route, in these tables or in others of their size that have no loop. */
unsigned dependencies_count_shunned(const struct dependencies *dependencies,
				    const struct tables *tables, uint32_t vertex, uint32_t lid);
