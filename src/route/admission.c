#include "route/admission.h"

/* A switch's own port may have no link to speak of, and then gets what IPoIB usually has. */
uint8_t admission_limit(const struct fabric *fabric, port_id end, enum bound_scale scale)
{
	const struct port *port = &fabric->ports[end];

	if (scale == BOUND_MTU)
		return (port->number ? port->mtu : 0) ?: port->mtu_cap ?: MTU_2048;
	return link_mbps(port->link) ? rate_code(link_mbps(port->link)) : IPOIB_RATE;
}

struct origin_text admission_source(const struct origin *origin)
{
	return origin ? origin_text(*origin) : (struct origin_text){ "the host that created it" };
}

static bool in_virtual_fabric(const struct snapshot *snapshot, port_id end,
			      const struct group_terms *group)
{
	const GPtrArray *all = snapshot->policy->virtual_fabrics;

	for (unsigned i = 0; i < all->len; i++) {
		const struct virtual_fabric *fabric = all->pdata[i];

		if (fabric->pkey == (group->pkey & ~PKEY_FULL_MEMBER) &&
		    policy_view_fabric_membership(snapshot_view(snapshot), fabric, end) &&
		    virtual_fabric_has_mgid(all, fabric, group->mgid))
			return true;
	}
	return !all->len;
}

static char *check_limit(const struct fabric *fabric, port_id end, const struct group_terms *group,
			 enum bound_scale scale)
{
	struct bound too_low = { scale, SELECT_LESS,
				 scale == BOUND_MTU ? group->mtu : group->rate };
	uint8_t own = admission_limit(fabric, end, scale);

	if (!bound_holds(too_low, own))
		return NULL;
	return g_strdup_printf("the port's %s is %s, and the group's is %s, set by %s",
			       scale == BOUND_MTU ? "MTU" : "rate", code_name(scale, own),
			       code_name(scale, too_low.code),
			       admission_source(group->origin).text);
}

char *admission_refusal(const struct snapshot *snapshot, port_id end,
			const struct group_terms *group)
{
	const struct partition *partition = policy_partition(snapshot->policy, group->pkey);

	if (!partition)
		return g_strdup_printf("no partition has P_Key 0x%04x", group->pkey);
	if (!policy_view_membership(snapshot_view(snapshot), end, group->pkey))
		return g_strdup_printf(
			"the port is not in the group's partition, %s (P_Key 0x%04x), set by %s",
			partition->name, partition->pkey, origin_name(partition->origin));
	if (!in_virtual_fabric(snapshot, end, group))
		return g_strdup_printf(
			"none of the port's virtual fabrics with P_Key 0x%04x has this MGID",
			group->pkey);
	return check_limit(snapshot->fabric, end, group, BOUND_MTU)
		       ?: check_limit(snapshot->fabric, end, group, BOUND_RATE);
}
