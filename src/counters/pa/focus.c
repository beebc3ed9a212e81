/* Focus ports: a scope's cables, ranked by one measure or chosen by several. */
#include "counters/pa/private.h"

struct selection {
	pa_measure_fn *measure; /* NULL to choose by status */
	enum pa_port_status status;
	bool lowest_first, by_lanes;
};

static bool find_selection(uint32_t select, struct selection *found)
{
	const struct {
		uint32_t select;
		struct selection selection;
	} known[] = {
		{ PA_SELECT_CLEARED, { .status = PA_PORT_CLEARED } },
		{ PA_SELECT_SILENT, { .status = PA_PORT_SILENT } },
		{ PA_SELECT_SKIPPED, { .status = PA_PORT_IGNORED } },
		{ PA_SELECT_BUSIEST, { pa_utilization } },
		{ PA_SELECT_IDLEST, { pa_utilization, .lowest_first = true } },
		{ PA_SELECT_PACKETS, { pa_kilopackets } },
		{ PA_SELECT_VF_BUSIEST, { pa_utilization, .by_lanes = true } },
		{ PA_SELECT_VF_IDLEST, { pa_utilization, .lowest_first = true, .by_lanes = true } },
		{ PA_SELECT_VF_PACKETS, { pa_kilopackets, .by_lanes = true } },
		{ PA_SELECT_VF_CONGESTION, { pa_categories[PA_CONGESTION], .by_lanes = true } },
		{ PA_SELECT_VF_BUBBLE, { pa_categories[PA_BUBBLE], .by_lanes = true } },
	};

	if (select - PA_SELECT_CATEGORY < PA_CATEGORIES) {
		*found = (struct selection){ pa_categories[select - PA_SELECT_CATEGORY] };
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		*found = known[i].selection;
		if (known[i].select == select)
			return true;
	}
	return false;
}

static void put_end(const struct pa_scope *scope, port_id port, const struct selection *selections,
		    unsigned room, uint8_t *end)
{
	wire_set(end, PA_END_LID, pa_lid(scope->fabric, port));
	wire_set(end, PA_END_PORT, scope->fabric->ports[port].number);
	for (unsigned i = 0; i < room && selections[i].measure; i++)
		wire_set(end, wire_item(PA_END_VALUE, i),
			 selections[i].measure(scope->image, port,
					       selections[i].by_lanes ? scope->lanes : 0));
	wire_set(end, PA_END_GUID(room), port_node(scope->fabric, port)->guid);
	pa_put_text(end, PA_END_DESCRIPTION(room), port_node(scope->fabric, port)->description);
}

struct ranked {
	port_id port;
	int64_t key;
};

static void add_cables(struct pa_query *query, const GArray *cables, uint64_t start, uint64_t range,
		       const struct selection *selections, unsigned room)
{
	for (uint64_t i = start; i < MIN(cables->len, start + range); i++) {
		port_id port = g_array_index(cables, struct ranked, i).port;
		const struct port *own = &query->scope.fabric->ports[port];
		uint8_t *record = pa_add_record(query), *end = record + PA_IMAGE_ID_SIZE;

		pa_put_image_id(query, record, PA_LEADING_IMAGE);
		put_end(&query->scope, port, selections, room, end);
		wire_set(end, PA_END_RATE, pa_rate_code(link_mbps(own->link)));
		wire_set(end, PA_END_MTU, own->mtu);
		wire_set(end, PA_END_STATUS, pa_status_of(query->image, port));
		wire_set(end, PA_END_NEIGHBOR_STATUS, pa_far_status(query->image, port));
		if (own->peer != NO_PORT)
			put_end(&query->scope, own->peer, selections, room,
				end + PA_END_SIZE(room));
	}
}

static int by_key(const void *a, const void *b)
{
	const struct ranked *x = a, *y = b;

	return (x->key > y->key) - (x->key < y->key);
}

static void rank(const struct pa_scope *scope, const struct selection *selection, port_id port,
		 GArray *cables)
{
	uint32_t lanes = selection->by_lanes ? scope->lanes : 0;
	int64_t near = selection->measure(scope->image, port, lanes);
	int64_t far = selection->measure(scope->image, scope->fabric->ports[port].peer, lanes);
	struct ranked cable = { port, selection->lowest_first ? MIN(near, far) : -MAX(near, far) };

	g_array_append_val(cables, cable);
}

/* The sort is stable, so equals stay in the order of their LIDs. */
unsigned pa_focus(struct pa_query *query)
{
	const struct pa_scope *scope = &query->scope;
	const uint8_t *asked = query->data + wire_offset(query->row->image) + PA_IMAGE_ID_SIZE;
	g_autoptr(GArray) cables = g_array_new(false, false, sizeof(struct ranked));
	struct selection selection;

	if (!wire_get(asked, PA_FOCUS_RANGE) ||
	    !find_selection(wire_get(asked, PA_FOCUS_SELECT), &selection) ||
	    (selection.by_lanes && !(query->row->traits & PA_OF_VF)))
		return PA_INVALID_PARAMETER;
	scope_each_port(port, scope) {
		if (selection.measure && pa_leads(scope, port))
			rank(scope, &selection, port, cables);
		if (!selection.measure && pa_status_of(scope->image, port) == selection.status &&
		    (pa_far_status(scope->image, port) != selection.status ||
		     pa_leads(scope, port)))
			g_array_append_vals(cables, &(struct ranked){ port }, 1);
	}
	g_array_sort(cables, by_key);
	add_cables(query, cables, wire_get(asked, PA_FOCUS_START), wire_get(asked, PA_FOCUS_RANGE),
		   &selection, 1);
	return 0;
}

static const uint8_t *term_at(const struct pa_query *query, unsigned index)
{
	return query->data + wire_offset(wire_item(PA_MULTI_TERM, index));
}

static bool meets(const struct pa_query *query, const struct selection *selections, port_id port)
{
	bool all = wire_get(query->data, PA_MULTI_CONNECTIVE) == PA_AND;

	for (unsigned i = 0; i < PA_TERMS && selections[i].measure; i++) {
		uint64_t value = selections[i].measure(query->image, port, 0);
		uint64_t argument = wire_get(term_at(query, i), PA_TERM_ARGUMENT);
		const bool outcomes[] = { [PA_GREATER] = value > argument,
					  [PA_LESS] = (value < argument),
					  [PA_AT_LEAST] = value >= argument,
					  [PA_AT_MOST] = value <= argument };

		if (outcomes[wire_get(term_at(query, i), PA_TERM_COMPARISON)] != all)
			return !all;
	}
	return all;
}

/* The terms end at the first that selects nothing. */
static bool read_terms(const struct pa_query *query, struct selection *selections)
{
	unsigned connective = wire_get(query->data, PA_MULTI_CONNECTIVE), count = 0;

	for (; count < PA_TERMS && wire_get(term_at(query, count), PA_TERM_SELECT); count++) {
		const uint8_t *term = term_at(query, count);
		unsigned comparison = wire_get(term, PA_TERM_COMPARISON);

		if (!find_selection(wire_get(term, PA_TERM_SELECT), &selections[count]) ||
		    !selections[count].measure || selections[count].by_lanes ||
		    comparison < PA_GREATER || comparison > PA_AT_MOST)
			return false;
	}
	return count && connective <= PA_OR && (connective || count == 1);
}

unsigned pa_multi_focus(struct pa_query *query)
{
	const struct pa_scope *scope = &query->scope;
	g_autoptr(GArray) cables = g_array_new(false, false, sizeof(struct ranked));
	struct selection selections[PA_TERMS] = { 0 };

	if (!wire_get(query->data, PA_MULTI_RANGE) || !read_terms(query, selections))
		return PA_INVALID_PARAMETER;
	scope_each_port(port, scope) {
		port_id peer = scope->fabric->ports[port].peer;

		if (peer != NO_PORT && pa_leads(scope, port) &&
		    (meets(query, selections, port) ||
		     (pa_scope_has(scope, peer) && meets(query, selections, peer))))
			g_array_append_vals(cables, &(struct ranked){ port }, 1);
	}
	add_cables(query, cables, wire_get(query->data, PA_MULTI_START),
		   wire_get(query->data, PA_MULTI_RANGE), selections, PA_TERMS);
	return 0;
}
