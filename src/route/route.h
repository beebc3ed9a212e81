/*
 * Unicast routing: a pure function from a fabric and a policy to verified tables. It touches
 * nothing shared, so it may run on any thread, and its result depends neither on the number of
 * threads nor on the order in which nodes were found.
 */
#pragma once

#include "fabric/route_policy.h"

struct verdict;

struct routing {
	struct tables *tables; /* verified; NULL only if no_fallback left no engine to try */
	enum engine engine;    /* that made them, or the last that was tried */
	bool fell_back;	       /* every engine that the policy names failed, and `auto` took over */
	GPtrArray *notes;      /* sentences for the log: why an engine failed, what was filled in */
	struct verdict *verdict;  /* on that engine's tables; NULL if it made none */
	double route_s, verify_s; /* over all the engines tried */
};

/* Told now and then, on the thread that called route_fabric(), how far a stage has got. */
struct route_progress {
	void (*report)(void *context, const char *stage, uint32_t done, uint32_t total);
	void *context;
};

/*
 * The fabric's LIDs must be indexed. Each connected part is routed by itself. `policy` and
 * `progress` may be NULL. Never returns NULL.
 */
struct routing *route_fabric(const struct fabric *fabric, const struct route_policy *policy,
			     const struct route_progress *progress);

/* To keep the tables, take a reference first. */
void routing_free(struct routing *routing);
