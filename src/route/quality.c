/*
 * A flow gets the share of line rate that its busiest cable leaves it. The patterns come from
 * glibc's generator seeded with 1, so that figures can be compared with those of other tools.
 */
#include "route/quality.h"

#include <stdlib.h>

#include "route/parallel.h"

enum { BATCH = 256 };

struct host {
	const char *name;
	uint64_t switch_guid;
	uint32_t at, lid;
	uint8_t port;
};

struct station {
	port_id port0;
	uint32_t port_count, hosts;
};

/* The second switch of some routes to a host. */
struct junction {
	uint32_t routes;
	bool arrives;
};

/* One thread's share of the loads, and what it needs for a batch of hosts. */
struct weigher {
	uint64_t *loads;
	struct junction (*junctions)[BATCH]; /* [switch_index][host] */
	uint32_t *met, met_count;	     /* those that have routes */
};

struct gauge {
	const struct tables *tables;
	uint32_t rows, switch_count, port_count; /* absent switches have rows too */
	struct station *stations;		 /* by switch_index */
	uint32_t *beyond;			 /* by port_id: the next switch, or NO_NODE */
	GArray *hosts;				 /* struct host */
	GArray *leaves;				 /* uint32_t: the switches that have any */
	unsigned threads;
	struct weigher weighers[MOST_THREADS];

	/* Patterns are drawn one after another, and then played at the same time. */
	uint32_t *partners; /* [pattern][host] */
	double shares[2 * MOST_THREADS];
};

static void gauge_add_switch(struct gauge *gauge, const struct fabric *fabric,
			     const struct node *node)
{
	struct station *station = &gauge->stations[node->switch_index];

	*station = (struct station){ node->port0, node->port_count };
	node_each_port(port, node) {
		port_id peer = fabric->ports[port].peer;
		const struct node *far = peer == NO_PORT ? NULL : port_node(fabric, peer);

		if (far && far->present && far->type == NODE_SWITCH) {
			gauge->beyond[port] = far->switch_index;
		} else if (far && far->present && node_is_host(far)) {
			struct host host = { far->description, node->guid, node->switch_index,
					     fabric->ports[peer].lid, port - node->port0 };

			g_array_append_val(gauge->hosts, host);
			station->hosts++;
		}
	}
	if (station->hosts)
		g_array_append_vals(gauge->leaves, &node->switch_index, 1);
}

static struct gauge gauge_new(const struct fabric *fabric, const struct tables *tables,
			      unsigned threads)
{
	struct gauge gauge = {
		.tables = tables,
		.rows = fabric->switch_count,
		.port_count = fabric->port_count,
		.stations = g_new0(struct station, fabric->switch_count + 1),
		.beyond = g_new(uint32_t, fabric->port_count + 1),
		.hosts = g_array_new(false, false, sizeof(struct host)),
		.leaves = g_array_new(false, false, sizeof(uint32_t)),
		.threads = parallel_threads(threads),
	};

	memset(gauge.beyond, 0xff, fabric->port_count * sizeof *gauge.beyond);
	fabric_each_node(id, fabric)
		if (fabric->nodes[id].type == NODE_SWITCH) {
			gauge_add_switch(&gauge, fabric, &fabric->nodes[id]);
			gauge.switch_count++;
		}
	return gauge;
}

static void gauge_clear(struct gauge *gauge)
{
	g_free(gauge->stations);
	g_free(gauge->beyond);
	g_array_unref(gauge->hosts);
	g_array_unref(gauge->leaves);
}

/* Fills `route` with the ports that lead to other switches. -1 if the host is not reached. */
static inline int follow(const struct gauge *gauge, uint32_t at, const struct host *to,
			 port_id *route)
{
	for (int hops = 0; hops < QUALITY_MOST_HOPS && to->lid && at != NO_NODE; hops++) {
		unsigned port = tables_port(gauge->tables, at, to->lid);

		if (at == to->at && port == to->port)
			return hops;
		if (port > gauge->stations[at].port_count)
			break;
		route[hops] = gauge->stations[at].port0 + port;
		at = gauge->beyond[route[hops]];
	}
	return -1;
}

/* Routes to one host merge quickly, so each is followed only as far as its second switch. */
static void load_leaf(const struct gauge *gauge, struct weigher *weigher, uint32_t at,
		      const struct host *hosts, uint32_t count)
{
	const struct station leaf = gauge->stations[at];
	const struct tables tables = *gauge->tables;
	const uint32_t *beyond = gauge->beyond + leaf.port0;
	struct junction(*junctions)[BATCH] = weigher->junctions;
	uint64_t *loads = weigher->loads + leaf.port0;
	port_id route[QUALITY_MOST_HOPS];

	for (uint32_t i = 0; i < count; i++) {
		unsigned port = tables_port(&tables, at, hosts[i].lid);

		if (port > leaf.port_count || beyond[port] == NO_NODE)
			continue;
		struct junction *junction = &junctions[beyond[port]][i];

		if (G_UNLIKELY(!junction->routes)) {
			int hops = follow(gauge, beyond[port], &hosts[i], route);

			junction->arrives = hops >= 0 && hops + 1 < QUALITY_MOST_HOPS;
			weigher->met[weigher->met_count++] = beyond[port] * BATCH + i;
		}
		junction->routes += leaf.hosts;
		loads[port] += junction->arrives * leaf.hosts;
	}
}

static void load_batch(void *context, uint32_t batch, unsigned thread)
{
	struct gauge *gauge = context;
	struct weigher weigher = gauge->weighers[thread];
	const struct host *hosts = &g_array_index(gauge->hosts, struct host, batch * BATCH);
	port_id route[QUALITY_MOST_HOPS];

	if (!weigher.loads)
		weigher = gauge->weighers[thread] = (struct weigher){
			g_new0(uint64_t, gauge->port_count),
			g_malloc0(gauge->rows * sizeof *weigher.junctions),
			g_new(uint32_t, gauge->rows * BATCH),
		};
	for (uint32_t leaf = 0; leaf < gauge->leaves->len; leaf++)
		load_leaf(gauge, &weigher, g_array_index(gauge->leaves, uint32_t, leaf), hosts,
			  MIN(BATCH, gauge->hosts->len - batch * BATCH));
	for (uint32_t i = 0; i < weigher.met_count; i++) {
		uint32_t at = weigher.met[i] / BATCH, host = weigher.met[i] % BATCH;
		struct junction *junction = &weigher.junctions[at][host];

		for (int hop = junction->arrives ? follow(gauge, at, &hosts[host], route) : 0;
		     hop-- > 0;)
			weigher.loads[route[hop]] += junction->routes;
		junction->routes = 0;
	}
}

static int by_lid(const void *a, const void *b)
{
	const struct host *x = a, *y = b;

	return (x->lid > y->lid) - (x->lid < y->lid);
}

static uint64_t *measure_loads(struct gauge *gauge)
{
	uint64_t *loads = g_new0(uint64_t, gauge->port_count + 1);

	g_array_sort(gauge->hosts, by_lid);
	parallel_each(gauge->threads, (gauge->hosts->len + BATCH - 1) / BATCH, load_batch, gauge);
	for (unsigned thread = 0; thread < gauge->threads; thread++) {
		const struct weigher *weigher = &gauge->weighers[thread];

		for (port_id port = 0; weigher->loads && port < gauge->port_count; port++)
			loads[port] += weigher->loads[port];
		g_free(weigher->loads);
		g_free(weigher->junctions);
		g_free(weigher->met);
	}
	return loads;
}

uint64_t *quality_loads(const struct fabric *fabric, const struct tables *tables, unsigned threads)
{
	struct gauge gauge = gauge_new(fabric, tables, threads);
	uint64_t *loads = measure_loads(&gauge);

	gauge_clear(&gauge);
	return loads;
}

static void play_pattern(void *context, uint32_t pattern, unsigned thread G_GNUC_UNUSED)
{
	struct gauge *gauge = context;
	const struct host *hosts = (const struct host *)gauge->hosts->data;
	size_t count = gauge->hosts->len;
	g_autofree uint32_t *flows = g_new0(uint32_t, gauge->port_count);
	g_autofree port_id *routes = g_new(port_id, count * QUALITY_MOST_HOPS);
	g_autofree int *lengths = g_new(int, count);
	port_id *route = routes;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		lengths[i] = follow(gauge, hosts[i].at,
				    &hosts[gauge->partners[pattern * count + i]], route);
		for (int hop = 0; hop < lengths[i]; hop++)
			flows[*route++]++;
	}
	route = routes;
	for (size_t i = 0; i < count; i++) {
		uint32_t worst = 1;

		for (int hop = 0; hop < lengths[i]; hop++, route++)
			worst = MAX(worst, flows[*route]);
		sum += lengths[i] < 0 ? 0 : 1.0 / worst;
	}
	gauge->shares[pattern] = sum / count;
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
		shift[i] = shuffled[i] = (i + step) % count;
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

static void measure_bandwidth(struct gauge *gauge, unsigned patterns, struct quality *quality)
{
	size_t count = gauge->hosts->len;
	struct random_data generator = { 0 };
	int32_t state[32] = { 0 };

	g_array_sort(gauge->hosts, by_name);
	initstate_r(1, (char *)state, sizeof state, &generator);
	gauge->partners = g_new(uint32_t, 2 * count * gauge->threads);
	for (unsigned done = 0; done < patterns; done += gauge->threads) {
		size_t rounds = MIN(gauge->threads, patterns - done);

		for (size_t round = 0; round < rounds; round++)
			draw_patterns(&generator, gauge->partners + 2 * round * count, count);
		parallel_each(count < 1024 ? 1 : gauge->threads, 2 * rounds, play_pattern, gauge);
		for (size_t round = 0; round < rounds; round++) {
			quality->shift += gauge->shares[2 * round] / patterns;
			quality->ebb += gauge->shares[2 * round + 1] / patterns;
		}
	}
	g_free(gauge->partners);
}

struct quality quality_measure(const struct fabric *fabric, const struct tables *tables,
			       unsigned patterns, unsigned threads)
{
	struct gauge gauge = gauge_new(fabric, tables, threads);
	struct quality quality = { gauge.switch_count, gauge.hosts->len };

	if (quality.hosts >= 2) {
		g_autofree uint64_t *loads = measure_loads(&gauge);
		uint64_t hops = 0;

		for (port_id port = 0; port < gauge.port_count; port++) {
			hops += loads[port];
			quality.max_load = MAX(quality.max_load, loads[port]);
		}
		quality.hops = hops / (quality.hosts * (quality.hosts - 1.0));
		measure_bandwidth(&gauge, patterns, &quality);
	}
	gauge_clear(&gauge);
	return quality;
}

struct quality quality_bandwidth(const struct fabric *fabric, const struct tables *tables,
				 unsigned patterns, unsigned threads)
{
	struct gauge gauge = gauge_new(fabric, tables, threads);
	struct quality quality = { gauge.switch_count, gauge.hosts->len };

	if (quality.hosts >= 2)
		measure_bandwidth(&gauge, patterns, &quality);
	gauge_clear(&gauge);
	return quality;
}
