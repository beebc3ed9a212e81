/*
 * Who moves the data.
 *
 * A thread of the program that waits for an event, or finds a queue empty, does the work itself,
 * which is fastest. While that keeps happening the adapter's own thread only checks that it still
 * does. Otherwise that thread works, and sleeps on libfabric's descriptors when there is nothing.
 *
 * All but progress_start() are called with the adapter locked.
 */
#pragma once

#include "dapl/object.h"

bool progress_start(struct adapter *adapter);
/* Unlocks the adapter until the thread has ended. */
void progress_stop(struct adapter *adapter);
bool progress_is_own_thread(const struct adapter *adapter);

/* One turn of work, by a thread of the program. */
void progress_poll(struct adapter *adapter);
/* One turn, then a moment without the lock. For loops that end by a deadline at the latest. */
void progress_pause(struct adapter *adapter);
/* Waits until `ready`, which is asked again whenever the object's `changed` is signalled. Gives
 * DAT_SUCCESS, a timeout, or an abort if the object was freed. */
DAT_RETURN progress_wait(struct object *object, bool (*ready)(struct object *),
			 DAT_TIMEOUT timeout);

/* Makes sure that connections_expire() runs at that time. */
void progress_schedule(struct adapter *adapter, uint64_t deadline);
void progress_call_agents(struct adapter *adapter);
uint64_t progress_deadline(DAT_TIMEOUT timeout);
