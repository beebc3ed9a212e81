/* How many routes between hosts each cable carries. */
#include "route/quality.h"

#include "route/gauge.h"
#include "route/parallel.h"

enum { BATCH = 256 };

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

struct scales {
	const struct gauge *gauge;
	struct weigher weighers[MOST_THREADS];
};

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
	struct scales *scales = context;
	const struct gauge *gauge = scales->gauge;
	struct weigher weigher = scales->weighers[thread];
	const struct host *hosts = &g_array_index(gauge->hosts, struct host, batch * BATCH);
	port_id route[QUALITY_MOST_HOPS];

	if (!weigher.loads)
		weigher = scales->weighers[thread] = (struct weigher){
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

static uint64_t *measure_loads(const struct gauge *gauge)
{
	struct scales scales = { gauge };
	uint64_t *loads = g_new0(uint64_t, gauge->port_count + 1);

	g_array_sort(gauge->hosts, by_lid);
	parallel_each(gauge->threads, (gauge->hosts->len + BATCH - 1) / BATCH, load_batch, &scales);
	for (unsigned thread = 0; thread < gauge->threads; thread++) {
		const struct weigher *weigher = &scales.weighers[thread];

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
		gauge_bandwidth(&gauge, patterns, &quality);
	}
	gauge_clear(&gauge);
	return quality;
}
