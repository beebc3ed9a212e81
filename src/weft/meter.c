#include "weft/meter.h"

#include <stdio.h>
#include <unistd.h>

#define PERIOD (100 * G_TIME_SPAN_MILLISECOND)
#define WIPE "\r\033[K"

static gint64 due;
static bool shown;

void meter_show(const char *stage, uint32_t done, uint32_t total)
{
	gint64 now = g_get_monotonic_time();

	if (now < due)
		return;
	if (due && isatty(STDERR_FILENO)) {
		fprintf(stderr, WIPE "%s", stage);
		if (done && total)
			fprintf(stderr, " %.0f%%", 100.0 * done / total);
		shown = true;
	}
	due = now + PERIOD;
}

void meter_clear(void)
{
	if (shown)
		fputs(WIPE, stderr);
	shown = false;
	due = 0;
}

static void report(G_GNUC_UNUSED void *context, const char *stage, uint32_t done, uint32_t total)
{
	meter_show(stage, done, total);
}

const struct route_progress meter_routing = { .report = report };
