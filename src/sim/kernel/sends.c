/* A write from start to finish: its TID, duplicates, flow control, retries and its response. */
#include <errno.h>

#include "sim/kernel/private.h"

/* Unanswered requests that Linux lets an agent have, since 2025; more wait in the kernel. */
enum { SMP_FLOW_LIMIT = 128, SA_FLOW_LIMIT = 16 };

static unsigned flow_limit(const struct agent *agent)
{
	if (mad_class_is_sm(agent->wish.mad_class))
		return SMP_FLOW_LIMIT;
	return agent->wish.mad_class == CLASS_SA ? SA_FLOW_LIMIT : UINT_MAX;
}

static struct send **bucket(struct sim_umad *umad, uint64_t tid)
{
	return &umad->sends[(tid + 61 * (tid >> 32)) % SEND_BUCKETS];
}

static bool same_class(const uint8_t *a, const uint8_t *b)
{
	return wire_get(a, MAD_CLASS) == wire_get(b, MAD_CLASS);
}

static bool same_party(const struct mad_address *a, const struct mad_address *b)
{
	return a->has_grh == b->has_grh &&
	       (a->has_grh ? !memcmp(a->gid, b->gid, GID_SIZE) : a->lid == b->lid);
}

static bool is_duplicate(const struct send *send)
{
	bool response = mad_is_response(send->mad);

	if (!send->agent->sender.kernel_rmpp && rmpp_is_active(send->mad))
		return false;
	for (struct send *other = *bucket(send->agent->umad, send->tid); other; other = other->next)
		if (other->tid == send->tid && same_class(other->mad, send->mad) &&
		    mad_is_response(other->mad) == response &&
		    (!response || same_party(&other->to, &send->to)))
			return true;
	return false;
}

/* A response counts only if it comes to the LID or GID that the request left from. */
static bool answers(const struct send *send, const struct mad_packet *packet)
{
	const struct sim_kernel *kernel = send->agent->kernel;
	const struct mad_address *to = &send->to, *from = &packet->address;

	if (wire_get(packet->data, MAD_CLASS) == CLASS_SM_DIRECTED)
		return true;
	if (mad_is_response(send->mad) == mad_is_response(packet->data))
		return false;
	if (kernel->on_omni_path && (to->has_grh || from->has_grh))
		return true; /* there a GID only carries a LID, and the adapter decides when */
	if (mad_is_response(send->mad))
		return same_party(to, from);
	if (to->has_grh || from->has_grh)
		return to->has_grh == from->has_grh && to->gid_index == from->gid_index;
	unsigned lmc = sim_fabric(kernel->sim)->ports[kernel->port].lmc;

	return !((to->path_bits ^ from->path_bits) & ((1U << lmc) - 1));
}

struct send *send_find(const struct agent *agent, const struct mad_packet *packet)
{
	uint64_t tid = wire_get(packet->data, MAD_TID);

	for (struct send *send = *bucket(agent->umad, tid); send; send = send->next)
		if (send->tid == tid && send->agent == agent && send->flow != SEND_HELD_BACK &&
		    same_class(send->mad, packet->data) && answers(send, packet))
			return send;
	return NULL;
}

static void transmit(struct send *send)
{
	if (send->segments) {
		rmpp_resume(send);
		return;
	}
	agent_transmit(send->agent, &send->to, send->mad, send->length);
	if (send->timeout_ms)
		send_await(send, send->timeout_ms);
	else
		send_retire(send);
}

static void time_out(void *context)
{
	struct send *send = context;
	struct agent *agent = send->agent;
	uint8_t header[MAD_HEADER_SIZE];
	struct mad_packet notice = { send->to, header, sizeof header, .timed_out = true };

	if (send->retries_left) {
		send->retries_left--;
		send->sent = send->acknowledged;
		transmit(send);
		return;
	}
	memcpy(header, send->mad, sizeof header);
	send_retire(send);
	agent_deliver(agent, &notice);
}

void send_await(struct send *send, unsigned timeout_ms)
{
	loop_timer_start(send->agent->kernel->loop, &send->timer, timeout_ms * MILLISECONDS,
			 time_out, send);
}

static void forget(struct send *send)
{
	struct sim_umad *umad = send->agent->umad;
	struct send **link = bucket(umad, send->tid);

	while (*link != send)
		link = &(*link)->next;
	*link = send->next;
	loop_timer_stop(umad->kernel->loop, &send->timer);
	if (umad->user.retired)
		umad->user.retired(umad->user.context, send->mad);
	g_free(send);
}

void send_retire(struct send *send)
{
	struct agent *agent = send->agent;
	bool makes_room = send->flow == SEND_COUNTED;

	forget(send);
	if (!makes_room)
		return;
	GList *next = g_queue_pop_head_link(&agent->held_back);

	if (!next) {
		agent->unanswered--;
		return;
	}
	send = next->data;
	send->flow = SEND_COUNTED;
	transmit(send);
}

void sends_cancel(struct agent *agent)
{
	for (unsigned i = 0; i < SEND_BUCKETS; i++)
		for (struct send *send = agent->umad->sends[i], *next; send; send = next) {
			next = send->next;
			if (send->agent == agent)
				forget(send);
		}
}

void sends_complete_receive(struct agent *agent, const struct mad_packet *packet)
{
	if (mad_is_response(packet->data)) {
		struct send *request = send_find(agent, packet);

		if (request)
			send_retire(request);
		else if (agent->sender.kernel_rmpp || !rmpp_is_active(packet->data))
			return; /* late, or never asked for */
	}
	agent_deliver(agent, packet);
}

/* InfiniBand's packets are always whole. Omni-Path's have at least the header of their class. */
static size_t stored_length(const struct umad_sender *sender, const struct mad_packet *packet)
{
	bool padded = !umad_is_segmented(sender, packet->data) &&
		      umad_packet_size(sender, packet->data) == IB_MAD_SIZE;

	return padded ? IB_MAD_SIZE
		      : MAX(packet->length, rmpp_header_size(wire_get(packet->data, MAD_CLASS)));
}

static struct send *send_new(struct agent *agent, const struct mad_packet *packet)
{
	size_t length = stored_length(&agent->sender, packet);
	struct send *send = g_malloc(sizeof *send + length);

	*send = (struct send){ .agent = agent, .to = packet->address, .length = length };
	memcpy(send->mad, packet->data, packet->length);
	memset(send->mad + packet->length, 0, length - packet->length);
	if (!mad_is_response(send->mad))
		wire_set(send->mad, MAD_TID_AGENT, agent->tid);
	send->tid = wire_get(send->mad, MAD_TID);
	/* The RMPP header is the kernel's own: of the program's it reads only the Active flag. */
	if (agent->sender.kernel_rmpp && rmpp_header_size(wire_get(send->mad, MAD_CLASS)))
		memset(send->mad + MAD_HEADER_SIZE, 0, RMPP_HEADER_END - MAD_HEADER_SIZE);
	if (umad_is_segmented(&agent->sender, packet->data))
		rmpp_prepare(send);
	return send;
}

int sim_umad_write(struct sim_umad *umad, unsigned id, const struct mad_packet *packet,
		   unsigned timeout_ms, unsigned retries)
{
	struct agent *agent = id < UMAD_AGENT_LIMIT ? umad->agents[id] : NULL;

	if (!agent || !umad_may_write(&agent->sender, packet->data, packet->length))
		return EINVAL;
	struct send *send = send_new(agent, packet), **link = bucket(umad, send->tid);

	if (is_duplicate(send)) {
		g_free(send);
		return EINVAL;
	}
	while (*link)
		link = &(*link)->next;
	*link = send;
	send->timeout_ms = timeout_ms;
	send->retries = send->retries_left = retries;
	if (timeout_ms && agent->unanswered == flow_limit(agent)) {
		send->flow = SEND_HELD_BACK;
		send->queued.data = send;
		g_queue_push_tail_link(&agent->held_back, &send->queued);
		return 0;
	}
	if (timeout_ms) {
		send->flow = SEND_COUNTED;
		agent->unanswered++;
	}
	transmit(send);
	return 0;
}
