/*
 * The performance manager: reads every port's counters, in both dialects, and publishes them as
 * immutable images. It asks nothing while the manager has a round under way.
 */
#pragma once

#include "manager/manager.h"

/* Traffic, then congestion, then errors. */
enum counter {
	COUNTER_TRANSMIT_BYTES,
	COUNTER_RECEIVE_BYTES,
	COUNTER_TRANSMIT_PACKETS,
	COUNTER_RECEIVE_PACKETS,
	COUNTER_MULTICAST_TRANSMIT_PACKETS,
	COUNTER_MULTICAST_RECEIVE_PACKETS,
	COUNTER_TRANSMIT_WAIT,
	COUNTER_CONGESTION_DISCARDS,
	COUNTER_RECEIVE_FECN,
	COUNTER_RECEIVE_BECN,
	COUNTER_TRANSMIT_TIME_CONGESTED,
	COUNTER_TRANSMIT_WASTED,
	COUNTER_TRANSMIT_WAIT_DATA,
	COUNTER_RECEIVE_BUBBLE,
	COUNTER_MARK_FECN,
	COUNTER_RECEIVE_CONSTRAINT_ERRORS,
	COUNTER_RELAY_ERRORS,
	COUNTER_TRANSMIT_DISCARDS,
	COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
	COUNTER_REMOTE_PHYSICAL_ERRORS,
	COUNTER_LINK_INTEGRITY_ERRORS,
	COUNTER_RECEIVE_ERRORS,
	COUNTER_BUFFER_OVERRUNS,
	COUNTER_CONFIGURATION_ERRORS,
	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_DOWNED,
	COUNTER_UNCORRECTABLE_ERRORS,
	COUNTER_SYMBOL_ERRORS,
	COUNTER_VL15_DROPPED,
	COUNTER_QP1_DROPPED,
	COUNTERS,
	FIRST_ERROR_COUNTER = COUNTER_RECEIVE_CONSTRAINT_ERRORS,
};

struct counter_kind {
	const char *name;  /* "symbol_errors": for JSON and metrics */
	const char *words; /* "symbol errors": for people */
	bool in[2];	   /* by enum dialect */
};

extern const struct counter_kind counter_kinds[COUNTERS];

enum finding_kind { FINDING_ERRORS, FINDING_FLAPPING, FINDING_SLOW, FINDING_CONGESTION, FINDINGS };

/* "errors", "flapping", "slow" or "congestion". */
const char *finding_kind_name(enum finding_kind kind);

struct finding {
	enum finding_kind kind;
	port_id port, peer; /* `peer` is the last one known, or NO_PORT */
	int64_t since_unix_us;
	double figure; /* errors a minute; times down; share of the rate lost; share of time waited
			*/
	char *text;    /* a sentence that names both ends */
};

/* One sweep. Ports are numbered as in its snapshot. Any thread may read it. */
struct counter_image {
	uint64_t serial; /* from 1 */
	int64_t unix_us; /* when the sweep began */
	double seconds;	 /* since the one before began; 0 for the first */
	uint64_t duration, packets;
	uint32_t ports_read, ports_silent;
	const struct snapshot *snapshot;
	GArray *findings; /* struct finding: by kind, and the worst first */
	struct image_private *private;
};

struct counter_image *counter_image_ref(const struct counter_image *image);
void counter_image_unref(const struct counter_image *image);

/* These take any port number; of one that was never read they say false or 0. */
bool counter_image_has(const struct counter_image *image, port_id port);

/* What the device showed at first sight, and all that it has counted since. It never falls. */
uint64_t counter_total(const struct counter_image *image, port_id port, enum counter counter);

/* Between the port's last two readings, and that for each second. 0 if this sweep missed it. */
uint64_t counter_rise(const struct counter_image *image, port_id port, enum counter counter);
double counter_rate(const struct counter_image *image, port_id port, enum counter counter);

/* From 0 to 1: how much of its link's data rate the port sent, and how much of the time it waited.
 */
double counter_load(const struct counter_image *image, port_id port);
double counter_waiting(const struct counter_image *image, port_id port);

/* The sum of the rates of all error counters. */
double counter_error_rate(const struct counter_image *image, port_id port);

struct counters;

struct counters_setup {
	struct mad_hub *hub;
	struct manager *manager;
	struct journal *journal;
	const char *history_path; /* NULL for no history */
};

/* On the loop, straight after manager_new(). */
struct counters *counters_new(const struct counters_setup *setup);

/* On the loop, after manager_free() and before mad_hub_free(). */
void counters_free(struct counters *counters);

/* For any thread: a reference to the latest image, or NULL before the first. */
struct counter_image *counters_image(struct counters *counters);

/*
 * On the loop. Someone is watching, so the next sweep is brought forward: to a second after the
 * last, or longer on a large fabric. Does nothing if the options turn collection off.
 */
void counters_refresh(struct counters *counters);

/* Called on the loop with each new image. */
typedef void counters_observer_fn(void *context, const struct counter_image *image);

void counters_observe(struct counters *counters, counters_observer_fn *observer, void *context);

struct counter_sample {
	int64_t unix_us;
	uint64_t totals[COUNTERS];
};

/*
 * For any thread but the loop, since it reads the disk: at most `most` of a port's samples between
 * two times, evenly spread, oldest first. Unref the array. NULL if the history cannot be read.
 */
GArray *counters_history(struct counters *counters, uint64_t node_guid, unsigned port_number,
			 int64_t from_unix_us, int64_t to_unix_us, unsigned most, GError **error);
