#include "rig.h"

#include "fabric/shapes.h"
#include "wire/ib_smp.h"

enum { CLIENT_LID = 1, SERVER_LID = 2 };

static void note_arrival(void *context, unsigned agent, const struct mad_packet *packet)
{
	struct host *host = context;
	struct arrival arrival = { agent, loop_now(host->loop), *packet };

	arrival.packet.data = g_memdup2(packet->data, packet->length);
	g_array_append_val(host->arrivals, arrival);
}

static void note_retirement(void *context, const uint8_t *mad G_GNUC_UNUSED)
{
	((struct host *)context)->retired++;
}

static void clear_arrival(void *arrival)
{
	g_free((void *)((struct arrival *)arrival)->packet.data);
}

/* What a manager would have done, done to the devices directly. */
void rig_give_lid(struct rig *rig, struct host *host, uint32_t lid)
{
	struct fabric *fabric = rig->sim->fabric;
	struct port *port = &fabric->ports[host->port], *facing = &fabric->ports[port->peer];
	struct sim_switch *table = sim_switch(rig->sim, facing->node);

	host->lid = port->lid = lid;
	port->state = facing->state = PORT_ACTIVE;
	table->unicast_top = MAX(table->unicast_top, lid);
	table->unicast_size = table->unicast_top + 1;
	table->unicast = g_realloc(table->unicast, table->unicast_size);
	table->unicast[lid] = facing->number;
}

void rig_give_pkey(struct rig *rig, const struct host *host, unsigned index, uint16_t pkey)
{
	uint8_t entry[sizeof pkey] = { 0 };

	wire_set(entry, PKEY_ENTRY, pkey);
	sim_held_write(rig->sim, host->port, HELD_PKEYS, index * sizeof entry, entry, sizeof entry);
}

static void set_up_host(struct rig *rig, struct host *host, port_id port, uint32_t lid)
{
	*host = (struct host){ rig->loop, port,
			       .arrivals = g_array_new(FALSE, FALSE, sizeof(struct arrival)) };
	rig_give_lid(rig, host, lid);
	rig_give_pkey(rig, host, 0, PKEY_FULL_MEMBER | PKEY_DEFAULT);
	g_array_set_clear_func(host->arrivals, clear_arrival);
	host->umad = sim_umad_open(rig->sim, port, SIM_SMI | SIM_GSI,
				   &(struct sim_umad_user){ note_arrival, note_retirement, host });
}

struct rig *rig_new(struct sim_options options)
{
	struct fabric *topology = shape_build("ft2 2 2 2", NULL, NULL);
	struct rig *rig = g_new0(struct rig, 1);
	port_id home = topology->home, other = NO_PORT;

	node_each_port(port, port_node(topology, topology->ports[home].peer))
		if (topology->ports[port].peer != NO_PORT && topology->ports[port].peer != home &&
		    !port_is_on_switch(topology, topology->ports[port].peer))
			other = topology->ports[port].peer;
	rig->dialect = options.dialect;
	rig->loop = loop_new_virtual(options.seed);
	rig->sim = sim_new(rig->loop, topology, &options);
	fabric_unref(topology);
	rig->devices = *rig->sim->dialect;
	rig->devices.has_lane = NULL;
	rig->sim->dialect = &rig->devices;
	set_up_host(rig, &rig->client, home, CLIENT_LID);
	set_up_host(rig, &rig->server, other, SERVER_LID);
	return rig;
}

void rig_free(struct rig *rig)
{
	sim_umad_close(rig->client.umad);
	sim_umad_close(rig->server.umad);
	g_array_unref(rig->client.arrivals);
	g_array_unref(rig->server.arrivals);
	sim_free(rig->sim);
	loop_free(rig->loop);
	g_free(rig);
}

static unsigned class_version(const struct rig *rig)
{
	return rig->dialect == DIALECT_OPA ? OPA_CLASS_VERSION : IB_SA_CLASS_VERSION;
}

enum { RIG_OUI = 0x00066a };

unsigned rig_join(const struct rig *rig, struct host *host, unsigned mad_class, uint64_t methods)
{
	struct sim_agent_wish wish = { .qp = !mad_class_is_sm(mad_class),
				       .mad_class = mad_class,
				       .class_version = class_version(rig),
				       .rmpp_version = rmpp_header_size(mad_class) != 0,
				       .oui = RIG_OUI,
				       .methods = { methods } };
	unsigned id;

	assert_int_equal(sim_umad_register(host->umad, &wish, &id), 0);
	return id;
}

uint8_t *rig_message(const struct rig *rig, unsigned mad_class, unsigned method, uint64_t tid,
		     size_t length)
{
	uint8_t *mad = g_malloc0(length);

	for (size_t i = RMPP_HEADER_END; i < length; i++)
		mad[i] = (uint8_t)(i % 251);
	wire_set(mad, MAD_BASE_VERSION, smp_layouts[rig->dialect].base_version);
	wire_set(mad, MAD_CLASS, mad_class);
	wire_set(mad, MAD_CLASS_VERSION, class_version(rig));
	wire_set(mad, MAD_METHOD, method);
	wire_set(mad, MAD_TID, tid);
	if (mad_class_has_oui(mad_class))
		wire_set(mad, VENDOR_OUI, RIG_OUI);
	return mad;
}

struct mad_address rig_address(const struct host *to)
{
	return (struct mad_address){ .lid = to->lid, .qp = 1 };
}
