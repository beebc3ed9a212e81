/* Connection requests. */
#include "dapl/connection.h"
#include "dapl/service.h"

#define ENTER_REQUEST(handle) ENTER(request, request, handle, DAT_HANDLE_TYPE_CR)

struct request *request_new(struct adapter *adapter)
{
	return object_new(adapter, DAT_HANDLE_TYPE_CR, sizeof(struct request));
}

static void release_endpoint(struct request *request)
{
	struct endpoint *endpoint = request->endpoint;

	if (!endpoint)
		return;
	bool providers_own = endpoint->state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;

	request->endpoint = NULL;
	state_change(&endpoint->state, ON_REJECT);
	if (providers_own)
		endpoint_free(&endpoint->base);
}

static struct connection *release_connection(struct request *request)
{
	struct connection *connection = request->connection;

	if (connection)
		connection->request = NULL;
	request->connection = NULL;
	return connection;
}

void request_free(struct object *object)
{
	struct request *request = (struct request *)object;
	struct connection *connection = release_connection(request);

	if (connection)
		connection_drop(connection, 0);
	release_endpoint(request);
	object_free(object);
}

static void introduce(const struct request *request, struct endpoint *endpoint)
{
	endpoint->peer = request->peer;
	endpoint->peer_qualifier = ntohs(request->peer.sin_port);
	endpoint->local_qualifier = request->qualifier;
	endpoint->dialled = false;
}

static bool supply_endpoint(struct request *request, struct service *service)
{
	if (!service->endpoint && service->flags != DAT_PSP_PROVIDER_FLAG)
		return true;
	request->endpoint = service->endpoint ?: endpoint_new(request->base.adapter);
	if (!request->endpoint)
		return false;
	service->spent = service->endpoint;
	state_change(&request->endpoint->state, service->endpoint ? ON_REQUEST : ON_OFFER);
	introduce(request, request->endpoint);
	return true;
}

/* The length of a service point's dispatcher is its backlog. */
void request_deliver(struct request *request, DAT_CONN_QUAL qualifier)
{
	struct adapter *adapter = request->base.adapter;
	struct service *service = service_find(adapter, qualifier);
	DAT_EVENT event = { DAT_CONNECTION_REQUEST_EVENT,
			    .event_data.cr_arrival_event_data = {
				    { service },
				    (DAT_IA_ADDRESS_PTR)&adapter->settings.address,
				    qualifier,
				    request } };

	request->qualifier = qualifier;
	if (service && service->events->count < service->events->capacity &&
	    supply_endpoint(request, service))
		dispatcher_post(service->events, &event, true);
	else
		request_free(&request->base);
}

DAT_RETURN dapl_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *answer)
{
	ENTER_REQUEST(cr);
	CHECK_QUERY(mask, DAT_CR_FIELD_ALL, answer);
	*answer = (DAT_CR_PARAM){
		.remote_ia_address_ptr = (DAT_IA_ADDRESS_PTR)&request->peer,
		.remote_port_qual = ntohs(request->peer.sin_port),
		.private_data_size = request->private_data.size,
		.private_data = request->private_data.size ? request->private_data.bytes : NULL,
		.local_ep_handle = request->endpoint,
	};
	return DAT_SUCCESS;
}

DAT_RETURN dapl_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT size, DAT_PVOID bytes)
{
	ENTER_REQUEST(cr);
	struct endpoint *endpoint =
		ep ? object_find(adapter, ep, DAT_HANDLE_TYPE_EP) : request->endpoint;

	if (!endpoint)
		return object_invalid(DAT_HANDLE_TYPE_EP);
	if (request->endpoint && endpoint != request->endpoint)
		return BAD_ARGUMENT(2);
	/* The program's own choice must be free, and not one that waits for another request. */
	DAT_RETURN result = private_data_check(size, bytes, 3)
		?: state_allows(endpoint->state, request->endpoint ? ON_ACCEPT : ON_CONNECT) ?: endpoint_check_complete(endpoint);

	if (result)
		return result;
	struct connection *connection = release_connection(request);

	introduce(request, endpoint);
	state_change(&endpoint->state, ON_ACCEPT);
	if (connection)
		handshake_accept(connection, endpoint, size, bytes);
	else
		endpoint_ended(endpoint, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	object_free(&request->base);
	return DAT_SUCCESS;
}

DAT_RETURN dapl_cr_reject(DAT_CR_HANDLE cr, DAT_COUNT size, DAT_PVOID bytes)
{
	ENTER_REQUEST(cr);
	DAT_RETURN result = private_data_check(size, bytes, 2);

	if (result)
		return result;
	if (request->connection)
		handshake_reject(release_connection(request), size, bytes);
	request_free(&request->base);
	return DAT_SUCCESS;
}

/* The old handle dies, and the other service point is given a new one. */
DAT_RETURN dapl_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL qualifier)
{
	ENTER_REQUEST(cr);
	if (!service_find(adapter, qualifier))
		return BAD_ARGUMENT(2);
	struct request *successor = request_new(adapter);

	if (!successor)
		return NO_MEMORY;
	successor->peer = request->peer;
	successor->private_data = request->private_data;
	successor->connection = release_connection(request);
	if (successor->connection)
		successor->connection->request = successor;
	request_free(&request->base);
	request_deliver(successor, qualifier);
	return DAT_SUCCESS;
}
