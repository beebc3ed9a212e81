/* Connections, and the limits on their number, time and size. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <unistd.h>

#include "api/door.h"
#include "api/private.h"
#include "api/tcp.h"

/* Two entrances stay well below descriptor 1024, from which ibsim's preload hides them. */
enum { MOST_CLIENTS = 128 };
enum { MOST_HEADER_BYTES = 16 << 10, MOST_BODY_BYTES = 2 << 20, MOST_UNSENT_BYTES = 4 << 20 };

/* For the whole of each, so that a trickle of bytes gains nothing. */
static const struct timeval time_to_ask = { 10 }, time_to_read = { 60 };
static const struct timeval stream_period = { 0, 100000 };

static const char *const standard_headers[][2] = {
	{ "Cache-Control", "no-store" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Content-Security-Policy",
	  "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'" },
};

static void expire(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *client)
{
	evhttp_connection_free(((struct client *)client)->connection);
}

static void closed(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;

	/* libevent leaves a request that is still being answered to whoever is answering it. */
	if (client->request && !evhttp_request_get_connection(client->request))
		evhttp_request_free(client->request);
	if (client->tick) {
		event_free(client->tick);
		job_free(client->job);
	} else if (client->job) {
		client->job->client = NULL;
		g_atomic_int_set(&client->job->abandoned, true);
	}
	g_hash_table_remove(client->entrance->clients, connection);
	event_free(client->deadline);
	g_free(client);
}

static void await_request(struct evhttp_request *answered G_GNUC_UNUSED, void *context)
{
	struct client *client = context;

	client->idle_since = g_get_monotonic_time();
	event_add(client->deadline, &time_to_ask);
}

/* libevent goes on reading while it writes an answer, with no limit of its own. */
static void watch_input(struct evbuffer *input, const struct evbuffer_cb_info *change G_GNUC_UNUSED,
			void *stream)
{
	if (evbuffer_get_length(input) > MOST_HEADER_BYTES + MOST_BODY_BYTES)
		bufferevent_trigger_event(stream, BEV_EVENT_READING | BEV_EVENT_EOF,
					  BEV_TRIG_DEFER_CALLBACKS);
}

/* Silent connections cannot keep others out: the oldest goes, which at worst is the newcomer. */
static void make_room(struct entrance *entrance)
{
	const struct client *oldest = NULL, *client;
	GHashTableIter each;

	g_hash_table_iter_init(&each, entrance->clients);
	while (g_hash_table_iter_next(&each, NULL, (void **)&client))
		if (client->idle_since && (!oldest || client->idle_since < oldest->idle_since))
			oldest = client;
	if (oldest)
		evhttp_connection_free(oldest->connection);
}

/* libevent 2.1 tells of no new connection, but makes it the context of the stream's callbacks. */
static void adopt(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct entrance *entrance = context;
	void *connection = NULL;

	evconnlistener_enable(entrance->listener);
	if (!entrance->newcomer)
		return;
	bufferevent_getcb(entrance->newcomer, NULL, NULL, NULL, &connection);
	bufferevent_decref(g_steal_pointer(&entrance->newcomer));
	if (!connection)
		return;
	struct client *client = g_new(struct client, 1);

	*client = (struct client){ entrance, connection,
				   evtimer_new(entrance->api->base, expire, client) };
	g_hash_table_insert(entrance->clients, connection, client);
	evhttp_connection_set_closecb(connection, closed, client);
	await_request(NULL, client);
	if (g_hash_table_size(entrance->clients) > MOST_CLIENTS)
		make_room(entrance);
}

static struct bufferevent *welcome(struct event_base *base, void *context)
{
	struct entrance *entrance = context;
	struct bufferevent *stream = api_door_stream(entrance->door, base);

	evbuffer_add_cb(bufferevent_get_input(stream), watch_input, stream);
	bufferevent_set_max_single_write(stream, MOST_UNSENT_BYTES);
	bufferevent_incref(stream);
	entrance->newcomer = stream;
	evconnlistener_disable(entrance->listener);
	event_active(entrance->adopt, EV_TIMEOUT, 0);
	return stream;
}

struct entrance *entrance_new(struct api *api, int fd, struct api_door *door)
{
	struct entrance *entrance = g_new0(struct entrance, 1);

	entrance->api = api;
	entrance->door = door;
	entrance->http = evhttp_new(api->base);
	entrance->listener = evconnlistener_new(
		api->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	entrance->adopt = evtimer_new(api->base, adopt, entrance);
	entrance->clients = g_hash_table_new(NULL, NULL);
	evconnlistener_set_error_cb(entrance->listener, tcp_pause_accepting);
	evhttp_set_max_headers_size(entrance->http, MOST_HEADER_BYTES);
	evhttp_set_max_body_size(entrance->http, MOST_BODY_BYTES);
	evhttp_set_bevcb(entrance->http, welcome, entrance);
	evhttp_set_gencb(entrance->http, call_receive, entrance);
	evhttp_bind_listener(entrance->http, entrance->listener);
	return entrance;
}

void entrance_free(void *context)
{
	struct entrance *entrance = context;

	if (entrance->path)
		unlink(entrance->path);
	if (entrance->newcomer)
		bufferevent_decref(entrance->newcomer);
	evhttp_free(entrance->http);
	event_free(entrance->adopt);
	g_hash_table_unref(entrance->clients);
	api_door_free(entrance->door);
	g_free(entrance->path);
	g_free(entrance);
}

struct client *client_of(const struct entrance *entrance, struct evhttp_request *request)
{
	struct client *client =
		g_hash_table_lookup(entrance->clients, evhttp_request_get_connection(request));

	client->request = request;
	client->idle_since = 0;
	event_del(client->deadline);
	return client;
}

static void add_headers(struct evhttp_request *request, const char *type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", type);
	for (size_t i = 0; i < G_N_ELEMENTS(standard_headers); i++)
		evhttp_add_header(headers, standard_headers[i][0], standard_headers[i][1]);
}

static void release_bytes(const void *data G_GNUC_UNUSED, size_t size G_GNUC_UNUSED, void *bytes)
{
	g_bytes_unref(bytes);
}

void client_answer(struct client *client, int status, const char *type, GBytes *body)
{
	struct evhttp_request *request = g_steal_pointer(&client->request);

	client->job = NULL;
	add_headers(request, type);
	if (g_bytes_get_size(body) && evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_reference(evhttp_request_get_output_buffer(request),
				       g_bytes_get_data(body, NULL), g_bytes_get_size(body),
				       release_bytes, g_bytes_ref(body));
	event_add(client->deadline, &time_to_read);
	evhttp_request_set_on_complete_cb(request, await_request, client);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void send_news(struct client *client)
{
	GString *text = client->job->call.text;
	struct evbuffer *chunk = evhttp_request_get_output_buffer(client->request);

	evbuffer_add(chunk, text->str, text->len);
	evhttp_send_reply_chunk(client->request, chunk);
	g_string_truncate(text, 0);
}

static void tick(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct client *client = context;
	struct bufferevent *stream = evhttp_connection_get_bufferevent(client->connection);

	if (evbuffer_get_length(bufferevent_get_output(stream)) > MOST_UNSENT_BYTES) {
		evhttp_connection_free(client->connection);
		return;
	}
	job_run(client->job);
	send_news(client);
}

void client_stream(struct client *client)
{
	client->tick = event_new(client->entrance->api->base, -1, EV_PERSIST, tick, client);
	event_add(client->tick, &stream_period);
	add_headers(client->request, "text/event-stream");
	evhttp_send_reply_start(client->request, API_OK, NULL);
	/* Some clients report nothing until the body has begun. */
	g_string_prepend(client->job->call.text, ": weft\n\n");
	send_news(client);
}
