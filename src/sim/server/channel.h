/*
 * The memory that an open umad device shares with the simulator.
 *
 * Messages go through two rings of bytes, so a busy client makes no system call at all. The
 * connection carries only bells, of one byte: to the simulator if it sleeps, and to the client so
 * that its descriptor is readable exactly while a message waits. That bell is left out while the
 * client has only ever waited the way libibumad does, and is not waiting now.
 */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "mad/port.h"
#include "sim/kernel/agent.h"
#include "sim/kernel/rules.h"

enum { RING_SIZE = 1 << 16, CACHE_LINE = 64, CHANNEL_TID_SLOTS = 4096 };

/* A message is begun only when this much of it fits, so that a reader can look at its head. */
enum { CHANNEL_HEAD_SIZE = 4096 };

struct ring {
	_Alignas(CACHE_LINE) atomic_uint written;
	_Alignas(CACHE_LINE) atomic_uint taken;
	_Alignas(CACHE_LINE) uint8_t bytes[RING_SIZE];
};

enum channel_call {
	CHANNEL_WRITE,	    /* sound, and surely no duplicate: there will be no verdict */
	CHANNEL_WRITE_WAIT, /* the rest get one */
	CHANNEL_REGISTER,   /* a struct sim_agent_wish follows */
	CHANNEL_UNREGISTER,
	CHANNEL_RING_BELL, /* for messages that came while it was left out */
};

/* In either ring, this comes before `length` bytes. */
struct channel_message {
	uint32_t length, agent, timeout_ms, retries;
	uint8_t call;
	bool timed_out;
	struct mad_address address;
};

/* How the client waits for its descriptor. */
enum channel_watch { WATCH_UNKNOWN, WATCH_LONE_POLL, WATCH_OTHER };

/* `unread` counts messages in steps of CHANNEL_ONE; its low bit says that the bell has been rung.
 */
enum { CHANNEL_RUNG = 1, CHANNEL_ONE = 2 };

struct channel {
	/* Written by the simulator, seldom. */
	struct umad_sender senders[UMAD_AGENT_LIMIT];
	/* Among the client's threads and children. */
	_Alignas(CACHE_LINE) pthread_mutex_t send_lock;
	_Alignas(CACHE_LINE) pthread_mutex_t receive_lock;
	bool has_pkey_index, has_registered;

	_Alignas(CACHE_LINE) atomic_uint unread;
	atomic_uint watch, sleepers;
	_Alignas(CACHE_LINE) atomic_uint simulator_asleep;
	atomic_uint backlog; /* the simulator holds more than the ring has room for */
	/* A futex for those who await room, the rest of a message or a verdict. */
	atomic_uint progress, waiters;
	atomic_uint verdicts;
	int verdict; /* an agent's number, or a negative errno */

	/* Writes not yet retired, by a hash of TID and class: one that finds 0 is no duplicate. */
	_Alignas(CACHE_LINE) atomic_uint unretired[CHANNEL_TID_SLOTS];
	struct ring to_simulator, to_client;
};

static inline atomic_uint *channel_unretired(struct channel *channel, const uint8_t *mad)
{
	/* Consecutive TIDs fall in different cache lines, which the two sides then do not share. */
	return &channel->unretired[(17 * wire_get(mad, MAD_TID_OWN) +
				    1031 * wire_get(mad, MAD_CLASS)) %
				   CHANNEL_TID_SLOTS];
}

/* Bounded, whatever the other side has done to the counters. */
static inline size_t ring_used(const struct ring *ring)
{
	unsigned used = ring->written - ring->taken;

	return used < RING_SIZE ? used : RING_SIZE;
}

static inline size_t ring_room(const struct ring *ring)
{
	return RING_SIZE - ring_used(ring);
}

/* These two work `ahead` bytes past their counter, and leave it to the caller to advance it. */
static inline void ring_put(struct ring *ring, size_t ahead, const void *data, size_t size)
{
	size_t start = (ring->written + ahead) % RING_SIZE;
	size_t first = size < RING_SIZE - start ? size : RING_SIZE - start;

	memcpy(ring->bytes + start, data, first);
	memcpy(ring->bytes, (const uint8_t *)data + first, size - first);
}

static inline void ring_peek(const struct ring *ring, size_t ahead, void *data, size_t size)
{
	size_t start = (ring->taken + ahead) % RING_SIZE;
	size_t first = size < RING_SIZE - start ? size : RING_SIZE - start;

	memcpy(data, ring->bytes + start, first);
	memcpy((uint8_t *)data + first, ring->bytes, size - first);
}

static inline uint64_t channel_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECONDS + now.tv_nsec;
}

/*
 * Waiting awake for a moment spares a sleep and a wake-up. Yielding meanwhile lets the other side
 * run if it shares this processor. Each wait in vain doubles the number of waits that go without,
 * and a yield that a busy stranger took up in full costs many more.
 */
struct spinner {
	unsigned penalty, to_skip;
};

#define SPIN_TIME (20 * MICROSECONDS)
#define LOST_TURN_TIME (500 * MICROSECONDS)
enum { SPIN_PENALTY_LIMIT = 255, LOST_TURN_PENALTY = 2000 };

static inline bool spin_until(struct spinner *spinner, bool (*done)(void *), void *context)
{
	uint64_t waited = 0;
	bool is_done;

	if (spinner->to_skip) {
		spinner->to_skip--;
		return false;
	}
	for (uint64_t start = channel_clock(); !(is_done = done(context)) && waited < SPIN_TIME;
	     waited = channel_clock() - start)
		sched_yield();
	spinner->penalty =
		is_done ? spinner->penalty / 2 : (2 * spinner->penalty + 1) & SPIN_PENALTY_LIMIT;
	spinner->to_skip = waited > LOST_TURN_TIME ? LOST_TURN_PENALTY
			   : is_done		   ? 0
						   : spinner->penalty;
	return is_done;
}
