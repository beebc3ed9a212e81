/*
 * The simulator's share of verbs: port events, and datagrams to and from a queue pair. The queues
 * themselves are in the client. What a client is too slow to take is dropped, as datagrams may be.
 */
#include <infiniband/verbs.h>
#include <sys/socket.h>

#include "sim/server/private.h"

/* The same listener, on each end port of the client's node. */
struct attachment {
	struct sim_listener listener;
	unsigned count;
	struct sim_kernel *kernels[];
};

static void attach(struct client *client, const struct client_ops *ops,
		   struct sim_listener listener)
{
	unsigned count = node_end_port_count(client->server, client->node);
	struct attachment *attachment =
		g_malloc(sizeof *attachment + count * sizeof *attachment->kernels);

	*attachment = (struct attachment){ listener, count };
	for (unsigned i = 0; i < count; i++) {
		attachment->kernels[i] = sim_kernel_hold(
			client->server->sim, node_end_port(client->server, client->node, i));
		sim_kernel_listen(attachment->kernels[i], &attachment->listener);
	}
	client->state = attachment;
	client->ops = ops;
	client_reply(client, &(struct sim_reply){ .number = listener.qp }, -1);
}

static void detach(struct client *client)
{
	struct attachment *attachment = client->state;

	for (unsigned i = 0; i < attachment->count; i++) {
		sim_kernel_ignore(attachment->kernels[i], &attachment->listener);
		sim_kernel_release(attachment->kernels[i]);
	}
}

static uint8_t number_of(const struct client *client, port_id port)
{
	return sim_fabric(client->server->sim)->ports[port].number;
}

static void report_event(void *context, port_id port, enum sim_event event)
{
	static const enum ibv_event_type types[] = {
		[SIM_PORT_ACTIVE] = IBV_EVENT_PORT_ACTIVE,
		[SIM_PORT_ERROR] = IBV_EVENT_PORT_ERR,
		[SIM_LID_CHANGE] = IBV_EVENT_LID_CHANGE,
		[SIM_PKEY_CHANGE] = IBV_EVENT_PKEY_CHANGE,
		[SIM_GID_CHANGE] = IBV_EVENT_GID_CHANGE,
		[SIM_SM_CHANGE] = IBV_EVENT_SM_CHANGE,
		[SIM_CLIENT_REREGISTER] = IBV_EVENT_CLIENT_REREGISTER,
	};
	struct client *client = context;

	if (event != SIM_STATE_CHANGE)
		send(client->fd,
		     &(struct sim_event_report){ types[event], number_of(client, port) },
		     sizeof(struct sim_event_report), MSG_NOSIGNAL);
}

int verbs_serve_events(struct client *client,
		       const struct sim_request_message *request G_GNUC_UNUSED)
{
	static const struct client_ops ops = { .close = detach };

	attach(client, &ops, (struct sim_listener){ .event = report_event, .context = client });
	return 0;
}

static void pass_datagram(void *context, port_id port, const struct sim_packet *packet,
			  const struct mad_address *from)
{
	struct client *client = context;
	struct sim_datagram datagram = { *from, number_of(client, port) };
	size_t length = MIN(packet->length, sizeof datagram.data);

	datagram.address.hop_limit = packet->grh.hop_limit;
	memcpy(datagram.local_gid, packet->grh.destination, sizeof datagram.local_gid);
	memcpy(datagram.data, packet->data, length);
	send(client->fd, &datagram, offsetof(struct sim_datagram, data) + length, MSG_NOSIGNAL);
}

static bool send_datagram(struct client *client)
{
	struct attachment *attachment = client->state;
	struct sim_datagram datagram;
	ssize_t size = recv(client->fd, &datagram, sizeof datagram, 0);

	if (size < (ssize_t)offsetof(struct sim_datagram, data))
		return false;
	unsigned index = datagram.port_number ? datagram.port_number - 1 : 0;

	if (index < attachment->count)
		sim_kernel_send(attachment->kernels[index], attachment->listener.qp,
				&(struct mad_packet){ datagram.address, datagram.data,
						      size - offsetof(struct sim_datagram, data) });
	return true;
}

static void read_queue_pair(struct client *client)
{
	if (!send_datagram(client))
		client_close(client);
}

static void close_queue_pair(struct client *client)
{
	shutdown(client->fd, SHUT_RD);
	while (send_datagram(client))
		;
	detach(client);
}

int verbs_serve_queue_pair(struct client *client,
			   const struct sim_request_message *request G_GNUC_UNUSED)
{
	static const struct client_ops ops = { read_queue_pair, close_queue_pair };
	/* As far as the system allows: room for as many datagrams as a program posts buffers. */
	int room = 4 << 20;

	setsockopt(client->fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
	attach(client, &ops,
	       (struct sim_listener){ ++client->server->last_qp, pass_datagram,
				      .context = client });
	return 0;
}
