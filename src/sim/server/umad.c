/* The simulator's end of a channel: an open umad device of another process. */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/server/private.h"

/* Linux discards arrivals beyond so many unread. The limit in bytes is ours. */
enum { UNREAD_LIMIT = 200000, BACKLOG_BYTE_LIMIT = 1 << 30 };

/* Messages taken from one client before the next gets a turn. */
enum { TURN = 64 };

/* A message that is on its way through a ring, or waits for room there. */
struct parcel {
	struct channel_message message;
	size_t moved;
	uint8_t data[];
};

struct connection {
	struct channel *channel;
	struct sim_umad *umad;
	bool awake, progressed, closing;
	struct parcel *arriving;
	GQueue backlog;
	size_t backlog_bytes;
};

static void wake(struct client *client)
{
	struct connection *connection = client->state;

	if (connection->awake)
		return;
	connection->awake = true;
	connection->channel->simulator_asleep = false;
	g_ptr_array_add(client->server->awake, client);
}

bool umad_has_work(const struct client *client)
{
	const struct connection *connection = client->state;
	const struct channel *channel = connection->channel;

	return ring_used(&channel->to_simulator) >=
		       (connection->arriving ? 1 : sizeof(struct channel_message)) ||
	       (connection->backlog.length && ring_room(&channel->to_client) >= RING_SIZE / 2);
}

bool umad_doze(struct client *client)
{
	struct connection *connection = client->state;

	connection->channel->simulator_asleep = true;
	connection->awake = umad_has_work(client);
	return !connection->awake;
}

/* Puts as much as fits, from `moved` on, and returns how far the message has got. */
static size_t put(struct connection *connection, const struct channel_message *message,
		  const uint8_t *data, size_t moved)
{
	struct ring *ring = &connection->channel->to_client;
	size_t ahead = moved ? 0 : sizeof *message, left = message->length - moved;
	size_t room = ring_room(ring);

	if (room < ahead + MIN(left, CHANNEL_HEAD_SIZE))
		return moved;
	size_t part = MIN(left, room - ahead);

	ring_put(ring, 0, message, ahead);
	ring_put(ring, ahead, data + moved, part);
	ring->written += ahead + part;
	if (ahead)
		connection->channel->unread += CHANNEL_ONE;
	connection->progressed = true;
	return moved + part;
}

static struct parcel *parcel_new(const struct channel_message *message)
{
	struct parcel *parcel = g_malloc(sizeof *parcel + message->length);

	*parcel = (struct parcel){ *message, 0 };
	return parcel;
}

static void deliver(void *context, unsigned agent, const struct mad_packet *packet)
{
	struct client *client = context;
	struct connection *connection = client->state;
	struct channel_message message = { .length = packet->length,
					   .agent = agent,
					   .timed_out = packet->timed_out,
					   .address = packet->address };
	size_t moved = connection->backlog.length ? 0 : put(connection, &message, packet->data, 0);

	wake(client);
	if (moved == packet->length || connection->backlog.length >= UNREAD_LIMIT ||
	    connection->backlog_bytes >= BACKLOG_BYTE_LIMIT)
		return;
	struct parcel *parcel = parcel_new(&message);

	memcpy(parcel->data, packet->data, packet->length);
	parcel->moved = moved;
	g_queue_push_tail(&connection->backlog, parcel);
	connection->backlog_bytes += packet->length;
	connection->channel->backlog = true;
}

static void move_backlog(struct connection *connection)
{
	for (struct parcel *parcel; (parcel = g_queue_peek_head(&connection->backlog));) {
		parcel->moved = put(connection, &parcel->message, parcel->data, parcel->moved);
		if (parcel->moved < parcel->message.length)
			return;
		connection->backlog_bytes -= parcel->message.length;
		g_free(g_queue_pop_head(&connection->backlog));
	}
	connection->channel->backlog = false;
}

static void ring_bell(struct client *client, struct channel *channel)
{
	if (channel->watch == WATCH_LONE_POLL && !channel->sleepers)
		return;
	for (unsigned unread = channel->unread; unread && !(unread & CHANNEL_RUNG);)
		if (atomic_compare_exchange_weak(&channel->unread, &unread,
						 unread | CHANNEL_RUNG)) {
			send(client->fd, "", 1, MSG_NOSIGNAL);
			return;
		}
}

void umad_flush(struct client *client)
{
	struct connection *connection = client->state;
	struct channel *channel = connection->channel;

	if (connection->backlog.length)
		move_backlog(connection);
	if (!connection->progressed)
		return;
	connection->progressed = false;
	ring_bell(client, channel);
	if (channel->waiters) {
		channel->progress++;
		syscall(SYS_futex, &channel->progress, FUTEX_WAKE, INT_MAX);
	}
}

static void retired(void *context, const uint8_t *mad)
{
	struct connection *connection = ((struct client *)context)->state;

	(*channel_unretired(connection->channel, mad))--;
}

static int write_packet(struct client *client, const struct channel_message *message,
			const uint8_t *data)
{
	struct connection *connection = client->state;
	struct mad_packet packet = { message->address, data, message->length };
	int error = sim_umad_write(connection->umad, message->agent, &packet, message->timeout_ms,
				   message->retries);

	if (error && message->length >= MAD_HEADER_SIZE)
		retired(client, data);
	server_settle(client->server);
	return -error;
}

static int change_agents(struct client *client, const struct channel_message *message,
			 const uint8_t *data)
{
	struct connection *connection = client->state;
	struct sim_agent_wish wish;
	unsigned id = message->agent;
	int error = EINVAL;

	if (message->call == CHANNEL_UNREGISTER) {
		error = sim_umad_unregister(connection->umad, id);
	} else if (message->length == sizeof wish && !connection->closing) {
		memcpy(&wish, data, sizeof wish);
		client_reap_neighbours(client);
		error = sim_umad_register(connection->umad, &wish, &id);
	}
	if (error)
		return -error;
	connection->channel->senders[id] = sim_umad_sender(connection->umad, id);
	return message->call == CHANNEL_REGISTER ? (int)id : 0;
}

static void carry_out(struct client *client, const struct channel_message *message,
		      const uint8_t *data)
{
	struct channel *channel = ((struct connection *)client->state)->channel;
	int verdict = 0;

	if (message->call == CHANNEL_WRITE || message->call == CHANNEL_WRITE_WAIT)
		verdict = write_packet(client, message, data);
	else if (message->call != CHANNEL_RING_BELL)
		verdict = change_agents(client, message, data);
	if (message->call == CHANNEL_WRITE)
		return;
	ring_bell(client, channel);
	channel->verdict = verdict;
	channel->verdicts++;
}

static void take_rest(struct client *client, struct ring *ring)
{
	struct connection *connection = client->state;
	struct parcel *parcel = connection->arriving;
	size_t ready = ring_used(ring), part = MIN(ready, parcel->message.length - parcel->moved);

	ring_peek(ring, 0, parcel->data + parcel->moved, part);
	ring->taken += part;
	parcel->moved += part;
	if (parcel->moved < parcel->message.length)
		return;
	carry_out(client, &parcel->message, parcel->data);
	g_clear_pointer(&connection->arriving, g_free);
}

static bool take(struct client *client)
{
	struct connection *connection = client->state;
	struct ring *ring = &connection->channel->to_simulator;
	struct channel_message message;
	uint8_t data[CHANNEL_HEAD_SIZE];

	if (ring_used(ring) < (connection->arriving ? 1 : sizeof message))
		return false;
	connection->progressed = true;
	if (connection->arriving) {
		take_rest(client, ring);
		return true;
	}
	ring_peek(ring, 0, &message, sizeof message);
	if (message.length <= sizeof data) {
		ring_peek(ring, sizeof message, data, message.length);
		ring->taken += sizeof message + message.length;
		carry_out(client, &message, data);
	} else {
		ring->taken += sizeof message;
		if (message.length <= UMAD_MESSAGE_LIMIT)
			connection->arriving = parcel_new(&message);
	}
	return true;
}

bool umad_work(struct client *client)
{
	unsigned taken = 0;

	while (taken < TURN && take(client))
		taken++;
	return taken;
}

static void answer_bell(struct client *client)
{
	char bell;

	recv(client->fd, &bell, sizeof bell, 0);
	wake(client);
}

static void close_connection(struct client *client)
{
	struct connection *connection = client->state;

	connection->closing = true;
	/* What a program wrote just before it left was sent, as far as it knows. */
	for (size_t left = RING_SIZE / sizeof(struct channel_message); left && take(client); left--)
		;
	sim_umad_close(connection->umad);
	g_ptr_array_remove(client->server->awake, client);
	g_queue_clear_full(&connection->backlog, g_free);
	g_free(connection->arriving);
	munmap(connection->channel, sizeof *connection->channel);
}

int umad_serve(struct client *client, const struct sim_request_message *request)
{
	static const struct client_ops ops = { answer_bell, close_connection };
	enum sim_interfaces interfaces = node_choose_port(client, request->number);

	if (!interfaces)
		return ENOENT;
	int memory = memfd_create("umad", MFD_CLOEXEC);
	struct channel *channel = MAP_FAILED;

	if (memory >= 0 && !ftruncate(memory, sizeof *channel))
		channel =
			mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	int error = channel == MAP_FAILED ? errno : 0;

	if (!error) {
		struct connection *connection = client->state = g_new0(struct connection, 1);

		channel->simulator_asleep = true;
		connection->channel = channel;
		connection->umad =
			sim_umad_open(client->server->sim, client->port, interfaces,
				      &(struct sim_umad_user){ deliver, retired, client });
		client->ops = &ops;
		client_reply(client, &(struct sim_reply){ 0 }, memory);
	}
	close(memory);
	return error;
}
