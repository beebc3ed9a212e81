/* Where the switches of a mesh or torus lie. Any of its switches and cables may be missing. */
#pragma once

#include "route/engine/job.h"

#define NO_CELL UINT32_MAX

enum { GRID_MOST_CELLS = 1 << 20 };

/* A cell's number is its coordinates in mixed radix, the first dimension lowest. */
struct grid {
	unsigned dimensions;
	uint32_t size[MAX_DIMENSIONS], stride[MAX_DIMENSIONS];
	bool open[MAX_DIMENSIONS];
	uint32_t cell_count;
	uint32_t *cell;	  /* by vertex */
	uint32_t *vertex; /* by cell; NO_VERTEX if it is empty */
};

/* As torus-2QoS does it: from the sizes, and the first seed whose switches are all there. */
struct grid *grid_from_seeds(const struct job *job, GError **error);

/* As opa-fm's dor does it: from the ports that each dimension is cabled to. */
struct grid *grid_from_ports(const struct job *job, GError **error);

void grid_free(struct grid *grid);

static inline uint32_t grid_coordinate(const struct grid *grid, uint32_t cell, unsigned dimension)
{
	return cell / grid->stride[dimension] % grid->size[dimension];
}

/* A way is twice a dimension, plus 1 to go backwards along it. NO_CELL beyond an open end. */
uint32_t grid_step(const struct grid *grid, uint32_t cell, unsigned way);

/* The first way that leads from one cell to the other; -1 if they are not neighbours. */
int grid_way(const struct grid *grid, uint32_t from, uint32_t to);
