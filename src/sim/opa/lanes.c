/* What sorts packets into lanes and shares a cable among them: maps, arbitration and credits. */
#include "sim/opa/opa.h"

static enum held_kind map_kind(unsigned attribute)
{
	switch (attribute) {
	case ATTR_OPA_SL_TO_SC:
		return HELD_SL_TO_SC;
	case ATTR_OPA_SC_TO_SL:
		return HELD_SC_TO_SL;
	case ATTR_OPA_SC_TO_VL_RECEIVE:
		return HELD_SC_TO_VL_RECEIVE;
	case ATTR_OPA_SC_TO_VL_TRANSMIT:
		return HELD_SC_TO_VL_TRANSMIT;
	default:
		return HELD_SC_TO_VL_NEIGHBOR;
	}
}

/* After power-on each number maps to itself, but for lanes that the port lacks. */
static void read_map(const struct sim *sim, port_id port, enum held_kind kind, uint8_t *map)
{
	const uint8_t *held = held_get(sim->fabric, port, kind, NULL);
	bool to_lanes = kind != HELD_SL_TO_SC && kind != HELD_SC_TO_SL;

	if (held) {
		memcpy(map, held, OPA_MAP_SIZE);
		return;
	}
	for (unsigned i = 0; i < OPA_MAP_SIZE; i++)
		map[i] = to_lanes && i >= sim->fabric->ports[port].lane_cap &&
					 i != OPA_MANAGEMENT_LANE
				 ? 0
				 : i;
}

static unsigned check_map(struct sim_request *request, port_id port, const uint8_t *map)
{
	for (unsigned i = 0; i < OPA_MAP_SIZE; i++)
		if (map[i] >= OPA_LANES)
			return sim_refuse(request, port, "entry %u is %u, which is above 31", i,
					  map[i]);
	return 0;
}

unsigned sim_opa_get_level_map(struct sim_request *request)
{
	unsigned status = sim_opa_answer_plain(request, OPA_MAP_SIZE);

	if (!status)
		read_map(request->sim, request->end, map_kind(request->attribute), request->data);
	return status;
}

unsigned sim_opa_set_level_map(struct sim_request *request)
{
	unsigned status = sim_opa_answer_plain(request, OPA_MAP_SIZE);

	if (!status)
		status = check_map(request, request->end, request->data);
	if (!status)
		held_set(request->sim->fabric, request->end, map_kind(request->attribute),
			 request->data, OPA_MAP_SIZE);
	return status;
}

static unsigned read_lane_map(struct sim_request *request, port_id port, uint8_t *map)
{
	read_map(request->sim, port, map_kind(request->attribute), map);
	return 0;
}

static unsigned write_lane_map(struct sim_request *request, port_id port, uint8_t *map)
{
	const struct port *own = &request->sim->fabric->ports[port];
	enum held_kind kind = map_kind(request->attribute);

	if (opa_mod_get(request->modifier, OPA_MOD_ASYNCHRONOUS))
		return sim_refuse(request, port, "it cannot change its lanes asynchronously");
	if (kind != HELD_SC_TO_VL_RECEIVE && own->number && own->state >= PORT_ARMED)
		return sim_refuse(request, port,
				  "lanes cannot be mapped on an Armed or Active port");
	if (map[OPA_MANAGEMENT_LANE] != OPA_MANAGEMENT_LANE)
		return sim_refuse(request, port, "SC15 must map to VL15, not to VL%u",
				  map[OPA_MANAGEMENT_LANE]);
	if (check_map(request, port, map))
		return STATUS_BAD_VALUE;
	held_set(request->sim->fabric, port, kind, map, OPA_MAP_SIZE);
	return 0;
}

unsigned sim_opa_get_lane_map(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_MAP_SIZE, read_lane_map);
}

unsigned sim_opa_set_lane_map(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_MAP_SIZE, write_lane_map);
}

/* An ingress port holds a map for each egress port from 1, once any of them has been written. */
static size_t read_sc_row(const struct sim_request *request, unsigned ingress, uint8_t *row)
{
	const struct node *node = sim_request_node(request);
	const uint8_t *held =
		held_get(request->sim->fabric, node->port0 + ingress, HELD_SC_TO_SC, NULL);
	size_t size = (size_t)node->port_count * OPA_MAP_SIZE;

	if (held)
		memcpy(row, held, size);
	for (size_t i = 0; i < size && !held; i++)
		row[i] = i % OPA_MAP_SIZE;
	return size;
}

/* The blocks run over egress ports, or over ingress ports if each block is for all egress ports. */
struct sc_range {
	unsigned ingress, last_ingress, egress, last_egress;
	bool by_ingress;
	unsigned blocks;
};

static unsigned find_sc_range(struct sim_request *request, struct sc_range *range)
{
	unsigned ports = sim_request_node(request)->port_count;

	range->blocks = opa_mod_get(request->modifier, OPA_MOD_COUNT);
	range->by_ingress = opa_mod_get(request->modifier, OPA_MOD_ALL_EGRESS);
	range->ingress = opa_mod_get(request->modifier, OPA_MOD_INGRESS);
	range->egress = opa_mod_get(request->modifier, OPA_MOD_EGRESS);
	range->last_ingress = range->ingress + (range->by_ingress ? range->blocks - 1 : 0);
	range->last_egress = range->egress + (range->by_ingress ? 0 : range->blocks - 1);
	if (!range->blocks || !range->ingress || !range->egress || range->last_ingress > ports ||
	    range->last_egress > ports)
		return sim_refuse(request, request->end,
				  "the modifier %#x names ports that it lacks", request->modifier);
	return sim_opa_answer_size(request, (size_t)range->blocks * OPA_MAP_SIZE);
}

unsigned sim_opa_get_sc_to_sc(struct sim_request *request)
{
	uint8_t row[NODE_MAX_PORTS * OPA_MAP_SIZE];
	struct sc_range range;
	unsigned status = find_sc_range(request, &range);
	uint8_t *out = request->data;

	for (unsigned in = range.ingress; in <= range.last_ingress && !status; in++) {
		size_t size = (size_t)(range.last_egress - range.egress + 1) * OPA_MAP_SIZE;

		read_sc_row(request, in, row);
		memcpy(out, row + (size_t)(range.egress - 1) * OPA_MAP_SIZE, size);
		out += size;
	}
	return status;
}

unsigned sim_opa_set_sc_to_sc(struct sim_request *request)
{
	const struct node *node = sim_request_node(request);
	uint8_t row[NODE_MAX_PORTS * OPA_MAP_SIZE];
	struct sc_range range;
	unsigned status = find_sc_range(request, &range);

	for (size_t i = 0; i < range.blocks && !status; i++)
		status = check_map(request, request->end, request->data + i * OPA_MAP_SIZE);
	if (status)
		return status;
	if (opa_mod_get(request->modifier, OPA_MOD_ALL_INGRESS))
		range.last_ingress = node->port_count;
	if (range.by_ingress)
		range.last_egress = node->port_count;
	for (unsigned in = range.ingress; in <= range.last_ingress; in++) {
		size_t size = read_sc_row(request, in, row);

		for (unsigned out = range.egress; out <= range.last_egress; out++) {
			size_t block = range.by_ingress ? MIN(in - range.ingress, range.blocks - 1)
							: out - range.egress;

			memcpy(row + (size_t)(out - 1) * OPA_MAP_SIZE,
			       request->data + block * OPA_MAP_SIZE, OPA_MAP_SIZE);
		}
		held_set(request->sim->fabric, node->port0 + in, HELD_SC_TO_SC, row, size);
	}
	return 0;
}

static unsigned check_section(struct sim_request *request, port_id port, size_t *offset)
{
	unsigned section = opa_mod_get(request->modifier, OPA_MOD_SECTION);

	*offset = (size_t)section * OPA_ARBITRATION_SECTION_SIZE;
	if (section >= OPA_ARBITRATION_SECTIONS)
		return sim_refuse(request, port, "there is no section %u", section);
	/* Stock tools ask all the same, so this is no breach. */
	return request->sim->fabric->ports[port].lane_cap > 1 ? 0 : STATUS_BAD_VALUE;
}

static unsigned read_arbitration(struct sim_request *request, port_id port, uint8_t *data)
{
	size_t offset;
	unsigned status = check_section(request, port, &offset);

	if (!status)
		sim_held_read(request->sim, port, HELD_ARBITRATION, offset, data,
			      OPA_ARBITRATION_SECTION_SIZE);
	return status;
}

/* Entries past the port's capacity are not kept. */
static unsigned write_arbitration(struct sim_request *request, port_id port, uint8_t *data)
{
	unsigned section = opa_mod_get(request->modifier, OPA_MOD_SECTION);
	size_t offset;
	unsigned status = check_section(request, port, &offset);

	if (status)
		return status;
	if (section >= OPA_ARBITRATION_PREEMPT && !port_is_on_switch(request->sim->fabric, port)) {
		sim_refuse(request, port, "an adapter's preemption tables cannot be changed");
		return STATUS_BAD_ATTRIBUTE;
	}
	sim_held_write(request->sim, port, HELD_ARBITRATION, offset, data,
		       section == OPA_ARBITRATION_MATRIX
			       ? OPA_LANES * wire_size(OPA_ARBITRATION_MATRIX_ENTRY)
			       : SIM_OPA_ARBITRATION_CAP * wire_size(OPA_ARBITRATION_ENTRY));
	return 0;
}

unsigned sim_opa_get_arbitration(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_ARBITRATION_SECTION_SIZE, read_arbitration);
}

unsigned sim_opa_set_arbitration(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_ARBITRATION_SECTION_SIZE, write_arbitration);
}

static unsigned read_buffers(struct sim_request *request, port_id port, uint8_t *data)
{
	sim_held_read(request->sim, port, HELD_BUFFER_CONTROL, 0, data, OPA_BUFFER_CONTROL_SIZE);
	return 0;
}

/* The limits are on the neighbour's buffer, so a port without a link has none to keep. */
static unsigned write_buffers(struct sim_request *request, port_id port, uint8_t *data)
{
	port_id peer = request->sim->fabric->ports[port].peer;
	unsigned total = wire_get(data, OPA_BUFFER_SHARED_TOTAL);

	if (peer == NO_PORT)
		return 0;
	for (unsigned lane = 0; lane < OPA_LANES; lane++)
		total += wire_get(data, opa_buffer_dedicated(lane));
	if (total > sim_opa_buffer_space(request->sim, peer))
		return sim_refuse(request, port, "%u credits exceed the neighbour's %u", total,
				  sim_opa_buffer_space(request->sim, peer));
	held_set(request->sim->fabric, port, HELD_BUFFER_CONTROL, data, OPA_BUFFER_CONTROL_SIZE);
	return 0;
}

unsigned sim_opa_get_buffers(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_BUFFER_CONTROL_SIZE, read_buffers);
}

unsigned sim_opa_set_buffers(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_BUFFER_CONTROL_SIZE, write_buffers);
}

static bool has_credits(const uint8_t *buffers, unsigned lane)
{
	return wire_get(buffers, opa_buffer_dedicated(lane)) ||
	       (wire_get(buffers, opa_buffer_shared(lane)) &&
		wire_get(buffers, OPA_BUFFER_SHARED_TOTAL));
}

const char *sim_opa_lane_fault(const struct sim *sim, port_id port)
{
	const struct port *own = &sim->fabric->ports[port];
	const uint8_t *buffers = held_get(sim->fabric, port, HELD_BUFFER_CONTROL, NULL);
	uint8_t sent[OPA_MAP_SIZE], expected[OPA_MAP_SIZE];
	bool any = false;

	read_map(sim, port, HELD_SC_TO_VL_TRANSMIT, sent);
	read_map(sim, own->peer, HELD_SC_TO_VL_NEIGHBOR, expected);
	if (memcmp(sent, expected, OPA_MAP_SIZE) != 0)
		return "its SCtoVLt differs from its neighbour's SCtoVLnt";
	if (!buffers || !has_credits(buffers, OPA_MANAGEMENT_LANE))
		return "its buffer control table gives VL15 no credits";
	for (unsigned sc = 0; sc < OPA_MAP_SIZE; sc++)
		any |= sent[sc] != OPA_MANAGEMENT_LANE && has_credits(buffers, sent[sc]);
	return any ? NULL : "its buffer control table gives no data lane in use any credits";
}

/* A packet's SC is not followed through the switches, so only its source can lack a lane. */
bool sim_opa_has_lane(const struct sim *sim, port_id in, port_id out, unsigned sl)
{
	uint8_t sl_to_sc[OPA_MAP_SIZE], sc_to_vl[OPA_MAP_SIZE], buffers[OPA_BUFFER_CONTROL_SIZE];
	unsigned lane;

	if (in != out)
		return true;
	read_map(sim, out, HELD_SL_TO_SC, sl_to_sc);
	read_map(sim, out, HELD_SC_TO_VL_TRANSMIT, sc_to_vl);
	sim_held_read(sim, out, HELD_BUFFER_CONTROL, 0, buffers, sizeof buffers);
	lane = sc_to_vl[sl_to_sc[sl % OPA_LANES]];
	return lane != OPA_MANAGEMENT_LANE && has_credits(buffers, lane);
}
