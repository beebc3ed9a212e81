/* InfiniBand's congestion control agent. Settings are kept and guarded by their key, not applied.
 */
#include "sim/ib/ib.h"
#include "wire/ib_congestion.h"

enum { TABLE_BLOCKS = 2 };

/* Held as HELD_CONGESTION_KEY. */
struct key_state {
	uint8_t info[CONGESTION_KEY_INFO_SIZE];
	uint64_t lease_expiry;
};

static struct key_state read_key(const struct sim_request *request)
{
	struct key_state state;

	sim_held_read(request->sim, request->end, HELD_CONGESTION_KEY, 0, &state, sizeof state);
	if (state.lease_expiry && loop_now(request->sim->loop) >= state.lease_expiry) {
		state.lease_expiry = 0;
		wire_set(state.info, CONGESTION_KEY_PROTECT, 0);
	}
	return state;
}

static void write_key(const struct sim_request *request, const struct key_state *state)
{
	sim_held_write(request->sim, request->end, HELD_CONGESTION_KEY, 0, state, sizeof *state);
}

/* As with an M_Key: a Set needs the key, and the protection bit keeps others from reading it. */
static bool admit(struct sim_request *request)
{
	struct key_state state = read_key(request);
	uint64_t key = wire_get(state.info, CONGESTION_KEY_VALUE);
	uint64_t lease = wire_get(state.info, CONGESTION_KEY_LEASE);
	bool is_right = key == wire_get(request->mad, CONGESTION_KEY);
	bool is_open = !request->is_set && (request->attribute != ATTR_CONGESTION_KEY_INFO ||
					    !wire_get(state.info, CONGESTION_KEY_PROTECT));

	if (!key || (!is_right && is_open))
		return true;
	if (is_right) {
		state.lease_expiry = 0;
	} else {
		wire_set(state.info, CONGESTION_KEY_VIOLATIONS,
			 MIN(wire_get(state.info, CONGESTION_KEY_VIOLATIONS) + 1, UINT16_MAX));
		if (lease && !state.lease_expiry)
			state.lease_expiry = loop_now(request->sim->loop) + lease * SECONDS;
	}
	write_key(request, &state);
	return is_right;
}

static unsigned get_key(struct sim_request *request)
{
	struct key_state state = read_key(request);

	memcpy(request->data, state.info, sizeof state.info);
	return 0;
}

static unsigned set_key(struct sim_request *request)
{
	struct key_state state = { 0 };

	memcpy(state.info, request->data, sizeof state.info);
	write_key(request, &state);
	return 0;
}

static unsigned get_info(struct sim_request *request)
{
	if (sim_request_node(request)->type != NODE_SWITCH)
		wire_set(request->data, CONGESTION_INFO_TABLE_BLOCKS, TABLE_BLOCKS);
	return 0;
}

static unsigned get_log(struct sim_request *request)
{
	uint8_t *log = request->mad + CONGESTION_LOG_DATA;

	memset(log, 0, CONGESTION_DATA - CONGESTION_LOG_DATA);
	wire_set(log, CONGESTION_LOG_TYPE, sim_request_node(request)->type == NODE_SWITCH ? 1 : 2);
	return 0;
}

static unsigned get_timestamp(struct sim_request *request)
{
	wire_set(request->data, CONGESTION_TIMESTAMP,
		 loop_now(request->sim->loop) / CONGESTION_TICK_NS);
	return 0;
}

struct shelf {
	enum held_kind kind;
	size_t block_size;
	unsigned blocks; /* 0 if the modifier means nothing */
};

static struct shelf shelf_of(const struct sim_request *request)
{
	unsigned ports = sim_request_node(request)->port_count;

	switch (request->attribute) {
	case ATTR_SWITCH_CONGESTION:
		return (struct shelf){ HELD_CONGESTION_SETTING, SWITCH_CONGESTION_SIZE };
	case ATTR_SWITCH_PORT_CONGESTION:
		return (struct shelf){ HELD_CONGESTION_PORT_SETTING, PORT_CONGESTION_BLOCK_SIZE,
				       ports / PORT_CONGESTION_BLOCK_PORTS + 1 };
	case ATTR_ADAPTER_CONGESTION:
		return (struct shelf){ HELD_CONGESTION_SETTING, ADAPTER_CONGESTION_SIZE };
	default:
		return (struct shelf){ HELD_CONGESTION_TABLE, CONGESTION_TABLE_BLOCK_SIZE,
				       TABLE_BLOCKS };
	}
}

static unsigned access_setting(struct sim_request *request, bool write)
{
	struct shelf shelf = shelf_of(request);
	size_t offset = shelf.blocks ? request->modifier * shelf.block_size : 0;

	if (shelf.blocks && request->modifier >= shelf.blocks)
		return sim_refuse(request, request->end,
				  "block %u of congestion attribute 0x%04x is past its %u blocks",
				  request->modifier, request->attribute, shelf.blocks);
	if (write)
		sim_held_write(request->sim, request->end, shelf.kind, offset, request->data,
			       shelf.block_size);
	else
		sim_held_read(request->sim, request->end, shelf.kind, offset, request->data,
			      shelf.block_size);
	return 0;
}

static unsigned get_setting(struct sim_request *request)
{
	return access_setting(request, false);
}

static unsigned set_setting(struct sim_request *request)
{
	return access_setting(request, true);
}

static const struct sim_attribute attributes[] = {
	{ ATTR_CLASS_PORT_INFO, "ClassPortInfo", sim_ib_get_class_info },
	{ ATTR_CONGESTION_INFO, "CongestionInfo", get_info },
	{ ATTR_CONGESTION_KEY_INFO, "CongestionKeyInfo", get_key, set_key },
	{ ATTR_CONGESTION_LOG, "CongestionLog", get_log },
	{ ATTR_SWITCH_CONGESTION, "SwitchCongestionSetting", get_setting, set_setting,
	  SIM_SWITCH_ONLY },
	{ ATTR_SWITCH_PORT_CONGESTION, "SwitchPortCongestionSetting", get_setting, set_setting,
	  SIM_SWITCH_ONLY },
	{ ATTR_ADAPTER_CONGESTION, "CACongestionSetting", get_setting, set_setting,
	  SIM_NOT_SWITCH },
	{ ATTR_CONGESTION_TABLE, "CongestionControlTable", get_setting, set_setting,
	  SIM_NOT_SWITCH },
	{ ATTR_CONGESTION_TIMESTAMP, "Timestamp", get_timestamp },
	{ 0 },
};

const struct sim_agent sim_ib_congestion_agent = {
	CLASS_CONGESTION, IB_BASE_VERSION, CONGESTION_CLASS_VERSION,
	CONGESTION_DATA,  attributes,	   admit
};
