/*
 * What a handle points to, and the adapter that owns it.
 *
 * The registry reads the first word of any handle it is given, so an object's memory is never
 * returned. It is marked as free, and reused only after many others of its kind.
 *
 * One lock per adapter guards the adapter and all that it owns. Every call takes it with ENTER.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "dapl/calls.h"
#include "dapl/transport/transport.h"

enum {
	KINDS = DAT_HANDLE_TYPE_EXTENSION_BASE,
	KIND_FREE = KINDS,
	KIND_ANY,
};

enum {
	MAX_OBJECTS = 1 << 20, /* of each kind, in one adapter */
	MAX_EVENTS = 1 << 20,
	MAX_WORK = 1 << 16,
	MAX_SEGMENTS = 16,
	MAX_READS = 16,
	MAX_PRIVATE_DATA = 256,
};

struct object {
	DAT_PROVIDER *table;
	struct object *self;
	atomic_int kind;
	unsigned generation; /* changes when the object is freed */
	struct adapter *adapter;
	DAT_CONTEXT context;
	int users; /* other objects that refer to this one */
	TAILQ_ENTRY(object) place;
	pthread_cond_t changed;
	int waiters;
};

TAILQ_HEAD(objects, object);
TAILQ_HEAD(connections, connection);

/* One name in dat.conf. */
struct provider {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	char *parameters;
	SLIST_ENTRY(provider) place;
};

struct progress {
	pthread_t thread;
	int kick;
	bool asleep;	      /* the thread waits for descriptors and will not look again unasked */
	atomic_bool spinning; /* a thread of the program is in the midst of polling for an event */
	atomic_bool stopping;
	atomic_bool agents_due;
	atomic_uint polls;	/* by the program's threads */
	atomic_uint polls_seen; /* of those, how many no longer count as recent */
	uint64_t now;
	uint64_t next_deadline;
	uint64_t last_bulk;
};

struct adapter {
	struct object base;
	pthread_mutex_t lock;
	atomic_int contenders;
	bool closing;
	struct provider *provider;
	struct network_settings settings;
	struct network *network;
	struct progress progress;
	struct dispatcher *async;
	struct objects objects[KINDS];
	int counts[KINDS];

	struct grant **grants; /* a hash table by key */
	uint32_t grant_buckets;
	uint32_t grant_count;
	uint64_t revocations;

	struct connections connections;
	struct connections touched; /* those that may have something to do */
	int strangers;		    /* incoming connections that have not yet said what they want */
	uint64_t endpoints_made;
	struct work *spare_work;
};

/* Gives a zeroed object that belongs to the adapter, or NULL. An adapter belongs to itself. */
void *object_new(struct adapter *adapter, DAT_HANDLE_TYPE kind, size_t size);
/* Threads that wait on the object wake up and find its generation changed. */
void object_free(struct object *object);
bool object_is(const struct object *object, int kind);
/* The object, if the handle is of that kind and belongs to the adapter. */
void *object_find(const struct adapter *adapter, DAT_HANDLE handle, int kind);
/* The object, if the handle is of that kind. Then `held` is its adapter, locked. */
void *object_enter(DAT_HANDLE handle, int kind, struct adapter **held);
DAT_RETURN object_invalid(int kind);
/* Counts one more or one less user of an object that may be NULL. */
void object_use(void *object, int change);
/* The small integer by which the program knows the adapter. */
DAT_IA_HANDLE adapter_handle(struct adapter *adapter);

void adapter_lock(struct adapter *adapter);
/* Does the work that the call has made possible, and unlocks. */
void adapter_leave(struct adapter **held);

/* Declares `name`, the object behind a handle, and `adapter`, which stays locked until return. */
#define ENTER(type, name, handle, kind)                                         \
	struct adapter *adapter __attribute__((cleanup(adapter_leave))) = NULL; \
	struct type *name = object_enter(handle, kind, &adapter); /* NOLINT */  \
	if (!(name))                                                            \
	return object_invalid(kind)

#define ENTER_ADAPTER(handle) ENTER(object, entered, handle, DAT_HANDLE_TYPE_IA)

/* The opening of every query: the mask has only known bits, and there is room for the answer. */
#define CHECK_QUERY(mask, all, answer)              \
	if ((mask) & ~(uint64_t)(all) || !(answer)) \
	return BAD_ARGUMENT((answer) ? 2 : 3)
