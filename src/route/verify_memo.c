/*
 * Spares the verifier most of its pass over tables that differ little from some it has seen. It
 * takes nobody's word for what has changed: it compares every entry and every cable itself.
 */
#include "route/parallel.h"
#include "route/verify_private.h"

/* Beyond one changed block in so many, the whole pass is quicker. */
enum { CHANGED_SHARE = 16, ROWS_AT_ONCE = 64 };

struct verify_memo {
	struct inspection seen; /* with `all` and `doubted` as its scan left them */
	uint16_t *counts;	/* [port out][next port out]: how many LIDs take the turn */
	size_t width;
	bool spent;
};

struct comparison {
	const struct tables *before, *after;
	uint8_t *changed; /* [switch_index][block] */
	size_t blocks;
};

/* The memo's cables apply, in both tables. Those that have gone since are masked out later. */
static void count_turn(struct verify_memo *memo, const struct tables *tables, uint32_t at,
		       uint32_t lid, int change)
{
	const struct inspection *seen = &memo->seen;
	unsigned port = tables_row(tables, at)[lid];
	uint32_t next = inspection_beyond(seen, at, port);

	if (next == NO_NODE)
		return;
	size_t out = seen->switches[at].port0 + port, then = tables_row(tables, next)[lid];

	if (then >= memo->width)
		return;
	uint16_t *count = &memo->counts[out * memo->width + then];

	*count += change;
	if (*count == (change > 0))
		turn_set_mask(&seen->all, out, 0, 0)[then / 64] ^= 1ULL << then % 64;
}

static void count_row(struct verify_memo *memo, uint32_t at)
{
	struct inspection *seen = &memo->seen;
	const struct inspected_switch *here = &seen->switches[at];
	const uint8_t *row = tables_row(seen->tables, at), *next_rows[UINT8_MAX + 1] = { 0 };
	size_t width = memo->width, top = seen->tables->top_lid;
	uint16_t *counts = memo->counts + here->port0 * width;

	port_mask_each(port, &here->to_switches)
		next_rows[port] = tables_row(seen->tables, inspection_beyond(seen, at, port));
	for (size_t lid = 1; lid <= top; lid++) {
		const uint8_t *next = next_rows[row[lid]];

		if (G_UNLIKELY(!next))
			inspection_check_delivery(seen, at, lid, row[lid]);
		else if (next[lid] < width)
			counts[row[lid] * width + next[lid]]++;
	}
	port_mask_each(port, &here->to_switches)
		for (size_t then = 0; then < width; then++)
			turn_set_mask(&seen->all, here->port0 + port, 0, 0)[then / 64] |=
				(uint64_t)(counts[port * width + then] > 0) << then % 64;
}

struct verify_memo *verify_memo_new(const struct fabric *fabric, const struct tables *tables)
{
	if (tables->lanes || tables->top_lid > UINT16_MAX ||
	    tables->switch_count != fabric->switch_count)
		return NULL;
	struct verify_memo *memo = g_new0(struct verify_memo, 1);
	struct inspection *seen = &memo->seen;

	*seen = (struct inspection){ fabric_ref(fabric), tables_ref(tables), .threads = 1 };
	inspection_begin(seen);
	memo->width = seen->most_ports + 1;
	memo->counts = g_new0(uint16_t, fabric->port_count * memo->width + 1);
	for (uint32_t at = 0; at < seen->switch_count; at++)
		if (seen->switches[at].part != NO_NODE)
			count_row(memo, at);
	return memo;
}

void verify_memo_free(struct verify_memo *memo)
{
	if (!memo)
		return;
	inspection_end(&memo->seen);
	fabric_unref(memo->seen.fabric);
	tables_unref(memo->seen.tables);
	g_free(memo->counts);
	g_free(memo);
}

/* Whether the tables are of the same size, and the memo knows each switch and each cable. */
static bool covers(const struct inspection *seen, const struct inspection *it)
{
	if (it->tables->top_lid != seen->tables->top_lid ||
	    it->tables->switch_count != seen->switch_count ||
	    it->switch_count != seen->switch_count || it->all.words != seen->all.words)
		return false;
	for (uint32_t at = 0; at < it->switch_count; at++) {
		if (it->switches[at].part != NO_NODE && seen->switches[at].part == NO_NODE)
			return false;
		port_mask_each(port, &it->switches[at].to_switches)
			if (inspection_beyond(it, at, port) != inspection_beyond(seen, at, port))
				return false;
	}
	return true;
}

static void compare_rows(void *context, uint32_t item, unsigned thread G_GNUC_UNUSED)
{
	const struct comparison *it = context;
	uint32_t end = MIN((item + 1) * ROWS_AT_ONCE, it->after->switch_count);

	for (size_t block = item * ROWS_AT_ONCE * it->blocks; block < end * it->blocks; block++) {
		uint64_t a[LFT_BLOCK_LIDS / 8], b[LFT_BLOCK_LIDS / 8], differs = 0;

		memcpy(a, it->before->ports + block * LFT_BLOCK_LIDS, sizeof a);
		memcpy(b, it->after->ports + block * LFT_BLOCK_LIDS, sizeof b);
#pragma GCC unroll 8
		for (size_t i = 0; i < G_N_ELEMENTS(a); i++)
			differs |= a[i] ^ b[i];
		it->changed[block] = differs != 0;
	}
}

/* An entry is the first half of one turn, and the second half of those of its neighbours. */
static void recount_entry(struct verify_memo *memo, struct inspection *it, uint32_t at,
			  uint32_t lid)
{
	const struct inspection *seen = &memo->seen;
	const struct port *ports = seen->fabric->ports + seen->switches[at].port0;
	unsigned now = tables_row(it->tables, at)[lid];

	count_turn(memo, seen->tables, at, lid, -1);
	count_turn(memo, it->tables, at, lid, +1);
	port_mask_each(port, &seen->switches[at].to_switches) {
		uint32_t from = inspection_beyond(seen, at, port);
		unsigned back = ports[port].peer - seen->switches[from].port0;

		if (tables_row(it->tables, from)[lid] != back ||
		    tables_row(seen->tables, from)[lid] != back)
			continue;
		count_turn(memo, seen->tables, from, lid, -1);
		count_turn(memo, it->tables, from, lid, +1);
	}
	if (it->switches[at].part != NO_NODE && inspection_beyond(it, at, now) == NO_NODE)
		inspection_check_delivery(it, at, lid, now);
}

static bool recount_changes(struct verify_memo *memo, struct inspection *it)
{
	const struct tables *before = memo->seen.tables;
	size_t blocks = before->stride / LFT_BLOCK_LIDS, all = blocks * it->switch_count, count = 0;
	g_autofree uint8_t *changed = g_malloc0(all + 1);
	struct comparison comparison = { before, it->tables, changed, blocks };

	if (before != it->tables)
		parallel_each(it->threads, it->switch_count / ROWS_AT_ONCE + 1, compare_rows,
			      &comparison);
	for (uint8_t *next = changed; (next = memchr(next, true, changed + all - next)); next++)
		if (++count > all / CHANGED_SHARE + LFT_BLOCK_LIDS)
			return false;
	for (uint8_t *next = changed; (next = memchr(next, true, changed + all - next)); next++) {
		uint32_t at = (next - changed) / blocks;
		uint32_t first = (next - changed) % blocks * LFT_BLOCK_LIDS;

		for (uint32_t lid = MAX(first, 1);
		     lid < first + LFT_BLOCK_LIDS && lid <= before->top_lid; lid++)
			if (tables_row(before, at)[lid] != tables_row(it->tables, at)[lid])
				recount_entry(memo, it, at, lid);
	}
	return true;
}

/* A LID stays above doubt only if it was before, and is to be delivered at the same place. */
static void doubt_destinations(const struct inspection *seen, struct inspection *it)
{
	const struct destination *then = (const struct destination *)seen->destinations->data;
	const struct destination *now = (const struct destination *)it->destinations->data;

	for (uint32_t lid = 1; lid <= it->tables->top_lid; lid++) {
		uint32_t was = seen->owner[lid], is = it->owner[lid];

		if (is != NO_NODE)
			it->doubted[is] |= was == NO_NODE || seen->doubted[was] ||
					   then[was].at != now[is].at ||
					   then[was].port != now[is].port;
	}
}

static void take_switch(const struct inspection *seen, struct inspection *it, uint32_t at)
{
	const struct inspected_switch *here = &it->switches[at], *then = &seen->switches[at];
	const uint8_t *row = tables_row(it->tables, at);

	port_mask_each(port, &here->to_switches) {
		const struct inspected_switch *next = &it->switches[it->beyond[here->port0 + port]];

		for (unsigned word = 0; word < it->all.words; word++)
			turn_set_mask(&it->all, here->port0 + port, 0, 0)[word] =
				turn_set_mask(&seen->all, then->port0 + port, 0, 0)[word] &
				next->to_switches.words[word];
	}
	if (memcmp(&here->to_switches, &then->to_switches, sizeof here->to_switches) == 0)
		return;
	for (uint32_t lid = 1; lid <= it->tables->top_lid; lid++)
		if (!port_mask_has(&here->to_switches, row[lid]))
			inspection_check_delivery(it, at, lid, row[lid]);
}

bool inspection_recall(struct inspection *it)
{
	struct verify_memo *memo = it->options.memo;

	if (!memo || memo->spent || it->options.groups || it->options.mixed_with ||
	    !covers(&memo->seen, it) || !recount_changes(memo, it))
		return false;
	memo->spent = true;
	doubt_destinations(&memo->seen, it);
	for (uint32_t at = 0; at < it->switch_count; at++)
		if (it->switches[at].part != NO_NODE)
			take_switch(&memo->seen, it, at);
	return true;
}
