/* Open umad devices and their agents: who may claim what, and whom a packet goes to. */
#include <errno.h>

#include "sim/kernel/private.h"

enum { CLASS_LIMIT = 0x50, CLASS_VERSION_LIMIT = 0x83 };

struct sim_umad *sim_umad_open(struct sim *sim, port_id port, enum sim_interfaces interfaces,
			       const struct sim_umad_user *user)
{
	struct sim_umad *umad = g_new0(struct sim_umad, 1);

	umad->kernel = sim_kernel_hold(sim, port);
	umad->interfaces = interfaces;
	umad->user = *user;
	return umad;
}

void sim_umad_close(struct sim_umad *umad)
{
	if (!umad)
		return;
	for (unsigned id = 0; id < UMAD_AGENT_LIMIT; id++)
		sim_umad_unregister(umad, id);
	sim_kernel_release(umad->kernel);
	g_free(umad);
}

static bool is_sound(const struct sim_agent_wish *wish)
{
	unsigned mad_class = wish->mad_class;

	if (wish->qp > 1 || wish->rmpp_version > RMPP_CURRENT_VERSION || wish->oui >> 24)
		return false;
	if (!mad_class)
		return !wish->user_rmpp;
	return wish->class_version < CLASS_VERSION_LIMIT &&
	       (mad_class < CLASS_LIMIT || mad_class == CLASS_SM_DIRECTED) &&
	       (wish->oui || !mad_class_has_oui(mad_class)) &&
	       (!wish->rmpp_version || rmpp_header_size(mad_class)) &&
	       mad_class_is_sm(mad_class) == (wish->qp == 0);
}

/* The agent that has claimed any of the methods of `wish`. */
static struct agent *claimant(const struct sim_kernel *kernel, const struct sim_agent_wish *wish)
{
	for (unsigned i = 0; wish->mad_class && i < kernel->agents->len; i++) {
		struct agent *agent = kernel->agents->pdata[i];
		const struct sim_agent_wish *own = &agent->wish;

		if (own->mad_class == wish->mad_class &&
		    own->class_version == wish->class_version &&
		    (own->oui == wish->oui || !mad_class_has_oui(own->mad_class)) &&
		    (own->methods[0] & wish->methods[0] || own->methods[1] & wish->methods[1]))
			return agent;
	}
	return NULL;
}

int sim_umad_register(struct sim_umad *umad, const struct sim_agent_wish *wish, unsigned *id)
{
	struct sim_kernel *kernel = umad->kernel;
	const struct fabric *fabric = sim_fabric(kernel->sim);
	unsigned free_id = 0;

	while (free_id < UMAD_AGENT_LIMIT && umad->agents[free_id])
		free_id++;
	if (free_id == UMAD_AGENT_LIMIT)
		return ENOMEM;
	if (!is_sound(wish))
		return EINVAL;
	if (!(umad->interfaces & (wish->qp ? SIM_GSI : SIM_SMI)))
		return EPROTONOSUPPORT;
	if (claimant(kernel, wish))
		return EINVAL;
	struct agent *agent = umad->agents[free_id] = g_new(struct agent, 1);

	*agent = (struct agent){
		.umad = umad,
		.kernel = kernel,
		.wish = *wish,
		.sender = { .registered = true,
			    .kernel_rmpp = wish->rmpp_version && !wish->user_rmpp,
			    .on_omni_path = kernel->on_omni_path,
			    .on_switch = port_is_on_switch(fabric, kernel->port),
			    .port_number = fabric->ports[kernel->port].number },
		.id = free_id,
		.tid = ++kernel->last_tid,
	};
	g_ptr_array_add(kernel->agents, agent);
	*id = free_id;
	return 0;
}

int sim_umad_unregister(struct sim_umad *umad, unsigned id)
{
	struct agent *agent = id < UMAD_AGENT_LIMIT ? umad->agents[id] : NULL;

	if (!agent)
		return EINVAL;
	sends_cancel(agent);
	g_clear_pointer(&agent->assemblies, g_hash_table_unref);
	g_ptr_array_remove(umad->kernel->agents, agent);
	g_clear_pointer(&umad->agents[id], g_free);
	return 0;
}

struct umad_sender sim_umad_sender(const struct sim_umad *umad, unsigned id)
{
	return id < UMAD_AGENT_LIMIT && umad->agents[id] ? umad->agents[id]->sender
							 : (struct umad_sender){ 0 };
}

struct agent *agent_for(const struct sim_kernel *kernel, const uint8_t *mad)
{
	if (mad_is_response(mad)) {
		for (unsigned i = 0; i < kernel->agents->len; i++) {
			struct agent *agent = kernel->agents->pdata[i];

			if (agent->tid == wire_get(mad, MAD_TID_AGENT))
				return agent;
		}
		return NULL;
	}
	unsigned method = wire_get(mad, MAD_METHOD);
	struct sim_agent_wish wanted = { .mad_class = wire_get(mad, MAD_CLASS),
					 .class_version = wire_get(mad, MAD_CLASS_VERSION),
					 .oui = wire_get(mad, VENDOR_OUI) };

	wanted.methods[method / 64] = MAD_METHOD_BIT(method % 64);
	return claimant(kernel, &wanted);
}

void agent_deliver(struct agent *agent, const struct mad_packet *packet)
{
	agent->umad->user.deliver(agent->umad->user.context, agent->id, packet);
}
