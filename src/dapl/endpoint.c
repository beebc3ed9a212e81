/* Making, describing, changing and freeing endpoints. */
#include "dapl/connection.h"

#define RECEIVE_FLAGS                                                             \
	(DAT_COMPLETION_SOLICITED_WAIT_FLAG | DAT_COMPLETION_EVD_THRESHOLD_FLAG | \
	 DAT_COMPLETION_UNSIGNALLED_FLAG)
#define CHANGEABLE                                                                                 \
	(DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE | \
	 DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL)

static const DAT_EP_ATTR defaults = {
	.service_type = DAT_SERVICE_TYPE_RC,
	.max_message_size = UINT32_MAX,
	.max_rdma_size = UINT32_MAX,
	.max_recv_dtos = 1024,
	.max_request_dtos = 1024,
	.max_recv_iov = MAX_SEGMENTS,
	.max_request_iov = MAX_SEGMENTS,
	.max_rdma_read_in = MAX_READS,
	.max_rdma_read_out = MAX_READS,
	.srq_soft_hw = DAT_HW_DEFAULT,
	.max_rdma_read_iov = MAX_SEGMENTS,
	.max_rdma_write_iov = MAX_SEGMENTS,
};

struct endpoint *endpoint_new(struct adapter *adapter)
{
	struct endpoint *endpoint = object_new(adapter, DAT_HANDLE_TYPE_EP, sizeof *endpoint);

	if (endpoint) {
		endpoint->serial = ++adapter->endpoints_made;
		endpoint->attributes = defaults;
		endpoint->soft_watermark = endpoint->hard_watermark = DAT_WATERMARK_INFINITE;
	}
	return endpoint;
}

static void use_parts(struct endpoint *endpoint, int change)
{
	object_use(endpoint->zone, change);
	object_use(endpoint->receive_events, change);
	object_use(endpoint->request_events, change);
	object_use(endpoint->connection_events, change);
	object_use(endpoint->shared, change);
}

static bool within(DAT_COUNT value, int most)
{
	return value >= 0 && value <= most;
}

/* Programs leave the attributes that they do not need unset, so only these are held against them.
 */
static DAT_RETURN check_attributes(const DAT_EP_ATTR *wanted, int argument)
{
	if (wanted->service_type != DAT_SERVICE_TYPE_RC)
		return UNSUPPORTED;
	bool good = within(wanted->max_recv_dtos, MAX_WORK) &&
		    within(wanted->max_request_dtos, MAX_WORK) &&
		    within(wanted->max_recv_iov, MAX_SEGMENTS) &&
		    within(wanted->max_request_iov, MAX_SEGMENTS) &&
		    !(wanted->recv_completion_flags & ~RECEIVE_FLAGS);

	return good ? DAT_SUCCESS : BAD_ARGUMENT(argument);
}

static DAT_RETURN check_handles(struct adapter *adapter, const DAT_EP_PARAM *wanted)
{
	const struct {
		DAT_EVD_HANDLE handle;
		DAT_EVD_FLAGS flags;
		DAT_RETURN_SUBTYPE subtype;
	} dispatchers[] = {
		{ wanted->recv_evd_handle, DAT_EVD_DTO_FLAG, DAT_INVALID_HANDLE_EVD_RECV },
		{ wanted->request_evd_handle, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG,
		  DAT_INVALID_HANDLE_EVD_REQUEST },
		{ wanted->connect_evd_handle, DAT_EVD_CONNECTION_FLAG,
		  DAT_INVALID_HANDLE_EVD_CONN },
	};

	if (wanted->pz_handle && !object_find(adapter, wanted->pz_handle, DAT_HANDLE_TYPE_PZ))
		return object_invalid(DAT_HANDLE_TYPE_PZ);
	for (size_t i = 0; i < COUNT_OF(dispatchers); i++)
		if (dispatchers[i].handle &&
		    !dispatcher_find(adapter, dispatchers[i].handle, dispatchers[i].flags))
			return BAD_HANDLE(dispatchers[i].subtype);
	return DAT_SUCCESS;
}

static void configure(struct endpoint *endpoint, const DAT_EP_PARAM *wanted)
{
	DAT_EP_ATTR *attributes = &endpoint->attributes;

	use_parts(endpoint, -1);
	endpoint->zone = wanted->pz_handle;
	endpoint->receive_events = wanted->recv_evd_handle;
	endpoint->request_events = wanted->request_evd_handle;
	endpoint->connection_events = wanted->connect_evd_handle;
	endpoint->shared = wanted->srq_handle;
	use_parts(endpoint, +1);
	if (wanted->ep_attr.srq_soft_hw != attributes->srq_soft_hw && endpoint->shared)
		endpoint->soft_watermark = wanted->ep_attr.srq_soft_hw ?: DAT_WATERMARK_INFINITE;
	*attributes = wanted->ep_attr;
	attributes->ep_transport_specific_count = attributes->ep_provider_specific_count = 0;
	attributes->ep_transport_specific = attributes->ep_provider_specific = NULL;
}

DAT_RETURN endpoint_check_complete(const struct endpoint *endpoint)
{
	if (!endpoint->zone)
		return BAD_STATE(DAT_INVALID_STATE_EP_PZ);
	return endpoint->connection_events ? DAT_SUCCESS
					   : BAD_STATE(DAT_INVALID_STATE_EP_EVD_CONNECT);
}

static DAT_RETURN create(struct adapter *adapter, DAT_EP_PARAM *wanted,
			 const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep)
{
	int argument = wanted->srq_handle ? 7 : 6;

	/* dapltest's limit tests give another adapter's dispatcher, and never connect. */
	bool foreign = object_is(wanted->connect_evd_handle, DAT_HANDLE_TYPE_EVD) &&
		       !object_find(adapter, wanted->connect_evd_handle, DAT_HANDLE_TYPE_EVD);

	if (foreign)
		wanted->connect_evd_handle = NULL;
	wanted->ep_attr = attributes ? *attributes : defaults;
	DAT_RETURN result =
		check_handles(adapter, wanted) ?: check_attributes(&wanted->ep_attr, argument);

	if (result || !ep)
		return result ?: BAD_ARGUMENT(argument + 1);
	struct endpoint *endpoint = endpoint_new(adapter);

	if (!endpoint)
		return NO_MEMORY;
	configure(endpoint, wanted);
	*ep = endpoint;
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receives,
			  DAT_EVD_HANDLE requests, DAT_EVD_HANDLE connections,
			  const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep)
{
	ENTER_ADAPTER(ia);
	DAT_EP_PARAM wanted = { .pz_handle = pz, receives, requests, connections };

	return create(adapter, &wanted, attributes, ep);
}

DAT_RETURN dapl_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receives,
				   DAT_EVD_HANDLE requests, DAT_EVD_HANDLE connections,
				   DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attributes,
				   DAT_EP_HANDLE *ep)
{
	ENTER_ADAPTER(ia);
	DAT_EP_PARAM wanted = { .pz_handle = pz, receives, requests, connections, srq };

	if (!object_find(adapter, srq, DAT_HANDLE_TYPE_SRQ))
		return object_invalid(DAT_HANDLE_TYPE_SRQ);
	return create(adapter, &wanted, attributes, ep);
}

static DAT_EP_PARAM describe(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->base.adapter;

	return (DAT_EP_PARAM){
		.ia_handle = adapter_handle(adapter),
		.ep_state = endpoint->state,
		.comm = { AF_INET, SOCK_STREAM, IPPROTO_TCP },
		.local_ia_address_ptr = (DAT_IA_ADDRESS_PTR)&adapter->settings.address,
		.local_port_qual = endpoint->local_qualifier,
		.remote_ia_address_ptr = (DAT_IA_ADDRESS_PTR)&endpoint->peer,
		.remote_port_qual = endpoint->peer_qualifier,
		.pz_handle = endpoint->zone,
		.recv_evd_handle = endpoint->receive_events,
		.request_evd_handle = endpoint->request_events,
		.connect_evd_handle = endpoint->connection_events,
		.srq_handle = endpoint->shared,
		.ep_attr = endpoint->attributes,
	};
}

DAT_RETURN dapl_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *answer)
{
	ENTER_ENDPOINT(ep);
	CHECK_QUERY(mask, DAT_EP_FIELD_ALL, answer);
	*answer = describe(endpoint);
	return DAT_SUCCESS;
}

#define FIELD(bit, member)                                          \
	{                                                           \
		DAT_EP_FIELD_##bit, offsetof(DAT_EP_PARAM, member), \
			sizeof(((DAT_EP_PARAM *)0)->member)         \
	}
#define ATTRIBUTE(bit, member) FIELD(EP_ATTR_##bit, ep_attr.member)

static const struct {
	DAT_EP_PARAM_MASK bit;
	size_t offset;
	size_t size;
} fields[] = {
	FIELD(PZ_HANDLE, pz_handle),
	FIELD(RECV_EVD_HANDLE, recv_evd_handle),
	FIELD(REQUEST_EVD_HANDLE, request_evd_handle),
	FIELD(CONNECT_EVD_HANDLE, connect_evd_handle),
	ATTRIBUTE(SERVICE_TYPE, service_type),
	ATTRIBUTE(MAX_MESSAGE_SIZE, max_message_size),
	ATTRIBUTE(MAX_RDMA_SIZE, max_rdma_size),
	ATTRIBUTE(QOS, qos),
	ATTRIBUTE(RECV_COMPLETION_FLAGS, recv_completion_flags),
	ATTRIBUTE(REQUEST_COMPLETION_FLAGS, request_completion_flags),
	ATTRIBUTE(MAX_RECV_DTOS, max_recv_dtos),
	ATTRIBUTE(MAX_REQUEST_DTOS, max_request_dtos),
	ATTRIBUTE(MAX_RECV_IOV, max_recv_iov),
	ATTRIBUTE(MAX_REQUEST_IOV, max_request_iov),
	ATTRIBUTE(MAX_RDMA_READ_IN, max_rdma_read_in),
	ATTRIBUTE(MAX_RDMA_READ_OUT, max_rdma_read_out),
	ATTRIBUTE(SRQ_SOFT_HW, srq_soft_hw),
	ATTRIBUTE(MAX_RDMA_READ_IOV, max_rdma_read_iov),
	ATTRIBUTE(MAX_RDMA_WRITE_IOV, max_rdma_write_iov),
};

DAT_RETURN dapl_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *changes)
{
	ENTER_ENDPOINT(ep);
	CHECK_QUERY(mask, CHANGEABLE, changes);
	DAT_EP_PARAM wanted = describe(endpoint);

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (mask & fields[i].bit)
			memcpy((char *)&wanted + fields[i].offset,
			       (const char *)changes + fields[i].offset, fields[i].size);
	DAT_RETURN result = state_allows(endpoint->state, ON_MODIFY)
		?: check_handles(adapter, &wanted)
		?: check_attributes(&wanted.ep_attr, 3);

	if (result)
		return result;
	/* The receives that are posted were checked against the present zone and limit. */
	if (endpoint->receives.count && wanted.pz_handle != endpoint->zone)
		return BAD_STATE(DAT_INVALID_STATE_EP_PZ);
	if (endpoint->receives.count > wanted.ep_attr.max_recv_dtos)
		return BAD_STATE(DAT_INVALID_STATE_EP_NOTREADY);
	configure(endpoint, &wanted);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *receives_idle,
			      DAT_BOOLEAN *requests_idle)
{
	ENTER_ENDPOINT(ep);
	GIVE(state, endpoint->state);
	GIVE(receives_idle, endpoint_receives(endpoint) ? DAT_FALSE : DAT_TRUE);
	GIVE(requests_idle, endpoint->requests.count ? DAT_FALSE : DAT_TRUE);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT *allocated, DAT_COUNT *span)
{
	ENTER_ENDPOINT(ep);
	/* Messages arrive in order, so the span has no gaps. */
	GIVE(allocated, endpoint_receives(endpoint));
	GIVE(span, endpoint_receives(endpoint));
	return DAT_SUCCESS;
}

DAT_RETURN dapl_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft, DAT_COUNT hard)
{
	ENTER_ENDPOINT(ep);
	if (soft < DAT_WATERMARK_INFINITE || hard < DAT_WATERMARK_INFINITE)
		return BAD_ARGUMENT(soft < DAT_WATERMARK_INFINITE ? 2 : 3);
	endpoint->soft_watermark = endpoint->attributes.srq_soft_hw = soft;
	endpoint->hard_watermark = hard;
	endpoint_check_watermarks(endpoint);
	return DAT_SUCCESS;
}

void endpoint_free(struct object *object)
{
	struct endpoint *endpoint = (struct endpoint *)object;

	endpoint->freeing = true;
	if (!endpoint_abort(endpoint))
		return;
	endpoint_flush(endpoint);
	use_parts(endpoint, -1);
	object_free(object);
}

DAT_RETURN dapl_ep_free(DAT_EP_HANDLE ep)
{
	ENTER_ENDPOINT(ep);
	DAT_RETURN result = state_allows(endpoint->state, ON_FREE);

	if (!result)
		endpoint_free(&endpoint->base);
	return result;
}
