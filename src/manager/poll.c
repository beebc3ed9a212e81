/*
 * A trap can die with the link that it reports, and the manager's own link sends none. So the local
 * port is read every second, and each switch's change flag every sweep_interval. All of it runs in
 * the background, and only ever asks for a look.
 */
#include "manager/discovery.h"
#include "manager/observe.h"
#include "manager/peers.h"
#include "manager/shun.h"

#define TICK SECONDS
#define STRAGGLER_TIME (5 * SECONDS)

/* Long enough for every reader to have seen it go. */
#define KEEP_ABSENT_NODES (600 * SECONDS)

static void switch_polled(struct manager *manager, const struct answer *answer)
{
	const struct switch_fields *fields = &manager->dialect->switch_info;
	port_id port0 = answer->ask->port;

	if (!port_node(manager->fabric, port0)->present)
		return;
	if (!answer->data || answer->status || wire_get(answer->data, fields->state_change) ||
	    (!round_is_running(manager) &&
	     wire_get(answer->data, fields->linear_top) !=
		     held_field(manager, port0, HELD_SWITCH_INFO, fields->linear_top)))
		round_look(manager, manager->fabric->ports[port0].node, LOOK_ALL);
}

static void home_polled(struct manager *manager, const struct answer *answer)
{
	const struct port_fields *fields = &manager->dialect->port;
	const wire_field telling[] = { fields->state, fields->lid, fields->sm_lid };
	port_id home = manager->fabric->home;

	for (size_t i = 0; i < G_N_ELEMENTS(telling) && answer->data && !answer->status &&
			   !round_is_running(manager);
	     i++)
		if (wire_get(answer->data, telling[i]) !=
		    held_field(manager, home, HELD_PORT_INFO, telling[i]))
			round_look(manager, manager->fabric->ports[home].node, LOOK_ALL);
}

/* The first try of a resent block may have been only late, and have landed on a newer one. */
static void doubt_table(struct manager *manager, node_id node)
{
	struct agent *agent = agent_of(manager, node);

	if (!agent->channel.table_resent_at ||
	    manager->polled_at - agent->channel.table_resent_at < STRAGGLER_TIME)
		return;
	agent->channel.table_resent_at = 0;
	agent->table_known = false;
	agent->known_group_blocks = 0;
	round_touch(manager, node);
	round_look(manager, node, LOOK_PORTS);
	round_request(manager, REASON_CHANGE);
}

static void poll_fabric(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;

	manager->polled_at = loop_now(manager->loop);
	peers_poll(manager, false);
	if (manager->keys_unsaved)
		round_request(manager, REASON_CHANGE);
	if (manager->options->force_heavy_sweep || manager->sweep_wanted) {
		manager->sweep_wanted = false;
		discovery_restart(manager, false);
		return;
	}
	for (node_id id = 0; id < fabric->node_count; id++) {
		const struct node *node = &fabric->nodes[id];

		if (node->present && node->type == NODE_SWITCH)
			ask_send(manager,
				 &(struct ask){ node->port0, METHOD_GET, ATTR_SWITCH_INFO,
						.done = switch_polled, .background = true });
		if (node->present)
			doubt_table(manager, id);
		if (!node->present && node->guid &&
		    manager->polled_at - agent_of(manager, id)->absent_at > KEEP_ABSENT_NODES)
			fabric_forget_node(fabric, id);
	}
	fabric_each_port(port, fabric)
		if (notes_of(manager, port)->silent)
			discovery_probe(manager, port);
}

static void tick(void *context)
{
	struct manager *manager = context;
	port_id home = manager->fabric->home;
	enum sm_state state = manager_state(manager);
	uint64_t interval = manager->options->sweep_interval * SECONDS;

	poll_start(manager);
	if (round_is_running(manager) || (state != SM_MASTER && state != SM_DISCOVERING))
		return;
	shun_expire(manager);
	peers_poll(manager, true);
	fabric_each_node(node, manager->fabric)
		if (agent_of(manager, node)->look)
			round_request(manager, REASON_LOOK);
	if (!manager->polled_at ||
	    (interval && loop_now(manager->loop) - manager->polled_at >= interval &&
	     !mad_pacer_in_flight(manager->background)))
		poll_fabric(manager);
	ask_send(manager, &(struct ask){ home, METHOD_GET, ATTR_PORT_INFO,
					 manager->dialect->port_modifier(manager, home),
					 .done = home_polled, .background = true });
}

void poll_start(struct manager *manager)
{
	loop_timer_start(manager->loop, &manager->poll_timer, TICK, tick, manager);
}

void poll_soon(struct manager *manager)
{
	manager->polled_at = 0;
}
