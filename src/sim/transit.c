/*
 * A packet's life from sending to delivery: loss, delay, duplication and the agents' queues.
 *
 * Whatever takes no time goes through one queue, which is drained by a single timer.
 * An instant fabric therefore costs one allocation for a request and its
 * response, and never reads the clock.
 */
#include <errno.h>

#include "sim/core.h"

/* A packet held up for this long may well have been sent again. */
#define SUSPICIOUS_DELAY (10 * MILLISECONDS)

struct raised_event {
	port_id port;
	enum sim_event event;
};

struct planned_mishap {
	uint64_t serial, delay;
	enum sim_mishap kind;
};

struct sim_transit {
	GQueue ready, timed; /* struct sim_flight */
	GArray *events, *mishaps;
	uint64_t serial;
	struct loop_timer timer;
	bool settling;
};

struct fate {
	bool lost, doubled;
	uint64_t delay, echo; /* the copy comes `echo` after the original */
};

struct sim_transit *sim_transit_new(void)
{
	struct sim_transit *transit = g_new0(struct sim_transit, 1);

	transit->events = g_array_new(false, false, sizeof(struct raised_event));
	transit->mishaps = g_array_new(false, false, sizeof(struct planned_mishap));
	return transit;
}

void sim_transit_free(struct sim *sim)
{
	struct sim_transit *transit = sim->transit;
	GList *link;

	while ((link = g_queue_pop_head_link(&transit->timed)
			       ?: g_queue_pop_head_link(&transit->ready))) {
		loop_timer_stop(sim->loop, &((struct sim_flight *)link->data)->timer);
		g_free(link->data);
	}
	loop_timer_stop(sim->loop, &transit->timer);
	g_array_unref(transit->events);
	g_array_unref(transit->mishaps);
	g_free(transit);
}

static struct sim_flight *flight_new(struct sim *sim, port_id from, const struct sim_packet *packet)
{
	size_t room = MAX(packet->length, smp_layouts[sim->options.dialect].max_size);
	struct sim_flight *flight = g_malloc(sizeof *flight + room);

	*flight = (struct sim_flight){ sim, *packet, .sender = from, .at = from, .room = room };
	flight->link.data = flight;
	flight->packet.data = flight->data;
	if (packet->length)
		memcpy(flight->data, packet->data, packet->length);
	memset(flight->data + packet->length, 0, room - packet->length);
	return flight;
}

struct sim_flight *sim_flight_copy(const struct sim_flight *flight)
{
	struct sim_flight *copy = g_memdup2(flight, sizeof *flight + flight->room);

	copy->link.data = copy;
	copy->packet.data = copy->data;
	return copy;
}

static void hand_to_software(struct sim_flight *flight, port_id end)
{
	struct sim *sim = flight->sim;
	const struct sim_packet *packet = &flight->packet;
	struct sim_receiver receiver = sim_end_view(sim, end)->receiver;

	if (packet->qp == 1 && mad_is_response(packet->data) &&
	    wire_get(packet->data, MAD_TID_AGENT) == SIM_HOST_TID_AGENT) {
		sim_host_receive(flight, end);
	} else if (!(receiver.receive && receiver.receive(receiver.context, end, packet)) &&
		   sim_answer_unclaimed(flight)) {
		sim_launch(flight);
		return;
	}
	g_free(flight);
}

static void serve(struct sim_flight *flight)
{
	if (sim_serve(flight))
		sim_launch(flight);
	else
		g_free(flight);
}

static void wait_for_agent(struct sim_flight *flight, struct sim_node *device)
{
	struct sim *sim = flight->sim;
	uint64_t now = loop_now(sim->loop);

	/* QP1 has flow control. */
	if (flight->packet.qp == 0 && sim->options.queue_depth &&
	    device->queued >= sim->options.queue_depth) {
		sim->counts.overflowed++;
		sim_counter_add(sim, flight->at, SIM_VL15_DROPPED, 1);
		g_free(flight);
		return;
	}
	device->queued += flight->packet.qp == 0;
	device->busy_until = MAX(device->busy_until, now) + sim->options.service_ns;
	flight->served = true;
	sim_land(flight, device->busy_until - now);
}

static void arrive(struct sim_flight *flight)
{
	struct sim *sim = flight->sim;
	struct sim_node *device = &sim->nodes[sim->fabric->ports[flight->at].node];
	port_id end = port_end(sim->fabric, flight->at);

	if (flight->served)
		device->queued -= flight->packet.qp == 0;
	if (device->off || device->mute || (!flight->served && !sim_keys_admit(flight, end))) {
		g_free(flight);
		return;
	}
	flight->agent = sim_agent_for(sim, &flight->packet);
	/* A local SMP is a call into the driver, which answers inside write(). */
	if (flight->agent && sim->options.service_ns && !flight->served &&
	    (flight->hops || flight->packet.qp != 0))
		wait_for_agent(flight, device);
	else if (flight->agent)
		serve(flight);
	else if (sim_repress(flight, end))
		g_free(flight);
	else
		hand_to_software(flight, end);
}

static void tell_events(struct sim *sim)
{
	GArray *events = sim->transit->events;

	for (unsigned index = 0; index < events->len; index++) {
		struct raised_event raised = g_array_index(events, struct raised_event, index);
		struct sim_receiver receiver = sim_end_view(sim, raised.port)->receiver;

		if (receiver.event)
			receiver.event(receiver.context, raised.port, raised.event);
		if (sim->options.hosts)
			sim_host_event(sim, raised.port, raised.event);
	}
	g_array_set_size(events, 0);
}

/*
 * Two parties that answer each other at once would hold the loop for ever, so after a batch the
 * other timers get their turn.
 */
static void settle(void *context)
{
	struct sim *sim = context;
	struct sim_transit *transit = sim->transit;

	transit->settling = true;
	for (unsigned batch = 1024; batch; batch--) {
		if (transit->events->len)
			tell_events(sim);
		if (!transit->ready.head)
			break;
		arrive(g_queue_pop_head_link(&transit->ready)->data);
	}
	transit->settling = false;
	if (transit->ready.head || transit->events->len)
		loop_timer_start(sim->loop, &transit->timer, 0, settle, sim);
}

static void settle_soon(struct sim *sim)
{
	if (!sim->transit->settling && !loop_timer_running(&sim->transit->timer))
		loop_timer_start(sim->loop, &sim->transit->timer, 0, settle, sim);
}

static void time_is_up(void *context)
{
	struct sim_flight *flight = context;
	struct sim *sim = flight->sim;

	g_queue_unlink(&sim->transit->timed, &flight->link);
	g_queue_push_tail_link(&sim->transit->ready, &flight->link);
	settle(sim);
}

void sim_land(struct sim_flight *flight, uint64_t delay)
{
	struct sim *sim = flight->sim;

	if (delay) {
		g_queue_push_tail_link(&sim->transit->timed, &flight->link);
		loop_timer_start(sim->loop, &flight->timer, delay, time_is_up, flight);
	} else {
		g_queue_push_tail_link(&sim->transit->ready, &flight->link);
		settle_soon(sim);
	}
}

void sim_raise_event(struct sim *sim, port_id end, enum sim_event event)
{
	struct raised_event raised = { end, event };

	if (!sim_end_view(sim, end)->receiver.event &&
	    (!sim->options.hosts || event == SIM_STATE_CHANGE))
		return;
	g_array_append_val(sim->transit->events, raised);
	settle_soon(sim);
}

void sim_mishap(struct sim *sim, enum sim_mishap mishap, uint64_t nth, uint64_t delay_ns)
{
	struct planned_mishap planned = { sim->transit->serial + nth, delay_ns, mishap };

	g_array_append_val(sim->transit->mishaps, planned);
}

static struct fate planned_fate(struct sim_transit *transit)
{
	struct fate fate = { 0 };

	transit->serial++;
	for (unsigned index = transit->mishaps->len; index-- > 0;) {
		struct planned_mishap planned =
			g_array_index(transit->mishaps, struct planned_mishap, index);

		if (planned.serial != transit->serial)
			continue;
		fate.lost |= planned.kind == SIM_DROP;
		fate.doubled |= planned.kind == SIM_DUPLICATE;
		*(planned.kind == SIM_DELAY ? &fate.delay : &fate.echo) = planned.delay;
		g_array_remove_index_fast(transit->mishaps, index);
	}
	return fate;
}

static bool happens(struct sim *sim, double chance)
{
	return chance > 0 && g_rand_double(sim->random) < chance;
}

static void draw_fate(struct sim *sim, struct fate *fate)
{
	fate->lost |= happens(sim, sim->options.loss);
	fate->doubled |= happens(sim, sim->options.duplication);
	if (sim->options.jitter_ns)
		fate->delay += g_rand_double(sim->random) * sim->options.jitter_ns;
}

static bool is_multicast(const struct sim *sim, const struct sim_packet *packet)
{
	return packet->qp == SIM_MULTICAST_QP && !sim_is_permissive(sim, packet->dlid) &&
	       packet->dlid >= multicast_lid(sim->options.dialect, 0);
}

static bool walk(struct sim_flight *flight)
{
	const struct sim_node *device =
		&flight->sim->nodes[flight->sim->fabric->ports[flight->at].node];

	if (device->off || device->mute)
		return false;
	if (sim_is_directed(&flight->packet))
		return sim_direct(flight);
	if (!is_multicast(flight->sim, &flight->packet))
		return sim_forward(flight, flight->packet.dlid);
	return true;
}

void sim_launch(struct sim_flight *flight)
{
	struct sim *sim = flight->sim;
	struct fate fate = planned_fate(sim->transit);
	bool multicast = is_multicast(sim, &flight->packet);

	sim->counts.packets++;
	flight->hops = flight->laps = 0;
	flight->served = flight->repeated = false;
	if (sim->capture)
		sim_capture_packet(sim, &flight->packet);
	if (!walk(flight)) {
		sim->counts.unroutable++;
		g_free(flight);
		return;
	}
	if (flight->hops || multicast)
		draw_fate(sim, &fate);
	sim->counts.lost += fate.lost;
	if (fate.lost || multicast) {
		for (int copies = fate.lost ? 0 : 1 + fate.doubled; copies > 0; copies--)
			sim_flood(flight, fate.delay);
		g_free(flight);
		return;
	}
	uint64_t delay = fate.delay + flight->hops * sim->options.hop_ns;
	struct sim_flight *copy = fate.doubled ? sim_flight_copy(flight) : NULL;

	flight->repeated = fate.delay >= SUSPICIOUS_DELAY;
	sim_land(flight, delay);
	if (copy) {
		copy->repeated = true;
		sim_land(copy, delay + fate.echo);
	}
}

int sim_send(struct sim *sim, port_id from, const struct sim_packet *packet)
{
	const struct port *port = &sim->fabric->ports[from];
	bool is_mad = packet->qp <= 1;

	g_assert(sim_is_end(sim, from));
	if (packet->length > (is_mad ? OPA_MAD_SIZE : SIM_MAX_PACKET) ||
	    (is_mad && packet->length < MAD_HEADER_SIZE))
		return EINVAL;
	struct sim_flight *flight = flight_new(sim, from, packet);

	if (sim_is_directed(packet) && !sim_directed_is_valid(sim, from, &flight->packet)) {
		g_free(flight);
		return EINVAL;
	}
	if (is_mad && mad_dialect(flight->data) == DIALECT_IB && packet->length < IB_MAD_SIZE)
		flight->packet.length = IB_MAD_SIZE;
	flight->packet.slid = port->lid | (packet->slid & ((1U << port->lmc) - 1));
	/* The kernel sends with QP1's own Q_Key, whatever its caller asks for. */
	if (packet->source_qp == 1)
		flight->packet.qkey = GSI_QKEY;
	sim_launch(flight);
	return 0;
}
