/* A fabric and its tables, laid out for following routes between hosts. */
#pragma once

#include "route/quality.h"

struct host {
	const char *name;
	uint64_t switch_guid;
	uint32_t at, lid;
	uint8_t port;
};

struct station {
	port_id port0;
	uint32_t port_count, hosts;
};

struct gauge {
	const struct tables *tables;
	uint32_t rows, switch_count, port_count; /* absent switches have rows too */
	struct station *stations;		 /* by switch_index */
	uint32_t *beyond;			 /* by port_id: the next switch, or NO_NODE */
	GArray *hosts;				 /* struct host */
	GArray *leaves;				 /* uint32_t: the switches that have any */
	unsigned threads;
};

struct gauge gauge_new(const struct fabric *fabric, const struct tables *tables, unsigned threads);
void gauge_clear(struct gauge *gauge);

/* Sets `ebb` and `shift`. There must be two hosts at least. */
void gauge_bandwidth(const struct gauge *gauge, unsigned patterns, struct quality *quality);
