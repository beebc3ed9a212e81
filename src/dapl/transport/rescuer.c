/*
 * Frees the spin locks that a killed shm peer held.
 *
 * libfabric's shm guards each endpoint's region with a spin lock that both processes take. If one
 * dies holding it, the other spins inside libfabric for good. So a thread that takes no other lock
 * waits for each peer to exit, and then releases both regions' locks. Nobody else uses those two
 * regions, and the link is about to be closed.
 *
 * This depends on the layout of a region, so it is done only for the version that is known.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/signals.h"
#include "dapl/transport/internal.h"

enum { KNOWN_VERSION = 4 }; /* libfabric 1.17 */

struct region_head {
	uint8_t version;
	uint8_t flags[3];
	int process;
	uint32_t limits[2];
	void *base;
	pthread_spinlock_t lock;
};

struct rescuer {
	pthread_t thread;
	pthread_mutex_t lock; /* keeps a watch alive while it is acted on */
	int exits;	      /* an epoll set of process descriptors */
	int stop;
};

struct watch {
	struct rescuer *rescuer;
	struct region_head *heads[2];
	int process;
};

static void release_locks(struct watch *watch)
{
	for (size_t i = 0; i < COUNT_OF(watch->heads); i++)
		pthread_spin_unlock(&watch->heads[i]->lock);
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

static struct region_head *map_head(const char *name)
{
	struct region_head *head = MAP_FAILED;
	struct stat status;
	int file = shm_open(name, O_RDWR, 0);

	if (file < 0)
		return NULL;
	if (!fstat(file, &status) && status.st_size >= (off_t)sizeof *head)
		head = mmap(NULL, sizeof *head, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	return head == MAP_FAILED ? NULL : head;
}

struct watch *rescuer_prepare(struct rescuer *rescuer, const char *own)
{
	struct region_head *head = map_head(own);
	struct watch *watch = head ? malloc(sizeof *watch) : NULL;

	if (watch)
		*watch = (struct watch){ rescuer, { head }, -1 };
	else if (head)
		munmap(head, sizeof *head);
	return watch;
}

bool rescuer_watch(struct watch *watch, const char *peer)
{
	struct epoll_event interest = { EPOLLIN | EPOLLONESHOT, { .ptr = watch } };

	watch->heads[1] = map_head(peer);
	if (!watch->heads[1] || watch->heads[1]->version != watch->heads[0]->version)
		return false;
	if (watch->heads[0]->version != KNOWN_VERSION)
		return true;
	watch->process = syscall(SYS_pidfd_open, watch->heads[1]->process, 0);
	if (watch->process < 0)
		return errno == ENOSYS || errno == EPERM; /* an old kernel, or a filter */
	return !epoll_ctl(watch->rescuer->exits, EPOLL_CTL_ADD, watch->process, &interest);
}

void rescuer_forget(struct watch *watch)
{
	if (!watch)
		return;
	if (watch->process >= 0) {
		pthread_mutex_lock(&watch->rescuer->lock);
		epoll_ctl(watch->rescuer->exits, EPOLL_CTL_DEL, watch->process, NULL);
		pthread_mutex_unlock(&watch->rescuer->lock);
		close(watch->process);
	}
	for (size_t i = 0; i < COUNT_OF(watch->heads); i++)
		if (watch->heads[i])
			munmap(watch->heads[i], sizeof *watch->heads[i]);
	free(watch);
}
