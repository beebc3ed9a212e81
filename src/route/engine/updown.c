/*
 * First every column follows its home, with no regard to load: that is exact on a whole tree, and
 * the batches are independent. Then, where loads came out uneven, a few columns at a time are
 * taken out and routed again against the load of all the others.
 */
#include "route/engine/updown.h"

#include "route/engine/sweep.h"
#include "route/engine/tiers.h"
#include "route/parallel.h"
#include "route/vector.h"

/* Costs, in 64ths of what a typically loaded channel costs. */
enum { TYPICAL = 64, HOP_COST = 4 * TYPICAL, MOST_LOAD_COST = 16 * TYPICAL };
enum { AWAY_COST = 20, NOISE_COST = 2 };

/* Balancing goes on while it gains 1% for this many channels swept, some tens of milliseconds. */
#define SWEEPS_PER_PERCENT 1e7

enum { MOST_PASSES = 4, SLICES_PER_PASS = 32, LEAST_SLICE = 16 * BATCH };

struct updown {
	struct sweep sweep;
	const struct job *job;
	uint32_t grain; /* one 64th; coarser where long routes would overflow */
	uint32_t *base; /* by channel: its cost when idle */
	struct sweeper *sweepers[MOST_THREADS];
	int32_t *loads[MOST_THREADS];
};

static void rank_vertices(struct sweep *sweep, const struct graph *graph)
{
	uint32_t *places = sweep->sketch->place = g_new(uint32_t, graph->vertex_count + 1);
	g_autofree uint32_t *parent = tiers_spanning_tree(graph, sweep->tier, places);
	g_autofree uint32_t *depth = g_new0(uint32_t, graph->vertex_count + 1); /* from 1 */
	uint32_t arcs = 0;

	sketch_offer_tree(sweep->sketch, parent);
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		sweep->ranks[places[vertex]] = (struct rank){ .vertex = vertex };
	for (uint32_t place = 0; place < graph->vertex_count; place++) {
		struct rank *rank = &sweep->ranks[place];
		uint32_t deepest = 0;

		rank->arcs = arcs;
		graph_each_channel(id, graph, rank->vertex) {
			const struct channel *channel = &graph->channels[id];

			sweep->far_end[id] = 2 * channel->to + (depth[channel->to] > 0);
			if (!depth[channel->to])
				continue;
			sweep->up[arcs] = (struct arc){ channel->to, id };
			sweep->down[arcs++] = (struct arc){ channel->to, channel->reverse };
			rank->stranded |= sweep->strands[id].count > 1;
			deepest = MAX(deepest, depth[channel->to]);
		}
		rank->arcs_end = arcs;
		depth[rank->vertex] = deepest + 1;
		sweep->depth = MAX(sweep->depth, deepest);
	}
}

static void classify_strands(struct sweep *sweep, const struct graph *graph)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	g_array_set_size(sweep->classes, 1);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		uint32_t from = sweep->tier[graph->channels[id].from];
		uint32_t to = sweep->tier[graph->channels[id].to];
		/* No home takes a cable within a tier. */
		struct strand_class class = { from == to ? UINT16_MAX : MIN(from, to),
					      sweep->strands[id] };
		void *key = GUINT_TO_POINTER(class.tier << 16 | class.strand.count << 8 |
					     class.strand.index);

		if (class.strand.count == 1)
			continue;
		if (!g_hash_table_contains(known, key)) {
			g_hash_table_insert(known, key, GUINT_TO_POINTER(sweep->classes->len));
			g_array_append_val(sweep->classes, class);
		}
		sweep->class_of[id] = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
	}
}

static uint32_t in_cost(const struct updown *updown, double sixty_fourths)
{
	return (uint32_t)(sixty_fourths * updown->grain) << CHOICE_BITS;
}

static void set_leanings(struct updown *updown)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	updown->sweep.away_cost = in_cost(updown, AWAY_COST);
	for (unsigned row = 0; row < NOISE_ROWS; row++)
		for (unsigned i = 0; i < BATCH; i++)
			updown->sweep.noise[row].of[i] =
				in_cost(updown, NOISE_COST * g_rand_double(random));
}

static void set_base_costs(struct updown *updown)
{
	const struct graph *graph = updown->job->graph;
	uint32_t dearest_hop = 2 * HOP_COST + MOST_LOAD_COST;

	updown->grain =
		CLAMP((1U << COST_BITS) / dearest_hop / (2 * updown->sweep.depth + 1), 1, 64);
	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct channel *channel = &graph->channels[id];

		updown->base[id] =
			in_cost(updown, HOP_COST) + id - graph->vertices[channel->from].channels;
		updown->sweep.cost[id] = updown->base[id];
	}
}

static void updown_init(struct updown *updown, const struct job *job, uint32_t *tier)
{
	const struct graph *graph = job->graph;
	size_t channels = graph->channel_count + BATCH;
	struct sweep *sweep = &updown->sweep;

	*updown = (struct updown){
		.job = job,
		.base = g_new0(uint32_t, channels),
		.sweep = {
			.sketch = sketch_new(job),
			.ranks = g_new(struct rank, graph->vertex_count + 1),
			.up = g_new(struct arc, channels / 2),
			.down = g_new(struct arc, channels / 2),
			.far_end = g_new(uint32_t, channels),
			.cost = g_new(uint32_t, channels),
			.tier = tier ? tier : g_new0(uint32_t, graph->vertex_count + 1),
			.strands = homes_number_strands(graph),
			.class_of = g_new0(uint32_t, channels),
			.classes = g_array_new(false, true, sizeof(struct strand_class)),
			.noise = g_aligned_alloc(NOISE_ROWS, sizeof(batch_values), _Alignof(batch_values)),
		},
	};
	sweep->homes = homes_deal(job, sweep->tier, sweep->strands);
	rank_vertices(sweep, graph);
	classify_strands(sweep, graph);
	set_base_costs(updown);
	set_leanings(updown);
	for (unsigned thread = 0; thread < job->threads; thread++) {
		updown->sweepers[thread] = sweeper_new(sweep);
		updown->loads[thread] = g_new0(int32_t, channels);
	}
}

static void updown_clear(struct updown *updown)
{
	struct sweep *sweep = &updown->sweep;
	void *arrays[] = {
		updown->base, sweep->ranks, sweep->up,	  sweep->down,	  sweep->far_end,
		sweep->cost,  sweep->tier,  sweep->homes, sweep->strands, sweep->class_of
	};

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_free(arrays[i]);
	g_array_unref(sweep->classes);
	g_aligned_free(sweep->noise);
	for (unsigned thread = 0; thread < updown->job->threads; thread++) {
		sweeper_free(updown->sweepers[thread]);
		g_free(updown->loads[thread]);
	}
}

/* The columns of a batch that come before `end`. */
static unsigned columns_before(uint32_t batch, uint32_t end)
{
	return batch * BATCH >= end ? 0 : (1U << MIN(end - batch * BATCH, BATCH)) - 1;
}

/* A thread takes several batches at once, so that no two write to one cache line. */
enum { RUN = 16 };

static void follow_homes_run(void *context, uint32_t run, unsigned thread)
{
	struct updown *updown = context;
	const struct job *job = updown->job;

	if (thread == 0)
		job_report(job, "routing", run * RUN * BATCH, job->column_count);
	for (uint32_t batch = run * RUN; batch < (run + 1) * RUN; batch++) {
		unsigned all = columns_before(batch, job->column_count);
		unsigned hosts = columns_before(batch, job->host_count);

		if (!all)
			break;
		sweeper_route(updown->sweepers[thread], batch, all);
		sweeper_write(updown->sweepers[thread], batch);
		if (hosts)
			sweeper_tally(updown->sweepers[thread], hosts, updown->loads[thread], 1);
	}
}

static void follow_homes(struct updown *updown)
{
	const struct job *job = updown->job;

	parallel_each(job->threads, job->column_count / (RUN * BATCH) + 1, follow_homes_run,
		      updown);
	for (unsigned thread = 0; thread < job->threads; thread++)
		for (uint32_t id = 0; id < job->graph->channel_count; id++)
			updown->sweep.sketch->load[id] += updown->loads[thread][id];
}

VECTORIZED static void price_channels(struct updown *updown, float scale)
{
	const int32_t *restrict load = updown->sweep.sketch->load;
	const float *restrict slowness = updown->job->slowness;
	const uint32_t *restrict base = updown->base;
	float most = MOST_LOAD_COST * updown->grain;
	size_t count = updown->job->graph->channel_count;

	for (size_t first = 0; first < count; first += BATCH) {
		uint32_t costs[BATCH];

		for (size_t i = 0; i < BATCH; i++) {
			float cost = load[first + i] * slowness[first + i] * scale;

			costs[i] = base[first + i] + ((int32_t)MIN(cost, most) << CHOICE_BITS);
		}
		memcpy(&updown->sweep.cost[first], costs, sizeof costs);
	}
}

/* A host whose further LIDs have spare columns stays at home, or it might move in with them. */
static unsigned movable_columns(const struct job *job, uint32_t first, uint32_t end)
{
	unsigned columns = 0;

	for (uint32_t column = first; column < end; column++)
		if (job->last_column[job->column_vertex[column]] < job->host_count)
			columns |= 1U << column % BATCH;
	return columns;
}

static void balance_slice(struct updown *updown, uint32_t first, uint32_t end, unsigned width)
{
	struct sweeper *sweeper = updown->sweepers[0];
	int32_t *load = updown->sweep.sketch->load;
	float scale = TYPICAL * updown->grain / sketch_typical_load(updown->sweep.sketch);

	job_report(updown->job, "balancing", first, updown->job->host_count);
	for (; first < end; first += width) {
		uint32_t batch = first / BATCH;
		unsigned columns = movable_columns(updown->job, first, MIN(first + width, end));

		sweeper_read(sweeper, batch);
		sweeper_tally(sweeper, columns, load, -1);
		price_channels(updown, scale);
		sweeper_route(sweeper, batch, columns);
		sweeper_tally(sweeper, columns, load, 1);
		sweeper_write(sweeper, batch);
	}
}

/* Columns that move together all see the same idle cable, so they must be a small share. */
static void balance(struct updown *updown)
{
	const struct job *job = updown->job;
	uint32_t hosts = job->host_count;
	unsigned width = hosts < 512 ? 1 : hosts < 2048 ? 4 : BATCH;
	uint32_t slice = MAX(hosts / SLICES_PER_PASS / BATCH * BATCH, LEAST_SLICE);
	double crowding = sketch_crowding(updown->sweep.sketch);

	for (unsigned pass = 0; pass < MOST_PASSES && crowding > 0; pass++)
		for (uint32_t first = 0; first < hosts; first += slice) {
			uint32_t end = MIN(first + slice, hosts);
			double work = (double)(end - first) / width * job->graph->channel_count;
			double before = crowding;

			balance_slice(updown, first, end, width);
			crowding = sketch_crowding(updown->sweep.sketch);
			if (100 * (1 - crowding / before) < work / SWEEPS_PER_PERCENT)
				return;
		}
}

struct sketch *updown_route(const struct job *job, uint32_t *tier)
{
	struct updown updown;

	updown_init(&updown, job, tier);
	follow_homes(&updown);
	balance(&updown);
	updown_clear(&updown);
	return updown.sweep.sketch;
}
