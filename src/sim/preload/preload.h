/*
 * Attaches an unmodified program to a simulated node.
 *
 * libibumad runs as it is: its system calls on /dev/infiniband and sysfs are what is replaced.
 * libibverbs would need a driver, so its entry points are replaced instead. Without a simulator
 * to talk to, the program finds no device at all.
 */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "sim/server/protocol.h"

#define EXPORTED __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

/* The function that this library hides. Looked up on first use: constructors may not have run. */
#define REAL(name)                                                               \
	(__extension__({                                                         \
		static _Atomic(void *) found;                                    \
		void *next = atomic_load_explicit(&found, memory_order_relaxed); \
                                                                                 \
		if (!next)                                                       \
			found = next = dlsym(RTLD_NEXT, #name);                  \
		(__typeof__(&(name)))next;                                       \
	}))

/* sim_connect() on behalf of this program's node. */
int client_ask(enum sim_request_kind kind, unsigned number, bool may_block, struct sim_reply *reply,
	       int *attached);

/* Returns 0 or a positive errno. SIM_FIRST_PORT stands for whichever comes first. */
int client_view(unsigned port_number, struct sim_view *view);

/* Sets errno and returns -1. */
int client_fail(int error);

struct channel;

/* Takes over the mapping. False if there are too many. */
bool descriptors_add(int fd, struct channel *channel);

/* These behave as the system calls do. */
int umad_file_open(unsigned number);
ssize_t umad_file_read(struct channel *channel, int fd, void *buffer, size_t size);
ssize_t umad_file_write(struct channel *channel, int fd, const void *buffer, size_t size);
int umad_file_ioctl(struct channel *channel, int fd, unsigned long request, void *argument);

/* poll() for input on this descriptor alone; returns its `revents`, or -1. */
int umad_file_wait(struct channel *channel, int fd, int timeout_ms);

/* From now on the descriptor itself must show when a message waits. */
void umad_file_expose(struct channel *channel, int fd);
