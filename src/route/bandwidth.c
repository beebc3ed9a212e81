/*
 * A flow gets the share of line rate that its busiest cable leaves it. The patterns come from
 * glibc's generator seeded with 1, so that figures can be compared with those of other tools.
 */
#include <stdlib.h>

#include "route/gauge.h"
#include "route/parallel.h"

/* Pairs of patterns are drawn one after another, and then so many are played at the same time. */
enum { ROUNDS = 32 };

struct flow {
	uint32_t number, at, lid;
	port_id last_port;
};

struct step {
	uint32_t flow;
	port_id port;
};

/* What one thread needs to play a pattern. */
struct player {
	struct flow *flows;
	struct step *steps;
	uint32_t *worst; /* by flow: 0 unless it arrives, and then the most flows on a port of it */
	uint32_t *sharing; /* by port_id */
	uint8_t *entries;  /* by place in `flows` */
};

struct game {
	const struct gauge *gauge;
	uint32_t *partners; /* [pattern][host] */
	double shares[2 * ROUNDS];
	struct player players[MOST_THREADS];
};

/*
 * Takes each flow that is under way one hop on, and notes its port in `steps`. Returns how many go
 * on. All flows move together, so that their reads of the tables overlap.
 */
static uint32_t advance_flows(const struct gauge *gauge, const struct player *player,
			      uint32_t count, struct step *restrict steps)
{
	const struct tables tables = *gauge->tables;
	const struct station *stations = gauge->stations;
	const uint32_t *beyond = gauge->beyond;
	struct flow *restrict flows = player->flows;
	uint32_t *restrict worst = player->worst;
	uint8_t *restrict entries = player->entries;
	uint32_t left = 0;

	for (uint32_t i = 0; i < count; i++)
		entries[i] = tables_port(&tables, flows[i].at, flows[i].lid);
	for (uint32_t i = 0; i < count; i++) {
		const struct station *here = &stations[flows[i].at];
		port_id out = here->port0 + (entries[i] <= here->port_count ? entries[i] : 0);
		uint32_t number = flows[i].number, next = beyond[out];

		worst[number] = out == flows[i].last_port;
		flows[left] = flows[i];
		flows[left].at = next;
		steps[left] = (struct step){ number, out };
		left += next != NO_NODE;
	}
	return left;
}

static void play_pattern(void *context, uint32_t pattern, unsigned thread)
{
	struct game *game = context;
	const struct gauge *gauge = game->gauge;
	struct player *player = &game->players[thread];
	const struct host *hosts = (const struct host *)gauge->hosts->data;
	uint32_t count = gauge->hosts->len, moving = count, *worst = player->worst,
		 *sharing = player->sharing;
	size_t taken = 0;
	double sum = 0;

	memset(worst, 0, count * sizeof *worst);
	memset(sharing, 0, gauge->port_count * sizeof *sharing);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t partner = game->partners[(size_t)pattern * count + i];
		const struct host *to = &hosts[partner];

		/* In the order of their destinations, whose entries mostly lie side by side. */
		player->flows[partner] =
			(struct flow){ i, hosts[i].at, to->lid,
				       to->lid ? gauge->stations[to->at].port0 + to->port
					       : NO_PORT };
	}
	for (int hop = 0; moving && hop < QUALITY_MOST_HOPS; hop++, taken += moving)
		moving = advance_flows(gauge, player, moving, player->steps + taken);
	/* A flow that does not arrive has no share, and takes none from others. */
	for (const struct step *step = player->steps; step < player->steps + taken; step++)
		sharing[step->port] += worst[step->flow];
	for (const struct step *step = player->steps; step < player->steps + taken; step++)
		worst[step->flow] =
			MAX(worst[step->flow], worst[step->flow] ? sharing[step->port] : 0);
	for (uint32_t i = 0; i < count; i++)
		sum += worst[i] ? 1.0 / worst[i] : 0;
	game->shares[pattern] = sum / count;
}

static uint32_t draw(struct random_data *generator, uint32_t bound)
{
	int32_t value;

	random_r(generator, &value);
	return value % bound;
}

/* Draws a shift, and after it the permutation that shuffling it gives. */
static void draw_patterns(struct random_data *generator, uint32_t *shift, uint32_t count)
{
	uint32_t step = 1 + draw(generator, count - 1), *shuffled = shift + count;

	for (uint32_t i = 0; i < count; i++)
		shift[i] = shuffled[i] = i + step < count ? i + step : i + step - count;
	for (uint32_t i = count - 1; i > 0; i--) {
		uint32_t other = draw(generator, i + 1), kept = shuffled[i];

		shuffled[i] = shuffled[other];
		shuffled[other] = kept;
	}
}

static int by_name(const void *a, const void *b)
{
	const struct host *x = a, *y = b;
	int order = strcmp(x->name, y->name);

	if (order)
		return order;
	if (x->switch_guid != y->switch_guid)
		return x->switch_guid < y->switch_guid ? -1 : 1;
	return x->port - y->port;
}

void gauge_bandwidth(const struct gauge *gauge, unsigned patterns, struct quality *quality)
{
	size_t count = gauge->hosts->len;
	struct game game = { gauge };
	struct random_data generator = { 0 };
	int32_t state[32] = { 0 };

	g_array_sort(gauge->hosts, by_name);
	initstate_r(1, (char *)state, sizeof state, &generator);
	game.partners = g_new(uint32_t, 2 * count * ROUNDS);
	for (unsigned thread = 0; thread < gauge->threads; thread++)
		game.players[thread] = (struct player){
			g_new(struct flow, count), g_new(struct step, count * QUALITY_MOST_HOPS),
			g_new(uint32_t, count), g_new(uint32_t, gauge->port_count), g_malloc(count)
		};
	for (unsigned done = 0; done < patterns; done += ROUNDS) {
		size_t rounds = MIN(ROUNDS, patterns - done);

		for (size_t round = 0; round < rounds; round++)
			draw_patterns(&generator, game.partners + 2 * round * count, count);
		parallel_each(count < 1024 ? 1 : gauge->threads, 2 * rounds, play_pattern, &game);
		for (size_t round = 0; round < rounds; round++) {
			quality->shift += game.shares[2 * round] / patterns;
			quality->ebb += game.shares[2 * round + 1] / patterns;
		}
	}
	for (unsigned thread = 0; thread < gauge->threads; thread++) {
		g_free(game.players[thread].flows);
		g_free(game.players[thread].steps);
		g_free(game.players[thread].worst);
		g_free(game.players[thread].sharing);
		g_free(game.players[thread].entries);
	}
	g_free(game.partners);
}

struct quality quality_bandwidth(const struct fabric *fabric, const struct tables *tables,
				 unsigned patterns, unsigned threads)
{
	struct gauge gauge = gauge_new(fabric, tables, threads);
	struct quality quality = { gauge.switch_count, gauge.hosts->len };

	if (quality.hosts >= 2)
		gauge_bandwidth(&gauge, patterns, &quality);
	gauge_clear(&gauge);
	return quality;
}
