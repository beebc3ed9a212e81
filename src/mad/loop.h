/*
 * Time, randomness and background work for code that does no I/O.
 *
 * Everything that runs "on the loop" holds its lock, and so is single-threaded in effect. On a
 * real loop, packet threads take the lock and call straight in, which spares each packet a
 * hand-over between threads. A virtual loop has no threads at all: it jumps from timer to timer,
 * so that a seed replays a run exactly.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECONDS 1000ULL
#define MILLISECONDS 1000000ULL
#define SECONDS 1000000000ULL

struct loop;

typedef void loop_fn(void *context);

/* The caller owns the memory. All zeros is a stopped timer. */
struct loop_timer {
	loop_fn *fire;
	void *context;
	size_t place; /* in the loop's heap, from 1 */
};

struct loop *loop_new_real(void);
struct loop *loop_new_virtual(uint64_t seed);

/* Waits for background work, whose `done` is still called. */
void loop_free(struct loop *loop);

/* For other threads: between these two they are on the loop. Not recursive. */
void loop_enter(struct loop *loop);
void loop_leave(struct loop *loop);

/* A real loop: fires timers until loop_stop(). Call it off the loop. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* A virtual loop: fires the next timer if it is due by `limit`; otherwise moves time there. */
bool loop_step(struct loop *loop, uint64_t limit);
void loop_run_for(struct loop *loop, uint64_t duration);

/* When the next timer fires, as loop_now() counts; UINT64_MAX if none is running. */
uint64_t loop_next_due(const struct loop *loop);

/* Monotonic nanoseconds. */
uint64_t loop_now(const struct loop *loop);
int64_t loop_unix_us(const struct loop *loop);

/* Fit for keys on a real loop. */
uint64_t loop_random(struct loop *loop);

/* Restarts a running timer. Timers due at the same time fire in the order they were started. */
void loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay, loop_fn *fire,
		      void *context);
void loop_timer_stop(struct loop *loop, struct loop_timer *timer);

static inline bool loop_timer_running(const struct loop_timer *timer)
{
	return timer->place != 0;
}

/* Runs `work` off the loop, where it may touch only what it owns, and later `done` on the loop. */
void loop_offload(struct loop *loop, loop_fn *work, loop_fn *done, void *context);
