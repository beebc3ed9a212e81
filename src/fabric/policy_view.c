/*
 * Ports are sorted into classes, one partition at a time: those that had the same keys so far and
 * get the same next one stay together. Memory thus follows the number of distinct tables.
 */
#include "fabric/policy_view.h"

struct policy_view {
	const struct policy *policy;
	uint32_t port_count;
	const struct pkey_set **sets; /* by port */
	GPtrArray *distinct;	      /* owns the sets; the first is empty */
	size_t group_bytes;
	uint8_t *groups; /* by port, a bit for each of policy->groups */
	struct qos_level *forbidden;
};

enum { WITH_INDEX0 = 4, STANDINGS = 8 };

struct key_class {
	uint32_t parent, key_count;
	const struct partition *partition, *first; /* the one just added, and the one for index 0 */
	uint8_t membership;
	const struct partition *split_by; /* what `children` is for */
	uint32_t children[STANDINGS];
	struct pkey_set *set;
};

struct sorting {
	const struct fabric *fabric;
	bool allow_both;
	GArray *ends, *classes, *touched;
	uint32_t *class_of;
	uint8_t *kinds, *standing; /* by port; the second in the partition at hand */
};

/* OpenSM's order, so that a path that names no P_Key gets the one that it always got. */
static unsigned preference(uint16_t pkey)
{
	return GUINT16_SWAP_LE_BE(pkey & ~PKEY_FULL_MEMBER);
}

static int by_preference(const void *a, const void *b)
{
	return (int)preference((*(const struct partition *const *)a)->pkey) -
	       (int)preference((*(const struct partition *const *)b)->pkey);
}

static void enrol(struct sorting *sorting, port_id port, const struct partition_member *member)
{
	unsigned membership = member->membership == PARTITION_BOTH && !sorting->allow_both
				      ? PARTITION_FULL
				      : member->membership;

	if (!sorting->standing[port])
		g_array_append_val(sorting->touched, port);
	sorting->standing[port] = membership | (member->index0 ? WITH_INDEX0 : 0);
}

static void enrol_member(struct sorting *sorting, const struct partition_member *member)
{
	if (member->guid || member->kinds == PORTS_SELF) {
		port_id port = member->guid ? fabric_find_port(sorting->fabric, member->guid)
					    : sorting->fabric->home;

		if (port != NO_PORT && sorting->kinds[port])
			enrol(sorting, port, member);
		return;
	}
	for (unsigned i = 0; i < sorting->ends->len; i++) {
		port_id port = g_array_index(sorting->ends, port_id, i);

		if (member->group ? port_group_has(member->group, sorting->fabric, port)
				  : member->kinds & sorting->kinds[port])
			enrol(sorting, port, member);
	}
}

static uint32_t next_class(GArray *classes, uint32_t from, const struct partition *partition,
			   unsigned standing)
{
	struct key_class *parent = &g_array_index(classes, struct key_class, from);

	if (parent->split_by != partition) {
		parent->split_by = partition;
		memset(parent->children, 0, sizeof(parent->children));
	}
	if (parent->children[standing])
		return parent->children[standing];

	unsigned membership = standing & PARTITION_BOTH;
	struct key_class child = {
		.parent = from,
		.key_count = parent->key_count + (membership == PARTITION_BOTH ? 2 : 1),
		.partition = partition,
		.first = parent->first,
		.membership = membership,
	};

	if (standing & WITH_INDEX0 &&
	    (!child.first || child.first->origin.line <= partition->origin.line))
		child.first = partition;
	parent->children[standing] = classes->len;
	g_array_append_val(classes, child);
	return classes->len - 1;
}

static void sort_by_partition(struct sorting *sorting, const struct partition *partition)
{
	for (unsigned i = 0; i < partition->members->len; i++)
		enrol_member(sorting,
			     &g_array_index(partition->members, struct partition_member, i));
	for (unsigned i = 0; i < sorting->touched->len; i++) {
		port_id port = g_array_index(sorting->touched, port_id, i);

		sorting->class_of[port] = next_class(sorting->classes, sorting->class_of[port],
						     partition, sorting->standing[port]);
		sorting->standing[port] = 0;
	}
	g_array_set_size(sorting->touched, 0);
}

static const struct pkey_set *set_of(struct policy_view *view, struct key_class *all,
				     uint32_t index)
{
	struct key_class *leaf = &all[index];
	uint32_t at = leaf->key_count;

	if (leaf->set)
		return leaf->set;
	leaf->set = g_malloc0(sizeof(*leaf->set) + at * sizeof(uint16_t));
	leaf->set->count = at;
	for (const struct key_class *step = leaf; at; step = &all[step->parent]) {
		if (step->membership & PARTITION_LIMITED)
			leaf->set->keys[--at] = step->partition->pkey;
		if (step->membership & PARTITION_FULL)
			leaf->set->keys[--at] = step->partition->pkey | PKEY_FULL_MEMBER;
		if (step->partition == leaf->first)
			leaf->set->index0 = leaf->set->keys[at];
	}
	g_ptr_array_add(view->distinct, leaf->set);
	return leaf->set;
}

static void find_keys(struct policy_view *view, const struct fabric *fabric, GArray *ends)
{
	const GPtrArray *partitions = view->policy->partitions;
	g_autofree const struct partition **order =
		g_memdup2(partitions->pdata, partitions->len * sizeof(void *));
	g_autoptr(GArray) classes = g_array_new(false, true, sizeof(struct key_class));
	g_autoptr(GArray) touched = g_array_new(false, false, sizeof(port_id));
	g_autofree uint32_t *class_of = g_new0(uint32_t, fabric->port_count);
	g_autofree uint8_t *kinds = g_malloc0(fabric->port_count);
	g_autofree uint8_t *standing = g_malloc0(fabric->port_count);
	struct sorting sorting = { fabric,  view->policy->options.allow_both_pkeys,
				   ends,    classes,
				   touched, class_of,
				   kinds,   standing };

	for (unsigned i = 0; i < ends->len; i++)
		kinds[g_array_index(ends, port_id, i)] =
			port_kinds(fabric, g_array_index(ends, port_id, i));
	g_array_set_size(classes, 1);
	qsort(order, partitions->len, sizeof(void *), by_preference);
	for (unsigned i = 0; i < partitions->len; i++)
		sort_by_partition(&sorting, order[i]);
	set_of(view, (struct key_class *)classes->data, 0);
	for (port_id port = 0; port < fabric->port_count; port++)
		view->sets[port] = set_of(view, (struct key_class *)classes->data, class_of[port]);
}

static bool holds_any(const struct pkey_set *set, const GArray *pkeys)
{
	for (uint32_t i = 0; pkeys && i < set->count; i++)
		if (ranges_contain(pkeys, set->keys[i] & ~PKEY_FULL_MEMBER))
			return true;
	return false;
}

static void find_groups(struct policy_view *view, const struct fabric *fabric, const GArray *ends)
{
	const GPtrArray *groups = view->policy->groups;

	view->group_bytes = (groups->len + 7) / 8;
	view->groups = g_malloc0_n(fabric->port_count, view->group_bytes);
	for (unsigned index = 0; index < groups->len; index++) {
		const struct port_group *group = groups->pdata[index];

		for (unsigned i = 0; i < ends->len; i++) {
			port_id port = g_array_index(ends, port_id, i);

			if (port_group_has(group, fabric, port) ||
			    holds_any(view->sets[port], group->pkeys))
				view->groups[port * view->group_bytes + index / 8] |= 1
										      << index % 8;
		}
	}
}

struct policy_view *policy_view_new(const struct policy *policy, const struct fabric *fabric)
{
	struct policy_view *view = g_atomic_rc_box_new0(struct policy_view);
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(port_id));

	view->policy = policy;
	view->port_count = fabric->port_count;
	view->sets = g_new(const struct pkey_set *, fabric->port_count);
	view->distinct = g_ptr_array_new_with_free_func(g_free);
	view->forbidden = qos_level_new("no virtual fabric", (struct origin){ 0 });
	ranges_add(&view->forbidden->pkeys, 0, 0);
	for (port_id port = 0; port < fabric->port_count; port++)
		if (port_is_live_end(fabric, port))
			g_array_append_val(ends, port);
	find_keys(view, fabric, ends);
	find_groups(view, fabric, ends);
	return view;
}

struct policy_view *policy_view_ref(const struct policy_view *view)
{
	return g_atomic_rc_box_acquire((struct policy_view *)view);
}

static void release(void *box)
{
	struct policy_view *view = box;

	g_free(view->sets);
	g_ptr_array_unref(view->distinct);
	g_free(view->groups);
	qos_level_free(view->forbidden);
}

void policy_view_free(struct policy_view *view)
{
	if (view)
		g_atomic_rc_box_release_full(view, release);
}

const struct pkey_set *policy_view_pkeys(const struct policy_view *view, port_id port)
{
	return port < view->port_count ? view->sets[port] : view->distinct->pdata[0];
}

static enum partition_membership membership_in(const struct pkey_set *set, uint16_t pkey)
{
	unsigned wanted = preference(pkey), low = 0, membership = PARTITION_NONE;

	for (unsigned high = set->count; low < high;) {
		unsigned middle = (low + high) / 2;

		if (preference(set->keys[middle]) < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < set->count && preference(set->keys[low]) == wanted; low++)
		membership |=
			set->keys[low] & PKEY_FULL_MEMBER ? PARTITION_FULL : PARTITION_LIMITED;
	return membership;
}

enum partition_membership policy_view_membership(const struct policy_view *view, port_id port,
						 uint16_t pkey)
{
	return membership_in(policy_view_pkeys(view, port), pkey);
}

static bool compatible(enum partition_membership a, enum partition_membership b)
{
	return a && b && (a | b) & PARTITION_FULL;
}

bool policy_view_may_talk(const struct policy_view *view, port_id a, port_id b, uint16_t pkey)
{
	return compatible(policy_view_membership(view, a, pkey),
			  policy_view_membership(view, b, pkey));
}

uint16_t policy_view_shared_pkey(const struct policy_view *view, port_id a, port_id b,
				 const GArray *allowed)
{
	const struct pkey_set *own = policy_view_pkeys(view, a),
			      *other = policy_view_pkeys(view, b);

	for (uint32_t i = 0, j = 0; i < own->count && j < other->count;) {
		uint16_t key = own->keys[i], theirs = other->keys[j];

		if (preference(theirs) < preference(key))
			j++;
		else if (preference(theirs) == preference(key) &&
			 (key | theirs) & PKEY_FULL_MEMBER &&
			 (!allowed || ranges_contain(allowed, key & ~PKEY_FULL_MEMBER)))
			return key;
		else
			i++;
	}
	return 0;
}

bool policy_view_in_group(const struct policy_view *view, port_id port, unsigned group)
{
	return port < view->port_count &&
	       view->groups[port * view->group_bytes + group / 8] >> group % 8 & 1;
}

static bool port_fits(const struct policy_view *view, const GArray *groups, port_id port)
{
	for (unsigned i = 0; groups && i < groups->len; i++)
		if (policy_view_in_group(view, port, g_array_index(groups, unsigned, i)))
			return true;
	return !groups;
}

static bool field_fits(const GArray *ranges, bool stated, uint64_t value)
{
	return !ranges || (stated && ranges_contain(ranges, value));
}

static bool rule_matches(const struct policy_view *view, const struct qos_rule *rule,
			 const struct path_request *request)
{
	return field_fits(rule->service_ids, request->has_service_id, request->service_id) &&
	       field_fits(rule->classes, request->has_qos_class, request->qos_class) &&
	       field_fits(rule->pkeys, request->has_pkey, request->pkey & ~PKEY_FULL_MEMBER) &&
	       port_fits(view, rule->sources, request->source) &&
	       port_fits(view, rule->destinations, request->destination);
}

const struct qos_level *policy_view_level(const struct policy_view *view,
					  const struct path_request *request)
{
	const struct policy *policy = view->policy;

	for (unsigned i = 0; i < policy->virtual_fabrics->len; i++) {
		const struct virtual_fabric *fabric = policy->virtual_fabrics->pdata[i];

		if (policy_view_fabric_carries(view, fabric, request))
			return &fabric->level;
	}
	if (policy->virtual_fabrics->len)
		return view->forbidden;
	for (unsigned i = 0; i < policy->qos_rules->len; i++) {
		const struct qos_rule *rule = policy->qos_rules->pdata[i];

		if (rule_matches(view, rule, request))
			return rule->level;
	}
	return policy->qos_default;
}

enum partition_membership policy_view_fabric_membership(const struct policy_view *view,
							const struct virtual_fabric *fabric,
							port_id port)
{
	if (policy_view_in_group(view, port, fabric->full))
		return PARTITION_FULL;
	return policy_view_in_group(view, port, fabric->limited) ? PARTITION_LIMITED
								 : PARTITION_NONE;
}

bool policy_view_fabric_carries(const struct policy_view *view, const struct virtual_fabric *fabric,
				const struct path_request *request)
{
	if (request->has_pkey && (request->pkey & ~PKEY_FULL_MEMBER) != fabric->pkey)
		return false;
	if (request->has_sl && request->sl != fabric->level.sl &&
	    request->sl != fabric->response_sl)
		return false;
	return compatible(policy_view_fabric_membership(view, fabric, request->source),
			  policy_view_fabric_membership(view, fabric, request->destination)) &&
	       (!request->has_service_id ||
		virtual_fabric_has_service(view->policy->virtual_fabrics, fabric,
					   request->service_id));
}
