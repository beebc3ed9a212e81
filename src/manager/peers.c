#include "manager/peers.h"

#include "manager/election.h"
#include "manager/keys.h"
#include "manager/observe.h"

enum { NOTICE_INFORMATIONAL = 4 };
enum { PROTECTION_NONE, PROTECTION_HIDE_KEY, PROTECTION_SILENCE };

static struct peer *peer_at(const struct manager *manager, unsigned index)
{
	return &g_array_index(manager->peers, struct peer, index);
}

struct peer *peers_find(const struct manager *manager, port_id port)
{
	for (unsigned i = 0; i < manager->peers->len; i++)
		if (peer_at(manager, i)->port == port)
			return peer_at(manager, i);
	return NULL;
}

struct known_manager peers_ourselves(const struct manager *manager)
{
	/* Others take a count that stands still for a hung manager. */
	return (struct known_manager){ manager->fabric->ports[manager->fabric->home].guid,
				       mad_pacer_counts(manager->pacer).sent + manager->activity,
				       manager->options->sm_priority, manager_state(manager) };
}

bool peers_outranks(struct known_manager a, struct known_manager b)
{
	return a.priority != b.priority ? a.priority > b.priority : a.guid < b.guid;
}

void peers_list(const struct manager *manager, GArray *managers)
{
	struct known_manager self = peers_ourselves(manager);

	if (!manager->read_only)
		g_array_append_val(managers, self);
	for (unsigned i = 0; i < manager->peers->len; i++)
		if (peer_at(manager, i)->said.guid &&
		    (manager->read_only || !peer_at(manager, i)->foreign))
			g_array_append_val(managers, peer_at(manager, i)->said);
}

void peers_note_port(struct manager *manager, port_id end)
{
	struct peer *peer = peers_find(manager, end);

	if (!(manager->fabric->ports[end].capabilities & CAP_IS_SM) ||
	    (end == manager->fabric->home && !manager->read_only))
		return;
	if (!peer)
		g_array_append_val(manager->peers, (struct peer){ .port = end });
	else if (round_is_observing(manager))
		peer->asked = false;
	/* A manager that started after its port was read cannot send a trap without a LID. */
	if (!peer && !round_is_observing(manager))
		round_look(manager, manager->fabric->ports[end].node, LOOK_END);
}

static bool is_allowed(const struct manager *manager, uint64_t guid)
{
	const struct guid_list *allowed = &manager->options->allowed_sm_guids;

	for (unsigned i = 0; i < allowed->count; i++)
		if (allowed->guids[i] == guid)
			return true;
	return !allowed->count;
}

static void compose(const struct manager *manager, uint8_t *info, bool with_key)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	struct known_manager self = peers_ourselves(manager);

	memset(info, 0, fields->size);
	wire_set(info, fields->guid, self.guid);
	wire_set(info, fields->key, with_key ? manager->options->sm_key : 0);
	wire_set(info, fields->activity, self.activity);
	wire_set(info, fields->priority, self.priority);
	wire_set(info, fields->state, self.state);
}

void peers_send(struct manager *manager, port_id port, enum sm_control control, answer_fn *done)
{
	uint8_t info[OPA_MAD_SIZE];

	compose(manager, info, control);
	/* Each is taken only from a sender in the state that the exchange began in. */
	if (control)
		wire_set(info, manager->dialect->sm.state,
			 control == SM_HANDOVER ? SM_MASTER : SM_STANDBY);
	ask_send(manager,
		 &(struct ask){ port, control ? METHOD_SET : METHOD_GET, ATTR_SM_INFO, control,
				info, manager->dialect->sm.size, done, .optional = true,
				.background = !round_is_running(manager) });
}

struct known_manager peers_decode(const struct manager *manager, const struct answer *answer)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	const uint8_t *info = answer->data;

	if (!info || answer->status)
		return (struct known_manager){ 0 };
	/* The port's own GUID, so that nobody wins by claiming a lower one. */
	return (struct known_manager){ manager->fabric->ports[answer->ask->port].guid,
				       wire_get(info, fields->activity),
				       wire_get(info, fields->priority),
				       wire_get(info, fields->state) };
}

/* As under OpenSM, a manager without a key hears everyone. */
static bool shares_key(const struct manager *manager, const uint8_t *info)
{
	return !manager->options->sm_key ||
	       wire_get(info, manager->dialect->sm.key) == manager->options->sm_key;
}

static void answered(struct manager *manager, const struct answer *answer)
{
	struct peer *peer = peers_find(manager, answer->ask->port);

	if (!peer)
		return;
	struct known_manager said = peers_decode(manager, answer);
	bool allowed = is_allowed(manager, manager->fabric->ports[peer->port].guid);
	bool foreign = !allowed || (said.guid && !shares_key(manager, answer->data));

	if (foreign && !peer->foreign && !manager->read_only)
		journal_write(manager->journal, JOURNAL_ERROR, "election",
			      "the manager at %s is ignored: %s", say_port(manager, peer->port),
			      allowed ? "its sm_key is not ours. Give both the same one, or stop it"
				      : "it is not in allowed_sm_guids. Add it there, or stop it");
	if (said.state != peer->said.state || said.priority != peer->said.priority)
		round_touch(manager, manager->fabric->ports[peer->port].node);
	peer->said = said;
	peer->foreign = foreign;
}

bool peers_canvass(struct manager *manager)
{
	for (unsigned i = manager->peers->len; i-- > 0;) {
		struct peer *peer = peer_at(manager, i);

		if (!port_is_live_end(manager->fabric, peer->port) ||
		    !(manager->fabric->ports[peer->port].capabilities & CAP_IS_SM)) {
			if (!peer->asked)
				election_note_vanished(manager);
			g_array_remove_index(manager->peers, i);
		} else if (!peer->asked) {
			peer->asked = true;
			peers_send(manager, peer->port, 0, answered);
		}
	}
	return manager->outstanding;
}

static void polled(struct manager *manager, const struct answer *answer)
{
	struct peer *peer = peers_find(manager, answer->ask->port);
	struct known_manager said = peers_decode(manager, answer);

	if (peer && (said.state != peer->said.state || said.priority != peer->said.priority))
		round_look(manager, manager->fabric->ports[peer->port].node, LOOK_END);
}

void peers_poll(struct manager *manager, bool only_undecided)
{
	for (unsigned i = 0; i < manager->peers->len; i++)
		if (!only_undecided || peer_at(manager, i)->said.state == SM_DISCOVERING)
			peers_send(manager, peer_at(manager, i)->port, 0, polled);
}

void peers_doubt(struct manager *manager)
{
	for (unsigned i = 0; i < manager->peers->len; i++)
		peer_at(manager, i)->asked = false;
}

void peers_nudge(struct manager *manager, port_id master)
{
	const struct manager_dialect *dialect = manager->dialect;
	const struct notice_fields *fields = &dialect->notice;
	port_id home = manager->fabric->home;
	uint32_t own_lid = held_field(manager, home, HELD_PORT_INFO, dialect->port.lid);
	struct mad_address to = { held_field(manager, master, HELD_PORT_INFO, dialect->port.lid),
				  .pkey_index = dialect->pkey_index };
	uint8_t smp[OPA_MAD_SIZE] = { 0 };

	if (!own_lid || !to.lid)
		return;
	smp_begin(smp, dialect->id, NULL, METHOD_TRAP, ATTR_NOTICE, 0);
	wire_set(smp, MAD_TID, loop_random(manager->loop));
	uint8_t *notice = smp + smp_data_offset(smp);

	wire_set(notice, fields->is_generic, 1);
	wire_set(notice, fields->type, NOTICE_INFORMATIONAL);
	wire_set(notice, fields->producer, port_node(manager->fabric, home)->type);
	wire_set(notice, fields->trap, TRAP_LOCAL_CHANGE);
	wire_set(notice, fields->issuer_lid, own_lid);
	wire_set(notice, fields->changed_lid, own_lid);
	wire_set(notice, fields->changed_capabilities, manager->fabric->ports[home].capabilities);
	mad_hub_tell(manager->hub, &to, smp, smp_length(smp, fields->size));
}

/* The port's agent passes SMInfo on without checking the M_Key. Level 0 lets any Get through. */
static unsigned protection_against(const struct manager *manager, const uint8_t *smp)
{
	const struct port_fields *fields = &manager->dialect->port;
	port_id home = manager->fabric->home;
	uint64_t key = held_field(manager, home, HELD_PORT_INFO, fields->m_key),
		 given = wire_get(smp, SMP_M_KEY);

	if (!key || given == key || given == keys_wanted(manager, home))
		return PROTECTION_NONE;
	return wire_get(smp, MAD_METHOD) == METHOD_SET
		       ? PROTECTION_SILENCE
		       : held_field(manager, home, HELD_PORT_INFO, fields->m_key_protection);
}

/*
 * A Weft manager says who it is when it asks. Two that look at once may each have read the other's
 * port too early, and only this tells them. It is a hint: what we believe, we read for ourselves.
 */
static void take_hint(struct manager *manager, uint64_t guid, unsigned state)
{
	port_id port = fabric_find_port(manager->fabric, guid);
	const struct peer *peer = peers_find(manager, port);

	if (port != NO_PORT && port_is_live_end(manager->fabric, port)) {
		if (!peer || (peer->said.state != state && !peer->foreign))
			round_look(manager, manager->fabric->ports[port].node, LOOK_END);
	} else if (guid && state == SM_MASTER) {
		manager->sweep_wanted = true;
	}
}

void peers_receive(struct manager *manager, const struct mad_packet *packet)
{
	const struct sm_fields *fields = &manager->dialect->sm;
	uint8_t reply[OPA_MAD_SIZE] = { 0 };
	unsigned status = 0;

	memcpy(reply, packet->data, MIN(packet->length, sizeof reply));
	uint8_t *info = reply + smp_data_offset(reply);
	uint64_t sender = wire_get(info, fields->guid);
	unsigned protection = protection_against(manager, reply);

	if (protection >= PROTECTION_SILENCE)
		return;
	if (wire_get(reply, MAD_ATTRIBUTE) != ATTR_SM_INFO)
		status = STATUS_BAD_ATTRIBUTE;
	else if (wire_get(reply, MAD_METHOD) == METHOD_SET &&
		 !(shares_key(manager, info) && is_allowed(manager, sender) &&
		   election_obey(manager, wire_get(reply, MAD_MODIFIER), sender)))
		status = STATUS_BAD_VALUE;
	if (wire_get(reply, MAD_METHOD) == METHOD_GET && !status)
		take_hint(manager, sender, wire_get(info, fields->state));
	manager->activity++;
	/* Stock managers ask without their SM_Key and expect ours, so only the M_Key can guard it.
	 */
	compose(manager, info, protection == PROTECTION_NONE && !status);
	smp_turn_round(reply, status);
	mad_hub_tell(manager->hub, &packet->address, reply, smp_length(reply, fields->size));
}
