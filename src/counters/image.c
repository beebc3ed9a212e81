#include "counters/image.h"

#include "manager/opa/lanes.h"

#define BOTH               \
	{                  \
		true, true \
	}
#define IB_ONLY                     \
	{                           \
		[DIALECT_IB] = true \
	}
#define OPA_ONLY                     \
	{                            \
		[DIALECT_OPA] = true \
	}

const struct counter_kind counter_kinds[COUNTERS] = {
	{ "transmit_bytes", "bytes sent", BOTH },
	{ "receive_bytes", "bytes received", BOTH },
	{ "transmit_packets", "packets sent", BOTH },
	{ "receive_packets", "packets received", BOTH },
	{ "multicast_transmit_packets", "multicast packets sent", BOTH },
	{ "multicast_receive_packets", "multicast packets received", BOTH },
	{ "transmit_wait", "ticks spent waiting to send", BOTH },
	{ "congestion_discards", "packets discarded for congestion", OPA_ONLY },
	{ "receive_fecn", "forward congestion notices received", OPA_ONLY },
	{ "receive_becn", "backward congestion notices received", OPA_ONLY },
	{ "transmit_time_congested", "ticks spent congested", OPA_ONLY },
	{ "transmit_wasted", "ticks wasted within packets", OPA_ONLY },
	{ "transmit_wait_data", "ticks spent waiting for data", OPA_ONLY },
	{ "receive_bubble", "idle ticks within received packets", OPA_ONLY },
	{ "mark_fecn", "packets marked for congestion", OPA_ONLY },
	{ "receive_constraint_errors", "receive constraint errors", BOTH },
	{ "relay_errors", "relay errors", BOTH },
	{ "transmit_discards", "transmit discards", BOTH },
	{ "transmit_constraint_errors", "transmit constraint errors", BOTH },
	{ "remote_physical_errors", "remote physical errors", BOTH },
	{ "link_integrity_errors", "link integrity errors", BOTH },
	{ "receive_errors", "receive errors", BOTH },
	{ "buffer_overruns", "buffer overruns", BOTH },
	{ "configuration_errors", "configuration errors", OPA_ONLY },
	{ "link_recoveries", "link recoveries", BOTH },
	{ "link_downed", "losses of the link", BOTH },
	{ "uncorrectable_errors", "uncorrectable errors", OPA_ONLY },
	{ "symbol_errors", "symbol errors", IB_ONLY },
	{ "vl15_dropped", "management packets dropped", IB_ONLY },
	{ "qp1_dropped", "QP1 packets dropped", IB_ONLY },
};

unsigned counter_unit(enum dialect dialect, enum counter counter)
{
	if (counter > COUNTER_RECEIVE_BYTES)
		return 1;
	return dialect == DIALECT_OPA ? 8 : 4;
}

uint32_t lanes_of_fabric(const struct snapshot *snapshot, unsigned index)
{
	const struct virtual_fabric *fabric = snapshot->policy->virtual_fabrics->pdata[index];
	const uint8_t levels[] = { fabric->level.sl, fabric->response_sl, fabric->multicast_sl };
	struct opa_lane_plan plan;
	uint32_t lanes = 0;

	opa_lane_plan_make(&plan, snapshot->policy, snapshot->tables);
	for (size_t i = 0; i < sizeof levels && !plan.by_routes; i++)
		if (levels[i] < OPA_LANES && plan.sc_of_sl[levels[i]] != OPA_MANAGEMENT_LANE)
			lanes |= 1U << plan.sc_of_sl[levels[i]] % OPA_DATA_LANES;
	return lanes;
}

/* Lanes make a sweep several times longer, and one lane alone says no more than its port. */
static uint32_t lanes_to_read(const struct snapshot *snapshot)
{
	uint32_t lanes = 0;

	for (unsigned i = 0; i < snapshot->policy->virtual_fabrics->len; i++)
		lanes |= lanes_of_fabric(snapshot, i);
	return __builtin_popcount(lanes) > 1 ? lanes | 1U << OPA_MANAGEMENT_LANE : 0;
}

/* Port numbers seldom pass from one node to another. `from` is NO_PORT for a newcomer. */
static void move_port(struct image_private *own, const struct image_private *old, port_id port,
		      port_id from)
{
	own->notes[port] = from == NO_PORT ? (struct port_note){ 0 } : old->notes[from];
	own->notes[port].peer = NO_PORT;
	sheet_each_column(plane, counter) {
		if (!old->totals.columns[plane][counter])
			continue;
		sheet_set(&own->totals, port, plane, counter,
			  sheet_get(&old->totals, from, plane, counter));
		sheet_set(&own->offsets, port, plane, counter,
			  sheet_get(&old->offsets, from, plane, counter));
	}
}

static void carry_over(struct counter_image *image, const struct counter_image *previous)
{
	const struct fabric *fabric = image->snapshot->fabric, *old = previous->snapshot->fabric;
	struct image_private *own = image->private;

	memcpy(own->notes, previous->private->notes,
	       MIN(fabric->port_count, old->port_count) * sizeof *own->notes);
	for (node_id id = 0; id < fabric->node_count && fabric != old; id++) {
		const struct node *node = &fabric->nodes[id];
		node_id was = fabric_find_node(old, node->guid);
		bool same = was != NO_NODE && old->nodes[was].port_count == node->port_count;

		if (same && old->nodes[was].port0 == node->port0)
			continue;
		for (unsigned number = 0; number <= node->port_count; number++)
			move_port(own, previous->private, node->port0 + number,
				  same ? old->nodes[was].port0 + number : NO_PORT);
	}
}

/* A switch's port is still read once it is down, since its counters may tell why. */
static bool is_wanted(const struct counter_image *image, port_id port)
{
	const struct fabric *fabric = image->snapshot->fabric;
	const struct node *node = port_node(fabric, port);
	const struct port *own = &fabric->ports[port];

	if (!node->present || !fabric->ports[port_end(fabric, port)].lid)
		return false;
	if (node->type != NODE_SWITCH)
		return own->state == PORT_ACTIVE &&
		       !image->snapshot->policy->options.perfmgr_ignore_cas;
	if (own->number == 0)
		return node->enhanced_port0 || fabric->dialect == DIALECT_OPA;
	return own->peer != NO_PORT || image->private->notes[port].flags & PORT_KNOWN;
}

struct counter_image *image_new(const struct counter_image *previous,
				const struct snapshot *snapshot)
{
	static const struct image_private nothing;
	const struct image_private *old = previous ? previous->private : &nothing;
	const struct fabric *fabric = snapshot->fabric;
	struct counter_image *image = g_atomic_rc_box_new0(struct counter_image);
	struct image_private *own = g_new0(struct image_private, 1);

	*image = (struct counter_image){ .serial = previous ? previous->serial + 1 : 1,
					 .snapshot = snapshot_ref(snapshot),
					 .private = own };
	own->notes = g_new0(struct port_note, fabric->port_count);
	own->lanes = lanes_to_read(snapshot);
	own->lanes_are_new = own->lanes != old->lanes;
	sheet_copy(&own->totals, &old->totals, fabric->port_count);
	sheet_copy(&own->offsets, &old->offsets, fabric->port_count);
	for (port_id port = 0; port < fabric->port_count; port++)
		own->notes[port].peer = NO_PORT;
	if (previous)
		carry_over(image, previous);
	sheet_copy(&own->before, &own->totals, fabric->port_count);
	for (port_id port = 0; port < fabric->port_count; port++) {
		struct port_note *note = &own->notes[port];

		note->flags =
			(note->flags & PORT_KNOWN) | (is_wanted(image, port) ? PORT_WANTED : 0);
		note->seconds = 0;
		if (fabric->ports[port].peer != NO_PORT)
			note->peer = fabric->ports[port].peer;
		/* It may come back with other firmware. */
		if (!port_node(fabric, port)->present)
			note->abilities = 0;
	}
	return image;
}

struct counter_image *counter_image_ref(const struct counter_image *image)
{
	return g_atomic_rc_box_acquire((void *)image);
}

static void image_clear(void *data)
{
	struct counter_image *image = data;

	sheet_clear(&image->private->totals);
	sheet_clear(&image->private->before);
	sheet_clear(&image->private->offsets);
	g_free(image->private->notes);
	g_free(image->private);
	g_clear_pointer(&image->findings, g_array_unref);
	snapshot_unref(image->snapshot);
}

void counter_image_unref(const struct counter_image *image)
{
	if (image)
		g_atomic_rc_box_release_full((void *)image, image_clear);
}

/*
 * Counters stop at their maximum, so a fall means a clear or a reboot. The exception is a fall from
 * near the top of 64 bits, where only a counter that wraps is left alone.
 */
bool image_fold(struct counter_image *image, port_id port, unsigned plane, enum counter counter,
		uint64_t shown)
{
	struct image_private *own = image->private;
	uint64_t total = sheet_get(&own->totals, port, plane, counter);
	uint64_t last = total - sheet_get(&own->offsets, port, plane, counter);
	bool wrapped = last > UINT64_MAX / 8 * 7 && last != UINT64_MAX;
	bool cleared = shown < last && !wrapped;

	if (shown == last)
		return false;
	if (counter >= FIRST_ERROR_COUNTER)
		own->notes[port].flags |= PORT_ERRED;
	if (cleared)
		sheet_set(&own->offsets, port, plane, counter, total);
	sheet_set(&own->totals, port, plane, counter, total + (cleared ? shown : shown - last));
	return cleared;
}

void image_rebase(struct counter_image *image, port_id port, enum counter counter, uint64_t shown)
{
	sheet_set(&image->private->offsets, port, PLANE_PORT, counter,
		  sheet_get(&image->private->totals, port, PLANE_PORT, counter) - shown);
}

uint64_t image_shown(const struct counter_image *image, port_id port, enum counter counter)
{
	return sheet_get(&image->private->totals, port, PLANE_PORT, counter) -
	       sheet_get(&image->private->offsets, port, PLANE_PORT, counter);
}

void image_mark_read(struct counter_image *image, port_id port, uint64_t now)
{
	struct port_note *note = &image->private->notes[port];

	if (note->flags & PORT_READ)
		return;
	note->seconds = note->read_at ? (float)((double)(now - note->read_at) / SECONDS) : 0;
	note->read_at = now;
	note->flags |= PORT_KNOWN | PORT_READ;
	image->ports_read++;
}

static double seconds_of(const struct counter_image *image, port_id port)
{
	return port < image->snapshot->fabric->port_count ? image->private->notes[port].seconds : 0;
}

uint64_t image_rise(const struct counter_image *image, port_id port, unsigned plane,
		    enum counter counter)
{
	const struct image_private *own = image->private;

	if (!own->totals.columns[plane][counter] || seconds_of(image, port) == 0 ||
	    (plane != PLANE_PORT && own->lanes_are_new))
		return 0;

	uint64_t rise = sheet_get(&own->totals, port, plane, counter) -
			sheet_get(&own->before, port, plane, counter);

	/* Between stored sweeps a total may have started again. */
	return rise <= INT64_MAX ? rise : 0;
}

/* The totals of a node that has left are kept in any case, since it may only be rebooting. */
bool counter_image_has(const struct counter_image *image, port_id port)
{
	const struct snapshot *snapshot = image->snapshot;

	return port < snapshot->fabric->port_count &&
	       image->private->notes[port].flags & PORT_KNOWN &&
	       (port_node(snapshot->fabric, port)->present ||
		!snapshot->policy->options.perfmgr_rm_nodes);
}

uint64_t counter_total(const struct counter_image *image, port_id port, enum counter counter)
{
	return sheet_get(&image->private->totals, port, PLANE_PORT, counter) *
	       counter_unit(image->snapshot->fabric->dialect, counter);
}

uint64_t counter_rise(const struct counter_image *image, port_id port, enum counter counter)
{
	return image_rise(image, port, PLANE_PORT, counter) *
	       counter_unit(image->snapshot->fabric->dialect, counter);
}

double counter_rate(const struct counter_image *image, port_id port, enum counter counter)
{
	uint64_t rise = counter_rise(image, port, counter);

	return rise ? (double)rise / seconds_of(image, port) : 0;
}

double counter_load(const struct counter_image *image, port_id port)
{
	double bits = 8 * counter_rate(image, port, COUNTER_TRANSMIT_BYTES);
	double most =
		bits > 0 ? 1e6 * link_data_mbps(image->snapshot->fabric->ports[port].link) : 0;

	return most > 0 ? MIN(1, bits / most) : 0;
}

/* InfiniBand's tick is a multiple of the time that ten bits take on one lane. */
double counter_waiting(const struct counter_image *image, port_id port)
{
	const struct fabric *fabric = image->snapshot->fabric;
	double ticks = counter_rate(image, port, COUNTER_TRANSMIT_WAIT);

	if (ticks == 0 || !link_mbps(fabric->ports[port].link))
		return 0;

	struct link_mode link = fabric->ports[port].link;
	double bits = fabric->dialect == DIALECT_OPA
			      ? 64.0 * flits_per_tick(fabric, port)
			      : 10.0 * link.width *
					(image->private->notes[port_end(fabric, port)].tick + 1);

	return MIN(1, ticks * bits / (1e6 * link_mbps(link)));
}

double counter_error_rate(const struct counter_image *image, port_id port)
{
	double sum = 0;

	if (seconds_of(image, port) == 0 || !(image->private->notes[port].flags & PORT_ERRED))
		return 0;
	for (enum counter counter = FIRST_ERROR_COUNTER; counter < COUNTERS; counter++)
		sum += counter_rate(image, port, counter);
	return sum;
}
