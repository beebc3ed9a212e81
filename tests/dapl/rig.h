/*
 * What the conformance cases stand on: two adapters, `near` and `far`, reached as any program does
 * through the stock registry. Each case gets fresh ones, and must leave no descriptor, thread or
 * shared mapping behind once they are closed.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "dapl/base.h"
#include "dapl/calls.h"
#include "support/unit.h"

/* CASE opens both adapters, LINKED_CASE also connects their endpoints, BARE_CASE does neither. */
#define BARE_CASE(name) DEFINE_CASE(name, NULL)
#define CASE(name) DEFINE_CASE(name, rig_open)
#define LINKED_CASE(name) DEFINE_CASE(name, rig_open_linked)
#define DEFINE_CASE(name, setup)                                  \
	TEST(name);                                               \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		case_add(__FILE__, #name, name, setup);           \
	}                                                         \
	TEST(name)

/* OK also notes the call, so that the suite can tell whether it has left one out. */
#define OK(call) (assert_int_equal(call, DAT_SUCCESS), case_note(#call))
#define FAILS(call, type) assert_int_equal((call) & ~DAT_SUBTYPE_MASK, DAT_CLASS_ERROR | (type))
#define FAILS_WITH(call, type, subtype) assert_int_equal(call, DAT_CLASS_ERROR | (type) | (subtype))

#define COOKIE(number) ((DAT_DTO_COOKIE){ .as_64 = (number) })
#define ALL_RIGHTS (DAT_MEM_PRIV_ALL_FLAG | (int)DAT_IB_MEM_PRIV_REMOTE_ATOMIC)
#define NO_AGENT DAT_OS_WAIT_PROXY_AGENT_NULL

enum {
	KIB = 1 << 10,
	MIB = 1 << 20,
	MEMORY_SIZE = 12 * MIB,
	QUEUE_LENGTH = 1024,
	/* Microseconds: for what must happen, and for what must not. */
	PATIENCE = 30 * 1000 * 1000,
	MOMENT = 5000,
};

struct memory {
	char *bytes;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT local_key;
	DAT_RMR_CONTEXT remote_key;
};

struct side {
	DAT_IA_HANDLE ia;
	const DAT_PROVIDER *table;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE async, receives, requests, connections, arrivals;
	DAT_PSP_HANDLE psp;
	DAT_CONN_QUAL qualifier;
	DAT_EP_HANDLE ep;
	struct memory memory;
	sem_t frozen, thawed;
};

extern struct side near, far;
extern char *adapter_name;
extern const struct sockaddr_in loopback;
#define LOOPBACK ((DAT_IA_ADDRESS_PTR)&loopback)

void case_add(const char *file, const char *name, CMUnitTestFunction run, CMFixtureFunction setup);
void case_note(const char *call);
int rig_open(void **state);
int rig_open_linked(void **state);
void rig_close(void);

void side_open(struct side *side);
void side_close(struct side *side);
/* Holds up the adapter's thread. Nothing then moves until a call waits for an event or polls. */
void side_freeze(struct side *side);
void side_thaw(struct side *side);

DAT_EVD_HANDLE new_evd(const struct side *side, DAT_COUNT length, DAT_EVD_FLAGS flags);
DAT_EP_HANDLE new_ep(const struct side *side);
struct memory new_memory(const struct side *side, DAT_PZ_HANDLE pz, char *bytes, size_t size,
			 int rights);
/* A qualifier at which nobody listens. */
DAT_CONN_QUAL free_qualifier(void);
DAT_EP_PARAM describe_ep(DAT_EP_HANDLE ep);
void modify_ep(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM changes);

void dial(DAT_EP_HANDLE ep, DAT_CONN_QUAL qualifier);
DAT_CR_HANDLE next_request(const struct side *side);
/* Connects an endpoint of `near` to one of `far`. */
void link_up(DAT_EP_HANDLE active, DAT_EP_HANDLE passive);
/* Replaces the two endpoints with a connected pair. */
void link_afresh(void);

/* These give pointers that last as long as the enclosing block. */
#define LOCAL(memory, offset, length) \
	(&(DAT_LMR_TRIPLET){ (uintptr_t)(memory).bytes + (offset), length, (memory).local_key })
#define REMOTE(memory, offset, length) \
	(&(DAT_RMR_TRIPLET){ (uintptr_t)(memory).bytes + (offset), length, (memory).remote_key })

/* Work on a side's own endpoint and memory. Remote accesses use the same offset at both ends. */
void post_receive(const struct side *side, size_t offset, uint32_t length, uint64_t cookie);
void post_send(const struct side *side, size_t offset, uint32_t length, uint64_t cookie);
void post_write(size_t offset, uint32_t length, uint64_t cookie);
void post_read(size_t offset, uint32_t length, uint64_t cookie);
void post_software(DAT_EVD_HANDLE evd, uintptr_t number);

DAT_EVENT next_event(DAT_EVD_HANDLE evd);
DAT_EVENT expect_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number);
void expect_nothing(DAT_EVD_HANDLE evd);
DAT_DTO_COMPLETION_EVENT_DATA expect_work(DAT_EVD_HANDLE evd, uint64_t cookie,
					  DAT_DTO_COMPLETION_STATUS status);
void expect_done(DAT_EVD_HANDLE evd, uint64_t cookie, int operation, uint32_t length);
void expect_bind(DAT_EVD_HANDLE evd, DAT_RMR_HANDLE rmr, DAT_DTO_COMPLETION_STATUS status);
void expect_async(const struct side *side, DAT_EVENT_NUMBER number, DAT_HANDLE subject, int reason);
void expect_status(DAT_EP_HANDLE ep, DAT_EP_STATE state, bool receives_idle, bool requests_idle);
/* The side's own endpoint has ended in this way, and has nothing outstanding. */
void expect_end(const struct side *side, DAT_EVENT_NUMBER outcome);
/* Makes no call that would move data. */
void await_state(DAT_EP_HANDLE ep, DAT_EP_STATE state);

/* Bytes that depend on the seed and on their place. */
void fill(char *bytes, size_t length, uint32_t seed);
bool holds(const char *bytes, size_t length, uint32_t seed);
/* Sleeps a little, and fails the case if it has been waiting since too long ago. */
void pause_since(uint64_t start);
#define AWAIT(condition)                                  \
	for (uint64_t since = clock_now(); !(condition);) \
	pause_since(since)
