/* Traps only say where to look: what the manager believes, it has read for itself. */
#include "manager/core.h"

/* A sender that repeats itself is heard this often in a burst, and then once in this long. */
enum { BURST = 10 };
#define TIME_PER_TRAP (5 * SECONDS)

static const struct {
	const char *meaning;
	uint16_t number;
	uint8_t look; /* enum look */
} known_traps[] = {
	{ "a link changed state", TRAP_LINK_STATE, LOOK_PORTS },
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

	memcpy(reply, packet->data, length);
	wire_set(reply, MAD_METHOD, METHOD_TRAP_REPRESS);
	wire_set(reply, SMP_M_KEY,
		 sender == NO_PORT ? manager->options->m_key
				   : keys_expected(manager, sender, false));
	to.pkey_index = manager->dialect->pkey_index;
	if (!to.lid)
		to.lid = manager->fabric->ports[manager->fabric->home].lid;
	if (to.lid)
		mad_hub_tell(manager->hub, &to, reply,
			     smp_length(reply, MAX(length, smp_data_offset(reply)) -
						       smp_data_offset(reply)));
}

/* The table has at most one entry for each port and known kind of trap. */
static bool is_storm(struct manager *manager, port_id sender, unsigned kind)
{
	void *key = GSIZE_TO_POINTER((size_t)sender * G_N_ELEMENTS(known_traps) + kind);
	uint64_t now = loop_now(manager->loop),
		 *spent_until = g_hash_table_lookup(manager->trap_rates, key);

	if (!spent_until)
		g_hash_table_insert(manager->trap_rates, key, spent_until = g_new0(uint64_t, 1));
	if (*spent_until >= now + BURST * TIME_PER_TRAP)
		return true;
	*spent_until = MAX(*spent_until, now) + TIME_PER_TRAP;
	return false;
}

void traps_receive(struct manager *manager, const struct mad_packet *packet)
{
	const struct notice_fields *fields = &manager->dialect->notice;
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
	if (sender == NO_PORT || !port_node(fabric, sender)->present) {
		poll_soon(manager);
		return;
	}
	memcpy(notice, packet->data + offset, MIN(packet->length - offset, fields->size));
	unsigned number = wire_get(notice, fields->is_generic) ? wire_get(notice, fields->trap) : 0,
		 kind = 0;

	while (known_traps[kind].number && known_traps[kind].number != number)
		kind++;
	if (known_traps[kind].look && manager->options->sweep_on_trap)
		round_look(manager, fabric->ports[sender].node, known_traps[kind].look);
	if (is_storm(manager, sender, kind))
		return;
	journal_write(manager->journal, known_traps[kind].look ? JOURNAL_DETAIL : JOURNAL_WARNING,
		      "trap", "%s reports %s (trap %u)", say_port(manager, sender),
		      known_traps[kind].meaning, number);
	manager_notify(manager, trap, notice, fields->size, sender);
}
