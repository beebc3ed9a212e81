/* Shared receive queues. */
#include "dapl/connection.h"

#define ENTER_QUEUE(handle) ENTER(shared_queue, queue, handle, DAT_HANDLE_TYPE_SRQ)

static void check_watermark(struct shared_queue *queue)
{
	if (!queue->armed || queue->receives.count >= queue->attributes.low_watermark)
		return;
	queue->armed = false;
	dispatcher_post_async(queue->base.adapter, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, queue,
			      DAT_SRQ_LOW_WATERMARK_EVENT);
}

struct work *shared_queue_claim(struct shared_queue *queue)
{
	struct work *work = work_pop(&queue->receives);

	if (work) {
		queue->claimed++;
		check_watermark(queue);
	}
	return work;
}

DAT_RETURN dapl_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *wanted,
			   DAT_SRQ_HANDLE *srq)
{
	ENTER_ADAPTER(ia);
	if (!object_find(adapter, pz, DAT_HANDLE_TYPE_PZ))
		return object_invalid(DAT_HANDLE_TYPE_PZ);
	if (!wanted || wanted->max_recv_dtos <= 0 || wanted->max_recv_dtos > MAX_WORK ||
	    wanted->max_recv_iov < 0 || wanted->max_recv_iov > MAX_SEGMENTS ||
	    wanted->low_watermark < 0 || wanted->low_watermark > wanted->max_recv_dtos)
		return BAD_ARGUMENT(3);
	if (!srq)
		return BAD_ARGUMENT(4);
	struct shared_queue *queue = object_new(adapter, DAT_HANDLE_TYPE_SRQ, sizeof *queue);

	if (!queue)
		return NO_MEMORY;
	queue->zone = pz;
	queue->attributes = *wanted;
	queue->armed = true;
	TAILQ_INIT(&queue->starved);
	object_use(pz, +1);
	*srq = queue;
	return DAT_SUCCESS;
}

static int outstanding(const struct shared_queue *queue)
{
	return queue->receives.count + queue->claimed;
}

DAT_RETURN dapl_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			      DAT_DTO_COOKIE cookie)
{
	ENTER_QUEUE(srq);
	if (outstanding(queue) >= queue->attributes.max_recv_dtos)
		return FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_SRQ);
	struct work *work = work_new(adapter, WORK_RECEIVE, cookie, DAT_COMPLETION_DEFAULT_FLAG);

	if (!work)
		return NO_MEMORY;
	DAT_RETURN result = work_add(work, queue->zone, count, local);

	if (result) {
		work_free(adapter, work);
		return result;
	}
	work_push(&queue->receives, work);
	while (queue->receives.count && !TAILQ_EMPTY(&queue->starved))
		responder_feed(TAILQ_FIRST(&queue->starved));
	return DAT_SUCCESS;
}

DAT_RETURN dapl_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *answer)
{
	ENTER_QUEUE(srq);
	CHECK_QUERY(mask, DAT_SRQ_FIELD_ALL, answer);
	*answer = (DAT_SRQ_PARAM){
		.ia_handle = adapter_handle(adapter),
		.srq_state = DAT_SRQ_STATE_OPERATIONAL,
		.pz_handle = queue->zone,
		.max_recv_dtos = queue->attributes.max_recv_dtos,
		.max_recv_iov = queue->attributes.max_recv_iov,
		.low_watermark = queue->attributes.low_watermark,
		.available_dto_count = queue->receives.count,
		.outstanding_dto_count = outstanding(queue),
	};
	return DAT_SUCCESS;
}

DAT_RETURN dapl_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT size)
{
	ENTER_QUEUE(srq);
	if (size <= 0 || size > MAX_WORK)
		return BAD_ARGUMENT(2);
	if (size < outstanding(queue) || size < queue->attributes.low_watermark)
		return BAD_STATE(DAT_INVALID_STATE_SRQ_IN_USE);
	queue->attributes.max_recv_dtos = size;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT watermark)
{
	ENTER_QUEUE(srq);
	if (watermark < 0 || watermark > queue->attributes.max_recv_dtos)
		return BAD_ARGUMENT(2);
	queue->attributes.low_watermark = watermark;
	queue->armed = true;
	check_watermark(queue);
	return DAT_SUCCESS;
}

void shared_queue_free(struct object *object)
{
	struct shared_queue *queue = (struct shared_queue *)object;

	for (struct work *work; (work = work_pop(&queue->receives));)
		work_free(object->adapter, work);
	object_use(queue->zone, -1);
	object_free(object);
}

DAT_RETURN dapl_srq_free(DAT_SRQ_HANDLE srq)
{
	ENTER_QUEUE(srq);
	if (queue->base.users)
		return BAD_STATE(DAT_INVALID_STATE_SRQ_IN_USE);
	shared_queue_free(&queue->base);
	return DAT_SUCCESS;
}
