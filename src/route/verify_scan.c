/* The verifier's pass over every entry and every tree, which collects their turns. */
#include "route/parallel.h"
#include "route/port_groups.h"
#include "route/verify_private.h"

/* A tile's rows, and those of its switches' neighbours, stay in the second-level cache. */
enum { TILE_LIDS = 4096, TILE_SWITCHES = 64, PORTS = 256 };

/* Storing a byte is quicker than setting a bit, since no store has to wait for the one before. */
struct tally {
	uint8_t taken[PORTS][PORTS + 64]; /* [out][next out]; padded, to spread it over the cache */
	const uint8_t *next_row[PORTS];
};

struct scan {
	struct inspection *it;
	const struct tables *first, *second; /* that a turn's two entries come from */
	uint32_t top, tiles_down;
	uint8_t *missing_row;
	struct tally *tallies; /* by thread */
};

static const uint8_t *row_of(const struct scan *scan, const struct tables *tables, uint32_t at)
{
	return at < tables->switch_count ? tables_row(tables, at) : scan->missing_row;
}

void inspection_check_delivery(struct inspection *it, uint32_t at, uint32_t lid, unsigned port)
{
	uint32_t owner = it->owner[lid];

	if (owner == NO_NODE)
		return;
	const struct destination *to = &g_array_index(it->destinations, struct destination, owner);

	if (to->at != at || to->port != port)
		__atomic_store_n(&it->doubted[owner], true, __ATOMIC_RELAXED);
}

/* Packs 64 bytes, each 0 or 1, into a word, and clears them. */
static uint64_t take_bits(uint8_t *bytes)
{
	uint64_t bits = 0;

	for (unsigned i = 0; i < 64; i += 8) {
		uint64_t eight;

		memcpy(&eight, bytes + i, sizeof eight);
		bits |= (GUINT64_FROM_LE(eight) * 0x0102040810204080ULL >> 56) << i;
	}
	memset(bytes, 0, 64);
	return bits;
}

static void scan_row(const struct scan *scan, struct tally *tally, uint32_t at, size_t first,
		     size_t end)
{
	struct inspection *it = scan->it;
	const struct inspected_switch *here = &it->switches[at];
	const uint8_t *row = row_of(scan, scan->first, at);

	port_mask_each(port, &here->to_switches)
		tally->next_row[port] = row_of(scan, scan->second, it->beyond[here->port0 + port]);
#pragma GCC unroll 8
	for (size_t lid = first; lid < end; lid++) {
		size_t port = row[lid];
		const uint8_t *next = tally->next_row[port];

		if (G_LIKELY(next))
			tally->taken[port][next[lid]] = 1;
		else if (scan->first == it->tables)
			inspection_check_delivery(it, at, lid, port);
	}
	port_mask_each(port, &here->to_switches) {
		const struct inspected_switch *next = &it->switches[it->beyond[here->port0 + port]];
		uint64_t *mask = turn_set_mask(&it->all, here->port0 + port, 0, 0);

		for (size_t word = 0; word < it->all.words; word++)
			turn_word_add(&mask[word], take_bits(tally->taken[port] + 64 * word) &
							   next->to_switches.words[word]);
		tally->next_row[port] = NULL;
	}
}

static void scan_tile(void *context, uint32_t tile, unsigned thread)
{
	const struct scan *scan = context;
	const struct inspection *it = scan->it;
	uint32_t lid = tile / scan->tiles_down * TILE_LIDS;
	uint32_t first = tile % scan->tiles_down * TILE_SWITCHES;

	for (uint32_t at = first; at < MIN(first + TILE_SWITCHES, it->switch_count); at++)
		if (it->switches[at].part != NO_NODE)
			scan_row(scan, &scan->tallies[thread], at, MAX(lid, 1),
				 MIN(lid + TILE_LIDS, scan->top + 1));
}

struct port_mask inspection_choices(const struct inspection *it, uint32_t at, uint32_t lid)
{
	const struct port_mask *group =
		it->options.groups ? port_groups_find(it->options.groups, at, lid) : NULL;
	struct port_mask mask = group ? *group : (struct port_mask){ 0 };

	port_mask_add(&mask, tables_port(it->tables, at, lid));
	if (it->options.mixed_with)
		port_mask_add(&mask, tables_port(it->options.mixed_with, at, lid));
	for (unsigned word = 0; word < G_N_ELEMENTS(mask.words); word++)
		mask.words[word] &= it->switches[at].to_switches.words[word];
	return mask;
}

/* Equal for two LIDs only if their choices at the switch are. */
static uint32_t choice_key(const struct inspection *it, uint32_t at, uint32_t lid)
{
	const struct port_groups *groups = it->options.groups;
	const struct port_mask *group = port_groups_find(groups, at, lid);
	unsigned port = tables_port(it->tables, at, lid);

	if (!port_mask_has(&it->switches[at].to_switches, port) ||
	    (group && port_mask_has(group, port)))
		port = LFT_DISCARD;
	return 1U << 24 | tables_port(groups->of_lid, at, lid) << 16 | port << 8 |
	       (it->options.mixed_with ? tables_port(it->options.mixed_with, at, lid) : 0);
}

/* Neighbouring LIDs mostly have the same groups everywhere, and then add nothing. */
static void scan_groups(void *context, uint32_t block, unsigned thread G_GNUC_UNUSED)
{
	struct inspection *it = context;
	g_autofree struct port_mask *choices = g_new0(struct port_mask, it->switch_count + 1);
	g_autofree uint32_t *keys = g_new0(uint32_t, it->switch_count + 1);

	for (uint32_t lid = MAX(block * LFT_BLOCK_LIDS, 1); lid / LFT_BLOCK_LIDS == block; lid++) {
		bool differs = false;

		for (uint32_t at = 0; at < it->switch_count; at++) {
			uint32_t key = choice_key(it, at, lid);

			if (key == keys[at])
				continue;
			keys[at] = key;
			choices[at] = inspection_choices(it, at, lid);
			differs = true;
		}
		for (uint32_t at = 0; differs && at < it->switch_count; at++)
			port_mask_each(number, &choices[at]) {
				port_id port = it->switches[at].port0 + number;

				for (unsigned word = 0; word < it->all.words; word++)
					turn_word_add(turn_set_mask(&it->all, port, 0, 0) + word,
						      choices[it->beyond[port]].words[word]);
			}
	}
}

static void scan_pair(struct inspection *it, const struct tables *first,
		      const struct tables *second)
{
	uint32_t top = MIN(first->top_lid, second->top_lid);
	g_autofree uint8_t *missing_row = g_malloc(top + 1);
	g_autofree struct tally *tallies = g_new0(struct tally, it->threads);
	struct scan scan = { it,	  first,  second, top, it->switch_count / TILE_SWITCHES + 1,
			     missing_row, tallies };

	memset(missing_row, LFT_DISCARD, top + 1);
	parallel_each(it->threads, scan.tiles_down * (top / TILE_LIDS + 1), scan_tile, &scan);
}

void inspection_scan(struct inspection *it)
{
	const struct tables *other = it->options.mixed_with;

	scan_pair(it, it->tables, it->tables);
	if (other) {
		scan_pair(it, it->tables, other);
		scan_pair(it, other, it->tables);
		scan_pair(it, other, other);
	}
	if (it->options.groups)
		parallel_each(it->threads, it->options.groups->of_lid->stride / LFT_BLOCK_LIDS,
			      scan_groups, it);
}

/* The lanes on which a tree's packets can leave by a port, as a mask. */
static unsigned tree_lanes(const struct inspection *it, port_id out)
{
	const struct node *node = port_node(it->fabric, out);
	unsigned lanes = 1U << tables_lane(it->tables, node->port0, out, 0);

	if (it->tables->lanes)
		node_each_port(in, node)
			if (in != out && it->beyond[in] != NO_NODE)
				lanes |= 1U << tables_lane(it->tables, in, out, 0);
	return lanes;
}

/* A switch copies a packet to every port of its mask but the one that it came in by. */
static void add_tree_port(struct inspection *it, port_id port, const struct port_mask *next_mask)
{
	port_id in = it->fabric->ports[port].peer, port0 = it->switches[it->beyond[port]].port0;
	unsigned lanes = tree_lanes(it, port);

	port_mask_each(number, next_mask) {
		unsigned next_lane = tables_lane(it->tables, in, port0 + number, 0);

		for (unsigned lane = 0; lane < it->all.lanes && port0 + number != in; lane++)
			if (lanes >> lane & 1)
				turn_word_add(turn_set_mask(&it->all, port, lane, next_lane) +
						      number / 64,
					      1ULL << number % 64);
	}
}

void inspection_add_trees(struct inspection *it)
{
	const struct fabric *fabric = it->fabric;
	const GPtrArray *trees = it->options.trees;
	g_autofree struct port_mask *masks = g_new0(struct port_mask, it->switch_count + 1);
	g_autofree port_id *ports = g_new(port_id, fabric->port_count + 1);

	for (unsigned group = 0; trees && group < trees->len; group++) {
		const struct multicast_tree *tree = trees->pdata[group];
		uint32_t count = 0;

		for (uint32_t i = 0; tree && i < tree->port_count; i++)
			if (tree->ports[i] < fabric->port_count &&
			    it->beyond[tree->ports[i]] != NO_NODE)
				ports[count++] = tree->ports[i];
		for (uint32_t i = 0; i < count; i++)
			port_mask_add(&masks[port_node(fabric, ports[i])->switch_index],
				      fabric->ports[ports[i]].number);
		for (uint32_t i = 0; i < count; i++)
			add_tree_port(it, ports[i], &masks[it->beyond[ports[i]]]);
		for (uint32_t i = 0; i < count; i++)
			masks[port_node(fabric, ports[i])->switch_index] = (struct port_mask){ 0 };
	}
}
