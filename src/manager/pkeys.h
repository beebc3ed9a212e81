/* What each port's P_Key table should hold, in both dialects. */
#pragma once

#include "manager/core.h"

/* In bytes, of whole blocks. 0 for a port whose table is none of the manager's business. */
size_t pkeys_table_size(const struct fabric *fabric, port_id port);

/*
 * Fills in pkeys_table_size() bytes of `wanted`, for an end port or the switch port
 * that faces one. Keys that stay keep their places in `held`, which may be NULL or short. Returns
 * how many keys found no room.
 */
unsigned pkeys_arrange(const struct policy *policy, const struct policy_view *view,
		       const struct fabric *fabric, port_id port, const uint8_t *held,
		       size_t held_size, uint8_t *wanted);

/* The same as a setting's `want`, with a warning if the keys do not fit. */
size_t pkeys_want(struct manager *manager, port_id port, const uint8_t *held, size_t held_size,
		  uint8_t *wanted);

/*
 * The ENFORCE_ bits for a switch port, given those that it has. It starts once it holds the keys
 * that fit, and no doubt about its table makes it stop.
 */
unsigned pkeys_enforcement(const struct manager *manager, port_id port, bool inbound,
			   bool outbound);
