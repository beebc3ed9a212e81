/*
 * A 64-bit number for each port and counter. Most are 0 and few change from sweep to sweep, so they
 * lie in pages that exist only once written, and that copies share until one of them writes.
 */
#pragma once

#include "counters/counters.h"

/* Plane 0 is the whole port. The others are Omni-Path's eight data lanes, and then lane 15. */
enum { PLANE_PORT, PLANE_FIRST_LANE, PLANE_MANAGEMENT = 9, PLANES };
enum { SHEET_PAGE_PORTS = 256 };

struct sheet_page {
	gatomicrefcount references;
	uint64_t values[SHEET_PAGE_PORTS];
};

/* All zeros is a sheet of no ports. */
struct sheet {
	uint32_t page_count;
	struct sheet_page **columns[PLANES][COUNTERS];
};

/* The copy has room for `port_count` ports. */
void sheet_copy(struct sheet *copy, const struct sheet *sheet, uint32_t port_count);
void sheet_share_column(struct sheet *sheet, const struct sheet *from, unsigned plane,
			enum counter counter);
void sheet_clear(struct sheet *sheet);
void sheet_set(struct sheet *sheet, port_id port, unsigned plane, enum counter counter,
	       uint64_t value);
size_t sheet_bytes(const struct sheet *sheet);

static inline uint64_t sheet_get(const struct sheet *sheet, port_id port, unsigned plane,
				 enum counter counter)
{
	struct sheet_page **column = sheet->columns[plane][counter];
	uint32_t page = port / SHEET_PAGE_PORTS;

	if (!column || page >= sheet->page_count || !column[page])
		return 0;
	return column[page]->values[port % SHEET_PAGE_PORTS];
}

#define sheet_each_column(plane, counter)                     \
	for (uint32_t plane = 0; (plane) < PLANES; (plane)++) \
		for (uint32_t counter = 0; (counter) < COUNTERS; (counter)++)
