/* A counter is a value at some time and a rate since. A port stores only those that have moved. */
#include "sim/core.h"

struct tally {
	enum sim_counter counter;
	uint64_t total, since;
	uint64_t cleared_at[SIM_BANKS]; /* the total when each bank was last zero */
	double fraction;
	double drift, flow; /* per second, from a fault and from traffic */
};

struct sim_port_counters {
	unsigned count;
	struct tally tallies[];
};

static const char *const names[SIM_COUNTERS] = {
	[SIM_SYMBOL_ERRORS] = "symbol-errors",
	[SIM_LINK_RECOVERIES] = "link-recoveries",
	[SIM_LINK_DOWNED] = "link-downed",
	[SIM_RECEIVE_ERRORS] = "receive-errors",
	[SIM_REMOTE_PHYSICAL_ERRORS] = "remote-physical-errors",
	[SIM_RELAY_ERRORS] = "relay-errors",
	[SIM_TRANSMIT_DISCARDS] = "transmit-discards",
	[SIM_TRANSMIT_CONSTRAINT_ERRORS] = "transmit-constraint-errors",
	[SIM_RECEIVE_CONSTRAINT_ERRORS] = "receive-constraint-errors",
	[SIM_LINK_INTEGRITY_ERRORS] = "link-integrity-errors",
	[SIM_BUFFER_OVERRUNS] = "buffer-overruns",
	[SIM_VL15_DROPPED] = "vl15-dropped",
	[SIM_QP1_DROPPED] = "qp1-dropped",
	[SIM_TRANSMIT_WAIT] = "transmit-wait",
	[SIM_TRANSMIT_DATA] = "transmit-data",
	[SIM_RECEIVE_DATA] = "receive-data",
	[SIM_TRANSMIT_PACKETS] = "transmit-packets",
	[SIM_RECEIVE_PACKETS] = "receive-packets",
	[SIM_MULTICAST_TRANSMIT_PACKETS] = "multicast-transmit-packets",
	[SIM_MULTICAST_RECEIVE_PACKETS] = "multicast-receive-packets",
};

const char *sim_counter_name(enum sim_counter counter)
{
	return names[counter];
}

static struct tally *advanced(const struct sim *sim, struct tally *tally)
{
	if (tally->drift + tally->flow > 0) {
		uint64_t now = loop_now(sim->loop);
		double gain = tally->fraction +
			      (tally->drift + tally->flow) * (double)(now - tally->since) / SECONDS;
		uint64_t whole = MIN(gain, 0x1p63);

		tally->total += whole;
		tally->fraction = MIN(gain - (double)whole, 1);
		tally->since = now;
	}
	return tally;
}

/* Brought up to now; NULL if it has never moved. */
static struct tally *find(const struct sim *sim, port_id port, enum sim_counter counter)
{
	struct sim_port_counters *counters = sim->ports[port].counters;

	for (unsigned index = 0; counters && index < counters->count; index++)
		if (counters->tallies[index].counter == counter)
			return advanced(sim, &counters->tallies[index]);
	return NULL;
}

static struct tally *find_or_add(struct sim *sim, port_id port, enum sim_counter counter)
{
	struct sim_port_counters **counters = &sim->ports[port].counters;
	struct tally *tally = find(sim, port, counter);

	if (tally)
		return tally;
	unsigned count = *counters ? (*counters)->count : 0;

	*counters = g_realloc(*counters, sizeof **counters + (count + 1) * sizeof *tally);
	(*counters)->count = count + 1;
	(*counters)->tallies[count] = (struct tally){ counter };
	return &(*counters)->tallies[count];
}

uint64_t sim_counter(struct sim *sim, port_id port, enum sim_counter_bank bank,
		     enum sim_counter counter)
{
	sim_traffic_catch_up(sim);
	const struct tally *tally = find(sim, port, counter);

	return tally ? tally->total - tally->cleared_at[bank] : 0;
}

void sim_counter_clear(struct sim *sim, port_id port, enum sim_counter_bank bank,
		       enum sim_counter counter)
{
	struct tally *tally = find(sim, port, counter);

	if (tally)
		tally->cleared_at[bank] = tally->total;
}

void sim_counter_add(struct sim *sim, port_id port, enum sim_counter counter, uint64_t amount)
{
	find_or_add(sim, port, counter)->total += amount;
}

void sim_counter_preset(struct sim *sim, port_id port, enum sim_counter counter, uint64_t value)
{
	struct tally *tally = find_or_add(sim, port, counter);

	tally->total = value;
	memset(tally->cleared_at, 0, sizeof tally->cleared_at);
}

void sim_counter_drift(struct sim *sim, port_id port, enum sim_counter counter, double per_second)
{
	struct tally *tally = find_or_add(sim, port, counter);

	tally->since = loop_now(sim->loop);
	tally->drift = per_second;
}

void sim_counter_set_flow(struct sim *sim, port_id port, enum sim_counter counter,
			  double per_second)
{
	struct tally *tally =
		per_second > 0 ? find_or_add(sim, port, counter) : find(sim, port, counter);

	if (tally) {
		tally->since = loop_now(sim->loop);
		tally->flow = per_second;
	}
}
