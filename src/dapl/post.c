/* The calls that post work to an endpoint, with the InfiniBand extensions. */
#include "dapl/connection.h"
#include "dapl/progress.h"

#define KNOWN_FLAGS (2 * DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG - 1)
#define QUEUE_IS_FULL FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEP)
#define BAD_LENGTH FAILURE(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE)

DAT_RETURN post_prepare(struct endpoint *endpoint, enum work_kind kind, DAT_DTO_COOKIE cookie,
			DAT_COMPLETION_FLAGS flags, struct work **work)
{
	struct adapter *adapter = endpoint->base.adapter;
	DAT_RETURN result = state_allows(endpoint->state, ON_POST);

	if (result)
		return result;
	if (flags & ~KNOWN_FLAGS)
		return BAD_ARGUMENT(5);
	/* Suppressed requests may have finished without anybody looking. */
	if (endpoint->requests.count >= endpoint->attributes.max_request_dtos)
		progress_poll(adapter);
	if (endpoint->requests.count >= endpoint->attributes.max_request_dtos)
		return QUEUE_IS_FULL;
	*work = work_new(adapter, kind, cookie, flags);
	return *work ? DAT_SUCCESS : NO_MEMORY;
}

DAT_RETURN post_submit(struct endpoint *endpoint, struct work *work, DAT_RETURN result)
{
	if (result) {
		work_free(endpoint->base.adapter, work);
	} else if (endpoint->connection) {
		work_push(&endpoint->requests, work);
		requester_add(endpoint->connection, work);
	} else {
		endpoint_complete(endpoint, work, DAT_DTO_ERR_FLUSHED, true);
	}
	return result;
}

DAT_RETURN dapl_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	ENTER_ENDPOINT(ep);
	if (endpoint->shared || !endpoint->zone)
		return BAD_STATE(endpoint->shared ? DAT_INVALID_STATE_SRQ_IN_USE
						  : DAT_INVALID_STATE_EP_PZ);
	if (flags & ~KNOWN_FLAGS)
		return BAD_ARGUMENT(5);
	if (endpoint_receives(endpoint) >= endpoint->attributes.max_recv_dtos)
		return QUEUE_IS_FULL;
	struct work *work = work_new(adapter, WORK_RECEIVE, cookie, flags);

	if (!work)
		return NO_MEMORY;
	DAT_RETURN result = work_add(work, endpoint->zone, count, local);

	if (result || endpoint->state == DAT_EP_STATE_DISCONNECTED)
		return post_submit(endpoint, work, result);
	work_push(&endpoint->receives, work);
	endpoint_check_watermarks(endpoint);
	if (endpoint->connection && endpoint->connection->backlog_size)
		connection_touch(endpoint->connection);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ep_post_send_with_invalidate(DAT_EP_HANDLE ep, DAT_COUNT count,
					     DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
					     DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					     DAT_RMR_CONTEXT key)
{
	ENTER_ENDPOINT(ep);
	struct work *work;
	DAT_RETURN result = post_prepare(endpoint, WORK_SEND, cookie, flags, &work);

	if (result)
		return result;
	if (invalidate) {
		work->invalidate = work->needs_acknowledgement = true;
		work->key = key;
		work->flags |=
			DAT_COMPLETION_BARRIER_FENCE_FLAG; /* earlier reads may use the key */
	}
	return post_submit(endpoint, work, work_add(work, endpoint->zone, count, local));
}
DAPL_EXPORT(ep_post_send_with_invalidate);

DAT_RETURN dapl_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return dapl_ep_post_send_with_invalidate(ep, count, local, cookie, flags, DAT_FALSE, 0);
}

/* The arguments of an operation on remote memory. */
struct access {
	enum work_kind kind;
	DAT_COUNT count;
	const DAT_LMR_TRIPLET *local;
	DAT_DTO_COOKIE cookie;
	const DAT_RMR_TRIPLET *remote;
	DAT_COMPLETION_FLAGS flags;
	const DAT_RMR_TRIPLET *sink; /* in place of `local` */
	uint32_t immediate;
	uint64_t operands[2];
};

static DAT_RETURN add_sink(struct endpoint *endpoint, struct work *work,
			   const DAT_RMR_TRIPLET *sink)
{
	struct grant *grant = grant_find(endpoint->base.adapter, sink->rmr_context);

	if (!endpoint_may(endpoint, grant, DAT_MEM_PRIV_REMOTE_WRITE_FLAG))
		return FAILURE(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_WRITE);
	return work_add_granted(work, endpoint->zone, grant, sink->virtual_address,
				sink->segment_length);
}

/* A write moves all of the local memory, and a read all of the remote. */
static DAT_RETURN set_length(struct work *work, const DAT_RMR_TRIPLET *remote)
{
	if (work_is_write(work))
		return work->length <= remote->segment_length ? DAT_SUCCESS : BAD_LENGTH;
	uint32_t length = work->kind == WORK_READ ? remote->segment_length : sizeof(uint64_t);

	if (work->length < length)
		return BAD_LENGTH;
	work->length = length;
	return DAT_SUCCESS;
}

static DAT_RETURN post_access(DAT_EP_HANDLE ep, const struct access *access)
{
	ENTER_ENDPOINT(ep);
	struct work *work;

	if (!access->remote)
		return BAD_ARGUMENT(5);
	DAT_RETURN result =
		post_prepare(endpoint, access->kind, access->cookie, access->flags, &work);

	if (result)
		return result;
	work->key = access->remote->rmr_context;
	work->address = access->remote->virtual_address;
	work->immediate = access->immediate;
	work->needs_acknowledgement = work_is_write(work);
	memcpy(work->operands, access->operands, sizeof work->operands);
	result = access->sink ? add_sink(endpoint, work, access->sink)
			      : work_add(work, endpoint->zone, access->count, access->local);
	return post_submit(endpoint, work, result ?: set_length(work, access->remote));
}

DAT_RETURN dapl_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				   DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				   DAT_COMPLETION_FLAGS flags)
{
	return post_access(ep, &(struct access){ WORK_WRITE, count, local, cookie, remote, flags });
}

DAT_RETURN dapl_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	return post_access(ep, &(struct access){ WORK_READ, count, local, cookie, remote, flags });
}

DAT_RETURN dapl_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *sink,
					 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					 DAT_COMPLETION_FLAGS flags)
{
	if (!sink)
		return BAD_ARGUMENT(2);
	return post_access(ep, &(struct access){ WORK_READ, 0, NULL, cookie, remote, flags, sink });
}
DAPL_EXPORT(ep_post_rdma_read_to_rmr);

DAT_RETURN dapl_handle_extendedop(DAT_HANDLE ep, DAT_EXTENDED_OP operation, va_list arguments)
{
	struct access access = { .count = 1 };

	switch (operation) {
	case DAT_IB_RDMA_WRITE_IMMED_OP:
		access.kind = WORK_WRITE_IMMEDIATE;
		access.count = va_arg(arguments, DAT_COUNT);
		break;
	case DAT_IB_FETCH_AND_ADD_OP:
		access.kind = WORK_FETCH_ADD;
		access.operands[0] = va_arg(arguments, DAT_UINT64);
		break;
	case DAT_IB_CMP_AND_SWAP_OP:
		access.kind = WORK_COMPARE_SWAP;
		access.operands[0] = va_arg(arguments, DAT_UINT64);
		access.operands[1] = va_arg(arguments, DAT_UINT64);
		break;
	default:
		return FAILURE(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE);
	}
	access.local = va_arg(arguments, DAT_LMR_TRIPLET *);
	access.cookie = va_arg(arguments, DAT_DTO_COOKIE);
	access.remote = va_arg(arguments, DAT_RMR_TRIPLET *);
	if (access.kind == WORK_WRITE_IMMEDIATE)
		access.immediate = va_arg(arguments, DAT_UINT32);
	access.flags = va_arg(arguments, DAT_COMPLETION_FLAGS);
	return post_access(ep, &access);
}
