#include "fabric/policy.h"

static const struct omni_path_options default_omni_path = {
	.adaptive = { .algorithm = 2, .threshold = 3 },
	.congestion = { .mark_victims = true,
			.switch_threshold = 8,
			.increase = 5,
			.threshold = 8,
			.timer = 10,
			.limit = 127,
			.max_delay_ns = 8300 },
	.scoring = { .thresholds = { 100, 100, 100, 100, 10, 100 },
		     .integrity_weights = { 0, 100, 100, 0, 25, 100, 100, 40, 100 },
		     .congestion_weights = { 0, 100, 5, 1, 25, 25 } },
	.spoofing_check = true,
	.dynamic_packet_life = true,
	.packet_life_by_hops = { 14, 15, 15, 16, 16, 16, 16, 17, 17 },
};

static struct policy *new_without_partitions(void)
{
	struct policy *policy = g_atomic_rc_box_new0(struct policy);

	policy->options = default_options;
	policy->omni_path = default_omni_path;
	policy->routing = g_atomic_rc_box_new0(struct route_policy);
	policy->partitions = g_ptr_array_new_with_free_func(partition_unref);
	policy->groups = g_ptr_array_new_with_free_func(port_group_unref);
	policy->qos_levels = g_ptr_array_new_with_free_func(qos_level_free);
	policy->qos_rules = g_ptr_array_new_with_free_func(qos_rule_free);
	policy->virtual_fabrics = g_ptr_array_new_with_free_func(virtual_fabric_free);
	policy->device_groups = g_ptr_array_new_with_free_func(port_group_unref);
	policy->counter_groups = g_ptr_array_new_with_free_func(port_group_unref);
	policy->prefix_routes = g_array_new(false, false, sizeof(struct prefix_route));
	policy->node_names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	return policy;
}

struct policy *policy_new(void)
{
	struct policy *policy = new_without_partitions();
	struct partition *partition = partition_new_default(PARTITION_FULL);

	partition_add_group(partition, partition_broadcast_group(partition));
	policy_put_partition(policy, partition);
	return policy;
}

static void add_standard_fabric(struct policy *policy, const char *name, uint16_t pkey,
				unsigned selects, unsigned full_kinds)
{
	struct virtual_fabric *fabric = virtual_fabric_new(name, (struct origin){ 0 });
	struct port_group *full = port_group_new(name), *limited = port_group_new(name);

	fabric->pkey = pkey;
	fabric->level.sl = 0;
	fabric->bandwidth = 100;
	fabric->selects = selects;
	fabric->security = full_kinds != PORTS_ALL;
	full->kinds = full_kinds;
	limited->kinds = PORTS_ALL;
	if (selects & SELECT_PM)
		ranges_add(&fabric->service_ids, OPA_PA_SERVICE_ID, OPA_PA_SERVICE_ID);
	policy_add_virtual_fabric(policy, fabric, full, limited);
}

static void add_standard_groups(struct policy *policy)
{
	static const struct port_keyword groups[] = {
		{ "All", PORTS_ALL },
		{ "AllFIs", PORTS_ADAPTERS },
		{ "AllTFIs", PORTS_TARGETS },
		{ "AllSWs", PORTS_SWITCHES },
		{ "AllSWE0s", PORTS_ENHANCED_PORT0 },
		{ "AllEndNodes", PORTS_ADAPTERS | PORTS_ENHANCED_PORT0 },
		{ "HFIDirectConnect", PORTS_BACK_TO_BACK },
		{ "AllMgmtAllowed", PORTS_MANAGEMENT },
		{ "Self", PORTS_SELF },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		struct port_group *group = port_group_new(groups[i].word);

		group->kinds = groups[i].kinds;
		g_ptr_array_add(policy->device_groups, group);
	}
}

void policy_suit_omni_path(struct options *options)
{
	enum { CODE_8_MS = 11, CODE_33_MS = 13 };

	options->head_of_queue_lifetime = options->leaf_head_of_queue_lifetime = CODE_8_MS;
	options->packet_life_time = CODE_33_MS;
	options->perfmgr_sweep_time_s = 10;
	options->sm_key = 0; /* opa-fm's, so that it takes us for a fellow */
}

struct policy *policy_new_omni_path(void)
{
	struct policy *policy = new_without_partitions();

	add_standard_groups(policy);
	policy_suit_omni_path(&policy->options);
	add_standard_fabric(policy, "Default", 1,
			    SELECT_UNMATCHED_SERVICES | SELECT_UNMATCHED_MGIDS, PORTS_ALL);
	add_standard_fabric(policy, "Admin", PKEY_DEFAULT, SELECT_SA | SELECT_PM,
			    PORTS_SELF | PORTS_BACK_TO_BACK | PORTS_MANAGEMENT);

	struct partition_group group = { .mtu = MTU_2048,
					 .rate = OPA_GROUP_RATE,
					 .scope = SCOPE_LINK_LOCAL };

	for (unsigned i = 0; i < USUAL_IP_GROUPS; i++) {
		memcpy(group.mgid, usual_ip_groups[i], sizeof(group.mgid));
		partition_add_group(policy->partitions->pdata[0], group);
	}
	return policy;
}

struct policy *policy_derive(const struct policy *policy)
{
	struct policy *copy = g_atomic_rc_box_dup(sizeof(*policy), (struct policy *)policy);

	copy->partitions = g_ptr_array_new_full(policy->partitions->len, partition_unref);
	policy_each_partition(partition, policy)
		g_ptr_array_add(copy->partitions, partition_ref(partition));
	g_atomic_rc_box_acquire(copy->routing);
	g_ptr_array_ref(copy->groups);
	g_ptr_array_ref(copy->qos_levels);
	g_ptr_array_ref(copy->qos_rules);
	g_ptr_array_ref(copy->virtual_fabrics);
	g_ptr_array_ref(copy->device_groups);
	g_ptr_array_ref(copy->counter_groups);
	g_array_ref(copy->prefix_routes);
	g_hash_table_ref(copy->node_names);
	return copy;
}

struct policy *policy_ref(const struct policy *policy)
{
	return g_atomic_rc_box_acquire((struct policy *)policy);
}

static void release_routing(void *routing)
{
	route_policy_clear(routing);
}

static void release(void *box)
{
	struct policy *policy = box;

	g_atomic_rc_box_release_full(policy->routing, release_routing);
	g_ptr_array_unref(policy->partitions);
	g_ptr_array_unref(policy->groups);
	g_ptr_array_unref(policy->qos_levels);
	g_ptr_array_unref(policy->qos_rules);
	g_ptr_array_unref(policy->virtual_fabrics);
	g_ptr_array_unref(policy->device_groups);
	g_ptr_array_unref(policy->counter_groups);
	g_array_unref(policy->prefix_routes);
	g_hash_table_unref(policy->node_names);
}

void policy_unref(const struct policy *policy)
{
	if (policy)
		g_atomic_rc_box_release_full((struct policy *)policy, release);
}

/* Where the partition is, or would go. */
static unsigned place_of(const struct policy *policy, uint16_t pkey)
{
	unsigned low = 0, high = policy->partitions->len;

	while (low < high) {
		unsigned middle = (low + high) / 2;
		const struct partition *partition = policy->partitions->pdata[middle];

		if (partition->pkey < pkey)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct partition *policy_partition(const struct policy *policy, uint16_t pkey)
{
	pkey &= ~PKEY_FULL_MEMBER;

	unsigned place = place_of(policy, pkey);
	const struct partition *found =
		place < policy->partitions->len ? policy->partitions->pdata[place] : NULL;

	return found && found->pkey == pkey ? found : NULL;
}

void policy_put_partition(struct policy *policy, struct partition *partition)
{
	unsigned place = place_of(policy, partition->pkey);

	if (policy_partition(policy, partition->pkey))
		g_ptr_array_remove_index(policy->partitions, place);
	g_ptr_array_insert(policy->partitions, (int)place, partition);
}

bool policy_remove_partition(struct policy *policy, uint16_t pkey)
{
	const struct partition *partition = policy_partition(policy, pkey);

	if (!partition || partition->pkey == PKEY_DEFAULT)
		return false;
	g_ptr_array_remove_index(policy->partitions, place_of(policy, partition->pkey));
	return true;
}

void policy_add_virtual_fabric(struct policy *policy, struct virtual_fabric *fabric,
			       struct port_group *full, struct port_group *limited)
{
	const struct partition *shared = policy_partition(policy, fabric->pkey);
	struct partition *partition =
		shared ? partition_copy(shared)
		       : partition_new(fabric->level.name, fabric->pkey, fabric->level.origin);

	if (!fabric->security)
		port_group_include(full, limited);
	port_group_seal(full);
	port_group_seal(limited);
	ranges_add(&fabric->level.pkeys, fabric->pkey, fabric->pkey);
	ranges_seal(fabric->service_ids);
	fabric->index = policy->virtual_fabrics->len;
	fabric->full = policy->groups->len;
	fabric->limited = fabric->full + 1;
	g_ptr_array_add(policy->groups, full);
	g_ptr_array_add(policy->groups, limited);
	g_ptr_array_add(policy->virtual_fabrics, fabric);

	/* Limited members go in front, so that full membership by any virtual fabric prevails. */
	struct partition_member lesser = { .group = port_group_ref(limited),
					   .membership = PARTITION_LIMITED };

	g_array_prepend_val(partition->members, lesser);
	partition_add_member(partition, (struct partition_member){ .group = port_group_ref(full),
								   .membership = PARTITION_FULL });
	if (!shared)
		partition->sl = fabric->level.sl;
	policy_put_partition(policy, partition);
}
