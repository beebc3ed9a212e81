#include "mad/umad_port.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "mad/memory.h"
#include "mad/umad_choice.h"
#include "mad/umad_io.h"

/* How soon a receiving thread notices that it should stop. A faked descriptor cannot be woken. */
enum { POLL_MS = 50 };

struct buffer {
	struct ib_user_mad *umad;
	size_t room; /* for the packet */
};

struct device {
	struct umad_port_state *port;
	int fd;
	pthread_t receiver;
};

struct agent {
	uint8_t mad_class, class_version;
	int fd, id;
};

struct umad_port_state {
	struct mad_port base;
	struct umad_chosen chosen;
	struct device devices[2]; /* the SMI first, the GSI last */
	unsigned device_count;
	struct agent agents[UMAD_CA_MAX_AGENTS];
	unsigned agent_count;
	int issm;
	atomic_bool closing;
	struct buffer outgoing;
};

static void make_room(struct buffer *buffer, size_t room)
{
	if (room <= buffer->room)
		return;
	free(buffer->umad);
	buffer->umad = must_have(calloc(1, sizeof *buffer->umad + room));
	buffer->room = room;
}

/* Gives back what one long table took. */
static void trim(struct buffer *buffer)
{
	if (buffer->room > OPA_MAD_SIZE)
		buffer->room = 0;
	make_room(buffer, OPA_MAD_SIZE);
}

/*
 * A driver reload or a firmware reset leaves the descriptor open and dead. Older kernels then show
 * nothing on a read, and refuse a write as they do a bad one; only registering tells for sure.
 */
static void check_presence(struct mad_port *port, int fd)
{
	if (!port->lost)
		return;
	int id = umad_register(fd, CLASS_SM_DIRECTED, 1, 0, NULL);

	if (id >= 0) {
		umad_unregister(fd, id);
	} else if (errno == EPIPE || errno == EIO) {
		port->lost(port->lost_context);
		port->lost = NULL;
	}
}

static void *receive_packets(void *context)
{
	struct device *device = context;
	struct mad_port *port = &device->port->base;
	struct buffer buffer = { 0 };

	make_room(&buffer, OPA_MAD_SIZE);
	while (!device->port->closing) {
		int length = (int)buffer.room;
		int result = umad_recv(device->fd, buffer.umad, &length, POLL_MS);

		if (result == -ENOSPC && length > (int)buffer.room) {
			make_room(&buffer, length);
		} else if (result < 0 && result != -ETIMEDOUT && result != -EAGAIN) {
			loop_enter(port->loop);
			check_presence(port, device->fd);
			loop_leave(port->loop);
			usleep(1000 * POLL_MS);
		} else if (result >= 0 && length >= MAD_HEADER_SIZE) {
			struct mad_packet packet = { umad_io_address(buffer.umad),
						     umad_get_mad(buffer.umad), length,
						     umad_status(buffer.umad) != 0 };

			loop_enter(port->loop);
			if (port->receive)
				port->receive(port->context, &packet);
			loop_leave(port->loop);
			trim(&buffer);
		}
	}
	free(buffer.umad);
	return NULL;
}

static int join(struct mad_port *base, const struct mad_service *service)
{
	struct umad_port_state *port = (struct umad_port_state *)base;
	int fd = port->devices[mad_class_is_sm(service->mad_class) ? 0 : port->device_count - 1].fd;
	struct agent agent = { service->mad_class, service->class_version, fd };
	int failure = port->agent_count < UMAD_CA_MAX_AGENTS
			      ? umad_io_register(fd, service, &agent.id)
			      : ENOMEM;

	if (!failure)
		port->agents[port->agent_count++] = agent;
	return failure;
}

/* Any agent of the class will do for a version that we only refuse. */
static const struct agent *agent_for(const struct umad_port_state *port, const uint8_t *mad)
{
	const struct agent *found = NULL;

	for (unsigned i = 0; i < port->agent_count; i++)
		if (port->agents[i].mad_class == wire_get(mad, MAD_CLASS) &&
		    (!found || port->agents[i].class_version == wire_get(mad, MAD_CLASS_VERSION)))
			found = &port->agents[i];
	return found;
}

static int send_packet(struct mad_port *base, const struct mad_packet *packet, unsigned timeout_ms,
		       unsigned retries)
{
	struct umad_port_state *port = (struct umad_port_state *)base;
	const struct agent *agent = agent_for(port, packet->data);
	struct buffer *buffer = &port->outgoing;
	/* A directed route arrives from 0xffff on Omni-Path too, where that is also a port's LID.
	 */
	bool wide_lids = packet->address.lid != IB_PERMISSIVE_LID ||
			 (mad_dialect(packet->data) == DIALECT_OPA &&
			  wire_get(packet->data, MAD_CLASS) != CLASS_SM_DIRECTED);

	if (!agent || packet->length > INT_MAX)
		return EINVAL;
	make_room(buffer, packet->length);
	memset(buffer->umad, 0, sizeof *buffer->umad);
	umad_io_set_address(buffer->umad, &packet->address, wide_lids);
	memcpy(umad_get_mad(buffer->umad), packet->data, packet->length);
	errno = 0;
	int result = umad_send(agent->fd, agent->id, buffer->umad, (int)packet->length,
			       (int)timeout_ms, (int)retries);
	int failure = result >= 0 ? 0 : errno ? errno : EIO;

	trim(buffer);
	if (failure && timeout_ms && mad_class_is_sm(agent->mad_class))
		check_presence(base, agent->fd);
	return failure;
}

static int advertise_manager(struct mad_port *base, bool on)
{
	struct umad_port_state *port = (struct umad_port_state *)base;
	char path[PATH_MAX];

	if (!on && port->issm >= 0) {
		close(port->issm);
		port->issm = -1;
	}
	if (!on || port->issm >= 0)
		return 0;
	int failure = -umad_get_issm_path(port->chosen.smi.device, port->chosen.smi.number, path,
					  sizeof path);

	if (failure)
		return failure;
	port->issm = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return port->issm < 0 ? errno : 0;
}

static size_t read_pkeys(struct mad_port *base, uint16_t *pkeys, size_t most)
{
	const struct umad_endpoint *at = &((struct umad_port_state *)base)->chosen.gsi;
	umad_port_t port;

	if (umad_get_port(at->device, at->number, &port) < 0)
		return 0;
	size_t count = port.pkeys_size < most ? port.pkeys_size : most;

	memcpy(pkeys, port.pkeys, count * sizeof *pkeys);
	umad_release_port(&port);
	return count;
}

static void close_port(struct mad_port *base)
{
	struct umad_port_state *port = (struct umad_port_state *)base;

	advertise_manager(base, false);
	port->closing = true;
	for (unsigned i = 0; i < port->device_count; i++) {
		pthread_join(port->devices[i].receiver, NULL);
		umad_close_port(port->devices[i].fd);
	}
	free(port->outgoing.umad);
	free(port);
}

static bool open_device(struct umad_port_state *port, const struct umad_endpoint *at,
			struct port_refusal *refusal)
{
	struct device *device = &port->devices[port->device_count];

	errno = 0;
	*device = (struct device){ port, umad_open_port(at->device, at->number) };
	if (device->fd < 0) {
		port_refusal_add(
			refusal,
			"cannot open %s port %d: %s. Load ib_umad, and run as a user who may "
			"write to /dev/infiniband/umad*",
			at->device, at->number, strerror(errno ? errno : -device->fd));
		return false;
	}
	if (pthread_create(&device->receiver, NULL, receive_packets, device))
		abort();
	port->device_count++;
	return true;
}

struct mad_port *umad_port_open(struct loop *loop, struct port_choice choice,
				struct port_refusal *refusal)
{
	static const struct mad_port_ops ops = { join, send_packet, advertise_manager, close_port,
						 read_pkeys };
	struct umad_chosen chosen;

	refusal->text[0] = '\0';
	if (!umad_choose(choice, &chosen, refusal))
		return NULL;
	struct umad_port_state *port = must_have(calloc(1, sizeof *port));
	bool split = strcmp(chosen.smi.device, chosen.gsi.device) != 0;

	port->base =
		(struct mad_port){ &ops, loop, .number = chosen.smi.number, .guid = chosen.guid };
	snprintf(port->base.device, sizeof port->base.device, "%s", chosen.gsi.device);
	port->chosen = chosen;
	port->issm = -1;
	if (open_device(port, &chosen.smi, refusal) &&
	    (!split || open_device(port, &chosen.gsi, refusal)))
		return &port->base;
	close_port(&port->base);
	return NULL;
}
