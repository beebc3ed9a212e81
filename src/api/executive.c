#include "api/executive.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <unistd.h>

#include "api/private.h"
#include "api/tcp.h"
#include "counters/pa.h"
#include "fabric/error.h"
#include "manager/manager.h"
#include "wire/executive.h"

enum { MOST_CALLERS = 128, MOST_FRAME_BYTES = 8 << 10 };
enum { MOST_NOTICE_BYTES = 16 << 20, MOST_UNSENT_BYTES = 1 << 30 };

/* The stock library reads this far past the end of a Report. */
enum { REPORT_SPARE = 64 };

/* For the whole of each, so that a trickle of bytes gains nothing. */
static const struct timeval time_to_ask = { 10 }, time_to_answer = { 60 };

struct executive {
	const struct api_parts *parts;
	struct pa *pa;
	SSL_CTX *tls;
	bool any_user;
	int64_t quiet_until; /* about refusals */
	struct evconnlistener *listener;
	GQueue callers; /* oldest first; the I/O thread's */
	int hearers;	/* atomic: how many of them have asked nothing */
	struct event *tell;
	struct evbuffer *notices; /* on the loop */
	uint32_t last_tid;
};

enum stage { SHAKING_HANDS, IDLE, ASKING, AWAITING_REPLY, READING_REPLY };

struct caller {
	struct executive *executive;
	struct bufferevent *stream;
	enum stage stage;
	bool has_asked;
	struct event *deadline, *answered;
	struct evbuffer *reply; /* on the loop */
};

static void stop_hearing(struct caller *caller)
{
	if (!caller->has_asked)
		g_atomic_int_add(&caller->executive->hearers, -1);
	caller->has_asked = true;
}

static void hang_up(struct caller *caller)
{
	struct executive *executive = caller->executive;

	if (caller->stage == AWAITING_REPLY) {
		loop_enter(executive->parts->port->loop);
		admin_cancel(executive->parts->admin, caller);
		pa_cancel(executive->pa, caller);
		loop_leave(executive->parts->port->loop);
	}
	stop_hearing(caller);
	g_queue_remove(&executive->callers, caller);
	bufferevent_free(caller->stream);
	event_free(caller->deadline);
	event_free(caller->answered);
	evbuffer_free(caller->reply);
	g_free(caller);
}

static void expire(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *caller)
{
	hang_up(caller);
}

static void enter(struct caller *caller, enum stage stage)
{
	caller->stage = stage;
	if (stage == IDLE)
		event_del(caller->deadline);
	else
		event_add(caller->deadline, stage <= ASKING ? &time_to_ask : &time_to_answer);
}

static void add_frame(struct evbuffer *out, const uint8_t *mad, size_t length, size_t spare)
{
	static const uint8_t zeros[REPORT_SPARE];
	uint8_t header[EXECUTIVE_HEADER_SIZE];

	executive_begin(header, length, spare);
	evbuffer_add(out, header, sizeof header);
	evbuffer_add(out, mad, length);
	evbuffer_add(out, zeros, spare);
}

/* On the loop, and perhaps on another thread. */
static void take_reply(void *context, const struct mad_address *to G_GNUC_UNUSED,
		       const uint8_t *reply, size_t length)
{
	struct caller *caller = context;

	add_frame(caller->reply, reply, length, 0);
	event_active(caller->answered, EV_TIMEOUT, 0);
}

static size_t unsent(const struct caller *caller)
{
	return evbuffer_get_length(bufferevent_get_output(caller->stream));
}

static void send_reply(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct caller *caller = context;
	struct executive *executive = caller->executive;
	size_t held = 0;

	loop_enter(executive->parts->port->loop);
	evbuffer_add_buffer(bufferevent_get_output(caller->stream), caller->reply);
	loop_leave(executive->parts->port->loop);
	enter(caller, READING_REPLY);
	for (GList *each = executive->callers.head; each; each = each->next)
		held += unsent(each->data);
	if (held > MOST_UNSENT_BYTES && unsent(caller) > MOST_NOTICE_BYTES)
		hang_up(caller);
}

/* 0 for a request that may go on. */
static unsigned objection(const struct executive *executive, const uint8_t *mad)
{
	unsigned mad_class = wire_get(mad, MAD_CLASS), method = wire_get(mad, MAD_METHOD);

	if (mad_class != CLASS_SA && mad_class != CLASS_OPA_PA)
		return STATUS_BAD_VERSION;
	if (mad_class == CLASS_SA && (method == METHOD_SET || method == METHOD_DELETE))
		return SA_DENIED;
	return manager_state(executive->parts->manager) == SM_MASTER ? 0 : STATUS_BUSY;
}

static void pass_on(struct caller *caller, uint8_t *mad, size_t length)
{
	struct executive *executive = caller->executive;
	struct mad_packet request = { { ADMIN_OWN_LID }, mad, length };

	loop_enter(executive->parts->port->loop);
	unsigned status = objection(executive, mad);

	if (status) {
		wire_set(mad, MAD_METHOD, sa_response_method(wire_get(mad, MAD_METHOD)));
		wire_set(mad, MAD_STATUS, status);
		take_reply(caller, NULL, mad, SA_HEADER_SIZE);
	} else if (wire_get(mad, MAD_CLASS) == CLASS_SA) {
		admin_answer(executive->parts->admin, &request, take_reply, caller);
	} else {
		pa_answer(executive->pa, &request, take_reply, caller);
	}
	loop_leave(executive->parts->port->loop);
}

/* One request at a time: the next waits in the input until this one's reply has gone. */
static void read_request(struct bufferevent *stream, void *context)
{
	struct caller *caller = context;
	struct evbuffer *input = bufferevent_get_input(stream);
	size_t ready = evbuffer_get_length(input);

	if (!ready || caller->stage > ASKING)
		return;
	stop_hearing(caller);
	if (caller->stage != ASKING)
		enter(caller, ASKING);
	if (ready < EXECUTIVE_HEADER_SIZE)
		return;
	uint8_t frame[MOST_FRAME_BYTES], *mad = frame + EXECUTIVE_HEADER_SIZE;

	evbuffer_copyout(input, frame, sizeof frame);
	size_t whole = executive_frame_length(frame, sizeof frame);
	size_t length = wire_get(frame, EXECUTIVE_MAD_LENGTH);

	if (whole && ready < whole)
		return;
	if (!whole || length < SA_HEADER_SIZE || mad_is_response(mad)) {
		hang_up(caller);
		return;
	}
	evbuffer_drain(input, whole);
	enter(caller, AWAITING_REPLY);
	pass_on(caller, mad, length);
}

static void all_sent(struct bufferevent *stream, void *context)
{
	struct caller *caller = context;

	if (caller->stage != READING_REPLY || unsent(caller))
		return;
	enter(caller, IDLE);
	read_request(stream, caller);
}

static void changed(struct bufferevent *stream G_GNUC_UNUSED, short what, void *context)
{
	struct caller *caller = context;

	if (what != BEV_EVENT_CONNECTED)
		hang_up(caller);
	else if (caller->stage == SHAKING_HANDS)
		enter(caller, IDLE);
}

/* Those who have not shown a certificate, or are slow to ask, cannot keep others out. */
static bool make_room(struct executive *executive)
{
	for (GList *each = executive->callers.head; each; each = each->next) {
		struct caller *caller = each->data;

		if (caller->stage == SHAKING_HANDS || caller->stage == ASKING) {
			hang_up(caller);
			return true;
		}
	}
	return false;
}

/* In band, only those who may open the device can ask. TLS has its own test. */
static bool admits(struct executive *executive, int fd)
{
	uid_t user = 0;

	if (executive->tls || executive->any_user)
		return true;
	bool known = tcp_peer_user(fd, &user);

	if (known && (!user || user == geteuid()))
		return true;
	if (g_get_monotonic_time() >= executive->quiet_until) {
		g_autofree char *who =
			known ? g_strdup_printf("user %u", user) : g_strdup("an unknown user");

		executive->quiet_until = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
		journal_write(
			executive->parts->journal, JOURNAL_WARNING, "api",
			"refused an out-of-band connection from %s; to admit others than root, set up TLS or oob_any_user",
			who);
	}
	return false;
}

static void welcome(struct evconnlistener *listener, evutil_socket_t fd,
		    struct sockaddr *address G_GNUC_UNUSED, int size G_GNUC_UNUSED, void *context)
{
	struct executive *executive = context;
	struct event_base *base = evconnlistener_get_base(listener);
	const int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
	struct bufferevent *stream = NULL;

	if (admits(executive, fd) &&
	    (executive->callers.length < MOST_CALLERS || make_room(executive)))
		stream =
			executive->tls
				? bufferevent_openssl_socket_new(base, fd, SSL_new(executive->tls),
								 BUFFEREVENT_SSL_ACCEPTING, options)
				: bufferevent_socket_new(base, fd, options);
	if (!stream) {
		close(fd);
		return;
	}
	struct caller *caller = g_new(struct caller, 1);

	*caller = (struct caller){ executive, stream, .deadline = evtimer_new(base, expire, caller),
				   .answered = evtimer_new(base, send_reply, caller),
				   .reply = evbuffer_new() };
	g_queue_push_tail(&executive->callers, caller);
	g_atomic_int_inc(&executive->hearers);
	enter(caller, executive->tls ? SHAKING_HANDS : IDLE);
	bufferevent_setcb(stream, read_request, all_sent, changed, caller);
	bufferevent_setwatermark(stream, EV_READ, 0, MOST_FRAME_BYTES);
	bufferevent_set_max_single_write(stream, MOST_NOTICE_BYTES);
	bufferevent_enable(stream, EV_READ);
}

void executive_tell(struct executive *executive, enum dialect dialect, const uint8_t *notice,
		    size_t size)
{
	uint8_t report[OPA_MAD_SIZE];

	if (!g_atomic_int_get(&executive->hearers) ||
	    evbuffer_get_length(executive->notices) > MOST_NOTICE_BYTES)
		return;
	sa_begin(report, dialect, METHOD_REPORT, ATTR_NOTICE, 0);
	wire_set(report, MAD_TID, ++executive->last_tid);
	memcpy(report + SA_HEADER_SIZE, notice, size);
	add_frame(executive->notices, report, SA_HEADER_SIZE + size, REPORT_SPARE);
	event_active(executive->tell, EV_TIMEOUT, 0);
}

static void push_notices(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct executive *executive = context;

	loop_enter(executive->parts->port->loop);
	struct evbuffer *batch = executive->notices;

	executive->notices = evbuffer_new();
	loop_leave(executive->parts->port->loop);
	for (GList *each = executive->callers.head, *next; each; each = next) {
		struct caller *caller = each->data;

		next = each->next;
		if (caller->has_asked || caller->stage != IDLE)
			continue;
		if (unsent(caller) > MOST_NOTICE_BYTES)
			hang_up(caller);
		else
			bufferevent_write(caller->stream, evbuffer_pullup(batch, -1),
					  evbuffer_get_length(batch));
	}
	evbuffer_free(batch);
}

static bool demand_certificates(SSL_CTX *tls, const struct options *options, GError **error)
{
	X509_STORE *store = SSL_CTX_get_cert_store(tls);

	SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	SSL_CTX_set_verify_depth(tls, options->oob_chain_depth);
	if (SSL_CTX_load_verify_locations(tls, options->oob_authority_file, NULL) != 1)
		return error_fail(error,
				  "cannot read an authority's certificate in PEM form from %s",
				  options->oob_authority_file);
	if (!options->oob_revocation_file)
		return true;
	X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
	return X509_load_crl_file(X509_STORE_add_lookup(store, X509_LOOKUP_file()),
				  options->oob_revocation_file, X509_FILETYPE_PEM) > 0 ||
	       error_fail(error, "cannot read a revocation list in PEM form from %s",
			  options->oob_revocation_file);
}

static bool prepare_tls(struct executive *executive, const struct options *options, bool loopback,
			GError **error)
{
	bool wanted = options->oob_certificate_file || options->oob_key_file ||
		      options->oob_authority_file || options->oob_revocation_file;

	if (loopback && !wanted)
		return true;
	if (!options->oob_certificate_file || !options->oob_authority_file)
		return error_fail(
			error,
			"oob_listen %s %s, so it needs oob_certificate_file and oob_authority_file",
			options->oob_listen,
			wanted ? "is to use TLS" : "reaches beyond this machine");
	executive->tls = tcp_tls_new(options->oob_certificate_file, options->oob_key_file, error);
	if (!executive->tls)
		return false;
	/* Every connection shows its certificate afresh. */
	SSL_CTX_set_session_cache_mode(executive->tls, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_options(executive->tls, SSL_OP_NO_TICKET);
	SSL_CTX_set_num_tickets(executive->tls, 0);
	return demand_certificates(executive->tls, options, error);
}

struct executive *executive_open(struct api *api, struct pa *pa, const struct options *options,
				 GError **error)
{
	struct addrinfo *address = tcp_parse_address("oob_listen", options->oob_listen, error);
	g_autofree char *shown = NULL;

	if (!address)
		return NULL;
	struct executive *executive = g_new(struct executive, 1);

	*executive = (struct executive){ &api->parts, pa, .any_user = options->oob_any_user,
					 .tell = evtimer_new(api->base, push_notices, executive),
					 .notices = evbuffer_new() };
	int fd = prepare_tls(executive, options, tcp_is_loopback(address), error)
			 ? tcp_listen(address, options->oob_listen, &shown, error)
			 : -1;

	freeaddrinfo(address);
	if (fd < 0) {
		executive_free(executive);
		return NULL;
	}
	executive->listener = evconnlistener_new(
		api->base, welcome, executive,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_THREADSAFE, 0, fd);
	evconnlistener_set_error_cb(executive->listener, tcp_pause_accepting);
	journal_write(api->parts.journal, JOURNAL_INFO, "api", "serving out of band at %s%s", shown,
		      executive->tls ? ", with TLS" : "");
	return api->executive = executive;
}

void executive_free(struct executive *executive)
{
	if (!executive)
		return;
	while (executive->callers.head)
		hang_up(executive->callers.head->data);
	if (executive->listener)
		evconnlistener_free(executive->listener);
	event_free(executive->tell);
	evbuffer_free(executive->notices);
	SSL_CTX_free(executive->tls);
	g_free(executive);
}
