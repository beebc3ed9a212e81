#include "route/engine/sweep.h"

#include "route/vector.h"

#define UNREACHED (UINT32_C(1) << (COST_BITS + CHOICE_BITS) | NO_CHOICE)
#define INLINE static inline __attribute__((always_inline))

#define each_column(id) for (uint32_t id = 0; (id) < BATCH; (id)++)

/* Arrays are by vertex. */
struct sweeper {
	const struct sweep *sweep;
	batch_values *descent; /* the cheapest way that only goes down; valid if `above` */
	batch_values *way;     /* the cost of the way chosen; in a tally, the flow */
	uint8_t (*choices)[BATCH];
	bool *above;	       /* it can descend to some column of the batch */
	uint16_t *home;	       /* the columns whose home it is on */
	batch_values *dislike; /* by strand class */
};

static const batch_values bits = { { 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192,
				     16384, 32768 } };

static batch_values *values_new(size_t count)
{
	return g_aligned_alloc0(count + 1, sizeof(batch_values), _Alignof(batch_values));
}

struct sweeper *sweeper_new(const struct sweep *sweep)
{
	uint32_t vertices = sweep->sketch->job->graph->vertex_count;
	struct sweeper *sweeper = g_new(struct sweeper, 1);

	*sweeper = (struct sweeper){
		.sweep = sweep,
		.descent = values_new(vertices),
		.way = values_new(vertices),
		.choices = g_malloc0_n(vertices + 1, BATCH),
		.above = g_new(bool, vertices + 1),
		.home = g_new(uint16_t, vertices + 1),
		.dislike = values_new(sweep->classes->len),
	};
	return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
	if (!sweeper)
		return;
	g_aligned_free(sweeper->descent);
	g_aligned_free(sweeper->way);
	g_aligned_free(sweeper->dislike);
	g_free(sweeper->choices);
	g_free(sweeper->above);
	g_free(sweeper->home);
	g_free(sweeper);
}

void sweeper_read(struct sweeper *sweeper, uint32_t batch)
{
	const struct sketch *sketch = sweeper->sweep->sketch;

	for (uint32_t vertex = 0; vertex < sketch->job->graph->vertex_count; vertex++)
		memcpy(sweeper->choices[vertex], sketch_choices(sketch, vertex) + batch * BATCH,
		       BATCH);
}

void sweeper_write(const struct sweeper *sweeper, uint32_t batch)
{
	const struct sketch *sketch = sweeper->sweep->sketch;

	for (uint32_t vertex = 0; vertex < sketch->job->graph->vertex_count; vertex++)
		memcpy(sketch_choices(sketch, vertex) + batch * BATCH, sweeper->choices[vertex],
		       BATCH);
}

INLINE batch_values *descent_of(struct sweeper *sweeper, uint32_t vertex)
{
	if (!sweeper->above[vertex]) {
		sweeper->above[vertex] = true;
		each_column(i)
			sweeper->descent[vertex].of[i] = UNREACHED;
	}
	return &sweeper->descent[vertex];
}

/* Among parallel cables a column keeps to the index that its home has on the same tier. */
static void start_column(struct sweeper *sweeper, uint32_t column)
{
	const struct sweep *sweep = sweeper->sweep;
	const struct job *job = sweep->sketch->job;
	const struct home *home = &sweep->homes[column];
	uint32_t vertex = job->column_vertex[column], i = column % BATCH;

	descent_of(sweeper, vertex)->of[i] = NO_CHOICE;
	for (uint32_t step = 0; step < home->length; step++)
		sweeper->home[job->graph->channels[home->channel[step]].to] |= 1U << i;
	for (uint32_t id = 1; id < sweep->classes->len; id++) {
		struct strand_class class = g_array_index(sweep->classes, struct strand_class, id);
		uint32_t step = class.tier - sweep->tier[vertex];
		uint32_t liked = home->turn;

		if (step < home->length) {
			struct strand own = sweep->strands[home->channel[step]];

			liked = own.index + own.count * (home->turn / own.count);
			liked = own.count == class.strand.count ? own.index : liked;
		}
		sweeper->dislike[id].of[i] =
			liked % class.strand.count == class.strand.index ? 0 : sweep->away_cost;
	}
}

/* What a route costs from where it enters a vertex, given the best choice there. */
INLINE void add_toll(const struct sweeper *sweeper, uint32_t vertex, uint32_t batch,
		     const batch_values *restrict best, batch_values *restrict cost)
{
	const struct sweep *sweep = sweeper->sweep;
	uint32_t row = ((vertex * 0x9e3779b1U ^ batch * 0x85ebca6bU) * 0xc2b2ae35U) >> 24;
	const batch_values *noise = &sweep->noise[row];
	uint32_t home = sweeper->home[vertex], away = sweep->away_cost;

	each_column(i)
		cost->of[i] = (best->of[i] & ~(uint32_t)NO_CHOICE) + noise->of[i] +
			      (home & bits.of[i] ? 0 : away);
}

INLINE void relax(const struct sweeper *sweeper, bool stranded, uint32_t channel,
		  const batch_values *restrict beyond, batch_values *restrict best)
{
	uint32_t cost = sweeper->sweep->cost[channel];

	if (stranded) {
		const batch_values *dislike = &sweeper->dislike[sweeper->sweep->class_of[channel]];

		each_column(i)
			best->of[i] = MIN(best->of[i], beyond->of[i] + cost + dislike->of[i]);
	} else {
		each_column(i)
			best->of[i] = MIN(best->of[i], beyond->of[i] + cost);
	}
}

INLINE void find_descents(struct sweeper *sweeper, uint32_t batch)
{
	const struct sweep *sweep = sweeper->sweep;

	for (uint32_t place = sweep->sketch->job->graph->vertex_count; place-- > 0;) {
		struct rank rank = sweep->ranks[place];
		batch_values cost;

		if (!sweeper->above[rank.vertex])
			continue;
		add_toll(sweeper, rank.vertex, batch, &sweeper->descent[rank.vertex], &cost);
		for (uint32_t arc = rank.arcs; arc < rank.arcs_end; arc++)
			relax(sweeper, rank.stranded, sweep->down[arc].channel, &cost,
			      descent_of(sweeper, sweep->down[arc].to));
	}
}

/* A vertex would rather go up for these columns, but may not if a route comes down into it. */
static unsigned entered_from_above(const struct sweeper *sweeper, const struct rank *rank,
				   unsigned columns)
{
	const struct sweep *sweep = sweeper->sweep;
	unsigned entered = 0;

	for (uint32_t arc = rank->arcs; arc < rank->arcs_end; arc++) {
		const uint8_t *choices = sweeper->choices[sweep->down[arc].to];
		uint8_t to_here = sweep->cost[sweep->down[arc].channel] & NO_CHOICE;

		for (unsigned left = columns; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			entered |= (choices[i] == to_here) << i;
		}
	}
	return entered;
}

INLINE void weigh_descent(struct sweeper *sweeper, const struct rank *rank, unsigned columns,
			  batch_values *restrict best)
{
	const batch_values *restrict descent = &sweeper->descent[rank->vertex];
	unsigned torn = 0;

	each_column(i)
		torn |= ((best->of[i] < descent->of[i]) & (descent->of[i] < UNREACHED)) ? bits.of[i]
											: 0;
	if (torn & columns)
		torn = entered_from_above(sweeper, rank, torn & columns);
	each_column(i)
		best->of[i] =
			MIN(best->of[i] | (torn & bits.of[i] ? UINT32_MAX : 0), descent->of[i]);
}

INLINE void choose_ways(struct sweeper *sweeper, uint32_t batch, unsigned columns)
{
	const struct sweep *sweep = sweeper->sweep;
	uint32_t vertices = sweep->sketch->job->graph->vertex_count;
	uint8_t kept[BATCH];

	each_column(i)
		kept[i] = columns & bits.of[i] ? 0 : 0xff;
	for (uint32_t place = 0; place < vertices; place++) {
		const struct rank *rank = &sweep->ranks[place];
		uint8_t *restrict choices = sweeper->choices[rank->vertex];
		const struct arc *arc = &sweep->up[rank->arcs], *end = &sweep->up[rank->arcs_end];
		batch_values best;

		each_column(i)
			best.of[i] = UNREACHED;
		if (rank->stranded)
			for (; arc < end; arc++)
				relax(sweeper, true, arc->channel, &sweeper->way[arc->to], &best);
		else
			for (; arc < end; arc++)
				relax(sweeper, false, arc->channel, &sweeper->way[arc->to], &best);
		if (sweeper->above[rank->vertex])
			weigh_descent(sweeper, rank, columns, &best);
		add_toll(sweeper, rank->vertex, batch, &best, &sweeper->way[rank->vertex]);
		each_column(i)
			choices[i] = (choices[i] & kept[i]) | (best.of[i] & ~kept[i]);
	}
}

VECTORIZED static void route_batch(struct sweeper *sweeper, uint32_t batch, unsigned columns)
{
	find_descents(sweeper, batch);
	choose_ways(sweeper, batch, columns);
}

void sweeper_route(struct sweeper *sweeper, uint32_t batch, unsigned columns)
{
	uint32_t vertices = sweeper->sweep->sketch->job->graph->vertex_count;

	memset(sweeper->above, 0, vertices * sizeof *sweeper->above);
	memset(sweeper->home, 0, vertices * sizeof *sweeper->home);
	for (unsigned left = columns; left; left &= left - 1)
		start_column(sweeper, batch * BATCH + __builtin_ctz(left));
	route_batch(sweeper, batch, columns);
}

/* Moves the flows at a vertex one hop on: those that go up, or else all of them. */
INLINE void pass_on(struct sweeper *sweeper, uint32_t vertex, bool upwards, int32_t *restrict load)
{
	const struct sweep *sweep = sweeper->sweep;
	const struct graph *graph = sweep->sketch->job->graph;
	const uint8_t *choices = sweeper->choices[vertex];
	const uint32_t *far_end = sweep->far_end;
	batch_values *flows = sweeper->way;
	uint32_t first = graph->vertices[vertex].channels;
	unsigned flowing = 0;

	each_column(i)
		flowing |= flows[vertex].of[i] ? bits.of[i] : 0;
	for (; flowing; flowing &= flowing - 1) {
		unsigned i = __builtin_ctz(flowing);
		uint32_t channel = first + choices[i], flow = flows[vertex].of[i];

		if (choices[i] == NO_CHOICE || (upwards && far_end[channel] % 2 == 0))
			continue;
		load[channel] += (int32_t)flow;
		flows[far_end[channel] / 2].of[i] += flow;
		flows[vertex].of[i] = 0;
	}
}

VECTORIZED static void tally_batch(struct sweeper *sweeper, unsigned columns, int32_t *load,
				   int sign)
{
	const struct sweep *sweep = sweeper->sweep;
	const struct graph *graph = sweep->sketch->job->graph;

	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++) {
		uint32_t flow = graph->vertices[vertex].hosts * sign;

		each_column(i)
			sweeper->way[vertex].of[i] = columns & bits.of[i] ? flow : 0;
	}
	for (uint32_t place = graph->vertex_count; place-- > 0;)
		pass_on(sweeper, sweep->ranks[place].vertex, true, load);
	for (uint32_t place = 0; place < graph->vertex_count; place++)
		pass_on(sweeper, sweep->ranks[place].vertex, false, load);
}

void sweeper_tally(struct sweeper *sweeper, unsigned columns, int32_t *load, int sign)
{
	tally_batch(sweeper, columns, load, sign);
}
