/*
 * Setting a connection up: CONNECT, then ACCEPT or REJECT, then an acknowledgement each way. Those
 * two prove the lane, and make the passive side established first, as dtestcm assumes.
 *
 * These are packets on a link that is already up. libfabric's own connection data is too small on
 * verbs for even the stock programs.
 */
#include "dapl/connection.h"
#include "dapl/progress.h"
#include "dapl/service.h"

/* dtest and dtestx tell their peer where to connect before they listen there. */
#define RETRY_TIME SECOND
#define RETRY_PAUSE (20 * MILLISECOND)
/* For the steps that a peer's provider takes without its program. */
#define PEER_TIME (30 * SECOND)

enum { MAX_STRANGERS = 4096, FIRST_PORT = 1024, PORTS = 65536 };

uint16_t qualifier_port(DAT_CONN_QUAL qualifier)
{
	if (qualifier >= FIRST_PORT && qualifier < PORTS)
		return qualifier;
	return FIRST_PORT + qualifier % (PORTS - FIRST_PORT);
}

static void compose(const struct adapter *adapter, struct greeting *greeting, DAT_COUNT size,
		    const void *bytes)
{
	*greeting = (struct greeting){ htole32(PROTOCOL_VERSION), htole16(size),
				       network_has_bulk(adapter->network) };
	memcpy(greeting->lane_provider, adapter->settings.lane_provider, PROVIDER_NAME_SIZE);
	if (size)
		memcpy(greeting->private_data, bytes, size);
}

static bool is_compatible(const struct adapter *adapter, const struct greeting *greeting)
{
	return le32toh(greeting->version) == PROTOCOL_VERSION &&
	       le16toh(greeting->private_size) <= MAX_PRIVATE_DATA &&
	       greeting->bulk == network_has_bulk(adapter->network) &&
	       !memcmp(greeting->lane_provider, adapter->settings.lane_provider,
		       PROVIDER_NAME_SIZE);
}

static void keep_private_data(struct private_data *kept, const struct greeting *greeting)
{
	kept->size = le16toh(greeting->private_size);
	memcpy(kept->bytes, greeting->private_data, kept->size);
}

/* The link is idle, so it lacks room only if it has failed, and that is about to be reported. */
static void greet(struct connection *connection, enum packet_type type,
		  const struct greeting *greeting)
{
	struct header *header = connection_packet(connection);

	if (!header)
		return;
	*header = (struct header){ type, .length = sizeof *greeting };
	memcpy(header + 1, greeting, sizeof *greeting);
	connection_send(connection, header, NULL, NULL);
}

static bool is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE || error == -ENOBUFS;
}

DAT_RETURN handshake_dial(struct endpoint *endpoint, uint64_t deadline, DAT_COUNT size,
			  const void *bytes)
{
	struct adapter *adapter = endpoint->base.adapter;
	struct connection *connection = connection_new(adapter, PHASE_DIALLING, deadline);

	if (!connection)
		return NO_MEMORY;
	int error = link_dial(adapter->network, &endpoint->peer, connection, &connection->link);

	if (is_shortage(error)) {
		connection_drop(connection, 0);
		return FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
	}
	uint64_t now = clock_now();

	/* Half of a short timeout, so that a refusal is still reported as one. */
	connection->retry_until = now + MIN(RETRY_TIME, (MAX(deadline, now) - now) / 2);
	compose(adapter, &connection->greeting, size, bytes);
	connection->greeting.qualifier = htole64(endpoint->peer_qualifier);
	connection->endpoint = endpoint;
	endpoint->connection = connection;
	state_change(&endpoint->state, ON_CONNECT);
	if (error)
		handshake_down(connection, error);
	return DAT_SUCCESS;
}

void handshake_redial(struct connection *connection)
{
	int error = link_dial(connection->adapter->network, &connection->endpoint->peer, connection,
			      &connection->link);

	connection->retry_at = NEVER;
	if (error)
		handshake_down(connection, error);
}

void handshake_down(struct connection *connection, int error)
{
	uint64_t again = clock_now() + RETRY_PAUSE;

	if (!connection_is_dialled(connection)) {
		connection_drop(connection, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	} else if (error == -ENETUNREACH || error == -EHOSTUNREACH || error == -ETIMEDOUT ||
		   error == -EINVAL /* from loopback to another host */) {
		connection_drop(connection, DAT_CONNECTION_EVENT_UNREACHABLE);
	} else if (connection->phase != PHASE_DIALLING || again > connection->retry_until) {
		connection_drop(connection, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	} else {
		link_close(connection->link);
		connection->link = NULL;
		connection->retry_at = again;
		progress_schedule(connection->adapter, again);
	}
}

void *handshake_arrived(void *context, struct link *link)
{
	struct adapter *adapter = context;
	struct connection *connection = NULL;

	if (adapter->strangers < MAX_STRANGERS)
		connection = connection_new(adapter, PHASE_STRANGER, clock_now() + PEER_TIME);
	if (connection) {
		connection->link = link;
		adapter->strangers++;
	}
	return connection;
}

void handshake_up(void *owner)
{
	struct connection *connection = owner;
	struct sockaddr_in local, peer;

	if (connection->phase != PHASE_DIALLING)
		return;
	connection->phase = PHASE_ASKING;
	link_addresses(connection->link, &local, &peer);
	connection->endpoint->local_qualifier = ntohs(local.sin_port);
	if (link_open_lane(connection->link, connection->greeting.lane))
		connection_drop(connection, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	else
		greet(connection, PACKET_CONNECT, &connection->greeting);
}

void handshake_open(struct connection *connection)
{
	connection->phase = PHASE_OPEN;
	connection->deadline = NEVER;
	connection->acknowledgement_due |= !connection->endpoint->dialled;
	endpoint_established(connection->endpoint);
	endpoint_check_watermarks(connection->endpoint);
	connection_touch(connection);
}

static void offer(struct connection *connection, const struct greeting *greeting)
{
	struct request *request = request_new(connection->adapter);
	struct sockaddr_in local;

	if (!request) {
		connection_drop(connection, 0);
		return;
	}
	connection->adapter->strangers--;
	connection->phase = PHASE_OFFERED;
	connection->deadline = NEVER;
	connection->greeting = *greeting;
	connection->request = request;
	request->connection = connection;
	link_addresses(connection->link, &local, &request->peer);
	keep_private_data(&request->private_data, greeting);
	request_deliver(request, le64toh(greeting->qualifier));
}

static void answered(struct connection *connection, bool accepted, const struct greeting *greeting)
{
	keep_private_data(&connection->endpoint->received, greeting);
	if (!accepted) {
		connection_drop(connection, DAT_CONNECTION_EVENT_PEER_REJECTED);
	} else if (link_join_lane(connection->link, greeting->lane)) {
		connection_drop(connection, DAT_CONNECTION_EVENT_UNREACHABLE);
	} else {
		link_use_lane(connection->link);
		connection->phase = PHASE_ACCEPTED;
		connection->acknowledgement_due = true;
		connection_touch(connection);
	}
}

void handshake_packet(struct connection *connection, const struct header *header,
		      const struct greeting *greeting)
{
	enum phase expected = header->type == PACKET_CONNECT ? PHASE_STRANGER : PHASE_ASKING;

	if (connection->phase != expected || header->length != sizeof *greeting ||
	    !is_compatible(connection->adapter, greeting))
		handshake_down(connection, -EPROTO);
	else if (header->type == PACKET_CONNECT)
		offer(connection, greeting);
	else
		answered(connection, header->type == PACKET_ACCEPT, greeting);
}

void handshake_accept(struct connection *connection, struct endpoint *endpoint, DAT_COUNT size,
		      const void *bytes)
{
	struct greeting greeting;

	connection->phase = PHASE_ACCEPTED;
	connection->endpoint = endpoint;
	endpoint->connection = connection;
	compose(connection->adapter, &greeting, size, bytes);
	if (link_open_lane(connection->link, greeting.lane) ||
	    link_join_lane(connection->link, connection->greeting.lane)) {
		connection_drop(connection, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
		return;
	}
	greet(connection, PACKET_ACCEPT, &greeting);
	link_use_lane(connection->link);
	connection->deadline = clock_now() + PEER_TIME;
	progress_schedule(connection->adapter, connection->deadline);
}

void handshake_reject(struct connection *connection, DAT_COUNT size, const void *bytes)
{
	struct greeting greeting;

	compose(connection->adapter, &greeting, size, bytes);
	greet(connection, PACKET_REJECT, &greeting);
	link_decline_lane(connection->link, connection->greeting.lane);
	connection_linger(connection);
}
