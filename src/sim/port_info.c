/*
 * The rules of PortInfo. A Set is not atomic: each valid field is applied, and the status reports
 * whether any was not.
 */
#include "fabric/lid_space.h"
#include "sim/core.h"

static const char *const state_names[] = {
	[PORT_DOWN] = "Down", [PORT_INIT] = "Init", [PORT_ARMED] = "Armed", [PORT_ACTIVE] = "Active"
};

static bool is_base_port0(const struct sim *sim, port_id port)
{
	return sim->fabric->ports[port].number == 0 &&
	       !port_node(sim->fabric, port)->enhanced_port0;
}

static void get_end_fields(const struct sim_request *request, port_id id,
			   const struct sim_port_layout *layout, uint8_t *data)
{
	const struct port *port = &request->sim->fabric->ports[id];
	const struct sim_end *end = sim_end_view(request->sim, id);

	sim_expire_lease(request->sim, id);
	/* Another port of an adapter has a key of its own, which the packet has not shown. */
	if (!request->hide_m_key && (id == request->end || !end->protection))
		wire_set(data, layout->m_key, end->m_key);
	wire_set(data, layout->m_key_lease, end->lease_s);
	wire_set(data, layout->m_key_protection, end->protection);
	wire_set(data, layout->m_key_violations, end->m_key_violations);
	wire_set(data, layout->pkey_violations, end->pkey_violations);
	wire_set(data, layout->qkey_violations, end->qkey_violations);
	wire_set(data, layout->gid_prefix, end->gid_prefix);
	wire_set(data, layout->lid, port->lid);
	wire_set(data, layout->lmc, port->lmc);
	wire_set(data, layout->sm_lid, end->sm_lid);
	wire_set(data, layout->sm_sl, end->sm_sl);
	wire_set(data, layout->subnet_timeout, end->subnet_timeout);
	wire_set(data, layout->capabilities, port->capabilities);
	wire_set(data, layout->client_reregister, request->reregistered);
}

void sim_port_info_get(struct sim_request *request, port_id port,
		       const struct sim_port_layout *layout, uint8_t *data)
{
	struct sim *sim = request->sim;

	if (sim_is_end(sim, port))
		get_end_fields(request, port, layout, data);
	wire_set(data, layout->local_port, sim->fabric->ports[request->arrival].number);
	wire_set(data, layout->state, sim->fabric->ports[port].state);
	wire_set(data, layout->physical_state, sim->fabric->ports[port].physical_state);
	wire_set(data, layout->link_down_default, sim->ports[port].link_down_default);
	wire_set(data, layout->enforce_inbound, sim->ports[port].enforce_inbound);
	wire_set(data, layout->enforce_outbound, sim->ports[port].enforce_outbound);
	if (!request->is_set)
		sim->ports[port].bounced = false;
}

/* Omni-Path takes 0 for either LID until the port is Armed. */
static bool is_valid_lid(const struct sim *sim, port_id port, uint32_t lid)
{
	if (lid == 0)
		return sim->options.dialect == DIALECT_OPA &&
		       sim->fabric->ports[port].state <= PORT_INIT;
	return lid <= lid_ceiling(sim->options.dialect);
}

static unsigned set_lid(struct sim_request *request, port_id id, uint32_t lid, unsigned lmc)
{
	struct sim *sim = request->sim;
	struct port *port = &sim->fabric->ports[id];

	if (!is_valid_lid(sim, id, lid))
		return sim_refuse(request, id, "PortInfo gives LID 0x%x, which is not unicast",
				  lid);
	if (lmc && is_base_port0(sim, id))
		return sim_refuse(request, id, "PortInfo gives LMC %u to a base port 0", lmc);
	if (lid % (1U << lmc))
		return sim_refuse(request, id, "PortInfo gives LID 0x%x, not aligned for LMC %u",
				  lid, lmc);
	if (lid != port->lid || lmc != port->lmc) {
		port->lid = lid;
		port->lmc = lmc;
		sim_raise_event(sim, id, SIM_LID_CHANGE);
		sim_traffic_disturb(sim);
	}
	return 0;
}

static unsigned set_manager(struct sim_request *request, port_id port, uint32_t lid, unsigned sl)
{
	struct sim_end *end = sim_end(request->sim, port);

	if (!is_valid_lid(request->sim, port, lid))
		return sim_refuse(request, port,
				  "PortInfo gives MasterSMLID 0x%x, which is not unicast", lid);
	if (lid != end->sm_lid || sl != end->sm_sl)
		sim_raise_event(request->sim, port, SIM_SM_CHANGE);
	end->sm_lid = lid;
	end->sm_sl = sl;
	return 0;
}

static unsigned reregister(struct sim_request *request, port_id port)
{
	if (!(request->sim->fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER))
		return sim_refuse(request, port,
				  "PortInfo sets ClientReregister, which the port does not offer");
	request->reregistered = true;
	request->sim->counts.reregistrations++;
	sim_raise_event(request->sim, port, SIM_CLIENT_REREGISTER);
	return 0;
}

static unsigned set_end_fields(struct sim_request *request, port_id port,
			       const struct sim_port_layout *layout, const uint8_t *data)
{
	struct sim_end *end = sim_end(request->sim, port);
	unsigned status = 0;

	if (end->m_key != wire_get(data, layout->m_key))
		end->former_m_key = end->m_key ?: wire_get(request->mad, SMP_M_KEY);
	end->m_key = wire_get(data, layout->m_key);
	end->lease_s = wire_get(data, layout->m_key_lease);
	end->protection = wire_get(data, layout->m_key_protection);
	end->subnet_timeout = wire_get(data, layout->subnet_timeout);
	if (!wire_get(data, layout->m_key_violations))
		end->m_key_violations = 0;
	if (!wire_get(data, layout->pkey_violations))
		end->pkey_violations = 0;
	if (!wire_get(data, layout->qkey_violations))
		end->qkey_violations = 0;
	if (end->gid_prefix != wire_get(data, layout->gid_prefix))
		sim_raise_event(request->sim, port, SIM_GID_CHANGE);
	end->gid_prefix = wire_get(data, layout->gid_prefix);
	status |= set_lid(request, port, wire_get(data, layout->lid), wire_get(data, layout->lmc));
	status |= set_manager(request, port, wire_get(data, layout->sm_lid),
			      wire_get(data, layout->sm_sl));
	if (wire_get(data, layout->client_reregister))
		status |= reregister(request, port);
	return status;
}

static unsigned set_enforcement(struct sim_request *request, port_id id, bool inbound,
				bool outbound)
{
	struct sim *sim = request->sim;
	struct sim_port *port = &sim->ports[id];
	port_id peer = sim->fabric->ports[id].peer;

	if ((inbound || outbound) && !sim_pkey_capacity(sim, id))
		return sim_refuse(request, id,
				  "PortInfo enables partition enforcement, which the switch lacks");
	if ((inbound > port->enforce_inbound || outbound > port->enforce_outbound) &&
	    sim->fabric->ports[id].state == PORT_ACTIVE && !port->bounced &&
	    sim_is_end(sim, peer) && sim_pkey_at(sim, peer, 1) &&
	    !held_get(sim->fabric, id, HELD_PKEYS, NULL) &&
	    held_get(sim->fabric, peer, HELD_PKEYS, NULL))
		sim_refuse(request, id,
			   "partition enforcement was enabled on an Active link before the port's "
			   "P_Key table was filled, which cuts off the host's traffic");
	port->enforce_inbound = inbound;
	port->enforce_outbound = outbound;
	return 0;
}

unsigned sim_port_info_set(struct sim_request *request, port_id port,
			   const struct sim_port_layout *layout, const uint8_t *data)
{
	unsigned down_default = wire_get(data, layout->link_down_default);
	unsigned status;

	if (sim_is_end(request->sim, port))
		status = set_end_fields(request, port, layout, data);
	else
		status = set_enforcement(request, port, wire_get(data, layout->enforce_inbound),
					 wire_get(data, layout->enforce_outbound));
	if (down_default > PHYS_POLLING)
		status |= sim_refuse(request, port,
				     "PortInfo gives LinkDownDefaultState %u; only 0 to 2 exist",
				     down_default);
	else if (down_default)
		request->sim->ports[port].link_down_default = down_default;
	return status | sim_port_set_states(request, port, wire_get(data, layout->state),
					    wire_get(data, layout->physical_state));
}

/* Why the port cannot go to Armed or Active now, or NULL. */
static const char *obstacle(struct sim *sim, port_id id, enum port_state state)
{
	const struct port *port = &sim->fabric->ports[id];

	if (is_base_port0(sim, id))
		return "a base port 0 has no states to go through";
	if (port->state != state - 1)
		return "the order is Init, Armed, Active";
	if (state == PORT_ACTIVE && port->number &&
	    sim->fabric->ports[port->peer].state < PORT_ARMED)
		return "the other end of the link is not Armed yet";
	return sim->dialect->refuses_state ? sim->dialect->refuses_state(sim, id, state) : NULL;
}

static unsigned advance(struct sim_request *request, port_id id, enum port_state state)
{
	struct sim *sim = request->sim;
	enum port_state old = sim->fabric->ports[id].state;
	port_id cable = sim->ports[id].cable;

	/* A Set whose response was lost comes again. */
	if (state == old && !is_base_port0(sim, id))
		return state == PORT_ACTIVE && sim->options.dialect == DIALECT_IB ? STATUS_BAD_VALUE
										  : 0;
	const char *why = obstacle(sim, id, state);

	if (!why) {
		sim_enter_state(sim, id, state);
		return 0;
	}
	if (sim->ports[id].bounced || (cable != NO_PORT && sim->ports[cable].bounced))
		return STATUS_BAD_VALUE; /* the manager could not have known */
	return sim_refuse(request, id, "a Set asks for %s while the port is %s: %s",
			  state_names[state], state_names[old], why);
}

static unsigned take_down(struct sim_request *request, port_id id, unsigned physical_state)
{
	struct sim *sim = request->sim;
	struct port *port = &sim->fabric->ports[id];

	if (port->number == 0) {
		if (!is_base_port0(sim, id))
			sim_enter_state(sim, id, PORT_INIT);
		return 0;
	}
	sim_link_drop(sim, id, id);
	if (physical_state)
		port->physical_state = physical_state;
	sim_link_train(sim, id, id);
	return 0;
}

unsigned sim_port_set_states(struct sim_request *request, port_id port, unsigned state,
			     unsigned physical_state)
{
	unsigned status = 0;

	if (physical_state > PHYS_DISABLED) {
		status = sim_refuse(request, port,
				    "a Set gives PortPhysicalState %u; only 0 (keep) to 3 may be "
				    "written",
				    physical_state);
		physical_state = PHYS_KEEP;
	}
	if (state == PORT_INIT || state > PORT_ACTIVE)
		return sim_refuse(request, port,
				  "a Set gives PortState %u; only 0 (keep), Down, Armed and Active "
				  "may be written",
				  state);
	if (physical_state && state > PORT_DOWN)
		return sim_refuse(
			request, port,
			"a Set asks for %s together with PortPhysicalState %u, which takes "
			"the link down",
			state_names[state], physical_state);
	if (physical_state || state == PORT_DOWN)
		return status | take_down(request, port, physical_state);
	return status | (state ? advance(request, port, state) : 0);
}

unsigned sim_port_set_mtu_and_lanes(struct sim_request *request, port_id id, unsigned mtu,
				    unsigned lanes)
{
	struct port *port = &request->sim->fabric->ports[id];
	unsigned status = 0;

	if (mtu > port->mtu_cap)
		status = sim_refuse(request, id, "PortInfo gives MTU code %u, above the port's %u",
				    mtu, port->mtu_cap);
	else if (mtu)
		port->mtu = mtu;
	if (lanes > port->lane_cap)
		status =
			sim_refuse(request, id, "PortInfo gives %u data lanes, above the port's %u",
				   lanes, port->lane_cap);
	else if (lanes)
		port->lanes = lanes;
	return status;
}
