/*
 * SL-to-VL maps and arbitration. Devices keep their own until QoS is on or the routes need several
 * lanes. In the second case the routes' maps prevail, since they are what prevents credit loops.
 */
#include "manager/ib/port_info.h"
#include "manager/ib/settings.h"
#include "manager/settings.h"
#include "manager/unicast.h"
#include "wire/ib_smp.h"

enum { MAP_SIZE = 8, DROP_LANE = 15, ALL_OUTPUTS = 1 << 16, ALL_INPUTS = 1 << 17 };
enum { BLOCK_ENTRIES = 32, ARBITRATION_BLOCKS = 4, FAIR_WEIGHT = 64 };

static const struct lanes *routed_lanes(const struct manager *manager)
{
	const struct tables *tables = unicast_wanted(manager);

	return tables ? tables->lanes : NULL;
}

static struct qos_options qos_of(const struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;
	enum qos_port kind =
		port_node(fabric, port)->type == NODE_ROUTER ? QOS_ROUTER : QOS_ADAPTER;

	if (port_is_on_switch(fabric, port))
		kind = fabric->ports[port].number ? QOS_SWITCH_EXTERNAL : QOS_SWITCH_PORT0;
	return options_qos(manager->options, kind);
}

/* Lanes that a port lacks are folded onto those that it has. */
static unsigned lane_count(const struct manager *manager, port_id port,
			   const struct qos_options *qos)
{
	unsigned lanes = MAX(ib_lanes_wanted(manager, port), 1);

	return routed_lanes(manager) ? lanes : MIN(lanes, qos->max_vls);
}

static void fill_map(const struct manager *manager, const struct qos_options *qos, port_id in,
		     port_id out, uint8_t *map)
{
	unsigned count = lane_count(manager, out, qos);

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		unsigned lane = routed_lanes(manager)
					? tables_lane(unicast_wanted(manager), in, out, sl)
					: qos->sl2vl.lanes[sl];

		wire_set(map, wire_item(IB_SL_TO_VL_ENTRY, sl),
			 lane == DROP_LANE ? lane : lane % count);
	}
}

/* An output port's maps, one for each input port of a switch. */
static size_t want_maps(struct manager *manager, port_id out, G_GNUC_UNUSED const uint8_t *held,
			G_GNUC_UNUSED size_t held_size, uint8_t *wanted)
{
	const struct node *node = port_node(manager->fabric, out);
	struct qos_options qos = qos_of(manager, out);
	size_t count = node->type == NODE_SWITCH ? node->port_count + 1 : 1;

	for (size_t in = 0; in < count; in++) {
		if (in && !routed_lanes(manager))
			memcpy(wanted + in * MAP_SIZE, wanted, MAP_SIZE);
		else
			fill_map(manager, &qos, count > 1 ? node->port0 + in : out, out,
				 wanted + in * MAP_SIZE);
	}
	return count * MAP_SIZE;
}

static size_t want_one_map(struct manager *manager, port_id out, G_GNUC_UNUSED const uint8_t *held,
			   G_GNUC_UNUSED size_t held_size, uint8_t *wanted)
{
	struct qos_options qos = qos_of(manager, out);

	fill_map(manager, &qos, out, out, wanted);
	return MAP_SIZE;
}

static uint32_t pair_modifier(const struct manager *manager, port_id out, unsigned in)
{
	return in << 8 | ib_table_port(manager->fabric, out);
}

static uint32_t output_modifier(const struct manager *manager, port_id out,
				G_GNUC_UNUSED unsigned block)
{
	return ALL_INPUTS | ib_table_port(manager->fabric, out);
}

/* Reading a switch's maps would cost far more packets than writing what they already hold. */
static size_t map_read_size(const struct manager *manager, port_id port)
{
	return !port_is_on_switch(manager->fabric, port) &&
			       manager->fabric->ports[port].state == PORT_ACTIVE
		       ? MAP_SIZE
		       : 0;
}

/* A port with the wrong QoS still serves. One that leaves the routes' lanes could stall the fabric.
 */
static bool survives_refusal(struct manager *manager, const struct answer *answer)
{
	bool is_map = answer->ask->attribute == ATTR_SL_TO_VL;

	if (routed_lanes(manager))
		return answer_accepted(manager, answer, "take the lanes that the routes need");
	if (!is_map || !manager->options->suppress_sl2vl_mad_status_errors)
		journal_write(manager->journal, JOURNAL_WARNING, "qos-refused",
			      "%s refused its %s (status 0x%x)",
			      say_port(manager, answer->ask->port),
			      is_map ? "SL-to-VL map" : "VL arbitration table", answer->status);
	return true;
}

static const struct setting maps_by_pair = { "SL-to-VL map", HELD_SL_TO_VL,
					     ATTR_SL_TO_VL,  MAP_SIZE,
					     pair_modifier,  map_read_size,
					     want_maps,	     .survives_refusal = survives_refusal };
static const struct setting maps_by_output = {
	"SL-to-VL map",	 HELD_SL_TO_VL, ATTR_SL_TO_VL, MAP_SIZE,
	output_modifier, NULL,		want_one_map,  .survives_refusal = survives_refusal
};

/* Base port 0 has no lanes to choose among. */
static bool has_lanes(const struct fabric *fabric, port_id port)
{
	return fabric->ports[port].number || port_node(fabric, port)->enhanced_port0;
}

static bool takes_wildcards(const struct manager *manager, port_id port)
{
	const uint8_t *info =
		held_get(manager->fabric, port_end(manager->fabric, port), HELD_SWITCH_INFO, NULL);

	return info && manager->options->use_optimized_slvl &&
	       wire_get(info, IB_SWITCH_OPTIMIZED_SL_TO_VL) & 1;
}

static bool inputs_agree(struct manager *manager, port_id out, uint8_t *maps)
{
	size_t size = want_maps(manager, out, NULL, 0, maps);

	return !memcmp(maps, maps + MAP_SIZE, size - MAP_SIZE);
}

static void write_port_maps(struct manager *manager, port_id out)
{
	uint8_t maps[(NODE_MAX_PORTS + 1) * MAP_SIZE];
	bool at_once = takes_wildcards(manager, out) && inputs_agree(manager, out, maps);
	size_t size;

	if (held_get(manager->fabric, out, HELD_SL_TO_VL, &size) &&
	    port_is_on_switch(manager->fabric, out) && (size == MAP_SIZE) != at_once)
		held_set(manager->fabric, out, HELD_SL_TO_VL, NULL, 0);
	setting_apply(manager, out, at_once ? &maps_by_output : &maps_by_pair);
}

static void write_each_map(struct manager *manager, node_id node)
{
	const struct fabric *fabric = manager->fabric;

	ib_each_live_port(port, fabric, node)
		if (has_lanes(fabric, port) &&
		    fabric->ports[port_end(fabric, port)].capabilities & CAP_SL_MAPPING)
			write_port_maps(manager, port);
}

static void on_whole_switch(struct manager *manager, const struct answer *answer)
{
	node_id node = manager->fabric->ports[answer->ask->port].node;

	/* After a refusal nothing is known, and each port is tried alone. */
	ib_each_live_port(port, manager->fabric, node)
		if (has_lanes(manager->fabric, port))
			held_set(manager->fabric, port, HELD_SL_TO_VL,
				 answer->status ? NULL : answer->ask->data, MAP_SIZE);
	write_each_map(manager, node);
}

/*
 * One packet gives every port the map that most of them want, and the others are put right after.
 * That must not disturb an external port that carries traffic.
 */
static bool write_whole_switch(struct manager *manager, node_id node)
{
	const struct fabric *fabric = manager->fabric;
	port_id port0 = fabric->nodes[node].port0;
	uint8_t maps[(NODE_MAX_PORTS + 1) * MAP_SIZE];
	uint64_t wanted[NODE_MAX_PORTS + 1], common = 0;
	int lead = 0, saved = 0;

	if (!takes_wildcards(manager, port0) ||
	    !(fabric->ports[port0].capabilities & CAP_SL_MAPPING))
		return false;
	ib_each_live_port(port, fabric, node) {
		if (!inputs_agree(manager, port, maps))
			return false;
		memcpy(&wanted[port - port0], maps, MAP_SIZE);
		common = lead ? common : wanted[port - port0];
		lead += wanted[port - port0] == common ? 1 : -1;
	}
	ib_each_live_port(port, fabric, node) {
		const uint8_t *held = held_get(fabric, port, HELD_SL_TO_VL, NULL);

		if (port == port0)
			continue;
		if (wanted[port - port0] != common &&
		    (held || fabric->ports[port].state == PORT_ACTIVE))
			return false;
		saved += wanted[port - port0] == common &&
			 (!held || memcmp(held, &common, MAP_SIZE) != 0);
	}
	if (saved > 1)
		ask_send(manager,
			 &(struct ask){ port0, METHOD_SET, ATTR_SL_TO_VL, ALL_INPUTS | ALL_OUTPUTS,
					&common, MAP_SIZE, on_whole_switch,
					.timeout_ms = manager->options->long_transaction_timeout });
	return saved > 1;
}

/* Blocks 0 and 1 are the table of low priority, and 2 and 3 that of high. */
static unsigned table_capacity(const struct manager *manager, port_id port, unsigned block)
{
	const uint8_t *info = held_get(manager->fabric, port, HELD_PORT_INFO, NULL);
	unsigned entries = wire_get(info, block < 2 ? IB_PORT_ARBITRATION_LOW_CAP
						    : IB_PORT_ARBITRATION_HIGH_CAP);

	return MIN(entries, ARBITRATION_ENTRIES);
}

static bool has_block(const struct manager *manager, port_id port, unsigned block)
{
	return table_capacity(manager, port, block) > block % 2 * BLOCK_ENTRIES;
}

static unsigned served_lanes(const struct arbitration *table, unsigned capacity, unsigned count)
{
	unsigned served = 0;

	for (unsigned i = 0; i < MIN(table->count, capacity); i++)
		if (table->entries[i].weight)
			served |= 1U << table->entries[i].lane % count;
	return served;
}

/* A lane with no weight would stall the routes that use it. */
static void serve_lanes(struct arbitration *low, unsigned capacity, unsigned unserved)
{
	for (unsigned i = 0; unserved && i < capacity; i++) {
		if (i < low->count && low->entries[i].weight)
			continue;
		low->entries[i].lane = __builtin_ctz(unserved);
		low->entries[i].weight = FAIR_WEIGHT;
		low->count = MAX(low->count, i + 1);
		unserved &= unserved - 1;
	}
}

static size_t want_arbitration(struct manager *manager, port_id port,
			       G_GNUC_UNUSED const uint8_t *held, G_GNUC_UNUSED size_t held_size,
			       uint8_t *wanted)
{
	struct qos_options qos = qos_of(manager, port);
	struct arbitration *tables[] = { &qos.vlarb_low, &qos.vlarb_high };
	unsigned capacity[] = { table_capacity(manager, port, 0),
				table_capacity(manager, port, 2) };
	unsigned count = lane_count(manager, port, &qos);

	if (!manager->options->qos)
		qos.vlarb_low.count = qos.vlarb_high.count = 0;
	if (routed_lanes(manager))
		serve_lanes(tables[0], capacity[0],
			    ((1U << MIN(routed_lanes(manager)->count, count)) - 1) &
				    ~served_lanes(tables[0], capacity[0], count) &
				    ~served_lanes(tables[1], capacity[1], count));
	for (unsigned high = 0; high < 2; high++)
		for (unsigned i = 0; i < MIN(tables[high]->count, capacity[high]); i++)
			wire_set(wanted,
				 wire_item(IB_ARBITRATION_ENTRY, high * ARBITRATION_ENTRIES + i),
				 tables[high]->entries[i].lane % count << 8 |
					 tables[high]->entries[i].weight);
	return (size_t)ARBITRATION_BLOCKS * IB_SMP_DATA_SIZE;
}

static uint32_t arbitration_modifier(const struct manager *manager, port_id port, unsigned block)
{
	return (block + 1) << 16 | ib_table_port(manager->fabric, port);
}

static size_t arbitration_read_size(const struct manager *manager, port_id port)
{
	return manager->fabric->ports[port].state == PORT_ACTIVE
		       ? ARBITRATION_BLOCKS * IB_SMP_DATA_SIZE
		       : 0;
}

static const struct setting arbitration = {
	"VL arbitration table", HELD_ARBITRATION,	ATTR_VL_ARBITRATION,
	IB_SMP_DATA_SIZE,	arbitration_modifier,	arbitration_read_size,
	want_arbitration,	.has_block = has_block, .survives_refusal = survives_refusal,
};

static bool arbitrates(const struct fabric *fabric, port_id port)
{
	return has_lanes(fabric, port) && fabric->ports[port].lane_cap > 1;
}

void ib_write_lanes(struct manager *manager, node_id node)
{
	if (!manager->options->qos && !routed_lanes(manager))
		return;
	ib_each_live_port(port, manager->fabric, node)
		if (arbitrates(manager->fabric, port))
			setting_apply(manager, port, &arbitration);
	if (manager->fabric->nodes[node].type != NODE_SWITCH || !write_whole_switch(manager, node))
		write_each_map(manager, node);
}

void ib_want_high_limit(const struct manager *manager, port_id port, uint8_t *info)
{
	if (manager->options->qos && arbitrates(manager->fabric, port))
		wire_set(info, IB_PORT_VL_HIGH_LIMIT, qos_of(manager, port).high_limit);
}
