/* Event dispatchers: bounded queues of events. */
#include "dapl/events.h"
#include "dapl/progress.h"

#define ENTER_DISPATCHER(handle) ENTER(dispatcher, dispatcher, handle, DAT_HANDLE_TYPE_EVD)

/* Hardware rounds lengths up, and programs have come to rely on some slack. */
enum { SHORTEST = 8 };

static DAT_RETURN resize(struct dispatcher *dispatcher, DAT_COUNT length)
{
	if (length <= 0 || length > MAX_EVENTS)
		return length <= 0 ? BAD_ARGUMENT(2)
				   : FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD);
	if (length < dispatcher->count ||
	    (dispatcher->base.waiters && length < dispatcher->threshold))
		return BAD_STATE(DAT_INVALID_STATE_EVD_IN_USE);
	length = MAX(length, SHORTEST);
	DAT_EVENT *ring = malloc(length * sizeof *ring);

	if (!ring)
		return NO_MEMORY;
	for (int i = 0; i < dispatcher->count; i++)
		ring[i] = dispatcher->ring[(dispatcher->first + i) % dispatcher->capacity];
	free(dispatcher->ring);
	dispatcher->ring = ring;
	dispatcher->capacity = length;
	dispatcher->first = 0;
	return DAT_SUCCESS;
}

DAT_RETURN dispatcher_new(struct adapter *adapter, DAT_COUNT length, DAT_EVD_FLAGS flags,
			  struct dispatcher **made)
{
	struct dispatcher *dispatcher =
		object_new(adapter, DAT_HANDLE_TYPE_EVD, sizeof *dispatcher);

	if (!dispatcher)
		return NO_MEMORY;
	dispatcher->flags = flags;
	DAT_RETURN result = resize(dispatcher, length);

	if (result)
		object_free(&dispatcher->base);
	else
		*made = dispatcher;
	return result;
}

void dispatcher_free(struct object *object)
{
	struct dispatcher *dispatcher = (struct dispatcher *)object;

	if (object->adapter->async == dispatcher)
		object->adapter->async = NULL;
	notifier_attach(dispatcher, NULL);
	free(dispatcher->ring);
	object_free(object);
}

struct dispatcher *dispatcher_find(struct adapter *adapter, DAT_EVD_HANDLE handle,
				   DAT_EVD_FLAGS flags)
{
	struct dispatcher *dispatcher = object_find(adapter, handle, DAT_HANDLE_TYPE_EVD);

	return dispatcher && dispatcher->flags & flags ? dispatcher : NULL;
}

static void report_overflow(struct dispatcher *dispatcher)
{
	struct adapter *adapter = dispatcher->base.adapter;

	if (!dispatcher->overflowed && dispatcher != adapter->async)
		dispatcher_post_async(adapter, DAT_ASYNC_ERROR_EVD_OVERFLOW, dispatcher,
				      DAT_EVD_OVERFLOW_ERROR);
	dispatcher->overflowed = true;
}

bool dispatcher_post(struct dispatcher *dispatcher, const DAT_EVENT *event, bool notify)
{
	if (!dispatcher)
		return true;
	if (dispatcher->count == dispatcher->capacity) {
		report_overflow(dispatcher);
		return false;
	}
	int place = dispatcher->first + dispatcher->count++;

	if (place >= dispatcher->capacity)
		place -= dispatcher->capacity;
	dispatcher->ring[place] = *event;
	dispatcher->ring[place].evd_handle = dispatcher;
	if (!notify)
		return true;
	dispatcher->notifying = dispatcher->count;
	if (dispatcher->base.waiters && dispatcher->count >= dispatcher->threshold)
		pthread_cond_signal(&dispatcher->base.changed);
	notifier_update(dispatcher, true);
	return true;
}

void dispatcher_post_async(struct adapter *adapter, DAT_EVENT_NUMBER number, DAT_HANDLE subject,
			   DAT_COUNT reason)
{
	DAT_EVENT event = { number, .event_data.asynch_error_event_data = { subject, reason } };

	dispatcher_post(adapter->async, &event, true);
}

static void take(struct dispatcher *dispatcher, DAT_EVENT *event)
{
	*event = dispatcher->ring[dispatcher->first];
	/* Starting over when empty keeps a long queue's few busy entries in the cache. */
	if (!--dispatcher->count || ++dispatcher->first == dispatcher->capacity)
		dispatcher->first = 0;
	dispatcher->notifying -= dispatcher->notifying > 0;
	dispatcher->overflowed = false;
}

DAT_RETURN dapl_evd_create(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_CNO_HANDLE cno,
			   DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	ENTER_ADAPTER(ia);
	struct notifier *notifier = object_find(adapter, cno, DAT_HANDLE_TYPE_CNO);
	struct dispatcher *dispatcher;

	if (cno && !notifier)
		return object_invalid(DAT_HANDLE_TYPE_CNO);
	if (!flags ||
	    flags & ~(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG | DAT_EVD_EXTENSION_BASE))
		return BAD_ARGUMENT(4);
	if (!evd)
		return BAD_ARGUMENT(5);
	DAT_RETURN result = dispatcher_new(adapter, length, flags, &dispatcher);

	if (result)
		return result;
	if (!adapter->async && flags & DAT_EVD_ASYNC_FLAG)
		adapter->async = dispatcher;
	notifier_attach(dispatcher, notifier);
	*evd = dispatcher;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *answer)
{
	ENTER_DISPATCHER(evd);
	CHECK_QUERY(mask, DAT_EVD_FIELD_ALL, answer);
	*answer = (DAT_EVD_PARAM){
		.ia_handle = adapter_handle(adapter),
		.evd_qlen = dispatcher->capacity,
		.evd_state =
			(dispatcher->disabled ? DAT_EVD_STATE_DISABLED : DAT_EVD_STATE_ENABLED) |
			(dispatcher->unwaitable ? DAT_EVD_STATE_UNWAITABLE
						: DAT_EVD_STATE_WAITABLE),
		.cno_handle = dispatcher->notifier,
		.evd_flags = dispatcher->flags,
	};
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno)
{
	ENTER_DISPATCHER(evd);
	struct notifier *notifier = object_find(adapter, cno, DAT_HANDLE_TYPE_CNO);

	if (cno && !notifier)
		return object_invalid(DAT_HANDLE_TYPE_CNO);
	notifier_attach(dispatcher, notifier);
	return DAT_SUCCESS;
}

static DAT_RETURN set_disabled(DAT_EVD_HANDLE evd, bool disabled)
{
	ENTER_DISPATCHER(evd);
	dispatcher->disabled = disabled;
	notifier_update(dispatcher, false);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_enable(DAT_EVD_HANDLE evd)
{
	return set_disabled(evd, false);
}

DAT_RETURN dapl_evd_disable(DAT_EVD_HANDLE evd)
{
	return set_disabled(evd, true);
}

DAT_RETURN dapl_evd_set_unwaitable(DAT_EVD_HANDLE evd)
{
	ENTER_DISPATCHER(evd);
	dispatcher->unwaitable = dispatcher->interrupted = true;
	pthread_cond_signal(&dispatcher->base.changed);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_clear_unwaitable(DAT_EVD_HANDLE evd)
{
	ENTER_DISPATCHER(evd);
	dispatcher->unwaitable = false;
	return DAT_SUCCESS;
}

static bool wait_is_over(struct object *object)
{
	const struct dispatcher *dispatcher = (struct dispatcher *)object;

	return dispatcher->interrupted ||
	       (dispatcher->notifying && dispatcher->count >= dispatcher->threshold);
}

static DAT_RETURN await(struct dispatcher *dispatcher, DAT_TIMEOUT timeout, DAT_COUNT threshold)
{
	dispatcher->threshold = threshold;
	dispatcher->interrupted = false;
	dispatcher->base.waiters = 1;
	notifier_update(dispatcher, false);
	DAT_RETURN result = progress_wait(&dispatcher->base, wait_is_over, timeout);

	if (DAT_GET_TYPE(result) == DAT_ABORT)
		return result;
	dispatcher->base.waiters = 0;
	return dispatcher->interrupted ? BAD_STATE(DAT_INVALID_STATE_EVD_UNWAITABLE) : result;
}

DAT_RETURN dapl_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			 DAT_EVENT *event, DAT_COUNT *more)
{
	ENTER_DISPATCHER(evd);
	if (threshold <= 0 || threshold > dispatcher->capacity)
		return BAD_ARGUMENT(3);
	if (!event)
		return BAD_ARGUMENT(4);
	if (dispatcher->base.waiters)
		return BAD_STATE(DAT_INVALID_STATE_EVD_WAITER);
	if (dispatcher->unwaitable)
		return BAD_STATE(DAT_INVALID_STATE_EVD_UNWAITABLE);
	DAT_RETURN result = dispatcher->count >= threshold ? DAT_SUCCESS
							   : await(dispatcher, timeout, threshold);

	if (DAT_GET_TYPE(result) == DAT_ABORT)
		return result;
	if (!result)
		take(dispatcher, event);
	notifier_update(dispatcher, false);
	GIVE(more, dispatcher->count);
	return result;
}

DAT_RETURN dapl_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	ENTER_DISPATCHER(evd);
	if (!event)
		return BAD_ARGUMENT(2);
	if (dispatcher->base.waiters)
		return BAD_STATE(DAT_INVALID_STATE_EVD_WAITER);
	if (!dispatcher->count)
		progress_poll(adapter);
	if (!dispatcher->count)
		return DAT_QUEUE_EMPTY; /* without the error class: programs compare it with == */
	take(dispatcher, event);
	notifier_update(dispatcher, false);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT length)
{
	ENTER_DISPATCHER(evd);
	return resize(dispatcher, length);
}

DAT_RETURN dapl_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	ENTER_DISPATCHER(evd);
	if (!(dispatcher->flags & DAT_EVD_SOFTWARE_FLAG))
		return object_invalid(DAT_HANDLE_TYPE_EVD);
	if (!event || event->event_number != DAT_SOFTWARE_EVENT)
		return BAD_ARGUMENT(2);
	if (dispatcher->count == dispatcher->capacity)
		return FAILURE(DAT_QUEUE_FULL, DAT_NO_SUBTYPE);
	dispatcher_post(dispatcher, event, true);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_evd_free(DAT_EVD_HANDLE evd)
{
	ENTER_DISPATCHER(evd);
	if (dispatcher->base.users)
		return BAD_STATE(DAT_INVALID_STATE_EVD_IN_USE);
	if (dispatcher->base.waiters)
		return BAD_STATE(DAT_INVALID_STATE_EVD_WAITER);
	dispatcher_free(&dispatcher->base);
	return DAT_SUCCESS;
}
