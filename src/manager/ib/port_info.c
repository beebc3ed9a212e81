#include "manager/ib/port_info.h"

#include "manager/ib/settings.h"
#include "wire/ib_smp.h"

/* What the enabled-speed and -width fields take for "all that are supported", and for "none". */
enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, ALL_EXTENDED_SPEEDS = 31, NO_EXTENDED_SPEEDS = 30 };

static bool has_extended_speeds(const struct manager *manager, port_id port)
{
	return manager->fabric->ports[port_end(manager->fabric, port)].capabilities &
	       CAP_EXTENDED_SPEEDS;
}

/* Devices from before extended speeds take the top bit for part of the port number. */
uint32_t ib_port_modifier(const struct manager *manager, port_id port)
{
	return manager->fabric->ports[port].number |
	       (has_extended_speeds(manager, port) ? IB_PORT_INFO_EXTENDED_SPEEDS : 0);
}

static unsigned valid_mtu(unsigned code)
{
	return CLAMP(code, MTU_256, MTU_4096);
}

void ib_decode_port(struct manager *manager, port_id port, const uint8_t *info)
{
	struct port *found = &manager->fabric->ports[port];
	const uint8_t *end =
		held_get(manager->fabric, port_end(manager->fabric, port), HELD_PORT_INFO, NULL);

	found->link = ib_link_active(info, end ? end : info);
	found->best = ib_link_supported(info, end ? end : info);
	found->mtu_cap = valid_mtu(wire_get(info, IB_PORT_MTU_CAP));
	found->mtu =
		found->number ? valid_mtu(wire_get(info, IB_PORT_NEIGHBOR_MTU)) : found->mtu_cap;
	found->lane_cap = ib_lane_count(wire_get(info, IB_PORT_VL_CAP));
	found->lanes = ib_lane_count(wire_get(info, IB_PORT_OPERATIONAL_VLS));
	ib_decode_fdr10(manager, port);
}

/* Returns true if the field changes. */
static bool put(uint8_t *info, wire_field field, unsigned value)
{
	bool differs = wire_get(info, field) != value;

	wire_set(info, field, value);
	return differs;
}

/* These take effect when the link next trains. 0 leaves the choice to the port's owner. */
static void enable(uint8_t *info, wire_field enabled, wire_field supported, unsigned asked,
		   unsigned all)
{
	unsigned wanted = wire_get(info, supported) & (asked == all ? ~0U : asked);

	if (wanted)
		wire_set(info, enabled, wanted);
}

static void want_speeds(const struct manager *manager, port_id port, uint8_t *info)
{
	const struct options *options = manager->options;

	enable(info, IB_PORT_WIDTH_ENABLED, IB_PORT_WIDTH_SUPPORTED, options->force_link_width,
	       ALL_WIDTHS);
	enable(info, IB_PORT_SPEED_ENABLED, IB_PORT_SPEED_SUPPORTED, options->force_link_speed,
	       ALL_SPEEDS);
	if (!has_extended_speeds(manager, port))
		return;
	if (options->force_link_speed_ext != NO_EXTENDED_SPEEDS)
		enable(info, IB_PORT_SPEED_EXT_ENABLED, IB_PORT_SPEED_EXT_SUPPORTED,
		       options->force_link_speed_ext, ALL_EXTENDED_SPEEDS);
	else if (wire_get(info, IB_PORT_SPEED_EXT_ENABLED))
		wire_set(info, IB_PORT_SPEED_EXT_ENABLED, NO_EXTENDED_SPEEDS);
}

/* A stuck host must not hold up the fabric for as long as a busy switch may. */
static void want_lifetimes(const struct manager *manager, port_id port, uint8_t *info)
{
	const struct options *options = manager->options;
	const struct fabric *fabric = manager->fabric;
	bool leaf = !port_is_on_switch(fabric, fabric->ports[port].peer);

	if (port_node(fabric, port)->type == NODE_ROUTER)
		wire_set(info, IB_PORT_HOQ_LIFE, options->leaf_head_of_queue_lifetime);
	if (!port_is_on_switch(fabric, port))
		return;
	wire_set(info, IB_PORT_HOQ_LIFE,
		 leaf ? options->leaf_head_of_queue_lifetime : options->head_of_queue_lifetime);
	wire_set(info, IB_PORT_VL_STALL_COUNT,
		 leaf ? options->leaf_vl_stall_count : options->vl_stall_count);
}

unsigned ib_lanes_wanted(const struct manager *manager, port_id port)
{
	const struct port *near = &manager->fabric->ports[port];
	const struct port *far = near->peer == NO_PORT ? near : &manager->fabric->ports[near->peer];

	if (near->state != PORT_INIT)
		return near->lanes;
	/* An end that is armed already can no longer change, so this one follows it. */
	if (far->state > PORT_INIT)
		return MIN(near->lane_cap, far->lanes);
	return ib_lane_count(MIN(ib_lane_code(MIN(near->lane_cap, far->lane_cap)),
				 MAX(manager->options->max_op_vls, 1)));
}

bool ib_want_link(struct manager *manager, port_id port, uint8_t *info)
{
	const struct options *options = manager->options;
	const struct port *near = &manager->fabric->ports[port];

	if (near->peer == NO_PORT &&
	    (near->number || !port_node(manager->fabric, port)->enhanced_port0))
		return false;
	const struct port *far = near->number ? &manager->fabric->ports[near->peer] : near;

	if (near->number) {
		want_speeds(manager, port, info);
		want_lifetimes(manager, port, info);
		wire_set(info, IB_PORT_PHYSICAL_ERROR_LIMIT, options->local_phy_errors_threshold);
		wire_set(info, IB_PORT_OVERRUN_ERROR_LIMIT, options->overrun_errors_threshold);
	}
	ib_want_enforcement(manager, port, info);
	ib_want_high_limit(manager, port, info);
	if (near->state != PORT_INIT)
		return false;
	bool follow = far->state > PORT_INIT;
	bool changed = put(info, IB_PORT_NEIGHBOR_MTU,
			   MIN(near->mtu_cap, follow ? far->mtu : far->mtu_cap));

	return put(info, IB_PORT_OPERATIONAL_VLS, ib_lane_code(ib_lanes_wanted(manager, port))) ||
	       changed;
}

void ib_prepare_set(uint8_t *info)
{
	wire_set(info, IB_PORT_PHYSICAL_STATE, PHYS_KEEP);
	wire_set(info, IB_PORT_LINK_DOWN_DEFAULT, PHYS_POLLING);
}
