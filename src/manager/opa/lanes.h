/*
 * From service levels to lanes. A packet's SL becomes an SC at its source, switches may change the
 * SC, and each cable maps SC to VL. That last map can change only while the link is in Init, so it
 * is the same whatever the policy and the routes: SC n takes lane n % 8. All else follows from it.
 */
#pragma once

#include "fabric/policy_view.h"
#include "wire/opa_port.h"

enum { OPA_DATA_LANES = 8 };

/* What the traffic on a lane asks for. A lane that carries none has an MTU of 0. */
struct opa_lane {
	uint8_t mtu;	   /* enum mtu_code */
	uint8_t bandwidth; /* percent */
	uint8_t preempt_rank;
	uint8_t hoq_life; /* QOS_UNSET for the default */
	bool high_priority, no_flow_control;
};

struct opa_lane_plan {
	uint8_t sc_of_sl[OPA_LANES]; /* SC15 for a level that is not in use */
	uint32_t used_scs;
	struct opa_lane lanes[OPA_DATA_LANES];
	bool by_routes; /* the routes choose the levels, so every port needs them all */
	bool recodes;	/* routes change lane on the way, so switches change the SC as follows */
	const struct lanes *turns;
	uint8_t sc_on_cable[LANE_PORT_KINDS][SERVICE_LEVELS][OPA_DATA_LANES];
	uint8_t sl_on_cable[LANE_PORT_KINDS][OPA_LANES];
};

/*
 * `tables` may be NULL, and is borrowed. False if 32 SCs cannot express the routes' lanes: a level
 * that finds no SC on a cable is dropped there, which cannot deadlock.
 */
bool opa_lane_plan_make(struct opa_lane_plan *plan, const struct policy *policy,
			const struct tables *tables);

/* An end port gets only the levels of its own virtual fabrics. */
void opa_level_maps(const struct opa_lane_plan *plan, const struct policy *policy,
		    const struct policy_view *view, port_id end, uint8_t sl_to_sc[OPA_MAP_SIZE],
		    uint8_t sc_to_sl[OPA_MAP_SIZE]);

void opa_lane_map(unsigned lane_count, uint8_t sc_to_vl[OPA_MAP_SIZE]);

/* Between two external ports of a switch. */
void opa_turn_map(const struct opa_lane_plan *plan, const struct fabric *fabric, port_id in,
		  port_id out, uint8_t sc_to_sc[OPA_MAP_SIZE]);

/* The plan as one cable can carry it. */
struct opa_cable {
	unsigned lane_count;
	uint8_t mtu; /* the largest on any lane */
	struct opa_lane lanes[OPA_DATA_LANES];
};

struct opa_cable opa_cable_of(const struct opa_lane_plan *plan, unsigned lane_count, unsigned mtu);

/* shares.c. Each fills in an attribute for the port that sends; `info` is its PortInfo. */

void opa_arbitration(const struct opa_cable *cable, const uint8_t *info,
		     enum opa_arbitration_section section,
		     uint8_t out[OPA_ARBITRATION_SECTION_SIZE]);

/* False if the neighbour's buffer is too small for a packet on each lane. */
bool opa_buffers(const struct opa_cable *cable, const uint8_t *info, const uint8_t *neighbor_info,
		 bool neighbor_shares, uint8_t out[OPA_BUFFER_CONTROL_SIZE]);
