#include "route/parallel.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct job {
	void (*work)(void *context, uint32_t item, unsigned thread);
	void *context;
	uint32_t count;
	atomic_uint next_item, next_thread;
};

unsigned parallel_threads(unsigned wanted)
{
	cpu_set_t allowed;

	if (!wanted)
		wanted = sched_getaffinity(0, sizeof allowed, &allowed) ? MOST_THREADS
									: CPU_COUNT(&allowed);
	return MIN(wanted, MOST_THREADS);
}

static void take_items(struct job *job, unsigned thread)
{
	for (uint32_t item; (item = atomic_fetch_add(&job->next_item, 1)) < job->count;)
		job->work(job->context, item, thread);
}

static void *run_helper(void *argument)
{
	struct job *job = argument;

	take_items(job, atomic_fetch_add(&job->next_thread, 1));
	return NULL;
}

void parallel_each(unsigned threads, uint32_t count,
		   void (*work)(void *context, uint32_t item, unsigned thread), void *context)
{
	struct job job = { .work = work, .context = context, .count = count, .next_thread = 1 };
	pthread_t helpers[MOST_THREADS];
	unsigned started = 0;

	/* A thread that cannot be had only leaves more for the others. */
	while (started + 1 < MIN(threads, count) &&
	       !pthread_create(&helpers[started], NULL, run_helper, &job))
		started++;
	take_items(&job, 0);
	while (started)
		pthread_join(helpers[--started], NULL);
}
