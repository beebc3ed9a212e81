#include "manager/election.h"

#include "manager/discovery.h"
#include "manager/observe.h"
#include "manager/peers.h"

/* How often a standby asks after a master that is Weft too. */
#define CLOSE_WATCH (250 * MILLISECONDS)
#define ASK_AGAIN SECONDS
/* A better standby gets this long to copy our state, and a lesser master twice this to hand over.
 */
#define HANDOVER_DELAY (2 * SECONDS)

struct election {
	enum sm_state state;
	enum memberships memberships;
	uint64_t handed_by;	/* the GUID of a master that has handed over and awaits our word */
	uint64_t given_up_on;	/* that of one which has used up our patience */
	uint64_t waiting_since; /* for a lesser master to hand over; 0 if not */
	uint64_t outranked_since; /* by a standby; 0 if not */
	bool reading_again, peer_vanished;
	bool insisting; /* on a handover that the master will make only to another master */
	struct loop_timer timer;
	struct {
		port_id port;
		uint32_t lid;
		uint64_t since, heard_at;
		bool has_ruled, is_weft, is_lesser;
		bool asking_manager, asking_port;
	} watched; /* by a standby */
};

struct election *election_new(const struct options *options)
{
	struct election *election = g_new0(struct election, 1);

	election->state = options->sm_inactive ? SM_NOT_ACTIVE : SM_DISCOVERING;
	return election;
}

void election_free(struct manager *manager)
{
	loop_timer_stop(manager->loop, &manager->election->timer);
	g_free(manager->election);
}

enum sm_state manager_state(const struct manager *manager)
{
	return manager->election->state;
}

uint32_t manager_master_lid(const struct manager *manager)
{
	if (!manager->fabric || manager_state(manager) == SM_MASTER)
		return 0;
	if (manager_state(manager) == SM_STANDBY)
		return manager->election->watched.lid;
	uint32_t lid = held_field(manager, manager->fabric->home, HELD_PORT_INFO,
				  manager->dialect->port.sm_lid);

	return lid == held_field(manager, manager->fabric->home, HELD_PORT_INFO,
				 manager->dialect->port.lid)
		       ? 0
		       : lid;
}

bool election_inherits_memberships(const struct manager *manager)
{
	return manager->election->memberships == MEMBERSHIPS_OF_MASTER;
}

static uint64_t patience(const struct manager *manager)
{
	return manager->options->sminfo_polling_timeout * MILLISECONDS *
	       (manager->options->polling_retry_number + 1ULL);
}

static void enter_state(struct manager *manager, enum sm_state state)
{
	manager->election->state = state;
	manager->election->waiting_since = manager->election->outranked_since = 0;
	loop_timer_stop(manager->loop, &manager->election->timer);
	manager_notify(manager, state_changed, state);
}

/* Whatever we knew may have been changed by the manager that ruled meanwhile. */
static void read_afresh(struct manager *manager)
{
	round_abandon(manager);
	manager->election->waiting_since = 0;
	manager->election->peer_vanished = false;
	discovery_restart(manager, true);
	round_request(manager, REASON_CHANGE);
}

static void rediscover(struct manager *manager)
{
	enter_state(manager, SM_DISCOVERING);
	read_afresh(manager);
}

static void lose_master(struct manager *manager, const char *why)
{
	journal_write(manager->journal, JOURNAL_WARNING, "election", "the master at %s %s",
		      say_port(manager, manager->election->watched.port), why);
	rediscover(manager);
}

static void manager_watched(struct manager *manager, const struct answer *answer)
{
	struct election *election = manager->election;
	struct known_manager said = peers_decode(manager, answer);

	election->watched.asking_manager = false;
	if (said.state == SM_MASTER) {
		election->watched.heard_at = loop_now(manager->loop);
		election->watched.has_ruled = true;
		election->watched.is_lesser = peers_outranks(peers_ourselves(manager), said);
		/* opa-fm hands over to a standby only once that holds a copy of its own database.
		 */
		if (election->watched.is_lesser && !election->watched.is_weft &&
		    manager->dialect->id == DIALECT_OPA &&
		    election->watched.heard_at - election->watched.since >= 2 * HANDOVER_DELAY) {
			election->insisting = true;
			lose_master(manager, "is outranked but has not handed over");
		}
	} else if (said.guid && election->watched.has_ruled) {
		lose_master(manager, "has stepped down");
	} else if (said.state == SM_STANDBY && peers_outranks(peers_ourselves(manager), said)) {
		lose_master(manager, "is standing by too");
	} else if (loop_now(manager->loop) - election->watched.heard_at >= patience(manager)) {
		election->given_up_on = manager->fabric->ports[answer->ask->port].guid;
		lose_master(manager, "has stopped answering");
	}
}

/*
 * The port answers for itself, however busy the manager is, and the kernel clears IsSM when that
 * dies. If the path alone has failed, discovery finds the master again and nothing is lost.
 */
static void port_watched(struct manager *manager, const struct answer *answer)
{
	struct election *election = manager->election;
	const struct port_fields *fields = &manager->dialect->port;
	bool heard = answer->data && !answer->status;

	election->watched.asking_port = false;
	if (heard)
		election->watched.lid = wire_get(answer->data, fields->lid);
	if (election->watched.is_weft &&
	    !(heard && wire_get(answer->data, fields->capabilities) & CAP_IS_SM))
		lose_master(manager, heard ? "has gone" : "is out of reach");
}

static void watch(void *context)
{
	struct manager *manager = context;
	struct election *election = manager->election;
	port_id port = election->watched.port;
	uint64_t usual = manager->options->sminfo_polling_timeout * MILLISECONDS;

	if (!election->watched.asking_manager)
		peers_send(manager, port, 0, manager_watched);
	if (!election->watched.asking_port)
		ask_send(manager, &(struct ask){ port, METHOD_GET, ATTR_PORT_INFO,
						 manager->dialect->port_modifier(manager, port),
						 .done = port_watched, .background = true });
	election->watched.asking_manager = election->watched.asking_port = true;
	loop_timer_start(manager->loop, &election->timer,
			 election->watched.is_weft ? MIN(usual, CLOSE_WATCH)
			 : election->watched.lid && !election->watched.is_lesser
				 ? usual
				 : MIN(usual, ASK_AGAIN),
			 watch, manager);
}

void manager_know_memberships(struct manager *manager, enum memberships memberships)
{
	struct election *election = manager->election;

	election->memberships = memberships;
	if (memberships == MEMBERSHIPS_OF_MASTER && election->state == SM_STANDBY &&
	    !election->watched.is_weft) {
		election->watched.is_weft = true;
		journal_write(
			manager->journal, JOURNAL_INFO, "election",
			"the master is Weft too: keeping a copy of its state, and a close watch");
		watch(manager);
	}
}

static void stand_by(struct manager *manager, struct peer rival)
{
	struct election *election = manager->election;
	bool hand_over = election->state == SM_MASTER;

	enter_state(manager, SM_STANDBY); /* first, so that nothing can ask for another round */
	round_abandon(manager);
	election->memberships = MEMBERSHIPS_UNKNOWN;
	election->watched =
		(typeof(election->watched)){ rival.port, .since = loop_now(manager->loop),
					     .heard_at = loop_now(manager->loop) };
	journal_write(manager->journal, JOURNAL_INFO, "election",
		      "Entering STANDBY state: %s the manager at %s",
		      hand_over ? "handing over to" : "yielding to", say_port(manager, rival.port));
	if (hand_over)
		peers_send(manager, rival.port, SM_HANDOVER, NULL);
	else if (rival.said.state == SM_MASTER &&
		 peers_outranks(peers_ourselves(manager), rival.said))
		peers_nudge(manager, rival.port);
	watch(manager);
	struct manager_report report = manager_report(manager);

	manager_notify(manager, settled, &report);
}

/* The hosts name it as their manager, and it has IsSM but did not answer: it may only be busy. */
static bool is_silent_master(const struct manager *manager, const struct peer *peer)
{
	return !peer->said.guid && manager_state(manager) == SM_DISCOVERING &&
	       manager_master_lid(manager) &&
	       manager_master_lid(manager) ==
		       held_field(manager, peer->port, HELD_PORT_INFO, manager->dialect->port.lid);
}

/* How much a peer stands in our way: 0 not at all, most if it rules. */
static int weight_of(const struct manager *manager, const struct peer *peer)
{
	const struct election *election = manager->election;
	uint64_t guid = manager->fabric->ports[peer->port].guid;

	if (peer->foreign || manager->options->ignore_other_sm || guid == election->handed_by)
		return 0;
	if (peer->said.state == SM_MASTER)
		return 3;
	if (guid == election->given_up_on)
		return 0;
	if (is_silent_master(manager, peer))
		return 2;
	/* A master hands over only to one that has finished looking round. */
	return peers_outranks(peer->said, peers_ourselves(manager)) &&
	       (peer->said.state == SM_STANDBY ||
		(peer->said.state == SM_DISCOVERING && election->state != SM_MASTER));
}

static const struct peer *chief_rival(const struct manager *manager)
{
	const struct peer *chief = NULL;
	int most = 0;

	for (unsigned i = 0; i < manager->peers->len; i++) {
		const struct peer *peer = &g_array_index(manager->peers, struct peer, i);
		int weight = weight_of(manager, peer);

		if (weight > most ||
		    (weight && weight == most && peers_outranks(peer->said, chief->said))) {
			chief = peer;
			most = weight;
		}
	}
	return chief;
}

static void ask_again(void *context)
{
	struct manager *manager = context;

	peers_doubt(manager);
	if (manager_state(manager) == SM_DISCOVERING)
		discovery_restart(manager, false);
	round_request(manager, REASON_CHANGE);
}

static enum stage_result wait_a_little(struct manager *manager)
{
	loop_timer_start(manager->loop, &manager->election->timer, ASK_AGAIN, ask_again, manager);
	return STAGE_END_ROUND;
}

/* Two subnets have merged. Until the lesser master has noticed, both would write to all of it. */
static bool awaits_handover(struct manager *manager, const struct peer *rival)
{
	struct election *election = manager->election;

	if (!election->waiting_since) {
		election->waiting_since = loop_now(manager->loop);
		journal_write(manager->journal, JOURNAL_WARNING, "election",
			      "%s is a master too; waiting for it to hand over",
			      say_port(manager, rival->port));
	}
	return loop_now(manager->loop) - election->waiting_since < patience(manager);
}

/* We go on ruling meanwhile. */
static bool delays_handover(struct manager *manager, const struct peer *rival)
{
	struct election *election = manager->election;

	if (election->state != SM_MASTER || !rival || rival->said.state != SM_STANDBY) {
		election->outranked_since = 0;
		return false;
	}
	if (!election->outranked_since) {
		election->outranked_since = loop_now(manager->loop);
		loop_timer_start(manager->loop, &election->timer, HANDOVER_DELAY, ask_again,
				 manager);
	}
	return loop_now(manager->loop) - election->outranked_since < HANDOVER_DELAY;
}

bool election_may_write(const struct manager *manager)
{
	return manager->election->state == SM_MASTER && !manager->election->waiting_since;
}

void election_note_vanished(struct manager *manager)
{
	manager->election->peer_vanished = manager_state(manager) == SM_DISCOVERING;
}

/* A manager that has gone or is silent may have been writing while we read. Once more is enough. */
static bool must_read_again(struct manager *manager)
{
	/* A first reading that waited for timeouts is old enough for one to have come and gone. */
	bool any_silent = manager->election->peer_vanished ||
			  (!manager->election->watched.since && manager_master_lid(manager) &&
			   mad_pacer_counts(manager->pacer).unanswered);

	for (unsigned i = 0; i < manager->peers->len; i++)
		any_silent |= !g_array_index(manager->peers, struct peer, i).said.guid;
	manager->election->reading_again = any_silent && !manager->election->reading_again;
	return manager->election->reading_again;
}

static void become_master(struct manager *manager)
{
	struct election *election = manager->election;

	journal_write(manager->journal, JOURNAL_INFO, "election", "Entering MASTER state");
	enter_state(manager, SM_MASTER);
	election->given_up_on = 0;
	round_touch(manager, manager->fabric->ports[manager->fabric->home].node);
	if (election->memberships != MEMBERSHIPS_UNKNOWN)
		return;
	election->memberships = MEMBERSHIPS_OWN;
	fabric_each_port(port, manager->fabric)
		if (port_is_live_end(manager->fabric, port) &&
		    manager->fabric->ports[port].state == PORT_ACTIVE)
			notes_of(manager, port)->reregister = true;
}

static void acknowledge(struct manager *manager)
{
	port_id port = fabric_find_port(manager->fabric, manager->election->handed_by);
	struct peer *peer = peers_find(manager, port);

	if (peer) {
		peers_send(manager, port, SM_ACKNOWLEDGE, NULL);
		peer->said.state = SM_NOT_ACTIVE; /* until it is next polled */
	}
	manager->election->handed_by = 0;
}

/* Alone behind a dead link, or behind an Active one that somebody has locked with keys. */
static bool is_cut_off(struct manager *manager)
{
	const struct port *home = &manager->fabric->ports[manager->fabric->home];

	if (!home->number || home->peer != NO_PORT)
		return false;
	if (round_reasons(manager) & REASON_CHANGE && !manager->election->waiting_since)
		journal_write(
			manager->journal, JOURNAL_ERROR, "port-down",
			"the manager's own port, %s, %s", say_port(manager, manager->fabric->home),
			home->state == PORT_DOWN ? "is down; waiting for its link"
						 : "has a link, but gets no answer through it");
	if (manager_state(manager) == SM_MASTER)
		enter_state(manager, SM_DISCOVERING);
	manager->election->waiting_since = loop_now(manager->loop);
	return true;
}

enum stage_result election_decide(struct manager *manager)
{
	struct election *election = manager->election;

	if (peers_canvass(manager))
		return STAGE_AGAIN;
	if (manager->read_only)
		return STAGE_NEXT;
	if (agent_at(manager, manager->fabric->home)->failed)
		return STAGE_END_ROUND;
	if (is_cut_off(manager))
		return wait_a_little(manager);
	const struct peer *rival = chief_rival(manager);

	if (delays_handover(manager, rival))
		rival = NULL;
	if (rival && election->insisting && peers_outranks(peers_ourselves(manager), rival->said)) {
		become_master(manager);
		peers_nudge(manager, rival->port);
	}
	election->insisting = false;

	if (rival && (election->state != SM_MASTER ||
		      peers_outranks(rival->said, peers_ourselves(manager)))) {
		stand_by(manager, *rival);
		return STAGE_END_ROUND;
	}
	if (rival && awaits_handover(manager, rival))
		return wait_a_little(manager);
	if (!rival &&
	    (election->state == SM_MASTER ? election->waiting_since : must_read_again(manager))) {
		read_afresh(manager);
		return STAGE_END_ROUND;
	}
	if (election->state != SM_MASTER)
		become_master(manager);
	if (election->handed_by)
		acknowledge(manager);
	return manager->outstanding ? STAGE_AGAIN : STAGE_NEXT;
}

bool election_obey(struct manager *manager, enum sm_control control, uint64_t sender)
{
	struct election *election = manager->election;
	enum sm_state state = election->state;

	if (control == SM_HANDOVER && state != SM_NOT_ACTIVE) {
		bool repeated = election->handed_by == sender;

		election->handed_by = sender;
		if (repeated)
			return true;
		if (state == SM_STANDBY)
			rediscover(manager);
		else
			read_afresh(manager);
	} else if ((control == SM_DISCOVER && state == SM_STANDBY) ||
		   (control == SM_GO_STANDBY && state == SM_NOT_ACTIVE)) {
		rediscover(manager);
	} else if (control == SM_DISABLE && state == SM_STANDBY) {
		round_abandon(manager);
		enter_state(manager, SM_NOT_ACTIVE);
	} else {
		return control == SM_ACKNOWLEDGE;
	}
	return true;
}
