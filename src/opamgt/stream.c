#include "opamgt/stream.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "wire/sa.h"

/* Above the forwarding tables of the largest fabric. Memory follows the bytes that really come. */
enum { FRAME_LIMIT = 1 << 30, FIRST_ROOM = 1 << 16 };

/* Stock clients send this much after each request. */
enum { REQUEST_SPARE = RMPP_HEADER_END - MAD_HEADER_SIZE };

static OMGT_STATUS_T await(int fd, short events, int64_t deadline)
{
	int ready;

	do
		ready = poll(&(struct pollfd){ fd, events, 0 }, 1, deadline_left(deadline));
	while (ready < 0 && errno == EINTR);
	return ready > 0 ? OMGT_STATUS_SUCCESS : ready ? OMGT_STATUS_ERROR : OMGT_STATUS_TIMEOUT;
}

enum step { STEP_HANDSHAKE, STEP_READ, STEP_WRITE };

/* OpenSSL may write at any step, with plain write(), and SIGPIPE must not end the program. */
static int try_step(BIO *bio, enum step step, uint8_t *data, int size)
{
	sigset_t broken_pipe, before;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
	ERR_clear_error();
	int done = step == STEP_READ	? BIO_read(bio, data, size)
		   : step == STEP_WRITE ? BIO_write(bio, data, size)
					: (int)BIO_do_handshake(bio);

	if (done <= 0 && !BIO_should_retry(bio) && !sigismember(&before, SIGPIPE))
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return done;
}

/* Goes on until `*done` is `size`. */
static OMGT_STATUS_T move(struct stream *stream, enum step step, uint8_t *data, size_t size,
			  size_t *done, int64_t deadline)
{
	OMGT_STATUS_T status = OMGT_STATUS_SUCCESS;

	while (*done < size && !status) {
		int more = try_step(stream->bio, step, data + *done, (int)(size - *done));

		if (more > 0)
			*done += more;
		else if (BIO_should_retry(stream->bio))
			status = await(stream->fd, BIO_should_write(stream->bio) ? POLLOUT : POLLIN,
				       deadline);
		else
			status = OMGT_STATUS_DISCONNECT;
	}
	return status;
}

static OMGT_STATUS_T connect_by(int fd, const struct sockaddr_storage *peer, int64_t deadline)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	if (connect(fd, (const struct sockaddr *)peer, sizeof *peer) && errno != EINPROGRESS)
		return OMGT_STATUS_DISCONNECT;
	OMGT_STATUS_T status = await(fd, POLLOUT, deadline);
	int failure = ETIMEDOUT;

	if (!status)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure });
	errno = failure;
	return status ?: failure ? OMGT_STATUS_DISCONNECT : OMGT_STATUS_SUCCESS;
}

static OMGT_STATUS_T start_tls(struct stream *stream, SSL_CTX *tls, int64_t deadline)
{
	BIO *filter = BIO_new_ssl(tls, true);
	uint8_t nothing;

	if (!filter)
		return OMGT_STATUS_INSUFFICIENT_MEMORY;
	stream->bio = BIO_push(filter, stream->bio);
	return move(stream, STEP_HANDSHAKE, &nothing, 1, &(size_t){ 0 }, deadline);
}

OMGT_STATUS_T stream_open(struct stream *stream, const struct sockaddr_storage *peer, SSL_CTX *tls,
			  int64_t deadline)
{
	stream->fd = socket(peer->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (stream->fd < 0)
		return OMGT_STATUS_INSUFFICIENT_RESOURCES;
	stream->bio = BIO_new_socket(stream->fd, BIO_CLOSE);
	if (!stream->bio) {
		close(stream->fd);
		return OMGT_STATUS_INSUFFICIENT_MEMORY;
	}
	OMGT_STATUS_T status = connect_by(stream->fd, peer, deadline);

	if (!status && tls)
		status = start_tls(stream, tls, deadline);
	if (status) {
		int failure = errno;

		stream_close(stream);
		errno = failure;
	}
	return status;
}

OMGT_STATUS_T stream_send(struct stream *stream, const struct mad_packet *request, int64_t deadline)
{
	uint8_t frame[EXECUTIVE_HEADER_SIZE + OPA_MAD_SIZE + REQUEST_SPARE] = { 0 };

	executive_begin(frame, request->length, REQUEST_SPARE);
	memcpy(frame + EXECUTIVE_HEADER_SIZE, request->data, request->length);
	return move(stream, STEP_WRITE, frame, wire_get(frame, EXECUTIVE_FRAME_LENGTH),
		    &(size_t){ 0 }, deadline);
}

OMGT_STATUS_T stream_receive(struct stream *stream, int64_t deadline, struct reply *reply)
{
	OMGT_STATUS_T status = move(stream, STEP_READ, stream->header, sizeof stream->header,
				    &stream->received, deadline);
	size_t length = executive_frame_length(stream->header, FRAME_LIMIT);

	if (status || !length)
		return status ?: OMGT_STATUS_ERROR;
	while (stream->received < length && !status) {
		if (stream->received >= stream->room) {
			size_t room = MIN(length, MAX(2 * stream->room, FIRST_ROOM));
			uint8_t *larger = realloc(stream->body, room);

			if (!larger)
				return OMGT_STATUS_INSUFFICIENT_MEMORY;
			stream->body = larger;
			stream->room = room;
		}
		status = move(stream, STEP_READ, stream->body, stream->room, &stream->received,
			      deadline);
	}
	if (status)
		return status;
	*reply = (struct reply){ stream->body, stream->body + EXECUTIVE_HEADER_SIZE,
				 wire_get(stream->header, EXECUTIVE_MAD_LENGTH) };
	*stream = (struct stream){ stream->bio, stream->fd };
	return OMGT_STATUS_SUCCESS;
}

void stream_close(struct stream *stream)
{
	BIO_free_all(stream->bio);
	free(stream->body);
	*stream = (struct stream){ 0 };
}
