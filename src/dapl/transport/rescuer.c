/*
 * Frees the spin locks that a killed shm peer held.
 *
 * libfabric's shm guards each endpoint's region with a spin lock that both processes take. If one
 * dies holding it, the other spins inside libfabric for good. So a thread that takes no other lock
 * waits for each peer to exit, and then releases both regions' locks. Nobody else uses those two
 * regions, and the link is about to be closed.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/signals.h"
#include "dapl/transport/internal.h"

struct rescuer {
	pthread_t thread;
	pthread_mutex_t lock; /* keeps a watch alive while it is acted on */
	int exits;	      /* an epoll set of process descriptors */
	int stop;
};

struct watch {
	struct rescuer *rescuer;
	struct shm_region *regions[2];
	int process;
};

static void release_locks(struct watch *watch)
{
	for (size_t i = 0; i < COUNT_OF(watch->regions); i++)
		shm_region_unlock(watch->regions[i]);
}

static void *run(void *argument)
{
	struct rescuer *rescuer = argument;
	struct pollfd waited[] = { { rescuer->stop, POLLIN }, { rescuer->exits, POLLIN } };

	while (!waited[0].revents) {
		struct epoll_event exited;

		poll(waited, COUNT_OF(waited), -1);
		pthread_mutex_lock(&rescuer->lock);
		while (epoll_wait(rescuer->exits, &exited, 1, 0) == 1)
			release_locks(exited.data.ptr);
		pthread_mutex_unlock(&rescuer->lock);
	}
	return NULL;
}

static void free_rescuer(struct rescuer *rescuer)
{
	close(rescuer->exits);
	close(rescuer->stop);
	free(rescuer);
}

struct rescuer *rescuer_start(void)
{
	struct rescuer *rescuer = malloc(sizeof *rescuer);

	if (!rescuer)
		return NULL;
	*rescuer = (struct rescuer){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .exits = epoll_create1(EPOLL_CLOEXEC),
				     .stop = eventfd(0, EFD_CLOEXEC) };
	if (rescuer->exits >= 0 && rescuer->stop >= 0 &&
	    signals_start_thread(&rescuer->thread, run, rescuer))
		return rescuer;
	free_rescuer(rescuer);
	return NULL;
}

void rescuer_stop(struct rescuer *rescuer)
{
	if (!rescuer)
		return;
	eventfd_write(rescuer->stop, 1);
	pthread_join(rescuer->thread, NULL);
	free_rescuer(rescuer);
}

struct watch *rescuer_watch(struct rescuer *rescuer, int process, struct shm_region *own,
			    struct shm_region *peers)
{
	struct watch *watch = malloc(sizeof *watch);
	struct epoll_event interest = { EPOLLIN | EPOLLONESHOT, { .ptr = watch } };

	if (!watch)
		return NULL;
	pthread_mutex_lock(&rescuer->lock);
	*watch = (struct watch){ rescuer, { own, peers }, syscall(SYS_pidfd_open, process, 0) };
	/* An old kernel, or a filter, leaves the link unwatched but usable. */
	bool usable = watch->process < 0 ? errno == ENOSYS || errno == EPERM
					 : !epoll_ctl(rescuer->exits, EPOLL_CTL_ADD, watch->process,
						      &interest);

	pthread_mutex_unlock(&rescuer->lock);
	if (usable)
		return watch;
	rescuer_forget(watch);
	return NULL;
}

void rescuer_forget(struct watch *watch)
{
	if (watch && watch->process >= 0) {
		pthread_mutex_lock(&watch->rescuer->lock);
		epoll_ctl(watch->rescuer->exits, EPOLL_CTL_DEL, watch->process, NULL);
		pthread_mutex_unlock(&watch->rescuer->lock);
		close(watch->process);
	}
	free(watch);
}
