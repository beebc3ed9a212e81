/* The server's loop: connections, the clock, and when to sleep. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fabric/error.h"
#include "sim/server/private.h"

enum { EVENT_BATCH = 64 };

/* How long clients with busy rings may keep the sockets waiting. */
#define SOCKET_TURN_TIME (200 * MICROSECONDS)

static void watch(struct sim_server *server, int fd, void *owner)
{
	struct epoll_event event = { EPOLLIN | EPOLLRDHUP, { .ptr = owner } };

	epoll_ctl(server->events, EPOLL_CTL_ADD, fd, &event);
}

void sim_server_watch(struct sim_server *server, int fd)
{
	watch(server, fd, NULL);
}

static void client_free(void *pointer)
{
	struct client *client = pointer;

	g_free(client->state);
	g_free(client);
}

void client_close(struct client *client)
{
	struct sim_server *server = client->server;

	if (client->fd < 0)
		return;
	g_queue_unlink(&server->clients, &client->link);
	if (client->ops)
		client->ops->close(client);
	epoll_ctl(server->events, EPOLL_CTL_DEL, client->fd, NULL);
	close(client->fd);
	client->fd = -1;
	g_ptr_array_add(server->closed, client);
}

void client_reap_neighbours(struct client *client)
{
	g_autoptr(GPtrArray) gone = g_ptr_array_new();

	for (GList *link = client->server->clients.head; link; link = link->next) {
		struct client *other = link->data;

		if (other != client && other->port == client->port &&
		    poll(&(struct pollfd){ other->fd, POLLRDHUP, 0 }, 1, 0) > 0)
			g_ptr_array_add(gone, other);
	}
	for (unsigned i = 0; i < gone->len; i++)
		client_close(gone->pdata[i]);
}

static void accept_client(struct sim_server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	/* Out of descriptors: turn the caller away, or it would stay there and keep us awake. */
	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		close(server->spare);
		close(accept4(server->listener, NULL, NULL, SOCK_CLOEXEC));
		server->spare = fcntl(server->events, F_DUPFD_CLOEXEC, 0);
	}
	if (fd < 0)
		return;
	struct client *client = g_new(struct client, 1);

	*client = (struct client){ server, fd, { .data = client }, .port = NO_PORT };
	g_queue_push_tail_link(&server->clients, &client->link);
	watch(server, fd, client);
}

static void attend(struct client *client, uint32_t events)
{
	if (client->fd < 0)
		return;
	if (!client->ops)
		client_read_request(client);
	else if (client->ops->readable && events == EPOLLIN)
		client->ops->readable(client);
	else
		client_close(client);
}

void server_settle(struct sim_server *server)
{
	loop_run_for(server->loop, 0);
}

static void catch_up(struct sim_server *server, uint64_t clock)
{
	while (loop_step(server->loop, clock - server->epoch))
		;
}

/* True if the watched descriptor is readable. */
static bool serve_sockets(struct sim_server *server, uint64_t patience)
{
	struct epoll_event ready[EVENT_BATCH];
	int wait_ms = (int)MIN(patience / MILLISECONDS, INT_MAX);
	bool wanted = false;

	/* A device's service time is less than the millisecond that epoll counts in. */
	if (patience && !wait_ms &&
	    ppoll(&(struct pollfd){ server->events, POLLIN, 0 }, 1,
		  &(struct timespec){ 0, (long)patience }, NULL) <= 0)
		return false;
	int count = epoll_wait(server->events, ready, EVENT_BATCH, wait_ms);

	if (patience)
		catch_up(server, channel_clock());
	for (int i = 0; i < count; i++)
		if (!ready[i].data.ptr)
			wanted = true;
		else if (ready[i].data.ptr == server)
			accept_client(server);
		else
			attend(ready[i].data.ptr, ready[i].events);
	server_settle(server);
	return wanted;
}

static bool serve_rings(struct sim_server *server)
{
	GPtrArray *awake = server->awake;
	bool worked = false;

	for (unsigned i = 0; i < awake->len; i++)
		worked |= umad_work(awake->pdata[i]);
	for (unsigned i = 0; i < awake->len; i++)
		umad_flush(awake->pdata[i]);
	return worked;
}

static bool rings_have_work(void *context)
{
	struct sim_server *server = context;

	for (unsigned i = 0; i < server->awake->len; i++)
		if (umad_has_work(server->awake->pdata[i]))
			return true;
	return false;
}

static bool all_doze(struct sim_server *server)
{
	for (unsigned i = server->awake->len; i--;)
		if (umad_doze(server->awake->pdata[i]))
			g_ptr_array_remove_index_fast(server->awake, i);
	return !server->awake->len;
}

static uint64_t time_to_sleep(const struct sim_server *server, uint64_t end)
{
	uint64_t clock = channel_clock(), due = loop_next_due(server->loop);

	if (due < end - server->epoch)
		end = due + server->epoch;
	return end > clock ? end - clock : 0;
}

void sim_server_serve(struct sim_server *server, uint64_t duration)
{
	uint64_t clock = channel_clock(), end = clock + duration, sockets_due = 0;

	for (bool wanted = false; !wanted && clock < end; clock = channel_clock()) {
		catch_up(server, clock);
		bool busy = serve_rings(server) && !server->spinner.to_skip;

		if (!busy && server->awake->len)
			busy = spin_until(&server->spinner, rings_have_work, server);
		if (busy && clock < sockets_due)
			continue;
		wanted = serve_sockets(server,
				       !busy && all_doze(server) ? time_to_sleep(server, end) : 0);
		sockets_due = channel_clock() + SOCKET_TURN_TIME;
		g_ptr_array_set_size(server->closed, 0);
	}
	serve_rings(server);
}

static bool start_listening(struct sim_server *server, GError **error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (g_strlcpy(address.sun_path, server->socket_path, sizeof address.sun_path) >=
	    sizeof address.sun_path)
		return error_fail(error,
				  "%s is too long for a socket; set TMPDIR to a shorter path",
				  server->socket_path);
	if (bind(server->listener, (struct sockaddr *)&address, sizeof address) ||
	    listen(server->listener, SOMAXCONN) || server->events < 0)
		return error_fail(error, "cannot listen at %s: %s", server->socket_path,
				  g_strerror(errno));
	watch(server, server->listener, server);
	return true;
}

struct sim_server *sim_server_new(struct sim *sim, const struct sim_server_options *options,
				  GError **error)
{
	struct sim_server *server = g_new(struct sim_server, 1);

	*server = (struct sim_server){
		.sim = sim,
		.loop = sim_loop(sim),
		.options = *options,
		.socket_path = g_build_filename(options->folder, "sim", NULL),
		.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.events = epoll_create1(EPOLL_CLOEXEC),
		.epoch = channel_clock() - loop_now(sim_loop(sim)),
		.closed = g_ptr_array_new_with_free_func(client_free),
		.awake = g_ptr_array_new(),
		.trees = g_hash_table_new_full(NULL, NULL, NULL, sysfs_tree_free),
		.last_qp = 0x10,
	};
	server->spare = fcntl(server->events, F_DUPFD_CLOEXEC, 0);
	if (!options->device_name)
		server->options.device_name = sim_kernel_device_name(sim);
	prctl(PR_SET_TIMERSLACK, MICROSECONDS);
	if (!start_listening(server, error))
		g_clear_pointer(&server, sim_server_free);
	return server;
}

void sim_server_free(struct sim_server *server)
{
	if (!server)
		return;
	while (server->clients.head)
		client_close(server->clients.head->data);
	close(server->listener);
	close(server->events);
	close(server->spare);
	g_ptr_array_unref(server->closed);
	g_ptr_array_unref(server->awake);
	g_hash_table_unref(server->trees);
	g_free(server->socket_path);
	g_free(server);
}

const char *sim_server_socket(const struct sim_server *server)
{
	return server->socket_path;
}
