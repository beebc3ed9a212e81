/* Prometheus's text format. */
#pragma once

#include <glib.h>

/* Once, before a family's samples. `type` is "gauge" or "counter". */
void metrics_family(GString *out, const char *name, const char *type, const char *help);

/* Appends name="value" to a list of labels. The value must be valid UTF-8, as names are. */
void metrics_label(GString *labels, const char *name, const char *value);

/* `labels` may be NULL. */
void metrics_sample(GString *out, const char *name, const char *labels, double value);
