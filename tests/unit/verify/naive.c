#include "naive.h"

enum { PORTS = 256, LONGEST = 300 };

/* [port][lane][next lane][number of the next port] */
struct matrix {
	const struct fabric *fabric;
	size_t lanes;
	bool *turns;
};

struct fabric *fabric_of(const char *shape, const struct shape_options *options, unsigned lmc)
{
	struct fabric *fabric = shape_build(shape, options, NULL);

	fabric_fill_lids(fabric, lmc);
	fabric_index_lids(fabric);
	return fabric;
}

bool joins_switches(const struct fabric *fabric, port_id port)
{
	port_id peer = fabric->ports[port].peer;

	return peer != NO_PORT && port_is_on_switch(fabric, port) &&
	       port_is_on_switch(fabric, peer);
}

static void spread_from(const struct fabric *fabric, struct tables *tables, GRand *random,
			port_id last, uint32_t lid)
{
	g_autofree node_id *queue = g_new(node_id, fabric->switch_count);
	uint32_t count = 0;

	queue[count++] = fabric->ports[last].node;
	tables_row(tables, port_node(fabric, last)->switch_index)[lid] = fabric->ports[last].number;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = &fabric->nodes[queue[i]];
		unsigned offset = g_rand_int_range(random, 0, node->port_count);

		for (unsigned k = 0; k < node->port_count; k++) {
			port_id port = node->port0 + 1 + (k + offset) % node->port_count;

			if (!joins_switches(fabric, port))
				continue;
			const struct port *far = &fabric->ports[fabric->ports[port].peer];
			uint8_t *row = tables_row(tables, fabric->nodes[far->node].switch_index);

			if (row[lid] == LFT_DISCARD) {
				row[lid] = far->number;
				queue[count++] = far->node;
			}
		}
	}
}

struct tables *shortest_paths(const struct fabric *fabric, GRand *random)
{
	struct tables *tables = tables_new(fabric->switch_count, fabric_top_lid(fabric));

	for (uint32_t lid = 1; lid <= tables->top_lid; lid++) {
		port_id end = fabric_port_at(fabric, lid);

		if (end != NO_PORT && port_last_hop(fabric, end) != NO_PORT)
			spread_from(fabric, tables, random, port_last_hop(fabric, end), lid);
	}
	return tables;
}

/* The ports by which a packet goes from switch to switch. `last` is its final one, or NO_PORT. */
static unsigned follow(const struct fabric *fabric, const struct tables *tables, node_id at,
		       uint32_t lid, port_id *route, port_id *last)
{
	unsigned length = 0;

	for (*last = NO_PORT; lid && length <= MIN(fabric->switch_count + 1, LONGEST - 1);) {
		const struct node *node = &fabric->nodes[at];
		unsigned number = tables_port(tables, node->switch_index, lid);

		if (number > node->port_count)
			break;
		if (!joins_switches(fabric, node->port0 + number)) {
			*last = node->port0 + number;
			break;
		}
		route[length++] = node->port0 + number;
		at = fabric->ports[fabric->ports[node->port0 + number].peer].node;
	}
	return length;
}

bool naive_arrives(const struct fabric *fabric, const struct tables *tables, node_id from,
		   port_id to, uint32_t lid)
{
	port_id route[LONGEST], last;

	follow(fabric, tables, from, lid, route, &last);
	return last == port_last_hop(fabric, to);
}

static bool *turn(const struct matrix *matrix, port_id port, unsigned lane, unsigned next_lane)
{
	return matrix->turns + ((port * matrix->lanes + lane) * matrix->lanes + next_lane) * PORTS;
}

static void add_route(struct matrix *matrix, const struct tables *tables, node_id from,
		      uint32_t lid, unsigned sl)
{
	const struct fabric *fabric = matrix->fabric;
	port_id route[LONGEST], last, in = fabric->nodes[from].port0;
	unsigned length = follow(fabric, tables, from, lid, route, &last), before = 0;

	for (unsigned i = 0; i < length; in = fabric->ports[route[i++]].peer) {
		unsigned lane = tables_lane(tables, in, route[i], sl);

		if (i)
			turn(matrix, route[i - 1], before, lane)[fabric->ports[route[i]].number] =
				true;
		before = lane;
	}
}

static bool on_cycle(const struct matrix *matrix, uint8_t *colours, port_id port, unsigned lane)
{
	const struct fabric *fabric = matrix->fabric;
	uint8_t *colour = &colours[port * matrix->lanes + lane];

	if (*colour || !joins_switches(fabric, port))
		return *colour == 1;
	const struct node *next = port_node(fabric, fabric->ports[port].peer);

	*colour = 1;
	for (unsigned next_lane = 0; next_lane < matrix->lanes; next_lane++)
		node_each_port(out, next)
			if (turn(matrix, port, lane, next_lane)[out - next->port0] &&
			    on_cycle(matrix, colours, out, next_lane))
				return true;
	*colour = 2;
	return false;
}

static bool any_cycle(const struct matrix *matrix)
{
	size_t count = matrix->fabric->port_count * matrix->lanes;
	g_autofree uint8_t *colours = g_malloc0(count);

	for (size_t i = 0; i < count; i++)
		if (on_cycle(matrix, colours, i / matrix->lanes, i % matrix->lanes))
			return true;
	return false;
}

static bool is_end(const struct fabric *fabric, port_id port)
{
	return port_is_live_end(fabric, port) && port_last_hop(fabric, port) != NO_PORT;
}

/* Adds the pair's working routes, and tells whether it is dead. */
static bool add_pair(struct matrix *matrix, const struct tables *tables, port_id from, port_id to)
{
	const struct fabric *fabric = matrix->fabric;
	node_id first = fabric->ports[port_last_hop(fabric, from)].node;
	uint32_t lid = fabric->ports[to].lid;
	bool dead = !lid;

	for (unsigned i = 0; lid && i < 1U << fabric->ports[to].lmc; i++)
		if (naive_arrives(fabric, tables, first, to, lid + i))
			add_route(matrix, tables, first, lid + i,
				  tables_path_sl(tables, fabric, from, to));
		else
			dead = true;
	return dead;
}

static uint64_t add_pairs(struct matrix *matrix, const struct tables *tables, bool with_switches)
{
	const struct fabric *fabric = matrix->fabric;
	uint64_t dead = 0;

	fabric_each_port(from, fabric)
		for (port_id to = 0; to < fabric->port_count && is_end(fabric, from); to++)
			if (is_end(fabric, to) &&
			    with_switches == (port_is_on_switch(fabric, from) ||
					      port_is_on_switch(fabric, to)))
				dead += add_pair(matrix, tables, from, to);
	return dead;
}

static void add_tree(struct matrix *matrix, const struct multicast_tree *tree)
{
	const struct fabric *fabric = matrix->fabric;

	for (uint32_t i = 0; tree && i < tree->port_count; i++)
		for (uint32_t k = 0; k < tree->port_count; k++) {
			port_id in = fabric->ports[tree->ports[i]].peer, out = tree->ports[k];

			if (in != NO_PORT && in != out &&
			    fabric->ports[in].node == fabric->ports[out].node)
				turn(matrix, tree->ports[i], 0, 0)[fabric->ports[out].number] =
					true;
		}
}

struct naive_verdict naive_verify(const struct fabric *fabric, const struct tables *tables,
				  const GPtrArray *trees)
{
	size_t lanes = tables->lanes ? tables->lanes->count : 1;
	struct matrix matrix = { fabric, lanes,
				 g_new0(bool, fabric->port_count *lanes *lanes *PORTS) };
	struct naive_verdict verdict;

	verdict.dead = add_pairs(&matrix, tables, false);
	verdict.loop = any_cycle(&matrix);
	verdict.dead_sw = add_pairs(&matrix, tables, true);
	verdict.loop_sw = any_cycle(&matrix);
	for (uint32_t lid = 1; lid <= tables->top_lid; lid++) {
		port_id to = fabric_port_at(fabric, lid);

		each_switch(from, fabric)
			add_route(&matrix, tables, from, lid,
				  to == NO_PORT ? 0
						: tables_path_sl(tables, fabric,
								 fabric->nodes[from].port0, to));
	}
	for (unsigned group = 0; trees && group < trees->len; group++)
		add_tree(&matrix, trees->pdata[group]);
	verdict.cyclic = any_cycle(&matrix);
	g_free(matrix.turns);
	return verdict;
}
