#include "route/engine/grid.h"

#include <inttypes.h>

#include "fabric/error.h"
#include "fabric/names.h"

/* A search for the layout gives up after this many wrong guesses. Right seeds need a handful. */
enum { MOST_WRONG_GUESSES = 2000, MOST_WAYS = 2 * MAX_DIMENSIONS };

static struct grid *grid_new(const struct job *job, unsigned dimensions, const unsigned *size,
			     GError **error)
{
	struct grid grid = { .dimensions = dimensions, .cell_count = 1 };

	for (unsigned i = 0; i < dimensions; i++) {
		grid.size[i] = MAX(size[i], 1);
		grid.stride[i] = grid.cell_count;
		grid.open[i] = job->policy->dimension_open[i];
		if (grid.size[i] > GRID_MOST_CELLS / grid.cell_count) {
			error_fail(error, "its dimensions make room for more than %d switches",
				   GRID_MOST_CELLS);
			return NULL;
		}
		grid.cell_count *= grid.size[i];
	}
	grid.cell = g_new(uint32_t, job->graph->vertex_count + 1);
	grid.vertex = g_new(uint32_t, grid.cell_count);
	memset(grid.cell, 0xff, job->graph->vertex_count * sizeof *grid.cell);
	memset(grid.vertex, 0xff, grid.cell_count * sizeof *grid.vertex);
	return g_memdup2(&grid, sizeof grid);
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	g_free(grid->cell);
	g_free(grid->vertex);
	g_free(grid);
}

uint32_t grid_step(const struct grid *grid, uint32_t cell, unsigned way)
{
	unsigned dimension = way / 2;
	uint32_t size = grid->size[dimension], at = grid_coordinate(grid, cell, dimension);
	uint32_t to = (at + (way % 2 ? size - 1 : 1)) % size;

	if (to == at || (grid->open[dimension] && (to < at) != way % 2))
		return NO_CELL;
	return cell + (to - at) * grid->stride[dimension];
}

int grid_way(const struct grid *grid, uint32_t from, uint32_t to)
{
	for (unsigned way = 0; way < 2 * grid->dimensions; way++)
		if (grid_step(grid, from, way) == to)
			return way;
	return -1;
}

/* The cell is free, and next to those of all the vertex's neighbours that have one. */
static bool fits(const struct grid *grid, const struct graph *graph, uint32_t vertex, uint32_t cell)
{
	if (cell == NO_CELL || grid->vertex[cell] != NO_VERTEX)
		return false;
	graph_each_channel(id, graph, vertex) {
		uint32_t other = grid->cell[graph->channels[id].to];

		if (other != NO_CELL && grid_way(grid, cell, other) < 0)
			return false;
	}
	return true;
}

static bool place(struct grid *grid, const struct graph *graph, uint32_t vertex, uint32_t cell)
{
	if (cell != NO_CELL && grid->cell[vertex] == cell)
		return true;
	if (grid->cell[vertex] != NO_CELL || !fits(grid, graph, vertex, cell))
		return false;
	grid->cell[vertex] = cell;
	grid->vertex[cell] = vertex;
	return true;
}

static uint32_t cell_at(const struct grid *grid, const int *coordinates)
{
	uint32_t cell = 0;

	for (unsigned i = 0; i < grid->dimensions; i++) {
		int64_t size = grid->size[i];

		cell += (coordinates[i] % size + size) % size * grid->stride[i];
	}
	return cell;
}

/* The vertices that can be reached from one, nearest first. Returns how many. */
static uint32_t list_outwards(const struct graph *graph, uint32_t first, uint32_t *order)
{
	g_autofree bool *listed = g_new0(bool, graph->vertex_count + 1);
	uint32_t count = 0;

	order[count++] = first;
	listed[first] = true;
	for (uint32_t head = 0; head < count; head++)
		graph_each_channel(id, graph, order[head])
			if (!listed[graph->channels[id].to]) {
				listed[graph->channels[id].to] = true;
				order[count++] = graph->channels[id].to;
			}
	return count;
}

/* A vertex, and the cells that it could have. */
struct guess {
	uint32_t vertex, count, cells[MOST_WAYS];
};

static bool list_cells(const struct grid *grid, const struct graph *graph, struct guess *guess)
{
	uint32_t near = NO_CELL;

	graph_each_channel(id, graph, guess->vertex)
		near = MIN(near, grid->cell[graph->channels[id].to]);
	for (unsigned way = 0; near != NO_CELL && way < 2 * grid->dimensions; way++) {
		uint32_t cell = grid_step(grid, near, way);

		if (fits(grid, graph, guess->vertex, cell) &&
		    grid_way(grid, near, cell) == (int)way)
			guess->cells[guess->count++] = cell;
	}
	return near != NO_CELL;
}

/* The unplaced vertex with the fewest cells open to it; NO_VERTEX once all are placed. */
static struct guess surest_guess(const struct grid *grid, const struct graph *graph,
				 const uint32_t *order)
{
	struct guess best = { .vertex = NO_VERTEX, .count = UINT32_MAX };

	for (uint32_t i = 0; i < graph->vertex_count && best.count > 1; i++) {
		struct guess guess = { .vertex = order[i] };

		if (grid->cell[guess.vertex] == NO_CELL && list_cells(grid, graph, &guess) &&
		    guess.count < best.count)
			best = guess;
	}
	return best;
}

/* Missing cables mislead any local rule, so this is a search that takes wrong guesses back. */
static bool place_the_rest(struct grid *grid, const struct graph *graph, uint32_t origin)
{
	g_autofree uint32_t *order = g_new(uint32_t, graph->vertex_count);
	g_autofree struct guess *guesses = g_new(struct guess, graph->vertex_count + 1);
	uint32_t depth = 0, wrong = 0;

	list_outwards(graph, origin, order);
	while ((guesses[depth] = surest_guess(grid, graph, order)).vertex != NO_VERTEX) {
		wrong += !guesses[depth].count;
		while (!guesses[depth].count) {
			if (depth == 0 || wrong > MOST_WRONG_GUESSES)
				return false;
			depth--;
			grid->vertex[grid->cell[guesses[depth].vertex]] = NO_VERTEX;
			grid->cell[guesses[depth].vertex] = NO_CELL;
		}
		guesses[depth].count--;
		place(grid, graph, guesses[depth].vertex,
		      guesses[depth].cells[guesses[depth].count]);
		depth++;
	}
	return true;
}

static bool seed_is_present(const struct job *job, const struct torus_seed *seed)
{
	bool present = job_find_switch(job, seed->origin) != NO_VERTEX;

	for (unsigned i = 0; i < TORUS_DIMENSIONS; i++)
		present &= (!seed->plus[i] || job_find_switch(job, seed->plus[i]) != NO_VERTEX) &&
			   (!seed->minus[i] || job_find_switch(job, seed->minus[i]) != NO_VERTEX);
	return present;
}

static bool plant(struct grid *grid, const struct job *job, const struct torus_seed *seed,
		  GError **error)
{
	const int at[] = { -seed->dateline[0], -seed->dateline[1], -seed->dateline[2] };
	uint32_t origin = job_find_switch(job, seed->origin), cell = cell_at(grid, at);
	bool good = place(grid, job->graph, origin, cell);

	for (unsigned i = 0; i < TORUS_DIMENSIONS; i++) {
		/* A ring of four is also a square of two other dimensions. */
		int needed = grid->size[i] == 4 && !grid->open[i] ? 2 : grid->size[i] > 1;
		const uint64_t guids[] = { seed->plus[i], seed->minus[i] };

		if (!!guids[0] + !!guids[1] < needed)
			return error_fail(error, "its seed needs %cp_link %s %cm_link", 'x' + i,
					  needed == 2 ? "and" : "or", 'x' + i);
		for (unsigned back = 0; back < 2; back++)
			good &= !guids[back] ||
				place(grid, job->graph, job_find_switch(job, guids[back]),
				      grid_step(grid, cell, 2 * i + back));
	}
	return (good && place_the_rest(grid, job->graph, origin)) ||
	       error_fail(
		       error,
		       "the cabling does not fit %u x %u x %u switches around seed 0x%016" PRIx64,
		       grid->size[0], grid->size[1], grid->size[2], seed->origin);
}

static bool is_one_part(const struct job *job, GError **error)
{
	return job->graph->part_count == 1 ||
	       error_fail(error, "its switches form %u separate parts", job->graph->part_count);
}

struct grid *grid_from_seeds(const struct job *job, GError **error)
{
	const GArray *seeds = job->policy->torus_seeds;

	if (!seeds || !seeds->len) {
		error_fail(error, "it needs the sizes and a seed; give them in torus_config");
		return NULL;
	}
	if (!is_one_part(job, error))
		return NULL;
	for (unsigned i = 0; i < seeds->len; i++) {
		const struct torus_seed *seed = &g_array_index(seeds, struct torus_seed, i);
		struct grid *grid;

		if (!seed_is_present(job, seed))
			continue;
		grid = grid_new(job, TORUS_DIMENSIONS, job->policy->dimension_size, error);
		if (grid && !plant(grid, job, seed, error))
			g_clear_pointer(&grid, grid_free);
		return grid;
	}
	error_fail(error, "every seed names a switch that is missing; add one with next_seed");
	return NULL;
}

/* The way that a channel runs, by its two ports; -1 if no pair has them. */
static int way_by_ports(const struct job *job, uint32_t id)
{
	const struct channel *channel = &job->graph->channels[id];
	unsigned near = channel->port, far = job->graph->channels[channel->reverse].port;

	for (unsigned i = 0; i < job->policy->dimension_ports->len; i++) {
		struct dimension_ports pair =
			g_array_index(job->policy->dimension_ports, struct dimension_ports, i);

		if (pair.dimension >= MAX_DIMENSIONS)
			continue;
		if (pair.plus == near && pair.minus == far)
			return 2 * pair.dimension;
		if (pair.minus == near && pair.plus == far)
			return 2 * pair.dimension + 1;
	}
	return -1;
}

struct position {
	int at[MAX_DIMENSIONS];
	bool known;
};

/* Counts steps from the first switch. Two counts that differ show the size of a ring. */
static bool survey(const struct job *job, struct position *positions, unsigned *ring,
		   GError **error)
{
	const struct graph *graph = job->graph;
	g_autofree uint32_t *order = g_new(uint32_t, graph->vertex_count);
	uint32_t count = list_outwards(graph, 0, order);

	positions[0].known = true;
	for (uint32_t i = 0; i < count; i++)
		graph_each_channel(id, graph, order[i]) {
			struct position here = positions[order[i]];
			struct position *there = &positions[graph->channels[id].to];
			int way = way_by_ports(job, id);

			if (way < 0)
				return error_fail(error, "the cable at %s is in no PortPair",
						  port_label(NULL, graph->fabric,
							     graph_channel_port(graph, id)));
			here.at[way / 2] += way % 2 ? -1 : 1;
			if (!there->known)
				*there = here;
			for (unsigned axis = 0; axis < MAX_DIMENSIONS; axis++) {
				unsigned gap = abs(here.at[axis] - there->at[axis]);

				if (gap && (!ring[axis] || gap < ring[axis]))
					ring[axis] = gap;
			}
		}
	return true;
}

/* Takes each size as given, as the ring's, or as the line's. Returns how many dimensions there are.
 */
static unsigned measure(const struct job *job, struct position *positions, unsigned *size)
{
	uint32_t vertices = job->graph->vertex_count;
	unsigned dimensions = 1;

	for (unsigned axis = 0; axis < MAX_DIMENSIONS; axis++) {
		int least = 0, most = 0;

		for (uint32_t vertex = 0; vertex < vertices; vertex++) {
			least = MIN(least, positions[vertex].at[axis]);
			most = MAX(most, positions[vertex].at[axis]);
		}
		for (uint32_t vertex = 0; job->policy->dimension_open[axis] && vertex < vertices;
		     vertex++)
			positions[vertex].at[axis] -= least;
		if (job->policy->dimension_size[axis])
			size[axis] = job->policy->dimension_size[axis];
		else if (!size[axis])
			size[axis] = most - least + 1;
		if (size[axis] > 1)
			dimensions = axis + 1;
	}
	return dimensions;
}

struct grid *grid_from_ports(const struct job *job, GError **error)
{
	const struct graph *graph = job->graph;
	g_autofree struct position *positions = g_new0(struct position, graph->vertex_count + 1);
	unsigned size[MAX_DIMENSIONS] = { 0 };
	struct grid *grid;

	if (!is_one_part(job, error) || !survey(job, positions, size, error))
		return NULL;
	grid = grid_new(job, measure(job, positions, size), size, error);
	for (uint32_t vertex = 0; grid && vertex < graph->vertex_count; vertex++)
		if (!place(grid, graph, vertex, cell_at(grid, positions[vertex].at))) {
			error_fail(error, "the cables of %s do not fit the dimensions",
				   node_label(NULL, graph->fabric, graph->vertices[vertex].node));
			g_clear_pointer(&grid, grid_free);
		}
	return grid;
}
