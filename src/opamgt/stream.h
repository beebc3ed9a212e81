/* One TCP connection to a Fabric Executive, with or without TLS, that carries whole frames. */
#pragma once

#include <openssl/ssl.h>
#include <sys/socket.h>

#include "opamgt/exchange.h"
#include "wire/executive.h"

/* All zeros is a closed stream. */
struct stream {
	BIO *bio;
	int fd;
	uint8_t header[EXECUTIVE_HEADER_SIZE]; /* of the frame that is arriving */
	uint8_t *body; /* with room for the header too, so that `received` serves both */
	size_t received, room;
};

/* These give a timeout at the deadline. A stream that fails in any other way must be closed. */
OMGT_STATUS_T stream_open(struct stream *stream, const struct sockaddr_storage *peer, SSL_CTX *tls,
			  int64_t deadline);
OMGT_STATUS_T stream_send(struct stream *stream, const struct mad_packet *request,
			  int64_t deadline);
OMGT_STATUS_T stream_receive(struct stream *stream, int64_t deadline, struct reply *reply);

void stream_close(struct stream *stream);
