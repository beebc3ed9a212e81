#include "sim/kernel/local.h"

#include <errno.h>

#include "sim/kernel/private.h"

struct local_port {
	struct mad_port port;
	struct sim_umad *umad;
	struct sim *sim;
	port_id at;
	bool holds_issm;
};

static void deliver(void *context, unsigned agent G_GNUC_UNUSED, const struct mad_packet *packet)
{
	struct mad_port *port = context;

	if (port->receive)
		port->receive(port->context, packet);
}

static int join(struct mad_port *port, const struct mad_service *service)
{
	struct sim_agent_wish wish = { .qp = !mad_class_is_sm(service->mad_class),
				       .mad_class = service->mad_class,
				       .class_version = service->class_version,
				       .rmpp_version = service->rmpp ? RMPP_CURRENT_VERSION : 0,
				       .oui = service->oui,
				       .methods = { service->methods } };
	unsigned id;

	return sim_umad_register(((struct local_port *)port)->umad, &wish, &id);
}

/* The agent of the packet's class and version; failing that, one of its class. */
static unsigned agent_of(const struct sim_umad *umad, const uint8_t *mad)
{
	unsigned found = UMAD_AGENT_LIMIT;

	for (unsigned id = 0; id < UMAD_AGENT_LIMIT && umad->agents[id]; id++) {
		const struct sim_agent_wish *wish = &umad->agents[id]->wish;

		if (wish->mad_class != wire_get(mad, MAD_CLASS))
			continue;
		if (wish->class_version == wire_get(mad, MAD_CLASS_VERSION))
			return id;
		found = id;
	}
	return found;
}

static int send_packet(struct mad_port *port, const struct mad_packet *packet, unsigned timeout_ms,
		       unsigned retries)
{
	struct sim_umad *umad = ((struct local_port *)port)->umad;

	return sim_umad_write(umad, agent_of(umad, packet->data), packet, timeout_ms, retries);
}

static int advertise_manager(struct mad_port *port, bool on)
{
	struct local_port *local = (struct local_port *)port;

	if (on && !local->holds_issm && !sim_kernel_claim_issm(local->umad->kernel))
		return EAGAIN;
	if (!on && local->holds_issm)
		sim_kernel_yield_issm(local->umad->kernel);
	local->holds_issm = on;
	return 0;
}

static size_t read_pkeys(struct mad_port *port, uint16_t *pkeys, size_t most)
{
	const struct local_port *local = (struct local_port *)port;
	size_t count = MIN(sim_port_status(local->sim, local->at).pkey_count, most);

	for (size_t i = 0; i < count; i++)
		pkeys[i] = sim_pkey_at(local->sim, local->at, i);
	return count;
}

static void close_port(struct mad_port *port)
{
	advertise_manager(port, false);
	sim_umad_close(((struct local_port *)port)->umad);
	g_free(port);
}

struct mad_port *sim_open_port(struct sim *sim, port_id port)
{
	static const struct mad_port_ops ops = { .join = join,
						 .send = send_packet,
						 .advertise_manager = advertise_manager,
						 .close = close_port,
						 .read_pkeys = read_pkeys };
	struct local_port *local = g_new0(struct local_port, 1);

	local->port = (struct mad_port){ .ops = &ops,
					 .loop = sim_loop(sim),
					 .number = sim_fabric(sim)->ports[port].number,
					 .guid = sim_port_status(sim, port).port_guid };
	local->sim = sim;
	local->at = port;
	g_strlcpy(local->port.device, sim_kernel_device_name(sim), sizeof local->port.device);
	local->umad = sim_umad_open(sim, port, SIM_SMI | SIM_GSI,
				    &(struct sim_umad_user){ deliver, NULL, local });
	return &local->port;
}
