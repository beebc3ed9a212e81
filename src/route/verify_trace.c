/* The verifier's slow way: following the routes to a destination from every switch. */
#include "route/parallel.h"
#include "route/verify_private.h"

enum { BATCH = 64 };
enum fate { UNKNOWN, FOLLOWING, ARRIVES, FAILS };

/* A packet that is leaving a switch. */
struct hop {
	port_id port;
	unsigned lane;
};

/* The SLs with which a channel has been walked, if `walk` is the current one. */
struct footprint {
	uint32_t walk;
	uint16_t sls;
};

struct tracer {
	uint8_t *fates, *failed; /* by switch: for one LID, and for any of a destination's */
	uint32_t *path;
	struct footprint *footprints;
	struct hop *pending;
	uint32_t walk;
	uint64_t dead, dead_sw, severed;
	bool circles;
};

struct trace {
	const struct inspection *it;
	struct trace_order order;
	GArray *chosen;		    /* struct destination */
	struct dead_pair *examples; /* by the same index; `to` is NO_PORT if there is none */
	struct tracer tracers[MOST_THREADS];
};

/* Returns whether any route goes round for ever. */
static bool find_fates(const struct inspection *it, struct tracer *tracer,
		       const struct destination *to, uint32_t lid)
{
	bool circles = false;

	memset(tracer->fates, to->lid ? UNKNOWN : FAILS, it->switch_count);
	for (uint32_t first = 0; first < it->switch_count; first++) {
		uint32_t at = first, length = 0;
		enum fate fate = FAILS;

		while (at != NO_NODE && tracer->fates[at] == UNKNOWN) {
			unsigned port = tables_port(it->tables, at, lid);

			tracer->fates[at] = FOLLOWING;
			tracer->path[length++] = at;
			if (at == to->at && port == to->port)
				fate = ARRIVES;
			at = inspection_beyond(it, at, port);
		}
		if (at != NO_NODE && tracer->fates[at] == FOLLOWING)
			circles = true;
		else if (at != NO_NODE)
			fate = tracer->fates[at];
		while (length)
			tracer->fates[tracer->path[--length]] = fate;
	}
	return circles;
}

static struct port_mask ways_out(const struct trace *trace, const struct turn_set *set, uint32_t at,
				 uint32_t lid)
{
	struct port_mask mask = { 0 };
	unsigned port = tables_port(trace->it->tables, at, lid);

	if (set == trace->order.all)
		return inspection_choices(trace->it, at, lid);
	if (inspection_beyond(trace->it, at, port) != NO_NODE)
		port_mask_add(&mask, port);
	return mask;
}

/* Adds the turns that packets from one switch make, up to where others have been before. */
static void walk(const struct trace *trace, struct tracer *tracer, struct turn_set *set,
		 uint32_t at, uint32_t lid, unsigned sl)
{
	const struct inspection *it = trace->it;
	struct hop from = { NO_PORT, 0 };
	port_id in = it->switches[at].port0;

	for (uint32_t count = 0;;) {
		struct port_mask ways = ways_out(trace, set, at, lid);

		port_mask_each(number, &ways) {
			port_id out = it->switches[at].port0 + number;
			unsigned lane = tables_lane(it->tables, in, out, sl);
			struct footprint *print = &tracer->footprints[out * set->lanes + lane];

			g_assert(lane < set->lanes);
			if (from.port != NO_PORT)
				turn_word_add(turn_set_mask(set, from.port, from.lane, lane) +
						      number / 64,
					      1ULL << number % 64);
			if (print->walk != tracer->walk)
				*print = (struct footprint){ tracer->walk, 0 };
			if (!(print->sls >> sl & 1))
				tracer->pending[count++] = (struct hop){ out, lane };
			print->sls |= 1U << sl;
		}
		if (!count)
			return;
		from = tracer->pending[--count];
		in = it->fabric->ports[from.port].peer;
		at = it->beyond[from.port];
	}
}

static void add_turns(const struct trace *trace, struct tracer *tracer, struct turn_set *set,
		      const struct destination *to, uint32_t lid)
{
	const struct inspection *it = trace->it;
	unsigned free_sl = it->tables->lanes ? it->tables->lanes->free_sl % SERVICE_LEVELS : 0;

	tracer->walk++;
	for (uint32_t at = 0; set && at < it->switch_count; at++) {
		if ((set != trace->order.all && tracer->fates[at] != ARRIVES) ||
		    (set == trace->order.between_adapters && !it->switches[at].adapters))
			continue;
		for (unsigned sls = tables_route_sls(it->tables, at, to->at, lid); sls;
		     sls &= sls - 1) {
			unsigned extra = 0;

			do {
				walk(trace, tracer, set, at, lid, __builtin_ctz(sls) | extra);
				extra = (extra - free_sl) & free_sl;
			} while (extra);
		}
	}
}

static port_id first_end(const struct inspection *it, uint32_t at, port_id other_than)
{
	const struct node *node = &it->fabric->nodes[it->fabric->switches[at]];

	node_each_port(port, node) {
		port_id peer = it->fabric->ports[port].peer;

		if (peer != NO_PORT && peer != other_than && it->beyond[port] == NO_NODE)
			return peer;
	}
	return node->port0;
}

static struct dead_pair explain(const struct inspection *it, uint32_t at,
				const struct destination *to, uint32_t lid)
{
	struct dead_pair pair = { first_end(it, at, to->end), to->end, lid, .reason = DEAD_NO_LID };

	pair.port = LFT_DISCARD;
	for (uint32_t hops = 0; to->lid; hops++) {
		const struct inspected_switch *here = &it->switches[at];
		unsigned port = pair.port = tables_port(it->tables, at, lid);

		if (hops > it->switch_count)
			pair.reason = DEAD_CIRCLES;
		else if (inspection_beyond(it, at, port) != NO_NODE)
			at = inspection_beyond(it, at, port);
		else if (port == LFT_DISCARD)
			pair.reason = DEAD_DISCARDED;
		else if (port > here->port_count ||
			 (port && it->fabric->ports[here->port0 + port].peer == NO_PORT))
			pair.reason = DEAD_NO_CABLE;
		else
			pair.reason = DEAD_MISDELIVERED;
		if (pair.reason != DEAD_NO_LID)
			break;
	}
	pair.at = it->fabric->switches[at];
	return pair;
}

/* Counts the sources that fail for this LID and did not for an earlier one of the same port. */
static void count_dead(const struct inspection *it, struct tracer *tracer,
		       const struct destination *to, uint32_t lid, struct dead_pair *example)
{
	uint32_t worst = NO_NODE;

	for (uint32_t at = 0; at < it->switch_count; at++) {
		const struct inspected_switch *from = &it->switches[at];

		if (from->part == NO_NODE || tracer->fates[at] == ARRIVES || tracer->failed[at])
			continue;
		tracer->failed[at] = true;
		tracer->dead += to->port ? from->adapters : 0;
		tracer->dead_sw += to->port ? 1 : 1 + from->adapters;
		if (!to->lid || from->part != it->switches[to->at].part)
			tracer->severed += 1 + from->adapters;
		if (worst == NO_NODE || from->adapters > it->switches[worst].adapters)
			worst = at;
	}
	if (worst != NO_NODE && example->to == NO_PORT)
		*example = explain(it, worst, to, lid);
}

static void trace_destination(const struct trace *trace, struct tracer *tracer, uint32_t index)
{
	const struct inspection *it = trace->it;
	const struct destination *to = &g_array_index(trace->chosen, struct destination, index);

	trace->examples[index].to = NO_PORT;
	memset(tracer->failed, false, it->switch_count);
	for (uint32_t lid = to->lid; lid - to->lid < to->lid_count; lid++) {
		bool circles = find_fates(it, tracer, to, lid);

		tracer->circles |= circles;
		/* Nobody's LID has no SL, so only a loop that it makes by itself is known. */
		if (to->lid && (to->end != NO_PORT || circles))
			add_turns(trace, tracer, trace->order.all, to, lid);
		if (to->end == NO_PORT)
			continue;
		add_turns(trace, tracer, trace->order.working, to, lid);
		if (to->port)
			add_turns(trace, tracer, trace->order.between_adapters, to, lid);
		if (!it->options.ignore_dead_ends)
			count_dead(it, tracer, to, lid, &trace->examples[index]);
	}
}

static void trace_batch(void *context, uint32_t batch, unsigned thread)
{
	struct trace *trace = context;
	struct tracer tracer = trace->tracers[thread];
	uint32_t switches = trace->it->switch_count + 1;
	size_t channels = (size_t)trace->it->fabric->port_count * trace->it->all.lanes + 1;

	if (!tracer.fates)
		tracer = (struct tracer){ g_malloc(switches), g_malloc(switches),
					  g_new(uint32_t, switches),
					  g_new0(struct footprint, channels),
					  g_new(struct hop, channels) };
	for (uint32_t i = batch * BATCH; i < MIN((batch + 1) * BATCH, trace->chosen->len); i++)
		trace_destination(trace, &tracer, i);
	trace->tracers[thread] = tracer;
}

static GArray *choose(const struct inspection *it, bool every_lid)
{
	GArray *chosen = g_array_new(false, false, sizeof(struct destination));

	for (uint32_t i = 0; i < it->destinations->len; i++)
		if (every_lid || it->doubted[i])
			g_array_append_val(chosen,
					   g_array_index(it->destinations, struct destination, i));
	for (uint32_t lid = 1; every_lid && lid <= it->tables->top_lid; lid++) {
		struct destination nobody = { NO_PORT, lid, 1, NO_NODE };

		if (it->owner[lid] == NO_NODE)
			g_array_append_val(chosen, nobody);
	}
	return chosen;
}

static void pick_examples(const struct trace *trace, bool with_switches)
{
	const struct fabric *fabric = trace->it->fabric;
	struct verdict *verdict = trace->it->verdict;

	for (uint32_t i = 0; i < trace->chosen->len; i++) {
		const struct dead_pair *pair = &trace->examples[i];

		if (pair->to != NO_PORT && verdict->example_count < VERDICT_EXAMPLES &&
		    with_switches == (port_is_on_switch(fabric, pair->from) ||
				      port_is_on_switch(fabric, pair->to)))
			verdict->examples[verdict->example_count++] = *pair;
	}
}

void inspection_trace(struct inspection *it, struct trace_order order)
{
	struct verdict *verdict = it->verdict;
	struct trace trace = { it, order, choose(it, order.every_lid) };

	trace.examples = g_new(struct dead_pair, trace.chosen->len + 1);
	parallel_each(it->threads, (trace.chosen->len + BATCH - 1) / BATCH, trace_batch, &trace);
	verdict->dead = verdict->dead_sw = verdict->severed = verdict->example_count = 0;
	for (struct tracer *tracer = trace.tracers; tracer < trace.tracers + it->threads;
	     tracer++) {
		verdict->dead += tracer->dead;
		verdict->dead_sw += tracer->dead_sw;
		verdict->severed += tracer->severed;
		verdict->forwarding_loop |= tracer->circles;
		g_free(tracer->fates);
		g_free(tracer->failed);
		g_free(tracer->path);
		g_free(tracer->footprints);
		g_free(tracer->pending);
	}
	pick_examples(&trace, false);
	pick_examples(&trace, true);
	g_free(trace.examples);
	g_array_unref(trace.chosen);
}
