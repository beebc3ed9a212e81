/* The virtual fabrics of opafm.xml: their members, and the P_Keys, SLs and bandwidth left unsaid.
 */
#include "files/opafm.h"

enum { MAX_FABRICS = 255, WHOLE_BANDWIDTH = 100, LEAST_WITHOUT_QOS = 5 };

struct draft {
	struct element *definition;
	struct element *qos; /* where its QoS is set; those with the same, or none, share an SL */
	struct virtual_fabric *fabric;
	struct port_group *full, *limited;
};

static void clear_draft(void *data)
{
	struct draft *draft = data;

	g_clear_pointer(&draft->fabric, virtual_fabric_free);
	port_group_unref(draft->full);
	port_group_unref(draft->limited);
}

static bool read_qos(struct opafm *file, struct element *from, struct virtual_fabric *fabric)
{
	struct element *bandwidth = element_find(from, "Bandwidth");
	uint64_t multiplier = 1;

	if (bandwidth && g_str_has_suffix(bandwidth->text, "%"))
		bandwidth->text[strlen(bandwidth->text) - 1] = '\0';

	bool good =
		opafm_byte(file, element_find(from, "BaseSL"), 0, SERVICE_LEVELS - 1,
			   &fabric->level.sl) &&
		opafm_byte(file, element_find(from, "MulticastSL"), 0, SERVICE_LEVELS - 1,
			   &fabric->multicast_sl) &&
		opafm_byte(file, bandwidth, 0, WHOLE_BANDWIDTH, &fabric->bandwidth) &&
		opafm_byte(file, element_find(from, "PreemptRank"), 0, 127,
			   &fabric->preempt_rank) &&
		opafm_switch(file, element_find(from, "HighPriority"), &fabric->high_priority) &&
		opafm_switch(file, element_find(from, "FlowControlDisable"),
			     &fabric->flow_control_disabled) &&
		opafm_time(file, element_find(from, "HoqLife"), &fabric->hoq_life) &&
		opafm_number(file, element_find(from, "PktLifeTimeMult"), 1, UINT32_MAX,
			     &multiplier);

	while (1ULL << fabric->packet_life_shift < multiplier)
		fabric->packet_life_shift++;
	if (fabric->high_priority)
		fabric->bandwidth = 0;
	return good;
}

static bool choose_qos(struct opafm *file, struct draft *draft)
{
	struct element *group = element_find(draft->definition, "QOSGroup");
	struct virtual_fabric *fabric = draft->fabric;

	if (group) {
		draft->qos = opafm_lookup(file, file->qos_groups, group);
		if (!draft->qos ||
		    !opafm_switch(file, element_find(draft->qos, "Enable"), &fabric->qos))
			return false;
		if (!fabric->qos)
			return opafm_fail(file, group, "this QoS group needs <Enable>1</Enable>");
	} else if (!opafm_switch(file, element_find(draft->definition, "QOS"), &fabric->qos)) {
		return false;
	} else if (fabric->qos) {
		draft->qos = draft->definition;
	}
	fabric->multicast_sl = QOS_UNSET;
	return read_qos(file, draft->qos, fabric);
}

static bool read_members(struct opafm *file, struct draft *draft)
{
	element_each_child(child, draft->definition) {
		bool full = element_is(child, "Member");

		if ((full || element_is(child, "LimitedMember")) &&
		    !opafm_include(file, child, full ? draft->full : draft->limited,
				   opafm_device_group(file, child)))
			return false;
	}
	return true;
}

static bool read_fabric(struct opafm *file, struct element *definition, GArray *drafts)
{
	struct element *name = element_find(definition, "Name");
	bool enabled = true, standby = false;
	uint64_t pkey = 0;

	if (!opafm_check_children(
		    file, definition,
		    "Name Enable Standby PKey Security MaxMTU MaxRate QOS QOSGroup " OPAFM_QOS_ELEMENTS,
		    "Member LimitedMember Application") ||
	    !opafm_switch(file, element_find(definition, "Enable"), &enabled) ||
	    !opafm_switch(file, element_find(definition, "Standby"), &standby))
		return false;
	if (!enabled || standby)
		return true;
	if (!name || !*name->text)
		return opafm_fail(file, definition, "each <VirtualFabric> needs a <Name>");
	if (drafts->len == MAX_FABRICS)
		return opafm_fail(file, definition, "the limit is %d virtual fabrics", MAX_FABRICS);
	file->text->line = definition->line;

	struct virtual_fabric *fabric = virtual_fabric_new(name->text, config_origin(file->text));
	struct draft added = { definition, NULL, fabric, port_group_new(name->text),
			       port_group_new(name->text) };

	g_array_append_val(drafts, added);

	struct draft *draft = &g_array_index(drafts, struct draft, drafts->len - 1);

	if (!opafm_number(file, element_find(definition, "PKey"), 1, 0xffff, &pkey))
		return false;
	fabric->pkey = pkey & ~PKEY_FULL_MEMBER;
	return opafm_switch(file, element_find(definition, "Security"), &fabric->security) &&
	       opafm_mtu(file, element_find(definition, "MaxMTU"), &fabric->level.mtu_limit) &&
	       opafm_rate(file, element_find(definition, "MaxRate"), &fabric->level.rate_limit) &&
	       choose_qos(file, draft) && read_members(file, draft) &&
	       opafm_add_applications(file, definition, fabric);
}

static bool check_pair(struct opafm *file, const struct draft *earlier, const struct draft *draft)
{
	const struct virtual_fabric *a = earlier->fabric, *b = draft->fabric;

	if (!strcmp(a->level.name, b->level.name))
		return opafm_fail(file, draft->definition,
				  "the virtual fabric on line %u has the same name",
				  earlier->definition->line);
	if (a->pkey && a->pkey == b->pkey && a->security != b->security)
		return opafm_fail(
			file, draft->definition,
			"the virtual fabric on line %u has the same P_Key and the opposite "
			"<Security>, which would undo it; give them different P_Keys",
			earlier->definition->line);
	return true;
}

static bool check(struct opafm *file, struct draft *drafts, unsigned count)
{
	bool has_admin = false;

	for (struct draft *draft = drafts; draft < drafts + count; draft++) {
		for (const struct draft *earlier = drafts; earlier < draft; earlier++)
			if (!check_pair(file, earlier, draft))
				return false;
		if (draft->fabric->pkey != PKEY_DEFAULT || !(draft->fabric->selects & SELECT_SA))
			continue;
		has_admin |= !(~(draft->full->kinds | draft->limited->kinds) &
			       (PORTS_ADAPTERS | PORTS_SWITCHES));
		draft->full->kinds |= PORTS_SELF;
	}
	return has_admin ||
	       text_fail_at(
		       file->text, 0, file->error,
		       "no host could reach the administrator: one enabled virtual fabric needs "
		       "P_Key 0x7fff, the application SA, and All as Member or LimitedMember");
}

static void settle_pkeys(struct draft *drafts, unsigned count)
{
	bool taken[MAX_FABRICS + 1] = { true };
	unsigned next = 0;

	for (unsigned i = 0; i < count; i++)
		if (drafts[i].fabric->pkey <= MAX_FABRICS)
			taken[drafts[i].fabric->pkey] = true;
	for (unsigned i = 0; i < count; i++) {
		if (drafts[i].fabric->pkey)
			continue;
		while (taken[next])
			next++;
		drafts[i].fabric->pkey = next++;
	}
}

static const struct draft *first_alike(const struct draft *drafts, const struct draft *draft)
{
	while (drafts->qos != draft->qos)
		drafts++;
	return drafts;
}

static bool settle_sls(struct opafm *file, struct draft *drafts, unsigned count)
{
	unsigned taken = 0;

	for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
		if (draft->fabric->level.sl != QOS_UNSET)
			taken |= 1U << draft->fabric->level.sl;
		if (draft->fabric->multicast_sl != QOS_UNSET)
			taken |= 1U << draft->fabric->multicast_sl;
	}
	for (struct draft *draft = drafts; draft < drafts + count; draft++) {
		struct virtual_fabric *fabric = draft->fabric;

		fabric->level.sl = first_alike(drafts, draft)->fabric->level.sl;
		if (fabric->level.sl == QOS_UNSET)
			fabric->level.sl = __builtin_ctz(~taken);
		if (fabric->level.sl >= SERVICE_LEVELS)
			return opafm_fail(
				file, draft->definition,
				"all 16 SLs are taken; let virtual fabrics share a <QOSGroup>");
		taken |= 1U << fabric->level.sl;
		fabric->response_sl = fabric->level.sl;
		if (fabric->multicast_sl == QOS_UNSET)
			fabric->multicast_sl = fabric->level.sl;
	}
	return true;
}

/* What is not asked for goes in equal parts to those that ask for nothing. */
static bool settle_bandwidth(struct opafm *file, struct draft *drafts, unsigned count)
{
	unsigned asked = 0, needed = 0, silent = 0, by_sl[SERVICE_LEVELS] = { 0 };

	for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
		if (first_alike(drafts, draft) != draft || draft->fabric->high_priority)
			continue;
		asked += draft->fabric->bandwidth;
		silent += !draft->fabric->bandwidth;
		needed += draft->qos ? !draft->fabric->bandwidth : LEAST_WITHOUT_QOS;
		if (asked + needed > WHOLE_BANDWIDTH)
			return opafm_fail(
				file, draft->definition,
				"bandwidths come to more than 100%%, counting 5%% for the virtual "
				"fabrics without QoS and 1%% for each that names none");
	}
	for (const struct draft *draft = drafts; draft < drafts + count; draft++) {
		const struct virtual_fabric *fabric = draft->fabric;

		if (first_alike(drafts, draft) == draft && !fabric->high_priority)
			by_sl[fabric->level.sl] +=
				fabric->bandwidth ? fabric->bandwidth
						  : (WHOLE_BANDWIDTH - asked) / MAX(silent, 1);
	}
	for (struct draft *draft = drafts; draft < drafts + count; draft++)
		if (!draft->fabric->high_priority)
			draft->fabric->bandwidth = by_sl[draft->fabric->level.sl];
	return true;
}

bool opafm_read_fabrics(struct opafm *file)
{
	g_autoptr(GPtrArray) items = opafm_items(file, "VirtualFabrics", "VirtualFabric");
	g_autoptr(GArray) array = g_array_sized_new(false, false, sizeof(struct draft), 1);

	g_array_set_clear_func(array, clear_draft);
	for (unsigned i = 0; items && i < items->len; i++)
		if (!read_fabric(file, items->pdata[i], array))
			return false;

	struct draft *drafts = (struct draft *)array->data;

	if (!items || !check(file, drafts, array->len) || !settle_sls(file, drafts, array->len) ||
	    !settle_bandwidth(file, drafts, array->len))
		return false;
	settle_pkeys(drafts, array->len);
	g_ptr_array_set_size(file->policy->partitions, 0);
	for (unsigned i = 0; i < array->len; i++) {
		policy_add_virtual_fabric(file->policy, drafts[i].fabric, drafts[i].full,
					  drafts[i].limited);
		drafts[i] = (struct draft){ 0 };
	}
	return true;
}
