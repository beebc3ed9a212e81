/*
 * What every report is made of. A report is JSON, made from a snapshot by a pure function, so the
 * daemon can serve it and `weft` can make it offline; the text form is rendered from the JSON.
 */
#pragma once

#include <jansson.h>

#include "fabric/snapshot.h"

/* A string, whatever bytes go into it. */
json_t *report_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* An array of those. `sentences` may be NULL. */
json_t *report_sentences(const GPtrArray *sentences);

json_t *report_guid(uint64_t guid);

/* {name, node, guid, port, lid}, where `name` is as commands take it; null for NO_PORT. */
json_t *report_port(const struct snapshot *snapshot, port_id port);

/* "4xEDR"; null if unknown. */
json_t *report_link(struct link_mode link);

/* Adds a member and returns it, borrowed. */
json_t *report_add(json_t *object, const char *key, json_t *value);

void report_count(json_t *object, const char *key, uint64_t count);

/* Puts these before the report's own `notes`. The report may be NULL. */
json_t *report_annotate(json_t *report, const GPtrArray *notes);
