/* Traps: an end port keeps at most one of each number, and repeats it until it is repressed. */
#include "sim/core.h"

/* SubnetTimeout is 4.096 us shifted left; these bound it to between a quarter and 17 seconds. */
enum { TIMEOUT_UNIT_NS = 4096, SHORTEST_TIMEOUT = 16, LONGEST_TIMEOUT = 22 };

struct sim_trap {
	struct sim *sim;
	port_id end;
	uint32_t tid;
	struct sim_notice notice;
	uint8_t offender[IB_MAD_SIZE];
	struct loop_timer timer;
	struct sim_trap *next;
};

static void send_trap(void *context)
{
	struct sim_trap *trap = context;
	struct sim *sim = trap->sim;
	const struct sim_end *end = sim_end_view(sim, trap->end);
	unsigned timeout = CLAMP(end->subnet_timeout, SHORTEST_TIMEOUT, LONGEST_TIMEOUT);
	uint8_t smp[OPA_MAD_SIZE] = { 0 };

	smp_begin(smp, sim->options.dialect, NULL, METHOD_TRAP, ATTR_NOTICE, 0);
	wire_set(smp, MAD_TID, trap->tid);
	size_t size = sim->dialect->encode_notice(sim, trap->end, &trap->notice,
						  smp + smp_data_offset(smp));

	sim->counts.traps++;
	sim_send(sim, trap->end,
		 &(struct sim_packet){ .dlid = end->sm_lid,
				       .sl = end->sm_sl,
				       .pkey = PKEY_FULL_MEMBER | PKEY_DEFAULT,
				       .data = smp,
				       .length = smp_length(smp, size) });
	loop_timer_start(sim->loop, &trap->timer, (uint64_t)TIMEOUT_UNIT_NS << timeout, send_trap,
			 trap);
}

void sim_raise_trap(struct sim *sim, port_id end, const struct sim_notice *notice)
{
	if (!sim_end_view(sim, end)->sm_lid || sim->nodes[sim->fabric->ports[end].node].off)
		return;
	struct sim_trap **link = &sim_end(sim, end)->traps;

	while (*link && (*link)->notice.number != notice->number)
		link = &(*link)->next;
	/* A violation can come with every packet, and its trap is no faster for that. */
	if (*link && notice->number >= TRAP_BAD_M_KEY)
		return;
	if (!*link)
		*link = g_new0(struct sim_trap, 1);
	struct sim_trap *trap = *link;
	uint16_t changes = trap->notice.changes | notice->changes;

	trap->sim = sim;
	trap->end = end;
	trap->tid = ++sim->next_tid;
	trap->notice = *notice;
	trap->notice.changes = changes;
	if (notice->packet.data) {
		trap->notice.packet.length = MIN(notice->packet.length, sizeof trap->offender);
		trap->notice.packet.data =
			memcpy(trap->offender, notice->packet.data, trap->notice.packet.length);
	}
	/* A wrong key on the TrapRepress raises another trap, which must not be instant. */
	loop_timer_start(sim->loop, &trap->timer,
			 notice->number >= TRAP_BAD_M_KEY ? MILLISECONDS : 0, send_trap, trap);
}

static void forget(struct sim *sim, struct sim_trap **link)
{
	struct sim_trap *trap = *link;

	loop_timer_stop(sim->loop, &trap->timer);
	*link = trap->next;
	g_free(trap);
}

bool sim_repress(const struct sim_flight *flight, port_id end)
{
	struct sim_end *state = flight->sim->ports[end].end;

	if (!state || flight->packet.qp != 0 ||
	    wire_get(flight->data, MAD_METHOD) != METHOD_TRAP_REPRESS)
		return false;
	for (struct sim_trap **link = &state->traps; *link; link = &(*link)->next) {
		if ((*link)->tid != wire_get(flight->data, MAD_TID))
			continue;
		if (sim_check_m_key(flight, end) == SIM_KEY_GOOD)
			forget(flight->sim, link);
		return true;
	}
	return false;
}

void sim_traps_clear(struct sim *sim, struct sim_end *end)
{
	while (end->traps)
		forget(sim, &end->traps);
}
