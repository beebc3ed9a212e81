/* Omni-Path's records about the policy's virtual fabrics and device groups, and what is in them. */
#include "admin/opa/records.h"

static void describe(const struct query *query, const struct virtual_fabric *fabric,
		     uint8_t *record)
{
	const struct qos_level *level = &fabric->level;
	bool own_response_sl = fabric->response_sl != level->sl;
	bool own_multicast_sl = fabric->multicast_sl != level->sl;
	const struct {
		wire_field field;
		unsigned value;
	} values[] = {
		{ OPA_VF_INDEX, fabric->index },
		{ OPA_VF_PKEY, fabric->pkey | (fabric->security ? 0 : PKEY_FULL_MEMBER) },
		{ OPA_VF_SELECT_BY_SL, fabric->qos },
		{ OPA_VF_SELECT_BY_PKEY, fabric->security },
		{ OPA_VF_SL, level->sl },
		{ OPA_VF_HAS_MTU, level->mtu_limit != QOS_UNSET },
		{ OPA_VF_MTU, level->mtu_limit != QOS_UNSET ? level->mtu_limit : 0 },
		{ OPA_VF_HAS_RATE, level->rate_limit != QOS_UNSET },
		{ OPA_VF_RATE, level->rate_limit != QOS_UNSET ? level->rate_limit : 0 },
		{ OPA_VF_HAS_LIFE, true },
		{ OPA_VF_LIFE_SHIFT, fabric->packet_life_shift },
		{ OPA_VF_NO_FLOW_CONTROL, fabric->flow_control_disabled },
		{ OPA_VF_QOS, fabric->qos },
		{ OPA_VF_SECURITY, fabric->security },
		{ OPA_VF_BANDWIDTH, fabric->qos ? fabric->bandwidth : 0 },
		{ OPA_VF_HIGH_PRIORITY, fabric->high_priority },
		{ OPA_VF_ROUTING_SLS, 1 },
		{ OPA_VF_PREEMPT_RANK, fabric->preempt_rank },
		{ OPA_VF_HOQ_LIFE, fabric->hoq_life != QOS_UNSET
					   ? fabric->hoq_life
					   : query->view->options->head_of_queue_lifetime },
		{ OPA_VF_HAS_RESPONSE_SL, own_response_sl },
		{ OPA_VF_RESPONSE_SL, own_response_sl ? fabric->response_sl : 0 },
		{ OPA_VF_HAS_MULTICAST_SL, own_multicast_sl },
		{ OPA_VF_MULTICAST_SL, own_multicast_sl ? fabric->multicast_sl : 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		wire_set(record, values[i].field, values[i].value);
	opa_put_name(record, OPA_VF_NAME, level->name);
}

/* A service ID or an MGID selects the virtual fabrics that would carry it, and comes back. */
static void offer_virtual_fabric(struct query *query, const struct virtual_fabric *fabric)
{
	const GPtrArray *all = query->view->policy->virtual_fabrics;
	const uint8_t *mgid = query->wanted + wire_offset(OPA_VF_MGID);
	uint64_t service_id = wire_get(query->wanted, OPA_VF_SERVICE_ID);
	uint8_t *record = query_candidate(query);

	if (query->mask & OPA_VF_BY_PKEY &&
	    (wire_get(query->wanted, OPA_VF_PKEY) & ~PKEY_FULL_MEMBER) != fabric->pkey)
		return;
	if (query->mask & OPA_VF_BY_SERVICE_ID) {
		if (!virtual_fabric_has_service(all, fabric, service_id))
			return;
		wire_set(record, OPA_VF_SERVICE_ID, service_id);
	}
	if (query->mask & OPA_VF_BY_MGID) {
		if (!virtual_fabric_has_mgid(all, fabric, mgid))
			return;
		wire_set_bytes(record, OPA_VF_MGID, mgid);
	}
	describe(query, fabric, record);
	query_offer(query);
}

static unsigned list_virtual_fabrics(struct query *query)
{
	const GPtrArray *all = query->view->policy->virtual_fabrics;

	query->compared &= ~(uint64_t)OPA_VF_BY_PKEY;
	for (unsigned i = 0; i < all->len; i++)
		if (query->trusted ||
		    policy_view_fabric_membership(view_policy(query->view), all->pdata[i],
						  query->requester) == PARTITION_FULL)
			offer_virtual_fabric(query, all->pdata[i]);
	return SA_OK;
}

const struct record_type opa_virtual_fabric_record = {
	SA_OPA_VIRTUAL_FABRIC,
	RECORD_FOR_ANY_HOST,
	.layout = &opa_virtual_fabric_layout,
	.list = list_virtual_fabrics,
};

static const struct port_group *device_group(const struct query *query, unsigned index)
{
	return query->view->policy->device_groups->pdata[index];
}

static unsigned count_device_groups(const struct query *query, port_id port G_GNUC_UNUSED)
{
	return query->view->policy->device_groups->len;
}

static unsigned list_group_names(struct query *query)
{
	for (unsigned i = 0; i < count_device_groups(query, NO_PORT); i++) {
		opa_put_name(query_candidate(query), OPA_GROUP_NAME, device_group(query, i)->name);
		query_offer(query);
	}
	return SA_OK;
}

const struct record_type opa_group_name_record = {
	SA_OPA_GROUP_NAME,
	.layout = &opa_group_name_layout,
	.list = list_group_names,
};

static bool fill_group_member(const struct query *query, port_id port, unsigned index,
			      uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;

	if (!port_group_has(device_group(query, index), fabric, port))
		return false;
	opa_put_name(record, OPA_GROUP_MEMBER_NAME, device_group(query, index)->name);
	wire_set(record, OPA_GROUP_MEMBER_GUID, fabric->ports[port].guid);
	opa_put_name(record, OPA_GROUP_MEMBER_DESCRIPTION, port_node(fabric, port)->description);
	return true;
}

const struct record_type opa_group_member_record = {
	SA_OPA_GROUP_MEMBER,
	.layout = &opa_group_member_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_END_PORTS, OPA_RECORD_LID, OPA_RECORD_PORT,
					 .count = count_device_groups, .fill = fill_group_member,
					 .port_guid = OPA_GROUP_MEMBER_GUID },
};

static bool fill_device(const struct query *query, port_id end, unsigned index G_GNUC_UNUSED,
			uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	const struct node *node = port_node(fabric, end);

	wire_set(record, OPA_TREE_PORT_COUNT, node->port_count);
	wire_set(record, OPA_TREE_NODE_TYPE, node->type);
	for (unsigned number = node->type != NODE_SWITCH; number <= node->port_count; number++)
		wire_set(record, opa_port_set_member(OPA_TREE_ACTIVE_PORTS, number),
			 fabric->ports[node->port0 + number].state == PORT_ACTIVE);
	wire_set(record, OPA_TREE_GUID, fabric->ports[end].guid);
	wire_set(record, OPA_TREE_SYSTEM_GUID, node->system_guid);
	port_records_describe(query, end, record, OPA_TREE_DESCRIPTION);
	return true;
}

const struct record_type opa_device_tree_record = {
	SA_OPA_DEVICE_TREE,
	.layout = &opa_device_tree_layout,
	.list = port_records_list,
	.ports = &(struct port_records){ SCOPE_END_PORTS, OPA_RECORD_LID, .count = port_records_one,
					 .fill = fill_device, .port_guid = OPA_TREE_GUID },
};
