/* Looks for a cycle among the verifier's channel dependencies, and makes it short enough to read.
 */
#include "route/verify_private.h"

#define NO_STEP UINT32_MAX

enum colour { UNSEEN, ON_PATH, CLEARED };

/* A channel, as port * lanes + lane, and how far the search has got among its dependencies. */
struct visit {
	uint32_t channel, bit;
};

struct turn_set turn_set_new(const struct inspection *it)
{
	struct turn_set set = { it->tables->lanes ? it->tables->lanes->count : 1,
				it->most_ports / 64 + 1 };

	set.bits = g_new0(uint64_t,
			  (size_t)it->fabric->port_count * set.lanes * set.lanes * set.words + 1);
	return set;
}

/* Passes over those in `cleared`, which has a mask like a channel's for each switch. */
static uint32_t next_channel(const struct turn_set *set, const struct inspection *it,
			     struct visit *visit, const uint64_t *cleared)
{
	unsigned words = set->lanes * set->words, lane_bits = set->words * 64;
	const uint64_t *mask = set->bits + (size_t)visit->channel * words;
	uint32_t at = it->beyond[visit->channel / set->lanes];

	if (at == NO_NODE)
		return NO_STEP;
	for (unsigned word = visit->bit / 64; word < words; visit->bit = ++word * 64) {
		uint64_t rest = (mask[word] & ~(cleared ? cleared[at * words + word] : 0)) >>
				visit->bit % 64;

		if (!rest)
			continue;
		unsigned bit = visit->bit + __builtin_ctzll(rest);

		visit->bit = bit + 1;
		return (it->switches[at].port0 + bit % lane_bits) * set->lanes + bit / lane_bits;
	}
	return NO_STEP;
}

static void clear(const struct turn_set *set, const struct inspection *it, uint32_t channel,
		  uint64_t *cleared)
{
	port_id port = channel / set->lanes;
	size_t at = port_node(it->fabric, port)->switch_index;
	unsigned number = it->fabric->ports[port].number;

	cleared[(at * set->lanes + channel % set->lanes) * set->words + number / 64] |=
		1ULL << number % 64;
}

/* A channel that lies on a cycle, or NO_STEP. */
static uint32_t find_channel_on_cycle(const struct turn_set *set, const struct inspection *it)
{
	uint32_t count = it->fabric->port_count * set->lanes;
	g_autofree uint8_t *colours = g_malloc0(count + 1);
	g_autofree struct visit *path = g_new(struct visit, count + 1);
	g_autofree uint64_t *cleared =
		g_new0(uint64_t, it->switch_count * set->lanes * set->words + 1);

	for (uint32_t first = 0; first < count; first++) {
		uint32_t depth = 0;

		if (colours[first] != UNSEEN || it->beyond[first / set->lanes] == NO_NODE)
			continue;
		colours[first] = ON_PATH;
		path[depth++] = (struct visit){ first, 0 };
		while (depth) {
			uint32_t next = next_channel(set, it, &path[depth - 1], cleared);

			if (next == NO_STEP) {
				colours[path[--depth].channel] = CLEARED;
				clear(set, it, path[depth].channel, cleared);
			} else if (colours[next] == ON_PATH) {
				return next;
			} else if (colours[next] == UNSEEN) {
				colours[next] = ON_PATH;
				path[depth++] = (struct visit){ next, 0 };
			}
		}
	}
	return NO_STEP;
}

/* Breadth first, which gives the shortest cycle through that channel. */
static void record_cycle(const struct turn_set *set, const struct inspection *it, uint32_t first)
{
	uint32_t count = it->fabric->port_count * set->lanes, queued = 0, length = 1;
	g_autofree uint32_t *before = g_new(uint32_t, count), *queue = g_new(uint32_t, count + 1);

	memset(before, 0xff, count * sizeof *before);
	queue[queued++] = first;
	for (uint32_t i = 0; before[first] == NO_STEP; i++) {
		struct visit visit = { queue[i], 0 };

		for (uint32_t next; (next = next_channel(set, it, &visit, NULL)) != NO_STEP;)
			if (before[next] == NO_STEP) {
				before[next] = visit.channel;
				queue[queued++] = next;
			}
	}
	for (uint32_t channel = before[first]; channel != first; channel = before[channel])
		length++;
	it->verdict->step_count = length;
	it->verdict->steps = g_new(struct loop_step, length);
	for (uint32_t channel = before[first]; length--; channel = before[channel])
		it->verdict->steps[length] =
			(struct loop_step){ channel / set->lanes, channel % set->lanes };
}

bool turn_set_find_loop(const struct turn_set *set, const struct inspection *it)
{
	uint32_t channel = find_channel_on_cycle(set, it);

	if (channel != NO_STEP && !it->verdict->steps)
		record_cycle(set, it, channel);
	return channel != NO_STEP;
}
