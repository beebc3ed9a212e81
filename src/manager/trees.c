#include "manager/trees.h"

#include "manager/observe.h"
#include "manager/unicast.h"
#include "route/multicast.h"
#include "route/update.h"
#include "wire/ib_smp.h"

/* A piece of a switch's table, which one packet carries, is block * POSITIONS + position. */
enum { POSITIONS = 16, PIECE_SIZE = 64 };

struct group {
	GHashTable *members;		 /* port_id to enum membership; NULL if none */
	struct multicast_tree *in_force; /* once the stage under way is over */
	struct multicast_tree *next;
	bool stale; /* `next` does not fit the members */
};

struct trees {
	GArray *all;   /* struct group; never shrinks, so that blocks once used stay known */
	GArray *reach; /* by switch_index: the blocks up to the last that a tree ever had a port in
			*/
	struct forest *forest;
	bool forest_moved; /* since the trees in force were made */
	bool top_raised;
	uint32_t found_blocks; /* that switches had in use when we came */
	GArray *found_ports; /* port_id: those of the first block's groups, until there is a forest
			      */
};

static struct group *group_at(const struct trees *trees, uint32_t number)
{
	return &g_array_index(trees->all, struct group, number);
}

static void clear_group(void *element)
{
	struct group *group = element;

	g_clear_pointer(&group->members, g_hash_table_unref);
	multicast_tree_unref(group->in_force);
	multicast_tree_unref(group->next);
}

struct trees *trees_new(void)
{
	struct trees *trees = g_new0(struct trees, 1);

	trees->all = g_array_new(false, true, sizeof(struct group));
	g_array_set_clear_func(trees->all, clear_group);
	trees->reach = g_array_new(false, true, sizeof(uint32_t));
	trees->found_ports = g_array_new(false, false, sizeof(port_id));
	return trees;
}

void trees_free(struct trees *trees)
{
	g_array_unref(trees->all);
	g_array_unref(trees->reach);
	g_array_unref(trees->found_ports);
	forest_unref(trees->forest);
	g_free(trees);
}

void manager_set_membership(struct manager *manager, uint32_t group, port_id end_port,
			    enum membership membership)
{
	GArray *all = manager->trees->all;

	g_array_set_size(all, MAX(all->len, group + 1));
	struct group *changed = group_at(manager->trees, group);

	if (!changed->members)
		changed->members = g_hash_table_new(NULL, NULL);
	if (membership)
		g_hash_table_insert(changed->members, GUINT_TO_POINTER(end_port),
				    GUINT_TO_POINTER(membership));
	else
		g_hash_table_remove(changed->members, GUINT_TO_POINTER(end_port));
	if (!g_hash_table_size(changed->members))
		g_clear_pointer(&changed->members, g_hash_table_unref);
	changed->stale = true;
	round_request(manager, REASON_MEMBERS);
}

static void release_tree(void *tree)
{
	multicast_tree_unref(tree);
}

GPtrArray *trees_in_force(const struct manager *manager)
{
	const struct trees *trees = manager->trees;
	GPtrArray *list = g_ptr_array_new_full(trees->all->len, release_tree);

	for (uint32_t i = 0; i < trees->all->len; i++)
		g_ptr_array_add(list, multicast_tree_ref(group_at(trees, i)->in_force));
	return list;
}

void trees_set_forest(struct manager *manager, const struct forest *forest)
{
	struct trees *trees = manager->trees;

	trees->forest_moved |= trees->forest && !forest_equal(trees->forest, forest);
	forest_unref(trees->forest);
	trees->forest = forest_ref(forest);
	g_array_set_size(trees->found_ports, 0);
	/* Members may have moved too. */
	for (uint32_t i = 0; i < trees->all->len; i++)
		group_at(trees, i)->stale = true;
}

static bool has_top(const struct manager *manager, node_id node)
{
	const struct fabric *fabric = manager->fabric;

	return fabric->dialect == DIALECT_OPA ||
	       (manager->options->use_mfttop &&
		fabric->ports[fabric->nodes[node].port0].capabilities & CAP_MULTICAST_TOP);
}

/* What lies above a switch's top is dead, so it need not know of the groups that pass it by. */
static uint32_t blocks_in_use(const struct manager *manager, node_id node)
{
	const struct trees *trees = manager->trees;
	const struct node *device = &manager->fabric->nodes[node];
	unsigned per_block = manager->dialect->multicast.groups;
	/* Without a top, stale entries are live: the first block is put right even with no group.
	 */
	uint32_t blocks = MAX((trees->all->len + per_block - 1) / per_block, 1);

	if (has_top(manager, node))
		blocks = device->switch_index < trees->reach->len
				 ? g_array_index(trees->reach, uint32_t, device->switch_index)
				 : 0;
	return MIN(MAX(blocks, trees->found_blocks),
		   (device->multicast_capacity + per_block - 1) / per_block);
}

static void note_reach(const struct manager *manager, uint32_t number,
		       const struct multicast_tree *tree)
{
	GArray *reach = manager->trees->reach;
	uint32_t blocks = number / manager->dialect->multicast.groups + 1;

	g_array_set_size(reach, manager->fabric->switch_count);
	for (uint32_t i = 0; tree && i < tree->port_count; i++) {
		uint32_t *known = &g_array_index(
			reach, uint32_t, port_node(manager->fabric, tree->ports[i])->switch_index);

		*known = MAX(*known, blocks);
	}
}

/* Whole blocks, so that most new groups need no SwitchInfo, and only those that are written. */
void trees_want_top(const struct manager *manager, node_id node, uint8_t *info)
{
	const struct manager_dialect *dialect = manager->dialect;
	const struct agent *agent = agent_of(manager, node);
	uint32_t count = MIN(agent->known_group_blocks * dialect->multicast.groups,
			     MIN(manager->fabric->nodes[node].multicast_capacity,
				 IB_PERMISSIVE_LID - IB_MULTICAST_LID_BASE));

	if (has_top(manager, node) && (count || !observe_is_live(manager, node)))
		wire_set(info, dialect->switch_info.multicast_top,
			 count ? multicast_lid(dialect->id, count - 1)
			       : dialect->multicast.no_groups_top);
}

bool trees_take_top_raised(struct manager *manager)
{
	bool raised = manager->trees->top_raised;

	manager->trees->top_raised = false;
	return raised;
}

static void compose_piece(const struct manager *manager, node_id node, uint32_t piece, bool of_next,
			  uint8_t *data)
{
	const struct multicast_layout *layout = &manager->dialect->multicast;
	uint32_t first = piece / POSITIONS * layout->groups;
	unsigned lowest = piece % POSITIONS * layout->position_ports;

	memset(data, 0, PIECE_SIZE);
	for (uint32_t i = 0; i < layout->groups && first + i < manager->trees->all->len; i++) {
		const struct group *group = group_at(manager->trees, first + i);
		struct port_mask mask = multicast_tree_mask(of_next ? group->next : group->in_force,
							    &manager->fabric->nodes[node]);

		wire_set(data, wire_item(WIRE_BITS(0, layout->position_ports), i),
			 mask.words[lowest / 64] >> lowest % 64);
	}
}

static void piece_written(struct manager *manager, const struct answer *answer)
{
	answer_accepted(manager, answer, "take its multicast table");
}

static void send_piece(struct manager *manager, node_id node, uint32_t piece, const uint8_t *data,
		       answer_fn *done)
{
	ask_send(manager, &(struct ask){ manager->fabric->nodes[node].port0,
					 data ? METHOD_SET : METHOD_GET, ATTR_MULTICAST_FORWARDING,
					 manager->dialect->multicast.modifier(piece / POSITIONS,
									      piece % POSITIONS),
					 data, data ? PIECE_SIZE : 0, done, piece });
}

static void mark_piece(struct manager *manager, node_id node, uint32_t piece)
{
	GArray **stale = &agent_of(manager, node)->stale_group_blocks;

	if (!*stale)
		*stale = g_array_new(false, false, sizeof piece);
	if (!(*stale)->len || g_array_index(*stale, uint32_t, (*stale)->len - 1) != piece)
		g_array_append_val(*stale, piece);
}

/* Somebody else's entries: keep for now only what the new trees have too. */
static void piece_read(struct manager *manager, const struct answer *answer)
{
	node_id node = manager->fabric->ports[answer->ask->port].node;
	uint8_t wanted[PIECE_SIZE], common[PIECE_SIZE];

	if (!answer_accepted(manager, answer, "give its multicast table"))
		return;
	compose_piece(manager, node, answer->ask->tag, true, wanted);
	for (size_t i = 0; i < PIECE_SIZE; i++)
		common[i] = wanted[i] & answer->data[i];
	if (memcmp(common, answer->data, PIECE_SIZE) != 0)
		send_piece(manager, node, answer->ask->tag, common, piece_written);
	if (memcmp(common, wanted, PIECE_SIZE) != 0)
		mark_piece(manager, node, answer->ask->tag);
}

static int by_value(const void *a, const void *b)
{
	return (int)(*(const uint32_t *)a - *(const uint32_t *)b);
}

static void write_marked(struct manager *manager, node_id node)
{
	g_autoptr(GArray) stale = g_steal_pointer(&agent_of(manager, node)->stale_group_blocks);
	uint8_t data[PIECE_SIZE];

	if (!stale)
		return;
	g_array_sort(stale, by_value);
	for (unsigned i = 0; i < stale->len; i++) {
		uint32_t piece = g_array_index(stale, uint32_t, i);

		if (i && piece == g_array_index(stale, uint32_t, i - 1))
			continue;
		compose_piece(manager, node, piece, false, data);
		send_piece(manager, node, piece, data, piece_written);
	}
}

/* A switch with traffic has its unknown blocks read; any other has them written with the graft. */
static void prune_switch(struct manager *manager, node_id node)
{
	struct agent *agent = agent_of(manager, node);
	unsigned positions = manager->fabric->nodes[node].port_count /
				     manager->dialect->multicast.position_ports +
			     1;
	bool live = observe_is_live(manager, node);

	write_marked(manager, node);
	manager->trees->top_raised |= agent->known_group_blocks < blocks_in_use(manager, node);
	for (; agent->known_group_blocks < blocks_in_use(manager, node);
	     agent->known_group_blocks++)
		for (unsigned position = 0; position < positions; position++) {
			uint32_t piece = agent->known_group_blocks * POSITIONS + position;

			if (live)
				send_piece(manager, node, piece, NULL, piece_read);
			else
				mark_piece(manager, node, piece);
		}
}

static void graft_switch(struct manager *manager, node_id node)
{
	write_marked(manager, node);
	unicast_write_switch_info(manager, node, observe_switch_info);
}

static void plan_switches(struct manager *manager, plan_fn *plan)
{
	const struct fabric *fabric = manager->fabric;

	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		struct agent *agent = agent_of(manager, fabric->switches[i]);

		if (fabric->nodes[fabric->switches[i]].present && !agent->failed) {
			channel_plan(&agent->channel, plan);
		} else if (agent->stale_group_blocks) {
			g_clear_pointer(&agent->stale_group_blocks, g_array_unref);
			agent->known_group_blocks = 0;
		}
	}
}

/* Takes over `tree`, and marks the pieces in which it differs from the one in force. */
static void put_in_force(struct manager *manager, uint32_t number, struct multicast_tree *tree)
{
	const struct multicast_layout *layout = &manager->dialect->multicast;
	struct group *group = group_at(manager->trees, number);
	const struct multicast_tree *old = group->in_force;
	uint32_t old_count = old && old != tree ? old->port_count : 0;
	uint32_t new_count = tree && old != tree ? tree->port_count : 0;

	for (uint32_t i = 0, j = 0; i < old_count || j < new_count;) {
		port_id was = i < old_count ? old->ports[i] : NO_PORT;
		port_id now = j < new_count ? tree->ports[j] : NO_PORT;
		const struct port *port = &manager->fabric->ports[MIN(was, now)];

		i += was <= now;
		j += now <= was;
		if (was != now &&
		    number / layout->groups < agent_of(manager, port->node)->known_group_blocks)
			mark_piece(manager, port->node,
				   number / layout->groups * POSITIONS +
					   port->number / layout->position_ports);
	}
	multicast_tree_unref(old);
	group->in_force = tree;
}

/* True if a switch with traffic has a table that we have not seen. */
static bool note_foreign_tables(struct manager *manager)
{
	const struct manager_dialect *dialect = manager->dialect;
	const struct fabric *fabric = manager->fabric;
	uint32_t *found = &manager->trees->found_blocks, first = multicast_lid(dialect->id, 0);
	bool any = false;

	fabric_each_node(node, fabric) {
		if (fabric->nodes[node].type != NODE_SWITCH ||
		    agent_of(manager, node)->known_group_blocks || !observe_is_live(manager, node))
			continue;
		uint32_t top =
			has_top(manager, node)
				? held_field(manager, fabric->nodes[node].port0, HELD_SWITCH_INFO,
					     dialect->switch_info.multicast_top)
				: first;

		if (top >= first) {
			*found = MAX(*found,
				     MIN(top - first, UINT16_MAX) / dialect->multicast.groups + 1);
			any = true;
		}
	}
	return any;
}

static void note_found_ports(struct manager *manager, const struct answer *answer)
{
	const struct multicast_layout *layout = &manager->dialect->multicast;
	const struct node *node = port_node(manager->fabric, answer->ask->port);
	unsigned lowest = answer->ask->tag * layout->position_ports;
	uint64_t ports = 0;

	if (!answer_accepted(manager, answer, "give its multicast table"))
		return;
	for (uint32_t i = 0; i < layout->groups; i++)
		ports |= wire_get(answer->data, wire_item(WIRE_BITS(0, layout->position_ports), i));
	node_each_port(port, node) {
		unsigned bit = port - node->port0 - lowest;

		if (bit < layout->position_ports && ports >> bit & 1)
			g_array_append_val(manager->trees->found_ports, port);
	}
}

static void survey_switch(struct manager *manager, node_id node)
{
	unsigned last = manager->fabric->nodes[node].port_count /
			manager->dialect->multicast.position_ports;

	for (unsigned position = 0; position <= last && observe_is_live(manager, node); position++)
		send_piece(manager, node, position, NULL, note_found_ports);
}

/* The first block has the broadcast groups, whose trees show the forest that all are parts of. */
enum stage_result trees_survey(struct manager *manager)
{
	g_array_set_size(manager->trees->found_ports, 0);
	if (!manager->trees->forest && note_foreign_tables(manager))
		plan_switches(manager, survey_switch);
	return STAGE_NEXT;
}

struct multicast_tree *trees_found(const struct manager *manager)
{
	const GArray *ports = manager->trees->found_ports;

	return ports->len ? multicast_tree_new((const port_id *)(void *)ports->data, ports->len)
			  : NULL;
}

enum stage_result trees_clear(struct manager *manager)
{
	const struct update *update = unicast_update(manager);
	bool all =
		(note_foreign_tables(manager) && update->write_count) || update->clear_trees_first;

	if (!all && !update->prune_first)
		return STAGE_NEXT;
	for (uint32_t i = 0; i < manager->trees->all->len; i++) {
		struct group *group = group_at(manager->trees, i);

		put_in_force(manager, i,
			     all ? NULL : multicast_without(group->in_force, update->prune_first));
		multicast_tree_unref(g_steal_pointer(&group->next));
		group->stale = true;
	}
	plan_switches(manager, prune_switch);
	return STAGE_NEXT;
}

static struct multicast_tree *route_group(const struct manager *manager, const struct group *group)
{
	/* Whoever sends to a group joins it, and IPv6 gives each host a group that nobody else
	 * does. */
	if (!group->members || g_hash_table_size(group->members) < 2)
		return NULL;
	g_autofree struct multicast_member *members =
		g_new(struct multicast_member, g_hash_table_size(group->members));
	GHashTableIter each;
	void *port, *membership;
	uint32_t count = 0;

	g_hash_table_iter_init(&each, group->members);
	while (g_hash_table_iter_next(&each, &port, &membership))
		members[count++] = (struct multicast_member){
			GPOINTER_TO_UINT(port), GPOINTER_TO_UINT(membership) == MEMBER_RECEIVES
		};
	return multicast_route(manager->trees->forest, manager->fabric, members, count);
}

static bool any_table_is_known(const struct manager *manager)
{
	for (uint32_t i = 0; i < manager->fabric->switch_count; i++)
		if (agent_of(manager, manager->fabric->switches[i])->known_group_blocks)
			return true;
	return false;
}

enum stage_result trees_prune(struct manager *manager)
{
	struct trees *trees = manager->trees;

	if (!trees->forest || unicast_is_unfinished(manager))
		return STAGE_END_ROUND;
	bool known = any_table_is_known(manager);

	for (uint32_t i = 0; i < trees->all->len; i++) {
		struct group *group = group_at(trees, i);

		if (group->stale) {
			multicast_tree_unref(group->next);
			group->next = route_group(manager, group);
			note_reach(manager, i, group->next);
			group->stale = false;
		}
		/* Tables that are about to be read then show by themselves what the graft has to
		 * write. */
		if (!known)
			put_in_force(manager, i, multicast_tree_ref(group->next));
		else if (trees->forest_moved)
			put_in_force(manager, i, multicast_common(group->in_force, group->next));
	}
	plan_switches(manager, prune_switch);
	return STAGE_NEXT;
}

enum stage_result trees_graft(struct manager *manager)
{
	struct trees *trees = manager->trees;

	/* A switch that has kept a branch of an old tree could close a loop with the new one. */
	fabric_each_node(node, manager->fabric)
		if (trees->forest_moved && agent_of(manager, node)->failed &&
		    manager->fabric->nodes[node].type == NODE_SWITCH &&
		    observe_is_live(manager, node))
			return STAGE_END_ROUND;
	trees->forest_moved = false;
	for (uint32_t i = 0; i < trees->all->len; i++)
		put_in_force(manager, i, multicast_tree_ref(group_at(trees, i)->next));
	plan_switches(manager, graft_switch);
	return STAGE_NEXT;
}
