#include "route/turns.h"

enum turn_state { TURN_UNKNOWN, TURN_ADMITTED, TURN_REFUSED };

struct turns {
	const struct graph *graph;
	size_t count;
	ssize_t *offset; /* by channel in: add the channel out for the turn's index */
	uint8_t *state;
	uint32_t *place; /* by channel; an admitted turn leads to a later one */

	bool *seen;
	uint64_t *found; /* a search's channels, below their places */
	uint32_t *places;
};

struct turns *turns_new(const struct graph *graph)
{
	struct turns *turns = g_new(struct turns, 1);
	uint32_t channels = graph->channel_count;

	*turns = (struct turns){
		.graph = graph,
		.offset = g_new(ssize_t, channels + 1),
		.place = g_new(uint32_t, channels + 1),
		.seen = g_new0(bool, channels + 1),
		.found = g_new(uint64_t, channels + 1),
		.places = g_new(uint32_t, channels + 1),
	};
	for (uint32_t in = 0; in < channels; in++) {
		const struct vertex *at = &graph->vertices[graph->channels[in].to];

		turns->offset[in] = (ssize_t)turns->count - at->channels;
		turns->count += at->channels_end - at->channels;
		turns->place[in] = in;
	}
	turns->state = g_new0(uint8_t, turns->count + 1);
	return turns;
}

void turns_free(struct turns *turns)
{
	if (!turns)
		return;
	g_free(turns->offset);
	g_free(turns->state);
	g_free(turns->place);
	g_free(turns->seen);
	g_free(turns->found);
	g_free(turns->places);
	g_free(turns);
}

size_t turns_index(const struct turns *turns, uint32_t in, uint32_t out)
{
	return turns->offset[in] + out;
}

size_t turns_count(const struct turns *turns)
{
	return turns->count;
}

bool turns_has(const struct turns *turns, uint32_t in, uint32_t out)
{
	return turns->state[turns_index(turns, in, out)] == TURN_ADMITTED;
}

bool turns_refuses(const struct turns *turns, uint32_t in, uint32_t out)
{
	return turns->state[turns_index(turns, in, out)] == TURN_REFUSED;
}

static void visit(struct turns *turns, uint32_t channel, uint32_t *count)
{
	turns->seen[channel] = true;
	turns->found[(*count)++] = (uint64_t)turns->place[channel] << 32 | channel;
}

/* Lists what follows `out` and lies before `in`; false on meeting `in` itself. */
static bool search_ahead(struct turns *turns, uint32_t in, uint32_t out, uint32_t *count)
{
	const struct graph *graph = turns->graph;
	uint32_t head = *count, limit = turns->place[in];

	for (visit(turns, out, count); head < *count; head++) {
		uint32_t channel = (uint32_t)turns->found[head];

		graph_each_channel(next, graph, graph->channels[channel].to) {
			if (!(turns_has(turns, channel, next) & (turns->place[next] <= limit) &
			      !turns->seen[next]))
				continue;
			if (next == in)
				return false;
			visit(turns, next, count);
		}
	}
	return true;
}

/* Lists what leads to `in` and lies after `out`. */
static void search_behind(struct turns *turns, uint32_t in, uint32_t out, uint32_t *count)
{
	const struct graph *graph = turns->graph;
	uint32_t head = *count, limit = turns->place[out];

	for (visit(turns, in, count); head < *count; head++) {
		uint32_t channel = (uint32_t)turns->found[head];

		graph_each_channel(back, graph, graph->channels[channel].from) {
			uint32_t before = graph->channels[back].reverse;

			if (turns->place[before] > limit && !turns->seen[before] &&
			    turns_has(turns, before, channel))
				visit(turns, before, count);
		}
	}
}

static int by_value(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* Deals the places of both lists out again, first to those behind and then to those ahead. */
static void reorder(struct turns *turns, uint32_t ahead, uint32_t count)
{
	uint64_t *found = turns->found;

	qsort(found, ahead, sizeof *found, by_value);
	qsort(found + ahead, count - ahead, sizeof *found, by_value);
	for (uint32_t i = 0, a = 0, b = ahead; i < count; i++)
		turns->places[i] =
			found[b == count || (a < ahead && found[a] < found[b]) ? a++ : b++] >> 32;
	for (uint32_t i = 0; i < count; i++)
		turns->place[(uint32_t)found[(ahead + i) % count]] = turns->places[i];
}

static bool make_room(struct turns *turns, uint32_t in, uint32_t out)
{
	uint32_t count = 0, ahead;
	bool acyclic;

	if (turns->place[in] < turns->place[out])
		return true;
	acyclic = search_ahead(turns, in, out, &count);
	ahead = count;
	if (acyclic) {
		search_behind(turns, in, out, &count);
		reorder(turns, ahead, count);
	}
	while (count)
		turns->seen[(uint32_t)turns->found[--count]] = false;
	return acyclic;
}

bool turns_admit(struct turns *turns, uint32_t in, uint32_t out)
{
	uint8_t *state = &turns->state[turns_index(turns, in, out)];

	if (*state == TURN_UNKNOWN)
		*state = make_room(turns, in, out) ? TURN_ADMITTED : TURN_REFUSED;
	return *state == TURN_ADMITTED;
}

bool turns_admit_all(struct turns *turns, const uint32_t (*pairs)[2], size_t count)
{
	g_autofree size_t *added = NULL;
	size_t added_count = 0;
	bool fits = true;

	for (size_t i = 0; i < count; i++)
		if (turns_refuses(turns, pairs[i][0], pairs[i][1]))
			return false;
	for (size_t i = 0; fits && i < count; i++) {
		if (turns_has(turns, pairs[i][0], pairs[i][1]))
			continue;
		added = added ? added : g_new(size_t, count);
		added[added_count++] = turns_index(turns, pairs[i][0], pairs[i][1]);
		fits = turns_admit(turns, pairs[i][0], pairs[i][1]);
	}
	/* A refusal that rested on turns which are now taken back is taken back too. */
	if (!fits && added_count > 1)
		while (added_count)
			turns->state[added[--added_count]] = TURN_UNKNOWN;
	return fits;
}
