/* The system calls of a umad device, carried over a channel. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/preload/preload.h"
#include "sim/server/channel.h"

enum { LIVENESS_CHECK_MS = 100 };

static _Thread_local __attribute__((tls_model("initial-exec"))) struct spinner spinner;

/* A thread must not be cancelled with a lock held, so calls under one avoid the C library's. */
static bool poll_raw(int fd, short events, int timeout_ms)
{
	struct timespec timeout = { 0, timeout_ms * MILLISECONDS };

	return syscall(SYS_ppoll, &(struct pollfd){ fd, events, 0 }, 1, &timeout, NULL, 0) > 0;
}

static bool simulator_is_gone(int fd)
{
	return poll_raw(fd, 0, 0);
}

static void lock(pthread_mutex_t *mutex)
{
	if (pthread_mutex_lock(mutex) == EOWNERDEAD)
		pthread_mutex_consistent(mutex);
}

static void wake_simulator(struct channel *channel, int fd)
{
	if (channel->simulator_asleep && atomic_exchange(&channel->simulator_asleep, false))
		syscall(SYS_sendto, fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0);
}

struct watched_word {
	atomic_uint *word;
	unsigned value;
};

static bool has_changed(void *context)
{
	struct watched_word *watched = context;

	return *watched->word != watched->value;
}

/* Waits for the simulator to move one of its counters on from `value`. False if it is gone. */
static bool await_change(struct channel *channel, int fd, atomic_uint *word, unsigned value)
{
	static const struct timespec patience = { 0, LIVENESS_CHECK_MS * MILLISECONDS };

	wake_simulator(channel, fd);
	if (spin_until(&spinner, has_changed, &(struct watched_word){ word, value }))
		return true;
	channel->waiters++;
	for (unsigned progress; progress = channel->progress, *word == value;)
		if (syscall(SYS_futex, &channel->progress, FUTEX_WAIT, progress, &patience) &&
		    errno == ETIMEDOUT && simulator_is_gone(fd))
			break;
	channel->waiters--;
	return *word != value;
}

/* A message that fits appears all at once; a longer one streams through the ring. */
static bool put_message(struct channel *channel, int fd, const struct channel_message *message,
			const uint8_t *data)
{
	struct ring *ring = &channel->to_simulator;
	size_t ahead = sizeof *message, left = message->length;

	do {
		size_t least = ahead + (left < CHANNEL_HEAD_SIZE ? left : CHANNEL_HEAD_SIZE);

		for (unsigned taken; taken = ring->taken, ring_room(ring) < least;)
			if (!await_change(channel, fd, &ring->taken, taken))
				return false;
		size_t room = ring_room(ring) - ahead, part = left < room ? left : room;

		ring_put(ring, 0, message, ahead);
		ring_put(ring, ahead, data, part);
		ring->written += ahead + part;
		data += part;
		left -= part;
		ahead = 0;
	} while (left);
	wake_simulator(channel, fd);
	return true;
}

/* Returns the verdict, or -1 with errno set. The caller holds the send lock. */
static int call(struct channel *channel, int fd, const struct channel_message *message,
		const void *data)
{
	unsigned verdicts = channel->verdicts;

	if (!put_message(channel, fd, message, data))
		return client_fail(EIO);
	if (message->call == CHANNEL_WRITE)
		return 0;
	if (!await_change(channel, fd, &channel->verdicts, verdicts))
		return client_fail(EIO);
	return channel->verdict < 0 ? client_fail(-channel->verdict) : channel->verdict;
}

static size_t header_size(const struct channel *channel)
{
	return channel->has_pkey_index ? sizeof(struct ib_user_mad_hdr)
				       : sizeof(struct ib_user_mad_hdr_old);
}

static struct channel_message message_from_header(const struct ib_user_mad_hdr *header)
{
	struct channel_message message = {
		.agent = header->id,
		.timeout_ms = header->timeout_ms,
		.retries = header->retries,
		.address = { .lid = be16toh(header->lid),
			     .qp = be32toh(header->qpn),
			     .qkey = be32toh(header->qkey),
			     .flow_label = be32toh(header->flow_label),
			     .pkey_index = header->pkey_index,
			     .sl = header->sl,
			     .path_bits = header->path_bits,
			     .has_grh = header->grh_present,
			     .gid_index = header->gid_index,
			     .hop_limit = header->hop_limit,
			     .traffic_class = header->traffic_class },
	};

	memcpy(message.address.gid, header->gid, sizeof header->gid);
	return message;
}

static struct ib_user_mad_hdr header_from_message(const struct channel_message *message)
{
	const struct mad_address *address = &message->address;
	struct ib_user_mad_hdr header = { .id = message->agent,
					  .status = message->timed_out ? ETIMEDOUT : 0,
					  .qpn = htobe32(address->qp),
					  .qkey = message->timed_out ? htobe32(address->qkey) : 0,
					  .lid = htobe16(address->lid),
					  .sl = address->sl,
					  .path_bits = address->path_bits,
					  .grh_present = address->has_grh,
					  .gid_index = address->gid_index,
					  .hop_limit = address->hop_limit,
					  .traffic_class = address->traffic_class,
					  .flow_label = htobe32(address->flow_label),
					  .pkey_index = address->pkey_index };

	memcpy(header.gid, address->gid, sizeof header.gid);
	return header;
}

/* The local driver answers these inside write(), and Omni-Path's tools allow it only 100 ms. */
static bool is_for_own_node(const uint8_t *mad)
{
	return wire_get(mad, MAD_CLASS) == CLASS_SM_DIRECTED && !wire_get(mad, SMP_HOP_COUNT);
}

ssize_t umad_file_write(struct channel *channel, int fd, const void *buffer, size_t size)
{
	struct ib_user_mad_hdr header = { 0 };
	size_t skip = header_size(channel);

	if (size < skip)
		return client_fail(EINVAL);
	memcpy(&header, buffer, skip);
	const uint8_t *mad = (const uint8_t *)buffer + skip;
	struct channel_message message = message_from_header(&header);

	if (header.id >= UMAD_AGENT_LIMIT ||
	    !umad_may_write(&channel->senders[header.id], mad, size - skip))
		return client_fail(EINVAL);
	message.length = size - skip;
	lock(&channel->send_lock);
	bool may_be_duplicate = (*channel_unretired(channel, mad))++;

	message.call =
		may_be_duplicate || is_for_own_node(mad) ? CHANNEL_WRITE_WAIT : CHANNEL_WRITE;
	int verdict = call(channel, fd, &message, mad);

	pthread_mutex_unlock(&channel->send_lock);
	return verdict < 0 ? -1 : (ssize_t)size;
}

/* The reader of the last message takes the bell's byte too, which is there or about to be. */
static void count_as_read(struct channel *channel, int fd)
{
	unsigned unread = atomic_fetch_sub(&channel->unread, CHANNEL_ONE) - CHANNEL_ONE;
	char bell;

	if (unread != CHANNEL_RUNG || !atomic_compare_exchange_strong(&channel->unread, &unread, 0))
		return;
	while (syscall(SYS_recvfrom, fd, &bell, 1, MSG_DONTWAIT, NULL, NULL) < 0 && errno == EAGAIN)
		poll_raw(fd, POLLIN, LIVENESS_CHECK_MS);
}

static bool take_body(struct channel *channel, int fd, uint8_t *data, size_t left)
{
	struct ring *ring = &channel->to_client;

	for (size_t ahead = sizeof(struct channel_message);; ahead = 0) {
		size_t ready = ring_used(ring) - ahead, part = left < ready ? left : ready;

		ring_peek(ring, ahead, data, part);
		ring->taken += ahead + part;
		data += part;
		left -= part;
		if (!left)
			return true;
		if (!await_change(channel, fd, &ring->written, ring->taken))
			return false;
	}
}

static ssize_t take_message(struct channel *channel, int fd, uint8_t *buffer, size_t size)
{
	struct channel_message message;
	uint8_t common[MAD_HEADER_SIZE];
	size_t skip = header_size(channel);

	if (channel->unread < CHANNEL_ONE)
		return client_fail(EAGAIN);
	ring_peek(&channel->to_client, 0, &message, sizeof message);
	ring_peek(&channel->to_client, sizeof message, common, sizeof common);
	struct ib_user_mad_hdr header = header_from_message(&message);
	size_t segment = mad_dialect(common) == DIALECT_OPA ? OPA_MAD_SIZE : IB_MAD_SIZE;

	if (size < skip + (message.length < segment ? message.length : segment))
		return client_fail(EINVAL);
	header.length = skip + message.length;
	memcpy(buffer, &header, skip);
	if (size < header.length) {
		ring_peek(&channel->to_client, sizeof message, buffer + skip, segment);
		return client_fail(ENOSPC);
	}
	if (!take_body(channel, fd, buffer + skip, message.length))
		return client_fail(EIO);
	count_as_read(channel, fd);
	if (channel->backlog && ring_room(&channel->to_client) >= RING_SIZE / 2)
		wake_simulator(channel, fd);
	return header.length;
}

ssize_t umad_file_read(struct channel *channel, int fd, void *buffer, size_t size)
{
	if (size < header_size(channel))
		return client_fail(EINVAL);
	for (;;) {
		lock(&channel->receive_lock);
		ssize_t length = take_message(channel, fd, buffer, size);

		pthread_mutex_unlock(&channel->receive_lock);
		if (length >= 0 || errno != EAGAIN)
			return length;
		if (simulator_is_gone(fd)) {
			/* OpenSM logs the error and reads again, for ever. */
			usleep(1000 * LIVENESS_CHECK_MS);
			return client_fail(EIO);
		}
		if (fcntl(fd, F_GETFL) & O_NONBLOCK)
			return client_fail(EAGAIN);
		if (umad_file_wait(channel, fd, -1) < 0)
			return -1;
	}
}

static bool has_unread(void *context)
{
	struct channel *channel = context;

	return channel->unread >= CHANNEL_ONE;
}

int umad_file_wait(struct channel *channel, int fd, int timeout_ms)
{
	struct pollfd bell = { fd, POLLIN, 0 };
	unsigned unknown = WATCH_UNKNOWN;

	if (channel->watch == WATCH_UNKNOWN)
		atomic_compare_exchange_strong(&channel->watch, &unknown, WATCH_LONE_POLL);
	if (has_unread(channel) || (timeout_ms && spin_until(&spinner, has_unread, channel)))
		return POLLIN;
	channel->sleepers++;
	int result = has_unread(channel) ? 0 : REAL(poll)(&bell, 1, timeout_ms);

	channel->sleepers--;
	if (has_unread(channel))
		return POLLIN;
	return result < 0 ? -1 : bell.revents;
}

static int call_locked(struct channel *channel, int fd, struct channel_message message,
		       const void *data)
{
	lock(&channel->send_lock);
	int verdict = call(channel, fd, &message, data);

	pthread_mutex_unlock(&channel->send_lock);
	return verdict;
}

void umad_file_expose(struct channel *channel, int fd)
{
	if (channel->watch != WATCH_OTHER &&
	    atomic_exchange(&channel->watch, WATCH_OTHER) == WATCH_LONE_POLL)
		call_locked(channel, fd, (struct channel_message){ .call = CHANNEL_RING_BELL }, "");
}

static int register_agent(struct channel *channel, int fd, const struct sim_agent_wish *wish,
			  uint32_t *id)
{
	struct channel_message message = { .call = CHANNEL_REGISTER, .length = sizeof *wish };
	int verdict = call_locked(channel, fd, message, wish);

	if (verdict < 0)
		return -1;
	*id = verdict;
	channel->has_registered = true;
	return 0;
}

static int register_old(struct channel *channel, int fd, struct ib_user_mad_reg_req *request)
{
	struct sim_agent_wish wish = { .qp = request->qpn,
				       .mad_class = request->mgmt_class,
				       .class_version = request->mgmt_class_version,
				       .rmpp_version = request->rmpp_version,
				       .oui = wire_load(request->oui, sizeof request->oui) };

	memcpy(wish.methods, request->method_mask, sizeof wish.methods);
	return register_agent(channel, fd, &wish, &request->id);
}

static int register_new(struct channel *channel, int fd, struct ib_user_mad_reg_req2 *request)
{
	struct sim_agent_wish wish = { .qp = request->qpn,
				       .mad_class = request->mgmt_class,
				       .class_version = request->mgmt_class_version,
				       .rmpp_version = request->rmpp_version,
				       .user_rmpp = request->flags & IB_USER_MAD_USER_RMPP,
				       .oui = request->oui,
				       .methods = { request->method_mask[0],
						    request->method_mask[1] } };

	if (request->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		request->flags = IB_USER_MAD_REG_FLAGS_CAP;
		return client_fail(EINVAL);
	}
	if (!channel->has_registered)
		channel->has_pkey_index = true;
	return register_agent(channel, fd, &wish, &request->id);
}

int umad_file_ioctl(struct channel *channel, int fd, unsigned long request, void *argument)
{
	switch (request) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_old(channel, fd, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		return register_new(channel, fd, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return call_locked(channel, fd,
				   (struct channel_message){ .call = CHANNEL_UNREGISTER,
							     .agent = *(uint32_t *)argument },
				   "");
	case IB_USER_MAD_ENABLE_PKEY:
		if (channel->has_registered)
			return client_fail(EINVAL);
		channel->has_pkey_index = true;
		return 0;
	default:
		return client_fail(ENOTTY);
	}
}

int umad_file_open(unsigned number)
{
	struct sim_reply reply;
	pthread_mutexattr_t shared;
	int memory, fd = client_ask(SIM_ASK_UMAD, number, true, &reply, &memory);

	if (fd < 0)
		return -1;
	struct channel *channel =
		mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

	close(memory);
	if (channel != MAP_FAILED) {
		pthread_mutexattr_init(&shared);
		pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
		pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
		pthread_mutex_init(&channel->send_lock, &shared);
		pthread_mutex_init(&channel->receive_lock, &shared);
		if (descriptors_add(fd, channel))
			return fd;
		munmap(channel, sizeof *channel);
	}
	close(fd);
	return client_fail(EMFILE);
}
