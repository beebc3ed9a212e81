/* Making and ending a simulator, what an end port shows its software, and the list of breaches. */
#include "fabric/names.h"
#include "sim/core.h"

/* Without any service time no queue could ever fill. */
#define QUEUE_SERVICE_TIME (50 * MICROSECONDS)

static const struct sim_end fresh_end = { .gid_prefix = DEFAULT_SUBNET_PREFIX };

struct appointment {
	struct sim *sim;
	struct loop_timer timer;
	sim_appointment_fn *fire;
	_Alignas(max_align_t) uint8_t data[];
};

static bool suits_dialect(const struct sim *sim, struct link_mode mode)
{
	return mode.speed != SPEED_UNKNOWN &&
	       (mode.speed >= SPEED_OPA_12G) == (sim->options.dialect == DIALECT_OPA);
}

static void lay_cable(struct sim *sim, port_id id)
{
	struct port *port = &sim->fabric->ports[id];
	struct link_mode limit = port->link;

	if (!suits_dialect(sim, limit))
		limit.speed = sim->dialect->default_link.speed;
	if (!limit.width)
		limit.width = sim->dialect->default_link.width;
	sim->ports[id] = (struct sim_port){ .cable = port->peer, .cable_limit = limit };
	if (!suits_dialect(sim, port->best) || !port->best.width) {
		/* A topology shows how links run. One lane alone means a damaged cable. */
		port->best.speed = port->peer == NO_PORT ? SPEED_UNKNOWN : limit.speed;
		port->best.width = limit.width == 1 ? 4 : limit.width;
	}
	port->peer = NO_PORT;
	port->state = PORT_DOWN;
	port->capabilities &= ~(uint32_t)CAP_IS_SM;
	held_forget_port(sim->fabric, id);
}

static void build_node(struct sim *sim, node_id id)
{
	struct node *node = &sim->fabric->nodes[id];
	struct port *ports = &sim->fabric->ports[node->port0];
	uint8_t fastest = SPEED_UNKNOWN;

	for (unsigned number = 0; number <= node->port_count; number++) {
		lay_cable(sim, node->port0 + number);
		fastest = MAX(fastest, ports[number].best.speed);
	}
	for (unsigned number = 0; number <= node->port_count; number++) {
		if (!ports[number].best.speed)
			ports[number].best.speed = fastest ?: sim->dialect->default_link.speed;
		if (!ports[number].guid && (node->type == NODE_SWITCH) == (number == 0))
			ports[number].guid = node->guid + number;
	}
	if (node->type == NODE_SWITCH) {
		node->unicast_capacity = node->unicast_capacity ?: sim->options.unicast_capacity;
		node->multicast_capacity =
			node->multicast_capacity ?: sim->options.multicast_capacity;
		node->enforcement_capacity =
			node->enforcement_capacity ?: sim->options.enforcement_capacity;
	}
	node->pkey_capacity = node->pkey_capacity ?: sim->options.pkey_capacity;
	sim->dialect->build(sim, id);
}

struct sim *sim_new(struct loop *loop, const struct fabric *topology,
		    const struct sim_options *options)
{
	struct sim *sim = g_new(struct sim, 1);
	const guint32 seed[] = { options->seed, options->seed >> 32 };

	*sim = (struct sim){
		.loop = loop,
		.options = *options,
		.dialect = options->dialect == DIALECT_OPA ? &sim_opa_dialect : &sim_ib_dialect,
		.fabric = fabric_copy(topology),
		.nodes = g_new0(struct sim_node, topology->node_count),
		.ports = g_new0(struct sim_port, topology->port_count),
		.switches = g_new0(struct sim_switch, topology->switch_count),
		.random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed)),
		.set_counts = g_hash_table_new(NULL, NULL),
		.breaches = g_array_new(false, false, sizeof(struct sim_breach)),
		.transit = sim_transit_new(),
		.appointments = g_hash_table_new(NULL, NULL),
	};
	sim->fabric->dialect = options->dialect;
	if (options->queue_depth && !options->service_ns)
		sim->options.service_ns = QUEUE_SERVICE_TIME;
	for (node_id node = 0; node < topology->node_count; node++) {
		build_node(sim, node);
		sim->nodes[node].off = true;
	}
	fabric_each_node(node, sim->fabric)
		sim_power_on(sim, node);
	sim_reset_counts(sim);
	return sim;
}

static void cancel_appointment(void *key, void *value G_GNUC_UNUSED, void *loop)
{
	loop_timer_stop(loop, &((struct appointment *)key)->timer);
	g_free(key);
}

void sim_free(struct sim *sim)
{
	if (!sim)
		return;
	sim_capture(sim, NULL, NULL);
	sim_hosts_free(sim);
	sim_traffic_stop(sim);
	sim_transit_free(sim);
	g_hash_table_foreach(sim->appointments, cancel_appointment, sim->loop);
	g_hash_table_unref(sim->appointments);
	for (port_id port = 0; port < sim->fabric->port_count; port++) {
		if (sim->ports[port].end)
			sim_traps_clear(sim, sim->ports[port].end);
		g_free(sim->ports[port].end);
		g_free(sim->ports[port].counters);
	}
	for (uint32_t index = 0; index < sim->fabric->switch_count; index++)
		sim_switch_clear(&sim->switches[index]);
	for (unsigned index = 0; index < sim->breaches->len; index++)
		g_free(sim_breach(sim, index)->text);
	g_array_unref(sim->breaches);
	g_hash_table_unref(sim->set_counts);
	g_rand_free(sim->random);
	g_free(sim->switches);
	g_free(sim->ports);
	g_free(sim->nodes);
	fabric_unref(sim->fabric);
	g_free(sim);
}

struct loop *sim_loop(const struct sim *sim)
{
	return sim->loop;
}

const struct fabric *sim_fabric(const struct sim *sim)
{
	return sim->fabric;
}

struct sim_end *sim_end(struct sim *sim, port_id end)
{
	if (!sim->ports[end].end)
		sim->ports[end].end = g_memdup2(&fresh_end, sizeof fresh_end);
	return sim->ports[end].end;
}

const struct sim_end *sim_end_view(const struct sim *sim, port_id end)
{
	return sim->ports[end].end ?: &fresh_end;
}

void sim_attach(struct sim *sim, port_id port, const struct sim_receiver *receiver)
{
	g_assert(sim_is_end(sim, port));
	sim_end(sim, port)->receiver = receiver ? *receiver : (struct sim_receiver){ 0 };
}

void sim_set_is_sm(struct sim *sim, port_id port, bool on)
{
	uint32_t *capabilities = &sim->fabric->ports[port].capabilities;

	if (on == !!(*capabilities & CAP_IS_SM))
		return;
	*capabilities ^= CAP_IS_SM;
	sim_raise_event(sim, port, SIM_STATE_CHANGE);
	sim_raise_trap(sim, port, &(struct sim_notice){ TRAP_LOCAL_CHANGE, port });
}

struct sim_port_status sim_port_status(const struct sim *sim, port_id port)
{
	const struct sim_end *end = sim_end_view(sim, port);
	const struct node *node = port_node(sim->fabric, port);

	return (struct sim_port_status){
		.node_guid = node->guid + sim->nodes[sim->fabric->ports[port].node].guid_shift,
		.port_guid = sim_guid_at(sim, port, 0),
		.gid_prefix = end->gid_prefix,
		.sm_lid = end->sm_lid,
		.capabilities2 =
			sim->dialect->capabilities2 ? sim->dialect->capabilities2(sim, port) : 0,
		.pkey_count = sim_pkey_capacity(sim, port),
		.guid_count = node->type == NODE_SWITCH ? 1 : MAX(sim->dialect->guid_capacity, 1),
		.pkey_violations = end->pkey_violations,
		.qkey_violations = end->qkey_violations,
		.sm_sl = end->sm_sl,
		.subnet_timeout = end->subnet_timeout,
	};
}

uint64_t sim_guid_at(const struct sim *sim, port_id port, unsigned index)
{
	const struct port *own = &sim->fabric->ports[port];
	uint8_t entry[sizeof(uint64_t)];

	if (index == 0)
		return own->guid + sim->nodes[own->node].guid_shift;
	sim_held_read(sim, port, HELD_GUIDS, index * sizeof entry, entry, sizeof entry);
	return wire_get(entry, IB_GUID_ENTRY);
}

void sim_record_breach(struct sim *sim, port_id port, port_id sender, const char *what)
{
	if (sim->breach_count++ >= SIM_BREACHES_KEPT)
		return;
	struct sim_breach breach = { loop_now(sim->loop), port, sender,
				     g_strdup_printf("%s: %s.", port_label(NULL, sim->fabric, port),
						     what) };

	g_array_append_val(sim->breaches, breach);
}

uint64_t sim_breach_count(const struct sim *sim)
{
	return sim->breach_count;
}

const struct sim_breach *sim_breach(const struct sim *sim, uint64_t index)
{
	return index < sim->breaches->len ? &g_array_index(sim->breaches, struct sim_breach, index)
					  : NULL;
}

static void keep_appointment(void *context)
{
	struct appointment *appointment = context;

	g_hash_table_remove(appointment->sim->appointments, appointment);
	appointment->fire(appointment->sim, appointment->data);
	g_free(appointment);
}

void sim_after(struct sim *sim, uint64_t delay, sim_appointment_fn *fire, const void *data,
	       size_t size)
{
	struct appointment *appointment = g_malloc0(sizeof *appointment + size);

	appointment->sim = sim;
	appointment->fire = fire;
	memcpy(appointment->data, data, size);
	g_hash_table_add(sim->appointments, appointment);
	loop_timer_start(sim->loop, &appointment->timer, delay, keep_appointment, appointment);
}
