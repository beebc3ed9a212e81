/*
 * Congestion control: switches mark packets, and adapters slow down by a table of delays. While it
 * is off, devices are only told so if they have it on.
 */
#include "manager/opa/opa.h"
#include "manager/opa/stage.h"

enum { MOST_MARKING_RATE = 255, MOST_SHIFT = 3, MULTIPLIER_BITS = 14, PACKET_OVERHEAD = 40 };
enum { MOST_BLOCKS = OPA_DIRECTED_DATA_SIZE / OPA_CONGESTION_BLOCK_SIZE, PER_LEVEL = 1 };

static bool is_on(const struct manager *manager)
{
	return manager->options->congestion_control;
}

/* Discovery has read the setting, unless the device has none. */
static bool has_setting(const struct manager *manager, port_id port, size_t size)
{
	size_t held_size;

	return held_get(manager->fabric, port, HELD_CONGESTION_SETTING, &held_size) &&
	       held_size == size;
}

static size_t switch_size(struct manager *manager, port_id port)
{
	return has_setting(manager, port, OPA_SWITCH_CONGESTION_SIZE) ? OPA_SWITCH_CONGESTION_SIZE
								      : 0;
}

static void want_switch(struct manager *manager, port_id port, const uint8_t *held, uint8_t *wanted)
{
	const struct omni_path_options *options = &manager->policy->omni_path;
	unsigned ports = port_node(manager->fabric, port)->port_count;

	if (!is_on(manager)) {
		if (wire_get(held, OPA_SWITCH_CONGESTION_THRESHOLD))
			wire_set(wanted, OPA_SWITCH_CONGESTION_CONTROL,
				 OPA_CONGESTION_THRESHOLD_VALID);
		else
			memcpy(wanted, held, OPA_SWITCH_CONGESTION_SIZE);
		return;
	}
	wire_set(wanted, OPA_SWITCH_CONGESTION_CONTROL,
		 OPA_CONGESTION_VICTIMS_VALID | OPA_CONGESTION_THRESHOLD_VALID |
			 OPA_CONGESTION_MARKING_VALID);
	wire_set(wanted, OPA_SWITCH_CONGESTION_THRESHOLD, options->congestion.switch_threshold);
	wire_set(wanted, OPA_SWITCH_CONGESTION_PACKET_SIZE, options->congestion.packet_size);
	wire_set(wanted, OPA_SWITCH_CONGESTION_MARKING_RATE,
		 MIN(options->congestion.marking_rate, MOST_MARKING_RATE));
	for (unsigned number = 1; number <= ports && options->congestion.mark_victims; number++)
		wire_set(wanted, opa_port_set_member(OPA_SWITCH_CONGESTION_VICTIMS, number), 1);
}

static size_t adapter_size(struct manager *manager, port_id port)
{
	return has_setting(manager, port, OPA_HFI_CONGESTION_SIZE) ? OPA_HFI_CONGESTION_SIZE : 0;
}

static void want_adapter(struct manager *manager, G_GNUC_UNUSED port_id port, const uint8_t *held,
			 uint8_t *wanted)
{
	const struct omni_path_options *options = &manager->policy->omni_path;
	size_t head = wire_offset(OPA_HFI_CONGESTION_INCREASE);

	if (!is_on(manager)) {
		memcpy(wanted, held, head);
		if (memcmp(wanted, held, OPA_HFI_CONGESTION_SIZE) == 0)
			return;
	}
	wire_set(wanted, OPA_HFI_CONGESTION_LEVELS, UINT32_MAX);
	wire_set(wanted, OPA_HFI_CONGESTION_PORT_CONTROL, PER_LEVEL);
	for (size_t sl = 0; sl < OPA_LANES && is_on(manager); sl++) {
		uint8_t *entry = wanted + sl * OPA_HFI_CONGESTION_ENTRY_SIZE;

		wire_set(entry, OPA_HFI_CONGESTION_INCREASE, options->congestion.increase);
		wire_set(entry, OPA_HFI_CONGESTION_TIMER, options->congestion.timer);
		wire_set(entry, OPA_HFI_CONGESTION_TRIGGER, options->congestion.threshold);
		wire_set(entry, OPA_HFI_CONGESTION_MINIMUM, options->congestion.minimum);
	}
}

/* How many entries the port's table of delays is to have. */
static unsigned delay_count(const struct manager *manager, port_id port)
{
	size_t size;
	const uint8_t *info = held_get(manager->fabric, port, HELD_CONGESTION_INFO, &size);
	unsigned blocks = info && size ? wire_get(info, OPA_CONGESTION_TABLE_CAP) : 0;

	return MIN(manager->policy->omni_path.congestion.limit + 1U,
		   MIN(blocks, MOST_BLOCKS) * OPA_CONGESTION_BLOCK_ENTRIES);
}

static size_t delays_size(struct manager *manager, port_id port)
{
	size_t blocks = (delay_count(manager, port) + OPA_CONGESTION_BLOCK_ENTRIES - 1) /
			OPA_CONGESTION_BLOCK_ENTRIES;

	if (!is_on(manager) || !blocks || !adapter_size(manager, port) ||
	    !opa_is_cabled(manager, port))
		return 0;
	return wire_size(OPA_CONGESTION_TABLE_LIMIT) + blocks * OPA_CONGESTION_BLOCK_SIZE;
}

/* A gap is a packet's time on the wire, shifted right and multiplied. Gaps rise evenly to the most.
 */
static void want_delays(struct manager *manager, port_id port, G_GNUC_UNUSED const uint8_t *held,
			uint8_t *wanted)
{
	uint64_t packet_bits = 8ULL * (mtu_bytes(opa_cable(manager, port).mtu) + PACKET_OVERHEAD);
	uint64_t most =
		((uint64_t)manager->policy->omni_path.congestion.max_delay_ns << MOST_SHIFT) *
		link_data_mbps(manager->fabric->ports[port].link) / (1000 * packet_bits);
	unsigned limit = delay_count(manager, port) - 1, shift = MOST_SHIFT;

	for (; most >> MULTIPLIER_BITS && shift; shift--)
		most >>= 1;
	most = MIN(most, (1U << MULTIPLIER_BITS) - 1);
	wire_set(wanted, OPA_CONGESTION_TABLE_LIMIT, limit);
	for (unsigned i = 1; i <= limit; i++)
		wire_set(wanted, wire_item(OPA_CONGESTION_TABLE_ENTRY, i),
			 shift << MULTIPLIER_BITS | i * most / limit);
}

/* Each port's setting follows from its switch's, and is read for the administrator to serve. */
static size_t port_size(struct manager *manager, port_id port)
{
	size_t ports = port_node(manager->fabric, port)->port_count + 1;

	return is_on(manager) && switch_size(manager, port)
		       ? ports * OPA_SWITCH_PORT_CONGESTION_SIZE
		       : 0;
}

static const struct opa_table port_tables[] = {
	{ HELD_CONGESTION_PORT_SETTING, ATTR_OPA_SWITCH_PORT_CONGESTION, port_size,
	  .block_size = OPA_SWITCH_PORT_CONGESTION_SIZE, .optional = true },
	{ 0 },
};

static const struct opa_stage port_stage = { OPA_STAGE_TAKER("report its congestion control"),
					     port_tables };

static void read_ports_afresh(struct manager *manager, const struct opa_part *last)
{
	node_id node = manager->fabric->ports[last->end].node;

	opa_stage_continue(manager, last);
	if (last->attribute != ATTR_OPA_SWITCH_CONGESTION)
		return;
	held_set(manager->fabric, last->end, HELD_CONGESTION_PORT_SETTING, NULL, 0);
	opa_stage_run(manager, node, &port_stage);
}

static const struct opa_table tables[] = {
	{ HELD_CONGESTION_SETTING, ATTR_OPA_SWITCH_CONGESTION, switch_size, want_switch,
	  .optional = true },
	{ HELD_CONGESTION_TABLE, ATTR_OPA_CONGESTION_TABLE, delays_size, want_delays,
	  .block_size = OPA_CONGESTION_BLOCK_SIZE, .optional = true },
	{ HELD_CONGESTION_SETTING, ATTR_OPA_HFI_CONGESTION, adapter_size, want_adapter,
	  .optional = true },
	{ 0 },
};

void opa_write_congestion(struct manager *manager, node_id node)
{
	static const struct opa_stage stage = { { "control congestion", opa_stage_take,
						  opa_stage_excuse, read_ports_afresh, false },
						tables };

	const struct node *device = &manager->fabric->nodes[node];

	/* A switch that was reset is noticed without its being read whole. */
	if (device->type == NODE_SWITCH &&
	    !held_get(manager->fabric, device->port0, HELD_CONGESTION_INFO, NULL))
		round_look(manager, node, LOOK_END);
	if (is_on(manager))
		opa_stage_run(manager, node, &port_stage);
	opa_stage_run(manager, node, &stage);
}
