/*
 * A cable joins the forest if its turns with the forest's other cables, at both ends and in both
 * directions, close no cycle. The forest grows breadth first from a central switch, so trees are
 * shallow. Such greed can bar the last switches; it then starts again, from less and elsewhere.
 */
#include "route/forest.h"

/* Each of the roots is tried in that many orders of the cables. */
enum { MOST_ROOTS = 16, ORDERS = 16 };

/* Turns to look at in searches for cycles: in growing one forest, and in trying other roots. */
enum { EFFORT_FOR_GROWTH = 1 << 26, EFFORT_FOR_ROOTS = 1 << 27 };

/* What a cable may cost, in the order in which they are tried. */
enum price { PRICE_USED, PRICE_FORWARD, PRICE_SEARCH, PRICE_SHUNNED, PRICES };

struct grower {
	struct dependencies *dependencies;
	const struct graph *graph;
	struct port_mask *ways; /* by vertex: which of its channels are in the forest */
	uint8_t *reached;	/* by vertex */
	uint32_t *queue, queued;
	struct forest *forest;
	uint32_t order; /* in which a vertex's channels are tried; 0 is by port */
};

static struct forest *forest_alloc(const struct fabric *fabric)
{
	struct forest *forest = g_atomic_rc_box_alloc0(
		sizeof *forest + fabric->switch_count * sizeof(struct branch));

	forest->switch_count = fabric->switch_count;
	for (uint32_t row = 0; row < fabric->switch_count; row++)
		forest->branches[row] = (struct branch){ NO_PORT, NO_PORT, NO_NODE };
	return forest;
}

static void list_cables(struct forest *forest)
{
	g_autofree port_id *ports = g_new(port_id, 2 * forest->switch_count + 1);
	uint32_t count = 0;

	for (uint32_t row = 0; row < forest->switch_count; row++)
		if (forest->branches[row].up != NO_PORT) {
			ports[count++] = forest->branches[row].up;
			ports[count++] = forest->branches[row].down;
		}
	forest->whole = multicast_tree_new(ports, count);
}

static bool has_channel(const struct grower *grower, uint32_t id)
{
	uint32_t vertex = grower->graph->channels[id].from;

	return port_mask_has(&grower->ways[vertex], id - grower->graph->vertices[vertex].channels);
}

/* The dearest of the turns at one end of a cable. */
static enum turn_state state_at(const struct grower *grower, uint32_t id)
{
	const struct channel *channels = grower->graph->channels;
	uint32_t first = grower->graph->vertices[channels[id].from].channels;
	enum turn_state worst = TURN_USED;

	port_mask_each(way, &grower->ways[channels[id].from]) {
		enum turn_state in =
			dependencies_state(grower->dependencies, channels[first + way].reverse, id);
		enum turn_state out =
			dependencies_state(grower->dependencies, channels[id].reverse, first + way);

		worst = MAX(worst, MAX(in, out));
	}
	return worst;
}

static bool hold_at(const struct grower *grower, uint32_t id)
{
	const struct channel *channels = grower->graph->channels;
	uint32_t first = grower->graph->vertices[channels[id].from].channels;

	port_mask_each(way, &grower->ways[channels[id].from])
		if (!dependencies_hold(grower->dependencies, channels[first + way].reverse, id) ||
		    !dependencies_hold(grower->dependencies, channels[id].reverse, first + way))
			return false;
	return true;
}

/* A cable that would make a ring is refused too, since its turns would be a cycle. */
static bool add_cable(struct grower *grower, uint32_t id, enum price price)
{
	const struct channel *channel = &grower->graph->channels[id];
	const struct vertex *vertices = grower->graph->vertices;
	unsigned mark = grower->dependencies->held->len;

	if (channel->shunned && price < PRICE_SHUNNED)
		return false;
	if (price < PRICE_SEARCH && MAX(state_at(grower, id), state_at(grower, channel->reverse)) >
					    (price == PRICE_USED ? TURN_USED : TURN_FORWARD))
		return false;
	if (!hold_at(grower, id) || !hold_at(grower, channel->reverse)) {
		dependencies_abandon(grower->dependencies, mark);
		return false;
	}
	port_mask_add(&grower->ways[channel->from], id - vertices[channel->from].channels);
	port_mask_add(&grower->ways[channel->to],
		      channel->reverse - vertices[channel->to].channels);
	return true;
}

static void keep_tree(struct grower *grower, const struct multicast_tree *tree, enum price price)
{
	for (uint32_t i = 0; tree && i < tree->port_count; i++) {
		uint32_t id = dependencies_port_channel(grower->dependencies, tree->ports[i]);

		if (id != NO_CHANNEL && !has_channel(grower, id))
			add_cable(grower, id, price);
	}
}

static void attach(struct grower *grower, uint32_t id)
{
	const struct graph *graph = grower->graph;
	const struct channel *channel = &graph->channels[id];
	uint32_t parent = graph->vertices[channel->from].row;

	grower->forest->branches[graph->vertices[channel->to].row] =
		(struct branch){ graph_channel_port(graph, channel->reverse),
				 graph_channel_port(graph, id), parent };
	grower->forest->shunned += channel->shunned;
	grower->reached[channel->to] = true;
	grower->queue[grower->queued++] = channel->to;
}

/* Takes in whatever hangs, by cables that were kept, from the vertices queued since `first`. */
static void take_in(struct grower *grower, uint32_t first)
{
	const struct graph *graph = grower->graph;

	for (uint32_t i = first; i < grower->queued; i++)
		port_mask_each(way, &grower->ways[grower->queue[i]]) {
			uint32_t id = graph->vertices[grower->queue[i]].channels + way;

			if (!grower->reached[graph->channels[id].to])
				attach(grower, id);
		}
}

/* Returns how many switches it reached. After a dear cable, cheap ones get their chance again. */
static uint32_t grow_from(struct grower *grower, uint32_t root)
{
	const struct graph *graph = grower->graph;
	uint32_t first = grower->queued, tried[PRICES];

	grower->reached[root] = true;
	grower->queue[grower->queued++] = root;
	take_in(grower, first);
	for (enum price price = 0; price < PRICES; price++)
		tried[price] = first;
	for (enum price price = 0; price < PRICES;) {
		if (tried[price] == grower->queued) {
			price++;
			continue;
		}
		uint32_t vertex = grower->queue[tried[price]++];
		const struct vertex *from = &graph->vertices[vertex];
		uint32_t count = from->channels_end - from->channels;
		uint32_t skip = grower->order * (vertex + 1) * UINT32_C(2654435761) >> 16;

		for (uint32_t i = 0; i < count; i++) {
			uint32_t id = from->channels + (skip + i) % count;

			if (!grower->reached[graph->channels[id].to] &&
			    add_cable(grower, id, price)) {
				attach(grower, id);
				take_in(grower, grower->queued - 1);
			}
		}
		price = 0;
	}
	return grower->queued - first;
}

/* The vertices, those furthest from any host first: on a fat tree, its top. */
static uint32_t *roots_in_order(const struct graph *graph)
{
	uint32_t *order = g_new0(uint32_t, graph->vertex_count + 1), left = graph->vertex_count;
	g_autofree uint8_t *seen = g_malloc0(graph->vertex_count + 1);

	for (uint32_t vertex = graph->vertex_count; vertex-- > 0;)
		if ((seen[vertex] = graph->vertices[vertex].hosts > 0))
			order[--left] = vertex;
	for (uint32_t i = graph->vertex_count; i-- > left;)
		graph_each_channel(id, graph, order[i])
			if (!seen[graph->channels[id].to])
				seen[order[--left] = graph->channels[id].to] = true;
	for (uint32_t vertex = 0; vertex < graph->vertex_count; vertex++)
		if (!seen[vertex])
			order[--left] = vertex;
	return order;
}

/* What an attempt starts from. */
struct start {
	const GPtrArray *trees;
	const struct multicast_tree *tree; /* after those */
	enum price price;
	uint32_t root; /* its place among the roots */
	uint32_t order;
};

static struct forest *attempt(struct dependencies *dependencies, const uint32_t *roots,
			      struct start start)
{
	const struct graph *graph = dependencies->graph;
	uint32_t count = graph->vertex_count;
	g_autofree uint32_t *largest = g_new0(uint32_t, graph->part_count + 1);
	struct grower grower = { dependencies,
				 graph,
				 g_new0(struct port_mask, count + 1),
				 g_malloc0(count + 1),
				 g_new(uint32_t, count + 1),
				 .forest = forest_alloc(graph->fabric),
				 .order = start.order };

	for (unsigned group = 0; start.trees && group < start.trees->len; group++)
		keep_tree(&grower, start.trees->pdata[group], start.price);
	keep_tree(&grower, start.tree, start.price);
	dependencies->most_effort = dependencies->effort + EFFORT_FOR_GROWTH;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t root = roots[(start.root + i) % count], part = graph->vertices[root].part;
		uint32_t size = grower.reached[root] ? 0 : grow_from(&grower, root);

		grower.forest->apart += MIN(size, largest[part]);
		largest[part] = MAX(size, largest[part]);
	}
	dependencies->most_effort = UINT64_MAX;
	dependencies_release(dependencies, 0);
	dependencies_forgive(dependencies);
	g_free(grower.ways);
	g_free(grower.reached);
	g_free(grower.queue);
	return grower.forest;
}

struct forest *forest_new_reserved(const struct dependencies *dependencies)
{
	const struct graph *graph = dependencies->graph;
	const uint8_t *rootward = dependencies->tables->rootward;
	struct forest *forest = forest_alloc(graph->fabric);

	forest->apart = graph->vertex_count - graph->part_count;
	for (uint32_t vertex = 0; rootward && vertex < graph->vertex_count; vertex++) {
		uint32_t row = graph->vertices[vertex].row;
		uint32_t id = dependencies_channel(dependencies, vertex, rootward[row]);

		if (id == NO_CHANNEL)
			continue;
		forest->branches[row] =
			(struct branch){ graph_channel_port(graph, id),
					 graph_channel_port(graph, graph->channels[id].reverse),
					 graph->vertices[graph->channels[id].to].row };
		forest->apart -= forest->apart > 0;
	}
	list_cables(forest);
	return forest;
}

/* Frees the other. The first wins a tie. */
static struct forest *better_of(struct forest *first, struct forest *second)
{
	bool second_wins = second->apart != first->apart ? second->apart < first->apart
							 : second->shunned < first->shunned;

	forest_unref(second_wins ? first : second);
	return second_wins ? second : first;
}

static struct forest *try_harder(struct dependencies *dependencies, const uint32_t *roots,
				 struct start first, struct forest *best)
{
	uint32_t count = dependencies->graph->vertex_count, spread = MIN(count, MOST_ROOTS);
	struct forest *reserved = forest_new_reserved(dependencies);
	struct start starts[4 + MOST_ROOTS] = {
		{ first.trees, NULL, PRICE_SEARCH },
		{ NULL, reserved->whole, PRICE_SEARCH },
	};

	for (uint32_t i = 0; i < spread; i++)
		starts[2 + i].root = i * count / spread;
	starts[2 + spread] = (struct start){ NULL, first.tree, PRICE_SHUNNED };
	starts[3 + spread] = (struct start){ NULL, reserved->whole, PRICE_SHUNNED };
	uint64_t enough = dependencies->effort + EFFORT_FOR_ROOTS;

	for (uint32_t i = 0; best->apart && i < 4 + spread; i++) {
		if (starts[i].root && dependencies->effort > enough)
			continue;
		dependencies_rank(dependencies);
		best = better_of(best, attempt(dependencies, roots, starts[i]));
	}
	for (uint32_t i = spread;
	     best->apart && i < ORDERS * spread && dependencies->effort < enough; i++) {
		dependencies_rank(dependencies);
		best = better_of(best, attempt(dependencies, roots,
					       (struct start){ .root = i % spread * count / spread,
							       .order = i }));
	}
	forest_unref(reserved);
	return best;
}

struct forest *forest_new(struct dependencies *dependencies, const GPtrArray *trees,
			  const struct multicast_tree *previous)
{
	g_autofree uint32_t *roots = roots_in_order(dependencies->graph);
	struct start start = { trees, previous, PRICE_SEARCH };
	struct forest *forest = attempt(dependencies, roots, start);

	if (forest->apart)
		forest = try_harder(dependencies, roots, start, forest);
	/* Trading one shunned cable for another would go on for ever. */
	if (forest->shunned && previous) {
		start.price = PRICE_SHUNNED;
		forest = better_of(attempt(dependencies, roots, start), forest);
	}
	list_cables(forest);
	return forest;
}

struct forest *forest_new_bare(const struct graph *graph)
{
	struct forest *forest = forest_alloc(graph->fabric);

	forest->apart = graph->vertex_count - graph->part_count;
	list_cables(forest);
	return forest;
}

GPtrArray *forest_as_trees(const struct forest *forest)
{
	GPtrArray *trees = g_ptr_array_new();

	g_ptr_array_add(trees, forest ? forest->whole : NULL);
	return trees;
}

struct multicast_tree *forest_other_ports(const struct forest *forest, const struct graph *graph)
{
	g_autofree port_id *ports = g_new(port_id, graph->channel_count + 1);
	uint32_t count = 0;

	for (uint32_t id = 0; id < graph->channel_count; id++) {
		const struct channel *channel = &graph->channels[id];
		port_id port = graph_channel_port(graph, id);

		if (forest->branches[graph->vertices[channel->from].row].up != port &&
		    forest->branches[graph->vertices[channel->to].row].down != port)
			ports[count++] = port;
	}
	return multicast_tree_new(ports, count);
}

struct forest *forest_ref(const struct forest *forest)
{
	return forest ? g_atomic_rc_box_acquire((struct forest *)forest) : NULL;
}

static void release(void *forest)
{
	multicast_tree_unref(((struct forest *)forest)->whole);
}

void forest_unref(const struct forest *forest)
{
	if (forest)
		g_atomic_rc_box_release_full((struct forest *)forest, release);
}

bool forest_equal(const struct forest *a, const struct forest *b)
{
	if (!a || !b)
		return a == b;
	return a->whole->port_count == b->whole->port_count &&
	       memcmp(a->whole->ports, b->whole->ports, a->whole->port_count * sizeof(port_id)) ==
		       0;
}
