/*
 * Knows which descriptors are umad devices, and hands their system calls to umad_file.c.
 *
 * Every read and write of the program passes through here, from any thread or signal handler, so
 * the table takes no lock. A file lasts while a descriptor or a call in progress refers to it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

#include "sim/preload/preload.h"
#include "sim/server/channel.h"

enum { DESCRIPTOR_LIMIT = 1 << 20, FILE_LIMIT = 4096 };

struct file {
	atomic_uint references;
	_Atomic(struct channel *) channel; /* NULL while this slot is free */
};

static struct file files[FILE_LIMIT];
static _Atomic(struct file *) by_descriptor[DESCRIPTOR_LIMIT];
static atomic_int descriptor_end;

/* A child of vfork() shares this memory but not the descriptors, and must leave the table alone. */
static pid_t owner;

static void take_ownership(void)
{
	owner = getpid();
}

static void release(struct file *file)
{
	if (!file || --file->references)
		return;
	int before = errno;

	munmap(file->channel, sizeof *file->channel);
	file->channel = NULL;
	errno = before;
}

static void release_variable(struct file **file)
{
	release(*file);
}

#define HELD __attribute__((cleanup(release_variable))) struct file *

static struct file *hold(int fd)
{
	struct file *file = fd >= 0 && fd < descriptor_end ? by_descriptor[fd] : NULL;

	if (!file)
		return NULL;
	for (unsigned count = file->references; count;)
		if (atomic_compare_exchange_weak(&file->references, &count, count + 1))
			return file;
	return NULL;
}

/* Takes over a reference to `file`, which is NULL for an ordinary descriptor. */
static void assign(int fd, struct file *file)
{
	if (!file && (fd < 0 || fd >= descriptor_end || !by_descriptor[fd]))
		return;
	if (fd < 0 || fd >= DESCRIPTOR_LIMIT || owner != getpid()) {
		release(file);
		return;
	}
	for (int end = descriptor_end; end <= fd;)
		atomic_compare_exchange_weak(&descriptor_end, &end, fd + 1);
	release(atomic_exchange(&by_descriptor[fd], file));
}

static void follow_forks(void)
{
	take_ownership();
	pthread_atfork(NULL, NULL, take_ownership);
}

bool descriptors_add(int fd, struct channel *channel)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, follow_forks);
	for (struct file *file = files; fd < DESCRIPTOR_LIMIT && file < files + FILE_LIMIT;
	     file++) {
		struct channel *none = NULL;

		if (atomic_compare_exchange_strong(&file->channel, &none, channel)) {
			file->references = 1;
			assign(fd, file);
			return true;
		}
	}
	return false;
}

static void forget_range(unsigned first, unsigned last)
{
	for (unsigned fd = first; fd <= last && fd < (unsigned)descriptor_end; fd++)
		assign((int)fd, NULL);
}

static int copied(int from, int to)
{
	if (to >= 0 && to != from)
		assign(to, hold(from));
	return to;
}

static void expose(int fd)
{
	HELD file = hold(fd);

	if (file)
		umad_file_expose(file->channel, fd);
}

static void expose_list(const struct pollfd *list, nfds_t count)
{
	for (nfds_t i = 0; descriptor_end && i < count; i++)
		expose(list[i].fd);
}

static void expose_set(int end, const fd_set *set)
{
	for (int fd = 0; set && fd < end && fd < descriptor_end; fd++)
		if (FD_ISSET(fd, set))
			expose(fd);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED ssize_t read(int fd, void *buffer, size_t size)
{
	HELD file = hold(fd);

	return file ? umad_file_read(file->channel, fd, buffer, size)
		    : REAL(read)(fd, buffer, size);
}

EXPORTED ssize_t write(int fd, const void *buffer, size_t size)
{
	HELD file = hold(fd);

	return file ? umad_file_write(file->channel, fd, buffer, size)
		    : REAL(write)(fd, buffer, size);
}

#define LAST_ARGUMENT(after)                       \
	(__extension__({                           \
		va_list rest;                      \
                                                   \
		va_start(rest, after);             \
		void *last = va_arg(rest, void *); \
                                                   \
		va_end(rest);                      \
		last;                              \
	}))

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	void *argument = LAST_ARGUMENT(request);
	HELD file = hold(fd);

	if (!file || request == FIONBIO || request == FIOCLEX || request == FIONCLEX)
		return REAL(ioctl)(fd, request, argument);
	return umad_file_ioctl(file->channel, fd, request, argument);
}

static int after_control(int fd, int command, int result)
{
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(fd, result) : result;
}

EXPORTED int fcntl(int fd, int command, ...)
{
	return after_control(fd, command, REAL(fcntl)(fd, command, LAST_ARGUMENT(command)));
}

EXPORTED int fcntl64(int fd, int command, ...)
{
	return after_control(fd, command, REAL(fcntl64)(fd, command, LAST_ARGUMENT(command)));
}

EXPORTED int dup(int fd)
{
	return copied(fd, REAL(dup)(fd));
}

EXPORTED int dup2(int fd, int to)
{
	return copied(fd, REAL(dup2)(fd, to));
}

EXPORTED int dup3(int fd, int to, int flags)
{
	return copied(fd, REAL(dup3)(fd, to, flags));
}

EXPORTED int close(int fd)
{
	assign(fd, NULL);
	return REAL(close)(fd);
}

EXPORTED int close_range(unsigned first, unsigned last, int flags)
{
	if (!(flags & CLOSE_RANGE_CLOEXEC))
		forget_range(first, last);
	return REAL(close_range)(first, last, flags);
}

EXPORTED void closefrom(int first)
{
	forget_range(first, INT_MAX);
	REAL(closefrom)(first);
}

/* Under another name, since some C libraries declare that poll() only writes to its list. */
EXPORTED int poll_list(struct pollfd *list, nfds_t count, int timeout_ms) __asm__("poll");
EXPORTED int ppoll_list(struct pollfd *list, nfds_t count, const struct timespec *timeout,
			const sigset_t *mask) __asm__("ppoll");

int poll_list(struct pollfd *list, nfds_t count, int timeout_ms)
{
	HELD file = count == 1 && list->events == POLLIN ? hold(list->fd) : NULL;

	if (!file) {
		expose_list(list, count);
		return REAL(poll)(list, count, timeout_ms);
	}
	int events = umad_file_wait(file->channel, list->fd, timeout_ms);

	list->revents = (short)(events > 0 ? events : 0);
	return events > 0 ? 1 : events;
}

int ppoll_list(struct pollfd *list, nfds_t count, const struct timespec *timeout,
	       const sigset_t *mask)
{
	expose_list(list, count);
	return REAL(ppoll)(list, count, timeout, mask);
}

EXPORTED int select(int end, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *timeout)
{
	expose_set(end, in);
	return REAL(select)(end, in, out, urgent, timeout);
}

EXPORTED int pselect(int end, fd_set *in, fd_set *out, fd_set *urgent,
		     const struct timespec *timeout, const sigset_t *mask)
{
	expose_set(end, in);
	return REAL(pselect)(end, in, out, urgent, timeout, mask);
}

EXPORTED int epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	expose(fd);
	return REAL(epoll_ctl)(set, operation, fd, event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* What programs built with _FORTIFY_SOURCE call. The C library deals with an overflow. */
EXPORTED ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room);
EXPORTED int __poll_chk(struct pollfd *list, nfds_t count, int timeout_ms, size_t room);
EXPORTED int __ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *timeout,
			 const sigset_t *mask, size_t room);

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	return size > room ? REAL(__read_chk)(fd, buffer, size, room) : read(fd, buffer, size);
}

int __poll_chk(struct pollfd *list, nfds_t count, int timeout_ms, size_t room)
{
	return count > room / sizeof *list ? REAL(__poll_chk)(list, count, timeout_ms, room)
					   : poll_list(list, count, timeout_ms);
}

int __ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *timeout,
		const sigset_t *mask, size_t room)
{
	return count > room / sizeof *list ? REAL(__ppoll_chk)(list, count, timeout, mask, room)
					   : ppoll_list(list, count, timeout, mask);
}
