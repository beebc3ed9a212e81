#include "meter.h"

#include <glib/gstdio.h>

#include "wire/ib_pma.h"

struct meter meter;
bool meter_keeps_history;

static struct mad_port_ops tapped_ops;
static struct mad_port untapped;

static int tap_send(struct mad_port *port, const struct mad_packet *packet, unsigned timeout_ms,
		    unsigned retries)
{
	struct mad_packet copy = *packet;
	uint8_t mad[OPA_MAD_SIZE];

	if (wire_get(packet->data, MAD_CLASS) == CLASS_PERFORMANCE) {
		copy.data = memcpy(mad, packet->data, packet->length);
		meter.sent++;
		meter.sets += wire_get(mad, MAD_METHOD) == METHOD_SET;
		if (meter.on_send && !meter.on_send(&copy.address, mad))
			return 0;
	}
	return untapped.ops->send(port, &copy, timeout_ms, retries);
}

static void tap_receive(void *context, const struct mad_packet *packet)
{
	struct mad_packet copy = *packet;
	g_autofree uint8_t *mad = g_memdup2(packet->data, packet->length);

	if (wire_get(mad, MAD_CLASS) == CLASS_PERFORMANCE && !packet->timed_out) {
		bool info = wire_get(mad, MAD_ATTRIBUTE) == ATTR_CLASS_PORT_INFO;

		if (info && meter.make != MAKE_WIDE)
			wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_CAPABILITIES2, 0);
		if (info && meter.make == MAKE_NARROW)
			wire_set(mad + IB_PMA_DATA, IB_CLASS_INFO_CAPABILITIES,
				 PMA_CAP_TRANSMIT_WAIT);
		if (meter.on_reply)
			meter.on_reply(mad, &copy.length);
		copy.data = mad = g_realloc(mad, copy.length);
	}
	untapped.receive(context, &copy);
}

static void start(const struct policy *policy)
{
	struct station *station = &meter.rig->first;

	station_start(station, policy);

	struct counters_setup setup = { station->hub, station->manager, station->journal,
					meter.history };

	meter.counters = counters_new(&setup);
	meter.pa = pa_new(&setup, meter.counters, station->admin);
	untapped = *station->port;
	tapped_ops = *untapped.ops;
	tapped_ops.send = tap_send;
	station->port->ops = &tapped_ops;
	station->port->receive = tap_receive;
	station_await_up(station);
}

void meter_begin(enum make make, const char *shape, const struct policy *policy)
{
	struct sim_options options = { make == MAKE_OMNI_PATH ? DIALECT_OPA : DIALECT_IB };

	meter = (struct meter){ rig_of_shape(shape, &options), make,
				.folder = g_dir_make_tmp("counters-XXXXXX", NULL) };
	if (meter_keeps_history)
		meter.history = g_build_filename(meter.folder, "counters.db", NULL);
	start(policy);
}

static void stop(void)
{
	pa_free(meter.pa);
	counters_free(meter.counters);
	station_stop(&meter.rig->first);
	g_clear_pointer(&meter.image, counter_image_unref);
}

void meter_restart(void)
{
	stop();
	loop_run_for(meter.rig->loop, SECONDS);
	start(NULL);
}

void meter_end(void)
{
	g_autofree char *aside = g_build_filename(meter.folder, "counters.db.damaged", NULL);

	stop();
	rig_free(meter.rig);
	g_unlink(aside);
	if (meter.history)
		g_unlink(meter.history);
	assert_int_equal(g_rmdir(meter.folder), 0);
	g_free(meter.history);
	g_free(meter.folder);
}

const struct counter_image *meter_sweep(void)
{
	struct loop *loop = meter.rig->loop;
	int64_t asked = loop_unix_us(loop);

	do {
		if (loop_unix_us(loop) > asked + 300 * G_TIME_SPAN_SECOND)
			fail_msg("no sweep came:\n%s", meter.rig->first.log->str);
		counter_image_unref(meter.image);
		meter.image = counters_image(meter.counters);
		if (!meter.image || meter.image->unix_us < asked)
			counters_refresh(meter.counters);
		loop_run_for(loop, 50 * MILLISECONDS);
	} while (!meter.image || meter.image->unix_us < asked);
	return meter.image;
}

port_id meter_port_of(port_id simulated)
{
	const struct fabric *truth = sim_fabric(meter.rig->sim),
			    *fabric = meter.image->snapshot->fabric;
	node_id node = fabric_find_node(fabric, port_node(truth, simulated)->guid);

	assert_int_not_equal(node, NO_NODE);
	return fabric->nodes[node].port0 + truth->ports[simulated].number;
}

port_id meter_port(const char *name)
{
	return meter_port_of(rig_port(meter.rig, name));
}
