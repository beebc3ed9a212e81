#include "manager/discovery.h"

#include "manager/observe.h"
#include "manager/paths.h"
#include "manager/quarantine.h"

/* Well above a full subnet, and low enough that a device which invents neighbours cannot hurt. */
enum { MAX_NODES = 1 << 18, MAX_PORTS = 1 << 22 };

enum { SILENCES_TO_LEAVE_ALONE = 4 };

/* What a NodeInfo says. */
struct sighting {
	const uint8_t *info;
	uint64_t guid, port_guid;
	unsigned type, port_count, number;
};

static struct sighting sighting_of(const struct manager *manager, const uint8_t *info)
{
	const struct node_fields *fields = &manager->dialect->node;

	return (struct sighting){ info,
				  wire_get(info, fields->guid),
				  wire_get(info, fields->port_guid),
				  wire_get(info, fields->type),
				  wire_get(info, fields->port_count),
				  wire_get(info, fields->local_port) };
}

static const char *nonsense_in(const struct sighting *seen, bool is_home)
{
	if (!seen->guid || !seen->port_guid)
		return "its GUID is zero";
	if (seen->type < NODE_ADAPTER || seen->type > NODE_ROUTER)
		return "it is neither adapter, switch nor router";
	if (!seen->port_count || seen->port_count > NODE_MAX_PORTS)
		return "its port count is impossible";
	if (seen->number > seen->port_count ||
	    (!seen->number && !(is_home && seen->type == NODE_SWITCH)))
		return "it answers through a port that it does not have";
	return NULL;
}

/* Makes the node present, knowing nothing of it, whether it is new or has returned. */
static node_id enter_node(struct manager *manager, const struct sighting *seen, port_id via)
{
	struct fabric *fabric = manager->fabric;
	node_id id = fabric_find_node(fabric, seen->guid);

	/* It gets its old place again if it still has the same shape. */
	if (id != NO_NODE)
		fabric_forget_node(fabric, id);
	id = fabric_add_node(fabric, seen->type, seen->guid, seen->port_count);
	if (id == manager->agents->len)
		g_ptr_array_add(manager->agents, g_new0(struct agent, 1));
	g_array_set_size(manager->notes, fabric->port_count);

	struct node *node = &fabric->nodes[id];
	struct agent *agent = agent_of(manager, id);
	const struct node_fields *fields = &manager->dialect->node;

	memset(notes_of(manager, node->port0), 0,
	       (node->port_count + 1) * sizeof(struct port_notes));
	g_clear_pointer(&agent->stale_group_blocks, g_array_unref);
	*agent = (struct agent){ .via = via,
				 .slow = via == NO_PORT || notes_of(manager, via)->slow };
	channel_init(&agent->channel, manager, id);
	node->system_guid = wire_get(seen->info, fields->system_guid);
	node->vendor_id = wire_get(seen->info, fields->vendor_id);
	node->device_id = wire_get(seen->info, fields->device_id);
	node->revision = wire_get(seen->info, fields->revision);
	node->pkey_capacity = wire_get(seen->info, fields->partition_cap);
	round_touch(manager, id);
	return id;
}

static void enter_end_port(struct manager *manager, port_id end, const struct sighting *seen)
{
	fabric_set_port_guid(manager->fabric, end, seen->port_guid);
	held_set(manager->fabric, end, HELD_NODE_INFO, seen->info, manager->dialect->node.size);
}

bool discovery_begin(struct manager *manager, const uint8_t *node_info)
{
	struct sighting seen = sighting_of(manager, node_info);

	if (nonsense_in(&seen, true))
		return false;
	node_id node = enter_node(manager, &seen, NO_PORT);

	manager->fabric->home =
		port_end(manager->fabric, manager->fabric->nodes[node].port0 + seen.number);
	enter_end_port(manager, manager->fabric->home, &seen);
	round_look(manager, node, LOOK_ALL);
	return true;
}

static struct quarantined candidate_for(const struct manager *manager, port_id port,
					const struct sighting *seen)
{
	struct quarantined candidate = { port, seen->guid };

	memcpy(candidate.node_info, seen->info, manager->dialect->node.size);
	return candidate;
}

static void connect(struct manager *manager, port_id near, port_id far)
{
	struct fabric *fabric = manager->fabric;
	port_id ends[] = { near, far };

	paths_cut(manager, far);
	fabric_connect(fabric, near, far);
	for (int i = 0; i < 2; i++) {
		struct port_notes *notes = notes_of(manager, ends[i]);

		quarantine_release(manager, ends[i]);
		notes->far_guid = port_node(fabric, ends[1 - i])->guid;
		notes->far_number = fabric->ports[ends[1 - i]].number;
		notes->doubts = 0;
		notes->probing &= !notes->silent;
		notes->silent = false;
		round_touch(manager, fabric->ports[ends[i]].node);
	}
	if (manager->snapshot && port_is_on_switch(fabric, near) && port_is_on_switch(fabric, far))
		round_request(manager, REASON_REBALANCE);
	journal_write(manager->journal, manager->snapshot ? JOURNAL_INFO : JOURNAL_DETAIL,
		      "link-up", "the link from %s to %s is up", say_port(manager, near),
		      say_port(manager, far));
}

static bool points_at(const struct manager *manager, port_id from, port_id to)
{
	const struct port_notes *notes = notes_of(manager, from);

	return notes->far_guid == port_node(manager->fabric, to)->guid &&
	       notes->far_number == manager->fabric->ports[to].number;
}

/* The live end port that has this GUID already, unless it is the one in question. */
static port_id rival_for_port_guid(const struct manager *manager, const struct sighting *seen)
{
	const struct fabric *fabric = manager->fabric;
	port_id rival = fabric_find_port(fabric, seen->port_guid);

	if (rival == NO_PORT || !port_is_live_end(fabric, rival))
		return NO_PORT;
	return port_node(fabric, rival)->guid == seen->guid &&
			       (seen->type == NODE_SWITCH ||
				fabric->ports[rival].number == seen->number)
		       ? NO_PORT
		       : rival;
}

static bool admissible(struct manager *manager, port_id port, const struct sighting *seen)
{
	const struct fabric *fabric = manager->fabric;
	struct quarantined candidate = candidate_for(manager, port, seen);
	const char *nonsense = nonsense_in(seen, false);
	node_id known = fabric_find_node(fabric, seen->guid);
	port_id rival = rival_for_port_guid(manager, seen);

	if (known != NO_NODE && fabric->nodes[known].present &&
	    (fabric->nodes[known].type != seen->type ||
	     fabric->nodes[known].port_count != seen->port_count))
		rival = port_end(fabric, fabric->nodes[known].port0 + 1);
	if (known == NO_NODE &&
	    (fabric->node_count >= MAX_NODES || fabric->port_count >= MAX_PORTS))
		nonsense = "the subnet has more nodes or ports than any real one";
	if (nonsense)
		g_strlcpy(candidate.why, nonsense, sizeof candidate.why);
	else if (rival != NO_PORT)
		quarantine_twin(manager, candidate, rival);
	else if (!manager->dialect->admit || manager->dialect->admit(manager, &candidate))
		return true;
	if (candidate.why[0])
		quarantine_add(manager, &candidate);
	return false;
}

static void meet(struct manager *manager, port_id port, const struct sighting *seen)
{
	struct fabric *fabric = manager->fabric;
	port_id peer = fabric->ports[port].peer;

	notes_of(manager, port)->far_guid = seen->guid;
	notes_of(manager, port)->far_number = seen->number;
	if (peer != NO_PORT && points_at(manager, port, peer)) {
		notes_of(manager, port)->doubts = 0;
		return;
	}
	unsigned swaps = peer == NO_PORT ? 0 : notes_of(manager, port)->doubts + 1;

	paths_cut(manager, port);
	if (!port_node(fabric, port)->present || !admissible(manager, port, seen))
		return;
	if (swaps >= DOUBTS_TO_CONVICT) {
		quarantine_convict(manager, port, seen->guid,
				   "it gives another GUID each time it is asked");
		return;
	}
	notes_of(manager, port)->far_guid = seen->guid;

	node_id node = fabric_find_node(fabric, seen->guid);
	bool is_new = node == NO_NODE || !fabric->nodes[node].present;

	if (is_new)
		node = enter_node(manager, seen, port);
	port_id far = fabric->nodes[node].port0 + seen->number;
	bool speaks_for_itself = seen->type == NODE_SWITCH || far == fabric->home;

	if (!is_new && (speaks_for_itself ? !points_at(manager, far, port)
					  : fabric->ports[far].peer != NO_PORT))
		return; /* disputes_settle() takes it up, unless the far end's probe agrees first
			 */
	if (is_new || !speaks_for_itself) {
		enter_end_port(manager, port_end(fabric, far), seen);
		agent_of(manager, node)->look = LOOK_ALL;
		channel_plan(&agent_of(manager, node)->channel, observe_node);
	}
	connect(manager, port, far);
	notes_of(manager, port)->doubts = swaps;
}

static void scouted(struct manager *manager, const struct answer *answer)
{
	struct port_notes *notes = notes_of(manager, answer->ask->port);
	port_id port = answer->ask->port;

	if (!notes->silent || !port_node(manager->fabric, port)->present)
		return;
	notes->probing = false;
	if (answer->data && !answer->status) {
		notes->silent = false;
		notes->slow = true;
		round_look(manager, manager->fabric->ports[port].node, LOOK_ALL);
	} else if (answer->ask->tag) {
		journal_write(manager->journal, JOURNAL_WARNING, "silent",
			      "the link of %s is up, but nothing answers beyond it; check that "
			      "node's firmware, and whether it has an M_Key",
			      say_port(manager, port));
	}
}

static void send_probe(struct manager *manager, port_id port, answer_fn *done, bool tag)
{
	notes_of(manager, port)->probing = true;
	ask_send(manager, &(struct ask){ port, METHOD_GET, ATTR_NODE_INFO, .done = done, .tag = tag,
					 .beyond = true, .background = done == scouted });
}

void discovery_fall_silent(struct manager *manager, port_id port)
{
	port_id peer = manager->fabric->ports[port].peer;

	paths_cut(manager, port);
	/* If that was the way to this node, only the other end can still ask. */
	if (peer != NO_PORT && !port_node(manager->fabric, port)->present)
		port = peer;
	struct port_notes *notes = notes_of(manager, port);

	notes->far_guid = 0;
	notes->silent = true;
	notes->slow = false;
	/* One that answers probes and nothing else would come and go without pause. Polls still
	 * ask. */
	if (notes->silences == SILENCES_TO_LEAVE_ALONE)
		return;
	notes->silences++;
	if (port_node(manager->fabric, port)->present && !notes->probing)
		send_probe(manager, port, scouted, true);
}

static void probed(struct manager *manager, const struct answer *answer)
{
	port_id port = answer->ask->port;

	notes_of(manager, port)->probing = false;
	if (!port_node(manager->fabric, port)->present ||
	    manager->fabric->ports[port].state < PORT_INIT)
		return;
	if (answer->data && !answer->status) {
		struct sighting seen = sighting_of(manager, answer->data);

		meet(manager, port, &seen);
	} else {
		discovery_fall_silent(manager, port);
	}
}

void discovery_probe(struct manager *manager, port_id port)
{
	const struct port_notes *notes = notes_of(manager, port);
	uint8_t info[sizeof((struct quarantined *)NULL)->node_info];

	if (notes->probing)
		return;
	if (!notes->silent && manager->dialect->recall &&
	    manager->dialect->recall(manager, port, info)) {
		struct sighting seen = sighting_of(manager, info);

		meet(manager, port, &seen);
	} else {
		send_probe(manager, port, notes->silent ? scouted : probed, false);
	}
}

void discovery_link_down(struct manager *manager, port_id port)
{
	struct port_notes *notes = notes_of(manager, port);

	paths_cut(manager, port);
	quarantine_release(manager, port);
	/* The answer to a probe in the background will be ignored, so it must not be waited for. */
	*notes = (struct port_notes){ .probing = notes->probing && !notes->silent };
}

void discovery_restart(struct manager *manager, bool distrust)
{
	struct fabric *fabric = manager->fabric;

	fabric_each_port(port, fabric) {
		notes_of(manager, port)->far_guid = 0;
		notes_of(manager, port)->refusals = 0;
		if (distrust)
			fabric->ports[port].lid = 0;
	}
	fabric_each_node(node, fabric) {
		if (distrust)
			observe_forget_settings(manager, node);
		round_look(manager, node, LOOK_ALL);
	}
}
