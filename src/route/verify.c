/*
 * Safe tables are the common case, and one pass proves them. If every entry either delivers its LID
 * or leads to another switch, a route can fail only by going round for ever, and that would be a
 * cycle among the channel dependencies. Routes are followed one by one only to say what is wrong,
 * or to learn their lanes.
 */
#include <inttypes.h>

#include "route/parallel.h"
#include "route/port_groups.h"
#include "route/verify_private.h"

/* Below this many entries, starting a thread takes longer than the work. */
enum { FEW_ENTRIES = 1 << 18 };

static void survey_switch(struct inspection *it, const struct node *node)
{
	const struct fabric *fabric = it->fabric;
	struct inspected_switch *here = &it->switches[node->switch_index];

	here->port_count = node->port_count;
	it->most_ports = MAX(it->most_ports, node->port_count);
	for (unsigned number = 0; number <= node->port_count; number++) {
		port_id end = number ? fabric->ports[node->port0 + number].peer : node->port0;

		if (end == NO_PORT || !port_node(fabric, end)->present)
			continue;
		if (number && port_is_on_switch(fabric, end)) {
			it->beyond[node->port0 + number] = port_node(fabric, end)->switch_index;
			port_mask_add(&here->to_switches, number);
			continue;
		}
		struct destination destination = { end, fabric->ports[end].lid,
						   1U << fabric->ports[end].lmc, node->switch_index,
						   number };

		here->adapters += number != 0;
		g_array_append_val(it->destinations, destination);
	}
}

static void find_parts(struct inspection *it)
{
	g_autofree uint32_t *queue = g_new(uint32_t, it->switch_count + 1);

	for (uint32_t first = 0; first < it->switch_count; first++) {
		uint32_t count = 0;

		if (it->switches[first].part != NO_NODE ||
		    !it->fabric->nodes[it->fabric->switches[first]].present)
			continue;
		it->switches[first].part = first;
		queue[count++] = first;
		for (uint32_t i = 0; i < count; i++)
			port_mask_each(port, &it->switches[queue[i]].to_switches) {
				uint32_t next = inspection_beyond(it, queue[i], port);

				if (it->switches[next].part == NO_NODE) {
					it->switches[next].part = first;
					queue[count++] = next;
				}
			}
	}
}

static int by_lid(const void *a, const void *b)
{
	const struct destination *x = a, *y = b;

	return (x->lid > y->lid) - (x->lid < y->lid);
}

/* A destination that does not own all of its LIDs within the tables is doubted from the start. */
static void find_owners(struct inspection *it)
{
	uint32_t top = it->tables->top_lid;

	g_array_sort(it->destinations, by_lid);
	it->owner = g_new(uint32_t, top + 1);
	memset(it->owner, 0xff, (top + 1) * sizeof *it->owner);
	it->doubted = g_malloc0(it->destinations->len + 1);
	for (uint32_t i = 0; i < it->destinations->len; i++) {
		const struct destination *to =
			&g_array_index(it->destinations, struct destination, i);

		for (uint32_t lid = to->lid; lid - to->lid < to->lid_count; lid++)
			if (to->lid && lid <= top && it->owner[lid] == NO_NODE)
				it->owner[lid] = i;
			else
				it->doubted[i] = true;
	}
}

void inspection_begin(struct inspection *it)
{
	const struct fabric *fabric = it->fabric;

	it->switch_count = fabric->switch_count;
	it->switches = g_new0(struct inspected_switch, it->switch_count + 1);
	it->beyond = g_new(uint32_t, fabric->port_count + 1);
	memset(it->beyond, 0xff, fabric->port_count * sizeof *it->beyond);
	it->destinations = g_array_new(false, false, sizeof(struct destination));
	for (uint32_t at = 0; at < it->switch_count; at++) {
		const struct node *node = &fabric->nodes[fabric->switches[at]];

		it->switches[at].port0 = node->port0;
		it->switches[at].part = NO_NODE;
		if (node->present)
			survey_switch(it, node);
	}
	find_parts(it);
	find_owners(it);
	it->all = turn_set_new(it);
}

void inspection_end(struct inspection *it)
{
	g_free(it->all.bits);
	g_free(it->doubted);
	g_free(it->owner);
	g_array_unref(it->destinations);
	g_free(it->beyond);
	g_free(it->switches);
}

static void count_dead_members(struct inspection *it)
{
	const struct port_groups *groups = it->options.groups;

	for (uint32_t at = 0; at < MIN(it->switch_count, groups->of_lid->switch_count); at++)
		for (uint32_t group = 0; group < groups->switches[at].count; group++)
			port_mask_each(port, &groups->switches[at].masks[group])
				it->verdict->dead_members +=
					inspection_beyond(it, at, port) == NO_NODE;
}

/* There is a loop. Finds out which routes it takes to make one. */
static void explain_loop(struct inspection *it)
{
	struct verdict *verdict = it->verdict;
	struct turn_set working = turn_set_new(it), between_adapters = turn_set_new(it);

	g_clear_pointer(&verdict->steps, g_free);
	inspection_trace(it, (struct trace_order){ true, NULL, &working, &between_adapters });
	verdict->loop = turn_set_find_loop(&between_adapters, it);
	verdict->loop_sw = turn_set_find_loop(&working, it);
	if (!verdict->steps)
		turn_set_find_loop(&it->all, it);
	g_free(working.bits);
	g_free(between_adapters.bits);
}

struct verdict *verify_tables(const struct fabric *fabric, const struct tables *tables,
			      const struct verify_options *options)
{
	struct verdict *verdict = g_new0(struct verdict, 1);
	struct inspection it = { .fabric = fabric, .tables = tables, .verdict = verdict };

	if (options)
		it.options = *options;
	it.threads = fabric->switch_count * tables->stride < FEW_ENTRIES
			     ? 1
			     : parallel_threads(it.options.threads);
	inspection_begin(&it);
	verdict->recalled = !tables->lanes && inspection_recall(&it);
	if (tables->lanes)
		inspection_trace(&it, (struct trace_order){ .every_lid = true, .all = &it.all });
	else if (!verdict->recalled)
		inspection_scan(&it);
	inspection_add_trees(&it);

	verdict->cyclic = turn_set_find_loop(&it.all, &it);
	if (verdict->cyclic)
		explain_loop(&it);
	else if (!tables->lanes && !it.options.ignore_dead_ends)
		inspection_trace(&it, (struct trace_order){ .every_lid = false });
	if (it.options.groups && !it.options.ignore_dead_ends)
		count_dead_members(&it);
	verdict->safe = !verdict->cyclic && !verdict->dead_members &&
			verdict->dead + verdict->dead_sw == verdict->severed;

	inspection_end(&it);
	return verdict;
}

void verdict_free(struct verdict *verdict)
{
	if (verdict)
		g_free(verdict->steps);
	g_free(verdict);
}

static const char *loop_text(const struct verdict *verdict)
{
	if (verdict->forwarding_loop)
		return "a forwarding loop";
	if (verdict->loop)
		return "a credit loop among routes between adapters";
	if (verdict->loop_sw)
		return "a credit loop through routes to or from switches";
	return "a credit loop through multicast, port groups or routes that end nowhere";
}

char *verdict_summary(const struct verdict *verdict)
{
	GString *text = g_string_new(verdict->cyclic ? loop_text(verdict) : "");
	uint64_t dead = verdict->dead + verdict->dead_sw;

	if (dead)
		g_string_append_printf(text, "%s%" PRIu64 " %s no route", text->len ? "; " : "",
				       dead, dead == 1 ? "pair has" : "pairs have");
	if (verdict->severed)
		g_string_append_printf(text, " (%" PRIu64 " for want of a cable or a LID)",
				       verdict->severed);
	if (verdict->dead_members)
		g_string_append_printf(text, "%sa port group leads to no switch",
				       text->len ? "; " : "");
	if (!text->len)
		g_string_append(text, "every pair is reachable, and there is no credit loop");
	return g_string_free(text, false);
}

const char *dead_reason_text(enum dead_reason reason)
{
	static const char *const texts[] = {
		[DEAD_NO_LID] = "cannot forward to a port that has no LID",
		[DEAD_DISCARDED] = "has no entry for the LID",
		[DEAD_NO_CABLE] = "sends it to a port with no working cable",
		[DEAD_MISDELIVERED] = "delivers it to the wrong port",
		[DEAD_CIRCLES] = "is part of a forwarding loop",
	};

	return texts[reason];
}
