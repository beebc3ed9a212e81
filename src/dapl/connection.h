/*
 * A connection: DAT's protocol over one link.
 *
 * handshake.c sets it up, requester.c sends the endpoint's requests and completes them, responder.c
 * carries out the peer's, and connection.c holds those together and ends it. Handlers only note
 * what has changed and touch the connection; connections_advance() then does all that is possible.
 *
 * A connection outlives its endpoint's interest in it. After saying that it closes, it lingers
 * until the peer hangs up, so that nothing it sent is cut off.
 */
#pragma once

#include "dapl/endpoint.h"
#include "dapl/packet.h"

enum phase {
	PHASE_DIALLING,
	PHASE_ASKING,	/* has sent CONNECT */
	PHASE_STRANGER, /* awaits CONNECT */
	PHASE_OFFERED,	/* to the program, as a connection request */
	PHASE_ACCEPTED, /* awaits the first packet after ACCEPT */
	PHASE_OPEN,
	PHASE_CLOSING,
	PHASE_GONE,
};

/* Memory that libfabric is using. Until it is back, its grant and its work must stay. */
struct loan {
	struct grant *grant;
	struct work *work;
};

/* A fragment that is held, or whose bulk cannot go straight to its place. */
struct parcel {
	STAILQ_ENTRY(parcel) place;
	struct header header;
	bool placed; /* the bytes are not here but at their destination */
	char bytes[];
};

/* What is owed for one of the peer's reads or atomic operations. */
struct answer {
	uint32_t number;
	uint32_t key;
	uint32_t length;
	bool atomic;
	uint64_t address; /* or the atomic operation's result */
};

struct connection {
	struct adapter *adapter;
	struct link *link;
	struct endpoint *endpoint;
	enum phase phase;
	bool touched;
	bool doomed; /* to be broken at the next advance */
	bool acknowledgement_due;

	struct work *unsent; /* the first request that is not wholly sent */
	uint32_t requests_sent;
	uint32_t requests_finished; /* by the peer */
	uint32_t cost_sent;
	uint32_t cost_consumed; /* by the peer */
	struct work *reads[MAX_READS];
	unsigned reads_sent;
	unsigned reads_answered;
	bool said_goodbye;

	uint32_t finished;
	uint32_t consumed;
	uint32_t consumed_told;
	uint32_t written; /* so far, by the write that is arriving */
	STAILQ_HEAD(, parcel) backlog;
	uint32_t backlog_size;
	bool starved; /* waits in its shared queue's list */
	struct answer answers[MAX_READS];
	unsigned answers_owed;
	unsigned answers_sent;

	struct header arriving; /* announced the bulk that comes next */
	struct parcel *arriving_parcel;
	struct loan arriving_loan;
	struct loan loans[LINK_SENDS];
	int loan_count; /* of both kinds */

	uint64_t deadline;
	uint64_t recall_deadline; /* for loans whose grant is revoked */
	DAT_EVENT_NUMBER outcome;
	struct header farewell; /* has a type until it is sent */

	struct request *request;
	uint64_t retry_at;
	uint64_t retry_until;
	struct greeting greeting; /* ours while dialling, the peer's while offered */

	TAILQ_ENTRY(connection) place;
	TAILQ_ENTRY(connection) touched_place;
	TAILQ_ENTRY(connection) starved_place;
};

static inline bool connection_is_dialled(const struct connection *connection)
{
	return connection->endpoint && connection->endpoint->dialled;
}

extern const struct link_handlers connection_handlers;

struct connection *connection_new(struct adapter *adapter, enum phase phase, uint64_t deadline);
void connection_touch(struct connection *connection);
/* Ends the connection, and tells the peer if it was open. */
void connection_close(struct connection *connection, DAT_EVENT_NUMBER outcome);
/* The same for an error, which may be that of one of the peer's requests. */
void connection_fail(struct connection *connection, enum close_reason reason, uint32_t number);
/* The same again, but later: for callers in the midst of changing the connection. */
void connection_break(struct connection *connection);
/* Waits for the peer to hang up. */
void connection_linger(struct connection *connection);
/* Ends the connection at once and without a word. It is freed at the next advance. */
void connection_drop(struct connection *connection, DAT_EVENT_NUMBER outcome);

/* Room for a header and what follows it, or NULL for now. */
struct header *connection_packet(struct connection *connection);
/* How many of the next bytes should go as bulk. Gives 0 if they are better copied. */
uint32_t connection_bulk_size(const struct connection *connection, uint32_t contiguous);
uint32_t connection_copy_size(const struct connection *connection, uint32_t left);
/* Sends the packet. With FLAG_BULK, its bytes are those of `bulk`, which are lent. */
void connection_send(struct connection *connection, struct header *header,
		     const struct segment *bulk, struct work *work);

void connection_lend(struct connection *connection, struct loan *loan, struct grant *grant,
		     struct work *work);
void connection_take_back(struct connection *connection, struct loan *loan);

void connections_advance(struct adapter *adapter);
void connections_expire(struct adapter *adapter, uint64_t now);
/* Sets a deadline for the connections that have a loan on a revoked grant. */
void connections_recall(struct adapter *adapter);

/* The TCP or RDMA port that stands for a connection qualifier. */
uint16_t qualifier_port(DAT_CONN_QUAL qualifier);
DAT_RETURN handshake_dial(struct endpoint *endpoint, uint64_t deadline, DAT_COUNT size,
			  const void *bytes);
void handshake_redial(struct connection *connection);
void handshake_accept(struct connection *connection, struct endpoint *endpoint, DAT_COUNT size,
		      const void *bytes);
void handshake_reject(struct connection *connection, DAT_COUNT size, const void *bytes);
void *handshake_arrived(void *context, struct link *link);
void handshake_up(void *owner);
void handshake_packet(struct connection *connection, const struct header *header,
		      const struct greeting *greeting);
void handshake_down(struct connection *connection, int error);
void handshake_open(struct connection *connection);

void requester_add(struct connection *connection, struct work *work);
/* Sends at most one fragment, and says whether it got anywhere. */
bool requester_send(struct connection *connection);
void requester_retire(struct connection *connection);
/* Where an answer's bulk belongs. The bytes are NULL if it cannot go straight there. */
struct segment requester_place(struct connection *connection, const struct header *header);
void requester_answered(struct connection *connection, const struct header *header,
			const char *bytes);
void requester_blame(struct connection *connection, uint32_t number,
		     DAT_DTO_COMPLETION_STATUS status);

struct segment responder_place(struct connection *connection, const struct header *header);
/* Takes a request's fragment, and the parcel that it is in, if any. */
void responder_take(struct connection *connection, const struct header *header, const char *bytes,
		    struct parcel *parcel);
void responder_resume(struct connection *connection);
/* Gives a starved connection a receive from its shared queue. */
void responder_feed(struct connection *connection);
bool responder_send(struct connection *connection);
void responder_stop(struct connection *connection);

struct parcel *parcel_new(const struct header *header, uint32_t size);
