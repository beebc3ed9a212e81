/* The events by which an endpoint reports on its work and its connection. */
#include "dapl/connection.h"

enum { PLAIN = -1 };

static const struct {
	int operation;
	int extension;
} reports[] = {
	[WORK_RECEIVE] = { DAT_DTO_RECEIVE, PLAIN },
	[WORK_SEND] = { DAT_DTO_SEND, PLAIN },
	[WORK_WRITE] = { DAT_DTO_RDMA_WRITE, PLAIN },
	[WORK_WRITE_IMMEDIATE] = { DAT_IB_DTO_RDMA_WRITE_IMMED, DAT_IB_RDMA_WRITE_IMMED },
	[WORK_READ] = { DAT_DTO_RDMA_READ, PLAIN },
	[WORK_FETCH_ADD] = { DAT_IB_DTO_FETCH_ADD, DAT_IB_FETCH_AND_ADD },
	[WORK_COMPARE_SWAP] = { DAT_IB_DTO_CMP_SWAP, DAT_IB_CMP_AND_SWAP },
	[WORK_RECEIVE_IMMEDIATE] = { DAT_IB_DTO_RECV_IMMED, DAT_IB_RDMA_WRITE_IMMED_DATA },
	[WORK_RECEIVE_INVALIDATE] = { DAT_DTO_RECEIVE_WITH_INVALIDATE, PLAIN },
};

static bool is_receive(const struct work *work)
{
	return work->kind == WORK_RECEIVE || work->kind >= WORK_RECEIVE_IMMEDIATE;
}

static void describe(struct endpoint *endpoint, const struct work *work,
		     DAT_DTO_COMPLETION_STATUS status, DAT_EVENT *event)
{
	if (work->kind == WORK_BIND) {
		event->event_number = DAT_RMR_BIND_COMPLETION_EVENT;
		event->event_data.rmr_completion_event_data =
			(DAT_RMR_BIND_COMPLETION_EVENT_DATA){ work->bind.window, work->cookie,
							      status };
		return;
	}
	event->event_number = DAT_DTO_COMPLETION_EVENT;
	event->event_data.dto_completion_event_data = (DAT_DTO_COMPLETION_EVENT_DATA){
		.ep_handle = endpoint,
		.user_cookie = work->cookie,
		.status = status,
		.transfered_length = status ? 0 : work->moved,
		.operation = reports[work->kind].operation,
		.rmr_context = work->kind == WORK_RECEIVE_INVALIDATE ? work->key : 0,
	};
	if (reports[work->kind].extension == PLAIN)
		return;
	DAT_IB_EXTENSION_EVENT_DATA extension = { reports[work->kind].extension,
						  status ? DAT_IB_OP_ERR : DAT_OP_SUCCESS,
						  .val.immed.data = work->immediate };

	event->event_number = (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT;
	memcpy(event->event_extension_data, &extension, sizeof extension);
}

void endpoint_complete(struct endpoint *endpoint, struct work *work,
		       DAT_DTO_COMPLETION_STATUS status, bool notify)
{
	bool receive = is_receive(work);
	/* A shared queue outlives the endpoint, so the program must get its buffer back. */
	bool wanted = !endpoint->freeing || (receive && endpoint->shared);

	if (wanted && (status || receive || !(work->flags & DAT_COMPLETION_SUPPRESS_FLAG))) {
		DAT_EVENT event = { 0 };

		describe(endpoint, work, status, &event);
		notify = status || (notify && !(work->flags & DAT_COMPLETION_UNSIGNALLED_FLAG));
		if (!dispatcher_post(receive ? endpoint->receive_events : endpoint->request_events,
				     &event, notify) &&
		    endpoint->connection)
			connection_break(endpoint->connection);
	}
	work_free(endpoint->base.adapter, work);
}

int endpoint_receives(const struct endpoint *endpoint)
{
	return endpoint->receives.count + (endpoint->filling != NULL);
}

void endpoint_check_watermarks(struct endpoint *endpoint)
{
	unsigned count = endpoint_receives(endpoint); /* the infinite watermark is all ones */

	if (count > (unsigned)endpoint->soft_watermark) {
		endpoint->soft_watermark = DAT_WATERMARK_INFINITE;
		dispatcher_post_async(endpoint->base.adapter,
				      DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, endpoint,
				      DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	}
	if (count > (unsigned)endpoint->hard_watermark && endpoint->connection)
		connection_break(endpoint->connection);
}

struct work *endpoint_claim(struct endpoint *endpoint)
{
	if (endpoint->filling)
		return endpoint->filling;
	if (endpoint->shared) {
		endpoint->filling = shared_queue_claim(endpoint->shared);
		endpoint_check_watermarks(endpoint);
	} else {
		endpoint->filling = work_pop(&endpoint->receives);
	}
	return endpoint->filling;
}

void endpoint_complete_filling(struct endpoint *endpoint, DAT_DTO_COMPLETION_STATUS status,
			       bool notify)
{
	struct work *work = endpoint->filling;

	endpoint->filling = NULL;
	if (endpoint->shared)
		endpoint->shared->claimed--;
	endpoint_complete(endpoint, work, status, notify);
}

/* A bind takes effect before earlier requests complete. One that fails must leave no key behind. */
static void undo_bind(const struct work *work)
{
	struct window *window = work->bind.window;

	if (window->grant && window->grant->key == work->key)
		window_unbind(window);
}

void endpoint_flush(struct endpoint *endpoint)
{
	struct work *work;

	while ((work = work_pop(&endpoint->requests))) {
		if (work->kind == WORK_BIND)
			undo_bind(work);
		endpoint_complete(endpoint, work, work->failure ?: DAT_DTO_ERR_FLUSHED, true);
	}
	if (endpoint->filling)
		endpoint_complete_filling(endpoint,
					  endpoint->filling->failure ?: DAT_DTO_ERR_FLUSHED, true);
	while ((work = work_pop(&endpoint->receives)))
		endpoint_complete(endpoint, work, DAT_DTO_ERR_FLUSHED, true);
}

static void announce(struct endpoint *endpoint, DAT_EVENT_NUMBER number, int private_size)
{
	DAT_EVENT event = { number, .event_data.connect_event_data = {
					    endpoint, private_size,
					    private_size ? endpoint->received.bytes : NULL } };

	dispatcher_post(endpoint->connection_events, &event, true);
}

void endpoint_established(struct endpoint *endpoint)
{
	state_change(&endpoint->state, ON_ESTABLISHED);
	announce(endpoint, DAT_CONNECTION_EVENT_ESTABLISHED,
		 endpoint->dialled ? endpoint->received.size : 0);
}

void endpoint_ended(struct endpoint *endpoint, DAT_EVENT_NUMBER outcome)
{
	bool was_established = !state_allows(endpoint->state, ON_GRACEFUL);

	endpoint->connection = NULL;
	state_change(&endpoint->state, ON_END);
	endpoint_flush(endpoint);
	if (endpoint->freeing)
		return;
	announce(endpoint, outcome,
		 outcome == DAT_CONNECTION_EVENT_PEER_REJECTED ? endpoint->received.size : 0);
	/* This is how programs learn that the endpoint will take no more from its shared queue. */
	if (endpoint->shared && was_established)
		dispatcher_post_async(endpoint->base.adapter, DAT_ASYNC_ERROR_EP_BROKEN, endpoint,
				      DAT_EP_TRANSFER_TO_ERROR);
}
