/* The multicast groups that opafm.xml creates in advance. */
#include "files/opafm.h"

struct request {
	struct element *definition;
	const struct element *fabric_name;
	uint64_t pkey;
	struct partition_group group; /* its SL may be QOS_UNSET */
};

static bool read_request(struct opafm *file, struct request *request)
{
	struct element *from = request->definition;
	struct partition_group *group = &request->group;
	uint64_t qkey = 0, flow_label = 0;

	file->text->line = from->line;
	*group = (struct partition_group){ .mtu = MTU_2048,
					   .rate = OPA_GROUP_RATE,
					   .sl = QOS_UNSET,
					   .origin = config_origin(file->text) };
	request->fabric_name = element_find(from, "VirtualFabric");

	bool good = opafm_number(file, element_find(from, "PKey"), 1, 0xffff, &request->pkey) &&
		    opafm_number(file, element_find(from, "QKey"), 0, UINT32_MAX, &qkey) &&
		    opafm_number(file, element_find(from, "FlowLabel"), 0, 0xfffff, &flow_label) &&
		    opafm_byte(file, element_find(from, "TClass"), 0, UINT8_MAX,
			       &group->traffic_class) &&
		    opafm_byte(file, element_find(from, "SL"), 0, SERVICE_LEVELS - 1, &group->sl) &&
		    opafm_mtu(file, element_find(from, "MTU"), &group->mtu) &&
		    opafm_rate(file, element_find(from, "Rate"), &group->rate);

	group->qkey = qkey;
	group->flow_label = flow_label;
	if (good && (group->mtu == QOS_UNSET || group->rate == QOS_UNSET))
		return opafm_fail(file, from, "a group's <MTU> and <Rate> cannot be Unlimited");
	return good;
}

static bool suits(const struct request *request, const struct virtual_fabric *fabric)
{
	const struct partition_group *group = &request->group;
	const struct qos_level *limits = &fabric->level;
	unsigned own_pkey = mgid_is_ip(group->mgid) ? mgid_pkey(group->mgid) : 0;

	return (!request->fabric_name || !strcmp(request->fabric_name->text, limits->name)) &&
	       (!request->pkey || (request->pkey & ~PKEY_FULL_MEMBER) == fabric->pkey) &&
	       (!own_pkey || (own_pkey & ~PKEY_FULL_MEMBER) == fabric->pkey) &&
	       (group->sl == QOS_UNSET || group->sl == fabric->multicast_sl) &&
	       group->mtu <= limits->mtu_limit &&
	       (limits->rate_limit == QOS_UNSET ||
		rate_code_mbps(group->rate) <= rate_code_mbps(limits->rate_limit));
}

/* An IP group has an MGID for each P_Key. Any other can be in one virtual fabric only. */
static bool create(struct policy *policy, struct request *request, const uint8_t mgid[16])
{
	bool created = false;

	memcpy(request->group.mgid, mgid, sizeof(request->group.mgid));
	request->group.scope = mgid_scope(mgid);
	for (unsigned i = 0; i < policy->virtual_fabrics->len && (!created || mgid_is_ip(mgid));
	     i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];
		struct partition *partition =
			(struct partition *)policy_partition(policy, fabric->pkey);
		struct partition_group group = partition_complete_group(partition, request->group);

		if (!suits(request, fabric) ||
		    !virtual_fabric_has_mgid(policy->virtual_fabrics, fabric, group.mgid))
			continue;
		group.sl = fabric->multicast_sl;
		partition_add_group(partition, group);
		created = true;
	}
	return created;
}

static bool read_group(struct opafm *file, struct element *definition)
{
	struct request request = { definition };
	bool wanted = true, created = false;
	unsigned count = 0;
	uint8_t mgid[16];

	if (!opafm_check_children(file, definition,
				  "Create VirtualFabric PKey MTU Rate SL QKey FlowLabel TClass",
				  "MGID") ||
	    !opafm_switch(file, element_find(definition, "Create"), &wanted) ||
	    (wanted && !read_request(file, &request)))
		return false;
	if (!wanted)
		return true;
	element_each_child(child, definition) {
		if (!element_is(child, "MGID"))
			continue;
		if (!opafm_parse_mgid(child->text, mgid) || mgid[0] != 0xff)
			return opafm_fail(file, child,
					  "this is no MGID such as 0xff12401b80010000:0x1");
		if (++count > PARTITION_MAX_GROUPS)
			return opafm_fail(file, child, "the limit is %d MGIDs",
					  PARTITION_MAX_GROUPS);
		created |= create(file->policy, &request, mgid);
	}
	for (unsigned i = 0; !count && i < USUAL_IP_GROUPS; i++)
		created |= create(file->policy, &request, usual_ip_groups[i]);
	file->text->line = definition->line;
	if (!created)
		config_note(
			file->notes, file->text,
			"no group is created: no virtual fabric has its MGIDs, P_Key and SL, and "
			"allows its MTU and rate");
	return true;
}

static bool read_section(struct opafm *file, struct element *section, bool with_mgids)
{
	element_each_child(child, section) {
		if (!element_is(child, "MulticastGroup") ||
		    !element_find(child, "MGID") == with_mgids)
			continue;
		element_use_all(child);
		if (!read_group(file, child))
			return false;
	}
	return true;
}

/* The first to ask for an MGID gets it, so the instance and the named MGIDs go first. */
bool opafm_read_multicast(struct opafm *file)
{
	for (int with_mgids = 1; with_mgids >= 0; with_mgids--)
		for (int scope = 1; scope >= 0; scope--)
			if (!read_section(file, element_find(file->scopes[scope], "Sm/Multicast"),
					  with_mgids))
				return false;
	return true;
}
