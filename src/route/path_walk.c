/*
 * On a large fabric the time goes in cache misses, one for each switch's table and each depending
 * on the last. So all else that a hop needs is packed small, and the two directions are walked in
 * step so that their misses overlap. And once a block of 64 LIDs has been asked about often, it is
 * surveyed from every switch with hosts. Nearly always the survey finds that the route arrives and
 * that nothing on it is narrower than its last cable; such a path then needs no walk at all.
 */
#include "route/path_walk.h"

#include <stdatomic.h>

#define AT_END 0x80000000U /* with a port_id */
#define NOWHERE UINT32_MAX

/* A survey costs about as much as this many walks. */
enum { WALKS_BEFORE_SURVEY = 256, RATE_CODE_LIMIT = 64 };

/* What lies beyond a port. */
struct hop {
	uint32_t next; /* a switch_index, AT_END, or NOWHERE */
	uint8_t rank;  /* of its rate, slowest first */
	uint8_t mtu;
	bool from_host; /* to a switch */
};

struct exits {
	port_id port0;
	uint8_t count;
	bool has_hosts;
};

/* A bit for each LID of a block. */
struct survey {
	uint64_t clear_from_all;
	uint64_t clear_from[]; /* by switch_index */
};

struct block {
	_Atomic(struct survey *) survey;
	atomic_uint walks;
};

struct walker {
	const struct fabric *fabric;
	const struct tables *tables;
	struct hop *hops;     /* by port */
	struct exits *exits;  /* by switch_index */
	struct block *blocks; /* by LID / LFT_BLOCK_LIDS */
	uint8_t rate_of_rank[WALK_NO_LIMIT + 1];
};

static unsigned rank_of(uint32_t mbps)
{
	unsigned rank = 0;

	for (unsigned code = 0; code < RATE_CODE_LIMIT; code++)
		rank += rate_code_mbps(code) && rate_code_mbps(code) <= mbps;
	return MAX(rank, 1);
}

static uint32_t beyond(const struct fabric *fabric, port_id id)
{
	const struct port *port = &fabric->ports[id];

	if (!port->number)
		return AT_END | id;
	if (port->peer == NO_PORT || !port_node(fabric, port->peer)->present)
		return NOWHERE;
	return port_is_on_switch(fabric, port->peer) ? port_node(fabric, port->peer)->switch_index
						     : AT_END | port->peer;
}

static unsigned lower_mtu(unsigned mtu, unsigned other_or_unknown)
{
	return other_or_unknown ? MIN(mtu, other_or_unknown) : mtu;
}

static unsigned mtu_beyond(const struct fabric *fabric, const struct port *port)
{
	unsigned mtu = lower_mtu(WALK_NO_LIMIT, port->mtu_cap);

	if (port->peer != NO_PORT)
		mtu = lower_mtu(lower_mtu(mtu, port->mtu), fabric->ports[port->peer].mtu_cap);
	return mtu;
}

static void describe_hops(struct walker *walker)
{
	const struct fabric *fabric = walker->fabric;
	uint8_t ranks[SPEED_COUNT][UINT8_MAX + 1] = { 0 };

	for (port_id id = 0; id < fabric->port_count; id++) {
		const struct port *port = &fabric->ports[id];
		uint8_t *rank = &ranks[port->link.speed][port->link.width];
		uint32_t next = beyond(fabric, id);
		bool from_host = next < AT_END && !port_is_on_switch(fabric, id);

		if (!*rank)
			*rank = link_mbps(port->link) ? rank_of(link_mbps(port->link))
						      : WALK_NO_LIMIT;
		walker->hops[id] = (struct hop){ next, *rank, mtu_beyond(fabric, port), from_host };
		if (from_host)
			walker->exits[next].has_hosts = true;
	}
}

struct walker *walker_new(const struct snapshot *snapshot)
{
	static const struct tables none;
	const struct fabric *fabric = snapshot->fabric;
	struct walker *walker = g_new0(struct walker, 1);

	walker->fabric = fabric;
	walker->tables = snapshot->tables ?: &none;
	walker->hops = g_new(struct hop, fabric->port_count);
	walker->exits = g_new(struct exits, fabric->switch_count);
	walker->blocks = g_new0(struct block, walker->tables->top_lid / LFT_BLOCK_LIDS + 1);
	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		const struct node *node = &fabric->nodes[fabric->switches[i]];

		walker->exits[i] = (struct exits){ node->port0, node->port_count };
	}
	describe_hops(walker);
	walker->rate_of_rank[WALK_NO_LIMIT] = rate_code(0);
	for (unsigned code = 0; code < RATE_CODE_LIMIT; code++)
		if (rate_code_mbps(code))
			walker->rate_of_rank[rank_of(rate_code_mbps(code))] = code;
	return walker;
}

void walker_free(struct walker *walker)
{
	for (uint32_t i = 0; i <= walker->tables->top_lid / LFT_BLOCK_LIDS; i++)
		g_free(walker->blocks[i].survey);
	g_free(walker->blocks);
	g_free(walker->hops);
	g_free(walker->exits);
	g_free(walker);
}

void walker_expect(const struct walker *walker, port_id end)
{
	__builtin_prefetch(&walker->hops[end]);
	__builtin_prefetch(&walker->fabric->ports[end].lid);
}

static inline struct hop hop_from(const struct walker *walker, uint32_t at, uint32_t lid)
{
	struct exits exits = walker->exits[at];
	unsigned out = tables_port(walker->tables, at, lid);

	return out > exits.count ? (struct hop){ NOWHERE } : walker->hops[exits.port0 + out];
}

/* `known` has, by switch, how many switches a clear route from there crosses, or 0. */
static bool is_clear(const struct walker *walker, uint32_t at, uint32_t lid, port_id target,
		     uint8_t *known)
{
	struct hop last = walker->hops[target];
	uint32_t visited[WALK_MAX_SWITCHES];
	unsigned count = 0;

	while (at < AT_END && !known[at] && count < WALK_MAX_SWITCHES) {
		struct hop hop = hop_from(walker, at, lid);

		if (hop.rank < last.rank || hop.mtu < last.mtu)
			return false;
		visited[count++] = at;
		at = hop.next;
	}

	unsigned rest = at < AT_END ? known[at] : 0;

	if ((!rest && at != (AT_END | target)) || rest + count > WALK_MAX_SWITCHES)
		return false;
	while (count)
		known[visited[--count]] = ++rest;
	return true;
}

static struct survey *survey_block(const struct walker *walker, uint32_t first_lid)
{
	uint32_t switches = walker->fabric->switch_count;
	struct survey *survey = g_malloc0(sizeof *survey + switches * sizeof(uint64_t));
	g_autofree uint8_t *known = g_malloc(switches);

	for (unsigned i = 0; i < LFT_BLOCK_LIDS; i++) {
		port_id target = fabric_port_at(walker->fabric, first_lid + i);

		memset(known, 0, switches);
		for (uint32_t at = 0; at < switches && target != NO_PORT; at++)
			if (walker->exits[at].has_hosts &&
			    is_clear(walker, at, first_lid + i, target, known))
				survey->clear_from[at] |= 1ULL << i;
	}
	survey->clear_from_all = UINT64_MAX;
	for (uint32_t at = 0; at < switches; at++)
		if (walker->exits[at].has_hosts)
			survey->clear_from_all &= survey->clear_from[at];
	return survey;
}

static bool is_known_clear(const struct walker *walker, uint32_t first_switch, uint32_t lid)
{
	if (lid > walker->tables->top_lid)
		return false;

	struct block *block = &walker->blocks[lid / LFT_BLOCK_LIDS];
	const struct survey *survey = atomic_load_explicit(&block->survey, memory_order_acquire);
	unsigned bit = lid % LFT_BLOCK_LIDS;

	if (survey)
		return survey->clear_from_all >> bit & 1 ||
		       survey->clear_from[first_switch] >> bit & 1;
	if (++block->walks == WALKS_BEFORE_SURVEY)
		block->survey = survey_block(walker, lid - bit);
	return false;
}

static struct hop narrowed(struct hop so_far, struct hop hop)
{
	return (struct hop){ hop.next, MIN(so_far.rank, hop.rank), MIN(so_far.mtu, hop.mtu) };
}

static struct hop first_hop(const struct walker *walker, const struct walk *walk, bool may_skip)
{
	struct hop hop = walker->hops[walk->from];

	if (walk->from == walk->to)
		return (struct hop){ AT_END | walk->to, hop.rank,
				     lower_mtu(WALK_NO_LIMIT,
					       walker->fabric->ports[walk->to].mtu_cap) };
	if (may_skip && hop.from_host && is_known_clear(walker, hop.next, walk->lid)) {
		hop = narrowed(hop, walker->hops[walk->to]);
		hop.next = AT_END | walk->to;
	} else if (hop.next == (AT_END | walk->from)) {
		hop.next = port_node(walker->fabric, walk->from)->switch_index;
	}
	return hop;
}

void walker_walk(const struct walker *walker, struct walk walks[2], bool count_switches)
{
	struct hop at[2] = { first_hop(walker, &walks[0], !count_switches),
			     first_hop(walker, &walks[1], true) };

	for (unsigned step = 0; step < WALK_MAX_SWITCHES && MIN(at[0].next, at[1].next) < AT_END;
	     step++)
		for (unsigned i = 0; i < 2; i++) {
			if (at[i].next >= AT_END)
				continue;
			at[i] = narrowed(at[i], hop_from(walker, at[i].next, walks[i].lid));
			walks[i].switches = step + 1;
		}
	for (unsigned i = 0; i < 2; i++) {
		walks[i].arrived = at[i].next == (AT_END | walks[i].to);
		walks[i].mtu = at[i].mtu == WALK_NO_LIMIT ? MTU_256 : at[i].mtu;
		walks[i].rate = walker->rate_of_rank[at[i].rank];
	}
}
