/* The calls that connect and disconnect an endpoint. */
#include "dapl/connection.h"
#include "dapl/progress.h"

DAT_RETURN private_data_check(DAT_COUNT size, const void *bytes, int argument)
{
	if (size < 0 || size > MAX_PRIVATE_DATA)
		return BAD_ARGUMENT(argument);
	return size && !bytes ? BAD_ARGUMENT(argument + 1) : DAT_SUCCESS;
}

/* There is one class of service, and it is given whichever is asked for. */
static DAT_RETURN dial(struct endpoint *endpoint, const struct sockaddr *address,
		       DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout, DAT_COUNT size,
		       const void *bytes)
{
	DAT_RETURN result =
		state_allows(endpoint->state, ON_CONNECT) ?: endpoint_check_complete(endpoint);

	if (result)
		return result;
	if (address->sa_family != AF_INET)
		return FAILURE(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);
	memcpy(&endpoint->peer, address, sizeof endpoint->peer);
	endpoint->peer.sin_port = htons(qualifier_port(qualifier));
	endpoint->peer_qualifier = qualifier;
	endpoint->dialled = true;
	return handshake_dial(endpoint, progress_deadline(timeout), size, bytes);
}

DAT_RETURN dapl_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
			   DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID bytes,
			   DAT_QOS service __attribute__((unused)), DAT_CONNECT_FLAGS flags)
{
	ENTER_ENDPOINT(ep);
	if (!address)
		return FAILURE(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED);
	if (!timeout)
		return BAD_ARGUMENT(4);
	if (flags & DAT_CONNECT_MULTIPATH_REQUIRED_FLAG)
		return UNSUPPORTED;
	return private_data_check(size, bytes, 5)
		       ?: dial(endpoint, address, qualifier, timeout, size, bytes);
}

DAT_RETURN dapl_ep_dup_connect(DAT_EP_HANDLE ep, DAT_EP_HANDLE model_ep, DAT_TIMEOUT timeout,
			       DAT_COUNT size, DAT_PVOID bytes,
			       DAT_QOS service __attribute__((unused)))
{
	ENTER_ENDPOINT(ep);
	const struct endpoint *model = object_find(adapter, model_ep, DAT_HANDLE_TYPE_EP);

	if (!model)
		return object_invalid(DAT_HANDLE_TYPE_EP);
	if (model->state != DAT_EP_STATE_CONNECTED || !model->dialled)
		return BAD_STATE(DAT_INVALID_STATE_EP_NOTREADY);
	if (!timeout)
		return BAD_ARGUMENT(3);
	return private_data_check(size, bytes, 4)
		       ?: dial(endpoint, (const struct sockaddr *)&model->peer,
			       model->peer_qualifier, timeout, size, bytes);
}

DAT_RETURN dapl_ep_common_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_TIMEOUT timeout,
				  DAT_COUNT size, DAT_PVOID bytes)
{
	DAT_CONN_QUAL port = address ? ntohs(((struct sockaddr_in *)address)->sin_port) : 0;

	return dapl_ep_connect(ep, address, port, timeout, size, bytes, DAT_QOS_BEST_EFFORT,
			       DAT_CONNECT_DEFAULT_FLAG);
}
DAPL_EXPORT(ep_common_connect);

bool endpoint_abort(struct endpoint *endpoint)
{
	struct adapter *adapter = endpoint->base.adapter;
	unsigned generation = endpoint->base.generation;
	struct connection *connection = endpoint->connection;

	if (!connection)
		return true;
	connection_close(connection, DAT_CONNECTION_EVENT_DISCONNECTED);
	connections_advance(adapter);
	while (endpoint->base.generation == generation && endpoint->connection == connection)
		progress_pause(adapter);
	return endpoint->base.generation == generation;
}

DAT_RETURN dapl_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	ENTER_ENDPOINT(ep);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return BAD_ARGUMENT(2);
	if (flags == DAT_CLOSE_GRACEFUL_FLAG && !state_allows(endpoint->state, ON_GRACEFUL)) {
		state_change(&endpoint->state, ON_GRACEFUL);
		connection_touch(endpoint->connection);
		return DAT_SUCCESS;
	}
	DAT_RETURN result = state_allows(endpoint->state, ON_END);

	if (!result)
		endpoint_abort(endpoint);
	return result;
}

DAT_RETURN dapl_ep_reset(DAT_EP_HANDLE ep)
{
	ENTER_ENDPOINT(ep);
	DAT_RETURN result = state_allows(endpoint->state, ON_RESET);

	if (!result)
		state_change(&endpoint->state, ON_RESET);
	return result;
}
