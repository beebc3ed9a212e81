/* What comes up from a link: checked, and handed to the part that it is for. Peers are untrusted.
 */
#include "dapl/connection.h"

struct parcel *parcel_new(const struct header *header, uint32_t size)
{
	struct parcel *parcel = malloc(sizeof *parcel + size);

	if (parcel) {
		parcel->header = *header;
		parcel->placed = false;
	}
	return parcel;
}

static bool is_well_formed(const struct connection *connection, const struct header *header,
			   size_t size)
{
	if (!header->type || header->type >= PACKET_TYPES)
		return false;
	if (!(header->flags & FLAG_BULK))
		return header->length == size - header_size(header);
	return size == sizeof *header && header->length && header->length <= LARGEST_BULK &&
	       network_has_bulk(connection->adapter->network) &&
	       connection->phase >= PHASE_ACCEPTED &&
	       (header->type == PACKET_SEND || header->type == PACKET_WRITE ||
		header->type == PACKET_ANSWER);
}

/* The counts only move forward, and never past what was sent. */
static bool note_counts(struct connection *connection, const struct header *header)
{
	if (header->finished - connection->requests_finished >
		    connection->requests_sent + connection->said_goodbye -
			    connection->requests_finished ||
	    header->consumed - connection->cost_consumed >
		    connection->cost_sent - connection->cost_consumed)
		return false;
	connection->requests_finished = header->finished;
	connection->cost_consumed = header->consumed;
	return true;
}

static void peer_closed(struct connection *connection, const struct header *header)
{
	if (header->reason == CLOSE_ACCESS)
		requester_blame(connection, header->value, DAT_DTO_ERR_REMOTE_ACCESS);
	if (header->reason == CLOSE_RESPONDER)
		requester_blame(connection, header->value, DAT_DTO_ERR_REMOTE_RESPONDER);
	connection_drop(connection, header->reason == CLOSE_DISCONNECT
					    ? DAT_CONNECTION_EVENT_DISCONNECTED
					    : DAT_CONNECTION_EVENT_BROKEN);
}

static void expect_bulk(struct connection *connection, const struct header *header)
{
	struct segment place = { 0 };

	if (connection->phase == PHASE_OPEN)
		place = header_is_request(header) ? responder_place(connection, header)
						  : requester_place(connection, header);
	connection->arriving = *header;
	if (place.bytes && place.length >= header->length) {
		connection_lend(connection, &connection->arriving_loan, place.grant, NULL);
		link_expect(connection->link, place.bytes, header->length);
	} else if ((connection->arriving_parcel = parcel_new(header, header->length))) {
		link_expect(connection->link, connection->arriving_parcel->bytes, header->length);
	} else {
		connection_drop(connection, DAT_CONNECTION_EVENT_BROKEN);
	}
}

static void deliver(struct connection *connection, const struct header *header, const char *bytes,
		    struct parcel *parcel)
{
	if (connection->phase == PHASE_OPEN && header_is_request(header)) {
		responder_take(connection, header, bytes, parcel);
		return;
	}
	if (connection->phase == PHASE_OPEN && header->type == PACKET_ANSWER)
		requester_answered(connection, header, bytes);
	free(parcel);
}

static bool read_header(const void *packet, size_t size, struct header *header)
{
	*header = (struct header){ 0 };
	if (size < SHORT_HEADER_SIZE)
		return false;
	memcpy(header, packet, SHORT_HEADER_SIZE);
	if (size < header_size(header))
		return false;
	if (!(header->flags & FLAG_SHORT))
		memcpy(header, packet, sizeof *header);
	header_swap(header);
	return true;
}

static void on_packet(void *owner, void *packet, size_t size)
{
	struct connection *connection = owner;
	struct header copy, *header = &copy;

	if (!read_header(packet, size, header) || !is_well_formed(connection, header, size) ||
	    !note_counts(connection, header) ||
	    (connection->phase < PHASE_ACCEPTED) != (header->type <= PACKET_REJECT)) {
		connection_handlers.down(connection, -EPROTO);
		return;
	}
	const char *bytes = (const char *)packet + header_size(header);

	if (connection->phase < PHASE_ACCEPTED) {
		handshake_packet(connection, header, (const struct greeting *)bytes);
		return;
	}
	if (connection->phase == PHASE_ACCEPTED)
		handshake_open(connection);
	connection_touch(connection);
	/* A request finished before the peer sent this, so its event comes first. */
	if (connection->phase == PHASE_OPEN)
		requester_retire(connection);
	if (header->type == PACKET_CLOSE)
		peer_closed(connection, header);
	else if (header->flags & FLAG_BULK)
		expect_bulk(connection, header);
	else
		deliver(connection, header, bytes, NULL);
}

static void on_bulk(void *owner, size_t size)
{
	struct connection *connection = owner;
	struct parcel *parcel = connection->arriving_parcel;

	if (size != connection->arriving.length) {
		connection_drop(connection, DAT_CONNECTION_EVENT_BROKEN);
		return;
	}
	connection->arriving_parcel = NULL;
	if (!parcel)
		connection_take_back(connection, &connection->arriving_loan);
	connection_touch(connection);
	deliver(connection, &connection->arriving, parcel ? parcel->bytes : NULL, parcel);
}

static void on_returned(void *owner, void *returned, bool sent)
{
	struct loan *loan = returned;

	if (!sent && loan->work)
		loan->work->needs_acknowledgement = true; /* only the peer can still vouch for it */
	connection_take_back(owner, loan);
}

static void on_writable(void *owner)
{
	connection_touch(owner);
}

static void on_down(void *owner, int error)
{
	struct connection *connection = owner;

	if (connection->phase < PHASE_OPEN)
		handshake_down(connection, error);
	else
		connection_drop(connection, DAT_CONNECTION_EVENT_BROKEN);
}

const struct link_handlers connection_handlers = {
	.arrived = handshake_arrived,
	.up = handshake_up,
	.packet = on_packet,
	.bulk = on_bulk,
	.returned = on_returned,
	.writable = on_writable,
	.down = on_down,
};
