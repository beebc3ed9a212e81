/*
 * Adaptive routing. Port groups are safe only together with the tables that they were verified
 * against, and with each other. So every switch pauses before any table or group changes, and none
 * goes on until all hold the new groups.
 */
#include "manager/opa/opa.h"
#include "manager/unicast.h"
#include "route/multicast.h"
#include "route/port_groups.h"
#include "route/update.h"

enum { BLOCKS_PER_PACKET = OPA_DIRECTED_DATA_SIZE / OPA_BLOCK_SIZE };

/* The steps of the stage, each behind a barrier. */
enum step { FIND, PAUSE, WRITE, RESUME, DONE };

struct adaptive {
	struct manager *manager; /* NULL if nobody waits for the groups any more */
	struct fabric *fabric;
	struct tables *tables;
	struct forest *forest;
	unsigned most;
	bool finding;
	struct port_groups *groups; /* NULL if the routes allow none */
	bool pausing, resuming;
};

static uint64_t switch_field(const struct manager *manager, node_id node, wire_field field)
{
	return held_field(manager, manager->fabric->nodes[node].port0, HELD_SWITCH_INFO, field);
}

/* Only the first 64 ports of a group are written. */
static bool adapts(const struct manager *manager, node_id node)
{
	return manager->policy->omni_path.adaptive.enabled &&
	       manager->fabric->nodes[node].port_count <= OPA_POSITION_PORTS &&
	       switch_field(manager, node, OPA_SWITCH_CAPABILITIES) & OPA_SWITCH_CAP_ADAPTIVE;
}

static const struct switch_groups *groups_at(const struct manager *manager, node_id node)
{
	return &manager->opa->adaptive->groups->switches[manager->fabric->nodes[node].switch_index];
}

void opa_want_switch(struct manager *manager, node_id node, uint8_t *info)
{
	const struct omni_path_options *options = &manager->policy->omni_path;
	const struct adaptive *adaptive = opa_state(manager)->adaptive;
	const struct update *update = unicast_update(manager);
	enum {
		MULTICAST_BITS = 4,
		COLLECTIVE_BITS = 1
	}; /* the top bits of a LID that hfi1 takes to mean each */

	wire_set(info, OPA_SWITCH_ROUTING_ENABLED, OPA_ROUTING_LINEAR);
	if (wire_get(info, OPA_SWITCH_CAPABILITIES) & OPA_SWITCH_CAP_ADDRESS_RANGE) {
		wire_set(info, OPA_SWITCH_MULTICAST_MASK, MULTICAST_BITS);
		wire_set(info, OPA_SWITCH_COLLECTIVE_MASK, COLLECTIVE_BITS);
	}
	if (!adapts(manager, node)) {
		wire_set(info, OPA_SWITCH_ADAPTIVE_ENABLE, 0);
		wire_set(info, OPA_SWITCH_GROUP_TOP, 0);
		return;
	}
	if (!wire_get(info, OPA_SWITCH_ADAPTIVE_ENABLE) || (adaptive && adaptive->pausing) ||
	    (update && (update->cold || update->write_count || update->clear_trees_first)))
		wire_set(info, OPA_SWITCH_ADAPTIVE_PAUSE, 1);
	if (adaptive && adaptive->resuming) {
		wire_set(info, OPA_SWITCH_ADAPTIVE_PAUSE, 0);
		wire_set(info, OPA_SWITCH_GROUP_TOP, groups_at(manager, node)->count);
	}
	wire_set(info, OPA_SWITCH_ADAPTIVE_ENABLE, 1);
	wire_set(info, OPA_SWITCH_ADAPTIVE_ALGORITHM, options->adaptive.algorithm);
	wire_set(info, OPA_SWITCH_ADAPTIVE_FREQUENCY, options->adaptive.frequency);
	wire_set(info, OPA_SWITCH_ADAPTIVE_LOST_ONLY, options->adaptive.lost_routes_only);
	wire_set(info, OPA_SWITCH_ADAPTIVE_THRESHOLD, options->adaptive.threshold);
}

static enum held_kind kind_of(unsigned attribute)
{
	return attribute == ATTR_OPA_PORT_GROUPS ? HELD_PORT_GROUPS : HELD_PORT_GROUP_FORWARDING;
}

static void take(struct manager *manager, const struct opa_part *part)
{
	size_t at = (size_t)opa_mod_get(part->modifier, OPA_MOD_LFT_BLOCK) * OPA_BLOCK_SIZE, size;
	const uint8_t *held = held_get(manager->fabric, part->end, kind_of(part->attribute), &size);
	size_t whole = MAX(size, at + part->size);
	g_autofree uint8_t *value = g_malloc0(whole);

	if (held)
		memcpy(value, held, size);
	memcpy(value + at, part->data, part->size);
	held_set(manager->fabric, part->end, kind_of(part->attribute), value, whole);
}

static const struct opa_taker taker = { "take its port groups", .take = take };

/* Reads `size` bytes of a table, or writes the runs that differ from `wanted`. No batch only
 * compares. */
static bool transfer(struct manager *manager, port_id port0, unsigned attribute,
		     const uint8_t *wanted, size_t size, struct opa_batch *batch)
{
	size_t held_size, run = (size_t)BLOCKS_PER_PACKET * OPA_BLOCK_SIZE;
	const uint8_t *held = held_get(manager->fabric, port0, kind_of(attribute), &held_size);
	bool differs = false;

	for (size_t at = 0; at < size; at += run) {
		size_t length = MIN(run, size - at);
		uint8_t *data;

		if (held && at + length <= held_size &&
		    (!wanted || memcmp(held + at, wanted + at, length) == 0))
			continue;
		differs = true;
		if (!batch)
			break;
		data = opa_batch_add(batch, attribute,
				     opa_mod(OPA_MOD_COUNT, length / OPA_BLOCK_SIZE) |
					     at / OPA_BLOCK_SIZE,
				     length);
		if (wanted)
			memcpy(data, wanted + at, length);
	}
	return differs;
}

static size_t groups_size(size_t count)
{
	return (count + OPA_BLOCK_MASKS - 1) / OPA_BLOCK_MASKS * OPA_BLOCK_SIZE;
}

static size_t forwarding_size(const struct manager *manager, node_id node)
{
	size_t capacity = switch_field(manager, node, OPA_SWITCH_GROUP_FORWARDING_CAP)
				  ?: OPA_DEFAULT_GROUP_FORWARDING_CAP;

	return MIN(capacity / OPA_BLOCK_SIZE,
		   manager->opa->adaptive->tables->top_lid / OPA_BLOCK_SIZE + 1) *
	       OPA_BLOCK_SIZE;
}

/* Groups in use are worth reading, so that a restart need not pause anything. */
static void read_groups(struct manager *manager, node_id node)
{
	port_id port0 = manager->fabric->nodes[node].port0;
	struct opa_batch batch;

	if (switch_field(manager, node, OPA_SWITCH_ADAPTIVE_PAUSE))
		return;
	opa_batch_begin(&batch, manager, port0, METHOD_GET, &taker);
	transfer(manager, port0, ATTR_OPA_PORT_GROUPS, NULL,
		 groups_size(switch_field(manager, node, OPA_SWITCH_GROUP_TOP)), &batch);
	transfer(manager, port0, ATTR_OPA_PORT_GROUP_FORWARDING, NULL,
		 forwarding_size(manager, node), &batch);
	opa_batch_send(&batch);
}

static bool groups_differ(struct manager *manager, node_id node, struct opa_batch *batch)
{
	const struct node *device = &manager->fabric->nodes[node];
	const struct switch_groups *groups = groups_at(manager, node);
	uint8_t masks[(MOST_PORT_GROUPS + 1) * sizeof(uint64_t)] = { 0 };
	bool differ;

	for (uint32_t i = 0; i < groups->count; i++)
		wire_set(masks, wire_item(OPA_MASK_ENTRY, i),
			 opa_group_mask(groups->masks[i].words));
	differ = transfer(manager, device->port0, ATTR_OPA_PORT_GROUPS, masks,
			  groups_size(groups->count), batch);
	differ |= transfer(manager, device->port0, ATTR_OPA_PORT_GROUP_FORWARDING,
			   tables_row(manager->opa->adaptive->groups->of_lid, device->switch_index),
			   forwarding_size(manager, node), batch);
	return differ;
}

static void write_groups(struct manager *manager, node_id node)
{
	struct opa_batch batch;

	opa_batch_begin(&batch, manager, manager->fabric->nodes[node].port0, METHOD_SET, &taker);
	groups_differ(manager, node, &batch);
	opa_batch_send(&batch);
}

static void write_switch_info(struct manager *manager, node_id node)
{
	unicast_write_switch_info(manager, node, observe_switch_info);
}

static void plan_adapting(struct manager *manager, plan_fn *plan)
{
	fabric_each_node(node, manager->fabric)
		if (adapts(manager, node))
			channel_plan(&agent_of(manager, node)->channel, plan);
}

static void adaptive_free(struct adaptive *adaptive)
{
	port_groups_free(adaptive->groups);
	forest_unref(adaptive->forest);
	tables_unref(adaptive->tables);
	fabric_unref(adaptive->fabric);
	g_free(adaptive);
}

static void find(void *context)
{
	struct adaptive *adaptive = context;

	adaptive->groups = port_groups_new(adaptive->fabric, adaptive->tables, adaptive->forest,
					   adaptive->most);
}

static void found(void *context)
{
	struct adaptive *adaptive = context;

	adaptive->finding = false;
	if (adaptive->manager)
		round_progress(adaptive->manager);
	else
		adaptive_free(adaptive);
}

static void begin(struct manager *manager)
{
	struct adaptive *adaptive = opa_state(manager)->adaptive = g_new0(struct adaptive, 1);
	const struct forest *forest = unicast_forest(manager);

	adaptive->manager = manager;
	adaptive->fabric = fabric_copy(manager->fabric);
	fabric_index_lids(adaptive->fabric);
	adaptive->tables = tables_ref(unicast_installed(manager));
	adaptive->forest = forest ? forest_ref(forest) : NULL;
	adaptive->most = MOST_PORT_GROUPS;
	fabric_each_node(node, manager->fabric)
		if (adapts(manager, node))
			adaptive->most = MIN(adaptive->most,
					     switch_field(manager, node, OPA_SWITCH_GROUP_CAP));
	adaptive->finding = true;
	manager->outstanding++;
	loop_offload(manager->loop, find, found, adaptive);
	plan_adapting(manager, read_groups);
}

void opa_adaptive_drop(struct manager *manager)
{
	struct adaptive *adaptive = g_steal_pointer(&opa_state(manager)->adaptive);

	if (adaptive && adaptive->finding) {
		adaptive->manager = NULL;
		manager->outstanding--;
	} else if (adaptive) {
		adaptive_free(adaptive);
	}
}

static bool lost_a_switch(const struct manager *manager)
{
	fabric_each_node(node, manager->fabric)
		if (adapts(manager, node) && agent_of(manager, node)->failed)
			return true;
	return false;
}

static void pause_if_needed(struct manager *manager, struct adaptive *adaptive)
{
	adaptive->pausing = !adaptive->groups;
	if (!adaptive->groups)
		journal_write(manager->journal, JOURNAL_WARNING, "adaptive",
			      "adaptive routing stays paused: these routes need several lanes");
	fabric_each_node(node, manager->fabric)
		if (!adaptive->pausing && adapts(manager, node))
			adaptive->pausing = groups_differ(manager, node, NULL);
	plan_adapting(manager, write_switch_info);
}

enum stage_result opa_adapt(struct manager *manager)
{
	struct adaptive *adaptive = opa_state(manager)->adaptive;
	enum step step = round_repeats(manager);

	if (!manager->policy->omni_path.adaptive.enabled || lost_a_switch(manager) ||
	    step == DONE || (step > PAUSE && !adaptive->groups)) {
		opa_adaptive_drop(manager);
		return STAGE_NEXT;
	}
	if (step == FIND) {
		begin(manager);
	} else if (step == PAUSE) {
		pause_if_needed(manager, adaptive);
	} else {
		adaptive->resuming = step == RESUME;
		plan_adapting(manager, step == WRITE ? write_groups : write_switch_info);
	}
	return STAGE_AGAIN;
}
