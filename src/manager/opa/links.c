/*
 * What PortInfo should say of a link. hfi1 keeps few of these fields and
 * reads the rest as 0, so an adapter is asked for no more than it keeps.
 */
#include "manager/opa/opa.h"
#include "manager/pkeys.h"

/* Bounce the link over flits at a wrong distance and over bad lane markers. */
enum { ERROR_ACTIONS = 0x172000 };

/* A host that may not manage gets a VL15 credit back only every 2^18 ticks. */
enum { THROTTLED_CREDIT_RATE = 18, STALL_SHIFT = 5 };

/* Packets up to 256 bytes may preempt those from 4,096, by 4,096 bytes in all, in these codes. */
enum { SMALL_PACKET = 7, LARGE_PACKET = 7, PREEMPT_LIMIT = 16, UNPREEMPTED_FLITS = 10 };

static bool patch(uint8_t *info, wire_field field, uint64_t value)
{
	bool changed = wire_get(info, field) != value;

	wire_set(info, field, value);
	return changed;
}

static bool want_lanes(const struct opa_cable *cable, bool at_host, uint8_t *info)
{
	bool changed = patch(info, wire_item(OPA_PORT_NEIGHBOR_MTU, OPA_MANAGEMENT_LANE), MTU_2048);
	bool high_priority = false;

	for (unsigned lane = 0; lane < MIN(wire_get(info, OPA_PORT_VL_CAP), OPA_DATA_LANES);
	     lane++) {
		changed |=
			patch(info, wire_item(OPA_PORT_NEIGHBOR_MTU, lane), cable->lanes[lane].mtu);
		high_priority |= cable->lanes[lane].high_priority;
	}
	/* Once a port is up, hfi1 reports the lanes that have credits instead. */
	if (wire_get(info, OPA_PORT_STATE) == PORT_INIT)
		changed |= patch(info, OPA_PORT_OPERATIONAL_VLS, cable->lane_count);
	/* As under opa-fm, the low table gets a turn after a packet, or at a host after 4 KiB. */
	patch(info, OPA_PORT_VL_HIGH_LIMIT, high_priority && cable->lane_count > 1 && at_host);
	return changed;
}

/* A link may lose one of the lanes that it trained with and stay up. */
static void want_downgrade(uint8_t *info)
{
	unsigned trained = wire_get(info, OPA_PORT_WIDTH_ACTIVE);

	patch(info, OPA_PORT_DOWNGRADE_ENABLED,
	      (trained | trained >> 1) & wire_get(info, OPA_PORT_DOWNGRADE_SUPPORTED));
}

static void want_queues(const struct options *options, const struct opa_cable *cable, bool to_host,
			uint8_t *info)
{
	unsigned stalls = to_host ? options->leaf_vl_stall_count : options->vl_stall_count;
	unsigned life =
		to_host ? options->leaf_head_of_queue_lifetime : options->head_of_queue_lifetime;
	uint32_t uncontrolled = 1U << OPA_MANAGEMENT_LANE;

	patch(info, wire_item(OPA_PORT_QUEUE, OPA_MANAGEMENT_LANE), stalls << STALL_SHIFT | life);
	for (unsigned lane = 0; lane < cable->lane_count; lane++) {
		const struct opa_lane *asked = &cable->lanes[lane];
		unsigned own_life = asked->hoq_life == QOS_UNSET ? life : asked->hoq_life;

		/* Hardware may keep one stall count for all lanes, so idle ones get it too. */
		patch(info, wire_item(OPA_PORT_QUEUE, lane),
		      stalls << STALL_SHIFT | (asked->mtu ? own_life : 0));
		uncontrolled |= asked->no_flow_control << lane;
	}
	patch(info, OPA_PORT_NO_FLOW_CONTROL, uncontrolled);
}

/* A switch may round the two least lengths, so they are written only along with a change of state.
 */
static bool want_preemption(const uint8_t *far_info, uint8_t *info)
{
	unsigned nesting = MIN(wire_get(info, OPA_PORT_NESTING_SUPPORTED),
			       wire_get(far_info, OPA_PORT_NESTING_SUPPORTED));
	unsigned distances = wire_get(info, OPA_PORT_DISTANCE_SUPPORTED) &
			     wire_get(far_info, OPA_PORT_DISTANCE_SUPPORTED);
	bool changed = patch(info, OPA_PORT_NESTING_ENABLED, nesting);

	if (!nesting)
		return changed;
	changed |= patch(info, OPA_PORT_DISTANCE_ENABLED, MIN(distances, 2));
	patch(info, OPA_PORT_PREEMPT_LARGE_PACKET, LARGE_PACKET);
	patch(info, OPA_PORT_PREEMPT_SMALL_PACKET,
	      MIN(SMALL_PACKET, wire_get(info, OPA_PORT_PREEMPT_SMALL_PACKET_CAP)));
	patch(info, OPA_PORT_PREEMPT_LIMIT, PREEMPT_LIMIT);
	if (wire_get(info, OPA_PORT_STATE) == PORT_INIT) {
		patch(info, OPA_PORT_PREEMPT_MIN_INITIAL, UNPREEMPTED_FLITS);
		patch(info, OPA_PORT_PREEMPT_MIN_TAIL, UNPREEMPTED_FLITS);
	}
	return changed;
}

/* A switch lets a host send only from its own LIDs, and only with its own keys. */
static void want_guard(const struct manager *manager, port_id port, uint8_t *info)
{
	port_id peer = manager->fabric->ports[port].peer;
	const struct port *host =
		port_is_on_switch(manager->fabric, peer) ? NULL : &manager->fabric->ports[peer];
	bool checked = manager->policy->omni_path.spoofing_check;
	unsigned enforcement =
		pkeys_enforcement(manager, port, wire_get(info, OPA_PORT_ENFORCE_INBOUND),
				  wire_get(info, OPA_PORT_ENFORCE_OUTBOUND));

	patch(info, OPA_PORT_LID, !host ? 0 : checked ? host->lid : OPA_PERMISSIVE_LID);
	patch(info, OPA_PORT_LMC, host && checked ? host->lmc : 0);
	patch(info, OPA_PORT_ENFORCE_INBOUND, !!(enforcement & ENFORCE_INBOUND));
	patch(info, OPA_PORT_ENFORCE_OUTBOUND, !!(enforcement & ENFORCE_OUTBOUND));
	if (host)
		patch(info, OPA_PORT_VL15_CREDIT_RATE,
		      wire_get(info, OPA_PORT_MANAGEMENT_ALLOWED) ? 0 : THROTTLED_CREDIT_RATE);
}

static bool want_switch_port(struct manager *manager, port_id port, const struct opa_cable *cable,
			     uint8_t *info)
{
	port_id peer = manager->fabric->ports[port].peer;
	const uint8_t *far_info = opa_info(manager, peer);
	bool to_host = !port_is_on_switch(manager->fabric, peer);
	unsigned formats = wire_get(info, OPA_PORT_FORMATS_SUPPORTED) &
			   wire_get(far_info, OPA_PORT_FORMATS_SUPPORTED);

	want_guard(manager, port, info);
	want_queues(manager->options, cable, to_host, info);
	/* The two short formats carry no P_Key, so a host that used them would escape its
	 * partitions. */
	patch(info, OPA_PORT_FORMATS_ENABLED,
	      to_host ? formats & (OPA_FORMAT_9B | OPA_FORMAT_16B) : formats);
	return want_preemption(far_info, info);
}

/* hfi1 applies a Set before the state that it carries. Of a switch that is not known. */
bool opa_want_link(struct manager *manager, port_id port, uint8_t *info)
{
	const struct port *own = &manager->fabric->ports[port];
	bool on_switch = port_is_on_switch(manager->fabric, port);
	struct opa_cable cable;
	bool changed;

	if (own->state < PORT_INIT)
		return false;
	if (wire_get(info, OPA_PORT_CAPABILITIES3) & OPA_CAP_MAX_LID &&
	    port_end(manager->fabric, port) == port)
		patch(info, OPA_PORT_MAX_LID,
		      MAX(IB_UNICAST_LID_MAX,
			  MAX(wire_get(info, OPA_PORT_MAX_LID), fabric_top_lid(manager->fabric))));
	if (own->number ? !opa_is_cabled(manager, port)
			: !port_node(manager->fabric, port)->enhanced_port0)
		return false;
	cable = opa_cable(manager, port);
	changed = want_lanes(
		&cable,
		!on_switch || !own->number || !port_is_on_switch(manager->fabric, own->peer), info);
	if (!own->number)
		return false;
	want_downgrade(info);
	patch(info, OPA_PORT_ERROR_ACTION, ERROR_ACTIONS);
	patch(info, OPA_PORT_INIT_REASON, OPA_INIT_LINK_UP);
	return on_switch && (want_switch_port(manager, port, &cable, info) || changed);
}

void opa_prepare_set(uint8_t *info)
{
	wire_set(info, OPA_PORT_PHYSICAL_STATE, PHYS_KEEP);
	wire_set(info, OPA_PORT_WIDTH_ENABLED, 0);
	wire_set(info, OPA_PORT_SPEED_ENABLED, 0);
	wire_set(info, OPA_PORT_CRC_ENABLED, 0);
	if (wire_get(info, OPA_PORT_STATE) != PORT_INIT)
		wire_set(info, OPA_PORT_OPERATIONAL_VLS, 0);
}
