/*
 * A switch's maps from SC to SC, one for each pair of external ports. An ingress port holds a map
 * for each egress port from 1, or a single one if they are all the same.
 */
#include "manager/opa/opa.h"

enum { UNREAD = 0xff, ROW_SIZE = NODE_MAX_PORTS * OPA_MAP_SIZE };
enum { MAPS_PER_PACKET = OPA_DIRECTED_DATA_SIZE / OPA_MAP_SIZE };

static size_t row_size(const struct manager *manager, port_id port)
{
	return (size_t)port_node(manager->fabric, port)->port_count * OPA_MAP_SIZE;
}

/* Makes one map the same for every egress port in the rest of the row. */
static void repeat_map(uint8_t *row, size_t size)
{
	for (size_t at = OPA_MAP_SIZE; at < size; at += OPA_MAP_SIZE)
		memcpy(row + at, row, OPA_MAP_SIZE);
}

static bool is_uniform(const uint8_t *row, size_t size)
{
	return memcmp(row, row + OPA_MAP_SIZE, size - OPA_MAP_SIZE) == 0;
}

static void held_row(const struct manager *manager, port_id in, uint8_t *row)
{
	size_t size;
	const uint8_t *held = held_get(manager->fabric, in, HELD_SC_TO_SC, &size);

	if (!held) {
		memset(row, UNREAD, row_size(manager, in));
		return;
	}
	memcpy(row, held, size);
	if (size == OPA_MAP_SIZE)
		repeat_map(row, row_size(manager, in));
}

static bool is_known(const struct manager *manager, port_id in)
{
	size_t size;
	const uint8_t *held = held_get(manager->fabric, in, HELD_SC_TO_SC, &size);

	return held && !memchr(held, UNREAD, size);
}

static void take(struct manager *manager, const struct opa_part *part)
{
	port_id in = opa_part_port(manager, part, OPA_MOD_INGRESS), last = in;
	size_t size = row_size(manager, in);
	size_t at = (size_t)(opa_mod_get(part->modifier, OPA_MOD_EGRESS) - 1) * OPA_MAP_SIZE;
	uint8_t row[ROW_SIZE];

	held_row(manager, in, row);
	for (size_t i = 0; i < part->size; i++)
		row[at + i] = part->data[i] % OPA_LANES;
	if (opa_mod_get(part->modifier, OPA_MOD_ALL_EGRESS)) {
		repeat_map(row, size);
		last = part->end + port_node(manager->fabric, in)->port_count;
	}
	if (is_uniform(row, size))
		size = OPA_MAP_SIZE;
	for (; in <= last; in++)
		held_set(manager->fabric, in, HELD_SC_TO_SC, row, size);
}

/* `row` is NULL to read. */
static void add_row(struct opa_batch *batch, port_id in, const uint8_t *row)
{
	unsigned ports = port_node(batch->manager->fabric, in)->port_count;

	for (unsigned first = 1; first <= ports; first += MAPS_PER_PACKET) {
		size_t count = MIN(MAPS_PER_PACKET, ports + 1 - first);
		uint8_t *data = opa_batch_add(batch, ATTR_OPA_SC_TO_SC,
					      opa_mod(OPA_MOD_COUNT, count) |
						      opa_mod(OPA_MOD_INGRESS, in - batch->end) |
						      opa_mod(OPA_MOD_EGRESS, first),
					      count * OPA_MAP_SIZE);

		if (row)
			memcpy(data, row + (size_t)(first - 1) * OPA_MAP_SIZE,
			       count * OPA_MAP_SIZE);
	}
}

/* Without turns every pair has the same map, which one Set gives to the whole switch. */
static void write_identity(struct opa_batch *batch, const struct opa_lane_plan *plan)
{
	const struct fabric *fabric = batch->manager->fabric;
	uint32_t modifier = opa_mod(OPA_MOD_COUNT, 1) | opa_mod(OPA_MOD_ALL_INGRESS, 1) |
			    opa_mod(OPA_MOD_ALL_EGRESS, 1) | opa_mod(OPA_MOD_INGRESS, 1) |
			    opa_mod(OPA_MOD_EGRESS, 1);
	uint8_t map[OPA_MAP_SIZE];

	opa_turn_map(plan, fabric, batch->end + 1, batch->end + 1, map);
	node_each_port(in, port_node(fabric, batch->end)) {
		size_t size;
		const uint8_t *held = held_get(fabric, in, HELD_SC_TO_SC, &size);

		if (!held || size != sizeof map || memcmp(held, map, size) != 0) {
			memcpy(opa_batch_add(batch, ATTR_OPA_SC_TO_SC, modifier, sizeof map), map,
			       sizeof map);
			return;
		}
	}
}

static void write_rows(struct opa_batch *batch, const struct opa_lane_plan *plan)
{
	const struct fabric *fabric = batch->manager->fabric;
	const struct node *node = port_node(fabric, batch->end);
	uint8_t wanted[ROW_SIZE], held[ROW_SIZE];

	node_each_port(in, node) {
		node_each_port(out, node)
			opa_turn_map(plan, fabric, in, out,
				     wanted + (size_t)(out - batch->end - 1) * OPA_MAP_SIZE);
		held_row(batch->manager, in, held);
		if (memcmp(wanted, held, row_size(batch->manager, in)) != 0)
			add_row(batch, in, wanted);
	}
}

static void write_turns(struct manager *manager, port_id end, const struct opa_taker *taker)
{
	const struct opa_lane_plan *plan = opa_plan(manager);
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, end, METHOD_SET, taker);
	if (plan->recodes)
		write_rows(&batch, plan);
	else
		write_identity(&batch, plan);
	opa_batch_send(&batch);
}

static void write_once_known(struct manager *manager, const struct opa_part *last)
{
	if (last->is_set)
		return;
	node_each_port(in, port_node(manager->fabric, last->end))
		if (!is_known(manager, in))
			return;
	write_turns(manager, last->end, last->taker);
}

void opa_write_turns(struct manager *manager, node_id node)
{
	static const struct opa_taker taker = { "map SCs to SCs", take, .then = write_once_known };
	const struct node *device = &manager->fabric->nodes[node];
	struct opa_batch batch;
	bool live;

	if (device->type != NODE_SWITCH || !device->port_count)
		return;
	live = observe_is_live(manager, node);
	opa_batch_begin(&batch, manager, device->port0, METHOD_GET, &taker);
	node_each_port(in, device)
		if (live && !is_known(manager, in))
			add_row(&batch, in, NULL);
	if (batch.total)
		opa_batch_send(&batch);
	else
		write_turns(manager, device->port0, &taker);
}
