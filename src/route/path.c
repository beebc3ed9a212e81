#include "route/path.h"

#include "fabric/held.h"
#include "route/path_walk.h"
#include "wire/ib_smp.h"

enum { RATE_28 = 19, RATE_50 = 20, LAST_ORIGINAL_RATE = 18, RATE_CODE_LIMIT = 64 };
enum { TAVOR_DEVICE = 23108 };

struct path_finder {
	const struct snapshot *snapshot;
	const struct policy_view *view;
	struct walker *walker;
	uint16_t dropped; /* the SLs that some port discards */
	uint8_t allowed_rate[RATE_CODE_LIMIT];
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

/* Equal maps are one value, and most ports have the map of the port before. */
static uint16_t dropped_anywhere(const struct fabric *fabric)
{
	const uint8_t *last = NULL;
	uint16_t dropped = 0;

	for (port_id id = 0; id < fabric->port_count; id++) {
		size_t size;
		const uint8_t *maps = held_get(fabric, id, HELD_SL_TO_VL, &size);

		if (maps && maps != last)
			dropped |= dropped_by(last = maps, size);
	}
	return dropped;
}

struct path_finder *path_finder_new(const struct snapshot *snapshot)
{
	struct path_finder *finder = g_atomic_rc_box_new0(struct path_finder);

	finder->snapshot = snapshot_ref(snapshot);
	finder->view = snapshot_view(snapshot);
	finder->walker = walker_new(snapshot);
	finder->dropped = dropped_anywhere(snapshot->fabric);
	for (unsigned code = 0; code < RATE_CODE_LIMIT; code++)
		if (rate_code_mbps(code))
			finder->allowed_rate[code] =
				path_rate_allowed(&snapshot->policy->options, code);
	return finder;
}

struct path_finder *path_finder_ref(const struct path_finder *finder)
{
	return g_atomic_rc_box_acquire((struct path_finder *)finder);
}

static void release(void *box)
{
	struct path_finder *finder = box;

	walker_free(finder->walker);
	snapshot_unref(finder->snapshot);
}

void path_finder_unref(const struct path_finder *finder)
{
	if (finder)
		g_atomic_rc_box_release_full((struct path_finder *)finder, release);
}

void path_expect(const struct path_finder *finder, port_id end)
{
	walker_expect(finder->walker, end);
	__builtin_prefetch(policy_view_pkeys(finder->view, end));
}

static bool drops(const struct path_finder *finder, const struct walk *walk, unsigned sl)
{
	struct path_trace trace;

	if (sl >= SERVICE_LEVELS || !(finder->dropped >> sl & 1) || walk->from == walk->to)
		return false;
	path_follow(finder->snapshot, walk->from, walk->lid, &trace);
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
static unsigned lifetime(const struct policy *policy, const struct path *path, unsigned switches)
{
	const struct omni_path_options *options = &policy->omni_path;

	if (!policy->virtual_fabrics->len)
		return path->level && path->level->packet_life != QOS_UNSET
			       ? path->level->packet_life
			       : policy->options.subnet_timeout;

	unsigned hops = CLAMP(switches, 1, G_N_ELEMENTS(options->packet_life_by_hops));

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
	struct walk walks[] = {
		{ source, destination,
		  question->destination_lid ?: fabric->ports[destination].lid },
		{ destination, source, question->source_lid ?: fabric->ports[source].lid },
	};
	const struct walk *there = &walks[0], *back = &walks[1];

	*path = (struct path){ 0 };
	if (!in_subnet(fabric, source))
		return PATH_NO_SOURCE;
	if (!in_subnet(fabric, destination))
		return PATH_NO_DESTINATION;
	walker_walk(finder->walker, walks, finder->snapshot->policy->virtual_fabrics->len);
	if (!there->arrived)
		return PATH_NO_ROUTE;
	path->mtu = there->mtu;
	path->rate = there->rate;
	path->level = question->level ?: policy_view_level(finder->view, request);
	if (!choose_pkey(finder, request, path))
		return PATH_NO_PKEY;
	if (!choose_sl(finder->snapshot, request, path))
		return PATH_WRONG_SL;
	if (drops(finder, there, path->sl))
		return PATH_SL_DROPPED;

	bool returns = back->arrived && !drops(finder, back, path->sl);

	if (question->reversible && !returns)
		return PATH_NO_WAY_BACK;
	/* A connection has one MTU, which must also fit the way back. */
	if (question->reversible)
		path->mtu = MIN(path->mtu, back->mtu);

	path->life = source == destination
			     ? 0
			     : lifetime(finder->snapshot->policy, path, there->switches);

	enum path_verdict verdict = apply_limits(finder, question, path);

	path->reversible = returns && path->mtu <= back->mtu;
	return verdict;
}
