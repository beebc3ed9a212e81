/* The figures that the protocol defines for a port, and their sums over a group. */
#include "counters/pa/private.h"
#include "counters/sweep.h"
#include "fabric/held.h"
#include "fabric/policy.h"
#include "wire/opa_port.h"

/* Both in the order of struct counter_scoring's weights. */
enum { WAIT, DISCARDS, FECN, BECN, TIME_CONGESTED, MARKS, CONGESTION_WEIGHTS };
static const enum counter integrity_counters[] = {
	COUNTER_LINK_INTEGRITY_ERRORS, COUNTER_RECEIVE_ERRORS, COUNTER_BUFFER_OVERRUNS,
	COUNTER_LINK_RECOVERIES,       COUNTER_LINK_DOWNED,    COUNTER_UNCORRECTABLE_ERRORS,
	COUNTER_CONFIGURATION_ERRORS,
};
enum { QUALITY = G_N_ELEMENTS(integrity_counters), LANES_DOWN, INTEGRITY_WEIGHTS };

enum { CLEARS_AT_EIGHTHS = 6 };

static const struct counter_scoring *scoring_of(const struct counter_image *image)
{
	return &image->snapshot->policy->omni_path.scoring;
}

static port_id peer_of(const struct counter_image *image, port_id port)
{
	return port == NO_PORT ? NO_PORT : image->snapshot->fabric->ports[port].peer;
}

static uint32_t bounded(double value)
{
	return (uint32_t)MIN(value, UINT32_MAX);
}

uint64_t pa_rise(const struct counter_image *image, port_id port, uint32_t lanes,
		 enum counter counter)
{
	uint64_t sum = lanes ? 0 : image_rise(image, port, PLANE_PORT, counter);

	for (; lanes; lanes &= lanes - 1)
		sum += image_rise(image, port, plane_of_lane(__builtin_ctz(lanes)), counter);
	return sum;
}

#define RISE(port, counter) ((double)pa_rise(image, port, lanes, COUNTER_##counter))

static double per_second(const struct counter_image *image, port_id port, double rise)
{
	return rise > 0 ? rise / image->private->notes[port].seconds : 0;
}

/* The far end has counted the same traffic, and may have answered where this one has not. */
uint32_t pa_megabytes(const struct counter_image *image, port_id port, uint32_t lanes)
{
	port_id peer = peer_of(image, port);
	double sent = per_second(image, port, RISE(port, TRANSMIT_BYTES));
	double received = per_second(image, peer, RISE(peer, RECEIVE_BYTES));

	return bounded(MAX(sent, received) * counter_unit(DIALECT_OPA, COUNTER_TRANSMIT_BYTES) /
			       1e6 +
		       0.5);
}

uint32_t pa_kilopackets(const struct counter_image *image, port_id port, uint32_t lanes)
{
	port_id peer = peer_of(image, port);
	double sent = per_second(image, port, RISE(port, TRANSMIT_PACKETS));
	double received = per_second(image, peer, RISE(peer, RECEIVE_PACKETS));

	return bounded(MAX(sent, received) / 1e3 + 0.5);
}

static double share(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static uint32_t mbps_of(const struct counter_image *image, port_id port)
{
	return port == NO_PORT ? 0 : link_mbps(image->snapshot->fabric->ports[port].link);
}

uint32_t pa_utilization(const struct counter_image *image, port_id port, uint32_t lanes)
{
	return bounded(share(8000.0 * pa_megabytes(image, port, lanes), mbps_of(image, port)));
}

unsigned pa_lanes_down(const struct fabric *fabric, port_id port)
{
	const uint8_t *info = held_get(fabric, port, HELD_PORT_INFO, NULL);
	unsigned trained = info ? opa_link_mode(0, wire_get(info, OPA_PORT_WIDTH_ACTIVE)).width : 0;

	return trained - MIN(trained, fabric->ports[port].link.width);
}

/* An overrun is the fault of the sender. */
static uint32_t integrity(const struct counter_image *image, port_id port, uint32_t lanes)
{
	if (port == NO_PORT)
		return 0;

	unsigned quality = image->private->notes[port].quality;
	const uint8_t *weights = scoring_of(image)->integrity_weights;
	double sum = weights[LANES_DOWN] * pa_lanes_down(image->snapshot->fabric, port);

	if (quality != OPA_LINK_QUALITY_NONE && quality < OPA_LINK_QUALITY_EXCELLENT)
		sum += weights[QUALITY] * ((1 << (OPA_LINK_QUALITY_EXCELLENT - quality)) - 1);
	for (size_t i = 0; i < G_N_ELEMENTS(integrity_counters); i++) {
		enum counter counter = integrity_counters[i];
		port_id at = counter == COUNTER_BUFFER_OVERRUNS ? peer_of(image, port) : port;

		sum += weights[i] * (double)pa_rise(image, at, lanes, counter);
	}
	return bounded(sum);
}

/* Of the time that a port sent or would have sent, how much those ticks were. */
static double time_share(const struct counter_image *image, port_id port, double ticks,
			 double flits)
{
	double lost = ticks > 0 ? ticks * flits_per_tick(image->snapshot->fabric, port) : 0;

	return share(lost, lost + flits);
}

static uint32_t congestion(const struct counter_image *image, port_id port, uint32_t lanes)
{
	port_id peer = peer_of(image, port);
	double flits = RISE(port, TRANSMIT_BYTES), sum = 0;
	const double terms[CONGESTION_WEIGHTS] = {
		[WAIT] = 1e4 * time_share(image, port, RISE(port, TRANSMIT_WAIT), flits),
		[DISCARDS] = RISE(port, CONGESTION_DISCARDS),
		[FECN] = 1e3 * share(RISE(peer, RECEIVE_FECN), RISE(peer, RECEIVE_PACKETS)),
		[BECN] = port == NO_PORT || port_is_on_switch(image->snapshot->fabric, port)
				 ? 0
				 : 1e3 * share(RISE(port, RECEIVE_BECN),
					       RISE(port, RECEIVE_PACKETS)),
		[TIME_CONGESTED] =
			1e3 * time_share(image, port, RISE(port, TRANSMIT_TIME_CONGESTED), flits),
		[MARKS] = 1e3 * share(RISE(port, MARK_FECN), RISE(port, TRANSMIT_PACKETS)),
	};

	for (unsigned i = 0; i < CONGESTION_WEIGHTS; i++)
		sum += scoring_of(image)->congestion_weights[i] * terms[i];
	return bounded(sum);
}

static uint32_t management_congestion(const struct counter_image *image, port_id port,
				      uint32_t lanes G_GNUC_UNUSED)
{
	return image->private->lanes ? congestion(image, port, 1U << OPA_MANAGEMENT_LANE) : 0;
}

static uint32_t bubbles(const struct counter_image *image, port_id port, uint32_t lanes)
{
	port_id peer = peer_of(image, port);
	double sent = time_share(image, port,
				 RISE(port, TRANSMIT_WASTED) + RISE(port, TRANSMIT_WAIT_DATA),
				 RISE(port, TRANSMIT_BYTES));
	double received =
		time_share(image, peer, RISE(peer, RECEIVE_BUBBLE), RISE(peer, RECEIVE_BYTES));

	return bounded(1e4 * MAX(sent, received));
}

static uint32_t security(const struct counter_image *image, port_id port, uint32_t lanes)
{
	return bounded(RISE(port, TRANSMIT_CONSTRAINT_ERRORS) +
		       RISE(peer_of(image, port), RECEIVE_CONSTRAINT_ERRORS));
}

static uint32_t routing(const struct counter_image *image, port_id port, uint32_t lanes)
{
	return bounded(RISE(port, RELAY_ERRORS));
}

static uint32_t discards(const struct counter_image *image, port_id port, uint32_t lanes)
{
	double lost = RISE(port, TRANSMIT_DISCARDS);

	return bounded(1e3 * share(lost, lost + RISE(port, TRANSMIT_PACKETS)));
}

pa_measure_fn *const pa_categories[PA_CATEGORIES] = { integrity, congestion, management_congestion,
						      bubbles,	 security,   routing };

/* Omni-Path borrows InfiniBand's codes for the next higher rates. */
unsigned pa_rate_code(uint32_t mbps)
{
	static const uint32_t named[] = { 14000, 25000, 40000, 56000, 80000 };

	for (size_t i = 0; i < G_N_ELEMENTS(named) && mbps; i++)
		if (mbps <= named[i])
			return rate_code(named[i]);
	return mbps ? rate_code(mbps) : 0;
}

static void add(uint8_t *part, wire_field field, uint64_t amount)
{
	wire_set(part, field, MIN(wire_get(part, field) + amount, wire_mask(field)));
}

static void raise_to(uint8_t *part, wire_field field, uint64_t value)
{
	wire_set(part, field, MIN(MAX(wire_get(part, field), value), wire_mask(field)));
}

/* Counts one more port, the `nth` from 1, into a utilization block. */
static void add_use(uint8_t *use, const struct counter_image *image, port_id port, uint32_t nth)
{
	static const struct {
		pa_measure_fn *measure;
		wire_field total, mean, least, most;
	} figures[] = {
		{ pa_megabytes, PA_USE_TOTAL_MBPS, PA_USE_MEAN_MBPS, PA_USE_LEAST_MBPS,
		  PA_USE_MOST_MBPS },
		{ pa_kilopackets, PA_USE_TOTAL_KPPS, PA_USE_MEAN_KPPS, PA_USE_LEAST_KPPS,
		  PA_USE_MOST_KPPS },
	};
	unsigned bucket = pa_utilization(image, port, 0) / (1000 / PA_UTILIZATION_BUCKETS);
	enum pa_port_status status = pa_status_of(image, port);

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		uint32_t value = figures[i].measure(image, port, 0);

		add(use, figures[i].total, value);
		wire_set(use, figures[i].mean, wire_get(use, figures[i].total) / nth);
		raise_to(use, figures[i].most, value);
		if (nth == 1 || value < wire_get(use, figures[i].least))
			wire_set(use, figures[i].least, value);
	}
	add(use, wire_item(PA_USE_BUCKET, MIN(bucket, PA_UTILIZATION_BUCKETS - 1)), 1);
	add(use, PA_USE_SILENT_PORTS, status == PA_PORT_SILENT || status == PA_PORT_IGNORED);
}

static uint32_t worse(pa_measure_fn *measure, const struct counter_image *image, port_id port,
		      port_id other)
{
	uint32_t near = measure(image, port, 0),
		 far = other == NO_PORT ? 0 : measure(image, other, 0);

	return MAX(near, far);
}

static void add_categories(uint8_t *block, const struct counter_image *image, port_id port,
			   port_id other)
{
	for (unsigned category = 0; category < PA_CATEGORIES; category++) {
		uint64_t value = worse(pa_categories[category], image, port, other);
		uint32_t threshold = scoring_of(image)->thresholds[category];
		uint64_t bucket = threshold ? MIN(value * (PA_CATEGORY_BUCKETS - 1) / threshold,
						  PA_CATEGORY_BUCKETS - 1)
					    : 0;

		raise_to(block, wire_item(PA_CATEGORY_MOST, category), value);
		add(block, wire_item(PA_CATEGORY_BUCKET, bucket * PA_CATEGORIES + category), 1);
	}
	raise_to(block, PA_CATEGORY_MOST_UTILIZATION, worse(pa_utilization, image, port, other));
	raise_to(block, PA_CATEGORY_MOST_DISCARDS, worse(discards, image, port, other));
}

/* Where a record sums up one kind of port: those whose cables stay in the scope, or leave it. */
struct side {
	wire_field ports, sent, received, categories, fastest, slowest, most_mbps;
};

static void sum_up(const struct pa_scope *scope, const struct side *side, uint8_t *record)
{
	bool external = side->received;
	uint32_t count = 0, fastest = 0, slowest = 0;

	scope_each_port(port, scope) {
		port_id far = external ? peer_of(scope->image, port) : NO_PORT;
		uint32_t mbps = mbps_of(scope->image, port);

		if (!scope->virtual_fabric && pa_is_internal(scope, port) == external)
			continue;
		add_use(record + wire_offset(side->sent), scope->image, port, ++count);
		if (external)
			add_use(record + wire_offset(side->received), scope->image, far, count);
		add_categories(record + wire_offset(side->categories), scope->image, port, far);
		fastest = MAX(fastest, mbps);
		slowest = count == 1 ? mbps : MIN(slowest, mbps);
	}
	wire_set(record, side->ports, count);
	wire_set(record + wire_offset(side->sent), PA_USE_BUCKET_COUNT, PA_UTILIZATION_BUCKETS);
	if (external)
		wire_set(record + wire_offset(side->received), PA_USE_BUCKET_COUNT,
			 PA_UTILIZATION_BUCKETS);
	wire_set(record, side->fastest, pa_rate_code(fastest));
	wire_set(record, side->slowest, pa_rate_code(slowest));
	wire_set(record, side->most_mbps, fastest / 8);
}

static uint8_t *add_summary(struct pa_query *query)
{
	uint8_t *record = pa_add_record(query);

	memcpy(record, query->data, wire_size(PA_NAME) - 1);
	pa_put_image_id(query, record, query->row->image);
	return record;
}

unsigned pa_group_info(struct pa_query *query)
{
	static const struct side sides[] = {
		{ PA_GROUP_INTERNAL_PORTS, PA_GROUP_INTERNAL_USE, 0, PA_GROUP_INTERNAL_CATEGORIES,
		  PA_GROUP_FASTEST_INTERNAL, PA_GROUP_SLOWEST_INTERNAL, PA_GROUP_INTERNAL_MBPS },
		{ PA_GROUP_EXTERNAL_PORTS, PA_GROUP_SEND_USE, PA_GROUP_RECEIVE_USE,
		  PA_GROUP_EXTERNAL_CATEGORIES, PA_GROUP_FASTEST_EXTERNAL,
		  PA_GROUP_SLOWEST_EXTERNAL, PA_GROUP_EXTERNAL_MBPS },
	};
	uint8_t *record = add_summary(query);

	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
		sum_up(&query->scope, &sides[i], record);
	return 0;
}

unsigned pa_fabric_info(struct pa_query *query)
{
	static const struct side side = { PA_VF_PORTS,	 PA_VF_USE,	0,	   PA_VF_CATEGORIES,
					  PA_VF_FASTEST, PA_VF_SLOWEST, PA_VF_MBPS };

	sum_up(&query->scope, &side, add_summary(query));
	return 0;
}

/* Stock clients ask nothing by virtual fabric unless lanes are said to be read, even a single one.
 */
unsigned pa_config(struct pa_query *query)
{
	const struct options *options = &manager_current(query->pa->setup.manager)->policy->options;
	const struct image_private *latest = query->image->private;
	const struct {
		wire_field field;
		uint64_t value;
	} values[] = {
		{ PA_CONFIG_INTERVAL, options->perfmgr_sweep_time_s },
		{ PA_CONFIG_CLIENTS, PA_FREEZES },
		{ PA_CONFIG_IMAGES, PA_KEPT_IMAGES },
		{ PA_CONFIG_FREEZES, PA_FROZEN_IMAGES },
		{ PA_CONFIG_LEASE, PA_LEASE_SECONDS },
		{ PA_CONFIG_FLAGS,
		  PA_PM_CLEARS_ERRORS | PA_PM_READS_LANES |
			  (options->perfmgr_ignore_cas ? 0 : PA_PM_READS_ADAPTERS) },
		{ PA_CONFIG_MEMORY, PA_KEPT_IMAGES * (sheet_bytes(&latest->totals) +
						      query->image->snapshot->fabric->port_count *
							      sizeof *latest->notes) },
		{ PA_CONFIG_ATTEMPTS, options->transaction_retries + 1 },
		{ PA_CONFIG_TIMEOUT, options->transaction_timeout },
		{ PA_CONFIG_LEAST_TIMEOUT, options->transaction_timeout / 8 },
		{ PA_CONFIG_PARALLEL_NODES,
		  MIN(options->perfmgr_max_outstanding_queries, SWEEP_READERS) },
		{ PA_CONFIG_BATCH, 1 },
		{ PA_CONFIG_ERROR_CLEAR, CLEARS_AT_EIGHTHS },
	};
	uint8_t *record = pa_add_record(query);
	const struct counter_scoring *scoring = scoring_of(query->image);

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		wire_set(record, values[i].field, values[i].value);
	for (unsigned i = 0; i < CONGESTION_WEIGHTS; i++)
		wire_set(record, wire_item(PA_CONFIG_CONGESTION_WEIGHT, i),
			 scoring->congestion_weights[i]);
	for (unsigned i = 0; i < PA_CATEGORIES; i++)
		wire_set(record, wire_item(PA_CONFIG_THRESHOLD, i), scoring->thresholds[i]);
	for (unsigned i = 0; i < INTEGRITY_WEIGHTS; i++)
		wire_set(record, wire_item(PA_CONFIG_INTEGRITY_WEIGHT, i),
			 scoring->integrity_weights[i]);
	return 0;
}
