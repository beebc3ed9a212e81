#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "dapl/connection.h"
#include "dapl/events.h"
#include "dapl/progress.h"
#include "dapl/signals.h"

/* How long a waiter polls before it sleeps. The answer to bulk takes longer to come. */
#define SPIN (200 * MICROSECOND)
#define BULK_SPIN (2 * MILLISECOND)
/* How long the thread stays away while the program polls. */
#define FIRST_NAP (50 * MICROSECOND)
#define LONGEST_NAP MILLISECOND

enum { BUSY_POLLS = 4 }; /* in one nap */

static void kick(struct progress *progress)
{
	progress->asleep = false;
	eventfd_write(progress->kick, 1);
}

static bool turn(struct adapter *adapter, bool thorough)
{
	struct progress *progress = &adapter->progress;

	progress->now = clock_now();
	bool active = network_progress(adapter->network, progress->now, thorough);

	if (progress->now >= progress->next_deadline) {
		progress->next_deadline = NEVER;
		connections_expire(adapter, progress->now);
	}
	if (!TAILQ_EMPTY(&adapter->touched))
		connections_advance(adapter);
	return active;
}

static bool program_is_polling(const struct progress *progress)
{
	return progress->spinning || progress->polls - progress->polls_seen >= BUSY_POLLS;
}

void progress_poll(struct adapter *adapter)
{
	struct progress *progress = &adapter->progress;

	/* The lock orders the writers, so this need not be an atomic addition. */
	atomic_store_explicit(&progress->polls, progress->polls + 1, memory_order_relaxed);
	if (progress->asleep && program_is_polling(progress))
		kick(progress); /* off the descriptors, where each message would wake it */
	turn(adapter, false);
}

static void catch_up(struct adapter *adapter)
{
	if (!TAILQ_EMPTY(&adapter->touched))
		connections_advance(adapter);
	if (adapter->progress.asleep && network_stirred(adapter->network) &&
	    network_patience(adapter->network) != NEVER)
		kick(&adapter->progress);
}

void adapter_leave(struct adapter **held)
{
	if (!*held)
		return;
	catch_up(*held);
	pthread_mutex_unlock(&(*held)->lock);
}

void progress_pause(struct adapter *adapter)
{
	bool active = turn(adapter, true);

	adapter_leave(&adapter);
	if (!active)
		usleep(20);
	adapter_lock(adapter);
}

/* A mutex is not fair: without this, a thread that polls would keep the others out. */
static void give_way(struct adapter *adapter)
{
	if (!adapter->contenders)
		return;
	pthread_mutex_unlock(&adapter->lock);
	sched_yield();
	adapter_lock(adapter);
}

uint64_t progress_deadline(DAT_TIMEOUT timeout)
{
	return timeout == DAT_TIMEOUT_INFINITE ? NEVER : clock_now() + timeout * MICROSECOND;
}

static void spin(struct object *object, bool (*ready)(struct object *), uint64_t deadline)
{
	struct adapter *adapter = object->adapter;
	struct progress *progress = &adapter->progress;
	unsigned generation = object->generation;
	uint64_t start = 0;

	atomic_store_explicit(&progress->spinning, true, memory_order_relaxed);
	while (object->generation == generation) {
		progress_poll(adapter);
		if (ready(object))
			break;
		start = start ?: progress->now;
		uint64_t limit = progress->last_bulk + BULK_SPIN > start ? BULK_SPIN : SPIN;

		if (progress->now >= MIN(start + limit, deadline))
			break;
		give_way(adapter);
	}
	atomic_store_explicit(&progress->spinning, false, memory_order_release);
}

DAT_RETURN progress_wait(struct object *object, bool (*ready)(struct object *), DAT_TIMEOUT timeout)
{
	struct adapter *adapter = object->adapter;
	struct progress *progress = &adapter->progress;
	unsigned generation = object->generation;
	uint64_t deadline = progress_deadline(timeout);
	bool late = !timeout;

	if (!progress->spinning && !ready(object))
		spin(object, ready, deadline);
	while (object->generation == generation && !ready(object)) {
		struct timespec until = clock_timespec(deadline);

		if (late)
			return FAILURE(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE);
		if (!progress->spinning) {
			progress->polls_seen = progress->polls;
			kick(progress);
		}
		late = pthread_cond_clockwait(&object->changed, &adapter->lock, CLOCK_MONOTONIC,
					      &until);
	}
	return object->generation == generation ? DAT_SUCCESS : FAILURE(DAT_ABORT, DAT_NO_SUBTYPE);
}

void progress_schedule(struct adapter *adapter, uint64_t deadline)
{
	if (deadline >= adapter->progress.next_deadline)
		return;
	adapter->progress.next_deadline = deadline;
	if (adapter->progress.asleep)
		kick(&adapter->progress);
}

void progress_call_agents(struct adapter *adapter)
{
	adapter->progress.agents_due = true;
	kick(&adapter->progress);
}

/* The first descriptor is the kick. */
static void doze(struct pollfd *descriptors, nfds_t count, uint64_t time)
{
	struct timespec timeout = clock_timespec(time);
	eventfd_t kicks;

	if (ppoll(descriptors, count, time == NEVER ? NULL : &timeout, NULL) > 0 &&
	    descriptors->revents)
		eventfd_read(descriptors->fd, &kicks);
}

/* Returns how long the thread may then sleep, and gives the descriptors to sleep on. */
static uint64_t work(struct adapter *adapter, bool thorough, struct pollfd *sources, size_t *count)
{
	struct progress *progress = &adapter->progress;
	uint64_t patience = 0;

	adapter_lock(adapter);
	progress->asleep = false;
	if (atomic_exchange(&progress->agents_due, false))
		notifiers_call_agents(adapter);
	if (turn(adapter, thorough))
		give_way(adapter);
	else
		patience = network_patience(adapter->network);
	*count = network_descriptors(adapter->network, sources);
	progress->asleep = patience == NEVER;
	if (progress->next_deadline != NEVER)
		patience =
			MIN(patience, MAX(progress->next_deadline, progress->now) - progress->now);
	pthread_mutex_unlock(&adapter->lock);
	return patience;
}

static void *run(void *argument)
{
	struct adapter *adapter = argument;
	struct progress *progress = &adapter->progress;
	uint64_t nap = FIRST_NAP, patience = NEVER;
	struct pollfd waited[1 + NETWORK_DESCRIPTORS] = { { progress->kick, POLLIN } };
	size_t sources;

	prctl(PR_SET_TIMERSLACK, MICROSECOND);
	while (!progress->stopping) {
		bool stay_away = program_is_polling(progress) && !progress->agents_due;

		progress->polls_seen = progress->polls;
		if (stay_away) {
			doze(waited, 1, nap);
			nap = MIN(2 * nap, LONGEST_NAP);
			continue;
		}
		nap = FIRST_NAP;
		patience = work(adapter, patience > 0, waited + 1, &sources);
		if (patience)
			doze(waited, 1 + sources, patience);
	}
	return NULL;
}

bool progress_start(struct adapter *adapter)
{
	struct progress *progress = &adapter->progress;

	progress->next_deadline = NEVER;
	progress->kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (progress->kick < 0)
		return false;
	if (signals_start_thread(&progress->thread, run, adapter))
		return true;
	close(progress->kick);
	return false;
}

void progress_stop(struct adapter *adapter)
{
	struct progress *progress = &adapter->progress;

	progress->stopping = true;
	eventfd_write(progress->kick, 1);
	pthread_mutex_unlock(&adapter->lock);
	pthread_join(progress->thread, NULL);
	adapter_lock(adapter);
	progress->asleep = false;
	close(progress->kick);
	progress->kick = -1;
}

bool progress_is_own_thread(const struct adapter *adapter)
{
	return pthread_equal(pthread_self(), adapter->progress.thread);
}
