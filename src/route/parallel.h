/* A loop whose turns are shared among threads. */
#pragma once

#include <stdint.h>

enum { MOST_THREADS = 32 };

/* How many threads to use when `wanted` were asked for; 0 asks for one a processor. */
unsigned parallel_threads(unsigned wanted);

/*
 * Calls `work` for every item below `count`, and returns when all are done. Items start in order.
 * `thread` is below `threads`, for indexing scratch space; 0 is the caller's own thread.
 */
void parallel_each(unsigned threads, uint32_t count,
		   void (*work)(void *context, uint32_t item, unsigned thread), void *context);
