/* Failures that a person must act on travel as a GError whose message says what, where and how. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the error and returns false, for `return error_fail(...)`. */
bool error_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
