/* The index from LID to port, and the LIDs of a fabric that no manager has numbered. */
#include "fabric/lid_space.h"
#include "fabric/private.h"

static uint32_t last_lid(const struct port *port)
{
	return port->lid + (1U << port->lmc) - 1;
}

void fabric_index_lids(struct fabric *fabric)
{
	struct fabric_private *private = fabric->private;

	private->top_lid = 0;
	fabric_each_port(id, fabric)
		if (fabric->ports[id].lid && port_is_live_end(fabric, id))
	private->top_lid = MAX(private->top_lid, last_lid(&fabric->ports[id]));
	private->by_lid = g_renew(port_id, private->by_lid, private->top_lid + 1);
	memset(private->by_lid, 0xff, (private->top_lid + 1) * sizeof(port_id));
	fabric_each_port(id, fabric) {
		const struct port *port = &fabric->ports[id];

		if (port->lid && port_is_live_end(fabric, id))
			for (uint32_t lid = port->lid; lid <= last_lid(port); lid++)
		private->by_lid[lid] = id;
	}
}

port_id fabric_port_at(const struct fabric *fabric, uint32_t lid)
{
	return lid && lid <= fabric->private->top_lid ? fabric->private->by_lid[lid] : NO_PORT;
}

uint32_t fabric_top_lid(const struct fabric *fabric)
{
	return fabric->private->top_lid;
}

bool fabric_fill_lids(struct fabric *fabric, unsigned lmc)
{
	struct lid_space *space = lid_space_new(lid_ceiling(fabric->dialect));
	bool enough = true;

	fabric_each_port(id, fabric) {
		struct port *port = &fabric->ports[id];

		if (!port_is_live_end(fabric, id))
			continue;
		port->lmc = port_is_on_switch(fabric, id) ? 0 : lmc;
		if (!lid_space_claim(space, port->lid, port->lmc))
			port->lid = 0;
	}
	fabric_each_port(id, fabric) {
		struct port *port = &fabric->ports[id];

		if (!port->lid && port_is_live_end(fabric, id)) {
			port->lid = lid_space_take(space, port->lmc);
			enough &= port->lid != 0;
		}
	}
	lid_space_free(space);
	fabric_index_lids(fabric);
	return enough;
}
