#include "route/engine/turns.h"

#include "route/vector.h"

enum { VECTOR_WORDS = 8 };

struct turns *turns_new(const struct graph *graph)
{
	struct turns *turns = g_new(struct turns, 1);
	size_t channels = graph->channel_count;

	g_assert(channels <= TURNS_MOST_CHANNELS);
	turns->graph = graph;
	turns->words = (channels / 64 / VECTOR_WORDS + 1) * VECTOR_WORDS;
	turns->rows = g_aligned_alloc0(channels + 1, turns->words * sizeof(uint64_t),
				       VECTOR_WORDS * sizeof(uint64_t));
	turns->stack = g_new(uint32_t, channels + 1);
	for (size_t id = 0; id < channels; id++)
		turns->rows[id * turns->words + id / 64] = UINT64_C(1) << id % 64;
	return turns;
}

void turns_free(struct turns *turns)
{
	if (!turns)
		return;
	g_aligned_free(turns->rows);
	g_free(turns->stack);
	g_free(turns);
}

static inline void merge_row(uint64_t *restrict into, const uint64_t *restrict from, size_t words)
{
	for (size_t first = 0; first < words; first += VECTOR_WORDS)
		for (size_t i = 0; i < VECTOR_WORDS; i++)
			into[first + i] |= from[first + i];
}

/* Walks back from `in`, and stops wherever `out` is known already. */
VECTORIZED static void spread_back(struct turns *turns, uint32_t in, uint32_t out)
{
	const struct graph *graph = turns->graph;
	const uint64_t *gained = &turns->rows[out * turns->words];
	uint32_t depth = 0;

	merge_row(&turns->rows[in * turns->words], gained, turns->words);
	turns->stack[depth++] = in;
	while (depth) {
		uint32_t channel = turns->stack[--depth];

		graph_each_channel(back, graph, graph->channels[channel].from) {
			uint32_t before = graph->channels[back].reverse;

			if (!turns_lead(turns, before, out) && turns_lead(turns, before, in)) {
				merge_row(&turns->rows[before * turns->words], gained,
					  turns->words);
				turns->stack[depth++] = before;
			}
		}
	}
}

bool turns_admit(struct turns *turns, uint32_t in, uint32_t out)
{
	if (turns_lead(turns, in, out))
		return true;
	if (!turns_allow(turns, in, out))
		return false;
	spread_back(turns, in, out);
	return true;
}

static bool leads_to_any(const struct turns *turns, uint32_t from, const struct turn *list,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (turns_lead(turns, from, list[i].in))
			return true;
	return false;
}

/* Moves a turn to just past the end of a list that is one shorter. */
static void set_aside(struct turn *list, size_t index, size_t *count)
{
	struct turn turn = list[index];

	list[index] = list[--*count];
	list[*count] = turn;
}

bool turns_admit_all(struct turns *turns, struct turn *list, size_t count)
{
	size_t left;

	for (size_t i = count; i-- > 0;) {
		if (!turns_allow(turns, list[i].in, list[i].out))
			return false;
		if (turns_lead(turns, list[i].in, list[i].out))
			set_aside(list, i, &count);
	}
	/* Together they close no cycle if, one by one, each leads to none of the rest. */
	for (left = count; left;) {
		size_t before = left;

		for (size_t i = left; i-- > 0;)
			if (!leads_to_any(turns, list[i].out, list, left))
				set_aside(list, i, &left);
		if (left == before)
			return false;
	}
	for (size_t i = 0; i < count; i++)
		turns_admit(turns, list[i].in, list[i].out);
	return true;
}
