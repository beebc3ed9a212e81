/* A device's agents: finding the handler for a request, and turning the packet round. */
#include "sim/core.h"

const struct sim_agent *sim_agent_for(const struct sim *sim, const struct sim_packet *packet)
{
	if (packet->qp > 1)
		return NULL;
	const uint8_t *mad = packet->data;
	unsigned method = wire_get(mad, MAD_METHOD), mad_class = wire_get(mad, MAD_CLASS);
	const struct sim_agent *found = NULL;

	if ((method != METHOD_GET && method != METHOD_SET) ||
	    mad_class_is_sm(mad_class) != (packet->qp == 0))
		return NULL;
	if (packet->qp == 0) {
		if (wire_get(mad, MAD_ATTRIBUTE) == ATTR_SM_INFO)
			return NULL;
		mad_class = CLASS_SM_LID_ROUTED;
	}
	/* Failing the right version, another of the class answers that it is wrong. */
	for (const struct sim_agent *const *agent = sim->dialect->agents; *agent; agent++) {
		if ((*agent)->mad_class != mad_class)
			continue;
		found = *agent;
		if (found->base_version == wire_get(mad, MAD_BASE_VERSION))
			break;
	}
	return found;
}

static const struct sim_attribute *attribute_of(const struct sim_agent *agent, unsigned id)
{
	for (const struct sim_attribute *attribute = agent->attributes; attribute->name;
	     attribute++)
		if (attribute->id == id)
			return attribute;
	return NULL;
}

unsigned sim_refuse(const struct sim_request *request, port_id port, const char *format, ...)
{
	va_list arguments;

	if (!request->is_set || request->repeated)
		return STATUS_BAD_VALUE;
	va_start(arguments, format);
	g_autofree char *what = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	sim_record_breach(request->sim, port, request->sender, what);
	return STATUS_BAD_VALUE;
}

unsigned sim_refuse_port(const struct sim_request *request, unsigned number)
{
	return sim_refuse(request, request->end,
			  "a Set of attribute 0x%04x names port %u, but the node has %u ports",
			  request->attribute, number, sim_request_node(request)->port_count);
}

static void count_set(struct sim *sim, unsigned attribute)
{
	g_hash_table_insert(sim->set_counts, GUINT_TO_POINTER(attribute),
			    GSIZE_TO_POINTER(sim_set_count(sim, attribute) + 1));
}

unsigned sim_serve_attribute(const struct sim_agent *agent, struct sim_request *request)
{
	const struct sim_attribute *attribute = attribute_of(agent, request->attribute);
	bool is_switch = sim_request_node(request)->type == NODE_SWITCH;
	struct sim *sim = request->sim;
	unsigned status = 0;

	if (!attribute)
		return STATUS_BAD_ATTRIBUTE;
	if (attribute->scope == (is_switch ? SIM_NOT_SWITCH : SIM_SWITCH_ONLY) ||
	    !(request->is_set ? attribute->set : attribute->get)) {
		sim_refuse(request, request->end, "%s cannot be set on this node", attribute->name);
		return STATUS_BAD_ATTRIBUTE;
	}
	if (request->is_set) {
		status = attribute->set(request);
		if (agent->mad_class == CLASS_SM_LID_ROUTED) {
			count_set(sim, request->attribute);
			if (sim->write_hook)
				sim->write_hook(sim->write_context, request->node,
						request->attribute, request->modifier);
		}
	}
	if (!attribute->get)
		return status;
	bool repeated = request->repeated;

	if (!attribute->reads_data)
		memset(request->data, 0, request->data_room);
	request->repeated |= request->is_set; /* one mistake is one breach */
	unsigned read_status = attribute->get(request);

	request->repeated = repeated;
	return status ?: read_status;
}

static void turn_round(struct sim_flight *flight, unsigned status)
{
	struct sim_packet *packet = &flight->packet;
	port_id end = port_end(flight->sim->fabric, flight->at);
	const struct sim_packet request = *packet;

	smp_turn_round(flight->data, status);
	packet->slid = request.dlid;
	packet->dlid = request.slid;
	packet->source_qp = request.qp;
	packet->qp = request.qp == 0 ? 0 : request.source_qp ?: 1;
	/* hfi1 answers with the limited key even where it has the full one. */
	packet->pkey = mad_dialect(flight->data) == DIALECT_OPA &&
				       !port_is_on_switch(flight->sim->fabric, end)
			       ? PKEY_DEFAULT
			       : sim_pkey_at(flight->sim, end, request.pkey_index);
	memcpy(packet->grh.source, request.grh.destination, sizeof packet->grh.source);
	memcpy(packet->grh.destination, request.grh.source, sizeof packet->grh.source);
	flight->sender = flight->at = end;
}

static struct sim_request request_of(struct sim_flight *flight)
{
	const struct fabric *fabric = flight->sim->fabric;
	uint8_t *mad = flight->data;
	size_t offset = flight->packet.qp == 0 ? smp_data_offset(mad) : flight->agent->data_offset;
	size_t room = smp_layouts[mad_dialect(mad)].max_size - offset;

	if (flight->packet.qp == 0 && mad_dialect(mad) == DIALECT_IB)
		room = IB_SMP_DATA_SIZE;
	return (struct sim_request){
		.sim = flight->sim,
		.node = fabric->ports[flight->at].node,
		.arrival = flight->at,
		.end = port_end(fabric, flight->at),
		.sender = flight->sender,
		.laps = flight->laps,
		.packet = &flight->packet,
		.mad = mad,
		.data = mad + offset,
		.data_size = MIN(room, MAX(flight->packet.length, offset) - offset),
		.data_room = room,
		.attribute = wire_get(mad, MAD_ATTRIBUTE),
		.modifier = wire_get(mad, MAD_MODIFIER),
		.is_set = wire_get(mad, MAD_METHOD) == METHOD_SET,
		.repeated = flight->repeated,
	};
}

bool sim_serve(struct sim_flight *flight)
{
	const struct sim_agent *agent = flight->agent;

	if (wire_get(flight->data, MAD_BASE_VERSION) != agent->base_version ||
	    wire_get(flight->data, MAD_CLASS_VERSION) != agent->class_version) {
		turn_round(flight, STATUS_BAD_VERSION);
		return true;
	}
	struct sim_request request = request_of(flight);

	if (flight->packet.qp == 0) {
		enum sim_m_key_verdict verdict = sim_check_m_key(flight, request.end);

		if (verdict == SIM_KEY_BAD)
			return false;
		request.hide_m_key = verdict == SIM_KEY_HIDDEN;
		++*(request.is_set ? &flight->sim->counts.sets : &flight->sim->counts.gets);
		if (request.is_set)
			flight->sim->counts.last_set_time = loop_now(flight->sim->loop);
	}
	if (agent->admit && !agent->admit(&request))
		return false;
	unsigned status = sim_serve_attribute(agent, &request);

	if (mad_dialect(flight->data) == DIALECT_OPA)
		flight->packet.length = request.data - flight->data + request.data_size;
	turn_round(flight, status);
	return !request.silent;
}

bool sim_answer_unclaimed(struct sim_flight *flight)
{
	unsigned method = wire_get(flight->data, MAD_METHOD);

	if (flight->packet.qp > 1 || (method != METHOD_GET && method != METHOD_SET))
		return false;
	turn_round(flight, STATUS_BAD_ATTRIBUTE);
	return true;
}

port_id sim_request_port(const struct sim_request *request, unsigned number)
{
	const struct node *node = sim_request_node(request);

	if (number > node->port_count)
		return NO_PORT;
	return number ? node->port0 + number : request->end;
}

void sim_put_node_info(const struct sim_request *request, unsigned offset)
{
	struct sim *sim = request->sim;
	const struct node *node = sim_request_node(request);
	struct sim_node *device = &sim->nodes[request->node];
	const uint64_t another = 1ULL << 32;

	if (device->lies & SIM_LIE_CHANGING_GUID)
		device->guid_shift += another;
	uint64_t shift =
		device->guid_shift + (device->lies & SIM_LIE_ENDLESS ? request->laps * another : 0);
	uint8_t *data = request->data;

	wire_set(data, IB_NODE_TYPE, node->type);
	wire_set(data, IB_NODE_PORT_COUNT,
		 device->lies & SIM_LIE_PORT_COUNT ? device->claimed_ports : node->port_count);
	data += offset;
	wire_set(data, IB_NODE_SYSTEM_GUID, node->system_guid);
	wire_set(data, IB_NODE_GUID, node->guid + shift);
	wire_set(data, IB_NODE_PORT_GUID, sim->fabric->ports[request->end].guid + shift);
	wire_set(data, IB_NODE_PARTITION_CAP, node->pkey_capacity);
	wire_set(data, IB_NODE_DEVICE_ID, node->device_id);
	wire_set(data, IB_NODE_REVISION, node->revision);
	wire_set(data, IB_NODE_LOCAL_PORT, sim->fabric->ports[request->arrival].number);
	wire_set(data, IB_NODE_VENDOR_ID, node->vendor_id);
}

unsigned sim_get_node_description(struct sim_request *request)
{
	const char *description = sim_request_node(request)->description;

	memcpy(request->data, description, strnlen(description, NODE_DESCRIPTION_SIZE));
	request->data_size = NODE_DESCRIPTION_SIZE;
	return 0;
}
