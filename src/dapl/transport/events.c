/* Listeners, and the events by which connected endpoints come and go. */
#include <sys/epoll.h>

#include "dapl/transport/internal.h"

enum { READY_BATCH = 16, EVENT_DATA_SIZE = 256, BACKLOG = 4096 };

int events_open(struct network *network, struct listener *listener, struct fid_eq **opened)
{
	struct fi_eq_attr attributes = { .wait_obj = FI_WAIT_FD };
	struct epoll_event interest = { EPOLLIN, { .ptr = listener } };
	int descriptor;
	int error = fi_eq_open(network->wires->fabric, &attributes, opened, NULL)
			    ?: fi_control(&(*opened)->fid, FI_GETWAIT, &descriptor);

	if (!error && epoll_ctl(network->events_descriptor, EPOLL_CTL_ADD, descriptor, &interest))
		return -errno;
	return error;
}

static bool read_event(struct fid_eq *events, struct listener *listener)
{
	union {
		struct fi_eq_cm_entry entry;
		char room[sizeof(struct fi_eq_cm_entry) + EVENT_DATA_SIZE];
	} event;
	struct fi_eq_err_entry failure = { 0 };
	uint32_t kind;
	ssize_t size = fi_eq_read(events, &kind, &event, sizeof event, 0);

	if (size == -FI_EAVAIL && fi_eq_readerr(events, &failure, 0) > 0) {
		if (!listener && failure.fid)
			link_fail(failure.fid->context, -failure.err);
		return true;
	}
	if (size < 0)
		return false;
	if (kind == FI_CONNREQ)
		link_accept(listener, event.entry.info);
	else if (kind == FI_CONNECTED)
		link_connected(event.entry.fid->context);
	else if (kind == FI_SHUTDOWN)
		link_fail(event.entry.fid->context, -FI_ECONNRESET);
	return true;
}

static void drain(struct network *network, struct listener *listener)
{
	struct fid_eq *events = listener ? listener->events : network->events;
	struct fid *waited = &events->fid;

	/* Only fi_trywait() makes the descriptor unreadable again. */
	do {
		while (read_event(events, listener))
			continue;
	} while (fi_trywait(network->wires->fabric, &waited, 1) == -FI_EAGAIN);
}

bool events_poll(struct network *network)
{
	struct epoll_event ready[READY_BATCH];
	int count = epoll_wait(network->events_descriptor, ready, READY_BATCH, 0);

	for (int i = 0; i < count; i++)
		drain(network, ready[i].data.ptr);
	return count > 0;
}

static int start_listening(struct listener *listener, uint16_t *port)
{
	struct network *network = listener->network;
	struct sockaddr_in bound;
	size_t size = sizeof bound;
	int backlog = BACKLOG;

	listener->info = fi_dupinfo(network->wires->info);
	if (!listener->info)
		return -FI_ENOMEM;
	((struct sockaddr_in *)listener->info->src_addr)->sin_port = htons(*port);
	int error = events_open(network, listener, &listener->events)
		?: fi_passive_ep(network->wires->fabric, listener->info, &listener->endpoint, NULL)
		?: fi_pep_bind(listener->endpoint, &listener->events->fid, 0);

	if (error)
		return error;
	fi_control(&listener->endpoint->fid, FI_BACKLOG, &backlog); /* optional for a provider */
	error = fi_listen(listener->endpoint)
			?: fi_getname(&listener->endpoint->fid, &bound, &size);
	if (!error)
		*port = ntohs(bound.sin_port);
	return error;
}

static void free_listener(struct listener *listener)
{
	int descriptor;

	CLOSE(listener->endpoint);
	/* A forked child's copy of the descriptor would keep it in the set. */
	if (listener->events && !fi_control(&listener->events->fid, FI_GETWAIT, &descriptor))
		epoll_ctl(listener->network->events_descriptor, EPOLL_CTL_DEL, descriptor, NULL);
	CLOSE(listener->events);
	fi_freeinfo(listener->info);
	free(listener);
}

int listener_open(struct network *network, uint16_t *port, struct listener **opened)
{
	struct listener *listener = calloc(1, sizeof *listener);

	if (!listener)
		return -FI_ENOMEM;
	listener->network = network;
	int error = start_listening(listener, port);

	if (error)
		free_listener(listener);
	else
		*opened = listener;
	return error;
}

void listener_close(struct listener *listener)
{
	drain(listener->network, listener);
	free_listener(listener);
}
