/*
 * InfiniBand's PortInfo, beyond what the core keeps: the encodings of speeds and widths, and the
 * fields that are only stored. Those are held as a PortInfo whose other fields are zero.
 */
#include "sim/ib/ib.h"

enum { BULL_VENDOR = 0x119f, EXTENDED_SPEEDS_OFF = 30 };
enum { WIDTH_1X = 1, WIDTH_4X = 2, WIDTH_8X = 4, WIDTH_12X = 8, WIDTH_2X = 16 };

static const struct sim_port_layout layout = {
	.m_key = IB_PORT_M_KEY,
	.m_key_lease = IB_PORT_M_KEY_LEASE,
	.m_key_protection = IB_PORT_M_KEY_PROTECTION,
	.m_key_violations = IB_PORT_M_KEY_VIOLATIONS,
	.pkey_violations = IB_PORT_P_KEY_VIOLATIONS,
	.qkey_violations = IB_PORT_Q_KEY_VIOLATIONS,
	.gid_prefix = IB_PORT_GID_PREFIX,
	.lid = IB_PORT_LID,
	.lmc = IB_PORT_LMC,
	.sm_lid = IB_PORT_SM_LID,
	.sm_sl = IB_PORT_SM_SL,
	.subnet_timeout = IB_PORT_SUBNET_TIMEOUT,
	.client_reregister = IB_PORT_CLIENT_REREGISTER,
	.capabilities = IB_PORT_CAPABILITIES,
	.local_port = IB_PORT_LOCAL_PORT,
	.state = IB_PORT_STATE,
	.physical_state = IB_PORT_PHYSICAL_STATE,
	.link_down_default = IB_PORT_LINK_DOWN_DEFAULT,
	.enforce_inbound = IB_PORT_ENFORCE_INBOUND,
	.enforce_outbound = IB_PORT_ENFORCE_OUTBOUND,
};

static const wire_field stored_fields[] = {
	IB_PORT_VL_HIGH_LIMIT,
	IB_PORT_VL_STALL_COUNT,
	IB_PORT_HOQ_LIFE,
	IB_PORT_FILTER_RAW_INBOUND,
	IB_PORT_FILTER_RAW_OUTBOUND,
	IB_PORT_SUPPRESS_MULTICAST_PKEY_TRAP,
	IB_PORT_PHYSICAL_ERROR_LIMIT,
	IB_PORT_OVERRUN_ERROR_LIMIT,
};

/* A stored Enabled field of 0 stands for all that is supported. */
enum { WIDTHS, SPEEDS, SPEEDS_EXT, SPEEDS_EXT2, CHOICES };

static const struct choice {
	const char *name;
	wire_field supported, enabled, active;
	uint8_t all, off;
	uint8_t slowest, count; /* the speeds that its bits stand for */
} choices[CHOICES] = {
	{ "LinkWidthEnabled", IB_PORT_WIDTH_SUPPORTED, IB_PORT_WIDTH_ENABLED, IB_PORT_WIDTH_ACTIVE,
	  255 },
	{ "LinkSpeedEnabled", IB_PORT_SPEED_SUPPORTED, IB_PORT_SPEED_ENABLED, IB_PORT_SPEED_ACTIVE,
	  15, 0, SPEED_SDR, 3 },
	{ "LinkSpeedExtEnabled", IB_PORT_SPEED_EXT_SUPPORTED, IB_PORT_SPEED_EXT_ENABLED,
	  IB_PORT_SPEED_EXT_ACTIVE, 31, EXTENDED_SPEEDS_OFF, SPEED_FDR, 4 },
	{ "LinkSpeedExtEnabled2", IB_PORT_SPEED_EXT2_SUPPORTED, IB_PORT_SPEED_EXT2_ENABLED,
	  IB_PORT_SPEED_EXT2_ACTIVE, 7, 6, SPEED_XDR, 1 },
};

static unsigned width_bit(unsigned width)
{
	static const uint8_t bits[] = {
		[1] = WIDTH_1X, [2] = WIDTH_2X, [4] = WIDTH_4X, [8] = WIDTH_8X, [12] = WIDTH_12X
	};

	return width < sizeof bits && bits[width] ? bits[width] : WIDTH_4X;
}

static unsigned supported_mask(unsigned kind, struct link_mode best)
{
	const struct choice *choice = &choices[kind];

	if (kind == WIDTHS)
		return WIDTH_1X | width_bit(best.width) | (best.width > 4 ? WIDTH_4X : 0) |
		       (best.width > 8 ? WIDTH_8X : 0) |
		       (best.width > 2 && best.speed >= SPEED_HDR ? WIDTH_2X : 0);
	if (best.speed < choice->slowest)
		return 0;
	return (1U << MIN(best.speed - choice->slowest + 1, choice->count)) - 1;
}

/* A faster link shows the top speed of each older field, as real ports do. */
static unsigned active_mask(unsigned kind, struct link_mode link)
{
	return kind == WIDTHS ? width_bit(link.width) : (supported_mask(kind, link) + 1) / 2;
}

static unsigned enabled_mask(unsigned kind, const uint8_t *stored, struct link_mode best)
{
	unsigned enabled = wire_get(stored, choices[kind].enabled);

	if (!enabled)
		return supported_mask(kind, best);
	return enabled == choices[kind].off ? 0 : enabled;
}

/*
 * A switch may leave out the extended speeds unless it is asked for them. Tests hold our
 * manager to that, but ibnetdiscover and OpenSM up to 3.3.23 count on being told all the same.
 */
static unsigned choices_in(const struct sim_request *request)
{
	bool may_hide = sim_request_node(request)->type == NODE_SWITCH &&
			!request->sim->options.volunteers_speeds;

	return may_hide && !(request->modifier & IB_PORT_INFO_EXTENDED_SPEEDS) ? SPEEDS_EXT
									       : CHOICES;
}

static bool fdr10_is_supported(const struct port *port)
{
	return port->best.speed == SPEED_FDR10 || port->best.speed == SPEED_FDR;
}

/* The held Mellanox value is one byte, which is not zero once FDR10 is turned off. */
static bool fdr10_is_enabled(const struct sim *sim, port_id port)
{
	uint8_t off;

	sim_held_read(sim, port, HELD_MELLANOX_PORT_INFO, 0, &off, sizeof off);
	return !off && fdr10_is_supported(&sim->fabric->ports[port]);
}

static void limit_training(struct sim *sim, port_id port)
{
	struct link_mode best = sim->fabric->ports[port].best;
	uint8_t stored[IB_SMP_DATA_SIZE], as_supported[IB_SMP_DATA_SIZE] = { 0 };

	sim_held_read(sim, port, HELD_PORT_INFO, 0, stored, sizeof stored);
	for (unsigned kind = 0; kind < CHOICES; kind++)
		wire_set(as_supported, choices[kind].supported, enabled_mask(kind, stored, best));
	wire_set(as_supported, IB_PORT_CAPABILITIES, CAP_EXTENDED_SPEEDS | CAP_MASK2);
	wire_set(as_supported, IB_PORT_CAPABILITIES2, CAP2_EXTENDED_SPEEDS2);
	struct link_mode enabled = ib_link_supported(as_supported, as_supported);

	if (enabled.speed == SPEED_QDR && fdr10_is_enabled(sim, port))
		enabled.speed = SPEED_FDR10;
	sim->ports[port].enabled = enabled;
}

port_id sim_ib_addressed_port(struct sim_request *request, unsigned number, unsigned *status)
{
	port_id port = sim_request_port(request, number);

	if (port == NO_PORT) {
		*status = sim_refuse_port(request, number);
	} else if (request->is_set && sim_request_node(request)->type != NODE_SWITCH &&
		   port != request->end) {
		*status = sim_refuse(request, port,
				     "a Set of attribute 0x%04x came through another port of the "
				     "adapter, and was ignored",
				     request->attribute);
		return NO_PORT;
	}
	return port;
}

static unsigned port_number(const struct sim_request *request)
{
	return request->modifier & ~IB_PORT_INFO_EXTENDED_SPEEDS;
}

unsigned sim_ib_get_port_info(struct sim_request *request)
{
	struct sim *sim = request->sim;
	port_id id = sim_request_port(request, port_number(request));
	uint8_t *data = request->data;

	if (id == NO_PORT)
		return STATUS_BAD_VALUE;
	const struct port *port = &sim->fabric->ports[id];
	unsigned shown = choices_in(request);

	sim_held_read(sim, id, HELD_PORT_INFO, 0, data, IB_SMP_DATA_SIZE);
#pragma GCC unroll 4
	for (unsigned kind = 0; kind < CHOICES; kind++) {
		wire_set(data, choices[kind].enabled,
			 kind < shown ? enabled_mask(kind, data, port->best) : 0);
		if (kind >= shown)
			continue;
		wire_set(data, choices[kind].supported, supported_mask(kind, port->best));
		wire_set(data, choices[kind].active, active_mask(kind, port->link));
	}
	wire_set(data, IB_PORT_NEIGHBOR_MTU, port->mtu);
	wire_set(data, IB_PORT_MTU_CAP, port->mtu_cap);
	wire_set(data, IB_PORT_OPERATIONAL_VLS, ib_lane_code(port->lanes));
	wire_set(data, IB_PORT_VL_CAP, ib_lane_code(port->lane_cap));
	wire_set(data, IB_PORT_ARBITRATION_HIGH_CAP, SIM_IB_ARBITRATION_ENTRIES);
	wire_set(data, IB_PORT_ARBITRATION_LOW_CAP, SIM_IB_ARBITRATION_ENTRIES);
	if (port_end(sim->fabric, id) == id) {
		struct sim_port_status status = sim_port_status(sim, id);

		wire_set(data, IB_PORT_GUID_CAP, status.guid_count);
		wire_set(data, IB_PORT_CAPABILITIES2, status.capabilities2);
		wire_set(data, IB_PORT_RESPONSE_TIME, SIM_IB_RESPONSE_TIME);
	}
	sim_port_info_get(request, id, &layout, data);
	return 0;
}

static unsigned set_choice(struct sim_request *request, port_id port, unsigned kind,
			   uint8_t *stored)
{
	const struct choice *choice = &choices[kind];
	unsigned value = wire_get(request->data, choice->enabled);
	unsigned supported = supported_mask(kind, request->sim->fabric->ports[port].best);

	if (!value)
		return 0;
	if (value != choice->all && value != choice->off && value & ~supported)
		return sim_refuse(request, port, "PortInfo gives %s 0x%x, but 0x%x is supported",
				  choice->name, value, supported);
	wire_set(stored, choice->enabled, value == choice->all || value == supported ? 0 : value);
	return 0;
}

static unsigned set_stored(struct sim_request *request, port_id port)
{
	uint8_t old[IB_SMP_DATA_SIZE], stored[IB_SMP_DATA_SIZE];
	unsigned status = 0;

	sim_held_read(request->sim, port, HELD_PORT_INFO, 0, old, sizeof old);
	memcpy(stored, old, sizeof stored);
#pragma GCC unroll 8
	for (size_t index = 0; index < G_N_ELEMENTS(stored_fields); index++)
		wire_set(stored, stored_fields[index],
			 wire_get(request->data, stored_fields[index]));
	for (unsigned kind = 0; kind < choices_in(request); kind++)
		status |= set_choice(request, port, kind, stored);
	if (memcmp(old, stored, sizeof old) != 0) {
		sim_held_write(request->sim, port, HELD_PORT_INFO, 0, stored, sizeof stored);
		limit_training(request->sim, port);
	}
	return status;
}

/* Some devices take these in any state, so they are applied even when that is a breach. */
static unsigned set_mtu_and_lanes(struct sim_request *request, port_id id)
{
	const struct port *port = &request->sim->fabric->ports[id], old = *port;
	const uint8_t *data = request->data;
	unsigned mtu = wire_get(data, IB_PORT_NEIGHBOR_MTU);
	unsigned lanes = wire_get(data, IB_PORT_OPERATIONAL_VLS), status = 0;

	if (port->number == 0 && !port_node(request->sim->fabric, id)->enhanced_port0)
		return 0;
	if (!mtu)
		status = sim_refuse(request, id,
				    "PortInfo gives NeighborMTU 0, which means nothing");
	status |= sim_port_set_mtu_and_lanes(request, id, mtu, lanes ? ib_lane_count(lanes) : 0);
	if ((port->mtu != old.mtu || port->lanes != old.lanes) && port->state > PORT_INIT &&
	    port->number && wire_get(data, IB_PORT_STATE) != PORT_DOWN &&
	    !wire_get(data, IB_PORT_PHYSICAL_STATE))
		sim_refuse(
			request, id,
			"NeighborMTU or OperationalVLs was changed after the port had left Init");
	return status;
}

static void check_agreement(const struct sim_request *request, port_id id)
{
	const struct port *port = &request->sim->fabric->ports[id];
	const struct port *peer = &request->sim->fabric->ports[port->peer];

	if ((port->mtu != peer->mtu || port->lanes != peer->lanes) &&
	    !request->sim->ports[id].bounced && !request->sim->ports[port->peer].bounced)
		sim_refuse(request, id,
			   "the port was made Active with MTU %u and %u data lanes, but the other "
			   "end has MTU %u and %u",
			   mtu_bytes(port->mtu), port->lanes, mtu_bytes(peer->mtu), peer->lanes);
}

unsigned sim_ib_set_port_info(struct sim_request *request)
{
	unsigned status = 0;
	port_id id = sim_ib_addressed_port(request, port_number(request), &status);

	if (id == NO_PORT)
		return status;
	const struct port *port = &request->sim->fabric->ports[id];
	bool was_armed = port->state == PORT_ARMED;

	status |= set_stored(request, id);
	status |= set_mtu_and_lanes(request, id);
	status |= sim_port_info_set(request, id, &layout, request->data);
	if (was_armed && port->state == PORT_ACTIVE && port->number)
		check_agreement(request, id);
	return status;
}

static bool has_mellanox_port_info(const struct sim_request *request)
{
	uint32_t vendor = sim_request_node(request)->vendor_id;

	return vendor == MELLANOX_VENDOR || vendor == BULL_VENDOR ||
	       sim_ib_generation(request->sim, request->node) == SPEED_FDR10;
}

unsigned sim_ib_get_mellanox_port_info(struct sim_request *request)
{
	port_id id = sim_request_port(request, port_number(request));

	if (!has_mellanox_port_info(request))
		return STATUS_BAD_ATTRIBUTE;
	if (id == NO_PORT)
		return STATUS_BAD_VALUE;
	const struct port *port = &request->sim->fabric->ports[id];

	wire_set(request->data, MELLANOX_PORT_SPEED_SUPPORTED, fdr10_is_supported(port));
	wire_set(request->data, MELLANOX_PORT_SPEED_ENABLED, fdr10_is_enabled(request->sim, id));
	wire_set(request->data, MELLANOX_PORT_SPEED_ACTIVE,
		 port->peer != NO_PORT && port->link.speed == SPEED_FDR10);
	return 0;
}

unsigned sim_ib_set_mellanox_port_info(struct sim_request *request)
{
	if (!has_mellanox_port_info(request))
		return STATUS_BAD_ATTRIBUTE;
	uint8_t off = !(wire_get(request->data, MELLANOX_PORT_SPEED_ENABLED) & MELLANOX_FDR10);
	unsigned status = 0;
	port_id port = sim_ib_addressed_port(request, port_number(request), &status);

	if (port != NO_PORT) {
		sim_held_write(request->sim, port, HELD_MELLANOX_PORT_INFO, 0, &off, sizeof off);
		limit_training(request->sim, port);
	}
	return status;
}
