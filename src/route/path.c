/*
 * The time goes in cache misses, one for each switch's table, each depending on the last. So all
 * else that a hop needs is packed into eight bytes, and the two directions are walked in step so
 * that their misses overlap.
 */
#include "route/path.h"

#include "fabric/held.h"
#include "wire/ib_smp.h"

#define AT_END 0x80000000U /* with a port_id */
#define NOWHERE UINT32_MAX

enum { RATE_CODE_LIMIT = 64, NO_LIMIT = UINT8_MAX };
enum { RATE_28 = 19, RATE_50 = 20, LAST_ORIGINAL_RATE = 18, TAVOR_DEVICE = 23108 };

/* What lies beyond a port. */
struct hop {
	uint32_t next;	  /* a switch_index, AT_END, or NOWHERE */
	uint16_t dropped; /* SLs that it discards, from some input port at least */
	uint8_t rank;	  /* of its rate, slowest first */
	uint8_t mtu;
};

struct exits {
	port_id port0;
	uint32_t count;
};

struct path_finder {
	const struct snapshot *snapshot;
	const struct policy_view *view;
	struct hop *hops;    /* by port */
	struct exits *exits; /* by switch_index */
	uint8_t rate_of_rank[NO_LIMIT + 1];
	uint8_t allowed_rate[RATE_CODE_LIMIT];
};

struct walk {
	struct hop so_far;
	uint32_t lid;
	unsigned switches;
};

unsigned path_rate_allowed(const struct options *options, unsigned code)
{
	unsigned highest = options->max_rate_enum, slowest = rate_code(0);

	if (options->use_original_extended_sa_rates_only)
		highest = MIN(highest, LAST_ORIGINAL_RATE);
	while (code > highest && code != slowest)
		code = rate_code(rate_code_mbps(code) - 1);
	return code;
}

static unsigned rank_of(uint32_t mbps)
{
	unsigned rank = 0;

	for (unsigned code = 0; code < RATE_CODE_LIMIT; code++)
		rank += rate_code_mbps(code) && rate_code_mbps(code) <= mbps;
	return MAX(rank, 1);
}

static uint16_t dropped_by(const uint8_t *maps, size_t size)
{
	uint16_t dropped = 0;

	for (size_t at = 0; at + SL_MAP_SIZE <= size; at += SL_MAP_SIZE)
		for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
			if (wire_get(maps + at, wire_item(IB_SL_TO_VL_ENTRY, sl)) ==
			    DISCARDING_LANE)
				dropped |= 1 << sl;
	return dropped;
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
	unsigned mtu = lower_mtu(NO_LIMIT, port->mtu_cap);

	if (port->peer != NO_PORT)
		mtu = lower_mtu(lower_mtu(mtu, port->mtu), fabric->ports[port->peer].mtu_cap);
	return mtu;
}

/* Neighbouring ports mostly share their link mode and their map, so the last of each is kept. */
static void describe_hops(struct path_finder *finder, const struct fabric *fabric)
{
	const uint8_t *last_map = NULL;
	uint8_t ranks[SPEED_COUNT][UINT8_MAX + 1] = { 0 };
	uint16_t dropped = 0;

	for (port_id id = 0; id < fabric->port_count; id++) {
		const struct port *port = &fabric->ports[id];
		uint8_t *rank = &ranks[port->link.speed][port->link.width];
		size_t size;
		const uint8_t *map = held_get(fabric, id, HELD_SL_TO_VL, &size);

		if (!*rank)
			*rank = link_mbps(port->link) ? rank_of(link_mbps(port->link)) : NO_LIMIT;
		if (map != last_map)
			dropped = dropped_by(map, size);
		last_map = map;
		finder->hops[id] = (struct hop){ beyond(fabric, id), dropped, *rank,
						 mtu_beyond(fabric, port) };
	}
}

struct path_finder *path_finder_new(const struct snapshot *snapshot)
{
	const struct fabric *fabric = snapshot->fabric;
	struct path_finder *finder = g_atomic_rc_box_new0(struct path_finder);

	finder->snapshot = snapshot_ref(snapshot);
	finder->view = snapshot_view(snapshot);
	finder->hops = g_new(struct hop, fabric->port_count);
	finder->exits = g_new(struct exits, fabric->switch_count);
	describe_hops(finder, fabric);
	for (uint32_t i = 0; i < fabric->switch_count; i++) {
		const struct node *node = &fabric->nodes[fabric->switches[i]];

		finder->exits[i] = (struct exits){ node->port0, node->port_count };
	}
	finder->rate_of_rank[NO_LIMIT] = rate_code(0);
	for (unsigned code = 0; code < RATE_CODE_LIMIT; code++) {
		if (!rate_code_mbps(code))
			continue;
		finder->rate_of_rank[rank_of(rate_code_mbps(code))] = code;
		finder->allowed_rate[code] = path_rate_allowed(&snapshot->policy->options, code);
	}
	return finder;
}

struct path_finder *path_finder_ref(const struct path_finder *finder)
{
	return g_atomic_rc_box_acquire((struct path_finder *)finder);
}

static void release(void *box)
{
	struct path_finder *finder = box;

	snapshot_unref(finder->snapshot);
	g_free(finder->hops);
	g_free(finder->exits);
}

void path_finder_unref(const struct path_finder *finder)
{
	if (finder)
		g_atomic_rc_box_release_full((struct path_finder *)finder, release);
}

static struct walk walk_from(const struct path_finder *finder, port_id source, uint32_t lid)
{
	const struct fabric *fabric = finder->snapshot->fabric;
	struct walk walk = { finder->hops[source], lid, 0 };

	if (walk.so_far.next == (AT_END | source)) {
		walk.so_far.next = port_node(fabric, source)->switch_index;
		walk.so_far.dropped = 0;
	}
	return walk;
}

static inline void step(const struct path_finder *finder, const struct tables *tables,
			struct walk *walk)
{
	struct hop *so_far = &walk->so_far;
	struct exits exits = finder->exits[so_far->next];
	unsigned out = tables_port(tables, so_far->next, walk->lid);

	if (out > exits.count || ++walk->switches > PATH_MAX_SWITCHES) {
		so_far->next = NOWHERE;
		return;
	}

	struct hop hop = finder->hops[exits.port0 + out];

	*so_far = (struct hop){ hop.next, so_far->dropped | hop.dropped,
				MIN(so_far->rank, hop.rank), MIN(so_far->mtu, hop.mtu) };
}

static void walk_both(const struct path_finder *finder, struct walk *there, struct walk *back)
{
	static const struct tables none;
	const struct tables *tables = finder->snapshot->tables ?: &none;

	/* Each walk ends at the switch where the other starts. */
	if (MAX(there->so_far.next, back->so_far.next) < tables->switch_count &&
	    MAX(there->lid, back->lid) <= tables->top_lid) {
		__builtin_prefetch(tables_row(tables, back->so_far.next) + there->lid);
		__builtin_prefetch(tables_row(tables, there->so_far.next) + back->lid);
	}
	while (there->so_far.next < AT_END || back->so_far.next < AT_END) {
		if (there->so_far.next < AT_END)
			step(finder, tables, there);
		if (back->so_far.next < AT_END)
			step(finder, tables, back);
	}
}

static bool drops(const struct path_finder *finder, port_id source, const struct walk *walk,
		  unsigned sl)
{
	struct path_trace trace;

	if (sl >= SERVICE_LEVELS || !(walk->so_far.dropped >> sl & 1))
		return false;
	path_follow(finder->snapshot, source, walk->lid, &trace);
	return path_drops_at(finder->snapshot->fabric, &trace, sl) != NO_PORT;
}

static bool choose_pkey(const struct path_finder *finder, const struct path_request *request,
			struct path *path)
{
	const GArray *allowed = path->level ? path->level->pkeys : NULL;

	if (!request->has_pkey) {
		path->pkey = policy_view_shared_pkey(finder->view, request->source,
						     request->destination, allowed);
		return path->pkey;
	}
	path->pkey = request->pkey;
	return policy_view_may_talk(finder->view, request->source, request->destination,
				    request->pkey) &&
	       (!allowed || ranges_contain(allowed, request->pkey & ~PKEY_FULL_MEMBER));
}

static bool choose_sl(const struct snapshot *snapshot, const struct path_request *request,
		      struct path *path)
{
	const struct tables *tables = snapshot->tables;

	/* A virtual fabric was chosen by the SL, and has two. */
	if (request->has_sl && snapshot->policy->virtual_fabrics->len)
		path->sl = request->sl;
	else if (path->level && path->level->sl != QOS_UNSET)
		path->sl = path->level->sl;
	else
		path->sl = request->has_sl ? request->sl
					   : policy_partition(snapshot->policy, path->pkey)->sl;
	if (tables && tables->lanes)
		path->sl = (path->sl & tables->lanes->free_sl) |
			   tables_path_sl(tables, snapshot->fabric, request->source,
					  request->destination);
	return !request->has_sl || request->sl == path->sl;
}

/* The rates of two-lane links are newer than some adapters, which may lie beyond such a link. */
static unsigned rate_known_to(const struct fabric *fabric, port_id port, unsigned code)
{
	if ((code != RATE_28 && code != RATE_50) || fabric->dialect != DIALECT_IB)
		return code;

	const uint8_t *info = held_get(fabric, port, HELD_PORT_INFO, NULL);
	unsigned knowing = CAP2_WIDTH_2X | (code == RATE_50 ? CAP2_HDR : 0);

	if (!info || (wire_get(info, IB_PORT_CAPABILITIES) & CAP_MASK2 &&
		      wire_get(info, IB_PORT_CAPABILITIES2) & knowing))
		return code;
	return rate_code(rate_code_mbps(code) - 1);
}

/* The first InfiniHost adapters are faster with packets of 1024 bytes than with larger ones. */
static bool prefers_small_packets(const struct snapshot *snapshot,
				  const struct path_question *question)
{
	const struct fabric *fabric = snapshot->fabric;
	uint8_t small = MTU_1024;

	return snapshot->policy->options.enable_quirks &&
	       (port_node(fabric, question->request.source)->device_id == TAVOR_DEVICE ||
		port_node(fabric, question->request.destination)->device_id == TAVOR_DEVICE) &&
	       question->mtu.selector != SELECT_BEST && bound_fit(question->mtu, &small);
}

/* On Omni-Path the level is a virtual fabric's, and a longer way gets more time. */
static unsigned lifetime(const struct policy *policy, const struct path *path)
{
	const struct omni_path_options *options = &policy->omni_path;

	if (!policy->virtual_fabrics->len)
		return path->level && path->level->packet_life != QOS_UNSET
			       ? path->level->packet_life
			       : policy->options.subnet_timeout;

	unsigned hops = CLAMP(path->switches, 1, G_N_ELEMENTS(options->packet_life_by_hops));

	return (options->dynamic_packet_life ? options->packet_life_by_hops[hops - 1]
					     : policy->options.subnet_timeout) +
	       ((const struct virtual_fabric *)path->level)->packet_life_shift;
}

static enum path_verdict apply_limits(const struct path_finder *finder,
				      const struct path_question *question, struct path *path)
{
	const struct snapshot *snapshot = finder->snapshot;
	const struct path_request *request = &question->request;
	const struct qos_level *level = path->level;

	path->life = request->source == request->destination ? 0 : lifetime(snapshot->policy, path);
	if (level) {
		path->mtu = MIN(path->mtu, level->mtu_limit);
		if (level->rate_limit != QOS_UNSET &&
		    rate_code_mbps(level->rate_limit) < rate_code_mbps(path->rate))
			path->rate = level->rate_limit;
	}
	if (prefers_small_packets(snapshot, question))
		path->mtu = MIN(path->mtu, MTU_1024);
	if (question->mtu.scale && !bound_fit(question->mtu, &path->mtu))
		return PATH_WRONG_MTU;
	if (question->rate.scale &&
	    (question->rate.selector == SELECT_EXACTLY ? !bound_holds(question->rate, path->rate)
						       : !bound_fit(question->rate, &path->rate)))
		return PATH_WRONG_RATE;
	if (question->life.scale && !bound_fit(question->life, &path->life))
		return PATH_WRONG_LIFE;
	path->rate = rate_known_to(snapshot->fabric, request->source, path->rate);
	path->rate = rate_known_to(snapshot->fabric, request->destination, path->rate);
	path->rate = finder->allowed_rate[path->rate];
	return PATH_FOUND;
}

static bool in_subnet(const struct fabric *fabric, port_id port)
{
	return fabric_port_at(fabric, fabric->ports[port].lid) == port;
}

enum path_verdict path_find(const struct path_finder *finder, const struct path_question *question,
			    struct path *path)
{
	const struct fabric *fabric = finder->snapshot->fabric;
	const struct path_request *request = &question->request;
	port_id source = request->source, destination = request->destination;
	struct walk there = walk_from(finder, source,
				      question->destination_lid ?: fabric->ports[destination].lid);
	struct walk back =
		walk_from(finder, destination, question->source_lid ?: fabric->ports[source].lid);

	*path = (struct path){ 0 };
	if (source == destination) {
		there.so_far = (struct hop){ AT_END | source, 0, there.so_far.rank,
					     fabric->ports[source].mtu_cap ?: MTU_256 };
		back = there;
	}
	walk_both(finder, &there, &back);
	if (!in_subnet(fabric, source))
		return PATH_NO_SOURCE;
	if (!in_subnet(fabric, destination))
		return PATH_NO_DESTINATION;
	if (there.so_far.next != (AT_END | destination))
		return PATH_NO_ROUTE;
	path->switches = there.switches;
	path->mtu = there.so_far.mtu == NO_LIMIT ? MTU_256 : there.so_far.mtu;
	path->rate = finder->rate_of_rank[there.so_far.rank];
	path->level = question->level ?: policy_view_level(finder->view, request);
	if (!choose_pkey(finder, request, path))
		return PATH_NO_PKEY;
	if (!choose_sl(finder->snapshot, request, path))
		return PATH_WRONG_SL;
	if (drops(finder, source, &there, path->sl))
		return PATH_SL_DROPPED;

	bool returns = back.so_far.next == (AT_END | source) &&
		       !drops(finder, destination, &back, path->sl);

	if (question->reversible && !returns)
		return PATH_NO_WAY_BACK;
	/* A connection has one MTU, which must also fit the way back. */
	if (question->reversible)
		path->mtu = MIN(path->mtu, back.so_far.mtu);

	enum path_verdict verdict = apply_limits(finder, question, path);

	path->reversible = returns && path->mtu <= back.so_far.mtu;
	return verdict;
}
