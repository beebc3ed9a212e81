/* M_Keys, P_Keys and Q_Keys: who may speak to a port, and what a violation sets off. */
#include <inttypes.h>

#include "sim/core.h"

static void violate(struct sim *sim, port_id port, uint16_t *count, enum trap_number trap,
		    uint64_t key, const struct sim_packet *packet)
{
	struct sim_notice notice = { trap, port, .key = key, .packet = *packet };

	if (count && *count < UINT16_MAX)
		++*count;
	if (trap != TRAP_BAD_M_KEY)
		notice.packet.data = NULL;
	sim_raise_trap(sim, port_end(sim->fabric, port), &notice);
}

void sim_expire_lease(struct sim *sim, port_id end)
{
	struct sim_end *state = sim->ports[end].end;

	if (state && state->lease_expiry && loop_now(sim->loop) >= state->lease_expiry) {
		state->lease_expiry = 0;
		state->protection = 0;
	}
}

enum sim_m_key_verdict sim_check_m_key(const struct sim_flight *flight, port_id end)
{
	struct sim *sim = flight->sim;
	struct sim_end *state = sim->ports[end].end;
	uint64_t key = wire_get(flight->data, SMP_M_KEY);
	bool is_get = wire_get(flight->data, MAD_METHOD) == METHOD_GET;

	if (!state)
		return SIM_KEY_GOOD;
	sim_expire_lease(sim, end);
	if (!state->m_key || key == state->m_key) {
		state->lease_expiry = 0;
		return SIM_KEY_GOOD;
	}
	if (is_get && state->protection < 2)
		return state->protection ? SIM_KEY_HIDDEN : SIM_KEY_GOOD;
	if (!state->lease_expiry && state->lease_s)
		state->lease_expiry = loop_now(sim->loop) + state->lease_s * SECONDS;
	violate(sim, end, &state->m_key_violations, TRAP_BAD_M_KEY, key, &flight->packet);
	if (!is_get && !flight->repeated && key != state->former_m_key) {
		g_autofree char *what =
			g_strdup_printf("a Set or TrapRepress of attribute 0x%04" PRIx64
					" bore an M_Key that is not the port's, and was ignored",
					wire_get(flight->data, MAD_ATTRIBUTE));

		sim_record_breach(sim, end, flight->sender, what);
	}
	return SIM_KEY_BAD;
}

/* Tables are stored without their trailing zeros, so a search can stop there. */
static unsigned pkeys_in_use(const struct sim *sim, port_id port)
{
	size_t size;

	if (!held_get(sim->fabric, port, HELD_PKEYS, &size))
		return G_N_ELEMENTS(sim->dialect->default_pkeys);
	return size / wire_size(PKEY_ENTRY);
}

static int find_pkey(const struct sim *sim, port_id port, uint16_t pkey)
{
	for (unsigned index = 0, count = pkeys_in_use(sim, port); index < count; index++)
		if (pkey & PKEY_DEFAULT && sim_pkey_at(sim, port, index) == pkey)
			return index;
	return -1;
}

int sim_match_pkey(const struct sim *sim, port_id port, uint16_t pkey)
{
	int index = find_pkey(sim, port, pkey | PKEY_FULL_MEMBER);

	if (index < 0 && pkey & PKEY_FULL_MEMBER)
		index = find_pkey(sim, port, pkey & PKEY_DEFAULT);
	return index;
}

bool sim_keys_admit(struct sim_flight *flight, port_id end)
{
	struct sim *sim = flight->sim;
	struct sim_packet *packet = &flight->packet;
	bool omni_path = sim->options.dialect == DIALECT_OPA;
	int index = omni_path || packet->qp ? sim_match_pkey(sim, end, packet->pkey) : 0;
	/* Nothing is checked on VL15, nor on what hfi1 loops back to its own QP1. */
	bool admitted = index >= 0 || packet->qp == 0 ||
			(omni_path && packet->qp == 1 && flight->sender == end);

	if (!admitted) {
		violate(sim, end, &sim_end(sim, end)->pkey_violations, TRAP_BAD_P_KEY, packet->pkey,
			packet);
		return false;
	}
	/* hfi1 names the entry that equals the packet's key, and not the one that admitted it. */
	int equal = omni_path && packet->qp <= 1 ? find_pkey(sim, end, packet->pkey) : -1;

	packet->pkey_index = equal >= 0 ? equal : MAX(index, 0);
	if (packet->qp == 1 && packet->qkey != GSI_QKEY) {
		sim_bad_qkey(sim, end, packet);
		return false;
	}
	return true;
}

void sim_bad_qkey(struct sim *sim, port_id port, const struct sim_packet *packet)
{
	violate(sim, port, &sim_end(sim, port)->qkey_violations, TRAP_BAD_Q_KEY, packet->qkey,
		packet);
}

/* Inbound, a limited member may not pass for a full one. Outbound is the receiver's own rule. */
bool sim_pkey_passes(struct sim *sim, port_id port, bool inbound, const struct sim_packet *packet)
{
	if (inbound ? find_pkey(sim, port, packet->pkey) >= 0 ||
			      find_pkey(sim, port, packet->pkey | PKEY_FULL_MEMBER) >= 0
		    : sim_match_pkey(sim, port, packet->pkey) >= 0)
		return true;
	sim_counter_add(sim, port,
			inbound ? SIM_RECEIVE_CONSTRAINT_ERRORS : SIM_TRANSMIT_CONSTRAINT_ERRORS,
			1);
	violate(sim, port, NULL, TRAP_BAD_P_KEY_AT_SWITCH, packet->pkey, packet);
	return false;
}
