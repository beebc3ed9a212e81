#include "route/engine/grow.h"

#include "route/engine/distance.h"
#include "route/engine/ranking.h"
#include "route/engine/tree.h"

/* Prices count in loads of a typical channel. No sum of loads outweighs a strict hop. */
#define STRICT_HOP 4096.F
#define MOST_LOAD 32.F
#define EASY_HOP 1.F
#define SIBLING_PRICE .15F

/* Passes over all columns, as many as fit in this many looks at a channel, but at least one. */
#define PASS_BUDGET 1e7
enum { MOST_PASSES = 4 };

/* Beyond this, some ten seconds, the hosts of a switch go on sharing one tree. */
#define MOST_PASS_WORK 1e9

struct grower {
	const struct job *job;
	const struct graph *graph;
	struct sketch *sketch;
	struct tree tree;
	const uint8_t *weights; /* by channel; may be NULL */
	float load_price;
	struct ranking *ranking; /* until the tree has its ranks, routes only add to its demand */
};

static void grower_init(struct grower *grower, struct sketch *sketch, float hop_price)
{
	*grower = (struct grower){ .job = sketch->job,
				   .graph = sketch->job->graph,
				   .sketch = sketch };
	tree_init(&grower->tree, grower->graph);
	grower->tree.least_price = hop_price;
}

static inline void set_price(struct grower *grower, uint32_t channel, float extra)
{
	float load =
		grower->sketch->load[channel] * grower->job->slowness[channel] * grower->load_price;
	float hop = grower->tree.least_price * (grower->weights ? grower->weights[channel] : 1);

	grower->tree.price[grower->graph->channels[channel].reverse] =
		hop + MIN(load, MOST_LOAD) + extra;
}

static void set_all_prices(struct grower *grower)
{
	/* While the fabric is still nearly empty, its first few routes must not look like a crowd.
	 */
	grower->load_price =
		1 / MAX(sketch_typical_load(grower->sketch), grower->job->host_count / 4.);
	for (uint32_t id = 0; id < grower->graph->channel_count; id++)
		set_price(grower, id, 0);
}

/* Adds the traffic from all hosts to so many destinations along the tree. */
static void add_load(struct grower *grower, int destinations)
{
	const uint32_t *next = grower->tree.next;

	tree_flows(&grower->tree, next);
	for (uint32_t vertex = 0; vertex < grower->graph->vertex_count; vertex++)
		if (next[vertex] != NO_CHANNEL) {
			grower->sketch->load[next[vertex]] +=
				destinations * (int32_t)grower->tree.flow[vertex];
			set_price(grower, next[vertex], 0);
		}
}

static void add_demand(struct grower *grower, float destinations)
{
	const struct tree *tree = &grower->tree;

	for (uint32_t vertex = 0; vertex < grower->graph->vertex_count; vertex++) {
		uint32_t in = tree->next[vertex];
		uint32_t out = in == NO_CHANNEL ? in : tree->next[grower->graph->channels[in].to];

		if (out != NO_CHANNEL)
			*ranking_demand(grower->ranking, in, out) +=
				destinations * tree->flow[vertex];
	}
}

static void fetch(struct grower *grower, uint32_t column)
{
	for (uint32_t vertex = 0; vertex < grower->graph->vertex_count; vertex++)
		grower->tree.next[vertex] = sketch_channel(grower->sketch, vertex, column);
}

static void store(struct grower *grower, uint32_t column)
{
	for (uint32_t vertex = 0; vertex < grower->graph->vertex_count; vertex++)
		sketch_set(grower->sketch, vertex, column, grower->tree.next[vertex]);
}

/* Gives all the columns of each switch one tree. */
static void route_switches(struct grower *grower)
{
	const struct job *job = grower->job;
	g_autofree bool *done = g_new0(bool, grower->graph->vertex_count + 1);

	for (uint32_t column = 0, count = 0; column < job->column_count; column++) {
		uint32_t root = job->column_vertex[column];
		uint32_t hosts = grower->graph->vertices[root].hosts;

		if (done[root])
			continue;
		done[root] = true;
		if (count++ % BATCH == 0) {
			job_report(job, "routing", count, grower->graph->vertex_count);
			set_all_prices(grower);
		}
		tree_grow(&grower->tree, root);
		add_load(grower, hosts);
		if (grower->ranking && !grower->tree.ranking)
			add_demand(grower, hosts);
		else
			job_each_column(each, job, root)
				store(grower, each);
	}
}

static void price_column(struct grower *grower, uint32_t column, float extra)
{
	for (uint32_t vertex = 0; vertex < grower->graph->vertex_count; vertex++) {
		uint32_t channel = sketch_channel(grower->sketch, vertex, column);

		if (channel != NO_CHANNEL)
			set_price(grower, channel, extra);
	}
}

/* A column keeps off its sibling's channels where it can, since a host's LIDs take one of each. */
static void route_again(struct grower *grower, uint32_t column)
{
	const struct job *job = grower->job;
	struct tree *tree = &grower->tree;
	uint32_t sibling = job->sibling[column];
	int destinations = column < job->host_count;

	fetch(grower, column);
	add_load(grower, -destinations);
	if (sibling != column)
		price_column(grower, sibling, SIBLING_PRICE);
	tree_grow(tree, job->column_vertex[column]);
	if (sibling != column)
		price_column(grower, sibling, 0);
	add_load(grower, destinations);
	store(grower, column);
}

static void route_columns(struct grower *grower)
{
	const struct job *job = grower->job;
	double work = job_pass_work(job);
	unsigned passes = work > MOST_PASS_WORK ? 0 : CLAMP(PASS_BUDGET / work, 1, MOST_PASSES);

	for (unsigned pass = 0; pass < passes; pass++)
		for (uint32_t column = 0; column < job->column_count; column++) {
			if (column % (4 * BATCH) == 0) {
				job_report(job, "balancing", pass * job->column_count + column,
					   passes * job->column_count);
				set_all_prices(grower);
			}
			if (column < job->host_count || job->sibling[column] != column)
				route_again(grower, column);
		}
}

struct sketch *grow_shortest(const struct job *job, const uint8_t *weights)
{
	struct grower grower;

	grower_init(&grower, sketch_new(job), STRICT_HOP);
	grower.weights = weights;
	route_switches(&grower);
	tree_clear(&grower.tree);
	return grower.sketch;
}

void grow_apart(struct sketch *sketch, const uint8_t *weights)
{
	struct grower grower;

	grower_init(&grower, sketch, STRICT_HOP);
	grower.weights = weights;
	route_columns(&grower);
	tree_clear(&grower.tree);
}

/* Of the channels that lead a hop nearer, the one with the least load. */
static uint32_t idlest_nearer(const struct grower *grower, uint32_t vertex,
			      const uint32_t *distance)
{
	const struct channel *channels = grower->graph->channels;
	const float *price = grower->tree.price;
	uint32_t best = NO_CHANNEL;

	graph_each_channel(id, grower->graph, vertex)
		if (distance[channels[id].to] < distance[vertex] &&
		    (best == NO_CHANNEL ||
		     price[channels[id].reverse] < price[channels[best].reverse]))
			best = id;
	return best;
}

static void straighten(struct grower *grower, uint32_t column, const uint32_t *distance)
{
	const struct graph *graph = grower->graph;
	uint32_t *next = grower->tree.next;
	int destinations = column < grower->job->host_count;

	fetch(grower, column);
	add_load(grower, -destinations);
	for (uint32_t source = 0; source < graph->vertex_count; source++)
		for (uint32_t at = source; graph->vertices[source].hosts && next[at] != NO_CHANNEL;
		     at = graph->channels[next[at]].to)
			if (distance[graph->channels[next[at]].to] >= distance[at])
				next[at] = idlest_nearer(grower, at, distance);
	add_load(grower, destinations);
	store(grower, column);
}

void grow_straight(struct sketch *sketch)
{
	const struct job *job = sketch->job;
	g_autofree bool *is_root = g_new0(bool, job->graph->vertex_count + 1);
	struct grower grower;

	grower_init(&grower, sketch, EASY_HOP);
	set_all_prices(&grower);
	for (uint32_t root = 0; root < job->graph->vertex_count; root++) {
		g_autofree uint32_t *distance = NULL;

		if (!job->graph->vertices[root].hosts)
			continue;
		is_root[root] = true;
		distance = distance_from(job->graph, is_root);
		is_root[root] = false;
		job_each_column(column, job, root)
			straighten(&grower, column, distance);
	}
	tree_clear(&grower.tree);
}

/* Routes first as if any turn would do, to learn which turns are worth having. */
struct sketch *grow_safely(const struct job *job)
{
	struct grower grower;

	grower_init(&grower, sketch_new(job), 2 * EASY_HOP);
	grower.ranking = ranking_new(job->graph);
	route_switches(&grower);
	ranking_improve(grower.ranking, CLAMP(2 * job_pass_work(job), PASS_BUDGET, MOST_PASS_WORK));

	memset(grower.sketch->load, 0, job->graph->channel_count * sizeof *grower.sketch->load);
	grower.tree.least_price = EASY_HOP;
	grower.tree.ranking = grower.ranking;
	route_switches(&grower);
	route_columns(&grower);
	sketch_offer_tree(grower.sketch, grower.ranking->parent);
	ranking_free(grower.ranking);
	tree_clear(&grower.tree);
	return grower.sketch;
}
