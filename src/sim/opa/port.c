/* PortInfo and PortStateInfo, with the rules of a link's life, and LEDs. */
#include "sim/opa/opa.h"

enum { ALLOCATION_64_BYTES = 3, ADAPTER_CREDITS = 2176, SWITCH_CREDITS = 2432, VL15_CREDITS = 68 };
enum { REPLAY_BUFFER = 128, WIRE_DEPTH = 13, RESPONSE_TIME = 8, SMALL_PACKET_CAP = 255 };
enum {
	FORMATS = OPA_FORMAT_9B | OPA_FORMAT_16B,
	SWITCH_FORMATS = FORMATS | OPA_FORMAT_8B | OPA_FORMAT_10B
};

static const struct sim_port_layout layout = {
	.m_key = OPA_PORT_M_KEY,
	.m_key_lease = OPA_PORT_M_KEY_LEASE,
	.m_key_protection = OPA_PORT_M_KEY_PROTECTION,
	.m_key_violations = OPA_PORT_M_KEY_VIOLATIONS,
	.pkey_violations = OPA_PORT_P_KEY_VIOLATIONS,
	.qkey_violations = OPA_PORT_Q_KEY_VIOLATIONS,
	.gid_prefix = OPA_PORT_GID_PREFIX,
	.lid = OPA_PORT_LID,
	.lmc = OPA_PORT_LMC,
	.sm_lid = OPA_PORT_SM_LID,
	.sm_sl = OPA_PORT_SM_SL,
	.subnet_timeout = OPA_PORT_SUBNET_TIMEOUT,
	.client_reregister = OPA_PORT_CLIENT_REREGISTER,
	.local_port = OPA_PORT_LOCAL_PORT,
	.enforce_inbound = OPA_PORT_ENFORCE_INBOUND,
	.enforce_outbound = OPA_PORT_ENFORCE_OUTBOUND,
};

/* What a port keeps as it was written. hfi1 keeps less than a switch, and reads the rest as 0. */
static const struct {
	wire_field field;
	bool switch_only, zero_keeps;
} stored_fields[] = {
	{ OPA_PORT_VL_HIGH_LIMIT, false, false },
	{ OPA_PORT_INIT_REASON, false, true },
	{ OPA_PORT_TRAP_QP, false, false },
	{ OPA_PORT_SA_QP, false, false },
	{ OPA_PORT_CRC_ENABLED, false, true },
	{ OPA_PORT_ACTIVE_OPTIMIZE, false, false },
	{ OPA_PORT_ERROR_ACTION, false, false },
	{ OPA_PORT_NO_FLOW_CONTROL, true, false },
	{ OPA_PORT_VL_PREEMPTING_LIMIT, true, false },
	{ OPA_PORT_PKEY_8B, true, false },
	{ OPA_PORT_PKEY_10B, true, false },
	{ OPA_PORT_FORMATS_ENABLED, true, true },
	{ OPA_PORT_DISTANCE_ENABLED, true, true },
	{ OPA_PORT_NESTING_ENABLED, true, false },
	{ OPA_PORT_PREEMPT_MIN_INITIAL, true, false },
	{ OPA_PORT_PREEMPT_MIN_TAIL, true, false },
	{ OPA_PORT_PREEMPT_LARGE_PACKET, true, false },
	{ OPA_PORT_PREEMPT_SMALL_PACKET, true, false },
	{ OPA_PORT_PREEMPT_LIMIT, true, false },
	{ OPA_PORT_VL15_CREDIT_RATE, true, false },
};

static bool is_external_switch_port(const struct sim *sim, port_id port)
{
	return port_is_on_switch(sim->fabric, port) && !sim_opa_is_port0(sim, port);
}

static unsigned widths_up_to(unsigned width)
{
	return (1U << width) - 1;
}

unsigned sim_opa_buffer_space(const struct sim *sim, port_id port)
{
	return port_is_on_switch(sim->fabric, port) ? SWITCH_CREDITS : ADAPTER_CREDITS;
}

uint16_t sim_opa_capabilities3(const struct sim *sim, port_id port)
{
	if (!port_is_on_switch(sim->fabric, port))
		return OPA_CAP_SHARED_SPACE;
	return OPA_CAP_SHARED_SPACE | (sim_opa_is_port0(sim, port) ? OPA_CAP_VL_RECEIVE : 0);
}

static void read_stored(const struct sim *sim, port_id port, uint8_t *info)
{
	const uint8_t *held = held_get(sim->fabric, port, HELD_PORT_INFO, NULL);

	if (held) {
		memcpy(info, held, OPA_PORT_INFO_SIZE);
		return;
	}
	memset(info, 0, OPA_PORT_INFO_SIZE);
	wire_set(info, OPA_PORT_INIT_REASON, OPA_INIT_LINK_UP);
	wire_set(info, OPA_PORT_SA_QP, 1);
	wire_set(info, OPA_PORT_CRC_ENABLED, OPA_CRC_14 | OPA_CRC_16);
	wire_set(info, OPA_PORT_FORMATS_ENABLED, FORMATS);
	wire_set(info, OPA_PORT_DISTANCE_ENABLED, 1);
	wire_set(info, OPA_PORT_DOWNGRADE_ENABLED,
		 widths_up_to(sim->fabric->ports[port].best.width));
	wire_set(info, OPA_PORT_NEIGHBOR_MTU, MTU_2048);
	wire_set(info, wire_item(OPA_PORT_NEIGHBOR_MTU, OPA_MANAGEMENT_LANE), MTU_2048);
}

static void put_states(struct sim_request *request, port_id port, uint8_t *states)
{
	struct sim *sim = request->sim;
	const struct port *own = &sim->fabric->ports[port];
	bool no_cable =
		own->number && (sim->ports[port].cable == NO_PORT || sim->ports[port].unplugged);
	unsigned physical = own->physical_state;

	if (own->state == PORT_INIT && opa_mod_get(request->modifier, OPA_MOD_START_CONFIGURATION))
		sim->ports[port].flags |= SIM_OPA_CONFIGURATION_STARTED;
	if (physical == PHYS_DISABLED) {
		wire_set(states, OPA_STATES_OFFLINE_REASON, OPA_OFFLINE_DISABLED);
	} else if (no_cable) {
		wire_set(states, OPA_STATES_OFFLINE_REASON, OPA_OFFLINE_NO_MEDIA);
		physical = OPA_PHYS_OFFLINE;
	}
	wire_set(states, OPA_STATES_CONFIGURATION_STARTED,
		 !!(sim->ports[port].flags & SIM_OPA_CONFIGURATION_STARTED));
	wire_set(states, OPA_STATES_NEIGHBOR_NORMAL,
		 own->peer != NO_PORT && sim->fabric->ports[own->peer].state >= PORT_ARMED);
	wire_set(states, OPA_STATES_PHYSICAL_STATE, physical);
	wire_set(states, OPA_STATES_STATE, own->state);
}

static unsigned active_width(const struct port *port)
{
	return port->state > PORT_DOWN ? opa_width_bit(port->link.width) : 0;
}

static void put_link(const struct sim *sim, port_id port, uint8_t *info)
{
	const struct port *own = &sim->fabric->ports[port];
	struct link_mode enabled = sim->ports[port].enabled;
	bool up = own->state > PORT_DOWN, on_switch = port_is_on_switch(sim->fabric, port);

	wire_set(info, OPA_PORT_TYPE, own->number ? OPA_TYPE_STANDARD : OPA_TYPE_FIXED);
	wire_set(info, OPA_PORT_SPEED_SUPPORTED, opa_speed_bit(own->best.speed));
	wire_set(info, OPA_PORT_SPEED_ENABLED, opa_speed_bit(MIN(enabled.speed, own->best.speed)));
	wire_set(info, OPA_PORT_SPEED_ACTIVE, up ? opa_speed_bit(own->link.speed) : 0);
	wire_set(info, OPA_PORT_WIDTH_SUPPORTED, widths_up_to(own->best.width));
	wire_set(info, OPA_PORT_WIDTH_ENABLED, widths_up_to(MIN(enabled.width, own->best.width)));
	wire_set(info, OPA_PORT_WIDTH_ACTIVE, active_width(own));
	wire_set(info, OPA_PORT_DOWNGRADE_SUPPORTED, widths_up_to(own->best.width));
	wire_set(info, OPA_PORT_TRANSMIT_WIDTH, active_width(own));
	wire_set(info, OPA_PORT_RECEIVE_WIDTH, active_width(own));
	wire_set(info, OPA_PORT_LINK_MODE_SUPPORTED, OPA_LINK_MODE);
	wire_set(info, OPA_PORT_LINK_MODE_ENABLED, OPA_LINK_MODE);
	wire_set(info, OPA_PORT_LINK_MODE_ACTIVE, OPA_LINK_MODE);
	wire_set(info, OPA_PORT_CRC_SUPPORTED, OPA_CRC_14 | OPA_CRC_16);
	wire_set(info, OPA_PORT_CRC_ACTIVE, up ? OPA_CRC_14 : 0);
	wire_set(info, OPA_PORT_FORMATS_SUPPORTED, on_switch ? SWITCH_FORMATS : FORMATS);
	wire_set(info, OPA_PORT_DISTANCE_SUPPORTED, 1);
	wire_set(info, OPA_PORT_NESTING_SUPPORTED, on_switch && own->number);
	wire_set(info, OPA_PORT_PREEMPT_SMALL_PACKET_CAP, on_switch ? SMALL_PACKET_CAP : 0);
	wire_set(info, OPA_PORT_REPLAY_BUFFER, REPLAY_BUFFER);
	wire_set(info, OPA_PORT_REPLAY_WIRE, up ? WIRE_DEPTH : 0);
}

/* Link training tells each end who the other is, whatever that one's agent may claim. */
static void put_neighbor(const struct sim *sim, port_id port, uint8_t *info)
{
	port_id peer = sim->fabric->ports[port].peer;

	if (peer == NO_PORT)
		return;
	wire_set(info, OPA_PORT_NEIGHBOR_GUID, port_node(sim->fabric, peer)->guid);
	wire_set(info, OPA_PORT_NEIGHBOR_PORT, sim->fabric->ports[peer].number);
	wire_set(info, OPA_PORT_NEIGHBOR_TYPE, port_is_on_switch(sim->fabric, peer));
	wire_set(info, OPA_PORT_MANAGEMENT_ALLOWED, !sim->ports[port].unmanaging);
}

static unsigned read_port_info(struct sim_request *request, port_id port, uint8_t *info)
{
	const struct sim *sim = request->sim;
	const struct port *own = &sim->fabric->ports[port];
	uint8_t stored[OPA_PORT_INFO_SIZE];

	read_stored(sim, port, stored);
	memcpy(info, stored, OPA_PORT_INFO_SIZE);
	sim_port_info_get(request, port, &layout, info);
	if (is_external_switch_port(sim, port)) {
		wire_set(info, OPA_PORT_LID, wire_get(stored, OPA_PORT_LID));
		wire_set(info, OPA_PORT_LMC, wire_get(stored, OPA_PORT_LMC));
	}
	if (!port_is_on_switch(sim->fabric, port)) {
		wire_set(info, OPA_PORT_MULTICAST_MASK, 4);
		wire_set(info, OPA_PORT_COLLECTIVE_MASK, 1);
	}
	put_states(request, port, info + wire_offset(OPA_PORT_STATES));
	put_link(sim, port, info);
	put_neighbor(sim, port, info);
	wire_set(info, OPA_PORT_VL_CAP, own->lane_cap);
	wire_set(info, OPA_PORT_OPERATIONAL_VLS, own->lanes);
	wire_set(info, OPA_PORT_ARBITRATION_HIGH_CAP,
		 own->lane_cap > 1 ? SIM_OPA_ARBITRATION_CAP : 0);
	wire_set(info, OPA_PORT_ARBITRATION_LOW_CAP,
		 own->lane_cap > 1 ? SIM_OPA_ARBITRATION_CAP : 0);
	wire_set(info, OPA_PORT_MTU_CAP, own->mtu_cap);
	wire_set(info, OPA_PORT_CAPABILITIES, own->capabilities & SIM_OPA_SHOWN_CAPABILITIES);
	wire_set(info, OPA_PORT_CAPABILITIES3, sim_opa_capabilities3(sim, port));
	wire_set(info, OPA_PORT_BUFFER_SPACE, sim_opa_buffer_space(sim, port));
	wire_set(info, OPA_PORT_ALLOCATION_UNIT, ALLOCATION_64_BYTES);
	wire_set(info, OPA_PORT_VL15_INITIAL_CREDITS, VL15_CREDITS);
	wire_set(info, OPA_PORT_RESPONSE_TIME, RESPONSE_TIME);
	return 0;
}

const char *sim_opa_refuses_state(struct sim *sim, port_id port, enum port_state state)
{
	if (state == PORT_ARMED && !(sim->ports[port].flags & SIM_OPA_CONFIGURATION_STARTED))
		return "no manager has started to configure it since its link came up";
	return NULL;
}

/* Unlike InfiniBand, a port ignores being told the state that it has, and cannot be told Down. */
static unsigned write_states(struct sim_request *request, port_id port, uint8_t *states)
{
	struct sim *sim = request->sim;
	const struct port *own = &sim->fabric->ports[port];
	unsigned state = wire_get(states, OPA_STATES_STATE), status;
	unsigned physical = wire_get(states, OPA_STATES_PHYSICAL_STATE);
	const char *fault;
	uint8_t peer_info[OPA_PORT_INFO_SIZE];

	if (own->state == PORT_INIT && opa_mod_get(request->modifier, OPA_MOD_START_CONFIGURATION))
		sim->ports[port].flags |= SIM_OPA_CONFIGURATION_STARTED;
	if (state == own->state || (state == PORT_ARMED && own->state == PORT_ACTIVE))
		state = PORT_KEEP;
	if (physical == own->physical_state ||
	    (physical == OPA_PHYS_OFFLINE && own->state == PORT_DOWN))
		physical = PHYS_KEEP;
	if (state == PORT_DOWN || physical == PHYS_SLEEP)
		return sim_refuse(request, port, "a link goes down by Polling or Disabled alone");
	status = sim_port_set_states(request, port, state, physical);
	if (status || state != PORT_ACTIVE || own->peer == NO_PORT)
		return status;
	/* Hardware would let this pass, and then lose or hold up packets. */
	fault = sim_opa_lane_fault(sim, port);
	if (fault)
		sim_refuse(request, port, "it went Active although %s", fault);
	read_stored(sim, own->peer, peer_info);
	if (wire_get(peer_info, OPA_PORT_ACTIVE_OPTIMIZE) &&
	    sim->fabric->ports[own->peer].state == PORT_ARMED)
		sim_port_set_states(request, own->peer, PORT_ACTIVE, PHYS_KEEP);
	return 0;
}

static unsigned write_lanes(struct sim_request *request, port_id port, const uint8_t *info,
			    uint8_t *stored)
{
	struct port *own = &request->sim->fabric->ports[port];
	unsigned lanes = wire_get(info, OPA_PORT_OPERATIONAL_VLS), largest = 0, status = 0;

	for (unsigned lane = 0; lane <= OPA_MANAGEMENT_LANE; lane++) {
		unsigned mtu = wire_get(info, wire_item(OPA_PORT_NEIGHBOR_MTU, lane));

		if (lane >= own->lane_cap && lane != OPA_MANAGEMENT_LANE)
			continue;
		if (port_is_on_switch(request->sim->fabric, port))
			wire_set(stored, wire_item(OPA_PORT_QUEUE, lane),
				 wire_get(info, wire_item(OPA_PORT_QUEUE, lane)));
		if (mtu > own->mtu_cap && mtu > MTU_2048) {
			status = sim_refuse(request, port, "MTU code %u on VL%u is above its %u",
					    mtu, lane, own->mtu_cap);
			continue;
		}
		if (lane == OPA_MANAGEMENT_LANE)
			mtu = MAX(mtu, MTU_2048);
		else
			largest = MAX(largest, mtu);
		wire_set(stored, wire_item(OPA_PORT_NEIGHBOR_MTU, lane), mtu);
	}
	own->mtu = largest ? largest : own->mtu;
	if (lanes > own->lane_cap)
		return sim_refuse(request, port, "%u operational lanes are more than its %u", lanes,
				  own->lane_cap);
	own->lanes = lanes ? lanes : own->lanes;
	return status;
}

static unsigned within(unsigned asked, unsigned supported)
{
	return asked == OPA_ALL_SUPPORTED || asked == OPA_ALL_SUPPORTED_OLD ? supported : asked;
}

static unsigned write_link(struct sim_request *request, port_id port, const uint8_t *info,
			   uint8_t *stored)
{
	struct link_mode best = request->sim->fabric->ports[port].best;
	struct link_mode *enabled = &request->sim->ports[port].enabled;
	unsigned all_widths = widths_up_to(best.width), all_speeds = opa_speed_bit(best.speed);
	unsigned widths = within(wire_get(info, OPA_PORT_WIDTH_ENABLED), all_widths);
	unsigned speeds = within(wire_get(info, OPA_PORT_SPEED_ENABLED), all_speeds);
	unsigned downgrades = within(wire_get(info, OPA_PORT_DOWNGRADE_ENABLED), all_widths);

	if ((widths | downgrades) & ~all_widths || (speeds && !(speeds & all_speeds)))
		return sim_refuse(request, port, "it supports widths %#x and speeds %#x only",
				  all_widths, all_speeds);
	if (widths)
		enabled->width = opa_link_mode(0, widths).width;
	wire_set(stored, OPA_PORT_DOWNGRADE_ENABLED, downgrades);
	return 0;
}

static unsigned write_port_info(struct sim_request *request, port_id port, uint8_t *info)
{
	static const wire_field reasons[] = { OPA_PORT_DOWN_REASON, OPA_PORT_NEIGHBOR_DOWN_REASON };
	struct sim *sim = request->sim;
	bool on_switch = port_is_on_switch(sim->fabric, port);
	uint8_t stored[OPA_PORT_INFO_SIZE];
	unsigned status;

	read_stored(sim, port, stored);
	for (size_t i = 0; i < G_N_ELEMENTS(stored_fields); i++) {
		uint64_t value = wire_get(info, stored_fields[i].field);

		if ((on_switch || !stored_fields[i].switch_only) &&
		    (value || !stored_fields[i].zero_keeps))
			wire_set(stored, stored_fields[i].field, value);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
		if (!wire_get(info, reasons[i]))
			wire_set(stored, reasons[i], 0);
	if (is_external_switch_port(sim, port)) {
		wire_set(stored, OPA_PORT_LID, wire_get(info, OPA_PORT_LID));
		wire_set(stored, OPA_PORT_LMC, wire_get(info, OPA_PORT_LMC));
	}
	status = write_lanes(request, port, info, stored) | write_link(request, port, info, stored);
	held_set(sim->fabric, port, HELD_PORT_INFO, stored, sizeof stored);
	status |= sim_port_info_set(request, port, &layout, info);
	return status | write_states(request, port, info + wire_offset(OPA_PORT_STATES));
}

unsigned sim_opa_get_port_info(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_PORT_INFO_SIZE, read_port_info);
}

unsigned sim_opa_set_port_info(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_PORT_INFO_SIZE, write_port_info);
}

static unsigned read_port_states(struct sim_request *request, port_id port, uint8_t *data)
{
	unsigned width = active_width(&request->sim->fabric->ports[port]);

	put_states(request, port, data);
	if (!request->is_set)
		request->sim->ports[port].bounced = false;
	wire_set(data, OPA_STATES_TRANSMIT_WIDTH, width);
	wire_set(data, OPA_STATES_RECEIVE_WIDTH, width);
	return 0;
}

unsigned sim_opa_get_port_states(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_PORT_STATE_INFO_SIZE, read_port_states);
}

unsigned sim_opa_set_port_states(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_PORT_STATE_INFO_SIZE, write_states);
}

/* hfi1 has the full key only while its link is up, and if its switch port allows management. */
static void reset_full_key(struct sim *sim, port_id port)
{
	const uint16_t *defaults = sim->dialect->default_pkeys;
	bool allowed = !sim->ports[port].unmanaging && sim->fabric->ports[port].state > PORT_DOWN;
	uint16_t wanted = allowed ? OPA_PKEY_FULL : 0;
	bool written = held_get(sim->fabric, port, HELD_PKEYS, NULL);
	uint8_t key[2];

	if (sim_pkey_at(sim, port, OPA_PKEY_INDEX_FULL) == wanted ||
	    sim_pkey_capacity(sim, port) <= OPA_PKEY_INDEX_FULL)
		return;
	for (size_t index = written ? OPA_PKEY_INDEX_FULL : 0; index <= OPA_PKEY_INDEX_FULL;
	     index++) {
		wire_set(key, PKEY_ENTRY, index == OPA_PKEY_INDEX_FULL ? wanted : defaults[index]);
		sim_held_write(sim, port, HELD_PKEYS, index * sizeof key, key, sizeof key);
	}
	sim_raise_event(sim, port, SIM_PKEY_CHANGE);
}

/* Credits, the neighbour's LID and the reason for staying in Init belong to one life of a link. */
void sim_opa_link_changed(struct sim *sim, port_id port)
{
	const struct port *own = &sim->fabric->ports[port];
	uint8_t stored[OPA_PORT_INFO_SIZE];

	if (!port_is_on_switch(sim->fabric, port))
		reset_full_key(sim, port);
	if (own->state > PORT_DOWN)
		return;
	read_stored(sim, port, stored);
	wire_set(stored, OPA_PORT_LID, 0);
	wire_set(stored, OPA_PORT_LMC, 0);
	wire_set(stored, OPA_PORT_INIT_REASON, OPA_INIT_LINK_UP);
	wire_set(stored, OPA_PORT_DOWN_REASON,
		 own->physical_state == PHYS_DISABLED ? OPA_DOWN_DISABLED : OPA_DOWN_UNKNOWN);
	held_set(sim->fabric, port, HELD_PORT_INFO, stored, sizeof stored);
	held_set(sim->fabric, port, HELD_BUFFER_CONTROL, NULL, 0);
}

static unsigned read_led(struct sim_request *request, port_id port, uint8_t *data)
{
	uint8_t stored[OPA_PORT_INFO_SIZE];

	read_stored(request->sim, port, stored);
	wire_set(data, OPA_LED_ON, wire_get(stored, OPA_PORT_LED));
	return 0;
}

static unsigned write_led(struct sim_request *request, port_id port, uint8_t *data)
{
	uint8_t stored[OPA_PORT_INFO_SIZE];

	read_stored(request->sim, port, stored);
	wire_set(stored, OPA_PORT_LED, wire_get(data, OPA_LED_ON));
	held_set(request->sim->fabric, port, HELD_PORT_INFO, stored, sizeof stored);
	return 0;
}

unsigned sim_opa_get_led(struct sim_request *request)
{
	return sim_opa_read_ports(request, OPA_LED_INFO_SIZE, read_led);
}

unsigned sim_opa_set_led(struct sim_request *request)
{
	return sim_opa_write_ports(request, OPA_LED_INFO_SIZE, write_led);
}
