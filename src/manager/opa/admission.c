/*
 * Who may join. Link training tells each port its neighbour's GUID, type and port number in
 * hardware, so a node whose agent says otherwise is lying. Its link then stays in Init, and the
 * switch port says why.
 */
#include <inttypes.h>

#include "manager/opa/opa.h"
#include "manager/quarantine.h"

static bool refuse(struct quarantined *candidate, enum opa_quarantine_reason reason,
		   const char *why)
{
	candidate->reasons = reason;
	g_strlcpy(candidate->why, why, sizeof candidate->why);
	return false;
}

static bool is_capable(const uint8_t *info, struct quarantined *candidate)
{
	if (wire_get(info, OPA_PORT_MTU_CAP) < MTU_2048)
		return refuse(candidate, OPA_QUARANTINE_MTU,
			      "its link cannot carry management packets of 2,048 bytes");
	if (!wire_get(info, OPA_PORT_VL_CAP))
		return refuse(candidate, OPA_QUARANTINE_LANES, "its link has no data lane");
	if (!(wire_get(info, OPA_PORT_FORMATS_SUPPORTED) & (OPA_FORMAT_9B | OPA_FORMAT_16B)))
		return refuse(candidate, OPA_QUARANTINE_FORMATS,
			      "its link has no packet format that carries a P_Key");
	return true;
}

bool opa_admit(struct manager *manager, struct quarantined *candidate)
{
	const uint8_t *witness = opa_info(manager, candidate->beyond),
		      *claim = candidate->node_info;
	uint64_t guid = wire_get(witness, OPA_PORT_NEIGHBOR_GUID);
	unsigned number = wire_get(witness, OPA_PORT_NEIGHBOR_PORT);
	bool is_switch = wire_get(witness, OPA_PORT_NEIGHBOR_TYPE) == OPA_NEIGHBOR_SWITCH;

	if (!is_capable(witness, candidate))
		return false;
	if (!manager->policy->omni_path.spoofing_check ||
	    (wire_get(claim, OPA_NODE_GUID) == guid &&
	     wire_get(claim, OPA_NODE_LOCAL_PORT) == number &&
	     wire_get(claim, OPA_NODE_TYPE) == (is_switch ? NODE_SWITCH : NODE_ADAPTER) &&
	     (is_switch || wire_get(claim, OPA_NODE_PORT_GUID) == opa_port_guid(guid, number))))
		return true;
	candidate->reasons = OPA_QUARANTINE_SPOOFED;
	g_snprintf(candidate->why, sizeof candidate->why,
		   "it is not who it claims to be: its link leads to port %u of %s 0x%016" PRIx64,
		   number, is_switch ? "switch" : "adapter", guid);
	return false;
}

void opa_admit_port(struct manager *manager, port_id port)
{
	const struct fabric *fabric = manager->fabric;
	const struct node *node = port_node(fabric, port);
	const uint8_t *info = opa_info(manager, port);
	const uint8_t *node_info = held_get(fabric, port_end(fabric, port), HELD_NODE_INFO, NULL);
	struct quarantined candidate = { fabric->ports[port].peer, node->guid };

	if (!node->present || !info || fabric->ports[port].state < PORT_INIT)
		return;
	if (port == fabric->home && fabric->ports[port].number &&
	    !wire_get(info, OPA_PORT_MANAGEMENT_ALLOWED))
		journal_write(
			manager->journal, JOURNAL_ERROR, "not-allowed",
			"%s may not manage the fabric: enable MgmtAllowed on its switch port, and bounce the link",
			say_port(manager, port));
	if (candidate.beyond == NO_PORT || port == fabric->home || !node_info ||
	    (node->type == NODE_SWITCH && agent_at(manager, port)->via != candidate.beyond) ||
	    is_capable(info, &candidate))
		return;
	memcpy(candidate.node_info, node_info, OPA_NODE_INFO_SIZE);
	g_strlcpy(candidate.description, node->description, sizeof candidate.description);
	quarantine_add(manager, &candidate);
}

static uint32_t reasons_at(const struct manager *manager, port_id port)
{
	for (unsigned i = 0; i < manager->quarantined->len; i++)
		if (g_array_index(manager->quarantined, struct quarantined, i).beyond == port)
			return g_array_index(manager->quarantined, struct quarantined, i).reasons;
	return 0;
}

/* A liar that another manager let in would go on sending until its link is bounced. */
bool opa_want_quarantine(struct manager *manager, port_id port, uint8_t *info)
{
	uint32_t reasons = reasons_at(manager, port);
	unsigned reason =
		reasons & ~OPA_QUARANTINE_SPOOFED ? OPA_INIT_INCAPABLE : OPA_INIT_QUARANTINED;
	unsigned state = manager->fabric->ports[port].state;
	const uint8_t *held = opa_info(manager, port);
	bool bounce = state > PORT_INIT && reasons & OPA_QUARANTINE_SPOOFED;

	if (!held ||
	    (!bounce && (state != PORT_INIT || wire_get(held, OPA_PORT_INIT_REASON) == reason)))
		return false;
	memcpy(info, held, OPA_PORT_INFO_SIZE);
	opa_prepare_set(info);
	wire_set(info, OPA_PORT_STATE, PORT_KEEP);
	wire_set(info, OPA_PORT_PHYSICAL_STATE, bounce ? PHYS_POLLING : PHYS_KEEP);
	wire_set(info, OPA_PORT_INIT_REASON, reason);
	return true;
}
