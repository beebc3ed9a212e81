/* What every part of the provider uses: lists, the clock and randomness. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/random.h>
#include <time.h>

#define each(item, list, field) TAILQ_FOREACH(item, list, field)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Times are nanoseconds on the monotonic clock. */
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}

static inline bool random_fill(void *bytes, size_t size)
{
	return getrandom(bytes, size, 0) == (ssize_t)size;
}
