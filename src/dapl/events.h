/* Event dispatchers (EVDs), and the notification objects (CNOs) that watch several of them. */
#pragma once

#include "dapl/object.h"

struct notifier {
	struct object base;
	DAT_OS_WAIT_PROXY_AGENT agent;
	int descriptor;			/* readable while `ready` has members, or -1 */
	TAILQ_HEAD(, dispatcher) ready; /* enabled, with events and no waiter of their own */
	struct dispatcher *latest;
	DAT_EVD_HANDLE agent_cause; /* set while a call of the agent is due */
};

struct dispatcher {
	struct object base;
	DAT_EVD_FLAGS flags;
	DAT_EVENT *ring;
	int capacity;
	int first;
	int count;
	int notifying; /* how many events there are up to the last that wakes a waiter */
	int threshold; /* of the waiter */
	bool disabled;
	bool unwaitable;
	bool interrupted; /* the waiter must go, even if `unwaitable` is cleared first */
	bool overflowed;  /* already reported, and no event has been taken since */
	struct notifier *notifier;
	bool ready;
	TAILQ_ENTRY(dispatcher) ready_place;
};

DAT_RETURN dispatcher_new(struct adapter *adapter, DAT_COUNT length, DAT_EVD_FLAGS flags,
			  struct dispatcher **made);
void dispatcher_free(struct object *object);
/* The dispatcher, if the handle is one of this adapter's that takes such events. */
struct dispatcher *dispatcher_find(struct adapter *adapter, DAT_EVD_HANDLE handle,
				   DAT_EVD_FLAGS flags);
/* Returns false if the queue overflowed. A NULL dispatcher discards the event. */
bool dispatcher_post(struct dispatcher *dispatcher, const DAT_EVENT *event, bool notify);
void dispatcher_post_async(struct adapter *adapter, DAT_EVENT_NUMBER number, DAT_HANDLE subject,
			   DAT_COUNT reason);

void notifier_free(struct object *object);
void notifier_attach(struct dispatcher *dispatcher, struct notifier *notifier);
/* Follows any change to a dispatcher. `arrival` says that the change was a notifying event. */
void notifier_update(struct dispatcher *dispatcher, bool arrival);
/* Unlocks the adapter around each call. */
void notifiers_call_agents(struct adapter *adapter);
