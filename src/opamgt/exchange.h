/* What a request and its reply look like to either way of carrying them. */
#pragma once

#include "opamgt/abi.h"

#include <time.h>

#include "mad/hub.h"

/* A whole message of at least MAD_HEADER_SIZE bytes. Free `memory`. */
struct reply {
	void *memory;
	uint8_t *mad;
	size_t length;
};

static inline int64_t clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

#define NO_DEADLINE INT64_MAX

/* A negative timeout never ends. */
static inline int64_t deadline_after(int64_t timeout_ms)
{
	return timeout_ms < 0 ? NO_DEADLINE : clock_ms() + timeout_ms + (timeout_ms > 0);
}

/* As poll() takes it. */
static inline int deadline_left(int64_t deadline)
{
	int64_t left = deadline - clock_ms();

	return deadline == NO_DEADLINE ? -1 : (int)MIN(MAX(left, 0), INT32_MAX);
}

/* False once the deadline has passed. */
static inline bool deadline_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
	struct timespec until = { deadline / 1000, deadline % 1000 * 1000000 };

	return !pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}

static inline int64_t patience_total_ms(struct mad_patience patience)
{
	return patience.timeout_ms * (patience.retries + 1LL);
}
