#include "manager/election.h"

#include "manager/discovery.h"
#include "wire/ib_smp.h"

struct peer {
	port_id port;
	struct known_manager said;
	bool asked;
};

struct election {
	enum sm_state state;
	uint32_t activity;
	GArray *peers;
	port_id watched; /* by a standby */
	unsigned misses;
	struct loop_timer timer;
};

struct election *election_new(void)
{
	struct election *election = g_new0(struct election, 1);

	election->state = SM_DISCOVERING;
	election->peers = g_array_new(false, false, sizeof(struct peer));
	return election;
}

void election_free(struct manager *manager)
{
	loop_timer_stop(manager->loop, &manager->election->timer);
	g_array_unref(manager->election->peers);
	g_free(manager->election);
}

enum sm_state manager_state(const struct manager *manager)
{
	return manager->election->state;
}

static struct known_manager ourselves(const struct manager *manager)
{
	return (struct known_manager){ manager->fabric->ports[manager->fabric->home].guid,
				       manager->election->activity, manager->options->sm_priority,
				       manager->election->state };
}

static struct peer *peer_at(const struct election *election, unsigned index)
{
	return &g_array_index(election->peers, struct peer, index);
}

static struct peer *find_peer(const struct election *election, port_id port)
{
	for (unsigned i = 0; i < election->peers->len; i++)
		if (peer_at(election, i)->port == port)
			return peer_at(election, i);
	return NULL;
}

void election_list(const struct manager *manager, GArray *managers)
{
	struct known_manager self = ourselves(manager);

	if (!manager->read_only)
		g_array_append_val(managers, self);
	for (unsigned i = 0; i < manager->election->peers->len; i++)
		if (peer_at(manager->election, i)->said.guid)
			g_array_append_val(managers, peer_at(manager->election, i)->said);
}

void election_note_port(struct manager *manager, port_id end)
{
	struct election *election = manager->election;
	struct peer *peer = find_peer(election, end);

	if (!round_is_observing(manager) ||
	    !(manager->fabric->ports[end].capabilities & CAP_IS_SM) ||
	    (end == manager->fabric->home && !manager->read_only))
		return;
	if (peer)
		peer->asked = false;
	else
		g_array_append_val(election->peers, (struct peer){ .port = end });
}

static void compose(const struct manager *manager, uint8_t *info, bool with_key)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	struct known_manager self = ourselves(manager);

	memset(info, 0, fields->size);
	wire_set(info, fields->guid, self.guid);
	wire_set(info, fields->key, with_key ? manager->options->sm_key : 0);
	wire_set(info, fields->activity, self.activity);
	wire_set(info, fields->priority, self.priority);
	wire_set(info, fields->state, self.state);
}

static void send_sm_info(struct manager *manager, port_id port, unsigned control, answer_fn *done)
{
	uint8_t info[OPA_MAD_SIZE];

	compose(manager, info, !manager->read_only);
	ask_send(manager,
		 &(struct ask){ port, control ? METHOD_SET : METHOD_GET, ATTR_SM_INFO, control,
				info, manager->dialect->sm.size, done, .optional = true,
				.background = !round_is_running(manager) });
}

/* All zeros if there was no answer. */
static struct known_manager decode(const struct manager *manager, const struct answer *answer)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	const uint8_t *info = answer->data;

	if (!info || answer->status)
		return (struct known_manager){ 0 };
	return (struct known_manager){ wire_get(info, fields->guid),
				       wire_get(info, fields->activity),
				       wire_get(info, fields->priority),
				       wire_get(info, fields->state) };
}

static void enter_state(struct manager *manager, enum sm_state state)
{
	manager->election->state = state;
	loop_timer_stop(manager->loop, &manager->election->timer);
	manager_notify(manager, state_changed, state);
}

static void rediscover(struct manager *manager)
{
	round_abandon(manager);
	enter_state(manager, SM_DISCOVERING);
	discovery_restart(manager, true);
	round_request(manager, REASON_CHANGE);
}

static void watch(void *context);

static void watched(struct manager *manager, const struct answer *answer)
{
	struct election *election = manager->election;

	election->misses = decode(manager, answer).state == SM_MASTER ? 0 : election->misses + 1;
	if (election->misses <= manager->options->polling_retry_number) {
		loop_timer_start(manager->loop, &election->timer,
				 manager->options->sminfo_polling_timeout * MILLISECONDS, watch,
				 manager);
		return;
	}
	journal_write(manager->journal, JOURNAL_WARNING, "election",
		      "the master at %s has stopped answering",
		      say_port(manager, election->watched));
	rediscover(manager);
}

static void watch(void *context)
{
	struct manager *manager = context;

	send_sm_info(manager, manager->election->watched, 0, watched);
}

static void stand_by(struct manager *manager, port_id master, bool hand_over)
{
	struct manager_report report;

	round_abandon(manager);
	enter_state(manager, SM_STANDBY);
	manager->election->watched = master;
	manager->election->misses = 0;
	journal_write(manager->journal, JOURNAL_INFO, "election",
		      "Entering STANDBY state: %s the manager at %s",
		      hand_over ? "handing over to" : "yielding to", say_port(manager, master));
	if (hand_over)
		send_sm_info(manager, master, SM_HANDOVER, NULL);
	watch(manager);
	report = manager_report(manager);
	manager_notify(manager, settled, &report);
}

static void peer_answered(struct manager *manager, const struct answer *answer)
{
	struct peer *peer = find_peer(manager->election, answer->ask->port);

	if (peer)
		peer->said = decode(manager, answer);
}

static bool outranks(const struct known_manager *a, const struct known_manager *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

/* True if there are answers to wait for. */
static bool canvass(struct manager *manager)
{
	struct election *election = manager->election;

	for (unsigned i = election->peers->len; i-- > 0;) {
		struct peer *peer = peer_at(election, i);

		if (!port_is_live_end(manager->fabric, peer->port) ||
		    !(manager->fabric->ports[peer->port].capabilities & CAP_IS_SM)) {
			g_array_remove_index(election->peers, i);
		} else if (!peer->asked) {
			peer->asked = true;
			send_sm_info(manager, peer->port, 0, peer_answered);
		}
	}
	return manager->outstanding;
}

/* The master if there is one, otherwise the best of those that want to be. */
static const struct peer *chief_rival(const struct election *election)
{
	const struct peer *chief = NULL;

	for (unsigned i = 0; i < election->peers->len; i++) {
		const struct peer *peer = peer_at(election, i);
		int rules =
			(peer->said.state == SM_MASTER) - (chief && chief->said.state == SM_MASTER);

		if (peer->said.state != SM_NOT_ACTIVE &&
		    (!chief || rules > 0 || (!rules && outranks(&peer->said, &chief->said))))
			chief = peer;
	}
	return chief;
}

static void become_master(struct manager *manager)
{
	journal_write(manager->journal, JOURNAL_INFO, "election", "Entering MASTER state");
	enter_state(manager, SM_MASTER);
}

static void ask_hosts_to_reregister(struct manager *manager)
{
	fabric_each_port(port, manager->fabric)
		notes_of(manager, port)->reregister =
			port_is_live_end(manager->fabric, port) &&
			manager->fabric->ports[port].state == PORT_ACTIVE;
}

enum stage_result election_decide(struct manager *manager)
{
	struct election *election = manager->election;
	const struct port *home = &manager->fabric->ports[manager->fabric->home];
	struct known_manager self = ourselves(manager);

	if (canvass(manager))
		return STAGE_AGAIN;
	if (manager->read_only)
		return STAGE_NEXT;
	if (agent_of(manager, home->node)->failed)
		return STAGE_END_ROUND;
	if (home->number && home->peer == NO_PORT) {
		journal_write(manager->journal, JOURNAL_ERROR, "port-down",
			      "the manager's own port, %s, leads nowhere; waiting for its link",
			      say_port(manager, manager->fabric->home));
		if (election->state == SM_MASTER)
			enter_state(manager, SM_DISCOVERING);
		return STAGE_END_ROUND;
	}
	const struct peer *rival = manager->options->ignore_other_sm ? NULL : chief_rival(election);
	bool master = election->state == SM_MASTER;

	if (rival && (outranks(&rival->said, &self) ? !master || rival->said.state != SM_DISCOVERING
						    : !master && rival->said.state == SM_MASTER)) {
		stand_by(manager, rival->port, master);
		return STAGE_END_ROUND;
	}
	if (!master) {
		become_master(manager);
		ask_hosts_to_reregister(manager);
	}
	return STAGE_NEXT;
}

static unsigned obey(struct manager *manager, unsigned control)
{
	enum sm_state state = manager->election->state;

	if (state == SM_NOT_ACTIVE
		    ? control == SM_GO_STANDBY
		    : control == SM_HANDOVER || (control == SM_DISCOVER && state == SM_STANDBY)) {
		rediscover(manager);
	} else if (control == SM_DISABLE && state == SM_STANDBY) {
		round_abandon(manager);
		enter_state(manager, SM_NOT_ACTIVE);
	} else if (control != SM_ACKNOWLEDGE) {
		return STATUS_BAD_VALUE;
	}
	return 0;
}

void election_receive(struct manager *manager, const struct mad_packet *packet)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	uint8_t reply[OPA_MAD_SIZE] = { 0 };
	uint64_t key = keys_wanted(manager, manager->fabric->home);
	unsigned status = 0;

	memcpy(reply, packet->data, MIN(packet->length, sizeof reply));
	uint8_t *info = reply + smp_data_offset(reply);
	bool is_set = wire_get(reply, MAD_METHOD) == METHOD_SET;
	bool trusted = wire_get(info, fields->key) == manager->options->sm_key;

	/* The port's agent passes SMInfo on unchecked. */
	if (key && wire_get(reply, SMP_M_KEY) != key &&
	    (is_set || manager->options->m_key_protection_level > 1))
		return;
	if (wire_get(reply, MAD_ATTRIBUTE) != ATTR_SM_INFO)
		status = STATUS_BAD_ATTRIBUTE;
	else if (is_set)
		status = trusted ? obey(manager, wire_get(reply, MAD_MODIFIER)) : STATUS_BAD_VALUE;
	manager->election->activity++;
	compose(manager, info, trusted);
	smp_turn_round(reply, status);
	mad_hub_tell(manager->hub, &packet->address, reply, smp_length(reply, fields->size));
}
