/*
 * Past sweeps, in SQLite. Each is stored whole, as totals, so that any may be dropped: when the
 * bounds are reached the old ones are thinned, and the latest is where a restart goes on from.
 * Every call blocks, opens the file for itself, and may be made from any thread.
 */
#pragma once

#include "counters/image.h"

struct history_bounds {
	uint64_t bytes;
	unsigned sweeps;
	int64_t age_us;
};

/* A file that is damaged is moved aside, with an error; the next call starts a new one. */
bool history_append(const char *path, const struct counter_image *image,
		    const struct history_bounds *bounds, GError **error);

/* Gives a first image the totals that its ports last had. */
bool history_restore(const char *path, struct counter_image *image, GError **error);

/*
 * A stored sweep as an image, laid over a snapshot of today: the one `offset` from the last that
 * began by `unix_us`, or if `exact` at that very time. NULL if there is none.
 */
struct counter_image *history_recall(const char *path, const struct snapshot *snapshot,
				     int64_t unix_us, bool exact, int32_t offset);

/* As counters_history(). */
GArray *history_of_port(const char *path, uint64_t node_guid, unsigned port_number,
			int64_t from_unix_us, int64_t to_unix_us, unsigned most, GError **error);
