/*
 * What a host is told about the way between two end ports, found by following the installed tables
 * in both directions and then applying the policy. The administrator and `weft why` share it.
 */
#pragma once

#include "fabric/policy_view.h"
#include "fabric/snapshot.h"
#include "route/bound.h"

enum { PATH_MAX_SWITCHES = 64, DISCARDING_LANE = 15, SL_MAP_SIZE = 8 };

struct path_finder;

/* Takes time in proportion to the ports. Immutable, so any thread may use it. */
struct path_finder *path_finder_new(const struct snapshot *snapshot);
struct path_finder *path_finder_ref(const struct path_finder *finder);
void path_finder_unref(const struct path_finder *finder);

/* Zero asks for nothing in particular. The two ports are end ports. */
struct path_question {
	struct path_request request;
	uint32_t source_lid, destination_lid; /* 0 for the port's first */
	struct bound mtu, rate, life;
	bool reversible;	       /* it must be */
	const struct qos_level *level; /* in place of the one that the policy would choose */
};

enum path_verdict {
	PATH_FOUND,
	PATH_NO_SOURCE, /* the port is not part of the subnet */
	PATH_NO_DESTINATION,
	PATH_NO_ROUTE,
	PATH_NO_WAY_BACK,
	PATH_NO_PKEY,
	PATH_WRONG_SL,
	PATH_SL_DROPPED,
	PATH_WRONG_MTU,
	PATH_WRONG_RATE,
	PATH_WRONG_LIFE,
};

struct path {
	const struct qos_level *level; /* NULL if none applies */
	uint16_t pkey;
	uint8_t sl;
	uint8_t mtu, rate, life; /* codes */

	bool reversible;
};

/* Whatever the verdict, `path` holds what was settled before it. */
enum path_verdict path_find(const struct path_finder *finder, const struct path_question *question,
			    struct path *path);

/* A hint that a question about this end port is coming, so that cache misses overlap. */
void path_expect(const struct path_finder *finder, port_id end);

/* Why there is no path, as a sentence to free without its full stop; NULL if there is one. */
char *path_explain(const struct snapshot *snapshot, const struct path_finder *finder,
		   const struct path_question *question);

enum trace_end { TRACE_ARRIVED, TRACE_NO_ENTRY, TRACE_NO_CABLE, TRACE_STRAYED, TRACE_LOOPED };

/* Each node on the way, both ends included. The first `in` and the last `out` may be NO_PORT. */
struct path_trace {
	enum trace_end end;
	unsigned count;
	struct path_step {
		port_id in, out;
	} steps[PATH_MAX_SWITCHES + 2];
};

/* Follows a packet from an end port to a LID. */
void path_follow(const struct snapshot *snapshot, port_id source, uint32_t lid,
		 struct path_trace *trace);

/* The lane that a step's SL to VL map gives `sl`; -1 if the map is not known. */
int path_step_lane(const struct fabric *fabric, struct path_step step, unsigned sl);

/* The first port on a trace whose SL to VL map discards `sl`, or NO_PORT. */
port_id path_drops_at(const struct fabric *fabric, const struct path_trace *trace, unsigned sl);

/* The highest rate code up to `code` that max_rate_enum lets hosts be told. */
unsigned path_rate_allowed(const struct options *options, unsigned code);
