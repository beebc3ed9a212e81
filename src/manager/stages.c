/* The stages of a round, in the order that hardware demands. A barrier follows each. */
#include "fabric/lid_space.h"
#include "manager/discovery.h"
#include "manager/election.h"
#include "manager/keys.h"
#include "manager/observe.h"
#include "manager/ports.h"
#include "manager/shun.h"
#include "manager/trees.h"
#include "manager/unicast.h"
#include "route/update.h"

/* Traps that keep coming must not keep the round from writing. */
enum { MOST_LOOKS = 8, MOST_DISPUTES = 32 };

static enum stage_result observe(struct manager *manager)
{
	bool looking = false;

	fabric_each_node(node, manager->fabric) {
		struct agent *agent = agent_of(manager, node);

		if (agent->look && !agent->failed && round_repeats(manager) < MOST_LOOKS) {
			channel_plan(&agent->channel, observe_node);
			looking = true;
		}
	}
	if (looking ||
	    (round_repeats(manager) < MOST_DISPUTES && disputes_settle(manager) == STAGE_AGAIN))
		return STAGE_AGAIN;
	if (manager->outstanding)
		return STAGE_AGAIN;
	manager->home_bounced = false;
	enum stage_result decision = election_decide(manager);

	if (decision != STAGE_NEXT)
		return decision;
	return round_repeats(manager) < MOST_DISPUTES && observe_clear_changes(manager)
		       ? STAGE_AGAIN
		       : STAGE_NEXT;
}

/* A manager that only reads takes the LIDs as they are. */
static enum stage_result take_lids(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;

	fabric_each_port(port, fabric) {
		uint32_t lid =
			held_field(manager, port, HELD_PORT_INFO, manager->dialect->port.lid);

		if (port_is_live_end(fabric, port) && lid <= lid_ceiling(fabric->dialect)) {
			fabric->ports[port].lid = lid;
			fabric->ports[port].lmc = held_field(manager, port, HELD_PORT_INFO,
							     manager->dialect->port.lmc) %
						  8;
		}
	}
	fabric_index_lids(fabric);
	return unicast_read(manager);
}

static enum stage_result choose_lids(struct manager *manager)
{
	policy_view_free(manager->view);
	manager->view = policy_view_new(manager->policy, manager->fabric);
	return lids_assign(manager);
}

static enum stage_result plan_dirty(struct manager *manager, plan_fn *plan)
{
	if (plan)
		round_plan(manager, plan, true);
	return STAGE_NEXT;
}

static enum stage_result write_keys(struct manager *manager)
{
	return plan_dirty(manager, manager->dialect->write_keys);
}

static enum stage_result write_own_address(struct manager *manager)
{
	ports_write_addresses(manager, manager->fabric->ports[manager->fabric->home].node);
	return STAGE_NEXT;
}

static enum stage_result write_addresses(struct manager *manager)
{
	return plan_dirty(manager, ports_write_addresses);
}

/* If our own link has been down during this round, a standby may be writing tables by now. */
static enum stage_result check_home(struct manager *manager)
{
	if (!round_repeats(manager)) {
		observe_read_port(manager, manager->fabric->home);
		return STAGE_AGAIN;
	}
	if (!manager->home_bounced)
		return STAGE_NEXT;
	round_request(manager, REASON_CHANGE);
	return STAGE_END_ROUND;
}

static enum stage_result write_lanes(struct manager *manager)
{
	const struct tables *installed = unicast_installed(manager);

	if (unicast_wanted(manager)->lanes != (installed ? installed->lanes : NULL))
		fabric_each_node(node, manager->fabric)
			round_touch(manager, node);
	return plan_dirty(manager, manager->dialect->write_lanes);
}

/* Hosts ask as soon as they are Active or told to, and a new master's groups are not known yet. */
static enum stage_result publish_early(struct manager *manager)
{
	bool wanted = !manager->snapshot;

	for (port_id port = 0; port < manager->fabric->port_count && !wanted; port++)
		wanted = port_is_live_end(manager->fabric, port) &&
			 manager->fabric->ports[port].number &&
			 (manager->fabric->ports[port].state != PORT_ACTIVE ||
			  notes_of(manager, port)->reregister);
	if (wanted)
		manager_publish(manager, true);
	return STAGE_NEXT;
}

static enum stage_result write_links(struct manager *manager)
{
	return plan_dirty(manager, manager->dialect->write_links);
}

static enum stage_result reregister(struct manager *manager)
{
	return plan_dirty(manager, ports_reregister);
}

static enum stage_result arm(struct manager *manager)
{
	return plan_dirty(manager, manager->dialect->arm);
}

static enum stage_result activate(struct manager *manager)
{
	return plan_dirty(manager, manager->dialect->activate);
}

static enum stage_result confirm(struct manager *manager)
{
	return plan_dirty(manager, observe_confirm);
}

static enum stage_result write_extras(struct manager *manager)
{
	return plan_dirty(manager, manager->dialect->write_extras);
}

static enum stage_result adapt(struct manager *manager)
{
	return manager->dialect->adapt ? manager->dialect->adapt(manager) : STAGE_NEXT;
}

enum {
	ROUTES = REASON_CHANGE | REASON_REROUTE | REASON_REBALANCE,
	TREES = ROUTES | REASON_MEMBERS,
};

const struct stage managing_stages[] = {
	{ observe, PHASE_DISCOVER, ~0U & ~(REASON_MEMBERS | REASON_ALIASES) },
	{ choose_lids, PHASE_ADDRESS, REASON_CHANGE },
	{ shun_apply, PHASE_ADDRESS, REASON_CHANGE },
	{ keys_save, PHASE_ADDRESS, REASON_CHANGE },
	{ write_keys, PHASE_ADDRESS, REASON_CHANGE },
	{ write_own_address, PHASE_ADDRESS, REASON_CHANGE },
	{ write_addresses, PHASE_ADDRESS, REASON_CHANGE },
	{ unicast_read, PHASE_DISCOVER, ROUTES },
	{ trees_survey, PHASE_DISCOVER, ROUTES },
	{ unicast_route, PHASE_ROUTE, ROUTES },
	{ check_home, PHASE_TABLES, ROUTES },
	{ write_lanes, PHASE_TABLES, ROUTES },
	{ trees_clear, PHASE_MULTICAST, ROUTES },
	{ unicast_prepare, PHASE_TABLES, ROUTES },
	{ unicast_write, PHASE_TABLES, ROUTES },
	{ write_links, PHASE_ACTIVATE, REASON_CHANGE },
	{ publish_early, PHASE_ACTIVATE, REASON_CHANGE },
	{ trees_prune, PHASE_MULTICAST, TREES },
	{ trees_graft, PHASE_MULTICAST, TREES },
	{ aliases_write, PHASE_ADDRESS, REASON_CHANGE | REASON_ALIASES },
	{ reregister, PHASE_ACTIVATE, REASON_CHANGE },
	{ arm, PHASE_ACTIVATE, REASON_CHANGE },
	{ activate, PHASE_ACTIVATE, REASON_CHANGE },
	{ write_extras, PHASE_ACTIVATE, REASON_CHANGE },
	{ adapt, PHASE_TABLES, ROUTES },
	{ confirm, PHASE_ACTIVATE, REASON_CHANGE },
	{ NULL },
};

const struct stage reading_stages[] = {
	{ observe, PHASE_DISCOVER, ~0U },
	{ take_lids, PHASE_DISCOVER, ~0U },
	{ NULL },
};
