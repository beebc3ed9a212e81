/* PathRecord and MultiPathRecord: the paths between the ports that a request means. */
#include "admin/groups.h"
#include "admin/path_ends.h"
#include "admin/records.h"

enum { EXTENDED_LID_REMNANT = 0x3fff, OVERLAPPING = 2, MULTIPATH_MOST = 127 };

struct search {
	struct query *query;
	const struct path_finder *finder;
	struct path_question question;
	uint8_t pattern[PATH_RECORD_SIZE]; /* what every answer has in common */
	path_emit_fn *emit;		   /* in place of a PathRecord */
	bool raw;
};

struct term {
	uint64_t component;
	wire_field field;
};

/* Where the two kinds of request keep what they have in common. */
struct terms {
	struct term service_high, service_low, raw, flow_label, traffic_class, reversible, pkey,
		qos_class, sl;
	uint64_t mtu, rate, life; /* their selectors */
};

#define TERM(kind, name)                        \
	{                                       \
		kind##_BY_##name, kind##_##name \
	}
#define TERMS(kind)                                                                                \
	{                                                                                          \
		TERM(kind, SERVICE_ID_HIGH), TERM(kind, SERVICE_ID_LOW), TERM(kind, RAW),          \
			TERM(kind, FLOW_LABEL), TERM(kind, TRAFFIC_CLASS), TERM(kind, REVERSIBLE), \
			TERM(kind, PKEY), TERM(kind, QOS_CLASS), TERM(kind, SL),                   \
			kind##_BY_MTU_SELECTOR, kind##_BY_RATE_SELECTOR, kind##_BY_LIFE_SELECTOR   \
	}

static const struct terms path_terms = TERMS(PATH), multipath_terms = TERMS(MULTIPATH);

/* 0 if the mask leaves it out. */
WIRE_INLINE uint64_t stated(const struct query *query, struct term term)
{
	return query->mask & term.component ? wire_get(query->wanted, term.field) : 0;
}

/* Inlined, so that each field is a constant. */
WIRE_INLINE unsigned begin_search(struct search *search, struct query *query,
				  const struct terms *terms)
{
	struct path_question *question = &search->question;
	struct path_request *request = &question->request;
	uint8_t *pattern = search->pattern;

	*search =
		(struct search){ query, view_paths(query->view), .raw = stated(query, terms->raw) };
	*request = (struct path_request){
		.service_id = stated(query, terms->service_high)
				      << wire_bit_count(terms->service_low.field) |
			      stated(query, terms->service_low),
		.qos_class = stated(query, terms->qos_class),
		.pkey = stated(query, terms->pkey),
		.sl = stated(query, terms->sl),
		.has_service_id = query->mask & terms->service_high.component,
		.has_qos_class = query->mask & terms->qos_class.component,
		.has_pkey = query->mask & terms->pkey.component && !search->raw,
		.has_sl = query->mask & terms->sl.component,
	};
	question->reversible = stated(query, terms->reversible);
	question->mtu = query_bound(query, BOUND_MTU, terms->mtu);
	question->rate = query_bound(query, BOUND_RATE, terms->rate);
	question->life = query_bound(query, BOUND_LIFE, terms->life);
	wire_set(pattern, PATH_SERVICE_ID, request->service_id);
	wire_set(pattern, PATH_QOS_CLASS, request->qos_class);
	wire_set(pattern, PATH_RAW, search->raw);
	wire_set(pattern, PATH_FLOW_LABEL, stated(query, terms->flow_label));
	wire_set(pattern, PATH_TRAFFIC_CLASS, stated(query, terms->traffic_class));
	if (!query_bound_is_valid(query, question->mtu) ||
	    !query_bound_is_valid(query, question->rate))
		return SA_INVALID;
	if (request->has_service_id != !!(query->mask & terms->service_low.component))
		return SA_TOO_FEW_COMPONENTS;
	return SA_OK;
}

static void put_limits(uint8_t *record, unsigned mtu, unsigned rate, unsigned life)
{
	wire_set(record, PATH_MTU_SELECTOR, SELECT_EXACTLY);
	wire_set(record, PATH_MTU, mtu);
	wire_set(record, PATH_RATE_SELECTOR, SELECT_EXACTLY);
	wire_set(record, PATH_RATE, rate);
	wire_set(record, PATH_LIFE_SELECTOR, SELECT_EXACTLY);
	wire_set(record, PATH_LIFE, life);
}

static inline void put_end(uint8_t *record, wire_field gid, wire_field lid_field,
			   const struct end *end, uint32_t lid, bool extended)
{
	wire_set(record, GID_PREFIX(gid), end->prefix);
	wire_set(record, GID_GUID(gid), extended ? OPA_GUID_OF_LID | lid : end->guid);
	wire_set(record, lid_field, lid <= IB_UNICAST_LID_MAX ? lid : lid & EXTENDED_LID_REMNANT);
}

static void put_path(const struct search *search, const struct end *from, const struct end *to,
		     const struct path *path, unsigned preference)
{
	const struct path_question *question = &search->question;
	uint8_t *record = memcpy(query_candidate(search->query), search->pattern, PATH_RECORD_SIZE);
	/* Omni-Path's LIDs that the record has no room for travel in the GIDs, under a GRH. */
	bool extended = MAX(question->source_lid, question->destination_lid) > IB_UNICAST_LID_MAX;

	put_end(record, PATH_SGID, PATH_SLID, from, question->source_lid, extended);
	put_end(record, PATH_DGID, PATH_DLID, to, question->destination_lid, extended);
	wire_set(record, PATH_HOP_LIMIT,
		 view_is_local(search->query->view, to->prefix) ? extended : HOP_LIMIT_ROUTED);
	wire_set(record, PATH_REVERSIBLE, path->reversible);
	wire_set(record, PATH_PKEY, search->raw ? 0 : path->pkey);
	wire_set(record, PATH_SL, path->sl);
	put_limits(record, path->mtu, path->rate, path->life);
	wire_set(record, PATH_PREFERENCE, preference);
	query_keep(search->query);
}

static bool try_question(struct search *search, const struct end *from, const struct end *to,
			 unsigned preference)
{
	struct query *query = search->query;
	struct path path;

	if (!query_spend(query, 1) ||
	    path_find(search->finder, &search->question, &path) != PATH_FOUND)
		return false;
	if (search->emit)
		search->emit(query, &search->question, &path);
	else
		put_path(search, from, to, &path, preference);
	if (query->method == METHOD_GET)
		query->done = true;
	return true;
}

static bool is_first_of_its_kind(const struct search *search, unsigned index)
{
	const struct view *view = search->query->view;
	struct virtual_fabric *const *all = (void *)view->policy->virtual_fabrics->pdata;

	for (unsigned i = 0; i <= index; i++)
		if (all[i]->pkey == all[index]->pkey && all[i]->level.sl == all[index]->level.sl &&
		    policy_view_fabric_carries(view_policy(view), all[i],
					       &search->question.request))
			return i == index;
	return false;
}

/* Each virtual fabric that carries the traffic gives a path, unless it would be the same again. */
static size_t try_virtual_fabrics(struct search *search, const struct end *from,
				  const struct end *to, unsigned preference, size_t most)
{
	const GPtrArray *all = search->query->view->policy->virtual_fabrics;
	size_t found = 0;

	for (unsigned i = 0; i < all->len && found < most && !search->query->done; i++) {
		const struct virtual_fabric *fabric = all->pdata[i];

		if (!is_first_of_its_kind(search, i))
			continue;
		search->question.level = &fabric->level;
		found += try_question(search, from, to, preference);
	}
	return found;
}

static size_t try_lids(struct search *search, const struct end *from, const struct end *to,
		       unsigned source_offset, unsigned destination_offset, size_t most)
{
	const struct view *view = search->query->view;
	const struct port *ports = view->fabric->ports;
	struct path_question *question = &search->question;
	unsigned preference = source_offset == destination_offset ? 0 : OVERLAPPING;

	question->request.source = from->port;
	question->request.destination = to->port;
	question->source_lid = from->lid ?: ports[from->port].lid + source_offset;
	question->destination_lid = to->lid ?: ports[to->port].lid + destination_offset;
	return view->policy->virtual_fabrics->len
		       ? try_virtual_fabrics(search, from, to, preference, most)
		       : try_question(search, from, to, preference);
}

/* Under LMC, paths that share a LID with no earlier one come first. Returns how many it gave. */
static size_t join_ends(struct search *search, const struct end *from, const struct end *to,
			size_t most)
{
	const struct query *query = search->query;
	const struct port *ports = query->view->fabric->ports;
	unsigned sources = from->lid ? 1 : 1U << ports[from->port].lmc;
	unsigned destinations = to->lid ? 1 : 1U << ports[to->port].lmc;
	size_t found = 0;

	for (unsigned i = 0; i < MIN(sources, destinations) && found < most && !query->done; i++)
		found += try_lids(search, from, to, i, i, most - found);
	for (unsigned i = 0; i < sources * destinations && found < most && !query->done; i++)
		if (i / destinations != i % destinations)
			found += try_lids(search, from, to, i / destinations, i % destinations,
					  most - found);
	return found;
}

static unsigned join_sides(struct search *search, const struct side *from, const struct side *to)
{
	struct query *query = search->query;
	bool table = query->method == METHOD_GET_TABLE;
	size_t most = table && query->mask & PATH_BY_COUNT ? wire_get(query->wanted, PATH_COUNT)
							   : SIZE_MAX;

	/* All pairs of a large subnet: known to be too many without finding a single one. */
	if (from->count * to->count > QUERY_REPLY_MAX / PATH_RECORD_SIZE && table)
		return SA_NO_RESOURCES;
	query->budget = MIN(query->budget, 4 * (size_t)QUERY_REPLY_MAX / PATH_RECORD_SIZE);
	for (size_t j = 0; j < to->count && !query->done; j++)
		for (size_t i = 0; i < from->count && query_spend(query, !most); i++)
			join_ends(search, side_end(from, i), side_end(to, j), most);
	return SA_OK;
}

static void put_group_path(struct query *query, const struct group *group)
{
	uint8_t *record = memcpy(query_candidate(query), query->wanted, PATH_RECORD_SIZE);
	const uint8_t *settings = group->record;
	bool stays_here = wire_get(settings, MGID_SCOPE) == SCOPE_LINK_LOCAL;

	wire_set(record, PATH_DLID, wire_get(settings, MEMBER_MLID));
	wire_set(record, PATH_RAW, 0);
	wire_set(record, PATH_FLOW_LABEL, wire_get(settings, MEMBER_FLOW_LABEL));
	wire_set(record, PATH_HOP_LIMIT,
		 stays_here ? wire_get(settings, MEMBER_HOP_LIMIT) : HOP_LIMIT_ROUTED);
	wire_set(record, PATH_TRAFFIC_CLASS, wire_get(settings, MEMBER_TRAFFIC_CLASS));
	wire_set(record, PATH_REVERSIBLE, 0);
	wire_set(record, PATH_COUNT, 1);
	wire_set(record, PATH_PKEY, wire_get(settings, MEMBER_PKEY));
	wire_set(record, PATH_QOS_CLASS, 0);
	wire_set(record, PATH_SL, wire_get(settings, MEMBER_SL));
	put_limits(record, wire_get(settings, MEMBER_MTU), wire_get(settings, MEMBER_RATE),
		   wire_get(settings, MEMBER_LIFE));
	query->compared &= PATH_BY_DLID | PATH_BY_PKEY | PATH_BY_SL | PATH_BY_FLOW_LABEL |
			   PATH_BY_HOP_LIMIT | PATH_BY_TRAFFIC_CLASS;
	query_offer(query);
}

/* A source, if one is named, must be a member. */
static void find_group_path(struct query *query)
{
	const struct group *group =
		groups_find(query->admin, query->wanted + wire_offset(PATH_DGID));
	struct side from = { 0 };
	bool by_source = query->mask & (PATH_BY_SGID | PATH_BY_SLID), joined = !by_source;

	if (!group || !view_has_pkey(query->view, query->requester, group_pkey(group)))
		return;
	if (by_source && side_find(query, true, &from))
		for (size_t i = 0; i < from.count; i++)
			joined |= !!member_find(client_at(query->admin, side_end(&from, i)->port),
						group, side_end(&from, i)->guid);
	side_clear(&from);
	if (joined)
		put_group_path(query, group);
}

static void expect_ends(struct query *query)
{
	const struct fabric *fabric = query->view->fabric;
	const uint8_t *wanted = query->wanted;
	port_id ends[] = {
		query->mask & PATH_BY_SGID
			? fabric_find_port(fabric, wire_get(wanted, GID_GUID(PATH_SGID)))
			: fabric_port_at(fabric, wire_get(wanted, PATH_SLID)),
		query->mask & PATH_BY_DGID
			? fabric_find_port(fabric, wire_get(wanted, GID_GUID(PATH_DGID)))
			: fabric_port_at(fabric, wire_get(wanted, PATH_DLID)),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
		if (ends[i] != NO_PORT)
			path_expect(view_paths(query->view), ends[i]);
}

unsigned paths_search(struct query *query, path_emit_fn *emit)
{
	struct side from = { 0 }, to = { 0 };
	struct search search;

	expect_ends(query);

	unsigned status = begin_search(&search, query, &path_terms);

	search.emit = emit;
	if (!status)
		status = side_find(query, true, &from) && side_find(query, false, &to)
				 ? join_sides(&search, &from, &to)
				 : SA_INVALID;
	side_clear(&from);
	side_clear(&to);
	return status;
}

static unsigned list_paths(struct query *query)
{
	if (!(query->mask & PATH_BY_DGID) ||
	    !gid_is_multicast(query->wanted + wire_offset(PATH_DGID)))
		return paths_search(query, NULL);
	if (query->admin)
		find_group_path(query);
	return SA_OK;
}

const struct record_type path_record = {
	SA_PATH,
	RECORD_FOR_ANY_HOST,
	.layout = &ib_path_layout,
	.list = list_paths,
};

/*
 * One path from each source to a different destination comes first, since the usual request is for
 * two paths that share no port, to migrate between. Then every other pair, and then further LIDs.
 */
static void spread_paths(struct search *search, const struct end *ends, size_t sources,
			 size_t destinations, size_t most)
{
	size_t pairs = sources * destinations, each = (most + pairs - 1) / pairs;

	for (size_t i = 0; i < pairs && search->query->count < most; i++)
		join_ends(search, &ends[i % sources],
			  &ends[sources + (i % sources + i / sources) % destinations],
			  MIN(each, most - search->query->count));
}

static unsigned list_multipaths(struct query *query)
{
	const uint64_t counts = MULTIPATH_BY_SOURCES | MULTIPATH_BY_DESTINATIONS;
	const uint8_t *gids = query->request->data + SA_HEADER_SIZE + MULTIPATH_FIXED_SIZE;
	size_t sources = wire_get(query->wanted, MULTIPATH_SOURCES);
	size_t total = sources + wire_get(query->wanted, MULTIPATH_DESTINATIONS);
	struct end ends[2 * UINT8_MAX];
	struct search search;
	unsigned status = begin_search(&search, query, &multipath_terms);

	if (status || (query->mask & counts) != counts)
		return status ?: SA_TOO_FEW_COMPONENTS;
	if (!sources || total == sources ||
	    query->request->length < SA_HEADER_SIZE + MULTIPATH_FIXED_SIZE + total * GID_SIZE)
		return SA_INVALID;
	for (size_t i = 0; i < total; i++) {
		ends[i] = end_by_gid(query, gids + i * GID_SIZE, i < sources);
		if (ends[i].port == NO_PORT)
			return SA_INVALID_GID;
	}
	spread_paths(&search, ends, sources, total - sources,
		     query->mask & MULTIPATH_BY_COUNT ? wire_get(query->wanted, MULTIPATH_COUNT)
						      : MULTIPATH_MOST);
	return SA_OK;
}

const struct record_type multipath_record = {
	SA_MULTIPATH,	      RECORD_FOR_ANY_HOST, METHOD_GET_MULTI,
	&ib_multipath_layout, list_multipaths,	   .answer = &path_record,
};
