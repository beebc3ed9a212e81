#include "opamgt/out_of_band.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/err.h>
#include <poll.h>

#include "opamgt/port.h"
#include "opamgt/stream.h"

#define SERVER_NAME_VARIABLE "WEFT_OPAMGT_SERVER_NAME"

enum { CONNECT_MS = 5000, RECONNECT_MS = 250 };

struct line {
	pthread_mutex_t lock;
	struct stream stream;
};

struct out_of_band {
	struct omgt_port *port;
	struct sockaddr_storage peer;
	SSL_CTX *tls;
	struct line requests, notices;
	uint32_t last_tid; /* under the lock of `requests` */
};

static const char *last_failure(void)
{
	unsigned long code = ERR_peek_error();

	if (ERR_SYSTEM_ERROR(code))
		return strerror(ERR_GET_REASON(code));
	return code ? ERR_reason_error_string(code) ?: "TLS failed" : strerror(errno);
}

static int use_certificate(SSL_CTX *tls, const char *path)
{
	return SSL_CTX_use_certificate_chain_file(tls, path);
}

static int use_key(SSL_CTX *tls, const char *path)
{
	return SSL_CTX_use_PrivateKey_file(tls, path, SSL_FILETYPE_PEM);
}

static int use_authority(SSL_CTX *tls, const char *path)
{
	return SSL_CTX_load_verify_locations(tls, path, NULL);
}

static int use_revocations(SSL_CTX *tls, const char *path)
{
	X509_STORE *store = SSL_CTX_get_cert_store(tls);
	X509_LOOKUP *lookup = X509_STORE_add_lookup(store, X509_LOOKUP_file());

	X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
	return lookup && X509_load_crl_file(lookup, path, X509_FILETYPE_PEM) > 0;
}

/* Otherwise any client of the same authority could pose as the server. */
static bool expect_server(SSL_CTX *tls, const char *host)
{
	X509_VERIFY_PARAM *checks = SSL_CTX_get0_param(tls);
	const char *given = secure_getenv(SERVER_NAME_VARIABLE);
	const char *name = given && *given ? given : host;

	return *name && (X509_VERIFY_PARAM_set1_ip_asc(checks, name) ||
			 X509_VERIFY_PARAM_set1_host(checks, name, 0));
}

/* A callback of OpenSSL's, which itself reports only that verification failed. */
static int explain_refusal(int good, X509_STORE_CTX *store)
{
	const SSL *session =
		X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx());
	const struct out_of_band *link = SSL_CTX_get_app_data(SSL_get_SSL_CTX(session));
	int why = X509_STORE_CTX_get_error(store);
	bool misnamed =
		why == X509_V_ERR_HOSTNAME_MISMATCH || why == X509_V_ERR_IP_ADDRESS_MISMATCH;

	if (!good)
		port_error(link->port, "the server's certificate is refused: %s%s",
			   X509_verify_cert_error_string(why),
			   misnamed ? "; connect by the name in it, or set " SERVER_NAME_VARIABLE
				      " to that"
				    : "");
	return good;
}

static bool prepare_tls(struct out_of_band *link, const char *host,
			const struct omgt_ssl_params *given)
{
	const struct {
		int (*use)(SSL_CTX *tls, const char *path);
		const char *name;
	} files[] = {
		{ use_certificate, given->certificate },
		{ use_key, given->private_key },
		{ use_authority, given->ca_certificate },
		{ use_revocations, given->ca_crl },
	};

	link->tls = SSL_CTX_new(TLS_client_method());
	if (!link->tls || !expect_server(link->tls, host))
		return false;
	SSL_CTX_set_app_data(link->tls, link);
	SSL_CTX_set_min_proto_version(link->tls, TLS1_2_VERSION);
	SSL_CTX_set_verify(link->tls, SSL_VERIFY_PEER, explain_refusal);
	SSL_CTX_set_verify_depth(link->tls, (int)given->cert_chain_depth);
	SSL_CTX_set_quiet_shutdown(link->tls, true);
	SSL_CTX_set_default_passwd_cb_userdata(link->tls, ""); /* never prompt */
	for (size_t i = 0; i < COUNT_OF(files) - !given->ca_crl_enable; i++) {
		char path[OMGT_OOB_SSL_PATH_SIZE + 2];

		snprintf(path, sizeof path, "%.*s/%.*s", OMGT_OOB_SSL_DIR_SIZE, given->directory,
			 OMGT_OOB_SSL_FILENAME_SIZE, files[i].name);
		ERR_clear_error();
		if (files[i].use(link->tls, path) != 1) {
			port_error(link->port, "cannot use %s: %s", path, last_failure());
			return false;
		}
	}
	return true;
}

static bool reach(struct out_of_band *link, const char *host, unsigned tcp_port)
{
	struct addrinfo *found;
	char service[8];

	snprintf(service, sizeof service, "%u", tcp_port);
	int failure = getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
				  &found);

	if (failure) {
		port_error(link->port, "cannot find %s: %s", host, gai_strerror(failure));
		return false;
	}
	ERR_clear_error();
	for (struct addrinfo *each = found; each && !link->requests.stream.bio;
	     each = each->ai_next) {
		memcpy(&link->peer, each->ai_addr, each->ai_addrlen);
		stream_open(&link->requests.stream, &link->peer, link->tls,
			    deadline_after(CONNECT_MS));
	}
	if (!link->requests.stream.bio)
		port_error(link->port, "cannot connect to %s port %u: %s", host, tcp_port,
			   last_failure());
	freeaddrinfo(found);
	return link->requests.stream.bio;
}

struct out_of_band *out_of_band_open(struct omgt_port *port, const struct omgt_oob_input *input)
{
	struct out_of_band *link = calloc(1, sizeof *link);

	if (!link)
		return NULL;
	link->port = port;
	pthread_mutex_init(&link->requests.lock, NULL);
	pthread_mutex_init(&link->notices.lock, NULL);
	if ((!input->ssl_params.enable || prepare_tls(link, input->host, &input->ssl_params)) &&
	    reach(link, input->host, input->port))
		return link;
	out_of_band_close(link);
	return NULL;
}

void out_of_band_close(struct out_of_band *link)
{
	if (!link)
		return;
	stream_close(&link->requests.stream);
	stream_close(&link->notices.stream);
	pthread_mutex_destroy(&link->requests.lock);
	pthread_mutex_destroy(&link->notices.lock);
	SSL_CTX_free(link->tls);
	free(link);
}

const struct sockaddr *out_of_band_peer(const struct out_of_band *link)
{
	return (const struct sockaddr *)&link->peer;
}

/* The stock server pushes Reports down every connection, so those are passed over. */
static OMGT_STATUS_T ask_once(struct out_of_band *link, const struct mad_packet *request,
			      int64_t deadline, struct reply *reply)
{
	struct stream *stream = &link->requests.stream;
	OMGT_STATUS_T status = stream->bio ? OMGT_STATUS_SUCCESS
					   : stream_open(stream, &link->peer, link->tls, deadline);

	status = status ?: stream_send(stream, request, deadline);
	while (!status && !(status = stream_receive(stream, deadline, reply))) {
		if (mad_is_response(reply->mad))
			return OMGT_STATUS_SUCCESS;
		free(reply->memory);
		status = deadline_left(deadline) ? OMGT_STATUS_SUCCESS : OMGT_STATUS_TIMEOUT;
	}
	/* Even after a timeout: a late reply would be taken for the next. */
	stream_close(stream);
	return status;
}

OMGT_STATUS_T out_of_band_ask(struct out_of_band *link, const struct mad_packet *request,
			      struct mad_patience patience, struct reply *reply)
{
	uint8_t mad[OPA_MAD_SIZE];
	struct mad_packet numbered = { .data = memcpy(mad, request->data, request->length),
				       .length = request->length };

	pthread_mutex_lock(&link->requests.lock);
	int64_t deadline = deadline_after(patience_total_ms(patience));
	bool was_open = link->requests.stream.bio;

	wire_set(mad, MAD_TID, ++link->last_tid);
	OMGT_STATUS_T status = ask_once(link, &numbered, deadline, reply);

	if (status == OMGT_STATUS_DISCONNECT && was_open)
		status = ask_once(link, &numbered, deadline, reply);
	pthread_mutex_unlock(&link->requests.lock);
	return status == OMGT_STATUS_DISCONNECT ? OMGT_STATUS_ERROR : status;
}

static OMGT_STATUS_T listen_locked(struct out_of_band *link, int64_t deadline, struct reply *report)
{
	struct stream *stream = &link->notices.stream;

	for (;;) {
		OMGT_STATUS_T status = stream->bio ? OMGT_STATUS_SUCCESS
						   : stream_open(stream, &link->peer, link->tls,
								 deadline_after(CONNECT_MS));

		status = status ?: stream_receive(stream, deadline, report);
		if (!status || (status == OMGT_STATUS_TIMEOUT && stream->bio))
			return status;
		stream_close(stream);
		if (status == OMGT_STATUS_ERROR || deadline - clock_ms() < RECONNECT_MS)
			return OMGT_STATUS_ERROR;
		poll(NULL, 0, RECONNECT_MS);
	}
}

OMGT_STATUS_T out_of_band_listen(struct out_of_band *link, int64_t deadline, struct reply *report)
{
	/* The thread that holds the line may be waiting for ever. */
	while (pthread_mutex_trylock(&link->notices.lock)) {
		unsigned left = deadline_left(deadline);

		if (!left)
			return OMGT_STATUS_TIMEOUT;
		poll(NULL, 0, (int)MIN(left, RECONNECT_MS));
	}
	OMGT_STATUS_T status = listen_locked(link, deadline, report);

	pthread_mutex_unlock(&link->notices.lock);
	return status;
}
