/* What the files of the Omni-Path dialect share. */
#pragma once

#include "manager/observe.h"
#include "manager/opa/batch.h"
#include "manager/opa/lanes.h"

enum { OPA_STATES_PER_PACKET = OPA_DIRECTED_DATA_SIZE / OPA_PORT_STATE_INFO_SIZE };

/* Nothing here is needed beyond a round. */
struct opa_state {
	/* The plan, and what it was made from. Both are references, so no address comes twice. */
	struct opa_lane_plan plan;
	const struct policy *policy;
	const struct tables *tables;
	struct adaptive *adaptive;
};

/* dialect.c */

struct opa_state *opa_state(struct manager *manager);
const struct opa_lane_plan *opa_plan(struct manager *manager);

static inline const uint8_t *opa_info(const struct manager *manager, port_id port)
{
	return held_get(manager->fabric, port, HELD_PORT_INFO, NULL);
}

/* A switch states most capabilities on port 0, and some firmware on the external ports. */
unsigned opa_capabilities(const struct manager *manager, port_id port);

/* An external port whose cable leads to a port that has been read. */
bool opa_is_cabled(const struct manager *manager, port_id port);

/* True if what the port holds may be in use, and so is worth reading before it is written. */
bool opa_is_live(const struct manager *manager, port_id port);

/* The lanes and the plan as a cable can carry them. A port 0 counts as cabled to itself. */
unsigned opa_lane_count(const struct manager *manager, port_id port);
struct opa_cable opa_cable(struct manager *manager, port_id port);

/* reading.c */

void opa_read_end(struct manager *manager, port_id end);
void opa_read_ports(struct manager *manager, node_id node, bool skip_init);
bool opa_recall(const struct manager *manager, port_id port, uint8_t *node_info);
void opa_decode_port(struct manager *manager, port_id id, const uint8_t *info);
uint32_t opa_port_modifier(const struct manager *manager, port_id port);

/* admission.c */

bool opa_admit(struct manager *manager, struct quarantined *candidate);

/* A port has been read: keeps its node out if the link that it was reached by cannot be used. */
void opa_admit_port(struct manager *manager, port_id port);

/* Fills in the Set that a switch port with a quarantined neighbour needs; false if none. */
bool opa_want_quarantine(struct manager *manager, port_id port, uint8_t *info);

/* links.c */

bool opa_want_link(struct manager *manager, port_id port, uint8_t *info);
void opa_prepare_set(uint8_t *info);

/* states.c */

plan_fn opa_write_links, opa_arm, opa_activate;

/* port_tables.c */

plan_fn opa_write_port_tables, opa_read_trunk_keys;

/* turns.c: SC to SC. */

plan_fn opa_write_turns;

/* congestion.c */

plan_fn opa_write_congestion;

/* cables.c */

plan_fn opa_read_cables;

/* adaptive.c */

void opa_want_switch(struct manager *manager, node_id node, uint8_t *info);
enum stage_result opa_adapt(struct manager *manager);
void opa_adaptive_drop(struct manager *manager);
