/* A connection's turn, its packets on their way out, and its end. */
#include "dapl/connection.h"
#include "dapl/progress.h"
#include "dapl/service.h"

#define LINGER (3 * SECOND)
#define RECALL SECOND

enum { LONGEST_SHORT = 128 }; /* more bytes are not worth moving up to a short header */

struct connection *connection_new(struct adapter *adapter, enum phase phase, uint64_t deadline)
{
	struct connection *connection = calloc(1, sizeof *connection);

	if (!connection)
		return NULL;
	connection->adapter = adapter;
	connection->phase = phase;
	connection->deadline = deadline;
	connection->recall_deadline = connection->retry_at = NEVER;
	STAILQ_INIT(&connection->backlog);
	TAILQ_INSERT_TAIL(&adapter->connections, connection, place);
	progress_schedule(adapter, deadline);
	return connection;
}

void connection_touch(struct connection *connection)
{
	if (!connection->touched)
		TAILQ_INSERT_TAIL(&connection->adapter->touched, connection, touched_place);
	connection->touched = true;
}

struct header *connection_packet(struct connection *connection)
{
	return link_packet(connection->link);
}

uint32_t connection_copy_size(const struct connection *connection, uint32_t left)
{
	return MIN(left, link_packet_limit(connection->link) - sizeof(struct header));
}

uint32_t connection_bulk_size(const struct connection *connection, uint32_t contiguous)
{
	if (connection_copy_size(connection, contiguous) == contiguous ||
	    !network_has_bulk(connection->adapter->network))
		return 0;
	return MIN(contiguous, LARGEST_BULK);
}

void connection_lend(struct connection *connection, struct loan *loan, struct grant *grant,
		     struct work *work)
{
	*loan = (struct loan){ grant, work };
	grant->loans++;
	if (work)
		work->loans++;
	connection->loan_count++;
}

void connection_take_back(struct connection *connection, struct loan *loan)
{
	struct adapter *adapter = connection->adapter;
	struct connection *other;

	if (loan->work)
		loan->work->loans--;
	/* A bind or an invalidation on any connection may be waiting for this. */
	if (!--loan->grant->loans && !loan->grant->valid)
		each(other, &adapter->connections, place)
			connection_touch(other);
	*loan = (struct loan){ 0 };
	connection->loan_count--;
	adapter->progress.last_bulk = adapter->progress.now;
	connection_touch(connection);
}

static void shorten(struct header *header, uint32_t length)
{
	if (length > LONGEST_SHORT || header->remaining || header->key || header->address ||
	    header->value)
		return;
	header->flags |= FLAG_SHORT;
	memmove((char *)header + SHORT_HEADER_SIZE, header + 1, length);
}

void connection_send(struct connection *connection, struct header *header,
		     const struct segment *bulk, struct work *work)
{
	uint32_t length = header->length;
	struct loan *loan = connection->loans;

	if (header_is_request(header))
		connection->cost_sent += header_cost(header);
	header->finished = connection->finished;
	header->consumed = connection->consumed_told = connection->consumed;
	connection->acknowledgement_due = false;
	header_swap(header);
	if (!(header->flags & FLAG_BULK)) {
		shorten(header, length);
		link_send(connection->link, header_size(header) + length, NULL, 0, NULL);
		return;
	}
	while (loan->grant)
		loan++;
	connection_lend(connection, loan, bulk->grant, work);
	link_send(connection->link, sizeof *header, bulk->bytes, length, loan);
}

static bool send_bare(struct connection *connection, const struct header *model)
{
	struct header *header = connection_packet(connection);

	if (header) {
		*header = *model;
		connection_send(connection, header, NULL, NULL);
	}
	return header;
}

static void release_endpoint(struct connection *connection)
{
	struct endpoint *endpoint = connection->endpoint;

	if (!endpoint)
		return;
	requester_retire(connection);
	responder_stop(connection);
	connection->endpoint = NULL;
	endpoint_ended(endpoint, connection->outcome);
}

void connection_drop(struct connection *connection, DAT_EVENT_NUMBER outcome)
{
	if (connection->phase == PHASE_GONE)
		return;
	if (connection->phase != PHASE_CLOSING)
		connection->outcome = outcome;
	if (connection->phase == PHASE_OFFERED)
		link_decline_lane(connection->link, connection->greeting.lane);
	connection->adapter->strangers -= connection->phase == PHASE_STRANGER;
	connection->phase = PHASE_GONE;
	link_close(connection->link);
	connection->link = NULL;
	if (connection->arriving_loan.grant)
		connection_take_back(connection, &connection->arriving_loan);
	if (connection->request)
		connection->request->connection = NULL;
	release_endpoint(connection);
	connection_touch(connection);
}

void connection_linger(struct connection *connection)
{
	connection->phase = PHASE_CLOSING;
	connection->deadline = clock_now() + LINGER;
	progress_schedule(connection->adapter, connection->deadline);
	connection_touch(connection);
}

void connection_close(struct connection *connection, DAT_EVENT_NUMBER outcome)
{
	if (connection->phase < PHASE_OPEN) {
		connection_drop(connection, outcome);
	} else if (connection->phase == PHASE_OPEN) {
		connection->outcome = outcome;
		connection->farewell.type = PACKET_CLOSE;
		connection_linger(connection);
	}
}

void connection_fail(struct connection *connection, enum close_reason reason, uint32_t number)
{
	if (connection->phase == PHASE_OPEN)
		connection->farewell = (struct header){ .reason = reason, .value = number };
	connection_close(connection, DAT_CONNECTION_EVENT_BROKEN);
}

void connection_break(struct connection *connection)
{
	connection->doomed = true;
	connection_touch(connection);
}

static void converse(struct connection *connection)
{
	static const struct header goodbye = { PACKET_GOODBYE };
	const struct endpoint *endpoint = connection->endpoint;

	if (connection->backlog_size)
		responder_resume(connection);
	/* Answers and requests take turns. */
	for (bool sent = true; sent && connection->phase == PHASE_OPEN;) {
		sent = connection->answers_sent != connection->answers_owed &&
		       responder_send(connection);
		sent |= connection->phase == PHASE_OPEN && connection->unsent &&
			requester_send(connection);
	}
	if (connection->phase != PHASE_OPEN)
		return;
	requester_retire(connection);
	if (endpoint->state == DAT_EP_STATE_DISCONNECT_PENDING && !endpoint->requests.count &&
	    !connection->said_goodbye)
		connection->said_goodbye = send_bare(connection, &goodbye);
	if (connection->consumed - connection->consumed_told >= WINDOW / 4)
		connection->acknowledgement_due = true;
}

static void advance(struct connection *connection)
{
	static const struct header acknowledgement = { PACKET_ACKNOWLEDGE };

	if (connection->doomed && connection->phase == PHASE_OPEN)
		connection_fail(connection, CLOSE_BROKEN, 0);
	if (connection->phase == PHASE_OPEN)
		converse(connection);
	if (connection->acknowledgement_due && connection->phase <= PHASE_OPEN)
		send_bare(connection, &acknowledgement);
	if (connection->phase != PHASE_CLOSING)
		return;
	if (connection->farewell.type && send_bare(connection, &connection->farewell))
		connection->farewell.type = 0;
	/* A buffer that was flushed while on loan could be reused, and its new bytes delivered. */
	if (!connection->loan_count)
		release_endpoint(connection);
}

void connections_advance(struct adapter *adapter)
{
	for (struct connection *connection; (connection = TAILQ_FIRST(&adapter->touched));) {
		TAILQ_REMOVE(&adapter->touched, connection, touched_place);
		connection->touched = false;
		if (connection->phase != PHASE_GONE) {
			advance(connection);
			continue;
		}
		TAILQ_REMOVE(&adapter->connections, connection, place);
		free(connection->arriving_parcel);
		free(connection);
	}
}

static bool holds_revoked(const struct connection *connection)
{
	const struct grant *grant = connection->arriving_loan.grant;

	for (int i = 0; i < LINK_SENDS && (!grant || grant->valid); i++)
		grant = connection->loans[i].grant;
	return grant && !grant->valid;
}

void connections_recall(struct adapter *adapter)
{
	uint64_t deadline = clock_now() + RECALL;
	struct connection *connection;

	each(connection, &adapter->connections, place)
		if (holds_revoked(connection))
			connection->recall_deadline = deadline;
	progress_schedule(adapter, deadline);
}

void connections_expire(struct adapter *adapter, uint64_t now)
{
	struct connection *connection;

	each(connection, &adapter->connections, place) {
		if (now >= connection->deadline)
			connection_drop(connection,
					connection_is_dialled(connection)
						? DAT_CONNECTION_EVENT_TIMED_OUT
						: DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
		if (now >= connection->recall_deadline) {
			connection->recall_deadline = NEVER;
			if (holds_revoked(connection))
				connection_drop(connection, DAT_CONNECTION_EVENT_BROKEN);
		}
		if (now >= connection->retry_at && connection->phase == PHASE_DIALLING)
			handshake_redial(connection);
		if (connection->phase != PHASE_GONE)
			progress_schedule(adapter,
					  MIN(MIN(connection->deadline, connection->retry_at),
					      connection->recall_deadline));
	}
}
