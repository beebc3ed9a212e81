/* Reading a report's JSON, to print it as text. A path is keys joined by dots, as in "from.name".
 */
#pragma once

#include "weft/command.h"

/* NULL if it is missing or null. */
json_t *render_get(const json_t *report, const char *path);

/* "", 0 and false for what is missing. */
const char *render_text(const json_t *report, const char *path);
double render_number(const json_t *report, const char *path);
bool render_flag(const json_t *report, const char *path);

/* The width of the longest such text in an array, for a column. */
int render_width(const json_t *list, const char *path);

/* Prints the report's `notes`, if it has any. */
void render_notes(const json_t *report);

/* Prints it as JSON or through `print`, releases it, and turns `fault` into an exit code. */
enum exit_code render_report(json_t *report, void (*print)(const json_t *report));

#define render_each(item, list) \
	for (size_t item##_at = 0; ((item) = json_array_get(list, item##_at)); item##_at++)
