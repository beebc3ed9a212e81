/*
 * Synthetic data traffic. No packet is made: flows are laid along the tables whenever those change,
 * and become rates on the counters of the ports that they cross.
 */
#include "sim/core.h"

/* Tables change in bursts, so flows are laid again this long after the first write. */
#define RELAY_DELAY (50 * MILLISECONDS)

/* A full packet has 4,096 bytes of payload and 26 of headers and checksum. */
#define PACKET_BYTES 4122.0

struct flow {
	port_id from, to;
	double load;
};

/* Bytes per second, by the port that they leave by. */
struct port_load {
	double offered, carried, discarded, misrouted;
	double held_up; /* the share of the time that its worst flow cannot send */
};

struct sim_traffic {
	GArray *flows;
	struct loop_timer timer;
};

static double capacity(const struct sim *sim, port_id port)
{
	return link_data_mbps(sim->fabric->ports[port].link) * 1e6 / 8;
}

/* A tick is ten bits on a lane; on Omni-Path a flit on an adapter, and a cycle on a switch. */
static double ticks_per_second(const struct sim *sim, port_id port)
{
	struct link_mode link = sim->fabric->ports[port].link;
	double lane_bits = 1e6 * link_mbps((struct link_mode){ link.speed, 1 });

	if (sim->fabric->dialect == DIALECT_IB)
		return lane_bits / 10;
	return lane_bits * link.width / 64 /
	       (port_is_on_switch(sim->fabric, port) ? 8.0 / MAX(link.width, 1) : 1);
}

static bool carries_data(const struct fabric *fabric, port_id out)
{
	const struct port *port = &fabric->ports[out];

	return port->state == PORT_ACTIVE && port->peer != NO_PORT &&
	       fabric->ports[port->peer].state >= PORT_ARMED;
}

/* Fills `route` with the ports that the flow leaves by; counts it where it is dropped. */
static void trace(const struct sim *sim, const struct flow *flow, GArray *route,
		  struct port_load *drops)
{
	const struct fabric *fabric = sim->fabric;
	double rate = flow->load * capacity(sim, flow->from);
	port_id in = flow->from, out = flow->from;

	g_array_set_size(route, 0);
	while (route->len <= fabric->switch_count) {
		if (port_is_on_switch(fabric, in))
			out = sim_next_hop(sim, in, fabric->ports[flow->to].lid);
		else if (route->len)
			return;
		if (out == NO_PORT && drops)
			drops[in].misrouted += rate;
		if (out == NO_PORT || fabric->ports[out].number == 0)
			return;
		if (!carries_data(fabric, out)) {
			if (drops && route->len)
				drops[out].discarded += rate;
			return;
		}
		g_array_append_val(route, out);
		in = fabric->ports[out].peer;
	}
}

/* A flow gets its share of its fullest link, and the ports up to that link wait for credits. */
static void carry(const struct sim *sim, const struct flow *flow, const GArray *route,
		  struct port_load *loads)
{
	const port_id *ports = (const port_id *)(const void *)route->data;
	double share = 1;
	unsigned narrowest = 0;

	for (unsigned step = 0; step < route->len; step++) {
		double here = capacity(sim, ports[step]) / loads[ports[step]].offered;

		if (here < share) {
			share = here;
			narrowest = step;
		}
	}
	for (unsigned step = 0; step < route->len; step++) {
		struct port_load *load = &loads[ports[step]];

		load->carried += share * flow->load * capacity(sim, flow->from);
		if (step <= narrowest)
			load->held_up = MAX(load->held_up, 1 - share);
	}
}

static void set_rates(struct sim *sim, port_id port, const struct port_load *loads)
{
	port_id peer = sim->fabric->ports[port].peer;
	const struct port_load *own = &loads[port];
	double received = peer == NO_PORT ? 0 : loads[peer].carried;

	sim_counter_set_flow(sim, port, SIM_TRANSMIT_DATA, own->carried / 4);
	sim_counter_set_flow(sim, port, SIM_TRANSMIT_PACKETS, own->carried / PACKET_BYTES);
	sim_counter_set_flow(sim, port, SIM_RECEIVE_DATA, received / 4);
	sim_counter_set_flow(sim, port, SIM_RECEIVE_PACKETS, received / PACKET_BYTES);
	sim_counter_set_flow(sim, port, SIM_TRANSMIT_WAIT,
			     own->held_up * ticks_per_second(sim, port));
	sim_counter_set_flow(sim, port, SIM_TRANSMIT_DISCARDS, own->discarded / PACKET_BYTES);
	sim_counter_set_flow(sim, port, SIM_RELAY_ERRORS, own->misrouted / PACKET_BYTES);
}

/* Nobody keeps sending to a port that has left the subnet. */
static bool is_running(const struct fabric *fabric, const struct flow *flow)
{
	return flow->load > 0 && fabric->ports[flow->from].state == PORT_ACTIVE &&
	       fabric->ports[flow->to].state == PORT_ACTIVE;
}

static void lay_flows(void *context)
{
	struct sim *sim = context;
	GArray *flows = sim->traffic->flows;
	g_autofree struct port_load *loads = g_new0(struct port_load, sim->fabric->port_count);
	g_autoptr(GArray) route = g_array_new(false, false, sizeof(port_id));

	loop_timer_stop(sim->loop, &sim->traffic->timer);
	for (unsigned index = 0; index < flows->len; index++) {
		const struct flow *flow = &g_array_index(flows, struct flow, index);

		if (!is_running(sim->fabric, flow))
			continue;
		trace(sim, flow, route, loads);
		for (unsigned step = 0; step < route->len; step++)
			loads[g_array_index(route, port_id, step)].offered +=
				flow->load * capacity(sim, flow->from);
	}
	for (unsigned index = 0; index < flows->len; index++) {
		const struct flow *flow = &g_array_index(flows, struct flow, index);

		if (!is_running(sim->fabric, flow))
			continue;
		trace(sim, flow, route, NULL);
		carry(sim, flow, route, loads);
	}
	for (port_id port = 0; port < sim->fabric->port_count; port++)
		set_rates(sim, port, loads);
}

void sim_traffic_disturb(struct sim *sim)
{
	if (sim->traffic && !loop_timer_running(&sim->traffic->timer))
		loop_timer_start(sim->loop, &sim->traffic->timer, RELAY_DELAY, lay_flows, sim);
}

void sim_traffic_catch_up(struct sim *sim)
{
	if (sim->traffic && loop_timer_running(&sim->traffic->timer))
		lay_flows(sim);
}

void sim_traffic_add(struct sim *sim, port_id from, port_id to, double load)
{
	struct flow flow = { from, to, load };

	if (!sim->traffic) {
		sim->traffic = g_new0(struct sim_traffic, 1);
		sim->traffic->flows = g_array_new(false, false, sizeof flow);
	}
	g_array_append_val(sim->traffic->flows, flow);
	loop_timer_start(sim->loop, &sim->traffic->timer, 0, lay_flows, sim);
}

void sim_traffic_stop(struct sim *sim)
{
	if (!sim->traffic)
		return;
	g_array_set_size(sim->traffic->flows, 0);
	lay_flows(sim);
	g_array_unref(sim->traffic->flows);
	g_clear_pointer(&sim->traffic, g_free);
}
