#include "manager/opa/lanes.h"

static void merge(struct opa_lane *lane, const struct opa_lane *more)
{
	if (!more->mtu)
		return;
	if (!lane->mtu) {
		*lane = *more;
		return;
	}
	lane->mtu = MAX(lane->mtu, more->mtu);
	lane->bandwidth = MIN(100, lane->bandwidth + more->bandwidth);
	lane->preempt_rank = MAX(lane->preempt_rank, more->preempt_rank);
	lane->hoq_life = MAX(lane->hoq_life, more->hoq_life);
	lane->high_priority |= more->high_priority;
	lane->no_flow_control &= more->no_flow_control;
}

static uint32_t levels_of(const struct virtual_fabric *fabric)
{
	const uint8_t levels[] = { fabric->level.sl, fabric->response_sl, fabric->multicast_sl };
	uint32_t set = 0;

	for (size_t i = 0; i < sizeof levels; i++)
		if (levels[i] < OPA_LANES)
			set |= 1U << levels[i];
	return set;
}

/* Virtual fabrics on one level each state the bandwidth of the whole level. */
static void gather_levels(const struct policy *policy, struct opa_lane levels[OPA_LANES])
{
	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];
		uint32_t set = levels_of(fabric);
		struct opa_lane asked = { .mtu = MIN(fabric->level.mtu_limit, MTU_10240),
					  .preempt_rank = fabric->preempt_rank,
					  .hoq_life = fabric->hoq_life,
					  .high_priority = fabric->high_priority,
					  .no_flow_control = fabric->flow_control_disabled };

		for (unsigned sl = 0; sl < OPA_LANES; sl++) {
			if (!(set >> sl & 1))
				continue;
			merge(&levels[sl], &asked);
			levels[sl].bandwidth = MAX(levels[sl].bandwidth,
						   fabric->bandwidth / __builtin_popcount(set));
		}
	}
}

/* Takes the first SC of a lane that is not in `*taken`; SC15 if there is none. */
static uint8_t take_sc(uint32_t *taken, unsigned lane)
{
	for (unsigned sc = lane; sc < OPA_LANES; sc += OPA_DATA_LANES) {
		if (sc != OPA_MANAGEMENT_LANE && !(*taken >> sc & 1)) {
			*taken |= 1U << sc;
			return sc;
		}
	}
	return OPA_MANAGEMENT_LANE;
}

/* The level takes the first of the lanes that have fewest, unless `lane_of` says which. */
static bool place_level(struct opa_lane_plan *plan, const struct opa_lane levels[OPA_LANES],
			unsigned sl, const uint8_t *lane_of)
{
	const uint32_t scs_of_lane0 = 0x01010101;
	unsigned lane = 0;

	if (sl >= OPA_LANES || !levels[sl].mtu || plan->sc_of_sl[sl] != OPA_MANAGEMENT_LANE)
		return true;
	for (unsigned other = 1; other < OPA_DATA_LANES; other++)
		if (__builtin_popcount(plan->used_scs & scs_of_lane0 << other) <
		    __builtin_popcount(plan->used_scs & scs_of_lane0 << lane))
			lane = other;
	if (lane_of)
		lane = lane_of[sl] % OPA_DATA_LANES;
	plan->sc_of_sl[sl] = take_sc(&plan->used_scs, lane);
	merge(&plan->lanes[lane], &levels[sl]);
	return plan->sc_of_sl[sl] != OPA_MANAGEMENT_LANE;
}

static bool place_levels(struct opa_lane_plan *plan, const struct opa_lane levels[OPA_LANES],
			 const uint8_t *lane_of)
{
	bool fits = true;

	for (unsigned sl = 0; sl < OPA_LANES; sl++)
		fits &= place_level(plan, levels, sl, lane_of);
	return fits;
}

/* In opa-fm's order, so that a takeover changes no level's SC, which would reset its connections.
 */
static bool place_fabrics(struct opa_lane_plan *plan, const struct opa_lane levels[OPA_LANES],
			  const struct policy *policy)
{
	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];

		place_level(plan, levels, fabric->level.sl, NULL);
		place_level(plan, levels, fabric->response_sl, NULL);
		place_level(plan, levels, fabric->multicast_sl, NULL);
	}
	return place_levels(plan, levels, NULL);
}

/* A bit for each kind of port that there is. With kind 0 alone, a packet never changes lane. */
static uint32_t kinds_in(const struct lanes *lanes)
{
	uint32_t kinds = 1;

	for (port_id port = 0; port < lanes->port_count; port++)
		kinds |= 1U << lanes->port_kind[port];
	return kinds;
}

/* On a cable between switches the SC must tell both the lane and the level. */
static bool code_cable(struct opa_lane_plan *plan, unsigned kind, uint32_t levels, uint32_t kinds)
{
	uint32_t taken = 0;
	bool fits = true;

	memset(plan->sc_on_cable[kind], OPA_MANAGEMENT_LANE, sizeof plan->sc_on_cable[kind]);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		for (unsigned in = 0; in < LANE_PORT_KINDS && levels >> sl & 1; in++) {
			unsigned lane = plan->turns->map[in][kind][sl];
			uint8_t *sc = &plan->sc_on_cable[kind][sl][lane];

			if (!(kinds >> in & 1) || *sc != OPA_MANAGEMENT_LANE)
				continue;
			*sc = take_sc(&taken, lane);
			plan->sl_on_cable[kind][*sc] = sl;
			plan->recodes |= *sc != plan->sc_of_sl[sl];
			fits &= *sc != OPA_MANAGEMENT_LANE;
		}
	}
	return fits;
}

/* Routes choose the levels, and the policy adds only the bits that they leave free. */
static uint32_t route_levels(const struct lanes *lanes, struct opa_lane levels[OPA_LANES])
{
	struct opa_lane asked[OPA_LANES];
	uint32_t of_paths = 1, used = 0;

	for (size_t i = 0; lanes->path_sl && i < (size_t)lanes->switch_count * lanes->switch_count;
	     i++)
		of_paths |= 1U << lanes->path_sl[i];
	if (lanes->lid_sls)
		of_paths = (1U << SERVICE_LEVELS) - 1;
	memcpy(asked, levels, sizeof asked);
	memset(levels, 0, sizeof asked);
	for (unsigned sl = 0; sl < OPA_LANES; sl++) {
		for (unsigned path = 0; path < SERVICE_LEVELS && asked[sl].mtu; path++) {
			if (!(of_paths >> path & 1))
				continue;
			used |= 1U << (path | (sl & lanes->free_sl));
			merge(&levels[path | (sl & lanes->free_sl)], &asked[sl]);
		}
	}
	return used;
}

static bool plan_turns(struct opa_lane_plan *plan, const struct lanes *lanes, uint32_t levels)
{
	struct opa_lane any = { 0 };
	uint32_t kinds = kinds_in(lanes);
	bool fits = true;

	plan->turns = lanes;
	plan->used_scs = UINT32_MAX;
	for (unsigned lane = 0; lane < OPA_DATA_LANES; lane++)
		merge(&any, &plan->lanes[lane]);
	for (unsigned lane = 0; lane < MIN(lanes->count, OPA_DATA_LANES); lane++)
		if (!plan->lanes[lane].mtu)
			plan->lanes[lane] = any;
	for (unsigned kind = 1; kind < LANE_PORT_KINDS; kind++)
		if (kinds >> kind & 1)
			fits &= code_cable(plan, kind, levels, kinds);
	return fits;
}

bool opa_lane_plan_make(struct opa_lane_plan *plan, const struct policy *policy,
			const struct tables *tables)
{
	const struct opa_lane plain = { .mtu = MTU_10240, .hoq_life = QOS_UNSET };
	const struct lanes *lanes = tables ? tables->lanes : NULL;
	struct opa_lane levels[OPA_LANES] = { 0 };
	uint32_t used;

	*plan = (struct opa_lane_plan){ 0 };
	memset(plan->sc_of_sl, OPA_MANAGEMENT_LANE, sizeof plan->sc_of_sl);
	gather_levels(policy, levels);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		if (!levels[sl].mtu &&
		    (sl == policy->options.sm_sl || !policy->virtual_fabrics->len))
			levels[sl] = plain;
	if (!lanes)
		return place_fabrics(plan, levels, policy);
	plan->by_routes = true;
	used = route_levels(lanes, levels);
	if (kinds_in(lanes) == 1 || lanes->count > OPA_DATA_LANES)
		return place_levels(plan, levels, lanes->map[0][0]) && !lanes->port_maps &&
		       lanes->count <= OPA_DATA_LANES;
	/* Cables to hosts are in no loop, so there any lane will do. */
	place_levels(plan, levels, NULL);
	return plan_turns(plan, lanes, used);
}

void opa_level_maps(const struct opa_lane_plan *plan, const struct policy *policy,
		    const struct policy_view *view, port_id end, uint8_t sl_to_sc[OPA_MAP_SIZE],
		    uint8_t sc_to_sl[OPA_MAP_SIZE])
{
	uint32_t levels = 1U << policy->options.sm_sl;

	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++)
		if (policy_view_fabric_membership(view, policy->virtual_fabrics->pdata[i], end))
			levels |= levels_of(policy->virtual_fabrics->pdata[i]);
	if (plan->by_routes || !policy->virtual_fabrics->len)
		levels = UINT32_MAX;
	memset(sl_to_sc, OPA_MANAGEMENT_LANE, OPA_MAP_SIZE);
	memset(sc_to_sl, OPA_MANAGEMENT_LANE, OPA_MAP_SIZE);
	for (unsigned sl = 0; sl < OPA_LANES; sl++) {
		if (levels >> sl & 1 && plan->sc_of_sl[sl] != OPA_MANAGEMENT_LANE) {
			sl_to_sc[sl] = plan->sc_of_sl[sl];
			sc_to_sl[sl_to_sc[sl]] = sl;
		}
	}
}

void opa_lane_map(unsigned lane_count, uint8_t sc_to_vl[OPA_MAP_SIZE])
{
	for (unsigned sc = 0; sc < OPA_MAP_SIZE; sc++)
		sc_to_vl[sc] = sc == OPA_MANAGEMENT_LANE ? sc : sc % OPA_DATA_LANES % lane_count;
}

static unsigned kind_of(const struct lanes *lanes, port_id port)
{
	return port < lanes->port_count ? lanes->port_kind[port] : 0;
}

/* An SC that means nothing where it arrives, as from a switch's own port 0, goes on as level 0. */
static unsigned level_on_cable(const struct opa_lane_plan *plan, unsigned kind, unsigned sc)
{
	if (kind)
		return plan->sl_on_cable[kind][sc];
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		if (plan->sc_of_sl[sl] == sc)
			return sl;
	return 0;
}

void opa_turn_map(const struct opa_lane_plan *plan, const struct fabric *fabric, port_id in,
		  port_id out, uint8_t sc_to_sc[OPA_MAP_SIZE])
{
	const struct lanes *lanes = plan->turns;

	for (unsigned sc = 0; sc < OPA_MAP_SIZE; sc++) {
		unsigned sl, kind;

		sc_to_sc[sc] = sc;
		if (!plan->recodes || sc == OPA_MANAGEMENT_LANE)
			continue;
		sl = level_on_cable(plan, kind_of(lanes, fabric->ports[in].peer), sc);
		kind = kind_of(lanes, out);
		sc_to_sc[sc] =
			kind ? plan->sc_on_cable[kind][sl][lanes->map[kind_of(lanes, in)][kind][sl]]
			     : plan->sc_of_sl[sl];
	}
}

struct opa_cable opa_cable_of(const struct opa_lane_plan *plan, unsigned lane_count, unsigned mtu)
{
	struct opa_cable cable = { .lane_count = CLAMP(lane_count, 1, OPA_DATA_LANES) };

	for (unsigned lane = 0; lane < OPA_DATA_LANES; lane++)
		merge(&cable.lanes[lane % cable.lane_count], &plan->lanes[lane]);
	for (unsigned lane = 0; lane < cable.lane_count; lane++) {
		cable.lanes[lane].mtu = MIN(cable.lanes[lane].mtu, mtu);
		cable.mtu = MAX(cable.mtu, cable.lanes[lane].mtu);
	}
	return cable;
}
