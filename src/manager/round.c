/* Runs the stages, one round at a time, and decides when the next round begins. */
#include "manager/election.h"
#include "manager/foresight.h"
#include "manager/observe.h"
#include "manager/paths.h"
#include "manager/unicast.h"

/* Joins come in crowds. Balance can wait until the fabric has been quiet for a while. */
#define MEMBERS_DELAY (2 * MILLISECONDS)
#define REBALANCE_DELAY (2 * SECONDS)
#define FIRST_RETRY_DELAY (10 * MILLISECONDS)
enum { MOST_DOUBLINGS = 10 };

/* A lying device can make each round ask for the next. A trap still cuts this pause short. */
enum { LONGEST_CHAIN = 64 };
#define CHAIN_PAUSE (500 * MILLISECONDS)

struct round {
	const struct stage *stage; /* NULL between rounds */
	bool leaving;		   /* the stage is only waiting for its answers */
	unsigned repeats;
	unsigned reasons, next_reasons;
	bool troubled;	   /* something has failed in this round */
	unsigned troubles; /* rounds in a row */
	unsigned chain;	   /* rounds in a row that left urgent work */
	uint64_t began, lap_time, lap_packets;
	uint64_t quiet_since; /* the last round that was about the fabric itself */
	uint64_t due;	      /* of the next round, while the timer runs between rounds */
	struct loop_timer timer;
};

static const char *const phase_names[MANAGER_PHASES] = {
	[PHASE_DISCOVER] = "discover",	 [PHASE_ADDRESS] = "address",
	[PHASE_ROUTE] = "route",	 [PHASE_TABLES] = "tables",
	[PHASE_MULTICAST] = "multicast", [PHASE_ACTIVATE] = "activate",
};

struct round *round_new(void)
{
	return g_new0(struct round, 1);
}

bool round_is_running(const struct manager *manager)
{
	return manager->round->stage;
}

bool round_is_observing(const struct manager *manager)
{
	return manager->round->stage == managing_stages || manager->round->stage == reading_stages;
}

unsigned round_reasons(const struct manager *manager)
{
	return manager->round->reasons;
}

unsigned round_next_reasons(const struct manager *manager)
{
	return manager->round->next_reasons;
}

unsigned round_repeats(const struct manager *manager)
{
	return manager->round->repeats;
}

static void begin(void *context);

static void begin_within(struct manager *manager, uint64_t delay)
{
	struct round *round = manager->round;
	uint64_t due = loop_now(manager->loop) + delay;

	if (round->stage || (loop_timer_running(&round->timer) && round->due <= due))
		return;
	round->due = due;
	loop_timer_start(manager->loop, &round->timer, delay, begin, manager);
}

static uint64_t delay_for(unsigned reasons)
{
	if (reasons & (REASON_LOOK | REASON_CHANGE | REASON_REROUTE))
		return 0;
	return reasons == REASON_REBALANCE ? REBALANCE_DELAY : MEMBERS_DELAY;
}

void round_request(struct manager *manager, enum reason reason)
{
	enum sm_state state = manager_state(manager);

	if (!manager->dialect || (state != SM_MASTER && state != SM_DISCOVERING))
		return;
	manager->round->next_reasons |= reason;
	begin_within(manager, delay_for(reason));
}

void round_look(struct manager *manager, node_id node, enum look look)
{
	agent_of(manager, node)->look |= look;
	round_request(manager, REASON_LOOK);
}

void round_touch(struct manager *manager, node_id node)
{
	agent_of(manager, node)->dirty = true;
	if (round_is_observing(manager))
		manager->round->reasons |= REASON_CHANGE;
}

void round_fail(struct manager *manager, node_id node)
{
	struct agent *agent = agent_of(manager, node);

	channel_drop(&agent->channel);
	if (agent->failed)
		return;
	agent->failed = true;
	agent->failures += agent->failures < UINT8_MAX;
	agent->look = LOOK_ALL;
	/* A write may or may not have landed. */
	if (!round_is_observing(manager))
		observe_forget_settings(manager, node);
	manager->round->troubled = true;
	/* The likeliest cause is a cable on the way, whose trap died with it. */
	while ((node = paths_parent(manager, node)) != NO_NODE)
		agent_of(manager, node)->look |= LOOK_PORTS;
}

void round_plan(struct manager *manager, plan_fn *plan, bool only_dirty)
{
	fabric_each_node(node, manager->fabric) {
		struct agent *agent = agent_of(manager, node);

		if (!agent->failed && (agent->dirty || !only_dirty))
			channel_plan(&agent->channel, plan);
	}
}

static void end_lap(struct manager *manager, enum phase phase)
{
	struct round *round = manager->round;
	struct round_report *report = &manager->report.latest;
	uint64_t now = loop_now(manager->loop), packets = mad_pacer_counts(manager->pacer).sent;

	report->phases[phase].duration += now - round->lap_time;
	report->phases[phase].packets += packets - round->lap_packets;
	report->packets += packets - round->lap_packets;
	report->duration = now - round->began;
	round->lap_time = now;
	round->lap_packets = packets;
}

static void announce(struct manager *manager)
{
	struct manager_report *report = &manager->report;

	report->up = true;
	manager_know_memberships(manager, MEMBERSHIPS_OWN);
	report->announced = report->latest;
	if (!report->ups++)
		report->first = report->latest;
	journal_write(manager->journal, JOURNAL_INFO, "subnet-up",
		      "SUBNET UP (%.3f s, %" G_GUINT64_FORMAT " packets)",
		      (double)report->latest.duration / SECONDS, report->latest.packets);
}

static bool has_idle_link(const struct fabric *fabric, node_id node)
{
	node_each_port(port, &fabric->nodes[node])
		if (fabric->ports[port].peer != NO_PORT && fabric->ports[port].state != PORT_ACTIVE)
			return true;
	return false;
}

/* Returns why another round is needed for what this one has left. */
static unsigned review_agents(struct manager *manager, bool complete)
{
	struct round *round = manager->round;
	bool trouble = false, look = false;

	fabric_each_node(node, manager->fabric) {
		struct agent *agent = agent_of(manager, node);

		trouble |= agent->failed;
		look |= agent->look;
		if (!agent->failed && complete && round->reasons & REASON_CHANGE) {
			agent->failures = 0;
			agent->dirty = agent->dirty && has_idle_link(manager->fabric, node);
		}
		agent->failed = false;
	}
	round->troubled = trouble || (round->troubled && !complete);
	return (look ? REASON_LOOK : 0) | (round->troubled ? REASON_CHANGE : 0);
}

static void end(struct manager *manager, bool complete)
{
	struct round *round = manager->round;
	bool master = election_may_write(manager);

	unicast_abandon(manager);
	round->stage = NULL;
	manager->report.phase = NULL;
	round->next_reasons =
		(round->next_reasons & ~REASON_LOOK) | review_agents(manager, complete);
	round->troubles = round->troubled ? round->troubles + 1 : 0;
	if (manager->read_only ||
	    (master && round->reasons != REASON_LOOK && (complete || manager->snapshot))) {
		fabric_index_lids(manager->fabric);
		manager_publish(manager, round->reasons & ~(REASON_MEMBERS | REASON_REBALANCE));
	}
	if (round->reasons & REASON_CHANGE || !master)
		manager->report.up = false;
	if (master && complete && !round->troubled && round->reasons & REASON_CHANGE)
		announce(manager);
	manager_adopt_policy(manager);
	round->chain = delay_for(round->next_reasons) ? 0 : round->chain + 1;
	if (round->troubled)
		begin_within(manager,
			     FIRST_RETRY_DELAY << MIN(round->troubles - 1, MOST_DOUBLINGS));
	else if (round->chain > LONGEST_CHAIN)
		begin_within(manager, CHAIN_PAUSE);
	else if (round->next_reasons)
		begin_within(manager, delay_for(round->next_reasons));
	if (master && complete &&
	    !(round->next_reasons & (REASON_LOOK | REASON_CHANGE | REASON_REROUTE)))
		foresight_begin(manager);
	if (!(round->next_reasons & ~REASON_REBALANCE)) {
		struct manager_report report = manager_report(manager);

		manager_notify(manager, settled, &report);
	}
}

static void advance(void *context)
{
	struct manager *manager = context;
	struct round *round = manager->round;

	while (round->stage && !manager->outstanding) {
		const struct stage *stage = round->stage;

		end_lap(manager, stage->phase);
		if (round->leaving || (stage->run && !(stage->reasons & round->reasons))) {
			round->stage++;
			round->leaving = false;
			round->repeats = 0;
			continue;
		}
		manager->report.phase = phase_names[stage->phase];
		enum stage_result result = stage->run ? stage->run(manager) : STAGE_END_ROUND;

		round->repeats++;
		round->leaving = result == STAGE_NEXT;
		if (result == STAGE_END_ROUND && round->stage && !manager->outstanding)
			end(manager, !stage->run);
	}
}

static void begin(void *context)
{
	struct manager *manager = context;
	struct round *round = manager->round;
	/* Balance is restored only in a round of its own, when every link is Active. */
	unsigned later = round->next_reasons == REASON_REBALANCE
				 ? 0
				 : round->next_reasons & REASON_REBALANCE;
	unsigned urgent = round->next_reasons & (REASON_LOOK | REASON_CHANGE | REASON_REROUTE);

	round->reasons = round->next_reasons & ~later;
	/* A stream of joins must not put it off for ever. */
	if (later && !urgent && loop_now(manager->loop) >= round->quiet_since + REBALANCE_DELAY)
		round->reasons = REASON_REBALANCE;
	if (urgent)
		round->quiet_since = loop_now(manager->loop);
	round->next_reasons &= ~round->reasons;
	round->stage = manager->read_only ? reading_stages : managing_stages;
	round->leaving = round->troubled = false;
	round->repeats = 0;
	round->began = round->lap_time = loop_now(manager->loop);
	round->lap_packets = mad_pacer_counts(manager->pacer).sent;
	manager->report.latest = (struct round_report){ 0 };
	for (int phase = 0; phase < MANAGER_PHASES; phase++)
		manager->report.latest.phases[phase].name = phase_names[phase];
	advance(manager);
}

void round_progress(struct manager *manager)
{
	if (!--manager->outstanding && manager->round->stage)
		loop_timer_start(manager->loop, &manager->round->timer, 0, advance, manager);
}

/* A link that is not Active has no traffic to lose, so its far end may as well come later. */
static bool can_wait(struct manager *manager, port_id port)
{
	return manager->fabric->ports[port].state != PORT_ACTIVE &&
	       !notes_of(manager, port)->slow && port != manager->fabric->home;
}

void round_on_quiet(void *context)
{
	struct manager *manager = context;
	struct mad_pacer_counts counts = mad_pacer_counts(manager->pacer);

	/* Where resends get through, silence means loss, and patience is quicker than a new round.
	 */
	if (!manager->outstanding || !mad_pacer_in_flight(manager->pacer) || counts.recovered)
		return;
	errands_give_up(manager, can_wait);
	fabric_each_node(node, manager->fabric) {
		struct agent *agent = agent_of(manager, node);

		if (manager->fabric->nodes[node].type != NODE_SWITCH && !agent->slow &&
		    channel_is_busy(&agent->channel) && can_wait(manager, agent->via)) {
			agent->slow = true;
			round_fail(manager, node);
		}
	}
}

void round_abandon(struct manager *manager)
{
	struct round *round = manager->round;

	round->stage = NULL;
	round->next_reasons = 0;
	manager->report.phase = NULL;
	manager->report.up = false;
	loop_timer_stop(manager->loop, &round->timer);
	errands_drop(manager);
	manager->outstanding -= manager->awaiting_save;
	manager->awaiting_save = false;
	for (node_id node = 0; node < manager->agents->len; node++) {
		channel_drop(&agent_of(manager, node)->channel);
		agent_of(manager, node)->failed = false;
	}
	unicast_abandon(manager);
	foresight_drop(manager);
	if (manager->dialect && manager->dialect->forget)
		manager->dialect->forget(manager);
	manager_adopt_policy(manager);
}

void round_free(struct manager *manager)
{
	policy_unref(g_steal_pointer(&manager->next_policy));
	round_abandon(manager);
	g_free(manager->round);
}
