/* What the verifier's files share. */
#pragma once

#include "route/verify.h"

/*
 * Channel dependencies. A channel is a port out of a switch and a lane on it. Each has one bit for
 * every lane and port by which its packets leave the next switch. Threads may add at the same time.
 */
struct turn_set {
	unsigned lanes, words; /* words in one lane's mask of ports */
	uint64_t *bits;
};

struct inspected_switch {
	port_id port0;
	unsigned port_count; /* 0 if absent */
	uint32_t adapters;
	uint32_t part; /* of the fabric, that cables join; NO_NODE if absent */
	struct port_mask to_switches;
};

/* Where a LID is to be delivered. */
struct destination {
	port_id end;		 /* NO_PORT for a LID that nobody has */
	uint32_t lid, lid_count; /* lid is 0 if the port has none */
	uint32_t at;		 /* switch_index */
	uint8_t port;		 /* 0 for the switch itself */
};

struct inspection {
	const struct fabric *fabric;
	const struct tables *tables;
	struct verify_options options;
	unsigned threads, most_ports;
	uint32_t switch_count;
	struct inspected_switch *switches;
	uint32_t *beyond; /* by port_id: the switch at the cable's other end, or NO_NODE */

	GArray *destinations; /* struct destination, by LID */
	uint32_t *owner;      /* by LID up to the tables' top: a destination, or NO_NODE */
	uint8_t *doubted;     /* by destination: its routes have to be followed one by one */

	struct turn_set all;
	struct verdict *verdict;
};

static inline uint32_t inspection_beyond(const struct inspection *it, uint32_t at, unsigned port)
{
	const struct inspected_switch *here = &it->switches[at];

	return port <= here->port_count ? it->beyond[here->port0 + port] : NO_NODE;
}

/* Surveys the fabric, and makes room for `all`. */
void inspection_begin(struct inspection *it);
void inspection_end(struct inspection *it);

struct turn_set turn_set_new(const struct inspection *it);

static inline uint64_t *turn_set_mask(const struct turn_set *set, port_id port, unsigned lane,
				      unsigned next_lane)
{
	return set->bits +
	       (((size_t)port * set->lanes + lane) * set->lanes + next_lane) * set->words;
}

static inline void turn_word_add(uint64_t *word, uint64_t bits)
{
	if (bits & ~__atomic_load_n(word, __ATOMIC_RELAXED))
		__atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

/* True if there is a cycle. The verdict gets its steps, unless it has some. */
bool turn_set_find_loop(const struct turn_set *set, const struct inspection *it);

/* The ports toward switches that a LID's packets may take, with what the options add. */
struct port_mask inspection_choices(const struct inspection *it, uint32_t at, uint32_t lid);

/* For one lane: adds every entry's turns to `all`, and doubts those whose entries lead nowhere. */
void inspection_scan(struct inspection *it);
void inspection_add_trees(struct inspection *it);

/* The same as a scan, but from the options' memo. False, with nothing done, if that is no help. */
bool inspection_recall(struct inspection *it);

/* For an entry that leads to no switch: doubts the LID's owner, unless it leads there. */
void inspection_check_delivery(struct inspection *it, uint32_t at, uint32_t lid, unsigned port);

/* Follows routes one by one. Each set that is not NULL gets the turns of those it is named for. */
struct trace_order {
	bool every_lid; /* or else only the doubted */
	struct turn_set *all, *working, *between_adapters;
};

/* Sets the verdict's dead pairs and `forwarding_loop`. */
void inspection_trace(struct inspection *it, struct trace_order order);
