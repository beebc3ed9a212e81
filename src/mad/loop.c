#include "mad/loop.h"

#include <assert.h>
#include <pthread.h>
#include <sys/random.h>
#include <time.h>

#include "mad/memory.h"

/* Virtual time starts on 2027-01-01, and background work takes this long in it. */
#define VIRTUAL_EPOCH_US 1798761600000000LL
#define VIRTUAL_WORK_TIME (200 * MICROSECONDS)

struct due {
	uint64_t when, order;
	struct loop_timer *timer;
};

struct job {
	struct loop *loop;
	loop_fn *work, *done;
	void *context;
	pthread_t thread;
	struct loop_timer finished;
	struct job *next;
};

struct loop {
	bool is_virtual, stopping;
	uint64_t virtual_now, random_state;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	uint64_t asleep_until; /* 0 while loop_run() is awake */
	struct due *heap;      /* from index 1 */
	size_t count, room;
	uint64_t started;
	struct job *jobs;
};

static struct loop *loop_new(void)
{
	struct loop *loop = must_have(calloc(1, sizeof *loop));
	pthread_condattr_t monotonic;

	pthread_mutex_init(&loop->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&loop->wake, &monotonic);
	return loop;
}

struct loop *loop_new_real(void)
{
	return loop_new();
}

struct loop *loop_new_virtual(uint64_t seed)
{
	struct loop *loop = loop_new();

	loop->is_virtual = true;
	loop->virtual_now = SECONDS;
	loop->random_state = seed;
	return loop;
}

void loop_enter(struct loop *loop)
{
	pthread_mutex_lock(&loop->lock);
}

void loop_leave(struct loop *loop)
{
	pthread_mutex_unlock(&loop->lock);
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECONDS + now.tv_nsec;
}

uint64_t loop_now(const struct loop *loop)
{
	return loop->is_virtual ? loop->virtual_now : read_clock(CLOCK_MONOTONIC);
}

int64_t loop_unix_us(const struct loop *loop)
{
	return loop->is_virtual ? VIRTUAL_EPOCH_US + loop->virtual_now / MICROSECONDS
				: read_clock(CLOCK_REALTIME) / MICROSECONDS;
}

uint64_t loop_random(struct loop *loop)
{
	uint64_t value;

	if (!loop->is_virtual) {
		if (getrandom(&value, sizeof value, 0) != sizeof value)
			abort();
		return value;
	}
	value = loop->random_state += 0x9e3779b97f4a7c15ULL; /* SplitMix64 */
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static bool earlier(const struct due *a, const struct due *b)
{
	return a->when != b->when ? a->when < b->when : a->order < b->order;
}

static void put(struct loop *loop, size_t place, struct due due)
{
	loop->heap[place] = due;
	due.timer->place = place;
}

/* Fills the hole at `place` with `due`, moving it up or down to where it belongs. */
static void settle(struct loop *loop, size_t place, struct due due)
{
	for (; place > 1 && earlier(&due, &loop->heap[place / 2]); place /= 2)
		put(loop, place, loop->heap[place / 2]);
	for (size_t child; (child = 2 * place) <= loop->count; place = child) {
		child += child < loop->count && earlier(&loop->heap[child + 1], &loop->heap[child]);
		if (!earlier(&loop->heap[child], &due))
			break;
		put(loop, place, loop->heap[child]);
	}
	put(loop, place, due);
}

void loop_timer_stop(struct loop *loop, struct loop_timer *timer)
{
	size_t place = timer->place;

	if (!place)
		return;
	timer->place = 0;
	if (place != loop->count--)
		settle(loop, place, loop->heap[loop->count + 1]);
}

void loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay, loop_fn *fire,
		      void *context)
{
	struct due due = { loop_now(loop) + delay, loop->started++, timer };

	if (loop->count + 2 > loop->room) {
		loop->room = 2 * loop->count + 64;
		loop->heap = must_have(reallocarray(loop->heap, loop->room, sizeof *loop->heap));
	}
	timer->fire = fire;
	timer->context = context;
	settle(loop, timer->place ? timer->place : ++loop->count, due);
	if (due.when < loop->asleep_until) {
		loop->asleep_until = 0;
		pthread_cond_signal(&loop->wake);
	}
}

static bool fire_next(struct loop *loop, uint64_t limit)
{
	if (!loop->count || loop->heap[1].when > limit)
		return false;
	struct loop_timer *timer = loop->heap[1].timer;

	loop->virtual_now = loop->heap[1].when;
	loop_timer_stop(loop, timer);
	timer->fire(timer->context);
	return true;
}

bool loop_step(struct loop *loop, uint64_t limit)
{
	assert(loop->is_virtual);
	if (fire_next(loop, limit))
		return true;
	if (limit > loop->virtual_now)
		loop->virtual_now = limit;
	return false;
}

void loop_run_for(struct loop *loop, uint64_t duration)
{
	for (uint64_t limit = loop_now(loop) + duration; loop_step(loop, limit);)
		;
}

uint64_t loop_next_due(const struct loop *loop)
{
	return loop->count ? loop->heap[1].when : UINT64_MAX;
}

void loop_run(struct loop *loop)
{
	assert(!loop->is_virtual);
	loop_enter(loop);
	while (!loop->stopping) {
		if (fire_next(loop, loop_now(loop))) {
			/* Packets must get a turn however many timers are due. */
			loop_leave(loop);
			loop_enter(loop);
			continue;
		}
		uint64_t until = loop->count ? loop->heap[1].when : loop_now(loop) + 3600 * SECONDS;
		struct timespec deadline = { until / SECONDS, until % SECONDS };

		loop->asleep_until = until;
		pthread_cond_timedwait(&loop->wake, &loop->lock, &deadline);
		loop->asleep_until = 0;
	}
	loop_leave(loop);
}

void loop_stop(struct loop *loop)
{
	loop->stopping = true;
	pthread_cond_signal(&loop->wake);
}

static void finish_job(void *context)
{
	struct job *job = context, **link = &job->loop->jobs;

	if (job->loop->is_virtual)
		job->work(job->context);
	else
		pthread_join(job->thread, NULL);
	loop_timer_stop(job->loop, &job->finished);
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	job->done(job->context);
	free(job);
}

static void *run_job(void *context)
{
	struct job *job = context;
	struct loop *loop = job->loop;

	job->work(job->context);
	loop_enter(loop);
	loop_timer_start(loop, &job->finished, 0, finish_job, job);
	loop_leave(loop);
	return NULL;
}

void loop_offload(struct loop *loop, loop_fn *work, loop_fn *done, void *context)
{
	struct job *job = must_have(malloc(sizeof *job));

	*job = (struct job){ loop, work, done, context, .next = loop->jobs };
	loop->jobs = job;
	if (loop->is_virtual)
		loop_timer_start(loop, &job->finished, VIRTUAL_WORK_TIME, finish_job, job);
	else if (pthread_create(&job->thread, NULL, run_job, job))
		abort();
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	while (loop->jobs)
		finish_job(loop->jobs);
	pthread_cond_destroy(&loop->wake);
	pthread_mutex_destroy(&loop->lock);
	free(loop->heap);
	free(loop);
}
