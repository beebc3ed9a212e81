/* Congestion control settings. They are kept and checked, but slow no simulated traffic. */
#include "sim/opa/opa.h"

enum { LOG_LENGTH = 96, SWITCH_LOG = 1, ADAPTER_LOG = 2, LOG_TICK_NS = 1024, PER_LEVEL = 1 };

static bool on_switch(const struct sim_request *request)
{
	return sim_request_node(request)->type == NODE_SWITCH;
}

unsigned sim_opa_get_congestion_info(struct sim_request *request)
{
	unsigned status = sim_opa_answer_plain(request, OPA_CONGESTION_INFO_SIZE);

	if (status)
		return status;
	wire_set(request->data, OPA_CONGESTION_TABLE_CAP,
		 on_switch(request) ? 0 : SIM_OPA_CONGESTION_BLOCKS);
	wire_set(request->data, OPA_CONGESTION_LOG_LENGTH, LOG_LENGTH);
	return 0;
}

unsigned sim_opa_get_congestion_log(struct sim_request *request)
{
	unsigned status =
		sim_opa_answer_plain(request, on_switch(request) ? OPA_SWITCH_CONGESTION_LOG_SIZE
								 : OPA_HFI_CONGESTION_LOG_SIZE);

	if (status)
		return status;
	wire_set(request->data, OPA_CONGESTION_LOG_TYPE,
		 on_switch(request) ? SWITCH_LOG : ADAPTER_LOG);
	wire_set(request->data, OPA_CONGESTION_LOG_TIME,
		 loop_now(request->sim->loop) / LOG_TICK_NS);
	return 0;
}

static unsigned get_setting(struct sim_request *request, size_t size)
{
	unsigned status = sim_opa_answer_plain(request, size);

	if (!status)
		sim_held_read(request->sim, request->end, HELD_CONGESTION_SETTING, 0, request->data,
			      size);
	return status;
}

static unsigned set_setting(struct sim_request *request, size_t size)
{
	unsigned status = sim_opa_answer_plain(request, size);

	if (!status)
		held_set(request->sim->fabric, request->end, HELD_CONGESTION_SETTING, request->data,
			 size);
	return status;
}

unsigned sim_opa_get_switch_congestion(struct sim_request *request)
{
	return get_setting(request, OPA_SWITCH_CONGESTION_SIZE);
}

/* The switch-wide values replace what each port had. */
unsigned sim_opa_set_switch_congestion(struct sim_request *request)
{
	unsigned status = set_setting(request, OPA_SWITCH_CONGESTION_SIZE);
	uint8_t each[OPA_SWITCH_PORT_CONGESTION_SIZE] = { 0 };
	const uint8_t *data = request->data;

	if (status)
		return status;
	wire_set(each, OPA_PORT_CONGESTION_VALID, 1);
	wire_set(each, OPA_PORT_CONGESTION_THRESHOLD,
		 wire_get(data, OPA_SWITCH_CONGESTION_THRESHOLD));
	wire_set(each, OPA_PORT_CONGESTION_PACKET_SIZE,
		 wire_get(data, OPA_SWITCH_CONGESTION_PACKET_SIZE));
	wire_set(each, OPA_PORT_CONGESTION_MARKING_RATE,
		 wire_get(data, OPA_SWITCH_CONGESTION_MARKING_RATE));
	for (port_id port = request->end;
	     port <= request->end + sim_request_node(request)->port_count; port++)
		held_set(request->sim->fabric, port, HELD_CONGESTION_PORT_SETTING, each,
			 sizeof each);
	return 0;
}

static unsigned visit_port_settings(struct sim_request *request, bool writing)
{
	const struct node *node = sim_request_node(request);
	unsigned count = opa_mod_get(request->modifier, OPA_MOD_COUNT);
	unsigned first = opa_mod_get(request->modifier, OPA_MOD_PORT);
	size_t size = OPA_SWITCH_PORT_CONGESTION_SIZE;
	unsigned status;

	if (count == 0 || first + count > node->port_count + 1U)
		return sim_refuse(request, request->end, "it has no %u ports from port %u", count,
				  first);
	status = sim_opa_answer_size(request, count * size);
	for (unsigned i = 0; i < count && !status; i++) {
		port_id port = node->port0 + first + i;
		uint8_t *data = request->data + i * size;

		if (!writing)
			sim_held_read(request->sim, port, HELD_CONGESTION_PORT_SETTING, 0, data,
				      size);
		else if (wire_get(data, OPA_PORT_CONGESTION_VALID))
			held_set(request->sim->fabric, port, HELD_CONGESTION_PORT_SETTING, data,
				 size);
	}
	return status;
}

unsigned sim_opa_get_port_congestion(struct sim_request *request)
{
	return visit_port_settings(request, false);
}

unsigned sim_opa_set_port_congestion(struct sim_request *request)
{
	return visit_port_settings(request, true);
}

unsigned sim_opa_get_adapter_congestion(struct sim_request *request)
{
	return get_setting(request, OPA_HFI_CONGESTION_SIZE);
}

/* hfi1 controls congestion by service level, whatever it is told. */
unsigned sim_opa_set_adapter_congestion(struct sim_request *request)
{
	if (request->data_room >= OPA_HFI_CONGESTION_SIZE)
		wire_set(request->data, OPA_HFI_CONGESTION_PORT_CONTROL, PER_LEVEL);
	return set_setting(request, OPA_HFI_CONGESTION_SIZE);
}

static unsigned visit_table(struct sim_request *request, bool writing)
{
	size_t count = opa_mod_get(request->modifier, OPA_MOD_COUNT);
	size_t first = opa_mod_get(request->modifier, OPA_MOD_CONGESTION_BLOCK);
	size_t head = wire_size(OPA_CONGESTION_TABLE_LIMIT),
	       size = count * OPA_CONGESTION_BLOCK_SIZE;
	size_t offset = head + first * OPA_CONGESTION_BLOCK_SIZE;
	struct sim *sim = request->sim;
	uint8_t *data = request->data;

	if (count == 0 || first + count > SIM_OPA_CONGESTION_BLOCKS)
		return sim_refuse(request, request->end, "it has no %zu blocks from block %zu",
				  count, first);
	if (sim_opa_answer_size(request, head + size))
		return STATUS_BAD_VALUE;
	if (!writing) {
		sim_held_read(sim, request->end, HELD_CONGESTION_TABLE, 0, data, head);
		sim_held_read(sim, request->end, HELD_CONGESTION_TABLE, offset, data + head, size);
		return 0;
	}
	if (wire_get(data, OPA_CONGESTION_TABLE_LIMIT) >=
	    (first + count) * OPA_CONGESTION_BLOCK_ENTRIES)
		return sim_refuse(request, request->end,
				  "the limit lies past the blocks that were sent");
	sim_held_write(sim, request->end, HELD_CONGESTION_TABLE, 0, data, head);
	sim_held_write(sim, request->end, HELD_CONGESTION_TABLE, offset, data + head, size);
	return 0;
}

unsigned sim_opa_get_congestion_table(struct sim_request *request)
{
	return visit_table(request, false);
}

unsigned sim_opa_set_congestion_table(struct sim_request *request)
{
	return visit_table(request, true);
}
