/*
 * One state of the partitions that are made through the API, which never changes. Each partition,
 * even a removed one, has the time of its last change, so that two managers' editions can be
 * merged.
 *
 * A partition is {"name": ..., "ipoib": ..., "members": {GUID: {"full": ..., "index0": ...}}}.
 */
#pragma once

#include <jansson.h>

#include "fabric/policy.h"

struct edition {
	json_t *saved;	       /* by P_Key */
	json_t *changed;       /* by P_Key: microseconds since 1970 */
	GPtrArray *partitions; /* struct partition */
	GBytes *text;	       /* of the file */
};

struct edition *edition_empty(void);
struct edition *edition_parse(const char *data, size_t size, GError **error);

/* Borrowed, or NULL. */
json_t *edition_get(const struct edition *edition, uint16_t pkey);

/* With one partition replaced or, by NULL, removed. */
struct edition *edition_with(const struct edition *edition, uint16_t pkey, json_t *partition,
			     GError **error);

/* The later state of each partition, or else the master's. With nothing later, its text is the
 * same. */
struct edition *edition_merge(const struct edition *masters, const struct edition *standbys,
			      GError **error);

/* Whether `later` has every partition of `edition`, unchanged. */
bool edition_is_within(const struct edition *edition, const struct edition *later);

struct edition *edition_ref(struct edition *edition);
void edition_unref(struct edition *edition);

typedef struct edition Edition;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edition, edition_unref)
