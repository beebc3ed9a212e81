/* The kernel of one port: turns addresses into packets and back, and finds whom a packet is for. */
#include "sim/device.h"
#include "sim/kernel/private.h"
#include "wire/wide_lid.h"

static void write_gid(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	wire_set(gid, GID_PREFIX(WHOLE_GID), prefix);
	wire_set(gid, GID_GUID(WHOLE_GID), guid);
}

static void add_grh(const struct sim_kernel *kernel, const struct mad_address *to,
		    struct sim_packet *packet)
{
	if (kernel->on_omni_path && wire_get(to->gid, GID_OUI) == OPA_LID_OUI) {
		packet->dlid = wire_get(to->gid, GID_LID);
		return;
	}
	packet->has_grh = true;
	packet->grh = (struct sim_grh){ .flow_label = to->flow_label,
					.traffic_class = to->traffic_class,
					.hop_limit = to->hop_limit };
	memcpy(packet->grh.destination, to->gid, GID_SIZE);
	write_gid(packet->grh.source, sim_port_status(kernel->sim, kernel->port).gid_prefix,
		  sim_guid_at(kernel->sim, kernel->port, to->gid_index));
}

static int transmit(struct sim_kernel *kernel, uint32_t qp, const struct mad_packet *packet)
{
	const struct mad_address *to = &packet->address;
	struct sim_packet raw = { .slid = to->path_bits,
				  .dlid = to->lid,
				  .source_qp = qp,
				  .qp = to->qp,
				  .qkey = to->qkey,
				  .pkey = sim_pkey_at(kernel->sim, kernel->port, to->pkey_index),
				  .sl = to->sl,
				  .data = packet->data,
				  .length = packet->length };

	/* hfi1 widens the permissive LID. In a GID, 0xffff is a LID like any other. */
	if (kernel->on_omni_path && to->lid == IB_PERMISSIVE_LID && !qp)
		raw.dlid = OPA_PERMISSIVE_LID;
	if (to->has_grh)
		add_grh(kernel, to, &raw);
	return sim_send(kernel->sim, kernel->port, &raw);
}

int sim_kernel_send(struct sim_kernel *kernel, uint32_t qp, const struct mad_packet *packet)
{
	return transmit(kernel, qp, packet);
}

int agent_transmit(struct agent *agent, const struct mad_address *to, const uint8_t *mad,
		   size_t length)
{
	struct mad_packet packet = { *to, mad, length };

	/* Linux ignores the Q_Key that a program gives, and QP0 can reach only QP0. */
	packet.address.qkey = agent->wish.qp ? GSI_QKEY : 0;
	if (!agent->wish.qp)
		packet.address.qp = 0;
	return transmit(agent->kernel, agent->wish.qp, &packet);
}

static bool is_wide(uint32_t lid)
{
	return lid > IB_UNICAST_LID_MAX && lid != IB_PERMISSIVE_LID && lid < OPA_MULTICAST_LID_BASE;
}

static uint8_t gid_index_of(const struct sim_kernel *kernel, const uint8_t *gid)
{
	unsigned count = sim_port_status(kernel->sim, kernel->port).guid_count;

	for (unsigned i = 0; i < count; i++)
		if (sim_guid_at(kernel->sim, kernel->port, i) == wire_get(gid, GID_GUID(WHOLE_GID)))
			return i;
	return 0;
}

static struct mad_address sender_of(const struct sim_kernel *kernel, const struct sim_packet *raw)
{
	unsigned lmc = sim_fabric(kernel->sim)->ports[kernel->port].lmc;
	bool permissive = raw->dlid == IB_PERMISSIVE_LID || raw->dlid == OPA_PERMISSIVE_LID;
	struct mad_address from = { .lid = raw->slid,
				    .qp = raw->source_qp,
				    .qkey = raw->qkey,
				    .pkey_index = raw->pkey_index,
				    .sl = raw->sl,
				    .path_bits = permissive ? 0 : raw->dlid & ((1U << lmc) - 1) };

	if (raw->has_grh) {
		from.has_grh = true;
		from.gid_index = gid_index_of(kernel, raw->grh.destination);
		from.hop_limit = UINT8_MAX;
		from.traffic_class = raw->grh.traffic_class;
		from.flow_label = raw->grh.flow_label;
		memcpy(from.gid, raw->grh.source, GID_SIZE);
	} else if (kernel->on_omni_path && (is_wide(raw->slid) || is_wide(raw->dlid))) {
		from.has_grh = true;
		from.hop_limit = 1;
		write_gid(from.gid, sim_port_status(kernel->sim, kernel->port).gid_prefix, 0);
		wire_set(from.gid, GID_OUI, OPA_LID_OUI);
		wire_set(from.gid, GID_LID, raw->slid);
	}
	return from;
}

static bool receive_datagram(struct sim_kernel *kernel, const struct sim_packet *raw)
{
	struct mad_address from = sender_of(kernel, raw);

	for (unsigned i = 0; i < kernel->listeners->len; i++) {
		struct sim_listener *listener = kernel->listeners->pdata[i];

		if (listener->datagram && listener->qp == raw->qp)
			listener->datagram(listener->context, kernel->port, raw, &from);
	}
	return true;
}

static bool is_understood(const struct sim_kernel *kernel, const struct sim_packet *raw)
{
	if (raw->length < MAD_HEADER_SIZE || raw->length > OPA_MAD_SIZE)
		return false;
	unsigned version = wire_get(raw->data, MAD_BASE_VERSION);

	return (version == IB_BASE_VERSION ||
		(kernel->on_omni_path && version == OPA_BASE_VERSION)) &&
	       mad_class_is_sm(wire_get(raw->data, MAD_CLASS)) == (raw->qp == 0);
}

static bool receive(void *context, port_id port, const struct sim_packet *raw)
{
	struct sim_kernel *kernel = context;
	uint8_t padded[IB_MAD_SIZE];

	if (raw->qp > 1)
		return receive_datagram(kernel, raw);
	if (raw->qp == 1 && raw->qkey != GSI_QKEY) {
		sim_bad_qkey(kernel->sim, port, raw);
		return true;
	}
	if (!is_understood(kernel, raw))
		return true;
	struct mad_packet packet = { sender_of(kernel, raw), raw->data, raw->length };

	/* From here on any header may be read, however short the packet. */
	if (raw->length < sizeof padded) {
		memset(padded, 0, sizeof padded);
		packet.data = memcpy(padded, raw->data, raw->length);
	}
	if (mad_dialect(packet.data) == DIALECT_IB)
		packet.length = IB_MAD_SIZE;
	struct agent *agent = agent_for(kernel, packet.data);

	if (!agent)
		return false;
	if (umad_is_segmented(&agent->sender, packet.data))
		rmpp_receive(agent, &packet);
	else
		sends_complete_receive(agent, &packet);
	return true;
}

static void report_event(void *context, port_id port, enum sim_event event)
{
	struct sim_kernel *kernel = context;

	for (unsigned i = 0; i < kernel->listeners->len; i++) {
		struct sim_listener *listener = kernel->listeners->pdata[i];

		if (listener->event)
			listener->event(listener->context, port, event);
	}
}

struct sim_kernel *sim_kernel_hold(struct sim *sim, port_id port)
{
	const struct sim_receiver *present = &sim_end(sim, port)->receiver;
	struct sim_kernel *kernel = present->context;

	if (present->receive != receive) {
		kernel = g_new(struct sim_kernel, 1);
		*kernel = (struct sim_kernel){
			.sim = sim,
			.loop = sim_loop(sim),
			.port = port,
			.on_omni_path = sim->options.dialect == DIALECT_OPA,
			/* Late answers to an earlier holder must not look like ours. */
			.last_tid = (uint16_t)loop_random(sim_loop(sim)) << 8,
			.agents = g_ptr_array_new(),
			.listeners = g_ptr_array_new(),
		};
		sim_attach(sim, port, &(struct sim_receiver){ receive, report_event, kernel });
	}
	kernel->holders++;
	return kernel;
}

void sim_kernel_release(struct sim_kernel *kernel)
{
	if (!kernel || --kernel->holders)
		return;
	sim_attach(kernel->sim, kernel->port, NULL);
	g_ptr_array_unref(kernel->agents);
	g_ptr_array_unref(kernel->listeners);
	g_free(kernel);
}

const char *sim_kernel_device_name(const struct sim *sim)
{
	return sim->options.dialect == DIALECT_OPA ? "hfi1_0" : "mlx5_0";
}

bool sim_kernel_claim_issm(struct sim_kernel *kernel)
{
	if (kernel->issm_is_open)
		return false;
	kernel->issm_is_open = true;
	sim_set_is_sm(kernel->sim, kernel->port, true);
	return true;
}

void sim_kernel_yield_issm(struct sim_kernel *kernel)
{
	kernel->issm_is_open = false;
	sim_set_is_sm(kernel->sim, kernel->port, false);
}

void sim_kernel_listen(struct sim_kernel *kernel, struct sim_listener *listener)
{
	g_ptr_array_add(kernel->listeners, listener);
}

void sim_kernel_ignore(struct sim_kernel *kernel, struct sim_listener *listener)
{
	g_ptr_array_remove(kernel->listeners, listener);
}
