/* Cuts long messages into segments and joins them again, with Linux's windows and timeouts. */
#include "sim/kernel/private.h"

enum { WINDOW = 64, ACKNOWLEDGEMENT_WAIT_MS = 2000 };

#define ASSEMBLY_TIME (40 * SECONDS)
#define LINGER_TIME (10 * SECONDS)

struct assembly_key {
	uint64_t tid;
	uint32_t qp, lid;
	uint64_t kind; /* class, version and method */
};

/* A message on its way in. It lingers when complete, to acknowledge repeated segments. */
struct assembly {
	struct assembly_key key;
	struct agent *agent;
	struct mad_address from;
	struct loop_timer timer;
	uint8_t header[DEVICE_HEADER_SIZE];
	GByteArray *message; /* NULL once delivered */
	uint32_t in_order, acknowledged, window_last;
	uint32_t last; /* 0 until that segment has come */
	size_t length;
	uint64_t early; /* bit n: segment in_order + 1 + n has come */
};

struct geometry {
	size_t packet, header, data; /* sizes of a segment and of its two parts */
};

static struct geometry geometry_of(const struct agent *agent, const uint8_t *mad)
{
	size_t packet = umad_packet_size(&agent->sender, mad);
	size_t header = rmpp_header_size(wire_get(mad, MAD_CLASS));

	return (struct geometry){ packet, header, packet - header };
}

void rmpp_prepare(struct send *send)
{
	struct geometry size = geometry_of(send->agent, send->mad);

	send->segments = MAX(1, (send->length - size.header + size.data - 1) / size.data);
	send->window_last = 1;
	wire_set(send->mad, RMPP_VERSION, RMPP_CURRENT_VERSION);
	wire_set(send->mad, RMPP_TYPE, RMPP_DATA);
}

/* PayloadLength counts all that follows the RMPP header, the repeated class header included. */
static void send_segment(struct send *send, uint32_t number)
{
	struct geometry size = geometry_of(send->agent, send->mad);
	size_t start = size.header + (number - 1) * size.data;
	size_t part = MIN(size.data, send->length - start), payload = size.packet - RMPP_HEADER_END;
	size_t padding = size.header + send->segments * size.data - send->length;
	bool first = number == 1, last = number == send->segments;
	uint8_t segment[OPA_MAD_SIZE];

	memcpy(segment, send->mad, size.header);
	memcpy(segment + size.header, send->mad + start, part);
	memset(segment + size.header + part, 0, size.data - part);
	wire_set(segment, RMPP_FLAGS, RMPP_ACTIVE | first * RMPP_FIRST | last * RMPP_LAST);
	wire_set(segment, RMPP_SEGMENT, number);
	if (first || last)
		wire_set(segment, RMPP_PAYLOAD_LENGTH,
			 (last ? 1 : send->segments) * payload - padding);
	agent_transmit(send->agent, &send->to, segment,
		       size.packet == OPA_MAD_SIZE ? MIN(send->length, size.packet) : size.packet);
}

void rmpp_resume(struct send *send)
{
	unsigned wait = send->timeout_ms;

	while (send->sent < MIN(send->window_last, send->segments))
		send_segment(send, ++send->sent);
	if (send->acknowledged < send->segments && (!wait || wait > ACKNOWLEDGEMENT_WAIT_MS))
		wait = ACKNOWLEDGEMENT_WAIT_MS;
	send_await(send, wait);
}

struct control {
	enum rmpp_type type;
	unsigned status;
	uint32_t segment, window_last;
};

static void answer(struct agent *agent, const struct mad_address *to, const uint8_t *mad,
		   struct control control)
{
	struct geometry size = geometry_of(agent, mad);
	uint8_t reply[IB_MAD_SIZE] = { 0 };

	memcpy(reply, mad, size.header);
	wire_set(reply, MAD_METHOD, wire_get(mad, MAD_METHOD) ^ METHOD_RESPONSE);
	wire_set(reply, RMPP_VERSION, RMPP_CURRENT_VERSION);
	wire_set(reply, RMPP_TYPE, control.type);
	wire_set(reply, RMPP_FLAGS, RMPP_ACTIVE);
	wire_set(reply, RMPP_STATUS, control.status);
	wire_set(reply, RMPP_SEGMENT, control.segment);
	wire_set(reply, RMPP_WINDOW_LAST, control.window_last);
	agent_transmit(agent, to, reply, size.packet == OPA_MAD_SIZE ? size.header : size.packet);
}

static void refuse(struct agent *agent, const struct mad_packet *packet, enum rmpp_status status)
{
	answer(agent, &packet->address, packet->data, (struct control){ RMPP_ABORT, status });
}

static struct send *unfinished_send(const struct agent *agent, const struct mad_packet *packet)
{
	struct send *send = send_find(agent, packet);

	return send && send->acknowledged < send->segments ? send : NULL;
}

/* The program is not told: only timeouts reach it. `complaint` may be 0. */
static void abandon(struct agent *agent, const struct mad_packet *packet, unsigned complaint)
{
	struct send *send = unfinished_send(agent, packet);

	if (send)
		send_retire(send);
	if (complaint)
		refuse(agent, packet, complaint);
}

static void receive_acknowledgement(struct agent *agent, const struct mad_packet *packet)
{
	uint32_t segment = wire_get(packet->data, RMPP_SEGMENT);
	uint32_t window_last = wire_get(packet->data, RMPP_WINDOW_LAST);
	struct send *send = unfinished_send(agent, packet);

	if (window_last < segment) {
		abandon(agent, packet, RMPP_WINDOW_TOO_SMALL);
		return;
	}
	if (send && segment > MIN(send->segments, send->window_last)) {
		abandon(agent, packet, RMPP_SEGMENT_TOO_BIG);
		return;
	}
	if (!send || window_last < send->window_last || segment < send->acknowledged)
		return;
	if (segment > send->acknowledged)
		send->retries_left = send->retries;
	send->acknowledged = segment;
	send->window_last = window_last;
	send->sent = MAX(send->sent, segment);
	if (segment == send->segments && !send->timeout_ms)
		send_retire(send);
	else if (segment == send->segments || send->sent < MIN(window_last, send->segments))
		rmpp_resume(send);
}

static guint hash_key(const void *pointer)
{
	const struct assembly_key *key = pointer;

	return key->tid + 40503 * (key->tid >> 32) + 2654435761U * key->lid;
}

static gboolean same_key(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct assembly_key));
}

static void assembly_free(void *pointer)
{
	struct assembly *assembly = pointer;

	loop_timer_stop(assembly->agent->kernel->loop, &assembly->timer);
	g_clear_pointer(&assembly->message, g_byte_array_unref);
	g_free(assembly);
}

static void expire(void *context)
{
	struct assembly *assembly = context;

	if (assembly->message)
		answer(assembly->agent, &assembly->from, assembly->header,
		       (struct control){ RMPP_ABORT, RMPP_TOOK_TOO_LONG });
	g_hash_table_remove(assembly->agent->assemblies, &assembly->key);
}

/* Only a first segment starts one. */
static struct assembly *assembly_for(struct agent *agent, const struct mad_packet *packet)
{
	const uint8_t *mad = packet->data;
	struct assembly_key key = { wire_get(mad, MAD_TID), packet->address.qp, packet->address.lid,
				    wire_load(mad, wire_offset(MAD_STATUS)) };

	if (!agent->assemblies)
		agent->assemblies = g_hash_table_new_full(hash_key, same_key, NULL, assembly_free);
	struct assembly *assembly = g_hash_table_lookup(agent->assemblies, &key);

	if (assembly || wire_get(mad, RMPP_SEGMENT) != 1)
		return assembly;
	assembly = g_new(struct assembly, 1);
	*assembly = (struct assembly){ key, agent, packet->address, .message = g_byte_array_new(),
				       .window_last = 1 };
	memcpy(assembly->header, mad, sizeof assembly->header);
	g_byte_array_append(assembly->message, mad, geometry_of(agent, mad).header);
	g_hash_table_insert(agent->assemblies, &assembly->key, assembly);
	loop_timer_start(agent->kernel->loop, &assembly->timer, ASSEMBLY_TIME, expire, assembly);
	return assembly;
}

static void acknowledge(struct assembly *assembly)
{
	assembly->acknowledged = assembly->in_order;
	answer(assembly->agent, &assembly->from, assembly->header,
	       (struct control){ RMPP_ACK, 0, assembly->in_order, assembly->window_last });
}

/* False for a repeat, or a message that has grown beyond reason. */
static bool store(struct assembly *assembly, const struct mad_packet *packet, uint32_t number)
{
	struct geometry size = geometry_of(assembly->agent, packet->data);
	size_t end = size.header + number * size.data, payload = size.packet - RMPP_HEADER_END;
	size_t part = MAX(packet->length, size.header) - size.header;

	if (number <= assembly->in_order || end > UMAD_MESSAGE_LIMIT)
		return false;
	if (end > assembly->message->len)
		g_byte_array_set_size(assembly->message, end);
	memset(mempcpy(assembly->message->data + end - size.data, packet->data + size.header, part),
	       0, size.data - part);
	if (wire_get(packet->data, RMPP_FLAGS) & RMPP_LAST) {
		size_t stated = wire_get(packet->data, RMPP_PAYLOAD_LENGTH);

		assembly->last = number;
		assembly->length = end - (stated <= payload ? payload - stated : 0);
	}
	for (assembly->early |= 1ULL << (number - assembly->in_order - 1); assembly->early & 1;
	     assembly->early >>= 1)
		assembly->in_order++;
	return true;
}

static void complete(struct assembly *assembly)
{
	g_autoptr(GByteArray) message = g_steal_pointer(&assembly->message);
	struct mad_packet whole = { assembly->from, message->data, assembly->length };

	acknowledge(assembly);
	loop_timer_start(assembly->agent->kernel->loop, &assembly->timer, LINGER_TIME, expire,
			 assembly);
	sends_complete_receive(assembly->agent, &whole);
}

static void receive_data(struct agent *agent, const struct mad_packet *packet)
{
	uint32_t number = wire_get(packet->data, RMPP_SEGMENT);

	if ((number == 1) != !!(wire_get(packet->data, RMPP_FLAGS) & RMPP_FIRST)) {
		refuse(agent, packet, RMPP_BAD_SEGMENT);
		return;
	}
	struct assembly *assembly = assembly_for(agent, packet);

	if (!assembly || number > assembly->window_last)
		return;
	if (number <= assembly->acknowledged || !assembly->message) {
		acknowledge(assembly);
		return;
	}
	if (!store(assembly, packet, number))
		return;
	if (assembly->last && assembly->in_order >= assembly->last) {
		complete(assembly);
	} else if (assembly->in_order == assembly->window_last) {
		assembly->window_last += WINDOW;
		acknowledge(assembly);
	}
}

void rmpp_receive(struct agent *agent, const struct mad_packet *packet)
{
	unsigned type = wire_get(packet->data, RMPP_TYPE);
	unsigned status = wire_get(packet->data, RMPP_STATUS);
	bool is_abort_status = status >= RMPP_TOOK_TOO_LONG && status <= RMPP_LAST_STATUS;

	if (wire_get(packet->data, RMPP_VERSION) != RMPP_CURRENT_VERSION)
		abandon(agent, packet, RMPP_BAD_VERSION);
	else if (type == RMPP_STOP)
		abandon(agent, packet, status == RMPP_NO_RESOURCES ? 0 : RMPP_BAD_STATUS);
	else if (type == RMPP_ABORT)
		abandon(agent, packet, is_abort_status ? 0 : RMPP_BAD_STATUS);
	else if (type != RMPP_DATA && type != RMPP_ACK)
		abandon(agent, packet, RMPP_BAD_TYPE);
	else if (status)
		abandon(agent, packet, RMPP_BAD_STATUS);
	else if (type == RMPP_ACK)
		receive_acknowledgement(agent, packet);
	else
		receive_data(agent, packet);
}
