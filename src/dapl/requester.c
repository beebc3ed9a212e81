/*
 * The endpoint's own requests: sent in order, and completed in order.
 *
 * A send is complete when its buffer is free again. A write is complete when the peer says so,
 * because only the peer knows whether it was permitted.
 */
#include "dapl/connection.h"

/* Programs poll on the last byte of a write. Bulk lands in no particular order, so these many
 * bytes come after it in a packet. */
enum { WRITE_TAIL = 64 };

void requester_add(struct connection *connection, struct work *work)
{
	if (!connection->unsent)
		connection->unsent = work;
	connection_touch(connection);
}

static void fail(struct connection *connection, struct work *work, DAT_DTO_COMPLETION_STATUS status)
{
	if (work)
		work->failure = status;
	connection_fail(connection, CLOSE_BROKEN, 0);
}

static bool bind_window(struct bind *bind)
{
	struct window *window = bind->window;

	if (!window_unbind(window))
		return false;
	window->grant = bind->grant;
	window->source = bind->source;
	window->addressing = bind->addressing;
	if (bind->grant)
		bind->grant->valid = true;
	bind->grant = NULL;
	return true;
}

static bool has_credit(const struct connection *connection, const struct header *header)
{
	return connection->cost_sent - connection->cost_consumed + header_cost(header) <= WINDOW;
}

/* Each of these two returns whether it has sent the request's last fragment. */
static bool ask(struct connection *connection, struct work *work, struct header *header)
{
	uint64_t operands[] = { htole64(work->operands[0]), htole64(work->operands[1]) };

	*header = (struct header){ PACKET_READ + (work->kind - WORK_READ), .key = work->key,
				   .address = work->address, .value = work->length };
	header->length = work->kind == WORK_READ ? 0 : sizeof operands;
	memcpy(header + 1, operands, sizeof operands);
	if (connection->reads_sent - connection->reads_answered == MAX_READS ||
	    !has_credit(connection, header))
		return false;
	connection->reads[connection->reads_sent++ % MAX_READS] = work;
	connection_send(connection, header, NULL, NULL);
	return true;
}

static uint8_t flags_of(const struct work *work)
{
	return (work->needs_acknowledgement ? FLAG_ACKNOWLEDGE : 0) |
	       (work->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG ? FLAG_SOLICITED : 0) |
	       (work->kind == WORK_WRITE_IMMEDIATE ? FLAG_IMMEDIATE : 0) |
	       (work->invalidate ? FLAG_INVALIDATE : 0);
}

static bool tell(struct connection *connection, struct work *work, struct header *header)
{
	uint32_t left = work->length - work->moved;
	uint32_t copied = connection_copy_size(connection, left), bulk = 0;
	struct segment span;

	if (copied < left) {
		span = work_next_span(work);
		bulk = connection_bulk_size(
			connection,
			MIN(span.length, left - (work_is_write(work) ? WRITE_TAIL : 0)));
	}
	*header = (struct header){ .type = work_is_write(work) ? PACKET_WRITE : PACKET_SEND,
				   .flags = flags_of(work) | (bulk ? FLAG_BULK : 0),
				   .length = bulk ?: copied,
				   .remaining = left - (bulk ?: copied),
				   .key = work->key,
				   .address = work->address + work->moved,
				   .value = work->immediate };
	if (!has_credit(connection, header))
		return false;
	if (bulk)
		work->moved += bulk;
	else
		work_gather(work, (char *)(header + 1), copied);
	connection_send(connection, header, &span, work);
	return work->moved == work->length;
}

bool requester_send(struct connection *connection)
{
	struct work *work = connection->unsent;
	uint32_t moved = work->moved;

	if (work->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG &&
	    connection->reads_sent != connection->reads_answered)
		return false;
	if (work->kind == WORK_BIND) {
		if (!bind_window(&work->bind))
			return false;
	} else {
		struct header *header = connection_packet(connection);

		if (!work_is_usable(connection->adapter, work)) {
			fail(connection, work, DAT_DTO_ERR_LOCAL_PROTECTION);
			return false;
		}
		if (!header || !(work_awaits_answer(work) ? ask : tell)(connection, work, header))
			return work->moved != moved;
		work->number = ++connection->requests_sent;
	}
	connection->unsent = STAILQ_NEXT(work, place);
	return true;
}

static bool is_done(const struct connection *connection, const struct work *work)
{
	if (work == connection->unsent || work->loans || work->failure)
		return false;
	if (work_awaits_answer(work))
		return work->answered;
	return !work->needs_acknowledgement ||
	       (int32_t)(connection->requests_finished - work->number) >= 0;
}

void requester_retire(struct connection *connection)
{
	struct endpoint *endpoint = connection->endpoint;

	while (endpoint->requests.count &&
	       is_done(connection, STAILQ_FIRST(&endpoint->requests.list)))
		endpoint_complete(endpoint, work_pop(&endpoint->requests), DAT_DTO_SUCCESS, true);
}

/* The request that an answer is for, if the answer fits it. */
static struct work *match(const struct connection *connection, const struct header *header)
{
	if (connection->reads_answered == connection->reads_sent)
		return NULL;
	struct work *work = connection->reads[connection->reads_answered % MAX_READS];

	return (uint64_t)work->moved + header->length + header->remaining == work->length ? work
											  : NULL;
}

struct segment requester_place(struct connection *connection, const struct header *header)
{
	struct work *work = match(connection, header);

	if (!work || work->kind != WORK_READ || !work_is_usable(connection->adapter, work))
		return (struct segment){ 0 };
	return work_next_span(work);
}

void requester_answered(struct connection *connection, const struct header *header,
			const char *bytes)
{
	struct work *work = match(connection, header);
	uint64_t result;

	if (!work || (work->kind != WORK_READ && header->length != sizeof result)) {
		fail(connection, work, DAT_DTO_ERR_BAD_RESPONSE);
		return;
	}
	if (!work_is_usable(connection->adapter, work)) {
		fail(connection, work, DAT_DTO_ERR_LOCAL_PROTECTION);
		return;
	}
	if (work->kind != WORK_READ) {
		memcpy(&result, bytes, sizeof result);
		result = le64toh(result);
		bytes = (const char *)&result;
	}
	work_scatter(work, bytes, header->length);
	work->answered = !header->remaining;
	connection->reads_answered += work->answered;
}

void requester_blame(struct connection *connection, uint32_t number,
		     DAT_DTO_COMPLETION_STATUS status)
{
	struct work *work =
		connection->endpoint ? STAILQ_FIRST(&connection->endpoint->requests.list) : NULL;

	for (; work; work = STAILQ_NEXT(work, place)) {
		bool partly_sent = work == connection->unsent;

		if (work->kind != WORK_BIND &&
		    number == (partly_sent ? connection->requests_sent + 1 : work->number))
			work->failure = status;
		if (partly_sent)
			break;
	}
}
