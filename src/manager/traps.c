/* Traps only say where to look: what the manager believes, it has read for itself. */
#include "files/saved_state.h"
#include "manager/keys.h"
#include "manager/observe.h"
#include "manager/ports.h"
#include "manager/shun.h"
#include "wire/opa_notice.h"

/* A sender that repeats itself is heard this often in a burst, and then once in this long. */
enum { BURST = 10, BABBLING = 250 };
#define TIME_PER_TRAP (5 * SECONDS)

static const struct {
	const char *meaning;
	uint16_t number;
	uint8_t look; /* enum look */
} known_traps[] = {
	{ "a link changed state", TRAP_LINK_STATE, LOOK_PORTS },
	{ "a link lost or regained lanes", TRAP_OPA_LINK_WIDTH, LOOK_PORTS },
	{ "too many link errors", TRAP_LINK_INTEGRITY },
	{ "too many buffer overruns", TRAP_BUFFER_OVERRUN },
	{ "flow control has stalled", TRAP_FLOW_CONTROL },
	{ "its capabilities or description changed", TRAP_LOCAL_CHANGE, LOOK_END },
	{ "its system image GUID changed", TRAP_SYSTEM_GUID, LOOK_END },
	{ "a packet with a wrong M_Key", TRAP_BAD_M_KEY },
	{ "a packet with a wrong P_Key", TRAP_BAD_P_KEY },
	{ "a packet with a wrong Q_Key", TRAP_BAD_Q_KEY },
	{ "a packet with a wrong P_Key at a switch port", TRAP_BAD_P_KEY_AT_SWITCH },
	{ "an event unknown to Weft" },
};

static void repress(struct manager *manager, const struct mad_packet *packet, port_id sender)
{
	uint8_t reply[OPA_MAD_SIZE] = { 0 };
	size_t length = MIN(packet->length, sizeof reply);
	struct mad_address to = packet->address;
	uint64_t key = (sender == NO_PORT ? keys_of_guid(manager, 0, 0)
					  : keys_to_try(manager, sender, false))
			       .keys[0];

	/* A wrong key would start the port's lease. The trap comes again once we know the right
	 * one. */
	if ((key || saved_state_fact_count(manager->saved, SAVED_KEY)) &&
	    (sender == NO_PORT || !held_get(manager->fabric, sender, HELD_PORT_INFO, NULL)))
		return;

	memcpy(reply, packet->data, length);
	wire_set(reply, MAD_METHOD, METHOD_TRAP_REPRESS);
	wire_set(reply, SMP_M_KEY, key);
	to.pkey_index = manager->dialect->pkey_index;
	if (!to.lid)
		to.lid = held_field(manager, manager->fabric->home, HELD_PORT_INFO,
				    manager->dialect->port.lid);
	if (to.lid)
		mad_hub_tell(manager->hub, &to, reply,
			     smp_length(reply, MAX(length, smp_data_offset(reply)) -
						       smp_data_offset(reply)));
}

struct rate {
	uint64_t at;
	unsigned recent;
};

/* Counts a trap among those of its sender and kind, of which one is forgotten every TIME_PER_TRAP.
 */
static unsigned count_recent(struct manager *manager, port_id about, unsigned kind)
{
	void *key = GSIZE_TO_POINTER((size_t)about * G_N_ELEMENTS(known_traps) + kind);
	struct rate *rate = g_hash_table_lookup(manager->trap_rates, key);
	uint64_t now = loop_now(manager->loop);

	if (!rate)
		g_hash_table_insert(manager->trap_rates, key, rate = g_new0(struct rate, 1));
	uint64_t forgotten = (now - rate->at) / TIME_PER_TRAP;

	rate->at += forgotten * TIME_PER_TRAP;
	rate->recent = MIN(rate->recent - MIN(rate->recent, forgotten) + 1, BABBLING + 1);
	return rate->recent;
}

/* The port whose link a trap complains of, or else the sender. */
static port_id subject_of(const struct manager *manager, port_id sender, unsigned number,
			  const uint8_t *notice)
{
	const struct node *node = port_node(manager->fabric, sender);
	unsigned faulty = wire_get(notice, manager->dialect->notice.faulty_port);

	return number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_CONTROL &&
			       node->type == NODE_SWITCH && faulty <= node->port_count
		       ? node->port0 + faulty
		       : sender;
}

static void disable(struct manager *manager, port_id port)
{
	const struct manager_dialect *dialect = manager->dialect;
	const struct fabric *fabric = manager->fabric;
	uint8_t info[PORT_INFO_MAX_SIZE];

	if (!port_is_on_switch(fabric, port))
		port = fabric->ports[port].peer;
	if (port == NO_PORT || !port_is_on_switch(fabric, port) ||
	    fabric->ports[port].peer == NO_PORT || fabric->ports[port].peer == fabric->home ||
	    !held_get(fabric, port, HELD_PORT_INFO, NULL))
		return;
	journal_write(manager->journal, JOURNAL_ERROR, "babbling",
		      "%s is disabled under babbling_port_policy; `ibportstate` enables it again",
		      say_port(manager, port));
	memcpy(info, held_get(fabric, port, HELD_PORT_INFO, NULL), dialect->port.size);
	dialect->prepare_set(info);
	wire_set(info, dialect->port.state, PORT_KEEP);
	wire_set(info, dialect->port.physical_state, PHYS_DISABLED);
	ask_send(manager, &(struct ask){ port, METHOD_SET, ATTR_PORT_INFO,
					 dialect->port_modifier(manager, port), info,
					 dialect->port.size, .background = true });
	poll_soon(manager);
}

static void act_on(struct manager *manager, port_id sender, const uint8_t *notice)
{
	const struct notice_fields *fields = &manager->dialect->notice;
	unsigned number = wire_get(notice, fields->is_generic) ? wire_get(notice, fields->trap) : 0,
		 kind = 0;
	port_id about = subject_of(manager, sender, number, notice);
	node_id node = manager->fabric->ports[sender].node;

	while (known_traps[kind].number && known_traps[kind].number != number)
		kind++;
	unsigned recent = count_recent(manager, about, kind);
	enum look look = manager->options->sweep_on_trap ? known_traps[kind].look : 0;
	bool complains = number >= TRAP_LINK_INTEGRITY && number <= TRAP_FLOW_CONTROL;

	/* A sender that never stops is looked at once a second, by the poll. */
	if (look && recent >= BABBLING)
		agent_of(manager, node)->look |= look;
	else if (look)
		round_look(manager, node, look);
	if (complains && recent > BURST)
		shun_strike(manager, about, "reporting errors");
	if (complains && recent == BABBLING && manager->options->babbling_port_policy)
		disable(manager, about);
	if (recent == BURST + 1 && !known_traps[kind].look)
		journal_write(
			manager->journal, JOURNAL_WARNING, "trap-storm",
			"%s keeps sending trap %u, which is not logged again until that stops",
			say_port(manager, about), number);
	if (recent > BURST)
		return;
	journal_write(manager->journal, known_traps[kind].look ? JOURNAL_DETAIL : JOURNAL_WARNING,
		      "trap", "%s reports %s (trap %u)", say_port(manager, about),
		      known_traps[kind].meaning, number);
	manager_notify(manager, trap, notice, fields->size, sender);
}

void traps_receive(struct manager *manager, const struct mad_packet *packet)
{
	const struct fabric *fabric = manager->fabric;
	uint8_t notice[OPA_MAD_SIZE] = { 0 };
	size_t offset = smp_data_offset(packet->data);
	port_id sender =
		packet->address.lid ? fabric_port_at(fabric, packet->address.lid) : fabric->home;

	if (packet->length <= offset)
		return;
	manager->report.traps++;
	repress(manager, packet, sender);
	if (manager_state(manager) != SM_MASTER)
		return;
	memcpy(notice, packet->data + offset,
	       MIN(packet->length - offset, manager->dialect->notice.size));
	if (sender == NO_PORT || !port_node(fabric, sender)->present)
		poll_soon(manager);
	else
		act_on(manager, sender, notice);
}
