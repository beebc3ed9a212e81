/* The peer's requests. This is the only code through which a peer reaches the program's memory. */
#include "dapl/connection.h"

enum verdict { DONE, WAIT, DENIED, UNFIT, MALFORMED };

/* The bytes, if the peer has that right to all of them. */
static struct segment permit(const struct connection *connection, uint32_t key, uint64_t address,
			     uint64_t length, unsigned right)
{
	struct grant *grant = grant_find(connection->adapter, key);

	if (!endpoint_may(connection->endpoint, grant, right))
		return (struct segment){ 0 };
	return (struct segment){ grant_locate(grant, address, length), grant, length };
}

/* All that is left of a write is checked at each fragment, so one that overruns changes nothing. */
static struct segment write_target(const struct connection *connection, const struct header *header)
{
	return permit(connection, header->key, header->address,
		      (uint64_t)header->length + header->remaining, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
}

static struct work *claim(struct connection *connection)
{
	struct endpoint *endpoint = connection->endpoint;
	struct work *work = endpoint_claim(endpoint);

	if (!work && endpoint->shared && !connection->starved) {
		TAILQ_INSERT_TAIL(&endpoint->shared->starved, connection, starved_place);
		connection->starved = true;
	}
	return work;
}

static void stop_starving(struct connection *connection)
{
	if (connection->starved)
		TAILQ_REMOVE(&connection->endpoint->shared->starved, connection, starved_place);
	connection->starved = false;
}

void responder_feed(struct connection *connection)
{
	stop_starving(connection);
	if (connection->phase == PHASE_OPEN)
		endpoint_claim(connection->endpoint);
	connection_touch(connection);
}

static DAT_DTO_COMPLETION_STATUS check_receive(const struct connection *connection,
					       struct work *work, const struct header *header)
{
	if ((uint64_t)work->moved + header->length + header->remaining > work->length)
		return DAT_DTO_ERR_LOCAL_LENGTH;
	return work_is_usable(connection->adapter, work) ? DAT_DTO_SUCCESS
							 : DAT_DTO_ERR_LOCAL_PROTECTION;
}

struct segment responder_place(struct connection *connection, const struct header *header)
{
	if (connection->backlog_size)
		return (struct segment){ 0 };
	if (header->type == PACKET_WRITE)
		return write_target(connection, header);
	struct work *work = claim(connection);

	return work && !check_receive(connection, work, header) ? work_next_span(work)
								: (struct segment){ 0 };
}

static void complete_receive(struct connection *connection, const struct header *header)
{
	struct endpoint *endpoint = connection->endpoint;
	bool choosy =
		endpoint->attributes.recv_completion_flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG;

	endpoint_complete_filling(endpoint, DAT_DTO_SUCCESS,
				  !choosy || header->flags & FLAG_SOLICITED);
}

/* A peer may give up a window that serves it, but not a whole region. */
static enum verdict invalidate(struct connection *connection, uint32_t key)
{
	struct grant *grant = grant_find(connection->adapter, key);

	if (!grant || !grant->window || grant->window->grant != grant ||
	    !endpoint_is_served(connection->endpoint, grant))
		return DENIED;
	return window_unbind(grant->window) ? DONE : WAIT;
}

static enum verdict take_send(struct connection *connection, const struct header *header,
			      const char *bytes)
{
	struct work *work = claim(connection);

	if (!work)
		return WAIT;
	work->failure = check_receive(connection, work, header);
	if (work->failure)
		return UNFIT;
	if (!header->remaining && header->flags & FLAG_INVALIDATE) {
		enum verdict verdict = invalidate(connection, header->key);

		if (verdict != DONE)
			return verdict;
		work->kind = WORK_RECEIVE_INVALIDATE;
		work->key = header->key;
	}
	work_scatter(work, bytes, header->length);
	if (!header->remaining)
		complete_receive(connection, header);
	return DONE;
}

static enum verdict take_write(struct connection *connection, const struct header *header,
			       const char *bytes)
{
	bool immediate = !header->remaining && header->flags & FLAG_IMMEDIATE;
	char *target = write_target(connection, header).bytes;

	/* As on InfiniBand, an access of no bytes needs no key. */
	if (!target && (header->length || header->remaining))
		return DENIED;
	struct work *work = immediate ? claim(connection) : NULL;

	if (immediate && !work)
		return WAIT;
	if (bytes && header->length) {
		uint32_t last = header->length - 1;

		memcpy(target, bytes, last);
		__atomic_store_n(target + last, bytes[last], __ATOMIC_RELEASE);
	}
	connection->written += header->length;
	if (immediate) {
		work->kind = WORK_RECEIVE_IMMEDIATE;
		work->immediate = header->value;
		work->moved = connection->written;
		complete_receive(connection, header);
	}
	if (!header->remaining)
		connection->written = 0;
	return DONE;
}

static enum verdict take_question(struct connection *connection, const struct header *header,
				  const char *bytes)
{
	struct answer answer = { connection->finished + 1, header->key, header->value,
				 header->type != PACKET_READ, header->address };
	uint64_t operands[2];

	if (header->remaining || header->length != (answer.atomic ? sizeof operands : 0) ||
	    connection->answers_owed - connection->answers_sent == MAX_READS)
		return MALFORMED;
	if (answer.atomic) {
		char *target = permit(connection, header->key, header->address, sizeof(uint64_t),
				      DAT_IB_MEM_PRIV_REMOTE_ATOMIC)
				       .bytes;

		if (!target || (uintptr_t)target % sizeof(uint64_t))
			return DENIED;
		memcpy(operands, bytes, sizeof operands);
		answer.length = sizeof(uint64_t);
		answer.address = le64toh(operands[0]);
		if (header->type == PACKET_FETCH_ADD)
			answer.address = __atomic_fetch_add((uint64_t *)target, answer.address,
							    __ATOMIC_SEQ_CST);
		else
			__atomic_compare_exchange_n((uint64_t *)target, &answer.address,
						    le64toh(operands[1]), false, __ATOMIC_SEQ_CST,
						    __ATOMIC_SEQ_CST);
	} else if (answer.length && !permit(connection, answer.key, answer.address, answer.length,
					    DAT_MEM_PRIV_REMOTE_READ_FLAG)
					     .bytes) {
		return DENIED;
	}
	connection->answers[connection->answers_owed++ % MAX_READS] = answer;
	return DONE;
}

static enum verdict judge(struct connection *connection, const struct header *header,
			  const char *bytes)
{
	switch (header->type) {
	case PACKET_SEND:
		return take_send(connection, header, bytes);
	case PACKET_WRITE:
		return take_write(connection, header, bytes);
	case PACKET_GOODBYE:
		connection_close(connection, DAT_CONNECTION_EVENT_DISCONNECTED);
		return DONE;
	default:
		return take_question(connection, header, bytes);
	}
}

/* Returns false if the fragment must be held and tried again. */
static bool carry_out(struct connection *connection, const struct header *header, const char *bytes)
{
	static const enum close_reason reasons[] = {
		[DENIED] = CLOSE_ACCESS, [UNFIT] = CLOSE_RESPONDER, [MALFORMED] = CLOSE_BROKEN
	};
	enum verdict verdict = judge(connection, header, bytes);

	if (verdict == DONE) {
		connection->consumed += header_cost(header);
		connection->finished += !header->remaining;
		connection->acknowledgement_due |=
			!header->remaining && header->flags & FLAG_ACKNOWLEDGE;
		return true;
	}
	/* Reads that came before a bad request are still answered. */
	if (verdict == WAIT ||
	    (verdict != MALFORMED && connection->answers_owed != connection->answers_sent))
		return false;
	connection_fail(connection, reasons[verdict], connection->finished + 1);
	return true;
}

void responder_take(struct connection *connection, const struct header *header, const char *bytes,
		    struct parcel *parcel)
{
	if (!connection->backlog_size && carry_out(connection, header, bytes)) {
		free(parcel);
		return;
	}
	if (!parcel && (parcel = parcel_new(header, bytes ? header->length : 0))) {
		parcel->placed = !bytes;
		if (bytes)
			memcpy(parcel->bytes, bytes, header->length);
	}
	/* A goodbye is sent without regard to the window. */
	if (!parcel || connection->backlog_size + header_cost(header) > WINDOW + FRAGMENT_COST) {
		free(parcel);
		connection_fail(connection, CLOSE_BROKEN, 0);
		return;
	}
	STAILQ_INSERT_TAIL(&connection->backlog, parcel, place);
	connection->backlog_size += header_cost(header);
}

static void drop_parcel(struct connection *connection)
{
	struct parcel *parcel = STAILQ_FIRST(&connection->backlog);

	STAILQ_REMOVE_HEAD(&connection->backlog, place);
	connection->backlog_size -= header_cost(&parcel->header);
	free(parcel);
}

void responder_resume(struct connection *connection)
{
	const struct parcel *parcel;

	while (connection->phase == PHASE_OPEN && (parcel = STAILQ_FIRST(&connection->backlog)) &&
	       carry_out(connection, &parcel->header, parcel->placed ? NULL : parcel->bytes))
		drop_parcel(connection);
}

void responder_stop(struct connection *connection)
{
	stop_starving(connection);
	while (connection->backlog_size)
		drop_parcel(connection);
}

bool responder_send(struct connection *connection)
{
	struct answer *answer = &connection->answers[connection->answers_sent % MAX_READS];
	struct header *header = connection_packet(connection);
	uint64_t result = htole64(answer->address);
	struct segment source = { (char *)&result };

	if (!header)
		return false;
	if (!answer->atomic && answer->length)
		source = permit(connection, answer->key, answer->address, answer->length,
				DAT_MEM_PRIV_REMOTE_READ_FLAG);
	if (!source.bytes) {
		connection_fail(connection, CLOSE_ACCESS, answer->number); /* revoked meanwhile */
		return false;
	}
	uint32_t bulk = connection_bulk_size(connection, answer->length);
	uint32_t length = bulk ?: connection_copy_size(connection, answer->length);

	answer->length -= length;
	answer->address += length;
	*header = (struct header){ PACKET_ANSWER, bulk ? FLAG_BULK : 0, .length = length,
				   .remaining = answer->length };
	if (!bulk)
		memcpy(header + 1, source.bytes, length);
	connection_send(connection, header, &source, NULL);
	connection->answers_sent += !answer->length;
	if (connection->backlog_size)
		connection_touch(connection);
	return true;
}
