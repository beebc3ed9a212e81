#include "dapl/service.h"
#include "dapl/connection.h"

struct service *service_find(struct adapter *adapter, DAT_CONN_QUAL qualifier)
{
	static const int kinds[] = { DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP,
				     DAT_HANDLE_TYPE_CSP };
	struct object *object;

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		each(object, &adapter->objects[kinds[i]], place) {
			struct service *service = (struct service *)object;

			if (service->qualifier == qualifier && !service->spent)
				return service;
		}
	}
	return NULL;
}

/* With `any`, the qualifier is an output. */
static DAT_RETURN create(struct adapter *adapter, DAT_HANDLE_TYPE kind, DAT_CONN_QUAL *qualifier,
			 bool any, DAT_EVD_HANDLE evd, DAT_HANDLE *made)
{
	struct dispatcher *events = dispatcher_find(adapter, evd, DAT_EVD_CR_FLAG);
	uint16_t port = any ? 0 : qualifier_port(*qualifier);

	if (!events)
		return BAD_HANDLE(DAT_INVALID_HANDLE_EVD_CR);
	if (!made)
		return BAD_ARGUMENT(5);
	struct service *service = object_new(adapter, kind, sizeof *service);

	if (!service)
		return NO_MEMORY;
	int error = listener_open(adapter->network, &port, &service->listener);

	if (error) {
		object_free(&service->base);
		if (error == -EADDRINUSE)
			return FAILURE(any ? DAT_CONN_QUAL_UNAVAILABLE : DAT_CONN_QUAL_IN_USE,
				       DAT_NO_SUBTYPE);
		return FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
	}
	if (any)
		*qualifier = port;
	service->qualifier = *qualifier;
	service->events = events;
	object_use(events, +1);
	*made = service;
	return DAT_SUCCESS;
}

/* Requests that have been delivered stay valid. */
void service_free(struct object *object)
{
	struct service *service = (struct service *)object;

	if (service->endpoint && !service->spent)
		state_change(&service->endpoint->state, ON_UNRESERVE);
	listener_close(service->listener);
	object_use(service->events, -1);
	object_free(object);
}

static DAT_RETURN free_kind(DAT_HANDLE handle, int kind)
{
	ENTER(object, service, handle, kind);
	service_free(service);
	return DAT_SUCCESS;
}

static DAT_RETURN create_public(DAT_IA_HANDLE ia, DAT_CONN_QUAL *qualifier, bool any,
				DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	ENTER_ADAPTER(ia);
	if (!qualifier)
		return BAD_ARGUMENT(2);
	if (flags != DAT_PSP_CONSUMER_FLAG && flags != DAT_PSP_PROVIDER_FLAG)
		return BAD_ARGUMENT(4);
	DAT_RETURN result = create(adapter, DAT_HANDLE_TYPE_PSP, qualifier, any, evd, psp);

	if (!result)
		((struct service *)*psp)->flags = flags;
	return result;
}

DAT_RETURN dapl_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd,
			   DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	return create_public(ia, &qualifier, false, evd, flags, psp);
}

DAT_RETURN dapl_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *qualifier, DAT_EVD_HANDLE evd,
			       DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	return create_public(ia, qualifier, true, evd, flags, psp);
}

DAT_RETURN dapl_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *answer)
{
	ENTER(service, service, psp, DAT_HANDLE_TYPE_PSP);
	CHECK_QUERY(mask, DAT_PSP_FIELD_ALL, answer);
	*answer = (DAT_PSP_PARAM){ adapter_handle(adapter), service->qualifier, service->events,
				   service->flags };
	return DAT_SUCCESS;
}

DAT_RETURN dapl_psp_free(DAT_PSP_HANDLE psp)
{
	return free_kind(psp, DAT_HANDLE_TYPE_PSP);
}

DAT_RETURN dapl_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep,
			   DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp)
{
	ENTER_ADAPTER(ia);
	struct endpoint *endpoint = object_find(adapter, ep, DAT_HANDLE_TYPE_EP);

	if (!endpoint)
		return object_invalid(DAT_HANDLE_TYPE_EP);
	DAT_RETURN result =
		state_allows(endpoint->state, ON_RESERVE)
			?: create(adapter, DAT_HANDLE_TYPE_RSP, &qualifier, false, evd, rsp);

	if (result)
		return result;
	((struct service *)*rsp)->endpoint = endpoint;
	state_change(&endpoint->state, ON_RESERVE);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *answer)
{
	ENTER(service, service, rsp, DAT_HANDLE_TYPE_RSP);
	CHECK_QUERY(mask, DAT_RSP_FIELD_ALL, answer);
	*answer = (DAT_RSP_PARAM){ adapter_handle(adapter), service->qualifier, service->events,
				   service->endpoint };
	return DAT_SUCCESS;
}

DAT_RETURN dapl_rsp_free(DAT_RSP_HANDLE rsp)
{
	return free_kind(rsp, DAT_HANDLE_TYPE_RSP);
}

/* The address is the adapter's, or the wildcard, which here means the same. */
DAT_RETURN dapl_csp_create(DAT_IA_HANDLE ia, DAT_COMM *communicator, DAT_IA_ADDRESS_PTR address,
			   DAT_EVD_HANDLE evd, DAT_CSP_HANDLE *csp)
{
	ENTER_ADAPTER(ia);
	const struct sockaddr_in *wanted = (const struct sockaddr_in *)address;

	if (!communicator || !address)
		return BAD_ARGUMENT(communicator ? 3 : 2);
	if (communicator->domain != AF_INET || communicator->type != SOCK_STREAM)
		return FAILURE(DAT_COMM_NOT_SUPPORTED, DAT_NO_SUBTYPE);
	if (wanted->sin_family != AF_INET ||
	    (wanted->sin_addr.s_addr &&
	     wanted->sin_addr.s_addr != adapter->settings.address.sin_addr.s_addr))
		return FAILURE(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);
	DAT_CONN_QUAL port = ntohs(wanted->sin_port);
	DAT_RETURN result = create(adapter, DAT_HANDLE_TYPE_CSP, &port, !port, evd, csp);

	if (result)
		return DAT_GET_TYPE(result) == DAT_CONN_QUAL_IN_USE
			       ? FAILURE(DAT_PORT_IN_USE, DAT_NO_SUBTYPE)
			       : result;
	struct service *service = *csp;

	service->communicator = *communicator;
	service->address = adapter->settings.address;
	service->address.sin_port = htons(port);
	return DAT_SUCCESS;
}
DAPL_EXPORT(csp_create);

DAT_RETURN dapl_csp_query(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *answer)
{
	ENTER(service, service, csp, DAT_HANDLE_TYPE_CSP);
	CHECK_QUERY(mask, DAT_CSP_FIELD_ALL, answer);
	*answer = (DAT_CSP_PARAM){ adapter_handle(adapter), &service->communicator,
				   (DAT_IA_ADDRESS_PTR)&service->address, service->events };
	return DAT_SUCCESS;
}
DAPL_EXPORT(csp_query);

DAT_RETURN dapl_csp_free(DAT_CSP_HANDLE csp)
{
	return free_kind(csp, DAT_HANDLE_TYPE_CSP);
}
DAPL_EXPORT(csp_free);
