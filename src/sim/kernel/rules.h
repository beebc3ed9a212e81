/*
 * What write() on a umad device refuses outright. These checks need no state but the agent's, so
 * the preload runs them too, and need not wait for the simulator's verdict on a sound packet.
 */
#pragma once

#include "wire/rmpp.h"
#include "wire/smp.h"

enum { UMAD_AGENT_LIMIT = 32 };

/* Linux has no such limit, but allocates the whole message; this keeps a mistake from doing so. */
#define UMAD_MESSAGE_LIMIT (1U << 30)

struct umad_sender {
	bool registered;
	bool kernel_rmpp; /* the kernel cuts and joins this agent's segments */
	bool on_omni_path, on_switch;
	uint8_t port_number;
};

static inline size_t umad_packet_size(const struct umad_sender *sender, const uint8_t *mad)
{
	return sender->on_omni_path && mad_dialect(mad) == DIALECT_OPA ? OPA_MAD_SIZE : IB_MAD_SIZE;
}

static inline bool umad_is_segmented(const struct umad_sender *sender, const uint8_t *mad)
{
	return sender->kernel_rmpp && rmpp_is_active(mad);
}

/* The sender's part of the directed-route rules, as Linux's smi.c applies them. */
static inline bool umad_route_may_leave(const struct umad_sender *sender, const uint8_t *smp,
					size_t length)
{
	const struct smp_layout *layout =
		&smp_layouts[sender->on_omni_path ? mad_dialect(smp) : DIALECT_IB];
	unsigned pointer = wire_get(smp, SMP_HOP_POINTER), hops = wire_get(smp, SMP_HOP_COUNT);
	bool returning = wire_get(smp, SMP_RETURNING);
	wire_field near = returning ? layout->directed_dlid : layout->directed_slid;
	wire_field far = returning ? layout->directed_slid : layout->directed_dlid;

	if (length <= layout->return_path + SMP_MAX_HOPS)
		return false;
	if (wire_get(smp, near) != layout->permissive_lid)
		return true; /* it starts LID-routed */
	if (hops > SMP_MAX_HOPS || pointer > hops + 1)
		return false;
	unsigned travelled = returning ? hops + 1 - pointer : pointer;

	if (sender->on_switch || travelled == hops + 1)
		return true;
	if (travelled == hops)
		return wire_get(smp, far) == layout->permissive_lid;
	return !travelled &&
	       sender->port_number ==
		       smp[returning ? layout->return_path + hops : layout->initial_path + 1];
}

/* False where Linux gives EINVAL. A directed route cut short of its paths is refused too. */
static inline bool umad_may_write(const struct umad_sender *sender, const uint8_t *mad,
				  size_t length)
{
	if (!sender->registered || length < RMPP_HEADER_END)
		return false;
	if (length >
	    (umad_is_segmented(sender, mad) ? UMAD_MESSAGE_LIMIT : umad_packet_size(sender, mad)))
		return false;
	return wire_get(mad, MAD_CLASS) != CLASS_SM_DIRECTED ||
	       umad_route_may_leave(sender, mad, length);
}
