/* Notification objects. One stays triggered while a dispatcher has events, so none is missed. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "dapl/events.h"
#include "dapl/progress.h"

#define ENTER_NOTIFIER(handle) ENTER(notifier, notifier, handle, DAT_HANDLE_TYPE_CNO)

static void set_ready(struct dispatcher *dispatcher, bool ready)
{
	struct notifier *notifier = dispatcher->notifier;
	bool was_idle = TAILQ_EMPTY(&notifier->ready);
	eventfd_t count;

	if (ready == dispatcher->ready)
		return;
	dispatcher->ready = ready;
	if (ready) {
		TAILQ_INSERT_TAIL(&notifier->ready, dispatcher, ready_place);
		pthread_cond_broadcast(&notifier->base.changed);
	} else {
		TAILQ_REMOVE(&notifier->ready, dispatcher, ready_place);
	}
	if (notifier->descriptor >= 0 && was_idle)
		eventfd_write(notifier->descriptor, 1);
	else if (notifier->descriptor >= 0 && TAILQ_EMPTY(&notifier->ready))
		eventfd_read(notifier->descriptor, &count);
}

void notifier_update(struct dispatcher *dispatcher, bool arrival)
{
	struct notifier *notifier = dispatcher->notifier;

	if (!notifier)
		return;
	bool ready = dispatcher->notifying && !dispatcher->disabled && !dispatcher->base.waiters;

	if (ready && (arrival || !dispatcher->ready)) {
		notifier->latest = dispatcher;
		if (notifier->agent.proxy_agent_func && !notifier->agent_cause) {
			notifier->agent_cause = dispatcher;
			progress_call_agents(notifier->base.adapter);
		}
	}
	set_ready(dispatcher, ready);
}

void notifier_attach(struct dispatcher *dispatcher, struct notifier *notifier)
{
	struct notifier *old = dispatcher->notifier;

	if (old) {
		set_ready(dispatcher, false);
		if (old->latest == dispatcher)
			old->latest = NULL;
		if (old->agent_cause == dispatcher)
			old->agent_cause = NULL;
	}
	object_use(old, -1);
	object_use(notifier, +1);
	dispatcher->notifier = notifier;
	notifier_update(dispatcher, false);
}

static struct notifier *find_due(struct adapter *adapter)
{
	struct object *object;

	each(object, &adapter->objects[DAT_HANDLE_TYPE_CNO], place)
		if (((struct notifier *)object)->agent_cause)
			break;
	return (struct notifier *)object;
}

/* An agent is called once, and must be set again to be called again. */
void notifiers_call_agents(struct adapter *adapter)
{
	for (struct notifier *notifier; (notifier = find_due(adapter));) {
		DAT_OS_WAIT_PROXY_AGENT agent = notifier->agent;
		DAT_EVD_HANDLE cause = notifier->agent_cause;

		notifier->agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
		notifier->agent_cause = NULL;
		pthread_mutex_unlock(&adapter->lock);
		if (agent.proxy_agent_func)
			agent.proxy_agent_func(agent.instance_data, cause);
		adapter_lock(adapter);
	}
}

void notifier_free(struct object *object)
{
	struct notifier *notifier = (struct notifier *)object;

	if (notifier->descriptor >= 0)
		close(notifier->descriptor);
	object_free(object);
}

DAT_RETURN dapl_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno)
{
	ENTER_ADAPTER(ia);
	if (!cno)
		return BAD_ARGUMENT(3);
	struct notifier *notifier = object_new(adapter, DAT_HANDLE_TYPE_CNO, sizeof *notifier);

	if (!notifier)
		return NO_MEMORY;
	notifier->agent = agent;
	notifier->descriptor = -1;
	TAILQ_INIT(&notifier->ready);
	*cno = notifier;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_cno_fd_create(DAT_IA_HANDLE ia, DAT_FD *fd, DAT_CNO_HANDLE *cno)
{
	if (!fd)
		return BAD_ARGUMENT(2);
	int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (descriptor < 0)
		return NO_MEMORY;
	DAT_RETURN result = dapl_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, cno);

	if (result)
		close(descriptor);
	else
		*fd = ((struct notifier *)*cno)->descriptor = descriptor;
	return result;
}
DAPL_EXPORT(cno_fd_create);

DAT_RETURN dapl_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent)
{
	ENTER_NOTIFIER(cno);
	notifier->agent = agent;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *answer)
{
	ENTER_NOTIFIER(cno);
	/* The header's value for all fields does not include the others. */
	CHECK_QUERY(mask, DAT_CNO_FIELD_ALL | DAT_CNO_FIELD_PROXY, answer);
	*answer = (DAT_CNO_PARAM){ adapter_handle(adapter), DAT_PROXY_TYPE_NONE };
	if (notifier->descriptor >= 0) {
		answer->proxy_type = DAT_PROXY_TYPE_FD;
		answer->proxy.fd = notifier->descriptor;
	} else if (notifier->agent.proxy_agent_func) {
		answer->proxy_type = DAT_PROXY_TYPE_AGENT;
		answer->proxy.agent = notifier->agent;
	}
	return DAT_SUCCESS;
}

static bool is_triggered(struct object *object)
{
	return !TAILQ_EMPTY(&((struct notifier *)object)->ready);
}

DAT_RETURN dapl_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	ENTER_NOTIFIER(cno);
	if (!evd)
		return BAD_ARGUMENT(3);
	*evd = DAT_HANDLE_NULL;
	notifier->base.waiters++;
	DAT_RETURN result = progress_wait(&notifier->base, is_triggered, timeout);

	if (DAT_GET_TYPE(result) == DAT_ABORT)
		return result;
	notifier->base.waiters--;
	/* DAT has this call report a timeout as an empty queue. */
	if (result)
		return DAT_QUEUE_EMPTY;
	struct dispatcher *first = TAILQ_FIRST(&notifier->ready);

	/* To the back, so that a busy dispatcher does not hide the others. */
	TAILQ_REMOVE(&notifier->ready, first, ready_place);
	TAILQ_INSERT_TAIL(&notifier->ready, first, ready_place);
	*evd = first;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_cno_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE *evd)
{
	ENTER_NOTIFIER(cno);
	if (!evd)
		return BAD_ARGUMENT(2);
	struct dispatcher *latest = notifier->latest;

	*evd = latest && latest->ready ? latest : TAILQ_FIRST(&notifier->ready) ?: latest;
	return DAT_SUCCESS;
}
DAPL_EXPORT(cno_trigger);

DAT_RETURN dapl_cno_free(DAT_CNO_HANDLE cno)
{
	ENTER_NOTIFIER(cno);
	if (notifier->base.users || notifier->base.waiters)
		return BAD_STATE(DAT_INVALID_STATE_CNO_IN_USE);
	notifier_free(&notifier->base);
	return DAT_SUCCESS;
}
